//! Where a compaction cuts, in the host's messages and in the archive's records.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};

use super::policy::cut;
use crate::hosts::hook::{ContextMessage, TakeoverRequest};
use crate::model::{Key, RecordNo};
use crate::projections::Snapshot;
use crate::projections::catalog::{Catalog, Conversation, RowState};
use crate::projections::history::History;
use crate::projections::summary_tree::Shape;

pub struct Boundary {
    pub history: History,
    /// The first of the host's messages that stays, and its record.
    pub keep_from: usize,
    pub first_kept: RecordNo,
    pub replaced_tokens: u64,
    pub tail_tokens: u64,
    /// A host that chooses the cut itself may remove recent tokens that summa would have kept. The packet quotes
    /// this many of them instead.
    pub tokens_to_quote: u64,
}

impl Boundary {
    /// Fails unless every message that would be removed is in the archive.
    pub fn find(
        snapshot: &Snapshot,
        conversation: &Conversation,
        request: &TakeoverRequest,
        keep: u64,
        shape: Shape,
    ) -> Result<Self> {
        let messages = &request.messages;
        let keep_from = cut(messages, keep).context("nothing is older than the messages that must stay")?;
        let size = |messages: &[ContextMessage]| messages.iter().map(|message| message.tokens).sum();
        let history = History::load(&snapshot.catalog, conversation, shape)?;
        let in_context = history.own().tree.rows_in(conversation.compacted_at, conversation.records);
        ensure!(
            !in_context.iter().any(|row| row.is_skipped()),
            "some of its messages were not archived, because of `archive`, `exclude_projects`, `SUMMA_DISABLE` or private turns"
        );
        let is_fixed = messages.iter().filter(|message| message.may_start).count() == 1;
        let (replaced_tokens, tail_tokens): (u64, u64) =
            (size(&messages[..keep_from]), size(&messages[keep_from..]));
        // A host that fixes the cut refuses a packet that is no smaller than what it replaces, so at most half is
        // quoted.
        let missing = keep.saturating_sub(tail_tokens).min(replaced_tokens / 2);
        Ok(Self {
            history,
            keep_from,
            first_kept: first_kept_record(&snapshot.catalog, conversation, messages, keep_from)?,
            replaced_tokens,
            tail_tokens,
            tokens_to_quote: if is_fixed { missing } else { 0 },
        })
    }

    /// For each conversation that was in the context, its index in the history and its last removed record.
    pub fn replaced_ends(&self) -> impl DoubleEndedIterator<Item = (usize, RecordNo)> {
        let parts = &self.history.parts;
        let in_context = parts.iter().enumerate().filter(|(_, part)| !part.handed_over);
        in_context.map(|(index, part)| {
            (index, if index + 1 == parts.len() { self.first_kept - 1 } else { part.end })
        })
    }
}

/// Matches the context to the archive from its end, since a host's ids may repeat.
fn first_kept_record(
    catalog: &Catalog,
    conversation: &Conversation,
    messages: &[ContextMessage],
    keep_from: usize,
) -> Result<RecordNo> {
    // The cut is near the end, so the search starts there and widens.
    let mut reach = 2 * (messages.len() - keep_from) as RecordNo + 16;
    loop {
        let from = conversation.records.saturating_sub(reach);
        let mut rows: HashMap<Key, Vec<RecordNo>> = HashMap::new();
        for entry in catalog.entries(conversation.id, from, conversation.records)? {
            let record = match entry.state {
                RowState::Copy(Some((owner, original))) if owner == conversation.id => original,
                RowState::Copy(None) => continue,
                _ => entry.record,
            };
            if let Some(id) = entry.id {
                rows.entry(id).or_default().push(record);
            }
        }
        let mut first_kept = conversation.records + 1;
        for (index, message) in messages.iter().enumerate().rev() {
            let records = message.id.as_ref().and_then(|id| rows.get(&Key::of(id))).into_iter().flatten();
            match records.filter(|record| **record < first_kept).max() {
                Some(_) if index < keep_from => {
                    // Rows are archived in order, so one match at the cut or after it vouches for all before it.
                    let is_archived = first_kept <= conversation.records || index + 1 == keep_from;
                    ensure!(is_archived, "the host has not stored the messages that would go");
                    return Ok(first_kept);
                }
                Some(record) => first_kept = *record,
                None => {}
            }
        }
        if from == 0 {
            ensure!(first_kept <= conversation.records, "the host's messages match no archived record");
            return Ok(first_kept);
        }
        reach = reach.saturating_mul(4);
    }
}
