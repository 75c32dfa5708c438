//! A PDF's text layer, with a line that names each page.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_extract::{Document, PlainTextOutput};

use super::Unreadable;

pub const MAX_PAGES: usize = 500;

const PAGE_OPENING: &str = "[page ";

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
    let pages: Vec<_> = (1..=count as u32).map(|number| page(&document, number)).collect();
    if pages.iter().flatten().all(String::is_empty) {
        let all_parsed = count > 0 && pages.iter().all(Option::is_some);
        return Err(if all_parsed { Unreadable::ScannedPdf } else { unparsed() });
    }
    let headed = pages.iter().zip(1..).map(|(text, number)| {
        let text = text.as_deref().unwrap_or("(this page could not be parsed)");
        format!(
            "{PAGE_OPENING}{number}]\n{}\n",
            if text.is_empty() { "(no text on this page)" } else { text }
        )
    });
    Ok(headed.collect::<Vec<_>>().join("\n"))
}

fn page(document: &Document, number: u32) -> Option<String> {
    let mut text = String::new();
    let read = || pdf_extract::output_doc_page(document, &mut PlainTextOutput::new(&mut text), number);
    catch_unwind(AssertUnwindSafe(read)).ok()?.ok()?;
    Some(text.replace('\0', "").trim().to_owned())
}

/// The page on which this byte of an extracted text lies.
pub fn page_at(text: &str, byte: usize) -> Option<u32> {
    let line_end = text[byte..].find('\n').map_or(text.len(), |length| byte + length);
    let number = |line: &str| line.strip_prefix(PAGE_OPENING)?.strip_suffix(']')?.parse().ok();
    text.starts_with(PAGE_OPENING).then(|| text[..line_end].lines().rev().find_map(number))?
}
