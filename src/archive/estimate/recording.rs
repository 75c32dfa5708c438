//! A conversation as a series of requests, each with the blocks of text that were added to the context before it.

use std::collections::HashMap;
use std::ops::Range;

use super::transcript::{Row, Transcript};
use crate::hosts::Host;
use crate::model::{Directive, Kind, Note, Part, RecordNo, RequestUsage, Time, ToolCall, markers};

#[derive(Clone, Default)]
pub struct Recording {
    pub host: Option<&'static dyn Host>,
    pub is_subagent: bool,
    pub folder: String,
    pub blocks: Vec<Block>,
    pub steps: Vec<Step>,
    /// The tokens of the system prompt, the tools and the project's instructions.
    pub prompt: f64,
    /// The part of the prompt that stays cached when the messages change.
    pub cached_prompt: f64,
    /// The model's tokens for each one that summa estimates from the text.
    pub token_rate: f64,
    /// The size at which the host compacts, where the recording cannot show that.
    pub host_limit: Option<f64>,
}

#[derive(Clone)]
pub struct Block {
    pub part: Part,
    pub directive: Option<Directive>,
    /// For a result, the index of its call.
    pub call: Option<usize>,
    pub tokens: f64,
}

#[derive(Clone, Default)]
pub struct Step {
    pub usage: RequestUsage,
    pub time: Option<Time>,
    pub record: RecordNo,
    /// The blocks added since the previous request, starting with the answer to it.
    pub added: Range<usize>,
    /// Tokens that the host added and no row shows, such as its reminders.
    pub unseen_tokens: f64,
    pub output_tokens: f64,
    pub compaction: Option<Compaction>,
    /// The share of the earlier messages that is left, after a rewind or when the host dropped old thinking.
    pub shrunk_to: Option<f64>,
    /// The share of the earlier context that was not found in the cache.
    pub missed: f64,
    pub cache_expired: bool,
    /// The request would not have been made without summa.
    pub is_left_out: bool,
}

/// The context was replaced just before a request.
#[derive(Clone, Copy, Default)]
pub struct Compaction {
    pub record: RecordNo,
    pub is_fold: bool,
    /// The index of the block that stands for the messages in the context after the compaction.
    pub summary: usize,
    /// The size of the context at the request before.
    pub at_tokens: f64,
}

impl Block {
    fn new(part: Part) -> Self {
        Self { part, directive: None, call: None, tokens: 0.0 }
    }

    pub fn is_from_model(&self) -> bool {
        matches!(self.part.kind(), Kind::Assistant | Kind::Thinking | Kind::ToolCall)
    }
}

impl Recording {
    /// `None` if the host recorded no usage.
    pub fn new(transcript: &mut Transcript) -> Option<Self> {
        let recording = Self {
            host: transcript.host,
            is_subagent: transcript.is_subagent,
            folder: transcript.folder.clone(),
            ..Self::default()
        };
        let mut builder = Builder { recording, ..Builder::default() };
        std::mem::take(&mut transcript.rows).into_iter().for_each(|row| builder.take(row));
        let mut recording = builder.finish()?;
        super::weigh::weigh(&mut recording);
        Some(recording)
    }

    /// The call that a block is, or that it answers.
    pub fn call_of(&self, index: usize) -> Option<&ToolCall> {
        match &self.blocks[self.blocks[index].call.unwrap_or(index)].part {
            Part::Call(call) => Some(call),
            _ => None,
        }
    }

    /// The blocks that the model wrote in answer to a step's request.
    pub fn answer_to(&self, step: usize) -> impl Iterator<Item = usize> + '_ {
        let after = self.steps.get(step + 1).map(|next| next.added.clone());
        let after = after.unwrap_or(self.steps[step].added.end..self.blocks.len());
        after.filter(|index| self.blocks[*index].is_from_model())
    }

    /// Whether the agent had ended its turn before this step, and the user began a new one.
    pub fn starts_turn(&self, step: &Step) -> bool {
        let has = |kind| self.blocks[step.added.clone()].iter().any(|block| block.part.kind() == kind);
        has(Kind::User) && !has(Kind::ToolCall)
    }
}

#[derive(Default)]
struct Builder {
    recording: Recording,
    /// The blocks that no request has carried yet.
    pending: Vec<Block>,
    /// Where in `pending` an answer starts whose usage has not been reported yet.
    unreported_answer: Option<usize>,
    compaction: Option<Compaction>,
    summary: String,
    /// The steps by the host's id for the request and its size, since gateways reuse ids.
    reported: HashMap<(String, u64), usize>,
    calls: HashMap<String, usize>,
    is_in_copy: bool,
}

impl Builder {
    fn take(&mut self, Row { record, message, is_copy }: Row) {
        if !message.parts.is_empty() {
            self.is_in_copy = is_copy;
        }
        // A fork's copied history is in its context, but its parent has paid for those requests.
        let is_inherited = self.recording.steps.is_empty();
        if message.unseen || (self.is_in_copy && is_copy && !is_inherited) {
            return;
        }
        let blocks = message
            .parts
            .into_iter()
            .map(|part| Block { directive: message.directive.clone(), ..Block::new(part) });
        let blocks: Vec<_> = blocks.collect();
        let has_answer = blocks.iter().any(Block::is_from_model);
        let mut is_reported = is_copy;
        for note in message.notes {
            match note {
                Note::Compacted => self.note_compaction(record),
                Note::Request(usage) if usage.input() > 0 && !self.is_in_copy && !is_copy => {
                    let carried = self.unreported_answer.take().filter(|_| !has_answer);
                    self.note_request(Step { usage, time: message.time, record, ..Step::default() }, carried);
                    is_reported = true;
                }
                _ => {}
            }
        }
        if has_answer && !is_reported {
            self.unreported_answer.get_or_insert(self.pending.len());
        }
        for block in blocks {
            let is_packet = matches!(block.part.kind(), Kind::Summary | Kind::System)
                && block.part.text().trim_start().starts_with(markers::TAKEOVER);
            if is_packet {
                self.note_compaction(record);
            }
            match &mut self.compaction {
                Some(compaction) if is_packet || block.part.kind() == Kind::Summary => {
                    compaction.is_fold |= is_packet;
                    self.summary += block.part.text();
                }
                _ => self.pending.push(block),
            }
        }
    }

    fn note_compaction(&mut self, record: RecordNo) {
        match self.recording.steps.is_empty() {
            true => (self.pending, self.unreported_answer) = (Vec::new(), None),
            false => drop(self.compaction.get_or_insert(Compaction { record, ..Compaction::default() })),
        }
    }

    /// `carried` is how many of the pending blocks were in the request, where that is not all of them.
    fn note_request(&mut self, mut step: Step, carried: Option<usize>) {
        let steps = &mut self.recording.steps;
        if let Some(id) = step.usage.id.clone() {
            let first = *self.reported.entry((id, step.usage.input())).or_insert(steps.len());
            if let Some(earlier) = steps.get_mut(first) {
                earlier.usage.output = earlier.usage.output.max(step.usage.output);
                self.unreported_answer = carried;
                return;
            }
        }
        let start = self.recording.blocks.len();
        self.carry(carried.unwrap_or(self.pending.len()));
        let blocks = &mut self.recording.blocks;
        step.added = start..blocks.len();
        step.compaction = self.compaction.take().map(|compaction| {
            blocks.push(Block::new(Part::Summary(std::mem::take(&mut self.summary))));
            Compaction { summary: blocks.len() - 1, ..compaction }
        });
        self.recording.steps.push(step);
    }

    fn carry(&mut self, count: usize) {
        for mut block in self.pending.drain(..count) {
            match &block.part {
                Part::Call(call) => drop(self.calls.insert(call.id.clone(), self.recording.blocks.len())),
                Part::Result(result) => block.call = self.calls.get(&result.call_id).copied(),
                _ => {}
            }
            self.recording.blocks.push(block);
        }
    }

    fn finish(mut self) -> Option<Recording> {
        self.carry(self.pending.len());
        Some(self.recording).filter(|recording| !recording.steps.is_empty())
    }
}
