//! What a CI runner, a container tool or a logger puts before each line: times, and names of jobs and containers.

use super::noise;
use crate::text::chars;

/// No prefix is longer.
const MOST_BYTES: usize = 240;
const MOST_NAME_BYTES: usize = 60;
const SAMPLE_LINES: usize = 40;

/// A line without colour codes, taken apart.
#[derive(Clone, Copy)]
pub struct Parts<'a> {
    /// The container or task that printed it, if the prefix names one.
    pub name: &'a str,
    /// Where the name starts, or else the body.
    name_start: usize,
    pub body: &'a str,
    /// The prefix is surely not data. A plain date or number could also be a table's first column.
    is_certain: bool,
}

pub fn split(line: &str) -> Parts<'_> {
    let (mut rest, mut name, mut is_certain) = (line, None, false);
    // Prefixes nest, as when a CI runner shows a container's log.
    for _ in 0..4 {
        let start = rest.trim_start_matches('\u{feff}');
        if let Some(after) = after_time(start) {
            is_certain |= start.starts_with('[') || start.as_bytes().get(10) == Some(&b'T');
            rest = after.strip_prefix("| ").or_else(|| after_stream(after)).unwrap_or(after);
        } else if let Some(after) = after_seconds(start) {
            rest = after;
        } else if let Some(after) = after_job(start).or_else(|| after_build_step(start)) {
            (rest, is_certain) = (after, true);
        } else if let Some((found, after)) = after_name(start).filter(|_| name.is_none()) {
            (name, rest, is_certain) = (Some((found, line.len() - start.len())), after, true);
        } else {
            break;
        }
    }
    let (name, name_start) = name.unwrap_or(("", line.len() - rest.len()));
    Parts { name, name_start, body: rest, is_certain }
}

/// After the one blank that ends a prefix. Further blanks are the line's own indentation.
fn after_blank(text: &str) -> Option<&str> {
    text.strip_prefix(' ').or(text.trim_end().is_empty().then_some(text))
}

/// Such as `2026-04-22T16:09:37.33Z`, `[12:00:01]`, `2026/04/22 16:09:37` or `Apr 22 16:09:37`.
fn after_time(line: &str) -> Option<&str> {
    let bracketed = line.strip_prefix('[');
    let mut text = bracketed.unwrap_or(line);
    let run = |text: &str, marks: &[u8]| {
        text.bytes().take(40).take_while(|byte| byte.is_ascii_digit() || marks.contains(byte)).count()
    };
    match text.as_bytes() {
        [b'0'..=b'9', _, _, _, b'-' | b'/', _, _, b'-' | b'/', _, b'0'..=b'9', b'T' | b' ', ..] => {
            text = &text[11..]
        }
        [b'A'..=b'S', b'a'..=b'z', b'a'..=b'z', b' ', _, b'0'..=b'9', b' ', ..] => text = &text[7..],
        _ => {}
    }
    let [b'0'..=b'2', b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9', b':', ..] = text.as_bytes() else {
        return None;
    };
    let rest = &text[run(text, b":.,+-Z")..];
    after_blank(if bracketed.is_some() { rest.strip_prefix(']')? } else { rest })
}

/// Seconds since 1970, as in `1709300000.123`, or since the start, as in `[  12.345s]`.
fn after_seconds(line: &str) -> Option<&str> {
    let bracketed = line.strip_prefix('[');
    let text = bracketed.map_or(line, |text| text.trim_start_matches(' '));
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let (whole, rest) = text.split_at(digits(text));
    let fraction = rest.strip_prefix('.').filter(|fraction| digits(fraction) >= 2)?;
    let rest = &fraction[digits(fraction)..];
    match bracketed {
        Some(_) => after_blank(rest.trim_start_matches('s').strip_prefix(']')?),
        None => after_blank(rest).filter(|_| whole.len() == 10),
    }
}

/// GitLab's `01O` after the time: a stream's number, whether it is output or error, and `+` if a line goes on.
fn after_stream(text: &str) -> Option<&str> {
    match text.as_bytes() {
        [b'0', b'0'..=b'9', b'O' | b'E'] => Some(""),
        [b'0', b'0'..=b'9', b'O' | b'E', b' ' | b'+', ..] => Some(&text[4..]),
        _ => None,
    }
}

/// A job and a step, each ended by a tab, and then a time.
fn after_job(line: &str) -> Option<&str> {
    let start = &line.as_bytes()[..line.len().min(MOST_BYTES)];
    let rest = &line[memchr::memchr_iter(b'\t', start).nth(1)? + 1..];
    after_time(rest.trim_start_matches('\u{feff}'))
}

/// An image build's `#12 3.456`, which is a step and its seconds.
fn after_build_step(line: &str) -> Option<&str> {
    let (step, rest) = line.strip_prefix('#')?.split_once(' ')?;
    let seconds = rest.split([' ', '\r', '\n']).next()?;
    let is_step = step.parse::<u16>().is_ok() && seconds.contains('.') && seconds.parse::<f32>().is_ok();
    is_step.then(|| after_blank(&rest[seconds.len()..]))?
}

/// A container's `api-1  |`, a job's `[ci/test] |`, or a task's `web:build:`.
fn after_name(line: &str) -> Option<(&str, &str)> {
    if let Some(bracketed) = line.strip_prefix('[') {
        let (name, rest) = bracketed.split_once(']').filter(|(name, _)| name.len() <= MOST_NAME_BYTES)?;
        return Some((name, after_blank(rest.trim_start_matches(' ').strip_prefix('|')?)?));
    }
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.:@/".contains(byte);
    let (name, rest) = line.split_at(line.bytes().take(MOST_NAME_BYTES).take_while(is_part).count());
    if !name.starts_with(|first: char| first.is_ascii_lowercase() || first == '@') {
        return None;
    }
    if let Some(task) = name.strip_suffix(':') {
        let is_word = |part: &str| part.starts_with(|first: char| first.is_ascii_lowercase() || first == '@');
        let is_task = task.contains(':') && !task.contains('.') && task.split(':').all(is_word);
        return Some((task, after_blank(rest).filter(|_| is_task && !task.contains("error"))?));
    }
    Some((name, after_blank(rest.strip_prefix(' ')?.trim_start_matches(' ').strip_prefix('|')?)?))
}

/// Lines from all over the text, without colour codes and cut to a length that shows how they start.
pub fn sample(text: &str) -> Vec<String> {
    let mut from = 0;
    let line_after = |at: usize| {
        let at = at.max(from);
        let start = if at == 0 { 0 } else { at + memchr::memchr(b'\n', text.as_bytes().get(at..)?)? + 1 };
        from = memchr::memchr(b'\n', &text.as_bytes()[start..]).map_or(text.len(), |length| start + length);
        let line = chars::start(&text[start..from], 2 * MOST_BYTES);
        from = from.max(1);
        Some(noise::without_colours(line.trim_end()).into_owned())
    };
    let places = (0..SAMPLE_LINES).map(|index| text.len() / SAMPLE_LINES * index);
    places.map_while(line_after).filter(|line| !line.is_empty()).collect()
}

/// Whether `count` is nearly all of the sample. A log's first and last lines often come from elsewhere.
pub fn is_nearly_all(count: usize, sample: &[String]) -> bool {
    sample.len() >= 8 && count * 100 >= sample.len() * 85
}

/// The prefix that nearly all lines of a text have, and that the head and tail therefore go without.
pub struct Shared {
    /// The name that nearly all lines have. Any other name says who is speaking, and stays.
    name: Option<String>,
    /// The text of a [`Learned`] prefix, if nearly all lines have the same one.
    learned: Option<String>,
}

impl Shared {
    /// Finds the shared prefix. A plain date or a [`Learned`] prefix may be data, so those count only if `is_log`.
    pub fn of(sample: &[String], is_log: bool, is_name: fn(&str) -> bool) -> Option<Self> {
        let parts: Vec<_> = sample.iter().map(|line| split(line)).collect();
        let prefixed = parts
            .iter()
            .zip(sample)
            .filter(|(parts, line)| parts.body.len() < line.len() && (is_log || parts.is_certain));
        let usual = |found: Vec<&str>| {
            let is_usual =
                |one: &&&str| is_nearly_all(found.iter().filter(|other| other == one).count(), sample);
            found.iter().find(is_usual).filter(|one| !one.is_empty()).map(|&one| one.to_owned())
        };
        let learned = Learned::of(sample).filter(|_| is_log).and_then(|form| {
            usual(parts.iter().filter_map(|parts| form.split(parts.body)).map(|(prefix, _)| prefix).collect())
                .filter(|prefix| is_name(prefix))
        });
        (is_nearly_all(prefixed.count(), sample) || learned.is_some())
            .then(|| Self { name: usual(parts.iter().map(|parts| parts.name).collect()), learned })
    }

    /// How many characters to skip at the start of the line, colour codes aside.
    pub fn length_in(&self, line: &str) -> usize {
        let line = noise::without_colours(chars::start(line, 2 * MOST_BYTES));
        let Parts { name, name_start, body, .. } = split(&line);
        let end = if name.is_empty() || self.name.as_deref() == Some(name) {
            let rest = self.learned.as_ref().and_then(|prefix| after_blank(body.strip_prefix(prefix)?));
            line.len() - rest.unwrap_or(body).len()
        } else {
            name_start
        };
        line[..end].chars().count()
    }
}

/// A prefix of a form that `split` does not know, learned from the text: the first few words of nearly
/// every line end with the same mark, as in `[worker-3]` or `packages/web test:`.
#[derive(Clone, Copy)]
pub struct Learned {
    words: usize,
    mark: char,
}

impl Learned {
    pub fn of(sample: &[String]) -> Option<Self> {
        let bodies: Vec<_> = sample.iter().map(|line| split(line).body).collect();
        let forms = (1..=4).flat_map(|words| [']', ':', '|', '>'].map(|mark| Self { words, mark }));
        forms
            .into_iter()
            .find(|form| is_nearly_all(bodies.iter().filter_map(|body| form.split(body)).count(), sample))
    }

    /// The prefix and what follows it.
    pub fn split(self, line: &str) -> Option<(&str, &str)> {
        let last =
            line.split_ascii_whitespace().nth(self.words - 1).filter(|word| word.ends_with(self.mark))?;
        let (prefix, rest) = line.split_at(last.as_ptr().addr() - line.as_ptr().addr() + last.len());
        let is_prefix =
            prefix.len() <= MOST_NAME_BYTES && prefix.len() > 2 && !prefix.starts_with([' ', '\t', '{']);
        Some((prefix, after_blank(rest).filter(|_| is_prefix)?))
    }
}
