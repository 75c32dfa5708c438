//! Updates a session's state from its rows, so that hooks know without the catalog which files were edited or
//! previewed.

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};

use super::exclusion::{call_reaches_excluded, follows_excluded, names_excluded, names_running, running_key};
use crate::archive::session::{OpenLeaf, Previewed, SessionState, remember};
use crate::config::Settings;
use crate::hosts;
use crate::hosts::store::{Memory, Store};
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

/// Follows a conversation into excluded folders, and out of them.
pub struct Exclusion {
    is_inside: bool,
}

impl Exclusion {
    /// Fails if folders are excluded, and there is no telling whether the conversation began in one.
    pub fn new(
        format: &dyn Store,
        state: &mut SessionState,
        settings: &Settings,
        is_at_start: bool,
    ) -> Result<Self> {
        if is_at_start {
            let refusal = || {
                format!(
                    "session {} is not stored, since `exclude_projects` may cover it",
                    state.source.session
                )
            };
            state.privacy.latest_folder = match settings.exclude_projects.is_empty() {
                true => None,
                false => format.first_folder(&state.source).with_context(refusal)?,
            };
        }
        Ok(Self { is_inside: state.privacy.latest_folder.as_ref().is_some_and(|now| settings.excludes(now)) })
    }

    /// Whether the row was written in an excluded folder, or makes or answers a call that reaches into one.
    pub fn covers(
        &mut self,
        state: &mut SessionState,
        settings: &Settings,
        message: &Message,
        calls: &[CallKey],
        row: &[u8],
    ) -> bool {
        let latest = &mut state.privacy.latest_folder;
        if let Some(folder) = message.folder.as_deref().map(Path::new)
            && latest.as_ref().is_none_or(|latest| latest.as_os_str() != folder.as_os_str())
        {
            (self.is_inside, *latest) = (settings.excludes(folder), Some(folder.to_owned()));
        }
        !settings.exclude_projects.is_empty() && {
            let has_call = has_excluded_call(state, settings, message, calls, row, self.is_inside);
            let is_covered = has_call
                || self.is_inside
                || ran_in_excluded(settings, row)
                || reports_on_running(&state.privacy.excluded_calls, message, row)
                || message.uncalled.iter().any(|action| leads_inside(state, settings, action, ""));
            note_running(&mut state.privacy.excluded_calls, message, is_covered);
            is_covered
        }
    }
}

fn leads_inside(state: &SessionState, settings: &Settings, action: &Action, text: &str) -> bool {
    follows_excluded(&state.privacy.excluded_calls, action, text)
        || call_reaches_excluded(settings, &state.working_folder(), action, text)
}

/// Whether the row is the host's own report on an excluded command, such as the notice of its end. A notice names its
/// command at once, and one that only mentions it further on is about something else.
pub fn reports_on_running(excluded_calls: &[Key], message: &Message, row: &[u8]) -> bool {
    const OPENING_BYTES: usize = 120;
    match &message.parts[..] {
        [] => names_running(excluded_calls, row),
        [Part::System(text)] => {
            names_running(excluded_calls, &text.as_bytes()[..text.len().min(OPENING_BYTES)])
        }
        _ => false,
    }
}

/// Notes whether the later output of the commands that the row leaves running is excluded. Handles are used again.
pub fn note_running(excluded_calls: &mut Vec<Key>, message: &Message, is_excluded: bool) {
    let typed = matches!(message.uncalled[..], [Action::Shell { .. }]).then_some(Action::TYPED_COMMAND);
    let handles = message.parts.iter().filter_map(|part| match part {
        Part::Result(result) => result.running.as_deref(),
        _ => None,
    });
    for key in handles.chain(typed).chain(message.running.as_deref()).map(running_key) {
        if is_excluded {
            remember(excluded_calls, key)
        } else {
            excluded_calls.retain(|listed| *listed != key)
        }
    }
}

/// The row's own bytes count too, since some hosts record there in which folder the agent was.
fn has_excluded_call(
    state: &mut SessionState,
    settings: &Settings,
    message: &Message,
    calls: &[CallKey],
    row: &[u8],
    is_inside: bool,
) -> bool {
    let own_calls = message.parts.iter().filter_map(|part| match part {
        Part::Call(call) => Some(call),
        _ => None,
    });
    for call in own_calls.chain(&message.echoed_calls) {
        if is_inside
            || names_excluded(settings, row)
            || leads_inside(state, settings, &call.action, &call.text)
        {
            remember(&mut state.privacy.excluded_calls, Key::of(&call.id));
        }
    }
    if message.parts.is_empty() {
        return names_call(&state.privacy.excluded_calls, row);
    }
    let conversation = state.id();
    let is_answer = message.parts.iter().any(|part| matches!(part, Part::Result(_)));
    let mut is_excluded = false;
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

/// Whether a hidden row has the id of one of the calls, as a report of its output so far does.
fn names_call(calls: &[Key], row: &[u8]) -> bool {
    const LONGEST_ID: usize = 128;
    let mut strings = row.split(|byte| *byte == b'"').filter(|text| (1..=LONGEST_ID).contains(&text.len()));
    !calls.is_empty() && strings.any(|text| calls.contains(&Key::of(text)))
}

/// Whether a `cwd` field anywhere in the row names an excluded folder. A host may record one for a single command.
fn ran_in_excluded(settings: &Settings, row: &[u8]) -> bool {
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
