//! Whether a saved file still has the text that was stored. A checkout gives a file a new time and leaves its text.

use std::fs;
use std::path::Path;

use super::content::{local_hints, markup_of};
use crate::archive::Archive;
use crate::text::extract::{self, Hints};

/// A search waits for this check, so a larger PDF or HTML file is not parsed again.
const MOST_MARKUP_BYTES: usize = 1 << 20;
const CLUE_CHARS: usize = 4;

/// What is needed of a stored text to know it again.
#[derive(Clone, Debug)]
pub(in crate::archive) struct Fingerprint {
    hash: blake3::Hash,
    /// Its first characters outside ASCII. The file's encoding is not stored, but few give these from its bytes.
    clue: String,
}

impl Fingerprint {
    pub(in crate::archive) fn of(stored: &str) -> Self {
        let clue = stored.chars().skip_while(char::is_ascii).take_while(|c| !c.is_ascii()).take(CLUE_CHARS);
        Self { hash: blake3::hash(stored.as_bytes()), clue: clue.collect() }
    }
}

impl Archive {
    pub(in crate::archive) fn still_holds(&self, path: &Path, stored: &Fingerprint) -> bool {
        let Ok(bytes) = fs::read(path) else { return false };
        let markup = markup_of(&bytes, Some(path));
        let is_same = |named| {
            let read = self.text_of(&bytes, markup, Hints { named, ..local_hints() });
            read.is_ok_and(|read| blake3::hash(self.redactor.text(&read.text).as_bytes()) == stored.hash)
        };
        let is_decoded = markup != Some(extract::Markup::Pdf) && !stored.clue.is_empty();
        (markup.is_none() || bytes.len() <= MOST_MARKUP_BYTES)
            && (is_same(None)
                || (is_decoded && extract::encodings_giving(&stored.clue, &bytes).map(Some).any(is_same)))
    }
}
