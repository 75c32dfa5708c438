//! What the archive already holds of a conversation, and so which number an arriving row gets.

use std::collections::{BTreeSet, HashMap, VecDeque};

use anyhow::Result;

use crate::archive::session::{Cursor, OpenLeaf, SessionState};
use crate::model::{ConversationId, Key, RecordNo};
use crate::projections::catalog::{Catalog, RowState};

pub struct Known<'a> {
    /// The stored rows that have not been read again yet, by source key. Equal rows share a key, so each has a queue.
    stored: HashMap<Key, VecDeque<(RecordNo, RowState)>>,
    /// The record numbers whose rows were lost to damage in the log.
    lost: BTreeSet<RecordNo>,
    previous: RecordNo,
    pub next_record: RecordNo,
    pub has_erasures: bool,
    /// Set while the rows are read from their start.
    pub catalog: Option<&'a Catalog>,
}

impl<'a> Known<'a> {
    /// For resuming from a trusted cursor, where every row that arrives is new.
    pub fn up_to(cursor: Cursor) -> Self {
        let (stored, lost, previous, catalog) = Default::default();
        Self {
            stored,
            lost,
            previous,
            next_record: cursor.next_record,
            has_erasures: cursor.has_erasures,
            catalog,
        }
    }

    /// For rows that are read from the start. Also brings `state` in line with the catalog.
    pub fn compare(catalog: &'a Catalog, id: ConversationId, state: &mut SessionState) -> Result<Self> {
        let conversation = catalog.conversation(id)?.unwrap_or_default();
        state.capture.identifier = Default::default();
        state.capture.opened_since = conversation.opened.then_some(catalog.last_forget());
        if conversation.opened {
            state.project = conversation.project;
        }
        if conversation.records > 0 {
            state.summaries.open_leaf = OpenLeaf::Unknown;
        }
        let (mut stored, mut lost, mut expected) = (HashMap::<Key, VecDeque<_>>::new(), BTreeSet::new(), 1);
        for entry in catalog.all_entries(id)? {
            stored.entry(entry.source_key).or_default().push_back((entry.record, entry.state));
            lost.extend(expected..entry.record);
            expected = entry.record + 1;
        }
        let (next_record, has_erasures) = (conversation.records + 1, conversation.has_erasures);
        Ok(Self { stored, lost, previous: 0, next_record, has_erasures, catalog: Some(catalog) })
    }

    /// Whether the rows that were read from the start ended before the last one that is stored.
    pub fn ended_early(&self) -> bool {
        self.catalog.is_some() && self.previous + 1 < self.next_record
    }

    /// The arriving row's record number, and its state if it is stored already. A row that was lost gets its old
    /// number back.
    pub fn place(&mut self, source_key: Key) -> (RecordNo, Option<RowState>) {
        let earlier = self.stored.get_mut(&source_key).and_then(VecDeque::pop_front);
        let lost = || self.lost.take(&(self.previous + 1));
        self.previous = earlier.map(|(record, _)| record).or_else(lost).unwrap_or_else(|| {
            self.next_record += 1;
            self.next_record - 1
        });
        (self.previous, earlier.map(|(_, state)| state))
    }
}
