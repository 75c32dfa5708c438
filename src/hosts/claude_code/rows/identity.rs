//! A row's identity, and the reading of its words that goes into it.
//!
//! Erasures name rows by identity, so nothing here may change. A better reading belongs in [`super::speech`].

use std::borrow::Cow;

use crate::hosts::claude_code::wire::{Block, Marks, Row};
use crate::hosts::json::{self, Json};
use crate::model::{Action, Key, Kind, Part, markers};

pub const SUMMARY_OPENING: &str = "This session is being continued from a previous conversation";

/// How the host's own notices begin. Older versions mark them in no other way.
const NOTICES: [&str; 18] = [
    "<local-command-",
    "<bash-stdout>",
    "<bash-stderr>",
    "<bash-notification>",
    "<system-reminder>",
    "<task-notification>",
    "<agent-notification>",
    "<teammate-message",
    "<cross-session-message",
    "<channel ",
    "<ide_",
    "<tick>",
    "<user-prompt-submit-hook>",
    "<session-start-hook>",
    "[Request interrupted by user",
    "Caveat: The messages below were generated",
    "Stop hook feedback:",
    "Unknown slash command:",
];

/// Commands whose arguments are for the host, and say nothing about the task.
const CONTROLS: [&str; 12] = [
    "/add-dir", "/color", "/config", "/effort", "/export", "/fast", "/mcp", "/model", "/plugin", "/rename",
    "/resume", "/theme",
];

/// The row's id plus a hash of its words. Tools that convert or anonymise transcripts reuse ids, so the id alone
/// would make different words a copy. Tool text is left out, because the host may trim it in a copy.
pub fn of(row: &Row) -> String {
    let named = |texts: Key| format!("{} {texts}", row.copy_of.as_str().unwrap_or(row.uuid));
    let mut texts = Texts::default();
    let (content, attachment) = (row.message.content, &row.attachment);
    let injected = || is_injected(&row.json.read());
    match (row.kind, row.subtype, attachment.kind.unwrap_or_default()) {
        ("user" | "assistant", ..) if content.is_null() => {}
        ("user", ..) if row.is_compact_summary => texts.push(&content.text()),
        ("user", ..) => {
            for block in content.items().map(Json::read::<Block>).filter(|block| block.kind == "tool_result")
            {
                texts.push(block.call_id.unwrap_or_default());
                let refusal = block.is_error.then(|| refusal_words(row, &block.content.text()));
                refusal.flatten().inspect(|words| texts.push(words));
            }
            texts.push_speech(content, injected(), true);
        }
        ("assistant", ..) if is_from_host(row) => texts.push(&content.text()),
        ("assistant", ..) => {
            let texts = content.blocks().filter_map(|block| reply_text(block.read()));
            return named(Key::of_each(texts.map(|text| text.into_owned())));
        }
        ("system", "local_command", _) => texts.push_speech(row.content, injected(), is_typed_command(row)),
        ("system", "away_summary", _) => texts.push_unless_empty(row.content.as_str()),
        ("attachment", _, "queued_command") => {
            texts.push_speech(attachment.prompt, injected() || is_injected(&attachment.json.read()), true)
        }
        ("attachment", _, "hook_additional_context") => texts.push_speech(attachment.content, true, true),
        ("attachment", _, "file") => texts.push_unless_empty(attached_file(row).as_deref()),
        ("queue-operation", ..) if row.operation == "enqueue" => texts.push_speech(row.content, false, true),
        ("summary", ..) => texts.push_unless_empty(row.summary),
        _ => {}
    }
    named(texts.key())
}

/// What stands for a block of a reply. `None` for a blank one.
fn reply_text(block: Block<'_>) -> Option<Cow<'_, str>> {
    let (text, name) = if block.is_thinking() {
        (block.thinking.unwrap_or_default().into(), None)
    } else if block.is_call() {
        // A call is identified by its id, and its text only decides whether it is blank. A call with a name never is,
        // so its input is not rendered.
        let name = block.name.unwrap_or_default();
        let input = if name.trim().is_empty() { block.input } else { Json::default() };
        let call = json::call("", name, input, Action::Other);
        (call.text.into(), Some(block.id.unwrap_or_default()))
    } else if block.kind.ends_with("_tool_result") {
        (block.content.text(), Some(block.call_id.unwrap_or_default()))
    } else {
        (block.json.text(), None)
    };
    (!text.trim().is_empty()).then(|| name.map_or(text, Cow::from))
}

/// A list of texts in one buffer, since a row may have a million tiny blocks.
#[derive(Default)]
struct Texts {
    joined: Vec<u8>,
    starts: Vec<usize>,
}

impl Texts {
    fn push(&mut self, text: &str) {
        self.starts.push(self.joined.len());
        self.joined.extend_from_slice(text.as_bytes());
    }

    fn push_unless_empty(&mut self, text: Option<&str>) {
        text.filter(|text| !text.is_empty()).inspect(|text| self.push(text));
    }

    /// Adds the texts of content in the user's role. If any block seems typed by the person, only such blocks are
    /// added, and adjacent ones are joined. Without `typed_counts`, typed blocks are left out too.
    fn push_speech(&mut self, content: Json, injected: bool, typed_counts: bool) {
        let (joined, starts) = (self.joined.len(), self.starts.len());
        let (mut has_typed, mut follows_typed) = (false, false);
        for words in spoken_blocks(content) {
            let (kind, text) = read_opening(&words, injected);
            let is_typed = kind == Kind::User;
            if is_typed && !std::mem::replace(&mut has_typed, true) {
                self.joined.truncate(joined);
                self.starts.truncate(starts);
            }
            match (is_typed, std::mem::replace(&mut follows_typed, is_typed)) {
                (true, _) if !typed_counts => {}
                (true, true) => self.joined.extend(b"\n".iter().chain(text.as_bytes())),
                (false, _) if has_typed => {}
                _ => self.push(&text),
            }
        }
    }

    fn key(&self) -> Key {
        let ends = self.starts.iter().skip(1).copied().chain([self.joined.len()]);
        Key::of_each(self.starts.iter().zip(ends).map(|(&start, end)| &self.joined[start..end]))
    }
}

/// The texts of some content in the user's role, tool results aside.
pub fn spoken_blocks(content: Json<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    let blocks = content.blocks().filter(|block| block.get("type").as_str() != Some("tool_result"));
    blocks.map(Json::text).filter(|words| !words.trim().is_empty())
}

/// Whether a row, or a queued prompt, is marked as coming from anyone but the person.
pub fn is_injected(marks: &Marks) -> bool {
    marks.is_meta
        || marks.is_sidechain
        || matches!(marks.row_source, "hook" | "harness")
        || !matches!(marks.origin.kind, "" | "human")
        || !matches!(marks.command_mode, "" | "prompt")
}

/// Whether the host wrote this row in the assistant's role, as it does for an error.
pub fn is_from_host(row: &Row) -> bool {
    row.message.model == "<synthetic>" || row.is_api_error
}

/// Whether a `local_command` row holds the command that the person typed. Any other is the command's output, tagged
/// or not.
pub fn is_typed_command(row: &Row) -> bool {
    row.content.as_str().is_some_and(|content| content.starts_with("<command-"))
}

pub fn attached_file(row: &Row) -> Option<String> {
    let content = row.attachment.content.get("file").get("content").string()?;
    Some(format!("Attached file {}\n{content}", row.attachment.filename))
}

pub fn is_notice(words: &str) -> bool {
    NOTICES.iter().any(|notice| words.starts_with(notice))
}

/// Whose words these are, going by how they begin.
pub fn by_opening(words: &str, injected: bool) -> Part {
    match read_opening(words, injected) {
        (Kind::Summary, text) => Part::Summary(text.into()),
        (Kind::User, text) => Part::User(text.into()),
        (_, text) => Part::System(text.into()),
    }
}

/// Like [`by_opening`], without copying the words.
fn read_opening(words: &str, injected: bool) -> (Kind, Cow<'_, str>) {
    let start = words.trim_start();
    if start.starts_with(markers::TAKEOVER) && injected || start.starts_with(SUMMARY_OPENING) {
        (Kind::Summary, words.into())
    } else if injected || is_notice(start) {
        (Kind::System, words.into())
    } else {
        command(start).map_or((Kind::User, words.into()), |part| (part.kind(), part.into_text().into()))
    }
}

/// A slash or shell command, as it was typed.
fn command(words: &str) -> Option<Part> {
    if words.starts_with("<bash-input>") {
        return Some(Part::User(format!("!{}", tagged(words, "bash-input")?)));
    }
    // A command that prompts the model opens with its message; one that the host handles, with its name.
    let prompts = words.starts_with("<command-message>");
    let name = tagged(words, "command-name").filter(|_| prompts || words.starts_with("<command-name>"))?;
    let name = format!("/{}", name.trim_start_matches('/'));
    Some(match tagged(words, "command-args").filter(|arguments| !arguments.is_empty()) {
        Some(arguments) if CONTROLS.contains(&name.as_str()) => Part::System(format!("{name} {arguments}")),
        Some(arguments) => Part::User(format!("{name} {arguments}")),
        None if prompts => Part::User(name),
        None => Part::System(name),
    })
}

fn tagged<'a>(words: &'a str, tag: &str) -> Option<&'a str> {
    Some(words.split_once(&format!("<{tag}>"))?.1.rsplit_once(&format!("</{tag}>"))?.0.trim())
}

/// What the person typed on refusing a tool call, which the host files inside the call's failed result.
pub fn refusal_words(row: &Row, result: &str) -> Option<String> {
    // A tool could imitate the wording, so in recent versions only the host's own field counts.
    const RECENT: [u32; 3] = [2, 1, 200];
    // With its memory on, the host adds a paragraph of its own after the person's words.
    const HOSTS_ADVICE: &str = "\n\nNote: The user's next message may contain";
    let words = json::owned(row.feedback).or_else(|| {
        let refusal = result.strip_prefix("The user doesn't want to proceed with this tool use.")?;
        let (_, words) = refusal.split_once("the user said:\n")?;
        let words = words.rsplit_once(HOSTS_ADVICE).map_or(words, |(words, _)| words);
        row.is_older_than(RECENT)?.then(|| words.to_owned())
    });
    words.filter(|_| !row.is_in_subagent())
}
