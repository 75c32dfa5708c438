//! Expiring documents under `max_age_days` and `max_stored_mb`.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::archive::Archive;
use crate::log::{self, Anchor, Maintenance};
use crate::model::{DocId, DropReason, Erasure, Meta, Time, Tombstone};
use crate::platform;
use crate::projections::Snapshot;

/// Each expiry rewrites a segment. So with a size limit of at least this, expiry shrinks the documents to
/// `ROOMY_FILL` of the limit, which puts off the next one.
const ROOMY_LIMIT_BYTES: f64 = 100e6;
const ROOMY_FILL: f64 = 0.97;
/// To limit those rewrites, hooks wait between expiries by age: an hour, or a hundredth of the age limit if that is
/// less.
const LONGEST_PAUSE_MS: f64 = 3_600_000.0;
const PAUSES_PER_AGE: f64 = 100.0;
/// Past this many sizes, upkeep runs and resets `state/retention`, which every hook with a large output reads.
const MOST_SIZES_NOTED: usize = 1000;

/// What upkeep last found, so that a hook can tell without the catalog whether anything may be due.
///
/// It is the first line of `state/retention`. Each further line is the size of an output that was stored since.
#[derive(Serialize, Deserialize)]
struct Outlook {
    /// The settings that it was made for: days, then megabytes.
    limits: (Option<f64>, Option<f64>),
    /// When the oldest document will be too old.
    due_at: Option<Time>,
    /// How many more bytes fit.
    room: Option<f64>,
    /// Every document before this number has lost its text. This holds only while the log still contains `log_end`.
    first_with_text: DocId,
    log_end: Anchor,
}

impl Archive {
    /// Orders the oldest documents' text dropped, and returns how many. The caller finishes the erasure.
    pub(in crate::archive) fn expire(&self, _: &Maintenance) -> Result<u64> {
        let Some((expired, outlook)) = self.plan_expiry()? else { return Ok(0) };
        let count = expired.len() as u64;
        if count > 0 {
            let (erasure, numbers) = (Erasure::Drop(DropReason::Expired), log::ranges(expired));
            self.append(&Meta::Tombstone(Tombstone { erasure, numbers, blocked: Vec::new() }), &[])?;
            self.log.sync()?;
        }
        // If this cannot be written, the only cost is that hooks start upkeep more often.
        let line = serde_json::to_string(&outlook)? + "\n";
        let _ = platform::create_private_dir(&self.folder.state())
            .and_then(|()| platform::replace_file(&self.outlook_path(), line.as_bytes()));
        Ok(count)
    }

    /// The documents that are past the limits, and still have their text.
    pub fn due_to_expire(&self) -> Result<Vec<DocId>> {
        Ok(self.plan_expiry()?.map(|(expired, _)| expired).unwrap_or_default())
    }

    /// Counts an output that was just stored. Returns whether upkeep should now look for documents to expire.
    pub(in crate::archive) fn count_toward_expiry(&self, bytes: usize) -> bool {
        if !self.has_retention() {
            return false;
        }
        let file = platform::private_file().append(true).open(self.outlook_path());
        let counted = file.and_then(|mut file| file.write_all(format!("{bytes}\n").as_bytes()));
        let Some((outlook, sizes)) = counted.ok().and_then(|()| self.read_outlook()) else { return true };
        outlook.limits != self.retention_limits()
            || outlook.due_at.is_some_and(|due_at| due_at <= Time::now())
            || outlook.room.is_some_and(|room| sizes.iter().sum::<f64>() > room)
            || sizes.len() > MOST_SIZES_NOTED
    }

    /// What is due now, and the outlook once that is gone. `None` without limits.
    fn plan_expiry(&self) -> Result<Option<(Vec<DocId>, Outlook)>> {
        if !self.has_retention() {
            return Ok(None);
        }
        let Snapshot { catalog, log } = self.snapshot()?;
        let first = match self.read_outlook() {
            Some((earlier, _)) if log.has_anchor(earlier.log_end)? => earlier.first_with_text,
            _ => DocId(0),
        };
        let mut documents = catalog.documents_from(first)?;
        documents.retain(|entry| entry.dropped.is_none());
        let first_with_text = documents.first().map_or(catalog.checkpoint(), |entry| entry.doc_id);
        documents.sort_by_key(|entry| (entry.time, entry.doc_id));

        let limits @ (days, megabytes) = self.retention_limits();
        let (longest_ms, limit) = (days.map(|days| days * Time::DAY_MS as f64), megabytes.map(|mb| mb * 1e6));
        let mut bytes = catalog.document_bytes() as f64;
        let shrink_to = |limit| if limit >= ROOMY_LIMIT_BYTES { limit * ROOMY_FILL } else { limit };
        let goal = limit.filter(|limit| bytes > *limit).map(shrink_to);
        let (now, mut expired) = (Time::now(), Vec::new());
        for (position, entry) in (1..).zip(&documents) {
            let too_old =
                longest_ms.is_some_and(|longest| now.0.saturating_sub(entry.time.0) as f64 > longest);
            // The newest stays whatever its size: a preview has just promised it.
            let too_much = goal.is_some_and(|goal| bytes > goal) && position < documents.len();
            if !too_old && !too_much {
                break;
            }
            bytes -= entry.bytes as f64;
            expired.push(entry.doc_id);
        }

        let oldest = documents.get(expired.len()).map_or(now, |entry| entry.time.min(now));
        let due_at = longest_ms.map(|longest| {
            let pause = (longest / PAUSES_PER_AGE).min(LONGEST_PAUSE_MS);
            Time((oldest.0 as f64 + longest).max(now.0 as f64 + pause) as i64)
        });
        let (room, log_end) = (limit.map(|limit| limit - bytes), log.anchor(catalog.checkpoint())?);
        Ok(Some((expired, Outlook { limits, due_at, room, first_with_text, log_end })))
    }

    fn retention_limits(&self) -> (Option<f64>, Option<f64>) {
        (self.settings.max_age_days, self.settings.max_stored_mb)
    }

    fn read_outlook(&self) -> Option<(Outlook, Vec<f64>)> {
        let text = fs::read_to_string(self.outlook_path()).ok()?;
        let (outlook, sizes) = text.split_once('\n')?;
        let sizes = sizes.lines().map(|size| size.parse().ok()).collect::<Option<_>>()?;
        Some((serde_json::from_str(outlook).ok()?, sizes))
    }

    fn outlook_path(&self) -> PathBuf {
        self.folder.state().join("retention")
    }
}
