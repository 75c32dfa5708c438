//! Finds the failures in a log by its structure, and fits the most telling lines into the room there is.
//!
//! `log` takes the text apart and judges each line by `symptoms` and `words`. `evidence` decides which
//! symptoms count, `groups` which say the same, and `ranking` which lines matter most. Each step takes time in proportion to the log.

mod evidence;
mod groups;
mod json_lines;
mod log;
mod ranking;
mod symptoms;
#[cfg(test)]
mod tests;
mod words;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

pub use self::evidence::{Outcome, Table};
use self::groups::Group;
pub use self::log::is_only_a_name;
use self::log::{Line, Log};
use self::symptoms::Symptom;
use super::prefix;
use crate::text::chars;

const TITLE: &str = "Failure lines in the omitted part:";
/// The title where a command failed, but none of the lines says so.
const OTHER_TITLE: &str = "Unusual lines in the omitted part:";
const FOR_THE_COUNT: usize = 24;
const LINE_CHARS: usize = 300;

#[derive(Default)]
pub struct Failures {
    log: Log,
    /// Indexes of lines, best first.
    order: Vec<usize>,
    groups: Vec<Group>,
    are_certain: bool,
}

/// The line of a failed command's output that best says what went wrong, without colour codes.
pub fn failure_line(output: &str) -> Option<String> {
    Failures::find(output, &prefix::sample(output), Outcome::Failed).best_line()
}

/// Like [`failure_line`], for a command not known to have failed. `None` unless its output surely reports a failure.
pub fn reported_failure(output: &str) -> Option<String> {
    let failures = Failures::find(output, &prefix::sample(output), Outcome::Succeeded);
    failures.are_certain.then(|| failures.best_line())?
}

impl Failures {
    pub fn find(text: &str, sample: &[String], outcome: Outcome) -> Self {
        let mut log = Log::read(text, sample);
        if outcome != Outcome::Failed && log.lines.iter().all(|line| line.symptom < Symptom::Mention) {
            return Self::default();
        }
        log.mark_routine();
        let are_certain = evidence::weigh(&mut log, sample, outcome);
        let ranking::Ranking { order, groups } =
            ranking::rank(&log, outcome == Outcome::Failed || are_certain);
        Self { log, order, groups, are_certain }
    }

    /// Whether some line surely reports a failure: a verdict, a failed test, an exception, a diagnostic or a crash.
    pub fn are_certain(&self) -> bool {
        self.are_certain
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// The log goes on after a CI runner's last error, so its end is only cleaning up.
    pub fn ends_with_clean_up(&self) -> bool {
        let lines = &self.log.lines;
        let last = groups::final_error(&self.log).filter(|&last| last + 3 < lines.len());
        last.is_some_and(|last| self.log.body(&lines[last]).starts_with(symptoms::ANNOTATION))
    }

    fn best_line(&self) -> Option<String> {
        let best = self.groups.iter().rev().max_by_key(|group| group.symptom)?.members[0];
        let text = |line: &Line| chars::one_line(symptoms::bare(self.log.body(line)), LINE_CHARS);
        let first = text(&self.log.lines[best]);
        // A panic's message is on the line after its place.
        let next = self.log.lines.get(best + 1).filter(|_| first.ends_with(':'));
        Some(next.map_or_else(|| first.clone(), |next| format!("{first} {}", text(next))))
    }

    /// The best lines of those in `hidden`, in the log's order. Each run of lines starts with its number.
    pub fn render(&self, hidden: &Range<usize>, room: usize, separator: &str) -> String {
        let lines = &self.log.lines;
        let is_hidden =
            |index: usize| lines[index].bytes.start < hidden.end && hidden.start < lines[index].bytes.end;
        let counted =
            self.groups.iter().filter(|group| group.members.len() > 2 && group.symptom != Symptom::Verdict);
        let counts: HashMap<usize, usize> =
            counted.map(|group| (group.members[0], group.members.len())).collect();
        let mut left = room.saturating_sub(TITLE.len() + FOR_THE_COUNT);
        let mut chosen: BTreeMap<usize, String> = BTreeMap::new();
        let mut seen = HashSet::new();
        for &index in self.order.iter().filter(|&&index| is_hidden(index)) {
            let bare = symptoms::bare(self.log.body(&lines[index]));
            if left < 20 {
                break;
            }
            if !seen.insert(bare) {
                continue;
            }
            // Tests that failed for one reason need it only once.
            let bare =
                match (lines[index].symptom == Symptom::FailedTest).then(|| bare.split_once(" - ")).flatten()
                {
                    Some((test, reason)) if reason.len() > 40 && !seen.insert(reason) => test,
                    _ => bare,
                };
            let mut text = shown(bare, LINE_CHARS.min(room / 8).max(100));
            if let Some(count) = counts.get(&index) {
                text += &format!(" ({} like this)", chars::grouped(count));
            }
            let opening = |index: usize, follows: bool| chars::count(&self.opening(index, follows));
            let follows = index > 0 && chosen.contains_key(&(index - 1));
            // If the next line is chosen already, it may no longer need its own line number, which frees room.
            let freed =
                chosen.get(&(index + 1)).map_or(0, |_| opening(index + 1, false) - opening(index + 1, true));
            let size = opening(index, follows) + chars::count(&text) + separator.len();
            if let Some(rest) = (left + freed).checked_sub(size) {
                left = rest;
                chosen.insert(index, text);
            }
        }
        if chosen.is_empty() {
            return String::new();
        }
        let has_failure = chosen.keys().any(|&index| lines[index].symptom >= Symptom::Heading);
        let mut excerpts = (if has_failure { TITLE } else { OTHER_TITLE }).to_owned();
        for (&index, text) in &chosen {
            let follows = index > 0 && chosen.contains_key(&(index - 1));
            excerpts.extend([separator, &self.opening(index, follows), text]);
        }
        let is_unshown = |group: &&Group| {
            group.symptom >= Symptom::FailedTest
                && group.members.iter().all(|index| is_hidden(*index) && !chosen.contains_key(index))
        };
        let more: usize = self.groups.iter().filter(is_unshown).map(|group| group.members.len()).sum();
        if more > 0 {
            let at_least = if self.log.is_partial { "at least " } else { "" };
            excerpts += &format!("{separator}and {at_least}{} more", chars::grouped(more));
        }
        excerpts
    }

    /// What stands before a line: its number and who printed it, unless it `follows` a line that says so.
    fn opening(&self, index: usize, follows: bool) -> String {
        let line = &self.log.lines[index];
        let name = self.log.name(line);
        let continues = |before: &Line| line.number - before.number <= 3 && self.log.name(before) == name;
        match name {
            _ if follows && continues(&self.log.lines[index - 1]) => "  ".to_owned(),
            "" => format!("line {}: ", line.number),
            name => {
                let name = name.trim_end_matches([':', '|', '>', ' ']);
                let inside = name.strip_prefix('[').and_then(|name| name.strip_suffix(']'));
                format!("line {} ({}): ", line.number, inside.unwrap_or(name))
            }
        }
    }
}

/// The line with its rulers and padding shortened, in at most `most` characters.
pub fn shown(line: &str, most: usize) -> String {
    const LONGEST_RUN: usize = 6;
    // Most lines need no shortening. Seven bytes can be a run only if the first equals the second and the last.
    let may_be_run = |bytes: &[u8]| bytes[0] == bytes[LONGEST_RUN] && bytes[0] == bytes[1];
    if line.is_ascii() && !line.contains('\r') && !line.as_bytes().windows(LONGEST_RUN + 1).any(may_be_run) {
        return chars::clip_middle(line, most).into_owned();
    }
    let mut text = String::with_capacity(line.len());
    let (mut last, mut run) = ('\0', 0);
    for character in line.chars() {
        run = if character == last { run + 1 } else { 1 };
        last = character;
        if run <= LONGEST_RUN || character.is_alphanumeric() {
            text.push(if character == '\r' { ' ' } else { character });
        }
    }
    chars::clip_middle(&text, most).into_owned()
}
