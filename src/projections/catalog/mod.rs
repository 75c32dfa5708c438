//! The catalog: conversations, their rows, documents, summaries, events and usage, in one redb file.

mod agent_cost;
mod apply;
mod context;
mod draft;
mod entries;
mod file;
mod identity_filter;
mod key_ring;
mod observations;
mod quoted;
mod rows;
mod sections;
mod table;
mod tree_row;
mod types;
mod unsynced_file;

use anyhow::Result;

pub use entries::EntryRun;
pub use file::CatalogFile;
pub use quoted::Quoted;
pub use table::Damaged;
pub use tree_row::TreeRow;
pub use types::{
    Conversation, DocumentEntry, Entry, Fork, ForkPoint, Jump, RowState, SummaryEntry, Totals, UsageBucket,
    VERSION,
};

use self::observations::ObservationRun;
use self::sections::*;
use self::types::Status;
use super::session_events::{Mention, Observation};
use crate::model::{ConversationId, DocId, Fold, Key, ProjectLink, RecordNo, Time, WithholdReason};

/// The catalog as of one commit.
pub struct Catalog {
    table: table::Table,
    status: Status,
}

impl Catalog {
    /// The last log number that it covers.
    pub fn checkpoint(&self) -> DocId {
        self.status.checkpoint.number
    }

    pub fn last_forget(&self) -> DocId {
        self.status.last_forget
    }

    /// The bytes of text in documents that still have theirs.
    pub fn document_bytes(&self) -> u64 {
        self.status.document_bytes
    }

    pub fn conversation(&self, id: ConversationId) -> Result<Option<Conversation>> {
        self.table.get(&CONVERSATION.id(id))
    }

    /// All of them, subagents and emptied ones included, in no useful order.
    pub fn conversations(&self) -> Result<Vec<Conversation>> {
        self.table.below(&CONVERSATION.all())
    }

    /// The conversations whose ids start with these hex digits.
    pub fn conversations_starting(&self, digits: &str) -> Result<Vec<Conversation>> {
        let bound = |filler: char| {
            let padded: String = digits.chars().chain(std::iter::repeat(filler)).take(16).collect();
            u64::from_str_radix(&padded, 16).map(|id| CONVERSATION.number(id))
        };
        match (bound('0'), bound('f')) {
            (Ok(first), Ok(last)) => self.table.between(&first, &last),
            _ => Ok(Vec::new()),
        }
    }

    pub fn subagents(&self, parent: ConversationId) -> Result<Vec<ConversationId>> {
        self.table.below(&SUBAGENT.id(parent))
    }

    pub fn entry(&self, id: ConversationId, record: RecordNo) -> Result<Option<Entry>> {
        Ok(self.entry_run(id, record)?.get(record).cloned())
    }

    /// The entries that are stored together with this record's.
    pub fn entry_run(&self, id: ConversationId, record: RecordNo) -> Result<EntryRun> {
        Ok(self.table.get(&ENTRY.id(id).record(EntryRun::number_for(record)))?.unwrap_or_default())
    }

    /// Every row from `from` to `to`, shown or not.
    pub fn entries(&self, id: ConversationId, from: RecordNo, to: RecordNo) -> Result<Vec<Entry>> {
        let name = |record| ENTRY.id(id).record(EntryRun::number_for(record));
        let mut all = Vec::new();
        self.table.each(&name(from), &name(to), |run| {
            all.extend(run.0.into_iter().filter(|entry| (from..=to).contains(&entry.record)))
        })?;
        Ok(all)
    }

    pub fn all_entries(&self, id: ConversationId) -> Result<Vec<Entry>> {
        self.entries(id, 1, RecordNo::MAX)
    }

    /// What the summary tree needs of each row, in record order.
    pub fn tree_rows(&self, conversation: &Conversation) -> Result<Vec<TreeRow>> {
        let runs: Vec<tree_row::Run> = self.table.below(&TREE_ROWS.id(conversation.id))?;
        let mut tree_rows = Vec::with_capacity(runs.len() * tree_row::RUN_ROWS as usize);
        runs.iter().for_each(|run| tree_rows.extend(run.tree_rows()));
        Ok(tree_rows)
    }

    /// In order, each with its record number.
    pub fn observations(
        &self,
        id: ConversationId,
        from: RecordNo,
        to: RecordNo,
    ) -> Result<Vec<(RecordNo, Observation)>> {
        let name = |record| OBSERVATION.id(id).record(ObservationRun::number_for(record));
        let mut all = Vec::new();
        self.table.each(&name(from), &name(to), |run| {
            all.extend(run.0.into_iter().filter(|(record, _)| (from..=to).contains(record)))
        })?;
        Ok(all)
    }

    /// In the order in which they were written.
    pub fn summaries(&self, id: ConversationId) -> Result<Vec<SummaryEntry>> {
        self.table.below(&SUMMARY.id(id))
    }

    pub fn summaries_after(&self, id: ConversationId, number: DocId) -> Result<Vec<SummaryEntry>> {
        self.table.between(&SUMMARY.id(id).number(number.0 + 1), &SUMMARY.id(id))
    }

    /// Oldest first.
    pub fn folds(&self, id: ConversationId) -> Result<Vec<Fold>> {
        self.table.below(&FOLD.id(id))
    }

    /// In the order in which they were written.
    pub fn project_links(&self) -> Result<Vec<ProjectLink>> {
        self.table.below(&PROJECT_LINK.all())
    }

    pub fn document(&self, doc_id: DocId) -> Result<Option<DocumentEntry>> {
        self.table.get(&DOCUMENT.number(doc_id.0))
    }

    /// Oldest first, dropped ones included.
    pub fn documents(&self) -> Result<Vec<DocumentEntry>> {
        self.table.below(&DOCUMENT.all())
    }

    /// Like [`Self::documents`], from this number on.
    pub fn documents_from(&self, first: DocId) -> Result<Vec<DocumentEntry>> {
        self.table.between(&DOCUMENT.number(first.0), &DOCUMENT.all())
    }

    /// The project's documents with this label, or saved with a folder of this label. Dropped ones are included.
    pub fn labelled(&self, project: &str, label: &str) -> Result<Vec<DocumentEntry>> {
        let numbers: Vec<DocId> = self.table.below(&sections::label(project, label))?;
        numbers.into_iter().filter_map(|doc_id| self.document(doc_id).transpose()).collect()
    }

    /// Whether the output of the call with this id is stored, and its result's row is not yet.
    pub fn has_waiting_output(&self, id: ConversationId, call: Key) -> Result<bool> {
        Ok(self.table.get(&OUTPUT.id(id).number(call.0))?.is_some())
    }

    /// Whether a row with this source key left only a stub, as with `archive` off, in any conversation.
    pub fn was_skipped(&self, source_key: Key) -> Result<bool> {
        Ok(!self.table.below(&SKIPPED.number(source_key.0))?.is_empty())
    }

    /// Whether a row with this identity is stored, in any conversation.
    pub fn has_identity(&self, identity: Key) -> Result<bool> {
        Ok(self.table.get(&IDENTITY.number(identity.0))?.is_some())
    }

    pub fn has_withheld_rows(&self) -> Result<bool> {
        Ok(!self.table.below(&WITHHELD.number(0))?.is_empty())
    }

    /// Why, and in which conversations, a row with any of these hashes was withheld.
    pub fn withholdings(&self, keys: &[Key]) -> Result<Vec<(WithholdReason, ConversationId)>> {
        let found = keys.iter().map(|key| self.table.below(&WITHHELD.number(key.0)));
        Ok(found.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Where each conversation last touched the files or commits that go by this term.
    pub fn mentions(&self, term: Key) -> Result<Vec<(ConversationId, RecordNo, Mention)>> {
        self.table.below(&MENTION.number(term.0))
    }

    /// Every record of the conversation, in order: rows, outputs, summaries and facts.
    pub fn numbers(&self, id: ConversationId) -> Result<Vec<DocId>> {
        draft::numbers_of(&self.table, id.into())
    }

    /// The conversations that this one copies, forks or continues, and those that do so to it.
    pub fn related(&self, id: ConversationId) -> Result<Vec<ConversationId>> {
        self.table.below(&RELATED.id(id))
    }

    /// The conversations with a row whose [`Quoted`] holds the record or the code with this key.
    pub fn quoting(&self, key: Key) -> Result<Vec<ConversationId>> {
        self.table.below(&QUOTING.number(key.0))
    }

    /// The usage buckets that start at `time` or later, oldest first.
    pub fn usage_since(&self, time: Time) -> Result<Vec<UsageBucket>> {
        let hour = |start: u64| USAGE.number(start);
        self.table.between(&hour(time.0.max(0) as u64), &hour(u64::MAX))
    }

    /// Oldest first.
    pub fn usage(&self) -> Result<Vec<UsageBucket>> {
        self.table.below(&USAGE.all())
    }
}
