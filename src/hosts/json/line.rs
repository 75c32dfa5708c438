//! From one line of a transcript to its message, whatever the state of the line.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::de::IgnoredAny;

use super::{Document, Json};
use crate::model::{Message, Standing};

/// Each failed try may read the rest of the line, so their number is limited.
const MOST_FAILED_TRIES: usize = 32;
const MOST_ROWS: usize = 64;

/// `envelope` names the fields that every row has and no object inside a row has together.
/// `translate` gets each row of the line, and whether the line holds nothing else.
pub fn translate_line(
    line: &[u8],
    envelope: &[&str],
    mut translate: impl FnMut(Json, bool) -> Message,
) -> Message {
    let translated = catch_unwind(AssertUnwindSafe(|| match Document::parse(line) {
        Some(row) => Some(translate(row.root(), true)),
        None => {
            let messages = rows_among_debris(line, envelope).map(|row| translate(row.root(), false));
            // Format 1 could not parse such a line and used a hash of its bytes as the source key. `None` keeps that
            // key.
            Some(Message { source_key: None, ..messages.reduce(joined)? })
        }
    }));
    translated.ok().flatten().unwrap_or_else(Message::not_understood)
}

/// A host that is killed in mid-row leaves no line feed, so its next row shares the line with the torn one.
fn rows_among_debris<'a>(line: &'a [u8], envelope: &[&str]) -> impl Iterator<Item = Document<'a>> {
    let (mut rest, mut failed_tries) = (line, 0);
    let rows = std::iter::from_fn(move || {
        while failed_tries < MOST_FAILED_TRIES {
            rest = &rest[memchr::memmem::find(rest, b"{\"")?..];
            let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
            if values.next()?.is_err() {
                (rest, failed_tries) = (&rest[1..], failed_tries + 1);
                continue;
            }
            let object;
            (object, rest) = rest.split_at(values.byte_offset());
            let is_inside_torn_row = matches!(rest.trim_ascii_start().first(), Some(b',' | b'}' | b']'));
            let is_row = |row: &Document| envelope.iter().all(|field| row.root().get(field).exists());
            if !is_inside_torn_row && let Some(row) = Document::parse(object).filter(is_row) {
                return Some(row);
            }
        }
        None
    });
    rows.take(MOST_ROWS)
}

/// A line is one record, so two rows in it become one message.
fn joined(mut first: Message, mut second: Message) -> Message {
    let says_something = |row: &Message| !row.parts.is_empty() && row.standing == Standing::Original;
    let (id, rewind) = (second.id.take().or(first.id.take()), first.rewind.take().or(second.rewind.take()));
    let notes = first.notes.drain(..).chain(second.notes.drain(..)).collect();
    let (mut kept, other) = if says_something(&first) { (first, second) } else { (second, first) };
    if says_something(&other) {
        kept.parts.extend(other.parts);
        kept.unseen &= other.unseen;
        kept.directive = kept.directive.or(other.directive);
    }
    Message {
        id,
        rewind,
        notes,
        time: kept.time.or(other.time),
        unread: kept.unread.or(other.unread),
        ..kept
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Part;

    fn said(line: &str) -> Vec<String> {
        let message = translate_line(line.as_bytes(), &["type", "text"], |row, _| Message {
            parts: vec![Part::User(row.get("text").as_str().expect("a text").to_owned())],
            source_key: Some("key".into()),
            ..Message::default()
        });
        assert_eq!(message.source_key, None);
        message.parts.iter().map(|part| part.text().to_owned()).collect()
    }

    #[test]
    fn whole_rows_are_found_beside_debris() {
        let row = r#"{"type":"user","text":"a {\"b\"}"}"#;
        for (before, after) in
            [(r#"{"type":"x","da"#, ""), ("\0\0", "\0"), ("", r#"{"ty"#), (r#"{"a":{"b":1},"c":"#, "\r")]
        {
            assert_eq!(said(&format!("{before}{row}{after}")), [r#"a {"b"}"#], "{before} {after}");
        }
        assert_eq!(said(&format!("{row}{row}")).len(), 2);
        assert!(said(&format!(r#"{{"type":"progress","data":{row},"mo"#)).is_empty());
    }

    #[test]
    fn a_panic_costs_one_row() {
        assert!(said(r#"{"type":"user"}"#).is_empty());
    }
}
