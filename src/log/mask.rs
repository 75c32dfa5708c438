//! What tombstones do to the records that they name.

use crate::model::{DocId, DropReason, Erasure, Meta, Record, Stub, Time, Tombstone};

/// The numbers as a tombstone holds them: inclusive ranges, in order.
pub fn ranges(numbers: impl IntoIterator<Item = DocId>) -> Vec<(DocId, DocId)> {
    merged(numbers.into_iter().map(|number| (number, number)).collect())
}

fn merged(mut ranges: Vec<(DocId, DocId)>) -> Vec<(DocId, DocId)> {
    ranges.sort_unstable();
    ranges.dedup_by(|next, kept| {
        let joins = next.0.0 <= kept.1.0.saturating_add(1);
        if joins {
            kept.1 = kept.1.max(next.1);
        }
        joins
    });
    ranges
}

/// The erasures that tombstones without a done marker ask for, each with the record numbers that it covers.
#[derive(Default)]
pub struct Mask {
    /// In order of precedence: forgotten, then replaced, then expired.
    orders: Vec<(Erasure, Vec<(DocId, DocId)>)>,
}

impl Mask {
    pub fn new(tombstones: &[(DocId, Tombstone)]) -> Self {
        let named = |erasure| {
            let ordering = tombstones.iter().filter(|(_, tombstone)| tombstone.erasure == erasure);
            // A tombstone cannot erase records that are newer than itself.
            let ranges = ordering.flat_map(|(own, tombstone)| {
                tombstone.numbers.iter().map(move |&(from, to)| (from, to.min(*own)))
            });
            (erasure, merged(ranges.filter(|(from, to)| from <= to).collect()))
        };
        let erasures =
            [Erasure::Forget, Erasure::Drop(DropReason::Replaced), Erasure::Drop(DropReason::Expired)];
        Self { orders: erasures.map(named).into() }
    }

    /// The erasure of highest precedence that covers any number from `first` to `last`.
    pub fn order(&self, first: u64, last: u64) -> Option<Erasure> {
        let touches = |ranges: &[(DocId, DocId)]| {
            ranges.get(ranges.partition_point(|(_, to)| to.0 < first)).is_some_and(|(from, _)| from.0 <= last)
        };
        self.orders.iter().find(|(_, ranges)| touches(ranges)).map(|(erasure, _)| *erasure)
    }

    /// What stands at `number`, given what its segment holds. Forgetting a damaged record leaves a sound stub.
    pub fn apply(&self, number: u64, stored: Option<Record>) -> Option<Record> {
        let Some(erasure) = self.order(number, number) else { return stored };
        let stub = match (erasure, stored.as_ref().map(|record| &record.meta)) {
            (_, Some(Meta::Tombstone(_) | Meta::ErasureDone(_))) => return stored,
            (Erasure::Forget, Some(Meta::Row(row))) => Stub::ErasedRow(row.place),
            (Erasure::Forget, Some(Meta::Stub(Stub::ErasedRow(place) | Stub::SkippedRow(place)))) => {
                Stub::ErasedRow(*place)
            }
            (Erasure::Forget, Some(Meta::Stub(Stub::WithheldRow(_)))) => return stored,
            (Erasure::Forget, _) => Stub::Erased,
            (Erasure::Drop(reason), Some(Meta::Document(document))) => {
                Stub::Dropped(document.clone(), reason)
            }
            (Erasure::Drop(_), _) => return stored,
        };
        let time = stored.map_or(Time::default(), |record| record.time);
        Some(Record { number: DocId(number), time, meta: Meta::Stub(stub), payload: Vec::new() })
    }
}
