//! Summaries on the user's login with Pi. The extension writes most; `pi --print` takes what is left over.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::Pi;
use crate::hosts::writer::{Answer, Job, Writer};
use crate::hosts::{event, json};
use crate::platform;

const ARGUMENTS: &str = "--print --mode json --thinking off --no-session --no-extensions --no-tools --no-skills \
                         --no-context-files --no-prompt-templates";

impl Writer for Pi {
    fn writes_in_process(&self) -> bool {
        true
    }

    fn worker(&self, job: &Job, scratch: &Path) -> Result<Option<(Command, String)>> {
        let mut command = Command::new(platform::find_program("pi").context("`pi` is not on PATH")?);
        // On Windows `pi` is a `.cmd` file, whose arguments cannot hold a line break. It takes a path too.
        let instructions = scratch.join("instructions.txt");
        std::fs::write(&instructions, &job.system)?;
        command.args(ARGUMENTS.split(' ')).arg("--system-prompt").arg(instructions);
        command.args(job.model.iter().flat_map(|model| ["--model", model])).current_dir(scratch);
        Ok(Some((command, job.prompt.clone())))
    }

    fn worker_answer(&self, _succeeded: bool, stdout: &str, stderr: &str) -> Answer {
        let mut events = stdout.lines().rev().filter_map(|line| json::parse(line.as_bytes()));
        let Some(end) =
            events.find(|event| event["type"] == "message_end" && event["message"]["role"] == "assistant")
        else {
            return Answer::failed(if stderr.trim().is_empty() {
                "Pi ended without an answer"
            } else {
                stderr
            });
        };
        answer(&end["message"]).unwrap_or_else(|error| Answer::failed(error.to_string()))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply<'a> {
    content: Vec<event::Block<'a>>,
    stop_reason: &'a str,
    error_message: Option<&'a str>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Usage {
    input: Option<u64>,
    cache_read: Option<u64>,
    cache_write: Option<u64>,
    output: Option<u64>,
}

fn answer(message: &Value) -> Result<Answer> {
    const WHAT: &str = "Pi's answer";
    let reply: Reply = event::read(WHAT, message)?;
    // A count that is missing must not pass for zero, which would leave the daily budget unspent.
    let input_tokens = |usage: &Usage| {
        Some(
            [usage.cache_read, usage.cache_write]
                .into_iter()
                .flatten()
                .fold(usage.input?, u64::saturating_add),
        )
    };
    Ok(Answer {
        text: event::text_of(WHAT, &reply.content)?,
        error: reply.error_message.and_then(json::owned),
        cut_off: reply.stop_reason != "stop",
        input_tokens: reply.usage.as_ref().and_then(input_tokens),
        output_tokens: reply.usage.and_then(|usage| usage.output),
    })
}
