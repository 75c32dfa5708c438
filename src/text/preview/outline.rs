//! The landmarks of a map: a text's definitions, headings, commits, changed files or matches per file.

use std::collections::HashMap;
use std::ops::Range;

use super::definitions;
use super::noise::{self, unnumbered};
use crate::text::chars;

const LONGEST_LINE: usize = 400;

pub struct Landmark {
    pub bytes: Range<usize>,
    pub text: String,
    /// When room is short, the landmarks with the lowest depth are kept.
    pub depth: usize,
}

pub struct Line<'a> {
    bytes: Range<usize>,
    number: usize,
    text: &'a str,
}

impl Line<'_> {
    fn landmark(&self, name: &str, depth: usize) -> Landmark {
        Landmark {
            bytes: self.bytes.clone(),
            text: format!("{} {}", chars::one_line(name, 60), self.number),
            depth,
        }
    }
}

/// The lines that start before `end`, each cut to a length that can matter.
pub fn lines(text: &str, end: usize) -> impl Iterator<Item = Line<'_>> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|feed| feed + 1).chain([text.len()]);
    let lines = ends.zip(1..).map(move |(line_end, number)| {
        let bytes = std::mem::replace(&mut start, line_end)..line_end;
        let line = &text[bytes.clone()];
        let text = if line.len() > LONGEST_LINE { chars::slice(line, 0, LONGEST_LINE) } else { line };
        Line { bytes, number, text: text.trim_end() }
    });
    lines.take_while(move |line| line.bytes.start < end)
}

/// A definition inside another is named with it, as in `Parser.convert`.
pub fn definitions<'a>(lines: impl Iterator<Item = Line<'a>>) -> Vec<Landmark> {
    let mut landmarks = Vec::new();
    // The definitions that are still open, each with its indentation.
    let mut outer: Vec<(usize, &str)> = Vec::new();
    for line in lines {
        let code = unnumbered(line.text);
        let indent = code.len() - code.trim_start().len();
        let name = definitions::name(code);
        let closes = code.trim_start().starts_with('}') || code.trim() == "end";
        if name.is_some() || closes {
            outer.retain(|(outer_indent, _)| *outer_indent < indent);
        }
        let Some(name) = name else { continue };
        landmarks.push(match definitions::receiver(code).or(outer.last().map(|(_, owner)| *owner)) {
            Some(owner) => line.landmark(&format!("{owner}.{name}"), indent),
            None => line.landmark(name, indent),
        });
        outer.push((indent, definitions::owner(name)));
    }
    landmarks
}

/// Finds Markdown and underlined headings. Unless `is_document`, a single `#` is ignored as a likely comment, and an
/// underline must be about as long as its title, or it is taken for a ruler.
pub fn headings<'a>(lines: impl Iterator<Item = Line<'a>>, is_document: bool) -> Vec<Landmark> {
    let mut landmarks = Vec::new();
    let mut in_code = false;
    let mut above: Option<Line<'_>> = None;
    // In reStructuredText, the order in which underlines first appear gives their levels.
    let mut marks = Vec::new();
    for line in lines {
        let text = unnumbered(line.text);
        in_code ^= text.starts_with("```");
        let title = text.trim_start_matches('#');
        let level = text.len() - title.len();
        let underline = text.bytes().next().filter(|mark| {
            b"=-~^*+#\"".contains(mark) && text.len() >= 3 && text.bytes().all(|byte| byte == *mark)
        });
        let fits = |above: &Line<'_>| {
            text.len().checked_sub(chars::count(unnumbered(above.text))).is_some_and(|excess| excess <= 4)
        };
        match (above.take(), underline) {
            _ if in_code => {}
            _ if level > usize::from(!is_document) && level <= 6 && title.starts_with(' ') => {
                landmarks.push(line.landmark(title, level));
            }
            (Some(above), Some(mark)) if is_document || fits(&above) => {
                let level = marks.iter().position(|known| *known == mark).unwrap_or(marks.len());
                marks.extend((level == marks.len()).then_some(mark));
                landmarks.push(above.landmark(unnumbered(above.text), level + 1));
            }
            _ => {
                above = text
                    .starts_with(|first: char| first.is_alphanumeric() || first == '`' || first == ':')
                    .then_some(line)
            }
        }
    }
    landmarks
}

/// The commits of `git log`, in its usual form or on one line each, by short hash and subject.
pub fn commits<'a>(lines: impl Iterator<Item = Line<'a>>) -> Vec<Landmark> {
    let is_hash =
        |word: &str| (7..=64).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let mut landmarks = Vec::new();
    let mut open: Option<(Line<'_>, String)> = None;
    for line in lines {
        let text = noise::without_colours(line.text);
        let (first, rest) = text.trim_start_matches(['*', '|', ' ']).split_once(' ').unwrap_or_default();
        if first == "commit" && rest.split(' ').next().is_some_and(is_hash) {
            open = Some((line, rest[..7].to_owned()));
        } else if let Some((start, hash)) =
            open.take_if(|_| text.contains("    ") && !first.ends_with(':') || text.starts_with("    "))
        {
            landmarks.push(start.landmark(&format!("{hash} {}", text.trim_start_matches(['|', ' '])), 0));
        } else if is_hash(first)
            && first.len() <= 12
            && first.parse::<u64>().is_err()
            && !rest.starts_with(' ')
            && !text.starts_with(' ')
        {
            landmarks.push(line.landmark(&text, 0));
        } else if landmarks.is_empty() && line.number > 60 {
            break;
        }
    }
    landmarks
}

pub fn diff_files<'a>(lines: impl Iterator<Item = Line<'a>>) -> Vec<Landmark> {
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
    let landmark = |(start, name, [added, removed]): (Line<'_>, String, [usize; 2])| Landmark {
        text: format!("{} (+{added} -{removed}) {}", path_end(&name), start.number),
        bytes: start.bytes,
        depth: usize::MAX - added - removed,
    };
    files.into_iter().map(landmark).collect()
}

/// Counts the matches in each file. Unless `is_search`, it gives up if many lines are not `path:line:` matches.
pub fn matches_per_file<'a>(lines: impl Iterator<Item = Line<'a>>, is_search: bool) -> Vec<Landmark> {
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
    let landmark = |(path, (bytes, count)): (String, (Range<usize>, usize))| Landmark {
        bytes,
        text: format!("{} {count}", path_end(&path)),
        depth: usize::MAX - count,
    };
    let mut landmarks: Vec<_> = files.into_iter().map(landmark).collect();
    landmarks.sort_by_key(|landmark| landmark.bytes.start);
    landmarks
}

/// The end of a long path says more than its start.
fn path_end(path: &str) -> String {
    const MOST_CHARS: usize = 48;
    let excess = chars::count(path).saturating_sub(MOST_CHARS);
    let end = chars::slice(path, excess, MOST_CHARS);
    let end = end.find(['/', '\\']).filter(|_| excess > 0).map_or(end, |slash| &end[slash..]);
    format!("{}{}", if excess > 0 { "…" } else { "" }, chars::one_line(end, MOST_CHARS))
}
