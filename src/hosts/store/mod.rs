//! Reading a host's own record of its conversations.

mod lines;
mod steady;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

pub use lines::Lines;
pub use steady::Rewritten;

use super::Profile;
use super::json::Json;
use crate::model::{Key, Message, ToolResult};

pub trait Store: Sync {
    /// Such as `claude-code`.
    fn name(&self) -> &'static str;

    /// Such as `Claude Code`.
    fn title(&self) -> &'static str;

    fn profile(&self) -> &'static Profile;

    /// The folders or files in which the host keeps this user's history. They need not exist.
    fn locations(&self) -> Vec<PathBuf>;

    /// Whether the file is in this host's format. `rows` are its first JSON lines, decompressed; none for a database.
    fn recognises(&self, path: &Path, rows: &[Json]) -> bool;

    /// The conversations in a file, parents first. The list is empty if the host has superseded the file.
    fn sources(&self, path: &Path) -> Result<Vec<Source>>;

    /// The conversation's title, where the host keeps that outside its rows.
    fn title_of(&self, _source: &Source) -> Option<String> {
        None
    }

    /// The folder in which the conversation began. `None` if the host recorded none, and an error if it did and that
    /// cannot be read. This default is for a file of one conversation.
    fn first_folder(&self, source: &Source) -> Result<Option<PathBuf>> {
        const OPENING_ROWS: usize = 64;
        let folder = match self.sources(&source.path) {
            Ok(sources) => sources.into_iter().next().and_then(|own| own.folder),
            Err(error) if error.is::<std::io::Error>() => return Err(error),
            // The host may not have written its header yet.
            Err(_) => None,
        };
        if folder.is_none()
            && Lines::open(&source.path, None)?
                .first_rows(OPENING_ROWS)?
                .iter()
                .any(|row| self.lacks_folder(row.root()))
        {
            return Err(renamed_folder(self.title()));
        }
        Ok(folder)
    }

    /// Whether the host records the folder in such a row, and it is not in the known field.
    fn lacks_folder(&self, _row: Json) -> bool {
        false
    }

    /// The rows of one conversation: those after `from` if the store still matches it, else all. Rows that are written
    /// after this call are left for the next.
    fn rows(&self, source: &Source, from: Option<Position>) -> Result<Box<dyn Rows>> {
        Ok(Box::new(Lines::open(&source.path, from)?))
    }

    /// A number that changes whenever the conversation may have new rows. `None` if the store cannot tell.
    /// Take it before reading the rows.
    fn revision(&self, source: &Source) -> Option<u64> {
        let file = source.path.metadata().ok()?;
        Some(Key::of(format!("{} {:?}", file.len(), file.modified().ok())).0)
    }

    /// The host's own file with the whole output, for a result that holds only its start.
    fn whole_output(&self, _source: &Source, _result: &ToolResult) -> Option<PathBuf> {
        None
    }

    /// Whether this row of a compaction repeats earlier messages word for word, beside what it shows.
    fn replays_history(&self, _row: &[u8]) -> bool {
        false
    }

    /// Translates a row, after redaction. Never panics, whatever the bytes.
    ///
    /// Capture and the catalog pass a conversation's rows in order with one `memory`; other callers may pass an empty
    /// one. So `parts` and `source_key` must not depend on it.
    fn parse(&self, row: &[u8], memory: &mut Memory) -> Message;
}

pub(super) fn renamed_folder(host: &str) -> anyhow::Error {
    anyhow!(
        "its folder is not where this summa looks for it; if a newer {host} wrote it, upgrade summa, then run `summa import`"
    )
}

/// What a parser keeps between the rows of a conversation. A few small values, and no text from the rows.
pub type Memory = BTreeMap<String, String>;

/// One conversation in a host's store.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub path: PathBuf,
    pub session: String,
    /// For a subagent that shares its parent's session id.
    pub subagent: Option<String>,
    /// For a subagent with a session id of its own, its parent's.
    pub parent_session: Option<String>,
    /// Where the conversation started, as recorded.
    pub folder: Option<PathBuf>,
    /// The file carries on an earlier file of the same session, and so may share no message with it.
    pub continues: bool,
}

/// How far a store has been read. Only a hint, which its reader checks against the content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub offset: u64,
    pub fingerprint: u64,
}

impl Position {
    /// No file matches this, so the next reading starts over.
    pub const NOWHERE: Self = Self { offset: u64::MAX, fingerprint: 0 };
}

pub struct RawRow {
    /// Without a line feed, and at most [`crate::model::MAX_PAYLOAD_BYTES`] long.
    pub bytes: Vec<u8>,
    /// It is the last line, and no line feed follows yet.
    pub unterminated: bool,
}

pub trait Rows {
    /// Whether the rows start after the given position, rather than at the beginning.
    fn resumed(&self) -> bool;

    /// Whole rows only; a half-written one waits for the next reading. A file may fail with [`Rewritten`].
    fn next_row(&mut self) -> Result<Option<RawRow>>;

    /// Where to resume, once `next_row` has returned `None`.
    fn position(&mut self) -> Result<Position>;

    /// Whether a reading can meet the store half rewritten, as it can a file but not a database.
    fn may_be_half_rewritten(&self) -> bool {
        false
    }
}
