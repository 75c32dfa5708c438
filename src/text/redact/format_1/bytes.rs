//! The byte checks that the rules share.

use std::ops::Range;

/// A rule judges no more than this of a value, so that a text full of near misses still takes linear time.
pub const JUDGED_BYTES: usize = 256;

/// Where the run of `wanted` bytes from `start` ends.
pub fn run_end(text: &[u8], start: usize, wanted: impl Fn(u8) -> bool) -> usize {
    start + text[start..].iter().take_while(|&&byte| wanted(byte)).count()
}

/// The end of the last long run that was measured. Values can nest, as in `password=password=…`, and measuring the
/// same run again for each would take quadratic time.
#[derive(Default)]
pub struct LastRun(Range<usize>);

impl LastRun {
    /// Like [`run_end`]. One `LastRun` must always be asked about the same kind of byte.
    pub fn end(&mut self, text: &[u8], start: usize, wanted: impl Fn(u8) -> bool) -> usize {
        if !self.0.contains(&start) {
            self.0 = start..run_end(text, start, wanted);
        }
        self.0.end
    }
}

/// What one pass over a text remembers of its long runs.
#[derive(Default)]
pub struct Runs {
    /// Unquoted values, without and with `&`.
    pub values: [LastRun; 2],
    /// The end of the last unquoted value, and where the closing marks before that end begin.
    pub closing_marks: (usize, usize),
    pub line: LastRun,
}

/// The text, up to where a value from `start` is no longer judged.
pub fn judged(text: &[u8], start: usize) -> &[u8] {
    &text[..text.len().min(start + JUDGED_BYTES)]
}

/// Whether a word starts here. One may start after an escape such as `\n` or `%20`, or after a colour code, although
/// those end in a letter or digit.
pub fn starts_word(text: &[u8], at: usize) -> bool {
    match &text[..at] {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', b'2' | b'3', _] => true,
        [before @ .., b'm' | b'K'] => {
            let parameters =
                before.iter().rev().take(24).take_while(|byte| matches!(byte, b'0'..=b'9' | b';'));
            let opening = &before[..before.len() - parameters.count()];
            opening.ends_with(b"\x1b[") || opening.ends_with(b"\\u001b[")
        }
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

/// Past spaces, tabs and colour codes.
pub fn skip_blanks(text: &[u8], mut at: usize) -> usize {
    let text = judged(text, at);
    loop {
        at = run_end(text, at, |byte| byte == b' ' || byte == b'\t');
        if !text[at..].starts_with(b"\x1b[") {
            return at;
        }
        at = run_end(text, at + 2, |byte| byte.is_ascii_digit() || byte == b';');
        at += usize::from(text.get(at).is_some_and(u8::is_ascii_alphabetic));
    }
}

/// The quote mark here, with the backslashes that it has inside another string.
pub fn quote_at(text: &[u8], at: usize) -> Option<&[u8]> {
    let mark = run_end(&text[..text.len().min(at + 7)], at, |byte| byte == b'\\');
    matches!(text.get(mark)?, b'"' | b'\'').then(|| &text[at..=mark])
}

/// What stands between the quote mark at `at` and its partner on the same line.
pub fn quoted(text: &[u8], at: usize) -> Option<Range<usize>> {
    const MOST_BYTES: usize = 4096;
    let quote = quote_at(text, at)?;
    let start = at + quote.len();
    let rest = &text[start..text.len().min(start + MOST_BYTES)];
    for stop in memchr::memchr2_iter(quote[quote.len() - 1], b'\n', rest) {
        let backslashes = rest[..stop].iter().rev().take_while(|&&byte| byte == b'\\').count();
        if rest[stop] == b'\n' || backslashes < quote.len() - 1 {
            return None;
        }
        if backslashes % (2 * quote.len()) == quote.len() - 1 {
            return Some(start..start + stop + 1 - quote.len());
        }
    }
    None
}

pub fn contains(text: &[u8], part: &str) -> bool {
    let Some(first) = part.bytes().next() else { return true };
    memchr::memchr2_iter(first.to_ascii_lowercase(), first.to_ascii_uppercase(), text).any(|at| {
        text.get(at..at + part.len()).is_some_and(|here| here.eq_ignore_ascii_case(part.as_bytes()))
    })
}

/// Whether the value is only a stand-in: a template, a variable, a mask, or filler from a manual.
pub fn is_placeholder(value: &[u8]) -> bool {
    const PARTS: [&str; 13] =
        ["${", "$(", "{{", "#{", "{}", "%s", "...", "…", "***", "redacted", "your_", "your-", "placeholder"];
    let is_name = |name: &[u8]| name.iter().all(|byte| byte.is_ascii_alphabetic() || b"_:".contains(byte));
    let last_word = value.rsplit(|byte| b"-_".contains(byte)).next().unwrap_or(value);
    match value {
        [b'<', .., b'>'] | [b'[', .., b']'] | [b'{', .., b'}'] | [b'%', .., b'%'] | [b'%', b'(', ..] => true,
        [b'$', name @ ..] if is_name(name) || !name.iter().any(u8::is_ascii_lowercase) => true,
        _ if last_word.len() > 2 && last_word.iter().all(|byte| byte.eq_ignore_ascii_case(&b'x')) => true,
        _ => PARTS.iter().any(|part| contains(value, part)),
    }
}

/// Whether digits, capitals and small letters alternate in the value more often than they do in names.
pub fn looks_random(value: &[u8]) -> bool {
    let changes = value.windows(2).filter(|pair| {
        pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic()
            || pair[0].is_ascii_alphabetic() && pair[1].is_ascii_digit()
            || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
    });
    changes.count() >= (value.len() / 5).clamp(4, 12)
}

pub fn has_letter_and_digit(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_digit) && value.iter().any(u8::is_ascii_alphabetic)
}

/// In any letter case. The last bytes are compared first, which settles most calls.
#[inline]
pub fn ends_with(text: &[u8], ending: &str) -> bool {
    text.len() >= ending.len()
        && text
            .iter()
            .rev()
            .zip(ending.as_bytes().iter().rev())
            .all(|(byte, wanted)| byte.eq_ignore_ascii_case(wanted))
}
