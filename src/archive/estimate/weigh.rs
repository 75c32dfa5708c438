//! Gives every block its tokens, by sharing each request's recorded growth among the blocks that caused it.

use super::recording::{Block, Recording, Step};
use crate::model::{Kind, RequestUsage};
use crate::text::tokens;

/// What the API adds around a call or a result.
const FRAMING_TOKENS: f64 = 25.0;
const USUAL_RATE: f64 = 1.2;
const HIGHEST_RATE: f64 = 2.0;
/// Only steps that add more estimated tokens than this are used to measure the token rate.
const TELLING_TOKENS: u64 = 750;
const LEAST_PROMPT_TOKENS: f64 = 2000.0;
/// If the first request implies a larger prompt than this, the transcript is assumed to start in mid-conversation,
/// and `USUAL_PROMPT_TOKENS` is used instead.
const MOST_PROMPT_TOKENS: f64 = 60_000.0;
const USUAL_PROMPT_TOKENS: f64 = 42_000.0;

pub fn weigh(recording: &mut Recording) {
    let rate = token_rate(recording);
    let Recording { blocks, steps, .. } = recording;
    for block in blocks.iter_mut() {
        let is_framed = matches!(block.part.kind(), Kind::ToolCall | Kind::ToolResult);
        block.tokens =
            tokens::estimate(block.part.text()) as f64 * rate + if is_framed { FRAMING_TOKENS } else { 0.0 };
    }
    steps.iter_mut().for_each(|step| step.output_tokens = step.usage.output as f64);

    let opening = steps[0].usage.input() as f64;
    let prompt = (opening - total(&blocks[steps[0].added.clone()])).max(opening.min(LEAST_PROMPT_TOKENS));
    let prompt = if prompt > MOST_PROMPT_TOKENS { USUAL_PROMPT_TOKENS } else { prompt };
    spread(&mut steps[0], blocks, opening - prompt);
    let mut messages = opening - prompt;
    for index in 1..steps.len() {
        let (earlier, later) = steps.split_at_mut(index);
        let step = &mut later[0];
        weigh_step(&mut earlier[index - 1], step, blocks, prompt);
        messages *= step.shrunk_to.unwrap_or(1.0);
        messages = match &mut step.compaction {
            Some(compaction) => {
                compaction.at_tokens = (prompt + messages).floor();
                blocks[compaction.summary].tokens
            }
            None => messages + total(&blocks[step.added.clone()]) + step.unseen_tokens,
        };
    }
    let reads = steps.iter().map(|step| step.usage.cache_read as f64).filter(|read| *read > 0.0);
    (recording.cached_prompt, recording.prompt, recording.token_rate) =
        (reads.fold(prompt, f64::min), prompt, rate);
}

fn weigh_step(before: &mut Step, step: &mut Step, blocks: &mut [Block], prompt: f64) {
    let (was, now) = (before.usage.input() as f64, step.usage.input() as f64);
    let added = &mut blocks[step.added.clone()];
    let answer = |added: &[Block]| total(added.iter().filter(|block| block.is_from_model()));
    let visible = answer(added);
    // If the host did not record the thinking's text, its size is the output tokens minus the visible answer.
    if let Some(hidden) =
        added.iter_mut().find(|block| block.part.kind() == Kind::Thinking && block.part.text().is_empty())
    {
        hidden.tokens = (before.output_tokens - visible).max(0.0);
    }
    let (expected, messages) = (total(&*added), (now - prompt).max(0.0));
    let idle_ms = before.time.zip(step.time).map_or(0, |(before, now)| now.0.saturating_sub(before.0));
    step.cache_expired = idle_ms / 1000 > cache_seconds(&before.usage).max(cache_seconds(&step.usage));
    if let Some(compaction) = step.compaction {
        blocks[compaction.summary].tokens = messages;
    } else {
        if now - was < 0.5 * expected {
            spread(step, blocks, expected.min(messages));
            step.shrunk_to = Some((messages - expected).max(0.0) / (was - prompt).max(1.0));
        } else {
            spread(step, blocks, now - was);
        }
        step.missed = (1.0 - step.usage.cache_read as f64 / was.min(now)).max(0.0);
    }
    // Some hosts' older versions recorded the output tokens before the answer had streamed. Such a count is far too
    // low, so an estimate from the answer's text replaces it.
    if before.output_tokens < 0.3 * visible {
        before.output_tokens = answer(&blocks[step.added.clone()]);
    }
}

/// Where a host does not say, a cache that costs extra to write lasts five minutes, and another up to an hour.
fn cache_seconds(usage: &RequestUsage) -> i64 {
    usage
        .cache_seconds
        .map_or(if usage.cache_write > 0 || usage.uncached_input < 100 { 300 } else { 3600 }, i64::from)
}

/// The model's tokens per estimated token: the median over the steps that added much text.
fn token_rate(recording: &Recording) -> f64 {
    let rates = recording.steps.windows(2).filter_map(|pair| {
        let grown = pair[1].usage.input().checked_sub(pair[0].usage.input()).filter(|grown| *grown > 0)?;
        let added = recording.blocks[pair[1].added.clone()].iter();
        let estimated: u64 = added.map(|block| tokens::estimate(block.part.text())).sum();
        (estimated > TELLING_TOKENS).then(|| grown as f64 / estimated as f64)
    });
    let mut rates: Vec<_> = rates.collect();
    rates.sort_by(f64::total_cmp);
    rates.get(rates.len() / 2).map_or(USUAL_RATE, |rate| rate.min(HIGHEST_RATE))
}

/// Scales the step's blocks to add up to `tokens`, but to at most 1.2 times their estimate. The rest counts as text
/// that no row shows.
fn spread(step: &mut Step, blocks: &mut [Block], tokens: f64) {
    let added = &mut blocks[step.added.clone()];
    let expected = total(&*added);
    let seen = tokens.min(1.2 * expected);
    added.iter_mut().for_each(|block| block.tokens *= seen / expected.max(1.0));
    step.unseen_tokens = tokens - seen;
}

fn total<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> f64 {
    blocks.into_iter().map(|block| block.tokens).sum()
}
