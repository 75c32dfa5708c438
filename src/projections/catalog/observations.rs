//! The observations of neighbouring rows, stored as one value. A packet reads those of a whole conversation, and
//! finding and deciphering a value costs more than its bytes do.

use serde::{Deserialize, Serialize};

use crate::model::RecordNo;
use crate::projections::session_events::Observation;

const ROWS_PER_RUN: RecordNo = 32;

/// Ordered by record number.
#[derive(Default, Serialize, Deserialize)]
pub struct ObservationRun(pub Vec<(RecordNo, Observation)>);

impl ObservationRun {
    /// The number of the run in which a record belongs.
    pub fn number_for(record: RecordNo) -> u32 {
        record / ROWS_PER_RUN
    }

    /// Replaces what the run holds for the record, as when a row is imported that had left only its events.
    pub fn set(&mut self, record: RecordNo, observations: Vec<Observation>) {
        let earlier = self.0.partition_point(|(at, _)| *at < record)..self.end_of(record);
        self.0.splice(earlier, observations.into_iter().map(|observation| (record, observation)));
    }

    pub fn add(&mut self, record: RecordNo, observation: Observation) {
        self.0.insert(self.end_of(record), (record, observation));
    }

    fn end_of(&self, record: RecordNo) -> usize {
        self.0.partition_point(|(at, _)| *at <= record)
    }
}
