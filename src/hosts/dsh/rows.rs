//! What each event in a dsh log means, in formats 0 to 4.

use serde_json::Value;

use super::tools;
use crate::hosts::json::{self, content_text, string};
use crate::model::{Message, Note, Part, Standing, ToolResult};

/// Events that say nothing new about the conversation. One that ends in `/` stands for its whole family.
const BOOKKEEPING: [&str; 37] = [
    "agent-preset/",
    "agent/inbox/spliced",
    "approval/",
    "assistant/attempt",
    "assistant/chunk",
    "compaction/",
    "deliverables/",
    "feedback/",
    "goal/",
    "hook/",
    "image/",
    "job/",
    "llm/",
    "model/",
    "permission/",
    "plan/",
    "reasoning-chunks",
    "request/",
    "sandbox/",
    "schedule/",
    "session-log-deepseek/",
    "session/end-seed",
    "session/title-llm-request",
    "step/",
    "subagent/",
    "team/",
    "text-chunks",
    "todo/",
    "tool-call-chunks",
    "tool-workflow/",
    "tool/call",
    "tool/code-dispatch-start",
    "tool/ptc-dispatch-start",
    "turn/",
    "web/",
    "working-directory/",
    "workspace/",
];

pub fn translate(row: &Value) -> Message {
    let (kind, data) = (row["type"].as_str().unwrap_or_default(), &row["data"]);
    // A migration renumbers `seq` and reshapes `data`, but keeps times and message ids.
    let time = row.get("time").or(row.get("createdAt"));
    let source_key = time.map(|time| format!("{kind} {time}"));
    let base = Message { time: time.and_then(json::time), source_key, ..Message::default() };
    // A fork repeats these events too, and they have no message id to be recognised by.
    let event = |parts, name: &Value| Message {
        parts,
        identity: Some(format!("{kind} {name} {}", row["time"])),
        ..base.clone()
    };
    match kind {
        "session" => base,
        // Only the first few words of the request.
        "session/title" if data["source"]["kind"] == "fallback" => base,
        "session/title" => Message { notes: Vec::from_iter(string(&data["title"]).map(Note::Title)), ..base },
        "user/message" => message(kind, data, row, base),
        "assistant/message" | "tool/result" | "system/message" | "developer/message" => {
            message(kind, &data["message"], row, base)
        }
        "compaction/summary" => Message {
            parts: vec![Part::Summary(content_text(&data["summary"]))],
            identity: string(&data["compactionId"]),
            notes: vec![Note::Compacted],
            ..base
        },
        "command/run" => event(vec![command(data)], &data["commandId"]),
        "command/done" => event(Vec::from_iter(string(&data["text"]).map(Part::System)), &data["commandId"]),
        "turn/end" if data["reason"]["kind"] == "error" => {
            event(vec![Part::System(format!("The turn failed: {}", data["reason"]))], &data["turn"])
        }
        "tool/ptc-dispatch" | "tool/code-dispatch" => {
            let (id, name) = (&data["subCallId"], &data["name"]);
            let parts = vec![call(id, name, &data["arguments"]), result(id, data, &data["meta"])];
            Message { unseen: true, ..event(parts, id) }
        }
        _ if is_bookkeeping(kind) => base,
        _ => Message { standing: Standing::NotUnderstood, ..base },
    }
}

fn is_bookkeeping(kind: &str) -> bool {
    BOOKKEEPING.iter().any(|known| kind == *known || known.ends_with('/') && kind.starts_with(known))
}

fn message(kind: &str, message: &Value, row: &Value, base: Message) -> Message {
    if message.get("content").is_none() {
        return Message { standing: Standing::NotUnderstood, ..base };
    }
    let (id, source) = (string(&message["id"]), &message["source"]);
    let replaces = row["surfaceOp"]["op"] == "replace";
    let base = Message {
        source_key: id.as_ref().map(|id| format!("{kind} {id} {replaces}")).or(base.source_key),
        identity: id.clone(),
        id,
        ..base
    };
    let text = || content_text(&message["content"]);
    match kind {
        // The checkpoint wraps the summary that `compaction/summary` has just given.
        "user/message" if source["compactionId"].is_string() => Message {
            parts: vec![Part::Summary(text())],
            standing: Standing::Copy,
            identity: string(&source["compactionId"]),
            ..base
        },
        "user/message" if source["kind"] == "user" => Message { parts: vec![Part::User(text())], ..base },
        "assistant/message" => Message {
            parts: assistant_parts(message),
            notes: Vec::from_iter(context_tokens(&row["data"]["usage"]).map(Note::ContextTokens)),
            ..base
        },
        // Pruning repeats a result, shorter, under the same id.
        "tool/result" if replaces => {
            Message { parts: result_parts(message, &Value::Null), standing: Standing::Copy, id: None, ..base }
        }
        "tool/result" => Message { parts: result_parts(message, &row["data"]["meta"]), ..base },
        "system/message" if source["kind"] == "system-prompt" => base,
        _ => Message { parts: vec![Part::System(text())], ..base },
    }
}

pub fn assistant_parts(message: &Value) -> Vec<Part> {
    let blocks = message["content"].as_array().into_iter().flatten();
    let parts = blocks.map(|block| match block["type"].as_str() {
        Some("tool-call") => call(&block["id"], &block["name"], &block["arguments"]),
        Some("reasoning") => Part::Thinking(content_text(&block["text"])),
        _ => Part::Assistant(content_text(block)),
    });
    parts.filter(|part| !part.text().is_empty()).collect()
}

/// Early formats put a result into a block of a user message.
pub fn result_parts(message: &Value, meta: &Value) -> Vec<Part> {
    let blocks = message["content"].as_array().into_iter().flatten();
    let mut results: Vec<_> = blocks.filter(|block| block["type"] == "tool-result").collect();
    if results.is_empty() {
        results.push(message);
    }
    results.into_iter().map(|holder| result(&holder["toolCallId"], holder, meta)).collect()
}

fn call(id: &Value, name: &Value, arguments: &Value) -> Part {
    let decoded = arguments.as_str().and_then(|text| json::parse(text.as_bytes()));
    let (id, name) = (id.as_str().unwrap_or_default(), name.as_str().unwrap_or_default());
    Part::Call(tools::call(id, name, decoded.as_ref().unwrap_or(arguments)))
}

fn result(call_id: &Value, holder: &Value, meta: &Value) -> Part {
    let text = content_text(&holder["content"]);
    let last_line = text.lines().next_back().unwrap_or_default();
    Part::Result(ToolResult {
        call_id: string(call_id).unwrap_or_default(),
        failed: holder["isError"] == true
            || ["[exit code: ", "[killed by signal: "].iter().any(|mark| last_line.starts_with(mark))
                && last_line != "[exit code: 0]",
        created_file: meta["operation"] == "create" || text.ends_with("\nCreated file\n</content>"),
        text,
        ..ToolResult::default()
    })
}

/// A command with words after it, such as `/goal`, is a request. A bare one only operates the host.
fn command(data: &Value) -> Part {
    let (name, words) = (content_text(&data["name"]), content_text(&data["args"]));
    match words.trim() {
        "" => Part::System(format!("/{name}")),
        words if data["source"]["kind"] == "user" => Part::User(format!("/{name} {words}")),
        words => Part::System(format!("/{name} {words}")),
    }
}

fn context_tokens(usage: &Value) -> Option<u64> {
    ["inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"]
        .into_iter()
        .filter_map(|field| usage[field].as_u64())
        .reduce(u64::saturating_add)
}
