//! Finding a conversation by its title, code, date or file, and what stands at the top of its page.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use crate::archive::Archive;
use crate::archive::caller::Caller;
use crate::archive::conversations::{self, ListRequest, Subject, list};
use crate::archive::error::ErrorKind;
use crate::archive::projects::Projects;
use crate::config::project::expand_home;
use crate::model::ConversationId;
use crate::projections::Snapshot;
use crate::projections::catalog::Conversation;
use crate::projections::history::History;
use crate::projections::session_events::WorkState;
use crate::text::analyser::folded;

#[derive(Clone, Default)]
pub struct Filter {
    pub list: ListRequest,
    /// Words of its title, the start of its code or session id, or a line that holds its `#code`. It finds subagents too.
    pub name: Option<String>,
    /// A file that it edited or read.
    pub file: Option<String>,
}

pub fn find(snapshot: &Snapshot, filter: &Filter) -> Result<Vec<Conversation>> {
    let request = ListRequest { subagents: filter.name.is_some(), ..filter.list.clone() };
    let file = filter.file.as_ref().map(|typed| {
        let path = expand_home(Path::new(typed.trim().trim_matches(['"', '\'', '`'])));
        Subject::File(path.to_string_lossy().into_owned())
    });
    let found = conversations::find(snapshot, &request, file.as_ref())?;
    let mut found: Vec<_> = found.into_iter().map(|found| found.conversation).collect();
    let name = filter.name.as_deref().unwrap_or_default().trim().to_lowercase();
    let id = name.trim_start_matches('#');
    let words: Vec<_> = name.split_whitespace().map(folded).collect();
    found.retain(|conversation| {
        let title = folded(conversation.title());
        words.iter().all(|word| title.contains(word))
            || name.split(|c: char| c != '#' && !c.is_alphanumeric()).any(|word| word == conversation.code)
            || (id.len() > 2 && conversation.code.trim_start_matches('#').starts_with(id))
            || (id.len() > 7 && conversation.session.starts_with(id))
    });
    Ok(found)
}

/// The one conversation that has this code.
pub fn with_code(snapshot: &Snapshot, code: &str) -> Result<Option<Conversation>> {
    match conversations::resolve(&snapshot.catalog, Some(code), &Caller::default()) {
        Err(error) if matches!(ErrorKind::of(&error), ErrorKind::NotFound | ErrorKind::BadInput) => Ok(None),
        found => found.map(Some),
    }
}

/// Returns a test of whether a folder belongs to the project, which may have been moved or cloned. With no project,
/// every folder passes.
pub(super) fn in_project(
    snapshot: &Snapshot,
    project: Option<&str>,
) -> Result<impl Fn(&String) -> bool + use<>> {
    let folders = project
        .map(|project| Projects::load(&snapshot.catalog).map(|all| all.linked(project)))
        .transpose()?;
    Ok(move |folder: &String| folders.as_ref().is_none_or(|folders| folders.contains(folder)))
}

/// Each project that has a conversation or a document.
pub fn projects(snapshot: &Snapshot) -> Result<BTreeSet<String>> {
    let conversations = list(&snapshot.catalog, &ListRequest { subagents: true, ..ListRequest::default() })?;
    let documents = snapshot.catalog.documents()?.into_iter().map(|entry| entry.document.project);
    Ok(conversations.into_iter().map(|known| known.project).chain(documents).collect())
}

pub fn title_of(snapshot: &Snapshot, code: &str) -> Option<String> {
    let candidates = snapshot.catalog.conversations_starting(code.trim_start_matches('#')).ok()?;
    candidates.iter().find(|candidate| candidate.code == code).map(|found| found.title().to_owned())
}

/// The conversation's parents, continuations and subagents, grouped by relation, oldest first in each group.
pub fn relatives(snapshot: &Snapshot, of: &Conversation) -> Result<Vec<(&'static str, Vec<Conversation>)>> {
    let relations: [(&str, Vec<ConversationId>); 5] = [
        ("Subagent of", of.parent.into_iter().collect()),
        ("Forked from", of.fork.iter().map(|fork| fork.conversation).collect()),
        ("Continued from", of.continued_from.clone()),
        ("Continued in", of.continued_by.clone()),
        ("Subagents", snapshot.catalog.subagents(of.id)?),
    ];
    let mut known = Vec::new();
    for (relation, ids) in relations {
        let others = ids.into_iter().filter_map(|id| snapshot.catalog.conversation(id).transpose());
        let mut others = others.collect::<Result<Vec<_>>>()?;
        others.retain(|other| other.opened);
        others.sort_by_key(|other| other.created);
        known.extend((!others.is_empty()).then_some((relation, others)));
    }
    Ok(known)
}

pub struct Standing {
    pub state: WorkState,
    /// The codes of the conversations that `state` refers to: the inherited ones first, and this one last.
    pub codes: Vec<String>,
}

pub fn standing(archive: &Archive, snapshot: &Snapshot, of: &Conversation) -> Result<Standing> {
    let history = History::load(&snapshot.catalog, of, (&archive.settings).into())?;
    let codes = history.parts.iter().map(|part| part.tree.conversation.code.clone()).collect();
    Ok(Standing { state: history.work_state(&snapshot.catalog)?, codes })
}
