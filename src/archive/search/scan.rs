//! Scanning the originals for an exact text or a regular expression, newest first.

use std::collections::HashSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use regex::{Regex, RegexBuilder};
use serde::Serialize;

use super::hit::Source;
use super::scope::Scope;
use super::{Answer, Mode, Request};
use crate::model::{DocId, Key, Time};
use crate::projections::Snapshot;
use crate::projections::search::{Match, Piece, Reader, Searchable};
use crate::text::analyser::matches::Mark;
use crate::text::{chars, passages};

/// The longest query. Compiling takes about 100 bytes of memory per byte, and more would exceed the regex crate's
/// limit.
const MOST_PATTERN_BYTES: usize = 400_000;
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// The clock is read between blocks of this size. A match may reach a quarter of one past its block.
const BLOCK_BYTES: usize = 128 << 10;

/// How far a scan got.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Scan {
    /// How many records it read to their end, of `total`.
    pub scanned: usize,
    pub total: usize,
    pub timed_out: bool,
    /// The time of the last record that it opened.
    pub reached: Option<Time>,
}

/// `None` for a search by words.
pub(super) fn pattern(request: &Request) -> Result<Option<Regex>> {
    const TOO_LONG: &str = "the query is too long; search for a part of it";
    let source = match request.mode {
        Mode::Words => return Ok(None),
        Mode::Exact => regex::escape(&request.query),
        Mode::Regex => request.query.clone(),
    };
    ensure!(request.query.len() <= MOST_PATTERN_BYTES, TOO_LONG);
    let pattern = RegexBuilder::new(&source).multi_line(true).crlf(true).build();
    if request.mode == Mode::Exact && pattern.is_err() {
        bail!(TOO_LONG);
    }
    pattern
        .map(Some)
        .context("the query is not a valid regular expression; an exact search takes it as it stands")
}

pub(super) fn scan(
    snapshot: &Snapshot,
    index: &Reader,
    pattern: &Regex,
    scope: &Scope,
    limit: usize,
) -> Result<Answer> {
    Ok(scan_until(
        snapshot,
        &index.records(&scope.filter)?,
        pattern,
        scope,
        limit,
        Instant::now() + TIME_LIMIT,
    ))
}

fn scan_until(
    snapshot: &Snapshot,
    records: &[DocId],
    pattern: &Regex,
    scope: &Scope,
    limit: usize,
    deadline: Instant,
) -> Answer {
    let mut scanner = Scanner { pattern, deadline, wanted: limit, seen: HashSet::new(), timed_out: false };
    let (mut hits, mut scan) = (Vec::new(), Scan { total: records.len(), ..Scan::default() });
    for doc_id in records {
        if scanner.must_stop() {
            break;
        }
        if let Some(view) = scope.open(snapshot, *doc_id) {
            let entry = Searchable::of(&view);
            let parts = entry.parts.iter().filter(|part| scope.filter.allows_kinds(entry.kinds_of(part)));
            let found: Vec<_> = parts.flat_map(|part| scanner.matches(*doc_id, part)).collect();
            if !found.is_empty() {
                let source = Source::of(&view);
                hits.extend(found.into_iter().map(|found| source.hit(found)));
            }
            scan.reached = Some(view.time);
        }
        scan.scanned += usize::from(!scanner.timed_out);
    }
    Answer { hits, scan: Some(Scan { timed_out: scanner.timed_out, ..scan }), ..Answer::default() }
}

struct Scanner<'a> {
    pattern: &'a Regex,
    deadline: Instant,
    wanted: usize,
    seen: HashSet<Key>,
    timed_out: bool,
}

impl Scanner<'_> {
    fn must_stop(&mut self) -> bool {
        self.timed_out = self.wanted > 0 && Instant::now() >= self.deadline;
        self.wanted == 0 || self.timed_out
    }

    /// A passage around each match that an earlier passage does not hold.
    fn matches(&mut self, doc_id: DocId, part: &Piece) -> Vec<Match> {
        let mut found = Vec::new();
        let (mut from, mut counted_bytes, mut counted_chars) = (0, 0, part.offset);
        while let Some(bytes) = self.next_match(part.text, from) {
            let shown = passages::around(part.text, bytes.clone(), passages::MAX_CHARS);
            let text = &part.text[shown.clone()];
            let marks = self.marks(part.text, bytes.clone(), &shown);
            counted_chars += chars::count(&part.text[counted_bytes..bytes.start]);
            counted_bytes = bytes.start;
            from = boundary(part.text, shown.start + marks.last().map_or(0, |mark| mark.bytes.end))
                .max(bytes.end);
            if self.seen.insert(Key::of(text.trim())) {
                let offset = counted_chars - chars::count(&part.text[shown.start..bytes.start]);
                found.push(Match {
                    doc_id,
                    kind: part.kind,
                    offset,
                    text: text.to_owned(),
                    marks,
                    focus: counted_chars,
                });
                self.wanted -= 1;
            }
            if bytes.is_empty() {
                from = boundary(part.text, shown.end.max(from + 1));
            }
        }
        found
    }

    /// The first match, and those after it that lie wholly in what is shown.
    fn marks(&self, text: &str, first: Range<usize>, shown: &Range<usize>) -> Vec<Mark> {
        let near = &text[..boundary(text, shown.end + 1)];
        let next = |last: &Range<usize>| {
            let found = self.pattern.find_at(near, last.end.min(near.len()))?;
            (!found.is_empty() && found.end() <= shown.end).then(|| found.range())
        };
        let mark = |bytes: Range<usize>| Mark {
            bytes: bytes.start - shown.start..bytes.end.min(shown.end) - shown.start,
            sought: 0,
            weight: 1.0,
        };
        std::iter::successors(Some(first), next).map(mark).collect()
    }

    fn next_match(&mut self, text: &str, mut from: usize) -> Option<Range<usize>> {
        while from < text.len() && !self.must_stop() {
            let block_end = boundary(text, from + BLOCK_BYTES);
            let within = &text[..boundary(text, block_end + BLOCK_BYTES / 4)];
            match self.pattern.find_at(within, from) {
                Some(found) if found.start() < block_end => return Some(found.range()),
                _ => from = block_end,
            }
        }
        None
    }
}

/// The first place between characters at or after this byte.
fn boundary(text: &str, byte: usize) -> usize {
    (byte..text.len()).find(|byte| text.is_char_boundary(*byte)).unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Kind;

    fn scanned(pattern: &str, text: &str, time: Duration) -> (Vec<Match>, bool) {
        let pattern = &Regex::new(pattern).unwrap();
        let mut scanner = Scanner {
            pattern,
            deadline: Instant::now() + time,
            wanted: 9,
            seen: HashSet::new(),
            timed_out: false,
        };
        (scanner.matches(DocId(1), &Piece { kind: Kind::Document, offset: 0, text }), scanner.timed_out)
    }

    #[test]
    fn a_match_across_two_blocks_is_found_once() {
        let text = format!("{} needle{} needle, needle", "é".repeat(BLOCK_BYTES / 2 - 2), " x".repeat(2000));
        let (found, _) = scanned("needle", &text, Duration::from_secs(600));
        assert_eq!(found.iter().map(|found| found.marks.len()).collect::<Vec<_>>(), [1, 2]);
        for found in found {
            assert_eq!(chars::slice(&text, found.offset, chars::count(&found.text)), found.text);
            assert_eq!(chars::slice(&text, found.focus, 6), "needle");
        }
    }

    #[test]
    fn a_scan_ends_at_its_deadline_and_on_empty_matches() {
        assert!(matches!(scanned("a", "a", Duration::ZERO), (found, true) if found.is_empty()));
        assert_eq!(scanned("z*", "展展", Duration::from_secs(600)).0.len(), 1);
    }
}
