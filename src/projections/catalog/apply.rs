//! What each kind of record does to the catalog.

use anyhow::{Result, ensure};

use super::draft::Draft;
use super::sections::{
    self, DOCUMENT, FOLD, OUTPUT, Owner, PROJECT_LINK, SUBAGENT, SUMMARY, USAGE, WITHHELD,
};
use super::types::{DocumentEntry, Entry, RowState, SummaryEntry, UsageBucket};
use crate::log::{Anchor, LogError, Reader};
use crate::model::{
    ConversationId, DocId, Document, DropReason, Erasure, Fact, Key, Message, Meta, Origin, Record, Stub,
    Time, Tombstone, Usage, WithheldRow,
};
use crate::projections::View;
use crate::projections::replay::Projection;
use crate::projections::session_events::Observation;

/// Usage is summed by quarters of an hour, because every time zone's day starts on one.
const USAGE_BUCKET_MS: i64 = 15 * 60_000;
/// A forgetting that would replay more records than this rebuilds the catalog, which bounds its memory.
const MOST_RECORDS_REPLAYED: usize = 300_000;
/// From about this size, the identities no longer fit in the writer's cache.
const RECORDS_OF_A_LARGE_CATALOG: u64 = 150_000;

/// The catalog cannot be brought up to date in place, or a rebuild is quicker.
#[derive(Debug, thiserror::Error)]
#[error("the catalog must be started afresh")]
pub struct StartAfresh;

/// Receives each record that the catalog replays, with its view if it is shown. The view's conversation has only
/// its id, project and host. Tombstones are left out, and so is a
/// row whose record number was taken, since the catalog does not parse it.
pub type Listener<'a> = &'a dyn Fn(&Record, Option<View>);

pub struct CatalogWriter<'a> {
    pub draft: Draft,
    pub log: &'a Reader,
    pub listener: Option<Listener<'a>>,
}

impl Projection for CatalogWriter<'_> {
    /// A commit rewrites most of the pages that hold identities, so a large catalog commits less often.
    fn bytes_per_commit(&self) -> usize {
        if self.checkpoint().0 < RECORDS_OF_A_LARGE_CATALOG { 20 << 20 } else { 44 << 20 }
    }

    fn checkpoint(&self) -> DocId {
        self.draft.status.checkpoint.number
    }

    fn apply(&mut self, record: &Record) -> Result<()> {
        match &record.meta {
            Meta::Tombstone(Tombstone { erasure: Erasure::Forget, numbers, .. }) => {
                self.forget(record.number, numbers)
            }
            Meta::Tombstone(Tombstone { erasure: Erasure::Drop(reason), numbers, .. }) => {
                let mut numbers =
                    numbers.iter().flat_map(|(first, last)| first.0..=last.0.min(record.number.0));
                numbers.try_for_each(|number| self.draft.drop_text(DocId(number), *reason))
            }
            _ => self.add(record),
        }
    }

    fn commit(&mut self, checkpoint: Anchor) -> Result<()> {
        self.draft.commit(checkpoint)
    }
}

impl CatalogWriter<'_> {
    fn add(&mut self, record: &Record) -> Result<()> {
        let placed = self.draft.add(record)?;
        let Some(listener) = self.listener else { return Ok(()) };
        let conversation =
            record.meta.conversation().map(|id| self.draft.whereabouts(id)).transpose()?.flatten();
        match (placed, &record.meta) {
            (Some((entry, message)), _) if entry.is_shown() => {
                listener(record, View::of_row(record, conversation, Some(&entry), message, self.log));
            }
            (None, Meta::Row(_)) => {}
            _ => listener(record, View::of_text(record, conversation)),
        }
        Ok(())
    }

    /// Removes all that the affected conversations wrote to the catalog, and replays their remaining records.
    fn forget(&mut self, tombstone: DocId, numbers: &[(DocId, DocId)]) -> Result<()> {
        // A catalog that was begun after this tombstone read the erased records as stubs, so it holds nothing of
        // them.
        if tombstone <= self.draft.status.last_forget {
            return Ok(());
        }
        self.draft.status.last_forget = tombstone;
        let forgotten: u64 = numbers.iter().map(|(first, last)| last.0.saturating_sub(first.0) + 1).sum();
        ensure!(forgotten <= MOST_RECORDS_REPLAYED as u64, StartAfresh);
        let (owners, numbers) = self.draft.affected_by(numbers)?;
        ensure!(numbers.len() <= MOST_RECORDS_REPLAYED, StartAfresh);
        owners.into_iter().try_for_each(|owner| self.draft.remove(owner))?;
        for number in numbers {
            match self.log.get(number) {
                Err(LogError::Damaged(_)) => {}
                record => record?.iter().try_for_each(|record| self.draft.add(record).map(drop))?,
            }
        }
        Ok(())
    }
}

impl Draft {
    /// Applies a record. For a row whose record number was free, returns its entry and its message.
    fn add(&mut self, record: &Record) -> Result<Option<(Entry, Message)>> {
        let mut placed = None;
        match &record.meta {
            Meta::Row(row) => self.change(row.place.conversation, |draft, conversation, context| {
                placed = draft.add_row(record, row, conversation, context)?;
                Ok(())
            }),
            Meta::Stub(Stub::ErasedRow(place)) => self.add_stub(record.number, place, RowState::Erased),
            Meta::Stub(Stub::SkippedRow(place)) => self.add_stub(record.number, place, RowState::Skipped),
            Meta::Stub(Stub::WithheldRow(row)) => self.add_withheld(record.number, row),
            Meta::Document(document) => self.add_document(record, document, None),
            Meta::Stub(Stub::Dropped(document, reason)) => self.add_document(record, document, Some(*reason)),
            Meta::Summary(summary) => {
                let (id, doc_id) = (summary.conversation, record.number);
                let chars = String::from_utf8_lossy(&record.payload).chars().count() as u32;
                let records_then = self.records_of(id)?.unwrap_or_default();
                let entry = SummaryEntry { doc_id, summary: summary.clone(), chars, records_then };
                self.put(id, SUMMARY.id(id).number(doc_id.0), &entry)
            }
            Meta::Fact(fact) => self.add_fact(record.number, record.time, fact),
            Meta::Tombstone(_) | Meta::ErasureDone(_) | Meta::Stub(Stub::Erased) => return Ok(None),
        }?;
        self.assign(record.number, Owner::of(record.meta.conversation(), record.number));
        Ok(placed)
    }

    fn add_withheld(&mut self, number: DocId, row: &WithheldRow) -> Result<()> {
        let id = row.place.conversation;
        self.add_stub(number, &row.place, RowState::Skipped)?;
        self.change(id, |draft, conversation, _| {
            conversation.has_erasures = true;
            for key in row.keys.iter().chain(&[Key(0)]) {
                let name = WITHHELD.number(key.0).number(row.reason as u64).id(id);
                draft.put(id, name, &(row.reason, id))?;
            }
            Ok(())
        })
    }

    fn add_document(
        &mut self,
        record: &Record,
        document: &Document,
        dropped: Option<DropReason>,
    ) -> Result<()> {
        let (doc_id, bytes) = (record.number, record.payload.len() as u64);
        let owner = Owner::of(document.conversation(), doc_id);
        let mut entry = DocumentEntry {
            doc_id,
            time: record.time,
            document: document.clone(),
            bytes,
            dropped,
            record: None,
        };
        self.status.document_bytes += bytes;
        self.put(owner, sections::label(&document.project, &document.label).number(doc_id.0), &doc_id)?;
        match &document.origin {
            Origin::File { folder_label: Some(label), .. } => {
                self.put(owner, sections::label(&document.project, label).number(doc_id.0), &doc_id)?;
            }
            Origin::Output { conversation: Some(id), call: Some(call), shortened, .. } => {
                self.change(*id, |draft, _, context| {
                    // An output that was not shortened can be stored after its result's row.
                    entry.record = context.recent_result(*call).filter(|_| !shortened);
                    match entry.record {
                        Some(_) => Ok(()),
                        None => draft.put(owner, OUTPUT.id(*id).number(call.0), &doc_id),
                    }
                })?
            }
            _ => {}
        }
        self.put(owner, DOCUMENT.number(doc_id.0), &entry)
    }

    fn drop_text(&mut self, doc_id: DocId, reason: DropReason) -> Result<()> {
        let name = DOCUMENT.number(doc_id.0);
        let Some(entry) = self.table.get(&name)?.filter(|entry| entry.dropped.is_none()) else {
            return Ok(());
        };
        self.status.document_bytes -= entry.bytes;
        let owner = Owner::of(entry.document.conversation(), doc_id);
        self.put(owner, name, &DocumentEntry { dropped: Some(reason), bytes: 0, ..entry })
    }

    fn add_fact(&mut self, number: DocId, time: Time, fact: &Fact) -> Result<()> {
        match fact {
            Fact::Opened(opened) => self.change(opened.conversation, |draft, conversation, _| {
                conversation.opened = true;
                conversation.host = opened.host.clone();
                conversation.session = opened.session.clone();
                conversation.subagent = opened.subagent.clone();
                conversation.parent = opened.parent;
                conversation.project = opened.project.clone();
                conversation.folder = opened.folder.clone();
                if conversation.shown_records == 0 {
                    (conversation.created, conversation.updated) = (time, time);
                }
                let Some(parent) = opened.parent else { return Ok(()) };
                draft.put(conversation.id, SUBAGENT.id(parent).id(conversation.id), &conversation.id)
            }),
            Fact::Renamed { conversation, title, by_host } => {
                self.change(*conversation, |_, conversation, _| {
                    let slot =
                        if *by_host { &mut conversation.host_title } else { &mut conversation.chosen_title };
                    *slot = Some(title.clone()).filter(|title| !title.is_empty());
                    Ok(())
                })
            }
            Fact::Continued { conversation: later, from } => {
                let link = |links: &mut Vec<ConversationId>, other| {
                    if !links.contains(&other) {
                        links.push(other);
                    }
                    Ok(())
                };
                self.relate(*later, *from)?;
                self.change(*from, |_, earlier, _| link(&mut earlier.continued_by, *later))?;
                self.change(*later, |_, later, _| link(&mut later.continued_from, *from))
            }
            Fact::Event { conversation, record, event } => {
                self.observations_at(*conversation, *record)?.add(*record, Observation::Event(event.clone()));
                Ok(())
            }
            Fact::Usage(usage) => self.add_usage(number, time, usage),
            Fact::Folded(fold) => {
                self.put(fold.conversation, FOLD.id(fold.conversation).number(number.0), fold)
            }
            Fact::Project(link) => self.put(Owner::of(None, number), PROJECT_LINK.number(number.0), link),
            Fact::Forgotten(_) => Ok(()),
        }
    }

    pub(super) fn add_usage(&mut self, number: DocId, time: Time, usage: &Usage) -> Result<()> {
        let start = Time(time.0.max(0) / USAGE_BUCKET_MS * USAGE_BUCKET_MS);
        let owner = Owner::of(usage.conversation, number);
        let who = Key::of_all(&[usage.project.as_bytes(), usage.host.as_bytes(), usage.tool.as_bytes()]);
        let name = USAGE.number(start.0 as u64).number(who.0).number(owner.0);
        let mut bucket = self.table.get(&name)?.unwrap_or_else(|| UsageBucket {
            hour: start,
            project: usage.project.clone(),
            conversation: usage.conversation,
            host: usage.host.clone(),
            tool: usage.tool.clone(),
            ..UsageBucket::default()
        });
        bucket.totals += (&usage.kind).into();
        self.put(owner, name, &bucket)
    }
}
