//! What an output says in the words that test runners, compilers and linters use for their totals.

use super::commands::is_among;

/// Only this many of an output's last lines are read, since totals come at the end.
const LAST_LINES: usize = 400;
const NO_TEST_RAN: [&str; 4] = ["no tests ran", "no tests collected", " deselected in ", "no tests to run"];
const PASS_OPENINGS: [&str; 6] =
    ["0 issues", "Finished", "Success:", "All checks passed", "BUILD SUCCESS", "Found 0"];
const PASS_PHRASES: [&str; 6] =
    ["0 errors", "0 failures", "# fail 0", "built in", "ompiled successfully", "Build succeeded"];

#[derive(Default)]
pub struct Totals<'a> {
    pub failed_tests: Option<&'a str>,
    pub other_failures: Option<&'a str>,
    pub has_lint_issues: bool,
    /// At least one test passed.
    pub passed_tests: bool,
    /// A build or a lint says that it passed.
    pub passed: bool,
    /// Some package or file had no test that the options chose.
    chose_nothing: bool,
    /// A test was skipped, and none is shown to have passed.
    only_skipped: bool,
}

/// Whether the line gives a number above 0 before one of the nouns, as in `3 failed`.
fn counts(line: &str, nouns: &str) -> bool {
    let words = line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let is_count = |word: &str| word.parse::<u32>().is_ok_and(|count| count > 0);
    words.clone().zip(words.skip(1)).any(|(count, noun)| is_count(count) && is_among(noun, nouns))
}

impl<'a> Totals<'a> {
    pub fn of(output: &'a str) -> Self {
        let mut totals = Self::default();
        // Go prints `PASS` also for a package in which no test ran, after a warning.
        let mut real_passes = 0;
        let (mut skips, mut passes) = (false, false);
        for line in output.lines().rev().take(LAST_LINES).map(str::trim).filter(|line| line.len() < 400) {
            // A task runner puts the task's name before each line.
            let line =
                line.strip_prefix('[').and_then(|rest| rest.split_once("] ")).map_or(line, |(_, rest)| rest);
            real_passes += i32::from(line == "PASS") - i32::from(line.ends_with("warning: no tests to run"));
            skips |= line.starts_with("--- SKIP")
                || counts(line, "skipped ignored") && (line.contains("test") || line.contains(" in "));
            passes |= line.starts_with("--- PASS") || counts(line, "passed passing");
            totals.read(line);
        }
        totals.only_skipped = skips && !passes;
        totals.passed_tests = (totals.passed_tests || real_passes > 0) && !totals.only_skipped;
        totals
    }

    fn read(&mut self, line: &'a str) {
        let counts = |nouns| counts(line, nouns);
        let starts = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| line.contains(phrase));
        if counts("failed failing failure failures") || starts(&["FAIL", "--- FAIL", "not ok"]) {
            self.failed_tests = Some(line);
        } else if counts("error errors issue issues") || line.ends_with("task failed") {
            self.other_failures = Some(line);
            self.has_lint_issues |= counts("issue issues");
        }
        let chose_nothing = has(&NO_TEST_RAN)
            || has(&["ok. 0 passed"]) && !has(&[" 0 filtered out"]) && has(&["filtered out"]);
        self.chose_nothing |= chose_nothing;
        self.passed_tests |= counts("passed passing")
            || !chose_nothing
                && (line == "OK" || starts(&["ok ", "ok\t", "OK (", "PASS ", "test result: ok"]));
        self.passed |= starts(&PASS_OPENINGS) || has(&PASS_PHRASES);
    }

    pub fn failure(&self) -> Option<&'a str> {
        self.failed_tests.or(self.other_failures)
    }

    /// Whether no test was selected, or all were skipped. Such a run is neither a pass nor a failure.
    pub fn ran_no_test(&self) -> bool {
        (self.chose_nothing || self.only_skipped) && !self.passed_tests && self.failure().is_none()
    }
}
