//! The one loop that feeds the log to a projection.

use anyhow::Result;

use crate::log::{Anchor, Log, Reader, Scanned};
use crate::model::{DocId, Record};

pub trait Projection {
    /// The bytes of records between commits. It bounds both memory and the work that a kill can undo.
    fn bytes_per_commit(&self) -> usize;

    /// The last number that a commit covered.
    fn checkpoint(&self) -> DocId;

    fn apply(&mut self, record: &Record) -> Result<()>;

    /// Stores what was applied, together with the new checkpoint.
    fn commit(&mut self, checkpoint: Anchor) -> Result<()>;
}

/// Called with the records done and their total. Returning false makes the replay commit and stop.
pub type Progress<'a> = &'a mut dyn FnMut(u64, u64) -> bool;

/// What a record counts towards [`Projection::bytes_per_commit`].
pub fn weight(record: &Record) -> usize {
    const OVERHEAD_PER_RECORD: usize = 256;
    record.payload.len() + OVERHEAD_PER_RECORD
}

/// Applies the records after the projection's checkpoint, up to `end`. The caller holds the projection's lock.
pub fn replay(
    projection: &mut impl Projection,
    log: &Log,
    reader: &Reader,
    end: DocId,
    progress: Progress,
) -> Result<()> {
    let start = projection.checkpoint();
    if start >= end {
        return Ok(());
    }
    // A checkpoint must never pass a record that a power cut could still take away.
    log.sync()?;
    let mut uncommitted = 0;
    for scanned in reader.scan(start) {
        // Damage costs only its own records; `verify` reports it.
        let Scanned::Record(record) = scanned? else { continue };
        if record.number > end {
            break;
        }
        projection.apply(&record)?;
        uncommitted += weight(&record);
        let go_on = progress(record.number.0 - start.0, end.0 - start.0);
        if record.number < end && (!go_on || uncommitted >= projection.bytes_per_commit()) {
            projection.commit(Anchor { number: record.number, time: Some(record.time) })?;
            uncommitted = 0;
            if !go_on {
                return Ok(());
            }
        }
    }
    projection.commit(reader.anchor(end)?)
}
