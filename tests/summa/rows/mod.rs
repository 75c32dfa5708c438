//! What each host's rows mean, straight from the parsers.

mod import;
mod keys;
mod outcomes;
mod speakers;

use serde_json::{Value, json};
use summa::hosts::{self, store::Memory};
use summa::model::{Message, Note, RequestUsage};

/// The message of the last row.
fn parse(host: &str, rows: &[Value]) -> Message {
    let mut memory = Memory::new();
    let messages = rows.iter().map(|row| hosts::parse(host, row.to_string().as_bytes(), &mut memory));
    messages.reduce(|_, later| later).unwrap()
}

fn with(mut row: Value, more: Value) -> Value {
    row.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    row
}

const TIME: &str = "2026-02-01T10:00:00Z";

fn claude(role: &str, content: impl Into<Value>, more: Value) -> Value {
    let message = json!({"content": content.into()});
    with(
        json!({"type": role, "uuid": "u", "timestamp": TIME, "version": "2.1.300", "message": message}),
        more,
    )
}

fn claude_result(text: &str, is_error: bool, more: Value) -> Value {
    claude(
        "user",
        json!([{"type": "tool_result", "tool_use_id": "t", "content": text, "is_error": is_error}]),
        more,
    )
}

fn codex(kind: &str, payload: Value) -> Value {
    json!({"timestamp": TIME, "type": kind, "payload": payload})
}

fn codex_result(text: &str) -> Value {
    codex("response_item", json!({"type": "function_call_output", "call_id": "c", "output": text}))
}

fn pi(message: Value) -> Value {
    json!({"type": "message", "timestamp": TIME, "message": message})
}

fn dsh(kind: &str, data: Value) -> Value {
    json!({"type": kind, "time": 1_770_000_000_000_u64, "data": data})
}

fn dsh_result(text: &str, is_error: bool) -> Value {
    dsh(
        "tool/result",
        json!({"message": {"id": "r", "toolCallId": "c", "content": text, "isError": is_error}}),
    )
}

fn opencode(kind: &str, more: Value) -> Value {
    with(json!({"type": kind, "time": {"created": 1_770_000_000_000_u64}}), more)
}

fn hermes_result(tool: &str, answer: Value) -> Value {
    json!({"role": "tool", "tool_name": tool, "tool_call_id": "c", "content": answer.to_string()})
}

#[test]
fn usage_is_the_same_in_every_host() {
    let claude_usage = json!({
        "input_tokens": 1, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 300, "output_tokens": 4,
        "cache_creation": {"ephemeral_1h_input_tokens": 20},
    });
    let codex_usage = json!({"input_tokens": 321, "cache_write_input_tokens": 20, "cached_input_tokens": 300, "output_tokens": 4});
    let pi_usage = json!({"input": 1, "cacheWrite": 20, "cacheRead": 300, "output": 4});
    let dsh_usage =
        json!({"inputTokens": 1, "cacheWriteTokens": 20, "cacheReadTokens": 300, "outputTokens": 4});
    let claude_reply = json!({"message": {"model": "m", "content": "Hi.", "usage": claude_usage}});
    let codex_count = json!({"type": "token_count", "info": {"last_token_usage": codex_usage}});
    let dsh_reply = json!({"message": {"content": [], "source": {"model": "m"}}, "usage": dsh_usage});
    for (host, rows, cache_seconds) in [
        ("claude-code", vec![claude("assistant", "", claude_reply)], Some(3600)),
        ("codex", vec![codex("turn_context", json!({"model": "m"})), codex("event_msg", codex_count)], None),
        ("pi", vec![pi(json!({"role": "assistant", "content": [], "model": "m", "usage": pi_usage}))], None),
        ("dsh", vec![dsh("assistant/message", dsh_reply)], None),
    ] {
        let Some(Note::Request(usage)) = parse(host, &rows).notes.pop() else {
            panic!("{host} has no usage")
        };
        let (id, model) = (usage.id.clone(), Some("m".into()));
        let expected = RequestUsage {
            id,
            model,
            uncached_input: 1,
            cache_write: 20,
            cache_read: 300,
            output: 4,
            cache_seconds,
        };
        assert_eq!(usage, expected, "{host}");
    }
}

#[test]
fn a_renamed_field_is_named() {
    let call = json!([{"type": "tool_use", "id": "t", "name": "Bash", "input": {}}]);
    let prompt = json!({"content": [{"type": "text", "text": "Go."}], "source": {"kind": "user"}});
    for (host, row, fields) in [
        (
            "claude-code",
            claude_result("ok", false, json!({})),
            &["uuid", "timestamp", "content", "tool_use_id"][..],
        ),
        ("claude-code", claude("assistant", call, json!({})), &["id", "name", "input"]),
        ("codex", codex_result("ok"), &["timestamp", "call_id", "output"]),
        (
            "pi",
            pi(json!({"role": "toolResult", "toolCallId": "c", "content": "ok"})),
            &["role", "toolCallId", "content"],
        ),
        ("dsh", with(dsh("user/message", prompt), json!({"seq": 1})), &["time", "content", "text", "kind"]),
        ("dsh", dsh("working-directory/change", json!({"cwd": "/a"})), &["cwd"]),
        ("hermes", hermes_result("terminal", json!({})), &["tool_call_id"]),
        (
            "hermes",
            json!({"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "terminal", "arguments": "{}"}}]}),
            &["name", "arguments"],
        ),
        (
            "opencode",
            opencode(
                "assistant",
                json!({"content": [{"type": "reasoning", "text": "Hm."},
                {"type": "tool", "id": "c", "name": "shell", "state": {"input": {}}}]}),
            ),
            &["content", "text", "id", "name", "state", "input"],
        ),
        (
            "opencode",
            opencode(
                "tool_result",
                json!({"tool": {"id": "c", "state": {"status": "error", "error": {"message": "No."}}}}),
            ),
            &["status", "error"],
        ),
        ("opencode", opencode("shell", json!({"command": "ls", "status": "exited"})), &["command", "status"]),
        (
            "opencode",
            opencode("location-switched", json!({"location": {"directory": "/a"}})),
            &["location", "directory"],
        ),
        ("plain", json!({"role": "user", "content": "Go."}), &["role", "content"]),
    ] {
        assert!(parse(host, std::slice::from_ref(&row)).is_understood(), "{row}");
        for field in fields {
            let renamed = row.to_string().replace(&format!("\"{field}\":"), "\"renamed\":");
            let unread = hosts::parse(host, renamed.as_bytes(), &mut Memory::new()).unread;
            assert!(unread.is_some_and(|unread| unread.contains(field)), "{renamed}: {unread:?}");
        }
    }
    let undated = parse("plain", &[json!({"role": "user", "content": "Go.", "timestamp": "at noon"})]);
    assert_eq!((undated.unread, undated.parts.len()), (Some("timestamp"), 1));
}

#[test]
fn newer_kinds_of_row_are_understood() {
    for kind in ["relocated", "derived-from", "memory-mode"] {
        assert!(parse("claude-code", &[json!({"type": kind})]).is_understood(), "{kind}");
    }
    let link = parse("claude-code", &[json!({"type": "pr-link", "prUrl": "https://example.com/pull/7"})]);
    assert_eq!(link.notes, [Note::PullRequest("https://example.com/pull/7".into())]);
    for row in [
        codex("realtime_item", json!({"type": "transcript_segment", "role": "user", "text": "Ship it"})),
        codex(
            "inter_agent_communication",
            json!({"author": "/root/a", "recipient": "/root", "content": "Ship it"}),
        ),
    ] {
        let message = parse("codex", &[row]);
        assert!(message.is_understood() && message.parts[0].text().ends_with("Ship it"));
        assert_eq!(message.source_key, None);
    }
}
