//! Picks what to show of a passage when there is no room for all of it.

use std::ops::Range;

use super::matches::{Mark, densest};
use crate::text::{chars, passages};

/// One or two stretches of the text, in order, with at most `room` characters between them.
pub fn excerpt(text: &str, marks: &[Mark], room: usize) -> Vec<Range<usize>> {
    let stretch = |marks: &[Mark], room: usize| {
        let (focus, weight) = densest(marks, room * 7 / 10).unwrap_or((0..0, 0.0));
        (passages::around(text, focus, room), weight)
    };
    let (whole, weight) = stretch(marks, room);
    if chars::count(text) <= room {
        return vec![whole];
    }
    let first_room = room * 6 / 10;
    let (first, _) = stretch(marks, first_room);
    let outside: Vec<_> = marks.iter().filter(|mark| !whole.contains(&mark.bytes.start)).cloned().collect();
    let (second, second_weight) = stretch(&outside, room - first_room);
    if second_weight <= weight / 2.0 || (second.start <= first.end && first.start <= second.end) {
        return vec![whole];
    }
    if first.start < second.start { vec![first, second] } else { vec![second, first] }
}
