//! The events that summa's extension sends, and the answers that it applies.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::wire::{Block, ContextEntry};
use super::{Pi, expand_path, rows};
use crate::hosts::hook::{ContextMessage, HookEvent, HookReply, Hooks, Moment, TakeoverRequest, ToolOutput};
use crate::hosts::json::{self, Json, owned};
use crate::hosts::{event, shim};
use crate::model::Action;
use crate::text::{chars, tokens};

// Pi keeps the end of a command's output, up to whichever of these comes first.
const SHELL_LIMIT_LINES: usize = 2_000;
const SHELL_LIMIT_BYTES: usize = 50 << 10;

const TOOL_RESULT: &str = "Pi's tool result";

/// The event's fixed fields. It also has the tool's `input`, whose shape varies.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolResultEvent<'a> {
    tool_name: &'a str,
    tool_call_id: &'a str,
    content: Vec<event::Block<'a>>,
    is_error: Option<bool>,
    #[serde(default, deserialize_with = "event::if_usable")]
    exit_code: Option<i32>,
    #[serde(default, deserialize_with = "event::if_usable")]
    truncated: Option<bool>,
    full_output_path: Option<&'a str>,
}

#[derive(Deserialize)]
struct TakeoverEvent<'a> {
    #[serde(borrow)]
    entries: Vec<EntryHead<'a>>,
    #[serde(default)]
    compacting: bool,
    instructions: Option<String>,
    #[serde(default, alias = "tokens", deserialize_with = "event::tokens")]
    context_tokens: Option<u64>,
    #[serde(default, alias = "window", deserialize_with = "event::tokens")]
    window_tokens: Option<u64>,
}

/// What every message of the context has. Its content varies, and is read as in a row.
#[derive(Deserialize)]
struct EntryHead<'a> {
    id: &'a str,
    role: &'a str,
}

impl Hooks for Pi {
    fn decode(&self, input: &Value) -> Result<Option<HookEvent>> {
        let event = shim::Event::read(input)?;
        let moment = match event.name {
            "tool_result" => Moment::ToolDone(Box::new(tool_output(input, &event.session.folder)?)),
            "takeover" => Moment::Takeover(takeover_request(input)?),
            _ => event.moment()?,
        };
        Ok(Some(HookEvent { session: event.session, moment }))
    }

    fn encode(&self, input: &Value, reply: &HookReply) -> Option<Value> {
        let mut answer = shim::reply(reply)?;
        if let Some(preview) = &reply.replacement
            && let Some(status) = interruption(input)
        {
            answer["replacement"] = format!("{status}\n{preview}").into();
        }
        Some(answer)
    }

    fn has_native_tools(&self) -> bool {
        true
    }

    fn session_variable(&self) -> &'static str {
        "PI_SESSION_ID"
    }

    fn shell_output_chars(&self, output: &str, _exit_code: i32) -> usize {
        let lines = output.split_inclusive('\n').rev().take(SHELL_LIMIT_LINES);
        let end = lines.flat_map(|line| line.chars().rev());
        let mut bytes = 0;
        end.take_while(|c| {
            bytes += c.len_utf8();
            bytes <= SHELL_LIMIT_BYTES
        })
        .count()
    }
}

fn tool_output(input: &Value, folder: &Path) -> Result<ToolOutput> {
    let result: ToolResultEvent = event::read(TOOL_RESULT, input)?;
    let call = rows::call(result.tool_call_id, result.tool_name, event::field(TOOL_RESULT, input, "input")?);
    let text = event::text_of(TOOL_RESULT, &result.content)?;
    let is_mcp = result.tool_name.starts_with("mcp__");
    // Another extension's tool may hand the agent instructions, or a shape that must stay whole.
    let is_known = is_mcp
        || ["bash", "powershell", "read", "grep", "find", "ls", "codemode"].contains(&result.tool_name);

    let is_cut = result.truncated == Some(true);
    let whole_text_file = match &call.action {
        Action::Read { path, ranged: false } if is_cut => {
            Some(folder.join(expand_path(path.trim_start_matches('@'))))
        }
        _ => side_file(&result, &text),
    };
    Ok(ToolOutput {
        host_chars: (is_cut || whole_text_file.is_some()).then(|| chars::count(&text)),
        whole_text_file: whole_text_file.filter(|file| file.is_file()),
        text: is_known.then_some(text),
        exit_code: result.exit_code,
        has_images: is_mcp && result.content.iter().any(|block| block.kind != "text"),
        call_id: call.id,
        tool: call.name,
        action: call.action,
        call_text: call.text,
        ..ToolOutput::default()
    })
}

/// The file in which Pi saved the whole output. After a timeout or an abort, only a notice near the end of the text
/// names it.
fn side_file(result: &ToolResultEvent, text: &str) -> Option<PathBuf> {
    let from_notice = || {
        let text = Some(text).filter(|_| was_interrupted(result))?;
        let notice = text.lines().nth_back(2)?.strip_prefix("[Showing ")?.strip_suffix(']')?;
        let file = PathBuf::from(notice.split_once("Full output: ")?.1);
        // A command could print such a line itself.
        let is_pis = file.parent()? == std::env::temp_dir() && file.file_name()?.to_str()?.starts_with("pi-");
        is_pis.then_some(file)
    };
    result.full_output_path.filter(|path| !path.is_empty()).map(PathBuf::from).or_else(from_notice)
}

fn was_interrupted(result: &ToolResultEvent) -> bool {
    result.is_error == Some(true) && result.exit_code.is_none()
}

/// How a command or a script failed, which the file with its whole output does not say.
fn interruption(input: &Value) -> Option<String> {
    let result = ToolResultEvent::deserialize(input).ok().filter(was_interrupted)?;
    let text = event::text_of(TOOL_RESULT, &result.content).ok()?;
    side_file(&result, &text)?;
    let status = [text.lines().next(), text.lines().next_back()]
        .into_iter()
        .flatten()
        .find(|line| line.starts_with("Command ") || line.starts_with("Script "));
    Some(chars::one_line(status.unwrap_or("The tool failed."), 80))
}

fn takeover_request(input: &Value) -> Result<TakeoverRequest> {
    const WHAT: &str = "Pi's compaction";
    let request: TakeoverEvent = event::read(WHAT, input)?;
    let entries = request.entries.iter().zip(event::items(WHAT, input, "entries")?);
    Ok(TakeoverRequest {
        messages: entries
            .map(|(head, entry)| json::view(entry, |entry| context_message(head, &entry.read())))
            .collect(),
        host_is_compacting: request.compacting,
        instructions: request.instructions,
        context_tokens: request.context_tokens,
        window_tokens: request.window_tokens,
        obstacle: None,
    })
}

fn context_message(head: &EntryHead, entry: &ContextEntry) -> ContextMessage {
    const IMAGE_TOKENS: u64 = 1200;
    let blocks = || entry.content.blocks().map(Json::read::<Block>);
    let size = |block: Block| match block.kind {
        "image" => IMAGE_TOKENS,
        "thinking" => 0,
        _ => tokens::estimate(&block.json.text()),
    };
    ContextMessage {
        id: owned(head.id),
        tokens: blocks().map(size).sum(),
        // Pi accepts any entry as the first one kept, so summa must rule out those that cannot start a context.
        may_start: matches!(head.role, "user" | "assistant"),
        calls: blocks()
            .filter(|block| block.kind == "toolCall")
            .filter_map(|call| call.id.string())
            .collect(),
        results: Vec::from_iter(owned(entry.call_id)),
    }
}
