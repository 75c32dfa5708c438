//! A record as it is read and searched: one text, with a shortened result's full output in its place.

use std::ops::Range;

use anyhow::{Context, Result};

use super::Snapshot;
use super::catalog::{Conversation, Entry, EntryRun, RowState};
use crate::hosts::{self, store::Memory};
use crate::log::Reader;
use crate::model::{ConversationId, DocId, Kind, Message, Meta, Origin, Part, Record, RecordNo, Row, Time};

#[derive(Clone, Debug)]
pub struct View {
    pub doc_id: DocId,
    pub kind: Kind,
    pub time: Time,
    pub project: String,
    pub host: Option<String>,
    pub conversation: Option<Conversation>,
    /// For a summary, the first record that it covers. A document gains one once its row is captured.
    pub record: Option<RecordNo>,
    pub label: Option<String>,
    /// Set for a document.
    pub origin: Option<Origin>,
    pub text: String,
    pub spans: Vec<Span>,
}

/// One part of a view's text.
#[derive(Clone, Debug)]
pub struct Span {
    pub kind: Kind,
    pub bytes: Range<usize>,
    /// False for summa's own calls, answers and packets, and for an output that is searched as its own document.
    pub searchable: bool,
}

impl View {
    pub fn is_abandoned(&self) -> bool {
        self.conversation
            .as_ref()
            .zip(self.record)
            .is_some_and(|(conversation, record)| conversation.is_abandoned(record))
    }

    fn empty(record: &Record, conversation: Option<Conversation>) -> Self {
        Self {
            doc_id: record.number,
            kind: Kind::Document,
            time: record.time,
            project: conversation.as_ref().map(|known| known.project.clone()).unwrap_or_default(),
            host: conversation.as_ref().map(|known| known.host.clone()).filter(|host| !host.is_empty()),
            conversation,
            record: None,
            label: None,
            origin: None,
            text: String::new(),
            spans: Vec::new(),
        }
    }

    /// The view of a document or a summary. `None` for any other record.
    pub(super) fn of_text(record: &Record, conversation: Option<Conversation>) -> Option<Self> {
        let mut view = Self::empty(record, conversation);
        match &record.meta {
            Meta::Document(document) => {
                view.project.clone_from(&document.project);
                (view.label, view.origin) = (Some(document.label.clone()), Some(document.origin.clone()));
                if let Origin::Output { host, .. } = &document.origin {
                    view.host.clone_from(host);
                }
            }
            Meta::Summary(summary) => {
                (view.kind, view.record) = (Kind::Summary, Some(summary.from));
                view.label = Some(format!("summary of records {}-{}", summary.from, summary.to));
            }
            _ => return None,
        }
        view.push(view.kind, String::from_utf8_lossy(&record.payload).into_owned(), true);
        Some(view)
    }

    /// The view of a row that was parsed into `message`. `None` if it has nothing to show.
    pub(super) fn of_row(
        record: &Record,
        conversation: Option<Conversation>,
        entry: Option<&Entry>,
        message: Message,
        log: &Reader,
    ) -> Option<Self> {
        let Meta::Row(row) = &record.meta else { return None };
        let mut view = Self::empty(record, conversation);
        (view.kind, view.record, view.time) =
            (row_kind(&message.parts)?, Some(row.place.record), message.time.unwrap_or(record.time));
        for (index, part) in (0..).zip(message.parts) {
            let output = entry.iter().flat_map(|entry| &entry.outputs).find(|(at, _)| *at == index);
            let own = entry.is_some_and(|entry| entry.own_parts.contains(&index));
            // If the full output is dropped or damaged, the row's own preview is shown.
            match output.and_then(|(_, doc_id)| log.get(*doc_id).ok().flatten()) {
                Some(Record { meta: Meta::Document(document), payload, .. }) => {
                    view.label = Some(document.label);
                    view.push(part.kind(), String::from_utf8_lossy(&payload).into_owned(), false);
                }
                _ => view.push(part.kind(), part.into_text(), !own && output.is_none()),
            }
        }
        Some(view)
    }

    fn push(&mut self, kind: Kind, text: String, searchable: bool) {
        let length = text.len();
        if self.text.is_empty() {
            self.text = text;
        } else {
            self.text.extend(["\n\n", &text]);
        }
        self.spans.push(Span { kind, bytes: self.text.len() - length..self.text.len(), searchable });
    }
}

/// Views records one after another. Neighbours in the log mostly share a conversation and a run of entries, so it
/// keeps the last of each instead of reading them from the catalog again.
pub struct Viewer<'a> {
    snapshot: &'a Snapshot,
    conversation: Option<Conversation>,
    /// They belong to `conversation`.
    entries: EntryRun,
}

impl Viewer<'_> {
    /// `None` for what is never shown: bookkeeping, copies, facts and stubs.
    pub fn view(&mut self, record: &Record) -> Result<Option<View>> {
        let conversation = record.meta.conversation().map(|id| self.conversation(id)).transpose()?.flatten();
        if let Meta::Row(row) = &record.meta {
            return conversation.map_or(Ok(None), |conversation| self.view_row(record, row, conversation));
        }
        let Some(mut view) = View::of_text(record, conversation) else { return Ok(None) };
        if view.kind == Kind::Document {
            view.record = self.snapshot.catalog.document(view.doc_id)?.and_then(|entry| entry.record);
        }
        Ok(Some(view))
    }

    fn conversation(&mut self, id: ConversationId) -> Result<Option<Conversation>> {
        if self.conversation.as_ref().is_none_or(|known| known.id != id) {
            self.conversation = self.snapshot.catalog.conversation(id)?;
            self.entries = EntryRun::default();
        }
        Ok(self.conversation.clone())
    }

    fn view_row(&mut self, record: &Record, row: &Row, conversation: Conversation) -> Result<Option<View>> {
        if self.entries.get(row.place.record).is_none() {
            self.entries = self.snapshot.catalog.entry_run(conversation.id, row.place.record)?;
        }
        let Some(entry) = self.entries.get(row.place.record) else { return Ok(None) };
        let entry = match entry.state {
            RowState::Shown(_) if entry.doc_id == record.number => Some(entry),
            _ if entry.source_key == row.place.source_key => return Ok(None),
            // A different row has this record number, as after a power cut. This one is shown without an entry.
            _ => None,
        };
        let message = parse(record, row, &conversation);
        Ok(View::of_row(record, Some(conversation), entry, message, &self.snapshot.log))
    }
}

impl Snapshot {
    pub fn viewer(&self) -> Viewer<'_> {
        Viewer { snapshot: self, conversation: None, entries: EntryRun::default() }
    }

    pub fn view_of(&self, doc_id: DocId) -> Result<Option<View>> {
        self.log.get(doc_id)?.map_or(Ok(None), |record| self.viewer().view(&record))
    }

    /// A row as the model saw it, with previews in place of full outputs.
    pub fn message(&self, conversation: &Conversation, entry: &Entry) -> Result<Message> {
        let record = self.log.get(entry.doc_id)?.with_context(|| missing(conversation.id, entry))?;
        let Meta::Row(row) = &record.meta else { return Ok(Message::default()) };
        let mut message = parse(&record, row, conversation);
        message.time.get_or_insert(record.time);
        Ok(message)
    }

    /// A row's parts as the model saw them, without summa's own calls, answers and packets. A damaged record gives no
    /// parts instead of an error.
    pub fn parts(&self, conversation: &Conversation, record: RecordNo) -> Vec<Part> {
        let Ok(Some(entry)) = self.catalog.entry(conversation.id, record) else { return Vec::new() };
        let parts = (0..).zip(self.message(conversation, &entry).unwrap_or_default().parts);
        parts.filter(|(index, _)| !entry.own_parts.contains(index)).map(|(_, part)| part).collect()
    }
}

fn missing(conversation: ConversationId, entry: &Entry) -> String {
    format!(
        "record {} of conversation {conversation} is missing from the log; run `summa verify`",
        entry.record
    )
}

fn parse(record: &Record, row: &Row, conversation: &Conversation) -> Message {
    let mut message = hosts::parse(&row.host, &record.payload, &mut Memory::new());
    demote_subagent_prompts(&mut message, conversation);
    message
}

/// What a subagent is told comes from another agent, so it must not read as the user's words.
pub(super) fn demote_subagent_prompts(message: &mut Message, conversation: &Conversation) {
    for part in message.parts.iter_mut().filter(|_| conversation.is_subagent()) {
        if let Part::User(text) = part {
            *part = Part::System(std::mem::take(text));
        }
    }
}

/// The kind that stands for a whole row, or `None` if it has nothing to show.
pub(super) fn row_kind(parts: &[Part]) -> Option<Kind> {
    const BY_WEIGHT: [Kind; 7] = [
        Kind::User,
        Kind::Assistant,
        Kind::ToolResult,
        Kind::ToolCall,
        Kind::Summary,
        Kind::Thinking,
        Kind::System,
    ];
    let counts = |part: &Part| matches!(part, Part::Result(_)) || !part.text().is_empty();
    BY_WEIGHT.into_iter().find(|kind| parts.iter().any(|part| part.kind() == *kind && counts(part)))
}
