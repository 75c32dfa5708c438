//! The fields of a row from [`super::store`] that summa reads.

use crate::hosts::json::{Json, wire};

wire! {
    struct Row {
        "type" => kind: &'a str,
        "id" => id: &'a str,
        "after" => after: Json<'a>,
        "subagent" => subagent: &'a str,
        "time" => time: Times<'a>,
        "metadata" => metadata: Metadata<'a>,
        "text" => text: Option<&'a str>,
        "skills" => skills: Json<'a>,
        "files" => files: Json<'a>,
        /// The paths of a version 1 prompt's attachments, if the prompt itself holds one.
        "attached" => attached: Json<'a>,
        "content" => content: Json<'a>,
        "model" => model: Json<'a>,
        "tokens" => tokens: Tokens<'a>,
        "error" => error: Failure<'a>,
        /// The call that a result answers.
        "tool" => tool: Block<'a>,
        "status" => status: &'a str,
        /// Why a reply ended.
        "finish" => finish: Json<'a>,
        "summary" => summary: Option<&'a str>,
        "location" => location: Location<'a>,
        /// This and the next two describe a command that the user ran.
        "shellID" => shell: &'a str,
        "command" => command: &'a str,
        "output" => output: Json<'a>,
        /// The parts of a version 1 message that lack a field.
        "unread_parts" => unread_parts: Json<'a>,
    }

    struct Times {
        "created" => created: Json<'a>,
        "completed" => completed: Json<'a>,
    }

    /// A message of the type `location-switched`.
    struct Move {
        "location" => location: Location<'a>,
        "previous" => previous: Place<'a>,
    }

    struct Place {
        "location" => location: Location<'a>,
    }

    struct Location {
        "directory" => folder: &'a str,
    }

    /// A file that came with a prompt.
    struct Attachment {
        "name" => name: Json<'a>,
        "mime" => mime: Json<'a>,
        "source" => source: Json<'a>,
        /// The store decodes it from `data`, if the file is a text.
        "text" => text: Json<'a>,
    }

    struct Tokens {
        "input" => input: Option<u64>,
        "output" => output: u64,
        "reasoning" => reasoning: u64,
        "cache" => cache: Cache<'a>,
    }

    struct Cache {
        "read" => read: u64,
        "write" => write: u64,
    }

    struct Failure {
        "type" => kind: &'a str,
        "message" => message: &'a str,
    }

    /// A block of a reply.
    struct Block {
        "type" => kind: &'a str,
        "text" => text: Option<&'a str>,
        "id" => id: &'a str,
        "name" => name: &'a str,
        "state" => state: State<'a>,
        "time" => time: Times<'a>,
    }

    struct State {
        "status" => status: &'a str,
        "input" => input: Json<'a>,
        "content" => content: Json<'a>,
        "error" => error: Failure<'a>,
        "metadata" => metadata: Metadata<'a>,
    }

    /// Of a message or of a tool's result.
    struct Metadata {
        "background" => is_in_background: bool,
        /// The rule files that OpenCode loaded.
        "instruction" => instruction: Json<'a>,
        /// The schedule that sent the message.
        "schedule" => schedule: Json<'a>,
        "status" => status: &'a str,
        /// The name of a command that has gone to the background.
        "shellID" => shell: Option<&'a str>,
        "exit" => exit_code: Option<i32>,
        "signal" => signal: Option<&'a str>,
        "timeout" => timed_out: bool,
        "truncated" => truncated: Option<bool>,
        "answers" => answers: Json<'a>,
        /// Whether version 1 found the file that it wrote.
        "exists" => existed: Option<bool>,
    }
}

/// The media types of the attachments that are stored as text.
pub const TEXT_TYPES: [&str; 2] = ["text/plain", "application/x-directory"];
