//! Gets readable text out of a file's bytes.

mod code_page;
mod declared;
mod decode;
mod html;
mod local;
mod lookalike;
mod mixed;
pub mod pdf;
mod pdf_content;
mod pdf_fonts;
mod pdf_syntax;
mod reading;
mod wide;

pub use declared::{encoding_named, encodings_giving};
pub use decode::decode;
pub use local::Language;
pub use reading::{Decoded, Guess, Hints};

/// Why a file has no text to save. Each reads as the end of a sentence that starts with the file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("is empty")]
    Empty,
    #[error("is a binary file, not text")]
    Binary,
    #[error(
        "is not UTF-8 or UTF-16, and has too little text to tell its encoding; name that with `--encoding` \
         (for save_file, `encoding`), or convert it to UTF-8"
    )]
    OtherEncoding,
    #[error("is in a Korean or Chinese form of ISO 2022, which summa does not read; convert it to UTF-8")]
    Iso2022,
    #[error("is not valid {0}; name another encoding, or none")]
    NotIn(&'static str),
    #[error("is an image; summa reads no text from pictures")]
    Image,
    #[error("is a binary archive or office document; unpack it, or export it as text, CSV, HTML or PDF")]
    Packed,
    #[error("is a scanned PDF with no text layer; run OCR on it first")]
    ScannedPdf,
    #[error("is a PDF whose fonts do not say which characters they draw; export it again, or run OCR on it")]
    UnmappedPdf,
    #[error("is an encrypted PDF; save a copy without the password")]
    EncryptedPdf,
    #[error("is a broken PDF that cannot be parsed; export it again")]
    BrokenPdf,
    #[error("has {0} pages, over the limit of {max}; split it", max = pdf::MAX_PAGES)]
    TooManyPages(usize),
    #[error("is HTML that cannot be laid out as text; rename it to .txt to save its source")]
    BrokenHtml,
    #[error("holds more than 64 MB of text, the limit for a document; split it")]
    TooMuchText,
}

/// Formats whose parsers can run away on hostile input, and so belong in a process of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Markup {
    Pdf,
    Html,
}

impl Markup {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pdf => "pdf",
            Self::Html => "html",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Pdf, Self::Html].into_iter().find(|format| format.name() == name)
    }

    /// Judged by the content first, then by the file name's `extension`.
    pub fn of(bytes: &[u8], extension: Option<&str>) -> Option<Self> {
        let start = &bytes[..bytes.len().min(1024)];
        if start.trim_ascii_start().starts_with(b"%PDF-") {
            return Some(Self::Pdf);
        }
        match extension.map(str::to_ascii_lowercase).as_deref() {
            Some("pdf") if !bytes.is_empty() => Some(Self::Pdf),
            Some("html" | "htm" | "xhtml") => Some(Self::Html),
            None if html::opens_a_page(start) => Some(Self::Html),
            _ => None,
        }
    }

    /// HTML must be in UTF-8 by now.
    pub fn text(self, bytes: &[u8]) -> Result<String, Unreadable> {
        match self {
            Self::Pdf => pdf::text(bytes),
            Self::Html => html::text(&String::from_utf8_lossy(bytes)),
        }
    }
}
