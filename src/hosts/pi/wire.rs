//! The fields of a session file's entry, and of a takeover request, that summa reads.

use crate::hosts::json::{Json, wire};

wire! {
    struct Row {
        "type" => kind: Json<'a>,
        "id" => id: Option<&'a str>,
        "parentId" => parent: Json<'a>,
        "timestamp" => timestamp: Json<'a>,
        "message" => message: Body<'a>,
        "summary" => summary: Json<'a>,
        "content" => content: Json<'a>,
        "name" => name: &'a str,
        "version" => version: Option<u64>,
        "cwd" => folder: &'a str,
    }

    struct Body {
        "role" => role: Option<&'a str>,
        "content" => content: Json<'a>,
        "timestamp" => timestamp: Json<'a>,
        "model" => model: &'a str,
        "usage" => usage: Usage<'a>,
        "errorMessage" => error: &'a str,
        "toolCallId" => call_id: Json<'a>,
        "toolName" => tool: &'a str,
        "isError" => is_error: bool,
        "nestedCalls" => nested: Json<'a>,
        /// This and the next three describe a command that the user ran.
        "command" => command: Json<'a>,
        "output" => output: Json<'a>,
        "exitCode" => exit_code: Option<i32>,
        "excludeFromContext" => is_private: bool,
    }

    /// One message of the model's context, as the extension lists it in a takeover request.
    struct ContextEntry {
        "toolCallId" => call_id: &'a str,
        "content" => content: Json<'a>,
    }

    struct Usage {
        "input" => input: Option<u64>,
        "cacheWrite" => cache_write: u64,
        "cacheWrite1h" => cache_write_for_an_hour: u64,
        "cacheRead" => cache_read: u64,
        "output" => output: u64,
        "totalTokens" => total: u64,
    }

    /// A block of a reply, or a call that a script made.
    struct Block {
        "type" => kind: &'a str,
        "thinking" => thinking: Json<'a>,
        "id" => id: Json<'a>,
        "name" => name: Option<&'a str>,
        "arguments" => arguments: Json<'a>,
        "status" => status: &'a str,
    }
}

impl Row<'_> {
    pub fn is_header(&self) -> bool {
        self.kind.as_str() == Some("session") && self.id.is_some() && self.timestamp.as_str().is_some()
    }
}
