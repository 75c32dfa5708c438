//! What git reported: the branch, commits and pushes. Only the output of a line that ran git is believed.

use serde::{Deserialize, Serialize};

use super::commands::Step;
use super::{LINE_CHARS, Observation, git_status};
use crate::text::chars;

const MOST_LINES: usize = 2000;
const MOST_EVENTS: usize = 64;
const COMMITTING: &str = "commit cherry-pick revert merge";
/// The subcommands from which events are read.
const REPORTING: &str = "commit cherry-pick revert merge checkout switch rebase pull status stash push reset";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum GitEvent {
    OnBranch(String),
    /// A new branch was started from the current commit.
    Branched(String),
    Detached,
    /// The hash is empty if git did not print it.
    Committed {
        hash: String,
        subject: String,
        amends: bool,
    },
    /// The remote has every commit of the named branch. `None` stands for the current branch.
    Pushed(Option<String>),
    /// A rebase or a reset may have replaced the branch's commits.
    Rewritten,
    /// The files that git named as uncommitted. With none, the tree is clean.
    Status(Vec<String>),
    Stashed,
    /// The latest stash was applied or dropped.
    Unstashed,
}

/// `succeeded` says that the whole line has ended with exit code 0.
pub fn events(steps: &[Step], output: &str, succeeded: bool) -> Vec<Observation> {
    let git: Vec<&Step> =
        steps.iter().filter(|step| step.program == "git" && !step.has("--dry-run")).collect();
    let Some(last) = git.last() else { return Vec::new() };
    let has_status = git_status::current(steps).is_some();
    let lines = output.lines().take(MOST_LINES);
    let printed: Vec<GitEvent> =
        lines.flat_map(|line| read_line(&git, has_status, line.trim_end())).take(MOST_EVENTS).collect();
    let asks_branch =
        |step: &Step| step.has("--show-current") || step.has("--abbrev-ref") && step.has("HEAD");
    let mut events = Vec::new();
    match output.split_whitespace().collect::<Vec<_>>()[..] {
        [name] if steps.len() == 1 && succeeded && asks_branch(last) && name != "HEAD" => {
            events.push(GitEvent::OnBranch(name.into()))
        }
        _ => {}
    }
    // With `--quiet` git prints nothing, so success is inferred from the exit code, or from a later `git log` that
    // shows the new commit.
    let is_told = |event: &GitEvent| {
        let is_move = |event: &GitEvent| matches!(event, GitEvent::Branched(_) | GitEvent::OnBranch(_));
        printed.iter().any(|told| {
            std::mem::discriminant(told) == std::mem::discriminant(event)
                || is_move(event) && is_move(told) && told.names(event)
        })
    };
    let worked = git.iter().enumerate().filter_map(|(at, step)| {
        let event = implied(step, output)?;
        let is_logged = matches!(&event, GitEvent::Committed { hash, .. } if !hash.is_empty())
            && git[at..].iter().any(|later| later.is_git("log show"));
        let is_outdated =
            matches!(event, GitEvent::Pushed(_)) && git[at..].iter().any(|later| later.is_git("commit"));
        ((succeeded && step.decides_exit || is_logged) && !is_outdated).then_some(event)
    });
    let (after, before): (Vec<_>, Vec<_>) =
        worked.filter(|event| !is_told(event)).partition(|event| matches!(event, GitEvent::Pushed(_)));
    events.extend(before.into_iter().chain(printed).chain(after));
    events.dedup();
    // The output's order is not the steps': a quiet commit prints nothing, and hosts put stderr last.
    let last_of = |subcommands| git.iter().rposition(|step| step.is_git(subcommands));
    if last_of("push").is_some_and(|push| Some(push) < last_of(COMMITTING)) {
        events.retain(|event| *event != GitEvent::Pushed(None) || last_of("checkout switch").is_none());
        events.sort_by_key(|event| !matches!(event, GitEvent::Pushed(_)));
    }
    add_unstashing(&git, &mut events);
    events.extend(git_status::uncommitted(steps, output, succeeded).map(GitEvent::Status));

    let in_one_folder = |subcommands| {
        let mut folders = git.iter().filter(|step| step.is_git(subcommands)).map(|step| &step.folder);
        let first = folders.next().unwrap_or(&last.folder);
        folders.all(|other| other == first).then_some(first)
    };
    // Output does not say which folder it is of, so a line that reports on several shows at most its commits.
    let folder = in_one_folder(REPORTING).or_else(|| {
        events.retain(|event| matches!(event, GitEvent::Committed { .. }));
        in_one_folder(COMMITTING)
    });
    let Some(folder) = folder else { return Vec::new() };
    events.into_iter().map(|event| Observation::Git { event, folder: folder.clone() }).collect()
}

fn add_unstashing(git: &[&Step], events: &mut Vec<GitEvent>) {
    let stashes: Vec<_> = git.iter().filter(|step| step.is_git("stash") && !step.has("list show")).collect();
    let unstashes = |step: &&&Step| step.has("pop apply drop clear branch");
    match stashes.iter().rposition(unstashes) {
        Some(0) if stashes.len() > 1 => events.insert(0, GitEvent::Unstashed),
        Some(_) => events.push(GitEvent::Unstashed),
        None => {}
    }
}

impl GitEvent {
    pub fn branch(&self) -> Option<&str> {
        match self {
            Self::OnBranch(name) | Self::Branched(name) => Some(name),
            _ => None,
        }
    }

    fn names(&self, other: &Self) -> bool {
        matches!(self, Self::Branched(_)) && self.branch() == other.branch()
    }
}

/// `has_status` says that a `git status` ran, and that what it printed still holds.
fn read_line(git: &[&Step], has_status: bool, line: &str) -> Vec<GitEvent> {
    let ran = |subcommands| git.iter().find(|step| step.is_git(subcommands));
    let after = |start: &str| line.strip_prefix(start).map(|rest| branch_name(rest.trim_end_matches('.')));
    let moved = ran("checkout switch");
    if let Some((branch, hash, subject)) = commit_line(line).filter(|_| ran(COMMITTING).is_some()) {
        let amends = git.iter().any(|step| step.has("--amend"));
        let place = if branch.contains(' ') { GitEvent::Detached } else { GitEvent::OnBranch(branch.into()) };
        return vec![
            place,
            GitEvent::Committed { hash: hash.into(), subject: chars::one_line(subject, LINE_CHARS), amends },
        ];
    }
    if let (Some(name), Some(step)) = (after("Switched to a new branch "), moved) {
        return vec![new_branch(step, name)];
    }
    if let Some(name) =
        after("Successfully rebased and updated refs/heads/").filter(|_| ran("rebase pull").is_some())
    {
        return vec![GitEvent::OnBranch(name), GitEvent::Rewritten];
    }
    let event = if let Some(name) =
        after("Switched to branch ").or(after("Already on ")).filter(|_| moved.is_some())
    {
        Some(GitEvent::OnBranch(name))
    } else if line.starts_with("HEAD is now at ") && moved.is_some() && ran("reset worktree").is_none() {
        Some(GitEvent::Detached)
    } else if let Some(name) = after("On branch ").filter(|_| ran("status commit stash").is_some()) {
        Some(GitEvent::OnBranch(name))
    } else if line.starts_with("nothing to commit, working")
        && ran("commit").is_some()
        && ran("status").is_none()
    {
        Some(GitEvent::Status(Vec::new()))
    } else if line.starts_with("Saved working directory and index state") && ran("stash").is_some() {
        Some(GitEvent::Stashed)
    } else if line.starts_with("Merge made by ") {
        ran("merge pull").map(|step| {
            let subject =
                step.value_of("-m").and_then(|message| message.lines().find(|line| !line.starts_with('$')));
            let subject = subject.map_or_else(|| format!("(by {})", step.shown), str::to_owned);
            GitEvent::Committed {
                hash: String::new(),
                subject: chars::one_line(&subject, LINE_CHARS),
                amends: false,
            }
        })
    } else if line.starts_with("Your branch is up to date with ") && has_status {
        Some(GitEvent::Pushed(None))
    } else if let Some((name, upstream)) = line.strip_prefix("## ").and_then(|rest| rest.split_once("...")) {
        let is_status = ran("status").is_some() && !name.contains(' ');
        let is_level = has_status && !upstream.contains("[ahead") && !upstream.contains("[gone");
        let events =
            [Some(GitEvent::OnBranch(branch_name(name))), is_level.then_some(GitEvent::Pushed(None))];
        return events.into_iter().flatten().filter(|_| is_status).collect();
    } else {
        ran("push").and_then(|push| pushed_line(push, line))
    };
    event.into_iter().collect()
}

fn branch_name(printed: &str) -> String {
    chars::one_line(printed.trim_matches('\''), LINE_CHARS)
}

/// Reads `[main (root-commit) 1db3bcf] Subject`.
fn commit_line(line: &str) -> Option<(&str, &str, &str)> {
    let (inside, subject) = line.strip_prefix('[')?.split_once("] ")?;
    let (branch, hash) = inside.rsplit_once(' ')?;
    is_hash(hash).then(|| (branch.split(" (").next().unwrap_or(branch), hash, subject))
}

fn is_hash(word: &str) -> bool {
    (7..=64).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Reads a push's report of one branch, such as ` + 2cd03f6...a35cb87 fix -> fix (forced update)`.
fn pushed_line(push: &Step, line: &str) -> Option<GitEvent> {
    if line == "Everything up-to-date" {
        return pushed_by(push);
    }
    let (before, target) = line.split_once(" -> ")?;
    let (mark, source) = before.trim().rsplit_once(' ')?;
    let is_range =
        mark.trim_start_matches(['+', ' ']).split_once("..").is_some_and(|(from, _)| is_hash(from));
    // A fetch prints the same lines, with the remote's name before the target.
    let is_fetch = target.split(' ').next()?.strip_suffix(source).is_some_and(|remote| remote.ends_with('/'));
    ((is_range || mark.contains("[new branch]")) && !is_fetch)
        .then(|| GitEvent::Pushed((source != "HEAD").then(|| branch_name(source))))
}

fn pushed_by(push: &Step) -> Option<GitEvent> {
    let source = push.operands().nth(2).and_then(|spec| spec.trim_start_matches('+').split(':').next());
    let is_of_branch = !push.has("--delete -d --tags -n") && source != Some("");
    let is_current = |name: &&str| *name == "HEAD" || name.contains('$');
    is_of_branch.then(|| GitEvent::Pushed(source.filter(|name| !is_current(name)).map(branch_name)))
}

fn new_branch(step: &Step, name: String) -> GitEvent {
    let starts_here = step.has("-b -B -c -C") && step.operands().count() == 2;
    if starts_here { GitEvent::Branched(name) } else { GitEvent::OnBranch(name) }
}

/// The event that a step implies if it succeeded, for when git's output does not report it.
fn implied(step: &Step, output: &str) -> Option<GitEvent> {
    let is_quiet = step.has("-q --quiet -qm -qam") || step.is_filtered || output.trim().is_empty();
    let target = step.operands().nth(1).filter(|name| !name.contains('$'));
    match step.arguments.first()?.as_str() {
        "checkout" | "switch" if step.has("-b -B -c -C") => Some(new_branch(step, branch_name(target?))),
        "switch" if is_quiet && !step.has("--detach -d") => Some(GitEvent::OnBranch(branch_name(target?))),
        "commit" if is_quiet => {
            let message = step.value_of("-m -am -qm -qam --message").unwrap_or_default();
            let subject = message.lines().find(|line| !line.starts_with('$')).unwrap_or_default().trim();
            let logged = output.lines().filter_map(|line| line.split_once(' '));
            let mut logged =
                logged.filter(|(hash, rest)| is_hash(hash) && !subject.is_empty() && rest.ends_with(subject));
            let hash = logged.next().map_or("", |(hash, _)| hash).to_owned();
            Some(GitEvent::Committed {
                hash,
                subject: chars::one_line(subject, LINE_CHARS),
                amends: step.has("--amend"),
            })
        }
        "push" if !output.contains(" -> ") => pushed_by(step),
        "reset"
            if target? != "HEAD" && (step.has("--soft --hard --mixed") || target?.starts_with("HEAD")) =>
        {
            Some(GitEvent::Rewritten)
        }
        _ => None,
    }
}
