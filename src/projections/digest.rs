//! What stands in for a summary that is not written: what was asked, how it ended, and what changed.

pub use super::session_events::relative;
use super::session_events::{Importance, Observation, WorkState, command_and_place};
use crate::model::RecordNo;
use crate::text::chars;

/// The least room to plan for each quotation, since a shorter one tells the reader too little.
const LEAST_QUOTE_CHARS: usize = 150;

/// At most `most` characters. Paths are given from `folder`, and messages for which `is_quoted` holds are left out.
pub fn digest(
    observations: &[(RecordNo, Observation)],
    folder: &str,
    most: usize,
    is_quoted: &dyn Fn(RecordNo) -> bool,
) -> String {
    let state = WorkState::after(&[(observations, folder)]);
    let files: Vec<_> = state.files.iter().rev().map(|file| &file.path).collect();
    let commits: Vec<_> = state
        .commits
        .iter()
        .rev()
        .map(|commit| format!("\"{}\"", chars::clip(&commit.subject, 72)))
        .collect();
    let failing: Vec<_> = state
        .failing
        .iter()
        .filter(|failure| failure.one_of.is_empty())
        .map(|failure| command_and_place(&failure.command))
        .map(|(command, place)| format!("`{command}`{place}"))
        .collect();
    let lists = [
        listed("Changed", &files, ", ", most / 5),
        listed("Committed", &commits, ", ", most / 5),
        listed("Failed", &failing, "; ", most / 6),
    ];
    let lists: Vec<String> = lists.into_iter().flatten().collect();
    let room = most.saturating_sub(lists.iter().map(|line| chars::count(line) + 1).sum());

    let quotes = choose_quotes(&turns(observations), (room / LEAST_QUOTE_CHARS).max(1), is_quoted);
    let mut lines = Vec::new();
    let mut left = room;
    for (index, quote) in quotes.iter().enumerate() {
        let line = chars::one_line(quote, (left / (quotes.len() - index)).saturating_sub(1));
        left = left.saturating_sub(chars::count(&line) + 1);
        lines.push(line);
    }
    lines.extend(lists);
    chars::clip(&lines.join("\n"), most).into_owned()
}

/// A request and what followed it. A span may start in the middle of a turn, which then has no request.
#[derive(Default)]
struct Turn<'a> {
    request: Option<(RecordNo, &'a str, Importance)>,
    replies: Vec<(RecordNo, &'a str)>,
    /// The number of its observations other than the request and the replies.
    events: usize,
}

fn turns(observations: &[(RecordNo, Observation)]) -> Vec<Turn<'_>> {
    let (mut turns, mut turn) = (Vec::new(), Turn::default());
    for (record, observation) in observations {
        match observation {
            Observation::Asked { text, importance, .. } => {
                let next = Turn { request: Some((*record, text, *importance)), ..Turn::default() };
                turns.push(std::mem::replace(&mut turn, next));
            }
            Observation::Replied(text) => turn.replies.push((*record, text)),
            _ => turn.events += 1,
        }
    }
    turns.push(turn);
    let is_idle = |turn: &Turn| turn.events == 0 && matches!(turn.request, Some((.., Importance::Chatter)));
    let has_work =
        !turns.iter().all(|turn| is_idle(turn) || turn.request.is_none() && turn.replies.is_empty());
    turns.retain(|turn| (turn.request.is_some() || !turn.replies.is_empty()) && !(has_work && is_idle(turn)));
    turns
}

/// Quotes the request and the last reply of turns spread over the span. Earlier replies fill any room that is left.
fn choose_quotes(turns: &[Turn], most: usize, is_quoted: &dyn Fn(RecordNo) -> bool) -> Vec<String> {
    let reply = |(record, text): &(RecordNo, &str)| (*record, format!("[r{record}] Agent: {text}"));
    let quotes = |turn: &Turn| {
        let is_news = |&(record, _, importance): &(RecordNo, &str, Importance)| {
            !is_quoted(record) && (importance > Importance::Chatter || turns.len() == 1)
        };
        let request = turn
            .request
            .filter(is_news)
            .map(|(record, text, _)| (record, format!("[r{record}] User: {text}")));
        request
            .into_iter()
            .chain(turn.replies.last().filter(|(record, _)| !is_quoted(*record)).map(reply))
            .collect::<Vec<_>>()
    };
    let weight = |turn: &Turn| {
        (turn.request.is_none_or(|(.., importance)| importance != Importance::Pasted), turn.events)
    };
    let mut chosen = Vec::new();
    for count in (1..=most.min(turns.len())).rev() {
        chosen = spread(turns, count, weight).flat_map(quotes).collect();
        if chosen.len() <= most.max(2) {
            break;
        }
    }
    let passing = turns.iter().flat_map(|turn| turn.replies.iter().rev().skip(1).rev());
    // A short line that ends in a colon only announces a call.
    let is_news =
        |(record, text): &&(RecordNo, &str)| !is_quoted(*record) && (text.len() > 80 || !text.ends_with(':'));
    let passing: Vec<_> = passing.filter(is_news).collect();
    chosen.extend(
        spread(&passing, most.saturating_sub(chosen.len()), |(_, text)| text.len()).map(|said| reply(said)),
    );
    chosen.sort();
    chosen.into_iter().map(|(_, quote)| quote).collect()
}

/// Cuts the list into at most `most` equal stretches, and takes the item of greatest weight from each.
fn spread<T, W: Ord>(items: &[T], most: usize, weight: impl Fn(&T) -> W) -> impl Iterator<Item = &T> {
    let shares = most.min(items.len());
    (0..shares).filter_map(move |index| {
        items[index * items.len() / shares..(index + 1) * items.len() / shares]
            .iter()
            .max_by_key(|item| weight(item))
    })
}

/// As many of the items as fit in about `most` characters, and how many more there are.
pub fn listed(heading: &str, items: &[impl AsRef<str>], separator: &str, most: usize) -> Option<String> {
    const COUNT_CHARS: usize = 16;
    let (first, rest) = items.split_first()?;
    let room = most.saturating_sub(chars::count(heading) + 2 + if rest.is_empty() { 0 } else { COUNT_CHARS });
    let mut line = format!("{heading}: {}", chars::one_line(first.as_ref(), room.max(40)));
    for (index, item) in rest.iter().enumerate() {
        let item = chars::one_line(item.as_ref(), 500);
        let reserve = if index + 1 < rest.len() { COUNT_CHARS } else { 0 };
        if chars::count(&line) + separator.len() + chars::count(&item) + reserve > most {
            return Some(format!("{line} (and {} more)", rest.len() - index));
        }
        line = line + separator + &item;
    }
    Some(line)
}
