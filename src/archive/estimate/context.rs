//! The model's context during a replay: what is in it, how much of it is cached, and what the agent can still see.

use std::collections::HashSet;

use super::quotes::{Holder, Quotes};
use super::recording::{Recording, Step};
use crate::archive::fold::ledger::{self, OldPart};
use crate::archive::fold::policy::{self, LEAST_GAIN_TOKENS};
use crate::hosts::hook::ContextMessage;
use crate::model::{DocId, Kind, Part};
use crate::text::tokens;

pub const WHOLE: usize = usize::MAX;
/// The assumed size of a fold's header and state of the work, which are added to its ledger.
const PACKET_TOKENS: f64 = 1000.0;
/// A placeholder of typical length, so that simulated stubs have a realistic size.
const SOME_DOC_ID: DocId = DocId(100_000);

pub struct Context<'a> {
    recording: &'a Recording,
    prompt: f64,
    items: Vec<Item>,
    pub tokens: f64,
    pub cached: f64,
    /// For each block, how many of its characters are in view.
    shown: Vec<usize>,
    quotes_in_ledger: HashSet<usize>,
}

#[derive(Clone, Copy)]
struct Item {
    source: Source,
    tokens: f64,
}

#[derive(Clone, Copy)]
pub enum Source {
    Block(usize),
    ReadBack(usize),
    /// Text that is not a block of the recording: a reminder, a ledger, a summary that was never written.
    Other,
}

impl<'a> Context<'a> {
    pub fn new(recording: &'a Recording, prompt: f64) -> Self {
        Self {
            recording,
            prompt,
            items: Vec::new(),
            tokens: prompt,
            cached: (recording.steps[0].usage.cache_read as f64).min(recording.prompt),
            shown: vec![0; recording.blocks.len()],
            quotes_in_ledger: HashSet::new(),
        }
    }

    pub fn add(&mut self, source: Source, tokens: f64, shown: usize) {
        if let Source::Block(block) | Source::ReadBack(block) = source {
            self.shown[block] = shown;
        }
        self.items.push(Item { source, tokens });
        self.tokens += tokens;
    }

    /// Removes every message.
    pub fn clear(&mut self) {
        self.items.clear();
        self.shown.fill(0);
        self.quotes_in_ledger.clear();
        (self.tokens, self.cached) = (self.prompt, self.recording.cached_prompt);
    }

    /// Shrinks the messages and the cached part by the same shares as the recorded context lost before this step.
    pub fn follow(&mut self, before: &Step, step: &Step) {
        if let Some(share) = step.shrunk_to {
            self.items.iter_mut().for_each(|item| item.tokens *= share);
            self.tokens = self.prompt + (self.tokens - self.prompt) * share;
            self.cached = self.cached.min(self.tokens);
        }
        if step.missed > 0.0 {
            let (was, prompt) = (before.usage.input() as f64, self.recording.prompt);
            let hit = was.min(step.usage.input() as f64) * (1.0 - step.missed);
            let share = (hit - prompt) / (was * step.shrunk_to.unwrap_or(1.0) - prompt).max(1.0);
            // If the cache matched less than the system prompt, it matches that much in every scenario. Otherwise it
            // matches the same share of the messages as it did in the recording.
            let reach = if share > 0.0 { self.prompt + (self.tokens - self.prompt) * share } else { hit };
            self.cached = self.cached.min(reach);
        }
    }

    pub fn shows(&self, quote: usize, holders: &[Holder]) -> bool {
        self.quotes_in_ledger.contains(&quote)
            || holders.iter().rev().any(|holder| self.shown[holder.block] >= holder.depth)
    }

    pub fn reveal(&mut self, block: usize) {
        self.shown[block] = WHOLE;
    }

    /// Folds as a live host would, and returns the tokens freed. `None`, with nothing changed, if that is too few.
    pub fn fold(&mut self, keep: u64, quotes: &Quotes) -> Option<f64> {
        let blocks = &self.recording.blocks;
        let is_thinking = |item: &Item| matches!(item.source, Source::Block(block) if blocks[block].part.kind() == Kind::Thinking);
        let items: Vec<_> = self.items.iter().copied().filter(|item| !is_thinking(item)).collect();
        let messages: Vec<_> = items.iter().map(|item| self.as_message(item)).collect();
        let (gone, kept) = items.split_at(policy::cut(&messages, keep)?);
        let block_of = |item: &Item| if let Source::Block(block) = item.source { Some(block) } else { None };
        let first_kept =
            kept.iter().find_map(block_of).or(gone.iter().rev().find_map(block_of).map(|last| last + 1))?;
        let old = blocks[..first_kept].iter().map(|block| OldPart {
            doc_id: SOME_DOC_ID,
            part: &block.part,
            directive: block.directive.as_ref(),
        });
        let lines = ledger::lines(
            &old.collect::<Vec<_>>(),
            &self.recording.folder,
            self.recording.token_rate.max(1.0),
        );
        let ledger: String = lines.into_iter().map(|line| line.text).collect();

        let packet = tokens::estimate(&ledger) as f64 * self.recording.token_rate + PACKET_TOKENS;
        let freed = gone.iter().map(|item| item.tokens).sum::<f64>() - packet;
        // As in a live fold, `freed` omits the thinking that is removed, so half of `LEAST_GAIN_TOKENS` is enough.
        if freed < (LEAST_GAIN_TOKENS / 2) as f64 {
            return None;
        }
        let (shown, cached) = (self.shown.clone(), self.cached);
        self.clear();
        self.cached = self.cached.min(cached);
        self.quotes_in_ledger.extend(quotes.held_by(&ledger));
        self.add(Source::Other, packet, 0);
        for item in kept {
            self.add(item.source, item.tokens, block_of(item).map_or(WHOLE, |block| shown[block]));
        }
        Some(freed)
    }

    fn as_message(&self, item: &Item) -> ContextMessage {
        let mut message = ContextMessage { tokens: item.tokens as u64, ..ContextMessage::default() };
        match item.source {
            Source::Block(index) => {
                let blocks = &self.recording.blocks;
                let follows_answer = blocks[..index]
                    .iter()
                    .rfind(|block| block.part.kind() != Kind::Thinking)
                    .is_some_and(|block| block.is_from_model());
                message.may_start = blocks[index].part.kind() == Kind::User
                    || (blocks[index].is_from_model() && !follows_answer);
                match &blocks[index].part {
                    Part::Call(call) => message.calls.push(call.id.clone()),
                    Part::Result(result) => message.results.push(result.call_id.clone()),
                    _ => {}
                }
            }
            Source::ReadBack(_) => message.may_start = true,
            Source::Other => {}
        }
        message
    }
}
