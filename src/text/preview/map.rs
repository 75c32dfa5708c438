//! A short map of what was left out: definitions, headings, files of a diff, matches per file, or the shape of JSON.

use std::collections::HashMap;
use std::ops::Range;

use super::json_shape::JsonShape;
use super::noise::{self, unnumbered};
use super::{Shape, definitions};
use crate::text::chars;

/// A map is drawn from this much of the omitted part, which is already far more than it can name.
const MOST_BYTES: usize = 2 << 20;
const LONGEST_LINE: usize = 400;
/// Fewer finds than this in a text of unknown kind are chance.
const LEAST_BY_CHANCE: usize = 4;

pub struct Map {
    /// The text is of this kind even if it also has failures.
    pub is_certain: bool,
    content: Content,
}

enum Content {
    Json(&'static str, JsonShape),
    List { title: &'static str, entries: Vec<Entry>, is_complete: bool },
}

struct Entry {
    bytes: Range<usize>,
    text: String,
    /// When room is short, the lowest stay.
    depth: usize,
}

struct Line<'a> {
    bytes: Range<usize>,
    number: usize,
    text: &'a str,
}

impl Line<'_> {
    fn entry(&self, name: &str, depth: usize) -> Entry {
        Entry {
            bytes: self.bytes.clone(),
            text: format!("{} {}", chars::one_line(name, 60), self.number),
            depth,
        }
    }
}

impl Map {
    pub fn of(shape: Shape<'_>, text: &str, widest: Range<usize>) -> Option<Self> {
        if let Some(content) = json(text) {
            return Some(Self { is_certain: true, content });
        }
        let end = widest.end.min(widest.start + MOST_BYTES);
        let lines = || lines(text, end);
        let list = |title, entries: Vec<Entry>, least: usize| {
            let is_certain = least == 1;
            (entries.len() >= least).then_some(Self {
                is_certain,
                content: Content::List { title, entries, is_complete: end == widest.end },
            })
        };
        let matches = |least| {
            list(
                "Files with omitted matches, each with its count",
                matches_per_file(lines(), least == 1),
                least,
            )
        };
        let has = |part: &str| memchr::memmem::find(&text.as_bytes()[..end], part.as_bytes()).is_some();
        let diff = || {
            let files = (has("diff --git ") || has("+++ ")).then(|| diff_files(lines()))?;
            list("Omitted files of the diff, each with its line here", files, 1)
        };
        let headings =
            |least| list("Omitted headings, each with its line", headings(lines(), least == 1), least);
        let definitions =
            |least| list("Omitted definitions, each with its line", definitions(lines()), least);
        match shape {
            Shape::Search => matches(1),
            Shape::File { path, .. } => {
                match path.rsplit('.').next().unwrap_or(path).to_ascii_lowercase().as_str() {
                    "md" | "mdx" | "markdown" | "rst" => headings(1),
                    "diff" | "patch" => diff(),
                    "txt" | "log" | "out" | "output" | "csv" | "tsv" => {
                        diff().or_else(|| headings(LEAST_BY_CHANCE))
                    }
                    _ => definitions(1).or_else(|| headings(LEAST_BY_CHANCE)),
                }
            }
            Shape::Command { .. } | Shape::Other => diff()
                .or_else(|| matches(2))
                .or_else(|| headings(LEAST_BY_CHANCE))
                .or_else(|| definitions(LEAST_BY_CHANCE)),
        }
    }

    /// One line of at most `room` characters about what lies in `hidden`.
    pub fn render(&self, hidden: &Range<usize>, room: usize) -> Option<String> {
        let (title, entries, is_complete) = match &self.content {
            Content::Json(title, shape) => {
                return shape
                    .describe(room.checked_sub(title.len() + 2)?)
                    .map(|shape| format!("{title}: {shape}"));
            }
            Content::List { title, entries, is_complete } => (title, entries, *is_complete),
        };
        let is_hidden = |entry: &&Entry| entry.bytes.start < hidden.end && hidden.start < entry.bytes.end;
        let mut ranked: Vec<_> = entries.iter().filter(is_hidden).enumerate().collect();
        let total = ranked.len();
        // Reversing an index's bits spreads those that stay evenly over the text.
        ranked.sort_by_key(|(index, entry)| (entry.depth, index.reverse_bits()));
        let mut left = room.checked_sub(title.len() + ": , and 100,000 more".len())?;
        ranked.retain(|(_, entry)| {
            left.checked_sub(chars::count(&entry.text) + 2).map(|rest| left = rest).is_some()
        });
        ranked.sort_by_key(|(index, _)| *index);
        let names: Vec<_> = ranked.iter().map(|(_, entry)| entry.text.as_str()).collect();
        let more = match total - names.len() {
            _ if !is_complete => ", and more".to_owned(),
            0 => String::new(),
            more => format!(", and {} more", chars::grouped(more)),
        };
        (!names.is_empty()).then(|| format!("{title}: {}{more}", names.join(", ")))
    }
}

fn json(text: &str) -> Option<Content> {
    let whole = JsonShape::of(text).map(|shape| Content::Json("Shape of the JSON", shape));
    whole.or_else(|| {
        let mut objects =
            text.lines().take(3).map(|line| JsonShape::of(line).filter(|_| line.starts_with('{')));
        let first = objects.next()??;
        objects.all(|next| next.is_some()).then_some(Content::Json("Shape of the first JSON line", first))
    })
}

/// The lines that start before `end`, each cut to a length that can matter.
fn lines(text: &str, end: usize) -> impl Iterator<Item = Line<'_>> {
    let mut start = 0;
    let lines = text.split_inclusive('\n').zip(1..).map(move |(line, number)| {
        start += line.len();
        let text = if line.len() > LONGEST_LINE { chars::slice(line, 0, LONGEST_LINE) } else { line };
        Line { bytes: start - line.len()..start, number, text: text.trim_end() }
    });
    lines.take_while(move |line| line.bytes.start < end)
}

fn definitions<'a>(lines: impl Iterator<Item = Line<'a>>) -> Vec<Entry> {
    let entry = |line: Line<'_>| {
        let code = unnumbered(line.text);
        definitions::name(code).map(|name| line.entry(name, code.len() - code.trim_start().len()))
    };
    lines.filter_map(entry).collect()
}

/// Outside a known document, a single `#` or an underline may as well be a comment or a rule.
fn headings<'a>(lines: impl Iterator<Item = Line<'a>>, is_document: bool) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut in_code = false;
    let mut above: Option<Line<'_>> = None;
    for line in lines {
        let text = unnumbered(line.text);
        in_code ^= text.starts_with("```");
        let title = text.trim_start_matches('#');
        let level = text.len() - title.len();
        let underline =
            b"=-~".iter().position(|&mark| text.len() >= 3 && text.bytes().all(|byte| byte == mark));
        match (above.take(), underline) {
            _ if in_code => {}
            _ if level > usize::from(!is_document) && level <= 6 && title.starts_with(' ') => {
                entries.push(line.entry(title, level));
            }
            (Some(above), Some(level)) if is_document => {
                entries.push(above.entry(unnumbered(above.text), level + 1))
            }
            _ => above = text.starts_with(char::is_alphanumeric).then_some(line),
        }
    }
    entries
}

fn diff_files<'a>(lines: impl Iterator<Item = Line<'a>>) -> Vec<Entry> {
    let mut files: Vec<(Line<'_>, String, [usize; 2])> = Vec::new();
    let (mut in_git_header, mut after_old_name) = (false, false);
    for line in lines {
        let text = noise::without_colours(line.text);
        let git_name = text.strip_prefix("diff --git ").and_then(|names| names.rsplit(" b/").next());
        let new_name = text.strip_prefix("+++ ").filter(|_| after_old_name && !in_git_header);
        in_git_header = git_name.is_some() || in_git_header && !text.starts_with("@@");
        after_old_name = text.starts_with("--- ");
        if let Some(name) = git_name.or(new_name.and_then(|name| name.split('\t').next())) {
            files.push((line, name.to_owned(), [0, 0]));
        } else if let Some((start, _, changes)) = files.last_mut() {
            start.bytes.end = line.bytes.end;
            if !in_git_header && !after_old_name {
                changes[0] += usize::from(text.starts_with('+'));
                changes[1] += usize::from(text.starts_with('-'));
            }
        }
    }
    let entry = |(start, name, [added, removed]): (Line<'_>, String, [usize; 2])| Entry {
        text: format!("{} (+{added} -{removed}) {}", path_end(&name), start.number),
        bytes: start.bytes,
        depth: usize::MAX - added - removed,
    };
    files.into_iter().map(entry).collect()
}

/// Outside a known search, nearly every line must be a `path:line:` match.
fn matches_per_file<'a>(lines: impl Iterator<Item = Line<'a>>, is_search: bool) -> Vec<Entry> {
    let mut files: HashMap<String, (Range<usize>, usize)> = HashMap::new();
    let mut others = 0;
    for line in lines {
        let text = noise::without_colours(line.text);
        // Past the colon of a drive letter.
        let colon = text.match_indices(':').map(|(at, _)| at).find(|&at| at > 1);
        let path = colon.map(|at| text.split_at(at)).filter(|(path, rest)| {
            let has_number =
                rest[1..].split_once(':').is_some_and(|(number, _)| number.parse::<u32>().is_ok());
            let is_context = path.split('-').skip(1).any(|part| part.parse::<u32>().is_ok()) && !has_number;
            path.contains(['.', '/', '\\'])
                && !path.contains([' ', '\t'])
                && !is_context
                && (is_search || has_number)
        });
        match path {
            Some((path, _)) => {
                let (bytes, count) = files.entry(path.to_owned()).or_insert((line.bytes.clone(), 0));
                (bytes.end, *count) = (line.bytes.end, *count + 1);
            }
            None => others += 1,
        }
        if !is_search && others > 8 + line.number / 10 {
            return Vec::new();
        }
    }
    let entry = |(path, (bytes, count)): (String, (Range<usize>, usize))| Entry {
        bytes,
        text: format!("{} {count}", path_end(&path)),
        depth: usize::MAX - count,
    };
    let mut entries: Vec<_> = files.into_iter().map(entry).collect();
    entries.sort_by_key(|entry| entry.bytes.start);
    entries
}

/// The end of a long path says more than its start.
fn path_end(path: &str) -> String {
    const MOST_CHARS: usize = 48;
    let excess = chars::count(path).saturating_sub(MOST_CHARS);
    let end = chars::slice(path, excess, MOST_CHARS);
    let end = end.find(['/', '\\']).filter(|_| excess > 0).map_or(end, |slash| &end[slash..]);
    format!("{}{}", if excess > 0 { "…" } else { "" }, chars::one_line(end, MOST_CHARS))
}
