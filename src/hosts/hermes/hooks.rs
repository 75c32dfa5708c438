//! The events of `plugins/hermes`. A tool's result and a takeover come in Hermes' own shapes.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tools::{self, Envelope};
use super::{Hermes, takeover};
use crate::hosts::hook::{HookEvent, HookReply, Hooks, Moment, ToolOutput};
use crate::hosts::{event, shim};
use crate::text::chars;

const SHORTENED_TOOLS: [&str; 5] = ["terminal", "process", "execute_code", "read_file", "search_files"];
/// What the model gets of a result that Hermes moves to a file: its start and a notice.
const SPILLED_CHARS: usize = 1750;
/// `terminal` drops the middle of a longer output.
const TERMINAL_LIMIT_CHARS: usize = 50_000;

impl Hooks for Hermes {
    fn decode(&self, input: &Value) -> Result<Option<HookEvent>> {
        let event = shim::Event::read(input)?;
        let moment = match event.name {
            "tool_done" => Moment::ToolDone(Box::new(output(input, event.session.context.window_tokens)?)),
            "takeover" => Moment::Takeover(takeover::request(input, &event.session)?),
            _ => event.moment()?,
        };
        Ok(Some(HookEvent { session: event.session, moment }))
    }

    fn encode(&self, input: &Value, reply: &HookReply) -> Option<Value> {
        if let Some(taken) = &reply.takeover {
            return takeover::reply(input, taken, reply.user_notice.as_deref());
        }
        match changed_result(input, reply) {
            Some(result) => Some(json!({"result": result, "summaries_due": reply.summaries_due})),
            None => shim::reply(reply),
        }
    }

    fn has_native_tools(&self) -> bool {
        true
    }

    fn session_variable(&self) -> &'static str {
        "HERMES_SESSION_ID"
    }

    fn shell_output_chars(&self, output: &str, _exit_code: i32) -> usize {
        chars::count(output).min(TERMINAL_LIMIT_CHARS)
    }

    /// Hermes also answers chat messages from other people, in whatever folder its gateway was started.
    fn has_default_roots(&self) -> bool {
        false
    }
}

/// The event's fixed fields. It also has the tool's `arguments` and its `result`, which is text unless the tool
/// returns images.
#[derive(Deserialize)]
struct ToolDoneEvent {
    tool: String,
    call_id: Option<String>,
}

fn output(input: &Value, window_tokens: Option<u64>) -> Result<ToolOutput> {
    const WHAT: &str = "Hermes' tool result";
    let ToolDoneEvent { tool, call_id } = event::read(WHAT, input)?;
    let call = tools::call(&call_id.unwrap_or_default(), &tool, event::field(WHAT, input, "arguments")?);
    let result = event::field(WHAT, input, "result")?.as_str().unwrap_or_default();
    let envelope = Envelope::open(result);
    let known = SHORTENED_TOOLS.contains(&tool.as_str()) || tool.starts_with("mcp_");
    let spills = tool != "read_file" && chars::count(result) > spill_limit(window_tokens);
    Ok(ToolOutput {
        text: envelope.as_ref().filter(|_| known).and_then(Envelope::body).map(|(_, text)| text.to_owned()),
        host_chars: spills.then_some(SPILLED_CHARS),
        file_lines: envelope
            .as_ref()
            .and_then(|read| Some(read.fields.get("total_lines")?.as_u64()? as usize)),
        exit_code: envelope.and_then(|envelope| envelope.exit_code()),
        call_id: call.id,
        action: call.action,
        call_text: call.text,
        tool,
        ..ToolOutput::default()
    })
}

/// Hermes lets one result take 15% of the model's window, at four characters a token.
fn spill_limit(window_tokens: Option<u64>) -> usize {
    window_tokens.map_or(u64::MAX, |tokens| tokens.saturating_mul(3) / 5).clamp(8_000, 100_000) as usize
}

/// Hermes reads the envelope's other fields itself, so only the output in it changes.
fn changed_result(input: &Value, reply: &HookReply) -> Option<String> {
    let result = input["result"].as_str()?;
    let changed = match (&reply.replacement, Envelope::open(result)) {
        (Some(preview), Some(mut envelope)) => {
            let (body, _) = envelope.body()?;
            envelope.fields.insert(body.to_owned(), preview.as_str().into());
            format!("{}{}", Value::from(envelope.fields), envelope.hints)
        }
        _ => reply.context.is_some().then(|| result.to_owned())?,
    };
    Some(match &reply.context {
        Some(context) => format!("{changed}\n\n{context}"),
        None => changed,
    })
}
