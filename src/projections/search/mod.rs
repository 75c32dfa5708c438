//! The search index: BM25 over passages, with tantivy holding the postings.
//!
//! It stores no text; a hit's text is loaded from the log. Scores come from the live passages in scope alone,
//! so they depend on neither commit batching, nor merges, nor erased records. Writers take a lock; readers take none.

mod directory;
mod feed;
mod follow;
mod hits;
mod life_cycle;
mod passage;
mod rank;
mod reader;
mod schema;
mod tail;
#[cfg(test)]
mod tests;
mod writer;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tantivy::directory::error::{OpenReadError, OpenWriteError};
use tantivy::store::Compressor;
use tantivy::{Index, IndexSettings, TantivyError};

use crate::log::Anchor;
use crate::model::{ConversationId, DocId, Kind, RecordNo, Time};
use crate::platform::{self, Lock};
use directory::CheckedDirectory;
pub use feed::Feed;
pub use hits::Match;
pub use life_cycle::{IndexFiles, IndexOwner};
pub use rank::Correction;
pub use reader::Reader;
pub use writer::Indexer;

/// Raise it with any change to the schema, the analyser or the cutting of passages.
const VERSION: u32 = 4;
const META_FILE: &str = "meta.json";

#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    /// The cure is [`SearchIndex::discard`] and a replay.
    #[error("the search index is damaged; `summa rebuild` makes it anew")]
    Damaged,
    #[error("cannot use the search index")]
    Io(#[from] io::Error),
}

pub type Result<T> = std::result::Result<T, IndexError>;

/// The searchable text of one log record.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Searchable<'a> {
    pub doc_id: DocId,
    pub conversation: Option<ConversationId>,
    pub record: Option<RecordNo>,
    pub project: &'a str,
    pub host: Option<&'a str>,
    pub time: Time,
    /// Searched as part of the first passage.
    pub label: Option<&'a str>,
    /// Set for a document that holds a tool's result. Filters match it both as a document and as a tool result.
    pub is_tool_output: bool,
    pub parts: Vec<Piece<'a>>,
}

impl Searchable<'_> {
    pub fn has_text(&self) -> bool {
        self.parts.iter().any(|part| !part.text.trim().is_empty())
    }

    pub fn kinds_of(&self, part: &Piece) -> Kinds {
        Kinds(1 << part.kind as u64 | u64::from(self.is_tool_output) << Kind::ToolResult as u64)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Piece<'a> {
    pub kind: Kind,
    /// In characters, within the text that `read` gives.
    pub offset: usize,
    pub text: &'a str,
}

/// Which passages a search may see. An empty list allows all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub projects: Vec<String>,
    pub conversations: Vec<ConversationId>,
    pub host: Option<String>,
    pub kinds: Vec<Kind>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub doc_ids: Vec<DocId>,
}

impl Filter {
    pub fn allows_kinds(&self, kinds: Kinds) -> bool {
        self.kinds.is_empty() || self.kinds.iter().any(|kind| kinds.has(*kind))
    }
}

/// The kinds that one passage counts as.
#[derive(Clone, Copy, Debug)]
pub struct Kinds(u64);

impl Kinds {
    fn has(self, kind: Kind) -> bool {
        self.0 & (1 << kind as u64) != 0
    }
}

/// Where the index lies. Holds no file open.
#[derive(Clone, Debug)]
pub struct SearchIndex {
    folder: PathBuf,
    lock: PathBuf,
}

impl SearchIndex {
    /// `lock` must lie outside `folder`.
    pub fn new(folder: &Path, lock: &Path) -> Self {
        Self { folder: folder.to_owned(), lock: lock.to_owned() }
    }

    /// The index as last committed. One that is missing, or of another version, reads as empty.
    pub fn reader(&self) -> Result<Reader> {
        let attempt = || Opened::existing(&self.folder)?.map_or(Ok(Reader::default()), Reader::open);
        // A merge in another process may remove a segment between the reading of the list and its opening.
        attempt().or_else(|_| attempt()).or_else(|_| attempt())
    }

    /// Fails with [`io::ErrorKind::TimedOut`] if another process goes on writing for longer than `lock_wait`.
    pub fn writer(&self, lock_wait: Duration) -> Result<Indexer> {
        let lock = self.lock(lock_wait)?;
        let opened = match Opened::existing(&self.folder) {
            Ok(Some(opened)) => opened,
            Ok(None) | Err(IndexError::Damaged) => Opened::create(&self.folder)?,
            Err(error) => return Err(error),
        };
        Ok(Indexer::new(opened, lock))
    }

    /// Whether it has enough small segments to merge.
    pub fn is_merge_due(&self) -> bool {
        matches!(Opened::existing(&self.folder), Ok(Some(opened)) if writer::is_merge_due(&opened).unwrap_or(false))
    }

    pub fn discard(&self, lock_wait: Duration) -> Result<()> {
        let _lock = self.lock(lock_wait)?;
        Ok(remove(&self.folder)?)
    }

    fn lock(&self, lock_wait: Duration) -> io::Result<Lock> {
        self.lock.parent().map_or(Ok(()), platform::create_private_dir)?;
        Lock::take(&self.lock, lock_wait)
    }

    /// Reads every byte of the index against its checksums.
    pub fn check(&self) -> Result<()> {
        let attempt = || {
            let Some(opened) = Opened::existing(&self.folder)? else { return Ok(()) };
            opened.judge(opened.index.validate_checksum())?;
            Reader::open(opened).map(drop)
        };
        attempt().or_else(|_| attempt())
    }
}

fn remove(folder: &Path) -> io::Result<()> {
    // Without its list of segments, what a crash may leave of the folder reads as no index at all.
    let _ = platform::remove_file(&folder.join(META_FILE));
    // Files are removed one by one, since each removal may have to wait for a reader that has the file mapped.
    for file in fs::read_dir(folder).into_iter().flatten().flatten() {
        let _ = platform::remove_file(&file.path());
    }
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotADirectory => fs::remove_file(folder),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

struct Opened {
    folder: PathBuf,
    directory: CheckedDirectory,
    index: Index,
    checkpoint: Anchor,
}

impl Opened {
    fn existing(folder: &Path) -> Result<Option<Self>> {
        if !folder.join(META_FILE).exists() {
            return Ok(None);
        }
        let directory = CheckedDirectory::open(folder).map_err(io::Error::other)?;
        let index = judge(&directory, Index::open(directory.clone()))?;
        let payload = judge(&directory, index.load_metas())?.payload;
        Ok(checkpoint_in(payload).map(|checkpoint| Self::new(folder, directory, index, checkpoint)))
    }

    fn create(folder: &Path) -> Result<Self> {
        remove(folder)?;
        platform::create_private_dir(folder)?;
        let directory = CheckedDirectory::open(folder).map_err(io::Error::other)?;
        let settings = IndexSettings {
            docstore_compression: Compressor::None,
            docstore_compress_dedicated_thread: false,
            ..IndexSettings::default()
        };
        let index = judge(&directory, Index::create(directory.clone(), schema::schema(), settings))?;
        Ok(Self::new(folder, directory, index, Anchor::default()))
    }

    fn new(folder: &Path, directory: CheckedDirectory, index: Index, checkpoint: Anchor) -> Self {
        index.tokenizers().register(schema::ANALYSER, schema::Terms::default());
        Self { folder: folder.to_owned(), directory, index, checkpoint }
    }

    fn judge<T>(&self, result: tantivy::Result<T>) -> Result<T> {
        judge(&self.directory, result)
    }

    /// Unlike tantivy's garbage collection, this fails if a file cannot be removed.
    fn remove_unused_files(&self) -> Result<()> {
        let used = self.judge(self.index.load_metas())?.list_segment_files();
        for file in fs::read_dir(&self.folder)? {
            let name = file?.file_name();
            if name != META_FILE && !used.contains(Path::new(&name)) {
                platform::remove_file(&self.folder.join(name))?;
            }
        }
        Ok(platform::sync_dir(&self.folder)?)
    }
}

/// The index's version includes the catalog's, which is raised whenever a parser's output changes.
fn version() -> String {
    format!("{VERSION}.{}", super::catalog::VERSION)
}

/// `None` for an index of another version.
fn checkpoint_in(payload: Option<String>) -> Option<Anchor> {
    let (written_by, checkpoint): (String, _) = serde_json::from_str(&payload?).ok()?;
    (written_by == version()).then_some(checkpoint)
}

/// Tells damage, which a rebuild cures, from trouble such as a full disk, which it would only make worse.
fn judge<T>(directory: &CheckedDirectory, result: tantivy::Result<T>) -> Result<T> {
    match result {
        _ if directory.met_damage() => Err(IndexError::Damaged),
        Ok(value) => Ok(value),
        Err(
            TantivyError::DataCorruption(_)
            | TantivyError::IncompatibleIndex(_)
            | TantivyError::OpenReadError(
                OpenReadError::FileDoesNotExist(_) | OpenReadError::IncompatibleIndex(_),
            ),
        ) => Err(IndexError::Damaged),
        Err(
            TantivyError::IoError(cause)
            | TantivyError::OpenWriteError(OpenWriteError::IoError { io_error: cause, .. }),
        ) => Err(io::Error::new(cause.kind(), cause).into()),
        // tantivy gives this when it cannot start a thread.
        Err(TantivyError::SystemError(cause)) => Err(io::Error::other(cause).into()),
        Err(error) => Err(io::Error::other(error).into()),
    }
}
