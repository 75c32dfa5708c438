//! Tells the words that matter from chatter and pasted output. It goes by English cues; other text counts as a plain request.

use serde::{Deserialize, Serialize};

use super::commands::is_among;
use crate::text::chars;

const TITLE_CHARS: usize = 80;
const GAP: &str = "[…]";
/// Only this many of a message's first lines, and its last 20, are classified. The rest count as pasted.
const MOST_LINES: usize = 600;

const ORDER_WORDS: &str = "never always don't dont mustn't must shouldn't avoid instead prefer remember important \
    forbidden stop decided decision rather let's lets rule only keep revert undo";
const ORDER_PHRASES: [&str; 12] = [
    "do not",
    "should not",
    "from now on",
    "make sure",
    "go with",
    "we should",
    "i want",
    "has to",
    "no need",
    "不要",
    "必须",
    "不能",
];
const CHATTER: &str = "ok okay k yes yeah yep y sure no nope wow cool nice great good fine perfect awesome amazing thanks thank thx \
    you please pls go on ahead continue proceed do it that this works worked looks sounds lgtm hi hello hey yo there all right \
    alright now so and done lol hmm is was very much again test ping";
/// Openings of a reply that say nothing of what was done.
const PLEASANTRIES: [&str; 22] = [
    "perfect",
    "great",
    "excellent",
    "done",
    "good",
    "ok",
    "sure",
    "yes",
    "right",
    "all done",
    "all set",
    "you're right",
    "you're absolutely",
    "here's a summary",
    "here's the summary",
    "here is a summary",
    "here's what",
    "summary",
    "let me summarize",
    "all tests pass",
    "all the tests pass",
    "everything passes",
];

/// How much a user's message matters to whoever carries on, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Importance {
    /// A greeting, thanks, a go-ahead, or one of the host's commands.
    Chatter,
    /// Output that the user pasted, with hardly a word of their own.
    Pasted,
    Request,
    /// A standing order or a decision.
    Order,
}

/// In lower case, with one kind of apostrophe.
fn plain(text: &str) -> String {
    text.to_lowercase().replace('’', "'")
}

fn words(plain: &str) -> impl Iterator<Item = &str> {
    plain.split(|c: char| !c.is_alphanumeric() && c != '\'').filter(|word| !word.is_empty())
}

/// One of the host's commands, such as `/clear` or `/model fast`.
pub fn is_bare_command(text: &str) -> bool {
    text.strip_prefix('/')
        .is_some_and(|name| name.is_ascii() && !name.contains('/') && name.split_whitespace().count() <= 2)
}

fn is_chatter(text: &str) -> bool {
    is_bare_command(text) || text.len() <= 60 && words(&plain(text)).all(|word| is_among(word, CHATTER))
}

fn gives_order(sentence: &str) -> bool {
    let lower = plain(sentence);
    // "Can you revert that?" is an order, and a packet that kept only the one that it takes back would mislead.
    let is_polite = ["can you ", "could you ", "please "].iter().any(|phrase| lower.contains(phrase));
    let is_question = lower.trim_end().ends_with('?') && !is_polite;
    let has_cue = words(&lower).any(|word| is_among(word, ORDER_WORDS))
        || ORDER_PHRASES.iter().any(|phrase| lower.contains(phrase))
        || ["no, ", "use ", "actually, "].iter().any(|start| lower.trim_start().starts_with(start));
    has_cue && !is_question
}

/// Whether a person wrote the line, rather than a program.
fn is_prose(line: &str) -> bool {
    let text = line.trim_start().trim_start_matches(['-', '*', '•', '#']).trim_start();
    let is_item = text.len() < line.trim_start().len() && !line.trim_start().starts_with("--");
    let openings = [
        "[", "{", "❯", "$", "➜", "=", "FAIL", "PASS", "error", "Error", "ERROR", "fatal", "warning", "at ",
        "remote:",
    ];
    if line.starts_with(['\t', ' ']) && !is_item || openings.iter().any(|start| text.starts_with(start)) {
        return false;
    }
    let is_word = |word: &str| {
        let bare = word.trim_matches(|c: char| ".,;:!?()\"*".contains(c));
        word.contains('`')
            || !bare.is_empty() && bare.chars().all(|c| c.is_alphabetic() || "'’-，。、？！：".contains(c))
    };
    let (plain, all) = text
        .split_whitespace()
        .fold((0, 0), |(plain, all), word| (plain + usize::from(is_word(word)), all + 1));
    plain * 3 >= all * 2 && (plain >= 3 || !text.is_ascii() && plain > 0)
}

/// Splits the whole message into sentences and pasted lines, each with its importance.
fn pieces(text: &str) -> Vec<(&str, Importance)> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let (mut pieces, mut is_fenced) = (Vec::new(), false);
    for (index, line) in lines.iter().enumerate() {
        is_fenced ^= line.trim_start().starts_with("```");
        let is_judged = index < MOST_LINES || index + 20 >= lines.len();
        if is_fenced || !is_judged || !is_prose(chars::slice(line, 0, 2000)) {
            pieces.push((*line, Importance::Pasted));
            continue;
        }
        let mut start = 0;
        let ends = line
            .match_indices(['.', '?', '!'])
            .map(|(at, _)| at + 2)
            .filter(|end| line.get(end - 1..*end) == Some(" "));
        for end in ends.chain([line.len()]) {
            let sentence = &line[std::mem::replace(&mut start, end)..end];
            pieces.push((
                sentence,
                if gives_order(sentence) { Importance::Order } else { Importance::Request },
            ));
        }
    }
    pieces
}

pub fn importance(text: &str) -> Importance {
    let text = text.trim();
    if is_chatter(text) {
        return Importance::Chatter;
    }
    if text.len() <= 200 && text.lines().count() <= 2 {
        return if gives_order(text) { Importance::Order } else { Importance::Request };
    }
    pieces(text).into_iter().map(|(_, importance)| importance).max().unwrap_or(Importance::Pasted)
}

/// Whether most of the message is output that was pasted.
pub fn is_mostly_pasted(text: &str) -> bool {
    let pasted = pieces(text).into_iter().filter(|(_, importance)| *importance == Importance::Pasted);
    pasted.map(|(piece, _)| piece.len()).sum::<usize>() * 3 > text.len() * 2
}

/// At most `most` characters of a message, word for word, with the gaps marked. Orders go in first, then its other
/// sentences, then the pasted lines that tell of a failure, then those at the ends. A log's result is mostly at its
/// end, so that gets twice as many lines as the start.
pub fn essence(text: &str, most: usize) -> String {
    let pieces = pieces(text);
    let last_sentence =
        pieces.iter().rposition(|(piece, kind)| *kind > Importance::Pasted && !piece.trim().is_empty());
    let rank = |at: usize| match pieces[at] {
        _ if at == 0 => 0,
        (_, Importance::Order) => 1,
        _ if Some(at) == last_sentence => 1,
        (_, Importance::Request) => 2,
        (line, _) if ["rror", "fail", "FAIL", "panic"].iter().any(|word| line.contains(word)) => 3,
        _ => 4,
    };
    let mut order: Vec<usize> = (0..pieces.len()).collect();
    order.sort_by_cached_key(|at| match rank(*at) {
        4 => (4, (2 * at).min(pieces.len() - at)),
        rank => (rank, *at),
    });
    let mut kept = std::collections::BTreeMap::new();
    let mut left = most;
    for at in order {
        // A piece next to a kept one adds no gap.
        let adjoins = at > 0 && kept.contains_key(&(at - 1)) || kept.contains_key(&(at + 1));
        let gap = if adjoins { 0 } else { chars::count(GAP) + 1 };
        let longest = if pieces.len() == 1 { most } else { (most / 2).max(80) };
        let piece = chars::clip_middle(pieces[at].0, longest.saturating_sub(2 * gap));
        match left.checked_sub(chars::count(&piece) + gap) {
            Some(rest) if gap == 0 || !piece.trim().is_empty() => left = rest,
            None if rank(at) == 4 => break,
            _ => continue,
        }
        kept.insert(at, piece);
    }
    let mut quoted = String::new();
    for (at, piece) in &kept {
        quoted += piece;
        if at + 1 < pieces.len() && !kept.contains_key(&(at + 1)) {
            quoted += GAP;
            quoted.push(if piece.ends_with('\n') { '\n' } else { ' ' });
        }
    }
    chars::clip(quoted.trim_end(), most).into_owned()
}

/// The start of a reply on one line, past praise and headings.
pub fn substance(reply: &str, most: usize) -> String {
    let mut rest = reply.trim();
    loop {
        let ends = rest.match_indices(['\n', '!', '.', ':']).map(|(at, _)| at + 1);
        let mut ends =
            ends.filter(|end| rest[end - 1..].starts_with('\n') || rest[*end..].starts_with([' ', '\n']));
        let Some(end) = ends.next().filter(|end| *end <= 60 && !rest[*end..].trim().is_empty()) else {
            break;
        };
        let opening = rest[..end].trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let is_pleasantry = |start: &&str| {
            opening.strip_prefix(start).is_some_and(|after| after.is_empty() || start.len() > 6)
        };
        if !opening.is_empty() && !PLEASANTRIES.iter().any(is_pleasantry) {
            break;
        }
        rest = rest[end..].trim_start();
    }
    chars::one_line(&chars::slice(rest, 0, 2 * most).replace("**", ""), most)
}

/// Keeps the first request that says what a conversation is about, and until there is one, the first of any kind.
pub fn offer_title(title: &mut Option<String>, request: &str) {
    let is_telling = |text: &str| !is_chatter(text.trim());
    if title.as_deref().is_none_or(|title| !is_telling(title) && is_telling(request)) {
        *title = Some(chars::one_line(request, TITLE_CHARS));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str =
        "$ make test\n=== RUN TestCart\n    cart_test.go:9: total 3 != 4\n--- FAIL: TestCart (0.1s)\n";

    #[test]
    fn orders_outrank_requests_logs_and_chatter() {
        let texts = ["wow, it works", &LOG.repeat(4), "why is the cart slow?", "Never touch vendor/."];
        assert!(texts.map(importance).is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn taking_an_order_back_is_an_order() {
        for text in ["can you revert that?", "Undo the rename.", "actually, move them"] {
            assert_eq!(importance(text), Importance::Order, "{text}");
        }
        assert_eq!(importance("did the revert work?"), Importance::Request);
    }

    #[test]
    fn an_order_survives_the_log_around_it() {
        let text =
            format!("{}It fails again. Do not change the public API.\n{}", LOG.repeat(40), LOG.repeat(40));
        let quoted = essence(&text, 200);
        assert!(quoted.contains("Do not change the public API.") && chars::count(&quoted) <= 200, "{quoted}");
    }

    #[test]
    fn a_pasted_log_keeps_its_end() {
        let setup: String = (0..200).map(|step| format!("[setup] step_{step}=done\n")).collect();
        let quoted = essence(&format!("The totals are off:\n{setup}{{\n  \"total\": 90\n}}\n"), 300);
        assert!(quoted.contains("step_0=") && quoted.ends_with("\"total\": 90\n}"), "{quoted}");
    }

    #[test]
    fn a_reply_is_quoted_from_where_it_says_something() {
        let reply = "Perfect! All tests pass.\n\n## Summary\n\nThe cart now **rounds** once.";
        assert_eq!(substance(reply, 80), "The cart now rounds once.");
        assert_eq!(substance("Done.", 80), "Done.");
    }
}
