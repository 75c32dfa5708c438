//! The state of the work in words.

use anyhow::Result;

use super::sections::{HEADING_CHARS, fitted_block, shares};
use crate::model::{Task, TaskStatus};
use crate::projections::catalog::Catalog;
use crate::projections::digest::listed;
use crate::projections::history::History;
use crate::projections::session_events::{
    ChangedFile, Commit, Failure, FileChange, Observation, Place, PushShown, WorkState, command_and_place,
};
use crate::text::chars;

/// The room for finished tasks, besides that for the open ones.
const FINISHED_TASKS_CHARS: usize = 400;
const COMMITS_SHOWN_CHARS: usize = 900;
const COMMAND_CHARS: usize = 110;
const UNNAMED_CHARS: usize = 260;
/// A list with less room than this cannot show one item.
const LEAST_LIST_CHARS: usize = 130;
const LINES: &str = "\n  ";

struct List {
    heading: String,
    items: Vec<String>,
    separator: &'static str,
    most: usize,
}

impl List {
    fn new(
        heading: impl Into<String>,
        separator: &'static str,
        items: impl IntoIterator<Item = String>,
    ) -> Self {
        Self { heading: heading.into(), items: items.into_iter().collect(), separator, most: usize::MAX }
    }

    fn wish(&self) -> usize {
        let items: usize = self.items.iter().map(|item| chars::count(item) + self.separator.len()).sum();
        (chars::count(&self.heading) + items + 20).min(self.most)
    }
}

/// Like [`section`], for the state that the records alone show.
pub fn from_records(catalog: &Catalog, history: &History, most: usize) -> Result<String> {
    Ok(section(&history.work_state(catalog)?, history, most))
}

/// The state of the work in at most `most` characters. If not every list fits, the last lists are dropped.
pub(super) fn section(state: &WorkState, history: &History, most: usize) -> String {
    let room = most.saturating_sub(HEADING_CHARS);
    let mut lists = Wording { state, history }.lists();
    lists.retain(|list| !list.items.is_empty());
    while lists.len() > 1 && lists.iter().map(|list| list.wish().min(LEAST_LIST_CHARS)).sum::<usize>() > room
    {
        lists.pop();
    }
    let shares = shares(&lists.iter().map(List::wish).collect::<Vec<_>>(), room);
    let mut spare = 0;
    let lines = lists.iter().zip(shares).filter_map(|(list, share)| {
        let share = (share + spare).min(list.most).saturating_sub(1);
        let line = listed(&list.heading, &list.items, list.separator, share)?;
        spare = share.saturating_sub(chars::count(&line));
        Some(line)
    });
    let text = lines.collect::<Vec<_>>().join("\n");
    let section = fitted_block("STATE OF THE WORK, as the records show it", &text, most.saturating_sub(1));
    section.filter(|_| !text.is_empty()).map(|section| format!("\n{section}")).unwrap_or_default()
}

struct Wording<'a> {
    state: &'a WorkState,
    history: &'a History,
}

impl Wording<'_> {
    fn lists(&self) -> Vec<List> {
        let state = self.state;
        let last_commit =
            state.commits.iter().find(|commit| commit.folder.is_none()).map(|commit| commit.place);
        let status = state.git_status.as_ref();
        let settled = status.map(|status| status.place).max(last_commit);
        let (mark, caveat) = match status {
            Some(status) if status.uncommitted.is_empty() => {
                (format!("git showed a clean tree at {}", self.at(status.place)), "")
            }
            Some(status) => (format!("`git status` at {}", self.at(status.place)), ""),
            None => ("the last recorded commit".to_owned(), ", which may not hold them all"),
        };
        let uncommitted = status.map_or(&[][..], |status| &status.uncommitted);
        let is_listed = |file: &&ChangedFile| {
            uncommitted.iter().any(|listed| listed.split(" (").next() == Some(&file.path))
        };
        let others = if uncommitted.is_empty() { "Files" } else { "Other files" };
        let since = if settled.is_some() { format!(" since {mark}") } else { String::new() };
        // A file created before the last `git status` or commit is not labelled as new.
        let recent_file = |changed: &ChangedFile| match changed.change {
            FileChange::Created if Some(changed.first) <= settled => changed.path.clone(),
            _ => file(changed),
        };
        let open_tasks = state
            .tasks
            .iter()
            .filter(|task| !matches!(task.status, Some(TaskStatus::Done | TaskStatus::Dropped)));
        let open_chars: usize = open_tasks.map(|task| chars::count(&task.subject) + 20).sum();
        let has_open_tasks = open_chars > 0;
        let asked = self.history.latest(|observation| matches!(observation, Observation::Asked { .. }));
        let is_stale = has_open_tasks && asked > Some((state.tasks_updated.part, state.tasks_updated.record));
        let stale = if is_stale { ", before the latest request" } else { "" };
        let tasks = |is_wanted: bool| {
            let shown = tasks(&state.tasks).into_iter().filter(|_| is_wanted);
            List::new(format!("Tasks, as of {}{stale}", self.at(state.tasks_updated)), LINES, shown)
        };
        let unconfirmed = state.unconfirmed.iter().take(2).map(|failure| self.failure(failure));
        let (by_subagents, own): (Vec<_>, Vec<_>) = state.files.iter().partition(|file| file.by_subagent);
        let (recent, older): (Vec<_>, Vec<_>) = own.into_iter().partition(|file| Some(file.place) > settled);
        let refused = state.refused.iter().map(|refusal| {
            let refuser = if refusal.by_user { "the user" } else { "a rule" };
            let another =
                refusal.another_ran.map(|place| format!("; another edit of it ran at {}", self.at(place)));
            format!(
                "`{}` ({}, by {refuser}{})",
                chars::clip_middle(&refusal.call, COMMAND_CHARS),
                self.at(refusal.place),
                another.unwrap_or_default()
            )
        });
        let links = state.links.iter().map(|link| {
            format!(
                "{} ({} {})",
                link.url,
                if link.opened { "opened at" } else { "named at" },
                self.at(link.place)
            )
        });
        let tickets = state
            .tickets
            .iter()
            .map(|ticket| format!("{} (named at {})", ticket.name, self.at(ticket.place)));
        let passed = (state.passed.iter()).map(|passed| {
            format!(
                "{} ({}{})",
                code(&passed.command),
                self.at(passed.place),
                self.changed_since(passed.place)
            )
        });
        let solved = state.solved.iter().take(1).map(|solved| {
            let other =
                solved.solved_by.as_ref().map(|other| format!("and {} ", code(other))).unwrap_or_default();
            format!(
                "{} ({}, {other}passed later): {}",
                failed_command(solved),
                self.at(solved.place),
                chars::clip(&solved.reason, 80)
            )
        });
        let left = (state.left_branch.as_ref()).map(|left| {
            format!("{}, but the command at {} may have left it", left.name, self.at(left.place))
        });
        let mut unnamed: Vec<_> =
            state.unnamed_changes.iter().filter(|changes| Some(changes.place) > settled).collect();
        unnamed.sort_by_key(|changes| !changes.is_likely);
        let unnamed = unnamed.into_iter().take(3).map(|changes| {
            let (command, place) = command_and_place(&changes.command);
            format!(
                "`{}`{place} ({})",
                chars::clip_middle(command, COMMAND_CHARS / 2),
                self.at(changes.place)
            )
        });
        vec![
            List::new("Last recorded branch", "", state.branch.clone().or(left)),
            List::new("Refused; ask before trying again", LINES, refused),
            List::new(
                "Failed, with no later pass of that command recorded",
                LINES,
                state.failing.iter().map(|failure| self.failure(failure)),
            ),
            List { most: open_chars + FINISHED_TASKS_CHARS, ..tasks(has_open_tasks) },
            List::new(
                format!("Files changed{since}, latest first"),
                ", ",
                recent.into_iter().map(recent_file),
            ),
            List {
                most: 700,
                ..List::new(format!("Shown as uncommitted by {mark}"), ", ", uncommitted.iter().cloned())
            },
            List {
                most: UNNAMED_CHARS,
                ..List::new("Other files may have changed, by commands such as", ", ", unnamed)
            },
            List::new(
                "Changes stashed, with no pop recorded",
                ", ",
                state.stashes.iter().map(|place| self.at(*place)),
            ),
            List { most: COMMITS_SHOWN_CHARS, ..List::new("Commits, latest first", LINES, self.commits()) },
            List::new("Failed earlier, and may have been put right since", LINES, unconfirmed),
            List::new("Pull requests and tickets", LINES, links.chain(tickets)),
            List::new("Seen to pass", LINES, passed),
            List::new("Files changed by subagents", ", ", by_subagents.into_iter().map(file)),
            List {
                most: 600,
                ..List::new(
                    format!("{others} known to have changed before {mark}{caveat}"),
                    ", ",
                    older.into_iter().filter(|file| !is_listed(file)).map(file),
                )
            },
            List { most: 300, ..tasks(!has_open_tasks) },
            // A pass does not show that the cause was mended, since the check itself may have been loosened.
            List::new("A failure that was followed by a pass", LINES, solved),
        ]
    }

    fn at(&self, place: Place) -> String {
        self.history.place(place.part, &format!("record {}", place.record))
    }

    fn changed_since(&self, place: Place) -> &'static str {
        match self.state.has_changed_since(place) {
            true => "; files changed since",
            false if self.state.may_have_changed_since(place) => "; files may have changed since",
            false => "",
        }
    }

    fn failure(&self, failure: &Failure) -> String {
        let again = failure
            .tried_again
            .map(|place| format!("; it or a like command ran again at {}", self.at(place)));
        let reason = if failure.reason.is_empty() {
            "no output".into()
        } else {
            chars::clip_middle(&failure.reason, 180)
        };
        let since = again.as_deref().unwrap_or(self.changed_since(failure.place));
        format!("{} ({}{since}): {reason}", failed_command(failure), self.at(failure.place))
    }

    fn commits(&self) -> Vec<String> {
        let mut previous = String::new();
        let commits = self.state.commits.iter().map(|commit| {
            let fate = self.fate(commit);
            let is_repeated = fate.len() > 20 && fate == previous;
            let told = if is_repeated { "likewise" } else { &fate };
            let subject = if commit.subject.is_empty() { "(subject not recorded)" } else { &commit.subject };
            let line =
                format!("{} {} ({}, {told})", commit.hash, chars::clip(subject, 80), self.at(commit.place));
            previous = fate;
            line.trim_start().to_owned()
        });
        commits.collect()
    }

    /// Where a commit was made, and what later records show of it.
    fn fate(&self, commit: &Commit) -> String {
        let push = commit.push.as_ref().map(|push| {
            let shown = match &push.shows {
                PushShown::Commit => "pushed".to_owned(),
                PushShown::Branch(name) if *name == commit.branch => "then its branch was pushed".into(),
                PushShown::Branch(name) => {
                    format!("then {} was pushed", name.as_deref().unwrap_or("a branch"))
                }
                PushShown::Level => "then git showed the branch up to date".into(),
                PushShown::Unknown => "perhaps pushed".into(),
            };
            format!("{shown} at {}", self.at(push.place))
        });
        let no_push = if commit.rewritten { "no push recorded since" } else { "no push recorded" };
        let other_branch =
            commit.branch.as_ref().filter(|_| commit.branch != self.state.branch || commit.folder.is_some());
        let notes = [
            other_branch.map(|branch| format!("on {branch}")),
            commit.folder.as_ref().map(|folder| match folder.contains('$') {
                true => "in an unknown folder".into(),
                false => format!("in {folder}"),
            }),
            (commit.branch.is_none() && self.state.branch.is_some()).then(|| "on no known branch".into()),
            commit.rewritten_at.map(|place| format!("perhaps replaced or dropped at {}", self.at(place))),
            Some(push.unwrap_or(no_push.into())),
        ];
        notes.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

fn code(line: &str) -> String {
    let (command, place) = command_and_place(line);
    format!("`{}`{place}", chars::clip_middle(command, COMMAND_CHARS))
}

fn failed_command(failure: &Failure) -> String {
    match &failure.one_of[..] {
        [] => code(&failure.command),
        steps => {
            format!("at least one of {}", steps.iter().map(|step| code(step)).collect::<Vec<_>>().join(", "))
        }
    }
}

fn file(file: &ChangedFile) -> String {
    match file.change {
        FileChange::Edited => file.path.clone(),
        FileChange::Created => format!("{} (new)", file.path),
        FileChange::Removed => format!("{} (removed)", file.path),
    }
}

/// The open ones, then those that were finished, from the last.
fn tasks(tasks: &[Task]) -> Vec<String> {
    let with = |status, label: &'static str| {
        let chosen = tasks.iter().filter(move |task| task.status.unwrap_or(TaskStatus::Pending) == status);
        chosen.map(move |task| {
            format!("[{label}] {}", if task.subject.is_empty() { &task.id } else { &task.subject })
        })
    };
    let finished = with(TaskStatus::Done, "completed").rev();
    with(TaskStatus::InProgress, "in progress")
        .chain(with(TaskStatus::Pending, "pending"))
        .chain(finished)
        .collect()
}
