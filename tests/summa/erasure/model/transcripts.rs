//! Writes the model's conversations as each host would.

use std::path::PathBuf;

use rusqlite::{Connection, params};
use serde_json::{Value, json};
use summa::model::Kind;

use super::{Conversation, Message};
use crate::harness::Home;

const FIRST_SECOND: usize = 1_767_600_000;

const HERMES_TABLES: &str = "
    CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, source TEXT, model_config TEXT,
        parent_session_id TEXT, started_at REAL, ended_at REAL, end_reason TEXT, cwd TEXT, title TEXT);
    CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, session_id TEXT, role TEXT, content TEXT,
        tool_call_id TEXT, tool_calls TEXT, timestamp REAL, active INTEGER DEFAULT 1, compacted INTEGER DEFAULT 0);";

const OPENCODE_TABLES: &str = "
    CREATE TABLE IF NOT EXISTS session_v2 (id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT, title TEXT,
        time_created INTEGER);
    CREATE TABLE IF NOT EXISTS session_message (id TEXT PRIMARY KEY, session_id TEXT, type TEXT, seq INTEGER, data TEXT);";

pub fn session(conversation: usize) -> String {
    format!("0199aaaa-0000-7000-8000-{conversation:012}")
}

/// When the message with this number was said.
fn second(message: usize) -> usize {
    FIRST_SECOND + 10 * (message + 1)
}

fn iso(second: usize) -> String {
    jiff::Timestamp::from_second(second as i64).unwrap().to_string()
}

/// Writes the conversation as far as it has come, and returns its file.
pub fn write(home: &Home, format: &str, conversation: &Conversation, messages: &[Message]) -> PathBuf {
    let said = conversation.messages.iter().map(|number| &messages[*number]);
    match format {
        "hermes" => return write_hermes(home, conversation, said),
        "opencode" => return write_opencode(home, conversation, messages),
        _ => {}
    }
    let (session, folder, start) = (session(conversation.number), &home.project, iso(FIRST_SECOND));
    let (name, header) = match format {
        "codex" => (
            format!("rollout-2026-01-05T10-00-00-{session}.jsonl"),
            json!({"timestamp": start, "type": "session_meta", "payload": {"id": session, "cwd": folder}}),
        ),
        "pi" => (
            format!("{session}.jsonl"),
            json!({"type": "session", "version": 3, "id": session, "timestamp": start, "cwd": folder}),
        ),
        "dsh" => (
            format!("{session}/session.v2.jsonl"),
            json!({"type": "session", "version": 2, "id": session, "createdAt": FIRST_SECOND * 1000, "cwd": folder}),
        ),
        _ => (format!("{session}.jsonl"), Value::Null),
    };
    let (mut rows, mut parent) = (vec![header], None);
    for message in said {
        rows.extend(match format {
            "claude-code" => claude_code(message, parent, &session, home),
            // A fork gives the items that it copies new times.
            "codex" => codex(message, &iso(second(message.number) + 86_400 * conversation.number)),
            "pi" => vec![pi(message, parent)],
            "dsh" => vec![dsh(message)],
            _ => vec![openai(message, json!(iso(second(message.number))))],
        });
        parent = Some(message.id());
    }
    let lines = rows.iter().filter(|row| !row.is_null()).map(|row| format!("{row}\n"));
    home.write(home.root.join(name), lines.collect::<String>())
}

/// A prompt is written twice, when it is queued and when it is delivered, and an attachment comes before both.
fn claude_code(message: &Message, parent: Option<String>, session: &str, home: &Home) -> Vec<Value> {
    let (text, call, time) = (message.text(), &message.call_id, iso(second(message.number)));
    let (role, content) = match message.kind {
        Kind::User => ("user", json!(text)),
        Kind::ToolCall => (
            "assistant",
            json!([{"type": "tool_use", "id": call, "name": "Bash", "input": {"command": text}}]),
        ),
        Kind::ToolResult => ("user", json!([{"type": "tool_result", "tool_use_id": call, "content": text}])),
        _ => ("assistant", json!([{"type": "text", "text": text}])),
    };
    let queued = json!({"type": "queue-operation", "operation": "enqueue", "timestamp": time, "sessionId": session, "content": text});
    let (mut rows, mut parent) = (Vec::new(), parent);
    if message.kind == Kind::User {
        let id = format!("attached-{}", message.id());
        rows.push(json!({"type": "attachment", "uuid": id, "parentUuid": parent, "sessionId": session,
            "cwd": home.project, "timestamp": time, "attachment": {"type": "skill_listing"}}));
        rows.push(queued);
        parent = Some(id);
    }
    rows.push(
        json!({"type": role, "uuid": message.id(), "parentUuid": parent, "sessionId": session, "cwd": home.project,
            "version": "2.1.358", "timestamp": time, "message": {"id": message.id(), "role": role, "content": content}}),
    );
    rows
}

/// Its messages have no ids, so they are known by their turn and their place in it.
fn codex(message: &Message, time: &str) -> Vec<Value> {
    let (text, call) = (message.text(), &message.call_id);
    let item = match message.kind {
        Kind::User => {
            json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]})
        }
        Kind::ToolCall => json!({"type": "function_call", "name": "exec_command", "call_id": call,
            "arguments": json!({"cmd": text}).to_string()}),
        Kind::ToolResult => json!({"type": "function_call_output", "call_id": call, "output": text}),
        _ => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
    };
    let start = json!({"timestamp": time, "type": "event_msg", "payload": {"type": "task_started", "turn_id": message.id()}});
    vec![
        if message.kind == Kind::User { start } else { Value::Null },
        json!({"timestamp": time, "type": "response_item", "payload": item}),
    ]
}

fn pi(message: &Message, parent: Option<String>) -> Value {
    let (blocks, call) = (json!([{"type": "text", "text": message.text()}]), &message.call_id);
    let body = match message.kind {
        Kind::User => json!({"role": "user", "content": blocks}),
        Kind::ToolCall => json!({"role": "assistant", "content":
            [{"type": "toolCall", "id": call, "name": "bash", "arguments": {"command": message.text()}}]}),
        Kind::ToolResult => {
            json!({"role": "toolResult", "toolCallId": call, "toolName": "bash", "content": blocks})
        }
        _ => json!({"role": "assistant", "content": blocks}),
    };
    json!({"type": "message", "id": message.id(), "parentId": parent, "timestamp": iso(second(message.number)), "message": body})
}

fn dsh(message: &Message) -> Value {
    let (id, call) = (message.id(), &message.call_id);
    let blocks = json!([{"type": "text", "text": message.text()}]);
    let (kind, data) = match message.kind {
        Kind::User => {
            ("user/message", json!({"id": id, "role": "user", "source": {"kind": "user"}, "content": blocks}))
        }
        Kind::ToolCall => (
            "assistant/message",
            json!({"message": {"id": id, "content": [{"type": "tool-call", "id": call,
            "name": "bash", "arguments": json!({"command": message.text()}).to_string()}]}}),
        ),
        Kind::ToolResult => {
            ("tool/result", json!({"message": {"id": id, "toolCallId": call, "content": blocks}}))
        }
        _ => ("assistant/message", json!({"message": {"id": id, "content": blocks}})),
    };
    json!({"type": kind, "time": second(message.number) * 1000, "data": data})
}

/// The shape of both plain JSON Lines and Hermes' columns.
fn openai(message: &Message, time: Value) -> Value {
    let (text, call) = (message.text(), &message.call_id);
    let mut row = match message.kind {
        Kind::User => json!({"role": "user", "content": text}),
        Kind::ToolCall => {
            json!({"role": "assistant", "content": "", "tool_calls": [{"id": call, "type": "function",
            "function": {"name": "terminal", "arguments": json!({"command": text}).to_string()}}]})
        }
        Kind::ToolResult => json!({"role": "tool", "tool_call_id": call, "content": text}),
        _ => json!({"role": "assistant", "content": text}),
    };
    row["timestamp"] = time;
    row
}

/// A branch begins with unmarked copies of its parent's messages, whose times are a microsecond apart.
fn write_hermes<'a>(
    home: &Home,
    conversation: &Conversation,
    said: impl Iterator<Item = &'a Message>,
) -> PathBuf {
    let (path, id) = (home.root.join("state.db"), session(conversation.number));
    let database = Connection::open(&path).unwrap();
    database.execute_batch(&format!("PRAGMA synchronous = OFF; {HERMES_TABLES}")).unwrap();
    let (parent, started) = (conversation.parent.map(session), second(conversation.first_own) as f64 - 5.0);
    database
        .execute(
            "INSERT OR IGNORE INTO sessions (id, source, model_config, parent_session_id, started_at, cwd)
            VALUES (?, 'cli', ?, ?, ?, ?)",
            params![
                id,
                json!({"_branched_from": parent}).to_string(),
                parent,
                started,
                home.project.to_str()
            ],
        )
        .unwrap();
    let written: u32 = database
        .query_row("SELECT count(*) FROM messages WHERE session_id = ?", [&id], |row| row.get(0))
        .unwrap();
    for (place, message) in said.enumerate().skip(written as usize) {
        let is_copy = message.said_in != conversation.number;
        let time = if is_copy { started + place as f64 / 1e6 } else { second(message.number) as f64 };
        let row = openai(message, Value::Null);
        let calls = row.get("tool_calls").map(Value::to_string);
        database
            .execute(
                "INSERT INTO messages (session_id, role, content, tool_call_id, tool_calls, timestamp)
                VALUES (?, ?, ?, ?, ?, ?)",
                params![
                    id,
                    row["role"].as_str(),
                    row["content"].as_str(),
                    row["tool_call_id"].as_str(),
                    calls,
                    time
                ],
            )
            .unwrap();
    }
    path
}

/// A call and its result are one message, and a fork's copies get new ids.
fn write_opencode(home: &Home, conversation: &Conversation, messages: &[Message]) -> PathBuf {
    let (path, id) = (home.root.join(".local/share/opencode/opencode.db"), session(conversation.number));
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let database = Connection::open(&path).unwrap();
    database.execute_batch(&format!("PRAGMA synchronous = OFF; {OPENCODE_TABLES}")).unwrap();
    let opening = params![id, home.project.to_str(), second(conversation.first_own) as i64 * 1000];
    database.execute("INSERT OR IGNORE INTO session_v2 VALUES (?, NULL, ?, NULL, ?)", opening).unwrap();
    for (seq, message) in (1_i64..).zip(conversation.messages.iter().map(|number| &messages[*number])) {
        let blocks = json!([{"type": "text", "text": message.text()}]);
        let (kind, mut data) = match message.kind {
            Kind::User => ("user", json!({"text": message.text()})),
            Kind::ToolCall => continue,
            Kind::ToolResult => {
                let input = json!({"command": messages[message.partner.unwrap()].text()});
                let state = json!({"status": "completed", "input": input, "content": blocks});
                (
                    "assistant",
                    json!({"content": [{"type": "tool", "id": message.call_id, "name": "shell", "state": state}]}),
                )
            }
            _ => ("assistant", json!({"content": blocks})),
        };
        let time = second(message.number) * 1000;
        data["time"] = json!({"created": time, "completed": time});
        let values = params![format!("msg_{}_{seq}", conversation.number), id, kind, seq, data.to_string()];
        database.execute("INSERT OR IGNORE INTO session_message VALUES (?, ?, ?, ?, ?)", values).unwrap();
    }
    path
}
