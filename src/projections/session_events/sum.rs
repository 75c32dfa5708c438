//! Adds a history's events up to the state of its work.

use std::borrow::Cow;

use super::Observation;
use super::commands::is_rooted;
use super::failures::Runs;
use super::git::GitEvent;
use super::links;
use super::state::{ChangedFile, Commit, FileChange, GitStatus, Link, Place, Refusal, Ticket, WorkState};
use crate::model::{RecordNo, SessionEvent, Task};

/// Only the newest changes and runs are looked at, so that a long conversation costs no more than a short one.
const NEWEST_EVENTS: usize = 500;
const SCRATCH_FOLDERS: [&str; 5] = ["/tmp/", "/private/tmp/", "/var/folders/", "/private/var/", "/var/tmp/"];

pub fn relative<'a>(path: &'a str, folder: &str) -> &'a str {
    let inside = path.strip_prefix(folder).and_then(|rest| rest.strip_prefix(['/', '\\']));
    inside.filter(|_| !folder.is_empty()).unwrap_or(path)
}

/// Whether a command that named this folder, if any, ran within the conversation's.
pub fn is_in_folder(named: Option<&str>, folder: &str) -> bool {
    named.is_none_or(|named| {
        let is_above =
            folder.strip_prefix(named).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let from_home =
            named.strip_prefix('~').is_some_and(|rest| !rest.is_empty() && folder.ends_with(rest));
        let inner = relative(named, folder);
        is_above
            || from_home
            || !(is_rooted(inner) || inner.starts_with("..") || inner.contains("worktrees/"))
    })
}

/// The command with its leading `cd` made relative to the conversation's folder, or dropped if it names that folder.
fn without_own_folder<'a>(command: &'a str, folder: &str) -> Cow<'a, str> {
    let rest =
        command.strip_prefix("cd ").and_then(|rest| rest.strip_prefix(folder)).filter(|_| !folder.is_empty());
    match rest.map(|rest| (rest.strip_prefix(" && "), rest.strip_prefix('/'))) {
        Some((Some(here), _)) => here.into(),
        Some((_, Some(below))) => format!("cd {below}").into(),
        _ => command.into(),
    }
}

/// Adds events up, the oldest first.
#[derive(Default)]
struct Sum {
    state: WorkState,
    runs: Runs,
}

impl WorkState {
    /// Takes the observations of consecutive conversations, each with the folder that it worked in.
    pub fn after(parts: &[(&[(RecordNo, Observation)], &str)]) -> Self {
        let is_event = |observation: &Observation| {
            matches!(observation, Observation::Event(_) | Observation::Inconclusive(_))
        };
        let events = parts
            .iter()
            .flat_map(|(observations, _)| *observations)
            .filter(|(_, observation)| is_event(observation))
            .count();
        let mut too_old = events.saturating_sub(NEWEST_EVENTS);
        let (mut sum, mut end) = (Sum::default(), Place::default());
        for (part, (observations, folder)) in parts.iter().enumerate() {
            for (record, observation) in *observations {
                end = Place { part, record: *record };
                // An update names only a task's id, so tasks are followed from the start.
                let is_of_task =
                    matches!(observation, Observation::Event(SessionEvent::Task(_) | SessionEvent::Tasks(_)));
                if too_old == 0 || !is_event(observation) || is_of_task {
                    sum.add(observation, end, folder);
                }
                too_old = too_old.saturating_sub(usize::from(is_event(observation)));
            }
        }
        let Sum { mut state, runs } = sum;
        runs.conclude(&mut state, end);
        state.files.reverse();
        state.commits.reverse();
        state.links.reverse();
        state
            .tickets
            .retain(|ticket| !state.links.iter().any(|link| links::is_address_of(&link.url, &ticket.name)));
        state.tickets.reverse();
        state.stashes.reverse();
        state.refused.reverse();
        state
    }
}

impl Sum {
    fn add(&mut self, observation: &Observation, place: Place, folder: &str) {
        let state = &mut self.state;
        let shown = |command| without_own_folder(command, folder);
        match observation {
            Observation::Event(SessionEvent::Tasks(tasks)) => {
                (state.tasks, state.tasks_updated) = (tasks.clone(), place)
            }
            Observation::Event(SessionEvent::Task(task)) => self.set_task(task, place),
            Observation::Event(SessionEvent::FileEdited(path)) => {
                self.change_file(path, FileChange::Edited, place, folder)
            }
            Observation::Event(SessionEvent::FileCreated(path)) => {
                self.change_file(path, FileChange::Created, place, folder)
            }
            Observation::FileRemoved(path) => self.change_file(path, FileChange::Removed, place, folder),
            Observation::Event(SessionEvent::Error { command, line }) => {
                self.runs.fail(&shown(command), line, place)
            }
            Observation::Event(SessionEvent::Passed(command)) => self.runs.pass(&shown(command), place),
            Observation::Inconclusive(command) => self.runs.repeat(&shown(command), place),
            Observation::Refused { call, by_user } => {
                state.refused.retain(|earlier| earlier.call != *call);
                state.refused.push(Refusal { call: call.clone(), by_user: *by_user, place });
            }
            Observation::FileRestored(path) => {
                self.restore(if path == folder { "." } else { relative(path, folder) })
            }
            Observation::Ticket(name) if state.tickets.iter().all(|known| known.name != *name) => {
                state.tickets.push(Ticket { name: name.clone(), place })
            }
            Observation::Allowed(call) => state.refused.retain(|earlier| earlier.call != *call),
            Observation::Git { event, folder: named } => self.follow_git(
                event,
                named.clone().filter(|named| !is_in_folder(Some(named), folder)),
                place,
            ),
            Observation::Link { url, opened } => match state.links.iter_mut().find(|link| link.url == *url) {
                Some(known) if *opened && !known.opened => (known.opened, known.place) = (true, place),
                Some(_) => {}
                None => state.links.push(Link { url: url.clone(), opened: *opened, place }),
            },
            _ => {}
        }
    }

    fn change_file(&mut self, path: &str, change: FileChange, place: Place, folder: &str) {
        let (files, path) = (&mut self.state.files, relative(path, folder));
        if SCRATCH_FOLDERS.iter().any(|scratch| path.starts_with(scratch) && !folder.starts_with(scratch)) {
            return;
        }
        let earlier = files.iter().position(|known| known.path == path).map(|at| files.remove(at));
        let first = earlier.as_ref().map_or(place, |earlier| earlier.first);
        let change = match (earlier.map(|earlier| earlier.change), change) {
            (Some(FileChange::Created), FileChange::Removed) => return,
            (Some(FileChange::Created), _) => FileChange::Created,
            _ => change,
        };
        files.push(ChangedFile { path: path.to_owned(), change, first, by_subagent: false, place });
    }

    /// Drops the changes at or below `path` that no commit holds. Git leaves files alone that it does not track yet.
    fn restore(&mut self, path: &str) {
        let last_commit = self.state.commits.last().map(|commit| commit.place);
        let path = path.trim_end_matches('/');
        self.state.files.retain(|file| {
            let is_within = ["", ".", &file.path].contains(&path) || relative(&file.path, path) != file.path;
            let is_untracked = file.change == FileChange::Created && Some(file.first) > last_commit;
            !is_within || is_untracked || is_rooted(&file.path) || Some(file.place) <= last_commit
        });
    }

    fn set_task(&mut self, update: &Task, place: Place) {
        self.state.tasks_updated = place;
        let tasks = &mut self.state.tasks;
        let Some(task) = tasks.iter_mut().find(|task| task.id == update.id && !task.id.is_empty()) else {
            return tasks.push(update.clone());
        };
        task.status = update.status.or(task.status);
        if !update.subject.is_empty() {
            task.subject.clone_from(&update.subject);
        }
    }

    /// `elsewhere` is the folder of a command that ran outside the conversation's, perhaps in another repository.
    fn follow_git(&mut self, event: &GitEvent, elsewhere: Option<String>, place: Place) {
        let WorkState { branch, commits, git_status, stashes, .. } = &mut self.state;
        if elsewhere.is_none()
            && matches!(
                event,
                GitEvent::Committed { .. } | GitEvent::Rewritten | GitEvent::Stashed | GitEvent::Unstashed
            )
        {
            *git_status = None;
        }
        let current = branch.clone().filter(|_| elsewhere.is_none());
        let is_on = |commit: &Commit, name: &Option<String>| {
            let has_name =
                commit.branch == *name || name.as_ref().is_some_and(|name| commit.also_on.contains(name));
            commit.folder == elsewhere && (has_name || commit.branch.is_none())
        };
        match event {
            GitEvent::Committed { hash, subject, amends } => {
                let replaced = commits.iter().rposition(|commit| *amends && is_on(commit, &current));
                let replaced = replaced.map(|at| commits.remove(at).subject);
                commits.retain(|known| hash.is_empty() || known.hash != *hash);
                let subject = replaced.filter(|_| subject.is_empty()).unwrap_or_else(|| subject.clone());
                let (hash, folder, also_on) = (hash.clone(), elsewhere, Vec::new());
                commits.push(Commit {
                    hash,
                    subject,
                    branch: current,
                    folder,
                    pushed: false,
                    rewritten: false,
                    place,
                    also_on,
                });
            }
            GitEvent::Pushed(name) => {
                let name = name.clone().or(current);
                commits
                    .iter_mut()
                    .filter(|commit| is_on(commit, &name))
                    .for_each(|commit| commit.pushed = true);
            }
            GitEvent::Rewritten => {
                let own =
                    commits.iter_mut().filter(|commit| is_on(commit, &current) && commit.branch == current);
                own.for_each(|commit| (commit.rewritten, commit.pushed) = (true, false));
            }
            _ if elsewhere.is_some() => {}
            GitEvent::Branched(name) => {
                commits
                    .iter_mut()
                    .filter(|commit| is_on(commit, &current))
                    .for_each(|commit| commit.also_on.push(name.clone()));
                *branch = Some(name.clone());
            }
            GitEvent::OnBranch(name) => *branch = Some(name.clone()),
            GitEvent::Status(files) => *git_status = Some(GitStatus { uncommitted: files.clone(), place }),
            GitEvent::Stashed => stashes.push(place),
            GitEvent::Unstashed => drop(stashes.pop()),
            GitEvent::Detached => *branch = None,
        }
    }
}
