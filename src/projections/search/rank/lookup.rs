//! Finds the passages that hold each term of a query, or failing that, what the term probably meant.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

use super::super::Result;
use super::super::reader::{Postings, Reader, Scope, Slot};
use super::super::schema::Column;
use crate::model::Time;
use crate::text::analyser::Analyser;
use crate::text::analyser::dates::Period;
use crate::text::analyser::query::Query;

/// The length of git's short hashes.
const MIN_HASH_CHARS: usize = 7;
const MAX_CORRECTIONS: usize = 4;
/// A correction is a guess: beside words that were found as typed, it counts for less.
const GUESS_WEIGHT: f32 = 0.6;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Correction {
    pub typed: String,
    pub used: String,
}

pub(super) struct Evidence {
    /// The indexed terms that matched. There are several only for a corrected word or a hash.
    pub terms: Vec<String>,
    /// The term's weight in the query, times its rarity in the scope.
    pub weight: f32,
    pub postings: Postings,
}

impl Evidence {
    pub(super) fn count_in(&self, slot: Slot) -> f32 {
        let at = self.postings.binary_search_by_key(&slot, |(slot, _)| *slot);
        at.map_or(0.0, |at| self.postings[at].1 as f32)
    }

    fn new(terms: Vec<String>, weight: f32, postings: Postings, scope: &Scope) -> Self {
        let (all, holding) = (scope.count as f32, postings.len() as f32);
        Self { terms, weight: weight * (1.0 + (all - holding + 0.5) / (holding + 0.5)).ln(), postings }
    }
}

pub(super) fn gather(
    reader: &Reader,
    query: &Query,
    scope: &Scope,
    analyser: &mut Analyser,
) -> Result<(Vec<Evidence>, Vec<Correction>)> {
    let (mut evidence, mut missing) = (Vec::new(), Vec::new());
    for term in &query.terms {
        let (terms, postings) = if is_hash(&term.text) {
            hash_postings(reader, &term.text, scope)?
        } else {
            (vec![term.text.clone()], reader.postings(&term.text, scope)?)
        };
        if postings.is_empty() {
            missing.extend(term.spelling.as_deref().map(|typed| (typed, term.weight)));
        } else {
            evidence.push(Evidence::new(terms, term.weight, postings, scope));
        }
    }
    // Most short words are one letter from another word, so they are corrected only if no term was found at all.
    let shortest = if evidence.is_empty() { 4 } else { 6 };
    let mut corrections = Vec::new();
    for (typed, weight) in
        missing.into_iter().filter(|(typed, _)| (shortest..=30).contains(&typed.len())).take(MAX_CORRECTIONS)
    {
        let mut best: Option<(String, String, Vec<_>)> = None;
        for near in [one_edit_away, two_edits_away] {
            let guesses = near(reader, typed, analyser)?;
            for term in reader.known(&Vec::from_iter(guesses.keys().map(String::as_str)))? {
                let postings = reader.postings(term, scope)?;
                if postings.len() > best.as_ref().map_or(0, |(.., most)| most.len()) {
                    best = Some((term.to_owned(), guesses[term].clone(), postings));
                }
            }
            if best.is_some() {
                break;
            }
        }
        if let Some((term, used, postings)) =
            best.filter(|(term, ..)| query.terms.iter().all(|own| own.text != *term))
        {
            corrections.push(Correction { typed: typed.to_owned(), used });
            evidence.push(Evidence::new(vec![term], weight * GUESS_WEIGHT, postings, scope));
        }
    }
    Ok((evidence, corrections))
}

/// The passages from the period that a query names, in the form of one more term that they all hold.
pub(super) fn dated(reader: &Reader, period: Period, scope: &Scope) -> Evidence {
    let zone = Time::zone();
    let closeness = |slot| {
        let time = Timestamp::from_millisecond(reader.value(slot, Column::Time) as i64).ok()?;
        Some((slot, period.closeness(zone.to_datetime(time).date()))).filter(|(_, closeness)| *closeness > 0)
    };
    Evidence::new(Vec::new(), 1.0, scope.slots().filter_map(closeness).collect(), scope)
}

fn is_hash(term: &str) -> bool {
    let has = |test: fn(&u8) -> bool| term.as_bytes().iter().any(test);
    term.len() >= MIN_HASH_CHARS && !has(|byte| !byte.is_ascii_hexdigit()) && has(u8::is_ascii_digit)
}

/// A short hash finds the full one, and a full one the short.
fn hash_postings(reader: &Reader, hash: &str, scope: &Scope) -> Result<(Vec<String>, Postings)> {
    let mut forms = BTreeSet::from([hash.to_owned()]);
    forms.extend(reader.terms_from(hash, 1000)?.into_iter().filter(|term| term.len() >= 32 && is_hash(term)));
    forms.extend((MIN_HASH_CHARS..=12).filter(|_| hash.len() >= 32).map(|length| hash[..length].to_owned()));
    let mut counts = BTreeMap::new();
    for form in &forms {
        for (slot, count) in reader.postings(form, scope)? {
            *counts.entry(slot).or_default() += count;
        }
    }
    Ok((forms.into_iter().collect(), counts.into_iter().collect()))
}

/// Terms to try, each with a word that has it as its stem.
type Guesses = BTreeMap<String, String>;

fn one_edit_away(_: &Reader, typed: &str, analyser: &mut Analyser) -> Result<Guesses> {
    let mut words = Vec::new();
    for at in 0..=typed.len() {
        let (before, after) = typed.split_at(at);
        if let Some(rest) = after.get(2..) {
            words.push(format!("{before}{}{}{rest}", &after[1..2], &after[..1]));
        }
        words.extend(('a'..='z').map(|letter| format!("{before}{letter}{after}")));
        if let Some(rest) = after.get(1..) {
            words.push(format!("{before}{rest}"));
            words.extend(('a'..='z').map(|letter| format!("{before}{letter}{rest}")));
        }
    }
    // Of several words with one stem, the first is kept.
    Ok(words.into_iter().rev().map(|word| (analyser.stem(&word).to_owned(), word)).collect())
}

/// Finds indexed terms within two edits of the word's stem. Only long words are tried, and their first three letters
/// are assumed right.
fn two_edits_away(reader: &Reader, typed: &str, analyser: &mut Analyser) -> Result<Guesses> {
    let stem = analyser.stem(typed);
    if stem.len() < 8 {
        return Ok(Guesses::new());
    }
    let near = |term: &String| {
        term.len().abs_diff(stem.len()) <= 2
            && term.bytes().all(|byte| byte.is_ascii_lowercase())
            && edits(term, stem) <= 2
    };
    Ok(reader
        .terms_from(&typed[..3], usize::MAX)?
        .into_iter()
        .filter(near)
        .map(|term| (term.clone(), term))
        .collect())
}

/// The Levenshtein distance.
fn edits(from: &str, to: &str) -> usize {
    let mut row: Vec<usize> = (0..=to.len()).collect();
    for (done, a) in from.bytes().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], done + 1);
        for (at, b) in to.bytes().enumerate() {
            let cost = (diagonal + usize::from(a != b)).min(row[at] + 1).min(row[at + 1] + 1);
            diagonal = std::mem::replace(&mut row[at + 1], cost);
        }
    }
    row[to.len()]
}
