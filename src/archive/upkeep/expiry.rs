//! Expiring documents under `max_age_days` and `max_stored_mb`.

use anyhow::Result;

use crate::archive::Archive;
use crate::log::{self, Maintenance};
use crate::model::{DocId, DropReason, Erasure, Meta, Time, Tombstone};

/// Each expiry rewrites a segment. So under a limit this large it frees a little more, to leave room for a while.
const ROOMY_LIMIT_BYTES: f64 = 100e6;
const ROOMY_FILL: f64 = 0.97;

impl Archive {
    /// Orders the oldest documents' text dropped, and returns how many. The caller finishes the erasure.
    pub(in crate::archive) fn expire(&self, _: &Maintenance) -> Result<u64> {
        let expired = self.due_to_expire()?;
        let count = expired.len() as u64;
        if count > 0 {
            let (erasure, numbers) = (Erasure::Drop(DropReason::Expired), log::ranges(expired));
            self.append(&Meta::Tombstone(Tombstone { erasure, numbers, blocked: Vec::new() }), &[])?;
        }
        Ok(count)
    }

    /// The documents that are past the limits, and still have their text.
    pub fn due_to_expire(&self) -> Result<Vec<DocId>> {
        if !self.has_retention() {
            return Ok(Vec::new());
        }
        let catalog = self.snapshot()?.catalog;
        let fits = |megabytes: f64| catalog.document_bytes() as f64 <= megabytes * 1e6;
        if self.settings.max_age_days.is_none() && self.settings.max_stored_mb.is_some_and(fits) {
            return Ok(Vec::new());
        }
        let mut documents = catalog.documents()?;
        documents.retain(|entry| entry.dropped.is_none());
        documents.sort_by_key(|entry| (entry.time, entry.doc_id));

        let mut bytes = catalog.document_bytes() as f64;
        let limit =
            self.settings.max_stored_mb.map(|megabytes| megabytes * 1e6).filter(|limit| bytes > *limit);
        let room = limit.map(|limit| if limit >= ROOMY_LIMIT_BYTES { limit * ROOMY_FILL } else { limit });
        let longest_ms = self.settings.max_age_days.map(|days| days * Time::DAY_MS as f64);
        let (now, mut expired) = (Time::now(), Vec::new());
        for (position, entry) in (1..).zip(&documents) {
            let too_old =
                longest_ms.is_some_and(|longest| now.0.saturating_sub(entry.time.0) as f64 > longest);
            // The newest stays whatever its size: a preview has just promised it.
            let too_much = room.is_some_and(|room| bytes > room) && position < documents.len();
            if !too_old && !too_much {
                break;
            }
            bytes -= entry.bytes as f64;
            expired.push(entry.doc_id);
        }
        Ok(expired)
    }
}
