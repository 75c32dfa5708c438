//! Which folders are one project. Records keep the path that they were stored under, and lookups follow the links
//! between folders.

pub mod git;
mod lost;
mod record;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use record::Moved;

use crate::model::{Key, ProjectLink};
use crate::projections::catalog::{Catalog, Conversation};

/// What tells one repository from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
struct Identity {
    root: Key,
    remote: Option<Key>,
}

impl Identity {
    /// Whether the two share a first commit or a remote. The remote identifies a shallow clone, whose first commit
    /// differs.
    fn is_kin(self, other: Self) -> bool {
        self.root == other.root || self.remote.is_some() && self.remote == other.remote
    }
}

/// The combined result of all the project links in the log.
#[derive(Default)]
pub struct Projects {
    /// Every repository that a folder has held, the latest last.
    held: HashMap<String, Vec<Identity>>,
    moves: HashMap<String, String>,
}

impl Projects {
    pub fn load(catalog: &Catalog) -> Result<Self> {
        let mut projects = Self::default();
        for link in catalog.project_links()? {
            match link {
                ProjectLink::Repository { project, root, remote } => {
                    projects.held.entry(project).or_default().push(Identity { root, remote })
                }
                ProjectLink::Moved { from, to } => {
                    projects.moves.remove(&from);
                    // A move back ends the earlier one, so that moves never form a circle.
                    if projects.moved_to(&to) == from {
                        projects.moves.remove(&to);
                    }
                    projects.moves.extend((from != to).then_some((from, to)));
                }
            }
        }
        Ok(projects)
    }

    /// Where `summa move` has filed the project, or else the project itself.
    pub fn moved_to<'a>(&'a self, mut project: &'a str) -> &'a str {
        while let Some(next) = self.moves.get(project) {
            project = next;
        }
        project
    }

    fn identity(&self, project: &str) -> Option<Identity> {
        self.held.get(project)?.last().copied()
    }

    /// The project first, and then the other folders whose history is its own.
    pub fn linked(&self, project: &str) -> Vec<String> {
        let is_same = |other: &&String| {
            let (Some(own), Some(now)) = (self.identity(project), self.identity(other)) else { return false };
            let is_fork = own.remote.zip(now.remote).is_some_and(|(own, other)| own != other);
            self.held[*other].iter().any(|held| held.is_kin(own))
                && !(is_fork && is_there(project) && is_there(other))
        };
        let same: Vec<&str> = self.held.keys().filter(is_same).map(String::as_str).chain([project]).collect();
        let is_moved_here = |from: &&String| {
            std::iter::successors(self.moves.get(*from), |next| self.moves.get(*next))
                .any(|to| same.contains(&to.as_str()))
        };
        let moved = self.moves.keys().filter(is_moved_here).map(String::as_str);
        let mut linked: Vec<String> = moved.chain(same.iter().copied()).map(str::to_owned).collect();
        linked.sort_by(|one, other| (one != project, one).cmp(&(other != project, other)));
        linked.dedup();
        linked
    }

    /// The conversation's folder, or if that is gone, its place in a folder that the project has now.
    pub fn folder_now(&self, conversation: &Conversation) -> Option<PathBuf> {
        if is_there(&conversation.folder) {
            return Some(conversation.folder.clone().into());
        }
        let project = self
            .linked(self.moved_to(&conversation.project))
            .into_iter()
            .find(|project| is_there(project))?;
        let inner = Path::new(&conversation.folder).strip_prefix(&conversation.project).ok();
        let folder =
            inner.filter(|inner| !inner.as_os_str().is_empty()).map(|inner| Path::new(&project).join(inner));
        Some(folder.filter(|folder| folder.is_dir()).unwrap_or(project.into()))
    }
}

fn is_there(folder: &str) -> bool {
    Path::new(folder).is_absolute() && Path::new(folder).is_dir()
}

/// The other folders that share their history with this project.
pub fn linked(catalog: &Catalog, project: &str) -> Result<Vec<String>> {
    let projects = Projects::load(catalog)?;
    let mut others = projects.linked(projects.moved_to(project));
    others.retain(|other| other != project);
    Ok(others)
}
