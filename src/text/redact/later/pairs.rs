//! A name and its value in two fields, as in `name: API_KEY` and `value: …`, in any syntax.

use std::ops::Range;

use super::scan::{before, ends_with, is_among, name_around, run_start, skip, window};
use super::values::{Word, is_secret, is_session_name, is_token};
use crate::text::redact::format_1::bytes::run_end;
use crate::text::redact::format_1::is_secret_name;

const NAME_LABELS: [&str; 7] = ["name", "key", "id", "type", "variable", "secret set", "secret create"];
const VALUE_LABELS: &str = "value val default string body parametervalue outputvalue secretstring secret-string currentvalue --value --body --secret-string";
/// How far apart the two fields may be.
const MOST_GAP: usize = 200;

/// Whether a label such as `name:` or `key=` comes just before the word at `start`.
pub fn has_name_label(text: &[u8], start: usize) -> bool {
    let label =
        &text[..run_start(text, start, |byte| b" \t:=>\"'\\/".contains(&byte) || byte.is_ascii_digit())];
    label.len() < start && NAME_LABELS.iter().any(|name| ends_with(label, name))
}

/// The value that belongs to the name, if that is a secret's.
pub fn labelled_value(text: &[u8], name: Range<usize>) -> Option<Range<usize>> {
    let word = &text[name.clone()];
    // A name in a path, such as `/prod/db/password`, has its label before the path.
    let start = run_start(text, name.start, |byte| byte.is_ascii_alphanumeric() || b"/_-".contains(&byte));
    let is_cookie = has_name_label(text, start).then(|| is_session_name(word))?;
    (is_cookie || is_secret_name(word)).then_some(())?;
    let value = value_after(text, name.end).or_else(|| value_before(text, start))?;
    let is_found =
        if is_cookie { is_token(&text[value.clone()]) } else { is_secret(word, &text[value.clone()]) };
    is_found.then_some(value)
}

fn value_after(text: &[u8], name_end: usize) -> Option<Range<usize>> {
    let mut at = skip(text, name_end, b"\\\"' {");
    while at < text.len().min(name_end + MOST_GAP) {
        let word = at..name_around(text, at).end;
        let is_label = matches!(text.get(skip(text, word.end, b"\\\"' ")), Some(b':' | b'='));
        match &text[word.clone()] {
            // The next object, tag or list item has a name of its own.
            [] if matches!(text[at..], [b'{' | b'}' | b'[', ..] | [b'/', b'>', ..]) => return None,
            tag if text[..at].ends_with(b"<") && is_among(tag, "input button option") => return None,
            // Vue's `:value` holds an expression.
            b"value" if text[..at].ends_with(b" :") || text[..at].ends_with(b"bind:") => return None,
            b"-" if text[..at].ends_with(b" ") => return None,
            label if is_label && is_among(label, "name key") => return None,
            label if is_among(label, VALUE_LABELS) => {
                if let Some(value) = value_of_label(text, word.clone()) {
                    return Some(value);
                }
            }
            _ => {}
        }
        at = word.end.max(at + 1);
    }
    None
}

/// The value in the field just before the name's field, if both are in the same object, tag or list item.
fn value_before(text: &[u8], name_start: usize) -> Option<Range<usize>> {
    let near = before(text, name_start, MOST_GAP);
    let label = name_start - near.len() + memchr::memmem::rfind(near, b"alue")?;
    let value = value_of_label(text, name_around(text, label)).filter(|value| value.end < name_start)?;
    let gap = &text[value.end..name_start];
    let mut words = gap.split(|byte| !byte.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    let is_adjacent = words.next().is_some_and(|word| is_among(word, "name key")) && words.next().is_none();
    (is_adjacent && !gap.iter().any(|byte| b"-{}<>".contains(byte))).then_some(value)
}

fn value_of_label(text: &[u8], label: Range<usize>) -> Option<Range<usize>> {
    let sign = skip(text, label.end, b"\\\"' ");
    match text.get(sign)? {
        b'>' if text[..label.start].ends_with(b"<") => element_text(text, sign + 1),
        b':' | b'=' => {
            let word = Word::at(text, skip(text, sign + 1, b" \t"))?;
            // Without quotes, `value = load(x)` and `value=settings.key,` are code.
            let is_code = text[word.bytes.clone()].iter().any(|byte| b"([{".contains(byte))
                || text[sign] == b'=' && sign > label.end
                || text.get(word.end).is_some_and(|next| b",);".contains(next));
            (word.is_quoted() || !is_code).then_some(word.bytes)
        }
        _ if text[label.start] == b'-' => Word::at(text, skip(text, label.end, b" ")).map(|word| word.bytes),
        _ => None,
    }
}

/// The text from `start` up to a closing tag, without the blanks or the CDATA marks around it.
pub fn element_text(text: &[u8], start: usize) -> Option<Range<usize>> {
    const OPEN_DATA: &[u8] = b"<![CDATA[";
    let start = skip(text, start, b" \t\r\n");
    if text[start..].starts_with(OPEN_DATA) {
        let start = start + OPEN_DATA.len();
        return Some(start..start + memchr::memmem::find(&window(text, start)[start..], b"]]>")?);
    }
    let end = run_end(window(text, start), start, |byte| byte != b'<');
    text[end..].starts_with(b"</").then(|| start..start + text[start..end].trim_ascii_end().len())
}
