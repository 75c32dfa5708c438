//! A failed call. The host cuts the middle out of a long one, and only the mod can replace its text.

use anyhow::Result;
use serde_json::Value;

use super::events::ToolFailure;
use super::{held_outputs, output};
use crate::hosts::event;
use crate::hosts::hook::{Delivery, ToolOutput};
use crate::model::Action;
use crate::text::chars;

/// The host's text for a failed command.
struct Report<'a> {
    /// The host's own first lines, which stay above a preview.
    heading: &'a str,
    exit_code: Option<i32>,
    output: &'a str,
}

impl<'a> Report<'a> {
    fn of(error: &'a str) -> Self {
        let exit_code = error.lines().next().and_then(|line| line.strip_prefix("Exit code ")?.parse().ok());
        let mut lines = error.split_inclusive('\n');
        let first = lines.next().filter(|_| exit_code.is_some());
        let second =
            lines.next().filter(|line| first.is_some() && line.starts_with("Command timed out after "));
        let (heading, output) = error.split_at(first.into_iter().chain(second).map(str::len).sum());
        Self { heading, exit_code, output }
    }

    /// What stands before and after the host's cut, if it made one.
    fn cut(&self) -> Option<(&'a str, &'a str)> {
        const OPENING: &str = "\n\n... [";
        // The output may itself quote such a notice. The host's own stands in the middle.
        let cuts = self.output.match_indices(" characters truncated] ...\n\n").filter_map(|(at, closing)| {
            let before = self.output[..at].trim_end_matches(|c: char| c.is_ascii_digit());
            let head = before.strip_suffix(OPENING).or_else(|| before.strip_suffix(&OPENING[1..]))?;
            Some((head, &self.output[at + closing.len()..]))
        });
        cuts.min_by_key(|(head, tail)| units(head).abs_diff(units(tail)))
    }
}

/// The length as the host counts it.
fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

/// A failed call as a command hook sees it. Such a hook can store the output but not replace it. `None` if the mod
/// will report the failure.
pub fn seen_by_hook(input: &Value) -> Result<Option<ToolOutput>> {
    let failure: ToolFailure = event::read("the failed tool's event", input)?;
    if failure.left_to_summa_mod {
        return Ok(None);
    }
    let (call, report) = (output::call(input)?, Report::of(failure.error));
    let is_lost = matches!(call.action, Action::Shell { .. }) && report.cut().is_some();
    Ok(Some(ToolOutput {
        text: Some(failure.error.to_owned()).filter(|error| !error.is_empty()),
        exit_code: report.exit_code,
        delivery: if is_lost { Delivery::Lost } else { Delivery::Fixed },
        ..call
    }))
}

/// A failed command as the mod reports it, just before the result enters the conversation.
pub fn seen_by_mod(input: &Value) -> Result<ToolOutput> {
    let ToolFailure { error, .. } = event::read("the failed command's event", input)?;
    let report = Report::of(error);
    let cut = report.cut();
    let whole = cut.and_then(|(head, tail)| held_outputs::whole_output(head, tail));
    Ok(ToolOutput {
        is_incomplete: cut.is_some() && whole.is_none(),
        host_chars: Some(chars::count(report.output)),
        text: Some(whole.unwrap_or_else(|| report.output.to_owned())),
        exit_code: report.exit_code,
        ..output::call(input)?
    })
}

/// The text that takes the place of `error`.
pub fn with_preview(error: &str, preview: &str) -> String {
    [Report::of(error).heading, preview].concat()
}
