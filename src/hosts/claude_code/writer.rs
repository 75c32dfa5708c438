//! Has `claude -p` write a summary.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use super::{ClaudeCode, items, text};
use crate::hosts::connection::host_home;
use crate::hosts::json::{self, string};
use crate::hosts::writer::{Answer, Job, Writer};
use crate::platform;

const KEY_VARIABLE: &str = "ANTHROPIC_API_KEY";

impl Writer for ClaudeCode {
    fn writes_in_process(&self) -> bool {
        true
    }

    /// The host resolves this alias for whichever provider the login has.
    fn small_model(&self) -> Option<&'static str> {
        Some("haiku")
    }

    fn worker(&self, job: &Job, scratch: &Path) -> Result<Option<(Command, String)>> {
        let program =
            program().context("`claude` is not on PATH; add it, or choose another `summary.writer`")?;
        let instructions = scratch.join("instructions.txt");
        std::fs::write(&instructions, &job.system)?;
        let mut command = Command::new(program);
        // Unlike `--bare`, `--safe-mode` keeps a subscription's login.
        command.args([
            "-p",
            "--safe-mode",
            "--no-session-persistence",
            "--tools",
            "",
            "--output-format",
            "json",
        ]);
        command.arg("--system-prompt-file").arg(instructions);
        command.args(job.model.iter().map(|model| format!("--model={model}")));
        command
            .env("CLAUDE_CODE_MAX_OUTPUT_TOKENS", job.max_tokens.to_string())
            .env("MAX_THINKING_TOKENS", "0");
        if std::env::var(KEY_VARIABLE).is_ok_and(|key| prefers_login(&account(), &key)) {
            command.env_remove(KEY_VARIABLE);
        }
        Ok(Some((command, job.prompt.clone())))
    }

    fn worker_answer(&self, succeeded: bool, stdout: &str, stderr: &str) -> Answer {
        // With the `verbose` setting it prints a list of events, and the result is the last.
        let printed = json::parse(stdout.as_bytes()).unwrap_or_default();
        let result = items(&printed).last().unwrap_or(&printed);
        let answer = match string(&result["result"]) {
            Some(text) if succeeded && result["is_error"] != true => Answer { text, ..Answer::default() },
            Some(reason) => Answer::failed(reason),
            None if stderr.trim().is_empty() => Answer::failed("`claude -p` gave no answer"),
            None => Answer::failed(stderr.trim()),
        };
        Answer {
            // At the token limit the host asks the model to go on, and prints only the last piece.
            cut_off: result["stop_reason"] == "max_tokens" || result["num_turns"].as_u64() > Some(1),
            input_tokens: input_tokens(&result["usage"]),
            output_tokens: result["usage"]["output_tokens"].as_u64(),
            ..answer
        }
    }
}

/// The host's program. A desktop app or an editor may leave the usual install off its PATH.
pub fn program() -> Option<PathBuf> {
    platform::find_program("claude").or_else(|| {
        let home = platform::home_dir()?;
        [".local/bin/claude", ".claude/local/claude"]
            .iter()
            .find_map(|path| platform::find_program(home.join(path)))
    })
}

/// Cached input included.
pub fn input_tokens(usage: &Value) -> Option<u64> {
    let counts = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    counts.iter().filter_map(|name| usage[name].as_u64()).reduce(u64::saturating_add)
}

fn account() -> Value {
    let file =
        host_home("CLAUDE_CONFIG_DIR", "").and_then(|folder| std::fs::read(folder.join(".claude.json")).ok());
    file.and_then(|bytes| json::parse(&bytes)).unwrap_or_default()
}

/// Whether to hide the API key so that the subscription's login is used. `claude -p` bills any key in the
/// environment, whereas an interactive session uses only one that the user approved.
fn prefers_login(account: &Value, key: &str) -> bool {
    let approved = items(&account["customApiKeyResponses"]["approved"]);
    account["oauthAccount"].is_object() && !approved.iter().any(|ending| key.trim().ends_with(text(ending)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_stray_key_is_not_billed_in_place_of_a_subscription() {
        let account = json!({"oauthAccount": {}, "customApiKeyResponses": {"approved": ["chosen"]}});
        assert!(prefers_login(&account, "key-stray"));
        assert!(!prefers_login(&account, "key-chosen"));
        assert!(!prefers_login(&Value::Null, "key-only"));
    }

    #[test]
    fn only_a_whole_result_is_an_answer() {
        let answer = |printed: Value| ClaudeCode.worker_answer(true, &printed.to_string(), "");
        let whole = answer(
            json!([{}, {"result": "Done.", "usage": {"input_tokens": 2, "cache_read_input_tokens": 3}}]),
        );
        assert_eq!(whole, Answer { text: "Done.".into(), input_tokens: Some(5), ..Answer::default() });
        assert_eq!(
            answer(json!({"result": "Limit reached", "is_error": true})),
            Answer::failed("Limit reached")
        );
        assert!(answer(json!({"result": "the end.", "num_turns": 2})).cut_off);
    }
}
