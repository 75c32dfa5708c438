//! Batch ids. Each names a span that is due for a summary, and changes with the span, so a stale answer is refused.

use anyhow::{Result, bail};

use crate::model::{Key, Meta};
use crate::projections::Snapshot;
use crate::projections::catalog::SummaryEntry;
use crate::projections::summary_tree::{Node, NodeState, Tree};

/// The node's id plus a short hash of its record numbers. An erasure or a rewind in the span changes the hash.
pub fn batch_id(tree: &Tree, node: &Node) -> String {
    let records: Vec<u8> = tree.live_rows(node).flat_map(|entry| entry.record.to_le_bytes()).collect();
    format!("{}-{}", node.id(), &Key::of(records).within(tree.conversation.id).to_string()[..4])
}

pub fn find_batch<'a>(tree: &'a Tree, id: &str) -> Result<&'a Node> {
    let id = id.trim();
    let node =
        id.rsplit_once('-').and_then(|(node, _)| tree.node(node)).filter(|node| batch_id(tree, node) == id);
    match node {
        Some(node) if node.state == NodeState::Due => Ok(node),
        Some(node) if node.summary().is_some() => bail!("that batch has a summary already"),
        _ => bail!(
            "that batch_id is unknown or stale in {}; lcm_summary_task lists what is due",
            tree.conversation.code
        ),
    }
}

/// A summary's text, or `None` if its record is damaged or erased.
pub fn summary_text(snapshot: &Snapshot, entry: &SummaryEntry) -> Option<String> {
    let record =
        snapshot.log.get(entry.doc_id).ok()?.filter(|record| matches!(record.meta, Meta::Summary(_)))?;
    String::from_utf8(record.payload).ok()
}
