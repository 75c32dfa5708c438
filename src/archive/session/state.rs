//! The fields of a session's state, grouped by the job that uses them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::archive::fold::state::FoldState;
use crate::hosts::store::{Position, Source};
use crate::log::Anchor;
use crate::model::{ConversationId, DocId, Key, Opened, RecordNo, Time, WithholdReason};
use crate::projections::identity::Identifier;

/// The first three fields must stay first, since they are read from the files of other versions too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionState {
    pub host: String,
    /// Its path is empty for a session that keeps no transcript.
    pub source: Source,
    pub project: String,
    pub model: Option<String>,
    pub capture: CaptureState,
    pub privacy: PrivacyState,
    pub files: FileState,
    pub compaction: CompactionState,
    pub summaries: SummaryState,
    pub fold: FoldState,
}

/// How much of the transcript is in the log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CaptureState {
    /// `None` until the log has the record that opens the conversation. A forgetting may erase that record, so
    /// this holds the number of the latest tombstone after which the record was known to be there.
    pub opened_since: Option<DocId>,
    /// `None` while an append is under way, and whenever it cannot be trusted.
    pub cursor: Option<Cursor>,
    /// What the rows before the cursor contribute to the keys of the next row.
    pub identifier: Identifier,
    /// A hash of the host's title as last stored, so that an unchanged title is not stored again.
    pub host_title: Option<Key>,
    pub last_capture: Option<Time>,
    /// The transcript's size when it was last read to its end.
    pub transcript_bytes: u64,
    /// The revision of the host's store at that time.
    pub revision: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    /// `None` before the transcript exists.
    pub position: Option<Position>,
    pub next_record: RecordNo,
    /// The log's last record when the cursor was saved. If the log no longer has it, the cursor is not trusted.
    pub log_end: Anchor,
    /// A row of the conversation was erased. Later bookkeeping rows may quote it, so they are not stored.
    pub has_erasures: bool,
}

/// What keeps rows of this conversation from being stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PrivacyState {
    /// Calls on files in excluded folders, whose results are not stored either, and those of their commands that are
    /// still running.
    pub excluded_calls: Vec<Key>,
    /// The commands that withheld rows left running. The host's notices about them are not stored either.
    pub withheld_commands: Vec<Key>,
    /// The latest working folder that a row named. While it is excluded, so are the rows that follow.
    pub latest_folder: Option<PathBuf>,
    pub kept_out: KeptOut,
    /// A hook could not mark the rows that are kept out, and no capture has reached the transcript's end since.
    pub has_unmarked_rows: bool,
    /// The conversation that was private when this one was forked from it.
    pub private_origin: Option<ConversationId>,
}

/// Which of the rows that are not stored yet must stay out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum KeptOut {
    #[default]
    Nothing,
    All(WithholdReason),
    /// Those before this position, or all of them if it is unknown.
    Before(WithholdReason, Option<Position>),
}

impl KeptOut {
    pub fn reason(self) -> Option<WithholdReason> {
        match self {
            Self::Nothing => None,
            Self::All(reason) | Self::Before(reason, _) => Some(reason),
        }
    }
}

/// What the agent has done with files, by [`SessionState::file_key`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileState {
    pub edited: Vec<Key>,
    pub previewed: Vec<Previewed>,
}

/// A file whose whole text the agent did not get, or no longer has in its context.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Previewed {
    pub file: Key,
    /// While this is set, overwriting the file is refused once.
    pub is_guarded: bool,
    /// `None` where it is not known what the agent lacks. Only reading the whole file then lifts the guard.
    pub rest: Option<UnseenRest>,
}

/// What a preview left out of a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnseenRest {
    /// The stored text of the whole file.
    pub doc_id: DocId,
    pub chars: u64,
    /// A hash of the file's last line, from [`Previewed::ending_of`].
    pub ending: Key,
}

impl Previewed {
    /// A guarded file of which it is not known how much the agent has seen.
    pub fn unseen(file: Key) -> Self {
        Self { file, is_guarded: true, rest: None }
    }

    /// A hash of the last line.
    pub fn ending_of(text: &str) -> Key {
        Key::of(text.trim_end().rsplit('\n').next().unwrap_or_default())
    }

    /// Counts a reading of a part. The same part may be read twice, so having read enough characters lifts the
    /// guard only with a reading that reaches the file's end.
    pub fn note_reading(&mut self, chars: u64, reaches_end: bool) {
        if let Some(rest) = &mut self.rest {
            rest.chars = rest.chars.saturating_sub(chars);
            self.is_guarded &= rest.chars > 0 || !reaches_end;
        }
    }
}

/// What the latest compaction of the agent's context did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CompactionState {
    /// The host compacted, and the agent has not had its state back yet.
    pub restore_due: bool,
    /// The latest compaction was a takeover, whose packet holds the state already.
    pub taken_over: bool,
    /// The first record that the latest takeover left in the agent's context.
    pub kept_from: Option<RecordNo>,
}

/// Enough to tell, without the catalog, whether a summary may be due and who was asked for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SummaryState {
    pub open_leaf: OpenLeaf,
    /// Summaries were due when the summary tree was last loaded.
    pub has_due: bool,
    /// The batches that the agent was reminded of. A batch is listed once for each reminder.
    pub reminded: Vec<Key>,
    pub reminded_this_turn: bool,
    /// The batch that the host's shim is writing, and when that claim lapses.
    pub claim: Option<(Key, Time)>,
    /// The shim was told at a turn's end that summaries are due, and has not asked for one since.
    pub shim_is_silent: bool,
}

/// The size of the summary tree's last leaf, which is still growing. No new summary is due before it is full.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum OpenLeaf {
    AtMostChars(u64),
    /// Only loading the tree can tell, as after a rewind.
    Unknown,
}

impl Default for OpenLeaf {
    fn default() -> Self {
        Self::AtMostChars(0)
    }
}

impl OpenLeaf {
    pub fn grow(&mut self, more: u64) {
        if let Self::AtMostChars(chars) = self {
            *chars = chars.saturating_add(more);
        }
    }

    pub fn may_reach(self, leaf_chars: u64) -> bool {
        !matches!(self, Self::AtMostChars(chars) if chars < leaf_chars)
    }
}

impl SummaryState {
    pub fn note_tree(&mut self, open_leaf_chars: u64, has_due: bool) {
        (self.open_leaf, self.has_due) = (OpenLeaf::AtMostChars(open_leaf_chars), has_due);
    }
}

impl SessionState {
    pub fn id(&self) -> ConversationId {
        ConversationId::new(&self.host, &self.source.session, self.source.subagent.as_deref())
    }

    /// Files the conversation's later turns under another project.
    pub fn reopen(&mut self, project: String) {
        (self.project, self.capture.opened_since) = (project, None);
    }

    pub fn is_subagent(&self) -> bool {
        self.source.subagent.is_some() || self.source.parent_session.is_some()
    }

    pub fn folder(&self) -> PathBuf {
        self.source.folder.clone().unwrap_or_else(|| self.project.clone().into())
    }

    /// Where the agent is now, as far as the rows say.
    pub fn working_folder(&self) -> PathBuf {
        self.privacy.latest_folder.clone().unwrap_or_else(|| self.folder())
    }

    pub fn opening(&self, id: ConversationId) -> Opened {
        let source = &self.source;
        let parent = source.parent_session.as_ref().or(source.subagent.as_ref().map(|_| &source.session));
        Opened {
            conversation: id,
            host: self.host.clone(),
            session: source.session.clone(),
            subagent: source.subagent.clone(),
            parent: parent.map(|session| ConversationId::new(&self.host, session, None)),
            project: self.project.clone(),
            folder: self.folder().to_string_lossy().into_owned(),
        }
    }

    /// The same file under any spelling has the same key.
    pub fn file_key(&self, working_folder: Option<&std::path::Path>, path: &str) -> Key {
        Key::of(self.absolute(working_folder, path).as_os_str().as_encoded_bytes())
    }

    pub fn absolute(&self, working_folder: Option<&std::path::Path>, path: &str) -> PathBuf {
        crate::config::project::resolved_from(
            &working_folder.map_or_else(|| self.folder(), PathBuf::from),
            path,
        )
    }
}
