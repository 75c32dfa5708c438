//! The fields that summa reads from Claude Code's events. Those that are not optional are sent by every version.

use std::path::PathBuf;

use serde::Deserialize;

use crate::hosts::event;

/// What every command hook gets.
#[derive(Deserialize)]
pub struct Place {
    pub session_id: String,
    pub cwd: PathBuf,
    pub transcript_path: Option<PathBuf>,
    pub model: Option<String>,
}

/// The fields that identify a subagent. The rest of its events name its parent's session and transcript.
#[derive(Deserialize)]
pub struct Subagent {
    pub agent_id: Option<String>,
    pub agent_transcript_path: Option<PathBuf>,
}

#[derive(Deserialize)]
pub struct SessionStart<'a> {
    pub source: &'a str,
}

#[derive(Deserialize)]
pub struct ToolCall<'a> {
    pub tool_name: &'a str,
    pub tool_use_id: &'a str,
    pub tool_input: serde_json::Value,
}

#[derive(Deserialize)]
pub struct BeforeTool<'a> {
    pub tool_name: &'a str,
}

#[derive(Deserialize)]
pub struct WriteInput {
    pub file_path: String,
}

#[derive(Deserialize)]
pub struct ToolFailure<'a> {
    pub error: &'a str,
    /// The mod sets this on the failures that it will send again as `command_failed`.
    #[serde(default)]
    pub left_to_summa_mod: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShellResponse<'a> {
    pub stdout: &'a str,
    pub stderr: Option<&'a str>,
    pub is_image: Option<bool>,
    pub structured_content: Option<serde::de::IgnoredAny>,
    pub persisted_output_path: Option<PathBuf>,
}

#[derive(Deserialize)]
pub struct ReadResponse<'a> {
    /// Such as `text`, `image` or `file_unchanged`.
    #[serde(rename = "type")]
    pub kind: &'a str,
}

#[derive(Deserialize)]
pub struct TextReadResponse<'a> {
    #[serde(borrow)]
    pub file: TextFile<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TextFile<'a> {
    pub content: &'a str,
    pub total_lines: Option<usize>,
}

#[derive(Deserialize)]
pub struct SearchResponse<'a> {
    pub content: &'a str,
}

/// The mod's report of a compaction that is about to happen.
#[derive(Deserialize)]
pub struct Compaction<'a> {
    #[serde(borrow)]
    pub messages: Vec<Message<'a>>,
    pub instructions: Option<String>,
    #[serde(default)]
    pub started_by_summa: bool,
    /// The first release's mod sent the sizes here, where the present one sends a `ContextReport`.
    pub context: Option<ContextSize>,
}

#[derive(Deserialize)]
pub struct ContextSize {
    #[serde(default, deserialize_with = "event::tokens")]
    pub tokens: Option<u64>,
    #[serde(default, deserialize_with = "event::tokens")]
    pub window: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message<'a> {
    pub role: &'a str,
    pub text: &'a str,
    pub handle: Option<String>,
    #[serde(default, borrow)]
    pub tool_uses: Vec<ToolUse<'a>>,
    #[serde(default, borrow)]
    pub tool_results: Vec<ToolResult<'a>>,
}

#[derive(Deserialize)]
pub struct ToolUse<'a> {
    pub tool_use_id: &'a str,
    #[serde(default)]
    pub input: serde_json::Value,
}

#[derive(Deserialize)]
pub struct ToolResult<'a> {
    pub tool_use_id: &'a str,
    pub text: &'a str,
}
