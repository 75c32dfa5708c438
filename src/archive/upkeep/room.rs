//! Erasing and compacting on a full disk, where both need a little room before they can free any.

use std::io::Write;
use std::sync::atomic::Ordering;

use anyhow::Result;

use crate::archive::Archive;
use crate::log::{io_cause, is_full};

const PROBE_BYTES: usize = 256 << 10;

impl Archive {
    /// If the work fails for lack of space, deletes the projections and tries once more without them.
    pub(in crate::archive) fn making_room<T>(&self, work: impl Fn() -> Result<T>) -> Result<T> {
        match work() {
            Err(error) if !self.is_short_of_room() && self.lacked_room(&error) => {
                self.short_of_room.store(true, Ordering::Relaxed);
                self.discard_projections()?;
                work()
            }
            outcome => outcome,
        }
    }

    /// Whether the disk was found full. If so, this process keeps its catalog in memory, and the next lookup rebuilds
    /// the files.
    pub(in crate::archive) fn is_short_of_room(&self) -> bool {
        self.short_of_room.load(Ordering::Relaxed)
    }

    pub(in crate::archive) fn discard_projections(&self) -> Result<()> {
        self.search_index().discard()?;
        self.catalog_file().discard(self.lock_wait)
    }

    /// The index's threads report some failures only as text, so the disk is asked too.
    fn lacked_room(&self, error: &anyhow::Error) -> bool {
        let probe = || tempfile::tempfile_in(self.folder.root())?.write_all(&vec![1; PROBE_BYTES]);
        io_cause(error).is_some_and(is_full) || probe().is_err_and(|error| is_full(&error))
    }
}
