//! Reading a file's text within the limits.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};

use super::guards;
use crate::archive::Archive;
use crate::model::MAX_PAYLOAD_BYTES;
use crate::platform;
use crate::text::extract::{self, Decoded, Hints, Markup, Unreadable};

const PARSER_TIME: Duration = Duration::from_secs(30);
/// The parser gets this, plus eight times the size of the file.
const PARSER_MEMORY_BYTES: u64 = 512 << 20;

impl Archive {
    /// Errors read as the end of a sentence that starts with the file's name.
    pub(super) fn check_size(&self, bytes: u64) -> Result<()> {
        ensure!(
            bytes <= self.most_bytes(),
            "is too large, over the limit of {} MB; split it, or raise `max_file_mb` (at most 64)",
            self.settings.max_file_mb.min(64.0)
        );
        Ok(())
    }

    fn most_bytes(&self) -> u64 {
        ((self.settings.max_file_mb * f64::from(1 << 20)) as u64).min(MAX_PAYLOAD_BYTES as u64)
    }

    /// `path` is `None` for stdin.
    pub(super) fn readable_text(
        &self,
        source: impl Read,
        path: Option<&Path>,
        hints: Hints,
    ) -> Result<Decoded> {
        let mut bytes = Vec::new();
        source.take(self.most_bytes() + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        self.check_size(bytes.len() as u64)?;
        let decoded = self.text_of(&bytes, markup_of(&bytes, path), hints)?;
        guards::admit_text(path, &decoded.text)?;
        Ok(decoded)
    }

    pub(super) fn text_of(&self, bytes: &[u8], markup: Option<Markup>, hints: Hints) -> Result<Decoded> {
        Ok(match markup {
            Some(Markup::Pdf) => Decoded { text: self.extract_in_child(Markup::Pdf, bytes)?, guess: None },
            Some(Markup::Html) => {
                let page = extract::decode(bytes, hints)?;
                Decoded { text: self.extract_in_child(Markup::Html, page.text.as_bytes())?, ..page }
            }
            None => extract::decode(bytes, hints)?,
        })
    }

    /// After an upgrade, the file from which a running server was started may be gone.
    pub(in crate::archive) fn own_program(&self) -> PathBuf {
        let running = std::env::current_exe().ok().filter(|program| program.exists());
        running.unwrap_or_else(|| self.folder.program())
    }

    /// A parser that loops, overflows its stack or inflates a bomb takes only the child with it.
    fn extract_in_child(&self, format: Markup, bytes: &[u8]) -> Result<String> {
        let name = format.name().to_uppercase();
        let mut command = Command::new(self.own_program());
        let child =
            match platform::run_with_deadline(command.args(["extract", format.name()]), bytes, PARSER_TIME) {
                Ok(child) => child,
                Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                    bail!(
                        "is a {name} file that was not parsed within the limit of {} seconds; split it",
                        PARSER_TIME.as_secs()
                    )
                }
                Err(error) => bail!("needs the {name} parser, which did not start: {error}"),
            };
        let said = String::from_utf8_lossy(&child.stdout).into_owned();
        match child.status.code() {
            Some(0) => Ok(said),
            Some(1) if !said.is_empty() => Err(anyhow!(said)),
            _ => bail!(
                "is a broken {name} file: parsing it went past the limits of memory or nesting; export it again"
            ),
        }
    }
}

pub(super) fn markup_of(bytes: &[u8], path: Option<&Path>) -> Option<Markup> {
    Markup::of(bytes, path.and_then(|path| path.extension()?.to_str()))
}

/// What the user's locale says of an encoding.
pub(super) fn local_hints() -> Hints {
    Hints { language: platform::locale().as_deref().and_then(extract::Language::of), ..Hints::default() }
}

pub(super) fn unreadable(error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::NotFound => anyhow!("does not exist; check the path"),
        _ => anyhow!("cannot be read: {error}"),
    }
}

/// Runs in the child process. It caps its own memory and time, in case the parent has died.
pub fn extract_here(format: Markup, bytes: &[u8]) -> Result<String, Unreadable> {
    std::panic::set_hook(Box::new(|_| {}));
    std::thread::spawn(|| {
        std::thread::sleep(PARSER_TIME + Duration::from_secs(5));
        std::process::exit(2)
    });
    platform::limit_own_memory(PARSER_MEMORY_BYTES + 8 * bytes.len() as u64);
    let text = format.text(bytes)?;
    if text.len() > MAX_PAYLOAD_BYTES { Err(Unreadable::TooMuchText) } else { Ok(text) }
}
