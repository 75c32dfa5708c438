//! The fields of a rollout's line that summa reads.

use crate::hosts::json::{Json, wire};

wire! {
    struct Row {
        "type" => kind: Json<'a>,
        "timestamp" => timestamp: Json<'a>,
        "ordinal" => ordinal: Option<u64>,
        "payload" => payload: Json<'a>,
        "metadata" => metadata: Metadata<'a>,
        "record_type" => record_type: &'a str,
    }

    struct Metadata {
        "compaction_output" => is_compaction_output: bool,
    }

    struct Header {
        "id" => thread: Option<&'a str>,
        "session_id" => root_session: &'a str,
        "cwd" => folder: &'a str,
        "git" => git: Git<'a>,
        "source" => source: Json<'a>,
        "parent_thread_id" => parent: &'a str,
        "forked_from_id" => forked_from: Json<'a>,
        "history_base" => history_base: HistoryBase<'a>,
        "subagent_history_start_ordinal" => own_from: u64,
    }

    struct Git {
        "branch" => branch: &'a str,
    }

    struct HistoryBase {
        "end_ordinal_exclusive" => end: Option<u64>,
    }

    /// An item of the model's context, or the payload of another row that is not an event.
    struct Item {
        "type" => kind: Option<&'a str>,
        "id" => id: Option<&'a str>,
        "call_id" => call_id: Option<&'a str>,
        "role" => role: Option<&'a str>,
        "phase" => phase: &'a str,
        "content" => content: Json<'a>,
        "summary" => summary: Json<'a>,
        "name" => name: Option<&'a str>,
        "namespace" => namespace: &'a str,
        "arguments" => arguments: Json<'a>,
        "input" => input: Json<'a>,
        "action" => action: Json<'a>,
        "revised_prompt" => revised_prompt: Json<'a>,
        "output" => output: Json<'a>,
        "tools" => tools: Json<'a>,
        "author" => author: Json<'a>,
        "recipient" => recipient: Json<'a>,
        "internal_chat_message_metadata_passthrough" => details: Details<'a>,
        /// A compaction's summary, or an error's text.
        "message" => message: Option<&'a str>,
        /// What was said aloud.
        "text" => text: Option<&'a str>,
        "turn_id" => turn: &'a str,
        "model" => model: &'a str,
        "cwd" => folder: &'a str,
    }

    struct Details {
        "turn_id" => turn: Option<&'a str>,
        /// What each block of the content is.
        "content_item_kinds" => labels: Json<'a>,
    }

    struct Event {
        "item" => item: Json<'a>,
        "info" => info: TokenCount<'a>,
        "thread_name" => thread_name: &'a str,
        "num_turns" => turns: Option<u64>,
    }

    struct TokenCount {
        "last_token_usage" => last: Usage<'a>,
    }

    struct Usage {
        /// It includes the two that follow.
        "input_tokens" => input: Option<u64>,
        "cached_input_tokens" => cache_read: u64,
        "cache_write_input_tokens" => cache_write: u64,
        "output_tokens" => output: u64,
        "total_tokens" => total: Option<u64>,
    }

    /// The report of a call's end.
    struct Finished {
        "type" => kind: &'a str,
        "id" => id: Option<&'a str>,
        "call_id" => call_id: Option<&'a str>,
        "status" => status: &'a str,
        "command" => command: Json<'a>,
        "aggregated_output" => output: Json<'a>,
        "exit_code" => exit_code: Option<i32>,
        "changes" => changes: Json<'a>,
        "stdout" => stdout: Json<'a>,
        "stderr" => stderr: Json<'a>,
        "invocation" => invocation: Json<'a>,
        "result" => result: Json<'a>,
        "error" => error: Json<'a>,
    }
}

impl<'a> Row<'a> {
    /// The earliest format has no envelope, so there the row is its own payload.
    pub fn payload(&self) -> Json<'a> {
        self.payload.or(self.json)
    }

    pub fn header(&self) -> Option<Header<'a>> {
        let is_bare_header = || {
            let has_texts = self.json.get("id").as_str().is_some() && self.timestamp.as_str().is_some();
            !self.kind.exists() && has_texts && self.json.get("instructions").exists()
        };
        if self.kind.as_str() == Some("session_meta") {
            return self.payload.exists().then(|| self.payload.read());
        }
        is_bare_header().then(|| self.json.read())
    }
}
