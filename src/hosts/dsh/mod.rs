//! dsh, the DeepSeek Harness: a JavaScript plugin with native tools, and a log of events for each session.

mod connection;
mod hooks;
mod output;
mod patch_file;
mod rows;
mod store;
mod tools;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;

use super::shim;
use super::writer::{Answer, Job, Writer};
use crate::platform;

const WRITER: &str = include_str!("../../../plugins/dsh/writer.mjs");

pub struct Dsh;

fn home() -> Option<PathBuf> {
    super::connection::host_home("DSH_HOME", ".dsh")
}

impl Writer for Dsh {
    fn writes_in_process(&self) -> bool {
        true
    }

    /// The headless profile, with a plugin that calls the model in place of the one that runs an agent.
    fn worker(&self, job: &Job, scratch: &Path) -> Result<Option<(Command, String)>> {
        let (plugin, patch) = (scratch.join("writer.mjs"), scratch.join("writer.yml"));
        let entries = json!([
            {"id": "summa", "disabled": true},
            {"id": "headless-runner", "disabled": true},
            {"insert": [{"id": "summa-writer", "name": plugin.to_string_lossy()}]},
        ]);
        std::fs::write(&plugin, WRITER)?;
        std::fs::write(&patch, entries.to_string())?;
        let mut command = Command::new(platform::find_program("dsh").context("`dsh` is not on PATH")?);
        command.args(["--profile", "headless", "--patch"]).arg(patch).arg("-");
        command.envs(home().map(|home| ("DSH_HOME", home)));
        Ok(Some((command, serde_json::to_string(job)?)))
    }

    fn worker_answer(&self, _succeeded: bool, stdout: &str, stderr: &str) -> Answer {
        shim::printed_answer(stdout).unwrap_or_else(|| Answer::failed(stderr))
    }
}
