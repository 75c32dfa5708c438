//! Which of a host's rows summa did not understand. That is how a change in a host's format shows.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use crate::hosts::{self, json, store::Memory};
use crate::model::Meta;
use crate::projections::Snapshot;
use crate::projections::catalog::RowState;

/// Limits on the sample. From each conversation, up to `ROWS_READ` rows that were not understood are read, and as
/// many others.
const CONVERSATIONS_READ: usize = 10;
const ROWS_READ: usize = 200;

#[derive(Default, Serialize)]
pub struct Unread {
    /// How many of the host's rows were not understood, in the whole archive.
    pub rows: u64,
    /// Counts from recent conversations, by the row's type and any field that is missing from it.
    pub kinds: BTreeMap<String, u64>,
}

pub fn find(snapshot: &Snapshot, host: &str) -> Result<Unread> {
    let mut conversations = snapshot.catalog.conversations()?;
    conversations.retain(|conversation| conversation.host == host);
    conversations.sort_by_key(|conversation| Reverse(conversation.updated));
    let mut unread = Unread {
        rows: conversations.iter().map(|known| u64::from(known.not_understood)).sum(),
        ..Unread::default()
    };
    let telling =
        conversations.iter().enumerate().filter(|(age, known)| *age == 0 || known.not_understood > 0);
    for (_, conversation) in telling.take(CONVERSATIONS_READ) {
        let entries = snapshot.catalog.all_entries(conversation.id)?.into_iter().rev().enumerate();
        let (strange, others): (Vec<_>, Vec<_>) =
            entries.partition(|(_, entry)| entry.state == RowState::NotUnderstood);
        for (_, entry) in strange.iter().take(ROWS_READ).chain(others.iter().take(ROWS_READ)) {
            let Ok(Some(record)) = snapshot.log.get(entry.doc_id) else { continue };
            let Meta::Row(row) = &record.meta else { continue };
            let kind = match hosts::parse(&row.host, &record.payload, &mut Memory::new()).unread {
                Some(field) => format!("{} without `{field}`", kind_of(&record.payload)),
                None if entry.state == RowState::NotUnderstood => kind_of(&record.payload),
                None => continue,
            };
            *unread.kinds.entry(kind).or_default() += 1;
        }
    }
    unread.rows = unread.rows.max(unread.kinds.values().sum());
    Ok(unread)
}

/// People paste this report in public, so only what looks like a type's name is taken from the row.
fn kind_of(row: &[u8]) -> String {
    let Some(row) = json::parse(row) else { return "broken JSON".into() };
    let is_name = |name: &&str| {
        name.len() <= 48 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-/.".contains(c))
    };
    let places = ["/type", "/role", "/subtype", "/payload/type", "/attachment/type"];
    let names: Vec<_> =
        places.iter().filter_map(|place| row.pointer(place)?.as_str()).filter(is_name).collect();
    if names.is_empty() { "no type".into() } else { names.join(" ") }
}
