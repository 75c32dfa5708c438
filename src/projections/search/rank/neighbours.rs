//! Lets a short turn borrow the words of the turns around it: "Lisbon" answers the question that came before.
//!
//! This happens at query time, so that no record's terms are ever stored with another record.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::super::Result;
use super::super::reader::{Reader, Slot};
use super::super::schema::{Column, Tag};
use super::{Clues, SHORTLIST, saturated};
use crate::model::{ConversationId, Kind};

/// How many records away a neighbour may lie, since hosts put bookkeeping rows between turns.
const REACH: i64 = 4;
/// Shortlisted turns this many records apart are probably on one topic.
const TOPIC_REACH: u64 = 10;

// What a term counts for when it stands in a nearby turn, nearest first.
const SHARES_BEFORE: [f32; 2] = [0.3, 0.15];
const SHARES_AFTER: [f32; 2] = [0.2, 0.1];
/// Replaces the share of the turn just before, if that turn ends in a question.
const QUESTION_SHARE: f32 = 0.6;
const TOPIC_SHARE: f32 = 0.04;

/// A passage with more terms than this supplies its own context, so it borrows and lends less.
const SHORT_TURN_TERMS: f32 = 70.0;
/// Rewards a passage for holding more of the query's terms, over one that repeats a few of them.
const COVERAGE_BONUS: f32 = 1.5;

/// Scores the shortlist again, with each turn's neighbours' words counted in part. With `admit_replies`, a turn
/// next to a shortlisted one competes too, though it may have none of the query's words.
pub(super) fn rescore(
    reader: &Reader,
    shortlist: &[(Slot, f32)],
    clues: &Clues,
    admit_replies: bool,
) -> Result<Vec<(Slot, f32)>> {
    let turns = Turns::around(reader, shortlist)?;
    let mut slots: BTreeSet<Slot> = shortlist.iter().map(|(slot, _)| *slot).collect();
    for (slot, _) in shortlist.iter().take(SHORTLIST) {
        for direction in [-1, 1] {
            slots.extend(
                turns.beside(*slot, direction).first().filter(|near| clues.scope.allowed[**near as usize]),
            );
        }
    }
    let leading: Vec<_> =
        shortlist.iter().take(SHORTLIST / 2).map(|(slot, _)| (*slot, place(reader, *slot))).collect();
    let sought: f32 = clues.words.iter().map(|found| found.weight).sum();
    let mut scored = Vec::new();
    for slot in slots {
        let matches_itself = clues.words.iter().any(|found| found.count_in(slot) > 0.0);
        if !(matches_itself || (admit_replies && turns.is_talk(slot))) {
            continue;
        }
        let mut before: Vec<_> = turns.beside(slot, -1).into_iter().zip(SHARES_BEFORE).collect();
        if let Some((_, share)) =
            before.first_mut().filter(|(near, _)| reader.value(*near, Column::Asks) == 1)
        {
            *share = QUESTION_SHARE;
        }
        let after = turns.beside(slot, 1).into_iter().zip(SHARES_AFTER);
        let (conversation, record) = place(reader, slot);
        let on_topic = leading.iter().filter(|(_, near)| {
            record > 0 && near.0 == conversation && (3..=TOPIC_REACH).contains(&near.1.abs_diff(record))
        });
        let lenders: Vec<_> =
            before.into_iter().chain(after).chain(on_topic.map(|(near, _)| (*near, TOPIC_SHARE))).collect();
        let length = reader.length(slot);
        let brevity = |length: f32| (SHORT_TURN_TERMS / length.max(1.0)).min(1.0);
        let (mut score, mut covered) = (0.0, 0.0);
        for found in clues.words {
            let holding = lenders.iter().filter(|(near, _)| found.count_in(*near) > 0.0);
            let borrowed: f32 = holding.map(|(near, share)| share * brevity(reader.length(*near))).sum();
            let count = found.count_in(slot) + brevity(length) * borrowed;
            score += found.weight * saturated(count, length);
            covered += found.weight * (count * 2.0).min(1.0);
        }
        scored.push((slot, reader.adjusted(slot, score, clues) * (1.0 + COVERAGE_BONUS * covered / sought)));
    }
    Ok(scored)
}

/// A row's conversation and record number.
type Place = (u64, u64);

fn place(reader: &Reader, slot: Slot) -> Place {
    (reader.value(slot, Column::Conversation), reader.value(slot, Column::Record))
}

struct Turns<'a> {
    reader: &'a Reader,
    slots: FxHashMap<Place, Slot>,
}

impl<'a> Turns<'a> {
    /// Finds the shortlist's neighbours, and theirs.
    fn around(reader: &'a Reader, shortlist: &[(Slot, f32)]) -> Result<Self> {
        let mut listed: BTreeMap<_, Vec<Place>> = BTreeMap::new();
        let places = shortlist.iter().map(|(slot, _)| place(reader, *slot));
        for place in places.filter(|(_, record)| *record > 0) {
            listed.entry(Tag::Conversation(ConversationId(place.0)).bytes()).or_default().push(place);
        }
        listed.values_mut().for_each(|places| places.sort_unstable());
        let reach = 2 * REACH.unsigned_abs();
        let mut slots = FxHashMap::default();
        reader.tagged(&listed, Column::Record, |slot, record, places| {
            // Keep the record if a shortlisted one is within reach. Testing the first that is not too early is enough.
            let first = places.get(places.partition_point(|(_, own)| own + reach < record));
            if let Some((conversation, _)) = first.filter(|(_, own)| record > 0 && *own <= record + reach) {
                let known = slots.entry((*conversation, record)).or_insert(slot);
                *known = std::cmp::max_by_key(*known, slot, |slot| reader.value(*slot, Column::DocId));
            }
        })?;
        Ok(Self { reader, slots })
    }

    /// The nearest two turns on one side, nearest first.
    fn beside(&self, slot: Slot, direction: i64) -> Vec<Slot> {
        let (conversation, record) = place(self.reader, slot);
        let near = (1..=REACH).filter_map(|distance| record.checked_add_signed(direction * distance));
        near.filter_map(|near| self.slots.get(&(conversation, near)).copied()).take(2).collect()
    }

    /// Whether the passage is something said. `System` counts, since an imported speaker with a name of their own
    /// gets that kind.
    fn is_talk(&self, slot: Slot) -> bool {
        [Kind::User, Kind::Assistant, Kind::System].iter().any(|kind| self.reader.kinds(slot).has(*kind))
    }
}
