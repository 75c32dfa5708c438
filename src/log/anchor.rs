//! How a checkpoint or a cursor tells that the log is still the one that it followed.

use serde::{Deserialize, Serialize};

use super::{LogError, Reader, Result};
use crate::model::{DocId, Time};

/// A record's number and time. If the log was replaced or truncated and has grown again, the record at that number
/// has another time. Sealing and erasing do not change a record's time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    pub number: DocId,
    /// `None` if the number is 0, or the record is damaged.
    pub time: Option<Time>,
}

impl Reader {
    pub fn anchor(&self, number: DocId) -> Result<Anchor> {
        match self.get(number) {
            Err(LogError::Damaged(_)) => Ok(Anchor { number, time: None }),
            record => Ok(Anchor { number, time: record?.map(|record| record.time) }),
        }
    }

    pub fn has_anchor(&self, anchor: Anchor) -> Result<bool> {
        Ok(anchor.number <= self.head().last && self.anchor(anchor.number)? == anchor)
    }
}
