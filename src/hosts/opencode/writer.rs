//! Summaries on the user's login with OpenCode. The plugin writes them while OpenCode runs, and a worker process
//! writes those still due afterwards.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;

use super::{OpenCode, installed};
use crate::hosts::writer::{Answer, Job, Writer};
use crate::hosts::{json, shim};
use crate::platform;

impl Writer for OpenCode {
    fn writes_in_process(&self) -> bool {
        true
    }

    fn worker(&self, job: &Job, scratch: &Path) -> Result<Option<(Command, String)>> {
        let mut command =
            Command::new(platform::find_program("opencode").context("`opencode` is not on PATH")?);
        // OpenCode prefers this variable to its real working folder.
        command.env("PWD", scratch);
        if installed::is_version_1() {
            let agent = json!({"mode": "primary", "prompt": job.system, "permission": {"*": "deny"}});
            let settings = json!({"agent": {"summa": agent}, "share": "disabled"});
            command.args(["run", "--pure", "--agent", "summa", "--title", "summa"]);
            command.args(job.model.iter().flat_map(|model| ["--model", model]));
            command.env("OPENCODE_DB", ":memory:").env("OPENCODE_CONFIG_CONTENT", settings.to_string());
            return Ok(Some((command, job.prompt.clone())));
        }
        // The plugin answers in a private server, since the shared one would keep the worker's `SUMMA_DISABLE`.
        // The job goes in a file, because `opencode api` takes a body only among its arguments.
        let file = scratch.join("job.json");
        std::fs::write(&file, serde_json::to_vec(job)?)?;
        command
            .args(["api", "--standalone", "post", "/api/rpc/summa/write", "--data", r#"{"input":0}"#])
            .env("SUMMA_JOB", file);
        Ok(Some((command, String::new())))
    }

    fn worker_answer(&self, succeeded: bool, stdout: &str, stderr: &str) -> Answer {
        match json::parse(stdout.as_bytes()).filter(|printed| printed["output"].is_object()) {
            Some(printed) => shim::answer(&printed["output"]),
            None if succeeded && !stdout.trim().is_empty() => {
                Answer { text: stdout.to_owned(), ..Answer::default() }
            }
            None if [stdout, stderr].iter().any(|text| text.contains("RPC is unavailable")) => {
                Answer::failed("summa's plugin is not loaded in OpenCode; run `summa connect opencode`")
            }
            None => Answer::failed(format!("OpenCode ended without an answer. {stderr}{stdout}").trim_end()),
        }
    }
}
