//! Claude Code: a plugin with command hooks, an MCP server, and a mod (JavaScript that the host loads) for what hooks
//! cannot do.

mod config_file;
mod connection;
mod events;
mod failure;
mod held_outputs;
mod hooks;
mod obstacles;
mod output;
mod plugin;
mod rows;
mod store;
mod takeover;
mod tools;
mod wire;
mod writer;

use std::path::PathBuf;

use serde_json::Value;

use super::Profile;
use super::release::Release;

pub struct ClaudeCode;

const PROFILE: Profile = Profile {
    aliases: &["claude"],
    tool_prefixes: &["mcp__summa__", "mcp__plugin_summa_summa__"],
    rule_files: &["claude.md", "claude.local.md"],
    settings_folder: Some(".claude"),
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    folds: super::Folds::BetweenTurns { mid_turn_at: 120_000 },
    defers_tools: true,
    unchanged_file_words: Some("unchanged since"),
    resume_command: &["claude", "--resume"],
    colour: Some("#dd7a55"),
    release: Some(Release {
        tested: "2.1.358",
        program: "claude",
        packages: &["@anthropic-ai/claude-code"],
        version_in_rows: Some("/version"),
    }),
    ..Profile::USUAL
};

/// `0` in the host's `env` setting turns `whole-failures` off, also for a plugin that came from a marketplace.
const WHOLE_FAILURES_VARIABLE: &str = "SUMMA_WHOLE_FAILURES";

fn config_folder() -> Option<PathBuf> {
    super::connection::host_home("CLAUDE_CONFIG_DIR", ".claude")
}

/// Parses a version such as `2.1.358` or `2.2.0-beta`.
fn version(text: &Value) -> Option<[u32; 3]> {
    let mut numbers = text.as_str()?.split(['.', '-', '+']).map(str::parse);
    Some([numbers.next()?.ok()?, numbers.next()?.ok()?, numbers.next()?.ok()?])
}

/// The elements of a list, and none for anything else.
fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
