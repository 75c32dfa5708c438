//! The command line: parse, call one operation, present.

mod config;
mod connect;
mod console;
mod conversations;
mod erase;
mod estimate;
mod export;
mod hook;
mod import;
mod maintain;
mod private;
mod read;
mod run;
mod save;
mod search;
mod summaries;
mod terminal;
mod tools;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::archive::upkeep::verify;
use crate::config::DataFolder;

const EXAMPLES: &str = "\
Examples:
  summa setup                       Connect the agents on this machine and import their history
  summa search \"connection reset\"   Find it in this project's conversations and outputs
  summa list                        See recent conversations and their codes
  summa continue 6e94e              Print the packet that hands one to another agent

`summa help COMMAND` explains a command.";

/// Moves old turns and large outputs out of a coding agent's context, archives every turn, and hands tasks between agents
#[derive(Parser)]
#[command(name = "summa", version, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Connect(connect::Command),
    Import(import::Import),
    #[command(flatten)]
    Save(save::Command),
    #[command(flatten)]
    Run(run::Command),
    #[command(flatten)]
    Search(search::Command),
    #[command(flatten)]
    Read(read::Command),
    #[command(flatten)]
    Estimate(estimate::Command),
    #[command(flatten)]
    Conversations(conversations::Command),
    #[command(flatten)]
    Summaries(summaries::Command),
    #[command(flatten)]
    Erase(erase::Command),
    Private(private::Private),
    #[command(flatten)]
    Maintain(maintain::Command),
    #[command(flatten)]
    Export(export::Command),
    Config(config::Config),
    #[command(flatten)]
    Console(console::Command),
    /// Print shell completions
    #[command(
        after_help = "Example:\n  summa completions bash > ~/.local/share/bash-completion/completions/summa"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
    #[command(flatten)]
    Tools(tools::Command),
    /// Answer one event of a host, given as JSON on stdin (hosts call this; it always exits 0)
    Hook {
        host: String,
    },
}

pub fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).take(2).collect();
    let word = |index: usize| words.get(index).map(|word| word.to_string_lossy());
    // What hosts start skips the parser, since it costs time. Hosts also take its exit code 2 as an order to block.
    let command = match (word(0).as_deref(), word(1).as_deref()) {
        (Some("hook"), host) if !matches!(host, Some("-h" | "--help")) => {
            return hook::run(host.unwrap_or_default());
        }
        (Some("mcp"), None) => Command::Tools(tools::Command::Mcp),
        _ => {
            let matches = terminal::help::grouped(Cli::command()).get_matches();
            Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command
        }
    };
    let reads_records = matches!(
        command,
        Command::Search(_)
            | Command::Read(_)
            | Command::Estimate(_)
            | Command::Conversations(_)
            | Command::Summaries(_)
            | Command::Export(_)
    );
    let outcome = dispatch(command);
    terminal::end_progress();
    terminal::BACKLOG.take_notice().into_iter().for_each(terminal::note);
    if let Some(folder) = DataFolder::locate().ok().filter(|_| reads_records) {
        verify::damage_notice(&folder).into_iter().for_each(terminal::note);
    }
    outcome.unwrap_or_else(|error| terminal::report(&error))
}

fn dispatch(command: Command) -> Result<ExitCode> {
    match command {
        Command::Connect(command) => command.run(),
        Command::Import(command) => command.run(),
        Command::Save(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Search(command) => command.run(),
        Command::Read(command) => command.run(),
        Command::Estimate(command) => command.run(),
        Command::Conversations(command) => command.run(),
        Command::Summaries(command) => command.run(),
        Command::Tools(command) => command.run(),
        Command::Erase(command) => command.run(),
        Command::Private(command) => command.run(),
        Command::Maintain(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Config(command) => command.run(),
        Command::Console(command) => command.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "summa", &mut script);
            terminal::print(String::from_utf8_lossy(&script))
        }
        Command::Hook { host } => Ok(hook::run(&host)),
    }
}
