//! What a save did.

use std::fmt;

use serde::Serialize;

use crate::archive::caller::Caller;
use crate::model::DocId;
use crate::model::markers::TAG;
use crate::text::{chars, quote};

/// How many documents, and how many refusals, an agent is told of by name.
const NAMED_TO_AGENT: usize = 12;

#[derive(Debug, Default, Serialize)]
pub struct Saved {
    pub documents: Vec<SavedDocument>,
    pub failed: Vec<Failure>,
    /// How many earlier documents had these labels.
    pub replaced: usize,
}

#[derive(Debug, Serialize)]
pub struct SavedDocument {
    pub doc_id: DocId,
    pub label: String,
    pub chars: usize,
    /// The code page in which a text that is not Unicode was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guessed_encoding: Option<&'static str>,
}

#[derive(Debug, Serialize)]
pub struct Failure {
    pub path: String,
    pub reason: String,
    /// It was only met in a folder, and is not something that summa saves.
    pub skipped: bool,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {} {}",
            if self.skipped { "skipped" } else { "not saved" },
            chars::one_line(&self.path, 300),
            self.reason
        )
    }
}

impl fmt::Display for SavedDocument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "doc_id={} {} ({}{})",
            self.doc_id,
            chars::one_line(&self.label, 300),
            chars::counted(self.chars, "character"),
            self.guessed_encoding.map(|name| format!(", encoding guessed as {name}")).unwrap_or_default()
        )
    }
}

impl Saved {
    /// Something was saved, and nothing that was asked for was left out.
    pub fn is_complete(&self) -> bool {
        !self.documents.is_empty() && self.failed.iter().all(|failure| failure.skipped)
    }

    pub fn for_terminal(&self) -> String {
        format!("{}{}", self.summary(), lines(&self.documents, usize::MAX))
    }

    /// The answer of `save_file` and `save_text`; an error if nothing was saved.
    pub fn for_agent(&self, caller: &Caller) -> anyhow::Result<String> {
        let failures = lines(&self.failed, NAMED_TO_AGENT);
        anyhow::ensure!(!self.documents.is_empty(), "{}", failures.trim_start());
        let (search, read) = caller.lookup_tools();
        let details = lines(&self.documents, NAMED_TO_AGENT) + &failures;
        Ok(format!(
            "{TAG} {} The tools {search} and {read} reach the text.{}",
            self.summary(),
            quote::for_agent(&details)
        ))
    }

    fn summary(&self) -> String {
        let saved = chars::counted(self.documents.len(), "document");
        match self.replaced {
            0 => format!("Saved {saved}."),
            replaced => {
                format!("Saved {saved}, which replaced {}.", chars::counted(replaced, "earlier document"))
            }
        }
    }
}

fn lines(items: &[impl fmt::Display], most: usize) -> String {
    let more = (items.len() > most).then(|| format!("\nand {} more", items.len() - most));
    items.iter().take(most).map(|item| format!("\n{item}")).chain(more).collect()
}
