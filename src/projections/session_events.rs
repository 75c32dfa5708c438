//! What happened in a conversation: files changed, tasks, and commands that failed.

use serde::{Deserialize, Serialize};

use crate::model::{Action, Key, Message, Part, RecordNo, SessionEvent, Task, ToolResult, markers};
use crate::text::{chars, preview, shell};

const ASKED_CHARS: usize = 300;
const LINE_CHARS: usize = 200;
const MOST_PENDING: usize = 128;

/// The little that digests and restored state need of a row, so that they read no records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Gist {
    /// The start of a user's message, word for word, and whether that is all of it.
    Asked {
        text: String,
        whole: bool,
    },
    /// The opening of a reply.
    Replied(String),
    Event(SessionEvent),
}

/// Follows tool calls to their results, since only both together tell what happened.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Calls {
    pending: Vec<Pending>,
    failing: Vec<Key>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Pending {
    id: Key,
    record: RecordNo,
    action: Action,
}

#[derive(Debug, Default)]
pub struct Observed {
    pub gists: Vec<Gist>,
    /// The indexes of the parts that are summa's own traffic.
    pub own_parts: Vec<u32>,
    /// The first record that holds a call which this row answers.
    pub answers: Option<RecordNo>,
}

impl Calls {
    pub fn observe(&mut self, record: RecordNo, message: &Message) -> Observed {
        let mut observed = Observed::default();
        for (index, part) in (0..).zip(&message.parts) {
            let own = match part {
                Part::Call(call) => {
                    let action = condensed(&call.action);
                    let own = matches!(action, Action::Summa(_));
                    if self.pending.len() == MOST_PENDING {
                        self.pending.remove(0);
                    }
                    self.pending.push(Pending { id: Key::of(&call.id), record, action });
                    own
                }
                Part::Result(result) => self.answer(result, &mut observed),
                Part::System(text) | Part::Summary(text) => text.trim_start().starts_with(markers::TAG),
                Part::User(text) if !message.unseen => {
                    let start = chars::slice(text, 0, ASKED_CHARS);
                    observed
                        .gists
                        .push(Gist::Asked { text: start.to_owned(), whole: start.len() == text.len() });
                    false
                }
                Part::Assistant(text) if !message.unseen && !text.trim().is_empty() => {
                    observed.gists.push(Gist::Replied(chars::one_line(text, LINE_CHARS)));
                    false
                }
                _ => false,
            };
            observed.own_parts.extend(own.then_some(index));
        }
        observed
    }

    /// Whether a call from this record or a later one has no result yet.
    pub fn open_since(&self, record: RecordNo) -> bool {
        self.pending.iter().any(|call| call.record >= record)
    }

    /// Returns whether the result is summa's own.
    fn answer(&mut self, result: &ToolResult, observed: &mut Observed) -> bool {
        let id = Key::of(&result.call_id);
        let Some(index) = self.pending.iter().rposition(|call| call.id == id) else { return false };
        let call = self.pending.remove(index);
        observed.answers = Some(observed.answers.map_or(call.record, |earlier| earlier.min(call.record)));
        let mut happened = |event| observed.gists.push(Gist::Event(event));
        match call.action {
            Action::Summa(_) => return true,
            Action::Shell { command } => {
                let key = Key::of(&command);
                let was_failing = self.failing.contains(&key);
                self.failing.retain(|failing| *failing != key);
                let line = result.failed.then(|| preview::failure_line(&result.text).unwrap_or_default());
                // A search that finds nothing exits 1, and has not failed.
                if let Some(line) = line.filter(|line| !line.is_empty() || !shell::purpose(&command).search) {
                    self.failing.insert(0, key);
                    self.failing.truncate(MOST_PENDING);
                    let line = chars::one_line(&line, LINE_CHARS);
                    happened(SessionEvent::Error { command, line });
                } else if was_failing {
                    happened(SessionEvent::Passed(command));
                }
            }
            _ if result.failed => {}
            Action::Write { path } if result.created_file => happened(SessionEvent::FileCreated(path)),
            Action::Write { path } => happened(SessionEvent::FileEdited(path)),
            Action::Change { edited, created } => {
                created.into_iter().map(SessionEvent::FileCreated).for_each(&mut happened);
                edited.into_iter().map(SessionEvent::FileEdited).for_each(happened);
            }
            Action::SetTasks(tasks) => happened(SessionEvent::Tasks(tasks)),
            Action::SetTask(task) => {
                happened(SessionEvent::Task(Task { id: result.task_id.clone().unwrap_or(task.id), ..task }))
            }
            Action::UpdateTasks(tasks) => tasks.into_iter().map(SessionEvent::Task).for_each(happened),
            Action::Other | Action::Read { .. } | Action::Search { .. } => {}
        }
        false
    }
}

/// Whether the action calls summa itself. What `summa run` prints is the command's output, not summa's.
pub fn is_own(action: &Action) -> bool {
    match action {
        Action::Summa(_) => true,
        Action::Shell { command } => {
            command.contains("summa")
                && shell::purpose(command).summa_command.is_some_and(|name| name != "run")
        }
        _ => false,
    }
}

/// A command's first line, less what it writes into a file. Later lines may be a here-document.
fn without_content(command: &str) -> String {
    let line = command.trim_start().lines().next().unwrap_or_default();
    let start =
        ["echo ", "printf "].iter().filter_map(|program| Some(line.find(program)? + program.len())).min();
    match start.map(|start| line.split_at(start)) {
        Some((before, rest))
            if rest.contains('>') || rest.contains("tee ") || command.trim().contains('\n') =>
        {
            format!("{before}…")
        }
        _ => line.to_owned(),
    }
}

fn condensed(action: &Action) -> Action {
    let short = |task: &Task| Task { subject: chars::one_line(&task.subject, LINE_CHARS), ..task.clone() };
    match action {
        _ if is_own(action) => Action::Summa(String::new()),
        Action::Shell { command } => {
            Action::Shell { command: chars::one_line(&without_content(command), LINE_CHARS) }
        }
        Action::SetTasks(tasks) => Action::SetTasks(tasks.iter().map(short).collect()),
        Action::UpdateTasks(tasks) => Action::UpdateTasks(tasks.iter().map(short).collect()),
        Action::SetTask(task) => Action::SetTask(short(task)),
        Action::Read { .. } | Action::Search { .. } => Action::Other,
        other => other.clone(),
    }
}

/// Where the work stands, after a conversation's newest events.
#[derive(Debug, Default, PartialEq)]
pub struct WorkState {
    /// Each with whether the conversation created it; the latest change first.
    pub files: Vec<(String, bool)>,
    pub tasks: Vec<Task>,
    /// The latest first, one for each command.
    pub errors: Vec<CommandError>,
}

#[derive(Debug, PartialEq)]
pub struct CommandError {
    pub command: String,
    pub line: String,
    pub passed_since: bool,
    /// Which of the given lists it comes from, and its record there.
    pub place: (usize, RecordNo),
}

impl WorkState {
    const NEWEST_EVENTS: usize = 500;

    /// Takes the gists of consecutive conversations.
    pub fn after(lists: &[&[(RecordNo, Gist)]]) -> Self {
        let gists = lists
            .iter()
            .enumerate()
            .flat_map(|(list, gists)| gists.iter().map(move |(record, gist)| ((list, *record), gist)));
        let events: Vec<_> = gists.filter(|(_, gist)| matches!(gist, Gist::Event(_))).collect();
        let first_recent = events.len().saturating_sub(Self::NEWEST_EVENTS);
        let mut state = Self::default();
        for (index, (place, gist)) in events.into_iter().enumerate() {
            match gist {
                // An update names only a task's id, so tasks are followed from the start.
                Gist::Event(SessionEvent::Tasks(tasks)) => state.tasks.clone_from(tasks),
                Gist::Event(SessionEvent::Task(task)) => state.set_task(task),
                _ if index < first_recent => {}
                Gist::Event(SessionEvent::FileEdited(path)) => state.change_file(path, false),
                Gist::Event(SessionEvent::FileCreated(path)) => state.change_file(path, true),
                Gist::Event(SessionEvent::Error { command, line }) => {
                    state.errors.retain(|error| error.command != *command);
                    state.errors.insert(
                        0,
                        CommandError {
                            command: command.clone(),
                            line: line.clone(),
                            passed_since: false,
                            place,
                        },
                    );
                }
                Gist::Event(SessionEvent::Passed(command)) => {
                    state
                        .errors
                        .iter_mut()
                        .filter(|error| error.command == *command)
                        .for_each(|error| error.passed_since = true);
                }
                Gist::Asked { .. } | Gist::Replied(_) => {}
            }
        }
        state
    }

    fn change_file(&mut self, path: &str, created: bool) {
        let earlier = self.files.iter().position(|(known, _)| known == path).map(|at| self.files.remove(at));
        self.files.insert(0, (path.to_owned(), created || earlier.is_some_and(|(_, created)| created)));
    }

    fn set_task(&mut self, update: &Task) {
        let Some(task) = self.tasks.iter_mut().find(|task| task.id == update.id && !task.id.is_empty())
        else {
            return self.tasks.push(update.clone());
        };
        task.status = update.status.or(task.status);
        if !update.subject.is_empty() {
            task.subject.clone_from(&update.subject);
        }
    }
}
