use std::ffi::OsString;
use std::io::{self, ErrorKind, IsTerminal};
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::terminal;
use crate::archive::{Archive, shorten::process};

const EXAMPLES: &str = "\
Examples:
  summa run -- cargo test
  summa run -- sh -c 'make && make check'

Standard output and standard error are printed together when the command ends: whole if within `max_chars` or \
if they cannot be stored, else as a preview.";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a command, store all its output, print a preview, and exit as it did
    #[command(after_help = EXAMPLES)]
    Run {
        /// The program and its arguments; no shell reads them
        #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
        command: Vec<OsString>,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let Self::Run { command } = self;
        let (program, arguments) = command.split_first().context("no command was given")?;
        let store = Archive::open().and_then(|archive| Ok((archive.run_caller()?, archive)));
        let ran = match process::execute(program, arguments, store.is_ok()) {
            Ok(ran) => ran,
            Err(error) => return Ok(report_failed_start(program, &error)),
        };
        let kept =
            store.and_then(|(caller, archive)| Ok((archive.keep_run(&caller, &command, &ran)?, archive)));
        let printed = match &kept {
            Ok((Some(shortened), _)) if io::stdout().is_terminal() => terminal::print(&shortened.preview),
            Ok((Some(shortened), _)) => terminal::print_exactly(&shortened.preview),
            Ok((None, _)) | Err(_) => terminal::print_exactly(&ran.output),
        };
        match kept {
            Ok((Some(shortened), archive)) if printed.is_ok() => archive.count_printed(shortened),
            Ok(_) => {}
            Err(error) => terminal::note(format!("summa: the output was printed but not stored: {error:#}")),
        }
        match ran.exit_code {
            0 => printed,
            code => Ok(ExitCode::from(u8::try_from(code).unwrap_or(u8::MAX))),
        }
    }
}

/// Reports the error, and returns a shell's exit code: 127 if the program is missing, else 126.
fn report_failed_start(program: &OsString, error: &io::Error) -> ExitCode {
    let (code, hint) = match error.kind() {
        ErrorKind::NotFound => {
            (127, "check its name, or for a pipe or shell syntax use `summa run -- sh -c '…'`")
        }
        _ => (126, "check that it is a program that you may run"),
    };
    terminal::note(format!("summa: cannot run {}: {error}; {hint}", program.display()));
    ExitCode::from(code)
}
