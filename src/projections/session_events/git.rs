//! What each step of a line did to the repository.
//!
//! A step yields a fact only if its exit code, or output that no other step can have printed, shows it. Otherwise it
//! yields doubt about all that it could have changed, and a subcommand that is not known here could change everything.

use super::commands::{Step, is_among};
use super::ended::Ended;
use super::git_event::GitEvent::*;
use super::git_event::{Branches, GitEvent};
use super::git_output::{CommitLine, Reports, branch_name};
use super::git_step::{creates_branch, is_move, starts_here, targets};
use super::{LINE_CHARS, git_status};
use crate::text::{chars, shell};

/// Subcommands that move no branch, and leave the stashes alone.
const LEAVE_BRANCHES: &str = "rm mv restore clean apply submodule sparse-checkout tag notes gc prune fsck lfs \
    archive format-patch update-index hash-object worktree clone init";
/// Other programs that move branches.
const GIT_WRAPPERS: &str = "gt jj hub git-town git-flow sl";
/// Subcommands that print a status when they find nothing to do, or restore a stash.
const PRINT_STATUS: &str = "status commit stash cherry-pick revert merge rebase";

/// The events of each step.
pub fn events(line: &Ended) -> Vec<Vec<GitEvent>> {
    let has_git = line.steps.iter().any(|step| step.program == "git");
    let reader = Reader { line, reports: Reports::of(if has_git { line.output } else { "" }) };
    (0..line.steps.len()).map(|at| reader.step(at)).collect()
}

/// Whether the step may change the current branch.
pub fn may_move(step: &Step) -> bool {
    step.program == "git" || step.is_forge() || is_among(&step.program, GIT_WRAPPERS)
}

fn anything() -> Vec<GitEvent> {
    vec![Rewritten(Branches::Any), Left, MayHavePushed, Unstashed { any: true }, StatusOutdated]
}

fn is_literal(name: &str) -> bool {
    !name.contains(['$', '`', '*', '@']) && name != "HEAD"
}

fn named(name: &str) -> Branches {
    if is_literal(name) { Branches::Named(branch_name(name)) } else { Branches::Any }
}

fn is_committer(step: &Step) -> bool {
    step.is_git("commit cherry-pick revert") || step.is_git("merge rebase") && step.has("--continue")
}

/// The first line of a commit's message, or nothing if the command does not give it.
fn subject(step: &Step) -> &str {
    let is_flag = |word: &String| {
        word == "--message"
            || word.starts_with('-') && word.ends_with('m') && word.len() <= 5 && !word.starts_with("--")
    };
    let message = step.arguments.iter().position(is_flag).and_then(|at| step.arguments.get(at + 1));
    let mut lines = message.map_or("", String::as_str).lines().map(str::trim);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with("$(cat <<"));
    first.filter(|line| !line.starts_with('$')).unwrap_or_default()
}

fn committed(hash: &str, subject: &str, amends: bool) -> GitEvent {
    Committed { hash: hash.into(), subject: chars::one_line(subject, LINE_CHARS), amends }
}

struct Reader<'a> {
    line: &'a Ended<'a>,
    reports: Reports<'a>,
}

impl Reader<'_> {
    fn count(&self, is_alike: impl Fn(&Step) -> bool) -> usize {
        self.line.steps.iter().filter(|step| is_alike(step)).count()
    }

    /// Whether just one step of the line runs one of these subcommands.
    fn is_only(&self, subcommands: &str) -> bool {
        self.count(|step| step.is_git(subcommands)) == 1
    }

    fn step(&self, at: usize) -> Vec<GitEvent> {
        let step = &self.line.steps[at];
        let subcommand = match step.arguments.first() {
            _ if step.has("--dry-run --help --version") => return Vec::new(),
            Some(subcommand) if step.program == "git" => subcommand.as_str(),
            _ => return of_other_program(step),
        };
        let mut events = match subcommand {
            "status" => return self.status(at),
            "add" => return vec![Staged],
            "push" => return self.push(at),
            "branch" | "rev-parse" => return self.branch(at),
            "fetch" => return fetch(step),
            "worktree" | "clone" | "init" => return nested(step),
            "tag" => return Vec::new(),
            "symbolic-ref" if targets(step).len() < 2 => return Vec::new(),
            _ if step.is_incidental() => return Vec::new(),
            "commit" => return self.commit(at),
            "checkout" | "switch" if is_move(step) => self.checkout(at),
            "checkout" => Vec::new(),
            "cherry-pick" | "revert" | "merge" => self.merge(at),
            "rebase" | "pull" => self.rebase(at),
            "reset" => reset(step),
            "stash" => self.stash(step),
            _ if is_among(subcommand, LEAVE_BRANCHES) => Vec::new(),
            _ => anything(),
        };
        events.extend((!(is_move(step) && starts_here(step))).then_some(StatusOutdated));
        events
    }

    /// The reported commits that are surely this step's.
    fn commits_of(&self, at: usize) -> Vec<&CommitLine<'_>> {
        let (steps, reported) = (self.line.steps, &self.reports.commits);
        let (step, typed) = (&steps[at], subject(&steps[at]));
        let matching: Vec<_> = reported.iter().filter(|commit| commit.subject.starts_with(typed)).collect();
        let committers: Vec<usize> = (0..steps.len()).filter(|at| is_committer(&steps[*at])).collect();
        if !committers.contains(&at) || step.is_quiet() {
            return Vec::new();
        }
        let loud: Vec<usize> = committers.into_iter().filter(|at| !steps[*at].is_quiet()).collect();
        // A hook may change the subject, and a pick or a loop may make several commits.
        if loud == [at] && (reported.len() == 1 || !step.is_git("commit") || step.is_conditional) {
            return reported.iter().collect();
        }
        let is_one_each = loud.len() == reported.len()
            && loud.iter().zip(reported).all(|(at, commit)| {
                steps[*at].is_git("commit") && commit.subject.starts_with(subject(&steps[*at]))
            });
        if is_one_each {
            return loud
                .iter()
                .zip(reported)
                .filter(|(own, _)| **own == at)
                .map(|(_, commit)| commit)
                .collect();
        }
        // Of two tries with one message in one folder, the second counts.
        let is_rival = |other: &usize| {
            let is_retried = *other < at && steps[*other].folder == step.folder;
            *other != at && subject(&steps[*other]).starts_with(typed) && !is_retried
        };
        let is_sure = !typed.is_empty() && matching.len() == 1 && !loud.iter().any(is_rival);
        if is_sure { matching } else { Vec::new() }
    }

    fn reported_commits(&self, at: usize) -> Vec<GitEvent> {
        let amends = self.line.steps[at].has("--amend");
        let events = self.commits_of(at).into_iter().flat_map(|commit| {
            let place = commit.branch.map_or(Detached, |name| OnBranch(branch_name(name)));
            [place, committed(commit.hash, commit.subject, amends)]
        });
        events.collect()
    }

    fn commit(&self, at: usize) -> Vec<GitEvent> {
        let (step, mut events) = (&self.line.steps[at], self.reported_commits(at));
        let amends = step.has("--amend");
        let has_log = self.line.steps[at..].iter().any(|later| later.is_git("log show"));
        let is_idle = self.reports.has(&["nothing to commit", "nothing added to commit", "no changes added"]);
        let logged = self.reports.logged(subject(step)).filter(|_| has_log);
        if !events.is_empty() {
        } else if self.line.has_worked(at) || logged.is_some() && !is_idle && !amends {
            events.push(committed(logged.unwrap_or_default(), subject(step), amends));
        } else if is_idle && self.is_only(PRINT_STATUS) {
            return self.status(at);
        } else if !(self.line.is_heard(step) && self.reports.commits.is_empty()) {
            events.push(if amends { Rewritten(Branches::Current) } else { Advanced });
        }
        events.push(StatusOutdated);
        events
    }

    fn merge(&self, at: usize) -> Vec<GitEvent> {
        let step = &self.line.steps[at];
        let mut events = self.reported_commits(at);
        if step.is_git("merge pull") && self.is_only("merge pull") && self.reports.has(&["Merge made by "]) {
            let by = format!("(by {})", step.shown);
            events.push(committed(
                "",
                Some(subject(step)).filter(|typed| !typed.is_empty()).unwrap_or(&by),
                false,
            ));
        } else if step.has("--abort") && !step.is_git("merge") {
            events.push(Rewritten(Branches::Current));
        } else if events.is_empty() || step.is_muted {
            events.push(Advanced);
        }
        events
    }

    fn rebase(&self, at: usize) -> Vec<GitEvent> {
        let (step, is_only) = (&self.line.steps[at], self.is_only("rebase pull merge"));
        let mut events = Vec::from_iter(step.has("--update-refs").then_some(Rewritten(Branches::Any)));
        let rebased = self.reports.after("Successfully rebased and updated refs/heads/").last();
        let may_finish = |step: &Step| step.is_git("rebase pull") && !step.has("--abort --quit");
        if let Some(name) = rebased.filter(|_| may_finish(step) && self.count(may_finish) == 1) {
            let name = branch_name(name.trim_end_matches('.'));
            events.extend([Left, OnBranch(name), Rewritten(Branches::Current)]);
            return events;
        }
        let other = targets(step).get(1).filter(|_| step.is_git("rebase")).map(|name| named(name));
        let is_merged = self.reports.has(&["Already up to date", "Fast-forward", "Merge made by "]);
        let is_idle = self.reports.after("Current branch ").any(|rest| rest.ends_with(" is up to date."));
        if step.has("--ff-only --no-rebase") || is_only && other.is_none() && (is_merged || is_idle) {
            return self.merge(at);
        }
        // The step that began the rebase has cast doubt on its branch already.
        let resumes = step.has("--continue --skip --abort --quit");
        let stays = self.line.has_worked(at) && other.is_none() && !resumes && !step.has("-i --interactive");
        events.push(Rewritten(if resumes { Branches::Unnamed } else { other.unwrap_or(Branches::Current) }));
        events.extend((!stays).then_some(Left));
        events
    }

    /// Where git reported this checkout to have gone.
    fn move_of(&self, at: usize) -> Option<Option<&str>> {
        let (steps, reported) = (self.line.steps, &self.reports.moves);
        let target = |step: &Step| targets(step).into_iter().next().filter(|name| is_literal(name));
        let loud: Vec<usize> =
            (0..steps.len()).filter(|at| is_move(&steps[*at]) && !steps[*at].is_quiet()).collect();
        let own = loud.iter().position(|loud| *loud == at)?;
        let fits = |(at, name): (&usize, &Option<&str>)| match name {
            Some(name) => target(&steps[*at]).is_none_or(|typed| typed.ends_with(name)),
            None => self.count(|step| step.is_git("reset worktree stash")) == 0,
        };
        if loud.len() == reported.len() && loud.iter().zip(reported).all(fits) {
            return Some(reported[own]);
        }
        let typed = target(&steps[at])?;
        let is_only =
            loud.iter().all(|other| *other == at || target(&steps[*other]).is_some_and(|name| name != typed));
        reported.iter().find(|name| is_only && **name == Some(&typed)).copied()
    }

    fn checkout(&self, at: usize) -> Vec<GitEvent> {
        let step = &self.line.steps[at];
        let typed = targets(step).into_iter().next().unwrap_or_default();
        let has_worked = self.line.has_worked(at) && is_literal(&typed) && !typed.is_empty();
        let is_plain = !step.has("--detach -d --track -t --orphan");
        let resets = step.has_letter('B') || step.has_letter('C') || step.has("--force-create");
        let mut events = Vec::from_iter(resets.then(|| Rewritten(named(&typed))));
        let arrive = |name: &str| match starts_here(step) {
            true => vec![Branched(branch_name(name))],
            false => vec![Left, OnBranch(branch_name(name))],
        };
        events.extend(match self.move_of(at) {
            Some(Some(name)) => arrive(name),
            Some(None) => vec![Left, Detached],
            None if self.line.is_heard(step) && self.reports.moves.is_empty() => Vec::new(),
            None if has_worked && (creates_branch(step) || step.is_git("switch") && is_plain) => {
                arrive(&typed)
            }
            None if has_worked && is_plain => vec![CheckedOut(branch_name(&typed))],
            None => vec![Left],
        });
        events
    }

    fn branch(&self, at: usize) -> Vec<GitEvent> {
        let (step, has_worked) = (&self.line.steps[at], self.line.has_worked(at));
        if step.has("--show-current") || step.has("--abbrev-ref") && step.has("HEAD") {
            let is_alone = has_worked && self.count(|step| step.program != "cd") == 1;
            return match self.line.output.split_whitespace().collect::<Vec<_>>()[..] {
                [name] if is_alone && name != "HEAD" => vec![OnBranch(branch_name(name))],
                _ => Vec::new(),
            };
        }
        let has = |letters: &str, long| {
            step.is_git("branch") && (letters.chars().any(|letter| step.has_letter(letter)) || step.has(long))
        };
        let names = targets(step);
        if !has("mM", "--move") {
            let replaces = has("dDfC", "--delete --force");
            let replaced = if has("dDC", "--delete") { names.len() } else { 1 };
            return names
                .iter()
                .take(replaced)
                .filter(|_| replaces)
                .map(|name| Rewritten(named(name)))
                .collect();
        }
        match names.split_last() {
            Some((to, from)) if has_worked && names.iter().all(|name| is_literal(name)) => {
                vec![Renamed { from: from.first().map(|name| branch_name(name)), to: branch_name(to) }]
            }
            _ => vec![Rewritten(Branches::Any), Left],
        }
    }

    fn push(&self, at: usize) -> Vec<GitEvent> {
        let step = &self.line.steps[at];
        let source = |step: &Step| {
            targets(step)
                .get(1)
                .and_then(|spec| Some(spec.trim_start_matches('+').split(':').next()?.to_owned()))
        };
        let (typed, is_only) = (source(step), self.is_only("push"));
        if step.has("--delete -d -n") || typed.as_deref() == Some("") {
            return Vec::new();
        }
        let pushed = |source: Option<&str>, tip: &str, is_forced| Pushed {
            branch: source.filter(|name| *name != "HEAD").map(branch_name),
            tip: tip.into(),
            is_forced,
        };
        let is_only_of_source = self
            .count(|other| other.is_git("push") && (source(other) == typed || source(other).is_none()))
            == 1;
        let own = self
            .reports
            .pushes
            .iter()
            .filter(|line| is_only || is_only_of_source && Some(line.source) == typed.as_deref());
        let events: Vec<_> = own.map(|line| pushed(Some(line.source), line.tip, line.is_forced)).collect();
        let is_of_one_branch = !step.has("--tags --all --mirror")
            && targets(step).len() <= 2
            && typed.as_deref().is_none_or(|name| is_literal(name) || name == "HEAD");
        let is_refused = self.reports.has(&["error: failed to push"]);
        let is_idle = is_only && !is_refused && self.reports.has(&["Everything up-to-date"]);
        if !events.is_empty() {
            events
        } else if is_of_one_branch && (self.line.has_worked(at) || is_idle) {
            vec![pushed(typed.as_deref(), "", false)]
        } else if is_of_one_branch && is_only && is_refused || self.line.is_heard(step) && is_only && !is_idle
        {
            Vec::new()
        } else {
            vec![MayHavePushed]
        }
    }

    fn stash(&self, step: &Step) -> Vec<GitEvent> {
        let saves = |step: &Step| step.is_git("stash") && !step.has("pop apply drop clear branch list show");
        if saves(step) {
            let saved = self.reports.after("Saved working directory and index state").count();
            return Vec::from_iter((saved == self.count(saves)).then_some(Stashed));
        }
        let any = step.has("clear") || targets(step).len() > 1 || step.is_conditional;
        [Unstashed { any }].into_iter().chain(step.has("branch").then_some(Left)).collect()
    }

    /// What the step printed as a status, if no other step can have printed that.
    fn status(&self, at: usize) -> Vec<GitEvent> {
        let (step, steps) = (&self.line.steps[at], self.line.steps);
        let is_short = git_status::is_short(step);
        let is_rival = |other: usize| match &steps[other] {
            _ if other == at => false,
            rival if rival.is_git("status") => git_status::is_short(rival) == is_short,
            rival if is_short || !rival.is_git(PRINT_STATUS) || rival.is_incidental() => false,
            _ => {
                self.commits_of(other).is_empty()
                    && !(steps[other].is_git("commit") && self.line.has_worked(other))
            }
        };
        // Of several long reports, the last is this step's if it surely ran and nothing was cut.
        let is_last = !is_short && !step.is_muted && self.line.has_run(at);
        if step.is_conditional || (at..steps.len()).any(is_rival) || !is_last && (0..at).any(is_rival) {
            return Vec::new();
        }
        git_status::events(self.line, at, &self.reports.lines)
    }
}

fn of_other_program(step: &Step) -> Vec<GitEvent> {
    let words: Vec<&str> = step.operands().take(2).filter(|_| step.is_forge()).collect();
    match words[..] {
        ["pr" | "mr", "create"] => vec![MayHavePushed],
        ["pr" | "mr", "merge" | "close"] if !step.has("-d --delete-branch") => Vec::new(),
        ["pr" | "mr", "merge" | "close"] | [_, "checkout" | "develop"] | ["co", ..] => {
            vec![Left, StatusOutdated]
        }
        ["repo", "sync"] => anything(),
        _ if is_among(&step.program, GIT_WRAPPERS) => anything(),
        _ => Vec::new(),
    }
}

fn reset(step: &Step) -> Vec<GitEvent> {
    let targets = targets(step);
    let moves = matches!(&targets[..], [target] if target != "HEAD" && target != ".")
        && (!step.has("--") || step.has("--soft --hard"));
    Vec::from_iter(moves.then_some(Rewritten(Branches::Current)))
}

/// Only a fetch into a local branch changes one.
fn fetch(step: &Step) -> Vec<GitEvent> {
    let specs = targets(step);
    let local = specs.iter().skip(1).filter_map(|spec| Some(spec.split_once(':')?.1));
    local.filter(|name| !name.starts_with("refs/remotes/")).map(|name| Rewritten(named(name))).collect()
}

fn nested(step: &Step) -> Vec<GitEvent> {
    let names = shell::operands(&step.arguments[1..], "-b --branch --initial-branch --depth --origin -o");
    let path = match (step.arguments[0].as_str(), &names[..]) {
        ("worktree", [add, path, ..]) if add == "add" => path,
        ("clone", [_, path]) | ("init", [path]) => path,
        ("clone", [url]) => {
            url.trim_end_matches('/').trim_end_matches(".git").rsplit('/').next().unwrap_or(url)
        }
        ("init", []) => ".",
        _ => return Vec::new(),
    };
    let reset = step.value_of("-B").map(|name| Rewritten(named(name)));
    reset
        .into_iter()
        .chain([Nested { path: step.path(path), is_worktree: step.is_git("worktree") }])
        .collect()
}
