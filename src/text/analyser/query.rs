//! Reads a query. It is plain text: no character is an operator, and none is an error.

use super::dates::Period;
use super::{Analyser, Role, fold};
use crate::text::chars;

const MAX_QUERY_CHARS: usize = 4000;
const MAX_TERMS: usize = 64;
const PART_WEIGHT: f32 = 0.6;
/// For two words of the query that a text may write as one: `code word` as `codeword` or `code_word`.
const JOINED_WEIGHT: f32 = 0.5;

const STOP_WORDS: &str = "a about after again all also am an and any are as at be because been before being both \
    but by can could d did didn do does doesn doing don during each for from had has have having he her here hers \
    him his how i if in into is isn it its just ll m many me might much my of on or our ours re s she should so \
    some such t than that the their theirs them then there these they this those to too us ve very was wasn we \
    were what when where which while who whom whose why will with would you your yours";

#[derive(Clone, Debug, PartialEq)]
pub struct QueryTerm {
    pub text: String,
    pub weight: f32,
    /// The word before stemming, if it may be retried as a typo.
    pub spelling: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub terms: Vec<QueryTerm>,
    /// What a text may hold literally, in lower case: each name, path or number of the query.
    pub names: Vec<String>,
    /// All of the query in lower case, without the punctuation around it.
    pub phrase: String,
    /// It reads as a question or a sentence, so its answer may have none of its words.
    pub is_sentence: bool,
    pub period: Option<Period>,
}

impl Query {
    pub fn parse(text: &str, analyser: &mut Analyser) -> Self {
        let text = chars::slice(text, 0, MAX_QUERY_CHARS);
        let mut found = Vec::new();
        analyser.terms(text, &mut |term| {
            if term.role != Role::Character {
                let mut spelling = String::new();
                fold(&text[term.bytes.clone()], &mut spelling);
                found.push((term.text.to_owned(), spelling, term.role, term.bytes));
            }
        });
        let is_stop_word = |word: &str| STOP_WORDS.split(' ').any(|stop| stop == word);
        let is_filler = |spelling: &str, role: Role| match role {
            Role::Word => is_stop_word(spelling),
            // `it's` and `Ann's` say no more than their words do.
            Role::Pair => spelling.contains(['\'', '’']),
            _ => false,
        };
        let only_filler = found.iter().all(|(_, spelling, role, _)| is_filler(spelling, *role));
        let all = found.len();
        found.retain(|(_, spelling, role, _)| only_filler || !is_filler(spelling, *role));

        let mut query = Self {
            phrase: bare(text).to_ascii_lowercase(),
            is_sentence: found.len() < all && text.split_whitespace().count() >= 4,
            period: Period::named_in(text),
            ..Self::default()
        };
        for (term, spelling, role, _) in &found {
            let is_word = matches!(role, Role::Word | Role::Part) && is_letters(spelling);
            let weight = if *role == Role::Part { PART_WEIGHT } else { 1.0 };
            query.add(term, weight, is_word.then(|| spelling.clone()));
        }
        for pair in found.windows(2) {
            let [(_, left, Role::Word, before), (_, right, Role::Word, after)] = pair else { continue };
            if is_letters(left) && is_letters(right) && text.get(before.end..after.start) == Some(" ") {
                query.add(analyser.stem(&format!("{left}{right}")), JOINED_WEIGHT, None);
            }
        }
        query.names = text
            .split_whitespace()
            .map(bare)
            .filter(|word| is_name(word))
            .map(str::to_ascii_lowercase)
            .collect();
        query.names.truncate(MAX_TERMS);
        query
    }

    fn add(&mut self, text: &str, weight: f32, spelling: Option<String>) {
        if let Some(known) = self.terms.iter_mut().find(|known| known.text == text) {
            known.weight = known.weight.max(weight);
        } else if self.terms.len() < MAX_TERMS {
            self.terms.push(QueryTerm { text: text.to_owned(), weight, spelling });
        }
    }
}

fn is_letters(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// Without the quotes and sentence punctuation around it.
fn bare(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_whitespace() || "\"'`“‘(".contains(c))
        .trim_end_matches(|c: char| c.is_whitespace() || "\"'`”’().,;:?!？。".contains(c))
}

/// Written in a way that prose is not: with inner capitals or with punctuation.
fn is_name(word: &str) -> bool {
    let has_punctuation = word.contains(|c: char| c.is_ascii_punctuation() && c != '\'');
    let is_camel =
        word.as_bytes().windows(2).any(|two| two[0].is_ascii_lowercase() && two[1].is_ascii_uppercase());
    word.contains(char::is_alphanumeric) && (has_punctuation || is_camel)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> Vec<String> {
        Query::parse(text, &mut Analyser::default()).terms.into_iter().map(|term| term.text).collect()
    }

    #[test]
    fn stop_words_go_unless_nothing_else_is_left() {
        assert_eq!(terms("what was Ann's code word?"), ["ann", "code", "word", "codeword"]);
        assert_eq!(terms("it's"), ["it", "s"]);
        assert!(terms("\" * -").is_empty());
    }

    #[test]
    fn a_two_character_word_is_one_term() {
        assert_eq!(terms("部署"), ["部署"]);
        assert_eq!(terms("包"), ["包"]);
    }

    #[test]
    fn names_keep_their_form() {
        let query = Query::parse("is `src/Main.rs` in myProxy, or not?", &mut Analyser::default());
        assert_eq!(query.names, ["src/main.rs", "myproxy"]);
    }
}
