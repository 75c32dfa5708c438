//! Indexing a log that an import is still appending to.
//!
//! The index takes each record straight from the catalog's replay, so a row is read and parsed once for both.
//! It commits seldom, since every commit writes a segment with a dictionary of its own.

use std::cell::RefCell;

use anyhow::Result;

use super::feed::BYTES_PER_COMMIT;
use super::{IndexError, IndexFiles, Indexer, Searchable};
use crate::log::{Anchor, Log, Scanned};
use crate::model::{Meta, Record};
use crate::projections::catalog::{Catalog, CatalogFile};
use crate::projections::replay::weight;
use crate::projections::{Snapshot, View};

/// An indexer with what it has taken since its last commit.
struct Follower {
    indexer: Indexer,
    last_taken: Anchor,
    uncommitted_bytes: usize,
    failure: Option<IndexError>,
}

impl Follower {
    /// Takes only the record that comes next, so the index never has a gap.
    fn offer(&mut self, record: &Record, view: Option<View>) {
        if self.failure.is_none() && record.number.0 == self.last_taken.number.0 + 1 {
            self.failure = view.and_then(|view| self.indexer.add(&Searchable::of(&view)).err());
            self.last_taken = Anchor { number: record.number, time: Some(record.time) };
            self.uncommitted_bytes += weight(record);
        }
    }

    /// Reads from the log the records that another thread or process gave to the catalog. It stops at a tombstone
    /// or at damage.
    fn fill_gap(&mut self, catalog: Catalog, log: &Log) -> Result<()> {
        if self.last_taken.number >= catalog.checkpoint() {
            return Ok(());
        }
        let snapshot = Snapshot { catalog, log: log.reader()? };
        if snapshot.log.head().last_forget != snapshot.catalog.last_forget() {
            return Ok(());
        }
        let mut viewer = snapshot.viewer();
        for scanned in snapshot.log.scan(self.last_taken.number) {
            let Scanned::Record(record) = scanned? else { break };
            let is_beyond = record.number > snapshot.catalog.checkpoint() || self.is_commit_due();
            if is_beyond || matches!(record.meta, Meta::Tombstone(_)) {
                break;
            }
            self.offer(&record, viewer.view(&record)?);
            if self.last_taken.number != record.number {
                break;
            }
        }
        Ok(())
    }

    fn is_commit_due(&self) -> bool {
        self.uncommitted_bytes >= BYTES_PER_COMMIT
    }

    fn commit(&mut self) -> Result<()> {
        self.uncommitted_bytes = 0;
        Ok(self.indexer.commit(self.last_taken)?)
    }

    /// Someone may be waiting for the import's end, and a search needs no merge, so that is left to the background.
    fn finish(&mut self) -> Result<()> {
        if self.uncommitted_bytes > 0 {
            self.indexer.commit_unmerged(self.last_taken)?;
        }
        Ok(self.indexer.settle()?)
    }
}

impl IndexFiles<'_> {
    /// Brings the catalog and the index up to date, and again each time that `has_grown` returns true.
    /// It holds the index's lock throughout, so `has_grown` must not wait long.
    pub fn follow(&self, catalog: &CatalogFile, mut has_grown: impl FnMut() -> bool) -> Result<()> {
        self.mending(|| self.follow_in_step(catalog, &mut has_grown))?;
        self.update()
    }

    /// Stops early at a tombstone or a damaged record. An ordinary update takes over from there.
    fn follow_in_step(&self, catalog: &CatalogFile, has_grown: &mut dyn FnMut() -> bool) -> Result<()> {
        let indexer = self.index.writer(self.lock_wait)?;
        let last_taken = indexer.anchor();
        if !self.log.reader()?.has_anchor(last_taken)? {
            return Err(IndexError::Damaged.into());
        }
        let follower = RefCell::new(Follower { indexer, last_taken, uncommitted_bytes: 0, failure: None });
        let offer = |record: &Record, view| follower.borrow_mut().offer(record, view);
        let mut go_on = |done, total| {
            self.owner.report("Indexing", done, total);
            !follower.borrow().is_commit_due()
        };
        let catalog = catalog.passing_on(&offer);
        loop {
            let current = catalog.current(self.lock_wait, &mut go_on)?;
            let (replayed, mut follower) = (current.checkpoint(), follower.borrow_mut());
            follower.fill_gap(current, self.log)?;
            follower.failure.take().map_or(Ok(()), Err)?;
            if follower.is_commit_due() {
                follower.commit()?;
            } else if follower.last_taken.number != replayed || !has_grown() {
                return follower.finish();
            }
        }
    }
}
