//! What each row from [`super::store`] means.

use serde_json::Value;

use super::tools;
use crate::hosts::json::{self, content_text, string};
use crate::model::{Key, Message, Note, Part, Rewind, Standing, markers};

/// Stands in the assistant's role between a takeover's packet and a user message.
pub const ACKNOWLEDGEMENT: &str = "[summa] The conversation goes on from here.";
const SUMMARY_OPENINGS: [&str; 3] = ["[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", markers::TAKEOVER];
/// Where roles would not alternate, Hermes puts the first kept message between these two, and its summary after.
const FOLDED_OPENING: &str = "[PRIOR CONTEXT — for reference only; not a new message]\n";
const FOLDED_DIVIDER: &str = "\n\n[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]\n\n";
/// How the messages start that Hermes or summa sends in the user's role.
const NOTICE_OPENINGS: [&str; 9] = [
    "[ASYNC DELEGATION",
    "[Continuing toward ",
    "[IMPORTANT: ",
    "[SYSTEM: ",
    "[System: ",
    "[Your active task list",
    "Continue from the compressed conversation context above.",
    "You've reached the maximum number of tool-calling iterations",
    markers::TAG,
];
/// Notes in brackets that Hermes puts before what the user typed.
const PREFACE_OPENINGS: [&str; 2] = ["[System note: ", "[Note: model was just switched"];
const SKILL_OPENING: &str = "[IMPORTANT: The user has invoked the ";
const SKILL_REQUEST: &str =
    "The user has provided the following instruction alongside the skill invocation: ";

pub fn translate(row: &Value) -> Message {
    let base = Message { time: json::time(&row["timestamp"]), ..Message::default() };
    match row["event"].as_str() {
        Some(name) => event(name, row, base),
        None => message(row, base),
    }
}

fn event(name: &str, row: &Value, base: Message) -> Message {
    let text = content_text(&row["content"]);
    let key = format!("{name} {} {} {}", Key::of(&text), row["from"], row["to"]);
    let base = Message { source_key: Some(key), ..base };
    let noted = |note: Option<Note>| Message { notes: Vec::from_iter(note), ..base.clone() };
    match name {
        "session" => noted(string(&row["continues"]).map(|session| Note::ForkOf { session, until_id: None })),
        "title" => noted(Some(Note::Title(text))),
        "git_branch" => noted(Some(Note::Branch(text))),
        "compaction" => noted(Some(Note::Compacted)),
        "undo" => Message { rewind: string(&row["from"]).map(Rewind::Before), ..base },
        "context" => Message { parts: vec![Part::System(text)], ..base },
        _ => Message { standing: Standing::NotUnderstood, ..base },
    }
}

fn message(row: &Value, base: Message) -> Message {
    let (likeness, origin) = (likeness(row), &row["origin"]);
    let base = Message { source_key: Some(likeness.to_string()), ..base };
    let text = content_text(&row["content"]);
    let folded = unfolded(&text).map(|(_, summary)| summary.to_owned());
    // The message that a summary was folded into has been shown before; this row is the summary's.
    let name = folded.as_ref().map_or(likeness, Key::of);
    let parts = match (row["role"].as_str().unwrap_or_default(), folded) {
        (_, Some(summary)) => vec![Part::Summary(summary)],
        _ if origin["summary"] == true => vec![Part::Summary(text)],
        ("user", _) => vec![user_part(&text)],
        ("assistant", _) if text == ACKNOWLEDGEMENT => Vec::new(),
        ("assistant", _) => {
            let thinking = string(&row["reasoning"]).or_else(|| string(&row["reasoning_content"]));
            let said = thinking.map(Part::Thinking).into_iter().chain([Part::Assistant(text)]);
            said.chain(tools::calls(row).into_iter().map(Part::Call)).collect()
        }
        ("tool", _) => vec![Part::Result(tools::result(row, &text))],
        ("system" | "developer", _) => vec![Part::System(text)],
        ("session_meta", _) => Vec::new(),
        _ => return Message { standing: Standing::NotUnderstood, ..base },
    };
    let copy = origin["copy"] == true;
    Message {
        parts: parts
            .into_iter()
            .filter(|part| matches!(part, Part::Result(_)) || !part.text().is_empty())
            .collect(),
        standing: if copy { Standing::Copy } else { Standing::Original },
        id: string(&origin["id"]).filter(|_| !copy && name == likeness),
        identity: origin.is_object().then(|| format!("{} {} {name}", origin["session"], origin["id"])),
        ..base
    }
}

/// A prompt's record reads as the person's, so it leaves out the notes and skill text that Hermes puts around it.
fn user_part(text: &str) -> Part {
    let opens_with = |text: &str, openings: &[&str]| openings.iter().any(|opening| text.starts_with(opening));
    let mut typed = text;
    while opens_with(typed, &PREFACE_OPENINGS) {
        typed = typed.split_once("]\n\n").map_or("", |(_, rest)| rest);
    }
    if typed.starts_with(SKILL_OPENING)
        && let Some((_, request)) = typed.rsplit_once(SKILL_REQUEST)
    {
        typed = request.split_once("\n\n[Runtime note:").map_or(request, |(request, _)| request);
    }
    if typed.is_empty() || opens_with(typed, &NOTICE_OPENINGS) {
        Part::System(text.to_owned())
    } else {
        Part::User(typed.to_owned())
    }
}

/// The kept message and the summary, if this text is one folded into the other.
fn unfolded(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix(FOLDED_OPENING)?.split_once(FOLDED_DIVIDER)
}

pub fn holds_summary(message: &Value) -> bool {
    let opening = opening(message);
    message["role"] != "tool"
        && (message["_compressed_summary"] == 1
            || opening.starts_with(FOLDED_OPENING)
            || SUMMARY_OPENINGS.iter().any(|known| opening.starts_with(known)))
}

/// Equal for a message and its copies, in which Hermes may have shortened results and arguments, and dropped images.
/// Source keys are made of it, so it must never change.
pub fn likeness(message: &Value) -> Key {
    let calls = message["tool_calls"].as_array().into_iter().flatten().map(|call| &call["id"]);
    let ids: Vec<_> = calls.chain([&message["tool_call_id"]]).filter_map(Value::as_str).collect();
    let name = match ids.concat() {
        ids if ids.is_empty() => {
            let opening = opening(message);
            unfolded(opening).map_or(opening, |(kept, _)| kept).trim().to_owned()
        }
        ids => ids,
    };
    Key::of_all(&[message["role"].as_str().unwrap_or_default().as_bytes(), name.as_bytes()])
}

/// A message's text, or that of its first block.
fn opening(message: &Value) -> &str {
    let content = &message["content"];
    content.as_str().or(content[0]["text"].as_str()).unwrap_or_default()
}
