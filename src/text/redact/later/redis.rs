//! The password in Redis's `AUTH` command.

use super::scan::{before, ends_with, skip, starts_with};
use super::values::{Word, ends_line, is_generated, is_password_like, password};
use crate::text::redact::format_1::bytes::contains;
use crate::text::redact::secret::Secret;

/// `AUTH …` and `AUTH user …`. Logs and other protocols have the word too, so only a client's prompt proves it.
pub fn add_auth(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    if !starts_with(&text[at..], "auth ") {
        return;
    }
    let Some(first) = Word::at(text, at + "auth ".len()) else { return };
    let second = Word::at(text, skip(text, first.end, b" "))
        .filter(|word| word.bytes.start > first.end + usize::from(word.is_quoted()));
    let last = second.unwrap_or(first);
    let ends_command = ends_line(text, last.end)
        || text.get(skip(text, last.end, b" ")).is_some_and(|next| b"\"'`;|&".contains(next));

    let line = before(text, at, 120).rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    let command = line.rsplit(|byte| b";|&".contains(byte)).next().unwrap_or_default();
    let is_at_prompt = line.ends_with(b"> ") && (contains(line, ":6379") || ends_with(line, "redis> "));
    let is_argument =
        line.ends_with(b" ") && ["redis-cli ", "valkey-cli "].iter().any(|client| contains(command, client));
    let starts_command = text[at..].starts_with(b"AUTH")
        && (matches!(line.trim_ascii_end(), [] | [.., b'"' | b'\'' | b'>']) || line.ends_with(b"HELLO 3 "));
    let value = &text[last.bytes.clone()];
    // The names of mechanisms, such as `CRAM-MD5`, are in capitals.
    let is_likely =
        is_password_like(value) && value.iter().any(u8::is_ascii_lowercase) || is_generated(value);
    if ends_command
        && (is_at_prompt || is_argument && last.is_quoted() || (is_argument || starts_command) && is_likely)
    {
        secrets.extend(password(text, last.bytes));
    }
}
