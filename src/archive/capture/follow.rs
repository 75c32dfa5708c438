//! Updates a session's state from its rows, so that hooks know without the catalog which files were edited or
//! previewed.

use std::collections::HashMap;
use std::time::Instant;

use crate::archive::session::{OpenLeaf, Previewed, SessionState, remember};
use crate::config::Settings;
use crate::hosts;
use crate::hosts::store::Memory;
use crate::model::{Action, Key, Message, Part, Rewind, ToolCall, ToolResult};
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
            self.follow_part(state, part);
        }
        if message.rewind.as_ref().is_some_and(|rewind| !matches!(rewind, Rewind::AfterIfPromptLost(_))) {
            state.summaries.open_leaf = OpenLeaf::Unknown;
        }
    }

    fn follow_part(&mut self, state: &mut SessionState, part: &Part) {
        match part {
            Part::Call(call) => self.follow_call(state, call),
            Part::Result(result) => self.follow_result(state, result),
            _ => {}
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

impl SessionState {
    /// Whether the transcript shows the file only as a preview. `None` if it cannot be read by the deadline.
    pub(in crate::archive) fn rows_guard(&self, file: Key, deadline: Instant) -> Option<bool> {
        let format = hosts::format(&self.host)?;
        let (mut rows, mut memory) = (format.rows(&self.source, None).ok()?, Memory::new());
        let mut follower = Follower { is_rebuilding: true, reads: HashMap::new() };
        let mut state = self.clone();
        while let Some(row) = rows.next_row().ok()? {
            (Instant::now() < deadline).then_some(())?;
            for part in format.parse(&row.bytes, &mut memory).parts {
                follower.follow_part(&mut state, &part);
            }
        }
        Some(state.files.previewed.iter().any(|seen| seen.file == file && seen.is_guarded))
    }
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
