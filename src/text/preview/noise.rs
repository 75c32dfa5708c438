//! What stands in a line without being its content: colour codes, overwritten text and line numbers.

use std::borrow::Cow;

/// Each character with its byte offset; with `tidy`, without escape sequences.
pub fn characters(text: &str, tidy: bool) -> impl Iterator<Item = (usize, char)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        while tidy && let length @ 1.. = code_length(&text.as_bytes()[at..]) {
            at += length;
        }
        let character = text[at..].chars().next()?;
        at += character.len_utf8();
        Some((at - character.len_utf8(), character))
    })
}

/// The length of the escape sequence that the bytes start with, or 0. Some tools write the escape byte as `^[`.
fn code_length(bytes: &[u8]) -> usize {
    match bytes {
        [0x1b, ..] => escape_length(bytes),
        [b'^', b'[', b'[', rest @ ..] => {
            let parameters =
                rest.iter().take(64).take_while(|byte| byte.is_ascii_digit() || b";?".contains(byte)).count();
            if rest.get(parameters).is_some_and(|last| b"mKGJAHhl".contains(last)) {
                parameters + 4
            } else {
                0
            }
        }
        _ => 0,
    }
}

/// A sequence always ends in an ASCII byte, so skipping one splits no character.
fn escape_length(bytes: &[u8]) -> usize {
    let ending =
        |is_last: fn(&u8) -> bool| bytes.iter().take(512).skip(2).position(is_last).map(|last| last + 2);
    match bytes.get(1) {
        Some(b'[') => match ending(|byte| !(b' '..=b'?').contains(byte)) {
            Some(last) if (b'@'..=b'~').contains(&bytes[last]) => last + 1,
            _ => 2,
        },
        // A title, a link or a CI runner's time, up to a bell or `ESC \`.
        Some(b']' | b'_') => match ending(|byte| b"\x07\x1b\n".contains(byte)) {
            Some(last) => last + usize::from(bytes[last] == 7),
            None => 2,
        },
        Some(b'(' | b')') if bytes.get(2).is_some_and(u8::is_ascii_alphanumeric) => 3,
        Some(b'0'..=b'~') => 2,
        _ => 1,
    }
}

pub fn without_colours(line: &str) -> Cow<'_, str> {
    let mut plain = String::new();
    let mut copied = 0;
    for at in memchr::memchr2_iter(0x1b, b'^', line.as_bytes()) {
        if at >= copied
            && let length @ 1.. = code_length(&line.as_bytes()[at..])
        {
            plain.reserve(line.len() - copied);
            plain.push_str(&line[copied..at]);
            copied = at + length;
        }
    }
    if copied == 0 { line.into() } else { (plain + &line[copied..]).into() }
}

/// The line without the line number that `cat -n` or a host has put before it.
pub fn unnumbered(line: &str) -> &str {
    let digits = line.trim_start_matches(' ');
    let rest = digits.trim_start_matches(|part: char| part.is_ascii_digit());
    let text = rest.strip_prefix(['\t', '|', '→']).or_else(|| rest.strip_prefix(": "));
    text.filter(|_| rest.len() < digits.len()).unwrap_or(line)
}

/// The text after the line's last carriage return that has visible text after it: what a terminal wrote last.
pub fn last_written(line: &str) -> &str {
    memchr::memrchr_iter(b'\r', line.as_bytes())
        .take(8)
        .map(|at| &line[at + 1..])
        .find(|rest| characters(rest, true).any(|(_, character)| !character.is_whitespace()))
        .unwrap_or(line)
}
