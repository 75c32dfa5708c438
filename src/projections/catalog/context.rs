//! What replay keeps of a conversation between its rows.

use serde::{Deserialize, Serialize};

use super::agent_cost::AgentCost;
use crate::model::{Key, Kind, Message, RecordNo};
use crate::projections::identity::Identifier;
use crate::projections::session_events::Calls;

const RECENT_RESULTS: usize = 32;

#[derive(Default, Serialize, Deserialize)]
pub struct Context {
    pub identifier: Identifier,
    pub calls: Calls,
    recent_results: Vec<(Key, RecordNo)>,
    /// Where the latest prompt or model response began. Calls from before it will get no answer.
    group_start: RecordNo,
    response: Option<Key>,
    model_spoke_last: bool,
    /// The conversation has a prompt, reply or call that is not a copy. Later copies then no longer mark a fork.
    pub has_own_words: bool,
    /// At least one row had a timestamp.
    pub is_dated: bool,
    pub agent_cost: AgentCost,
}

impl Context {
    pub fn note_result(&mut self, call: Key, record: RecordNo) {
        self.recent_results.drain(..(self.recent_results.len() + 1).saturating_sub(RECENT_RESULTS));
        self.recent_results.push((call, record));
    }

    pub fn recent_result(&self, call: Key) -> Option<RecordNo> {
        self.recent_results.iter().rfind(|(key, _)| *key == call).map(|(_, record)| *record)
    }

    /// Whether the row begins a prompt or a model response, with no call waiting for its result. A leaf of the
    /// summary tree may start only at such a row.
    pub fn opens_group(&mut self, record: RecordNo, message: &Message) -> bool {
        let has = |kinds: &[Kind]| message.parts.iter().any(|part| kinds.contains(&part.kind()));
        let from_model = has(&[Kind::Assistant, Kind::Thinking, Kind::ToolCall]);
        let response = message.response.as_ref().map(Key::of);
        let opens = match response {
            _ if has(&[Kind::ToolResult]) && !has(&[Kind::ToolCall]) => false,
            _ if !from_model => has(&[Kind::User, Kind::Summary]),
            Some(_) => response != self.response,
            None => !self.model_spoke_last && !self.calls.open_since(self.group_start),
        };
        if from_model {
            self.response = response;
        }
        self.model_spoke_last = from_model && !has(&[Kind::ToolResult]);
        if opens {
            self.group_start = record;
        }
        opens
    }
}
