//! Which steps of a command line passed or failed. A pipe or a `;` hides an exit code, and then the output decides.

use super::checks::{Check, Family};
use super::commands::{Step, is_among, line_of, steps};
use super::{LINE_CHARS, Observation};
use crate::model::SessionEvent;
use crate::text::{chars, preview};

/// Totals stand at an output's end.
const TALLY_LINES: usize = 400;

/// What an output says in the words that runners use for their totals.
#[derive(Default)]
struct Tally<'a> {
    failed_tests: Option<&'a str>,
    other_failures: Option<&'a str>,
    passed_tests: bool,
    passed: bool,
    /// The options chose no test, which says nothing of the code.
    ran_nothing: bool,
}

impl<'a> Tally<'a> {
    fn of(output: &'a str) -> Self {
        let mut tally = Self::default();
        for line in output.lines().rev().take(TALLY_LINES).map(str::trim).filter(|line| line.len() < 400) {
            // A task runner puts the task's name before each line.
            let line =
                line.strip_prefix('[').and_then(|rest| rest.split_once("] ")).map_or(line, |(_, rest)| rest);
            let words: Vec<_> =
                line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
            let counts = |nouns| {
                words.windows(2).any(|pair| {
                    pair[0].parse::<u32>().is_ok_and(|count| count > 0) && is_among(pair[1], nouns)
                })
            };
            let starts = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
            if counts("failed failing failure failures") || starts(&["FAIL", "--- FAIL", "not ok"]) {
                tally.failed_tests = Some(line);
            } else if counts("error errors issue issues") || line.ends_with("task failed") {
                tally.other_failures = Some(line);
            }
            tally.ran_nothing |= ["no tests ran", "no tests collected", " deselected in "]
                .iter()
                .any(|part| line.contains(part));
            tally.passed_tests |=
                counts("passed passing") || starts(&["ok ", "ok\t", "OK", "PASS", "test result: ok"]);
            tally.passed |=
                starts(&["0 issues", "Finished", "Success", "All checks passed", "BUILD SUCCESS", "Found 0"])
                    || ["0 errors", "0 failures", "# fail 0", "built in", "successfully", "No fixes applied"]
                        .iter()
                        .any(|part| line.contains(part));
        }
        tally
    }
}

/// The output's line that best says why a command failed. It is empty only if the output is.
pub fn reason(output: &str) -> String {
    let last_line =
        || output.lines().rev().find(|line| line.contains(char::is_alphanumeric)).map(str::to_owned);
    chars::one_line(&preview::failure_line(output).or_else(last_line).unwrap_or_default(), LINE_CHARS)
}

/// `was_failing` tells whether an [`Step::attempt`] failed before: only then is it news that it worked.
pub fn judge(
    steps: &[Step],
    output: &str,
    failed: bool,
    was_failing: impl Fn(&Step) -> bool,
) -> Vec<Observation> {
    let error =
        |steps: &[&Step], line| Observation::Event(SessionEvent::Error { command: line_of(steps), line });
    let passed = |step: &Step| Observation::Event(SessionEvent::Passed(line_of(&[step])));
    let (checks, others): (Vec<&Step>, Vec<&Step>) = steps.iter().partition(|step| Check::of(step).is_some());
    let (proven, unproven): (Vec<&Step>, Vec<&Step>) =
        checks.iter().partition(|step| step.decides_exit && !failed);
    let mut observations: Vec<Observation> = proven.into_iter().map(passed).collect();

    let suspects: Vec<&Step> =
        steps.iter().filter(|step| step.decides_exit && step.program != "cd").collect();
    let mut is_explained = false;
    if !unproven.is_empty() {
        let tally = Tally::of(output);
        let total = tally.failed_tests.or(tally.other_failures).map(str::to_owned);
        // What is printed beside a check, such as a diff, may quote an error.
        let is_alone =
            others.iter().all(|step| is_among(&step.program, "cd echo export") || !step.is_incidental());
        let reported = preview::reported_failure(output)
            .filter(|_| is_alone || total.is_some())
            .or_else(|| total.map(|total| preview::failure_line(output).unwrap_or(total)));
        let is_blamed = failed && suspects.iter().any(|step| unproven.contains(step));
        let has_rival = suspects.iter().any(|step| !unproven.contains(step) && step.program != "echo");
        is_explained = reported.is_some() || is_blamed && !has_rival;
        if tally.ran_nothing && !tally.passed_tests && tally.failed_tests.or(tally.other_failures).is_none() {
            is_explained = true;
        } else if is_explained {
            let is_test = |step: &&Step| Check::of(step).is_some_and(|check| check.family == Family::Test);
            let mut blamed = unproven.clone();
            match tally.failed_tests {
                Some(_) => blamed.retain(is_test),
                None => blamed.retain(|step| !(tally.passed_tests && is_test(step))),
            }
            let line = reported.map_or_else(|| reason(output), |line| chars::one_line(&line, LINE_CHARS));
            observations.push(error(if blamed.is_empty() { &unproven } else { &blamed }, line));
        } else {
            observations.extend(unproven.iter().map(|step| {
                match shows_pass(step, &tally, output) && !is_blamed {
                    true => passed(step),
                    false => Observation::Inconclusive {
                        command: line_of(&[step]),
                        has_ended: !is_blamed && !step.is_filtered,
                    },
                }
            }));
        }
    }

    let acting: Vec<&Step> = others.into_iter().filter(|step| !step.is_incidental()).collect();
    let complaint = output
        .lines()
        .find(|line| ["fatal: ", "error: ", "CONFLICT "].iter().any(|start| line.starts_with(start)));
    let is_git = |step: &&Step| step.program == "git" || step.is_forge();
    if failed && !is_explained && acting.iter().any(|step| step.decides_exit) {
        let tried: Vec<&Step> = suspects.into_iter().filter(|step| !step.is_incidental()).collect();
        observations.push(error(&tried, reason(output)));
    } else if failed && !is_explained && suspects.iter().any(|step| step.program == "exit") {
        // The line chose to fail. That is news unless it only looked for something, as `grep -q a b || exit 1` does.
        let only_speaks = steps.iter().all(|step| is_among(&step.program, "cd echo printf sleep exit"));
        let tried = if only_speaks { steps.iter().collect() } else { acting };
        observations.extend((!tried.is_empty()).then(|| error(&tried, reason(output))));
    } else if let Some(line) = complaint.filter(|_| acting.iter().all(is_git) && checks.is_empty()) {
        let (worked, hidden): (Vec<&Step>, Vec<&Step>) = acting.iter().partition(|step| step.decides_exit);
        observations.extend(worked.into_iter().filter(|step| was_failing(step)).map(passed));
        observations.extend((!hidden.is_empty()).then(|| error(&hidden, chars::one_line(line, LINE_CHARS))));
    } else if !failed {
        let worked =
            |step: &&Step| step.decides_exit || is_git(step) || preview::reported_failure(output).is_none();
        observations.extend(acting.into_iter().filter(|step| was_failing(step)).filter(worked).map(passed));
    }
    observations
}

/// Builds and lints pass in silence. Tests say so.
fn shows_pass(step: &Step, tally: &Tally, output: &str) -> bool {
    let is_silent = output.trim().is_empty() || output.trim().ends_with("with no output)");
    match Check::of(step).map(|check| check.family) {
        Some(Family::Test) => tally.passed_tests,
        Some(Family::Build) => tally.passed || tally.passed_tests || is_silent && !step.is_filtered,
        _ => tally.passed || is_silent && !step.is_filtered,
    }
}

/// The checks of a line that has not ended.
pub fn unfinished(steps: &[Step]) -> impl Iterator<Item = Observation> {
    steps
        .iter()
        .filter(|step| Check::of(step).is_some())
        .map(|step| Observation::Inconclusive { command: line_of(&[step]), has_ended: false })
}

pub fn blames_check(verdicts: &[Observation]) -> bool {
    verdicts.iter().any(|observation| match observation {
        Observation::Event(SessionEvent::Error { command, .. }) => {
            steps(command).iter().any(|step| Check::of(step).is_some())
        }
        _ => false,
    })
}
