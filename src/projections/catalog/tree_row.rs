//! The few bytes of each row that the summary tree needs, packed in runs so that a long conversation loads at once.

use super::types::{Entry, RowState};
use crate::model::{Kind, RecordNo};

pub(super) const RUN_ROWS: RecordNo = 256;
const ROW_BYTES: usize = 9;
const ERASED: u8 = 0x10;
const SKIPPED: u8 = 0x20;
const MAY_START: u8 = 0x40;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TreeRow {
    pub record: RecordNo,
    /// As in [`Entry`].
    pub chars: u32,
    /// The first record that holds a call which this row answers, or else this one.
    pub answers: RecordNo,
    /// The low four bits are the kind's place in [`Kind::ALL`], from 1, or 0 if the row is not shown. The rest are
    /// flags.
    bits: u8,
}

impl TreeRow {
    /// `None` for a row that is not shown.
    pub fn kind(&self) -> Option<Kind> {
        Kind::ALL.get(usize::from(self.bits & 0x0f).checked_sub(1)?).copied()
    }

    pub fn is_shown(&self) -> bool {
        self.bits & 0x0f != 0
    }

    pub fn is_erased(&self) -> bool {
        self.bits & ERASED != 0
    }

    pub fn is_skipped(&self) -> bool {
        self.bits & SKIPPED != 0
    }

    pub fn may_start(&self) -> bool {
        self.bits & MAY_START != 0
    }
}

/// The rows from record `first` on, packed. A row that was lost to damage is all zeros.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Run {
    first: RecordNo,
    bytes: Vec<u8>,
}

impl Run {
    pub fn set(&mut self, entry: &Entry) {
        let state = match entry.state {
            RowState::Shown(kind) => {
                Kind::ALL.iter().position(|known| *known == kind).map_or(0, |at| at as u8 + 1)
            }
            RowState::Erased => ERASED,
            RowState::Skipped => SKIPPED,
            _ => 0,
        };
        let back = entry.answers.map_or(0, |call| entry.record.saturating_sub(call));
        self.first = entry.record / RUN_ROWS * RUN_ROWS;
        let start = (entry.record - self.first) as usize * ROW_BYTES;
        self.bytes.resize(self.bytes.len().max(start + ROW_BYTES), 0);
        let row = &mut self.bytes[start..start + ROW_BYTES];
        row[..4].copy_from_slice(&entry.chars.to_le_bytes());
        row[4..8].copy_from_slice(&back.to_le_bytes());
        row[8] = state | if entry.may_start { MAY_START } else { 0 };
    }

    pub fn tree_rows(&self) -> impl Iterator<Item = TreeRow> {
        let rows = self.bytes.as_chunks::<ROW_BYTES>().0.iter().zip(self.first..=RecordNo::MAX);
        rows.filter(|(_, record)| *record > 0).map(|(&[a, b, c, d, e, f, g, h, bits], record)| TreeRow {
            record,
            chars: u32::from_le_bytes([a, b, c, d]),
            answers: record.saturating_sub(u32::from_le_bytes([e, f, g, h])),
            bits,
        })
    }
}
