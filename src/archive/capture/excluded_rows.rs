//! Tells from the rows themselves which ones to leave out: those that touch an excluded folder, and the host's later
//! reports on a command that was left out.

use std::path::Path;

use anyhow::{Context, Result};

use super::exclusion::{call_reaches_excluded, follows_excluded, names_excluded, names_running, running_key};
use crate::archive::session::{SessionState, remember};
use crate::config::Settings;
use crate::hosts::store::Store;
use crate::model::{Action, CallKey, Key, Message, Part, Standing, ToolResult};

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
        // A hidden row may repeat the call's result, now with the whole output.
        [Part::Result(result)] => {
            message.standing == Standing::Copy && excluded_calls.contains(&running_call_key(&result.call_id))
        }
        _ => false,
    }
}

/// Notes whether the later output of the commands that the row leaves running is excluded. Handles and call ids
/// are used again.
pub fn note_running(excluded_calls: &mut Vec<Key>, message: &Message, is_excluded: bool) {
    if !is_excluded && excluded_calls.is_empty() {
        return;
    }
    let typed = matches!(message.uncalled[..], [Action::Shell { .. }]).then_some(Action::TYPED_COMMAND);
    let mut keys = Vec::from_iter(typed.into_iter().chain(message.running.as_deref()).map(running_key));
    for part in &message.parts {
        match part {
            Part::Result(ToolResult { running: Some(handle), call_id, .. }) => {
                keys.extend([running_key(handle), running_call_key(call_id)])
            }
            Part::Call(call) if !is_excluded => keys.push(running_call_key(&call.id)),
            _ => {}
        }
    }
    for key in keys {
        if is_excluded {
            remember(excluded_calls, key)
        } else {
            excluded_calls.retain(|listed| *listed != key)
        }
    }
}

fn running_call_key(call_id: &str) -> Key {
    Key::of_all(&[b"running call", call_id.as_bytes()])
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
