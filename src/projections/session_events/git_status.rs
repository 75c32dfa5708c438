//! What `git status` printed: the branch, how it stands to its upstream, and the files that are not committed.

use super::LINE_CHARS;
use super::commands::Step;
use super::ended::Ended;
use super::git_event::GitEvent;
use super::git_output::branch_name;
use super::outcome::is_blank;
use crate::text::chars;

const MOST_FILES: usize = 200;
const HEADINGS: [&str; 4] =
    ["Changes to be committed:", "Changes not staged for commit:", "Unmerged paths:", "Untracked files:"];

const OPENINGS: [&str; 5] = [
    "On branch ",
    "HEAD detached ",
    "Not currently on",
    "rebase in progress",
    "interactive rebase in progress",
];

pub fn is_short(step: &Step) -> bool {
    step.is_git("status") && (step.has_letter('s') || step.has("--short --porcelain --porcelain=v1"))
}

/// What the last status among `lines` shows. It is that of the step `at`, which may be a commit that had nothing to do.
pub fn events(line: &Ended, at: usize, lines: &[&str]) -> Vec<GitEvent> {
    let step = &line.steps[at];
    let (branch, is_level, mut files, is_clean) = if is_short(step) {
        // A Markdown file that another step prints has such lines too.
        let mut headings =
            lines.iter().enumerate().filter_map(|(at, line)| Some((at, line.strip_prefix("## ")?)));
        let is_first = line.steps[..at].iter().all(Step::moves_shell);
        let heading = headings
            .find(|(at, heading)| *at == 0 && is_first || heading.contains("..."))
            .map(|(_, heading)| heading);
        let heading = heading.filter(|_| step.has_letter('b') || step.has("--branch")).unwrap_or_default();
        let (name, upstream) = heading.split_once("...").unwrap_or((heading, ""));
        let is_level = upstream.contains('/') && !upstream.contains("[ahead") && !upstream.contains("[gone");
        let is_alone = line.steps.iter().all(|other| other == step || other.program == "cd");
        let is_empty = lines.iter().all(|line| is_blank(line) || line.starts_with("## "));
        (name, is_level, short_form(lines), is_alone && is_empty && line.has_worked(at))
    } else {
        let start = lines.iter().rposition(|line| OPENINGS.iter().any(|opening| line.starts_with(opening)));
        let lines = &lines[start.unwrap_or(0)..];
        let after = |start: &str| lines.iter().find_map(|line| line.strip_prefix(start));
        // A checkout prints the same sentence, so it counts only as the second line of a status.
        let second =
            lines.get(1).filter(|_| start.is_some() && !step.is_filtered && step.first_lines != Some(1));
        let upstream = second.and_then(|line| line.strip_prefix("Your branch is up to date with "));
        let is_level = upstream.is_some_and(|upstream| upstream.contains('/'));
        let is_clean = after("nothing to commit, working").is_some();
        (after("On branch ").unwrap_or_default(), is_level, long_form(lines), is_clean)
    };
    // Paths are printed from the step's own folder, except in the porcelain form.
    if !step.has("--porcelain --porcelain=v1") {
        files.iter_mut().filter(|file| !file.contains(" -> ")).for_each(|file| *file = step.path(file));
    }
    let lists_all = step.is_git("status") && step.operands().count() == 1 && !step.is_filtered;
    let is_clean = is_clean && files.is_empty() && !step.has("-uno --untracked-files=no");
    let shows_files =
        if step.is_git("status") { lists_all && (is_clean || !files.is_empty()) } else { is_clean };
    let events = [
        (!branch.is_empty() && !branch.contains(' ')).then(|| GitEvent::OnBranch(branch_name(branch))),
        is_level.then_some(GitEvent::Level),
        shows_files.then_some(GitEvent::Status(files)),
    ];
    events.into_iter().flatten().collect()
}

fn named(path: &str, note: &str) -> String {
    chars::one_line(path, LINE_CHARS) + note
}

fn short_form(lines: &[&str]) -> Vec<String> {
    let file = |(index, line): (usize, &str)| {
        // Some hosts trim the space with which the output starts.
        let width = if index == 0 && line.get(2..3) != Some(" ") { 1 } else { 2 };
        let (marks, path) = (line.get(..width)?, line.get(width..)?.strip_prefix(' ')?);
        let is_entry = marks.trim() != "" && marks.chars().all(|mark| " MADRCU?".contains(mark));
        let note = match marks.trim() {
            "??" => " (untracked)",
            "D" => " (removed)",
            marks if marks.contains('U') || marks == "AA" || marks == "DD" => " (conflict)",
            _ => "",
        };
        (is_entry && !path.is_empty() && !path.replace(" -> ", "").contains(' ')).then(|| named(path, note))
    };
    lines.iter().copied().enumerate().filter_map(file).take(MOST_FILES).collect()
}

fn long_form(lines: &[&str]) -> Vec<String> {
    let (mut files, mut heading) = (Vec::new(), None);
    for line in lines.iter().filter(|line| !line.starts_with("  (")) {
        let Some((heading, entry)) = heading.zip(line.strip_prefix('\t')) else {
            heading = HEADINGS.into_iter().find(|heading| *heading == line.trim_end());
            continue;
        };
        let file = match entry.split_once(": ") {
            None => named(entry, " (untracked)"),
            Some((_, path)) if heading == "Unmerged paths:" => named(path, " (conflict)"),
            Some((change, path)) => named(path, if change == "deleted" { " (removed)" } else { "" }),
        };
        if files.len() < MOST_FILES && !files.contains(&file) {
            files.push(file);
        }
    }
    files
}
