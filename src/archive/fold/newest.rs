//! Quotes the newest messages in the packet, for a host that has chosen to remove them too.

use std::collections::HashSet;

use super::ledger::{OldPart, user_block};
use crate::archive::packets::sections::block;
use crate::model::{Part, markers};
use crate::text::tokens;

/// Quotes the newest parts that fit in `most_tokens`, and returns the index of the first and the text. A result is
/// never quoted without its call.
pub fn quoted(old: &[OldPart], most_tokens: u64) -> (usize, String) {
    let (mut blocks, mut size, mut awaited) = (Vec::new(), 0, HashSet::new());
    let mut from = old.len();
    for (index, part) in old.iter().enumerate().rev() {
        let text = whole(*part).unwrap_or_default();
        size += tokens::estimate(&text);
        if size > most_tokens {
            break;
        }
        blocks.push(text);
        match part.part {
            Part::Result(result) => drop(awaited.insert(&result.call_id)),
            Part::Call(call) => drop(awaited.remove(&call.id)),
            _ => {}
        }
        if awaited.is_empty() {
            from = index;
        }
    }
    (from, blocks.into_iter().take(old.len() - from).rev().collect())
}

fn whole(OldPart { doc_id, part, .. }: OldPart) -> Option<String> {
    let heading = match part {
        Part::User(text) => return user_block(doc_id, text, usize::MAX),
        Part::Assistant(_) => "you",
        Part::Call(_) => "your call",
        Part::Result(result) if result.failed => "its result, a failure",
        Part::Result(_) => "its result",
        Part::System(text) if !text.starts_with(markers::TAG) => "the host's notice",
        Part::Summary(text) if !text.contains(markers::TAKEOVER) => "the host's summary of what came before",
        _ => return None,
    };
    Some(block(&format!("{heading}, doc_id={doc_id}:"), part.text()))
}
