//! Shares a preview's room between its head, its tail and the excerpts from the middle.

use super::edge::{Edge, Part};
use super::middle::{Masked, Middle, Urgency};
use super::{GAP_LINE, Request};
use crate::text::chars;

/// The most characters for head and tail together. The head gets about three quarters, unless the text is a failed
/// run.
pub const MOST: usize = 4000;

/// Head and tail, at whatever size the middle leaves them.
pub struct Edges<'a> {
    request: &'a Request<'a>,
    middle: &'a Middle<'a>,
    head: Edge<'a>,
    tail: Edge<'a>,
    most: usize,
}

impl<'a> Edges<'a> {
    pub fn new(request: &'a Request<'a>, middle: &'a Middle<'a>, most: usize) -> Self {
        let (head, tail) = (
            Edge::head(request, middle.prefix.as_ref(), most),
            Edge::tail(request, middle.prefix.as_ref(), most / 2),
        );
        Self { request, middle, head, tail, most }
    }

    /// The head, the excerpts and the tail that share `room`.
    pub fn around_middle(&self, masked: &Masked<'_>, room: usize) -> (Part, String, Part) {
        let full = self.cut(self.most, self.most / 4);
        let hidden = |(head, tail): &(Part, Part)| masked.range(head.cut..tail.cut);
        let urgency = self.middle.urgency();
        let least = self.most
            * match urgency {
                Urgency::Usual => 55,
                Urgency::Failed => 24,
                Urgency::FailedBeforeCleanUp => 6,
            }
            / 100;
        let spare = (room - least).saturating_sub(GAP_LINE);
        if full.0.cut == full.1.cut || self.middle.excerpts(hidden(&full), spare).is_empty() {
            return (full.0, String::new(), full.1);
        }
        let cut = |room: usize| match urgency {
            // When the edges shrink, the head gives up five characters for each one that the tail gives up.
            Urgency::Usual => self.cut(room, self.most / 4 - (self.most - room) / 6),
            // The tail gets more, since a failed run ends with its totals and starts with mere setup.
            Urgency::Failed => self.cut(room, (least * 3 / 4 + room.saturating_sub(least) / 3).min(room)),
            Urgency::FailedBeforeCleanUp => self.cut(room, room / 2),
        };
        let cut_beside = |excerpts: &str| cut((room - GAP_LINE - chars::count(excerpts)).min(self.most));
        // The edges shrink for the excerpts, which are then chosen again from what those edges really hide.
        let draft = self.middle.excerpts(hidden(&cut(least)), spare);
        let fewer = self.middle.excerpts(hidden(&cut_beside(&draft)), spare);
        let excerpts = if chars::count(&fewer) <= chars::count(&draft) { fewer } else { draft };
        let (head, tail) = cut_beside(&excerpts);
        (head, excerpts, tail)
    }

    fn cut(&self, room: usize, tail_room: usize) -> (Part, Part) {
        let end = self.request.text.len();
        let nothing = Part { text: String::new(), cut: end, tidied: false };
        if let Some(whole) = self.head.take_all(room) {
            return (whole, nothing);
        }
        if self.request.shape.is_numbered() {
            // The host would give a tail false line numbers.
            return (self.head.take_lines(room.min(self.most * 3 / 4), room), nothing);
        }
        let head = self.head.take(room - tail_room, end);
        // Leave at least one byte between head and tail. If they met, no gap marker would part them, and together
        // they could spell one of summa's markers.
        let tail = self.tail.take(tail_room, head.cut + 1);
        (head, tail)
    }
}
