//! Runs every rule over a text, and through the JSON strings that nest in it.

use regex::bytes::Regex;

use super::json::{self, JsonString};
use super::secret::{Secret, merged};
use super::{format_1, later, patterns};

/// How many layers of JSON inside JSON strings are decoded.
const MOST_LAYERS: usize = 4;
/// A longer list of strings is searched in overlapping windows, which bounds the memory for it.
const MOST_LISTED: usize = 8192;

pub struct Search<'a> {
    /// The user's patterns. With `None`, only format 1's rules run, and [`Found::current`] stays empty.
    pub patterns: Option<&'a [Regex]>,
}

/// Each list is in order and without overlaps.
#[derive(Default)]
pub struct Found {
    pub format_1: Vec<Secret>,
    /// The secrets to mask in what is stored: format 1's, except the harmless ones, plus those that the later rules
    /// and the user's patterns find.
    pub current: Vec<Secret>,
}

impl Found {
    #[inline]
    fn merge(&mut self) {
        for secrets in [&mut self.format_1, &mut self.current] {
            if secrets.len() > 1 {
                *secrets = merged(std::mem::take(secrets));
            }
        }
    }
}

impl Search<'_> {
    pub fn in_text(&self, text: &[u8]) -> Found {
        self.in_layer(text, 0)
    }

    pub fn in_row(&self, row: &[u8]) -> Found {
        let mut found = self.in_json(row, 0);
        if !json::is_valid(row) {
            let plain = self.in_layer(row, MOST_LAYERS);
            found.format_1.extend(plain.format_1);
            found.current.extend(plain.current);
        }
        found.merge();
        found
    }

    fn in_layer(&self, text: &[u8], layer: usize) -> Found {
        let is_json = layer < MOST_LAYERS && json::is_container(text);
        let mut found = if is_json { self.in_json(text, layer) } else { self.in_plain(text) };
        for pattern in self.patterns.unwrap_or_default() {
            found.current.extend(patterns::secrets(pattern, text));
        }
        found.merge();
        found
    }

    fn in_plain(&self, text: &[u8]) -> Found {
        let mut found = Found { format_1: format_1::secrets(text), current: Vec::new() };
        if self.patterns.is_some() {
            for secret in found.format_1.iter().filter(|secret| !later::spares(text, secret)) {
                found.current.push(secret.clone());
            }
            later::add_secrets(text, &mut found.current);
        }
        found
    }

    fn in_json(&self, json: &[u8], layer: usize) -> Found {
        let mut found = Found::default();
        let (mut buffer, mut neighbours, mut list) =
            (Vec::new(), format_1::Neighbours::default(), Vec::new());
        for string in json::strings(json) {
            let text = string.decoded(&mut buffer);
            let mut inside = self.in_layer(text, layer + 1);
            let alone = inside.format_1.clone();
            neighbours.judge(string.before, string.between, text, &mut inside.format_1);
            if self.patterns.is_some() {
                let is_member = string.between == b":";
                if inside.format_1 != alone && !(is_member && later::is_harmless(string.before, text)) {
                    inside.current.splice(..0, inside.format_1.iter().cloned());
                } else if is_member {
                    later::add_member_secrets(string.before, text, &mut inside.current);
                }
                string.add_placed(merged(inside.current), &mut found.current);
                found.current.extend(later::value_named_by(json, string.place.clone()));
                later::add_entries_named_by(json, string.place.clone(), &mut found.current);
            }
            string.add_placed(inside.format_1, &mut found.format_1);
            if self.patterns.is_some() {
                if string.between != b"," {
                    add_list_secrets(&list, &mut found.current);
                    list.clear();
                } else if list.len() == MOST_LISTED {
                    add_list_secrets(&list, &mut found.current);
                    list.drain(..MOST_LISTED / 2);
                }
                // A member's value is followed by a comma too, but is no part of a list.
                if string.between != b":" {
                    list.push(string);
                }
            }
        }
        add_list_secrets(&list, &mut found.current);
        found
    }
}

/// A list of strings may be a command's words or a patch's lines, and a secret's name may stand in another of them.
fn add_list_secrets(list: &[JsonString], secrets: &mut Vec<Secret>) {
    if list.len() < 2 {
        return;
    }
    let (mut joined, mut parts, mut buffer) = (Vec::new(), Vec::new(), Vec::new());
    for string in list {
        let text = string.decoded(&mut buffer);
        parts.push(joined.len()..joined.len() + text.len());
        joined.extend_from_slice(text);
        joined.push(if text.contains(&b' ') { b'\n' } else { b' ' });
    }
    let mut found = Vec::new();
    later::add_secrets(&joined, &mut found);
    let mut found = merged(found).into_iter().peekable();
    for (string, part) in list.iter().zip(parts) {
        let inside = std::iter::from_fn(|| found.next_if(|secret| secret.bytes.start <= part.end))
            .filter(|secret| secret.bytes.end <= part.end)
            .map(|Secret { bytes, mask }| Secret {
                bytes: bytes.start - part.start..bytes.end - part.start,
                mask,
            });
        // A string that holds JSON is skipped. It was searched separately, in a way that keeps that JSON valid.
        let inside: Vec<_> = inside.collect();
        if !inside.is_empty() && !json::is_container(&joined[part]) {
            string.add_placed(inside, secrets);
        }
    }
}
