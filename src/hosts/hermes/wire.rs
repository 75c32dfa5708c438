//! The fields of a row from [`super::store`] that summa reads.

use crate::hosts::json::{Json, wire};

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
