//! Summaries by `codex exec`, on the user's own login and provider.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Codex;
use super::config_file::Config;
use crate::hosts::event;
use crate::hosts::json::{self, string};
use crate::hosts::writer::{Answer, Job, Writer};
use crate::platform;

/// No hooks, no rollout, and as few tools and instructions as Codex allows.
const ARGUMENTS: [&str; 5] =
    ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only"];
const SETTINGS: [&str; 10] = [
    "features.hooks=false",
    "features.shell_tool=false",
    "features.plugins=false",
    "features.apps=false",
    "agents.enabled=false",
    "skills.include_instructions=false",
    "project_doc_max_bytes=0",
    "notify=[]",
    "web_search=\"disabled\"",
    "model_reasoning_effort=\"low\"",
];
const PROFILE: &str = "summa-writer";
const HELP_TIME: Duration = Duration::from_secs(10);

impl Writer for Codex {
    fn writes_in_process(&self) -> bool {
        false
    }

    fn worker(&self, job: &Job, scratch: &Path) -> Result<Option<(Command, String)>> {
        let program = platform::find_program("codex").context("`codex` is not on PATH")?;
        // Each MCP server is disabled by name. `--ignore-user-config` would do that too, but it also drops the user's
        // provider.
        let servers = Config::current().map(|config| config.server_names()).unwrap_or_default();
        let servers_off: Vec<_> =
            servers.iter().map(|name| format!("{}={{enabled=false}}", json!(name))).collect();
        let mut settings = SETTINGS.map(str::to_owned).to_vec();
        settings.push(format!("mcp_servers={{{}}}", servers_off.join(",")));

        let mut command = Command::new(&program);
        command.args(ARGUMENTS).args(job.model.iter().map(|model| format!("--model={model}")));
        let prompt = if has_dropped_config_flag(&program) {
            // Writers that run at once share the profile, so what differs between them goes in the prompt.
            settings.push("instructions=\"Follow the instructions that open the message.\"\n".into());
            let file = profile_file(&super::home().context("there is no home folder; set CODEX_HOME")?);
            platform::replace_file(&file, settings.join("\n").as_bytes())
                .with_context(|| format!("cannot write {}", file.display()))?;
            command.args(["--profile", PROFILE]);
            format!("{}\n\n{}", job.system, job.prompt)
        } else {
            let instructions = scratch.join("instructions.md");
            std::fs::write(&instructions, &job.system)?;
            settings.push(format!("model_instructions_file={}", json!(instructions.to_string_lossy())));
            command.args(settings.iter().flat_map(|setting| ["--config", setting]));
            job.prompt.clone()
        };
        command.arg("-").current_dir(scratch);
        Ok(Some((command, prompt)))
    }

    fn worker_answer(&self, succeeded: bool, stdout: &str, stderr: &str) -> Answer {
        let events: Vec<Value> = stdout.lines().filter_map(|line| json::parse(line.as_bytes())).collect();
        let Some(end) = events.iter().rfind(|event| event["type"] == "turn.completed").filter(|_| succeeded)
        else {
            let reason =
                |event: &Value| string(&event["error"]["message"]).or_else(|| string(&event["message"]));
            let reported = events.iter().rev().find_map(reason).or_else(|| string(&stderr.trim().into()));
            return Answer::failed(reported.as_deref().unwrap_or("Codex ended without an answer"));
        };
        answer(&events, end).unwrap_or_else(Answer::failed)
    }
}

#[derive(Deserialize)]
struct Reply<'a> {
    text: &'a str,
}

#[derive(Deserialize)]
struct TurnEnd {
    #[serde(default, deserialize_with = "event::if_usable")]
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

fn answer(events: &[Value], end: &Value) -> Result<Answer> {
    const WHAT: &str = "Codex's answer";
    let mut items = events.iter().rev().map(|event| &event["item"]);
    let reply = items.find(|item| item["type"] == "agent_message");
    let Reply { text } = event::read(WHAT, reply.context("Codex ended its turn with no `agent_message`")?)?;
    let TurnEnd { usage } = event::read(WHAT, end)?;
    Ok(Answer {
        text: text.to_owned(),
        input_tokens: usage.as_ref().and_then(|usage| usage.input_tokens),
        output_tokens: usage.and_then(|usage| usage.output_tokens),
        ..Answer::default()
    })
}

/// Codex calls `--config` deprecated. It is used while it lasts, since it leaves no file in Codex's folder.
fn has_dropped_config_flag(program: &Path) -> bool {
    let help = platform::run_with_deadline(Command::new(program).args(["exec", "--help"]), &[], HELP_TIME);
    let help = help.map(|help| String::from_utf8_lossy(&help.stdout).into_owned()).unwrap_or_default();
    help.contains("--profile") && !help.contains("--config")
}

/// Holds the writer's settings for a Codex without `--config`.
pub fn profile_file(home: &Path) -> PathBuf {
    home.join(format!("{PROFILE}.config.toml"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_renamed_field_is_a_failure_and_never_an_empty_summary() {
        let reply = json!({"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}});
        let end = json!({"type": "turn.completed", "usage": {"input_tokens": 5, "output_tokens": 2}});
        let printed = format!("{reply}\n{end}\n");
        let renamed = |name: &str| Codex.worker_answer(true, &printed.replace(name, "renamed"), "");
        let whole = Answer { text: "Done.".into(), output_tokens: Some(2), ..Answer::default() };
        assert_eq!(renamed("input_tokens"), whole);
        for name in ["text", "agent_message"] {
            assert!(renamed(name).error.is_some_and(|error| error.contains(name)), "{name}");
        }
    }
}
