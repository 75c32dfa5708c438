//! Credential files whose layout alone says what is secret.

use super::scan::{before, run_start, skip, window};
use super::values::{Word, ends_line, password};
use crate::text::redact::format_1::bytes::{contains, is_placeholder, run_end};
use crate::text::redact::format_1::formats::{PRIVATE_KEY, base64, key_line};
use crate::text::redact::json;
use crate::text::redact::secret::{BY_NAME, Secret};

/// How far the entries of a Kubernetes Secret are read.
const MOST_ENTRY_BYTES: usize = 8192;

/// A line of `.pgpass`: host, port, database, user and password.
pub fn add_pgpass(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    let in_line = |byte: u8| byte.is_ascii_graphic() && !b"\"'`\\".contains(&byte);
    let line = run_start(text, at, in_line)..run_end(window(text, at), at, in_line);
    let is_name = |name: &[u8]| {
        !name.is_empty() && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"*-_.".contains(byte))
    };
    if let [host, port, database, user, secret] = text[line.clone()].splitn(5, |byte| *byte == b':').collect::<Vec<_>>()[..]
        && (port == b"*" || port.starts_with(b"543") && port.len() == 4)
        && [host, database, user].into_iter().all(is_name)
        // An IPv6 address has as many colons, so a user's name of hex digits alone does not count.
        && !user.iter().all(u8::is_ascii_hexdigit)
    {
        secrets.extend(password(text, line.end - secret.len()..line.end));
    }
}

/// Every entry under `data` or `stringData` of a Kubernetes Secret in YAML, whatever its name.
pub fn add_kubernetes_secret(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    let is_field = text[at] == b'D' && text[..at].ends_with(b"string")
        || !text[..at].last().is_some_and(u8::is_ascii_alphanumeric);
    let mut end = skip(text, at + "data:".len(), b" \r");
    if !is_field || text.get(end) != Some(&b'\n') {
        return;
    }
    let near = &text[..text.len().min(at + MOST_ENTRY_BYTES)];
    let mut values = Vec::new();
    while let Some(value) = next_entry(near, end) {
        end = skip(near, value.end, b" \r");
        values.push(value.bytes);
    }
    // `kubectl` prints the fields by the alphabet, so the kind may come before or after.
    let earlier = before(text, at, 600);
    let own_start = memchr::memmem::rfind(earlier, b"apiVersion:").unwrap_or(0);
    let later = &text[end..text.len().min(end + 40)];
    if !values.is_empty()
        && [&earlier[own_start..], later]
            .iter()
            .any(|part| contains(part, "kind: Secret\n") || contains(part, "kind: Secret\r"))
    {
        let values =
            values.into_iter().filter(|bytes| bytes.len() >= 8 && !is_placeholder(&text[bytes.clone()]));
        secrets.extend(values.map(|bytes| Secret { bytes, mask: BY_NAME }));
    }
}

/// The same in JSON.
pub fn add_kubernetes_json(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    let open = skip(text, at + "data".len(), b"\": ");
    let is_field = text[..at].ends_with(b"\"") || text[..at].ends_with(b"\"string");
    if !is_field || text.get(open) != Some(&b'{') {
        return;
    }
    let near = &text[open..text.len().min(open + MOST_ENTRY_BYTES)];
    let (mut values, mut is_secret) = (Vec::new(), None);
    for (index, string) in json::strings(near).enumerate() {
        if index > 0 && string.between != [b",", b":"][index % 2] {
            // `kubectl` prints the kind just after the entries.
            is_secret = near[string.place.start..].strip_prefix(b"kind").map(is_secret_kind);
            break;
        } else if index % 2 == 1 && string.place.end < near.len() {
            values.push(open + string.place.start..open + string.place.end);
        }
    }
    let earlier = before(text, at, 600);
    let kind_before = || Some(is_secret_kind(&earlier[memchr::memmem::rfind(earlier, b"\"kind\"")? + 5..]));
    if is_secret.or_else(kind_before) == Some(true) {
        let values =
            values.into_iter().filter(|bytes| bytes.len() >= 8 && !is_placeholder(&text[bytes.clone()]));
        secrets.extend(values.map(|bytes| Secret { bytes, mask: BY_NAME }));
    }
}

fn is_secret_kind(after_key: &[u8]) -> bool {
    after_key[skip(after_key, 0, b"\": ")..].starts_with(b"Secret\"")
}

/// The value of the indented `name: value` on the line after `line_end`.
fn next_entry(text: &[u8], line_end: usize) -> Option<Word> {
    text[line_end..].starts_with(b"\n ").then_some(())?;
    let name = Word::at(text, skip(text, line_end + 1, b" "))?;
    let start = skip(text, name.end, b" ");
    let mut value = Word::at(text, start)
        .filter(|_| text[..name.end].ends_with(b":") && &text[name.bytes] != b"kind:")?;
    if !value.is_quoted() {
        value.end = run_end(text, value.end, base64);
        value.bytes.end = value.end;
    }
    ends_line(text, value.end).then_some(value)
}

/// Adds the private part of a PuTTY key: the lines between `Private-Lines:` and `Private-MAC:`.
pub fn add_putty_key(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    let body = run_end(window(text, at), at, |byte| byte != b'\n');
    let most = &text[body..text.len().min(body + 8 * 1024)];
    if key_line(window(text, body), body, 32).is_some()
        && let Some(length) = memchr::memmem::find(most, b"\nPrivate-MAC:").filter(|length| *length > 1)
    {
        secrets.push(Secret { bytes: body + 1..body + length, mask: PRIVATE_KEY });
    }
}
