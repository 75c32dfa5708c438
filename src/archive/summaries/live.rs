//! Keeping a live conversation's summaries up: a reminder for the agent, a job for the shim, or a worker.

use anyhow::Result;

use super::{agent, usage_of};
use crate::archive::hook_call::Hook;
use crate::config::Writer;
use crate::hosts::hook::Moment;
use crate::hosts::writer::Answer;
use crate::model::{Key, Time, UsageKind};
use crate::projections::Snapshot;
use crate::projections::summary_tree::Tree;
use crate::summarizer::{Cause, Pause, batch_id};
use crate::text::tokens;

/// Longer than any shim waits for its model.
const CLAIM_SECONDS: i64 = 200;
/// After this many reminders of a batch, it is mentioned again only along with a newer batch.
const MOST_REMINDERS: usize = 2;

impl Hook<'_> {
    pub(in crate::archive) fn tend_summaries(&mut self) {
        let (settings, state) = (self.archive.settings, &mut self.session.state);
        let moment = &self.event.moment;
        if *moment == Moment::Prompt {
            state.summaries.reminded_this_turn = false;
        }
        let leaf_is_full = state.summaries.open_leaf.may_reach(settings.leaf_chars);
        if state.is_subagent() || !settings.archive || !(leaf_is_full || state.summaries.has_due) {
            return;
        }
        let mid_turn = matches!(moment, Moment::ToolDone(_) | Moment::Step);
        match settings.writer(self.host.name()) {
            Writer::Off => {}
            Writer::Agent
                if *moment == Moment::Prompt || (mid_turn && leaf_is_full && settings.takeover_enabled) =>
            {
                let reminded = self.remind(mid_turn);
                self.tolerate(reminded);
            }
            Writer::Agent => {}
            _ if Pause::current(self.archive.folder, settings, self.host.name()).is_some() => {}
            Writer::Host
                if self.host.writes_in_process()
                    && *moment != Moment::End
                    && !state.summaries.shim_is_silent =>
            {
                self.reply.summaries_due = true;
                state.summaries.shim_is_silent = *moment == Moment::TurnEnd;
            }
            Writer::Host | Writer::Api => {
                state.summaries.claim.take_if(|_| *moment == Moment::End);
                self.hand_to_worker();
            }
        }
    }

    /// Clears the signs that a summary is due. The worker sets them again from the tree when it is done.
    fn hand_to_worker(&mut self) {
        self.session.state.summaries.note_tree(0, false);
        self.wants_worker = true;
    }

    fn look_at_tree(&mut self) -> Result<Option<(Snapshot, Tree)>> {
        let (snapshot, state) = (self.archive.open_catalog()?, &mut self.session.state);
        let Some(conversation) = snapshot.catalog.conversation(state.id())? else { return Ok(None) };
        let tree = Tree::load(&snapshot.catalog, &conversation, self.archive.settings.into())?;
        state.summaries.note_tree(tree.open_leaf_chars(), self.archive.next_to_write(&tree).is_some());
        Ok(Some((snapshot, tree)).filter(|_| state.summaries.has_due && !conversation.is_subagent()))
    }

    fn remind(&mut self, mid_turn: bool) -> Result<()> {
        let Some((snapshot, tree)) = self.look_at_tree()? else { return Ok(()) };
        let state = &mut self.session.state;
        let due: Vec<Key> = tree.due().map(|node| Key::of(batch_id(&tree, node))).collect();
        state.summaries.reminded.retain(|batch| due.contains(batch));
        let times_told = |batch| state.summaries.reminded.iter().filter(|told| *told == batch).count();
        let is_worth_it = match mid_turn && state.summaries.reminded_this_turn {
            // One long turn can fill the window, so an agent that has written all that it was told of hears of more.
            true => state.summaries.reminded.is_empty() && due.len() > 1,
            false => due.iter().any(|batch| times_told(batch) < if mid_turn { 1 } else { MOST_REMINDERS }),
        };
        if !is_worth_it || self.archive.budget_left(&snapshot)? == 0 {
            return Ok(());
        }
        let reminder = agent::reminder(&snapshot, &tree, state.compaction.kept_from);
        state
            .summaries
            .reminded
            .extend(due.iter().filter(|batch| times_told(batch) < MOST_REMINDERS).collect::<Vec<_>>());
        state.summaries.reminded_this_turn = true;
        let kind =
            UsageKind::Writer { requests: 0, input_tokens: tokens::estimate(&reminder), output_tokens: 0 };
        self.archive.count_usage(usage_of(&tree.conversation, Writer::Agent, kind))?;
        self.tell_agent(reminder);
        Ok(())
    }

    pub(in crate::archive) fn offer_job(&mut self) -> Result<()> {
        let (archive, host) = (self.archive, self.host.name());
        self.session.state.summaries.shim_is_silent = false;
        if archive.settings.writer(host) != Writer::Host
            || self.session.state.is_subagent()
            || !archive.settings.archive
        {
            return Ok(());
        }
        self.capture();
        let state = &self.session.state;
        let is_taken = state.summaries.claim.is_some_and(|(_, until)| until > Time::now())
            || archive.is_being_written(state.id());
        let may_be_due =
            state.summaries.has_due || state.summaries.open_leaf.may_reach(archive.settings.leaf_chars);
        if is_taken || !may_be_due || Pause::current(archive.folder, archive.settings, host).is_some() {
            return Ok(());
        }
        let looked = self.look_at_tree();
        let Some((snapshot, tree)) = self.tolerate(looked).flatten() else { return Ok(()) };
        let Some(node) = archive.next_to_write(&tree) else { return Ok(()) };
        let job = archive.job(&snapshot, &tree, &node, None)?;
        if archive.may_spend(&snapshot, host, &job).is_ok() {
            self.session.state.summaries.claim =
                Some((Key::of(&job.batch_id), Time::now().plus_seconds(CLAIM_SECONDS)));
            self.reply.job = Some(job);
        }
        Ok(())
    }

    pub(in crate::archive) fn take_answer(&mut self, batch: &str, answer: &Answer) -> Result<()> {
        let (archive, host, id) = (self.archive, self.host.name(), self.session.state.id());
        let claim = self.session.state.summaries.claim.take_if(|(claimed, _)| *claimed == Key::of(batch));
        let is_wanted = claim.is_some_and(|(_, until)| until > Time::now())
            && archive.settings.writer(host) == Writer::Host;
        let model = archive.settings.model(host).or(self.session.state.model.as_deref());
        match archive.settle(id, batch, answer, Writer::Host, model, is_wanted)? {
            _ if !is_wanted => Ok(()),
            Ok(_) => self.offer_job(),
            Err(setback) if setback.cause == Cause::RefusedSpan => self.offer_job(),
            // The next turn tries again.
            Err(setback) if setback.cause == Cause::BadAnswer => Ok(()),
            Err(setback) if matches!(setback.cause, Cause::Writer | Cause::Unclear) => {
                self.hand_to_worker();
                Ok(())
            }
            Err(setback) => Pause::begin(archive.folder, archive.settings, host, &setback),
        }
    }
}
