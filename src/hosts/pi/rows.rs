//! Translates one entry of a session file. The file is a tree: each entry names its parent.

use serde_json::{Value, json};

use super::wire::{Block, Body, Row};
use crate::hosts::json::{self, Json, owned};
use crate::hosts::store::Memory;
use crate::model::{
    Action, Directive, Key, Message, Note, Part, Refuser, RequestUsage, Rewind, Standing, Time, ToolCall,
    ToolResult,
};

const FILE_OPENING: &str = "<file name=\"";
const SKILL_OPENING: &str = "<skill name=\"";

pub fn translate(entry: &Row, memory: &mut Memory) -> Message {
    let mut message = json::dated(entry.timestamp, "timestamp");
    message.require(entry.timestamp.exists(), "timestamp");
    if entry.kind.as_str() == Some("session") {
        return Message { source_key: Some(format!("session {}", entry.timestamp)), ..message };
    }
    if read_contents(entry, &mut message).is_none() {
        message.standing = Standing::NotUnderstood;
    }
    message.id = entry.id.and_then(owned);
    // An entry of an unknown type still has its place in the tree.
    if let Some(last) = message.id.clone().and_then(|id| memory.insert("last".into(), id)) {
        message.require(entry.parent.exists(), "parentId");
        message.rewind = match entry.parent.as_str() {
            Some(parent) => (parent != last).then(|| Rewind::After(parent.to_owned())),
            None => (entry.parent.exists() && entry.parent.is_null()).then_some(Rewind::Start),
        };
    }
    let key = lasting_key(entry);
    // Only the times that format 1 could read count here, because keys must not change.
    let is_dated =
        entry.timestamp.as_number().is_some() || entry.timestamp.as_str().and_then(Time::iso).is_some();
    message.identity = (is_dated && !message.parts.is_empty()).then(|| key.clone());
    message.source_key = (is_dated || message.standing != Standing::NotUnderstood).then_some(key);
    message
}

/// A key that stays the same in a fork's copy, and after Pi rewrites an old file and gives every entry a new random
/// id.
fn lasting_key(entry: &Row) -> String {
    let body = &entry.message;
    let text = Key::of(&*body.content.or(entry.summary).text());
    format!("{} {} {} {} {text}", entry.kind, entry.timestamp, body.timestamp, body.call_id)
}

/// `None` for an unknown type.
fn read_contents(entry: &Row, message: &mut Message) -> Option<()> {
    match entry.kind.as_str()? {
        "message" => return read_chat(&entry.message, message),
        "compaction" => {
            message.require(entry.summary.exists(), "summary");
            message.parts.extend(entry.summary.string().map(Part::Summary));
            message.notes.push(Note::Compacted);
        }
        // It tells of a branch that was left, so it must not pass for a summary of the conversation so far.
        "branch_summary" => {
            message.require(entry.summary.exists(), "summary");
            message.parts.extend(entry.summary.string().map(Part::System));
        }
        "custom_message" => {
            json::check_content(message, entry.content, "content");
            message.parts.extend(notice(&entry.content.text()));
        }
        "session_info" => message.notes.extend(owned(entry.name).map(Note::Title)),
        "model_change" | "thinking_level_change" | "context_edit" | "custom" | "usage" | "label" => {}
        _ => return None,
    }
    Some(())
}

fn read_chat(body: &Body, message: &mut Message) -> Option<()> {
    message.require(body.role.is_some(), "message.role");
    if matches!(body.role?, "user" | "assistant" | "toolResult") {
        json::check_content(message, body.content, "message.content");
    }
    match body.role? {
        "user" => prompt(&body.content.text(), message),
        "assistant" => reply(body, message),
        "toolResult" => results(body, message),
        "custom" | "hookMessage" => message.parts.extend(notice(&body.content.text())),
        // With `!!` the user keeps a command from the model, so no lookup may show it either.
        "bashExecution" => {
            message.parts.extend((!body.is_private).then(|| Part::System(user_command(body))));
            message.uncalled.push(Action::Shell { command: body.command.text().into() });
        }
        "system" => {}
        _ => return None,
    }
    Some(())
}

fn notice(text: &str) -> Option<Part> {
    owned(text).map(Part::System)
}

/// Pi puts the text of a skill or of `@files` in front of what was typed.
fn prompt(text: &str, message: &mut Message) {
    let mut typed = text;
    while let Some((_, rest)) = [(SKILL_OPENING, "</skill>"), (FILE_OPENING, "</file>")]
        .iter()
        .find_map(|(opening, closing)| typed.strip_prefix(opening)?.split_once(closing))
    {
        typed = rest.trim_start();
    }
    let attached = text[..text.len() - typed.len()].trim_end();
    message.parts.extend(owned(typed).map(Part::User).into_iter().chain(notice(attached)));
    // Piped input comes before the files, and a file may hold the closing tag, so the whole prompt is searched.
    message.attach(text.split(FILE_OPENING).skip(1).filter_map(|rest| owned(rest.split_once("\">")?.0)));
    message.directive = attached.starts_with(SKILL_OPENING).then_some(Directive::Instructions);
}

fn reply(body: &Body, message: &mut Message) {
    for block in body.content.blocks().map(Json::read::<Block>) {
        let part = match block.kind {
            "thinking" => Part::Thinking(block.thinking.text().into()),
            "toolCall" => {
                message.require(block.id.exists(), "a tool call's id");
                message.require(block.name.is_some(), "a tool call's name");
                message.require(block.arguments.exists(), "a tool call's arguments");
                Part::Call(call_of(&block))
            }
            _ => Part::Assistant(block.json.text().into()),
        };
        if !part.text().is_empty() {
            message.push(part);
        }
    }
    message.parts.extend(notice(body.error));
    let usage = &body.usage;
    message.require(usage.input.is_some() || usage.total > 0 || usage.json.is_null(), "usage.input");
    message.notes.extend((usage.total > 0).then_some(Note::ContextTokens(usage.total)));
    message.push_request(RequestUsage {
        id: None,
        model: owned(body.model),
        uncached_input: usage.input.unwrap_or(0),
        cache_write: usage.cache_write,
        cache_read: usage.cache_read,
        output: usage.output,
        cache_seconds: (usage.cache_write_for_an_hour > 0).then_some(3600),
    });
}

/// A script's result also lists the calls that it made. Those that changed files are kept, for the session's events.
fn results(body: &Body, message: &mut Message) {
    message.require(body.call_id.exists(), "toolCallId");
    message.parts.push(Part::Result(result(body)));
    for nested in body.nested.get("calls").items().map(Json::read::<Block>) {
        if nested.status == "ok" && matches!(nested.name, Some("edit" | "write")) {
            let path = json!({"path": nested.arguments.get("path")});
            let call = json::view(&path, |arguments| call_of(&Block { arguments, ..nested }));
            let result = ToolResult { call_id: call.id.clone(), ..ToolResult::default() };
            message.parts.extend([Part::Call(call), Part::Result(result)]);
        }
    }
}

fn result(body: &Body) -> ToolResult {
    let (text, failed) = (body.content.text(), body.is_error);
    let status = text.lines().next_back().filter(|_| failed).unwrap_or_default();
    // Pi never asks for permission itself. An extension that blocks a call gives its own reason, and these are the
    // usual ones.
    let refused_by = match &*text {
        "Blocked by user" if failed => Some(Refuser::User),
        "Tool execution was blocked" | "Tool execution was blocked by an extension" if failed => {
            Some(Refuser::Rule)
        }
        _ => None,
    };
    let stated_code = status.strip_prefix("Command exited with code ").and_then(|code| code.parse().ok());
    ToolResult {
        call_id: body.call_id.text().into(),
        failed,
        refused_by,
        unfinished: matches!(status, "Command aborted" | "Operation aborted"),
        exit_code: stated_code.or((!failed && matches!(body.tool, "bash" | "powershell")).then_some(0)),
        text: text.into(),
        ..ToolResult::default()
    }
}

fn user_command(body: &Body) -> String {
    let status = body.exit_code.filter(|code| *code != 0).map(|code| format!(" (exit code {code})"));
    format!("The user ran `{}`{}:\n{}", body.command.text(), status.unwrap_or_default(), body.output.text())
}

/// For a call that a hook reports.
pub fn call(id: &str, name: &str, arguments: &Value) -> ToolCall {
    json::view(&json!({"id": id, "name": name, "arguments": arguments}), |block| call_of(&block.read()))
}

fn call_of(block: &Block) -> ToolCall {
    let name = block.name.unwrap_or("tool");
    json::call(&block.id.text(), name, block.arguments, action(name, block.arguments).unwrap_or_default())
}

fn action(name: &str, arguments: Json) -> Option<Action> {
    let path = || arguments.get("path").string();
    Some(match name {
        "bash" | "powershell" => Action::Shell { command: arguments.get("command").string()? },
        "read" => Action::Read {
            path: path()?,
            ranged: !(arguments.get("offset").is_null() && arguments.get("limit").is_null()),
        },
        "grep" => Action::Search { pattern: arguments.get("pattern").string()? },
        "write" => Action::Write { path: path()? },
        "edit" => Action::Change { edited: vec![path()?], created: Vec::new() },
        _ => return None,
    })
}
