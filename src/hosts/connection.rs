//! What it takes to connect a host, as a plan that is shown before anything changes.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

pub trait Connection {
    /// Whether the host seems to be on this machine.
    fn is_installed(&self) -> bool;

    /// The steps from the host's present state to a connected, current one: none if it is there already.
    /// A settings file that cannot be parsed is an error. Changes nothing itself.
    fn connect(&self, setup: &Setup) -> Result<Plan>;

    /// The steps that remove all of summa from the host, and restore what `connect` replaced.
    fn disconnect(&self, setup: &Setup) -> Result<Plan>;

    /// Reads files only, and starts no program.
    fn status(&self, setup: &Setup) -> Status;

    /// The user's switches and the organisation's rules that keep the host from running summa, however well it is
    /// connected. They are reported, and never overridden. Reads files only.
    fn barriers(&self) -> Vec<Problem> {
        Vec::new()
    }

    /// A hook input that reports a shell command with this output, for `doctor`'s round trip.
    fn sample_output_event(&self, session: &str, folder: &Path, output: &str) -> Value;

    /// Extras that the user may choose when connecting.
    fn offers(&self) -> &'static [Offer] {
        &[]
    }

    /// The names of the offers that are in force until the user declines them, even if nobody was asked.
    fn offers_held_unasked(&self) -> &'static [&'static str] {
        &[]
    }
}

pub struct Setup {
    /// The stable path of summa's binary.
    pub program: PathBuf,
    /// A folder of summa's for this host's plugin files.
    pub plugin_folder: PathBuf,
    /// The data folder, if it is not the default one. Hosts strip variables, so `SUMMA_DIR` must be written into their settings.
    pub custom_data_folder: Option<PathBuf>,
    /// The threshold in tokens, with takeover on.
    pub takeover: Option<u64>,
    /// Whether the fold is on.
    pub fold: bool,
    /// The names of the offers that the user took.
    pub accepted: Vec<String>,
    /// The [`Plan::remember`] of the last plan that was carried out.
    pub remembered: BTreeMap<String, Value>,
}

pub struct Offer {
    /// Such as `allow-rules`.
    pub name: &'static str,
    pub question: &'static str,
    /// Whether a plain `--yes` takes it.
    pub by_default: bool,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// What the user should know or do afterwards.
    pub notes: Vec<String>,
    /// Replaces [`Setup::remembered`], for earlier values that `disconnect` must restore.
    pub remember: BTreeMap<String, Value>,
}

/// Carried out in order.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub enum Step {
    /// Changes a file of the user's; `None` is no file. It is shown as a diff and backed up, and refused if the
    /// file is no longer `before`. If nobody else changes it, disconnecting restores its very bytes.
    Edit { path: PathBuf, before: Option<String>, after: Option<String> },
    /// Writes a file that is wholly summa's.
    Place { path: PathBuf, content: String },
    /// Removes a file or folder that is wholly summa's.
    Remove { path: PathBuf },
}

impl Step {
    pub fn path(&self) -> &Path {
        let (Self::Edit { path, .. } | Self::Place { path, .. } | Self::Remove { path }) = self;
        path
    }
}

impl Plan {
    pub fn edit(&mut self, path: &Path, before: Option<String>, after: Option<String>) {
        if before != after {
            self.steps.push(Step::Edit { path: path.to_owned(), before, after });
        }
    }

    pub fn place(&mut self, path: &Path, content: String) {
        if std::fs::read(path).ok().as_deref() != Some(content.as_bytes()) {
            self.steps.push(Step::Place { path: path.to_owned(), content });
        }
    }

    pub fn remove(&mut self, path: &Path) {
        if path.symlink_metadata().is_ok() {
            self.steps.push(Step::Remove { path: path.to_owned() });
        }
    }
}

#[derive(Debug, Default)]
pub struct Status {
    /// summa has an entry in the host's settings.
    pub connected: bool,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Problem {
    pub what: String,
    pub fix: String,
}

/// A settings file's text, or `None` if there is no such file. One that cannot be read is never taken for empty.
pub fn read_settings(path: &Path) -> Result<Option<String>> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result
            .map(Some)
            .with_context(|| format!("cannot read {}, so it is left as it is", path.display())),
    }
}

/// The folder that a variable names, else the usual one, which is below the user's home unless it is absolute.
pub fn host_home(variable: &str, usual: impl AsRef<Path>) -> Option<PathBuf> {
    let chosen = std::env::var_os(variable)
        .filter(|value| !value.as_encoded_bytes().trim_ascii().is_empty())
        .map(PathBuf::from);
    chosen.or_else(|| Some(crate::platform::home_dir()?.join(usual)))
}
