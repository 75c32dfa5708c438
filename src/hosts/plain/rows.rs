//! Translates one message, with the calls and results in it as each vendor writes them.

use super::wire::{Block, Row};
use crate::hosts::json::{self, Json, owned};
use crate::model::{Action, Key, Message, Part, Standing, ToolResult};

const ID_FIELDS: [&str; 6] = ["call_id", "tool_use_id", "tool_call_id", "toolCallId", "toolUseId", "id"];

pub fn translate(row: &Row) -> Message {
    let mut message = json::dated(row.timestamp.or(row.created_at), "timestamp");
    let role = row.role.unwrap_or_default().trim().to_lowercase();
    if role.is_empty() || !row.has_body() {
        // OpenAI's Responses format gives calls, results and reasoning a line each, with no role.
        match tool_or_thought(&row.json.read()) {
            Some(part) => push(part, &mut message),
            None => {
                message.require(!role.is_empty(), "role");
                message.require(row.has_body(), "content");
                message.standing = Standing::NotUnderstood;
            }
        }
        return message;
    }
    let content = if row.content.is_null() { row.parts } else { row.content };
    message.source_key =
        row.content.exists().then(|| format!("{role} {} {}", row.timestamp, Key::of(&*row.content.text())));
    message.parts.extend(owned(row.reasoning).or_else(|| owned(row.thinking)).map(Part::Thinking));
    // Neighbouring blocks of text are one part.
    let mut words = String::new();
    for block in content.blocks().map(Json::read::<Block>) {
        if let Some(part) = tool_or_thought(&block) {
            push_words(&role, row, std::mem::take(&mut words), &mut message);
            push(part, &mut message);
            continue;
        }
        let is_file = block.gemini_file.or(block.gemini_file_from_python).is_object();
        let text = if is_file { "[file]".into() } else { block.json.text() };
        words.extend([if words.is_empty() || text.is_empty() { "" } else { "\n" }, &text]);
    }
    words.push_str(row.refusal);
    let calls = row.calls.items().chain(Some(row.only_call).filter(|call| call.is_object()));
    let mut calls: Vec<_> = calls.map(call).collect();
    if words.is_empty() && calls.is_empty() && message.parts.is_empty() {
        message.parts.push(said(&role, row, words));
    } else {
        push_words(&role, row, words, &mut message);
    }
    message.parts.append(&mut calls);
    message
}

fn push(part: Part, message: &mut Message) {
    if matches!(part, Part::Result(_)) || !part.text().is_empty() {
        message.push(part);
    }
}

fn push_words(role: &str, row: &Row, words: String, message: &mut Message) {
    if !words.is_empty() {
        message.push(said(role, row, words));
    }
}

fn said(role: &str, row: &Row, text: String) -> Part {
    match role {
        "user" | "human" => Part::User(text),
        "assistant" | "model" | "ai" => Part::Assistant(text),
        "tool" | "function" => {
            Part::Result(ToolResult { call_id: row.call_id.text().into(), text, ..ToolResult::default() })
        }
        "system" | "developer" => Part::System(text),
        _ => Part::System(format!("{role}: {text}")),
    }
}

/// The block as a call, a result or thinking. `None` for any other block, such as text.
fn tool_or_thought(block: &Block) -> Option<Part> {
    let object = |candidates: [Json<'_>; 3]| candidates.iter().position(|candidate| candidate.is_object());
    let calls = [block.gemini_call, block.gemini_call_from_python, block.bedrock_call];
    let results = [block.gemini_result, block.gemini_result_from_python, block.bedrock_result];
    Some(match block.kind {
        "tool_use" | "server_tool_use" | "mcp_tool_use" | "tool-call" | "function_call"
        | "custom_tool_call" => call(block.json),
        kind if kind.ends_with("tool_result") || kind.ends_with("_call_output") || kind == "tool-result" => {
            result(block.json)
        }
        kind if block.is_thought || matches!(kind, "thinking" | "redacted_thinking" | "reasoning") => {
            Part::Thinking(block.thinking.or(block.text).or(block.summary).text().into())
        }
        _ => object(calls).map(|at| call(calls[at])).or_else(|| Some(result(results[object(results)?])))?,
    })
}

/// The first of these fields that is set.
fn any_of<'a>(object: Json<'a>, fields: &[&str]) -> Json<'a> {
    fields.iter().map(|field| object.get(field)).find(|value| !value.is_null()).unwrap_or_default()
}

fn call(call: Json) -> Part {
    let (id, function) = (any_of(call, &ID_FIELDS).text(), call.get("function").or(call));
    let name = any_of(function, &["name", "toolName"]).as_str().unwrap_or("tool");
    let arguments = any_of(function, &["arguments", "input", "args"]);
    Part::Call(arguments.unpacked(|arguments| json::call(&id, name, arguments, Action::Other)))
}

fn result(result: Json) -> Part {
    Part::Result(ToolResult {
        call_id: any_of(result, &ID_FIELDS).text().into(),
        text: any_of(result, &["content", "output", "response", "result"]).text().into(),
        failed: any_of(result, &["is_error", "isError"]).read()
            || result.get("status").as_str() == Some("error"),
        ..ToolResult::default()
    })
}
