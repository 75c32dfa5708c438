//! Caches a conversation's summary tree while its summaries are written, since loading it takes longer with every
//! row.

use anyhow::Result;

use super::catalog::{Catalog, Conversation};
use super::summary_tree::{NodeState, Shape, Tree};
use crate::model::{ConversationId, DocId};

pub struct TreeCache {
    pub id: ConversationId,
    kept: Option<Kept>,
}

struct Kept {
    tree: Tree,
    shape: Shape,
    last_forget: DocId,
    /// The tree holds every summary up to this log number.
    checkpoint: DocId,
    /// Nodes were marked as written in place, so a parent that is now due may still be marked as waiting.
    is_patched: bool,
}

impl TreeCache {
    pub fn of(id: ConversationId) -> Self {
        Self { id, kept: None }
    }

    /// The tree as the catalog has it, except that a node may still be waiting whose children were just written.
    pub fn get(&mut self, catalog: &Catalog, conversation: &Conversation, shape: Shape) -> Result<&Tree> {
        let mut kept = self.kept.take().filter(|kept| {
            kept.tree.conversation == *conversation
                && kept.shape == shape
                && kept.last_forget == catalog.last_forget()
        });
        if let Some(known) = &mut kept
            && !known.add_new_summaries(catalog)?
        {
            kept = None;
        }
        let kept = match kept {
            Some(kept) => kept,
            None => Kept {
                tree: Tree::load(catalog, conversation, shape)?,
                shape,
                last_forget: catalog.last_forget(),
                checkpoint: catalog.checkpoint(),
                is_patched: false,
            },
        };
        Ok(&self.kept.insert(kept).tree)
    }

    /// Drops the tree if reloading it may show more due nodes, and returns whether it did.
    pub fn drop_if_patched(&mut self) -> bool {
        self.kept.take_if(|kept| kept.is_patched).is_some()
    }
}

impl Kept {
    /// False if a new summary is not that of a due node, since it may then change how the tree is cut.
    fn add_new_summaries(&mut self, catalog: &Catalog) -> Result<bool> {
        for entry in catalog.summaries_after(self.tree.conversation.id, self.checkpoint)? {
            let span = (entry.summary.level, entry.summary.from, entry.summary.to);
            let mut nodes = self.tree.layers.iter_mut().flatten();
            match nodes.find(|node| (node.level, node.from, node.to) == span) {
                Some(node) if node.state == NodeState::Due => node.state = NodeState::Written(entry),
                _ => return Ok(false),
            }
            self.is_patched = true;
        }
        self.checkpoint = catalog.checkpoint();
        Ok(true)
    }
}
