//! What the catalog holds. Raise [`VERSION`] with any change to these types, or to what a parser makes of a row.

use std::ops::{AddAssign, RangeInclusive};

use serde::{Deserialize, Serialize};

use crate::log::Anchor;
use crate::model::{
    ConversationId, DocId, Document, DropReason, Key, Kind, RecordNo, Summary, Time, UsageKind,
};

pub const VERSION: u32 = 7;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Status {
    pub version: u32,
    pub checkpoint: Anchor,
    /// The number of the latest tombstone that has been applied.
    pub last_forget: DocId,
    /// The key ring's id. `key_slots` counts the ring's slots that were ever given out.
    pub key_ring: u64,
    pub key_slots: u32,
    /// Counts the batches of receipts written so far, which gives each batch its own keys.
    pub batches: u32,
    pub document_bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: ConversationId,
    /// Such as `#6e94e`.
    pub code: String,
    /// False once it is forgotten: the fields that describe it are then empty.
    pub opened: bool,
    pub host: String,
    pub session: String,
    pub subagent: Option<String>,
    /// Set for a subagent.
    pub parent: Option<ConversationId>,
    pub project: String,
    pub folder: String,
    pub branch: Option<String>,
    pub chosen_title: Option<String>,
    pub host_title: Option<String>,
    pub first_request: Option<String>,
    pub inherited_request: Option<String>,
    pub fork: Option<Fork>,
    pub continued_from: Vec<ConversationId>,
    pub continued_by: Vec<ConversationId>,
    /// The highest record number.
    pub records: RecordNo,
    pub shown_records: u32,
    pub not_understood: u32,
    pub has_erasures: bool,
    pub created: Time,
    pub updated: Time,
    pub jumps: Vec<Jump>,
    /// The record at which the host last compacted, or 0.
    pub compacted_at: RecordNo,
    /// The context's size at the last model call that reported it.
    pub context_tokens: Option<u64>,
}

impl Conversation {
    pub fn title(&self) -> &str {
        let titles = [&self.chosen_title, &self.host_title, &self.first_request, &self.inherited_request];
        titles.into_iter().find_map(Option::as_deref).unwrap_or("(untitled)")
    }

    pub fn is_subagent(&self) -> bool {
        self.parent.is_some()
    }

    /// The ranges of records that lead up to `end`, in order. What lies between them was abandoned.
    pub fn path_to(&self, mut end: RecordNo) -> Vec<RangeInclusive<RecordNo>> {
        let mut path = Vec::new();
        for jump in self.jumps.iter().rev() {
            if jump.at <= end {
                path.push(jump.at..=end);
                end = jump.after;
            }
        }
        path.extend((end > 0).then_some(1..=end));
        path.reverse();
        path
    }

    pub fn is_abandoned(&self, record: RecordNo) -> bool {
        !self.jumps.is_empty() && !self.path_to(self.records).iter().any(|range| range.contains(&record))
    }
}

/// A rewind or a switch of branch: record `at` follows record `after`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Jump {
    pub at: RecordNo,
    pub after: RecordNo,
}

/// Where a conversation's earlier history is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fork {
    pub conversation: ConversationId,
    pub until: ForkPoint,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ForkPoint {
    Record(RecordNo),
    /// The row with this id. Its conversation may be imported later than the fork.
    Id(Key),
}

/// One row of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub record: RecordNo,
    pub doc_id: DocId,
    pub source_key: Key,
    /// [`Key::of`] the host's id for the row.
    pub id: Option<Key>,
    pub state: RowState,
    /// The length of the text that the model saw, without summa's own calls and answers.
    pub chars: u32,
    /// A leaf of the summary tree may start at this row: it begins a prompt or a response, and no call is open.
    pub may_start: bool,
    /// The first record that holds a call which this row answers.
    pub answers: Option<RecordNo>,
    /// Parts, by index, whose whole text is a document.
    pub outputs: Vec<(u32, DocId)>,
    /// Parts, by index, that are summa's own calls, answers, notes and packets.
    pub own_parts: Vec<u32>,
}

impl Entry {
    pub fn is_shown(&self) -> bool {
        matches!(self.state, RowState::Shown(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum RowState {
    Shown(Kind),
    Bookkeeping,
    /// It repeats an earlier message, whose place is given where it is known.
    Copy(Option<(ConversationId, RecordNo)>),
    NotUnderstood,
    Erased,
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DocumentEntry {
    pub doc_id: DocId,
    pub time: Time,
    pub document: Document,
    /// The size of its text, or 0 once that is dropped.
    pub bytes: u64,
    pub dropped: Option<DropReason>,
    /// The row that holds this output's result.
    pub record: Option<RecordNo>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SummaryEntry {
    pub doc_id: DocId,
    pub summary: Summary,
    pub chars: u32,
    /// The conversation's highest record number when it was written.
    pub records_then: RecordNo,
}

/// The usage of one tool, in one project, host and conversation, during a quarter of an hour.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UsageBucket {
    /// The start of the quarter hour.
    pub hour: Time,
    pub project: String,
    pub conversation: Option<ConversationId>,
    pub host: String,
    pub tool: String,
    pub totals: Totals,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub shortened: u64,
    /// What the hosts would have sent of the shortened outputs.
    pub host_chars: u64,
    pub shown_chars: u64,
    pub read_back_chars: u64,
    pub writer_requests: u64,
    pub writer_input_tokens: u64,
    pub writer_output_tokens: u64,
}

impl Totals {
    pub fn saved_chars(&self) -> u64 {
        self.host_chars.saturating_sub(self.shown_chars)
    }

    pub fn net_chars(&self) -> i64 {
        self.saved_chars() as i64 - self.read_back_chars as i64
    }

    pub fn writer_tokens(&self) -> u64 {
        self.writer_input_tokens.saturating_add(self.writer_output_tokens)
    }
}

impl From<&UsageKind> for Totals {
    fn from(kind: &UsageKind) -> Self {
        let none = Self::default();
        match *kind {
            UsageKind::Shortened { host_chars, shown_chars } => {
                Self { shortened: 1, host_chars, shown_chars, ..none }
            }
            UsageKind::ReadBack { chars } => Self { read_back_chars: chars, ..none },
            UsageKind::Writer { requests, input_tokens, output_tokens } => Self {
                writer_requests: requests,
                writer_input_tokens: input_tokens,
                writer_output_tokens: output_tokens,
                ..none
            },
        }
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        let add = |sum: &mut u64, more: u64| *sum = sum.saturating_add(more);
        add(&mut self.shortened, other.shortened);
        add(&mut self.host_chars, other.host_chars);
        add(&mut self.shown_chars, other.shown_chars);
        add(&mut self.read_back_chars, other.read_back_chars);
        add(&mut self.writer_requests, other.writer_requests);
        add(&mut self.writer_input_tokens, other.writer_input_tokens);
        add(&mut self.writer_output_tokens, other.writer_output_tokens);
    }
}
