//! What each row from [`super::store`] means.

use super::wire::{Attachment, Block, Row, TEXT_TYPES};
use super::{tools, version_1};
use crate::hosts::json::{self, Json, owned};
use crate::hosts::store::Memory;
use crate::model::{Action, Directive, Key, Message, Note, Part, RequestUsage, Rewind, Standing};
use crate::text::redact::has_custom_mask;

pub fn translate(row: &Row, memory: &mut Memory) -> Message {
    let mut message = json::dated(row.tool.time.completed.or(row.time.created), "time");
    message.require(row.time.created.exists(), "time.created");
    if read_contents(row, &mut message).is_none() {
        message.standing = Standing::NotUnderstood;
    }
    message.require(!row.unread_parts.exists(), "a part's type, text or outcome");
    message.id = owned(row.id);
    if let Some(last) = memory.insert("last".into(), row.id.to_owned()) {
        message.rewind = match row.after.as_str() {
            Some(after) => (after != last).then(|| rewind_to(after, &last)),
            None => row.after.exists().then_some(Rewind::Start),
        };
    }
    if row.time.created.exists() {
        let key = lasting_key(row);
        let identity = format!("{key} {}", wording(row));
        // A command's hidden row holds its output, so its copies must be known too.
        let has_content = !message.parts.is_empty() || row.kind == "shell";
        message.identity = has_content.then(|| numbered_if_repeated(identity, row, memory));
        message.source_key = Some(key);
    } else {
        message.source_key = owned(row.id);
    }
    message
}

/// OpenCode's ids sort by time, so an older one shows a revert. Any other may only name a row that was not read.
fn rewind_to(after: &str, last: &str) -> Rewind {
    let is_revert = after < last && !has_custom_mask(after.as_bytes());
    if is_revert { Rewind::BackTo(after.to_owned()) } else { Rewind::After(after.to_owned()) }
}

/// OpenCode gives the prompts and notices that waited for a turn the time at which it delivers them. So equal ones may
/// share a millisecond, and without a number the later ones would pass for copies of the first.
fn numbered_if_repeated(identity: String, row: &Row, memory: &mut Memory) -> String {
    if !matches!(row.kind, "user" | "synthetic") {
        return identity;
    }
    let (time, hash) = (format!("{}:", row.time.created), Key::of(&identity).to_string());
    let earlier = memory.remove("delivered").filter(|hashes| hashes.starts_with(&time)).unwrap_or(time);
    memory.insert("delivered".into(), format!("{earlier} {hash}"));
    match earlier.matches(&hash).count() {
        0 => identity,
        repeats => format!("{identity} {repeats}"),
    }
}

/// A key that stays the same in a fork's copy, which has another id, and after OpenCode has edited a reply in place.
/// Subagents are often started in the same millisecond with the same words, so theirs name the session.
fn lasting_key(row: &Row) -> String {
    let text = Key::of(version_1::without_migration_notes(row.text.unwrap_or_default()));
    let output = row.tokens.output;
    format!("{} {} {} {} {output} {text}", row.kind, row.time.created, row.subagent, row.tool.id)
}

/// A hash of a reply's words and call ids. It tells apart the replies that two sessions began in the same millisecond.
fn wording(row: &Row) -> Key {
    let blocks = row.content.items().map(Json::read::<Block>);
    Key::of(blocks.map(|block| block.text.unwrap_or(block.id)).chain(row.summary).collect::<String>())
}

/// `None` for an unknown type.
fn read_contents(row: &Row, message: &mut Message) -> Option<()> {
    match row.kind {
        "user" if !row.metadata.schedule.exists() => prompt(row, message),
        "user" | "synthetic" | "system" | "skill" => {
            let text = message.required(row.text, "text");
            message.parts.extend(notice(text));
            message.uncalled.extend(users_ended_command(text));
            message.attach(version_1::attached_paths(text));
            let binds = row.kind == "skill" || row.metadata.instruction.exists();
            message.directive = binds.then_some(Directive::Instructions);
        }
        "assistant" => reply(row, message),
        "tool_result" => tools::read_result(&row.tool, message),
        "compaction" if row.status == "completed" => {
            let summary = message.required(row.summary, "summary");
            message.parts.extend(owned(summary).map(Part::Summary));
            message.notes.push(Note::Compacted);
        }
        "compaction" => message.require(matches!(row.status, "running" | "failed"), "status"),
        "shell" if row.metadata.is_in_background => {
            message.uncalled.push(Action::Shell { command: row.command.to_owned() });
            message.running = owned(row.shell);
        }
        "shell" => {
            message.require(!row.command.is_empty(), "command");
            message.require(row.output.is_null() || row.output.get("output").exists(), "output.output");
            // Without it, the store cannot wait for the command to end.
            message.require(!row.status.is_empty(), "status");
            message.uncalled.push(Action::Shell { command: row.command.to_owned() });
            let output = row.output.get("output").text();
            message.parts.push(Part::System(format!("The user ran `{}`:\n{output}", row.command)));
        }
        "location-switched" => {
            let folder = row.location.folder;
            message.require(!folder.is_empty(), "location.directory");
            message.parts.push(Part::System(format!("The working folder is now {folder}.")));
            message.folder = owned(folder);
        }
        _ => return None,
    }
    Some(())
}

/// The command in the notice that one which the user ran has ended.
fn users_ended_command(text: &str) -> Option<Action> {
    let tag = text.strip_prefix("The following shell command was executed by the user:\n<shell ")?;
    let (command, _) = tag.split_once(" command=\"")?.1.split_once("\">\n")?;
    Some(Action::Shell { command: command.to_owned() })
}

fn notice(text: &str) -> Option<Part> {
    owned(text).map(Part::System)
}

fn prompt(row: &Row, message: &mut Message) {
    let typed = message.required(row.text, "text");
    message.parts.extend(owned(typed).map(Part::User));
    for skill in row.skills.items().filter_map(|skill| skill.get("text").string()) {
        message.push(Part::System(skill));
        message.directive = Some(Directive::Instructions);
    }
    message.attach(row.attached.items().filter_map(Json::string));
    for file in row.files.items().map(Json::read::<Attachment>) {
        let mime = message.required(file.mime.as_str(), "an attachment's mime");
        message.require(file.text.exists() || !TEXT_TYPES.contains(&mime), "an attachment's data");
        message.attach(file.source.get("uri").as_str().and_then(path_of));
        let (name, text) = (file.name.or(file.mime).text(), file.text.text());
        message.push(Part::System(format!("Attached: {name}\n{text}").trim_end().to_owned()));
    }
}

fn path_of(uri: &str) -> Option<String> {
    let url = url::Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    Some(url.to_file_path().ok()?.to_string_lossy().into_owned())
}

fn reply(row: &Row, message: &mut Message) {
    message.require(row.content.is_list(), "content");
    for block in row.content.items().map(Json::read::<Block>) {
        let part = match block.kind {
            "text" => Part::Assistant(message.required(block.text, "a text block's text").to_owned()),
            "reasoning" => {
                Part::Thinking(message.required(block.text, "a reasoning block's text").to_owned())
            }
            "tool" => {
                message.require(!block.id.is_empty(), "a tool call's id");
                message.require(!block.name.is_empty(), "a tool call's name");
                message.require(block.state.json.is_object(), "a tool call's state");
                message.require(!block.state.input.is_null(), "a tool call's input");
                Part::Call(tools::call(block.id, block.name, block.state.input))
            }
            _ => {
                message.require(false, "a block's type");
                Part::Assistant(block.json.text().into())
            }
        };
        if !part.text().is_empty() {
            message.push(part);
        }
    }
    // The store holds a reply back until it has this time. One that a crash cut off has no `finish` either.
    message.require(row.finish.is_null() || row.time.completed.exists(), "time.completed");
    message.require(row.error.json.is_null() || row.error.json.get("message").exists(), "error.message");
    message.parts.extend(notice(row.error.message));
    let tokens = &row.tokens;
    message.require(tokens.input.is_some() || tokens.json.is_null(), "tokens.input");
    let request = RequestUsage {
        model: row.model.get("id").string(),
        uncached_input: tokens.input.unwrap_or(0),
        cache_write: tokens.cache.write,
        cache_read: tokens.cache.read,
        output: tokens.output.saturating_add(tokens.reasoning),
        ..RequestUsage::default()
    };
    message.require(request.model.is_some() || row.model.is_null() || request.input() == 0, "model.id");
    if request.input() > 0 {
        message.notes.push(Note::ContextTokens(request.input().saturating_add(request.output)));
    }
    message.push_request(request);
}
