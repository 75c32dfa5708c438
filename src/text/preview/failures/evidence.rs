//! Decides from the log as a whole whether anything failed, and so which of its lines count as failures.

use super::json_lines;
use super::log::Log;
use super::symptoms::{self, Symptom};
use super::words::Words;
use crate::text::preview::prefix;

/// If more lines than this mention failure, the text is taken to discuss failures rather than report one.
const FEW_MENTIONS: usize = 3;

/// What is known of a text before it is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// It is the output of a command that failed.
    Failed,
    /// The command did not fail, but a pipe may hide that, or it may have printed another's log.
    Succeeded,
    /// It is a file or a tool's result.
    Unknown,
    /// It looks like code, a document or search results, which speak of errors without having any.
    Quoted,
}

/// Resets to `Plain` the lines that only seem to be failures. Returns true if something certainly failed.
pub fn weigh(log: &mut Log, sample: &[String], outcome: Outcome) -> bool {
    let table = Table::of(sample);
    let is_report = |symptom| matches!(symptom, Symptom::Verdict | Symptom::FailedTest);
    if outcome != Outcome::Failed {
        if let Some(Table::Delimited(mark)) = table {
            log.clear(|line| line.matches(mark).count() >= 2);
        }
        // Go prints a test's remarks and its complaints alike, and only `FAIL` tells them apart.
        if !log.lines.iter().any(|line| is_report(line.symptom)) {
            log.clear(|line| line.starts_with("    ") && line.contains("_test.go:"));
        }
    }
    let count = |symptom| log.lines.iter().filter(|line| line.symptom == symptom).count();
    let is_reported = log.lines.iter().any(|line| is_report(line.symptom));
    let least = match outcome {
        Outcome::Failed => Symptom::Heading,
        // In a delimited table, lines between the rows count as failures only if they are few. Many such lines are
        // more likely parts of quoted values that span lines.
        _ if matches!(table, Some(Table::Delimited(_))) => {
            let failures = log.lines.iter().filter(|line| line.symptom > Symptom::Logged).count();
            return keep_from(log, (failures <= FEW_MENTIONS).then_some(Symptom::Verdict));
        }
        _ if count(Symptom::Verdict) == 0
            && count(Symptom::FailedTest) * 20 > log.lines.last().map_or(0, |line| line.number)
            && (table == Some(Table::Aligned) || are_equal_records(sample)) =>
        {
            return keep_from(log, None);
        }
        _ if table == Some(Table::Aligned) && !is_reported => Symptom::Cause,
        Outcome::Quoted if !is_reported && count(Symptom::Cause) * 50 > log.lines.len() => {
            return keep_from(log, None);
        }
        Outcome::Quoted if !is_reported => Symptom::Cause,
        _ if is_reported => Symptom::Heading,
        _ if ends_in_success(log) => Symptom::Cause,
        Outcome::Unknown if count(Symptom::Mention) <= FEW_MENTIONS => Symptom::Mention,
        _ => Symptom::Logged,
    };
    // Nothing shows that the run failed, so a `file:line: message` line is taken for ordinary logging.
    if least == Symptom::Mention {
        let remarks = log.lines.iter_mut().filter(|line| line.symptom == Symptom::Remark);
        remarks.for_each(|line| line.symptom = Symptom::Plain);
    }
    keep_from(log, Some(least))
}

fn keep_from(log: &mut Log, least: Option<Symptom>) -> bool {
    for line in log.lines.iter_mut().filter(|line| line.symptom >= Symptom::Heading) {
        if line.is_routine && line.symptom != Symptom::Heading
            || least.is_none_or(|least| line.symptom < least)
        {
            line.symptom = Symptom::Plain;
        }
    }
    log.lines.iter().any(|line| line.symptom > Symptom::Logged)
}

/// One of the last lines says that all went well, as `120 passed` or `BUILD SUCCESS` does.
fn ends_in_success(log: &Log) -> bool {
    log.lines.iter().rev().take(8).any(|line| {
        let text = symptoms::bare(log.body(line));
        Words::of(text).counts_success
            && text.contains(|part: char| part.is_ascii_digit())
            && !text.contains("No ")
            || matches!(text, "OK" | "PASS" | "Job succeeded" | "Finished: SUCCESS" | "Build succeeded.")
            || text.starts_with("OK (")
            || text.contains("BUILD SUCCESS")
    })
}

/// Whether all lines are JSON with the same fields. Such lines are data, since a test runner's record of a failure
/// has more fields than that of a pass.
fn are_equal_records(sample: &[String]) -> bool {
    let first = sample.first().map(|line| json_lines::keys(line)).unwrap_or_default();
    sample.iter().all(|line| json_lines::is_record(line) && json_lines::keys(line) == first)
}

/// Rows of data, in which a word such as `FAILED` is a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Table {
    /// By commas, tabs or `|`.
    Delimited(char),
    /// By runs of blanks.
    Aligned,
}

impl Table {
    pub fn of(sample: &[String]) -> Option<Self> {
        let is_delimited_by = |mark: char| {
            let columns = |line: &String| {
                let body = prefix::split(line).body;
                // Log lines, JSON, counters such as `[1,024 / 2,048]` and sentences hold these marks but are no rows.
                let has_level = ["INFO", "DEBUG", "\tinfo\t"].iter().any(|level| body.contains(level));
                let is_row = !has_level && (!body.starts_with(['{', '[', '|']) || body.ends_with('|'));
                if is_row && !(mark == ',' && body.contains(", ")) && !body.starts_with("ok ") {
                    body.matches(mark).count()
                } else {
                    0
                }
            };
            let usual = sample.get(sample.len() / 2).map_or(0, columns);
            usual >= 2
                && prefix::is_nearly_all(sample.iter().filter(|line| columns(line) == usual).count(), sample)
        };
        let is_aligned =
            |line: &&String| line.split("  ").filter(|column| !column.trim().is_empty()).count() >= 3;
        if let Some(mark) = [',', '\t', '|'].into_iter().find(|&mark| is_delimited_by(mark)) {
            Some(Self::Delimited(mark))
        } else {
            prefix::is_nearly_all(sample.iter().filter(is_aligned).count(), sample).then_some(Self::Aligned)
        }
    }
}
