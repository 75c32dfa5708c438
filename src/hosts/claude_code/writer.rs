//! Has `claude -p` write a summary.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::{ClaudeCode, items, text};
use crate::hosts::connection::host_home;
use crate::hosts::event;
use crate::hosts::json::{self, owned};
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
        let last = items(&printed).last().unwrap_or(&printed);
        let no_answer = |reason: String| Answer::failed(owned(stderr.trim()).unwrap_or(reason));
        let silence = || no_answer("`claude -p` gave no answer".into());
        if !last.is_object() {
            return silence();
        }
        let ending: Ending = match event::read("the answer of `claude -p`", last) {
            Ok(ending) => ending,
            Err(error) => return no_answer(error.to_string()),
        };
        let answer = match ending.result.and_then(owned) {
            Some(text) if succeeded && ending.is_error != Some(true) => Answer { text, ..Answer::default() },
            Some(reason) => Answer::failed(reason),
            None if succeeded && ending.result.is_none() => {
                no_answer("the answer of `claude -p` has no field `result`".into())
            }
            None => silence(),
        };
        Answer {
            // At the token limit the host asks the model to go on, and prints only the last piece.
            cut_off: ending.stop_reason == Some("max_tokens") || ending.num_turns > Some(1),
            input_tokens: ending.usage.as_ref().and_then(Usage::whole_input),
            output_tokens: ending.usage.and_then(|usage| usage.output_tokens),
            ..answer
        }
    }
}

/// The last event that `claude -p` prints. A run that failed may have no `result`.
#[derive(Deserialize)]
struct Ending<'a> {
    result: Option<&'a str>,
    is_error: Option<bool>,
    stop_reason: Option<&'a str>,
    num_turns: Option<u64>,
    #[serde(default, deserialize_with = "event::if_usable")]
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

impl Usage {
    /// `None` without `input_tokens`, since the cached part alone would leave the daily budget unspent.
    fn whole_input(&self) -> Option<u64> {
        let cached = [self.cache_read_input_tokens, self.cache_creation_input_tokens];
        Some(cached.into_iter().flatten().fold(self.input_tokens?, u64::saturating_add))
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
        assert!(answer(json!({"renamed": "Done."})).error.is_some_and(|error| error.contains("`result`")));
        let usage = json!({"renamed": 900, "cache_read_input_tokens": 3});
        assert_eq!(answer(json!({"result": "Done.", "usage": usage})).input_tokens, None);
    }
}
