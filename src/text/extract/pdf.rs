//! A PDF's text layer, with a line that names each page.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_extract::{ColorSpace, Document, MediaBox, OutputDev, OutputError, Path, PlainTextOutput, Transform};

use super::{Unreadable, pdf_content, pdf_fonts};
use crate::text::chars;

pub const MAX_PAGES: usize = 500;
const UNPARSED_PAGE: &str = "(this page could not be parsed)";
const PARTLY_PARSED_PAGE: &str = "(part of this page could not be parsed)";
const EMPTY_PAGE: &str = "(no text on this page)";

pub(super) fn text(bytes: &[u8]) -> Result<String, Unreadable> {
    let locked = memchr::memmem::find(bytes, b"/Encrypt").is_some();
    let unparsed = || if locked { Unreadable::EncryptedPdf } else { Unreadable::BrokenPdf };
    // The parser panics on much that it does not expect.
    let mut document = catch_unwind(|| Document::load_mem(bytes).ok()).ok().flatten().ok_or_else(unparsed)?;
    if document.is_encrypted() && document.decrypt("").is_err() {
        return Err(Unreadable::EncryptedPdf);
    }
    let count = document.get_pages().len();
    if count > MAX_PAGES {
        return Err(Unreadable::TooManyPages(count));
    }
    pdf_fonts::replace_unreadable(&mut document);
    pdf_content::simplify(&mut document);
    let pages: Vec<_> = (1..=count as u32).map(|number| page(&document, number)).collect();
    if pages.iter().flatten().all(String::is_empty) {
        let all_parsed = count > 0 && pages.iter().all(Option::is_some);
        return Err(if all_parsed { Unreadable::ScannedPdf } else { unparsed() });
    }
    let lines =
        || pages.iter().flatten().flat_map(|text| text.lines()).filter(|line| *line != PARTLY_PARSED_PAGE);
    let characters = || lines().flat_map(str::chars).filter(|c| !c.is_whitespace());
    if characters().all(|c| c == char::REPLACEMENT_CHARACTER) {
        return Err(Unreadable::UnmappedPdf);
    }
    let headed = pages.iter().zip(1..).map(|(text, number)| {
        let text = text.as_deref().unwrap_or(UNPARSED_PAGE);
        format!("{}{}\n", page_heading(number), if text.is_empty() { EMPTY_PAGE } else { text })
    });
    Ok(headed.collect::<Vec<_>>().join("\n"))
}

fn page(document: &Document, number: u32) -> Option<String> {
    let mut text = String::new();
    let mut marking = Marking { output: PlainTextOutput::new(&mut text), has_gap: false };
    catch_unwind(AssertUnwindSafe(|| pdf_extract::output_doc_page(document, &mut marking, number)))
        .ok()?
        .ok()?;
    let has_gap = marking.has_gap;
    match pdf_fonts::restore_text(&text).replace('\0', "").trim() {
        "" if has_gap => None,
        text if has_gap => Some(format!("{text}\n{PARTLY_PARSED_PAGE}")),
        text => Some(text.to_owned()),
    }
}

/// Writes `�` for a glyph that its font maps to nothing, which the parser would drop without a trace.
struct Marking<Output> {
    output: Output,
    has_gap: bool,
}

type Written = Result<(), OutputError>;

impl<Output: OutputDev> OutputDev for Marking<Output> {
    fn output_character(
        &mut self,
        place: &Transform,
        width: f64,
        gap: f64,
        size: f64,
        text: &str,
    ) -> Written {
        self.output.output_character(place, width, gap, size, if text.is_empty() { "\u{fffd}" } else { text })
    }

    /// [`pdf_content`] leaves no shape to fill, except in place of what it could not read.
    fn fill(&mut self, _: &Transform, _: &ColorSpace, _: &[f64], _: &Path) -> Written {
        self.has_gap = true;
        Ok(())
    }

    fn begin_page(&mut self, number: u32, media: &MediaBox, art: Option<(f64, f64, f64, f64)>) -> Written {
        self.output.begin_page(number, media, art)
    }

    fn end_page(&mut self) -> Written {
        self.output.end_page()
    }

    fn begin_word(&mut self) -> Written {
        self.output.begin_word()
    }

    fn end_word(&mut self) -> Written {
        self.output.end_word()
    }

    fn end_line(&mut self) -> Written {
        self.output.end_line()
    }
}

/// What an extracted text lacks, in words for the user. `None` if it lacks nothing, or is no PDF's.
pub fn gaps(text: &str) -> Option<String> {
    let pages = text.strip_prefix(&page_heading(1))?;
    let marked = |mark| pages.lines().filter(|line| *line == mark).count();
    let counts = [
        (pages.matches(char::REPLACEMENT_CHARACTER).count(), "character", "unreadable"),
        (marked(UNPARSED_PAGE), "page", "not parsed"),
        (marked(PARTLY_PARSED_PAGE), "page", "partly parsed"),
        (marked(EMPTY_PAGE), "page", "without text"),
    ];
    let found = counts.into_iter().filter(|(count, ..)| *count > 0);
    let told: Vec<_> =
        found.map(|(count, noun, how)| format!("{} {how}", chars::counted(count, noun))).collect();
    (!told.is_empty()).then(|| told.join(", "))
}

/// Where each page of an extracted text starts, in characters. Any other text has none.
pub struct Pages(Vec<usize>);

impl Pages {
    pub fn of(text: &str) -> Self {
        let (mut starts, mut offset) = (Vec::new(), 0);
        let mut heading = page_heading(1);
        for line in text.split_inclusive('\n').take(if text.starts_with(&heading) { usize::MAX } else { 0 }) {
            if line == heading {
                starts.push(offset);
                heading = page_heading(starts.len() + 1);
            }
            offset += line.chars().count();
        }
        Self(starts)
    }

    /// The page that holds this character, from 1.
    pub fn at(&self, offset: usize) -> Option<u32> {
        Some(self.0.partition_point(|start| *start <= offset) as u32).filter(|page| *page > 0)
    }
}

fn page_heading(number: usize) -> String {
    format!("[page {number}]\n")
}
