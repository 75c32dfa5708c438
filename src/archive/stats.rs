//! What summa kept out of context, and what that cost.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::Archive;
use crate::platform;
use crate::projections::catalog::Totals;
use crate::text::chars::{counted, grouped, size};

const CHARS_PER_TOKEN: i64 = 4;

#[derive(Debug, Serialize)]
pub struct Stats {
    /// `None` for every project.
    pub project: Option<String>,
    pub shortened_outputs: u64,
    /// What the hosts would have sent, less the previews.
    pub saved_chars: u64,
    pub read_back_chars: u64,
    pub net_chars: i64,
    /// `net_chars` ÷ 4.
    pub net_tokens: i64,
    pub summary_requests: u64,
    pub summary_tokens: u64,
    pub conversations: u64,
    pub records: u64,
    pub documents: u64,
    /// Of the whole archive, without summa's own program.
    pub disk_bytes: u64,
}

impl Archive {
    pub fn stats(&self, project: Option<&str>) -> Result<Stats> {
        let catalog = self.lookup()?.catalog;
        let in_scope = |other: &str| project.is_none_or(|project| project == other);
        let mut totals = Totals::default();
        catalog
            .usage()?
            .iter()
            .filter(|bucket| in_scope(&bucket.project))
            .for_each(|bucket| totals += bucket.totals);
        let mut conversations = catalog.conversations()?;
        conversations
            .retain(|conversation| conversation.shown_records > 0 && in_scope(&conversation.project));
        let documents = catalog.documents()?;
        Ok(Stats {
            project: project.map(str::to_owned),
            shortened_outputs: totals.shortened,
            saved_chars: totals.saved_chars(),
            read_back_chars: totals.read_back_chars,
            net_chars: totals.net_chars(),
            net_tokens: totals.net_chars() / CHARS_PER_TOKEN,
            summary_requests: totals.writer_requests,
            summary_tokens: totals.writer_tokens(),
            conversations: conversations.len() as u64,
            records: conversations.iter().map(|conversation| u64::from(conversation.shown_records)).sum(),
            documents: documents
                .iter()
                .filter(|entry| entry.dropped.is_none() && in_scope(&entry.document.project))
                .count() as u64,
            disk_bytes: self.disk_bytes(),
        })
    }

    /// The blocks that the log, the projections and the hooks' state take.
    pub fn disk_bytes(&self) -> u64 {
        [self.folder.log(), self.folder.projections(), self.folder.state()]
            .iter()
            .map(|folder| allocated(folder))
            .sum()
    }
}

fn allocated(folder: &Path) -> u64 {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let sizes = entries.filter_map(|entry| {
        let metadata = entry.metadata().ok()?;
        Some(if metadata.is_dir() { allocated(&entry.path()) } else { platform::allocated_bytes(&metadata) })
    });
    sizes.sum()
}

impl std::fmt::Display for Stats {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.project.as_deref() {
            Some("") => writeln!(f, "Outside any project")?,
            Some(project) => writeln!(f, "Project {project}")?,
            None => writeln!(f, "All projects")?,
        }
        let outputs = counted(self.shortened_outputs, "output");
        writeln!(f, "Kept out of context: {} characters, from {outputs}", grouped(self.saved_chars))?;
        writeln!(f, "Read back:           {} characters", grouped(self.read_back_chars))?;
        writeln!(
            f,
            "Net saving:          {} characters (about {} tokens)",
            grouped(self.net_chars),
            grouped(self.net_tokens)
        )?;
        let requests = counted(self.summary_requests, "request");
        writeln!(f, "Spent on summaries:  about {} tokens, in {requests}", grouped(self.summary_tokens))?;
        let held =
            [(self.conversations, "conversation"), (self.records, "record"), (self.documents, "document")];
        writeln!(f, "Archived:            {}", held.map(|(count, noun)| counted(count, noun)).join(", "))?;
        write!(f, "Disk, all projects:  {}", size(self.disk_bytes))
    }
}
