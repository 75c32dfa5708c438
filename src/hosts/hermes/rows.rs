//! What each row from [`super::store`] means.

use serde_json::Value;

use super::tools;
use super::wire::Row;
use crate::hosts::json::{self, owned};
use crate::model::{Directive, Key, Message, Note, Part, Rewind, Standing, markers};

/// The assistant message that is put between a takeover's packet and a user message, so that Hermes does not merge
/// them.
pub const ACKNOWLEDGEMENT: &str = "[summa] The conversation goes on from here.";
const SUMMARY_OPENINGS: [&str; 3] = ["[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", markers::TAKEOVER];
/// Where roles would not alternate, Hermes puts the first kept message between these two, and its summary after.
const MERGED_OPENING: &str = "[PRIOR CONTEXT — for reference only; not a new message]\n";
const MERGED_DIVIDER: &str = "\n\n[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]\n\n";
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

pub fn translate(row: &Row) -> Message {
    let mut message = json::dated(row.timestamp, "timestamp");
    match row.event {
        Some(name) => read_event(name, row, &mut message),
        None => read_chat(row, &mut message),
    }
    message
}

fn read_event(name: &str, row: &Row, message: &mut Message) {
    let text = row.content.text().into_owned();
    message.source_key = Some(format!("{name} {} {} {}", Key::of(&text), row.from, row.to));
    match name {
        "session" => {
            message.notes.extend(owned(row.continues).map(|session| Note::ForkOf { session, until_id: None }))
        }
        "title" => message.notes.push(Note::Title(text)),
        "git_branch" => message.notes.push(Note::Branch(text)),
        "compaction" => message.notes.push(Note::Compacted),
        "undo" => message.rewind = row.from.string().map(Rewind::Before),
        "context" => message.parts.push(Part::System(text)),
        _ => message.standing = Standing::NotUnderstood,
    }
}

fn read_chat(row: &Row, message: &mut Message) {
    let (likeness, origin, text) = (likeness_of(row), &row.origin, row.content.text());
    message.source_key = Some(likeness.to_string());
    let merged_summary = split_merged(&text).map(|(_, summary)| summary);
    match (row.role, merged_summary) {
        (_, Some(summary)) => message.parts.push(Part::Summary(summary.to_owned())),
        _ if origin.is_summary => message.parts.push(Part::Summary(text.to_string())),
        ("user", _) => {
            let part = user_part(&text);
            message.directive =
                text.starts_with(SKILL_OPENING).then(|| match text.rsplit_once(SKILL_REQUEST) {
                    Some((skill, _)) if matches!(part, Part::User(_)) => {
                        Directive::InvokedSkill(skill.trim_end().into())
                    }
                    _ => Directive::Instructions,
                });
            message.parts.push(part);
            message.attach(attached_paths(&text));
        }
        ("assistant", _) if text == ACKNOWLEDGEMENT => {}
        ("assistant", _) => {
            let thinking = owned(row.reasoning).or_else(|| owned(row.reasoning_content));
            message
                .parts
                .extend(thinking.map(Part::Thinking).into_iter().chain([Part::Assistant(text.to_string())]));
            tools::check_calls(row, message);
            message.parts.extend(tools::calls_of(row).into_iter().map(Part::Call));
        }
        ("tool", _) => tools::read_result(row, &text, message),
        ("system" | "developer", _) => message.parts.push(Part::System(text.to_string())),
        ("session_meta", _) => {}
        _ => {
            message.standing = Standing::NotUnderstood;
            return;
        }
    }
    message.parts.retain(|part| matches!(part, Part::Result(_)) || !part.text().is_empty());
    // A row with a summary merged into it takes its identity from the summary, since the message in it was shown
    // before.
    let name = merged_summary.map_or(likeness, Key::of);
    message.standing = if origin.is_copy { Standing::Copy } else { Standing::Original };
    message.id = origin.id.string().filter(|_| !origin.is_copy && name == likeness);
    message.identity = origin.json.is_object().then(|| format!("{} {} {name}", origin.session, origin.id));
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

/// The kept message and the summary, if this text is one merged into the other.
fn split_merged(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix(MERGED_OPENING)?.split_once(MERGED_DIVIDER)
}

pub fn holds_summary(row: &Row) -> bool {
    let opening = opening(row);
    row.role != "tool"
        && (row.summary_flag == 1
            || opening.starts_with(MERGED_OPENING)
            || SUMMARY_OPENINGS.iter().any(|known| opening.starts_with(known)))
}

/// For a message that a hook reports.
pub fn likeness(message: &Value) -> Key {
    json::view(message, |message| likeness_of(&message.read()))
}

/// Equal for a message and its copies, in which Hermes may have shortened results and arguments, and dropped images.
/// Source keys are made of it, so it must never change.
pub fn likeness_of(row: &Row) -> Key {
    let calls = row.calls.items().map(|call| call.get("id"));
    let ids: String = calls.chain([row.call_id]).filter_map(|id| id.as_str()).collect();
    let opening = opening(row);
    let name =
        if ids.is_empty() { split_merged(opening).map_or(opening, |(kept, _)| kept).trim() } else { &ids };
    Key::of_all(&[row.role.as_bytes(), name.as_bytes()])
}

/// A message's text, or that of its first block.
fn opening<'a>(row: &Row<'a>) -> &'a str {
    row.content.as_str().or_else(|| row.content.items().next()?.get("text").as_str()).unwrap_or_default()
}

/// Hermes adds what `@file:` and `@folder:` name to the prompt, each under a heading that repeats the reference.
fn attached_paths(prompt: &str) -> impl Iterator<Item = String> {
    let attached = prompt.split_once("--- Attached Context ---").map_or("", |(_, attached)| attached);
    attached.lines().filter_map(|line| {
        let reference = line.strip_prefix("📄 @file:").or(line.strip_prefix("📁 @folder:"))?;
        let path = match reference.chars().next()? {
            quote @ ('`' | '"' | '\'') => reference[1..].split(quote).next()?,
            // The heading keeps any punctuation that followed the path.
            _ => reference.split(' ').next()?.trim_end_matches([',', '.', ';', '!', '?', ')', ']', '}']),
        };
        owned(path)
    })
}
