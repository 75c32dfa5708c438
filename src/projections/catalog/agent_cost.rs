//! Finds the model requests that an agent made only to write summaries.

use serde::{Deserialize, Serialize};

use super::types::{Conversation, Entry};
use crate::config::Writer;
use crate::model::{Action, Message, Part, RecordNo, Usage, UsageKind};
use crate::text::tokens;

#[derive(Default, Serialize, Deserialize)]
pub struct AgentCost {
    calls_summary_tool: bool,
    calls_other_tool: bool,
    /// Stands in for the context's size where the host reports none.
    estimated_tokens: u64,
    estimated_since: RecordNo,
}

impl AgentCost {
    /// Returns the cost of an extra request. If a response called only summary tools, the next response, which this
    /// row begins, was requested only because of them.
    pub fn follow(&mut self, entry: &Entry, message: &Message, conversation: &Conversation) -> Option<Usage> {
        if self.estimated_since != conversation.compacted_at {
            (self.estimated_since, self.estimated_tokens) = (conversation.compacted_at, 0);
        }
        let is_extra = entry.may_start && self.calls_summary_tool && !self.calls_other_tool;
        let input_tokens = conversation.context_tokens.unwrap_or(self.estimated_tokens);
        if entry.may_start {
            (self.calls_summary_tool, self.calls_other_tool) = (false, false);
        }
        for part in &message.parts {
            match part {
                Part::Call(call) if matches!(&call.action, Action::Summa(tool) if tool.starts_with("lcm_summary")) =>
                {
                    self.calls_summary_tool = true;
                }
                Part::Call(_) => self.calls_other_tool = true,
                _ => {}
            }
            if conversation.context_tokens.is_none() && !message.unseen {
                self.estimated_tokens += tokens::estimate(part.text());
            }
        }
        is_extra.then(|| Usage {
            project: conversation.project.clone(),
            conversation: Some(conversation.id),
            host: conversation.host.clone(),
            tool: Writer::Agent.name().to_owned(),
            kind: UsageKind::Writer { requests: 1, input_tokens, output_tokens: 0 },
        })
    }
}
