//! `summa save`.

use std::io::{self, Read};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::terminal::{Output, note, open_archive, print_exactly};
use crate::archive::save::{self, Reach};
use crate::text::extract::Markup;

const EXAMPLES: &str = "\
Examples:
  summa save docs/ manual.pdf
  make 2>&1 | summa save - --label build";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Store files, folders or stdin, so that search finds them
    #[command(after_help = EXAMPLES)]
    Save {
        /// Text, code, HTML or PDF files, folders of them, or - for stdin
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Its name; saving a label again replaces it [default: the path]
        #[arg(long)]
        label: Option<String>,
        /// The files' encoding, such as windows-1250 or GBK [default: detected]
        #[arg(long, value_name = "NAME")]
        encoding: Option<String>,
        /// The project's folder [default: the working folder's repository]
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
        #[command(flatten)]
        output: Output,
    },
    /// The child that `save` starts: prints the text of the file on stdin
    #[command(hide = true)]
    Extract {
        #[arg(value_parser = |name: &str| Markup::named(name).ok_or("use pdf or html"))]
        format: Markup,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Save { paths, label, encoding, project, output } => {
                let archive = open_archive()?;
                let caller = archive.terminal_caller(project.as_deref())?;
                let saved = archive.save_paths(
                    &caller,
                    &paths,
                    label.as_deref(),
                    encoding.as_deref(),
                    Reach::Anywhere,
                )?;
                saved.failed.iter().for_each(|failure| note(format!("summa: {failure}")));
                if output.json || !saved.documents.is_empty() {
                    output.show(&saved, || saved.for_terminal())?;
                }
                Ok(if saved.is_complete() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
            }
            Self::Extract { format } => {
                let mut bytes = Vec::new();
                io::stdin().read_to_end(&mut bytes)?;
                match save::extract_here(format, &bytes) {
                    Ok(text) => print_exactly(text),
                    Err(cause) => print_exactly(cause.to_string()).map(|_| ExitCode::FAILURE),
                }
            }
        }
    }
}
