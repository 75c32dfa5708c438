//! Having a summary written on the user's login with a host.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde::Serialize;

pub trait Writer {
    /// Whether the host's shim calls the model itself. A worker process then writes only the summaries that the shim
    /// did not.
    fn writes_in_process(&self) -> bool;

    /// A cheap model that every login with this host can use.
    fn small_model(&self) -> Option<&'static str> {
        None
    }

    /// A process that answers one job with no hooks, tools or transcript, and the text for its stdin.
    /// It runs in `scratch`, an empty private folder that may also take files that it needs.
    fn worker(&self, _job: &Job, _scratch: &Path) -> Result<Option<(Command, String)>> {
        Ok(None)
    }

    /// Reads what the worker printed, whether or not it `succeeded`.
    fn worker_answer(&self, succeeded: bool, stdout: &str, stderr: &str) -> Answer {
        if succeeded {
            Answer { text: stdout.to_owned(), ..Answer::default() }
        } else {
            Answer::failed(stderr)
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Job {
    pub batch_id: String,
    /// The host's own id of the conversation.
    pub session: String,
    pub system: String,
    pub prompt: String,
    /// `None` for the model that the session uses.
    pub model: Option<String>,
    pub max_tokens: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    pub text: String,
    /// Why there is no answer.
    pub error: Option<String>,
    /// The model stopped before it was done.
    pub cut_off: bool,
    /// Cached input included.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

impl Answer {
    pub fn failed(reason: impl std::fmt::Display) -> Self {
        Self { error: Some(reason.to_string()), ..Self::default() }
    }
}
