//! How a conversation ends: the agent's last words at length, and the tool calls around them briefly.

use std::collections::{BTreeMap, BTreeSet};

use super::requests::{Place, message};
use super::sections::{HEADING_CHARS, block, fitted_block};
use crate::model::{Kind, Part, RecordNo};
use crate::projections::Snapshot;
use crate::projections::history::History;
use crate::text::chars;

/// The most of one tool call or result.
const TOOL_CHARS: usize = 420;
const TOOL_PARTS: usize = 8;
const LATEST_RECORDS: usize = 80;
const MOST_REPLIES: usize = 5;
/// A last reply this long sums up its turn. A shorter one may only announce the next call.
const CLOSING_REPLY_CHARS: usize = 300;

pub(super) struct Ending {
    history_part: usize,
    /// What followed the latest request, the newest first.
    parts: Vec<(RecordNo, Part)>,
    request: Option<Place>,
    /// The records of the calls among `parts` that have no result, the oldest first.
    unanswered: Vec<RecordNo>,
}

impl Ending {
    pub(super) fn new(snapshot: &Snapshot, history: &History, latest_request: Option<Place>) -> Self {
        let has_words = |index: &usize| history.parts[*index].tree.rows.iter().any(|row| row.chars > 0);
        let history_part = (0..history.parts.len()).rfind(has_words).unwrap_or_default();
        let tree = &history.parts[history_part].tree;
        let rows = tree.rows.iter().rev().take_while(|row| Some((history_part, row.record)) > latest_request);
        let mut parts = Vec::new();
        // An empty result has no characters, like a row that the model never saw, but it answers its call.
        let is_seen =
            |record| message(snapshot, history, (history_part, record)).is_some_and(|row| !row.unseen);
        for row in rows
            .filter(|row| row.is_shown() && tree.is_live(row.record))
            .filter(|row| row.chars > 0 || row.kind() == Some(Kind::ToolResult) && is_seen(row.record))
            .take(LATEST_RECORDS)
        {
            parts.extend(
                snapshot
                    .parts(&tree.conversation, row.record)
                    .into_iter()
                    .rev()
                    .map(|part| (row.record, part)),
            );
        }
        parts.retain(|(_, part)| matches!(part.kind(), Kind::Assistant | Kind::ToolCall | Kind::ToolResult));
        let mut tool_parts_left = match parts.first() {
            Some((_, Part::Assistant(reply))) if chars::count(reply) >= CLOSING_REPLY_CHARS => 0,
            Some((_, Part::Assistant(_))) => TOOL_PARTS / 2,
            _ => TOOL_PARTS,
        };
        let answered: BTreeSet<String> = (parts.iter())
            .filter_map(
                |(_, part)| if let Part::Result(result) = part { Some(result.call_id.clone()) } else { None },
            )
            .collect();
        let mut replies_left = MOST_REPLIES;
        parts.retain(|(_, part)| {
            let left = if part.kind() == Kind::Assistant { &mut replies_left } else { &mut tool_parts_left };
            left.checked_sub(1).map(|rest| *left = rest).is_some()
        });
        let is_open = |part: &Part| matches!(part, Part::Call(call) if !answered.contains(&call.id));
        let unanswered =
            parts.iter().rev().filter(|(_, part)| is_open(part)).map(|(record, _)| *record).collect();
        Self { history_part, parts, request: latest_request, unanswered }
    }

    /// It completes "the conversation…".
    pub(super) fn manner(&self) -> String {
        let manner = match self.parts.first() {
            None if self.request.is_some() => "ends with a request that has no answer yet",
            None => "has no request",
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
                return format!(
                    "was cut off in mid-turn, with no result for {calls}: {}",
                    records.join(", ")
                );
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

    /// In at most `most` characters, with the places of the replies that it quotes. The agent's last words are placed first, so that tool traffic cannot crowd them out.
    pub(super) fn blocks(&self, history: &History, most: usize) -> (String, Vec<Place>) {
        let last_words = self.parts.iter().position(|(_, part)| part.kind() == Kind::Assistant);
        let (mut blocks, mut left) = (BTreeMap::new(), most.saturating_sub(HEADING_CHARS));
        for at in last_words.into_iter().chain((0..self.parts.len()).filter(|at| Some(*at) != last_words)) {
            let (record, part) = &self.parts[at];
            let brief = |times: usize| left.min(times * TOOL_CHARS);
            let (speaker, text, share) = match part {
                Part::Assistant(reply) if at == 0 => ("agent", reply.as_str(), left),
                Part::Assistant(reply) => ("agent", reply.as_str(), (left / 2).max(brief(1))),
                Part::Result(result) if result.refused_by.is_some() => ("refusal", result.output(), brief(1)),
                Part::Result(result) if result.unfinished => {
                    ("tool result, not finished", result.output(), brief(1))
                }
                Part::Result(result) if result.failed => ("failed tool result", result.output(), brief(2)),
                Part::Result(result) if at < 2 => ("tool result", result.output(), brief(2 - at)),
                Part::Result(result) => ("tool result", result.output(), left.min(TOOL_CHARS / 2)),
                _ => ("tool call", part.text(), brief(1 + usize::from(at == 0))),
            };
            let heading =
                format!("{speaker}, {}", history.place(self.history_part, &format!("record {record}")));
            let text = if text.trim().is_empty() { "(empty)" } else { text.trim_end() };
            let Some(block) = fitted_block(&heading, text, share) else { break };
            left -= chars::count(&block);
            blocks.insert(at, block);
        }
        let replies =
            blocks.keys().map(|at| &self.parts[*at]).filter(|(_, part)| part.kind() == Kind::Assistant);
        let replies = replies.map(|(record, _)| (self.history_part, *record)).collect();
        let first_shown = blocks.keys().next_back().map(|at| self.parts[*at].0);
        let gap = first_shown.and_then(|record| self.gap_before(history, record)).unwrap_or_default();
        (gap + &blocks.into_values().rev().collect::<String>(), replies)
    }
}
