//! Adds a history's events up to the state of its work.

use std::borrow::Cow;

use super::Observation;
use super::commands::{is_known, is_rooted, joined};
use super::failures::{Runs, STALE_RECORDS};
use super::git_event::GitEvent;
use super::links;
use super::paths::relative;
use super::repository::Repository;
use super::state::{ChangedFile, FileChange, Link, Place, Refusal, Ticket, UnnamedChanges, WorkState};
use crate::model::{RecordNo, SessionEvent, Task};

/// Only the newest changes and runs are looked at, so that a long conversation costs no more than a short one.
const NEWEST_EVENTS: usize = 500;
/// This many commands that may have changed files are kept of the likely kind, and as many of the other.
const MOST_UNNAMED: usize = 4;
const SCRATCH_FOLDERS: [&str; 5] = ["/tmp/", "/private/tmp/", "/var/folders/", "/private/var/", "/var/tmp/"];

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
    repository: Repository,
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
            for (order, (record, observation)) in observations.iter().enumerate() {
                end = Place { part, record: *record, order };
                // An update names only a task's id, so tasks are followed from the start.
                let is_of_task =
                    matches!(observation, Observation::Event(SessionEvent::Task(_) | SessionEvent::Tasks(_)));
                let ages = is_event(observation) || matches!(observation, Observation::UnnamedChanges { .. });
                if too_old == 0 || !ages || is_of_task {
                    sum.add(observation, end, folder);
                }
                too_old = too_old.saturating_sub(usize::from(is_event(observation)));
            }
        }
        let Sum { mut state, runs, repository } = sum;
        repository.conclude(&mut state);
        runs.conclude(&mut state, end);
        state.files.reverse();
        state.unnamed_changes.reverse();
        state.links.reverse();
        state
            .tickets
            .retain(|ticket| !state.links.iter().any(|link| links::is_address_of(&link.url, &ticket.name)));
        state.tickets.reverse();
        let is_old = |place: Place| place.part < end.part || place.record + STALE_RECORDS < end.record;
        state.refused.retain(|refusal| !refusal.another_ran.is_some_and(is_old));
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
                state.refused.push(Refusal {
                    call: call.clone(),
                    by_user: *by_user,
                    another_ran: None,
                    place,
                });
            }
            Observation::FileRestored(path) => {
                let path = joined(Some(folder), path);
                self.restore(if path == folder { "." } else { relative(&path, folder) })
            }
            Observation::UnnamedChanges { command, folder: named, is_likely } => {
                let elsewhere = self.repository.elsewhere(named.as_deref(), folder);
                if elsewhere.is_none_or(|path| !is_known(&path)) {
                    self.note_unnamed(&shown(command), *is_likely, place)
                }
            }
            Observation::PassPasted => self.runs.doubt_tests(),
            Observation::AllowedAnother(call) => {
                let refused = state.refused.iter_mut().filter(|earlier| earlier.call == *call);
                refused.for_each(|refusal| refusal.another_ran = Some(place));
            }
            Observation::Ticket(name) if state.tickets.iter().all(|known| known.name != *name) => {
                state.tickets.push(Ticket { name: name.clone(), place })
            }
            Observation::Allowed(call) => state.refused.retain(|earlier| earlier.call != *call),
            Observation::Git { event, folder: named } => {
                if matches!(event, GitEvent::Unstashed { .. }) {
                    self.runs.doubt_stashed(place);
                }
                self.repository.follow(event, named.as_deref(), folder, place)
            }
            Observation::Link { url, opened } => match state.links.iter_mut().find(|link| link.url == *url) {
                Some(known) if *opened && !known.opened => (known.opened, known.place) = (true, place),
                Some(_) => {}
                None => state.links.push(Link { url: url.clone(), opened: *opened, place }),
            },
            _ => {}
        }
    }

    fn change_file(&mut self, path: &str, change: FileChange, place: Place, folder: &str) {
        let resolved = path.starts_with("..").then(|| joined(Some(folder), path));
        let (files, path) = (&mut self.state.files, relative(resolved.as_deref().unwrap_or(path), folder));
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

    fn note_unnamed(&mut self, command: &str, is_likely: bool, place: Place) {
        let known = &mut self.state.unnamed_changes;
        let is_alike = |earlier: &UnnamedChanges| earlier.is_likely == is_likely;
        let is_full = known.iter().filter(|earlier| is_alike(earlier)).count() == MOST_UNNAMED;
        let same = known.iter().position(|earlier| earlier.command == command);
        if let Some(at) = same.or_else(|| known.iter().position(is_alike).filter(|_| is_full)) {
            known.remove(at);
        }
        known.push(UnnamedChanges { command: command.to_owned(), is_likely, place });
    }

    /// Drops the changes at or below `path` that no commit holds. Git leaves files alone that it does not track yet.
    fn restore(&mut self, path: &str) {
        let last_commit = self.repository.last_commit();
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
}
