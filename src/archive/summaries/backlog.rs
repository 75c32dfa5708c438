//! Writing all that is due with the `host` or `api` writer: on request, or as a live conversation's worker.

use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;

use super::SUMMARY_TOKENS;
use crate::archive::Archive;
use crate::archive::erase::Withheld;
use crate::archive::failures::{self, FailureKind};
use crate::config::{SettingsFile, Writer};
use crate::hosts::{self, writer::Answer};
use crate::model::{ConversationId, Time};
use crate::platform::Lock;
use crate::projections::Snapshot;
use crate::projections::catalog::Conversation;
use crate::projections::summary_tree::{Node, Tree};
use crate::projections::tree_cache::TreeCache;
use crate::summarizer::{Cause, Pause, SYSTEM, Setback, Skips, api::Endpoint, batch_id, worker};
use crate::text::tokens;

/// The most workers that run at once, across all conversations.
const WORKERS: usize = 3;
/// After this many bad answers in a row, the rest would probably fail too.
const BAD_ANSWERS: u32 = 3;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Estimate {
    pub conversations: u64,
    /// Every summary that is missing, in all layers: one request each.
    pub pending: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Of the pending ones, those whose host's writer is `agent` or `off`, which cannot write on request.
    pub without_writer: u64,
    pub budget_left_tokens: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Summarized {
    pub written: u64,
    pub failed: u64,
    pub pending: u64,
    /// Why some were not written, each reason once.
    pub reasons: Vec<String>,
}

impl Summarized {
    fn explain(&mut self, reason: String) {
        if !self.reasons.contains(&reason) {
            self.reasons.push(reason);
        }
    }
}

/// One run over one or more conversations.
struct Run<'a> {
    archive: &'a Archive,
    /// The user asked, so an earlier failure's pause does not hold.
    is_asked: bool,
    total: u64,
    bad_answers: u32,
    /// The hosts whose writers have failed in this run.
    stopped: Vec<String>,
    outcome: Summarized,
}

impl Archive {
    pub fn estimate(&self, snapshot: &Snapshot, conversations: &[Conversation]) -> Result<Estimate> {
        let mut estimate =
            Estimate { budget_left_tokens: self.budget_left(snapshot)?, ..Estimate::default() };
        for conversation in conversations {
            let tree = Tree::load(&snapshot.catalog, conversation, (&self.settings).into())?;
            let before = estimate.pending;
            for node in tree.nodes().filter(|node| node.is_unwritten()) {
                let material = if node.level == 0 {
                    node.chars / 4
                } else {
                    tree.children(node).len() as u64 * SUMMARY_TOKENS
                };
                estimate.pending += 1;
                estimate.input_tokens += material + tokens::estimate(SYSTEM);
                estimate.output_tokens += SUMMARY_TOKENS;
            }
            estimate.conversations += u64::from(estimate.pending > before);
            if matches!(self.settings.writer(&conversation.host), Writer::Agent | Writer::Off) {
                estimate.without_writer += estimate.pending - before;
            }
        }
        Ok(estimate)
    }

    /// Writes what is due in these conversations, each with its host's writer.
    pub fn summarize(&self, conversations: &[Conversation]) -> Result<Summarized> {
        let total = self.estimate(&self.snapshot()?, conversations)?.pending;
        let mut run = Run::new(self, true, total);
        for conversation in conversations {
            let _only_writer = self.writing_lock(conversation.id, self.lock_wait)?;
            run.write(conversation.id)?;
        }
        let snapshot = self.snapshot()?;
        let now =
            conversations.iter().filter_map(|earlier| snapshot.catalog.conversation(earlier.id).transpose());
        run.outcome.pending = self.estimate(&snapshot, &now.collect::<Result<Vec<_>>>()?)?.pending;
        Ok(run.outcome)
    }

    pub(in crate::archive) fn start_worker(&self, id: ConversationId) {
        self.start_child(&["write-summaries", &id.0.to_string()]);
    }

    /// The detached worker's job. If it leaves summaries unwritten, a later hook starts another worker.
    pub fn work_on(&self, id: ConversationId) -> Result<()> {
        let slot =
            (0..WORKERS).find_map(|slot| self.folder.lock(&format!("worker-{slot}"), Duration::ZERO).ok());
        let locks = slot.zip(self.writing_lock(id, Duration::ZERO).ok());
        let written = locks.as_ref().map(|_| Run::new(self, false, 0).write(id)).transpose();

        // The catalog catches up before the lock is taken, since a compaction would wait for that.
        let _ = self.snapshot();
        let mut session = self.session(id, crate::archive::APPEND_LOCK_WAIT)?;
        if let Err(error) = &written {
            failures::record(&self.folder, &session.state.host, FailureKind::Summary, &format!("{error:#}"));
        }
        if let Some((_, tree)) = self.tree_of(id)?.filter(|_| !session.is_new()) {
            session.state.summaries.note_tree(tree.open_leaf_chars(), self.next_to_write(&tree).is_some());
            session.save()?;
        }
        Ok(())
    }

    pub(in crate::archive) fn is_being_written(&self, id: ConversationId) -> bool {
        self.writing_lock(id, Duration::ZERO).is_err()
    }

    fn writing_lock(&self, id: ConversationId, lock_wait: Duration) -> Result<Lock> {
        self.folder
            .lock(&format!("writing-{:02x}", id.0 >> 56), lock_wait)
            .context("another writer is at work")
    }

    fn tree_of(&self, id: ConversationId) -> Result<Option<(Snapshot, Tree)>> {
        let snapshot = self.snapshot()?;
        let Some(conversation) = snapshot.catalog.conversation(id)? else { return Ok(None) };
        let tree = Tree::load(&snapshot.catalog, &conversation, (&self.settings).into())?;
        Ok(Some((snapshot, tree)))
    }
}

impl<'a> Run<'a> {
    fn new(archive: &'a Archive, is_asked: bool, total: u64) -> Self {
        Self { archive, is_asked, total, bad_answers: 0, stopped: Vec::new(), outcome: Summarized::default() }
    }

    fn write(&mut self, id: ConversationId) -> Result<()> {
        let (mut tried, mut trees) = (Vec::new(), TreeCache::of(id));
        while !self.archive.is_stopped() {
            // A run may take hours, during which the user may lower the budget or exclude the project.
            let archive = &Archive::open_at(self.archive.folder.clone())?;
            let snapshot = archive.snapshot()?;
            let Some(conversation) = snapshot.catalog.conversation(id)? else { break };
            let tree = trees.get(&snapshot.catalog, &conversation, (&archive.settings).into())?;
            let (host, writer) = (&conversation.host, archive.settings.writer(&conversation.host));
            let skips = Skips::of(&archive.folder, &archive.settings, tree);
            let is_new = |node: &&Node| !tried.contains(&batch_id(tree, node));
            let next = match self.is_asked {
                true => skips.worth_asking_for(tree).find(is_new),
                false => skips.worth_writing(tree).find(is_new),
            };
            let Some(node) = next else {
                let has_refused = tree.due().any(|node| is_new(&node));
                if trees.drop_if_patched() {
                    continue;
                }
                if has_refused {
                    let code = &conversation.code;
                    self.outcome.explain(format!(
                        "the writer has refused part of {code} twice; try again in an hour, or with another model"
                    ));
                }
                break;
            };
            let live = archive.session_without_lock(id).state;
            if let Some(reason) =
                self.obstacle(archive, &tree.conversation, live.summaries.claim.map(|(_, until)| until))
            {
                self.outcome.explain(reason);
                break;
            } else if self.stopped.contains(host) {
                break;
            }
            let job = archive.job(
                &snapshot,
                tree,
                node,
                live.model.as_deref().filter(|_| writer == Writer::Host),
            )?;
            if let Err(setback) = archive.may_spend(&snapshot, host, &job) {
                self.outcome.explain(setback.reason);
                self.stopped.push(host.clone());
                break;
            }
            // A call may take minutes, and a snapshot would keep erased files alive meanwhile.
            drop(snapshot);
            let called = match writer {
                Writer::Api => Endpoint::new(&archive.settings.api, job.model.as_deref())
                    .map(|endpoint| endpoint.write(&job)),
                _ => {
                    hosts::host(host).and_then(|host| worker::write(host, &job)).map(|answer| (answer, None))
                }
            };
            let (answer, retry_after) =
                called.unwrap_or_else(|error| (Answer::failed(format!("{error:#}")), None));

            let is_wanted = SettingsFile::read(&archive.folder)?.settings()?.writer(host) == writer;
            let model = job.model.as_deref();
            let settled = archive.settle(&mut trees, &job.batch_id, &answer, writer, model, is_wanted);
            if settled.as_ref().is_err_and(|error| error.is::<Withheld>()) {
                self.outcome
                    .explain(format!("{} was forgotten or made private meanwhile", conversation.code));
                break;
            }
            match settled? {
                Ok(_) => (self.outcome.written, self.bad_answers) = (self.outcome.written + 1, 0),
                Err(setback) => self.fail(archive, host, Setback { retry_after, ..setback }, is_wanted)?,
            }
            tried.push(job.batch_id);
            self.archive.progress("Summarising")(self.outcome.written + self.outcome.failed, self.total);
        }
        Ok(())
    }

    fn obstacle(
        &self,
        archive: &Archive,
        conversation: &Conversation,
        claimed_until: Option<Time>,
    ) -> Option<String> {
        let host = &conversation.host;
        let writer = archive.settings.writer(host);
        let pause = Pause::current(&archive.folder, &archive.settings, host)
            .filter(|pause| pause.is_firm || !self.is_asked);
        // A user who asks for summaries while summa is paused already means to have them.
        let overrides_pause = self.is_asked && self.archive.settings.disable;
        if archive.settings.disable && !overrides_pause {
            Some("summa was paused meanwhile, by the setting `disable`".to_owned())
        } else if matches!(writer, Writer::Agent | Writer::Off) {
            Some(format!(
                "the writer for {host} is `{}`, which cannot write on request; `summa config set summary.writer host` (or `api`) chooses one that can",
                writer.name()
            ))
        } else if archive.settings.excludes(&conversation.project) {
            Some(format!("{} is in `exclude_projects`", conversation.project))
        } else if archive.is_private(conversation.id).unwrap_or(true) {
            Some(format!("{} is private", conversation.code))
        } else if claimed_until.is_some_and(|until| until > Time::now()) {
            Some(format!("{} is being summarised in its own session", conversation.code))
        } else {
            let pause = pause.filter(|_| !self.stopped.contains(host))?;
            Some(format!("the writer is paused until {}: {}", pause.until.local(), pause.reason))
        }
    }

    fn fail(&mut self, archive: &Archive, host: &str, setback: Setback, is_wanted: bool) -> Result<()> {
        let settings = &archive.settings;
        self.outcome.failed += 1;
        self.bad_answers += u32::from(setback.cause == Cause::BadAnswer);
        let is_down = !setback.is_the_spans_own() || self.bad_answers >= BAD_ANSWERS;
        if is_down {
            // One endpoint serves all the hosts that use it.
            let shares_endpoint =
                |other: &&str| [host, *other].iter().all(|host| settings.writer(host) == Writer::Api);
            self.stopped.extend(
                hosts::formats()
                    .map(|format| format.name())
                    .filter(shares_endpoint)
                    .chain([host])
                    .map(str::to_owned),
            );
        }
        if is_down && is_wanted {
            Pause::begin(&archive.folder, settings, host, &setback)?;
        }
        self.outcome.explain(setback.reason);
        Ok(())
    }
}
