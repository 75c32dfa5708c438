//! A tool's output as a hook sees it, completed from the rollout.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::config_file::{Config, DEFAULT_OUTPUT_TOKENS};
use super::events::ToolCall;
use super::store::latest_row;
use super::tools;
use crate::hosts::event;
use crate::hosts::hook::{Delivery, ToolOutput};
use crate::hosts::json::{content_text, string};
use crate::text::chars;

/// Codex counts four bytes as a token.
const BYTES_PER_TOKEN: usize = 4;
/// No preview is shorter than this, so for a smaller output neither the rollout nor the settings are read.
const SMALL_BYTES: usize = 400;

pub fn decode(input: &Value) -> Result<ToolOutput> {
    const WHAT: &str = "the tool's event";
    let ToolCall { tool_name: tool, tool_use_id: call_id, tool_input, transcript_path } =
        event::read(WHAT, input)?;
    let response = event::field(WHAT, input, "tool_response")?;
    let call = tools::call(&call_id, &tool, &tool_input);
    let mut output = ToolOutput {
        action: call.action,
        call_text: call.text,
        text: if tool == "Bash" {
            event::read("a command's result", response)?
        } else {
            mcp_text(&tool, response)
        },
        call_id,
        tool,
        ..ToolOutput::default()
    };
    let Some(text) = output.text.as_deref().filter(|text| text.len() > SMALL_BYTES) else {
        output.delivery =
            if tools::is_in_script(&output.call_id) { Delivery::Fixed } else { Delivery::Replaceable };
        return Ok(output);
    };

    let (mut shown_chars, mut is_cut) = (chars::count(text), text.starts_with("Warning: truncated output"));
    if output.tool == "Bash" {
        let recorded =
            transcript_path.and_then(|path| command_item(&path, &output.call_id)).unwrap_or_default();
        output.exit_code = recorded["exit_code"].as_i64().and_then(|code| code.try_into().ok());
        if let Some(whole) =
            string(&recorded["aggregated_output"]).filter(|whole| is_cut || whole.len() > text.len())
        {
            output.host_chars = Some(shown_chars);
            output.text = Some(whole);
        }
        output.is_incomplete = output.text.as_deref().is_some_and(has_gap);
    } else {
        // An MCP result reaches the hook whole, and is cut afterwards.
        let limit_bytes = bytes(output_tokens());
        is_cut = text.len() > limit_bytes;
        if is_cut {
            shown_chars = chars_within(text, limit_bytes);
            output.host_chars = Some(shown_chars);
        }
    }
    // A replacement is plain text, so it would drop whatever else the result has.
    let has_more = response["content"].as_array().into_iter().flatten().any(|block| block["type"] != "text");
    output.delivery = match (tools::is_in_script(&output.call_id) || has_more, is_cut) {
        (false, _) => Delivery::Replaceable,
        (true, false) => Delivery::Fixed,
        (true, true) => Delivery::FixedAndCut,
    };
    Ok(output)
}

/// Whether Codex dropped the middle of a command's output. It leaves a notice such as `…812 tokens truncated…` there.
fn has_gap(output: &str) -> bool {
    /// The notice stands this near to the middle. One elsewhere is the command's own text.
    const REACH_BYTES: usize = 200;
    let middle = output.len() / 2;
    let near = &output.as_bytes()[middle.saturating_sub(REACH_BYTES)..output.len().min(middle + REACH_BYTES)];
    [" truncated…", " bytes omitted ...", "... command output truncated for persistence ..."]
        .iter()
        .any(|notice| memchr::memmem::find(near, notice.as_bytes()).is_some())
}

/// How many characters of a command's output Codex would send. A limit above the default is capped at the default, so
/// that no saving is overstated.
pub fn shell_chars(output: &str) -> usize {
    chars_within(output, bytes(output_tokens().min(DEFAULT_OUTPUT_TOKENS)))
}

fn output_tokens() -> i64 {
    Config::current().and_then(|config| config.output_tokens()).unwrap_or(DEFAULT_OUTPUT_TOKENS)
}

fn bytes(tokens: i64) -> usize {
    usize::try_from(tokens).unwrap_or(0).saturating_mul(BYTES_PER_TOKEN)
}

fn chars_within(text: &str, bytes: usize) -> usize {
    text.char_indices().take_while(|(at, _)| *at < bytes).count()
}

/// Codex gives the model a result's structured content, where there is any, in place of its text.
fn mcp_text(tool: &str, result: &Value) -> Option<String> {
    match &result["structuredContent"] {
        _ if !tool.starts_with("mcp__") => None,
        Value::Null => result["content"].is_array().then(|| content_text(&result["content"])),
        structured => Some(structured.to_string()),
    }
}

/// The rollout's record of a finished command. It has the exit code, and more of the output than a hook gets.
fn command_item(rollout: &Path, call_id: &str) -> Option<Value> {
    let is_item = |item: &Value| item["type"] == "CommandExecution" && item["id"] == call_id;
    let mut row = latest_row(rollout, call_id, |row| is_item(&row["payload"]["item"]))?;
    Some(row["payload"]["item"].take())
}
