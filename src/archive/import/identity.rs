//! Which conversation an imported file is.

use std::collections::HashSet;

use anyhow::Result;

use super::Importer;
use crate::archive::session::SessionState;
use crate::hosts::{self, store::Store};
use crate::model::{ConversationId, Key, Message};
use crate::projections::identity::Identifier;
use crate::text::redact::Redactor;

/// A row's source key and message. They depend neither on earlier rows nor on a setting, so no state is needed.
fn source_key(format: &dyn Store, row: &[u8]) -> (Key, Message) {
    let identified = Identifier::default().identify(format.name(), &Redactor::off().row_both_ways(row));
    (identified.source_key, identified.message)
}

impl Importer<'_> {
    /// For a format with no session ids. The file is a stored conversation only if one of the two begins with all the
    /// rows of the other. Otherwise it gets an id made from the first row that differs.
    fn conversation_by_content(
        &mut self,
        format: &'static dyn Store,
        state: &SessionState,
    ) -> Result<ConversationId> {
        let (mut id, blank) = (state.id(), source_key(format, b"").0);
        loop {
            let entries = self.snapshot_for(id)?.catalog.all_entries(id)?;
            let mut stored = entries.iter().map(|entry| entry.source_key).filter(|key| *key != blank);
            let mut rows = format.rows(&state.source, None)?;
            id = loop {
                let Some(row) = rows.next_row()? else { return Ok(id) };
                let key = source_key(format, &row.bytes).0;
                match (key != blank).then(|| stored.next()) {
                    Some(None) => return Ok(id),
                    Some(Some(known)) if known != key => break id.variant(key),
                    _ => {}
                }
            };
        }
    }

    /// A file that has a known session's id but none of its messages is a conversation of its own.
    pub(super) fn conversation_of(
        &mut self,
        format: &'static dyn Store,
        state: &SessionState,
    ) -> Result<ConversationId> {
        let id = state.id();
        if hosts::host(format.name()).is_err() {
            return self.conversation_by_content(format, state);
        }
        let is_live =
            self.archive.session_state(id).is_some_and(|live| live.source.path == state.source.path);
        if state.source.continues || is_live {
            return Ok(id);
        }
        let catalog = &self.snapshot_for(id)?.catalog;
        let Some(conversation) = catalog.conversation(id)? else { return Ok(id) };
        if conversation.shown_records == 0 && !conversation.has_erasures {
            return Ok(id);
        }
        let stored: HashSet<Key> = catalog.all_entries(id)?.iter().map(|entry| entry.source_key).collect();
        let mut rows = format.rows(&state.source, None)?;
        let mut first_message = None;
        while let Some(row) = rows.next_row()? {
            let (key, message) = source_key(format, &row.bytes);
            if !message.parts.is_empty() {
                if stored.contains(&key) {
                    return Ok(id);
                }
                first_message.get_or_insert(key);
            }
        }
        Ok(first_message.map_or(id, |key| id.variant(key)))
    }
}
