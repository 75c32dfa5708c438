//! Summaries on the user's login with Hermes. The plugin writes most of them, and a worker process writes the rest.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::Hermes;
use crate::hosts::shim;
use crate::hosts::writer::{Answer, Job, Writer};
use crate::platform;

impl Writer for Hermes {
    fn writes_in_process(&self) -> bool {
        true
    }

    /// The plugin's own subcommand calls the model without starting an agent.
    fn worker(&self, job: &Job, _scratch: &Path) -> Result<Option<(Command, String)>> {
        let mut command = Command::new(platform::find_program("hermes").context("`hermes` is not on PATH")?);
        command.arg("summa-write");
        Ok(Some((command, serde_json::to_string(job)?)))
    }

    fn worker_answer(&self, _succeeded: bool, stdout: &str, stderr: &str) -> Answer {
        match shim::printed_answer(stdout) {
            Some(answer) => answer,
            None if stderr.contains("invalid choice") => {
                Answer::failed("summa's plugin is not enabled in Hermes; run `summa connect hermes`")
            }
            None => Answer::failed(stderr),
        }
    }
}
