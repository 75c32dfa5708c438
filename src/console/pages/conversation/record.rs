//! One record: what was said as prose, and tool traffic folded to a line each.

use maud::{Markup, html};

use super::Focus;
use crate::archive::browse::finder::Found;
use crate::archive::browse::layers::Layers;
use crate::archive::browse::records::ShownRecord;
use crate::console::html::{Icon, Link, markdown, parts, text, words};
use crate::model::{DocId, Message, Part};
use crate::text::preview::without_colours;
use crate::text::{chars, passages, quote};

/// A part is cut after this many characters. The whole text is on the record's own page.
const PROSE_CHARS: usize = 20_000;
const TOOL_CHARS: usize = 6_000;
const LINE_CHARS: usize = 140;
/// Search offsets count two line feeds between the parts of a record.
const PART_GAP_CHARS: usize = 2;

/// One part of a record, with all that its display needs.
struct Piece<'a> {
    part: &'a Part,
    row: DocId,
    /// The stored full output, if the agent got only a preview.
    output: Option<DocId>,
    found: Vec<Found>,
    /// The match that the page opens at, as its place in `found`.
    chosen: Option<usize>,
}

pub fn article(focus: &Focus, record: &ShownRecord) -> Markup {
    let (is_chosen, message) = (focus.record == Some(record.number), record.message.as_ref());
    let time = message.and_then(|message| message.time).map(|time| time.local()).unwrap_or_default();
    html! {
        article.record.chosen[is_chosen].abandoned[record.is_abandoned] id={ "r" (record.number) } {
            a.number href=(Link::document(record.doc_id)) title={ (time) " · open the exact text" } { (record.number) }
            .parts {
                @if record.is_abandoned { span.tag { "abandoned by a rewind" } }
                @match message {
                    Some(message) => @for piece in pieces(focus, record, message) {
                        (piece.render(focus.layers, is_chosen))
                    },
                    None => (parts::warning("This record is damaged; `summa verify` tells more.")),
                }
            }
        }
    }
}

fn pieces<'a>(focus: &Focus, record: &ShownRecord, message: &'a Message) -> Vec<Piece<'a>> {
    let hit = focus.hit.as_ref().filter(|_| focus.record == Some(record.number));
    // The characters from the current part's start to the search hit. `None` once the match is found.
    let mut ahead = hit.map(|(_, offset)| *offset);
    let piece = |(index, part): (u32, &'a Part)| {
        let text = part.text();
        let found = hit.map(|(finder, _)| finder.find(text)).unwrap_or_default();
        let from = ahead.map(|offset| chars::byte_at(text, offset));
        let chosen = from.and_then(|from| found.iter().position(|one| one.bytes.end > from));
        let length = if text.is_empty() { 0 } else { chars::count(text) + PART_GAP_CHARS };
        ahead = ahead.filter(|_| chosen.is_none()).map(|offset| offset.saturating_sub(length));
        let output = record.outputs.iter().find(|(at, _)| *at == index).map(|(_, doc_id)| *doc_id);
        Piece { part, row: record.doc_id, output, found, chosen }
    };
    (0..).zip(&message.parts).map(piece).collect()
}

impl Piece<'_> {
    fn render(&self, layers: &Layers, is_open: bool) -> Markup {
        let (kind, whole) = (self.part.kind(), self.part.text());
        let (name, line) = match self.part {
            Part::Call(call) => (call.name.as_str(), layers.subject(call)),
            Part::Result(result) => (if result.failed { "Failed" } else { "Result" }, whole),
            _ if whole.trim().is_empty() => return html! {},
            Part::User(_) | Part::Assistant(_) => {
                return html! { .said data-kind=(kind.name()) { .speaker { (words::kind_name(kind)) } (self.body(layers)) } };
            }
            _ => (words::kind_name(kind), whole),
        };
        html! {
            details.folded.failed[matches!(self.part, Part::Result(result) if result.failed)] data-kind=(kind.name()) open[is_open] {
                summary {
                    (Icon::RIGHT) b { (name) }
                    span.line.mono[!self.is_prose()] {
                        @if line.is_empty() { "(empty)" } @else { (quote::for_terminal(&chars::one_line(&without_colours(line), LINE_CHARS))) }
                    }
                    @if self.output.is_some() { span.tag.accent { "stored in full" } }
                }
                (self.body(layers))
            }
        }
    }

    fn is_prose(&self) -> bool {
        matches!(self.part, Part::User(_) | Part::Assistant(_) | Part::Thinking(_) | Part::Summary(_))
    }

    /// Only the agent's prose is rendered as Markdown. A part with search matches is shown verbatim, since rendering
    /// could hide a match.
    fn body(&self, layers: &Layers) -> Markup {
        let (whole, most) = (self.part.text(), if self.is_prose() { PROSE_CHARS } else { TOOL_CHARS });
        let chosen = self.chosen.map(|place| self.found[place].bytes.clone());
        let (start, diff) = match self.part {
            Part::Call(call) if self.found.is_empty() => {
                let arguments = whole.strip_prefix(&call.name).unwrap_or(whole).trim_start();
                (whole.len() - arguments.len(), layers.diff(self.row, call))
            }
            _ => (0, None),
        };
        let end = start + chars::byte_at(&whole[start..], most);
        let shown = match chosen.clone().filter(|chosen| chosen.end > end) {
            Some(chosen) => passages::around(whole, chosen, most),
            None => start..end,
        };
        let is_cut = shown != (start..whole.len());
        let exact = || {
            html! {
                @if shown.start > start { "… " }
                (text::marked(whole, shown.clone(), &self.found, chosen.as_ref().map(|bytes| bytes.start)))
                @if shown.end < whole.len() { "…" }
            }
        };
        html! {
            @if let Some(diff) = diff { (text::diff(&chars::clip(&diff, 2 * most))) }
            @else if !self.is_prose() { pre tabindex="0" { (exact()) } }
            @else if matches!(self.part, Part::User(_)) || !self.found.is_empty() { .prose.verbatim { (exact()) } }
            @else { (markdown::render(&quote::for_terminal(&chars::clip(whole, most)), None)) }
            @if let Some(doc_id) = self.output { a.more href=(Link::document(doc_id)) { "Open the full output" } }
            @else if is_cut {
                a.more href=(Link::document(self.row)) { "Read all " (chars::counted(chars::count(whole), "character")) }
            }
        }
    }
}
