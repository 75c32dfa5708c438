//! Summaries on the user's login with Pi. The extension writes most; `pi --print` takes what is left over.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::Pi;
use crate::hosts::json::{self, content_text, string};
use crate::hosts::writer::{Answer, Job, Writer};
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
        let (reply, usage) = (&end["message"], &end["message"]["usage"]);
        let texts = reply["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "text");
        Answer {
            text: texts.map(content_text).collect(),
            error: string(&reply["errorMessage"]),
            cut_off: reply["stopReason"] != "stop",
            input_tokens: Some(
                ["input", "cacheRead", "cacheWrite"].iter().filter_map(|kind| usage[kind].as_u64()).sum(),
            ),
            output_tokens: usage["output"].as_u64(),
        }
    }
}
