//! A short map of what was left out: definitions, headings, files of a diff, matches per file, or the shape of JSON.

use std::ops::Range;

use super::json_shape::JsonShape;
use super::outline::{Landmark, commits, definitions, diff_files, headings, lines, matches_per_file};
use super::{FileKind, Shape};
use crate::text::chars;

/// A map is drawn from this much of the text, which is already far more than it can name.
const MOST_BYTES: usize = 2 << 20;
/// In a text of unknown kind, fewer landmarks than this may be accidental matches, and make no map.
const LEAST_BY_CHANCE: usize = 4;

pub struct Map {
    /// The text's kind is certain, so the map is shown even if the text also reports failures.
    pub is_certain: bool,
    content: Content,
}

enum Content {
    Json(&'static str, JsonShape),
    List { title: &'static str, landmarks: Vec<Landmark>, is_complete: bool },
}

impl Map {
    pub fn of(shape: Shape<'_>, text: &str) -> Option<Self> {
        if let Some(content) = json(text) {
            return Some(Self { is_certain: true, content });
        }
        let end = text.len().min(MOST_BYTES);
        let lines = || lines(text, end);
        let list = |title, landmarks: Vec<Landmark>, least: usize| {
            let is_certain = least == 1;
            (landmarks.len() >= least).then_some(Self {
                is_certain,
                content: Content::List { title, landmarks, is_complete: end == text.len() },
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
        let commits = || list("Omitted commits, each with its line", commits(lines()), LEAST_BY_CHANCE);
        match shape {
            Shape::Search => matches(1),
            Shape::File { path, .. } => match FileKind::of(path) {
                FileKind::Document => headings(1),
                FileKind::Diff => diff(),
                FileKind::Log => diff().or_else(|| headings(LEAST_BY_CHANCE)),
                FileKind::Plain => {
                    diff().or_else(|| headings(LEAST_BY_CHANCE)).or_else(|| definitions(LEAST_BY_CHANCE))
                }
                FileKind::Code | FileKind::Data => definitions(1).or_else(|| headings(LEAST_BY_CHANCE)),
            },
            Shape::Command { .. } | Shape::Source | Shape::Other => commits()
                .or_else(diff)
                .or_else(|| matches(2))
                .or_else(|| headings(LEAST_BY_CHANCE))
                .or_else(|| definitions(LEAST_BY_CHANCE)),
        }
    }

    /// The text is code, a document, a diff or search results, rather than a program's own report.
    pub fn is_of_quoted_text(&self) -> bool {
        matches!(self.content, Content::List { .. })
    }

    /// One line of at most `room` characters about what lies in `hidden`.
    pub fn render(&self, hidden: &Range<usize>, room: usize) -> Option<String> {
        let (title, landmarks, is_complete) = match &self.content {
            Content::Json(title, shape) => {
                return shape
                    .describe(room.checked_sub(title.len() + 2)?)
                    .map(|shape| format!("{title}: {shape}"));
            }
            Content::List { title, landmarks, is_complete } => (title, landmarks, *is_complete),
        };
        let is_hidden =
            |landmark: &&Landmark| landmark.bytes.start < hidden.end && hidden.start < landmark.bytes.end;
        let mut ranked: Vec<_> = landmarks.iter().filter(is_hidden).enumerate().collect();
        let total = ranked.len();
        // Sorting by the index's reversed bits spreads the landmarks that fit evenly over the text.
        ranked.sort_by_key(|(index, landmark)| (landmark.depth, index.reverse_bits()));
        let mut left = room.checked_sub(title.len() + ": , and 100,000 more".len())?;
        ranked.retain(|(_, landmark)| {
            left.checked_sub(chars::count(&landmark.text) + 2).map(|rest| left = rest).is_some()
        });
        ranked.sort_by_key(|(index, _)| *index);
        let names: Vec<_> = ranked.iter().map(|(_, landmark)| landmark.text.as_str()).collect();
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
