//! The summary tree as it is shown: a written summary for each node, or else a digest.

use anyhow::{Context, Result};
use serde::Serialize;

use crate::model::{DocId, Kind, RecordNo};
use crate::projections::Snapshot;
use crate::projections::catalog::Conversation;
use crate::projections::digest::digest;
use crate::projections::session_events::Observation;
use crate::projections::summary_tree::{Node, Shape, Tree};
use crate::summarizer::summary_text;
use crate::text::{chars, quote};

use crate::projections::history;

pub const DIGEST_CHARS: usize = 800;
/// The writer named for a node whose summary is not written.
pub const DIGEST: &str = "digest";

#[derive(Clone, Debug, Serialize)]
pub struct OutlineNode {
    pub id: String,
    pub level: u8,
    pub from: RecordNo,
    pub to: RecordNo,
    pub writer: String,
    pub text: String,
    /// The written summary's record. `None` for a digest.
    pub doc_id: Option<DocId>,
    /// The code of the conversation whose records it covers.
    pub conversation: String,
    /// A rewind left all its records behind.
    pub abandoned: bool,
}

impl OutlineNode {
    pub fn of(snapshot: &Snapshot, tree: &Tree, node: &Node) -> Result<Self> {
        let shown = tree.rows_in(node.from, node.to).iter().any(|entry| entry.is_shown());
        let abandoned = shown && tree.live_rows(node).next().is_none();
        let written = node.summary().and_then(|entry| Some((entry, summary_text(snapshot, entry)?)));
        let (writer, doc_id, text) = match written {
            Some((entry, text)) => (entry.summary.writer.clone(), Some(entry.doc_id), text),
            None => {
                let mut observations = sampled_observations(snapshot, tree, node)?;
                observations.retain(|(record, _)| abandoned || tree.is_live(*record));
                let text = digest(&observations, &tree.conversation.folder, DIGEST_CHARS, &|_| false);
                (
                    DIGEST.to_owned(),
                    None,
                    if text.is_empty() { wordless(tree, node.from, node.to) } else { text },
                )
            }
        };
        let (level, from, to, conversation) =
            (node.level, node.from, node.to, tree.conversation.code.clone());
        Ok(Self { id: node.id(), level, from, to, writer, text, doc_id, conversation, abandoned })
    }

    pub fn heading(&self) -> String {
        let by = if self.doc_id.is_some() {
            format!("summary by {}", self.writer)
        } else {
            "digest, no summary written".into()
        };
        let abandoned = if self.abandoned { ", abandoned" } else { "" };
        format!("node={} records {}-{}, level {} ({by}{abandoned})", self.id, self.from, self.to, self.level)
    }
}

/// A digest quotes a handful of lines, so of a long span it reads only samples from all over it.
fn sampled_observations(
    snapshot: &Snapshot,
    tree: &Tree,
    node: &Node,
) -> Result<Vec<(RecordNo, Observation)>> {
    const SAMPLES: u64 = 12;
    const SAMPLE_RECORDS: RecordNo = 60;
    let read = |from, to| snapshot.catalog.observations(tree.conversation.id, from, to);
    let Some(spread) = (node.to - node.from).checked_sub(SAMPLE_RECORDS).filter(|spread| *spread > 2000)
    else {
        return read(node.from, node.to);
    };
    let starts = (0..SAMPLES).map(|step| node.from + (u64::from(spread) * step / (SAMPLES - 1)) as RecordNo);
    Ok(starts.map(|from| read(from, from + SAMPLE_RECORDS)).collect::<Result<Vec<_>>>()?.concat())
}

/// What to say of a span in which nobody spoke and nothing changed.
fn wordless(tree: &Tree, from: RecordNo, to: RecordNo) -> String {
    let results = tree.rows_in(from, to).iter().filter(|entry| entry.kind() == Some(Kind::ToolResult));
    match results.count() {
        0 => "No request or reply.".into(),
        results => format!("{}.", chars::counted(results, "tool result")),
    }
}

#[derive(Debug, Serialize)]
pub struct Outline {
    pub conversation: String,
    pub title: String,
    pub records: RecordNo,
    /// The top layer of the history that a fork inherited, oldest first.
    pub inherited: Vec<OutlineNode>,
    /// The top layer, or the opened node's children. A leaf has none.
    pub nodes: Vec<OutlineNode>,
    pub opened: Option<OutlineNode>,
}

pub fn outline(
    snapshot: &Snapshot,
    conversation: &Conversation,
    node: Option<&str>,
    shape: Shape,
) -> Result<Outline> {
    let tree = Tree::load(&snapshot.catalog, conversation, shape)?;
    let show = |node| OutlineNode::of(snapshot, &tree, node);
    let (code, title) = (conversation.code.clone(), conversation.title().to_owned());
    let (inherited, nodes) = Default::default();
    let mut outline =
        Outline { conversation: code, title, records: conversation.records, inherited, nodes, opened: None };
    if let Some(id) = node {
        let node = tree.node(id).with_context(|| {
            format!(
                "{} has no node {}; its outline lists the top ones",
                conversation.code,
                chars::one_line(id, 40)
            )
        })?;
        outline.nodes = tree.children(node).iter().map(show).collect::<Result<_>>()?;
        outline.opened = Some(show(node)?);
        return Ok(outline);
    }
    outline.nodes = tree.top().into_iter().map(show).collect::<Result<_>>()?;
    for (ancestor, end) in history::ancestors(&snapshot.catalog, conversation)? {
        let tree = Tree::load_until(&snapshot.catalog, &ancestor, end, shape)?;
        for node in history::cover(&tree, end) {
            outline.inherited.push(OutlineNode::of(snapshot, &tree, node)?);
        }
    }
    Ok(outline)
}

impl Outline {
    /// `marker` opens each line that is summa's own.
    pub fn text(&self, marker: &str) -> String {
        let title = quote::for_agent(&self.title);
        let mut text = format!(
            "{marker} Outline of {} ({}): {title}\n",
            self.conversation,
            chars::counted(self.records, "record")
        );
        let shown = self.opened.iter().filter(|_| self.nodes.is_empty());
        for node in self.inherited.iter().chain(&self.nodes).chain(shown) {
            let inherited = node.conversation != self.conversation;
            let owner =
                if inherited { format!("inherited from {}: ", node.conversation) } else { String::new() };
            text += &format!("\n{marker} {owner}{}\n{}\n", node.heading(), quote::for_agent(&node.text));
        }
        text
    }
}
