//! Translates a compaction that Hermes offers to summa's context engine.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::copies::{self, MessageTraits};
use super::database::Database;
use super::{carried, rows, tools};
use crate::hosts::event;
use crate::hosts::hook::{ContextMessage, Session, Takeover, TakeoverRequest};
use crate::hosts::json::{content_text, owned};
use crate::text::tokens;

#[derive(Deserialize)]
struct TakeoverEvent<'a> {
    #[serde(borrow)]
    messages: Vec<MessageHead<'a>>,
    host_is_compacting: Option<bool>,
    instructions: Option<&'a str>,
}

/// The fixed fields of a message. Its content varies, and is read as in a row.
#[derive(Deserialize)]
struct MessageHead<'a> {
    role: &'a str,
    tool_call_id: Option<&'a str>,
}

pub fn request(input: &Value, session: &Session) -> Result<TakeoverRequest> {
    let request: TakeoverEvent = event::read("Hermes' compaction", input)?;
    let (prompt, messages) = split_prompt(input).context("the event holds no messages")?;
    let heads = request.messages.iter().skip(prompt.len());
    let store = session.transcript.as_deref().context("the event names no store")?;
    let (ids, obstacle) = match stored_entries(store, &session.id) {
        Ok(entries) => (ids(messages, &entries), None),
        Err(error) => (vec![None; messages.len()], Some(error.to_string())),
    };
    Ok(TakeoverRequest {
        messages: heads
            .zip(messages)
            .zip(ids)
            .map(|((head, message), id)| context_message(head, message, id))
            .collect(),
        host_is_compacting: request.host_is_compacting != Some(false),
        instructions: request.instructions.and_then(owned),
        context_tokens: session.context.context_tokens,
        window_tokens: session.context.window_tokens,
        obstacle,
    })
}

/// The plugin puts `head` before the messages from `keep_from` on.
pub fn reply(input: &Value, takeover: &Takeover, notice: Option<&str>) -> Option<Value> {
    let (prompt, messages) = split_prompt(input)?;
    let mut head = prompt.to_vec();
    let steered = carried::steering(messages.get(..takeover.keep_from)?, &takeover.packet);
    head.push(json!({"role": "user", "content": format!("{}{steered}", takeover.packet)}));
    // Hermes would merge two user messages in a row into one.
    if messages.get(takeover.keep_from).is_some_and(|first| first["role"] == "user") {
        head.push(json!({"role": "assistant", "content": rows::ACKNOWLEDGEMENT}));
    }
    Some(json!({"head": head, "keep_from": prompt.len() + takeover.keep_from, "user_notice": notice}))
}

/// The system prompt, if it came along, and the conversation.
fn split_prompt(input: &Value) -> Option<(&[Value], &[Value])> {
    let messages = input["messages"].as_array()?;
    Some(messages.split_at(messages.iter().take_while(|message| message["role"] == "system").count()))
}

fn stored_entries(store: &Path, session: &str) -> Result<Vec<MessageTraits>> {
    let database = Database::open(store)?;
    let session = database.session(session)?.context("Hermes has not stored this session")?;
    let mut entries = copies::entries(&database, &session)?;
    entries.retain(MessageTraits::is_live);
    Ok(entries)
}

/// Messages in memory carry no row id, so they are matched in order with the live rows.
/// Going forwards, a prompt that is not stored yet cannot be taken for an earlier one with the same words.
fn ids(messages: &[Value], mut entries: &[MessageTraits]) -> Vec<Option<String>> {
    let mut find = |message: &Value| {
        let likeness = rows::likeness(message);
        let at = entries.iter().position(|entry| entry.resembles(likeness))?;
        let id = entries[at].origin.id.clone();
        entries = &entries[at + 1..];
        Some(id)
    };
    messages.iter().map(&mut find).collect()
}

fn context_message(head: &MessageHead, message: &Value, id: Option<String>) -> ContextMessage {
    let calls = tools::calls(message);
    let sent = message.get("api_content").filter(|text| text.is_string()).unwrap_or(&message["content"]);
    let texts = [content_text(sent)];
    ContextMessage {
        id,
        tokens: texts
            .iter()
            .chain(calls.iter().map(|call| &call.text))
            .map(|text| tokens::estimate(text))
            .sum(),
        may_start: head.role != "tool",
        calls: calls.into_iter().map(|call| call.id).collect(),
        results: Vec::from_iter(head.tool_call_id.and_then(owned)),
    }
}
