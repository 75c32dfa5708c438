//! The files of the data folder, other than the log and the projections, that can hold what is forgotten.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::needle::in_any_escaping;
use super::selection::Target;
use crate::archive::{Archive, failures};
use crate::config::project;
use crate::model::ConversationId;
use crate::platform;

/// Paths that are not searched. The first three are cleaned record by record, and the others hold no user data.
const PASSED_OVER: [&str; 8] = [
    "log/shared",
    "log/head",
    "projections/search",
    "locks",
    "log/append.lock",
    "log/maintenance.lock",
    "bin",
    "plugins",
];
/// Hooks' memory, the reasons for failures, and copies of hosts' settings. summa works without them.
const DISPOSABLE: [&str; 3] = ["state", "errors.log", "connections/backups"];

#[derive(Default)]
pub struct Leftovers {
    pub disposable: Vec<PathBuf>,
    pub kept: Vec<PathBuf>,
}

impl Archive {
    pub(super) fn leftovers(&self, target: &Target) -> Result<Leftovers> {
        let text = match target {
            Target::Everything => "",
            Target::Containing(text) | Target::Project(text) => text,
            _ => return Ok(Leftovers::default()),
        };
        let (root, mut leftovers) = (self.folder.root(), Leftovers::default());
        let passed_over = PASSED_OVER.map(|name| root.join(name));
        let (log, projections) = (self.folder.log(), self.folder.projections());
        // Segments and the catalog are cleaned record by record too, but not a copy that someone has put beside them.
        let is_segment_or_catalog = move |path: &Path| {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            match path.parent() {
                Some(folder) if folder == log => {
                    path.extension() == Some("seg".as_ref()) && stem.parse::<u64>().is_ok()
                }
                Some(folder) if folder == projections => stem == "catalog" || stem == "catalog-check",
                _ => false,
            }
        };
        let mut walk = ignore::WalkBuilder::new(root);
        walk.standard_filters(false).filter_entry(move |entry| {
            !passed_over.iter().any(|path| path == entry.path()) && !is_segment_or_catalog(entry.path())
        });
        for path in walk.build().flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file()) {
            let is_disposable = DISPOSABLE.iter().any(|name| path.starts_with(root.join(name)));
            let holds = match (target, self.session_at(&path)) {
                (Target::Project(project), Some(id)) => self.session_state(id).is_none_or(|state| {
                    state.project == *project || project::of_folder(&state.working_folder()) == *project
                }),
                (Target::Project(_) | Target::Everything, _) if !is_disposable => false,
                _ => file_holds(&path, text).with_context(|| format!("cannot read {}", path.display()))?,
            };
            if holds {
                if is_disposable { &mut leftovers.disposable } else { &mut leftovers.kept }.push(path);
            }
        }
        Ok(leftovers)
    }

    /// Returns how many files it removed. A conversation that stays keeps its state, unless that holds a forgotten text.
    pub(super) fn remove_leftovers(&self, target: &Target, staying: &HashSet<ConversationId>) -> Result<u64> {
        let mut files = self.leftovers(target)?.disposable;
        if !matches!(target, Target::Containing(_)) {
            files.retain(|path| self.session_at(path).is_none_or(|id| !staying.contains(&id)));
        }
        for path in &files {
            let removed = match self.session_at(path) {
                Some(id) => self.session(id, self.lock_wait)?.remove(),
                None => fs::remove_file(path).or_else(pass_over_missing),
            };
            removed.with_context(|| format!("cannot remove {}", path.display()))?;
        }
        for folder in files.iter().filter_map(|path| path.parent()).collect::<BTreeSet<_>>() {
            platform::sync_dir(folder).or_else(pass_over_missing)?;
        }
        // Failures are also noted outside the data folder, while that cannot be written.
        let is_named = |reason: &str| match target {
            Target::Containing(text) | Target::Project(text) => reason.contains(text),
            other => matches!(other, Target::Everything),
        };
        if failures::all(&self.folder).iter().any(|failure| is_named(&failure.reason)) {
            failures::clear(&self.folder);
        }
        Ok(files.len() as u64)
    }

    /// Removes the state files of conversations that were erased whole, since they hold a project and a session id.
    pub(super) fn remove_forgotten_sessions(&self) -> Result<()> {
        let catalog = self.snapshot()?.catalog;
        for (_, id) in self.live_sessions() {
            let was_opened = self.session_state(id).is_none_or(|state| state.capture.opened_since.is_some());
            if was_opened && catalog.conversation(id)?.is_none_or(|conversation| !conversation.opened) {
                self.session(id, self.lock_wait)?.remove()?;
            }
        }
        Ok(())
    }

    fn session_at(&self, path: &Path) -> Option<ConversationId> {
        let name = path.strip_prefix(self.folder.state().join("sessions")).ok()?;
        u64::from_str_radix(name.to_str()?, 16).ok().map(ConversationId)
    }
}

fn file_holds(path: &Path, text: &str) -> io::Result<bool> {
    let holds = |bytes: &[u8]| memchr::memmem::find(bytes, text.as_bytes()).is_some();
    fs::read(path).map(|bytes| in_any_escaping(&bytes, holds)).or_else(pass_over_missing)
}

fn pass_over_missing<T: Default>(error: io::Error) -> io::Result<T> {
    if error.kind() == ErrorKind::NotFound { Ok(T::default()) } else { Err(error) }
}
