//! Which steps of a shell line surely ran, going by its result.

use super::commands::Step;
use super::{edits, outcome};

/// Hosts, and summa itself, may cut a longer output.
pub const WHOLE_CHARS: usize = 2000;

/// A line with its result.
pub struct Ended<'a> {
    pub steps: &'a [Step],
    pub output: &'a str,
    /// `None` while the line is still running, or if it was interrupted.
    pub failed: Option<bool>,
}

impl Ended<'_> {
    /// Whether the step surely ended with exit code 0.
    pub fn has_worked(&self, at: usize) -> bool {
        self.failed == Some(false) && self.steps[at].decides_exit && self.has_run(at)
    }

    /// Whether the step surely ran: the line's exit code shows it, or nothing before it is likely to have stopped it.
    pub fn has_run(&self, at: usize) -> bool {
        let (step, succeeded) = (&self.steps[at], self.failed == Some(false));
        let may_have_ended = |earlier: &Step| match earlier.program.as_str() {
            "exit" => !succeeded || earlier.operands().all(|code| code == "0"),
            "set" => !succeeded && earlier.has_letter('e'),
            _ => false,
        };
        if step.is_fallback || step.is_conditional || self.steps[..at].iter().any(may_have_ended) {
            return false;
        }
        let hardly_fails = |earlier: &Step| {
            outcome::is_harmless(earlier) || earlier.program == "mkdir" || edits::only_writes(earlier)
        };
        !step.follows_and
            || succeeded && self.steps[at + 1..].iter().all(|later| later.follows_and)
            || self.awaited_by(at).all(hardly_fails)
                && edits::denials(self.output).next().is_none()
                && !outcome::refuses_cd(self.output)
    }

    /// Whether the step surely did not run, as it waited on the line's only `cd`, which the shell refused.
    /// A longer output may come from a script whose own `cd` failed.
    pub fn was_stopped(&self, at: usize) -> bool {
        self.failed == Some(true)
            && self.awaited_by(at).any(|earlier| earlier.moves_shell() && !earlier.is_conditional)
            && self.steps.iter().filter(|step| step.moves_shell()).count() == 1
            && self.output.lines().filter(|line| !line.trim().is_empty()).count() <= 2
            && outcome::refuses_cd(self.output)
    }

    /// Whether a `cd` surely took the shell to its folder.
    pub fn has_moved(&self, at: usize) -> bool {
        self.has_run(at) && !outcome::refuses_cd(self.output)
    }

    /// Whether the output holds all that the step printed, so that what it did not report did not happen.
    pub fn is_heard(&self, step: &Step) -> bool {
        self.failed.is_some() && !step.is_muted && !step.is_quiet() && self.output.len() < WHOLE_CHARS
    }

    /// The earlier steps that `&&` joins to this one, the nearest first.
    fn awaited_by(&self, at: usize) -> impl Iterator<Item = &Step> {
        self.steps[..=at].windows(2).rev().take_while(|pair| pair[1].follows_and).map(|pair| &pair[0])
    }
}
