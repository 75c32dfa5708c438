//! What `summa setup` does: it places the program, connects every host that it finds, and imports their history.

use std::path::PathBuf;

use anyhow::Result;

use super::{Change, program};
use crate::archive::Archive;
use crate::archive::conversations::{self, ListRequest};
use crate::archive::import::{ImportRequest, Imported};
use crate::config::{DataFolder, Settings};
use crate::hosts::connection::Step;
use crate::hosts::{HOSTS, Host};
use crate::platform;
use crate::text::chars::counted;

const SEARCH_WORD_CHARS: std::ops::RangeInclusive<usize> = 4..=24;

pub struct Installation {
    folder: DataFolder,
    copies_program: bool,
    link: Option<PathBuf>,
    imports: bool,
    pub changes: Vec<Change>,
}

pub fn installed_hosts() -> Vec<&'static dyn Host> {
    HOSTS.into_iter().filter(|host| host.is_installed()).collect()
}

pub fn titles(hosts: &[&dyn Host]) -> String {
    hosts.iter().map(|host| host.title()).collect::<Vec<_>>().join(", ")
}

impl Installation {
    pub fn new(folder: &DataFolder, settings: &Settings, changes: Vec<Change>) -> Result<Self> {
        Ok(Self {
            folder: folder.clone(),
            copies_program: !program::is_current(folder)?,
            link: program::link_to_make(),
            imports: settings.archive && !installed_hosts().is_empty(),
            changes: changes.into_iter().map(Change::without_program).collect(),
        })
    }

    /// A line for each thing that it will do.
    pub fn overview(&self) -> Vec<String> {
        let copy = self
            .copies_program
            .then(|| format!("Copy this program to {}", shown(&program::path(&self.folder))));
        let link = self.link.as_ref().map(|link| format!("Link it from {}", shown(link)));
        let import = self.imports.then(|| format!("Import their history into {}", shown(self.folder.root())));
        copy.into_iter().chain(link).chain(self.changes.iter().map(describe)).chain(import).collect()
    }

    /// Copies the program. Call this before applying the changes, since they point the hosts at the copy.
    pub fn place_program(&self) -> Result<()> {
        if self.copies_program { program::install(&self.folder) } else { Ok(()) }
    }

    pub fn import(&self, archive: &Archive) -> Result<Option<Imported>> {
        self.imports.then(|| archive.import(&ImportRequest::default())).transpose()
    }
}

fn describe(change: &Change) -> String {
    let steps = &change.plan.steps;
    let edit = |step: &Step| match step {
        Step::Edit { path, before: None, .. } => Some(format!("create {}", shown(path))),
        Step::Edit { path, .. } => Some(format!("change {}", shown(path))),
        Step::Place { .. } | Step::Remove { .. } => None,
    };
    let mut parts: Vec<_> = steps.iter().filter_map(edit).collect();
    let own = steps.len() - parts.len();
    parts.extend((own > 0).then(|| format!("write {}", counted(own, "plugin file"))));
    match parts.is_empty() {
        true => format!("Leave {} as it is: it is connected already", change.host.title()),
        false => format!("Connect {}: {}", change.host.title(), parts.join(", ")),
    }
}

/// With `~` for the home folder, so that a line fits the screen.
fn shown(path: &std::path::Path) -> String {
    match platform::home_dir().and_then(|home| path.strip_prefix(home).ok()) {
        Some(below) => format!("~{}{}", std::path::MAIN_SEPARATOR, below.display()),
        None => path.display().to_string(),
    }
}

/// A word that the user typed in a recent conversation, so that a search for it has something to show.
pub fn word_to_search(archive: &Archive) -> Result<Option<String>> {
    let recent = conversations::list(&archive.snapshot()?.catalog, &ListRequest::default())?;
    Ok(recent.iter().find_map(|conversation| {
        // A word that was cut short ends in an ellipsis, and so is passed over.
        let words = conversation
            .first_request
            .as_deref()?
            .split_whitespace()
            .map(|word| word.trim_end_matches([',', '.', '?', '!']));
        let plain = words.filter(|word| {
            word.chars().all(char::is_alphabetic) && SEARCH_WORD_CHARS.contains(&word.chars().count())
        });
        plain.max_by_key(|word| word.len()).map(str::to_lowercase)
    }))
}
