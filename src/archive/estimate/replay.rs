//! Prices a recording's requests under one scenario.
//!
//! The agent acts as recorded, with one exception: when a call quotes something that is no longer in view, it first
//! reads the whole text back, in a request of its own.

use std::collections::HashMap;

use super::context::{Context, Source, WHOLE};
use super::pricing::written_share;
use super::quotes::Quotes;
use super::recording::{Compaction, Recording, Step};
use super::scenario::{self, Scenario, Summaries};
use crate::archive::fold::policy::{Meter, Policy};
use crate::archive::summaries::SUMMARY_TOKENS;
use crate::config::Prices;
use crate::hosts::Folds;
use crate::model::Kind;
use crate::text::{chars, tokens};

const READ_CALL_TOKENS: f64 = 120.0;
/// The output that a fold costs, because the agent has lost its earlier thinking.
const RETHINK_TOKENS: f64 = 500.0;
/// The assumed length of a host's summary. The next constant is all that its compaction leaves in the context.
const HOST_SUMMARY_TOKENS: f64 = 3000.0;
const HOST_RESTORED_TOKENS: f64 = 10_000.0;
/// What a summary by the agent adds to its context, with the reminder and the call.
const AGENT_SUMMARY_TOKENS: f64 = 350.0;
/// The share of a preview that shows the output, beside its note.
const PREVIEW_TEXT_SHARE: f64 = 0.93;

/// A recorded request, with the read-backs, compactions and summaries that came before it.
#[derive(Clone, Copy, Default)]
pub struct Replayed {
    /// In the unit of the prices.
    pub cost: f64,
    pub context: f64,
    pub read_back: bool,
    pub folded: bool,
    pub compacted: bool,
}

struct Replay<'a> {
    recording: &'a Recording,
    quotes: &'a Quotes,
    scenario: Scenario<'a>,
    previews: HashMap<usize, usize>,
    context: Context<'a>,
    meter: Meter,
    /// A recorded compaction, which waits until this context is as full as the recorded one was.
    waiting: Option<Compaction>,
    summaries_due: f64,
    /// The present step's prices and outcome.
    prices: Prices,
    outcome: Replayed,
}

/// `prices` and the result have an entry for each step. With no `quotes`, nothing is read back.
pub fn replay(
    recording: &Recording,
    quotes: &Quotes,
    prices: &[Prices],
    scenario: Scenario,
) -> Vec<Replayed> {
    let own_prompt = scenario.summa.map_or(0.0, |_| recording.own_prompt_tokens());
    let mut replay = Replay {
        recording,
        quotes,
        scenario,
        previews: scenario.summa.map(|settings| scenario::previews(recording, settings)).unwrap_or_default(),
        context: Context::new(recording, recording.prompt + own_prompt),
        meter: Meter::default(),
        waiting: None,
        summaries_due: 0.0,
        prices: Prices::TYPICAL,
        outcome: Replayed::default(),
    };
    let written = written_share(recording);
    let outcomes = prices.iter().enumerate().map(|(index, prices)| {
        replay.prices = Prices { write: prices.write * written + prices.input * (1.0 - written), ..*prices };
        replay.step(index);
        std::mem::take(&mut replay.outcome)
    });
    outcomes.collect()
}

impl Replay<'_> {
    fn step(&mut self, index: usize) {
        let step = &self.recording.steps[index];
        self.context.follow(&self.recording.steps[index.saturating_sub(1)], step);
        step.added.clone().for_each(|block| self.add(block));
        self.context.add(Source::Other, step.unseen_tokens, 0);
        if self.recording.starts_turn(step) {
            let written = self.summaries_due.floor();
            self.summaries_due -= written;
            self.context.add(Source::Other, written * AGENT_SUMMARY_TOKENS, 0);
            self.outcome.cost += written * SUMMARY_TOKENS as f64 * self.prices.output;
        }
        self.make_room(step);
        if !step.is_left_out {
            self.read_back(index);
            self.request(step.output_tokens);
        }
        self.outcome.context = self.context.tokens;
    }

    fn add(&mut self, index: usize) {
        let block = &self.recording.blocks[index];
        let (mut size, mut tokens, mut shown) = (block.part.text().len(), block.tokens, WHOLE);
        if let Some(&budget) = self.previews.get(&index) {
            tokens *= (budget as f64 / chars::count(block.part.text()) as f64).min(1.0);
            (size, shown) = (budget, (budget as f64 * PREVIEW_TEXT_SHARE) as usize);
        }
        self.context.add(Source::Block(index), tokens, shown);
        let Some(settings) = self.scenario.summa.filter(|_| !self.recording.is_subagent) else { return };
        match self.scenario.summaries {
            Summaries::None => {}
            Summaries::ByAgent => self.summaries_due += scenario::summaries_for(size, settings),
            Summaries::InBackground(prices) => {
                self.outcome.cost +=
                    scenario::background_cost(block, size, settings, &prices.unwrap_or(self.prices));
            }
        }
    }

    /// Folds if the policy calls for it and the host can fold at this point. Otherwise the host compacts a full
    /// context.
    fn make_room(&mut self, step: &Step) {
        self.waiting = step.compaction.or(self.waiting);
        let host_folds = self.recording.host.filter(|_| self.scenario.folds).map(|host| host.profile().folds);
        let (is_moment, fold_limit) = match host_folds {
            Some(Folds::BeforeAnyRequest) => (true, None),
            Some(Folds::BetweenTurns { mid_turn_at }) => {
                (self.recording.starts_turn(step), Some(mid_turn_at as f64))
            }
            Some(Folds::Never) | None => (false, None),
        };
        // Limits close to the prompt's size are ignored, since the host would compact again at once.
        let has_room = |limit: &f64| *limit > self.recording.prompt + 3.0 * HOST_RESTORED_TOKENS;
        let limits = [self.scenario.host_limit, self.recording.host_limit, fold_limit];
        let size = self.context.tokens;
        let recorded = self.waiting.take_if(|compaction| size >= compaction.at_tokens);
        let is_full =
            recorded.is_some() || limits.into_iter().flatten().filter(has_room).any(|limit| size >= limit);

        if let Some(policy) = self.policy().filter(|_| host_folds.is_some_and(|folds| folds != Folds::Never))
            && (is_full || (is_moment && self.meter.is_due(&policy, size as u64, step.cache_expired)))
        {
            match self.context.fold(policy.keep, self.quotes) {
                Some(freed) => {
                    self.meter.note_fold(freed as u64);
                    self.outcome.cost += RETHINK_TOKENS * self.prices.output;
                    self.outcome.folded = true;
                    return;
                }
                None => self.meter.note_refusal(size as u64),
            }
        }
        if is_full {
            self.compact(recorded);
        }
    }

    fn policy(&self) -> Option<Policy> {
        let settings = self.scenario.summa.filter(|_| self.scenario.folds && !self.recording.is_subagent)?;
        Some(Policy::new(settings, self.prices))
    }

    fn compact(&mut self, recorded: Option<Compaction>) {
        let summary =
            recorded.map(|compaction| (compaction.summary, &self.recording.blocks[compaction.summary]));
        let is_fold = recorded.is_some_and(|compaction| compaction.is_fold);
        if !is_fold {
            let written = summary
                .map(|(_, block)| tokens::estimate(block.part.text()) as f64 * self.recording.token_rate);
            self.request(written.filter(|tokens| *tokens > 0.0).unwrap_or(HOST_SUMMARY_TOKENS));
        }
        self.context.clear();
        match summary {
            Some((index, block)) => self.context.add(Source::Block(index), block.tokens, WHOLE),
            None => self.context.add(Source::Other, HOST_RESTORED_TOKENS, 0),
        }
        self.meter.note_host_compaction();
        (self.outcome.folded, self.outcome.compacted) = (is_fold, !is_fold);
    }

    fn read_back(&mut self, step: usize) {
        let blocks = &self.recording.blocks;
        let mut missed = Vec::new();
        for (quote, holders) in self.quotes.needed_at(step) {
            if !self.context.shows(quote, holders) {
                let result =
                    holders.iter().rfind(|holder| blocks[holder.block].part.kind() == Kind::ToolResult);
                let Some(holder) = result.or(holders.last()) else { continue };
                self.context.reveal(holder.block);
                missed.push(holder.block);
            }
        }
        if missed.is_empty() {
            return;
        }
        self.request(READ_CALL_TOKENS);
        let before = self.context.tokens;
        for block in missed {
            self.context.add(Source::ReadBack(block), blocks[block].tokens + READ_CALL_TOKENS, WHOLE);
        }
        self.meter.note_read_back((self.context.tokens - before) as u64);
        self.outcome.read_back = true;
    }

    fn request(&mut self, output_tokens: f64) {
        let (size, prices) = (self.context.tokens, &self.prices);
        let cached = self.context.cached.min(size);
        self.outcome.cost +=
            cached * prices.read + (size - cached) * prices.write + output_tokens * prices.output;
        self.context.cached = size;
        if let Some(policy) = self.policy() {
            self.meter.note_request(&policy, size as u64);
        }
    }
}
