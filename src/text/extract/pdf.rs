//! A PDF's text layer, with a line that names each page.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_extract::{Document, PlainTextOutput};

use super::{Unreadable, pdf_fonts};

pub const MAX_PAGES: usize = 500;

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
    let pages: Vec<_> = (1..=count as u32).map(|number| page(&document, number)).collect();
    if pages.iter().flatten().all(String::is_empty) {
        let all_parsed = count > 0 && pages.iter().all(Option::is_some);
        return Err(if all_parsed { Unreadable::ScannedPdf } else { unparsed() });
    }
    let characters = || pages.iter().flatten().flat_map(|text| text.chars()).filter(|c| !c.is_whitespace());
    if characters().all(|c| c == char::REPLACEMENT_CHARACTER) {
        return Err(Unreadable::UnmappedPdf);
    }
    let headed = pages.iter().zip(1..).map(|(text, number)| {
        let text = text.as_deref().unwrap_or("(this page could not be parsed)");
        format!("{}{}\n", page_heading(number), if text.is_empty() { "(no text on this page)" } else { text })
    });
    Ok(headed.collect::<Vec<_>>().join("\n"))
}

fn page(document: &Document, number: u32) -> Option<String> {
    let mut text = String::new();
    let read = || pdf_extract::output_doc_page(document, &mut PlainTextOutput::new(&mut text), number);
    catch_unwind(AssertUnwindSafe(read)).ok()?.ok()?;
    Some(pdf_fonts::restore_text(&text).replace('\0', "").trim().to_owned())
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
