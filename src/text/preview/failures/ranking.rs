//! Puts a log's lines in the order in which they deserve room. A lower rank comes first.
//!
//! Failures that say the same form a group. Each group's first line ranks high, with the lines around it that
//! say what failed, why and where; its other members follow later. What leads up to the final error ranks
//! high too, whatever its words, and lines that are merely rare come last.

use std::collections::HashMap;

use super::groups::{Group, final_error, groups, likeness, message, opens_report};
use super::log::{Line, Log};
use super::symptoms::{self, ANNOTATION, STEP, Symptom};

/// No preview has room for lines beyond this rank.
const LAST_RANK: usize = 160;
const MOST_MEMBERS: usize = 200;
const MOST_GROUPS: usize = 400;
/// How many lines a failure's report may span, on either side of the line that shows it.
const LINES_AFTER: usize = 60;
const LINES_BEFORE: usize = 300;

pub struct Ranking {
    /// Indexes of lines, best first.
    pub order: Vec<usize>,
    pub groups: Vec<Group>,
}

struct Ranker<'a> {
    log: &'a Log,
    ranks: Vec<usize>,
}

pub fn rank(log: &Log, failed: bool) -> Ranking {
    let mut ranker = Ranker { log, ranks: vec![usize::MAX; log.lines.len()] };
    let last = final_error(log);
    let groups = groups(log, last);
    let mut earlier = [0; Symptom::Cause as usize + 1];
    let mut starts = HashMap::new();
    for group in groups.iter().take(MOST_GROUPS) {
        // The first rank of each kind, and the steps from one group, and from one member, to the next.
        let (first, next_group, next_member) = match group.symptom {
            Symptom::Cause => (2, 2, 7),
            Symptom::FailedTest => (2, 2, 4),
            Symptom::Verdict => (3, 5, 12),
            Symptom::Logged | Symptom::Remark => (8, 3, 16),
            _ => (14, 3, 16),
        };
        // Many groups that start alike, such as one diagnostic with different types in it, leave room for others.
        let start: Vec<_> = message(ranker.text(group.members[0])).split_ascii_whitespace().take(2).collect();
        let alike: &mut usize = starts.entry(start).or_default();
        let rank = first + next_group * earlier[group.symptom as usize] + 2 * *alike + group.penalty;
        *alike += 1;
        earlier[group.symptom as usize] += 1;
        let mut shown: Vec<&str> = Vec::new();
        for &index in group.members.iter().take(MOST_MEMBERS) {
            let (text, rank) = (ranker.text(index), rank + next_member * shown.len());
            if rank > LAST_RANK {
                break;
            }
            if !shown.iter().any(|known| known.split_ascii_whitespace().eq(text.split_ascii_whitespace())) {
                ranker.add_report(index, rank, rank * 4 / 3 + if shown.is_empty() { 1 } else { 6 });
                shown.push(text);
            }
        }
    }
    if let Some(last) = last {
        ranker.add_lead_up(last, 0);
        // CI steps that always run, such as clean-up, may fail after the step that matters. So rank the first too.
        let ends_step =
            |line: &Line| line.symptom == Symptom::Verdict && log.body(line).starts_with(ANNOTATION);
        if let Some(first) = log.lines[..last].iter().position(ends_step) {
            ranker.add_lead_up(first, 2);
        }
    }
    if failed {
        ranker.add_rare_lines();
    }
    let mut order: Vec<_> = (0..log.lines.len()).filter(|&index| ranker.ranks[index] <= LAST_RANK).collect();
    order.sort_by_key(|&index| ranker.ranks[index]);
    Ranking { order, groups }
}

fn level(line: &str) -> Option<&str> {
    line.split(' ').next()
}

impl<'a> Ranker<'a> {
    fn text(&self, index: usize) -> &'a str {
        symptoms::bare(self.log.body(&self.log.lines[index]))
    }

    fn indent(&self, index: usize) -> usize {
        let body = self.log.body(&self.log.lines[index]);
        body.len() - body.trim_start().len()
    }

    fn offer(&mut self, index: usize, rank: usize) {
        self.ranks[index] = self.ranks[index].min(rank);
    }

    /// The lines from `indexes` that the same container or task printed as the line `index`.
    fn beside<I: Iterator<Item = usize>>(
        &self,
        index: usize,
        indexes: I,
    ) -> impl Iterator<Item = (usize, &'a Line)> + use<'a, I> {
        let log = self.log;
        let letters = move |line: &Line| log.name(line).bytes().filter(u8::is_ascii_alphabetic);
        let lines = indexes.map(move |other| (other, &log.lines[other]));
        lines.filter(move |(_, line)| letters(line).eq(letters(&log.lines[index])))
    }

    /// Gives a failure's own line the rank `rank`, and the lines around it ranks that start at `around`.
    fn add_report(&mut self, index: usize, rank: usize, around: usize) {
        self.offer(index, rank);
        match self.log.lines[index].symptom {
            Symptom::Verdict if self.text(index).starts_with(ANNOTATION) => {}
            Symptom::Verdict | Symptom::Mention => {
                self.add_details(index, around + 14);
                self.add_origin(index, around + 14);
            }
            _ => {
                self.add_details(index, around);
                self.add_origin(index, around);
            }
        }
    }

    /// The lines after a failure that go on about it: its message, the values compared, and its place.
    fn add_details(&mut self, index: usize, base: usize) {
        const VALUES: [&str; 12] = [
            "expect", "receiv", "actual", "got", "want", "left", "right", "assert", "but ", "error",
            "message", "e  ",
        ];
        let (mut rank, mut routine, mut places, mut frames, mut values) = (base + 2, 0, 0, 0, 0);
        // In a list of diagnostics, the next one is no detail of this one.
        let is_diagnostic = symptoms::after_place(self.text(index)).is_some();
        let (indent, own_likeness) =
            (self.indent(index), likeness(self.text(index), self.log.lines[index].symptom));
        for (other, line) in self.beside(index, index + 1..self.log.lines.len().min(index + LINES_AFTER)) {
            let (text, is_inside) = (self.text(other), self.indent(other) > indent);
            routine = if line.is_routine { routine + if is_inside { 1 } else { 2 } } else { 0 };
            if line.symptom == Symptom::Success || routine >= 4 || opens_report(line) || rank > LAST_RANK {
                break;
            }
            let start = text.trim_start_matches(['-', '+', '#', ' ']).as_bytes();
            let is_value = VALUES.iter().any(|word| {
                start.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
            });
            match line.symptom {
                Symptom::Filler => {}
                // A build tool may print a test's whole report at one level, such as `[info]`.
                Symptom::Warning if other > index + 1 || level(text) != level(self.text(index)) => {}
                symptom if symptom > Symptom::Heading && likeness(text, symptom) == own_likeness => break,
                Symptom::Cause if is_diagnostic && symptoms::after_place(text).is_some() => break,
                Symptom::LibraryFrame if places > 0 => {}
                Symptom::LibraryFrame => {
                    self.offer(other, base + 10 + 12 * frames);
                    frames += 1;
                }
                Symptom::Place => {
                    self.offer(other, base + 2 + 14 * places + (rank - base) / 4);
                    places += 1;
                }
                _ if line.is_routine && !is_value => {}
                symptom if is_value || symptom >= Symptom::Exception => {
                    self.offer(other, (base + 2 + 3 * values + (rank - base) / 3).min(rank));
                    (values, rank) = (values + 1, rank + 2);
                }
                _ => {
                    // A line that ends in a colon is nothing without the next.
                    let is_announced = self.text(other - 1).ends_with(':') && self.ranks[other - 1] <= rank;
                    rank += if is_inside || is_announced { 0 } else { 3 };
                    self.offer(other, if is_announced { self.ranks[other - 1].max(base) + 1 } else { rank });
                    rank += 4;
                }
            }
        }
    }

    /// The lines before a failure that say whose it is: the test, the file that it is listed under, the last frame.
    fn add_origin(&mut self, index: usize, base: usize) {
        let is_test = opens_report(&self.log.lines[index]);
        let (mut rank, mut indent, mut has_place) =
            (base + if is_test { 14 } else { 8 }, self.indent(index), is_test);
        let (mut is_adjacent, mut is_listed) = (true, indent > 0);
        for (other, line) in self.beside(index, (index.saturating_sub(LINES_BEFORE)..index).rev()) {
            if line.symptom == Symptom::Success || is_test && !is_adjacent {
                break;
            }
            if opens_report(line) {
                self.offer(other, if is_test { rank + 10 } else { base + 1 });
                break;
            }
            if is_listed && self.indent(other) < indent && line.symptom != Symptom::Filler {
                let is_path = !self.text(other).contains(' ') && self.text(other).contains(['/', '.']);
                self.offer(other, if is_path { base } else { base + 8 });
                (indent, is_listed) = (self.indent(other), false);
            } else if line.symptom == Symptom::Place && !has_place && index - other <= 4 {
                self.offer(other, base + 4);
                has_place = true;
            }
            is_adjacent &= !line.is_routine && line.symptom <= Symptom::Remark && rank <= LAST_RANK;
            is_listed &= !line.is_routine || self.indent(other) >= indent;
            if is_adjacent && line.symptom > Symptom::Filler {
                self.offer(other, rank);
                rank += 8;
            }
        }
    }

    /// What was printed just before the final error, back to the start of its step.
    fn add_lead_up(&mut self, last: usize, first_rank: usize) {
        const CHARS_PER_RANK: usize = 45;
        let is_annotated = self.text(last).starts_with(ANNOTATION);
        let mut spent = (first_rank + if is_annotated { 0 } else { 8 }) * CHARS_PER_RANK;
        let mut in_preamble = false;
        for (index, line) in self.log.lines[..=last].iter().enumerate().rev() {
            let (text, rank) = (self.text(index), 1 + spent / CHARS_PER_RANK);
            if text.starts_with(STEP) {
                self.offer(index, rank.min(24));
                break;
            }
            // Between these marks a runner lists the step's script and variables.
            in_preamble = in_preamble
                || rank <= LAST_RANK && text.starts_with("##[endgroup]") && self.follows_step(index);
            if in_preamble || rank > LAST_RANK {
                continue;
            }
            match line.symptom {
                Symptom::Filler | Symptom::LibraryFrame | Symptom::Success => spent += 4,
                _ if line.is_routine && !is_annotated => spent += CHARS_PER_RANK,
                // These have their ranks as members of their groups.
                Symptom::FailedTest | Symptom::Cause | Symptom::Exception if rank > 8 => spent += 12,
                _ => {
                    let is_dull =
                        line.is_routine || matches!(line.symptom, Symptom::Place | Symptom::Warning);
                    self.offer(index, rank + if is_dull { 10 } else { 0 });
                    spent += text.len().min(200) + 10;
                }
            }
        }
    }

    /// Whether the group of lines that ends here is the one that opens a step.
    fn follows_step(&self, end: usize) -> bool {
        let opening = (end.saturating_sub(LINES_BEFORE)..end)
            .rev()
            .map(|index| self.text(index))
            .find(|text| text.starts_with("##["));
        opening.is_some_and(|text| text.starts_with(STEP))
    }

    /// Ranks the unusual lines of a mostly routine log, since they may report a failure in words that no rule knows.
    fn add_rare_lines(&mut self) {
        const FIRST_RANK: usize = 30;
        let lines = &self.log.lines;
        if lines.iter().filter(|line| line.is_routine).count() * 3 < lines.len() * 2 {
            return;
        }
        let end = final_error(self.log).filter(|&last| self.text(last).starts_with(ANNOTATION));
        let rare = lines[..end.unwrap_or(lines.len())]
            .iter()
            .enumerate()
            .filter(|(_, line)| !line.is_routine && line.symptom != Symptom::Filler);
        let rare: Vec<_> = rare.map(|(index, _)| index).collect();
        for (place, &index) in rare.iter().enumerate() {
            // The nearer a line is to either end of the list, the better its rank.
            let later = 2 * place.min(rare.len() - 1 - place);
            self.offer(index, FIRST_RANK + later);
        }
    }
}
