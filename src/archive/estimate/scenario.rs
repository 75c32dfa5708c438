//! The setup that a replay assumes, such as summa with the fold, and what previews and summaries cost or save in it.

use std::collections::{HashMap, HashSet};

use super::recording::{Block, Recording};
use crate::archive::capture::{changed_files, touched_files};
use crate::archive::shorten::policy::threshold;
use crate::archive::summaries::SUMMARY_TOKENS;
use crate::config::{Prices, Settings};
use crate::hosts;
use crate::model::{Action, Part};
use crate::summarizer::{SYSTEM, most_chars};
use crate::text::{chars, preview, shell, tokens};

#[derive(Clone, Copy, Default)]
pub struct Scenario<'a> {
    /// summa runs with these settings, and shortens outputs.
    pub summa: Option<&'a Settings>,
    pub folds: bool,
    pub summaries: Summaries,
    /// The host compacts at this size.
    pub host_limit: Option<f64>,
}

#[derive(Clone, Copy, Default)]
pub enum Summaries {
    #[default]
    None,
    ByAgent,
    /// Written in requests of their own at these prices, or else at the conversation's.
    InBackground(Option<Prices>),
}

/// The results that summa would shorten, by index, each with the most characters of its preview.
pub fn previews(recording: &Recording, settings: &Settings) -> HashMap<usize, usize> {
    // A file that the agent has edited or seen a preview of stays whole when it is read.
    let (mut previews, mut known_files) = (HashMap::new(), HashSet::new());
    for (index, block) in recording.blocks.iter().enumerate() {
        let (Part::Result(result), Some(call)) = (&block.part, recording.call_of(index)) else { continue };
        known_files.extend(changed_files(&call.action).into_iter().cloned());
        // Not every host lets summa replace a failed call's output.
        if result.failed || result.text.len() <= settings.max_chars.min(settings.max_source_chars) {
            continue;
        }
        let (purpose, files) = match &call.action {
            Action::Shell { command } => (shell::purpose(command), touched_files(&call.action)),
            Action::Read { ranged: false, .. } | Action::Search { .. } => {
                (Default::default(), touched_files(&call.action))
            }
            Action::Other if call.name.starts_with("mcp_") => Default::default(),
            _ => continue,
        };
        let size = chars::count(&result.text);
        let stays_whole = purpose.ranged
            || files.iter().any(|file| known_files.contains(file) || hosts::is_rule_file(file));
        if !stays_whole && size > threshold(settings, &call.action, &purpose, result.exit_code) {
            previews.insert(index, preview::budget(size, settings.max_chars));
            known_files.extend(files);
        }
    }
    previews
}

/// How many summaries a text of this length causes: its fraction of a leaf summary, and of the merged ones above it.
pub fn summaries_for(chars: usize, settings: &Settings) -> f64 {
    let fan_out = settings.fan_out as f64;
    chars as f64 / settings.leaf_chars as f64 * fan_out / (fan_out - 1.0)
}

/// What a background writer pays for a block, of which `chars` are in the context.
pub fn background_cost(block: &Block, chars: usize, settings: &Settings, prices: &Prices) -> f64 {
    let summaries = summaries_for(chars, settings);
    let text = block.part.text().len();
    let given = block.tokens * text.min(most_chars(&block.part)) as f64 / text.max(1) as f64;
    // Each summary is read once more, when it is merged.
    let around = (tokens::estimate(SYSTEM) + SUMMARY_TOKENS) as f64;
    (given + summaries * around) * prices.input + summaries * SUMMARY_TOKENS as f64 * prices.output
}
