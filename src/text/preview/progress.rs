//! Tells the frames of a progress display, of which only the last matters, from rows of data that look like them.

use super::{noise, prefix};

const VERBS: [&str; 9] = [
    "download",
    "downloading",
    "upload",
    "uploading",
    "progress",
    "receiving",
    "resolving",
    "extracting",
    "reading",
];
const LONGEST_FRAME: usize = 600;

pub struct Frame {
    /// All that stands before the bar or the percentage, and the words after it. Rows of a table differ in these.
    subject: String,
    percent: Option<f32>,
}

impl Frame {
    pub fn of(line: &str) -> Option<Self> {
        let line = noise::last_written(line);
        let has_measure =
            |pair: &[u8]| pair[0].is_ascii_digit() && b"%/B".contains(&pair[1]) || pair == b"B/";
        if line.len() > LONGEST_FRAME || !line.as_bytes().windows(2).any(has_measure) {
            return None;
        }
        let line = prefix::split(&noise::without_colours(line)).body.to_ascii_lowercase();
        let percent = percentage(&line);
        let first_word =
            line.trim_start_matches([' ', '(']).split([' ', ':', '.']).next().unwrap_or_default();
        let bar = bar_start(&line, percent.is_some());
        if bar.is_none() && !(percent.is_some() && VERBS.contains(&first_word))
            || line.contains("error")
            || line.contains("fail")
        {
            return None;
        }
        let (before, after) = line.split_at(bar.into_iter().chain(percent.map(|(start, _)| start)).min()?);
        // Units and the time left change from frame to frame.
        let is_name = |word: &&str| {
            word.starts_with(char::is_alphabetic)
                && !word.ends_with("/s")
                && !matches!(
                    word.trim_end_matches(','),
                    "b" | "kb" | "mb" | "gb" | "kib" | "mib" | "gib" | "eta" | "done."
                )
        };
        let subject =
            std::iter::once(before.trim()).chain(after.split_whitespace().filter(is_name)).collect();
        Some(Self { subject, percent: percent.map(|(_, percent)| percent) })
    }

    /// Whether this frame updates `earlier`: same subject, no lower percentage, and `earlier` was below 100%.
    pub fn replaces(&self, earlier: &Self) -> bool {
        self.subject == earlier.subject && earlier.percent <= self.percent && earlier.percent < Some(100.0)
    }
}

/// Where the first percentage starts, and its value.
fn percentage(line: &str) -> Option<(usize, f32)> {
    let before = &line[..line.find('%')?];
    let start = before.trim_end_matches(|part: char| part.is_ascii_digit() || part == '.').len();
    Some((start, before[start..].parse().ok()?))
}

fn bar_start(line: &str, has_percent: bool) -> Option<usize> {
    let is_bar = |bar: &str| {
        bar.len() >= 10 && bar.contains(['=', '#', '>']) && bar.chars().all(|part| "=#>-. ".contains(part))
    };
    let bracket = line
        .match_indices('[')
        .map(|(at, _)| at)
        .find(|at| line[at + 1..].split_once(']').is_some_and(|(bar, _)| is_bar(bar)));
    let is_block = |part: char| matches!(part, '█'..='▓' | '━' | '╸' | '╺');
    let blocks = line.find(is_block).filter(|_| line.matches(is_block).count() >= 4);
    bracket.or(blocks).or_else(|| line.find("%|").or_else(|| line.find("#####")).filter(|_| has_percent))
}
