//! A tool's result as the plugin reports it, and where OpenCode keeps what it cut.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::tools;
use crate::config::project::expand_home;
use crate::hosts::hook::ToolOutput;
use crate::hosts::{event, json};
use crate::model::Action;
use crate::text::chars;

// By default OpenCode cuts an output at whichever of these comes first.
const LIMIT_LINES: usize = 2_000;
const LIMIT_BYTES: usize = 50 << 10;
const LINE_CUT: &str = "... (line truncated to 2000 chars)";

/// The event also holds the tool's `input`, which has no fixed shape and is read separately.
#[derive(Deserialize)]
struct ToolResultEvent<'a> {
    tool: &'a str,
    id: &'a str,
    /// The result's text blocks. A command has its output in the first, and how it failed in the second.
    texts: Vec<&'a str>,
    /// What was read of a file, without line numbers.
    file_text: Option<&'a str>,
    #[serde(default, deserialize_with = "event::if_usable")]
    exit: Option<i32>,
    /// `None` if OpenCode will cut the output only after the hook.
    truncated: Option<bool>,
    #[serde(default)]
    is_running: bool,
    #[serde(default)]
    is_mcp: bool,
    #[serde(default)]
    has_images: bool,
}

pub fn read(input: &Value, folder: &Path) -> Result<ToolOutput> {
    let result: ToolResultEvent = event::read("OpenCode's tool result", input)?;
    let arguments = event::field("OpenCode's tool result", input, "input")?;
    let call = json::view(arguments, |arguments| tools::call(result.id, result.tool, arguments));
    // OpenCode does not count the cut of a file's long lines as one.
    let has_cut_line = result.file_text.is_some_and(|text| text.lines().any(|line| line.ends_with(LINE_CUT)));
    let is_cut = result.truncated == Some(true) || has_cut_line;
    let is_foreign = result.is_mcp || result.tool == "execute";
    let mut output = ToolOutput { has_images: is_foreign && result.has_images, ..ToolOutput::default() };
    match &call.action {
        Action::Shell { .. } if !result.is_running => {
            let text = result.texts.first().copied().unwrap_or_default();
            output.whole_text_file = saved_file(text).filter(|file| is_cut && file.is_file());
            (output.text, output.exit_code) = (Some(text.to_owned()), result.exit);
        }
        Action::Read { path, ranged } => {
            let file = folder.join(expand_home(path.as_ref()));
            output.text = result.file_text.map(str::to_owned);
            output.whole_text_file = (is_cut && !ranged && file.is_file()).then_some(file);
            output.host_chars = Some(result.texts.iter().copied().map(chars::count).sum());
        }
        // A skill, a subagent or another plugin's tool may hand the agent instructions, which must stay whole.
        _ if is_foreign || ["grep", "glob", "webfetch", "websearch"].contains(&result.tool) => {
            let text = result.texts.join("\n");
            let kept = || chars_within_limit(text.split_inclusive('\n').map(str::chars));
            output.host_chars = result.truncated.is_none().then(kept);
            output.text = Some(text);
        }
        _ => {}
    }
    output.is_incomplete = is_cut && output.whole_text_file.is_none();
    Ok(ToolOutput { call_id: call.id, tool: call.name, call_text: call.text, action: call.action, ..output })
}

/// How a command failed, which must follow its preview.
pub fn shell_status(input: &Value) -> Option<&str> {
    let result = ToolResultEvent::deserialize(input).ok()?;
    result.texts.get(1).copied().filter(|_| result.tool == "shell")
}

/// How many characters OpenCode keeps of these lines.
pub fn chars_within_limit(lines: impl Iterator<Item = impl Iterator<Item = char>>) -> usize {
    let mut bytes = 0;
    let within = lines.take(LIMIT_LINES).flatten().take_while(|c| {
        bytes += c.len_utf8();
        bytes <= LIMIT_BYTES
    });
    within.count()
}

/// The file with the whole output, as named by the notice that either version adds where it cuts one.
pub fn saved_file(text: &str) -> Option<PathBuf> {
    let named = text.lines().rev().find_map(|line| match line.strip_prefix("[showing ") {
        Some(notice) => notice.split_once("; full output saved to ")?.1.strip_suffix(']'),
        None => line.split_once("Full output saved to: ").map(|(_, file)| file),
    });
    named.map(PathBuf::from)
}
