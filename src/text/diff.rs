//! The differences between two lists of lines.

use std::time::{Duration, Instant};

use similar::DiffOp;
use similar::algorithms::{Capture, Compact, Replace, myers};

/// The time limit for one diff. Past it the diff is still correct, but may not be the shortest.
const MOST_TIME: Duration = Duration::from_millis(10);

/// This names one algorithm, since the crate's own `TextDiff` compiles all six, to a megabyte of code.
pub fn lines(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let mut found = Compact::new(Replace::new(Capture::new()), old, new);
    let deadline = Some(Instant::now() + MOST_TIME);
    let Ok(()) = myers::diff_deadline(&mut found, old, 0..old.len(), new, 0..new.len(), deadline);
    found.into_inner().into_inner().into_ops()
}
