//! The fields of a log's event, and of a takeover request, that summa reads.

use crate::hosts::json::{Json, wire};

wire! {
    struct Event {
        "type" => kind: &'a str,
        "seq" => number: Json<'a>,
        "time" => time: Json<'a>,
        "data" => data: Data<'a>,
        "surfaceOp" => surface: SurfaceChange<'a>,
        /// Only the header has it.
        "createdAt" => created: Json<'a>,
    }

    struct Header {
        "id" => id: &'a str,
        "version" => version: u64,
        "cwd" => folder: &'a str,
        "origin" => origin: &'a str,
        "parentSession" => parent: &'a str,
    }

    struct SurfaceChange {
        "op" => op: &'a str,
    }

    struct Data {
        "message" => message: Body<'a>,
        "source" => source: Source<'a>,
        "usage" => usage: Usage<'a>,
        "meta" => meta: Meta<'a>,
        "title" => title: Option<&'a str>,
        "summary" => summary: Json<'a>,
        "compactionId" => compaction: &'a str,
        "commandId" => command_id: Json<'a>,
        "name" => name: Json<'a>,
        "args" => words: Json<'a>,
        "text" => text: &'a str,
        "reason" => reason: Json<'a>,
        "turn" => turn: Json<'a>,
        "subCallId" => inner_call_id: Json<'a>,
        "arguments" => arguments: Json<'a>,
    }

    /// A message, or a block that holds a result.
    struct Body {
        "type" => kind: &'a str,
        "id" => id: &'a str,
        "content" => content: Json<'a>,
        "source" => source: Source<'a>,
        "toolCallId" => call_id: Option<&'a str>,
        "isError" => is_error: bool,
    }

    struct Source {
        "kind" => kind: Option<&'a str>,
        "form" => form: &'a str,
        "model" => model: &'a str,
        "compactionId" => compaction: Option<&'a str>,
    }

    struct Block {
        "type" => kind: &'a str,
        "text" => text: Json<'a>,
        "id" => id: Option<&'a str>,
        "name" => name: Option<&'a str>,
        "arguments" => arguments: Json<'a>,
    }

    struct Usage {
        "inputTokens" => input: Option<u64>,
        "cacheWriteTokens" => cache_write: u64,
        "cacheReadTokens" => cache_read: u64,
        "outputTokens" => output: u64,
    }

    /// One message of the model's context.
    struct Node {
        "type" => kind: &'a str,
        "message" => message: Body<'a>,
    }

    struct Meta {
        "operation" => operation: &'a str,
    }
}

impl Event<'_> {
    /// Pi's header has the same type, and `timestamp` in place of `createdAt`.
    pub fn is_header(&self) -> bool {
        self.kind == "session" && self.created.as_number().is_some()
    }
}
