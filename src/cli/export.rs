//! `summa export`.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::terminal::{end_progress, note, open_archive};
use crate::archive::conversations;
use crate::archive::export::{self, Exported, Extent};
use crate::model::Time;
use crate::platform;
use crate::text::{chars::counted, quote};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write out one conversation, a project, or everything
    #[command(after_help = "Examples:
  summa export 6e94e --format markdown -o fix.md
  summa export --format markdown --project . --since 2026-03-01
  summa export --format bundle -o backup.summa     `summa import` merges it into any archive")]
    Export {
        /// The conversation [default: every project]
        code: Option<String>,
        /// Only this project's conversations and documents
        #[arg(long, value_name = "DIR", conflicts_with = "code")]
        project: Option<PathBuf>,
        /// Only documents saved, and whole conversations that went on, from this time or local day on
        #[arg(long, value_name = "TIME", conflicts_with = "code", value_parser = since)]
        since: Option<Time>,
        #[arg(long, value_enum)]
        format: Format,
        /// Write to this file instead of stdout
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// The host's own rows, byte for byte, less secrets and what was forgotten
    Raw,
    /// A readable page
    Markdown,
    /// A portable archive with subagents, documents and summaries
    Bundle,
}

fn since(typed: &str) -> Result<Time, &'static str> {
    Time::parse(typed).ok_or("give a day such as 2026-03-01, or a time such as 2026-03-01T14:05:00Z")
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let Self::Export { code, project, since, format, output } = self;
        let format = match format {
            Format::Raw => export::Format::Raw,
            Format::Markdown => export::Format::Markdown,
            Format::Bundle => export::Format::Bundle,
        };
        let archive = open_archive()?;
        let caller = archive.terminal_caller(project.as_deref())?;
        let resolve = |code: String| conversations::resolve(&archive.lookup()?.catalog, Some(&code), &caller);
        let conversation = code.map(resolve).transpose()?.map(|conversation| conversation.id);
        let extent = Extent { conversation, project: project.map(|_| caller.project.clone()), since };
        let export = |out: &mut dyn Write| {
            let mut out = BufWriter::new(out);
            let exported = archive.export(&extent, format, &mut out)?;
            out.flush()?;
            Ok(exported)
        };
        let exported = match output.filter(|path| path != Path::new("-")) {
            Some(path) => {
                let exported =
                    to_file(&path, export).with_context(|| format!("cannot export to {}", path.display()))?;
                let (records, conversations) =
                    (counted(exported.records, "record"), counted(exported.conversations, "conversation"));
                note(format!("Exported {records} and {conversations} to {}.", path.display()));
                exported
            }
            None if io::stdout().is_terminal() => {
                ensure!(format != export::Format::Bundle, "a bundle is not text; name a file with -o");
                export(&mut Terminal)?
            }
            None => export(&mut io::stdout().lock())?,
        };
        if exported.records == 0 && extent != Extent::default() {
            note("Nothing in the archive fits; `summa list --all-projects` shows what it holds.");
        }
        ensure!(
            exported.damaged == 0,
            "the export lacks up to {}; run `summa verify`",
            counted(exported.damaged, "damaged record")
        );
        Ok(ExitCode::SUCCESS)
    }
}

/// Writes through a temporary file, so that a failed export leaves an existing file intact. A device or a pipe is
/// written directly.
fn to_file(path: &Path, export: impl FnOnce(&mut dyn Write) -> Result<Exported>) -> Result<Exported> {
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return export(&mut File::options().write(true).open(path)?);
    }
    let path = platform::canonical(path).or_else(|_| std::path::absolute(path))?;
    let mut temporary =
        tempfile::Builder::new().prefix(".summa-").tempfile_in(path.parent().unwrap_or(&path))?;
    let exported = export(&mut temporary)?;
    platform::persist(temporary, &path)?;
    Ok(exported)
}

/// Stdout, with control characters made visible.
struct Terminal;

impl Write for Terminal {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        end_progress();
        io::stdout().write_all(quote::for_terminal(&String::from_utf8_lossy(bytes)).as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
