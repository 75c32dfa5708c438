//! `summa import`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::terminal::{Output, note, open_archive};
use crate::archive::import::{ImportRequest, Imported};
use crate::text::chars::counted;

/// Import transcripts, folders of them, a Hermes state.db, or bundles
#[derive(clap::Args)]
#[command(after_help = "Examples:
  summa import                          Every host's own history
  summa import chat.jsonl --project .   Lines of {\"role\", \"content\"} from any tool")]
pub struct Import {
    /// What to import; the format is detected [default: every host's own store]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only this host's transcripts
    #[arg(long)]
    host: Option<String>,
    /// File them under this project, whatever folder they record
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Also bring back what was forgotten or purged
    #[arg(long)]
    include_forgotten: bool,
    #[command(flatten)]
    output: Output,
}

impl Import {
    pub fn run(self) -> Result<ExitCode> {
        let Self { paths, host, project, include_forgotten, output } = self;
        let imported = open_archive()?.import(&ImportRequest { paths, host, project, include_forgotten })?;
        report_failures(&imported);
        output.show(&imported, || describe(&imported))?;
        Ok(if imported.failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

pub fn report_failures(imported: &Imported) {
    for failed in &imported.failed {
        note(format!("summa: cannot import {}: {}", failed.path, failed.error));
    }
}

pub fn describe(imported: &Imported) -> String {
    let mut text = match imported.records {
        0 => "Nothing new to import.".to_owned(),
        records => format!(
            "Imported {} in {}.",
            counted(records, "record"),
            counted(imported.conversations, "conversation")
        ),
    };
    let remarks = [
        (imported.not_understood, "Kept but not understood", "row"),
        (imported.excluded, "Left out by `exclude_projects`", "conversation"),
        (imported.failed.len() as u64, "Failed", "file"),
    ];
    for (count, what, noun) in remarks.into_iter().filter(|(count, ..)| *count > 0) {
        text += &format!(" {what}: {}.", counted(count, noun));
    }
    text
}
