//! Takes summa out of a recording: whole outputs in place of previews, no folds, and none of its own traffic.
//!
//! Every doubt is settled against summa, so that a saving is never overstated.

use std::collections::HashSet;

use super::recording::Recording;
use super::transcript::{Transcript, stored_as};
use crate::archive::capture::touched_files;
use crate::model::{Action, Part, markers};
use crate::text::{chars, shell};

/// What summa's tool list and instructions add to every request, where a host loads most tools only on demand.
const DEFERRED_TOOLS_TOKENS: f64 = 500.0;
const ALL_TOOLS_TOKENS: f64 = 1300.0;
/// The context window that is assumed when working out where the host would have compacted without the fold.
const USUAL_WINDOW_TOKENS: u64 = 200_000;

impl Recording {
    pub fn own_prompt_tokens(&self) -> f64 {
        if self.host.is_some_and(|host| host.profile().defers_tools) {
            DEFERRED_TOOLS_TOKENS
        } else {
            ALL_TOOLS_TOKENS
        }
    }

    /// Whether the conversation holds a preview, a fold, or a call or note of summa's.
    pub fn shows_summa(&self) -> bool {
        self.steps.iter().any(|step| step.compaction.is_some_and(|compaction| compaction.is_fold))
            || (0..self.blocks.len()).any(|index| self.is_summas(index) || self.is_preview(index))
    }

    /// Whether a preview's whole output is missing, so that the conversation cannot be replayed as it would have been.
    pub fn lacks_outputs(&self, transcript: &Transcript) -> bool {
        (0..self.blocks.len())
            .any(|index| self.is_preview(index) && self.whole_output(index, transcript).is_none())
    }

    pub fn without_summa(mut self, transcript: &Transcript) -> Self {
        let own = self.own_prompt_tokens().min(self.prompt);
        (self.prompt, self.cached_prompt) = (self.prompt - own, (self.cached_prompt - own).max(0.0));
        self.steps
            .iter_mut()
            .flat_map(|step| &mut step.compaction)
            .for_each(|compaction| compaction.at_tokens -= own);
        let caused = self.caused_by_summa();
        self.restore_outputs(transcript, &caused);
        self.leave_out(&caused);
        self.unfold();
        self
    }

    fn is_preview(&self, index: usize) -> bool {
        matches!(&self.blocks[index].part, Part::Result(result) if stored_as(&result.text).is_some())
    }

    fn is_summas(&self, index: usize) -> bool {
        match (&self.blocks[index].part, self.call_of(index).map(|call| &call.action)) {
            (Part::System(text), _) => text.trim_start().starts_with(markers::TAG),
            (_, Some(Action::Summa(_))) => true,
            // `summa run` stands for the command that it runs.
            (_, Some(Action::Shell { command })) if command.contains("summa") => {
                shell::purpose(command).summa_command.is_some_and(|name| name != "run")
            }
            _ => false,
        }
    }

    /// summa's own traffic, and each second reading of a file whose text a preview or a fold had taken away.
    fn caused_by_summa(&self) -> HashSet<usize> {
        let (mut caused, mut read, mut hidden) = (HashSet::new(), HashSet::new(), HashSet::new());
        let folds =
            self.steps.iter().filter_map(|step| step.compaction).filter(|compaction| compaction.is_fold);
        let folds: HashSet<_> = folds.map(|fold| fold.summary).collect();
        for (index, block) in self.blocks.iter().enumerate() {
            if folds.contains(&index) {
                hidden.extend(read.drain());
            }
            if self.is_summas(index) {
                caused.insert(index);
            }
            let (Some(call), Some(asked)) = (block.call, self.call_of(index)) else { continue };
            let files = touched_files(&asked.action);
            if !matches!(asked.action, Action::Read { .. } | Action::Shell { .. }) {
                continue;
            } else if files.iter().any(|file| hidden.contains(file)) {
                caused.extend([call, index]);
            }
            for file in files {
                if self.is_preview(index) {
                    hidden.insert(file.clone());
                } else if matches!(asked.action, Action::Read { ranged: false, .. }) {
                    hidden.remove(&file);
                }
                read.insert(file);
            }
        }
        caused
    }

    /// The full output behind a preview, cut to what the host would have sent.
    fn whole_output<'a>(&self, index: usize, transcript: &'a Transcript) -> Option<&'a str> {
        let Part::Result(result) = &self.blocks[index].part else { return None };
        let whole = transcript.outputs.get(&stored_as(&result.text)?)?;
        Some(match (self.host, self.call_of(index).map(|call| &call.action)) {
            (Some(host), Some(Action::Shell { .. })) => {
                chars::slice(whole, 0, host.shell_output_chars(whole, i32::from(result.failed)))
            }
            _ => whole,
        })
    }

    fn restore_outputs(&mut self, transcript: &Transcript, caused: &HashSet<usize>) {
        let wholes = (0..self.blocks.len()).filter(|index| !caused.contains(index)).filter_map(|index| {
            let (whole, shown) =
                (self.whole_output(index, transcript)?, chars::count(self.blocks[index].part.text()));
            Some((index, whole, shown, chars::count(whole).saturating_sub(shown)))
        });
        let wholes: Vec<_> = wholes.collect();
        // Only the hooks knew exactly what the host would have sent, so their count is the limit.
        let missing: usize = wholes.iter().map(|(.., missing)| missing).sum();
        let credited = (transcript.saved_chars as f64 / missing.max(1) as f64).min(1.0);
        for (index, whole, shown, missing) in wholes {
            let (block, gained) = (&mut self.blocks[index], missing as f64 * credited);
            block.tokens += gained * (block.tokens / shown as f64).min(self.token_rate);
            if let Part::Result(result) = &mut block.part {
                result.text = chars::slice(whole, 0, shown + gained as usize).to_owned();
            }
        }
    }

    fn leave_out(&mut self, caused: &HashSet<usize>) {
        for step in 0..self.steps.len() {
            let calls =
                self.answer_to(step).filter(|index| matches!(self.blocks[*index].part, Part::Call(_)));
            let (own, others): (Vec<_>, Vec<_>) = calls.partition(|index| caused.contains(index));
            let own_tokens: f64 = own.iter().map(|index| self.blocks[*index].tokens).sum();
            let step = &mut self.steps[step];
            step.is_left_out = !own.is_empty() && others.is_empty();
            step.output_tokens = (step.output_tokens - own_tokens).max(0.0);
        }
        for index in caused {
            let block = &mut self.blocks[*index];
            (block.part, block.tokens, block.call) = (Part::System(String::new()), 0.0, None);
        }
    }

    /// Removes the folds. The model's window is not recorded, so the host is assumed to compact at the smallest size
    /// that fits both the recording and the usual window.
    fn unfold(&mut self) {
        let largest = self.steps.iter().map(|step| step.usage.input()).max().unwrap_or(0);
        let margin = self.host.map_or(0, |host| host.profile().window_margin);
        for step in &mut self.steps {
            if let Some(fold) = step.compaction.take_if(|compaction| compaction.is_fold) {
                self.blocks[fold.summary].part = Part::System(String::new());
                step.missed = if step.cache_expired { 1.0 } else { 0.0 };
                self.host_limit = Some(largest.max(USUAL_WINDOW_TOKENS.saturating_sub(margin)) as f64);
            }
        }
    }
}
