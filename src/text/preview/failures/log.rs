//! A log as a list of lines, each with its [`Symptom`], and without colour codes, prefixes and blank lines.

use std::collections::HashMap;
use std::hash::Hasher;
use std::ops::Range;

use super::json_lines;
use super::symptoms::{self, Symptom};
use super::words::Words;
use crate::text::chars;
use crate::text::preview::noise;
use crate::text::preview::prefix::{self, Learned};
use crate::text::redact::literals::Literals;

/// A longer log is read only at its start, at its end, and around the plainest signs of failure between.
const READ_WHOLE_BYTES: usize = 2 << 20;
const START_BYTES: usize = 256 << 10;
const END_BYTES: usize = 1 << 20;
const MOST_WINDOWS: usize = 256;
const WINDOW_BYTES: usize = 2000;
/// Of a longer line, only a part is judged.
const LONG_LINE_BYTES: usize = 1000;
/// Lines that start alike are routine if, away from any failure, they occur `FEW_TIMES` spread over the log, or
/// `MANY_TIMES` anywhere. A few in one place may be a list of faults.
const FEW_TIMES: usize = 6;
const MANY_TIMES: usize = 25;

static PLAIN_SIGNS: Literals<14> = Literals::new([
    "FAIL",
    "FATAL",
    "error:",
    "error[",
    "Error:",
    "fatal:",
    "panic",
    "Traceback",
    "not ok",
    "##[error]",
    "Exception:",
    "✕",
    "✖",
    "●",
]);

pub struct Line {
    /// Where it stands in the original text. Lines that came out of one line of JSON share this and `number`.
    pub bytes: Range<usize>,
    pub number: usize,
    name: Range<usize>,
    body: Range<usize>,
    pub symptom: Symptom,
    /// Many lines look like it, and not because they report failures.
    pub is_routine: bool,
}

#[derive(Default)]
pub struct Log {
    pub lines: Vec<Line>,
    /// All names and bodies, one after the other.
    text: String,
    /// Parts of the log were passed over.
    pub is_partial: bool,
    quoting: Quoting,
}

/// The kind of quoted text that the current line is in. Diffs and commit messages mention errors but report none.
#[derive(Clone, Copy, Default, PartialEq)]
enum Quoting {
    #[default]
    Nothing,
    Diff,
    /// As `diff` prints it without options.
    PlainDiff,
    CommitMessage,
    /// One commit a line.
    Commits,
}

impl Log {
    pub fn read(text: &str, sample: &[String]) -> Self {
        let learned = Learned::of(sample);
        let is_partial = text.len() > READ_WHOLE_BYTES;
        let mut log = Self {
            text: String::with_capacity(text.len().min(READ_WHOLE_BYTES)),
            is_partial,
            ..Self::default()
        };
        let (mut start, mut number) = (0, 1);
        for window in windows(text) {
            let skipped = text.as_bytes().get(start..window.start).unwrap_or_default();
            number += memchr::memchr_iter(b'\n', skipped).count();
            start += memchr::memrchr(b'\n', skipped).map_or(0, |feed| feed + 1);
            while start < window.end {
                let end = memchr::memchr(b'\n', &text.as_bytes()[start..])
                    .map_or(text.len(), |length| start + length);
                log.add(&text[start..end], start..end, number, learned);
                (start, number) = (end + 1, number + 1);
            }
        }
        log
    }

    /// The line's text after its prefix, with its indentation.
    pub fn body(&self, line: &Line) -> &str {
        &self.text[line.body.clone()]
    }

    /// The container or task that printed the line, or nothing.
    pub fn name(&self, line: &Line) -> &str {
        &self.text[line.name.clone()]
    }

    fn add(&mut self, raw: &str, bytes: Range<usize>, number: usize, learned: Option<Learned>) {
        // An output of bare numbers may have very many lines, and none of them needs judging.
        if (1..LONG_LINE_BYTES).contains(&raw.trim_end().len())
            && raw.bytes().all(|byte| byte.is_ascii_digit() || b" .,".contains(&byte))
        {
            return self.push_judged("", raw.trim_end(), Symptom::Plain, bytes, number);
        }
        let plain = noise::without_colours(noise::last_written(raw));
        // Some hosts number a file's lines. A leading number is removed only if it is the line's own number, since a
        // backtrace numbers its frames in the same way.
        let digits = plain.trim_start().split(|part: char| !part.is_ascii_digit()).next();
        let is_numbered = digits.is_some_and(|digits| digits.parse() == Ok(number));
        let prefix::Parts { mut name, mut body, .. } =
            prefix::split(if is_numbered { noise::unnumbered(&plain) } else { &plain });
        if let Some((prefix, rest)) = learned.and_then(|form| form.split(body))
            && is_only_a_name(prefix)
        {
            (name, body) = (prefix, rest);
        }
        let body = body.trim_end();
        if json_lines::is_record(body) {
            for line in json_lines::text(body).lines() {
                self.push(name, noise::without_colours(line).trim_end(), bytes.clone(), number);
            }
        } else {
            self.push(name, body, bytes, number);
        }
    }

    fn push(&mut self, name: &str, body: &str, bytes: Range<usize>, number: usize) {
        if body.is_empty() {
            return;
        }
        let body = telling_part(body);
        let symptom = if self.is_quoted(body) { Symptom::Plain } else { symptoms::of(body) };
        self.push_judged(name, body, symptom, bytes, number);
    }

    fn push_judged(&mut self, name: &str, body: &str, symptom: Symptom, bytes: Range<usize>, number: usize) {
        let start = self.text.len();
        self.text.extend([name, body]);
        let (name, body) = (start..start + name.len(), start + name.len()..self.text.len());
        self.lines.push(Line { bytes, number, name, body, symptom, is_routine: false });
    }

    fn is_quoted(&mut self, line: &str) -> bool {
        // A word of digits alone counts as a commit's hash only if the line before was a commit too.
        let follows_commit = self.quoting == Quoting::Commits;
        let starts_with_hash = |text: &str| {
            let (hash, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_hexdigit).count());
            (7..=40).contains(&hash.len())
                && (rest.is_empty() || rest.starts_with(' '))
                && (follows_commit || hash.parse::<u64>().is_err())
        };
        let in_graph =
            line.starts_with(['*', '|']).then(|| line.trim_start_matches(['*', '|', '/', '\\', ' ']));
        self.quoting = match self.quoting {
            _ if line.starts_with("@@ -") || line.starts_with("@@@ -") || line.starts_with("diff --") => {
                Quoting::Diff
            }
            _ if line.strip_prefix("commit ").is_some_and(starts_with_hash) => Quoting::CommitMessage,
            Quoting::Diff if line.starts_with([' ', '+', '-', '\\']) && !line.starts_with("--- FAIL") => {
                Quoting::Diff
            }
            _ if is_plain_hunk(line) => Quoting::PlainDiff,
            Quoting::PlainDiff if line.starts_with(['<', '>', '\\']) || line == "---" => Quoting::PlainDiff,
            Quoting::CommitMessage
                if symptoms::starts(line, &[" ", "Author", "Date:", "Merge:", "Commit"]) =>
            {
                Quoting::CommitMessage
            }
            _ if starts_with_hash(in_graph.unwrap_or(line)) => Quoting::Commits,
            _ => Quoting::Nothing,
        };
        self.quoting != Quoting::Nothing
    }

    /// Resets to `Plain` the failure lines for which `is_harmless` holds.
    pub fn clear(&mut self, is_harmless: impl Fn(&str) -> bool) {
        for line in self.lines.iter_mut().filter(|line| line.symptom >= Symptom::Heading) {
            if is_harmless(&self.text[line.body.clone()]) {
                line.symptom = Symptom::Plain;
            }
        }
    }

    pub fn mark_routine(&mut self) {
        const AFTER_FAILURE: usize = 10;
        let forms: Vec<_> = self.lines.iter().map(|line| form(self.body(line))).collect();
        // For each form, how often it occurs, and its first and last line.
        let mut counts: HashMap<u64, (usize, usize, usize)> = HashMap::with_capacity(forms.len().min(4096));
        let mut quiet_from = 0;
        for (index, (line, form)) in self.lines.iter().zip(&forms).enumerate() {
            if line.symptom > Symptom::Logged {
                quiet_from = index + AFTER_FAILURE;
            } else if index >= quiet_from {
                let (count, _, last) = counts.entry(*form).or_insert((0, index, index));
                (*count, *last) = (*count + 1, index);
            }
        }
        let is_routine = |&(count, first, last): &(usize, usize, usize)| {
            count >= MANY_TIMES || count >= FEW_TIMES && (last - first) * 5 > forms.len()
        };
        for (line, form) in self.lines.iter_mut().zip(&forms) {
            line.is_routine = line.symptom == Symptom::Success
                || line.symptom <= Symptom::Remark && counts.get(form).is_some_and(is_routine);
        }
    }
}

/// Whether the line is a hunk header of plain `diff`, such as `12,14c15`.
fn is_plain_hunk(line: &str) -> bool {
    let is_range = |text: &str| text.split(',').all(|number| number.parse::<u32>().is_ok());
    line.starts_with(|first: char| first.is_ascii_digit())
        && line.split_once(['a', 'c', 'd']).is_some_and(|(old, new)| is_range(old) && is_range(new))
}

/// Whether a prefix only names who printed the line. A log level, a test's status or a place in a file belongs to the
/// message, even where every line has one.
pub fn is_only_a_name(prefix: &str) -> bool {
    let words = Words::of(prefix);
    words.error_label.is_none()
        && words.mild_label.is_none()
        && !words.shouts_failure
        && !words.shouts_success
        && symptoms::after_place(prefix).is_none()
}

/// A hash of how the line starts. All words with digits, paths and identifiers count as the same word.
fn form(line: &str) -> u64 {
    const WORDS: usize = 4;
    let mut hasher = rustc_hash::FxHasher::default();
    for word in line.split_ascii_whitespace().take(WORDS) {
        let varies =
            word.bytes().any(|byte| byte.is_ascii_digit() || matches!(byte, b'/' | b'_' | b'.' | b'\\'));
        hasher.write(if varies { b"0" } else { word.as_bytes() });
    }
    hasher.finish()
}

/// The offset of the next of `PLAIN_SIGNS`, in any letter case. It skips what is likely part of a name: `fail`,
/// `Fail`, `panic_`, and any sign after an underscore.
fn next_sign(text: &[u8], mut from: usize) -> Option<usize> {
    loop {
        let (at, _) = PLAIN_SIGNS.find(text, from)?;
        let rest = &text[at..];
        let is_in_name = rest.starts_with(b"fail")
            || rest.starts_with(b"Fail")
            || rest.starts_with(b"panic_")
            || text[..at].ends_with(b"_");
        if !is_in_name {
            return Some(at);
        }
        from = at + 1;
    }
}

/// What matters in a very long line may stand late in it.
fn telling_part(line: &str) -> &str {
    if line.len() <= LONG_LINE_BYTES {
        return line;
    }
    let sign = next_sign(line.as_bytes(), 0).filter(|&at| at > LONG_LINE_BYTES / 4);
    let start = chars::start(line, sign.map_or(0, |at| at - 40)).len();
    chars::start(&line[start..], LONG_LINE_BYTES)
}

/// The ranges of the text to read, in order.
fn windows(text: &str) -> Vec<Range<usize>> {
    if text.len() <= READ_WHOLE_BYTES {
        return std::iter::once(0..text.len()).collect();
    }
    let end = text.len() - END_BYTES;
    let mut signs = Vec::new();
    let mut from = START_BYTES;
    while let Some(at) = next_sign(&text.as_bytes()[..end], from) {
        signs.push(at - WINDOW_BYTES / 2..at + WINDOW_BYTES);
        from = at + WINDOW_BYTES / 2;
    }
    // If there are too many windows, those in the middle are dropped.
    if signs.len() > MOST_WINDOWS {
        signs.drain(MOST_WINDOWS / 2..signs.len() - MOST_WINDOWS / 2);
    }
    std::iter::once(0..START_BYTES).chain(signs).chain(std::iter::once(end..text.len())).collect()
}
