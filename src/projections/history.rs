//! A conversation together with those that it forked from or continues.

use std::collections::HashSet;

use anyhow::Result;

use super::catalog::{Catalog, Conversation, ForkPoint};
use super::session_events::{ChangedFile, Observation, WorkState, joined, relative};
use super::summary_tree::{Node, NodeState, Shape, Tree};
use crate::model::{ConversationId, RecordNo};
use crate::platform;

const MOST_CONVERSATIONS: usize = 24;
/// From this many records on, loading takes long enough to repay a second thread.
const LONG_RECORDS: RecordNo = 2000;

/// One conversation's share of a history.
pub struct HistoryPart {
    pub tree: Tree,
    pub end: RecordNo,
    /// The observations of its records that are not abandoned.
    pub observations: Vec<(RecordNo, Observation)>,
    /// It reached the later conversation by a handoff, so its records were never in that one's context.
    pub handed_over: bool,
}

/// The parts in order; the conversation itself is the last.
pub struct History {
    pub parts: Vec<HistoryPart>,
}

impl History {
    pub fn load(catalog: &Catalog, conversation: &Conversation, shape: Shape) -> Result<Self> {
        let mut history = Self { parts: Vec::new() };
        history.add(catalog, conversation, false, shape, &mut HashSet::from([conversation.id]))?;
        Ok(history)
    }

    fn add(
        &mut self,
        catalog: &Catalog,
        last: &Conversation,
        handed_over: bool,
        shape: Shape,
        seen: &mut HashSet<ConversationId>,
    ) -> Result<()> {
        let mut line = ancestors(catalog, last)?;
        line.retain(|(ancestor, _)| seen.insert(ancestor.id));
        line.push((last.clone(), last.records));
        for (conversation, end) in line {
            for id in &conversation.continued_from {
                if let Some(earlier) = catalog.conversation(*id)?.filter(|earlier| earlier.opened)
                    && seen.len() < MOST_CONVERSATIONS
                    && seen.insert(earlier.id)
                {
                    self.add(catalog, &earlier, true, shape, seen)?;
                }
            }
            let tree = || Tree::load_until(catalog, &conversation, end, shape);
            let observations = || catalog.observations(conversation.id, 1, end);
            let (tree, observations) = if end < LONG_RECORDS {
                (tree(), observations())
            } else {
                platform::side_by_side(tree, observations)
            };
            let (tree, mut observations) = (tree?, observations?);
            observations.retain(|(record, _)| tree.is_live(*record));
            self.parts.push(HistoryPart { tree, end, observations, handed_over });
        }
        Ok(())
    }

    pub fn own(&self) -> &HistoryPart {
        &self.parts[self.parts.len() - 1]
    }

    /// Files that subagents changed are included, but not their tasks or errors.
    pub fn work_state(&self, catalog: &Catalog) -> Result<WorkState> {
        let parts =
            self.parts.iter().map(|part| (&part.observations[..], part.tree.conversation.folder.as_str()));
        let mut state = WorkState::after(&parts.collect::<Vec<_>>());
        let own = &self.own().tree.conversation;
        // No observation names the branch if `archive` is off, or if only a row that is not shown gave it. The
        // conversation's own field is used then.
        let has_git = self
            .own()
            .observations
            .iter()
            .any(|(_, observation)| matches!(observation, Observation::Git { .. }));
        if state.left_branch.is_none() && (!has_git || state.branch.is_none()) {
            state.branch = own.branch.clone().or(state.branch);
        }
        for subagent in catalog.subagents(own.id)? {
            let observations = catalog.observations(subagent, 1, RecordNo::MAX)?;
            // A subagent may work in a folder of its own, such as a worktree.
            let folder = catalog.conversation(subagent)?.map(|subagent| subagent.folder);
            let folder = folder.as_ref().unwrap_or(&own.folder);
            for mut file in WorkState::after(&[(&observations, folder)]).files {
                if *folder != own.folder {
                    file.path = relative(&joined(Some(folder), &file.path), &own.folder).to_owned();
                }
                if state.files.iter().all(|known| known.path != file.path) {
                    state.files.push(ChangedFile { by_subagent: true, ..file });
                }
            }
        }
        Ok(state)
    }

    /// The part index and record number of the newest observation that `is_wanted` accepts.
    pub fn latest(&self, is_wanted: impl Fn(&Observation) -> bool) -> Option<(usize, RecordNo)> {
        self.parts.iter().enumerate().rev().find_map(|(index, part)| {
            part.observations
                .iter()
                .rfind(|(_, observation)| is_wanted(observation))
                .map(|(record, _)| (index, *record))
        })
    }

    /// Returns `records`, such as `record 12`, adding the conversation's code unless `part` is the last.
    pub fn place(&self, part: usize, records: &str) -> String {
        match part + 1 == self.parts.len() {
            true => records.to_owned(),
            false => format!("{records} of {}", self.parts[part].tree.conversation.code),
        }
    }
}

/// The conversations that this one forked from, oldest first, each with the last record that it handed down.
pub fn ancestors(catalog: &Catalog, conversation: &Conversation) -> Result<Vec<(Conversation, RecordNo)>> {
    let mut line: Vec<(Conversation, RecordNo)> = Vec::new();
    let mut next = conversation.fork;
    while let Some(fork) =
        next.filter(|fork| fork.conversation != conversation.id && line.len() < MOST_CONVERSATIONS)
    {
        let is_new =
            |parent: &Conversation| parent.opened && line.iter().all(|(known, _)| known.id != parent.id);
        let Some(parent) = catalog.conversation(fork.conversation)?.filter(is_new) else { break };
        let end = match fork.until {
            ForkPoint::Record(record) => Some(record),
            ForkPoint::Id(id) => catalog
                .all_entries(parent.id)?
                .iter()
                .find(|entry| entry.id == Some(id))
                .map(|entry| entry.record),
        };
        next = parent.fork;
        let end = end.unwrap_or(RecordNo::MAX).min(parent.records);
        line.insert(0, (parent, end));
    }
    Ok(line)
}

/// The fewest nodes that cover the records up to `end` that are not abandoned. Only a leaf may reach past `end`.
pub fn cover(tree: &Tree, end: RecordNo) -> Vec<&Node> {
    let mut nodes = Vec::new();
    let mut waiting: Vec<&Node> = tree.top().into_iter().rev().collect();
    while let Some(node) = waiting.pop() {
        let is_outdated = node.summary().is_some() && tree.current_summary(node).is_none();
        match tree.live_rows(node).next() {
            Some(first) if first.record <= end => {}
            _ => continue,
        }
        if node.level > 0 && (node.to > end || is_outdated || node.state == NodeState::NeedsNone) {
            waiting.extend(tree.children(node).iter().rev());
        } else {
            nodes.push(node);
        }
    }
    nodes
}
