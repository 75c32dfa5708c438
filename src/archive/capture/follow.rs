//! Updates a session's state from its rows, so that hooks know without the catalog which files were edited or
//! previewed.

use std::collections::HashMap;

use super::exclusion::{call_reaches_excluded, names_excluded};
use crate::archive::session::{OpenLeaf, Previewed, SessionState, remember};
use crate::config::Settings;
use crate::model::{Action, CallKey, Key, Message, Part, Rewind, ToolCall, ToolResult};
use crate::text::{preview, shell};

pub struct Follower {
    /// The state file is new or was lost, so rows that are stored already must update it too.
    pub is_rebuilding: bool,
    /// For each call that reads whole files and has no result yet, those files.
    reads: HashMap<Key, Vec<Key>>,
}

impl Follower {
    pub fn new(state: &SessionState) -> Self {
        Self { is_rebuilding: state.capture.last_capture.is_none(), reads: HashMap::new() }
    }

    pub fn follow(&mut self, state: &mut SessionState, settings: &Settings, message: &Message) {
        let mut fold = std::mem::take(&mut state.fold);
        fold.follow(message, settings, |path| state.file_key(None, path));
        state.fold = fold;
        for part in &message.parts {
            state.summaries.open_leaf.grow(part.text().len() as u64);
            match part {
                Part::Call(call) => self.follow_call(state, call),
                Part::Result(result) => self.follow_result(state, result),
                _ => {}
            }
        }
        if message.rewind.as_ref().is_some_and(|rewind| !matches!(rewind, Rewind::AfterIfPromptLost(_))) {
            state.summaries.open_leaf = OpenLeaf::Unknown;
        }
    }

    fn follow_call(&mut self, state: &mut SessionState, call: &ToolCall) {
        for path in changed_files(&call.action) {
            let file = state.file_key(None, path);
            remember(&mut state.files.edited, file);
        }
        let paths = match &call.action {
            Action::Read { path, ranged: false } => vec![path.clone()],
            Action::Shell { command } if self.is_rebuilding => {
                let purpose = shell::purpose(command);
                if purpose.ranged { Vec::new() } else { purpose.printed_files }
            }
            _ => Vec::new(),
        };
        if !paths.is_empty() {
            self.reads
                .insert(Key::of(&call.id), paths.iter().map(|path| state.file_key(None, path)).collect());
        }
    }

    /// Guards a file whose result was a preview, and lifts the guard after a whole reading. Hooks do this too, but
    /// only the rows show the previews that a fork inherits, or those from before the state was lost.
    fn follow_result(&mut self, state: &mut SessionState, result: &ToolResult) {
        let Some(files) = self.reads.remove(&Key::of(&result.call_id)).filter(|_| !result.failed) else {
            return;
        };
        let note = preview::notes(&result.text).next();
        for file in files {
            let inherited = Previewed::unseen(file);
            match (state.files.previewed.iter_mut().find(|seen| seen.file == file), note) {
                (Some(seen), None) => seen.is_guarded = false,
                (Some(seen), Some(_)) if self.is_rebuilding && !seen.is_guarded => *seen = inherited,
                (None, Some(_)) => remember(&mut state.files.previewed, inherited),
                _ => {}
            }
        }
    }
}

/// Whether the row makes or answers a call that reaches into an excluded folder, or was written in one.
///
/// The row's own bytes count too, since some hosts record there in which folder the agent was.
pub fn is_excluded(
    state: &mut SessionState,
    settings: &Settings,
    message: &Message,
    calls: &[CallKey],
    row: &[u8],
) -> bool {
    if settings.exclude_projects.is_empty() {
        return false;
    }
    for part in &message.parts {
        if let Part::Call(call) = part
            && (names_excluded(settings, row)
                || call_reaches_excluded(settings, &state.folder(), &call.action, &call.text))
        {
            remember(&mut state.privacy.excluded_calls, Key::of(&call.id));
        }
    }
    let conversation = state.id();
    let is_answer = message.parts.iter().any(|part| matches!(part, Part::Result(_)));
    let mut is_excluded = !message.parts.is_empty() && was_written_in_excluded(settings, row);
    for call in calls {
        let this_use = call.within(conversation);
        let listed =
            state.privacy.excluded_calls.iter_mut().filter(|listed| [call.id, this_use].contains(listed));
        for listed in listed {
            is_excluded = true;
            // Once the call is answered its id may be used again, so from here on only this use is left out.
            if is_answer {
                *listed = this_use;
            }
        }
    }
    is_excluded
}

/// A conversation may move into an excluded folder, which an import sees only by the `cwd` of its later rows.
fn was_written_in_excluded(settings: &Settings, row: &[u8]) -> bool {
    const FIELD: &[u8] = b"\"cwd\":\"";
    memchr::memmem::find_iter(row, FIELD).any(|at| {
        let folder = row[at + FIELD.len()..].split(|byte| *byte == b'"').next();
        folder.is_some_and(|folder| names_excluded(settings, folder))
    })
}

pub fn changed_files(action: &Action) -> Vec<&String> {
    match action {
        Action::Write { path } => vec![path],
        Action::Change { edited, created } => edited.iter().chain(created).collect(),
        _ => Vec::new(),
    }
}

/// The files that an action reads or changes, as far as it says.
pub fn touched_files(action: &Action) -> Vec<String> {
    match action {
        Action::Read { path, .. } => vec![path.clone()],
        Action::Shell { command } => shell::purpose(command).printed_files,
        _ => changed_files(action).into_iter().cloned().collect(),
    }
}
