//! Folders that were gone before summa could ask git about them: removed worktrees, and earlier names.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::{Projects, git, is_there};
use crate::model::Key;
use crate::projections::catalog::Catalog;
use crate::projections::session_events::{GitEvent, Observation, Sought, is_in_folder};

const NEWEST_COMMITS: &str = "--max-count=3000";

pub(super) struct Lost(BTreeSet<String>);

impl Lost {
    pub(super) fn find(catalog: &Catalog) -> Result<Self> {
        let projects = Projects::load(catalog)?;
        let mut folders: BTreeSet<String> =
            catalog.conversations()?.into_iter().map(|known| known.project).collect();
        folders.retain(|folder| {
            let is_known = projects.held.contains_key(folder) || projects.moves.contains_key(folder);
            Path::new(folder).is_absolute() && !is_known && !is_there(folder)
        });
        Ok(Self(folders))
    }

    pub(super) fn key(&self) -> Key {
        Key::of_all(&self.0.iter().map(String::as_bytes).collect::<Vec<_>>())
    }

    /// The lost folders that belonged to this repository: those within a worktree that it still lists, and those in
    /// which one of its commits was made.
    pub(super) fn that_were(
        &self,
        catalog: &Catalog,
        repository: &Path,
        limit: Duration,
    ) -> Result<Vec<String>> {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        let worktrees =
            git::ask(repository, &["worktree", "list", "--porcelain"], limit)?.unwrap_or_default();
        let worktrees: Vec<_> = worktrees.lines().filter_map(|line| line.strip_prefix("worktree ")).collect();
        let is_within = |folder: &&String| {
            worktrees.iter().skip(1).any(|worktree| Path::new(folder).starts_with(worktree))
        };
        let mut found: BTreeSet<String> = self.0.iter().filter(is_within).cloned().collect();

        let log = ["log", "--all", "--no-show-signature", NEWEST_COMMITS, "--format=%H %s"];
        for (full, subject) in git::ask(repository, &log, limit)?
            .unwrap_or_default()
            .lines()
            .filter_map(|line| line.split_once(' '))
        {
            let Some(sought) = Sought::commit(full) else { continue };
            for (id, record, _) in
                catalog.mentions(sought.term)?.iter().filter(|(.., mention)| mention.is_of(&sought, ""))
            {
                // Seven digits may match by chance, so the subject must match too.
                let Some(known) = catalog.conversation(*id)? else { continue };
                let is_made = |(_, observation): &(_, Observation)| match observation {
                    Observation::Git { event: GitEvent::Committed { subject: made, .. }, folder } => {
                        made == subject && is_in_folder(folder.as_deref(), &known.folder)
                    }
                    _ => false,
                };
                if catalog.observations(*id, *record, *record)?.iter().any(is_made) {
                    found.extend(Some(known.project).filter(|folder| self.0.contains(folder)));
                }
            }
        }
        Ok(found.into_iter().collect())
    }
}
