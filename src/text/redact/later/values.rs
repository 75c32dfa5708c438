//! Reading a value out of a text, and judging whether it is a secret.

use std::ops::Range;

use super::harmless::is_harmless;
use crate::text::redact::format_1::bytes::{
    has_letter_and_digit, is_placeholder, looks_random, quote_at, quoted, run_end,
};
use crate::text::redact::format_1::is_secret_member;
use crate::text::redact::secret::Secret;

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

pub fn ends_with(text: &[u8], ending: &str) -> bool {
    text.len()
        .checked_sub(ending.len())
        .is_some_and(|start| text[start..].eq_ignore_ascii_case(ending.as_bytes()))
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

/// A string in quotes, or a bare word.
pub struct Word {
    /// Without the quotes.
    pub bytes: Range<usize>,
    /// After the closing quote.
    pub end: usize,
}

impl Word {
    pub fn at(text: &[u8], start: usize) -> Option<Self> {
        if let Some(quote) = quote_at(text, start) {
            let bytes = quoted(text, start)?;
            return Some(Self { end: bytes.end + quote.len(), bytes });
        }
        let end = run_end(window(text, start), start, |byte| {
            byte.is_ascii_graphic() && !b"\"'`\\;|&<>".contains(&byte)
        });
        let closing_marks = text[start..end].iter().rev().take_while(|byte| b",)}".contains(byte)).count();
        let bytes = start..end - closing_marks;
        (!bytes.is_empty()).then_some(Self { end: bytes.end, bytes })
    }

    pub fn is_quoted(&self) -> bool {
        self.end > self.bytes.end
    }
}

pub fn ends_line(text: &[u8], at: usize) -> bool {
    matches!(text[skip(text, at, b" \t")..], [] | [b'\n' | b'\r' | b'#', ..] | [b'\\', b'n' | b'r', ..])
}

/// Whether the value is a secret, where the syntax leaves no doubt that it is the name's literal value.
pub fn is_secret(name: &[u8], value: &[u8]) -> bool {
    is_secret_member(name, value) && !is_harmless(name, value)
}

/// The value as a password to mask, or `None` if it is a placeholder or otherwise harmless.
pub fn password(text: &[u8], bytes: Range<usize>) -> Option<Secret> {
    is_secret(b"password", &text[bytes.clone()]).then_some(Secret { bytes, mask: "[REDACTED:password]" })
}

/// Whether the value looks machine-generated, and unlike a name in a program. Used where the syntax proves little.
pub fn is_generated(value: &[u8]) -> bool {
    let percent =
        |wanted: fn(&u8) -> bool| value.iter().filter(|byte| wanted(byte)).count() * 100 / value.len();
    if value.len() < 12 || value.iter().any(|byte| !byte.is_ascii_graphic() || b"()[]{}<>.,:".contains(byte))
    {
        return false;
    }
    let has_mixed_case = percent(u8::is_ascii_uppercase) >= 25 && percent(u8::is_ascii_lowercase) >= 20;
    let is_unspeakable = percent(|byte| b"aeiouAEIOU".contains(byte)) < 24
        && (value.len() >= 24 || value.iter().all(u8::is_ascii_alphanumeric));
    let has_scattered_digits =
        value.windows(2).filter(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic()).count()
            >= 3;
    (has_scattered_digits && looks_random(value) || has_mixed_case && is_unspeakable)
        && !is_placeholder(value)
}

/// Whether the value is long and random, like a session id or a webhook's token.
pub fn is_token(value: &[u8]) -> bool {
    value.len() >= 16
        && (has_letter_and_digit(value) && looks_random(value) || is_generated(value))
        && !is_placeholder(value)
}
