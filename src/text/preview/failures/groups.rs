//! Gathers the failures that say the same, and orders the groups by how near the final error they stand.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};

use super::log::{Line, Log};
use super::symptoms::{self, ANNOTATION, STEP, Symptom};

pub struct Group {
    pub symptom: Symptom,
    /// Indexes of lines, in order.
    pub members: Vec<usize>,
    /// Worsens the group's rank if it stands far from the final error, or outside the reports of failed tests.
    pub penalty: usize,
    /// How many groups started earlier in the same test's or check's report.
    turn: usize,
}

/// The line with which the run gave up: a CI runner's last error, or else the last verdict.
pub fn final_error(log: &Log) -> Option<usize> {
    let annotated = log.lines.iter().rposition(|line| log.body(line).starts_with(ANNOTATION));
    annotated.or_else(|| log.lines.iter().rposition(|line| line.symptom == Symptom::Verdict))
}

/// Groups the failure lines that are alike, with the most telling group first. `last` is the final error's index.
pub fn groups(log: &Log, last: Option<usize>) -> Vec<Group> {
    let mut in_report = false;
    let in_reports: Vec<_> = (log.lines.iter())
        .map(|line| {
            in_report = opens_report(line)
                || in_report && line.symptom != Symptom::Success && !log.body(line).starts_with(STEP);
            in_report
        })
        .collect();
    let distances = distances(log, last, &in_reports);
    let has_tests = log.lines.iter().any(opens_report);
    let mut groups: Vec<Group> = Vec::new();
    let mut known: HashMap<u64, usize> = HashMap::new();
    let mut turn = 0;
    for (index, line) in log.lines.iter().enumerate() {
        let symptom = match line.symptom {
            Symptom::Heading => Symptom::FailedTest,
            Symptom::Exception => Symptom::Cause,
            symptom if symptom < Symptom::Heading => continue,
            symptom => symptom,
        };
        let text = symptoms::bare(log.body(line));
        // Of a message that spans lines, each marked `E`, only the first is a cause of its own.
        if text.starts_with("E  ")
            && index > 0
            && symptoms::bare(log.body(&log.lines[index - 1])).starts_with("E ")
        {
            continue;
        }
        // Tests that pass also log errors and print exceptions.
        let is_stray =
            has_tests && !in_reports[index] && !matches!(line.symptom, Symptom::Cause | Symptom::Verdict);
        let penalty = distances[index] + if is_stray { 8 } else { 0 };
        let place = *known.entry(likeness(text, symptom)).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Group { symptom, members: Vec::new(), penalty, turn });
            turn += usize::from(symptom == Symptom::Cause && in_reports[index]);
        }
        if opens_report(line) {
            turn = 0;
        }
        groups[place].members.push(index);
        groups[place].penalty = groups[place].penalty.min(penalty);
    }
    for group in &mut groups {
        // The first member represents the group, so start with the earliest one that is near the final error.
        let is_near = |index: &usize| distances[*index] <= group.penalty + 4;
        let first = group.members.iter().position(is_near).unwrap_or(0);
        group.members.rotate_left(first);
        if group.symptom == Symptom::Verdict {
            group.members.sort_by_key(|&index| (distances[index], usize::MAX - index));
        }
    }
    groups.sort_by_key(|group| match group.symptom {
        // Each report's first cause sorts before its later ones, so a long report cannot crowd out the others.
        Symptom::Cause => (group.penalty + group.turn, group.members[0]),
        // The first failure often causes the others, but the last verdict has the totals.
        Symptom::Verdict => (group.penalty, usize::MAX - group.members[0]),
        _ => (group.penalty, group.members[0]),
    });
    groups
}

pub fn opens_report(line: &Line) -> bool {
    matches!(line.symptom, Symptom::FailedTest | Symptom::Heading)
}

/// For each line, a penalty that grows with all that went well between it and the final error.
fn distances(log: &Log, last: Option<usize>, in_reports: &[bool]) -> Vec<usize> {
    const OTHER_STEP: usize = 14;
    const CLEAN_UP: usize = 40;
    let mut distances = vec![0; log.lines.len()];
    let Some(last) = last else { return distances };
    if log.body(&log.lines[last]).starts_with(ANNOTATION) {
        distances[last + 1..].fill(CLEAN_UP);
    }
    let (mut successes, mut step_passed) = (0_usize, false);
    for (index, line) in log.lines[..=last].iter().enumerate().rev() {
        let text = log.body(line);
        if text.starts_with(ANNOTATION) {
            (successes, step_passed) = (0, false);
        }
        successes += usize::from(line.is_routine && !in_reports[index]);
        step_passed |= text.starts_with(STEP);
        distances[index] = (1 + successes / 32).ilog2() as usize + if step_passed { OTHER_STEP } else { 0 };
    }
    distances
}

pub fn message(text: &str) -> &str {
    symptoms::after_place(text).unwrap_or(text)
}

/// A hash that is equal for lines that differ only in numbers, paths and quoted names.
pub fn likeness(text: &str, symptom: Symptom) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write_u8(symptom as u8);
    // Quoted names are ignored only after a `file:line`. A compiler repeats one complaint for many names, whereas an
    // exception's quoted value tells its cause.
    let names_vary = symptoms::after_place(text).is_some();
    let text = match symptom {
        // Failed tests are alike if they are announced alike, and give the same reason or none.
        Symptom::FailedTest => {
            let first = text.split(' ').next().unwrap_or_default();
            hasher.write(if first.bytes().all(|byte| byte.is_ascii_uppercase()) {
                first.as_bytes()
            } else {
                b""
            });
            hasher.write_u8(text.bytes().next().filter(|first| !first.is_ascii_alphanumeric()).unwrap_or(0));
            text.split_once(" - ").map_or("", |(_, reason)| reason)
        }
        _ => message(text),
    };
    for word in text.split_ascii_whitespace().take(14) {
        let is_code =
            word.starts_with("error[") || word.ends_with(':') && word.starts_with(char::is_uppercase);
        let varies =
            !is_code && word.bytes().any(|byte| byte.is_ascii_digit() || matches!(byte, b'/' | b'\\'));
        let varies = varies || names_vary && word.starts_with(['"', '\'', '`', '‘']);
        hasher.write(if varies { b"0" } else { word.as_bytes() });
    }
    hasher.finish()
}
