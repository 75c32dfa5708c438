//! Orders passages for a query: BM25 over all that are in scope, then the best again with their neighbouring turns.

mod lookup;
mod neighbours;

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, HashSet};

use super::reader::{Reader, Scope, Slot};
use super::schema::Column;
use super::{Filter, Result};
use crate::model::{DocId, Kind};
use crate::text::analyser::Analyser;
use crate::text::analyser::matches::Sought;
use crate::text::analyser::query::Query;
pub use lookup::Correction;
use lookup::Evidence;

const K1: f32 = 1.2;
const B: f32 = 0.4;
/// BM25 counts a passage as at least this many terms long, so that very short ones get no extra boost.
const FEWEST_TERMS: f32 = 60.0;
/// A fixed stand-in for BM25's average length, so that what else is stored never shifts a score.
const TYPICAL_TERMS: f32 = 160.0;
/// How many passages are scored again with their neighbours, at least.
const SHORTLIST: usize = 100;
/// The scores of this many passages fit the processor's cache. Allocating a score for every passage is slow.
const SCORED_AT_ONCE: Slot = 1 << 14;
/// The greatest weight that a kind has.
const SPOKEN_WEIGHT: f32 = 1.3;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Ranked {
    pub doc_id: DocId,
    pub offset: usize,
    pub score: f32,
}

#[derive(Debug, Default)]
pub(super) struct Ranking {
    /// Best first. No two have the same text.
    pub passages: Vec<Ranked>,
    /// The terms that were found, each weighted by how rare it is.
    pub sought: Vec<Sought>,
    pub corrections: Vec<Correction>,
}

struct Clues<'a> {
    words: &'a [Evidence],
    /// The passages from the period that the query names.
    dated: Option<&'a Evidence>,
    scope: &'a Scope,
}

impl Reader {
    pub(super) fn rank(
        &self,
        query: &Query,
        filter: &Filter,
        most: usize,
        analyser: &mut Analyser,
    ) -> Result<Ranking> {
        let scope = self.scope(filter)?;
        let (evidence, corrections) = lookup::gather(self, query, &scope, analyser)?;
        let dated = query.period.map(|period| lookup::dated(self, period, &scope));
        let clues = Clues { words: &evidence, dated: dated.as_ref(), scope: &scope };
        let shortlist = self.shortlist(&clues, most.max(SHORTLIST));
        let rescored = neighbours::rescore(self, &shortlist, &clues, query.is_sentence)?;
        let passages = self.best_distinct(rescored, most).into_iter().map(|(slot, score)| Ranked {
            doc_id: DocId(self.value(slot, Column::DocId)),
            offset: self.value(slot, Column::Offset) as usize,
            score,
        });
        let sought = evidence.into_iter().map(|Evidence { terms, weight, .. }| Sought { terms, weight });
        Ok(Ranking { passages: passages.collect(), sought: sought.collect(), corrections })
    }

    /// The best passages by their own words, date and kind.
    fn shortlist(&self, clues: &Clues, most: usize) -> Vec<(Slot, f32)> {
        let best_near = |rank| {
            let (mut matched, floor) = self.matches(clues, rank);
            matched.iter_mut().for_each(|(slot, score)| *score = self.adjusted(*slot, *score, clues));
            (self.best_distinct(matched, most), floor)
        };
        // Looking up each match's kind is the slowest step, so first skip matches that score too low for their kind
        // to matter.
        let (best, floor) = best_near(clues.dated.is_none().then_some(most.saturating_mul(4)));
        let is_certain =
            best.len() == most && best.last().is_some_and(|(_, score)| *score > floor * SPOKEN_WEIGHT);
        if floor == 0.0 || is_certain { best } else { best_near(None).0 }
    }

    /// The passages whose words score above a floor, and that floor. It is two thirds of the score that comes next
    /// after the best `rank` scores, or 0 if there is none.
    fn matches(&self, clues: &Clues, rank: Option<usize>) -> (Vec<(Slot, f32)>, f32) {
        let (mut matched, mut best, mut next_best, mut floor) = (Vec::new(), BinaryHeap::new(), 0.0, 0.0);
        let mut scores = vec![0.0; SCORED_AT_ONCE as usize];
        let mut unscored: Vec<&[_]> = clues.words.iter().map(|found| &found.postings[..]).collect();
        for first in (0..clues.scope.allowed.len() as Slot).step_by(scores.len()) {
            for (found, rest) in clues.words.iter().zip(&mut unscored) {
                let batch = rest.iter().take_while(|(slot, _)| *slot < first + SCORED_AT_ONCE).count();
                let postings;
                (postings, *rest) = rest.split_at(batch);
                self.with_lengths(postings, |slot, count, length| {
                    scores[(slot - first) as usize] += found.weight * saturated(count as f32, length);
                });
            }
            for (slot, score) in (first..).zip(scores.iter_mut().map(std::mem::take)) {
                if score <= floor {
                    continue;
                }
                matched.push((slot, score));
                if let Some(rank) = rank.filter(|_| score > next_best) {
                    // Floats that are not negative sort as their bits do.
                    best.push(Reverse(score.to_bits()));
                    if best.len() > rank {
                        next_best = best.pop().map_or(0.0, |Reverse(bits)| f32::from_bits(bits));
                        floor = next_best / 1.5;
                    }
                }
            }
        }
        matched.retain(|(_, score)| *score > floor);
        (matched, floor)
    }

    /// The score of a passage's words, with its date and its kind taken into account.
    fn adjusted(&self, slot: Slot, score: f32, clues: &Clues) -> f32 {
        (score + clues.dated.map_or(0.0, |dated| dated.weight * dated.count_in(slot)))
            * self.kind_weight(slot)
    }

    /// What people and agents said counts for more than what tools printed.
    fn kind_weight(&self, slot: Slot) -> f32 {
        const WEIGHTS: [(Kind, f32); 4] = [
            (Kind::User, SPOKEN_WEIGHT),
            (Kind::Assistant, SPOKEN_WEIGHT),
            (Kind::Summary, 1.15),
            (Kind::ToolCall, 0.9),
        ];
        let kinds = self.kinds(slot);
        WEIGHTS.iter().find(|(kind, _)| kinds.has(*kind)).map_or(1.0, |(_, weight)| *weight)
    }

    /// The best passages, one of each text. Among equals the newer record wins, then the earlier offset.
    fn best_distinct(&self, mut scored: Vec<(Slot, f32)>, most: usize) -> Vec<(Slot, f32)> {
        let place = |slot| (Reverse(self.value(slot, Column::DocId)), self.value(slot, Column::Offset));
        let order = |a: &(Slot, f32), b: &(Slot, f32)| -> Ordering {
            b.1.total_cmp(&a.1).then_with(|| place(a.0).cmp(&place(b.0)))
        };
        let (mut best, mut seen) = (Vec::new(), HashSet::new());
        let (mut rest, mut batch) = (scored.as_mut_slice(), most.max(1));
        while best.len() < most && !rest.is_empty() {
            batch = batch.saturating_mul(4).min(rest.len());
            rest.select_nth_unstable_by(batch - 1, order);
            let next;
            (next, rest) = rest.split_at_mut(batch);
            next.sort_unstable_by(order);
            best.extend(next.iter().filter(|(slot, _)| seen.insert(self.value(*slot, Column::Digest))));
        }
        best.truncate(most);
        best
    }
}

/// BM25's weight for a term that occurs `count` times among `length`.
fn saturated(count: f32, length: f32) -> f32 {
    count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * length.max(FEWEST_TERMS) / TYPICAL_TERMS))
}
