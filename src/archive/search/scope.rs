//! What one search covers.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::Request;
use crate::archive::caller::Caller;
use crate::archive::projects::Projects;
use crate::archive::{conversations, read};
use crate::model::{ConversationId, DocId, RecordNo};
use crate::projections::catalog::{Catalog, Conversation};
use crate::projections::search::Filter;
use crate::projections::{Snapshot, View, history};

pub(super) struct Scope {
    pub filter: Filter,
    /// The scope in words that complete the phrase "No hits in…".
    pub words: String,
    /// No conversation matches. The filter cannot express that, since an empty list there means all.
    pub is_empty: bool,
    /// The folders of the caller's project.
    pub own_projects: Vec<String>,
    /// The last record that each ancestor of a fork handed down.
    inherited_until: HashMap<ConversationId, RecordNo>,
}

impl Scope {
    pub(super) fn of(snapshot: &Snapshot, caller: &Caller, request: &Request) -> Result<Self> {
        let catalog = &snapshot.catalog;
        let own_projects = Projects::load(catalog)?.linked(&caller.project);
        let filter = Filter {
            projects: if request.all_projects { Vec::new() } else { own_projects.clone() },
            host: request.host.as_deref().map(conversations::host_named).transpose()?.map(str::to_owned),
            kinds: request.kinds.clone(),
            since: request.since,
            until: request.until,
            ..Filter::default()
        };
        let words = caller.scope(request.all_projects);
        let mut scope =
            Self { filter, words, is_empty: false, own_projects, inherited_until: HashMap::new() };
        if let Some(name) = request.conversation.as_deref().filter(|name| !name.trim().is_empty()) {
            scope.keep_to_conversation(catalog, &conversations::resolve(catalog, Some(name), caller)?)?;
        }
        if let Some(subject) = &request.subject {
            let named = std::mem::take(&mut scope.filter.conversations);
            let touched = subject.touches(catalog)?.into_iter().map(|found| found.conversation.id);
            scope.filter.conversations =
                touched.filter(|id| named.is_empty() || named.contains(id)).collect();
            scope.is_empty = scope.filter.conversations.is_empty();
            scope.words = format!("{}, among conversations that {}", scope.words, subject.condition());
        }
        if let Some(doc_id) = request.doc_id {
            scope.keep_to_record(snapshot, doc_id)?;
        }
        Ok(scope)
    }

    fn keep_to_conversation(&mut self, catalog: &Catalog, conversation: &Conversation) -> Result<()> {
        let mut family = vec![conversation.id];
        let mut next = 0;
        while let Some(id) = family.get(next).copied() {
            let subagents: Vec<_> =
                catalog.subagents(id)?.into_iter().filter(|id| !family.contains(id)).collect();
            family.extend(subagents);
            next += 1;
        }
        for (ancestor, end) in history::ancestors(catalog, conversation)? {
            family.push(ancestor.id);
            self.inherited_until.insert(ancestor.id, end);
        }
        (self.filter.projects, self.filter.conversations) = (Vec::new(), family);
        self.words = format!("conversation {}", conversation.code);
        Ok(())
    }

    fn keep_to_record(&mut self, snapshot: &Snapshot, doc_id: DocId) -> Result<()> {
        let view = read::open(snapshot, doc_id)?;
        let in_reach = self.filter.projects.is_empty() || self.filter.projects.contains(&view.project);
        ensure!(in_reach, "doc_id {doc_id} is not in {}; all_projects reaches it", self.words);
        self.filter.doc_ids.push(doc_id);
        // The output of a shortened result is searched as a document of its own.
        if let Some((conversation, record)) = view.conversation.zip(view.record) {
            let row = snapshot.catalog.entry(conversation.id, record)?.filter(|row| row.doc_id == doc_id);
            self.filter.doc_ids.extend(row.iter().flat_map(|row| &row.outputs).map(|(_, output)| *output));
        }
        self.words = format!("doc_id {doc_id}");
        Ok(())
    }

    /// `None` for what an ancestor said after the fork, and for a damaged record, which `verify` reports.
    pub(super) fn open(&self, snapshot: &Snapshot, doc_id: DocId) -> Option<View> {
        snapshot.view_of(doc_id).ok()?.filter(|view| {
            let end = view
                .conversation
                .as_ref()
                .and_then(|conversation| self.inherited_until.get(&conversation.id));
            end.is_none_or(|end| view.record.is_some_and(|record| record <= *end))
        })
    }
}
