//! What each call quotes from earlier text. If none of that text is in view any more, the agent has to read it back.

use std::collections::HashMap;

use serde_json::Value;

use super::recording::Recording;
use crate::model::{Action, Kind, Part, ToolCall};

const LEAST_NAME_CHARS: usize = 6;
const LEAST_LINE_CHARS: usize = 16;

/// The names and lines that calls quote, each known by its index.
#[derive(Default)]
pub struct Quotes {
    indexes: HashMap<String, usize>,
    /// For each quote, the blocks that hold it, oldest first.
    holders: Vec<Vec<Holder>>,
    /// For each step, what the calls in its answer quote.
    needs: Vec<Vec<Need>>,
}

#[derive(Clone, Copy)]
pub struct Holder {
    pub block: usize,
    /// How many characters a preview of the block needs in order to show the quote.
    pub depth: usize,
}

#[derive(Clone, Copy)]
struct Need {
    quote: usize,
    /// How many blocks held the quote at that step.
    holders: usize,
}

impl Quotes {
    pub fn find(recording: &Recording) -> Self {
        let mut quotes = Self::default();
        let wanted: Vec<_> =
            (0..recording.steps.len()).map(|step| quotes.wanted_by(recording, step)).collect();
        let mut last_summary = 0;
        for (step, mut wanted) in recording.steps.iter().zip(wanted) {
            let summary = step.compaction.map(|compaction| compaction.summary);
            step.added.clone().chain(summary).for_each(|block| quotes.note_holder(recording, block));
            last_summary = summary.unwrap_or(last_summary);
            // Quotes found only before the host's last summary need no read-back: the recorded agent managed without
            // them.
            wanted.retain(|(_, quote)| {
                quotes.holders[*quote].last().is_some_and(|last| last.block >= last_summary)
            });
            // Edits and rare quotes come first, since the text that is read back for them often holds the rest.
            wanted.sort_unstable_by_key(|(is_edit, quote)| (!is_edit, quotes.holders[*quote].len(), *quote));
            wanted.dedup();
            let needs = wanted.iter().map(|&(_, quote)| Need { quote, holders: quotes.holders[quote].len() });
            quotes.needs.push(needs.collect());
        }
        quotes
    }

    /// Each quote in the answer to a step, with the blocks that held it.
    pub fn needed_at(&self, step: usize) -> impl Iterator<Item = (usize, &[Holder])> {
        let needs = self.needs.get(step).into_iter().flatten();
        needs.map(|need| (need.quote, &self.holders[need.quote][..need.holders]))
    }

    /// The quotes that a text holds.
    pub fn held_by<'a>(&'a self, text: &'a str) -> impl Iterator<Item = usize> + 'a {
        names(text).chain(lines(text)).filter_map(|(_, found)| self.indexes.get(found).copied())
    }

    fn wanted_by(&mut self, recording: &Recording, step: usize) -> Vec<(bool, usize)> {
        let mut wanted = Vec::new();
        for call in recording.answer_to(step).filter_map(|block| recording.call_of(block)) {
            let (arguments, replaced) =
                (&call.text[call.text.find('\n').unwrap_or(call.text.len())..], replaced_text(call));
            let is_field = |start: usize, name: &str| {
                let (before, after) = (&arguments[..start], &arguments[start + name.len()..]);
                (before.ends_with('\n') && after.starts_with(": ")) || after.starts_with("\":")
            };
            let names = names(arguments).filter(|(start, name)| !is_field(*start, name));
            wanted.extend(names.map(|(_, name)| (false, self.index_of(name))));
            wanted.extend(lines(&replaced).map(|(_, line)| (true, self.index_of(line))));
        }
        wanted
    }

    fn index_of(&mut self, quote: &str) -> usize {
        self.indexes.get(quote).copied().unwrap_or_else(|| {
            self.indexes.insert(quote.to_owned(), self.holders.len());
            self.holders.push(Vec::new());
            self.holders.len() - 1
        })
    }

    fn note_holder(&mut self, recording: &Recording, block: usize) {
        let part: &Part = &recording.blocks[block].part;
        let is_file = recording.call_of(block).is_some_and(|call| matches!(call.action, Action::Read { .. }));
        let (text, shows_tail) = (part.text(), part.kind() == Kind::ToolResult && !is_file);
        for (start, found) in names(text).chain(lines(text)) {
            let Some(&quote) = self.indexes.get(found) else { continue };
            let end = start + found.len();
            // Three quarters of a command's preview are its head, and the rest is its tail.
            let depth = if shows_tail { (end * 4 / 3).min((text.len() - start) * 4) } else { end };
            match self.holders[quote].last_mut().filter(|last| last.block == block) {
                Some(last) => last.depth = last.depth.min(depth),
                None => self.holders[quote].push(Holder { block, depth }),
            }
        }
    }
}

/// Words that look like code, with their offsets: they have an underscore, a digit, an inner capital or a file ending.
fn names(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let bytes = text.as_bytes();
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    let mut at = 0;
    std::iter::from_fn(move || {
        while at < bytes.len() {
            let start = at;
            while at < bytes.len() && is_word(bytes[at]) {
                at += 1;
            }
            let (word, end) = (&bytes[start..at], at);
            at += 1;
            if word.len() < LEAST_NAME_CHARS || word[0].is_ascii_digit() || word[0] == b'-' {
                continue;
            }
            let after_dot = bytes[end..].strip_prefix(b".").unwrap_or_default();
            let ending = after_dot.iter().take_while(|byte| byte.is_ascii_lowercase()).count();
            let is_code = word.iter().any(|byte| byte.is_ascii_digit() || *byte == b'_')
                || word.windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
            let goes_on =
                after_dot.get(ending).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
            if (1..=4).contains(&ending) && !goes_on {
                at += ending;
                return Some((start, &text[start..at]));
            } else if is_code || ending > 0 {
                return Some((start, &text[start..end]));
            }
        }
        None
    })
}

/// Lines that are long enough to be recognised, with their offsets, and without a line number or a diff's sign.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split('\n').filter_map(move |line| {
        let indented = line.trim_start_matches(' ');
        let after_digits = indented.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let numbered =
            after_digits.strip_prefix(['→', '\t', ':', '|']).filter(|_| after_digits.len() < indented.len());
        let line = numbered.unwrap_or(line);
        let line = line.strip_prefix(['-', '+']).unwrap_or(line).trim();
        (line.len() >= LEAST_LINE_CHARS).then(|| (line.as_ptr().addr() - text.as_ptr().addr(), line))
    })
}

/// The text that an edit must quote exactly: its "old" argument, or a patch's context and removed lines.
fn replaced_text(call: &ToolCall) -> String {
    let mut replaced = Vec::new();
    let (is_patch, mut is_old) = (call.text.contains("\n*** ") || call.text.contains("\n@@"), false);
    for line in call.text.lines().filter(|_| matches!(call.action, Action::Change { .. })) {
        match line.split_once(": ").unwrap_or((line, "")) {
            ("old_string" | "old_str" | "oldText" | "oldString", value) => {
                is_old = true;
                replaced.push(value.to_owned());
            }
            (
                "new_string" | "new_str" | "newText" | "newString" | "replace_all" | "file_path" | "path",
                _,
            ) => is_old = false,
            ("edits", list) => {
                let edits: Vec<serde_json::Map<String, Value>> =
                    serde_json::from_str(list).unwrap_or_default();
                let olds = edits.iter().flatten().filter(|(field, _)| field.starts_with("old"));
                replaced.extend(olds.filter_map(|(_, value)| value.as_str().map(str::to_owned)));
            }
            _ if is_old => replaced.push(line.to_owned()),
            _ if is_patch => replaced.extend(line.strip_prefix([' ', '-']).map(str::to_owned)),
            _ => {}
        }
    }
    replaced.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found<'a>(all: impl Iterator<Item = (usize, &'a str)>) -> Vec<&'a str> {
        all.map(|(_, text)| text).collect()
    }

    #[test]
    fn only_words_that_look_like_code_are_names() {
        let text = "ordinary parseRow é read_all src/server.go 123456 sha256 a_b client.request(";
        assert_eq!(found(names(text)), ["parseRow", "read_all", "server.go", "sha256", "client"]);
    }

    #[test]
    fn a_line_is_the_same_in_a_listing_and_in_a_diff() {
        let text = "  12→\tlet total = a + b;\n-  let total = a + b; \nshort";
        assert_eq!(found(lines(text)), ["let total = a + b;"; 2]);
    }

    #[test]
    fn an_edit_quotes_only_what_it_replaces() {
        let replaced = |text: &str| {
            let action = Action::Change { edited: Vec::new(), created: Vec::new() };
            replaced_text(&ToolCall { text: text.into(), action, ..ToolCall::default() })
        };
        assert_eq!(replaced("Edit\nold_string: one\ntwo\nnew_string: three\nfour"), "one\ntwo");
        assert_eq!(replaced("edit\nedits: [{\"oldText\":\"one\",\"newText\":\"two\"}]"), "one");
        assert_eq!(replaced("patch\n*** Update File: a\n@@\n one\n-two\n+three"), "one\ntwo");
    }
}
