//! How a conversation ends: the agent's last words at length, and the tool calls and notices around them briefly.

use std::collections::BTreeMap;

use super::requests::{Place, message, said};
use super::sections::{HEADING_CHARS, block, fitted_block};
use crate::model::{Kind, Part, RecordNo, ToolResult, markers};
use crate::projections::Snapshot;
use crate::projections::history::History;
use crate::text::chars;

/// The base allowance, in characters, for quoting one tool call or result.
const TOOL_CHARS: usize = 420;
const TOOL_PARTS: usize = 8;
const LATEST_RECORDS: usize = 80;
const MOST_REPLIES: usize = 5;
const MOST_NOTICES: usize = 3;
/// A last reply this long sums up its turn. A shorter one may only announce the next call.
const CLOSING_REPLY_CHARS: usize = 300;
/// Notices with these prefixes only report the host's own workings, and are left out.
const ROUTINE_NOTICES: [&str; 6] =
    ["<system-reminder>", "<local-command-", "Caveat:", "No response requested", "/", markers::TAG];

pub(super) struct Ending {
    history_part: usize,
    /// What followed the latest request, the newest first.
    parts: Vec<(RecordNo, Part)>,
    request: Option<Place>,
    /// A subagent's latest instruction, if it is newer than any request. `request` then holds its place.
    instruction: Option<String>,
    /// The record of the call that each result answers, by the result's record and the call's id.
    calls: BTreeMap<(RecordNo, String), RecordNo>,
    /// The records of the calls that have no result and that the agent has not spoken after, the oldest first.
    unanswered: Vec<RecordNo>,
}

impl Ending {
    pub(super) fn new(snapshot: &Snapshot, history: &History, latest_request: Option<Place>) -> Self {
        let has_words = |index: &usize| history.parts[*index].tree.rows.iter().any(|row| row.chars > 0);
        let history_part = (0..history.parts.len()).rfind(has_words).unwrap_or_default();
        let instructed = last_instruction(snapshot, history, history_part);
        let (place, instruction) = instructed.filter(|(place, _)| Some(*place) > latest_request).unzip();
        let request = place.or(latest_request);
        let mut parts = parts_after(snapshot, history, history_part, request);

        let (calls, unanswered) = pair_up(&parts);
        keep_newest(&mut parts);
        Self { history_part, parts, request, instruction, calls, unanswered }
    }

    /// How the conversation ends, in words that complete the phrase "the conversation…".
    pub(super) fn manner(&self) -> String {
        let last_deed = self.parts.iter().find(|(_, part)| part.kind() != Kind::System);
        let has_notice = matches!(self.parts.first(), Some((_, Part::System(_))));
        let manner = match last_deed {
            None if self.request.is_some() => "ends with a request that has no answer yet",
            None => "has no request",
            Some((_, Part::Assistant(_))) if has_notice => {
                "ends with a notice that the agent has not answered"
            }
            Some((_, Part::Assistant(words))) if words.trim_end().ends_with(':') => {
                "ends with the agent announcing something that is not recorded"
            }
            Some((_, Part::Assistant(_))) => "ends with the agent's words",
            Some((record, Part::Call(_))) if self.unanswered == [*record] => {
                "was cut off in mid-turn, and the last call has no result"
            }
            Some((_, Part::Result(result))) if result.refused_by.is_some() => {
                "ends with a call that was refused"
            }
            Some(_) if self.unanswered.is_empty() => "was cut off in mid-turn",
            Some(_) => {
                let mut records: Vec<_> =
                    self.unanswered.iter().map(|record| format!("record {record}")).collect();
                records.dedup();
                let calls = chars::counted(self.unanswered.len(), "call");
                let records = chars::clip(&records.join(", "), 120).into_owned();
                return format!("was cut off in mid-turn, with no result for {calls}: {records}");
            }
        };
        manner.to_owned()
    }

    /// Says that much happened after the latest request, which may thus have been dealt with long ago.
    fn gap_before(&self, history: &History, first_shown: RecordNo) -> Option<String> {
        let (_, asked) = self.request.filter(|(history_part, _)| *history_part == self.history_part)?;
        let between = history.parts[self.history_part].tree.rows_in(asked + 1, first_shown - 1);
        let has_much = between.iter().filter(|row| row.is_shown()).count() > TOOL_PARTS;
        has_much.then(|| {
            block(&format!("(The agent worked on through records {}-{}.)", asked + 1, first_shown - 1), "")
        })
    }

    /// Names the call that a result answers, unless that stands right before it.
    fn call_of(&self, at: usize, result: &ToolResult) -> String {
        let call = self.calls.get(&(self.parts[at].0, result.call_id.clone()));
        let before = self.parts.get(at + 1);
        let call = call.filter(|call| {
            !matches!(before, Some((record, Part::Call(shown))) if record == *call && shown.id == result.call_id)
        });
        call.map(|record| format!(", of the call at record {record}")).unwrap_or_default()
    }

    /// In at most `most` characters, with the places of the replies that it quotes. The agent's last words are placed
    /// first, so that tool traffic cannot crowd them out.
    pub(super) fn blocks(&self, history: &History, most: usize) -> (String, Vec<Place>) {
        let place = |record: RecordNo| history.place(self.history_part, &format!("record {record}"));
        let instruction = self.request.zip(self.instruction.as_ref()).and_then(|((_, record), text)| {
            fitted_block(&format!("the latest instruction in it, {}", place(record)), text, most / 3)
        });
        let instruction = instruction.unwrap_or_default();
        let last_words = self.parts.iter().position(|(_, part)| part.kind() == Kind::Assistant);
        let (mut blocks, mut left) =
            (BTreeMap::new(), most.saturating_sub(HEADING_CHARS + chars::count(&instruction)));
        for at in last_words.into_iter().chain((0..self.parts.len()).filter(|at| Some(*at) != last_words)) {
            let (record, part) = &self.parts[at];
            let brief = |times: usize| left.min(times * TOOL_CHARS);
            let (speaker, text, share) = match part {
                Part::Assistant(reply) if at == 0 => ("agent", reply.as_str(), left),
                Part::Assistant(reply) => ("agent", reply.as_str(), (left / 2).max(brief(1))),
                Part::System(text) => {
                    ("notice from the host", text.as_str(), brief(if at == 0 { 4 } else { 1 }))
                }
                Part::Result(result) if result.refused_by.is_some() => ("refusal", result.output(), brief(1)),
                Part::Result(result) if result.unfinished => {
                    ("tool result, not finished", result.output(), brief(1))
                }
                Part::Result(result) if result.failed => ("failed tool result", result.output(), brief(2)),
                Part::Result(result) if at < 2 => ("tool result", result.output(), brief(2 - at)),
                Part::Result(result) => ("tool result", result.output(), left.min(TOOL_CHARS * 2 / 3)),
                _ => ("tool call", part.text(), brief(1 + usize::from(at == 0))),
            };
            let call = if let Part::Result(result) = part { self.call_of(at, result) } else { String::new() };
            let text = if text.trim().is_empty() { "(empty)" } else { text.trim_end() };
            let Some(block) = fitted_block(&format!("{speaker}, {}{call}", place(*record)), text, share)
            else {
                break;
            };
            left -= chars::count(&block);
            blocks.insert(at, block);
        }
        let replies =
            blocks.keys().map(|at| &self.parts[*at]).filter(|(_, part)| part.kind() == Kind::Assistant);
        let replies = replies.map(|(record, _)| (self.history_part, *record)).collect();
        let first_shown = blocks.keys().next_back().map(|at| self.parts[*at].0);
        let gap = first_shown.and_then(|record| self.gap_before(history, record)).unwrap_or_default();
        (instruction + &gap + &blocks.into_values().rev().collect::<String>(), replies)
    }
}

/// The call of each result, and the calls since the agent's last words that have none. Some hosts use an id again, so
/// a result answers the latest call before it with its id. Only if there is none does it answer the next.
fn pair_up(parts: &[(RecordNo, Part)]) -> (BTreeMap<(RecordNo, String), RecordNo>, Vec<RecordNo>) {
    let (mut calls, mut latest) = (BTreeMap::new(), BTreeMap::new());
    let (mut open, mut early): (Vec<(RecordNo, &str)>, Vec<&str>) = Default::default();
    for (record, part) in parts.iter().rev() {
        match part {
            Part::Assistant(_) => open.clear(),
            Part::Call(call) => {
                latest.insert(call.id.as_str(), *record);
                match early.iter().position(|id| *id == call.id) {
                    Some(at) => drop(early.remove(at)),
                    None => open.push((*record, &call.id)),
                }
            }
            Part::Result(result) => match latest.get(result.call_id.as_str()) {
                Some(call) => {
                    calls.insert((*record, result.call_id.clone()), *call);
                    open.retain(|(_, id)| *id != result.call_id);
                }
                None => early.push(&result.call_id),
            },
            _ => {}
        }
    }
    (calls, open.into_iter().map(|(record, _)| record).collect())
}

/// A subagent's instructions are stored as notices, since no person typed them. Notices that start with `<` or `[`
/// are the host's own, and are skipped.
pub(super) fn last_instruction(
    snapshot: &Snapshot,
    history: &History,
    part: usize,
) -> Option<(Place, String)> {
    let tree = Some(&history.parts[part].tree).filter(|tree| tree.conversation.is_subagent())?;
    let notices = tree.rows.iter().rev().filter(|row| row.is_shown() && row.kind() == Some(Kind::System));
    let mut texts = notices
        .take(LATEST_RECORDS)
        .map(|row| ((part, row.record), said(snapshot, history, (part, row.record), Kind::System)));
    texts.find(|(_, text)| is_news(text) && !text.trim_start().starts_with(['<', '[']))
}

fn is_news(notice: &str) -> bool {
    let notice = notice.trim_start();
    !notice.is_empty() && !ROUTINE_NOTICES.iter().any(|opening| notice.starts_with(opening))
}

/// The replies, calls, results and notices of the newest records after the request, the newest first.
fn parts_after(
    snapshot: &Snapshot,
    history: &History,
    part: usize,
    request: Option<Place>,
) -> Vec<(RecordNo, Part)> {
    let tree = &history.parts[part].tree;
    // An empty result has no characters, like a row that the model never saw, but it answers its call.
    let is_seen = |record| message(snapshot, history, (part, record)).is_some_and(|row| !row.unseen);
    let rows = (tree.rows.iter().rev())
        .take_while(|row| Some((part, row.record)) > request)
        .filter(|row| row.is_shown() && tree.is_live(row.record))
        .filter(|row| row.chars > 0 || row.kind() == Some(Kind::ToolResult) && is_seen(row.record));
    let parts = rows.take(LATEST_RECORDS).flat_map(|row| {
        snapshot.parts(&tree.conversation, row.record).into_iter().rev().map(|part| (row.record, part))
    });
    let is_wanted = |part: &Part| match part {
        Part::System(text) => is_news(text),
        _ => matches!(part, Part::Assistant(_) | Part::Call(_) | Part::Result(_)),
    };
    parts.filter(|(_, part)| is_wanted(part)).collect()
}

/// Keeps a few of each kind. A notice that the agent has spoken after is taken to be dealt with.
fn keep_newest(parts: &mut Vec<(RecordNo, Part)>) {
    let mut tool_parts = match parts.iter().find(|(_, part)| part.kind() != Kind::System) {
        Some((_, Part::Assistant(reply))) if chars::count(reply) >= CLOSING_REPLY_CHARS => 0,
        Some((_, Part::Assistant(_))) => TOOL_PARTS / 2,
        _ => TOOL_PARTS,
    };
    let (mut replies, mut notices) = (MOST_REPLIES, MOST_NOTICES);
    parts.retain(|(_, part)| {
        let left = match part {
            Part::Assistant(_) => {
                notices = 0;
                &mut replies
            }
            Part::System(_) => &mut notices,
            _ => &mut tool_parts,
        };
        left.checked_sub(1).map(|rest| *left = rest).is_some()
    });
}
