//! A command line as the programs that it runs, and what its exit code says of each.

use serde::{Deserialize, Serialize};

use crate::text::chars;
pub use crate::text::chars::is_among;
use crate::text::shell::{self, Command, Joint};

const MOST_STEPS: usize = 32;
const MOST_ARGUMENTS: usize = 48;
const WORD_CHARS: usize = 300;
const SHOWN_WORD_CHARS: usize = 80;
const MOST_NESTED_SHELLS: usize = 3;
/// Stands for a folder that the records do not show. Like any path with a variable, it names no file.
pub const UNKNOWN_FOLDER: &str = "$PWD";

/// Programs that only show something or set up the shell. Their failures are left out of the state of the work.
const INCIDENTAL: &str = "cd pushd popd pwd echo printf export set unset source . true false : sleep exit wait for done fi } [ [[ \
    test ls cat nl bat head tail less wc grep egrep rg ag find fd tree stat file which type awk sed sort uniq cut tr jq yq \
    diff cmp du df ps lsof pgrep pkill kill date tee xxd od realpath readlink basename dirname";
const GIT_LOOKS: &str = "status log diff show branch rev-parse rev-list ls-files ls-remote ls-tree grep blame remote config \
    describe merge-base cat-file check-ignore reflog show-ref for-each-ref shortlog add worktree \
    cherry range-diff diff-tree name-rev count-objects verify-commit version help var credential check-attr show-branch \
    diff-index diff-files merge-tree patch-id verify-pack interpret-trailers";
const FORGE_LOOKS: &str = "view list status diff api watch checks";
/// Words that run the program after them in a project's environment.
const LAUNCHERS: [&str; 14] = [
    "uv run",
    "poetry run",
    "pipenv run",
    "pdm run",
    "bundle exec",
    "pnpm exec",
    "pnpm dlx",
    "npm exec",
    "python -m",
    "python3 -m",
    "npx",
    "bunx",
    "uvx",
    "rtk",
];

/// One pipeline of a command line, described by its first program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub program: String,
    pub arguments: Vec<String>,
    /// Variables such as `E2E=1` that were set for it. Others, which may be paths or secrets, are not kept.
    pub switches: Vec<String>,
    /// The command as typed, without redirections and filters.
    pub shown: String,
    /// The folder that it runs in, if the call, an earlier `cd` or `git -C` named one.
    pub folder: Option<String>,
    /// The files that the pipeline's output goes to.
    pub outputs: Vec<String>,
    /// The line's exit code is 0 only if this step's is.
    pub decides_exit: bool,
    /// A filter such as `grep`, or a file, may have kept its complaints from the output.
    pub is_filtered: bool,
    /// Its filter keeps only chosen lines, and those that tell of a failure may not be among them.
    pub may_hide_failures: bool,
    /// How many lines of its output `head` let through.
    pub first_lines: Option<usize>,
    /// Its filter, such as a `grep` that finds nothing, may be why the line's exit code is not 0.
    pub filter_decides_exit: bool,
    /// It follows `||`, so it may not have run.
    pub is_fallback: bool,
    pub follows_and: bool,
    /// It is part of an `if`, a loop or a group after `||`, so it may have run any number of times.
    pub is_conditional: bool,
    /// It runs in a shell of its own, whose `cd` does not last.
    pub is_nested: bool,
    /// Some of what it printed may have gone to a pipe or a file.
    pub is_muted: bool,
    /// Its output goes to a program that may act on it, such as `xargs rm`.
    pub feeds_action: bool,
}

pub fn steps(line: &str) -> Vec<Step> {
    steps_from(None, line)
}

/// `folder` is where the host started the line, if the call named one.
pub fn steps_from(mut folder: Option<String>, line: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    add_steps(line, &mut folder, 0, &mut steps);
    // The steps that were left unread may have done anything, as may a git command of an unknown kind.
    if steps.len() >= MOST_STEPS {
        steps.push(Step {
            folder,
            is_conditional: true,
            ..Step::of("git".into(), &["…".into(), "…".into()])
        });
    }
    steps
}

/// The blocks and groups in which a pipeline stands.
#[derive(Default)]
struct Nesting {
    /// How many `if`s and loops are open.
    blocks: usize,
    groups: Vec<Group>,
    /// How many groups ended with the last pipeline.
    closes: usize,
}

struct Group {
    /// For a subshell, the folder to which the shell returns.
    outer_folder: Option<Option<String>>,
    after: Option<Joint>,
}

impl Nesting {
    fn enter(&mut self, pipeline: &[Command], after: Option<Joint>, folder: &mut Option<String>) {
        let first = &pipeline[0];
        let closes = self.closes + usize::from(first.words[0] == "}");
        let closed = self.groups.drain(self.groups.len().saturating_sub(closes)..);
        if let Some(outer) = closed.into_iter().find_map(|group| group.outer_folder) {
            *folder = outer;
        }
        let subshells = (0..first.opens.min(MOST_STEPS)).map(|_| Some(folder.clone()));
        let opened = subshells.chain((first.words[0] == "{").then_some(None));
        self.groups.extend(opened.map(|outer_folder| Group { outer_folder, after }));
        let inner_opens: usize = pipeline[1..].iter().map(|command| command.opens).sum();
        self.closes =
            pipeline.iter().map(|command| command.closes).sum::<usize>().saturating_sub(inner_opens);
        for command in pipeline {
            let keyword = command.words.iter().find(|word| !is_among(word, "then else do {"));
            let is = |keywords| usize::from(keyword.is_some_and(|word| is_among(word, keywords)));
            self.blocks = (self.blocks + is("if for while until case")).saturating_sub(is("fi done esac"));
        }
    }

    fn is_conditional(&self, follows_and: bool) -> bool {
        let is_gate =
            |group: &Group| group.after == Some(Joint::Or) || group.after == Some(Joint::And) && !follows_and;
        self.blocks > 0 || self.groups.iter().any(is_gate)
    }
}

fn add_steps(line: &str, folder: &mut Option<String>, depth: usize, steps: &mut Vec<Step>) {
    let pipelines = shell::pipelines(line);
    let joint = |pipeline: &[Command]| pipeline.last().map(|last| last.followed_by);
    let last_chain =
        pipelines.iter().rev().skip(1).take_while(|before| joint(before) == Some(Joint::And)).count();
    let mut nesting = Nesting::default();
    for (index, pipeline) in pipelines.iter().enumerate() {
        let Some(first) = pipeline.first().filter(|_| steps.len() < MOST_STEPS) else { break };
        let before = index.checked_sub(1).and_then(|before| joint(&pipelines[before]));
        let (is_fallback, follows_and) = (before == Some(Joint::Or), before == Some(Joint::And));
        nesting.enter(pipeline, before, folder);
        let is_conditional = nesting.is_conditional(follows_and);
        let Some((program, arguments)) = shell::program_and_arguments(&first.words) else { continue };
        // `command -v` only looks for a program.
        if first.words.starts_with(&["command".into(), "-v".into()]) {
            continue;
        }
        let is_in_last_chain =
            index + 1 + last_chain >= pipelines.len() && joint(pipeline) != Some(Joint::Background);
        let decides_exit = is_in_last_chain
            && (pipeline.len() == 1 || line.contains("pipefail"))
            && (!is_fallback && !is_conditional || program == "exit");
        if let Some(script) = shell::script(&program, arguments).filter(|_| depth < MOST_NESTED_SHELLS) {
            let start = steps.len();
            add_steps(script, &mut folder.clone(), depth + 1, steps);
            for step in &mut steps[start..] {
                step.decides_exit &= decides_exit;
                step.is_conditional |= is_conditional || is_fallback || follows_and && !step.decides_exit;
                (step.is_nested, step.is_muted) = (true, true);
            }
            continue;
        }
        if is_among(&program, "cd pushd popd") {
            let target = match arguments.iter().find(|word| !word.starts_with('-')) {
                None if program == "cd" && arguments.is_empty() => "~",
                target => target.map_or(UNKNOWN_FOLDER, String::as_str),
            };
            *folder = Some(joined(folder.as_deref(), target));
        }
        let (before, typed) = first.words.split_at(first.words.len() - arguments.len() - 1);
        let is_nested = nesting.groups.iter().any(|group| group.outer_folder.is_some());
        let mut step = Step {
            folder: folder.clone(),
            decides_exit,
            is_fallback,
            follows_and,
            is_conditional,
            is_nested,
            is_muted: !nesting.groups.is_empty()
                || pipeline.len() > 1
                || first.output.is_some()
                || first.hides_errors,
            ..Step::of(program, typed)
        };
        step.take_switches(before);
        step.take_folder_option();
        step.take_commit_subject(first);
        step.follow_pipe(pipeline);
        step.filter_decides_exit &= is_in_last_chain;
        steps.push(step);
        steps.extend(pipeline[1..].iter().filter_map(|command| fed_git(command, folder)));
    }
}

/// A git command further down a pipe, as in `git diff | git apply`.
fn fed_git(command: &Command, folder: &Option<String>) -> Option<Step> {
    let (program, arguments) =
        shell::program_and_arguments(&command.words).filter(|(name, _)| name == "git")?;
    let typed = &command.words[command.words.len() - arguments.len() - 1..];
    let mut step =
        Step { folder: folder.clone(), is_conditional: true, is_muted: true, ..Step::of(program, typed) };
    step.take_folder_option();
    step.arguments.extend((command.words[0] == "xargs").then(|| "$@".to_owned()));
    Some(step)
}

impl Step {
    fn of(mut program: String, typed: &[String]) -> Self {
        let mut arguments = &typed[1..];
        while let Some(length) = launcher_words(&program, arguments) {
            let rest = &arguments[length - 1..];
            let Some((launched, after)) = shell::program_and_arguments(rest) else { break };
            (program, arguments) = (launched, after);
        }
        let arguments =
            arguments.iter().take(MOST_ARGUMENTS).map(|word| chars::slice(word, 0, WORD_CHARS).to_owned());
        let shown: Vec<_> = typed.iter().take(MOST_ARGUMENTS).map(|word| quoted(word)).collect();
        Self { program, arguments: arguments.collect(), shown: shown.join(" "), ..Self::default() }
    }

    fn take_switches(&mut self, before: &[String]) {
        let is_switch = |word: &&String| {
            word.split_once('=').is_some_and(|(name, value)| {
                is_among(value, "1 true yes")
                    && !is_among(name, "CI RUST_BACKTRACE NO_COLOR FORCE_COLOR DEBUG VERBOSE")
            })
        };
        self.switches = before.iter().filter(is_switch).map(|word| quoted(word)).collect();
        self.shown = [&self.switches[..], &[std::mem::take(&mut self.shown)]].concat().join(" ");
    }

    /// Takes git's own options away, so that its subcommand comes first.
    fn take_folder_option(&mut self) {
        while self.program == "git" && self.arguments.len() > 1 && self.arguments[0].starts_with('-') {
            match self.arguments.remove(0).as_str() {
                "-C" => self.folder = Some(joined(self.folder.as_deref(), &self.arguments.remove(0))),
                "-c" => drop(self.arguments.remove(0)),
                _ => {}
            }
        }
    }

    /// A message that comes on standard input is kept as if `-m` had given its subject.
    fn take_commit_subject(&mut self, command: &Command) {
        let subject = command.here_document.as_deref().and_then(|message| message.trim().lines().next());
        if let Some(subject) = subject.filter(|_| self.is_git("commit")) {
            self.arguments.extend(["-m".to_owned(), chars::slice(subject, 0, WORD_CHARS).to_owned()]);
        }
    }

    fn follow_pipe(&mut self, pipeline: &[Command]) {
        for (index, command) in pipeline.iter().enumerate() {
            self.outputs.extend(command.output.clone());
            self.is_filtered |= command.output.is_some();
            match shell::program_and_arguments(&command.words) {
                Some((program, files)) if program == "tee" => self.outputs.extend(shell::operands(files, "")),
                Some((program, arguments)) if index > 0 => self.follow_filter(&program, arguments),
                _ => {}
            }
        }
    }

    fn follow_filter(&mut self, program: &str, arguments: &[String]) {
        let is_plain = is_among(program, "head tail cat");
        self.is_filtered |= !is_plain;
        self.feeds_action |= !is_among(program, INCIDENTAL) && !is_among(program, "git column base64 less")
            || program == "sed" && arguments.iter().any(|word| word.starts_with("-i"));
        self.filter_decides_exit = !is_plain && !is_among(program, "sort uniq wc cut tr sed awk");
        if program == "head" {
            let count = arguments.last().and_then(|count| count.trim_start_matches(['-', 'n']).parse().ok());
            self.first_lines = count.or(Some(10));
        } else if is_among(program, "grep egrep rg") {
            let drops_lines = arguments.iter().any(|word| word.starts_with('-') && word.contains('v'));
            self.may_hide_failures |= drops_lines
                == arguments.iter().any(|word| word.to_lowercase().contains("fail"))
                && !arguments.iter().any(|word| word.contains("test result") || word.contains("passed"));
        }
    }

    pub fn operands(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-'))
    }

    pub fn has(&self, flags: &str) -> bool {
        self.arguments.iter().any(|word| is_among(word, flags))
    }

    /// Whether a short option has this letter, alone or as in `-qb`.
    pub fn has_letter(&self, letter: char) -> bool {
        let mut options = self.arguments.iter().filter_map(|word| word.strip_prefix('-'));
        options.any(|letters| {
            letters.len() <= 4 && letters.chars().all(char::is_alphabetic) && letters.contains(letter)
        })
    }

    pub fn is_quiet(&self) -> bool {
        self.has_letter('q') || self.has("--quiet")
    }

    pub fn moves_shell(&self) -> bool {
        is_among(&self.program, "cd pushd popd")
    }

    /// The word after one of these flags.
    pub fn value_of(&self, flags: &str) -> Option<&str> {
        let at = self.arguments.iter().position(|word| is_among(word, flags))?;
        self.arguments.get(at + 1).map(String::as_str)
    }

    pub fn is_git(&self, subcommands: &str) -> bool {
        self.program == "git" && self.arguments.first().is_some_and(|first| is_among(first, subcommands))
    }

    pub fn is_forge(&self) -> bool {
        is_among(&self.program, "gh glab")
    }

    pub fn is_incidental(&self) -> bool {
        is_among(&self.program, INCIDENTAL)
            || self.is_git(GIT_LOOKS)
            || self.is_git("stash") && self.has("list show")
            || self.is_forge() && self.operands().take(2).any(|word| is_among(word, FORGE_LOOKS))
            || self.has("--help --version")
    }

    /// A name that is equal for two tries at the same thing. It leaves out options, and for `git`, `gh` and `glab`
    /// all after the subcommand, since a retried push or commit changes those.
    pub fn attempt(&self) -> String {
        let words = match self.program.as_str() {
            "git" => 1,
            _ if self.is_forge() => 2,
            _ => usize::MAX,
        };
        let operands = self.operands().take(words).map(quoted);
        std::iter::once(self.program.clone()).chain(operands).collect::<Vec<_>>().join(" ")
    }

    /// Resolves a path that the step names, relative to the folder in which the line began.
    pub fn path(&self, typed: &str) -> String {
        joined(self.folder.as_deref(), typed)
    }
}

/// The steps as one line, which [`steps`] reads back.
pub fn line_of(steps: &[&Step]) -> String {
    let has_own_option = |step: &&&Step| step.program == "git" && step.shown.contains(" -C ");
    let folder = steps.first().filter(|step| !has_own_option(step)).and_then(|step| step.folder.as_deref());
    let moves = folder
        .filter(|folder| !["", ".", UNKNOWN_FOLDER].contains(folder))
        .map(|folder| format!("cd {}", quoted(folder)));
    let parts: Vec<_> = moves.into_iter().chain(steps.iter().map(|step| step.shown.clone())).collect();
    chars::one_line(&parts.join(" && "), 2 * super::LINE_CHARS)
}

/// Takes a [`line_of`] apart again, into its command and a note such as ` in web`. The `cd` is summa's own way to
/// keep the folder, so a quotation must not hold it.
pub fn command_and_place(line: &str) -> (&str, String) {
    match line.strip_prefix("cd ").and_then(|rest| rest.split_once(" && ")) {
        Some((folder, command)) => (command, format!(" in {}", chars::clip_middle(folder, SHOWN_WORD_CHARS))),
        None => (line, String::new()),
    }
}

fn launcher_words(program: &str, arguments: &[String]) -> Option<usize> {
    LAUNCHERS.iter().find_map(|launcher| match launcher.split_once(' ') {
        Some((first, second)) => (first == program && arguments.first()? == second).then_some(2),
        None => (*launcher == program).then_some(1),
    })
}

fn quoted(word: &str) -> String {
    let is_plain =
        !word.is_empty() && !word.contains(|c: char| c.is_whitespace() || "|&;<>()'\"#".contains(c));
    if is_plain {
        return chars::clip(word, WORD_CHARS).into_owned();
    }
    // Later lines are a script or a message, which says nothing of what was tried.
    let first = word.trim().lines().next().unwrap_or_default();
    let start = chars::clip(first, SHOWN_WORD_CHARS).replace('"', "'");
    format!("\"{start}{}\"", if first.len() < word.trim().len() && !start.ends_with('…') { "…" } else { "" })
}

pub fn is_rooted(path: &str) -> bool {
    path.starts_with(['/', '\\', '~', '$']) || path.as_bytes().get(1) == Some(&b':')
}

/// Nothing is expanded here, so a path with a variable is not known.
pub fn is_known(path: &str) -> bool {
    !path.contains(['$', '`'])
}

pub fn joined(folder: Option<&str>, path: &str) -> String {
    let path = path.trim_start_matches("./");
    let Some(mut folder) = folder.filter(|folder| !is_rooted(path) && !["", "."].contains(folder)) else {
        return path.to_owned();
    };
    if !is_known(folder) {
        return if path == "." { folder.to_owned() } else { format!("{folder}/{path}") };
    }
    let (mut rest, is_absolute) = (path, folder.starts_with('/'));
    while (rest == ".." || rest.starts_with("../")) && !folder.ends_with("..") && !folder.is_empty() {
        folder = folder.trim_end_matches('/').rsplit_once('/').map_or("", |(parent, _)| parent);
        rest = rest[2..].trim_start_matches('/');
    }
    let parts = [folder.trim_end_matches('/'), rest];
    let joined = parts.into_iter().filter(|part| !["", "."].contains(part)).collect::<Vec<_>>().join("/");
    if is_absolute && !joined.starts_with('/') { format!("/{joined}") } else { joined }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_below_the_root_stays_absolute() {
        assert_eq!([joined(Some("/"), "etc/x"), joined(Some("/srv"), "../x")], ["/etc/x", "/x"]);
    }

    #[test]
    fn only_the_last_chain_decides_the_exit_code() {
        let line = "make a; cd web && uv run pytest -k 'a b' 2>&1 | tail -5 && git -C ../api push";
        let found: Vec<_> =
            steps(line).into_iter().map(|step| (step.program, step.decides_exit, step.folder)).collect();
        let expected = [
            ("make", false, None),
            ("cd", true, Some("web")),
            ("pytest", false, Some("web")),
            ("git", true, Some("api")),
        ];
        assert_eq!(
            found,
            expected.map(|(name, decides, folder)| (name.into(), decides, folder.map(String::from)))
        );
        assert_eq!(line_of(&[&steps(line)[2]]), "cd web && uv run pytest -k \"a b\"");
    }
}
