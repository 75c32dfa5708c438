//! Finds the text in a tool's response, and puts other text in its place.
//!
//! The host silently ignores a replacement of any other shape than the tool's own.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::events::{ReadResponse, SearchResponse, ShellResponse, TextReadResponse, ToolCall};
use super::{items, text, tools};
use crate::hosts::event;
use crate::hosts::hook::{HookReply, ToolOutput};
use crate::hosts::json::{self, string};
use crate::model::Action;
use crate::text::chars;

// Above these sizes the host saves an output to a file, and sends a notice of about `HOST_PREVIEW_CHARS`.
const SHELL_LIMIT_CHARS: usize = 30_000;
const GREP_LIMIT_CHARS: usize = 20_000;
const MCP_LIMIT_CHARS: usize = 50_000;
const HOST_PREVIEW_CHARS: usize = 2_250;
/// A failed command's output is cut to this instead, and saved nowhere.
const FAILURE_LIMIT_CHARS: usize = 10_000;

pub fn shell_chars(output: &str, exit_code: i32) -> usize {
    match chars::count(output) {
        total if exit_code != 0 => total.min(FAILURE_LIMIT_CHARS),
        total if total > SHELL_LIMIT_CHARS => HOST_PREVIEW_CHARS,
        total => total,
    }
}

/// The call that a tool's event is about, with no output yet.
pub fn call(input: &Value) -> Result<ToolOutput> {
    let ToolCall { tool_name, tool_use_id, tool_input } = event::read("the tool's event", input)?;
    let (action, arguments) = (tools::action(tool_name, &tool_input), json::Document::of(&tool_input));
    let call = json::call(tool_use_id, tool_name, arguments.root(), action);
    Ok(ToolOutput {
        call_id: call.id,
        tool: call.name,
        action: call.action,
        call_text: call.text,
        ..ToolOutput::default()
    })
}

pub fn succeeded(input: &Value) -> Result<ToolOutput> {
    const READ: &str = "a Read's result";
    let (mut output, response) = (call(input)?, event::field("the tool's event", input, "tool_response")?);
    let beyond = |text: &Option<String>, limit: usize| {
        text.as_ref()
            .filter(|text| text.len() > limit && chars::count(text) > limit)
            .map(|_| HOST_PREVIEW_CHARS)
    };
    match &output.action {
        Action::Shell { .. } if response.is_object() => {
            let shell: ShellResponse = event::read("a command's result", response)?;
            if shell.is_image != Some(true) && shell.structured_content.is_none() {
                output.text = Some(match shell.stderr_output() {
                    Some(stderr) => format!("{}\n{stderr}", shell.stdout),
                    None => shell.stdout.to_owned(),
                });
                output.whole_text_file = shell.persisted_output_path;
                output.host_chars = output.whole_text_file.as_ref().map(|_| HOST_PREVIEW_CHARS);
            }
        }
        Action::Read { .. }
            if response.is_object() && event::read::<ReadResponse>(READ, response)?.kind == "text" =>
        {
            let TextReadResponse { file } = event::read(READ, response)?;
            output.file_lines = file.total_lines;
            output.text = Some(file.content.to_owned()).filter(|content| !content.is_empty());
            output.host_numbers_lines = true;
        }
        Action::Search { .. } if response["mode"] == "content" => {
            let SearchResponse { content } = event::read("a Grep's result", response)?;
            output.text = Some(content.to_owned()).filter(|content| !content.is_empty());
            output.host_chars = beyond(&output.text, GREP_LIMIT_CHARS);
        }
        _ if output.tool.starts_with("mcp__") => {
            let texts: Vec<_> = items(response).iter().filter_map(block_text).collect();
            output.text = string(response).or_else(|| (!texts.is_empty()).then(|| texts.join("\n")));
            output.has_images = items(response).iter().any(is_image);
            output.whole_text_file = saved_result(text(response), Path::new(text(&input["transcript_path"])));
            output.host_chars = match output.whole_text_file {
                Some(_) => Some(chars::count(text(response))),
                // The host cannot put images in a file, so it sends such a result whole.
                None => beyond(&output.text, MCP_LIMIT_CHARS).filter(|_| !output.has_images),
            };
        }
        _ => {}
    }
    Ok(output)
}

impl ShellResponse<'_> {
    /// Older versions keep stderr apart. Newer ones use the field only for a short notice of their own.
    fn stderr_output(&self) -> Option<&str> {
        const LONGEST_NOTICE: usize = 500;
        self.stderr.filter(|stderr| stderr.len() > LONGEST_NOTICE && self.persisted_output_path.is_none())
    }
}

fn block_text(block: &Value) -> Option<&str> {
    block["text"].as_str().filter(|_| block["type"] == "text")
}

fn is_image(block: &Value) -> bool {
    block["type"] == "image"
}

/// The file named by the host's notice for an output that was too large to send.
pub fn saved_to(notice: &str) -> Option<&str> {
    let (rest, label) = match notice.strip_prefix("<persisted-output>") {
        Some(rest) => (rest.trim_start(), "saved to: "),
        None => (notice.strip_prefix("Error: result (")?, "Output has been saved to "),
    };
    Some(rest.lines().next()?.split_once(label)?.1.trim().trim_end_matches('.'))
}

/// An MCP server could send the notice's words too, so only a file among this session's own results counts.
fn saved_result(notice: &str, transcript: &Path) -> Option<PathBuf> {
    let path = Path::new(saved_to(notice)?);
    let results = transcript.with_extension("").join("tool-results");
    (path.parent()? == results && path.file_name().is_some()).then(|| path.to_owned())
}

/// The tool's response with the reply's changes, if it has any.
pub fn changed(input: &Value, reply: &HookReply) -> Option<Value> {
    if reply.replacement.is_none() && !reply.strip_images {
        return None;
    }
    let mut response = input["tool_response"].clone();
    if let Value::Array(blocks) = &mut response {
        if let Some(replacement) = &reply.replacement {
            blocks.retain(|block| block_text(block).is_none());
            blocks.insert(0, json!({"type": "text", "text": replacement}));
        }
        for image in blocks.iter_mut().filter(|block| reply.strip_images && is_image(block)) {
            *image =
                json!({"type": "text", "text": "[summa] An image was left out here (strip_images is on)."});
        }
        return Some(response);
    }
    let replacement = reply.replacement.as_deref()?;
    let field = match call(input).ok()?.action {
        Action::Shell { .. } => {
            if ShellResponse::deserialize(&response).ok()?.stderr_output().is_some() {
                *response.get_mut("stderr")? = "".into();
            }
            // If the `persistedOutput` fields stayed, the host would wrap summa's preview in one of its own.
            response.as_object_mut()?.retain(|name, _| !name.starts_with("persistedOutput"));
            "/stdout"
        }
        Action::Read { .. } => "/file/content",
        Action::Search { .. } => "/content",
        _ => "",
    };
    *response.pointer_mut(field)? = replacement.into();
    Some(response)
}
