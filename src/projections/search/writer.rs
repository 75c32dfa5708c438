//! Adds records to the index and takes them out, in fixed memory.

use std::ops::Bound::Included;

use tantivy::Term;
use tantivy::indexer::{IndexWriterOptions, LogMergePolicy, MergePolicy, NoMergePolicy};
use tantivy::query::RangeQuery;

use super::passage::{Burst, Passage, each_passage};
use super::schema::Column;
use super::{IndexError, Opened, Result, Searchable, version};
use crate::log::Anchor;
use crate::model::DocId;
use crate::platform::Lock;

type IndexWriter = tantivy::IndexWriter<Passage>;

const MEMORY_BYTES: usize = 32 << 20;
/// Larger segments merge no further, which bounds the files that a merge has in memory.
const MAX_PASSAGES_TO_MERGE: usize = 60_000;
/// Passages are sent to tantivy's thread in bursts, since waking it for each one takes a system call.
const PASSAGES_PER_BURST: usize = 128;

/// Holds the index's lock. What was not committed is lost when it is dropped.
pub struct Indexer {
    // Declared first, so that its threads have stopped when the lock is freed.
    running: Option<IndexWriter>,
    waiting: Burst,
    opened: Opened,
    _lock: Lock,
}

impl Indexer {
    pub(super) fn new(opened: Opened, lock: Lock) -> Self {
        Self { running: None, waiting: Burst::default(), opened, _lock: lock }
    }

    /// The last log record that the index covers.
    pub fn checkpoint(&self) -> DocId {
        self.opened.checkpoint.number
    }

    pub(super) fn anchor(&self) -> Anchor {
        self.opened.checkpoint
    }

    pub fn add(&mut self, entry: &Searchable) -> Result<()> {
        each_passage(entry, |text, details| {
            self.waiting.push(text, details);
            if self.waiting.len() < PASSAGES_PER_BURST { Ok(()) } else { self.with_running(|_| Ok(())) }
        })
    }

    /// Takes out the records in an inclusive range. Their terms stay on disk until [`Indexer::scrub`].
    pub fn delete(&mut self, (first, last): (DocId, DocId)) -> Result<()> {
        let bound = |number: DocId| Included(Term::from_field_u64(Column::DocId.field(), number.0));
        self.with_running(|writer| {
            writer.delete_query(Box::new(RangeQuery::new(bound(first), bound(last))))
        })?;
        Ok(())
    }

    pub fn commit(&mut self, checkpoint: Anchor) -> Result<()> {
        self.with_running(|writer| {
            let mut commit = writer.prepare_commit()?;
            commit.set_payload(&serde_json::json!([version(), checkpoint]).to_string());
            commit.commit()
        })?;
        self.opened.checkpoint = checkpoint;
        Ok(())
    }

    /// Like [`Self::commit`], but starts no merge. [`Self::merge`] or the next writer's commit does that.
    pub fn commit_unmerged(&mut self, checkpoint: Anchor) -> Result<()> {
        self.with_running(|writer| {
            writer.set_merge_policy(Box::new(NoMergePolicy));
            Ok(())
        })?;
        self.commit(checkpoint)
    }

    /// Makes the merges that are due, and waits for them.
    pub fn merge(&mut self) -> Result<()> {
        self.settle()?;
        if is_merge_due(&self.opened)? {
            self.commit(self.anchor())?;
        }
        self.settle()
    }

    /// Waits for the merges that commits have started. Without this, segments pile up.
    pub fn settle(&mut self) -> Result<()> {
        self.waiting = Burst::default();
        let merged = self.running.take().map_or(Ok(()), IndexWriter::wait_merging_threads);
        self.opened.judge(merged)
    }

    /// Rewrites each segment that has lost a committed passage and removes every unused file, so that the terms
    /// of deleted records are gone from the disk.
    pub fn scrub(&mut self) -> Result<()> {
        self.settle()?;
        let left = self.with_running(|writer| {
            writer.set_merge_policy(Box::new(NoMergePolicy));
            // tantivy keeps the files of any segment whose description is still held, so take only the ids.
            let segments = writer.index().searchable_segment_metas()?.into_iter();
            let affected: Vec<_> =
                segments.filter(|segment| segment.has_deletes()).map(|segment| segment.id()).collect();
            for segment in affected {
                writer.merge(&[segment]).wait()?;
            }
            Ok(())
        });
        left.and_then(|()| self.settle())?;
        self.opened.remove_unused_files()
    }

    /// Hands over the waiting passages first, so that `work` comes after them.
    fn with_running<T>(&mut self, work: impl FnOnce(&mut IndexWriter) -> tantivy::Result<T>) -> Result<T> {
        let writer = match &mut self.running {
            Some(writer) => writer,
            idle => idle.insert(self.opened.judge(start(&self.opened))?),
        };
        let mut passages = std::mem::take(&mut self.waiting).into_passages();
        let added = passages.try_for_each(|passage| writer.add_document(passage).map(drop));
        self.opened.judge(added.and_then(|()| work(writer)))
    }
}

impl Drop for Indexer {
    fn drop(&mut self) {
        // A merge must not outlive the lock.
        if let Err(IndexError::Damaged) = self.settle() {
            let _ = super::remove(&self.opened.folder);
        }
    }
}

fn start(opened: &Opened) -> tantivy::Result<IndexWriter> {
    let options = IndexWriterOptions::builder().memory_budget_per_thread(MEMORY_BYTES).num_merge_threads(1);
    let writer = opened.index.writer_with_options(options.build())?;
    writer.set_merge_policy(Box::new(merge_policy()));
    Ok(writer)
}

pub(super) fn is_merge_due(opened: &Opened) -> Result<bool> {
    let segments = opened.judge(opened.index.searchable_segment_metas())?;
    Ok(!merge_policy().compute_merge_candidates(&segments).is_empty())
}

fn merge_policy() -> LogMergePolicy {
    let mut policy = LogMergePolicy::default();
    policy.set_max_docs_before_merge(MAX_PASSAGES_TO_MERGE);
    policy.set_min_layer_size(500);
    policy.set_min_num_segments(5);
    policy
}
