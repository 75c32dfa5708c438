//! A conversation's records, a page at a time. Only the records on the page are read from the log.

use std::ops::RangeInclusive;

use anyhow::Result;

use super::changes;
use super::layers::Layers;
use crate::archive::Archive;
use crate::archive::stats::RequestSize;
use crate::model::{Action, DocId, Kind, Message, RecordNo, ToolCall};
use crate::projections::Snapshot;
use crate::projections::catalog::{Conversation, RowState};
use crate::projections::session_events::relative;

pub const PAGE_RECORDS: usize = 60;

pub struct RecordPage {
    pub records: Vec<ShownRecord>,
    /// A record of the page before, and of the page after. They may lie outside the span.
    pub earlier: Option<RecordNo>,
    pub later: Option<RecordNo>,
}

pub struct ShownRecord {
    pub number: RecordNo,
    pub doc_id: DocId,
    /// As the model saw it, or `None` if it is damaged.
    pub message: Option<Message>,
    /// For each part of which the agent got a preview: its place in the message, and its full text.
    pub outputs: Vec<(u32, DocId)>,
    /// The conversation was rewound to a point before this record.
    pub is_abandoned: bool,
}

impl Layers<'_> {
    /// The page of `span` that holds `record`.
    pub fn page(&self, span: RangeInclusive<RecordNo>, record: RecordNo) -> RecordPage {
        let numbers = |from, to| self.shown_rows(from, to).map(|row| row.record);
        let in_span: Vec<_> = numbers(*span.start(), *span.end()).collect();
        let place = in_span.partition_point(|number| *number < record).min(in_span.len().saturating_sub(1));
        let shown = in_span.chunks(PAGE_RECORDS).nth(place / PAGE_RECORDS).unwrap_or_default();
        let (first, last) = (shown.first().unwrap_or(span.start()), shown.last().unwrap_or(span.end()));
        RecordPage {
            records: shown.iter().filter_map(|number| self.record(*number)).collect(),
            earlier: numbers(1, first.saturating_sub(1)).next_back(),
            later: numbers(last.saturating_add(1), RecordNo::MAX).next(),
        }
    }

    fn record(&self, number: RecordNo) -> Option<ShownRecord> {
        let entry = self.snapshot.catalog.entry(self.conversation().id, number).ok()??;
        let message = self.snapshot.message(self.conversation(), &entry).ok();
        let is_abandoned = !self.tree.is_live(number);
        Some(ShownRecord { number, doc_id: entry.doc_id, message, outputs: entry.outputs, is_abandoned })
    }

    /// What a call is about: its command, its pattern, or its file as seen from the conversation's folder.
    pub fn subject<'a>(&self, call: &'a ToolCall) -> &'a str {
        let arguments = call.text.strip_prefix(&call.name).unwrap_or(&call.text);
        let subject = match &call.action {
            Action::Shell { command } => command,
            Action::Read { path, .. } | Action::Write { path } => path,
            Action::Search { pattern } => pattern,
            Action::Change { edited, created } => {
                edited.iter().chain(created).next().map_or(arguments, String::as_str)
            }
            _ => arguments,
        };
        relative(subject, &self.conversation().folder)
    }

    /// The call's edit as the lines of a diff. `None` if the call is not an edit, or its arguments have an unknown
    /// form.
    pub fn diff(&self, row: DocId, call: &ToolCall) -> Option<String> {
        changes::diff(self.snapshot, row, call)
    }
}

/// The size of the context at each request. A fold or compaction points to the summary that it left, or else to the
/// first shown record after it.
pub fn context_sizes(archive: &Archive, snapshot: &Snapshot, of: &Conversation) -> Result<Vec<RequestSize>> {
    let mut sizes = archive.request_sizes(snapshot, of)?;
    for size in &mut sizes {
        for record in size.fold.iter_mut().chain(&mut size.host_compaction) {
            let entries = snapshot.catalog.entries(of.id, *record, size.record)?;
            let summary = entries.iter().find(|entry| entry.state == RowState::Shown(Kind::Summary));
            let had = summary.or(entries.iter().find(|entry| entry.is_shown()));
            *record = had.map_or(*record, |entry| entry.record);
        }
    }
    Ok(sizes)
}
