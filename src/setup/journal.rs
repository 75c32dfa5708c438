//! A change to one host, written down before it starts, so that the next run can finish one that was killed.
//!
//! Without it, a kill could leave a host with half a plugin, or with a changed setting that is not in the ledger and
//! so cannot be undone.
//!
//! An edit holds a whole file of the user's, keys included. So the full journal lies among the backups, which an erasure
//! may delete. Another without the edits stays, and is enough to leave the plugin and the ledger whole.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ledger::{self, Ledger};
use crate::config::DataFolder;
use crate::hosts::Host;
use crate::hosts::connection::{Step, read_settings};
use crate::log::failpoint;
use crate::platform::{self, Lock};

const LOCK_WAIT: Duration = Duration::from_secs(120);

#[derive(Serialize, Deserialize)]
pub struct Journal {
    pub steps: Vec<Step>,
    /// The ledger as it must be once the steps are done.
    pub ledger: Ledger,
    pub connects: bool,
}

fn path(data: &DataFolder, host: &dyn Host) -> PathBuf {
    ledger::folder_of(data).join(format!("{}.unfinished", host.name()))
}

fn full_path(data: &DataFolder, host: &dyn Host) -> PathBuf {
    ledger::backups_of(data).join(format!("{}.unfinished", host.name()))
}

/// Keeps other processes from changing hosts. Returns `None` if the data folder is missing or cannot be written,
/// since a disconnect must still work then.
pub fn lock(data: &DataFolder) -> Result<Option<Lock>> {
    match data.lock("connect", LOCK_WAIT) {
        Err(error) if error.kind() == std::io::ErrorKind::TimedOut => {
            Err(error).context("another summa is changing a host's settings; try again")
        }
        taken => Ok(taken.ok()),
    }
}

/// Carries out the rest of a change that the user had agreed to.
pub fn finish_interrupted(data: &DataFolder, host: &dyn Host) -> Result<()> {
    if !path(data, host).exists() {
        return Ok(());
    }
    let _one_at_a_time = lock(data)?;
    let Some(text) = read_settings(&path(data, host))? else { return Ok(()) };
    let text = read_settings(&full_path(data, host))?.unwrap_or(text);
    let Ok(mut journal) = serde_json::from_str::<Journal>(&text) else { return Journal::discard(data, host) };
    // An edit is left out if it was made already, or if the user has changed the file since.
    journal.steps.retain(|step| match step {
        Step::Edit { path, before, .. } => read_settings(path).is_ok_and(|now| now == *before),
        Step::Place { .. } | Step::Remove { .. } => true,
    });
    journal.steps.iter().filter_map(|step| step.path().parent()).for_each(platform::remove_unfinished_files);
    journal.carry_out(data, host)
}

impl Journal {
    pub fn save(&self, data: &DataFolder, host: &dyn Host) -> Result<()> {
        failpoint("connect.journal")?;
        let mut journal = serde_json::to_value(self)?;
        let save = |path: PathBuf, journal: &Value| {
            path.parent().into_iter().for_each(platform::remove_unfinished_files);
            write(&path, Some(&journal.to_string()))
        };
        save(full_path(data, host), &journal)?;
        let own_steps: Vec<_> = self.steps.iter().filter(|step| !matches!(step, Step::Edit { .. })).collect();
        journal["steps"] = serde_json::to_value(own_steps)?;
        save(path(data, host), &journal)
    }

    pub fn carry_out(&self, data: &DataFolder, host: &dyn Host) -> Result<()> {
        for (number, step) in self.steps.iter().enumerate() {
            failpoint(&format!("connect.step-{number}"))?;
            take(step)?;
        }
        failpoint("connect.ledger")?;
        match self.connects {
            true => self.ledger.save(data, host).context("cannot record the connection")?,
            false => self.ledger.close(data, host)?,
        }
        Self::discard(data, host)
    }

    pub fn discard(data: &DataFolder, host: &dyn Host) -> Result<()> {
        write(&path(data, host), None)?;
        write(&full_path(data, host), None)
    }
}

fn take(step: &Step) -> Result<()> {
    match step {
        Step::Edit { path, after, .. } => write(path, after.as_deref()),
        Step::Place { path, content } => {
            write(path, Some(content))?;
            if content.starts_with("#!") { Ok(platform::restrict_to_owner(path)?) } else { Ok(()) }
        }
        Step::Remove { path } => write(path, None),
    }
}

/// Writes the file, or with `None` as the content removes the file or folder.
pub fn write(path: &Path, content: Option<&str>) -> Result<()> {
    let Some(content) = content else {
        let removed = match path.symlink_metadata() {
            Ok(found) if found.is_dir() => fs::remove_dir_all(path),
            Ok(_) => fs::remove_file(path),
            Err(_) => Ok(()),
        };
        return removed.with_context(|| format!("cannot remove {}", path.display()));
    };
    (path.parent().map_or(Ok(()), platform::create_private_dir))
        .and_then(|()| platform::replace_file(path, content.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}
