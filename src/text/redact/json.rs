//! Finds secrets in the decoded strings of JSON, and says where they stand in its bytes.

use std::ops::Range;

use super::{Secret, assigned, forget, formats};

pub fn is_valid(text: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(text).is_ok()
}

/// In order. None reaches outside a string or splits an escape. Of broken JSON, whatever strings it has are read.
pub fn secrets(json: &[u8], in_string: impl Fn(&[u8]) -> Vec<Secret>) -> Vec<Secret> {
    let mut secrets = Vec::new();
    let mut buffer = Vec::new();
    let mut previous = 0..0;
    let mut in_private_key = false;
    while let Some((string, has_escapes)) = next_string(json, previous.end + usize::from(previous.end > 0)) {
        let raw = &json[string.clone()];
        let text = if has_escapes { decode(raw, &mut buffer) } else { raw };
        let mut found = in_string(text);
        let whole = |mask| vec![Secret { bytes: 0..text.len(), mask }];
        let before = &json[previous.clone()];
        match json.get(previous.end + 1..string.start - 1).unwrap_or_default().trim_ascii() {
            b":" if found.is_empty() && assigned::is_secret_member(before, text) => {
                found = whole(assigned::MASK)
            }
            b"," if before == forget::FLAG.as_bytes() && forget::is_text(text) => found = whole(forget::MASK),
            // A patch holds a key's lines as the strings of an array.
            b"," if in_private_key || ends_with_key_header(before) => {
                let line = formats::key_line(text, 0, 4).filter(|line| line.len() + 4 >= text.len());
                in_private_key = line.is_some();
                found = line.map_or(found, |bytes| vec![Secret { bytes, mask: formats::PRIVATE_KEY }]);
            }
            _ => in_private_key = false,
        }
        let mut cursor = Cursor::default();
        secrets.extend(found.into_iter().map(|Secret { bytes, mask }| {
            let start = string.start + cursor.advance(raw, bytes.start);
            Secret { bytes: start..string.start + cursor.advance(raw, bytes.end), mask }
        }));
        previous = string;
    }
    secrets
}

fn ends_with_key_header(raw: &[u8]) -> bool {
    let raw = raw.strip_suffix(b"\\n").unwrap_or(raw);
    raw.ends_with(b"-----")
        && memchr::memmem::rfind(raw, b"-----BEGIN")
            .is_some_and(|at| formats::private_key_header(raw, at) == Some(raw.len()))
}

/// The inside of the next string, and whether it has escapes.
fn next_string(json: &[u8], from: usize) -> Option<(Range<usize>, bool)> {
    let start = from + memchr::memchr(b'"', json.get(from..)?)? + 1;
    let mut end = start;
    let mut has_escapes = false;
    while let Some(stop) = json.get(end..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if json[end + stop] == b'"' {
            return Some((start..end + stop, has_escapes));
        }
        has_escapes = true;
        end += stop + 2;
    }
    Some((start..json.len(), has_escapes))
}

fn decode<'a>(mut raw: &[u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
    buffer.clear();
    while let Some(backslash) = memchr::memchr(b'\\', raw) {
        buffer.extend_from_slice(&raw[..backslash]);
        let (character, length) = escape(&raw[backslash..]);
        buffer.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        raw = &raw[backslash + length..];
    }
    buffer.extend_from_slice(raw);
    buffer
}

/// The character that the escape at the start stands for, and the escape's length.
fn escape(raw: &[u8]) -> (char, usize) {
    let unit = |at: usize| {
        let digits = raw.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
    };
    match raw.get(1) {
        Some(b'n') => ('\n', 2),
        Some(b't') => ('\t', 2),
        Some(b'r') => ('\r', 2),
        Some(b'b') => ('\x08', 2),
        Some(b'f') => ('\x0c', 2),
        Some(&same @ (b'"' | b'\\' | b'/')) => (same.into(), 2),
        _ => match char::decode_utf16([0, 6].into_iter().map_while(unit)).next() {
            Some(Ok(character)) => (character, character.len_utf16() * 6),
            Some(Err(_)) => (char::REPLACEMENT_CHARACTER, 6),
            None => ('\\', 1),
        },
    }
}

/// One place in a string, in its raw and its decoded bytes.
#[derive(Default)]
struct Cursor {
    raw: usize,
    decoded: usize,
}

impl Cursor {
    /// Moves forward to a decoded offset, and returns the raw one.
    fn advance(&mut self, raw: &[u8], decoded: usize) -> usize {
        while self.decoded < decoded {
            let (raw_bytes, decoded_bytes) = if raw[self.raw] == b'\\' {
                let (character, length) = escape(&raw[self.raw..]);
                (length, character.len_utf8())
            } else {
                (1, 1)
            };
            self.raw += raw_bytes;
            self.decoded += decoded_bytes;
        }
        self.raw
    }
}
