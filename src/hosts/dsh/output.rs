//! A tool's result as the plugin sees it: the whole text of it, and the content that takes its place.

use std::fs::File;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tools;
use crate::hosts::event;
use crate::hosts::hook::{HookReply, ToolOutput};
use crate::hosts::json::content_text;
use crate::text::bounded::HeadAndTail;
use crate::text::chars;

const SHORTENED_TOOLS: [&str; 8] =
    ["bash", "pwsh", "read", "grep", "job_output", "terminal_read", "run_code", "web_fetch"];
/// After the hook has run, dsh truncates the result of every tool except `read` to about this many characters.
pub const HOST_LIMIT: usize = 50_000;
const MOST_SHOWN_MATCHES: usize = 250;

/// These are the fixed fields of a `tool_done` event. The event also has `arguments` and `value`, which
/// are read as untyped JSON because their shapes depend on the tool.
#[derive(Deserialize)]
struct ToolDoneEvent<'a> {
    tool: String,
    call_id: Option<&'a str>,
    content: Vec<event::Block<'a>>,
}

const WHAT: &str = "dsh's tool result";

pub fn decode(input: &Value) -> Result<ToolOutput> {
    let ToolDoneEvent { tool, call_id, content } = event::read(WHAT, input)?;
    let call = tools::call(call_id.unwrap_or_default(), &tool, event::field(WHAT, input, "arguments")?);
    let (shown, value, over_mcp) =
        (event::text_of(WHAT, &content)?, &input["value"], tool.starts_with("mcp__"));
    let shown_chars = chars::count(&shown);
    let whole = with_spilled_streams(&shown, value).or_else(|| all_matches(value));
    let host_cuts = whole.is_some() || tool != "read" && shown_chars > HOST_LIMIT;
    let text = match tool.as_str() {
        "read" => split_read(&shown).map(|(_, lines, _)| lines.to_owned()),
        name => (over_mcp || SHORTENED_TOOLS.contains(&name)).then(|| whole.unwrap_or(shown)),
    };
    Ok(ToolOutput {
        text,
        host_chars: host_cuts.then_some(shown_chars.min(HOST_LIMIT)),
        file_lines: value["totalLines"].as_u64().map(|lines| lines as usize),
        exit_code: value["exitCode"].as_i64().and_then(|code| code.try_into().ok()),
        has_images: over_mcp && content.iter().any(|block| block.kind == "image"),
        call_id: call.id,
        action: call.action,
        call_text: call.text,
        tool,
        ..ToolOutput::default()
    })
}

pub fn changed_content(input: &Value, reply: &HookReply) -> Option<Value> {
    if reply.replacement.is_none() && !reply.strip_images {
        return None;
    }
    let text_block = |text: &str| json!({"type": "text", "text": text});
    let ToolDoneEvent { tool, content, .. } = event::read(WHAT, input).ok()?;
    let shown = event::text_of(WHAT, &content).ok()?;
    let preview = reply.replacement.as_ref().map(|preview| match split_read(&shown) {
        Some((opening, _, closing)) if tool == "read" => text_block(&format!("{opening}{preview}{closing}")),
        _ => text_block(preview),
    });
    let blocks = content.iter().zip(event::items(WHAT, input, "content").ok()?);
    let others =
        blocks.filter(|(head, _)| reply.replacement.is_none() || head.kind != "text").map(|(head, block)| {
            if reply.strip_images && head.kind == "image" {
                text_block("[summa] An image was left out.")
            } else {
                block.clone()
            }
        });
    Some(preview.into_iter().chain(others).collect())
}

/// What comes before a read's numbered lines, those lines, and the footer that says where they stop.
fn split_read(text: &str) -> Option<(&str, &str, &str)> {
    const OPENING: &str = "<content>\n";
    let (opening, rest) = text.split_at(text.find(OPENING)? + OPENING.len());
    let (lines, closing) = rest.split_at(rest.rfind("\n\n(").or_else(|| rest.rfind("\n</content>"))?);
    Some((opening, lines, closing))
}

/// dsh's shell tool shows only the end of a long stdout or stderr, and saves the whole stream in a file. Returns
/// `shown` with each such end replaced by the file's text, or `None` if nothing was replaced.
fn with_spilled_streams(shown: &str, value: &Value) -> Option<String> {
    let mut whole = None;
    for stream in [&value["stderr"], &value["stdout"]] {
        let (Some(end), Some(path)) = (stream["text"].as_str(), stream["spillPath"].as_str()) else {
            continue;
        };
        let cut = format!("{end}\n[output truncated; full output: {path}]");
        let text: &str = whole.as_deref().unwrap_or(shown);
        if let Some((before, after)) = text.split_once(&cut)
            && let Some(spilled) = read_bounded(Path::new(path))
        {
            let spilled =
                if after.is_empty() { &spilled } else { spilled.strip_suffix('\n').unwrap_or(&spilled) };
            whole = Some(format!("{before}{spilled}{after}"));
        }
    }
    whole
}

fn read_bounded(path: &Path) -> Option<String> {
    // Opening a pipe would wait for ever.
    let mut file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
    let mut text = HeadAndTail::default();
    std::io::copy(&mut file, &mut text).ok()?;
    Some(text.finish_text())
}

/// Lists every match of a `grep` that found more than dsh shows. dsh does not save the remaining matches once a
/// plugin has replaced the result, so summa has to store them.
fn all_matches(value: &Value) -> Option<String> {
    let matches = value["matches"].as_array().filter(|matches| matches.len() > MOST_SHOWN_MATCHES)?;
    let line = |found: &Value| {
        format!("{}:{}:{}\n", content_text(&found["path"]), found["lineNumber"], content_text(&found["line"]))
    };
    Some(matches.iter().map(line).collect())
}
