//! Reading a value out of a text, and judging whether it is a secret.

use std::ops::Range;

use super::harmless::is_harmless;
use super::scan::{ends_with, is_among, skip, window};
use crate::text::redact::format_1::bytes::{
    has_letter_and_digit, is_placeholder, looks_random, quote_at, quoted, run_end,
};
use crate::text::redact::format_1::is_secret_member;
use crate::text::redact::secret::Secret;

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

/// The names under which web frameworks keep a login. An agent's own `sessionId` and `session_id` are not among them.
pub fn is_session_name(name: &[u8]) -> bool {
    name == b"sessionid"
        || ends_with(name, "id") && is_among(name, "jsessionid phpsessid asp.net_sessionid connect.sid")
        || name.ends_with(b"_session")
}

/// Whether the value mixes letters and digits, and lacks the punctuation of a file's name or of code.
pub fn is_password_like(value: &[u8]) -> bool {
    value.len() >= 6
        && has_letter_and_digit(value)
        && !value.iter().any(|byte| b" _./=([".contains(byte))
        && !is_scheme(value)
}

/// Such as `oauth2` or `hmac-sha256`, which stand where a password might.
fn is_scheme(value: &[u8]) -> bool {
    const WORDS: &str = "oauth xoauth hmac scram cram sha md aes gcm cbc ed rsa ntlmv tlsv utf mb base v";
    let mut words = value.split(|byte| byte.is_ascii_digit() || *byte == b'-');
    value.iter().filter(|byte| byte.is_ascii_digit()).count() <= 5
        && words.all(|word| word.is_empty() || is_among(word, WORDS))
}
