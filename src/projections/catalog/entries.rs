//! The entries of neighbouring rows, stored as one value. A value's key and checksum take nearly as much room as one entry.

use serde::{Deserialize, Serialize};

use super::types::Entry;
use crate::model::RecordNo;

const ROWS_PER_RUN: RecordNo = 16;

/// Ordered by record number. A row that was lost to damage has no entry.
#[derive(Default, Serialize, Deserialize)]
pub struct EntryRun(pub Vec<Entry>);

impl EntryRun {
    /// The number of the run in which a record belongs.
    pub fn number_for(record: RecordNo) -> u32 {
        record / ROWS_PER_RUN
    }

    pub fn get(&self, record: RecordNo) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.record == record)
    }

    pub fn set(&mut self, entry: Entry) {
        match self.0.binary_search_by_key(&entry.record, |known| known.record) {
            Ok(at) => self.0[at] = entry,
            Err(at) => self.0.insert(at, entry),
        }
    }
}
