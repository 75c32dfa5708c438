//! `summa console`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};

use super::terminal::{note, print};
use crate::config::DataFolder;
use crate::console::Server;
use crate::platform;

const IDLE_SECONDS: u64 = 30 * 60;
const START_WAIT: Duration = Duration::from_secs(30);
/// The file in the data folder where a detached console leaves its address if it opened no browser.
const ADDRESS_FILE: &str = "console-address";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Browse the archive and change settings in a local web page
    #[command(after_help = "Examples:
  summa console                         Open it in the browser
  summa console --no-open --port 7777   Only print the address, say for `ssh -L 7777:127.0.0.1:7777`")]
    Console(Console),
}

#[derive(clap::Args)]
pub struct Console {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Do not open the browser
    #[arg(long)]
    no_open: bool,
    /// Leave it running in the background, and print no credential
    #[arg(long)]
    detach: bool,
    #[arg(long, hide = true, default_value_t = IDLE_SECONDS)]
    idle_seconds: u64,
    /// Where a detached console says how its start went
    #[arg(long, hide = true)]
    report_to: Option<PathBuf>,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let Self::Console(console) = self;
        let folder = DataFolder::locate()?;
        match &console.report_to {
            Some(report) => console.serve_detached(folder, report),
            None if console.detach => print(console.detach(&folder)?),
            None => console.serve(folder),
        }
    }
}

impl Console {
    fn serve(&self, folder: DataFolder) -> Result<ExitCode> {
        let server = Server::bind(folder, self.port)?;
        print(server.address())?;
        if !self.no_open && !server.open_in_browser() {
            note("No browser could be started; open that address in one.");
        }
        note(format!("Keep the address to yourself. Ctrl-C ends the console, as do {}.", self.idle_time()));
        server.run(Duration::from_secs(self.idle_seconds))?;
        note(format!("The console ended after {}.", self.idle_time()));
        Ok(ExitCode::SUCCESS)
    }

    fn idle_time(&self) -> String {
        match self.idle_seconds {
            seconds @ ..120 => format!("{seconds} idle seconds"),
            seconds => format!("{} idle minutes", seconds / 60),
        }
    }

    /// Returns the child's report. The credential never passes through this process, whose output an agent may read.
    fn detach(&self, folder: &DataFolder) -> Result<String> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let report = scratch.path().join("report");
        let mut child = process::Command::new(std::env::current_exe()?);
        child.args(["console", "--port", &self.port.to_string()]).args(self.no_open.then_some("--no-open"));
        child.args(["--idle-seconds", &self.idle_seconds.to_string(), "--report-to"]).arg(&report);
        child.env("SUMMA_DIR", folder.root()).current_dir(std::env::temp_dir());
        platform::spawn_detached(&mut child).context("cannot start the console")?;
        let deadline = Instant::now() + START_WAIT;
        while !report.exists() {
            ensure!(Instant::now() < deadline, "the console did not start; `summa console` shows why");
            std::thread::sleep(Duration::from_millis(20));
        }
        let started: Result<String, String> = serde_json::from_slice(&fs::read(&report)?)?;
        started.map_err(|reason| anyhow!(reason))
    }

    fn serve_detached(&self, folder: DataFolder, report: &Path) -> Result<ExitCode> {
        let file = folder.root().join(ADDRESS_FILE);
        let started = Server::bind(folder, self.port).and_then(|server| {
            let way_in = if !self.no_open && server.open_in_browser() {
                "It is opening in your browser; if no page appears, run `summa console` in a terminal.".into()
            } else {
                platform::replace_file(&file, server.address().as_bytes())?;
                format!("No browser was opened. Its address is for you alone, and is in {}.", file.display())
            };
            let port = server.port();
            Ok((
                server,
                format!("The console runs on port {port}, and ends after {}. {way_in}", self.idle_time()),
            ))
        });
        let told = started.as_ref().map(|(_, message)| message).map_err(|error| format!("{error:#}"));
        platform::replace_file(report, &serde_json::to_vec(&told)?)?;
        let (server, _) = started?;
        let address = server.address();
        server.run(Duration::from_secs(self.idle_seconds))?;
        if fs::read_to_string(&file).is_ok_and(|held| held == address) {
            fs::remove_file(&file)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
