//! One conversation's parsed rows, from the archive or from a host's file.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::hosts::store::{Memory, Source, Store};
use crate::hosts::{self, Host};
use crate::model::{ConversationId, DocId, Key, Message, Meta, Part, RecordNo, Standing, Time};
use crate::projections::Snapshot;
use crate::projections::catalog::{Conversation, RowState, UsageBucket};
use crate::text::preview;

#[derive(Default)]
pub struct Transcript {
    /// `None` for a format that belongs to no host.
    pub host: Option<&'static dyn Host>,
    pub is_subagent: bool,
    pub folder: String,
    pub rows: Vec<Row>,
    /// summa's hooks ran while the conversation went on, so its tools were in every request.
    pub had_summa: bool,
    /// The whole outputs behind the previews, as far as the archive still has them.
    pub outputs: HashMap<DocId, String>,
    /// What the hooks counted as kept out of the context by previews.
    pub saved_chars: u64,
}

/// What the hooks and the writers counted, by conversation.
pub struct Counted(HashMap<ConversationId, Vec<UsageBucket>>);

impl Counted {
    pub fn load(snapshot: &Snapshot) -> Result<Self> {
        let mut counted = HashMap::<_, Vec<_>>::new();
        for bucket in snapshot.catalog.usage()? {
            if let Some(id) = bucket.conversation {
                counted.entry(id).or_default().push(bucket);
            }
        }
        Ok(Self(counted))
    }

    pub fn of(&self, id: ConversationId) -> &[UsageBucket] {
        self.0.get(&id).map_or(&[], Vec::as_slice)
    }
}

pub struct Row {
    pub record: RecordNo,
    pub message: Message,
    /// It repeats a row of this conversation or of the one that it was forked from.
    pub is_copy: bool,
}

impl Transcript {
    pub fn of_file(format: &'static dyn Store, source: &Source) -> Result<Self> {
        let (mut raw, mut memory, mut rows) = (format.rows(source, None)?, Memory::new(), Vec::new());
        while let Some(row) = raw.next_row()? {
            let message = hosts::parse(format.name(), &row.bytes, &mut memory);
            let is_copy = message.standing == Standing::Copy;
            rows.push(Row { record: rows.len() as RecordNo + 1, message, is_copy });
        }
        let is_subagent = source.subagent.is_some() || source.parent_session.is_some();
        let folder = source.folder.as_ref().map(|folder| folder.display().to_string()).unwrap_or_default();
        Ok(Self { host: hosts::host(format.name()).ok(), is_subagent, folder, rows, ..Self::default() })
    }

    /// Marks the rows that an earlier file has too, as the catalog does for the archive.
    pub fn mark_copies(&mut self, seen: &mut HashSet<Key>) {
        for row in self.rows.iter_mut().filter(|row| !row.message.parts.is_empty()) {
            row.is_copy |=
                row.message.identity.as_ref().is_some_and(|identity| !seen.insert(Key::of(identity)));
        }
    }

    pub fn of_archive(
        snapshot: &Snapshot,
        conversation: &Conversation,
        usage: &[UsageBucket],
    ) -> Result<Self> {
        let (mut memory, mut rows, mut first_stored) = (Memory::new(), Vec::new(), None::<Time>);
        for entry in snapshot.catalog.all_entries(conversation.id)? {
            // A damaged record is skipped. Its tokens still count, through the next request's recorded size.
            let Ok(Some(record)) = snapshot.log.get(entry.doc_id) else { continue };
            let Meta::Row(row) = &record.meta else { continue };
            first_stored.get_or_insert(record.time);
            let message = hosts::parse(&row.host, &record.payload, &mut memory);
            rows.push(Row {
                record: entry.record,
                message,
                is_copy: matches!(entry.state, RowState::Copy(_)),
            });
        }
        let results =
            rows.iter().flat_map(|row| &row.message.parts).filter(|part| matches!(part, Part::Result(_)));
        let outputs = results.filter_map(|result| {
            let record = snapshot.log.get(stored_as(result.text())?).ok()??;
            let text = || String::from_utf8_lossy(&record.payload).into_owned();
            matches!(record.meta, Meta::Document(_)).then(|| (record.number, text()))
        });
        let last_said = rows.iter().rev().find_map(|row| row.message.time);
        Ok(Self {
            host: hosts::host(&conversation.host).ok(),
            is_subagent: conversation.is_subagent(),
            folder: conversation.folder.clone(),
            had_summa: first_stored.zip(last_said).is_some_and(|(stored, said)| stored <= said),
            outputs: outputs.collect(),
            saved_chars: usage.iter().map(|bucket| bucket.totals.saved_chars()).sum(),
            rows,
        })
    }
}

/// The document that holds the whole output, if the text is a preview.
pub fn stored_as(text: &str) -> Option<DocId> {
    preview::is_preview(text).then(|| preview::notes(text).last()?.doc_id).flatten()
}
