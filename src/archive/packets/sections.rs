//! What all packets share: headed blocks of stored text.

use crate::model::markers;
use crate::text::{chars, quote};

/// About what a heading takes.
pub const HEADING_CHARS: usize = 70;
/// A quotation cut shorter than this is not worth its heading.
pub const LEAST_QUOTE_CHARS: usize = 120;

/// A line of summa's own, and stored text below it.
pub fn block(heading: &str, stored: &str) -> String {
    let heading = format!("{} {}\n", markers::TAG, quote::for_agent(heading));
    if stored.is_empty() { heading } else { format!("{heading}{}\n", quote::for_agent(stored)) }
}

/// A block of at most `most` characters, with the middle of its text left out if need be.
pub fn fitted_block(heading: &str, stored: &str, most: usize) -> Option<String> {
    cut_block(heading, stored, most, |text, room| chars::clip_middle(text, room).into_owned())
}

/// A block of at most `most` characters, whose text `cut` shortens if need be.
pub(super) fn cut_block(
    heading: &str,
    stored: &str,
    most: usize,
    cut: fn(&str, usize) -> String,
) -> Option<String> {
    let whole = block(&format!("{heading}:"), stored);
    if chars::count(&whole) <= most {
        return Some(whole);
    }
    let heading =
        block(&format!("{heading} (cut; {} characters in all):", chars::grouped(chars::count(stored))), "");
    let room = most.checked_sub(chars::count(&heading) + 1).filter(|room| *room >= LEAST_QUOTE_CHARS / 2)?;
    Some(format!("{heading}{}\n", chars::clip(&cut(&quote::for_agent(stored), room), room)))
}

/// A heading with a blank line before it, and the blocks below it. Without blocks there is no heading.
pub(super) fn section(heading: &str, blocks: &str) -> String {
    if blocks.is_empty() { String::new() } else { format!("\n{}{blocks}", block(heading, "")) }
}

/// Divides `most` evenly among the wanted sizes. What a small one does not need goes to the others.
pub(super) fn shares(wishes: &[usize], most: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..wishes.len()).collect();
    order.sort_by_key(|index| wishes[*index]);
    let (mut shares, mut left) = (vec![0; wishes.len()], most);
    for (done, index) in order.into_iter().enumerate() {
        shares[index] = wishes[index].min(left / (wishes.len() - done));
        left -= shares[index];
    }
    shares
}
