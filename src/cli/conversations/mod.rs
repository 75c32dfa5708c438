//! `summa list`, `show`, `resume` and `move`.

mod list;
mod show;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::terminal::{Code, Output, note, open_archive, print};
use crate::archive::conversations::Resumption;
use crate::platform;
use crate::text::chars::counted;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List conversations, newest first
    #[command(
        after_help = "Examples:\n  summa list --since 7d\n  summa list --file src/cart.rs\n  summa list --commit 1db3bcf"
    )]
    List(list::List),
    /// Print a conversation's records word for word
    #[command(
        after_help = "Examples:\n  summa show 6e94e --from 40 --to 60\n  summa show --last 5 --kind user"
    )]
    Show(show::Show),
    /// Reopen a conversation in its own host and folder
    Resume {
        #[command(flatten)]
        code: Code,
        /// Only print the command
        #[arg(long)]
        print: bool,
    },
    /// File a project's history under another folder
    #[command(
        after_help = "A git repository is followed by itself once summa has seen it. This is for other folders, \
                            and for one that was renamed earlier. `summa move OLD OLD` undoes a move."
    )]
    Move {
        /// The project's folder as `summa list --all-projects` shows it; it need not exist
        old: PathBuf,
        /// Where the project is now
        new: PathBuf,
        #[command(flatten)]
        output: Output,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::List(list) => list.run(),
            Self::Show(show) => show.run(),
            Self::Resume { code, print } => resume(&code, print),
            Self::Move { old, new, output } => {
                let moved = open_archive()?.move_project(&old, &new)?;
                let held =
                    [counted(moved.conversations, "conversation"), counted(moved.documents, "document")];
                output.show(&moved, || {
                    format!("Filed {} of {} under {}.", held.join(" and "), moved.from, moved.to)
                })
            }
        }
    }
}

fn resume(code: &Code, only_print: bool) -> Result<ExitCode> {
    let (_, snapshot, conversation) = code.resolve(&open_archive()?)?;
    let resumption = Resumption::of(&snapshot.catalog, &conversation)?;
    drop(snapshot);
    if resumption.code != conversation.code {
        note(format!(
            "{} is a subagent, so this reopens {}, which started it.",
            conversation.code, resumption.code
        ));
    }
    if only_print {
        return print(resumption.line());
    }
    let Resumption { words, folder, .. } = &resumption;
    ensure!(
        folder.is_absolute() && folder.is_dir(),
        "its folder {} is gone; `summa move OLD NEW` tells summa where the project is now",
        folder.display()
    );
    // Find the host's program before changing folder, so that a file in the project cannot be run in its place.
    let program =
        platform::find_program(&words[0]).with_context(|| format!("`{}` is not on the PATH", words[0]))?;
    let mut host = std::process::Command::new(std::path::absolute(program)?);
    host.args(&words[1..]).current_dir(folder).env("PWD", folder);
    platform::replace_process(&mut host).with_context(|| format!("cannot start `{}`", words[0]))
}
