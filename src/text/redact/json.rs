//! Reads the strings of JSON without parsing it, and says where a part of one stands in its bytes.

use std::ops::Range;

use super::secret::Secret;

pub fn is_valid(text: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(text).is_ok()
}

/// Whether the text is a valid object or array.
pub fn is_container(text: &[u8]) -> bool {
    matches!(text.trim_ascii(), [b'{', .., b'}'] | [b'[', .., b']']) && is_valid(text)
}

/// One string of a JSON text.
pub struct JsonString<'a> {
    /// The byte range of the string's content in the JSON, without the quotes.
    pub place: Range<usize>,
    raw: &'a [u8],
    has_escapes: bool,
    /// The previous string, as written.
    pub before: &'a [u8],
    /// What stands between the two, without blanks around it.
    pub between: &'a [u8],
}

/// The strings of a JSON text, in order. The JSON need not be valid.
pub fn strings(json: &[u8]) -> impl Iterator<Item = JsonString<'_>> {
    let mut previous = 0..0;
    std::iter::from_fn(move || {
        let (place, has_escapes) = next_string(json, previous.end + usize::from(previous.end > 0))?;
        let between = json.get(previous.end + 1..place.start - 1).unwrap_or_default().trim_ascii();
        let before = &json[std::mem::replace(&mut previous, place.clone())];
        Some(JsonString { raw: &json[place.clone()], place, has_escapes, before, between })
    })
}

impl JsonString<'_> {
    pub fn decoded<'a>(&'a self, buffer: &'a mut Vec<u8>) -> &'a [u8] {
        if self.has_escapes { decode(self.raw, buffer) } else { self.raw }
    }

    /// Moves secrets from the decoded string to their places in the JSON, so that none splits an escape.
    /// They must be in order and without overlaps.
    #[inline]
    pub fn add_placed(&self, secrets: Vec<Secret>, placed: &mut Vec<Secret>) {
        let mut cursor = Cursor::default();
        for Secret { bytes, mask } in secrets {
            let start = self.place.start + cursor.advance(self.raw, bytes.start);
            placed
                .push(Secret { bytes: start..self.place.start + cursor.advance(self.raw, bytes.end), mask });
        }
    }
}

/// The inside of the next string, and whether it has escapes.
fn next_string(json: &[u8], from: usize) -> Option<(Range<usize>, bool)> {
    let start = from + json.get(from..)?.iter().position(|byte| *byte == b'"')? + 1;
    let mut end = start;
    let mut has_escapes = false;
    while let Some(stop) = json.get(end..).and_then(quote_or_backslash) {
        if json[end + stop] == b'"' {
            return Some((start..end + stop, has_escapes));
        }
        has_escapes = true;
        end += stop + 2;
    }
    Some((start..json.len(), has_escapes))
}

/// Most strings end, or have an escape, within a few bytes. Testing eight at a time finds that sooner than a call.
#[inline]
fn quote_or_backslash(text: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let (words, _) = text[..text.len().min(48)].as_chunks();
    for (index, word) in words.iter().enumerate() {
        // The high bit is set in the first byte that is equal, and in none before it.
        let equal = |byte: u8| {
            let difference = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
            difference.wrapping_sub(ONES) & !difference & (ONES << 7)
        };
        let found = equal(b'"') | equal(b'\\');
        if found != 0 {
            return Some(index * 8 + found.trailing_zeros() as usize / 8);
        }
    }
    let done = words.len() * 8;
    Some(done + memchr::memchr2(b'"', b'\\', &text[done..])?)
}

fn decode<'a>(mut raw: &[u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
    buffer.clear();
    while let Some(backslash) = quote_or_backslash(raw) {
        buffer.extend_from_slice(&raw[..backslash]);
        let (character, length) = escape(&raw[backslash..]);
        match character.is_ascii() {
            true => buffer.push(character as u8),
            false => buffer.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
        raw = &raw[backslash + length..];
    }
    buffer.extend_from_slice(raw);
    buffer
}

/// The character that the escape at the start stands for, and the escape's length.
#[inline]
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
