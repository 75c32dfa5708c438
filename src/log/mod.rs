//! The append log: numbered, compressed, hashed records, shared by many processes.
#![allow(unused_variables, dead_code)]

use std::path::Path;
use std::time::Duration;

use crate::model::{DocId, Meta, Record, Time};

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

pub type Result<T> = std::result::Result<T, LogError>;

/// A handle on `log/`. Holds no lock between calls. Send and Sync.
pub struct Log;

/// A record that is hashed and compressed, and waits for its number.
pub struct Prepared;

impl Prepared {
    /// Fails on a payload over [`crate::model::MAX_PAYLOAD_BYTES`].
    pub fn new(time: Time, meta: &Meta, payload: &[u8]) -> Result<Self> {
        todo!()
    }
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
    /// A full segment waits to be sealed.
    pub seal_due: bool,
}

/// Records that cannot be read.
#[derive(Clone, Debug)]
pub struct Damage {
    pub description: String,
}

pub enum Scanned {
    Record(Record),
    Damage(Damage),
}

impl Log {
    /// Touches no file. `patience` bounds every wait for the append lock.
    pub fn new(folder: &Path, patience: Duration) -> Self {
        todo!()
    }

    /// Gives the records consecutive numbers and returns the first. Not durable before [`Log::sync`].
    pub fn append(&self, records: &[Prepared]) -> Result<DocId> {
        todo!()
    }

    /// Makes durable all that any process had appended before this call.
    pub fn sync(&self) -> Result<()> {
        todo!()
    }

    pub fn head(&self) -> Result<Head> {
        todo!()
    }

    pub fn reader(&self) -> Result<Reader> {
        todo!()
    }
}

/// The log as of one moment. Records that a tombstone names read as stubs, whether or not they are rewritten yet.
pub struct Reader;

impl Reader {
    pub fn head(&self) -> Head {
        todo!()
    }

    /// `None` for a number that was never used; an error for a damaged record.
    pub fn get(&self, number: DocId) -> Result<Option<Record>> {
        todo!()
    }

    /// The records numbered above `after`, in order, in bounded memory. [`Reader::get`] may be called meanwhile.
    pub fn scan(&self, after: DocId) -> impl Iterator<Item = Result<Scanned>> + '_ {
        std::iter::empty()
    }
}
