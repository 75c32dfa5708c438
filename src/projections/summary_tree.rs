//! A conversation as layers of spans, computed from its rows and the summaries written so far.
//!
//! Written spans are fixed: the tree adopts them, and cuts only the stretches between them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};

use anyhow::Result;

use super::catalog::{Catalog, Conversation, SummaryEntry, TreeRow};
use crate::config::Settings;
use crate::model::RecordNo;

/// A node with fewer characters needs no summary, which would be no shorter than its text.
const BRIEF_CHARS: u64 = 500;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub leaf_chars: u64,
    pub fan_out: usize,
}

impl From<&Settings> for Shape {
    fn from(settings: &Settings) -> Self {
        Self { leaf_chars: settings.leaf_chars, fan_out: settings.fan_out }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub level: u8,
    pub from: RecordNo,
    pub to: RecordNo,
    /// The characters that the model saw in its records, leaving out abandoned ones.
    pub chars: u64,
    pub state: NodeState,
    /// Its children's places in the layer below.
    children: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum NodeState {
    Written(SummaryEntry),
    Due,
    /// Due once the nodes below it are written.
    Waiting,
    /// The last leaf, which is still growing.
    Open,
    /// Too short for a summary, abandoned, or the same as its only child.
    NeedsNone,
}

impl Node {
    pub fn id(&self) -> String {
        format!("{}-{}-{}", self.level, self.from, self.to)
    }

    pub fn summary(&self) -> Option<&SummaryEntry> {
        match &self.state {
            NodeState::Written(summary) => Some(summary),
            _ => None,
        }
    }

    pub fn is_unwritten(&self) -> bool {
        matches!(self.state, NodeState::Due | NodeState::Waiting)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    /// The leaves first. Each layer covers the conversation's records from the first, without gaps.
    pub layers: Vec<Vec<Node>>,
    pub conversation: Conversation,
    pub rows: Vec<TreeRow>,
    /// The stretches that are not abandoned.
    live: Vec<RangeInclusive<RecordNo>>,
}

impl Tree {
    pub fn load(catalog: &Catalog, conversation: &Conversation, shape: Shape) -> Result<Self> {
        Self::load_until(catalog, conversation, conversation.records, shape)
    }

    /// The tree for someone who inherited the conversation at record `end`: what follows counts as abandoned.
    pub fn load_until(
        catalog: &Catalog,
        conversation: &Conversation,
        end: RecordNo,
        shape: Shape,
    ) -> Result<Self> {
        let (rows, summaries) = (catalog.tree_rows(conversation)?, catalog.summaries(conversation.id)?);
        Ok(Self::build(conversation.clone(), rows, &summaries, end, shape))
    }

    pub fn build(
        conversation: Conversation,
        rows: Vec<TreeRow>,
        summaries: &[SummaryEntry],
        end: RecordNo,
        shape: Shape,
    ) -> Self {
        let written = adopted(summaries, conversation.records);
        let mut tree = Self { layers: Vec::new(), live: conversation.path_to(end), conversation, rows };
        let mut layer = tree.leaves(&written, shape);
        while !layer.is_empty() {
            let above = merge(&layer, &written, shape);
            tree.layers.push(layer);
            layer = above;
        }
        tree
    }

    /// The nodes that have no parent, in order. Together they cover every record once.
    pub fn top(&self) -> Vec<&Node> {
        let mut top: Vec<&Node> = Vec::new();
        for layer in self.layers.iter().rev() {
            let covered = top.last().map_or(0, |node| node.to);
            top.extend(layer.iter().filter(|node| node.from > covered));
        }
        top
    }

    pub fn children(&self, node: &Node) -> &[Node] {
        usize::from(node.level).checked_sub(1).map_or(&[], |below| &self.layers[below][node.children.clone()])
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.layers.iter().flatten()
    }

    /// An open leaf is still found by the id that it had when it was shorter.
    pub fn node(&self, id: &str) -> Option<&Node> {
        let (level_and_start, _) = id.trim().rsplit_once('-')?;
        self.nodes().find(|node| format!("{}-{}", node.level, node.from) == level_and_start)
    }

    /// The lowest layer first, and oldest first within it.
    pub fn due(&self) -> impl Iterator<Item = &Node> {
        self.nodes().filter(|node| node.state == NodeState::Due)
    }

    pub fn open_leaf_chars(&self) -> u64 {
        self.nodes().find(|node| node.state == NodeState::Open).map_or(0, |leaf| leaf.chars)
    }

    pub fn is_live(&self, record: RecordNo) -> bool {
        self.live.iter().any(|stretch| stretch.contains(&record))
    }

    pub fn rows_in(&self, from: RecordNo, to: RecordNo) -> &[TreeRow] {
        let rest = &self.rows[self.rows.partition_point(|row| row.record < from)..];
        &rest[..rest.partition_point(|row| row.record <= to)]
    }

    /// The node's shown rows that are not abandoned.
    pub fn live_rows(&self, node: &Node) -> impl DoubleEndedIterator<Item = &TreeRow> {
        self.rows_in(node.from, node.to).iter().filter(|row| row.is_shown() && self.is_live(row.record))
    }

    /// The node's summary, unless a rewind or a switch of branch has since changed what happened in its span.
    pub fn current_summary<'a>(&self, node: &'a Node) -> Option<&'a SummaryEntry> {
        node.summary().filter(|summary| {
            let then = self.conversation.path_to(summary.records_then.max(node.to));
            let was_live = |record| then.iter().any(|stretch| stretch.contains(&record));
            let mut shown = self.rows_in(node.from, node.to).iter().filter(|row| row.is_shown());
            self.live == [1..=self.conversation.records] && then.len() == 1
                || shown.all(|row| was_live(row.record) == self.is_live(row.record))
        })
    }

    fn leaves(&self, written: &Written, shape: Shape) -> Vec<Node> {
        let last = self.conversation.records;
        let mut forced = edges(written, 0);
        forced.extend(self.conversation.jumps.iter().flat_map(|jump| [jump.at, jump.after + 1]));
        forced.extend(self.live.last().map(|stretch| stretch.end().saturating_add(1)));
        let starts = self.allowed_starts();

        let mut leaves = Vec::new();
        let mut from = 1;
        while from <= last {
            let summary = written.get(&(0, from));
            let limit = forced.range(from + 1..).next().map_or(last, |edge| (edge - 1).min(last));
            let limit = summary.map_or(limit, |summary| summary.summary.to);
            let first = self.rows.partition_point(|row| row.record < from);
            let (mut to, mut seen, mut chars) = (limit, 0, 0);
            for (row, may_start) in
                self.rows[first..].iter().zip(&starts[first..]).take_while(|(row, _)| row.record <= limit)
            {
                if summary.is_none() && seen >= shape.leaf_chars && *may_start {
                    to = row.record - 1;
                    break;
                }
                seen += u64::from(row.chars);
                chars += if self.is_live(row.record) { u64::from(row.chars) } else { 0 };
            }
            let state = match summary {
                Some(summary) => NodeState::Written(summary.clone()),
                None if to == last => NodeState::Open,
                None if chars < BRIEF_CHARS => NodeState::NeedsNone,
                None => NodeState::Due,
            };
            leaves.push(Node { level: 0, from, to, chars, state, children: 0..0 });
            from = to + 1;
        }
        leaves
    }

    /// For each row, whether a leaf may start there. It may not if that would separate a call from its result.
    fn allowed_starts(&self) -> Vec<bool> {
        let mut earliest_answered = RecordNo::MAX;
        let mut starts: Vec<bool> = (self.rows.iter().rev())
            .map(|row| {
                earliest_answered = earliest_answered.min(row.answers);
                row.may_start() && earliest_answered >= row.record
            })
            .collect();
        starts.reverse();
        starts
    }
}

/// Summaries by level and first record.
type Written = BTreeMap<(u8, RecordNo), SummaryEntry>;

/// Of summaries whose spans conflict, the first to be written stands.
fn adopted(summaries: &[SummaryEntry], last: RecordNo) -> Written {
    let mut written = Written::new();
    let levels: BTreeSet<u8> = summaries.iter().map(|entry| entry.summary.level).collect();
    for entry in summaries {
        let new = &entry.summary;
        let conflicts = levels.iter().any(|&level| {
            let before = written.range((level, 0)..=(level, new.to)).rev().map(|(_, other)| &other.summary);
            before.take_while(|other| other.to >= new.from).any(|other| {
                let (inner, outer) = if other.level < new.level { (other, new) } else { (new, other) };
                other.level == new.level || inner.from < outer.from || inner.to > outer.to
            })
        });
        if !conflicts && 1 <= new.from && new.from <= new.to && new.to <= last && new.level < 32 {
            written.insert((new.level, new.from), entry.clone());
        }
    }
    written
}

/// The records at which a node of this level must start.
fn edges(written: &Written, level: u8) -> BTreeSet<RecordNo> {
    written.range((level, 0)..).flat_map(|(_, entry)| [entry.summary.from, entry.summary.to + 1]).collect()
}

fn merge(layer: &[Node], written: &Written, shape: Shape) -> Vec<Node> {
    let level = layer[0].level + 1;
    let forced = edges(written, level);
    let mut parents = Vec::new();
    let mut first = 0;
    for (index, node) in layer.iter().enumerate() {
        let summary = written.get(&(level, layer[first].from));
        let is_full =
            summary.is_none() && index + 1 - first == shape.fan_out && node.state != NodeState::Open;
        if !is_full && !forced.contains(&(node.to + 1)) {
            continue;
        }
        let children = &layer[first..=index];
        let chars = children.iter().map(|child| child.chars).sum();
        let state = match summary {
            Some(summary) => NodeState::Written(summary.clone()),
            None if children.iter().any(Node::is_unwritten) => NodeState::Waiting,
            None if chars < BRIEF_CHARS || children.iter().filter(|child| child.chars > 0).count() < 2 => {
                NodeState::NeedsNone
            }
            None => NodeState::Due,
        };
        parents.push(Node {
            level,
            from: children[0].from,
            to: node.to,
            chars,
            state,
            children: first..index + 1,
        });
        first = index + 1;
    }
    parents
}
