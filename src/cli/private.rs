//! `summa private`.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::terminal::{Output, confirm, note, open_archive, print};
use crate::archive::erase::Target;
use crate::hosts;
use crate::model::ConversationId;

/// Store nothing more of a conversation, and offer to forget what is stored
#[derive(clap::Args)]
#[command(after_help = "Examples:
  summa private 6e94e
  summa private 6e94e --off

Previews, summaries and folds stop too. What is said meanwhile stays out after --off.")]
pub struct Private {
    /// The conversation's code or session id; in an agent's own shell, its conversation by default
    code: Option<String>,
    /// For plugins: the code is the id of a session of this host, which summa need not have seen yet
    #[arg(long, hide = true, requires = "code")]
    host: Option<String>,
    /// Store its later turns again
    #[arg(long)]
    off: bool,
    #[command(flatten)]
    output: Output,
}

impl Private {
    pub fn run(self) -> Result<ExitCode> {
        let archive = open_archive()?;
        let id = match (&self.code, &self.host) {
            (Some(session), Some(host)) => {
                ensure!(!session.is_empty(), "the session id is empty");
                ConversationId::new(hosts::host(host)?.name(), session, None)
            }
            (Some(code), None) => archive.conversation_to_switch(code)?,
            (None, _) => (archive.terminal_caller(None)?.conversation)
                .context("name the conversation; `summa list` shows the codes")?,
        };
        let known = archive.snapshot()?.catalog.conversation(id)?.filter(|known| known.opened);
        // Only a stored conversation has a short code.
        let code = known.as_ref().map_or(id.to_string(), |known| known.code.trim_start_matches('#').into());
        let report = json!({"conversation": code, "private": !self.off});
        if self.off {
            if !archive.end_private(id)? {
                note(
                    "Its transcript was not found. Rows that summa has not seen yet are stored if you import it.",
                );
            }
            return self.output.show(&report, || {
                format!("Conversation {code} is stored from here on. What was said while it was private stays out.")
            });
        }
        archive.make_private(id)?;
        let shown = self.output.show(&report, || {
            format!(
                "Conversation {code} is private: summa stores nothing more of it. Previews, summaries and folds stop too.\n\
                 `summa private {code} --off` ends that. The host still keeps its own transcript."
            )
        })?;
        if known.is_none() || self.output.json {
            return Ok(shown);
        }
        if io::stdin().is_terminal() {
            let target = Target::Conversation(id);
            let plan = archive.plan_forget(&target)?;
            note(format!("Its earlier turns are stored, and can be forgotten. {plan}"));
            if confirm("Erase them?", false)? {
                return print(format!("Erased {}.", archive.forget_shown(&target, plan.through)?.amount()));
            }
        }
        print(format!("Its earlier turns stay stored; `summa forget --conversation {code}` erases them."))
    }
}
