//! Translates one line of a rollout.
//!
//! Most messages are written twice: as the `response_item` that the model sees, and as an `event_msg` for the
//! screen. The first is shown. Of the events, only those that are the sole record of something have parts.

use super::wire::{Event, Finished, Header, Item, Row};
use super::{items, tools};
use crate::hosts::json::{self, owned};
use crate::hosts::store::Memory;
use crate::model::{Key, Message, Note, Part, RequestUsage, Rewind, Standing};

const BOOKKEEPING: [&str; 4] =
    ["turn_context", "world_state", "token_usage_record", "inter_agent_communication_metadata"];

/// Events that repeat a response item, or carry no conversation.
const SILENT_EVENTS: [&str; 23] = [
    "agent_message",
    "agent_reasoning",
    "agent_reasoning_raw_content",
    "dynamic_tool_call_request",
    "dynamic_tool_call_response",
    "entered_review_mode",
    "exited_review_mode",
    "guardian_assessment",
    "image_generation_end",
    "item_started",
    "sub_agent_activity",
    "task_complete",
    "task_started",
    "thread_goal_updated",
    "thread_settings_applied",
    "turn_aborted",
    "turn_complete",
    "turn_started",
    "undo_completed",
    "user_message",
    "view_image_tool_call",
    "warning",
    "web_search_end",
];

pub fn translate(row: &Row, memory: &mut Memory) -> Message {
    let (kind, item): (_, Item) = (row.kind.as_str(), row.payload().read());
    if matches!(item.kind, Some("task_started" | "turn_started")) || kind == Some("turn_context") {
        owned(item.turn).into_iter().for_each(|turn| enter_scope(turn, memory));
        memory.extend(owned(item.model).map(|model| ("model".into(), model)));
    }
    let mut message = match (row.header(), kind) {
        (Some(header), _) => opening(&header, row.ordinal, memory),
        (_, Some("event_msg")) => event(&item, memory),
        (_, Some("compacted")) => compaction(&item, memory),
        (_, Some(kind)) if BOOKKEEPING.contains(&kind) => Message::default(),
        (_, None) if row.record_type == "state" => Message::default(),
        _ => response_item(&item, memory),
    };
    if message.standing == Standing::NotUnderstood {
        // Format 1 used a hash of the bytes as the source key of a row that it did not understand. Such rows must
        // keep that key, so none is set here.
        message = newer_row(kind, &item).unwrap_or(message);
    } else if message.source_key.is_none() {
        message.source_key = Some(source_key(row, &item));
    }
    // Two kinds of row are copies: a compaction's output, which the next `compacted` row repeats, and the parent's
    // rows that open a subagent's file.
    let inherited = row.ordinal.is_some_and(|ordinal| ordinal < number(memory, "own_from"));
    if !message.parts.is_empty() && (inherited || row.metadata.is_compaction_output) {
        message.standing = Standing::Copy;
    }
    message.notes.retain(|note| !(inherited && matches!(note, Note::Request(_))));
    match (message.parts.first(), message.standing) {
        (Some(Part::Assistant(text)), Standing::Original) => memory.insert("reply".into(), ending(text)),
        (Some(_), _) => memory.remove("reply"),
        (None, _) => None,
    };
    message.folder = match (kind, item.kind) {
        (Some("session_meta" | "turn_context"), _) => owned(item.folder),
        (_, Some("thread_settings_applied")) => item.json.get("thread_settings").get("cwd").string(),
        // After a move, Codex first gives the model the new folder's instructions.
        _ if item.role == Some("user") => item.content.items().find_map(|block| stated_folder(&block.text())),
        _ => None,
    };
    let dated = json::dated(row.timestamp, "timestamp");
    message.require(row.timestamp.exists() || !row.payload.exists(), "timestamp");
    // The ordinal serves as the row's id. A revert reuses ordinals, but the latest row with a given one is always on
    // the current path.
    let id = row.ordinal.map(|ordinal| ordinal.to_string()).or(message.id);
    Message { id, time: dated.time, unread: message.unread.or(dated.unread), ..message }
}

/// The working folder, if this is the text in which Codex tells it to the model.
pub fn stated_folder(text: &str) -> Option<String> {
    let context = text.strip_prefix("<environment_context>")?;
    let (_, rest) = context.split_once("<cwd>").or_else(|| context.split_once("working directory: "))?;
    Some(rest.split(['<', '\n']).next()?.to_owned())
}

/// Leaves out the ordinal and the metadata, which `codex migrate-rollouts` adds to a file in place.
fn source_key(row: &Row, item: &Item) -> String {
    let (kind, call) = (item.json.get("type"), item.json.get("call_id"));
    format!("{} {} {kind} {call} {}", row.timestamp, row.kind, Key::of(&*item.content.text()))
}

fn newer_row(kind: Option<&str>, item: &Item) -> Option<Message> {
    let mut message = Message::default();
    match (kind?, item.kind) {
        // A voice model hears and says these. What it passes on to the agent has a row of its own.
        ("realtime_item", Some("transcript_segment")) => {
            let said = if item.role == Some("user") { Part::User } else { Part::Assistant };
            let text = message.required(item.text, "payload.text");
            message.parts.extend(owned(text.trim()).map(said));
            message.unseen = true;
        }
        ("realtime_item" | "security_risk_score", _) => {}
        ("inter_agent_communication", _) => {
            let text = item.content.string().unwrap_or_else(|| items::ENCRYPTED.into());
            message.parts.push(Part::System(format!(
                "{} to {}: {text}",
                item.author.text(),
                item.recipient.text()
            )));
        }
        _ => return None,
    }
    Some(message)
}

fn opening(header: &Header, ordinal: Option<u64>, memory: &mut Memory) -> Message {
    let thread = header.thread.unwrap_or_default().to_owned();
    let is_first = !memory.contains_key("thread");
    let is_own = *memory.entry("thread".into()).or_insert_with(|| thread.clone()) == thread;
    enter_scope(thread, memory);
    let mut message = Message::default();
    if !is_own {
        return message;
    }
    message.notes.extend(owned(header.git.branch).map(Note::Branch));
    if is_first {
        memory.insert("first".into(), ordinal.unwrap_or(0).to_string());
        memory.insert("own_from".into(), header.own_from.to_string());
    }
    let Some(end) = header.history_base.end else {
        // A revert of the very first turn leaves no history to build on.
        message.rewind = (!is_first && ordinal == Some(0)).then_some(Rewind::Start);
        return message;
    };
    let last_kept = end.saturating_sub(1).to_string();
    if end > number(memory, "first") {
        message.rewind = Some(Rewind::After(last_kept));
    } else {
        message.rewind = (!is_first).then_some(Rewind::Start);
        memory.insert("first".into(), end.to_string());
        let parent = header.forked_from.string();
        message.notes.extend(parent.map(|session| Note::ForkOf { session, until_id: Some(last_kept) }));
    }
    message
}

fn response_item(item: &Item, memory: &mut Memory) -> Message {
    let Some(mut message) = items::message(item) else { return Message::not_understood() };
    message.identity = identity(item, &message.parts, memory);
    items::find_users_words(item, &mut message);
    match message.parts.first() {
        Some(Part::Assistant(_) | Part::Thinking(_) | Part::Call(_)) => {
            message.response = Some(format!("response {}", number(memory, "inputs")));
        }
        Some(first) => {
            let is_prompt = matches!(first, Part::User(_));
            message.id = is_prompt.then(|| format!("prompt {}", count(memory, "prompts")));
            count(memory, "inputs");
        }
        None => {}
    }
    message
}

/// Older forks copy their parent's items under new timestamps, and older items have no ids. Such an item is
/// known by its text and its place in its turn.
fn identity(item: &Item, parts: &[Part], memory: &mut Memory) -> Option<String> {
    /// Some providers number their calls, or start again in every conversation.
    const RANDOM_ID_LENGTH: usize = 24;
    let kind = parts.first()?.kind().name();
    let text = Key::of_all(&parts.iter().map(|part| part.text().as_bytes()).collect::<Vec<_>>());
    match (item.call_id.or(item.id), item.details.turn) {
        (Some(id), _) if id.len() >= RANDOM_ID_LENGTH => Some(format!("{kind} {id} {text}")),
        (Some(id), Some(turn)) => Some(format!("{kind} {turn} {id} {text}")),
        _ => {
            let place = count(memory, &format!("in scope: {kind} {}", item.phase == "commentary"));
            Some(format!("{kind} {} {place} {text}", memory.get("scope")?))
        }
    }
}

fn compaction(payload: &Item, memory: &mut Memory) -> Message {
    let parts = Vec::from_iter(payload.message.and_then(owned).map(Part::Summary));
    // Older versions wrote the summary just before as an ordinary reply, with nothing to mark it.
    let repeats_reply =
        parts.first().is_some_and(|summary| memory.get("reply") == Some(&ending(summary.text())));
    Message {
        identity: identity(payload, &parts, memory),
        standing: if repeats_reply { Standing::Copy } else { Standing::Original },
        parts,
        notes: vec![Note::Compacted],
        ..Message::default()
    }
}

/// A hash of the text's last line, which stays the same when Codex puts lines in front of a summary.
fn ending(text: &str) -> String {
    Key::of(text.trim_end().lines().next_back().unwrap_or_default()).to_string()
}

fn event(payload: &Item, memory: &mut Memory) -> Message {
    let noting = |note: Option<Note>| Message { notes: Vec::from_iter(note), ..Message::default() };
    let event: Event = payload.json.read();
    match payload.kind.unwrap_or_default() {
        "item_completed" => {
            let mut message = finished_call(&event.item.read());
            message.require(event.item.exists(), "payload.item");
            message
        }
        "exec_command_end" | "patch_apply_end" | "mcp_tool_call_end" => finished_call(&event.json.read()),
        // Without `info` it only reports rate limits.
        "token_count" if event.info.json.is_null() => Message::default(),
        "token_count" => {
            let used = &event.info.last;
            let mut message = noting(used.total.map(Note::ContextTokens));
            message.require(used.input.or(used.total).is_some(), "last_token_usage");
            let cached = used.cache_read.saturating_add(used.cache_write);
            message.push_request(RequestUsage {
                // The report is repeated whenever the rate limits change, and its running totals tell requests apart.
                id: Some(Key::of(event.info.json.to_string()).to_string()),
                model: memory.get("model").cloned(),
                uncached_input: used.input.unwrap_or(0).saturating_sub(cached),
                cache_write: used.cache_write,
                cache_read: used.cache_read,
                output: used.output,
                cache_seconds: None,
            });
            message
        }
        "context_compacted" => noting(Some(Note::Compacted)),
        "thread_name_updated" => noting(owned(event.thread_name).map(Note::Title)),
        "thread_rolled_back" => {
            let mut message = Message::default();
            let undone = message.required(event.turns, "num_turns");
            let kept = number(memory, "prompts").saturating_sub(undone);
            memory.insert("prompts".into(), kept.to_string());
            Message {
                rewind: (undone > 0).then(|| Rewind::Before(format!("prompt {}", kept + 1))),
                ..message
            }
        }
        "error" => {
            let parts = Vec::from_iter(payload.message.and_then(owned).map(Part::System));
            Message { identity: identity(payload, &parts, memory), parts, unseen: true, ..Message::default() }
        }
        kind if SILENT_EVENTS.contains(&kind) || kind.starts_with("collab_") => Message::default(),
        _ => Message::not_understood(),
    }
}

/// Translates the event that ends a call. For a call inside a script it is the only record. For a direct call it
/// repeats the output, and has the call's id so that forgetting the output erases this row too.
fn finished_call(item: &Finished) -> Message {
    let Some((call, result)) = tools::finished_call(item) else { return Message::default() };
    let message =
        Message { source_key: Some(format!("finished {}", call.id)), unseen: true, ..Message::default() };
    if tools::is_in_script(&call.id) {
        Message {
            identity: Some(call.id.clone()),
            parts: vec![Part::Call(call), Part::Result(result)],
            ..message
        }
    } else {
        Message {
            parts: vec![Part::Result(result)],
            standing: Standing::Copy,
            uncalled: vec![call.action],
            ..message
        }
    }
}

/// The scope is the current turn, or the thread in versions whose turns have no ids.
fn enter_scope(scope: String, memory: &mut Memory) {
    if memory.get("scope") != Some(&scope) {
        memory.retain(|name, _| !name.starts_with("in scope"));
        memory.insert("scope".into(), scope);
    }
}

fn number(memory: &Memory, name: &str) -> u64 {
    memory.get(name).and_then(|number| number.parse().ok()).unwrap_or(0)
}

fn count(memory: &mut Memory, name: &str) -> u64 {
    let next = number(memory, name) + 1;
    memory.insert(name.into(), next.to_string());
    next
}
