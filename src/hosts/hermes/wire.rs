//! The fields that summa reads, of a row from [`super::store`] and of a session in the database.

use crate::hosts::json::{Json, Wire, wire};

/// A time since the Unix epoch.
#[derive(Clone, Copy, Default)]
pub struct Seconds(pub Option<f64>);

impl Wire<'_> for Seconds {
    fn read(json: Json) -> Self {
        Self(json.as_number().and_then(|number| number.as_f64()))
    }
}

wire! {
    struct Row {
        "role" => role: &'a str,
        "content" => content: Json<'a>,
        "timestamp" => timestamp: Json<'a>,
        "reasoning" => reasoning: &'a str,
        "reasoning_content" => reasoning_content: &'a str,
        "tool_calls" => calls: Json<'a>,
        "tool_call_id" => call_id: Json<'a>,
        "tool_name" => tool: &'a str,
        "_compressed_summary" => summary_flag: u64,
        "origin" => origin: Origin<'a>,
        /// This and the next three belong to a row that stands for a change, and not for a message.
        "event" => event: Option<&'a str>,
        "from" => from: Json<'a>,
        "to" => to: Json<'a>,
        "continues" => continues: &'a str,
    }

    /// The columns of `messages` that tell whether the model still has a message.
    struct Standing {
        "id" => id: Option<u64>,
        "active" => active: Option<u64>,
        "compacted" => compacted: u64,
    }

    /// The columns of `sessions`, and two of the parent's.
    struct SessionRow {
        "id" => id: &'a str,
        "source" => source: Json<'a>,
        "model" => model: Json<'a>,
        "model_config" => config: Json<'a>,
        "cwd" => folder: &'a str,
        /// What a column holds that summa does not know, but that is named like a folder.
        "other_folder" => other_folder: Option<&'a str>,
        "title" => title: &'a str,
        "git_branch" => branch: &'a str,
        "started_at" => started: Json<'a>,
        "ended_at" => ended: Seconds,
        "end_reason" => end_reason: &'a str,
        "parent_session_id" => parent: &'a str,
        "parent_ended_at" => parent_ended: Seconds,
        "parent_end_reason" => parent_end_reason: Option<&'a str>,
    }

    struct ModelConfig {
        "_branched_from" => branched_from: &'a str,
        "_delegate_from" => delegated_from: &'a str,
    }

    struct Origin {
        "session" => session: Json<'a>,
        "id" => id: Json<'a>,
        "copy" => is_copy: bool,
        "summary" => is_summary: bool,
    }

    struct Call {
        "id" => id: Json<'a>,
        "function" => function: Json<'a>,
    }

    /// The JSON with which a tool's answer begins.
    struct Answer {
        "output" => output: &'a str,
        "error" => error: &'a str,
        "status" => status: &'a str,
        "exit_code" => exit_code: Option<i32>,
        /// Hermes explains the exit codes that are no failure, such as grep's 1.
        "exit_code_meaning" => exit_meaning: Json<'a>,
        "responses" => responses: Json<'a>,
    }

    struct Function {
        "name" => name: Json<'a>,
        "arguments" => arguments: Json<'a>,
    }
}
