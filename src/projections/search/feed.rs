//! Feeds the log to the index.

use anyhow::Result;

use super::{Indexer, Piece, Searchable};
use crate::log::Anchor;
use crate::model::{DocId, Kind, Meta, Origin, Record};
use crate::projections::replay::Projection;
use crate::projections::{View, Viewer};
use crate::text::chars;

pub(super) const BYTES_PER_COMMIT: usize = 64 << 20;

pub struct Feed<'a> {
    pub writer: &'a mut Indexer,
    /// Its snapshot must cover every record that is applied.
    pub viewer: Viewer<'a>,
}

impl Projection for Feed<'_> {
    fn bytes_per_commit(&self) -> usize {
        BYTES_PER_COMMIT
    }

    fn checkpoint(&self) -> DocId {
        self.writer.checkpoint()
    }

    fn apply(&mut self, record: &Record) -> Result<()> {
        if let Meta::Tombstone(tombstone) = &record.meta {
            // Erased records after the checkpoint were read as stubs and never added, so only earlier ones need
            // deleting.
            let indexed = self.writer.checkpoint();
            for range in tombstone.numbers.iter().filter(|(first, _)| *first <= indexed) {
                self.writer.delete(*range)?;
            }
        } else if let Some(view) = self.viewer.view(record)? {
            self.writer.add(&Searchable::of(&view))?;
        }
        Ok(())
    }

    fn commit(&mut self, checkpoint: Anchor) -> Result<()> {
        Ok(self.writer.commit(checkpoint)?)
    }
}

impl<'a> Searchable<'a> {
    pub fn of(view: &'a View) -> Self {
        let parts = view.spans.iter().filter(|span| span.searchable).map(|span| Piece {
            kind: span.kind,
            offset: chars::count(&view.text[..span.bytes.start]),
            text: &view.text[span.bytes.clone()],
        });
        Self {
            doc_id: view.doc_id,
            conversation: view.conversation.as_ref().map(|conversation| conversation.id),
            // Only a row has neighbouring turns to borrow words from, so documents and summaries get no record number
            // here.
            record: view.record.filter(|_| view.origin.is_none() && view.kind != Kind::Summary),
            project: &view.project,
            host: view.host.as_deref(),
            time: view.time,
            label: view.label.as_deref().filter(|_| view.origin.is_some()),
            is_tool_output: matches!(view.origin, Some(Origin::Output { call: Some(_), .. })),
            parts: parts.collect(),
        }
    }
}
