//! Keeping the search index in step with the log.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Feed, Filter, IndexError, Indexer, Reader, SearchIndex, Searchable};
use crate::config::DataFolder;
use crate::log::{self, Log, Scanned};
use crate::model::{DocId, Meta};
use crate::platform::side_by_side;
use crate::projections::Snapshot;
use crate::projections::replay::replay;

/// How long a search waits for another process's indexing before it answers from what there is.
const SEARCH_LOCK_WAIT: Duration = Duration::from_secs(15);
/// If the index lacks at most this many records, a search reads them first. If all are facts such as usage, the index
/// needs no update.
const FEW_RECORDS: u64 = 32;
/// If another process holds the lock, a search indexes up to this many records in memory instead of waiting.
const QUICKLY_INDEXED: u64 = 2000;

/// How many records the index lacks, and why.
#[derive(Default)]
pub struct Lag {
    pub records: u64,
    pub cause: Option<String>,
}

/// Whoever uses the index. It decides how long to wait for the catalog, and where progress is shown.
pub trait IndexOwner {
    fn snapshot(&self) -> Result<Snapshot>;

    fn report(&self, stage: &str, done: u64, total: u64);
}

/// The index on disk, beside the log that it follows.
pub struct IndexFiles<'a> {
    pub index: SearchIndex,
    pub(super) log: &'a Log,
    pub(super) lock_wait: Duration,
    pub(super) owner: &'a dyn IndexOwner,
}

impl<'a> IndexFiles<'a> {
    pub fn new(folder: &DataFolder, log: &'a Log, lock_wait: Duration, owner: &'a dyn IndexOwner) -> Self {
        let index =
            SearchIndex::new(&folder.projections().join("search"), &folder.root().join("locks/search"));
        Self { index, log, lock_wait, owner }
    }

    /// Brings the catalog and the search index up to date.
    pub fn update(&self) -> Result<()> {
        self.mending(|| Ok(self.catch_up(self.lock_wait, None)?.settle()?))
    }

    /// Like [`Self::update`], and also makes the merges that an import has left.
    pub fn update_and_merge(&self) -> Result<()> {
        self.mending(|| Ok(self.catch_up(self.lock_wait, None)?.merge()?))
    }

    /// Like [`Self::update`], and no term of an erased record is then left in the index's files.
    pub fn scrub(&self) -> Result<()> {
        self.mending(|| Ok(self.catch_up(self.lock_wait, None)?.scrub()?))
    }

    /// Replays the whole log into a new index.
    pub fn rebuild(&self) -> Result<()> {
        self.discard()?;
        self.update()
    }

    /// Whether the index is sound, and holds just the records that a replay would give it.
    pub fn matches_log(&self) -> Result<bool> {
        let compare = || {
            let mut writer = self.catch_up(self.lock_wait, None)?;
            writer.settle()?;
            self.index.check()?;
            let indexed = self.index.reader()?.records(&Filter::default())?;
            let (snapshot, end) = (self.owner.snapshot()?, writer.checkpoint());
            // Each half of the log gets a core, and a reader of its own, since a reader caches about one segment.
            let second_reader = self.log.reader()?;
            drop(writer);
            let (middle, records) = (DocId(end.0 / 2), IndexedRecords { numbers: indexed, checkpoint: end });
            // Only the first half reports its progress, so that is doubled to stand for both.
            let report = |number: DocId| self.owner.report("Checking the search index", number.0 * 2, end.0);
            let (late, early) = side_by_side(
                || records.are_right((middle, end), &second_reader, &snapshot, |_| ()),
                || records.are_right((DocId(0), middle), &snapshot.log, &snapshot, report),
            );
            Ok(early? && late?)
        };
        compare().or_else(|error| if is_damage(&error) { Ok(false) } else { Err(error) })
    }

    /// Does the work again on a new index if it meets damage.
    pub fn mending<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        match work() {
            Err(error) if is_damage(&error) => {
                self.discard()?;
                work()
            }
            outcome => outcome,
        }
    }

    /// The index, as far up to date as `time_limit` allows.
    pub fn current(&self, time_limit: Duration) -> Result<(Reader, Lag)> {
        let (deadline, log) = (Instant::now() + time_limit, self.log.reader()?);
        let wanted = log.head().last;
        // An index that cannot be trusted reads as empty, even where the disk does not let it be discarded.
        let trusted = || -> Result<Reader> {
            match self.index.reader() {
                Ok(reader) if self.log.reader()?.has_anchor(reader.checkpoint)? => Ok(reader),
                Ok(_) | Err(IndexError::Damaged) => {
                    let _ = self.discard();
                    Ok(Reader::default())
                }
                Err(error) => Err(error.into()),
            }
        };
        let reader = trusted()?;
        let lacking = wanted.0.saturating_sub(reader.checkpoint().0);
        let is_fact = |number| matches!(log.get(DocId(number)), Ok(Some(record)) if matches!(record.meta, Meta::Fact(_)));
        if lacking <= FEW_RECORDS && (wanted.0 + 1 - lacking..=wanted.0).all(is_fact) {
            return Ok((reader, Lag::default()));
        }
        drop(reader);
        let lock_wait =
            if lacking <= QUICKLY_INDEXED { Duration::ZERO } else { time_limit.min(SEARCH_LOCK_WAIT) };
        let cause = match self.catch_up(lock_wait, Some(deadline)).and_then(|mut writer| Ok(writer.settle()?))
        {
            Ok(()) => None,
            // The lock is busy, or the disk is full or read-only.
            Err(error) if matches!(error.downcast_ref(), Some(IndexError::Io(_))) => {
                Some(format!("{error:#}"))
            }
            Err(error) => return Err(error),
        };
        let mut reader = trusted()?;
        if cause.is_some() && reader.checkpoint() < wanted {
            reader.add_tail(&self.owner.snapshot()?, deadline)?;
        }
        let records = wanted.0.saturating_sub(reader.checkpoint().0);
        Ok((reader, Lag { records, cause }))
    }

    fn catch_up(&self, lock_wait: Duration, deadline: Option<Instant>) -> Result<Indexer> {
        let mut writer = self.index.writer(lock_wait)?;
        // Taken under the lock: an older snapshot could bring back what an erasure has just scrubbed.
        let snapshot = self.owner.snapshot()?;
        let end = snapshot.catalog.checkpoint();
        if writer.checkpoint() > end || !snapshot.log.has_anchor(writer.anchor())? {
            return Err(IndexError::Damaged.into());
        }
        let mut go_on = |done, total| {
            self.owner.report("Indexing", done, total);
            deadline.is_none_or(|deadline| Instant::now() < deadline)
        };
        replay(
            &mut Feed { writer: &mut writer, viewer: snapshot.viewer() },
            self.log,
            &snapshot.log,
            end,
            &mut go_on,
        )?;
        Ok(writer)
    }

    pub fn discard(&self) -> Result<()> {
        Ok(self.index.discard(self.lock_wait)?)
    }
}

/// The records that an index holds.
struct IndexedRecords {
    /// Newest first.
    numbers: Vec<DocId>,
    checkpoint: DocId,
}

impl IndexedRecords {
    /// Whether the index holds exactly the records that have text, among those above `after` and up to `through`.
    fn are_right(
        &self,
        (after, through): (DocId, DocId),
        log: &log::Reader,
        snapshot: &Snapshot,
        report: impl Fn(DocId),
    ) -> Result<bool> {
        let mut viewer = snapshot.viewer();
        for scanned in log.scan(after) {
            // The index may rightly have a damaged record or lack it.
            let Scanned::Record(record) = scanned? else { continue };
            if record.number > through {
                break;
            }
            report(record.number);
            let is_indexed = self.numbers.binary_search_by(|number| record.number.cmp(number)).is_ok();
            let has_text = viewer.view(&record)?.is_some_and(|view| Searchable::of(&view).has_text());
            let erased_meanwhile = matches!(record.meta, Meta::Stub(_)) && log.head().last > self.checkpoint;
            if is_indexed != has_text && !erased_meanwhile {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn is_damage(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(IndexError::Damaged))
}
