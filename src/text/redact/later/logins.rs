//! Passwords that stand beside a user's name, with no name of their own: in a call, an address or a table's row.

use std::ops::Range;

use super::scan::{before, ends_with, name_around, run_start, skip, window};
use super::values::{Word, is_generated, is_password_like, is_secret, password};
use crate::text::redact::format_1::bytes::run_end;
use crate::text::redact::secret::{BY_NAME, Secret};

/// `auth=("user", "…")`, `smtp.login(user, "…")` and `getConnection(url, "user", "…")`.
pub fn add_call(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    const ENDINGS: [&str; 6] =
        ["auth", "authenticate", "credential", "credentials", "login", "getconnection"];
    let name = name_around(text, at);
    let open = skip(text, name.end, b" =");
    if text.get(open) == Some(&b'(')
        && ENDINGS.iter().any(|ending| ends_with(&text[name.clone()], ending))
        && let Some(([_, .., last], _)) = list(text, open).as_ref().map(|(words, end)| (&words[..], end))
    {
        let value = &text[last.bytes.clone()];
        if last.is_quoted() && (is_password_like(value) || is_generated(value)) {
            secrets.extend(password(text, last.bytes.clone()));
        }
    }
}

/// `INSERT INTO users (name, password) VALUES ('user', '…')`, where `at` is the end of the columns.
pub fn add_insert(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    const MOST_ROWS: usize = 50;
    let earlier = before(text, at, 300);
    let Some(open) = memchr::memrchr(b'(', earlier).map(|open| at - earlier.len() + open) else { return };
    let Some((columns, _)) = list(text, open) else { return };
    let mut next = at + ") values".len();
    for _ in 0..MOST_ROWS {
        let Some((values, end)) = list(text, skip(text, next, b" \t\r\n,")) else { return };
        for (column, value) in columns.iter().zip(values).filter(|(_, value)| value.is_quoted()) {
            if is_secret(&text[column.bytes.clone()], &text[value.bytes.clone()]) {
                secrets.push(Secret { bytes: value.bytes, mask: BY_NAME });
            }
        }
        next = end;
    }
}

/// The strings and plain words in the round brackets that open at `open`, and where those end.
fn list(text: &[u8], open: usize) -> Option<(Vec<Word>, usize)> {
    const MOST_WORDS: usize = 24;
    (text.get(open) == Some(&b'(')).then_some(())?;
    let (mut words, mut at) = (Vec::new(), open);
    while words.len() < MOST_WORDS {
        let start = skip(text, at + 1, b" \t\r\n");
        let word = Word::at(text, start).filter(Word::is_quoted).unwrap_or_else(|| {
            let bytes = start..name_around(text, start).end;
            Word { end: bytes.end, bytes }
        });
        at = skip(text, word.end, b" \t\r\n");
        words.push(word);
        match text.get(at)? {
            b')' => return Some((words, at + 1)),
            b',' => {}
            _ => break,
        }
    }
    None
}

/// Go's `user:…@tcp(host)/database`.
pub fn add_go_address(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    secrets.extend(after_user(text, run_start(text, at, in_address)..at, b':'));
}

/// Oracle's `user/…@database`, after `sqlplus` or in a JDBC address.
pub fn add_oracle_address(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    let mut start = name_around(text, at).end + 1;
    if text.get(start) == Some(&b'-') {
        start = name_around(text, start).end + 1;
    }
    if start < text.len() {
        let end = run_end(window(text, start), start, |byte| in_address(byte) && byte != b'@');
        secrets.extend(after_user(text, start..end, b'/').filter(|_| text.get(end) == Some(&b'@')));
    }
}

fn in_address(byte: u8) -> bool {
    byte.is_ascii_graphic() && !b"\"'`\\=".contains(&byte)
}

fn after_user(text: &[u8], login: Range<usize>, mark: u8) -> Option<Secret> {
    let user = memchr::memchr(mark, &text[login.clone()]).filter(|length| *length > 0)?;
    password(text, login.start + user + 1..login.end)
}
