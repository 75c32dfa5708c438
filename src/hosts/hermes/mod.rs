//! Hermes Agent: a Python plugin with native tools, and a SQLite store.

mod config_file;
mod connection;
mod copies;
mod database;
mod hooks;
mod rows;
mod store;
mod takeover;
mod tools;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::shim;
use super::writer::{Answer, Job, Writer};
use crate::platform;

pub struct Hermes;

fn home() -> Option<PathBuf> {
    super::connection::host_home("HERMES_HOME", ".hermes")
}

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
