//! Cuts a text into the passages that search returns.

use std::ops::Range;

use super::chars;

pub const MAX_CHARS: usize = 1500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Passage<'a> {
    /// In characters.
    pub offset: usize,
    pub text: &'a str,
}

/// Passages that join to the whole text. Each ends at the strongest break in its last third.
pub fn split(text: &str) -> impl Iterator<Item = Passage<'_>> {
    let (mut rest, mut offset) = (text, 0);
    std::iter::from_fn(move || {
        let most = chars::byte_at(rest, MAX_CHARS);
        let end = if most == rest.len() {
            most
        } else {
            last_break(rest, chars::byte_at(rest, MAX_CHARS * 2 / 3)..most)
        };
        let passage = Passage { offset, text: &rest[..end] };
        offset += chars::count(passage.text);
        rest = &rest[end..];
        (end > 0).then_some(passage)
    })
}

fn last_break(text: &str, within: Range<usize>) -> usize {
    let tail = &text[within.clone()];
    let after = |mark: &&str| tail.rfind(mark).map(|at| within.start + at + mark.len());
    ["\n\n", "\n", ". ", "。", " ", "，", ",", "\t", "\""].iter().find_map(after).unwrap_or(within.end)
}

/// The byte range of a window of at most `most` characters around `focus`. A third of the spare room comes before the
/// focus, or more if that reaches the start of its line. The ends fall between lines or words where they can.
pub fn around(text: &str, focus: Range<usize>, most: usize) -> Range<usize> {
    let forward = |from: usize, count: usize| from + chars::byte_at(&text[from..], count);
    let back = |from: usize, count: usize| {
        text[..from].char_indices().rev().take(count).last().map_or(from, |(at, _)| at)
    };
    let focus = focus.start..focus.end.min(forward(focus.start, most));
    let spare = most - chars::count(&text[focus.clone()]);
    let earliest = back(focus.start, spare * 2 / 3);
    let line_start = text[earliest..focus.start].rfind('\n').map(|at| earliest + at + 1);
    let lead_start =
        back(focus.start, spare / 3).min(line_start.or((earliest == 0).then_some(0)).unwrap_or(usize::MAX));
    let mut end = forward(lead_start, most);
    let mut start = back(end, most);
    if start > 0 && !text[..start].ends_with('\n') {
        let lead = &text[start..focus.start];
        start +=
            lead.find('\n').filter(|at| *at < most / 6).or_else(|| lead.find(' ')).map_or(0, |at| at + 1);
        end = forward(start, most);
    }
    if end < text.len() && !text[end..].starts_with('\n') {
        let trail = &text[focus.end..end];
        let line_end = trail.rfind('\n').filter(|at| trail.len() - at < most / 6);
        end = line_end.or_else(|| trail.rfind(' ')).map_or(end, |at| focus.end + at);
    }
    start..end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passages_join_to_the_text() {
        for text in ["one line of words\n".repeat(400), "展🙂".repeat(2000), "short".into(), String::new()]
        {
            let passages: Vec<_> = split(&text).collect();
            assert_eq!(passages.iter().map(|passage| passage.text).collect::<String>(), text);
            for passage in passages {
                assert!(chars::count(passage.text) <= MAX_CHARS);
                assert_eq!(chars::slice(&text, passage.offset, chars::count(passage.text)), passage.text);
                assert!(!text.contains('\n') || passage.text.ends_with('\n'));
            }
        }
    }

    #[test]
    fn a_window_holds_its_focus_and_whole_words() {
        let text = format!("{}needle {}", "héllo ".repeat(50), "wörld ".repeat(50));
        let at = text.find("needle").unwrap();
        assert_eq!(&text[around(&text, at..at + 6, 32)], "héllo needle wörld wörld wörld");
        assert_eq!(around("a b c", 4..5, 100), 0..5);
        assert_eq!(around("展展展展", 3..12, 2), 3..9);
    }
}
