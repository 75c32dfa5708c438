//! What a save did.

use std::fmt;

use serde::Serialize;

use crate::archive::caller::Caller;
use crate::model::DocId;
use crate::model::markers::TAG;
use crate::text::extract::Guess;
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
    /// What could not be read of a PDF.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gaps: Option<String>,
    #[serde(flatten)]
    pub guessed: Option<Guessed>,
}

/// The encoding in which a file was read without proof, and what lets the user judge that.
#[derive(Debug, Serialize)]
pub struct Guessed {
    guessed_encoding: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    other_encoding: Option<&'static str>,
    /// Only some lines are in the guessed encoding. The others are UTF-8.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    mixed: bool,
    /// The text around the first `�`, or else around the first character outside ASCII.
    sample: String,
}

impl Guessed {
    /// `stored` is redacted, so the sample shows no secret.
    pub(super) fn new(guess: Guess, stored: &str) -> Self {
        const CHARS_BEFORE: usize = 15;
        const SAMPLE_CHARS: usize = 50;
        let utf8_lines = stored.split_inclusive('\n').take(guess.mixed_from_line.unwrap_or(0));
        let rest = &stored[utf8_lines.map(str::len).sum()..];
        let stored = if rest.is_empty() { stored } else { rest };
        let at = stored.find('\u{fffd}').or_else(|| stored.find(|c: char| !c.is_ascii())).unwrap_or(0);
        let before = stored[..at].char_indices().rev().take(CHARS_BEFORE).take_while(|(_, c)| *c != '\n');
        let line = stored[before.last().map_or(at, |(start, _)| start)..].lines().next().unwrap_or_default();
        Self {
            guessed_encoding: guess.encoding.name(),
            other_encoding: guess.rival.map(|rival| rival.name()),
            mixed: guess.mixed_from_line.is_some(),
            sample: chars::one_line(line, SAMPLE_CHARS),
        }
    }
}

impl fmt::Display for Guessed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let other = self.other_encoding.map(|name| format!(", but may be {name}")).unwrap_or_default();
        let mixed = if self.mixed { " mixed with UTF-8" } else { "" };
        write!(f, "encoding guessed as {}{mixed}{other}: `{}`", self.guessed_encoding, self.sample)
    }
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
            "doc_id={} {} ({}{}{})",
            self.doc_id,
            chars::one_line(&self.label, 300),
            chars::counted(self.chars, "character"),
            self.gaps.as_ref().map(|gaps| format!(", {gaps}")).unwrap_or_default(),
            self.guessed.as_ref().map(|guessed| format!(", {guessed}")).unwrap_or_default()
        )
    }
}

impl Saved {
    /// Something was saved, and nothing that was asked for was left out.
    pub fn is_complete(&self) -> bool {
        !self.documents.is_empty() && self.failed.iter().all(|failure| failure.skipped)
    }

    pub fn for_terminal(&self) -> String {
        format!(
            "{}{}{}",
            self.summary(),
            lines(&self.documents, usize::MAX),
            self.guess_advice("--encoding NAME")
        )
    }

    /// The answer of `save_file` and `save_text`; an error if nothing was saved.
    pub fn for_agent(&self, caller: &Caller) -> anyhow::Result<String> {
        let failures = lines(&self.failed, NAMED_TO_AGENT);
        anyhow::ensure!(!self.documents.is_empty(), "{}", failures.trim_start());
        let (search, read) = caller.lookup_tools();
        let mut doubtful_first: Vec<_> = self.documents.iter().collect();
        doubtful_first.sort_by_key(|document| document.guessed.is_none() && document.gaps.is_none());
        let details = lines(&doubtful_first, NAMED_TO_AGENT) + &failures + &self.guess_advice("`encoding`");
        Ok(format!(
            "{TAG} {} The tools {search} and {read} reach the text.{}",
            self.summary(),
            quote::for_agent(&details)
        ))
    }

    fn guess_advice(&self, option: &str) -> String {
        match self.documents.iter().filter(|document| document.guessed.is_some()).count() {
            0 => String::new(),
            guessed => format!(
                "\nThe encoding of {} was guessed. If a sample looks wrong, save that file again with {option}.",
                chars::counted(guessed, "document")
            ),
        }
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
