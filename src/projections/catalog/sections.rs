//! The catalog's keys. Each section fixes the type of its values, and how an erasure finds them.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::context::Context;
use super::entries::EntryRun;
use super::observations::ObservationRun;
use super::tree_row::Run;
use super::types::{Conversation, DocumentEntry, Status, SummaryEntry, UsageBucket};
use crate::model::{ConversationId, DocId, Fold, Key, ProjectLink, RecordNo, WithholdReason};
use crate::projections::session_events::Mention;

/// A flag in a section's byte: its values hold text, so they are enciphered with their owner's key from the key ring.
const TEXT: u8 = 0x80;
/// A flag: its keys start with their owner, so an erasure finds them by prefix. Other sections' keys are listed in
/// receipts.
const BY_OWNER: u8 = 0x40;
/// A flag: its content depends on how records were split into commits, so `verify` does not compare it.
const INTERNAL: u8 = 0x20;

/// Every version keeps this key, and starts its value with the version, so that any binary can tell an old catalog.
pub const STATUS: Section<Status> = Section::new(0);
pub const CONVERSATION: Section<Conversation> = Section::new(1 | TEXT | BY_OWNER);
pub const CONTEXT: Section<Context> = Section::new(2 | TEXT | BY_OWNER);
pub const ENTRY: Section<EntryRun> = Section::new(3 | BY_OWNER);
pub const TREE_ROWS: Section<Run> = Section::new(4 | BY_OWNER);
pub const OBSERVATION: Section<ObservationRun> = Section::new(5 | TEXT | BY_OWNER);
pub const SUMMARY: Section<SummaryEntry> = Section::new(6 | TEXT | BY_OWNER);
pub const FOLD: Section<Fold> = Section::new(7 | BY_OWNER);
/// The stored outputs whose result rows have not been captured yet, by call id.
pub const OUTPUT: Section<DocId> = Section::new(8 | BY_OWNER);
pub const CODE: Section<()> = Section::new(9);
pub const SUBAGENT: Section<ConversationId> = Section::new(10);
/// The first row to bear each identity.
pub const IDENTITY: Section<(ConversationId, RecordNo)> = Section::new(11);
/// The source keys of rows that were skipped or withheld, and left only a stub.
pub const SKIPPED: Section<()> = Section::new(12);
pub const DOCUMENT: Section<DocumentEntry> = Section::new(13 | TEXT);
pub const LABEL: Section<DocId> = Section::new(14);
pub const USAGE: Section<UsageBucket> = Section::new(15 | TEXT);
pub const PROJECT_LINK: Section<ProjectLink> = Section::new(16 | TEXT);
pub const MENTION: Section<(ConversationId, RecordNo, Mention)> = Section::new(17);
/// Pairs of conversations where one copies, forks or continues the other. Each pair is listed under both ids.
pub const RELATED: Section<ConversationId> = Section::new(18);
/// For each record or conversation, the conversations whose summa calls, answers or packets name it.
pub const QUOTING: Section<ConversationId> = Section::new(19);
pub const RECEIPT: Section<Receipt> = Section::new(20 | BY_OWNER | INTERNAL);
/// Finds the owner of a record. Each value is a run of numbers with one owner (first, last, owner), keyed by the
/// last.
pub const OWNED_RUN: Section<(DocId, DocId, Owner)> = Section::new(21 | INTERNAL);
/// Where the owner's key lies in the key ring.
pub const KEY_SLOT: Section<u32> = Section::new(22 | BY_OWNER | INTERNAL);
/// For each hash of a withheld row, the conversations that withheld it. Each is also listed under the hash 0, so that
/// one lookup tells whether any row was ever withheld.
pub const WITHHELD: Section<(WithholdReason, ConversationId)> = Section::new(23);

/// The sections whose keys start with their owner.
pub const OWNED: [u8; 10] = [
    CONVERSATION.0,
    CONTEXT.0,
    ENTRY.0,
    TREE_ROWS.0,
    OBSERVATION.0,
    SUMMARY.0,
    FOLD.0,
    OUTPUT.0,
    RECEIPT.0,
    KEY_SLOT.0,
];

/// What is taken out of the catalog and replayed as a whole: a conversation, or a few neighbouring records outside any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Owner(pub u64);

impl Owner {
    const NEIGHBOURS: u64 = 64;

    pub fn of(conversation: Option<ConversationId>, number: DocId) -> Self {
        let neighbours = || Key::of_all(&[b"neighbours", &(number.0 / Self::NEIGHBOURS).to_le_bytes()]).0;
        Self(conversation.map_or_else(neighbours, |id| id.0))
    }
}

impl From<ConversationId> for Owner {
    fn from(id: ConversationId) -> Self {
        Self(id.0)
    }
}

/// What one commit wrote for one owner. An erasure reads these to find what to remove and what to replay.
#[derive(Default, Serialize, Deserialize)]
pub struct Receipt {
    /// Its records, as inclusive ranges.
    pub numbers: Vec<(DocId, DocId)>,
    /// The keys that it wrote in sections which are not ordered by owner.
    pub keys: Vec<Vec<u8>>,
}

pub struct Section<T>(u8, PhantomData<T>);

impl<T> Section<T> {
    const fn new(byte: u8) -> Self {
        Self(byte, PhantomData)
    }

    pub fn all(&self) -> Name<T> {
        let mut bytes = Vec::with_capacity(25);
        bytes.push(self.0);
        Name(bytes, PhantomData)
    }

    pub fn number(&self, number: u64) -> Name<T> {
        self.all().number(number)
    }

    pub fn id(&self, id: ConversationId) -> Name<T> {
        self.number(id.0)
    }

    /// `None` for a key of another section.
    pub fn holding(&self, key: &[u8]) -> Option<Name<T>> {
        (key.first() == Some(&self.0)).then(|| Name(key.to_vec(), PhantomData))
    }
}

/// A key or a key prefix. Numbers are big-endian, so keys sort in numeric order.
pub struct Name<T>(pub Vec<u8>, PhantomData<T>);

impl<T> Name<T> {
    pub fn number(mut self, number: u64) -> Self {
        self.0.extend(number.to_be_bytes());
        self
    }

    pub fn id(self, id: ConversationId) -> Self {
        self.number(id.0)
    }

    pub fn record(mut self, record: RecordNo) -> Self {
        self.0.extend(record.to_be_bytes());
        self
    }
}

pub fn label(project: &str, label: &str) -> Name<DocId> {
    LABEL.number(Key::of_all(&[project.as_bytes(), label.as_bytes()]).0)
}

pub fn holds_text(key: &[u8]) -> bool {
    has_flag(key, TEXT)
}

pub fn starts_with_owner(key: &[u8]) -> bool {
    has_flag(key, BY_OWNER)
}

/// Whether both keys are one owner's in one section.
pub fn are_neighbours(key: &[u8], other: &[u8]) -> bool {
    const SECTION_AND_OWNER: usize = 1 + size_of::<Owner>();
    starts_with_owner(key) && key.get(..SECTION_AND_OWNER) == other.get(..SECTION_AND_OWNER)
}

pub fn is_internal(key: &[u8]) -> bool {
    has_flag(key, INTERNAL) || key == [STATUS.0]
}

fn has_flag(key: &[u8], flag: u8) -> bool {
    key.first().is_some_and(|section| section & flag != 0)
}
