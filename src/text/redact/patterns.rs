//! The user's own regular expressions.

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

use super::secret::{MASK_START, Secret};

const CUSTOM: &str = "[REDACTED:custom]";

/// Whether one of the user's patterns has masked something in the text.
pub fn has_custom_mask(text: &[u8]) -> bool {
    memchr::memmem::find(text, CUSTOM.as_bytes()).is_some()
}

/// Unicode classes take fifty times as long to compile, so only a pattern that needs them gets them.
pub fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).unicode(!pattern.is_ascii()).build().or_else(|_| Regex::new(pattern))
}

pub fn secrets(pattern: &Regex, text: &[u8]) -> impl Iterator<Item = Secret> {
    (pattern.find_iter(text))
        .filter(|found| !found.is_empty() && !is_inside_mask(text, found.range()))
        .map(|found| Secret { bytes: whole_characters(text, found.range()), mask: CUSTOM })
}

fn is_inside_mask(text: &[u8], bytes: Range<usize>) -> bool {
    let near = bytes.start.saturating_sub(32);
    memchr::memrchr(b'[', &text[near..=bytes.start]).is_some_and(|open| {
        text[near + open..].starts_with(MASK_START.as_bytes())
            && bytes.len() <= 32
            && !text[near + open..bytes.end - 1].contains(&b']')
    })
}

/// A pattern that matches bytes may stop inside a character.
fn whole_characters(text: &[u8], Range { mut start, mut end }: Range<usize>) -> Range<usize> {
    let continues = |at: usize| text.get(at).is_some_and(|byte| byte & 0xc0 == 0x80);
    while start > 0 && continues(start) {
        start -= 1;
    }
    while continues(end) {
        end += 1;
    }
    start..end
}
