//! The commands for upkeep.

use std::process::ExitCode;

use anyhow::Result;

use super::terminal::{Output, note, open_archive};
use crate::archive::Archive;
use crate::archive::upkeep::Compacted;
use crate::archive::upkeep::verify::Verified;
use crate::config::DataFolder;
use crate::text::chars::{counted, size};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compress the archive, expire what is due, and reclaim space now
    Compact(Output),
    /// Make the catalog and the search index anew from the log
    Rebuild(Output),
    /// Check every hash in the log, and the indexes against it (exits 1 on damage)
    Verify {
        /// First give up, for good, the records that damage has made unreadable
        #[arg(long)]
        accept_loss: bool,
        #[command(flatten)]
        output: Output,
    },
    /// The background child that hooks start
    #[command(hide = true)]
    Maintain,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Compact(output) => {
                let compacted = open_archive()?.compact()?;
                output.show(&compacted, || describe_compaction(&compacted))
            }
            Self::Rebuild(output) => {
                let records = open_archive()?.rebuild()?;
                let text = || {
                    format!("Rebuilt the catalog and the search index from {}.", counted(records, "record"))
                };
                output.show(&serde_json::json!({ "records": records }), text)
            }
            Self::Verify { accept_loss, output } => {
                let archive = open_archive()?;
                if accept_loss {
                    note(format!("Gave up {}.", counted(archive.accept_loss()?, "lost record")));
                }
                let verified = archive.verify()?;
                output.show(&verified, || describe_check(&verified))?;
                Ok(if verified.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
            }
            // The data folder may have been deleted since the hook ran, and must not be created again.
            Self::Maintain if !DataFolder::locate()?.exists()? => Ok(ExitCode::SUCCESS),
            Self::Maintain => Archive::open()?.maintain().map(|()| ExitCode::SUCCESS),
        }
    }
}

fn describe_compaction(&Compacted { bytes_before, bytes_after, expired, .. }: &Compacted) -> String {
    let won = size(bytes_before.saturating_sub(bytes_after));
    let expired =
        if expired > 0 { format!(" {} expired.", counted(expired, "document")) } else { String::new() };
    format!(
        "Reclaimed {won}: the archive took {}, and now takes {}.{expired}",
        size(bytes_before),
        size(bytes_after)
    )
}

fn describe_check(verified: &Verified) -> String {
    let repaired = verified.repaired.iter().map(|what| format!("Repaired: {what}.\n"));
    let problems = verified.problems.iter().map(|what| format!("Problem: {what}.\n"));
    let sound = counted(verified.records, "record");
    let verdict = match verified.problems.len() {
        0 => format!("The archive is sound: {sound} checked."),
        count => format!("{} found; {sound} can be read.", counted(count, "problem")),
    };
    repaired.chain(problems).chain([verdict]).collect()
}
