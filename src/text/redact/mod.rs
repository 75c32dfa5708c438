//! Masks secrets before anything is stored.
#![allow(unused_variables)]

use std::borrow::Cow;
use std::ops::Range;

/// Free to build: a pattern is compiled only once a text needs it. Send and Sync.
#[derive(Clone)]
pub struct Redactor;

/// One secret in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub bytes: Range<usize>,
    /// What is stored in its place.
    pub mask: &'static str,
}

impl Redactor {
    pub fn builtin() -> Self {
        todo!()
    }

    /// Masks nothing.
    pub fn off() -> Self {
        todo!()
    }

    /// The built-in rules and the user's own regular expressions.
    pub fn with_patterns(patterns: &[String]) -> Result<Self, regex::Error> {
        todo!()
    }

    /// In order, without overlaps.
    pub fn secrets(&self, text: &str) -> Vec<Secret> {
        todo!()
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        todo!()
    }

    /// A transcript row: matches decoded strings, leaves JSON valid and every other byte as it was.
    /// Broken JSON and invalid UTF-8 are masked too.
    pub fn row<'a>(&self, row: &'a [u8]) -> Cow<'a, [u8]> {
        todo!()
    }
}

/// The text with secrets that were already found in it masked.
pub fn mask<'a>(text: &'a str, secrets: &[Secret]) -> Cow<'a, str> {
    todo!()
}
