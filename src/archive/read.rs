//! Reading a record by its number, or a conversation's records by theirs.

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use crate::archive::error::NotFound;
use crate::log::LogError;
use crate::model::{DocId, DropReason, Kind, Meta, RecordNo, Stub, Time};
use crate::projections::catalog::{Conversation, Entry, RowState};
use crate::projections::{Snapshot, View};
use crate::text::chars;

pub const PAGE_CHARS: usize = 8000;

/// Which part of a text to read.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// The character offset to start at. With `lines`, reading starts at this offset or the first line, whichever is
    /// later.
    pub offset: usize,
    /// The first and last line, from 1.
    pub lines: Option<(usize, usize)>,
    pub max_chars: usize,
}

#[derive(Debug, Serialize)]
pub struct Page {
    pub doc_id: DocId,
    pub kind: Kind,
    pub label: Option<String>,
    pub conversation: Option<String>,
    pub record: Option<RecordNo>,
    pub text: String,
    pub offset: usize,
    /// `None` at the text's end.
    pub next_offset: Option<usize>,
    pub total_chars: usize,
}

/// Reads `A-B`, `A-` or `A`.
pub fn parse_lines(typed: &str) -> Result<(usize, usize)> {
    let (first, last) = typed.split_once(['-', ':', ',', '–']).unwrap_or((typed, typed));
    let last = if last.trim().is_empty() { Ok(usize::MAX) } else { last.trim().parse() };
    match (first.trim().parse(), last) {
        (Ok(first), Ok(last)) if 1 <= first && first <= last => Ok((first, last)),
        _ => bail!("lines count from 1 and are given as FIRST-LAST, such as 120-180"),
    }
}

/// The record that a `doc_id` names. The error says why there is none.
pub fn open(snapshot: &Snapshot, doc_id: DocId) -> Result<View> {
    let found = snapshot.log.get(doc_id).map_err(|error| {
        let fault = if matches!(error, LogError::Damaged(_)) { "is damaged" } else { "cannot be read" };
        anyhow::Error::from(error).context(format!("doc_id {doc_id} {fault}"))
    })?;
    let record = found
        .ok_or_else(|| NotFound(format!("there is no doc_id {doc_id}; a search gives each hit's doc_id")))?;
    if let Some(view) = snapshot.viewer().view(&record)? {
        return Ok(view);
    }
    let reason = match record.meta {
        Meta::Stub(Stub::Dropped(_, DropReason::Expired)) => {
            format!(
                "doc_id {doc_id} has expired under `max_age_days` or `max_stored_mb`, and its text is gone"
            )
        }
        Meta::Stub(Stub::Dropped(document, DropReason::Replaced)) => {
            let newest = snapshot
                .catalog
                .labelled(&document.project, &document.label)?
                .into_iter()
                .rfind(|other| other.dropped.is_none());
            let pointer =
                newest.map(|newest| format!("; the newest is doc_id {}", newest.doc_id)).unwrap_or_default();
            format!("doc_id {doc_id} was replaced when its label was saved again{pointer}")
        }
        Meta::Stub(Stub::Erased | Stub::ErasedRow(_)) => format!("doc_id {doc_id} was forgotten"),
        Meta::Stub(Stub::WithheldRow(_)) => {
            format!("doc_id {doc_id} was not kept, because it was private or `SUMMA_DISABLE` was set")
        }
        Meta::Stub(Stub::SkippedRow(_)) => {
            format!(
                "doc_id {doc_id} was not kept, because of `archive`, `exclude_projects` or a private command"
            )
        }
        _ => format!("doc_id {doc_id} is bookkeeping or a copy, and has no text of its own"),
    };
    Err(NotFound(reason).into())
}

pub fn page(view: &View, window: Window) -> Result<Page> {
    let (text, total_chars) = (view.text.as_str(), chars::count(&view.text));
    ensure!(
        window.offset <= total_chars,
        "offset {} is past the end: doc_id {} has {total_chars} characters",
        window.offset,
        view.doc_id
    );
    let (mut offset, mut end) = (window.offset, total_chars);
    if let Some((first, last)) = window.lines {
        let after_line = |line: usize| match line.checked_sub(1) {
            Some(index) => {
                memchr::memchr_iter(b'\n', text.as_bytes()).nth(index).map_or(text.len(), |feed| feed + 1)
            }
            None => 0,
        };
        let start = after_line(first - 1);
        ensure!(
            start < text.len() || first == 1,
            "line {first} is past the end: doc_id {} has {} lines",
            view.doc_id,
            text.lines().count()
        );
        offset = offset.max(chars::count(&text[..start]));
        end = chars::count(&text[..after_line(last)]).max(offset);
    }
    let length = (end - offset).min(window.max_chars);
    Ok(Page {
        doc_id: view.doc_id,
        kind: view.kind,
        label: view.label.clone(),
        conversation: view.conversation.as_ref().map(|conversation| conversation.code.clone()),
        record: view.record,
        text: chars::slice(text, offset, length).to_owned(),
        offset,
        next_offset: Some(offset + length).filter(|next| *next < total_chars),
        total_chars,
    })
}

#[derive(Debug, Serialize)]
pub struct ShownRecord {
    pub record: RecordNo,
    pub doc_id: DocId,
    pub kind: Kind,
    pub time: Time,
    pub text: String,
    /// A rewind or a switch of branch left it behind.
    pub abandoned: bool,
    /// The stored outputs whose whole text stands in it.
    #[serde(skip)]
    pub outputs: Vec<DocId>,
}

impl ShownRecord {
    /// Such as `record 12 · user · doc_id=40`.
    pub fn heading(&self) -> String {
        let abandoned = if self.abandoned { " · abandoned" } else { "" };
        format!("record {} · {} · doc_id={}{abandoned}", self.record, self.kind.name(), self.doc_id)
    }
}

/// The records from `from` to `to`, word for word, without bookkeeping and copies.
pub fn records<'a>(
    snapshot: &'a Snapshot,
    conversation: &'a Conversation,
    from: RecordNo,
    to: RecordNo,
) -> Result<impl Iterator<Item = ShownRecord> + 'a> {
    let entries = entries(snapshot, conversation, from, to)?;
    Ok(entries.into_iter().filter_map(|entry| shown(snapshot, conversation, &entry)))
}

/// The catalog's entries for a range that someone asked for. An impossible range is an error.
pub fn entries(
    snapshot: &Snapshot,
    conversation: &Conversation,
    from: RecordNo,
    to: RecordNo,
) -> Result<Vec<Entry>> {
    ensure!(from <= to, "the range ends at record {to}, before its start at {from}");
    ensure!(
        from <= conversation.records.max(1),
        "{} ends at record {}",
        conversation.code,
        conversation.records
    );
    snapshot.catalog.entries(conversation.id, from, to)
}

/// `None` for a row that is not shown. A damaged one says so in place of its text.
pub fn shown(snapshot: &Snapshot, conversation: &Conversation, entry: &Entry) -> Option<ShownRecord> {
    let RowState::Shown(kind) = entry.state else { return None };
    let (kind, time, text) = match snapshot.view_of(entry.doc_id) {
        Ok(Some(view)) => (kind, view.time, view.text),
        _ => (
            Kind::System,
            conversation.updated,
            "(This record is damaged; `summa verify` tells more.)".to_owned(),
        ),
    };
    let outputs = entry.outputs.iter().map(|(_, doc_id)| *doc_id).collect();
    Some(ShownRecord {
        record: entry.record,
        doc_id: entry.doc_id,
        kind,
        time,
        text,
        abandoned: conversation.is_abandoned(entry.record),
        outputs,
    })
}
