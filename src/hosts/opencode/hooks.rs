//! The events that summa's plugin sends, and the answers that it applies.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{OpenCode, database_path, output};
use crate::hosts::hook::{ContextMessage, HookEvent, HookReply, Hooks, McpCaller, Moment, TakeoverRequest};
use crate::hosts::json::string;
use crate::hosts::{event, shim};
use crate::text::tokens;

const IMAGE_TOKENS: u64 = 1200;

/// What OpenCode's plugin adds to the shims' common fields.
#[derive(Deserialize)]
struct Extras<'a> {
    channel: Option<&'a str>,
}

#[derive(Deserialize)]
struct TakeoverEvent<'a> {
    compacting: bool,
    #[serde(borrow)]
    messages: Vec<RequestMessage<'a>>,
}

/// Tool results and OpenCode's notes have no id.
#[derive(Deserialize)]
struct RequestMessage<'a> {
    id: Option<String>,
    role: &'a str,
    parts: Vec<RequestPart<'a>>,
}

#[derive(Deserialize)]
struct RequestPart<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    id: Option<&'a str>,
    text: &'a str,
    images: u64,
}

impl Hooks for OpenCode {
    fn decode(&self, input: &Value) -> Result<Option<HookEvent>> {
        let mut event = shim::Event::read(input)?;
        let Extras { channel } = event::read("OpenCode's event", input)?;
        let session = &mut event.session;
        // The plugin is not told where the database is, but the hook has OpenCode's variables.
        session.transcript = channel.and_then(database_path);
        let moment = match event.name {
            "tool_result" => {
                session.working_folder =
                    string(&input["input"]["workdir"]).map(|path| session.folder.join(path));
                Moment::ToolDone(Box::new(output::read(input, &session.folder)?))
            }
            "takeover" => {
                let request: TakeoverEvent = event::read("OpenCode's compaction", input)?;
                Moment::Takeover(TakeoverRequest {
                    messages: request.messages.iter().map(context_message).collect(),
                    host_is_compacting: request.compacting,
                    context_tokens: session.context.context_tokens,
                    window_tokens: session.context.window_tokens,
                    ..TakeoverRequest::default()
                })
            }
            _ => event.moment()?,
        };
        Ok(Some(HookEvent { session: event.session, moment }))
    }

    fn encode(&self, input: &Value, reply: &HookReply) -> Option<Value> {
        let mut answer = shim::reply(reply)?;
        if let Some(preview) = &reply.replacement
            && let Some(status) = output::shell_status(input)
        {
            answer["replacement"] = json!(format!("{preview}\n{status}"));
        }
        Some(answer)
    }

    /// Version 1 puts `summa_` before the names of the MCP tools, so `summa_read` is right there too.
    fn has_native_tools(&self) -> bool {
        true
    }

    fn session_variable(&self) -> &'static str {
        "OPENCODE_SESSION_ID"
    }

    fn shell_output_chars(&self, output: &str, _exit_code: i32) -> usize {
        output::chars_within_limit(output.split_inclusive('\n').rev().map(|line| line.chars().rev()))
    }

    fn mcp_caller(&self, client: &str, meta: &Value) -> Option<McpCaller> {
        let session = string(&meta["ai.opencode/sessionID"]);
        (client == "opencode" || session.is_some()).then(|| McpCaller { session, ..McpCaller::default() })
    }
}

fn context_message(message: &RequestMessage) -> ContextMessage {
    let ids = |kind| {
        let parts = message.parts.iter().filter(|part| part.kind == kind);
        parts.filter_map(|part| part.id.map(str::to_owned)).collect::<Vec<_>>()
    };
    let size = |part: &RequestPart| tokens::estimate(part.text) + part.images.min(1000) * IMAGE_TOKENS;
    ContextMessage {
        id: message.id.clone(),
        tokens: message.parts.iter().map(size).sum(),
        may_start: message.id.is_some() && matches!(message.role, "user" | "assistant"),
        calls: ids("tool-call"),
        results: ids("tool-result"),
    }
}
