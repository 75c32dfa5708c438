//! The note that ends a preview: what is missing and how to get it. It states facts and gives no orders.

use std::ops::Range;

use super::middle::Masked;
use super::{Request, Shape};
use crate::model::markers::SHORTENED;
use crate::model::{DocId, MAX_PAYLOAD_BYTES};
use crate::text::chars::{self, grouped};

pub struct Note {
    missing: String,
    stored: &'static str,
    tools: String,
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

    /// The length of what no note goes without, whatever is omitted and whatever the document's number.
    pub fn most_needed(request: &Request<'_>, masked: &Masked<'_>) -> usize {
        let most = Omitted { lines: (masked.lines, masked.lines * 10), chars: masked.chars };
        let length =
            |omitted| chars::count(&Self::describing(request, masked, omitted).render(DocId(u64::MAX), 0));
        length(Some(most)).max(length(None))
    }

    fn describing(request: &Request<'_>, masked: &Masked<'_>, omitted: Option<Omitted>) -> Self {
        let total = grouped(masked.chars);
        let mut missing = match (omitted, request.shape) {
            (None, _) => "colour codes, progress and repeated lines omitted.".to_owned(),
            (Some(Omitted { lines: (first, last), .. }), Shape::File { reader, .. }) => format!(
                "lines {first}-{last} of {} omitted; {reader} with offset={first}, limit={} returns them.",
                masked.lines,
                last.abs_diff(first) + 1
            ),
            (Some(Omitted { lines: (first, last), chars }), _) if first == last => {
                format!("{} of {total} characters omitted (in line {first}).", grouped(chars))
            }
            (Some(Omitted { lines: (first, last), chars }), _) => {
                format!("{} of {total} characters omitted (lines {first}-{last}).", grouped(chars))
            }
        };
        if let Shape::Command { exit_code: Some(code) } = request.shape {
            missing += &format!(" Exit status {code}.");
        }
        let stored = if is_bounded(request.text) {
            "Only the output's first and last 32 MB count here, and are"
        } else {
            "All is"
        };
        Self {
            missing,
            stored,
            tools: format!("{} and {}", request.tools.0, request.tools.1),
            tidied: false,
            offset: 0,
        }
    }

    /// What is merely helpful is added while it fits in `room`.
    pub fn render(&self, doc_id: DocId, room: usize) -> String {
        let mut note = format!(
            "{SHORTENED} {} {} stored as doc_id={doc_id} for {}.",
            self.missing, self.stored, self.tools
        );
        let from = if self.offset > 0 { format!(" --offset {}", self.offset) } else { String::new() };
        // A subagent may have a shell but none of summa's tools.
        let in_shell =
            (!self.tools.contains("summa read")).then(|| format!(" Shell: summa read {doc_id}{from}"));
        let at_offset = (self.offset > 0).then(|| format!(" The gap starts at offset {}.", self.offset));
        let tidied = self.tidied.then(|| " Terminal noise removed.".to_owned());
        let fits = |note: &str, more: &String| chars::count(note) + more.len() <= room;
        let way_back =
            [in_shell, at_offset].into_iter().flatten().find(|way| fits(&note, way)).unwrap_or_default();
        note.extend(tidied.filter(|tidied| fits(&(note.clone() + &way_back), tidied)));
        note + &way_back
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
