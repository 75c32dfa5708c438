//! Looking around a place in a text, never further than a window.

use std::ops::Range;

pub use crate::text::redact::format_1::bytes::ends_with;
use crate::text::redact::format_1::bytes::run_end;

/// How many bytes a rule looks from its literal.
pub const WINDOW: usize = 512;
const LONGEST_NAME: usize = 64;

/// The text, up to where a rule at `start` stops looking.
pub fn window(text: &[u8], start: usize) -> &[u8] {
    &text[..text.len().min(start + WINDOW)]
}

/// The `most` bytes before `at`, or as many as there are.
pub fn before(text: &[u8], at: usize, most: usize) -> &[u8] {
    &text[at.saturating_sub(most)..at]
}

/// Where the run of `wanted` bytes that ends at `end` starts, at most a window earlier.
pub fn run_start(text: &[u8], end: usize, wanted: impl Fn(u8) -> bool) -> usize {
    end - before(text, end, WINDOW).iter().rev().take_while(|&&byte| wanted(byte)).count()
}

/// The name, such as `db.user-password`, that has a byte at `at`.
pub fn name_around(text: &[u8], at: usize) -> Range<usize> {
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    let start = at - before(text, at, LONGEST_NAME).iter().rev().take_while(in_name).count();
    start..at + text[at..].iter().take(LONGEST_NAME).take_while(in_name).count()
}

pub fn starts_with(text: &[u8], start: &str) -> bool {
    text.get(..start.len()).is_some_and(|here| here.eq_ignore_ascii_case(start.as_bytes()))
}

/// Whether the word is in the list, whose words are parted by spaces.
pub fn is_among(word: &[u8], list: &str) -> bool {
    list.as_bytes().split(|byte| *byte == b' ').any(|listed| word.eq_ignore_ascii_case(listed))
}

pub fn skip(text: &[u8], start: usize, skipped: &[u8]) -> usize {
    run_end(window(text, start), start, |byte| skipped.contains(&byte))
}
