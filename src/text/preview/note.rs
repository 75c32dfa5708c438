//! The note that ends a preview: what is missing and how to get it. It states facts and gives no orders.
//!
//! Notes stay in transcripts for good, so `notes` must go on reading every wording that was ever written here.

use std::ops::Range;

use super::middle::Masked;
use super::{Extent, Lookup, Request, Shape};
use crate::model::markers::{GAP, SHORTENED, TAG};
use crate::model::{DocId, MAX_PAYLOAD_BYTES};
use crate::text::chars::{self, grouped};

const DOC_ID: &str = "doc_id=";
const EXIT_STATUS: &str = " Exit status ";

/// What a note says of its output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Noted {
    pub doc_id: Option<DocId>,
    pub exit_code: Option<i32>,
}

/// The notes of all previews in the text, in order.
pub fn notes(text: &str) -> impl Iterator<Item = Noted> {
    fn number_after<T: std::str::FromStr>(note: &str, label: &str) -> Option<T> {
        note.split_once(label)?
            .1
            .split(|part: char| !part.is_ascii_digit() && part != '-')
            .next()?
            .parse()
            .ok()
    }
    text.split(SHORTENED).skip(1).map(|rest| {
        let note = rest.lines().next().unwrap_or_default();
        Noted { doc_id: number_after(note, DOC_ID).map(DocId), exit_code: number_after(note, EXIT_STATUS) }
    })
}

/// Whether the text is a preview that leaves something out.
pub fn is_preview(text: &str) -> bool {
    text.contains(SHORTENED) && text.contains(GAP)
}

pub struct Note {
    missing: String,
    stored: String,
    lookup: Lookup,
    tidied: bool,
    /// Where the omitted part starts, in characters.
    offset: usize,
}

struct Omitted {
    lines: (usize, usize),
    chars: usize,
}

impl Note {
    /// `omitted` is in bytes of the original.
    pub fn new(request: &Request<'_>, masked: &Masked<'_>, omitted: Range<usize>, tidied: bool) -> Self {
        let Range { start, end } = masked.range(omitted);
        let newlines = |bytes| memchr::memchr_iter(b'\n', &masked.text.as_bytes()[bytes]).count();
        let first = newlines(0..start) + 1;
        let omitted = (start < end).then(|| Omitted {
            lines: (first, first + newlines(start..end - 1)),
            chars: chars::count(&masked.text[start..end]),
        });
        let offset =
            if start < end && !request.shape.is_file() { chars::count(&masked.text[..start]) } else { 0 };
        Self { tidied: tidied && omitted.is_some(), offset, ..Self::describing(request, masked, omitted) }
    }

    /// The most characters that the note's required part can take, whatever is omitted and whatever the `doc_id`.
    pub fn most_needed(request: &Request<'_>, masked: &Masked<'_>) -> usize {
        let most = Omitted { lines: (masked.lines, masked.lines * 10), chars: masked.chars };
        let length =
            |omitted| chars::count(&Self::describing(request, masked, omitted).render(DocId(u64::MAX), 0));
        length(Some(most)).max(length(None))
    }

    fn describing(request: &Request<'_>, masked: &Masked<'_>, omitted: Option<Omitted>) -> Self {
        let total = grouped(masked.chars);
        let mut missing = match (omitted, request.shape) {
            (None, _) => "colour codes, line prefixes, progress and repeated lines omitted.".to_owned(),
            (Some(Omitted { lines, .. }), Shape::File { reader, .. }) => {
                missing_lines(lines, masked.lines, request.extent, reader)
            }
            (Some(Omitted { lines: (first, last), chars }), _) if first == last => {
                format!("{} of {total} characters omitted (in line {first}).", grouped(chars))
            }
            (Some(Omitted { lines: (first, last), chars }), _) => {
                format!("{} of {total} characters omitted (lines {first}-{last}).", grouped(chars))
            }
        };
        if let Shape::Command { exit_code: Some(code) } = request.shape {
            missing += &format!("{EXIT_STATUS}{code}.");
        }
        Self {
            missing,
            stored: what_is_stored(request, masked),
            lookup: request.lookup,
            tidied: false,
            offset: 0,
        }
    }

    /// Writes the note. The optional hints are added only if the note then fits in `room` characters.
    pub fn render(&self, doc_id: DocId, room: usize) -> String {
        let mut note =
            format!("{SHORTENED} {} {} {}", self.missing, self.stored, where_stored(doc_id, self.lookup));
        let at_offset = (self.offset > 0).then(|| format!(" The gap starts at offset {}.", self.offset));
        let tidied = self.tidied.then(|| " Noise and line prefixes removed.".to_owned());
        for more in [at_offset, tidied].into_iter().flatten() {
            if chars::count(&note) + more.len() <= room {
                note += &more;
            }
        }
        note
    }
}

/// The note for an output that is stored, but not replaced.
pub fn stored_only(request: &Request<'_>, masked: &Masked<'_>, doc_id: DocId) -> String {
    let (stored, place) = (what_is_stored(request, masked), where_stored(doc_id, request.lookup));
    format!("{TAG} This output was cut. {stored} {place} That is {} characters.", grouped(masked.chars))
}

/// Which lines of a file are missing, and a call of `reader` that the host will answer in full.
fn missing_lines((first, last): (usize, usize), text_lines: usize, extent: Extent, reader: &str) -> String {
    let lines = match extent {
        Extent::FirstLines { of: Some(total) } if last == text_lines => format!("{first}-{total} of {total}"),
        Extent::FirstLines { of: Some(total) } => {
            format!("{first}-{last} and {}-{total} of {total}", text_lines + 1)
        }
        Extent::FirstLines { of: None } => format!("{first}-{last} and all after {text_lines}"),
        _ => format!("{first}-{last} of {text_lines}"),
    };
    let count = last.abs_diff(first) + 1;
    let limit = match extent {
        // Later lines may be longer than the first ones, so a margin is left below the host's limit.
        Extent::WholeFile { lines_per_read } => count.min((lines_per_read * 3 / 4).max(1)),
        _ => count,
    };
    let is_all = limit == count && !matches!(extent, Extent::FirstLines { .. });
    let returned = if is_all { "them" } else { "the first part" };
    format!("lines {lines} omitted; {reader} with offset={first}, limit={limit} returns {returned}.")
}

fn what_is_stored(request: &Request<'_>, masked: &Masked<'_>) -> String {
    match request.extent {
        _ if is_bounded(request.text) => "Only the output's first and last 32 MB count here, and are".into(),
        Extent::FirstLines { .. } => format!("Only lines 1-{} are", masked.lines),
        Extent::CutByHost => "The host had already dropped a part, which is lost; what it kept is".into(),
        Extent::Whole | Extent::WholeFile { .. } => "All is".into(),
    }
}

fn where_stored(doc_id: DocId, lookup: Lookup) -> String {
    match lookup {
        Lookup::Tools((search, read)) => {
            format!("stored as {DOC_ID}{doc_id} for summa's {search} and {read} tools.")
        }
        Lookup::Commands => format!("stored as {DOC_ID}{doc_id} for summa search and summa read."),
    }
}

/// The text is the start and the end of an output that no record could hold.
fn is_bounded(text: &str) -> bool {
    text.len() > MAX_PAYLOAD_BYTES / 2
        && memchr::memmem::find(text.as_bytes(), b" bytes not stored: ").is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_output_that_was_too_long_to_keep_is_known() {
        let whole = "x".repeat(MAX_PAYLOAD_BYTES + 1);
        assert!(is_bounded(str::from_utf8(&crate::text::bounded::fit(whole.as_bytes())).unwrap()));
        assert!(!is_bounded(&whole));
    }
}
