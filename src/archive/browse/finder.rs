//! Every match of a query within one text, for a page that marks and lists them.

use std::cmp::Reverse;
use std::ops::Range;

use anyhow::{Context, Result};
use regex::{Regex, RegexBuilder};

use crate::archive::search::{Mode, Request};
use crate::text::analyser::Analyser;
use crate::text::analyser::query::Query;

/// Matches on one line that are this close count as one place.
const PLACE_BYTES: usize = 160;
/// The length of git's short hashes. A hash of at least this length matches any longer one that it begins.
const SHORT_HASH: usize = 7;

pub enum Finder {
    Terms(Vec<String>),
    Pattern(Regex),
}

pub struct Found {
    pub bytes: Range<usize>,
    /// A bit for each term of the query that it matches.
    terms: u64,
}

impl Finder {
    pub fn new(request: &Request) -> Result<Self> {
        let source = match request.mode {
            Mode::Words => {
                let terms = Query::parse(&request.query, &mut Analyser::default()).terms;
                return Ok(Self::Terms(terms.into_iter().map(|term| term.text).collect()));
            }
            Mode::Exact => regex::escape(&request.query),
            Mode::Regex => request.query.clone(),
        };
        let pattern = RegexBuilder::new(&source).multi_line(true).crlf(true).build();
        pattern.map(Self::Pattern).context("the query is not a valid regular expression")
    }

    /// Returns the matches in text order, with overlapping ones merged.
    pub fn find(&self, text: &str) -> Vec<Found> {
        let mut found = Vec::new();
        match self {
            Self::Pattern(pattern) => {
                let matches = pattern.find_iter(text).filter(|one| !one.is_empty());
                found.extend(matches.map(|one| {
                    // A page opens where a match starts, and a line end has no place on it.
                    let visible = one.as_str().trim_start_matches(['\r', '\n']);
                    let start = if visible.is_empty() { one.start() } else { one.end() - visible.len() };
                    Found { bytes: start..one.end(), terms: 1 }
                }));
            }
            Self::Terms(sought) => Analyser::default().terms(text, &mut |term| {
                if let Some(index) = sought.iter().position(|one| is_same_term(one, term.text)) {
                    found.push(Found { bytes: term.bytes, terms: 1 << (index % 64) });
                }
            }),
        }
        found.sort_by_key(|one| one.bytes.start);
        // A name such as `retry_count` matches both whole and by its parts.
        found.dedup_by(|later, earlier| {
            let overlaps = later.bytes.start < earlier.bytes.end;
            if overlaps {
                earlier.bytes.end = earlier.bytes.end.max(later.bytes.end);
                earlier.terms |= later.terms;
            }
            overlaps
        });
        found
    }
}

fn is_same_term(sought: &str, term: &str) -> bool {
    let is_hash = |text: &str| text.len() >= SHORT_HASH && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    sought == term
        || (is_hash(sought) && is_hash(term) && (sought.starts_with(term) || term.starts_with(sought)))
}

/// The matches, grouped into places. Those with more of the query's terms come first, and equals keep their order.
pub fn places<'a>(text: &str, mut found: &'a [Found]) -> Vec<&'a [Found]> {
    let mut places = Vec::new();
    while let Some((first, rest)) = found.split_first() {
        let is_near = |next: &&Found| {
            next.bytes.start < first.bytes.start + PLACE_BYTES
                && !text[first.bytes.start..next.bytes.start].contains('\n')
        };
        let (place, later) = found.split_at(1 + rest.iter().take_while(is_near).count());
        places.push(place);
        found = later;
    }
    places.sort_by_cached_key(|place| {
        Reverse(place.iter().fold(0, |terms, one| terms | one.terms).count_ones())
    });
    places
}
