//! Carries out a change. If a step fails, the files written before it are put back.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::change::{Change, Direction};
use super::journal::{self, Journal};
use super::ledger::{self, Restorable, digest};
use super::program;
use crate::hosts::connection::{Step, read_settings};
use crate::model::Time;
use crate::platform;

/// A file as it was before the change.
struct Earlier {
    path: PathBuf,
    content: Option<String>,
    is_users: bool,
    backup: Option<PathBuf>,
}

impl Change {
    /// Returns what to tell the user: where the backups are, and the plan's notes.
    pub fn apply(mut self) -> Result<Vec<String>> {
        if self.connects() {
            self.folder.prepare()?;
        }
        let _one_at_a_time = journal::lock(&self.folder)?;
        let steps = std::mem::take(&mut self.plan.steps);
        let earlier = self.back_up(&steps)?;
        if self.installs_program {
            program::install(&self.folder)?;
        }
        self.prepare_ledger(&steps, &earlier);
        let journal = Journal { steps, connects: self.connects(), ledger: self.ledger };
        // A disconnect must work even with a broken data folder, so only a connect fails if the journal is not saved.
        match self.folder.root().is_dir().then(|| journal.save(&self.folder, self.host)) {
            Some(Err(error)) if journal.connects => return Err(error.context("cannot record the connection")),
            _ => {}
        }
        if let Err(error) = journal.carry_out(&self.folder, self.host) {
            for file in
                earlier.iter().filter(|file| read_settings(&file.path).is_ok_and(|now| now != file.content))
            {
                journal::write(&file.path, file.content.as_deref())
                    .with_context(|| format!("after {error:#}"))?;
            }
            journal.ledger.remove_created_folders();
            Journal::discard(&self.folder, self.host)?;
            return Err(error);
        }
        let backups = earlier.iter().filter_map(|file| file.backup.as_ref());
        Ok(backups.map(|backup| format!("Backup: {}", backup.display())).chain(self.plan.notes).collect())
    }

    fn back_up(&self, steps: &[Step]) -> Result<Vec<Earlier>> {
        let mut files = Vec::<Earlier>::new();
        for step in steps {
            let (path, is_users) = match step {
                Step::Edit { path, .. } => (path, true),
                Step::Place { path, .. } => (path, false),
                Step::Remove { .. } => continue,
            };
            if files.iter().any(|file| file.path == *path) {
                continue;
            }
            let content =
                if is_users { read_settings(path)? } else { read_settings(path).unwrap_or_default() };
            if let Step::Edit { before, .. } = step {
                ensure!(*before == content, "{} has changed meanwhile; try again", path.display());
            }
            ensure!(
                path.exists() || !path.is_symlink(),
                "{} is a link to a missing file; repair or remove it",
                path.display()
            );
            let backup = content.as_deref().filter(|_| is_users).map(|text| self.backup(path, text));
            let backup = backup.transpose().with_context(|| format!("cannot back up {}", path.display()))?;
            files.push(Earlier { path: path.clone(), content, is_users, backup });
        }
        Ok(files)
    }

    fn backup(&self, path: &Path, content: &str) -> Result<PathBuf> {
        let folder = ledger::backups_of(&self.folder);
        platform::create_private_dir(&folder)?;
        let prefix = format!("{}-{}-", self.host.name(), Time::now().local_day());
        let suffix = format!("-{}", path.file_name().unwrap_or_default().display());
        let mut file = tempfile::Builder::new().prefix(&prefix).suffix(&suffix).tempfile_in(folder)?;
        file.write_all(content.as_bytes())?;
        platform::sync(file.as_file())?;
        Ok(file.keep()?.1)
    }

    /// Updates the ledger in memory to the state after the steps, so that a disconnect can undo them.
    fn prepare_ledger(&mut self, steps: &[Step], earlier: &[Earlier]) {
        let Direction::Connect { was_connected } = self.direction else { return };
        let folders = earlier
            .iter()
            .flat_map(|file| file.path.ancestors().skip(1).take_while(|folder| !folder.exists()));
        self.ledger.created_folders.extend(folders.map(Path::to_owned));
        for file in earlier.iter().filter(|file| file.is_users) {
            let original = match self.ledger.restorable.remove(&file.path) {
                Some(kept) if kept.left_as == digest(file.content.as_deref()) => kept.original,
                // The file already holds summa's entries, so a disconnect must not restore it as the original.
                _ if was_connected && file.content.is_some() => continue,
                _ => file.backup.clone(),
            };
            let last_edit = steps.iter().rev().find_map(|step| match step {
                Step::Edit { path, after, .. } if *path == file.path => Some(after.as_deref()),
                _ => None,
            });
            let left_as = digest(last_edit.flatten());
            self.ledger.restorable.insert(file.path.clone(), Restorable { original, left_as });
        }
        self.ledger.remembered = std::mem::take(&mut self.plan.remember);
    }
}
