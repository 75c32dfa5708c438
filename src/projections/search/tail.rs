//! Indexes the newest records in memory, for a search that cannot write the index on disk.

use std::io;
use std::time::Instant;

use anyhow::Result;
use tantivy::Index;
use tantivy::indexer::NoMergePolicy;

use super::passage::{Passage, each_passage};
use super::{Reader, Searchable, schema};
use crate::log::Scanned;
use crate::projections::Snapshot;

const MEMORY_BYTES: usize = 32 << 20;

impl Reader {
    /// Takes in the records after its checkpoint, until the deadline.
    pub(super) fn add_tail(&mut self, snapshot: &Snapshot, deadline: Instant) -> Result<()> {
        let index = Index::create_in_ram(schema::schema());
        index.tokenizers().register(schema::ANALYSER, schema::Terms::default());
        let mut writer = index.writer_with_num_threads(1, MEMORY_BYTES)?;
        writer.set_merge_policy(Box::new(NoMergePolicy));
        let mut reached = snapshot.catalog.checkpoint();
        let mut viewer = snapshot.viewer();
        for scanned in snapshot.log.scan(self.checkpoint()) {
            let Scanned::Record(record) = scanned? else { continue };
            if record.number > reached {
                break;
            }
            if let Some(view) = viewer.view(&record)? {
                each_passage(&Searchable::of(&view), |text, details| {
                    writer.add_document(Passage::alone(text, details)).map_err(io::Error::other)?;
                    Ok(())
                })?;
            }
            if Instant::now() >= deadline {
                reached = record.number;
            }
        }
        writer.commit()?;
        self.add_index(&index)?;
        self.checkpoint = snapshot.log.anchor(reached)?;
        Ok(())
    }
}
