//! Listing documents, and finding what the agent got in place of one.

use anyhow::Result;

use super::conversations::in_project;
use crate::model::DocId;
use crate::projections::catalog::DocumentEntry;
use crate::projections::{Snapshot, View};

/// The documents that still have their text and whose label holds `words` in any letter case, newest first.
pub fn list(snapshot: &Snapshot, project: Option<&str>, words: &str) -> Result<Vec<DocumentEntry>> {
    let (words, is_chosen) = (words.to_lowercase(), in_project(snapshot, project)?);
    let mut documents = snapshot.catalog.documents()?;
    documents.retain(|entry| is_chosen(&entry.document.project));
    documents.retain(|entry| entry.dropped.is_none() && entry.document.label.to_lowercase().contains(&words));
    documents.sort_by_key(|entry| std::cmp::Reverse((entry.time, entry.doc_id)));
    Ok(documents)
}

/// A stored output as it stands in its transcript. `None` while that row is not archived.
pub fn seen_by_agent(snapshot: &Snapshot, output: &View) -> Result<Option<String>> {
    let (Some(conversation), Some(record)) = (&output.conversation, output.record) else { return Ok(None) };
    let Some(entry) = snapshot.catalog.entry(conversation.id, record)? else { return Ok(None) };
    let is_this = |(_, doc_id): &&(u32, DocId)| *doc_id == output.doc_id;
    let Some((part, _)) = entry.outputs.iter().find(is_this) else { return Ok(None) };
    let message = snapshot.message(conversation, &entry)?;
    Ok(message.parts.get(*part as usize).map(|part| part.text().to_owned()))
}
