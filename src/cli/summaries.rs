//! `summa outline`, `continue` and `summarize`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::terminal::{Code, Output, confirm, note, open_archive};
use crate::archive::Archive;
use crate::archive::conversations::{self, ListRequest};
use crate::archive::outline::outline;
use crate::archive::packets::HANDOFF_CHARS;
use crate::archive::summaries::{Estimate, Summarized};
use crate::config::{DataFolder, project};
use crate::model::{ConversationId, markers};
use crate::text::chars::{counted, grouped};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a conversation's table of contents
    #[command(after_help = "Examples:\n  summa outline latest\n  summa outline 6e94e --node 1-1-240")]
    Outline {
        #[command(flatten)]
        code: Code,
        /// Print this node's children in place of the top layer
        #[arg(long, value_name = "ID")]
        node: Option<String>,
        #[command(flatten)]
        output: Output,
    },
    /// Print the packet with which another agent carries on a conversation
    #[command(
        after_help = "Example:\n  summa continue latest    The newest conversation here; a host's name gives that host's newest"
    )]
    Continue {
        #[command(flatten)]
        code: Code,
        /// The packet's most characters
        #[arg(long, value_name = "N", default_value_t = HANDOFF_CHARS)]
        max_chars: usize,
        #[command(flatten)]
        output: Output,
    },
    Summarize(Summarize),
    /// The background worker that hooks start
    #[command(hide = true)]
    WriteSummaries {
        conversation: u64,
    },
}

/// Write the summaries that are due, after an estimate (needs the `host` or `api` writer)
#[derive(clap::Args)]
pub struct Summarize {
    /// One conversation [default: every main conversation]
    code: Option<String>,
    /// Only this project's conversations
    #[arg(long, value_name = "DIR", conflicts_with = "code")]
    project: Option<PathBuf>,
    /// Only estimate
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    output: Output,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Outline { code, node, output } => {
                let archive = open_archive()?;
                let (_, snapshot, conversation) = code.resolve(&archive)?;
                let outline = outline(&snapshot, &conversation, node.as_deref(), (&archive.settings).into())?;
                match output.screen() {
                    Some(screen) => screen.page([screen.with_headings(&outline.text(markers::TAG), "")]),
                    None => output.show(&outline, || outline.text(markers::TAG)),
                }
            }
            Self::Continue { code, max_chars, output } => {
                crate::platform::keep_heap();
                crate::platform::use_large_pages();
                let archive = open_archive()?;
                let (caller, snapshot, conversation) = code.resolve(&archive)?;
                let handoff = archive.handoff(&snapshot, &conversation, max_chars)?;
                archive.link(&caller, &conversation)?;
                match output.screen() {
                    // A person may copy the packet to an agent, so its `[summa]` tags are kept.
                    Some(screen) => {
                        screen.page([screen.with_headings(&handoff.text, &format!("{} ", markers::TAG))])
                    }
                    None => output.show(&handoff, || handoff.text.clone()),
                }
            }
            Self::Summarize(command) => command.run(),
            // The data folder may have been deleted since the hook ran, and must not be created again.
            Self::WriteSummaries { .. } if !DataFolder::locate()?.exists()? => Ok(ExitCode::SUCCESS),
            Self::WriteSummaries { conversation } => {
                Archive::open()?.work_on(ConversationId(conversation)).map(|()| ExitCode::SUCCESS)
            }
        }
    }
}

impl Summarize {
    fn run(self) -> Result<ExitCode> {
        let archive = open_archive()?;
        let snapshot = archive.lookup()?;
        let project = self.project.as_deref().map(project::named);
        let chosen = match &self.code {
            Some(code) => {
                vec![conversations::resolve(&snapshot.catalog, Some(code), &archive.terminal_caller(None)?)?]
            }
            None => {
                conversations::list(&snapshot.catalog, &ListRequest { project, ..ListRequest::default() })?
            }
        };
        let estimate = archive.estimate(&snapshot, &chosen)?;
        drop(snapshot);
        let report = |done: &Summarized, text: String| {
            let Summarized { written, failed, pending, reasons } = done;
            let fields = json!({ "written": written, "failed": failed, "pending": pending, "reasons": reasons, "estimate": estimate });
            self.output.show(&fields, || text)
        };
        if self.dry_run || estimate.pending == 0 {
            return report(
                &Summarized { pending: estimate.pending, ..Summarized::default() },
                describe(&estimate),
            );
        }
        if estimate.without_writer < estimate.pending {
            note(describe(&estimate));
            if !confirm("Write them?", self.yes)? {
                note("Nothing was written.");
                return Ok(ExitCode::FAILURE);
            }
        }
        let done = archive.summarize(&chosen)?;
        done.reasons.iter().for_each(|reason| note(format!("summa: {reason}")));
        report(
            &done,
            format!(
                "Wrote {}; {} failed, {} pending.",
                counted(done.written, "summary"),
                done.failed,
                done.pending
            ),
        )?;
        Ok(if done.failed > 0 || (done.written == 0 && done.pending > 0) {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        })
    }
}

fn describe(estimate: &Estimate) -> String {
    if estimate.pending == 0 {
        return "No summary is due.".into();
    }
    format!(
        "{} to write in {}, one request each: about {} input and {} output tokens. Today's budget has {} left.",
        counted(estimate.pending, "summary"),
        counted(estimate.conversations, "conversation"),
        grouped(estimate.input_tokens),
        grouped(estimate.output_tokens),
        grouped(estimate.budget_left_tokens)
    )
}
