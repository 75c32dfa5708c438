//! Masks secrets before anything is stored.
//!
//! A scan finds fixed strings (literals) that occur in or before secrets, and a few byte checks judge each match. No
//! built-in rule is a regular expression: compiling them would take longer than a whole hook may.

mod format_1;
mod json;
mod later;
pub(super) mod literals;
mod patterns;
mod search;
mod secret;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use regex::bytes::Regex;

pub use self::patterns::has_custom_mask;
use self::search::Search;
use self::secret::mask_bytes;
pub use self::secret::{Secret, mask};

/// Finds and masks secrets. Building one costs nothing unless the user has patterns to compile. Send and Sync.
#[derive(Clone)]
pub struct Redactor {
    /// `None` masks nothing.
    patterns: Option<Vec<Regex>>,
}

/// A transcript row, masked in the two ways that capture needs.
pub struct MaskedRow<'a> {
    /// The same as [`format_1_row`] gives.
    pub format_1: Cow<'a, [u8]>,
    /// What is stored, where that differs.
    pub stored: Option<Cow<'a, [u8]>>,
}

impl Redactor {
    pub fn builtin() -> Self {
        Self { patterns: Some(Vec::new()) }
    }

    /// Masks nothing.
    pub fn off() -> Self {
        Self { patterns: None }
    }

    /// The built-in rules and the user's own regular expressions.
    pub fn with_patterns(patterns: &[String]) -> Result<Self, regex::Error> {
        let compiled: Result<_, _> = patterns.iter().map(|pattern| patterns::compile(pattern)).collect();
        Ok(Self { patterns: Some(compiled?) })
    }

    /// The secrets in the text, in order and without overlaps.
    pub fn secrets(&self, text: &str) -> Vec<Secret> {
        if self.patterns.is_none() { Vec::new() } else { self.search().in_text(text.as_bytes()).current }
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        mask(text, &self.secrets(text))
    }

    /// Masks a transcript row. The rules see its decoded strings, valid JSON stays valid, and other bytes are
    /// unchanged. Broken JSON and invalid UTF-8 are masked too.
    pub fn row<'a>(&self, row: &'a [u8]) -> Cow<'a, [u8]> {
        if self.patterns.is_none() { row.into() } else { mask_bytes(row, &self.search().in_row(row).current) }
    }

    /// Both [`format_1_row`] and [`Redactor::row`], for the price of one.
    pub fn row_both_ways<'a>(&self, row: &'a [u8]) -> MaskedRow<'a> {
        let found = self.search().in_row(row);
        let stored = (found.current != found.format_1).then(|| mask_bytes(row, &found.current));
        MaskedRow { format_1: mask_bytes(row, &found.format_1), stored }
    }

    fn search(&self) -> Search<'_> {
        Search { patterns: self.patterns.as_deref() }
    }
}

/// A row masked by the rules of archive format 1. Row identities are hashes of this, so it must never change.
pub fn format_1_row(row: &[u8]) -> Cow<'_, [u8]> {
    Redactor::off().row_both_ways(row).format_1
}
