//! The part of the archive that hook code can reach.
//!
//! A host waits for every hook, and opening redb or tantivy costs more than the rest of one. So hook code holds no
//! [`Archive`]. It cannot search or look up, and the few methods that may open the catalog say so.

use std::time::Instant;

use anyhow::Result;

use super::Archive;
use super::session::{Session, SessionState};
use super::shorten::keep::{Kept, Output};
use crate::config::{DataFolder, Settings, Writer};
use crate::hosts::writer::{Answer, Job};
use crate::model::{ConversationId, Fact, Key, Summary, Usage};
use crate::projections::Snapshot;
use crate::projections::summary_tree::{Node, Tree};
use crate::projections::tree_cache::TreeCache;
use crate::summarizer::Setback;

#[derive(Clone, Copy)]
pub(super) struct HookArchive<'a> {
    pub folder: &'a DataFolder,
    pub settings: &'a Settings,
    archive: &'a Archive,
}

/// These may open the catalog.
impl HookArchive<'_> {
    /// Only for the rare hook that has something to tell the agent. Fails rather than replay a long backlog.
    pub fn open_catalog(self) -> Result<Snapshot> {
        self.archive.snapshot()
    }

    /// Opens the catalog only if the session's cursor cannot be trusted.
    pub fn capture(self, session: &mut Session, deadline: Option<Instant>) -> Result<()> {
        self.archive.capture(session, deadline)
    }

    /// Like [`Self::capture`].
    pub fn mark_all_rows(self, session: &mut Session) -> Result<()> {
        self.archive.mark_all_rows(session)
    }

    /// Opens the catalog once for a new session, so that its later hooks need not.
    pub fn await_transcript(self, session: &mut Session) -> Result<()> {
        self.archive.await_transcript(session)
    }

    /// Opens the catalog to check a summary against its batch, and stores it.
    pub fn settle(
        self,
        id: ConversationId,
        batch: &str,
        answer: &Answer,
        writer: Writer,
        model: Option<&str>,
        is_wanted: bool,
    ) -> Result<Result<Summary, Setback>> {
        self.archive.settle(&mut TreeCache::of(id), batch, answer, writer, model, is_wanted)
    }
}

/// These use only the log, small files and a snapshot that the caller already has.
impl<'a> HookArchive<'a> {
    pub fn of(archive: &'a Archive) -> Self {
        Self { folder: &archive.folder, settings: &archive.settings, archive }
    }

    pub fn open_conversation(self, session: &mut Session) -> Result<()> {
        self.archive.open_conversation(session)
    }

    pub fn keep_output(self, output: &Output<'_>) -> Result<Kept> {
        self.archive.keep_output(output)
    }

    pub fn append_fact(self, fact: Fact) -> Result<()> {
        self.archive.append_fact(fact)
    }

    pub fn count_usage(self, usage: Usage) -> Result<()> {
        self.archive.count_usage(usage)
    }

    pub fn take_host_title(self, state: &SessionState) -> Result<Option<Key>> {
        self.archive.take_host_title(state.id(), state, state.capture.host_title)
    }

    pub fn start_maintenance(self) {
        self.archive.start_maintenance();
    }

    pub fn is_being_written(self, id: ConversationId) -> bool {
        self.archive.is_being_written(id)
    }

    pub fn next_to_write(self, tree: &Tree) -> Option<Node> {
        self.archive.next_to_write(tree)
    }

    pub fn job(self, snapshot: &Snapshot, tree: &Tree, node: &Node, model: Option<&str>) -> Result<Job> {
        self.archive.job(snapshot, tree, node, model)
    }

    pub fn budget_left(self, snapshot: &Snapshot) -> Result<u64> {
        self.archive.budget_left(snapshot)
    }

    pub fn may_spend(self, snapshot: &Snapshot, host: &str, job: &Job) -> Result<(), Setback> {
        self.archive.may_spend(snapshot, host, job)
    }
}
