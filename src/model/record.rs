//! What the log holds.
//!
//! These types are stored with bincode, which is not self-describing: never change or reorder a released
//! field or variant. Add a variant at the end instead.

use serde::{Deserialize, Serialize};

use super::{ConversationId, DocId, Key, RecordNo, Row, RowPlace, Task, Time};

/// The limit on a record's payload. Of a longer text only the start and the end are stored, with a notice between.
pub const MAX_PAYLOAD_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub number: DocId,
    /// When it was stored.
    pub time: Time,
    pub meta: Meta,
    pub payload: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Meta {
    /// The payload is the host's own row, without its line feed.
    Row(Row),
    /// The payload is UTF-8 text.
    Document(Document),
    /// The payload is UTF-8 text.
    Summary(Summary),
    Fact(Fact),
    Tombstone(Tombstone),
    /// Every tombstone up to this number has been carried out, in the log and in the projections.
    ErasureDone(DocId),
    Stub(Stub),
}

impl Meta {
    pub fn conversation(&self) -> Option<ConversationId> {
        match self {
            Self::Row(Row { place, .. }) | Self::Stub(Stub::ErasedRow(place) | Stub::SkippedRow(place)) => {
                Some(place.conversation)
            }
            Self::Stub(Stub::WithheldRow(row)) => Some(row.place.conversation),
            Self::Document(document) | Self::Stub(Stub::Dropped(document, _)) => document.conversation(),
            Self::Summary(summary) => Some(summary.conversation),
            Self::Fact(Fact::Opened(opened)) => Some(opened.conversation),
            Self::Fact(Fact::Usage(usage)) => usage.conversation,
            Self::Fact(
                Fact::Renamed { conversation, .. }
                | Fact::Event { conversation, .. }
                | Fact::Continued { conversation, .. },
            ) => Some(*conversation),
            Self::Fact(Fact::Folded(fold)) => Some(fold.conversation),
            Self::Fact(Fact::Project(_) | Fact::Forgotten(_))
            | Self::Tombstone(_)
            | Self::ErasureDone(_)
            | Self::Stub(Stub::Erased) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub project: String,
    pub label: String,
    pub chars: u64,
    pub origin: Origin,
}

impl Document {
    pub fn conversation(&self) -> Option<ConversationId> {
        match self.origin {
            Origin::Output { conversation, .. } => conversation,
            Origin::File { .. } | Origin::Text => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    Output {
        host: Option<String>,
        tool: String,
        conversation: Option<ConversationId>,
        /// [`Key::of`] the tool call id.
        call: Option<Key>,
        /// The agent got a preview in its place.
        shortened: bool,
    },
    File {
        path: String,
        bytes: u64,
        modified: Time,
        /// The label of the folder that the file was saved with. Saving or forgetting that label affects all its
        /// files.
        folder_label: Option<String>,
    },
    Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub conversation: ConversationId,
    /// 0 for a leaf.
    pub level: u8,
    pub from: RecordNo,
    pub to: RecordNo,
    pub writer: String,
    pub model: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fact {
    Opened(Opened),
    Renamed {
        conversation: ConversationId,
        title: String,
        /// The title came from the host. A title that the user chose overrides it.
        by_host: bool,
    },
    /// `conversation` took over the task of `from`.
    Continued {
        conversation: ConversationId,
        from: ConversationId,
    },
    Usage(Usage),
    /// Stands in for a row while `archive` is off.
    Event {
        conversation: ConversationId,
        record: RecordNo,
        event: SessionEvent,
    },
    // The variants from here on are new in format 2.
    Folded(Fold),
    Project(ProjectLink),
    Forgotten(Forgotten),
}

/// Older context was replaced by a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fold {
    pub conversation: ConversationId,
    /// The first record that was left in the context.
    pub first_kept: RecordNo,
    /// The conversation's last record at the time.
    pub at: RecordNo,
    pub tokens_before: u64,
    pub tokens_after: u64,
    /// The fold was triggered by the host's threshold or by the user, rather than by summa's own rule.
    pub by_host: bool,
}

/// What makes two folders one project.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProjectLink {
    /// The project is a git repository, with hashes of its first commit and of its remote.
    Repository {
        project: String,
        root: Key,
        remote: Option<Key>,
    },
    Moved {
        from: String,
        to: String,
    },
}

/// What one `forget` erased from a conversation, or outside any conversation. It holds hashes that are the same in
/// every archive, so that a bundle can carry it to another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Forgotten {
    pub conversation: Option<ConversationId>,
    /// [`Key::of`] the project.
    pub project: Key,
    pub keys: Vec<Key>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opened {
    pub conversation: ConversationId,
    pub host: String,
    pub session: String,
    pub subagent: Option<String>,
    /// The conversation that started this one as a subagent.
    pub parent: Option<ConversationId>,
    pub project: String,
    pub folder: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub project: String,
    pub conversation: Option<ConversationId>,
    pub host: String,
    /// The tool, or for [`UsageKind::Writer`] the writer.
    pub tool: String,
    pub kind: UsageKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum UsageKind {
    Shortened { host_chars: u64, shown_chars: u64 },
    ReadBack { chars: u64 },
    Writer { requests: u64, input_tokens: u64, output_tokens: u64 },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SessionEvent {
    FileEdited(String),
    FileCreated(String),
    Tasks(Vec<Task>),
    Task(Task),
    Error {
        command: String,
        line: String,
    },
    /// A command that had failed has now succeeded.
    Passed(String),
}

/// Orders an erasure. It names numbers and hashes, never text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tombstone {
    pub erasure: Erasure,
    /// Inclusive ranges, in order.
    pub numbers: Vec<(DocId, DocId)>,
    /// Rows that must not be stored later either: [`Key::identity`] of a message, or a call's key [`Key::within`] its conversation.
    pub blocked: Vec<Key>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Erasure {
    /// Whole records are erased, as by `forget` and `purge`.
    Forget,
    /// Only a document's text is erased. Its metadata stays.
    Drop(DropReason),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DropReason {
    Expired,
    Replaced,
}

/// What stands at a number whose content is gone, or was never kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stub {
    Erased,
    /// The source key keeps later captures and imports from bringing the row back.
    ErasedRow(RowPlace),
    /// Passed over because `archive` was off.
    SkippedRow(RowPlace),
    Dropped(Document, DropReason),
    /// New in format 2.
    WithheldRow(WithheldRow),
}

/// A row that the person did not want stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WithheldRow {
    pub place: RowPlace,
    pub reason: WithholdReason,
    /// The hashes by which the row and its copies are known when they come again.
    pub keys: Vec<Key>,
}

/// The variants are ordered from least to most strict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum WithholdReason {
    /// The host ran under `SUMMA_DISABLE`. Importing the file by its name stores the row.
    Disabled,
    /// The conversation was private, or a hook saw it in an excluded folder. Nothing stores the row.
    Private,
}
