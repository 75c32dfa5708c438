//! Measuring and cutting text by characters, so that no cut breaks one.

use std::borrow::Cow;

pub fn count(text: &str) -> usize {
    // Most outputs are ASCII, and testing for that is several times quicker than counting.
    if text.is_ascii() { text.len() } else { text.chars().count() }
}

/// The byte at which character `offset` starts, or the text's length.
pub fn byte_at(text: &str, offset: usize) -> usize {
    match text.as_bytes().get(..offset) {
        None => text.len(),
        Some(start) if start.is_ascii() => offset,
        _ => text.char_indices().nth(offset).map_or(text.len(), |(byte, _)| byte),
    }
}

/// The start of the text, in at most `bytes` bytes.
pub fn start(text: &str, bytes: usize) -> &str {
    let end = (0..=bytes.min(text.len())).rev().find(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}

/// At most `length` characters, from character `offset`.
pub fn slice(text: &str, offset: usize, length: usize) -> &str {
    let rest = &text[byte_at(text, offset)..];
    &rest[..byte_at(rest, length)]
}

/// At most `most` characters, the last of which is an ellipsis if anything was cut.
pub fn clip(text: &str, most: usize) -> Cow<'_, str> {
    if byte_at(text, most) == text.len() {
        text.into()
    } else if most == 0 {
        "".into()
    } else {
        format!("{}…", slice(text, 0, most - 1)).into()
    }
}

/// At most `most` characters: the text, or its start and end with an ellipsis between them.
pub fn clip_middle(text: &str, most: usize) -> Cow<'_, str> {
    const GAP: &str = " […] ";
    let (total, kept) = (count(text), most.saturating_sub(count(GAP)));
    if total <= most || kept == 0 {
        return clip(text, most);
    }
    let tail = kept / 3;
    format!("{}{GAP}{}", slice(text, 0, kept - tail), slice(text, total - tail, tail)).into()
}

/// The text on one line of at most `most` characters.
pub fn one_line(text: &str, most: usize) -> String {
    let (mut line, mut length) = (String::with_capacity(text.len().min(most.saturating_add(4))), 0);
    let mut is_after_gap = false;
    for c in text.chars() {
        if c.is_whitespace() || c.is_control() {
            is_after_gap = length > 0;
            continue;
        }
        if std::mem::take(&mut is_after_gap) {
            line.push(' ');
            length += 1;
        }
        line.push(c);
        length += 1;
        if length > most {
            return clip(&line, most).into_owned();
        }
    }
    line
}

/// Whether the word is in the list, whose words are parted by blanks.
pub fn is_among(word: &str, list: &str) -> bool {
    let (word, list) = (word.as_bytes(), list.as_bytes());
    let is_edge = |at: usize| list.get(at).is_none_or(u8::is_ascii_whitespace);
    let stands_at =
        |at: usize| is_edge(at + word.len()) && is_edge(at.wrapping_sub(1)) && list[at..].starts_with(word);
    // This runs for every word of every prompt, and is several times quicker than splitting the list.
    word.first().is_some_and(|first| memchr::memchr_iter(*first, list).any(stands_at))
        && !word.iter().any(u8::is_ascii_whitespace)
}

/// Such as `12,345`.
pub fn grouped(number: impl std::fmt::Display) -> String {
    let plain = number.to_string();
    let digits = plain.trim_start_matches('-');
    let mut text = plain[..plain.len() - digits.len()].to_owned();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// Such as `1 record` or `1,200 records`.
pub fn counted(number: impl std::fmt::Display, noun: &str) -> String {
    match (grouped(number), noun.strip_suffix('y')) {
        (one, _) if one == "1" => format!("1 {noun}"),
        (many, Some(stem)) if !stem.ends_with(['a', 'e', 'o']) => format!("{many} {stem}ies"),
        (many, _) => format!("{many} {noun}s"),
    }
}

/// Such as `1.5 MB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        ..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{:.0} KB", bytes as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.2} GB", bytes as f64 / 1e9),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(slice("a→展🙂z", 1, 3), "→展🙂");
        assert_eq!(slice("abc", 7, usize::MAX), "");
        assert_eq!(clip("展展展", 3), "展展展");
        assert_eq!(clip("展展展展", 3), "展展…");
        assert_eq!(clip_middle("展开abcdefghij收起", 11), "展开ab […] 收起");
        assert_eq!(one_line("  a\n\tb\u{1b}c  d", 6), "a b c…");
        assert_eq!(one_line(" a\n\nb ", usize::MAX), "a b");
    }

    #[test]
    fn numbers_read_well() {
        assert_eq!(grouped(-1_234_567), "-1,234,567");
        assert_eq!(
            [counted(1, "day"), counted(2, "day"), counted(1000, "summary")],
            ["1 day", "2 days", "1,000 summaries"]
        );
    }
}
