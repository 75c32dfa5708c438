//! When a fold pays, and where it cuts. It is all pure, so live hosts and `summa estimate` decide alike.
//!
//! A fold rewrites the prompt cache for everything that stays, and then saves reading the removed text at every later
//! request. Nobody knows how many requests will follow. So a fold comes once carrying the old text has cost as much
//! as one rewrite.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::config::{Prices, Settings};
use crate::hosts::hook::ContextMessage;

/// The most that replies and stubs take in a ledger. The user's words and instructions come on top.
pub const LEDGER_TOKENS: u64 = 7_000;
/// A fold that frees less is not worth the loss of the agent's thinking.
pub const LEAST_GAIN_TOKENS: u64 = 20_000;
/// Caps the size assumed for the system prompt and tools. A larger first request must hold messages too.
const MOST_PROMPT_TOKENS: u64 = 42_000;
/// How many tokens beyond `keep` may stay. Past that, the cut moves to the next later point where it is allowed.
const MOST_OVERSHOOT_TOKENS: u64 = 5_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    /// The newest tokens, which stay word for word.
    pub keep: u64,
    pub min_context: u64,
    /// The prices of writing and of reading a cached token, in any one unit.
    pub write_price: f64,
    pub read_price: f64,
}

impl Policy {
    pub fn new(settings: &Settings, prices: Prices) -> Self {
        Self {
            keep: settings.fold_keep,
            min_context: settings.fold_min_context,
            write_price: prices.write,
            read_price: prices.read,
        }
    }
}

/// What one conversation's requests have shown so far. It needs only their sizes, so a hook keeps it in its state file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Meter {
    /// The size of the latest request, or 0 before the first and right after a compaction.
    context: u64,
    /// The system prompt and the tools, which stay cached through a fold.
    prompt: u64,
    /// The context size expected after a fold, as learned from the latest fold or refused fold.
    stays: Option<u64>,
    /// The requests since the latest compaction that had something to remove, and the sum of their sizes.
    requests: u64,
    request_tokens: u64,
    /// What the latest fold freed, and what the agent has read back since.
    freed: u64,
    read_back_tokens: u64,
    /// The sum of the sizes of the requests that those read-backs took.
    read_back_requests: u64,
}

impl Meter {
    /// The size of the latest request, unless the context was compacted since.
    pub fn context(&self) -> Option<u64> {
        (self.context > 0).then_some(self.context)
    }

    /// Counts one request to the model, by its whole input.
    pub fn note_request(&mut self, policy: &Policy, tokens: u64) {
        if self.prompt == 0 {
            self.prompt = tokens.min(MOST_PROMPT_TOKENS);
        } else if self.context == 0 && self.freed > 0 {
            self.stays = Some(tokens);
        }
        self.context = tokens;
        if tokens > self.stays(policy) {
            self.requests += 1;
            self.request_tokens = self.request_tokens.saturating_add(tokens);
        } else {
            (self.requests, self.request_tokens) = (0, 0);
        }
    }

    /// Counts text that the latest fold removed and the agent fetched again.
    pub fn note_read_back(&mut self, tokens: u64) {
        if self.freed > 0 {
            self.read_back_tokens = self.read_back_tokens.saturating_add(tokens);
            self.read_back_requests = self.read_back_requests.saturating_add(self.context);
        }
    }

    pub fn note_fold(&mut self, freed: u64) {
        *self = Self { prompt: self.prompt, freed, ..Self::default() };
    }

    /// The host replaced the context with a summary of its own.
    pub fn note_host_compaction(&mut self) {
        self.note_fold(0);
    }

    /// A fold was due at this size and could not be made, so the next try waits for new text.
    pub fn note_refusal(&mut self, context: u64) {
        self.stays = Some(context.saturating_sub(LEAST_GAIN_TOKENS / 2));
        (self.requests, self.request_tokens) = (0, 0);
    }

    /// Whether to fold before a request of `context` tokens.
    ///
    /// The agent is expected to read back as large a share as after the latest fold, and to spend as many requests
    /// on it. So a conversation in which folding loses folds later, or not at all.
    pub fn is_due(&self, policy: &Policy, context: u64, cache_expired: bool) -> bool {
        let stays = self.stays(policy);
        let lasting_share = 1.0 - self.read_back_tokens as f64 / self.freed.max(1) as f64;
        let gain = context.saturating_sub(stays) as f64 * lasting_share;
        if context < policy.min_context || gain < LEAST_GAIN_TOKENS as f64 {
            return false;
        }
        let carried = self.request_tokens.saturating_sub(self.requests.saturating_mul(stays));
        let rewrite = stays.saturating_sub(self.prompt) as f64 * (policy.write_price - policy.read_price);
        let read_backs = self.read_back_tokens as f64 * policy.write_price
            + self.read_back_requests as f64 * policy.read_price;
        let saved_at_once = if cache_expired { gain * policy.write_price + rewrite } else { 0.0 };
        carried as f64 * lasting_share * policy.read_price + saved_at_once >= rewrite + read_backs
    }

    fn stays(&self, policy: &Policy) -> u64 {
        self.stays.unwrap_or(0).max(self.prompt.saturating_add(policy.keep).saturating_add(LEDGER_TOKENS))
    }
}

/// The index from which about `keep` tokens stay, never between a call and its result. `None` if all would stay.
pub fn cut(messages: &[ContextMessage], keep: u64) -> Option<usize> {
    let mut calls = HashMap::new();
    let mut earliest_call = Vec::with_capacity(messages.len());
    for (index, message) in messages.iter().enumerate() {
        calls.extend(message.calls.iter().map(|call| (call, index)));
        earliest_call.push(
            message.results.iter().filter_map(|result| calls.get(result).copied()).min().unwrap_or(index),
        );
    }
    let (mut kept, mut reach, mut short_cut) = (0, usize::MAX, None);
    for (index, message) in messages.iter().enumerate().skip(1).rev() {
        kept += message.tokens;
        reach = reach.min(earliest_call[index]);
        if message.may_start && message.results.is_empty() && reach >= index {
            // Keeping a huge group of messages at the cut would defeat the compaction, so it is removed too.
            if kept > keep.saturating_add(MOST_OVERSHOOT_TOKENS) && short_cut.is_some() {
                return short_cut;
            } else if kept >= keep {
                return Some(index);
            }
            short_cut = Some(index);
        }
    }
    short_cut.filter(|_| kept + messages.first().map_or(0, |first| first.tokens) > keep)
}

#[cfg(test)]
mod tests {
    use super::*;

    const POLICY: Policy = Policy { keep: 20_000, min_context: 67_000, write_price: 1.25, read_price: 0.1 };

    /// The size at which a context that grows by 1,000 tokens a request is folded.
    fn folds_at(meter: &mut Meter, policy: &Policy, start: u64) -> Option<u64> {
        (start..1_000_000).step_by(1000).find(|size| {
            meter.note_request(policy, *size);
            meter.is_due(policy, *size, false)
        })
    }

    #[test]
    fn a_fold_comes_once_the_old_text_has_cost_one_rewrite() {
        // 27,000 tokens are rewritten at 1.15, and 1 + 2 + ... + 25 thousand were read at 0.1.
        assert_eq!(folds_at(&mut Meter::default(), &POLICY, 20_000), Some(72_000));
        let dear_writes = Policy { write_price: 2.0, read_price: 0.05, ..POLICY };
        assert_eq!(folds_at(&mut Meter::default(), &dear_writes, 20_000), Some(93_000));
        let high_floor = Policy { min_context: 150_000, ..POLICY };
        assert_eq!(folds_at(&mut Meter::default(), &high_floor, 20_000), Some(150_000));
    }

    #[test]
    fn an_expired_cache_brings_it_forward_if_enough_is_freed() {
        let mut meter = Meter::default();
        meter.note_request(&POLICY, 20_000);
        assert!(meter.is_due(&POLICY, 70_000, true));
        assert!(!meter.is_due(&POLICY, 70_000, false) && !meter.is_due(&POLICY, 66_000, true));
    }

    #[test]
    fn read_backs_put_the_next_fold_off_and_then_stop_it() {
        let next_fold = |read_back| {
            let mut meter = Meter::default();
            meter.note_request(&POLICY, 20_000);
            meter.note_fold(40_000);
            meter.note_request(&POLICY, 50_000);
            meter.note_read_back(read_back);
            folds_at(&mut meter, &POLICY, 50_000)
        };
        assert!(next_fold(20_000).unwrap() > next_fold(1000).unwrap() + 15_000);
        assert_eq!(next_fold(40_000), None);
    }

    #[test]
    fn a_refused_fold_is_not_tried_again_at_once() {
        let mut meter = Meter::default();
        let size = folds_at(&mut meter, &POLICY, 20_000).unwrap();
        meter.note_refusal(size);
        assert!(!meter.is_due(&POLICY, size + 1000, true));
        assert!(folds_at(&mut meter, &POLICY, size).is_some());
    }
}
