//! Exports: the hosts' own rows, Markdown, or a bundle.

mod markdown;

use std::io::Write;

use anyhow::Result;

use super::Archive;
use super::bundle::pack;
use super::exported::Coverage;
pub use super::exported::{Exported, Extent};
use crate::model::{Meta, Record};
use crate::projections::Snapshot;
use crate::projections::catalog::{Conversation, RowState};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Raw,
    Markdown,
    Bundle,
}

impl Archive {
    /// Each write to `out` ends on a whole character.
    pub fn export(&self, extent: &Extent, format: Format, out: &mut dyn Write) -> Result<Exported> {
        self.collect_all();
        let snapshot = self.snapshot()?;
        let coverage = Coverage::of(extent, &snapshot.catalog)?;
        let mut exported = Exported::default();
        if format == Format::Bundle {
            pack::write(&snapshot, &coverage, out, &mut exported, &mut self.progress("Exporting"))?;
            return Ok(exported);
        }
        let mut conversations = snapshot.catalog.conversations()?;
        conversations.retain(|known| match extent.conversation {
            Some(id) => known.id == id,
            None => known.opened && known.records > 0 && coverage.has_conversation(known.id),
        });
        conversations.sort_by_key(|known| (known.created, known.id));
        exported.conversations = conversations.len() as u64;
        let mut is_line_open = false;
        for conversation in &conversations {
            match format {
                Format::Raw => write_rows(&snapshot, conversation, out, &mut is_line_open, &mut exported)?,
                _ => markdown::write_conversation(&snapshot, conversation, out, &mut exported)?,
            }
        }
        if format == Format::Markdown && extent.conversation.is_none() {
            markdown::write_documents(&snapshot, &coverage, out, &mut exported)?;
        }
        Ok(exported)
    }
}

/// `is_line_open` says that the last row had no line feed, which it gets only if another follows.
fn write_rows(
    snapshot: &Snapshot,
    conversation: &Conversation,
    out: &mut dyn Write,
    is_line_open: &mut bool,
    exported: &mut Exported,
) -> Result<()> {
    let mut entries = snapshot.catalog.all_entries(conversation.id)?;
    let numbered = entries.len() as u64;
    // A catalog built after the log was damaged has no entries for the lost rows, so the gaps are counted.
    exported.damaged += u64::from(conversation.records).saturating_sub(numbered);
    entries.retain(|entry| !matches!(entry.state, RowState::Erased | RowState::Skipped));
    for entry in entries {
        if let Some(Record { meta: Meta::Row(row), payload, .. }) = exported.read(snapshot, entry.doc_id)? {
            let feed = |wanted: bool| &b"\n"[..usize::from(wanted)];
            out.write_all(&[feed(*is_line_open), &payload, feed(!row.unterminated)].concat())?;
            *is_line_open = row.unterminated;
            exported.records += 1;
        }
    }
    Ok(())
}
