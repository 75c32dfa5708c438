//! Cookies, in headers and in cookie files.

use super::pairs;
use super::scan::{ends_with, is_among, name_around, run_start, skip, window};
use super::values::{Word, is_session_name, is_token};
use crate::text::redact::format_1::bytes::{contains, is_placeholder, run_end};
use crate::text::redact::secret::Secret;

const MASK: &str = "[REDACTED:cookie]";
/// Browsers keep more than this for one site only rarely, and the bound keeps the search linear.
const MOST_PAIRS: usize = 50;

pub fn is_header(name: &[u8]) -> bool {
    ends_with(name, "cookie") || ends_with(name, "cookies")
}

/// `Cookie: a=…; b=…` and `Set-Cookie: a=…; Path=/`, also as a variable or a member.
pub fn add_header(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    let name = name_around(text, at);
    let sign = skip(text, name.end, b"\\\"' ");
    if is_header(&text[name]) && matches!(text.get(sign), Some(b':' | b'=' | b',')) {
        let start = skip(text, sign + 1, b"\\\"' \t[");
        if text.get(start) == Some(&b'{') {
            add_members(text, start, secrets)
        } else {
            add_pairs(text, start, secrets)
        }
    }
}

/// `cookies={"a": "…"}` in a program.
fn add_members(text: &[u8], mut end: usize, secrets: &mut Vec<Secret>) {
    let mut words = std::iter::from_fn(|| {
        let word = Word::at(text, skip(text, end, b"{:, \t\r\n")).filter(Word::is_quoted)?;
        end = word.end;
        Some(word.bytes)
    })
    .take(2 * MOST_PAIRS);
    while let (Some(name), Some(bytes)) = (words.next(), words.next()) {
        secrets.extend(is_secret(&text[name], &text[bytes.clone()]).then_some(Secret { bytes, mask: MASK }));
    }
}

pub fn add_pairs(text: &[u8], mut at: usize, secrets: &mut Vec<Secret>) {
    for _ in 0..MOST_PAIRS {
        let name = at..name_around(text, at).end;
        if name.is_empty() || text.get(name.end) != Some(&b'=') {
            return;
        }
        let quote = usize::from(text.get(name.end + 1) == Some(&b'"'));
        let start = name.end + 1 + quote;
        let mut end = run_end(window(text, start), start, in_value);
        if is_secret(&text[name], &text[start..end]) {
            end = run_end(text, end, in_value);
            secrets.push(Secret { bytes: start..end, mask: MASK });
        }
        end += quote;
        if text.get(end) != Some(&b';') {
            return;
        }
        at = skip(text, end + 1, b" ");
    }
}

fn in_value(byte: u8) -> bool {
    byte.is_ascii_graphic() && !b";\"'`\\,&".contains(&byte)
}

fn is_secret(name: &[u8], value: &[u8]) -> bool {
    let is_login = ["sess", "sid", "auth", "token", "jwt", "remember", "csrf", "xsrf"]
        .iter()
        .any(|word| contains(name, word));
    is_token(value) && !is_among(name, "domain path")
        || is_login && value.len() >= 8 && !is_placeholder(value)
}

/// A session's cookie outside a header, as in a URL or a browser's list of cookies.
pub fn add_session(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    let name = name_around(text, at);
    if !is_session_name(&text[name.clone()]) {
        return;
    }
    let value = match text.get(name.end) {
        Some(b'=') => Some(name.end + 1..run_end(window(text, name.end), name.end, in_value)),
        _ => pairs::labelled_value(text, name),
    };
    secrets.extend(
        value.filter(|value| is_token(&text[value.clone()])).map(|bytes| Secret { bytes, mask: MASK }),
    );
}

/// A line of the file that curl and wget keep: domain, a switch, path, a switch, expiry, name and value.
pub fn add_jar_line(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    let domain = &text[run_start(text, at, |byte| byte.is_ascii_graphic())..at];
    let mut end = at;
    let fields = std::iter::from_fn(|| {
        let start = (text.get(end) == Some(&b'\t')).then_some(end + 1)?;
        end = Word::at(text, start)?.end;
        Some(start..end)
    });
    if let [_, path, _, _, name, value] = &fields.take(6).collect::<Vec<_>>()[..]
        && !domain.is_empty()
        && text[path.start] == b'/'
        && is_secret(&text[name.clone()], &text[value.clone()])
    {
        secrets.push(Secret { bytes: value.start..run_end(text, value.end, in_value), mask: MASK });
    }
}
