//! A packet's outline: summaries where they are written, and digests for the rest.

use std::collections::BTreeMap;

use super::requests::{Place, Requests};
use super::sections::{HEADING_CHARS, LEAST_QUOTE_CHARS, block, fitted_block};
use crate::archive::outline::DIGEST_CHARS;
use crate::model::RecordNo;
use crate::projections::Snapshot;
use crate::projections::digest::digest;
use crate::projections::history::History;
use crate::projections::summary_tree::Node;
use crate::summarizer::summary_text;
use crate::text::chars;

/// Neighbouring digests are joined while each would get fewer characters than this.
const USEFUL_DIGEST_CHARS: usize = 700;

/// One entry of an outline.
#[derive(Clone)]
pub struct Topic<'a> {
    pub part: usize,
    pub node: &'a Node,
    pub summary: Option<String>,
    /// The first record covered. It is after the node's start if the host's summary covers the earlier records.
    from: RecordNo,
    /// The last record covered. It is after the node's end if later topics were joined to this one.
    to: RecordNo,
    leaves: usize,
}

impl<'a> Topic<'a> {
    pub fn new(snapshot: &Snapshot, history: &History, part: usize, node: &'a Node) -> Self {
        let tree = &history.parts[part].tree;
        let summary = tree.current_summary(node).and_then(|entry| summary_text(snapshot, entry));
        let before = |record| tree.layers[0].partition_point(|leaf| leaf.from < record);
        Self {
            part,
            node,
            summary,
            from: node.from,
            to: node.to,
            leaves: before(node.to + 1) - before(node.from),
        }
    }

    /// Trims the topic to the records after `told`, or returns `None` if none remain. A written summary stays whole.
    pub(super) fn after(self, told: Place) -> Option<Self> {
        match self.summary {
            None if (self.part, self.to) <= told => None,
            None if self.part == told.0 => Some(Self { from: self.from.max(told.1 + 1), ..self }),
            _ => Some(self),
        }
    }

    /// The characters that it could use. A digest of more leaves has more to say.
    pub fn wish(&self) -> usize {
        HEADING_CHARS + self.summary.as_deref().map_or(DIGEST_CHARS * self.leaves.isqrt(), chars::count)
    }

    fn render(&self, history: &History, requests: &Requests, most: usize) -> Option<String> {
        let (part, from, to) = (&history.parts[self.part], self.from, self.to);
        let place = history.place(self.part, &format!("records {from}-{to}"));
        let node = if (from, to) == (self.node.from, self.node.to) {
            format!(" (node={})", self.node.id())
        } else {
            String::new()
        };
        if let Some(summary) = &self.summary {
            return fitted_block(&format!("{place}, summary{node}"), summary, most);
        }
        let heading = format!("{place}, digest{node}");
        let observations =
            &part.observations[part.observations.partition_point(|(record, _)| *record < from)..];
        let observations = &observations[..observations.partition_point(|(record, _)| *record <= to)];
        let room = most.saturating_sub(chars::count(&heading) + 12);
        let is_quoted = |record| requests.is_quoted((self.part, record));
        let text = digest(observations, &part.tree.conversation.folder, room, &is_quoted);
        // Nothing was said in it, or all of that stands elsewhere in the packet.
        fitted_block(&heading, &text, most).filter(|_| !text.is_empty())
    }
}

/// Joins neighbours until each has room: digests first, and summaries only if they could not be quoted at all.
fn joined<'a>(topics: &[Topic<'a>], room: usize) -> Vec<Topic<'a>> {
    let mut topics = topics.to_vec();
    loop {
        let share = room / topics.len().max(1);
        let is_cramped = share < HEADING_CHARS + LEAST_QUOTE_CHARS;
        let pairs = topics.windows(2).enumerate().filter(|(_, pair)| {
            // What lies between two topics may be told elsewhere.
            let is_gap = pair[1].from > pair[1].node.from;
            pair[0].part == pair[1].part && !is_gap
        });
        let costs = pairs.map(|(at, pair)| {
            (pair.iter().any(|topic| topic.summary.is_some()), pair[0].leaves + pair[1].leaves, at)
        });
        match costs.min() {
            Some((loses_summary, leaves, at))
                if is_cramped || (!loses_summary && share < USEFUL_DIGEST_CHARS) =>
            {
                let to = topics.remove(at + 1).to;
                topics[at] = Topic { summary: None, to, leaves, ..topics[at] };
            }
            // None can be joined, so the oldest goes.
            None if is_cramped && !topics.is_empty() => drop(topics.remove(0)),
            _ => return topics,
        }
    }
}

/// The topics in at most `most` characters. Short ones leave their room to the others.
pub fn outline(history: &History, topics: &[Topic], requests: &Requests, most: usize) -> String {
    let heading = block("OUTLINE (a summary is a model's words, a digest is excerpts)", "");
    let mut left = most.saturating_sub(chars::count(&heading) + 1);
    let topics = joined(topics, left);
    let mut order: Vec<usize> = (0..topics.len()).collect();
    order.sort_by_key(|index| topics[*index].wish());
    let mut rendered = BTreeMap::new();
    for (done, index) in order.iter().enumerate() {
        let text = topics[*index].render(history, requests, left / (order.len() - done)).unwrap_or_default();
        left -= chars::count(&text);
        rendered.insert(index, text);
    }
    if rendered.values().all(String::is_empty) {
        String::new()
    } else {
        format!("\n{heading}{}", rendered.into_values().collect::<String>())
    }
}
