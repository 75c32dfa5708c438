//! Tells what the person typed from all else that Claude Code puts in the user's role.
//!
//! The host's marks decide first. Wording decides where a row has none.

use super::identity::{self, SUMMARY_OPENING};
use crate::hosts::claude_code::wire::{Marks, Row};
use crate::hosts::json::Json;
use crate::hosts::notice;
use crate::model::{Message, Part};

/// summa's plugin starts a fold with this command, and the host files it as if the person had typed it.
const OWN_FOLD: &str = "/compact (summa folds old context)";
/// How the host introduces another agent's message. Its advice on answering follows the message, untagged.
const PEER_OPENINGS: [&str; 2] = ["Another Claude session sent a message", "A peer session sent a message"];
const PEER_TAGS: [&str; 3] = ["teammate-message", "cross-session-message", "channel"];
/// How the host tells, in the user's role and with no mark, what one of the user's hooks did.
const HOOK_OPENINGS: [&str; 2] = ["Operation stopped by hook", "UserPromptSubmit operation blocked by hook"];
/// What the host adds after the closing tag of a background task's notice.
const TASK_TRAILERS: [&str; 2] = ["Read the output file", "Full transcript available at"];

#[derive(Clone, Copy, PartialEq)]
pub enum Speaker {
    Person,
    Host,
    Unmarked,
    /// Unmarked, in a place where a version that does not mark its summaries may have put one.
    UnmarkedOrSummary,
}

impl Speaker {
    pub fn of(row: &Row) -> Self {
        let marks: [Marks; 2] = [row.json.read(), row.attachment.json.read()];
        let marks_summaries = row.is_older_than([2, 0, 0]).is_some_and(|old| !old || !row.parent.is_null());
        if marks.iter().any(|marks| identity::is_injected(marks) || marks.prompt_source == "system") {
            Self::Host
        } else if marks.iter().any(|marks| marks.origin.kind == "human" || marks.prompt_source == "typed") {
            Self::Person
        } else if marks_summaries || row.kind != "user" {
            Self::Unmarked
        } else {
            Self::UnmarkedOrSummary
        }
    }
}

/// Adds the parts of some content in the user's role, tool results aside.
pub fn read(content: Json, speaker: Speaker, message: &mut Message) {
    let mut said = Message::default();
    identity::spoken_blocks(content).for_each(|words| said.push(part(&words, speaker)));
    // A prompt's record reads as the person's, so it leaves out the hints that an editor sends along.
    if said.parts.iter().any(|part| matches!(part, Part::User(_))) {
        said.parts.retain(|part| matches!(part, Part::User(_)));
    }
    message.parts.append(&mut said.parts);
}

fn part(words: &str, speaker: Speaker) -> Part {
    let start = words.trim_start();
    if speaker == Speaker::Host || speaker == Speaker::UnmarkedOrSummary && start.starts_with(SUMMARY_OPENING)
    {
        return identity::by_opening(words, true);
    }
    let Some(typed) = typed(words, speaker) else { return Part::System(words.to_owned()) };
    if typed.trim_start().starts_with('<') {
        match identity::by_opening(typed, false) {
            Part::User(command) if command == OWN_FOLD => Part::System(command),
            part => part,
        }
    } else {
        Part::User(typed.to_owned())
    }
}

/// The text without the host's notices before and after it. `None` if nothing else is there.
fn typed(words: &str, speaker: Speaker) -> Option<&str> {
    /// The most notices that are skipped, since skipping one may scan the whole text.
    const MOST_NOTICES: usize = 64;
    let mut rest = words;
    for _ in 0..MOST_NOTICES {
        let start = rest.trim_start();
        let opens_with = |openings: &[&str]| openings.iter().any(|opening| start.starts_with(opening));
        let is_unmarked = speaker != Speaker::Person;
        let follows_notice = rest.len() < words.len();
        if start.is_empty()
            || is_unmarked
                && (opens_with(&PEER_OPENINGS)
                    || opens_with(&HOOK_OPENINGS)
                    || follows_notice && opens_with(&TASK_TRAILERS))
        {
            return None;
        }
        if !identity::is_notice(start) {
            return Some(without_reminders(rest));
        }
        rest = match notice::opening_tag(start) {
            Some(tag) if PEER_TAGS.contains(&tag) && is_unmarked => return None,
            Some(tag) if tag == "system-reminder" || tag.starts_with("ide_") => notice::after_element(start)?,
            Some(_) => notice::after_last_element(start)?,
            None if start.starts_with('[') => start.split_once(']')?.1.trim_start(),
            None if start.starts_with("Caveat") => start.split_once('\n')?.1.trim_start(),
            None => return (!is_unmarked).then_some(rest),
        };
    }
    None
}

fn without_reminders(mut typed: &str) -> &str {
    while let Some(open) = typed.trim_end().strip_suffix("</system-reminder>")
        && let Some((before, _)) = open.rsplit_once("\n<system-reminder>")
    {
        typed = before.trim_end();
    }
    typed
}

pub fn stops_prompt(parts: &[Part]) -> bool {
    matches!(parts, [Part::System(text)] if text.starts_with(HOOK_OPENINGS[0]))
}

/// Whether the row holds the text of a skill or of a command's file. The host marks those only as not typed.
pub fn is_instructions(row: &Row, parts: &[Part]) -> bool {
    let marks: Marks = row.json.read();
    let [Part::System(text), ..] = parts else { return false };
    let is_notice = text.starts_with(['<', '['])
        || identity::is_notice(text)
        || text.starts_with("Continue from where you left off")
        || PEER_OPENINGS.iter().any(|opening| text.starts_with(opening));
    marks.is_meta && (row.source_call.is_some() || !is_notice && matches!(marks.origin.kind, "" | "human"))
}
