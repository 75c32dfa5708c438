//! A hit: a passage, and where and when it came from.

use std::collections::HashMap;
use std::fs;

use serde::Serialize;

use super::Context;
use crate::archive::Archive;
use crate::archive::save::Fingerprint;
use crate::model::{ConversationId, DocId, Kind, Origin, RecordNo, Time};
use crate::projections::View;
use crate::projections::search::{Filter, Match};
use crate::text::analyser::matches::Mark;
use crate::text::extract::pdf::Pages;

#[derive(Clone, Debug, Serialize)]
pub struct Hit {
    pub doc_id: DocId,
    /// Where `text` starts, in characters.
    pub offset: usize,
    pub text: String,
    pub kind: Kind,
    pub label: Option<String>,
    /// The conversation's code.
    pub conversation: Option<String>,
    /// The conversation's title.
    pub title: Option<String>,
    pub record: Option<RecordNo>,
    #[serde(flatten)]
    pub context: Context,
    pub host: Option<String>,
    pub project: String,
    pub time: Time,
    /// For a PDF, the page of the best match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// Set if it was saved from a file that is no longer as it was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<FileState>,
    /// A rewind or a switch of branch left it behind.
    pub abandoned: bool,
    #[serde(skip)]
    pub by_subagent: bool,
    /// What matched, within `text`.
    #[serde(skip)]
    pub marks: Vec<Mark>,
    #[serde(skip)]
    saved_from: Option<SavedFile>,
    #[serde(skip)]
    pub(super) conversation_id: Option<ConversationId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FileState {
    Changed,
    Missing,
}

#[derive(Clone, Debug)]
struct SavedFile {
    path: String,
    bytes: u64,
    modified: Time,
    text: Fingerprint,
}

/// What all the hits of one record share. Unlike the record's view, it is small.
pub(super) struct Source {
    blank: Hit,
    pages: Pages,
}

impl Source {
    pub(super) fn of(view: &View) -> Self {
        let saved_from = match view.origin.clone() {
            Some(Origin::File { path, bytes, modified, .. }) => {
                Some(SavedFile { path, bytes, modified, text: Fingerprint::of(&view.text) })
            }
            _ => None,
        };
        let blank = Hit {
            doc_id: view.doc_id,
            offset: 0,
            text: String::new(),
            kind: view.kind,
            label: view.label.clone(),
            conversation: view.conversation.as_ref().map(|conversation| conversation.code.clone()),
            title: view.conversation.as_ref().map(|conversation| conversation.title().to_owned()),
            conversation_id: view.conversation.as_ref().map(|conversation| conversation.id),
            record: view.record,
            context: Context::default(),
            host: view.host.clone(),
            project: view.project.clone(),
            time: view.time,
            page: None,
            file: None,
            abandoned: view.is_abandoned(),
            by_subagent: view.conversation.as_ref().is_some_and(|conversation| conversation.is_subagent()),
            marks: Vec::new(),
            saved_from,
        };
        Self { blank, pages: Pages::of(if view.origin.is_some() { &view.text } else { "" }) }
    }

    pub(super) fn hit(&self, found: Match) -> Hit {
        let Match { kind, offset, text, marks, focus, .. } = found;
        Hit { kind, offset, text, marks, page: self.pages.at(focus), ..self.blank.clone() }
    }
}

impl Archive {
    /// Notes which saved files have changed, and puts a file's newer version before its older one.
    pub(super) fn complete_hits(&self, hits: &mut [Hit], filter: &Filter) {
        let mut states = HashMap::new();
        for hit in hits.iter_mut() {
            let state = || hit.saved_from.as_ref().and_then(|saved| self.file_state(saved));
            hit.file = *states.entry(hit.doc_id).or_insert_with(state);
            // A stored output is a tool's result as much as a document.
            if !filter.kinds.is_empty() && !filter.kinds.contains(&hit.kind) {
                hit.kind = Kind::ToolResult;
            }
        }
        for at in 0..hits.len() {
            let Some(saved) = &hits[at].saved_from else { continue };
            let same_file = |other: &usize| {
                hits[*other].saved_from.as_ref().is_some_and(|other| other.path == saved.path)
            };
            let newest =
                (at..hits.len()).filter(same_file).min_by_key(|other| std::cmp::Reverse(hits[*other].doc_id));
            hits[at..=newest.unwrap_or(at)].rotate_right(1);
        }
    }

    fn file_state(&self, saved: &SavedFile) -> Option<FileState> {
        let Some(now) = fs::metadata(&saved.path).ok().filter(fs::Metadata::is_file) else {
            return Some(FileState::Missing);
        };
        let has_same_text = || self.still_holds(saved.path.as_ref(), &saved.text);
        let has_same_time = now.modified().is_ok_and(|time| Time::from(time) == saved.modified);
        (now.len() != saved.bytes || !(has_same_time || has_same_text())).then_some(FileState::Changed)
    }
}
