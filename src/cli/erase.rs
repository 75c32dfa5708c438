//! `summa forget` and `summa purge`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

use super::terminal::{Output, ask, confirm, note, open_archive};
use crate::archive::erase::{Plan, Target};
use crate::archive::{Archive, conversations, projects};
use crate::config::project;
use crate::model::{ConversationId, DocId};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Erase a label, a record, a conversation, a project, or everything that holds a text
    #[command(after_help = "Examples:
  summa forget --doc 412
  summa forget --conversation 6e94e
  summa forget --containing -     Asks for a secret without showing it

It shows what will go and asks first. Copies, previews and summaries built on it go too.")]
    Forget {
        #[command(flatten)]
        choice: Choice,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        output: Output,
    },
    /// Erase everything in every project; needs a terminal and the word `purge` typed
    Purge {
        /// Accepted so that the refusal can say why
        #[arg(long, hide = true)]
        yes: bool,
        #[command(flatten)]
        output: Output,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Choice {
    /// The documents with this label, in the working folder's project
    #[arg(long, allow_hyphen_values = true)]
    label: Option<String>,
    /// The record with this doc_id
    #[arg(long, value_name = "DOC_ID")]
    doc: Option<u64>,
    /// This conversation, with its subagents
    #[arg(long, value_name = "CODE")]
    conversation: Option<String>,
    /// Everything from this project
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Every record that holds this exact text, in every project; `-` reads it from stdin or a hidden prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    containing: Option<String>,
}

impl Choice {
    fn target(self, archive: &Archive) -> Result<Target> {
        Ok(match self {
            Self { label: Some(label), .. } => {
                Target::Label { project: archive.terminal_caller(None)?.project, label }
            }
            Self { doc: Some(number), .. } => Target::Doc(DocId(number)),
            Self { conversation: Some(name), .. } => Target::Conversation(one_conversation(archive, &name)?),
            Self { project: Some(folder), .. } => Target::Project(project::named(&folder)),
            Self { containing: Some(text), .. } if text != "-" => Target::Containing(text),
            _ => Target::Containing(read_secret()?),
        })
    }
}

/// Other commands take the likeliest of the conversations that share a session id. An erasure must not guess.
fn one_conversation(archive: &Archive, name: &str) -> Result<ConversationId> {
    // An empty name would mean the caller's own conversation.
    ensure!(!name.trim().is_empty(), "--conversation is empty; `summa list` shows the codes");
    let catalog = archive.lookup()?.catalog;
    let found = conversations::resolve(&catalog, Some(name), &archive.terminal_caller(None)?)?;
    if found.session.starts_with(name.trim()) && !found.id.to_string().starts_with(name.trim()) {
        let mut namesakes = catalog.conversations()?;
        namesakes
            .retain(|other| other.opened && other.session == found.session && other.parent != Some(found.id));
        let codes: Vec<_> = namesakes.iter().map(|other| other.code.trim_start_matches('#')).collect();
        ensure!(
            codes.len() <= 1,
            "{} conversations have that session id, and nothing was changed; name one by its code: {}",
            codes.len(),
            codes.join(", ")
        );
    }
    Ok(found.id)
}

fn read_secret() -> Result<String> {
    if io::stdin().is_terminal() {
        return rpassword::prompt_password("Text to forget (not shown): ").context("cannot read the text");
    }
    let text =
        io::read_to_string(io::stdin()).context("cannot read the text from stdin; it must be UTF-8")?;
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Forget { choice, yes, output } => {
                let archive = open_archive()?;
                // An unfinished erasure has hidden its conversation, which would otherwise be reported as unknown.
                archive.finish_any_erasure()?;
                let target = choice.target(&archive)?;
                if let Target::Project(project) = &target {
                    for other in projects::linked(&archive.snapshot()?.catalog, project)? {
                        note(format!("The linked folder {other} keeps its history until it is named too."));
                    }
                }
                if yes {
                    return report(&archive.forget(&target)?, output);
                }
                let plan = archive.plan_forget(&target)?;
                if plan.is_empty() {
                    return report(&plan, output);
                }
                note(plan.to_string());
                ensure!(confirm("Erase it?", false)?, "nothing was erased");
                report(&archive.forget_shown(&target, plan.through)?, output)
            }
            Self::Purge { output, .. } => {
                if !io::stdin().is_terminal() {
                    bail!(
                        "nothing was erased: only a person can purge, and no flag changes that; run `summa purge` in a terminal"
                    );
                }
                let archive = open_archive()?;
                let plan = archive.plan_forget(&Target::Everything)?;
                note(plan.to_string());
                let typed = ask(
                    "That is everything, in every project. Your settings and files stay. Type `purge` to go ahead:",
                )?;
                ensure!(typed == "purge", "nothing was erased");
                report(&archive.forget_shown(&Target::Everything, plan.through)?, output)
            }
        }
    }
}

fn report(plan: &Plan, output: Output) -> Result<ExitCode> {
    output.show(plan, || {
        let outcome = match plan.is_empty() {
            true if plan.kept_files.is_empty() && plan.arrived + plan.unreadable == 0 => {
                "The archive holds nothing of it.".into()
            }
            true => "Nothing was erased.".into(),
            false => format!("Erased {}.", plan.amount()),
        };
        format!("{outcome}\n{}", plan.limits())
    })
}
