//! Storing a document, and counting what was saved and read back.

use anyhow::{Result, ensure};

use super::Archive;
use super::erase::{Withheld, blocklist_keys};
use crate::model::{DocId, Document, Fact, Meta, Origin, Usage};
use crate::text::{bounded, chars};

const LABEL_CHARS: usize = 1000;

impl Archive {
    /// Appends a text that is already redacted; its label and path are redacted here. Durable after the log's next sync.
    /// `call_id` is the host's own id of an output's call.
    pub(super) fn append_document(
        &self,
        project: &str,
        label: &str,
        mut origin: Origin,
        call_id: Option<&str>,
        redacted: &str,
    ) -> Result<DocId> {
        ensure!(
            !self.settings.excludes(project),
            "{project} is in `exclude_projects`, so nothing from it is stored"
        );
        if let Origin::File { path, folder_label, .. } = &mut origin {
            *path = self.redactor.text(path).into_owned();
            *folder_label = folder_label.as_deref().map(|label| self.stored_label(label));
        }
        let fitted = bounded::fit(redacted.as_bytes());
        let text =
            if fitted.len() == redacted.len() { redacted.into() } else { String::from_utf8_lossy(&fitted) };
        let (project, label, chars) =
            (project.to_owned(), self.stored_label(label), chars::count(&text) as u64);
        let document = Document { project, label, chars, origin };
        let mut keys = Vec::from_iter(blocklist_keys::of_output(&document, text.as_bytes()));
        if call_id.is_some_and(blocklist_keys::is_unique_call) {
            keys.extend(blocklist_keys::of_output_anywhere(&document, text.as_bytes()));
        }
        if let Origin::Output { conversation: Some(id), call: Some(call), .. } = document.origin {
            keys.push(
                self.session_state(id).unwrap_or_default().capture.identifier.latest_call(call).within(id),
            );
        }
        Ok(self.append_unless_blocked(&Meta::Document(document), text.as_bytes(), keys)?.ok_or(Withheld)?)
    }

    /// A label as it is stored, and so as it must be looked up.
    pub(super) fn stored_label(&self, label: &str) -> String {
        chars::clip(&self.redactor.text(label), LABEL_CHARS).into_owned()
    }

    /// Does not sync the log, since a power cut would lose only a statistic.
    pub(super) fn count_usage(&self, usage: Usage) -> Result<()> {
        self.append_fact(Fact::Usage(usage))
    }

    /// Whether a retention limit is set, so that storing a document may require upkeep to expire old ones.
    pub(super) fn has_retention(&self) -> bool {
        self.settings.max_age_days.is_some() || self.settings.max_stored_mb.is_some()
    }
}
