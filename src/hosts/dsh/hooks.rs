//! The events of `plugins/dsh`. A tool's result and a takeover come in dsh's own shapes.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::wire::{Node, Takeover};
use super::{Dsh, output, rows};
use crate::hosts::hook::{ContextMessage, HookEvent, HookReply, Hooks, Moment, Session, TakeoverRequest};
use crate::hosts::json::{self, Json, owned, string};
use crate::hosts::shim;
use crate::model::Part;
use crate::text::{chars, tokens};

impl Hooks for Dsh {
    fn decode(&self, input: &Value) -> Result<Option<HookEvent>> {
        let working_folder = string(&input["working_folder"]).map(PathBuf::from);
        let mut session = Session { working_folder, ..shim::session(input)? };
        let answer_tokens = input["answer_tokens"].as_u64().unwrap_or_default();
        session.context.host_threshold =
            session.context.window_tokens.map(|window| own_threshold(window, answer_tokens));
        let moment = match input["event"].as_str() {
            Some("tool_done") => Moment::ToolDone(Box::new(output::decode(input)?)),
            Some("takeover") => {
                Moment::Takeover(json::view(input, |request| takeover_request(&request.read()))?)
            }
            _ => shim::moment(input)?,
        };
        Ok(Some(HookEvent { session, moment }))
    }

    fn encode(&self, input: &Value, reply: &HookReply) -> Option<Value> {
        let Some(content) = output::changed_content(input, reply) else { return shim::reply(reply) };
        let rest = HookReply { replacement: None, strip_images: false, ..reply.clone() };
        let mut fields = shim::reply(&rest).unwrap_or_default();
        fields["content"] = content;
        Some(fields)
    }

    fn has_native_tools(&self) -> bool {
        true
    }

    fn session_variable(&self) -> &'static str {
        "DSH_SESSION_ID"
    }

    fn shell_output_chars(&self, output: &str, _exit_code: i32) -> usize {
        chars::count(output).min(output::HOST_LIMIT)
    }
}

/// Returns the context size, in tokens, at which dsh starts its own compaction. That is 80% of the window, or less
/// if needed to keep `answer_tokens` and `HEADROOM_TOKENS` free. A window too small for both uses 80%.
fn own_threshold(window: u64, answer_tokens: u64) -> u64 {
    const HEADROOM_TOKENS: u64 = 65_536;
    let room = window.saturating_sub(answer_tokens).saturating_sub(HEADROOM_TOKENS);
    (window / 5 * 4).min(if room > 0 { room } else { u64::MAX })
}

fn takeover_request(request: &Takeover) -> Result<TakeoverRequest> {
    ensure!(request.nodes.is_list(), "the event holds no messages");
    let mut messages: Vec<_> = request.nodes.items().map(|node| context_message(&node.read())).collect();
    // dsh has already chosen the messages that its compaction replaces, so the part of the conversation that is
    // kept must start right after the last of them.
    if request.replaced.is_list() {
        let replaced: HashSet<_> = request.replaced.items().filter_map(Json::as_str).collect();
        let goes = |message: &ContextMessage| message.id.as_deref().is_some_and(|id| replaced.contains(id));
        let first_kept = messages.iter().rposition(goes).map(|last| last + 1);
        for (index, message) in messages.iter_mut().enumerate() {
            message.may_start = Some(index) == first_kept;
        }
    }
    Ok(TakeoverRequest {
        messages,
        host_is_compacting: request.host_is_compacting,
        context_tokens: request.context_tokens,
        window_tokens: request.window_tokens,
        ..TakeoverRequest::default()
    })
}

fn context_message(node: &Node) -> ContextMessage {
    let mut context = ContextMessage {
        id: owned(node.message.id),
        tokens: node.tokens,
        may_start: node.kind != "tool/result",
        ..ContextMessage::default()
    };
    for part in rows::node_parts(node) {
        match part {
            Part::Call(call) => context.calls.push(call.id),
            Part::Result(result) => context.results.push(result.call_id),
            Part::Thinking(text) => context.tokens = context.tokens.saturating_sub(tokens::estimate(&text)),
            _ => {}
        }
    }
    context
}
