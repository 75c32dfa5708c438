//! What `git status` printed of the files that are not committed.

use super::commands::Step;
use super::outcome::is_blank;
use super::{LINE_CHARS, edits};
use crate::text::chars;

const MOST_FILES: usize = 200;
const HEADINGS: [&str; 4] =
    ["Changes to be committed:", "Changes not staged for commit:", "Unmerged paths:", "Untracked files:"];

/// The line's `git status`, unless a later step may have outdated what it printed.
pub fn current(steps: &[Step]) -> Option<&Step> {
    let at = steps.iter().position(|step| step.is_git("status"))?;
    let only_looks =
        |step: &Step| step.program != "git" || step.is_incidental() && !step.is_git("status stash");
    let later = &steps[at + 1..];
    let edits = |step: &Step| edits::writes(step) || step.program.starts_with("python");
    (later.iter().all(only_looks) && !later.iter().any(edits)).then(|| &steps[at])
}

/// The uncommitted files, or `None` if the output does not show them. The list is empty if the tree is clean.
pub fn uncommitted(steps: &[Step], output: &str, succeeded: bool) -> Option<Vec<String>> {
    let status = current(steps).filter(|status| status.operands().count() == 1 && !status.is_filtered)?;
    let is_short = status.has("-s -sb -bs --short --porcelain --porcelain=v1");
    let mut files = if is_short { short_form(output) } else { long_form(output) };
    files.truncate(MOST_FILES);
    let is_clean = match is_short {
        true => {
            let is_alone = steps.iter().all(|step| step == status || step.program == "cd");
            is_alone && succeeded && output.lines().all(|line| is_blank(line) || line.starts_with("## "))
        }
        false => output.lines().any(|line| line.starts_with("nothing to commit, working")),
    };
    (is_clean && !status.has("-uno --untracked-files=no") || !files.is_empty()).then_some(files)
}

fn named(path: &str, note: &str) -> String {
    chars::one_line(path, LINE_CHARS) + note
}

fn short_form(output: &str) -> Vec<String> {
    let file = |(index, line): (usize, &str)| {
        // Some hosts trim the space with which the output starts.
        let width = if index == 0 && line.get(2..3) != Some(" ") { 1 } else { 2 };
        let (marks, path) = (line.get(..width)?, line.get(width..)?.strip_prefix(' ')?);
        let is_entry = marks.trim() != "" && marks.chars().all(|mark| " MADRCU?".contains(mark));
        let note = match marks.trim() {
            "??" => " (untracked)",
            "D" => " (removed)",
            marks if marks.contains('U') => " (conflict)",
            _ => "",
        };
        (is_entry && !path.is_empty() && !path.replace(" -> ", "").contains(' ')).then(|| named(path, note))
    };
    output.lines().enumerate().filter_map(file).take(MOST_FILES).collect()
}

fn long_form(output: &str) -> Vec<String> {
    let (mut files, mut heading) = (Vec::new(), None);
    for line in output.lines().filter(|line| !line.starts_with("  (")) {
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
