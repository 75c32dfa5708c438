//! Summaries by `codex exec`, on the user's own login and provider.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::Codex;
use super::config_file::Config;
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

impl Writer for Codex {
    fn writes_in_process(&self) -> bool {
        false
    }

    fn worker(&self, job: &Job, scratch: &Path) -> Result<Option<(Command, String)>> {
        let program = platform::find_program("codex").context("`codex` is not on PATH")?;
        let instructions = scratch.join("instructions.md");
        std::fs::write(&instructions, &job.system)?;
        // `--ignore-user-config` would stop the servers too, but it also drops the user's provider.
        let servers = Config::current().map(|config| config.server_names()).unwrap_or_default();
        let servers_off: Vec<_> =
            servers.iter().map(|name| format!("{}={{enabled=false}}", json!(name))).collect();
        let own = [
            format!("model_instructions_file={}", json!(instructions.to_string_lossy())),
            format!("mcp_servers={{{}}}", servers_off.join(",")),
        ];
        let mut command = Command::new(program);
        command.args(ARGUMENTS).args(job.model.iter().map(|model| format!("--model={model}")));
        for setting in SETTINGS.into_iter().chain(own.iter().map(String::as_str)) {
            command.args(["--config", setting]);
        }
        command.arg("-").current_dir(scratch);
        Ok(Some((command, job.prompt.clone())))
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
        let reply = events.iter().rfind(|event| event["item"]["type"] == "agent_message");
        Answer {
            text: reply.and_then(|event| string(&event["item"]["text"])).unwrap_or_default(),
            input_tokens: end["usage"]["input_tokens"].as_u64(),
            output_tokens: end["usage"]["output_tokens"].as_u64(),
            ..Answer::default()
        }
    }
}
