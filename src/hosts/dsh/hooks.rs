//! The events of `plugins/dsh`. A tool's result and a takeover come in dsh's own shapes.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::wire::Node;
use super::{Dsh, output, rows};
use crate::hosts::hook::{
    ContextMessage, ContextReport, HookEvent, HookReply, Hooks, Moment, TakeoverRequest,
};
use crate::hosts::json::{self, owned};
use crate::hosts::{event, shim};
use crate::model::Part;
use crate::text::{chars, tokens};

/// What dsh's plugin adds to the shims' common fields.
#[derive(Deserialize)]
struct Extras<'a> {
    working_folder: Option<&'a str>,
    #[serde(default, deserialize_with = "event::tokens")]
    answer_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct TakeoverEvent<'a> {
    #[serde(default)]
    host_is_compacting: bool,
    /// The ids of the messages that dsh has chosen to drop, if it has.
    #[serde(borrow)]
    replaced: Option<Vec<Option<&'a str>>>,
    nodes: Vec<NodeHead<'a>>,
}

/// What every message of the context has. Its content varies, and is read as in a row.
#[derive(Deserialize)]
struct NodeHead<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(deserialize_with = "event::tokens")]
    tokens: Option<u64>,
}

impl Hooks for Dsh {
    fn decode(&self, input: &Value) -> Result<Option<HookEvent>> {
        let event = shim::Event::read(input)?;
        let moment = match event.name {
            "tool_done" => Moment::ToolDone(Box::new(output::decode(input)?)),
            "takeover" => Moment::Takeover(takeover_request(input, &event.session.context)?),
            _ => event.moment()?,
        };
        let extras: Extras = event::read("dsh's event", input)?;
        let mut session = event.session;
        session.working_folder = extras.working_folder.and_then(owned).map(PathBuf::from);
        session.context.host_threshold = session
            .context
            .window_tokens
            .map(|window| own_threshold(window, extras.answer_tokens.unwrap_or(0)));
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

fn takeover_request(input: &Value, report: &ContextReport) -> Result<TakeoverRequest> {
    const WHAT: &str = "dsh's compaction";
    let request: TakeoverEvent = event::read(WHAT, input)?;
    let nodes = request.nodes.iter().zip(event::items(WHAT, input, "nodes")?);
    let mut messages: Vec<_> =
        nodes.map(|(head, node)| json::view(node, |node| context_message(head, &node.read()))).collect();
    // dsh has already chosen the messages that its compaction replaces, so the part of the conversation that is
    // kept must start right after the last of them.
    if let Some(replaced) = request.replaced {
        let replaced: HashSet<_> = replaced.into_iter().flatten().collect();
        let goes = |message: &ContextMessage| message.id.as_deref().is_some_and(|id| replaced.contains(id));
        let first_kept = messages.iter().rposition(goes).map(|last| last + 1);
        for (index, message) in messages.iter_mut().enumerate() {
            message.may_start = Some(index) == first_kept;
        }
    }
    Ok(TakeoverRequest {
        messages,
        host_is_compacting: request.host_is_compacting,
        context_tokens: report.context_tokens,
        window_tokens: report.window_tokens,
        ..TakeoverRequest::default()
    })
}

fn context_message(head: &NodeHead, node: &Node) -> ContextMessage {
    let mut context = ContextMessage {
        id: owned(node.message.id),
        tokens: head.tokens.unwrap_or(0),
        may_start: head.kind != "tool/result",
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
