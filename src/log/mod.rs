//! The append log: numbered, compressed, hashed records, shared by many processes.
//!
//! A [`Log`] is a folder of segments, each named after its first number and made of checksummed frames.
//! Appends go to the last one, a frame for each record. [`Maintenance`] rewrites the earlier ones into large
//! blocks, and a [`Reader`] reads both kinds. `docs/format.md` gives the bytes and what each crash leaves.

mod anchor;
mod append;
mod block;
mod check;
mod failpoint;
mod frame;
mod head;
mod maintenance;
mod mask;
mod reader;
mod recover;
mod seal;
mod segment;
mod shared;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use anchor::Anchor;
pub use append::{Prepared, is_full, is_unwritable};
pub use check::Checked;
pub use failpoint::failpoint;
pub use maintenance::Maintenance;
pub use mask::ranges;
pub use reader::Reader;

use crate::model::{DocId, MAX_PAYLOAD_BYTES, Record};

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("a record of {0} bytes is over the limit of {MAX_PAYLOAD_BYTES}; store it in parts")]
    TooLarge(usize),
    #[error("{}; run `summa verify`", .0.description)]
    Damaged(Damage),
    #[error(
        "cannot write a new segment ({cause}), so the old segment stays in use; \
         it needs {megabytes} MB free on the archive's disk, so make room and try again"
    )]
    Rewrite { cause: std::io::Error, megabytes: u64 },
    #[error(
        "doc_id {0} is intact but of a kind that this summa cannot decode, so its segment was left as it is; \
         upgrade summa, or give the record up with `summa verify --accept-loss`"
    )]
    Undecodable(u64),
    #[error("the log has format {0}, which is newer than this summa reads; upgrade summa")]
    NewerFormat(u8),
}

/// The I/O error behind a failure, if that is its cause.
pub fn io_cause(error: &anyhow::Error) -> Option<&std::io::Error> {
    error.chain().find_map(|cause| match cause.downcast_ref() {
        Some(LogError::Io(error) | LogError::Rewrite { cause: error, .. }) => Some(error),
        _ => cause.downcast_ref(),
    })
}

pub type Result<T> = std::result::Result<T, LogError>;

/// Called with the number of records done and the total. Returning false stops a compaction after the current
/// segment.
type Progress<'a> = &'a mut dyn FnMut(u64, u64) -> bool;

/// The version of frames and of the head file.
const FORMAT: u8 = 2;
/// An empty file that a reader leaves when it meets damage.
const DAMAGE_SIGN: &str = "damaged";
/// A segment is full at this many bytes before compression, or at this many records.
const SEGMENT_BYTES: u64 = 16 << 20;
const SEGMENT_RECORDS: u64 = 1 << 14;

/// A handle on `log/`. Holds no lock between calls. Send and Sync.
#[derive(Clone, Debug)]
pub struct Log {
    folder: PathBuf,
    lock_wait: Duration,
    segment_bytes: u64,
}

/// The state of the log's end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Head {
    /// The highest number given out; 0 in an empty log.
    pub last: DocId,
    /// The latest tombstone that forgets whole records, or 0.
    pub last_forget: DocId,
    /// A tombstone has no done marker yet.
    pub erasure_unfinished: bool,
    /// Every tombstone below this number has a done marker. Meaningful only if `erasure_unfinished` is set.
    pub unfinished_from: DocId,
    /// A full segment waits to be sealed.
    pub seal_due: bool,
    /// The first number of the active segment, whose records are the cheapest to read.
    pub active_from: DocId,
}

/// Records that cannot be read.
#[derive(Clone, Debug)]
pub struct Damage {
    pub description: String,
    /// The first and the last of them.
    pub numbers: (DocId, DocId),
}

pub enum Scanned {
    Record(Record),
    Damage(Damage),
}

impl Log {
    /// Touches no file. `lock_wait` bounds every wait for the append lock.
    pub fn new(folder: &Path, lock_wait: Duration) -> Self {
        Self { folder: folder.to_owned(), lock_wait, segment_bytes: SEGMENT_BYTES }
    }

    /// Makes segments fill sooner, so that a test crosses many.
    pub fn with_segment_bytes(self, bytes: u64) -> Self {
        Self { segment_bytes: bytes.clamp(1, SEGMENT_BYTES), ..self }
    }

    pub fn head(&self) -> Result<Head> {
        Ok(self.state()?.head())
    }

    pub fn reader(&self) -> Result<Reader> {
        Reader::open(&self.folder, self.state()?)
    }
}
