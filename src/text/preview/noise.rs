//! What stands in a line without being its content: colour codes, progress bars and line numbers.

use std::borrow::Cow;

/// Each character with its byte offset; with `tidy`, without escape sequences.
pub fn characters(text: &str, tidy: bool) -> impl Iterator<Item = (usize, char)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        while tidy && text.as_bytes().get(at) == Some(&0x1b) {
            at += escape_length(&text.as_bytes()[at..]);
        }
        let character = text[at..].chars().next()?;
        at += character.len_utf8();
        Some((at - character.len_utf8(), character))
    })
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
        // A title or a link, up to a bell or `ESC \`.
        Some(b']') => match ending(|byte| b"\x07\x1b\n".contains(byte)) {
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
    let mut rest = line;
    while let Some(escape) = memchr::memchr(0x1b, rest.as_bytes()) {
        plain.reserve(rest.len());
        plain.push_str(&rest[..escape]);
        rest = &rest[escape + escape_length(&rest.as_bytes()[escape..])..];
    }
    if rest.len() == line.len() { line.into() } else { (plain + rest).into() }
}

/// Without the number that `cat -n` or a host has put before it.
pub fn unnumbered(line: &str) -> &str {
    let digits = line.trim_start_matches(' ');
    let rest = digits.trim_start_matches(|part: char| part.is_ascii_digit());
    let text = rest.strip_prefix(['\t', '|', '→']).or_else(|| rest.strip_prefix(": "));
    text.filter(|_| rest.len() < digits.len()).unwrap_or(line)
}

/// The end of a line from its last carriage return that something was written after.
pub fn last_written(line: &str) -> &str {
    memchr::memrchr_iter(b'\r', line.as_bytes())
        .take(8)
        .map(|at| &line[at + 1..])
        .find(|rest| characters(rest, true).any(|(_, character)| !character.is_whitespace()))
        .unwrap_or(line)
}

/// The words before a bar. Frames of one display share them; the rows of a bar chart do not.
pub fn label(line: &str) -> String {
    let characters = characters(last_written(line), true).map(|(_, character)| character);
    let before_bar =
        characters.take_while(|part| !part.is_ascii_digit() && !matches!(part, '[' | '|' | '─'..='▓'));
    before_bar.filter(|part| part.is_alphabetic()).collect()
}

/// One frame of a progress display, which the next frame makes worthless.
pub fn is_progress(line: &str) -> bool {
    const VERBS: [&str; 7] =
        ["download", "upload", "progress", "receiving", "resolving", "extracting", "reading database"];
    let line = last_written(line);
    if line.len() > 600 {
        return false;
    }
    let after_digit =
        |sign: u8| line.as_bytes().windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1] == sign);
    let has_percent = after_digit(b'%');
    if !has_percent && !after_digit(b'/') && !after_digit(b'B') && !line.contains("B/") {
        return false;
    }
    let line = without_colours(line).to_ascii_lowercase();
    let has_brackets = line.split('[').skip(1).filter_map(|rest| rest.split_once(']')).any(|(bar, _)| {
        bar.len() >= 10 && bar.contains(['=', '#', '>']) && bar.chars().all(|part| "=#>-. ".contains(part))
    });
    let has_blocks = line.chars().filter(|part| matches!(part, '█'..='▓' | '━' | '╸' | '╺')).count() >= 4;
    let has_bar =
        has_brackets || has_blocks || has_percent && (line.contains("%|") || line.contains("#####"));
    let starts_with_verb = || VERBS.iter().any(|verb| line.trim_start().starts_with(verb));
    (has_bar || has_percent && starts_with_verb()) && !line.contains("error") && !line.contains("fail")
}
