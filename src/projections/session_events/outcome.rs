//! Which steps of a command line passed or failed. A pipe or a `;` hides an exit code, and then the output decides.
//! Where neither shows it for sure, the step is inconclusive.

use std::collections::BTreeSet;

use super::checks::{Check, Family};
use super::commands::{Step, is_among, line_of, steps};
use super::totals::Totals;
use super::{LINE_CHARS, Observation};
use crate::model::SessionEvent;
use crate::text::{chars, preview};

/// Programs that hardly ever fail, and print nothing that could pass for a check's output.
const HARMLESS: &str = "cd echo printf export set sleep source .";
/// Programs whose exit code of 1 is an answer, not a fault.
const PROBES: &str = "grep egrep rg test [ [[ diff cmp ls cat which type pgrep pkill kill lsof";

const EXIT_REMARKS: [&str; 4] = ["Exit code ", "Command exited with code ", "[exit code: ", "exit_code: "];

/// A command line that has ended.
struct Run<'a> {
    steps: &'a [Step],
    output: &'a str,
    failed: bool,
}

/// The verdicts on a line's steps. `was_failing` tells whether a [`Step::attempt`] failed before: the success of a
/// step that is not a test, build or lint is reported only then.
pub fn judge(
    steps: &[Step],
    output: &str,
    failed: bool,
    was_failing: impl Fn(&Step) -> bool,
) -> Vec<Observation> {
    let run = Run { steps, output, failed };
    let (mut verdicts, is_explained) = run.judge_checks();
    match failed && !is_explained {
        true => verdicts.extend(run.other_failure()),
        false => verdicts.extend(run.judge_others(was_failing)),
    }
    verdicts
}

impl Run<'_> {
    /// The verdicts on tests, builds and lints, and whether they account for the line's exit code.
    fn judge_checks(&self) -> (Vec<Observation>, bool) {
        let mut checks: Vec<&Step> = self.steps.iter().filter(|step| family(step).is_some()).collect();
        if checks.is_empty() || self.lacks_a_file() {
            return (Vec::new(), false);
        }
        let output = self.evidence();
        let totals = Totals::of(&output);
        let is_idle = totals.ran_no_test() && checks.iter().any(|step| is_test(step));
        checks.retain(|step| !(is_idle && is_test(step) && step.decides_exit));
        let (proven, unproven): (Vec<&Step>, Vec<&Step>) =
            checks.iter().partition(|step| step.decides_exit && !self.failed);
        let mut verdicts: Vec<Observation> = proven.into_iter().map(passed).collect();
        if unproven.is_empty() {
            return (verdicts, is_idle);
        }

        let is_suspect = self.failed && unproven.iter().any(|step| step.decides_exit);
        let has_rival = self.steps.iter().any(|step| {
            step.filter_decides_exit || step.decides_exit && family(step).is_none() && !is_harmless(step)
        }) || self.last_chain().iter().any(|step| step.is_fallback);
        let is_convicted = is_suspect && !has_rival && !is_idle;
        let complaint = preview::reported_failure(&output);
        let reported = self.failure_of_checks(&unproven, complaint.as_deref(), &totals, &output);
        if reported.is_none() && !is_convicted {
            verdicts.extend(unproven.iter().map(|step| {
                let is_clear = complaint.is_none() && !is_suspect && self.shows_pass(step, &totals, &output);
                if is_clear { passed(step) } else { inconclusive(step) }
            }));
            return (verdicts, is_idle);
        }

        let blamed = narrowed(&unproven, &totals, is_convicted);
        let lints = checks.iter().filter(|step| family(step) == Some(Family::Lint)).count();
        let is_only_lint =
            |step: &Step| totals.has_lint_issues && lints == 1 && family(step) == Some(Family::Lint);
        // Where tests and a lint both failed, the most telling line may be the lint's.
        let failed_tests = totals.failed_tests.filter(|_| totals.has_lint_issues && lints > 0);
        let reported = failed_tests.map(str::to_owned).or(reported);
        let last_blamed = unproven.iter().rposition(|step| blamed.contains(step));
        for (at, step) in unproven.iter().enumerate().filter(|(_, step)| !blamed.contains(step)) {
            let is_cleared = match family(step) {
                Some(Family::Test) => totals.failed_tests.is_none(),
                Some(Family::Lint) => totals.failed_tests.is_some() && totals.other_failures.is_none(),
                _ => false,
            };
            if is_cleared && self.shows_pass(step, &totals, &output) {
                verdicts.push(passed(step));
            } else if let Some(issues) = totals.other_failures.filter(|_| is_only_lint(step)) {
                verdicts.push(error(&[step], chars::one_line(issues, LINE_CHARS)));
            } else if Some(at) < last_blamed || !self.failed {
                verdicts.push(inconclusive(step));
            }
        }
        verdicts.push(error(
            &blamed,
            reported.map_or_else(|| reason(self.output), |line| telling(line, &output)),
        ));
        (verdicts, true)
    }

    /// The line that shows that one of the checks failed. Other programs in the line may print errors too, or quote them.
    fn failure_of_checks(
        &self,
        checks: &[&Step],
        complaint: Option<&str>,
        totals: &Totals,
        output: &str,
    ) -> Option<String> {
        if let Some(total) = totals.failure() {
            let line = complaint.map(str::to_owned).or_else(|| preview::failure_line(output));
            return line.or_else(|| Some(total.to_owned()));
        }
        // Tests that pass may log errors on purpose.
        let is_overruled = totals.passed_tests && !self.failed && checks.iter().all(|step| is_test(step));
        let is_alone =
            self.steps.iter().all(|step| family(step).is_some() || is_among(&step.program, HARMLESS));
        complaint.filter(|line| !is_overruled && (is_alone || is_diagnostic(line))).map(str::to_owned)
    }

    /// Whether the output shows that the step passed. Empty output can show that for a build or a lint, but tests
    /// must say so.
    fn shows_pass(&self, step: &Step, totals: &Totals, output: &str) -> bool {
        if step.first_lines.is_some_and(|most| self.output.lines().count() >= most) {
            return false;
        }
        // The words of a pass may be those of a saved log or of CI, and a step after `||` or in an `if` may not have run.
        let quotes =
            |other: &Step| is_among(&other.program, "cat head tail gh glab") && other.outputs.is_empty();
        if step.is_fallback || step.is_conditional || step.outputs.is_empty() && self.steps.iter().any(quotes)
        {
            return false;
        }
        let is_silent = is_blank(output) && !step.is_filtered && !self.failed;
        match family(step) {
            Some(Family::Test) => totals.passed_tests && !step.may_hide_failures,
            Some(Family::Build) => totals.passed || totals.passed_tests && !step.is_filtered || is_silent,
            _ => totals.passed || is_silent,
        }
    }

    /// The output less the host's remark on the exit code, and less the lines that the command line itself spelled
    /// out, such as `echo "--- FAIL lines ---"`.
    fn evidence(&self) -> String {
        let echoes = self.steps.iter().filter(|step| step.program == "echo" && !step.is_fallback);
        let echoes: Vec<String> = echoes.map(|step| step.arguments.join(" ")).collect();
        let lines = self.output.split_inclusive('\n');
        let is_remark = |line: &str| EXIT_REMARKS.iter().any(|remark| line.starts_with(remark));
        lines.filter(|line| !is_remark(line) && !echoes.iter().any(|echo| echo == line.trim_end())).collect()
    }

    /// Whether the line stopped at a step such as `cd` or `cat`, for want of a file.
    fn lacks_a_file(&self) -> bool {
        let last = self.output.trim_end().lines().last().unwrap_or_default().to_lowercase();
        let is_named = |step: &Step| step.is_incidental() && last.contains(&format!("{}:", step.program));
        let is_missing = last.contains("no such file")
            && self.output.lines().count() <= 3
            && self.steps.iter().any(is_named);
        let is_lost = self.steps.iter().any(Step::moves_shell) && refuses_cd(self.output);
        self.failed && (is_missing || is_lost)
    }

    /// The steps other than tests, builds, lints and incidental ones such as `cd` or `ls`.
    fn actions(&self) -> Vec<&Step> {
        self.steps.iter().filter(|step| family(step).is_none() && !step.is_incidental()).collect()
    }

    /// The steps that `&&` joins at the end of the line. If the line failed, one of them did.
    fn last_chain(&self) -> &[Step] {
        &self.steps[self.steps.iter().rposition(|step| !step.follows_and).unwrap_or(0)..]
    }

    /// The failure of one of the steps. Its reason is marked if another step may have printed it.
    fn failure_of(&self, steps: &[&Step], reason: String) -> Observation {
        let has_other =
            self.steps.iter().any(|step| may_fail(step) && !steps.contains(&step) && !step.is_incidental());
        error(
            steps,
            if has_other && !reason.is_empty() { format!("(from its whole line) {reason}") } else { reason },
        )
    }

    fn other_failure(&self) -> Option<Observation> {
        let actions = self.actions();
        let suspects = || self.steps.iter().filter(|step| step.decides_exit);
        let tried: Vec<&Step> = if actions.iter().any(|step| step.decides_exit) {
            let is_probe = |step: &Step| {
                step.filter_decides_exit || step.decides_exit && is_among(&step.program, PROBES)
            };
            let is_unsure =
                self.steps.iter().any(is_probe) && preview::reported_failure(&self.evidence()).is_none();
            let may_be_cause = |step: &&Step| {
                may_fail(step) && (step.decides_exit || step.filter_decides_exit || step.is_fallback)
            };
            self.last_chain()
                .iter()
                .filter(may_be_cause)
                .filter(|_| !is_unsure && !self.lacks_a_file())
                .collect()
        } else if suspects().any(|step| step.program == "exit") {
            // The line failed by its own `exit`. That is reported unless it only looked for something, as `grep -q a
            // b || exit 1` does.
            let only_speaks =
                self.steps.iter().all(|step| step.program == "exit" || is_among(&step.program, HARMLESS));
            if only_speaks { self.steps.iter().collect() } else { actions }
        } else {
            return self.hidden_git_failure();
        };
        (!tried.is_empty()).then(|| self.failure_of(&tried, reason(self.output)))
    }

    /// A git failure that shows only in git's error message, because a pipe or a `;` hid its exit code.
    fn hidden_git_failure(&self) -> Option<Observation> {
        let mut lines = self.output.lines();
        let complaint = lines
            .find(|line| ["fatal: ", "error: ", "CONFLICT "].iter().any(|start| line.starts_with(start)))?;
        let is_only_git = self.steps.iter().all(|step| step.is_incidental() || is_git(step));
        let is_hidden = |step: &&Step| may_fail(step) && (!step.decides_exit || self.failed);
        let is_conflict = complaint.starts_with("CONFLICT ");
        let hidden: Vec<&Step> = self
            .steps
            .iter()
            .filter(is_hidden)
            .filter(|step| !is_conflict || step.is_git("merge rebase pull cherry-pick revert stash am"))
            .collect();
        (is_only_git && hidden.iter().any(|step| !step.is_incidental()))
            .then(|| error(&hidden, chars::one_line(complaint, LINE_CHARS)))
    }

    fn judge_others(&self, was_failing: impl Fn(&Step) -> bool) -> Vec<Observation> {
        let hidden_failure = self.hidden_git_failure();
        let retried = self.actions().into_iter().filter(|step| was_failing(step));
        let verdicts = retried.map(|step| {
            let is_silent_git = step.program == "git" && hidden_failure.is_none() && !step.is_filtered;
            match !self.failed && (step.decides_exit || is_silent_git) {
                true => passed(step),
                false => inconclusive(step),
            }
        });
        verdicts.collect::<Vec<_>>().into_iter().chain(hidden_failure).collect()
    }
}

/// The checks that may be the one that failed. `is_convicted` says that the line's failing exit code surely came from
/// a check.
fn narrowed<'a>(checks: &[&'a Step], totals: &Totals, is_convicted: bool) -> Vec<&'a Step> {
    let mut blamed = checks.to_vec();
    let mut narrow = |applies: bool, keep: fn(&Step) -> bool| {
        if applies && blamed.iter().any(|step| keep(step)) {
            blamed.retain(|step| keep(step));
        }
    };
    narrow(is_convicted, |step| step.decides_exit);
    narrow(totals.failed_tests.is_some(), is_test);
    narrow(totals.passed_tests && totals.failed_tests.is_none(), |step| !is_test(step));
    narrow(totals.has_lint_issues && totals.failed_tests.is_none(), |step| {
        family(step) == Some(Family::Lint)
    });
    blamed
}

fn family(step: &Step) -> Option<Family> {
    Check::of(step).map(|check| check.family)
}

pub fn is_check(step: &Step) -> bool {
    family(step).is_some()
}

pub fn is_harmless(step: &Step) -> bool {
    is_among(&step.program, HARMLESS)
}

/// Whether the shell says that it could not enter a folder.
pub fn refuses_cd(output: &str) -> bool {
    output.lines().any(|line| {
        ["cd:", "pushd:"].iter().any(|name| {
            line.starts_with(name)
                || line.split_once(name).is_some_and(|(shell, _)| shell.ends_with([' ', ':']))
        })
    })
}

fn may_fail(step: &Step) -> bool {
    !is_harmless(step) && !step.is_git("status") && !is_among(&step.program, "exit true pwd : for done fi }")
}

fn is_test(step: &Step) -> bool {
    family(step) == Some(Family::Test)
}

fn is_git(step: &Step) -> bool {
    step.program == "git" || step.is_forge()
}

fn passed(step: &Step) -> Observation {
    Observation::Event(SessionEvent::Passed(line_of(&[step])))
}

fn inconclusive(step: &Step) -> Observation {
    Observation::Inconclusive(line_of(&[step]))
}

fn error(steps: &[&Step], line: String) -> Observation {
    Observation::Event(SessionEvent::Error { command: line_of(steps), line })
}

/// Hosts put a remark of their own in the place of an empty output.
pub fn is_blank(output: &str) -> bool {
    let output = output.trim();
    output.is_empty() || output.starts_with('(') && output.ends_with("no output)")
}

/// Whether the line has the form in which compilers point at code, such as `src/a.go:8:2: unused import`.
fn is_diagnostic(line: &str) -> bool {
    let has_position = |word: &str| {
        let numbers = word.trim_end_matches(':').rsplit(':').take_while(|part| part.parse::<u32>().is_ok());
        word.contains('.') && numbers.count() == 2
    };
    line.split_whitespace().take(2).any(has_position)
        || line.starts_with("error[")
        || line.contains("): error ")
}

/// The output's line that best says why a command failed. It is empty only if the output is.
fn reason(output: &str) -> String {
    let last_line =
        || output.lines().rev().find(|line| line.contains(char::is_alphanumeric)).map(str::to_owned);
    telling(preview::failure_line(output).or_else(last_line).unwrap_or_default(), output)
}

/// Replaces a line that only says that something failed, such as `FAIL`, with one from `output` that says what
/// failed.
fn telling(line: String, output: &str) -> String {
    let is_bare = line.trim() == "FAIL" || line.ends_with("task failed") || line.ends_with("issues:");
    let names_it = |line: &&str| {
        is_diagnostic(line) || ["--- FAIL", "FAILED ", "FAIL\t"].iter().any(|start| line.starts_with(start))
    };
    let better = output.lines().filter(|_| is_bare).map(str::trim).find(names_it);
    let line = better.unwrap_or(&line);
    let kinds: [fn(&str) -> bool; 3] =
        [is_error_in_code, |line| line.starts_with("--- FAIL"), |line| line.starts_with("FAILED ")];
    let alike = kinds
        .iter()
        .find(|is_alike| is_alike(line))
        .map_or(0, |is_alike| output.lines().filter(|line| is_alike(line)).collect::<BTreeSet<_>>().len());
    // A chain of errors ends with its cause, so a long line keeps its end.
    let within = |most| chars::clip_middle(&chars::one_line(line, 10 * LINE_CHARS), most).into_owned();
    match alike {
        0 | 1 => within(LINE_CHARS),
        _ => format!("{} (one of {alike} such lines)", within(LINE_CHARS * 3 / 4)),
    }
}

fn is_error_in_code(line: &str) -> bool {
    is_diagnostic(line) && !["warning", "note:", "--> "].iter().any(|word| line.contains(word))
}

/// The verdicts on the checks of a line that has not ended. One has failed if the output so far surely says so.
pub fn unfinished(steps: &[Step], output: &str) -> Vec<Observation> {
    let checks: Vec<&Step> = steps.iter().filter(|step| is_check(step)).collect();
    let is_alone = checks.len() == 1 && steps.iter().all(|step| is_check(step) || is_harmless(step));
    let is_sure = |line: &String| is_error_in_code(line) || Totals::of(output).failed_tests.is_some();
    match is_alone.then(|| preview::reported_failure(output)).flatten().filter(is_sure) {
        Some(line) => vec![error(&checks, telling(line, output))],
        None => checks.into_iter().map(inconclusive).collect(),
    }
}

pub fn blames_check(verdicts: &[Observation]) -> bool {
    verdicts.iter().any(|verdict| match verdict {
        Observation::Event(SessionEvent::Error { command, .. }) => {
            steps(command).iter().any(|step| family(step).is_some())
        }
        _ => false,
    })
}
