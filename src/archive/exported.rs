//! What an export covers, and the count of what it wrote, in any format.

use std::collections::HashSet;

use anyhow::Result;

use super::conversations::{ListRequest, list};
use super::projects;
use crate::log::LogError;
use crate::model::{ConversationId, DocId, Fact, Forgotten, Key, Meta, Record, Time};
use crate::projections::Snapshot;
use crate::projections::catalog::Catalog;

/// What is asked for. The default is the whole archive.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extent {
    pub conversation: Option<ConversationId>,
    pub project: Option<String>,
    /// A conversation that went on at or after this time is exported whole.
    pub since: Option<Time>,
}

/// An [`Extent`], with its conversations looked up.
pub struct Coverage<'a> {
    extent: &'a Extent,
    /// The covered conversations, including their subagents. `None` means all.
    pub conversations: Option<HashSet<ConversationId>>,
    /// The chosen project, and the folders whose history is its own. `None` for all.
    projects: Option<Vec<String>>,
}

impl<'a> Coverage<'a> {
    pub(super) fn of(extent: &'a Extent, catalog: &Catalog) -> Result<Self> {
        let projects = match &extent.project {
            Some(project) => Some([vec![project.clone()], projects::linked(catalog, project)?].concat()),
            None => None,
        };
        let mut unvisited = match extent.conversation {
            Some(id) => vec![id],
            None if *extent == Extent::default() => {
                return Ok(Self { extent, conversations: None, projects });
            }
            None => {
                let request = ListRequest {
                    project: extent.project.clone(),
                    subagents: true,
                    ..ListRequest::default()
                };
                let recent =
                    list(catalog, &request)?.into_iter().filter(|one| Some(one.updated) >= extent.since);
                recent.map(|one| one.id).collect()
            }
        };
        let mut family = HashSet::new();
        while let Some(id) = unvisited.pop() {
            if family.insert(id) {
                unvisited.extend(catalog.subagents(id)?);
            }
        }
        Ok(Self { extent, conversations: Some(family), projects })
    }

    pub fn has_conversation(&self, id: ConversationId) -> bool {
        self.conversations.as_ref().is_none_or(|covered| covered.contains(&id))
    }

    pub fn has_erasure(&self, erasure: &Forgotten) -> bool {
        match self.extent.conversation {
            Some(_) => erasure.conversation.is_some_and(|id| self.has_conversation(id)),
            None => self.has_project(|project| Key::of(project) == erasure.project),
        }
    }

    fn has_project(&self, is_it: impl Fn(&String) -> bool) -> bool {
        self.projects.as_ref().is_none_or(|projects| projects.iter().any(is_it))
    }

    pub fn has_record(&self, record: &Record) -> bool {
        let project = match (record.meta.conversation(), &record.meta) {
            (Some(id), _) => return self.has_conversation(id),
            (_, Meta::Document(document)) => &document.project,
            (_, Meta::Fact(Fact::Usage(usage))) => &usage.project,
            _ => return self.conversations.is_none(),
        };
        self.extent.conversation.is_none()
            && self.has_project(|chosen| chosen == project)
            && Some(record.time) >= self.extent.since
    }
}

#[derive(Debug, Default)]
pub struct Exported {
    pub conversations: u64,
    pub records: u64,
    /// Records that could not be read, and are missing from the export.
    pub damaged: u64,
}

impl Exported {
    /// Counts a damaged record instead of failing on it.
    pub(super) fn read(&mut self, snapshot: &Snapshot, doc_id: DocId) -> Result<Option<Record>> {
        match snapshot.log.get(doc_id) {
            Err(LogError::Damaged(_)) => {
                self.damaged += 1;
                Ok(None)
            }
            found => Ok(found?),
        }
    }
}
