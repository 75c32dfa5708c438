//! Indexing a log that an import is still appending to.
//!
//! The index takes each record straight from the catalog's replay, so a row is read and parsed once for both.
//! It commits seldom, since every commit writes a segment with a dictionary of its own.

use std::cell::RefCell;

use anyhow::Result;

use super::{Feed, IndexError, IndexFiles, Indexer, Searchable};
use crate::log::Anchor;
use crate::model::Record;
use crate::projections::View;
use crate::projections::catalog::CatalogFile;
use crate::projections::replay::{Projection, weight};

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

    fn is_commit_due(&self) -> bool {
        self.uncommitted_bytes >= Feed::BYTES_PER_COMMIT
    }

    fn commit(&mut self) -> Result<()> {
        if std::mem::take(&mut self.uncommitted_bytes) > 0 {
            self.indexer.commit(self.last_taken)?;
        }
        Ok(())
    }
}

impl IndexFiles<'_> {
    /// Brings the catalog and the index up to date, and again each time that `has_grown` returns true.
    /// It holds the index's lock throughout, so `has_grown` must not wait long.
    pub fn follow(&self, catalog: &CatalogFile, mut has_grown: impl FnMut() -> bool) -> Result<()> {
        self.mending(|| self.follow_in_step(catalog, &mut has_grown))?;
        self.update()
    }

    /// Stops early at a record that the catalog does not pass on: a tombstone, a damaged one, or one that another
    /// process has replayed. An ordinary update takes over from there.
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
            let replayed = catalog.current(self.lock_wait, &mut go_on)?.checkpoint();
            let mut follower = follower.borrow_mut();
            follower.failure.take().map_or(Ok(()), Err)?;
            if follower.is_commit_due() {
                follower.commit()?;
            } else if follower.last_taken.number != replayed || !has_grown() {
                follower.commit()?;
                return Ok(follower.indexer.settle()?);
            }
        }
    }
}
