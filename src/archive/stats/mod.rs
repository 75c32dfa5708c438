//! The tokens used, what summa kept out of context, and what that did to the bill.

mod bill;
mod text;

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

pub use self::bill::{Bill, Bills, ConversationBill, RequestSize, Tokens};
use super::Archive;
use super::estimate::Selection;
use super::estimate::transcript::Counted;
use crate::platform;
use crate::projections::Snapshot;
use crate::projections::catalog::{Conversation, DocumentEntry, Totals, UsageBucket};

const CHARS_PER_TOKEN: i64 = 4;

#[derive(Debug, Serialize)]
pub struct Stats {
    /// `None` for every project.
    pub project: Option<String>,
    /// The conversation's code, if the figures are for one conversation.
    pub conversation: Option<String>,
    pub shortened_outputs: u64,
    /// What the hosts would have sent, less the previews.
    pub saved_chars: u64,
    pub read_back_chars: u64,
    pub net_chars: i64,
    /// `net_chars` ÷ 4.
    pub net_tokens: i64,
    pub folds: u64,
    pub summary_requests: u64,
    pub summary_tokens: u64,
    pub conversations: u64,
    /// The records that hold a message.
    pub records: u64,
    /// With the hosts' bookkeeping and copies, as `import` and `list` count them.
    pub all_records: u64,
    pub documents: u64,
    /// The disk space of the whole archive, without summa's own program.
    pub disk_bytes: u64,
    #[serde(flatten)]
    pub bills: Bills,
}

impl Archive {
    /// Of one project, or of all.
    pub fn stats(&self, project: Option<&str>) -> Result<Stats> {
        self.selected_stats(&Selection { project: project.map(str::to_owned), ..Selection::default() })
    }

    pub fn selected_stats(&self, selection: &Selection) -> Result<Stats> {
        let snapshot = self.lookup()?;
        let folders = selection.folders(&snapshot.catalog)?;
        let in_project = |other: &String| folders.as_ref().is_none_or(|folders| folders.contains(other));
        let mut usage = snapshot.catalog.usage_since(selection.since.unwrap_or_default())?;
        usage.retain(|bucket| {
            in_project(&bucket.project) && selection.host.is_none_or(|host| host.name() == bucket.host)
        });
        let conversations = selection.conversations(&snapshot.catalog)?;
        let holds =
            |entry: &DocumentEntry| in_project(&entry.document.project) && selection.counts(Some(entry.time));
        self.gather(&snapshot, selection, &conversations, &usage, holds)
    }

    /// Of one conversation and its subagents.
    pub fn conversation_stats(&self, snapshot: &Snapshot, conversation: &Conversation) -> Result<Stats> {
        let (mut family, mut usage, mut next) = (vec![conversation.clone()], Vec::new(), 0);
        let counted = Counted::load(snapshot)?;
        while let Some(id) = family.get(next).map(|member| member.id) {
            usage.extend(counted.of(id).iter().cloned());
            for subagent in snapshot.catalog.subagents(id)? {
                if family.iter().all(|member| member.id != subagent) {
                    family.extend(snapshot.catalog.conversation(subagent)?);
                }
            }
            next += 1;
        }
        let holds = |entry: &DocumentEntry| {
            family.iter().any(|member| entry.document.conversation() == Some(member.id))
        };
        let selection = Selection { project: Some(conversation.project.clone()), ..Selection::default() };
        let stats = self.gather(snapshot, &selection, &family, &usage, holds)?;
        Ok(Stats { conversation: Some(conversation.code.clone()), ..stats })
    }

    fn gather(
        &self,
        snapshot: &Snapshot,
        selection: &Selection,
        conversations: &[Conversation],
        usage: &[UsageBucket],
        holds: impl Fn(&DocumentEntry) -> bool,
    ) -> Result<Stats> {
        let mut totals = Totals::default();
        usage.iter().for_each(|bucket| totals += bucket.totals);
        let documents = snapshot.catalog.documents()?;
        let folds = conversations
            .iter()
            .map(|conversation| Ok(snapshot.catalog.folds(conversation.id)?.len() as u64));
        Ok(Stats {
            project: selection.project.clone(),
            conversation: None,
            shortened_outputs: totals.shortened,
            saved_chars: totals.saved_chars(),
            read_back_chars: totals.read_back_chars,
            net_chars: totals.net_chars(),
            net_tokens: totals.net_chars() / CHARS_PER_TOKEN,
            folds: folds.sum::<Result<_>>()?,
            summary_requests: totals.writer_requests,
            summary_tokens: totals.writer_tokens(),
            conversations: conversations.len() as u64,
            records: conversations.iter().map(|conversation| u64::from(conversation.shown_records)).sum(),
            all_records: conversations.iter().map(|conversation| u64::from(conversation.records)).sum(),
            documents: documents.iter().filter(|entry| entry.dropped.is_none() && holds(entry)).count()
                as u64,
            disk_bytes: self.disk_bytes(),
            bills: self.bills_of(snapshot, conversations, selection)?,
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
