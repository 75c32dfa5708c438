//! What every writer shares: the job for a span, the daily budget, and storing an answer.

pub mod agent;
mod backlog;
mod live;

use anyhow::{Context, Result};

pub use self::backlog::{Estimate, Summarized};
use super::Archive;
use super::erase::Withheld;
use super::failures::{self, FailureKind};
use crate::config::Writer;
use crate::hosts::writer::{Answer, Job};
use crate::model::{Meta, Summary, Time, Usage, UsageKind};
use crate::projections::Snapshot;
use crate::projections::catalog::Conversation;
use crate::projections::summary_tree::{Node, Tree};
use crate::projections::tree_cache::TreeCache;
use crate::summarizer::{
    self, Material, OUTPUT_TOKENS, Pause, SYSTEM, Setback, Skips, api, batch_id, find_batch,
};
use crate::text::{chars, tokens};

/// About the length of a summary, for estimates.
pub(super) const SUMMARY_TOKENS: u64 = 300;

pub(super) fn usage_of(conversation: &Conversation, writer: Writer, kind: UsageKind) -> Usage {
    let (project, host) = (conversation.project.clone(), conversation.host.clone());
    Usage { project, conversation: Some(conversation.id), host, tool: writer.name().to_owned(), kind }
}

impl Archive {
    /// `session_model` serves if no model is set.
    pub(in crate::archive) fn job(
        &self,
        snapshot: &Snapshot,
        tree: &Tree,
        node: &Node,
        session_model: Option<&str>,
    ) -> Result<Job> {
        Ok(Job {
            batch_id: batch_id(tree, node),
            session: tree.conversation.session.clone(),
            system: SYSTEM.to_owned(),
            prompt: Material::of(snapshot, tree, node)?.prompt(node),
            model: self.settings.model(&tree.conversation.host).or(session_model).map(str::to_owned),
            max_tokens: OUTPUT_TOKENS,
        })
    }

    /// The first due node that a background writer has not given up on.
    pub(in crate::archive) fn next_to_write(&self, tree: &Tree) -> Option<Node> {
        Skips::of(&self.folder, &self.settings, tree).worth_writing(tree).next().cloned()
    }

    /// The tokens that writers may still spend today.
    pub fn budget_left(&self, snapshot: &Snapshot) -> Result<u64> {
        // Usage is kept by the hour, and some zones' days start in the middle of one.
        let midnight = Time::parse(&Time::now().local_day().to_string()).unwrap_or_default();
        let today = snapshot.catalog.usage_since(midnight.plus_seconds(-3599))?;
        Ok(today
            .iter()
            .fold(self.settings.daily_tokens, |left, hour| left.saturating_sub(hour.totals.writer_tokens())))
    }

    /// Pauses the host's writer if the job would pass the daily budget.
    pub(in crate::archive) fn may_spend(
        &self,
        snapshot: &Snapshot,
        host: &str,
        job: &Job,
    ) -> Result<(), Setback> {
        let cost = tokens::estimate(&job.system) + tokens::estimate(&job.prompt) + SUMMARY_TOKENS;
        if cost <= self.budget_left(snapshot).map_err(Setback::new)? {
            return Ok(());
        }
        let budget = chars::grouped(self.settings.daily_tokens);
        let setback =
            Setback::new(format!("the daily budget of {budget} tokens (`summary.daily_tokens`) is used up"));
        failures::record(&self.folder, host, FailureKind::Summary, &setback.reason);
        Pause::begin(&self.folder, &self.settings, host, &setback).map_err(Setback::new)?;
        Err(setback)
    }

    /// Counts what an answer cost and, if it `is_wanted`, stores it. The inner error says why it is no summary.
    /// A writer of many summaries passes the same `trees` each time.
    pub(in crate::archive) fn settle(
        &self,
        trees: &mut TreeCache,
        batch: &str,
        answer: &Answer,
        writer: Writer,
        model: Option<&str>,
        is_wanted: bool,
    ) -> Result<Result<Summary, Setback>> {
        let id = trees.id;
        // An erasure holds this lock from its last sweep to its tombstone, so no summary of erased rows can slip in
        // between.
        let _lock = self.folder.lock("summaries", self.lock_wait)?;
        let snapshot = self.snapshot()?;
        let conversation = snapshot
            .catalog
            .conversation(id)?
            .filter(|known| known.opened)
            .ok_or(Withheld)
            .context("the conversation is gone")?;
        let tree = trees.get(&snapshot.catalog, &conversation, (&self.settings).into())?;
        let found = find_batch(tree, batch).and_then(|node| Ok((node, Material::of(&snapshot, tree, node)?)));

        let was_answered = answer.error.is_none() && writer != Writer::Agent;
        let sent = found
            .as_ref()
            .ok()
            .filter(|_| was_answered)
            .map(|(_, sent)| tokens::estimate(SYSTEM) + tokens::estimate(&sent.text));
        let kind = UsageKind::Writer {
            requests: u64::from(writer != Writer::Agent),
            input_tokens: answer.input_tokens.filter(|tokens| *tokens > 0).or(sent).unwrap_or_default(),
            output_tokens: answer
                .output_tokens
                .filter(|tokens| *tokens > 0)
                .unwrap_or_else(|| tokens::estimate(&answer.text)),
        };
        self.count_usage(usage_of(&conversation, writer, kind))?;
        if !is_wanted {
            return Ok(Err(Setback::new("the summary is no longer wanted")));
        }

        let accepted = found.and_then(|(node, material)| {
            Ok((node, summarizer::accept(answer, material.chars, node.from..=node.to)?))
        });
        let (node, text) = match accepted {
            Ok(accepted) => accepted,
            Err(reason) => {
                let mut setback = Setback::of_answer(
                    answer,
                    chars::one_line(&self.redactor.text(&format!("{reason:#}")), 400),
                );
                if writer != Writer::Agent {
                    // Only for `api` does the lack of a pause show that the writer works. A `host` writer's first
                    // failure in a session starts no pause.
                    let writer_works = writer == Writer::Api
                        && !Pause::is_failing(&self.folder, &self.settings, &conversation.host);
                    Skips::of(&self.folder, &self.settings, tree).note(batch, &mut setback, writer_works)?;
                }
                failures::record(&self.folder, &conversation.host, FailureKind::Summary, &setback.reason);
                return Ok(Err(setback));
            }
        };
        let (writer, model) = (writer.name().to_owned(), model.map(str::to_owned));
        let summary =
            Summary { conversation: id, level: node.level, from: node.from, to: node.to, writer, model };
        self.append(&Meta::Summary(summary.clone()), self.redactor.text(&text).as_bytes())?;
        self.log.sync()?;
        Pause::end(&self.folder, &self.settings, &conversation.host);
        Ok(Ok(summary))
    }

    /// Sends the `api` endpoint a tiny request that holds nothing from the archive, and returns its answer.
    pub fn test_endpoint(&self) -> Result<String> {
        let (system, prompt) = ("Answer in one word.".to_owned(), "Say: ready".to_owned());
        let model = [""]
            .into_iter()
            .chain(crate::hosts::HOSTS.map(|host| host.name()))
            .find_map(|host| self.settings.model(host));
        let job = Job {
            batch_id: String::new(),
            session: String::new(),
            system,
            prompt,
            model: model.map(str::to_owned),
            max_tokens: OUTPUT_TOKENS,
        };
        let (answer, _) = api::Endpoint::new(&self.settings.api, job.model.as_deref())?.write(&job);
        summarizer::accept(&answer, usize::MAX, 0..=0)
    }
}
