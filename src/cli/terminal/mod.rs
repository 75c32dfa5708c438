//! What commands share: output, questions, progress and common flags.

pub mod help;
mod screen;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};

pub use screen::{Look, Screen};

use crate::archive::Archive;
use crate::archive::caller::Caller;
use crate::archive::capture::Backlog;
use crate::archive::conversations::{self, TIME_FORMS};
use crate::model::{Kind, Time};
use crate::projections::Snapshot;
use crate::projections::catalog::Conversation;
use crate::text::quote;

/// Work that is over sooner shows no progress.
const QUIET_TIME: Duration = Duration::from_millis(500);
/// Without a terminal, progress is a line this often.
const LINE_INTERVAL: Duration = Duration::from_secs(5);

static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);
/// What the command's lookups went without.
pub static BACKLOG: LazyLock<Backlog> = LazyLock::new(Backlog::default);

#[derive(clap::Args, Clone, Copy)]
pub struct Output {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Output {
    /// The terminal, if a person reads the output there.
    pub fn screen(self) -> Option<Screen> {
        Screen::detect().filter(|_| !self.json)
    }

    /// Prints the value as JSON, or else the text.
    pub fn show(self, value: &impl serde::Serialize, text: impl FnOnce() -> String) -> Result<ExitCode> {
        if self.json { print_json(value) } else { print(text()) }
    }
}

#[derive(clap::Args)]
pub struct Scope {
    /// The project's folder [default: the working folder's repository]
    #[arg(long, value_name = "DIR")]
    pub project: Option<PathBuf>,
    /// Cover every project
    #[arg(long, conflicts_with = "project")]
    pub all_projects: bool,
}

impl Scope {
    /// The caller, and the project to keep to, if any.
    pub fn resolve(&self, archive: &Archive) -> Result<(Caller, Option<String>)> {
        let caller = archive.terminal_caller(self.project.as_deref())?;
        let project = (!self.all_projects).then(|| caller.project.clone());
        Ok((caller, project))
    }
}

#[derive(clap::Args, Clone, Copy)]
pub struct Period {
    /// Only from this time on: a day, a time, `yesterday`, or an age such as `7d`
    #[arg(long, value_name = "TIME", value_parser = |text: &str| Time::parse(text).ok_or(TIME_FORMS))]
    pub since: Option<Time>,
    /// Only up to this time, or to the end of this local day
    #[arg(long, value_name = "TIME", value_parser = |text: &str| Time::parse_end(text).ok_or(TIME_FORMS))]
    pub until: Option<Time>,
}

/// Reads the value of `--kind`.
pub fn kind(name: &str) -> Result<Kind, String> {
    Kind::named(name).ok_or_else(|| format!("use one of {}", Kind::ALL.map(Kind::name).join(", ")))
}

#[derive(clap::Args)]
pub struct Code {
    /// A code from `summa list` (without its `#`), a session id, `latest`, or a host's name [default: latest]
    code: Option<String>,
}

impl Code {
    /// The caller, the archive as of now, and the conversation.
    pub fn resolve(&self, archive: &Archive) -> Result<(Caller, Snapshot, Conversation)> {
        let caller = archive.terminal_caller(None)?;
        let snapshot = archive.lookup()?;
        let conversation =
            conversations::resolve(&snapshot.catalog, self.code.as_deref().or(Some("latest")), &caller)?;
        if self.code.is_none() {
            let code = conversation.code.trim_start_matches('#');
            note(format!(
                "Taking the latest, {code}. To name another, leave out its #, which a shell reads as a comment."
            ));
        }
        Ok((caller, snapshot, conversation))
    }
}

/// The user's archive, with long work showing its progress on stderr.
pub fn open_archive() -> Result<Archive> {
    let next_update = Mutex::new(Instant::now() + QUIET_TIME);
    let is_terminal = io::stderr().is_terminal();
    Ok(Archive::open()?.noting_in(&BACKLOG).reporting_to(Arc::new(move |stage, done, total| {
        let mut next_update = next_update.lock().unwrap_or_else(PoisonError::into_inner);
        if Instant::now() < *next_update {
            return;
        }
        if !is_terminal {
            *next_update = Instant::now() + LINE_INTERVAL;
            return note(format!("{stage}: {done} of {total}"));
        }
        *next_update = Instant::now() + Duration::from_millis(50);
        let mut bar = BAR.lock().unwrap_or_else(PoisonError::into_inner);
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%")
            .unwrap_or(ProgressStyle::default_bar());
        let bar = bar.get_or_insert_with(|| ProgressBar::new(total).with_style(style));
        bar.update(|state| {
            state.set_len(total);
            state.set_pos(done);
        });
        bar.set_message(stage.to_owned());
    })))
}

pub fn end_progress() {
    if let Some(bar) = BAR.lock().unwrap_or_else(PoisonError::into_inner).take() {
        bar.finish_and_clear();
    }
}

/// Prints a result, with control characters made visible and a line feed at its end.
pub fn print(text: impl AsRef<str>) -> Result<ExitCode> {
    let text = quote::for_terminal(text.as_ref());
    print_exactly(if text.ends_with('\n') { text.into_owned() } else { format!("{text}\n") })
}

fn print_json(value: &impl serde::Serialize) -> Result<ExitCode> {
    print_exactly(format!("{}\n", quote::json_for_terminal(&serde_json::to_string_pretty(value)?)))
}

/// A closed pipe is no error here, so that a command which prints between its steps still takes them all.
pub fn print_exactly(bytes: impl AsRef<[u8]>) -> Result<ExitCode> {
    end_progress();
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Prints a remark on stderr.
pub fn note(text: impl AsRef<str>) {
    end_progress();
    let _ = writeln!(io::stderr(), "{}", quote::for_terminal(text.as_ref()));
}

/// A reader that has closed the pipe wants no more, which is no failure.
pub fn report(error: &anyhow::Error) -> ExitCode {
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    note(format!("summa: {error:#}"));
    ExitCode::FAILURE
}

/// Asks the person. Without a terminal that is an error, which names `--yes`.
pub fn confirm(question: &str, yes: bool) -> Result<bool> {
    if yes {
        return Ok(true);
    }
    ensure!(
        io::stdin().is_terminal(),
        "nothing was changed: there is no terminal to ask in; add --yes to go ahead"
    );
    Ok(matches!(ask(&format!("{question} [y/N]"))?.to_lowercase().as_str(), "y" | "yes"))
}

/// The line that the person types.
pub fn ask(prompt: &str) -> Result<String> {
    end_progress();
    write!(io::stderr(), "{} ", quote::for_terminal(prompt))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().to_owned())
}
