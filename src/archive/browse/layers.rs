//! A conversation that is open for reading: its summary layers, from the top down to its records.

use anyhow::Result;

use crate::archive::Archive;
use crate::archive::outline::OutlineNode;
use crate::model::RecordNo;
use crate::projections::Snapshot;
use crate::projections::catalog::{Conversation, TreeRow};
use crate::projections::summary_tree::{Node, Tree};
use crate::summarizer::summary_text;

pub struct Layers<'a> {
    pub(super) snapshot: &'a Snapshot,
    pub(super) tree: Tree,
}

impl<'a> Layers<'a> {
    pub fn open(archive: &Archive, snapshot: &'a Snapshot, conversation: &Conversation) -> Result<Self> {
        Ok(Self { snapshot, tree: Tree::load(&snapshot.catalog, conversation, (&archive.settings).into())? })
    }

    pub fn conversation(&self) -> &Conversation {
        &self.tree.conversation
    }

    /// The leaves come first.
    pub fn levels(&self) -> &[Vec<Node>] {
        &self.tree.layers
    }

    pub fn node(&self, id: &str) -> Option<&Node> {
        self.tree.node(id)
    }

    pub fn leaf_of(&self, record: RecordNo) -> Option<&Node> {
        covering(self.levels().first()?, record)
    }

    /// The node and those above it, the highest first.
    pub fn path_to(&self, node: &Node) -> Vec<&Node> {
        let levels = self.levels()[node.level.into()..].iter().rev();
        levels.filter_map(|level| covering(level, node.from)).collect()
    }

    /// A node's children, or with no node the top of the tree.
    pub fn below(&self, node: Option<&Node>) -> Vec<&Node> {
        node.map_or_else(|| self.tree.top(), |node| self.tree.children(node).iter().collect())
    }

    /// How many of the tree's summaries are still to be written.
    pub fn unwritten(&self) -> usize {
        self.tree.nodes().filter(|node| node.is_unwritten()).count()
    }

    /// The node's summary, or else its digest.
    pub fn outline(&self, node: &Node) -> Result<OutlineNode> {
        OutlineNode::of(self.snapshot, &self.tree, node)
    }

    pub fn written_summary(&self, node: &Node) -> Option<String> {
        summary_text(self.snapshot, node.summary()?)
    }

    /// The kind and length of each record of a span that has text to show.
    pub fn shown_rows(&self, from: RecordNo, to: RecordNo) -> impl DoubleEndedIterator<Item = &TreeRow> {
        self.tree.rows_in(from, to).iter().filter(|row| row.is_shown())
    }
}

fn covering(level: &[Node], record: RecordNo) -> Option<&Node> {
    level.get(level.partition_point(|node| node.to < record))
}
