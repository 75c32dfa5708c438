//! What stands in for a summary that is not written: the user's words, the replies' openings, changes and failures.

use super::session_events::Gist;
use crate::model::{RecordNo, SessionEvent};
use crate::text::chars;

/// A shorter quotation says nothing.
const LEAST_QUOTE_CHARS: usize = 150;

/// At most `most` characters. Paths are given from `folder`, and requests for which `is_quoted` holds are left out.
pub fn digest(
    gists: &[(RecordNo, Gist)],
    folder: &str,
    most: usize,
    is_quoted: &dyn Fn(RecordNo) -> bool,
) -> String {
    let (mut files, mut failed) = (Vec::new(), Vec::new());
    for (_, gist) in gists {
        let (list, item) = match gist {
            Gist::Event(SessionEvent::FileEdited(path) | SessionEvent::FileCreated(path)) => {
                (&mut files, relative(path, folder))
            }
            Gist::Event(SessionEvent::Error { command, .. }) => (&mut failed, command.as_str()),
            _ => continue,
        };
        if !list.contains(&item) {
            list.push(item);
        }
    }
    let lists: Vec<String> =
        [listed("Changed", &files, ", ", most / 4), listed("Failed", &failed, "; ", most / 6)]
            .into_iter()
            .flatten()
            .collect();
    let room = most.saturating_sub(lists.iter().map(|line| chars::count(line) + 1).sum());

    let quotes = choose_quotes(gists, (room / LEAST_QUOTE_CHARS).max(1), is_quoted);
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

/// The requests and the replies that ended their turns; if there is room, also what was said along the way.
fn choose_quotes(
    gists: &[(RecordNo, Gist)],
    most: usize,
    is_quoted: &dyn Fn(RecordNo) -> bool,
) -> Vec<String> {
    let said: Vec<_> =
        gists.iter().filter(|(_, gist)| matches!(gist, Gist::Asked { .. } | Gist::Replied(_))).collect();
    let (mut requests, mut endings, mut passing) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (record, gist)) in said.iter().enumerate() {
        let ends_turn = said.get(index + 1).is_none_or(|(_, next)| matches!(next, Gist::Asked { .. }));
        match gist {
            Gist::Asked { text, .. } if !is_quoted(*record) => {
                requests.push((*record, format!("[r{record}] User: {text}")))
            }
            Gist::Replied(text) => {
                if ends_turn { &mut endings } else { &mut passing }
                    .push((*record, format!("[r{record}] Agent: {text}")));
            }
            _ => {}
        }
    }
    let mut chosen = spread(requests, most.saturating_sub(endings.len()).max(most.div_ceil(2)));
    chosen.extend(spread(endings, most - chosen.len()));
    chosen.extend(spread(passing, most - chosen.len()));
    chosen.sort();
    chosen.into_iter().map(|(_, quote)| quote).collect()
}

/// At most `most` quotations from all over the span: of each equal share, the one that says the most.
fn spread(quotes: Vec<(RecordNo, String)>, most: usize) -> Vec<(RecordNo, String)> {
    let shares = most.min(quotes.len());
    let share = |index: usize| &quotes[index * quotes.len() / shares..(index + 1) * quotes.len() / shares];
    (0..shares)
        .filter_map(|index| share(index).iter().rev().max_by_key(|(_, quote)| quote.len()).cloned())
        .collect()
}

/// As many of the items as fit in about `most` characters, and whether there are more.
pub fn listed(heading: &str, items: &[impl AsRef<str>], separator: &str, most: usize) -> Option<String> {
    let (first, rest) = items.split_first()?;
    let mut line = format!("{heading}: {}", chars::one_line(first.as_ref(), most.max(40)));
    for item in rest {
        let item = chars::one_line(item.as_ref(), 300);
        if chars::count(&line) + chars::count(&item) + 12 > most {
            return Some(format!("{line} (and more)"));
        }
        line = line + separator + &item;
    }
    Some(line)
}

pub fn relative<'a>(path: &'a str, folder: &str) -> &'a str {
    let inside = path.strip_prefix(folder).and_then(|rest| rest.strip_prefix(['/', '\\']));
    inside.filter(|_| !folder.is_empty()).unwrap_or(path)
}
