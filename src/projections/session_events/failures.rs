//! Which commands are failing, after all the runs of a history.

use super::checks::{Check, Family};
use super::commands::{self, Step};
use super::outcome::is_harmless;
use super::state::{Failure, Passed, Place, WorkState};
use crate::model::RecordNo;

/// After this many records, a failed test, build or lint counts as unconfirmed if files have changed since. Any other
/// failed command is dropped.
pub const STALE_RECORDS: RecordNo = 150;
/// A failed inline script, such as `python -c`, is a throwaway experiment, and is dropped after this many records.
const STALE_SCRIPT_RECORDS: RecordNo = 10;

/// One step of a command that failed or passed.
enum Tried {
    Check(Check),
    Script(String),
    Other(String),
}

impl Tried {
    fn all(command: &str) -> Vec<Self> {
        let of = |step: &Step| match Check::of(step) {
            Some(check) => Self::Check(check),
            None if step.program != "git" && (step.has("-c -e -") || step.shown.ends_with("python3")) => {
                Self::Script(step.attempt())
            }
            None => Self::Other(step.attempt()),
        };
        commands::steps(command).iter().filter(|step| !step.is_incidental()).map(of).collect()
    }

    /// Whether any of the later steps does all that one of the earlier steps did.
    fn repeats(later: &[Self], earlier: &[Self]) -> bool {
        later.iter().any(|later| {
            earlier.iter().any(|earlier| match (later, earlier) {
                (Self::Check(later), Self::Check(earlier)) => later.covers(earlier),
                (Self::Script(later), Self::Script(earlier)) | (Self::Other(later), Self::Other(earlier)) => {
                    later == earlier
                }
                _ => false,
            })
        })
    }

    fn checks(tried: &[Self]) -> impl Iterator<Item = &Check> {
        tried.iter().filter_map(|tried| if let Self::Check(check) = tried { Some(check) } else { None })
    }

    fn share_family(one: &[Self], other: &[Self]) -> bool {
        Self::checks(one).any(|one| Self::checks(other).any(|other| one.family == other.family))
    }
}

/// The steps of a line that has several, any of which may be the one that failed.
fn alternatives(command: &str) -> Vec<String> {
    let steps = commands::steps(command);
    let steps: Vec<String> = steps
        .iter()
        .filter(|step| !is_harmless(step) && step.program != "exit")
        .map(|step| commands::line_of(&[step]))
        .collect();
    if steps.len() > 1 { steps } else { Vec::new() }
}

struct Open {
    failure: Failure,
    tried: Vec<Tried>,
    /// A later run showed no sure result, or passed what may be the part that failed.
    is_in_doubt: bool,
}

/// The failures and passes so far. Each list has the oldest first.
#[derive(Default)]
pub struct Runs {
    open: Vec<Open>,
    solved: Vec<(Failure, Place)>,
    passed: Vec<(Passed, Vec<Tried>)>,
}

impl Runs {
    pub fn fail(&mut self, command: &str, reason: &str, place: Place) {
        let tried = Tried::all(command);
        self.open.retain(|open| !Tried::repeats(&tried, &open.tried) && open.failure.command != command);
        self.passed.retain(|(_, earlier)| !Tried::share_family(&tried, earlier));
        self.solved.retain(|(solved, _)| solved.command != command);
        let failure = Failure {
            command: command.to_owned(),
            one_of: alternatives(command),
            reason: reason.to_owned(),
            place,
            tried_again: None,
            solved_by: None,
        };
        self.open.push(Open { failure, tried, is_in_doubt: false });
    }

    pub fn pass(&mut self, command: &str, place: Place) {
        let tried = Tried::all(command);
        // Where it is unknown which step failed, all of them must pass.
        let solved = self.open.extract_if(.., |open| {
            let is_repeated = |step: &Tried| Tried::repeats(&tried, std::slice::from_ref(step));
            if open.failure.command == command || !open.tried.is_empty() && open.tried.iter().all(is_repeated)
            {
                return true;
            }
            open.is_in_doubt |= open.tried.iter().any(is_repeated);
            open.tried.retain(|step| !is_repeated(step));
            false
        });
        // Only checks are listed as solved, since two other commands that start alike need not do the same.
        let solved = solved.filter(|open| Tried::checks(&open.tried).next().is_some());
        self.solved.extend(solved.map(|Open { failure, .. }| {
            let solved_by =
                (failure.command != command && failure.one_of.is_empty()).then(|| command.to_owned());
            (Failure { solved_by, ..failure }, place)
        }));
        if let Some(Tried::Check(check)) = tried.first() {
            for open in &mut self.open {
                open.is_in_doubt |= check.is_named_in(&open.failure.reason)
                    || Tried::checks(&open.tried).any(|earlier| check.may_cover(earlier));
            }
            self.passed.retain(|(_, earlier)| !Tried::share_family(&tried, earlier));
            self.passed.push((Passed { command: command.to_owned(), place }, tried));
        }
    }

    pub fn repeat(&mut self, command: &str, place: Place) {
        let tried = if self.open.is_empty() { Vec::new() } else { Tried::all(command) };
        for open in self.open.iter_mut().filter(|open| Tried::repeats(&tried, &open.tried)) {
            open.failure.tried_again = Some(place);
            open.is_in_doubt = true;
        }
    }

    /// A check that ran earlier in the line that pops a stash, at `place`, was of other code than is there now.
    pub fn doubt_stashed(&mut self, place: Place) {
        let is_in_line = |other: Place| (other.part, other.record) == (place.part, place.record);
        self.open.iter_mut().for_each(|open| open.is_in_doubt |= is_in_line(open.failure.place));
        self.passed.retain(|(passed, _)| !is_in_line(passed.place));
    }

    pub fn doubt_tests(&mut self) {
        for open in &mut self.open {
            open.is_in_doubt |= Tried::checks(&open.tried).any(|check| check.family == Family::Test);
        }
    }

    /// Fills in the failures and passes of `state`, which must already hold its files and commits. `end` is the
    /// history's last event.
    pub fn conclude(self, state: &mut WorkState, end: Place) {
        // Record numbers restart in each conversation, so a record of an earlier one gets the last one's length as
        // its age.
        let age = |place: Place| {
            if place.part == end.part { end.record.saturating_sub(place.record) } else { end.record }
        };
        for Open { failure, tried, is_in_doubt } in self.open.into_iter().rev() {
            let is_committed_since = state.commits.iter().any(|commit| commit.place > failure.place);
            let is_old = age(failure.place) > STALE_RECORDS;
            if Tried::checks(&tried).next().is_some() {
                let is_overtaken = state.has_changed_since(failure.place) && (is_old || is_committed_since);
                if !is_in_doubt && !is_overtaken {
                    state.failing.push(failure);
                } else if !(is_old && is_in_doubt) {
                    state.unconfirmed.push(failure);
                }
                continue;
            }
            let is_over = |tried: &Tried| match tried {
                Tried::Script(_) => age(failure.place) > STALE_SCRIPT_RECORDS,
                // A commit ends a merge that had a conflict.
                Tried::Other(attempt) => {
                    is_committed_since
                        && ["git merge", "git cherry-pick", "git revert", "git pull", "git stash"]
                            .contains(&attempt.as_str())
                }
                Tried::Check(_) => false,
            };
            if !is_old && !is_in_doubt && !tried.iter().any(is_over) {
                state.failing.push(failure);
            }
        }
        let recent =
            self.solved.into_iter().rev().take_while(|(_, passed)| age(*passed) <= STALE_RECORDS / 3);
        state.solved = recent.map(|(failure, _)| failure).collect();
        state.passed = self.passed.into_iter().map(|(passed, _)| passed).rev().collect();
    }
}
