//! What an agent sees in place of a large output: its head, what matters from the middle, its tail, and a note.
//!
//! Head and tail are cut from the original, as the host would have shown it. Whatever comes from the middle,
//! and every position, comes from the masked text, which is what `read` returns.

mod definitions;
mod edge;
mod edges;
mod failures;
mod file_kind;
mod json_shape;
mod map;
mod middle;
mod noise;
mod note;
mod outline;
mod prefix;
mod progress;
#[cfg(test)]
mod tests;

use self::edges::Edges;
use self::middle::Middle;
use self::note::Note;
use super::chars;
use super::redact::Secret;
use super::shell::Purpose;
use crate::model::DocId;
use crate::model::markers::GAP;

pub use definitions::name as defined_name;
pub use failures::{failure_line, reported_failure};
pub use file_kind::FileKind;
pub use noise::without_colours;
pub use note::{Noted, is_preview, notes};

/// The most characters in a preview, note included.
pub const BUDGET: usize = 4300;
/// The budget where the host would itself have cut the output to less than [`BUDGET`].
pub const TIGHT_BUDGET: usize = 2300;
const LEAST_EDGES: usize = 40;
const FOR_HINTS: usize = 50;
/// A gap marker on a line of its own.
const GAP_LINE: usize = GAP.len() + 2;

/// The budget for an output of which the host would have sent `host_chars`.
pub fn budget(host_chars: usize, max_chars: usize) -> usize {
    // However low `max_chars` is set, a preview needs room for its note.
    const LEAST: usize = 1000;
    let budget = if host_chars < BUDGET { host_chars.min(TIGHT_BUDGET) } else { BUDGET };
    budget.min(max_chars.max(LEAST))
}

pub struct Request<'a> {
    /// The original, unmasked.
    pub text: &'a str,
    /// The secrets in `text`. No cut falls inside one. Offsets in the note count in the masked text, which is stored.
    pub secrets: &'a [Secret],
    /// The most characters for the whole preview. May be any size from a few hundred up.
    pub budget: usize,
    pub shape: Shape<'a>,
    pub extent: Extent,
    pub lookup: Lookup,
}

/// How much of the output the text is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// All of a file that is too long for one call of the host's reader.
    WholeFile {
        lines_per_read: usize,
    },
    /// The start of a file, where the host stopped reading. `of` is the file's length in lines.
    FirstLines {
        of: Option<usize>,
    },
    /// The host dropped a part before summa got any.
    CutByHost,
}

/// How the preview's reader gets at the stored text.
#[derive(Clone, Copy)]
pub enum Lookup {
    /// The host's names for summa's `search` and `read` tools. An agent is pointed to these rather than to commands,
    /// since its shell may need approval or be sandboxed.
    Tools((&'static str, &'static str)),
    /// The command line, outside any host.
    Commands,
}

#[derive(Clone, Copy)]
pub enum Shape<'a> {
    Command {
        exit_code: Option<i32>,
    },
    /// A file from its first line, read by the host's tool `reader`, which takes `offset` and `limit` in lines.
    /// With `host_numbers_lines` the host numbers the preview's lines, so no line of the file may be shown out of place.
    File {
        path: &'a str,
        reader: &'a str,
        host_numbers_lines: bool,
    },
    /// A command that printed only source files, documents or diffs.
    Source,
    Search,
    Other,
}

impl Shape<'_> {
    pub fn command(purpose: &Purpose, exit_code: Option<i32>) -> Self {
        let is_source = |path: &String| FileKind::of(path).is_source();
        match exit_code {
            None | Some(0) if purpose.search => Self::Search,
            None | Some(0) if purpose.only_files_and_diffs && purpose.printed_files.iter().all(is_source) => {
                Self::Source
            }
            _ => Self::Command { exit_code },
        }
    }

    fn is_file(self) -> bool {
        matches!(self, Self::File { .. })
    }

    fn is_numbered(self) -> bool {
        matches!(self, Self::File { host_numbers_lines: true, .. })
    }
}

/// The note for an output that cannot be replaced, and of which the host shows `host_chars` from both ends.
/// It says what is stored, and carries the failures that the host leaves out.
pub fn note_beside_cut(request: &Request<'_>, host_chars: usize, doc_id: DocId) -> String {
    let masked = middle::Masked::new(request);
    let note = note::stored_only(request, &masked, doc_id);
    // The host's own notices take some of its room, so less than half is counted on at either end.
    let edge = (host_chars * 2 / 5).min(masked.chars / 2);
    let hidden = chars::byte_at(&masked.text, edge)..chars::byte_at(&masked.text, masked.chars - edge);
    let room = request.budget.saturating_sub(chars::count(&note) + 1);
    match Middle::survey(request.shape, &masked.text).failures_only().excerpts(hidden, room) {
        failures if failures.is_empty() => note,
        failures => format!("{note}\n{failures}"),
    }
}

/// A preview that waits only for its document's number.
pub struct Preview {
    body: String,
    note: Note,
    note_room: usize,
}

impl Preview {
    /// `None` if no useful preview fits the budget or is shorter than the text.
    pub fn plan(request: &Request<'_>) -> Option<Self> {
        let masked = middle::Masked::new(request);
        let middle = Middle::survey(request.shape, &masked.text);
        let mut budget = request.budget;
        loop {
            let preview = Self::within(&Request { budget, ..*request }, &masked, &middle)?;
            if !request.shape.is_numbered() {
                return Some(preview);
            }
            // The numbers that the host adds to each line count too.
            let text = preview.render(DocId(u32::MAX.into()));
            let numbers: usize = (1..=text.split('\n').count()).map(|line| line.ilog10() as usize + 2).sum();
            let size = chars::count(&text) + numbers;
            if size <= request.budget {
                return Some(preview);
            }
            budget = (budget.min(size - numbers) * request.budget / size).checked_sub(1)?;
        }
    }

    /// Whether [`Preview::plan`] is sure to give a preview. This is known without reading the text's lines.
    pub fn is_certain(request: &Request<'_>) -> bool {
        // The numbers that a host adds to lines can still leave too little room.
        !request.shape.is_numbered() && Self::room(request, &middle::Masked::new(request)).is_some()
    }

    /// The characters for the whole preview, and for all of it but the note. `None` if those are too few.
    fn room(request: &Request<'_>, masked: &middle::Masked<'_>) -> Option<(usize, usize)> {
        let budget = request.budget.min(chars::count(request.text).checked_sub(1)?);
        let room = budget.checked_sub(Note::most_needed(request, masked) + GAP_LINE + 1)?;
        (room >= LEAST_EDGES).then_some((budget, room))
    }

    fn within(request: &Request<'_>, masked: &middle::Masked<'_>, middle: &Middle<'_>) -> Option<Self> {
        let (budget, room) = Self::room(request, masked)?;
        // Reserve room for the note's optional hints. Head and tail use that room only if they then reach full size.
        let beside_note = room - (room / 32).min(FOR_HINTS);
        let edges = Edges::new(request, middle, if room >= edges::MOST { edges::MOST } else { beside_note });
        let (head, excerpts, tail) = edges.around_middle(masked, beside_note);

        let mut body = head.text.clone();
        let mut add_line = |line: &str| {
            if !body.is_empty() && !body.ends_with('\n') {
                body.push('\n');
            }
            body.push_str(line);
        };
        if head.cut < tail.cut {
            add_line(GAP);
        }
        if !excerpts.is_empty() {
            add_line(&excerpts);
            if !tail.text.is_empty() {
                add_line(GAP);
            }
        }
        if head.cut < tail.cut {
            body.push('\n');
        }
        body.push_str(&tail.text);
        if !body.ends_with('\n') {
            body.push('\n');
        }
        let note = Note::new(request, masked, head.cut..tail.cut, head.tidied || tail.tidied);
        Some(Self { note_room: budget - chars::count(&body), body, note })
    }

    pub fn render(&self, doc_id: DocId) -> String {
        self.body.clone() + &self.note.render(doc_id, self.note_room)
    }
}
