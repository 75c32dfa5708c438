//! Has dsh write summaries with the user's own account. summa's plugin writes most of them inside the running dsh,
//! and a separate headless dsh process writes the rest.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;

use super::{Dsh, home};
use crate::hosts::shim;
use crate::hosts::writer::{Answer, Job, Writer};
use crate::platform;

pub(super) const WRITER: &str = include_str!("../../../plugins/dsh/writer.mjs");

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
