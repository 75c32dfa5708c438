//! Writes the links between folders into the log.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::lost::Lost;
use super::{Identity, Projects, git};
use crate::archive::Archive;
use crate::archive::error::ErrorKind;
use crate::config::project;
use crate::model::{DocId, Fact, Key, ProjectLink, Time};
use crate::platform;
use crate::projections::catalog::Catalog;

/// How long a command waits for git. Finding the first commit walks the whole history, so a slow walk is left to
/// upkeep.
const COMMAND_LIMIT: Duration = Duration::from_millis(1500);
const UPKEEP_LIMIT: Duration = Duration::from_secs(60);

/// What git last said of a folder, so that most commands start no git and open no catalog. It holds no path.
#[derive(Serialize, Deserialize)]
struct Known {
    /// Changes when the repository gets a remote or its first commit, or another takes its place.
    stamp: (Option<Time>, bool),
    identity: Option<Identity>,
    /// The log's `last_forget` when the link was known to be stored. A later forgetting may erase the link, so it is
    /// then checked again.
    linked_at: Option<DocId>,
    /// A hash of the folders that were gone and unknown when the repository was last searched for their commits.
    searched_for: Key,
}

#[derive(Debug, Serialize)]
pub struct Moved {
    pub from: String,
    pub to: String,
    pub conversations: usize,
    pub documents: usize,
}

impl Archive {
    /// Records which repository the project is. A failure costs only the link, which a later command writes.
    pub(in crate::archive) fn link_project(&self, project: &str) {
        if self.write_link(project, None).is_err_and(|error| ErrorKind::of(&error) == ErrorKind::Busy) {
            self.start_maintenance();
        }
    }

    /// The same for every project that has conversations.
    pub fn link_projects(&self) {
        let Ok(catalog) = self.snapshot().map(|snapshot| snapshot.catalog) else { return };
        let (Ok(conversations), Ok(lost)) = (catalog.conversations(), Lost::find(&catalog)) else { return };
        drop(catalog);
        for project in conversations.iter().map(|conversation| &conversation.project).collect::<BTreeSet<_>>()
        {
            let _ = self.write_link(project, Some(lost.key()));
        }
    }

    /// Only upkeep passes `lost`, the hash of the folders that are now gone. It also waits longer for git.
    fn write_link(&self, project: &str, lost: Option<Key>) -> Result<()> {
        let limit = if lost.is_some() { UPKEEP_LIMIT } else { COMMAND_LIMIT };
        let Some(stamp) = stamp(Path::new(project)).filter(|_| !self.settings.excludes(project)) else {
            return Ok(());
        };
        let folder = self.folder.state().join("projects");
        let file = folder.join(Key::of(project).to_string());
        let save = |known: &Known| -> Result<()> {
            platform::create_private_dir(&folder)?;
            Ok(platform::replace_file(&file, &serde_json::to_vec(known)?)?)
        };
        let saved = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice::<Known>(&bytes).ok());
        let known = match saved.filter(|known| known.stamp == stamp) {
            Some(known) => known,
            None => {
                let known = Known {
                    stamp,
                    identity: identify(Path::new(project), limit)?,
                    linked_at: None,
                    searched_for: Key::default(),
                };
                save(&known)?;
                known
            }
        };
        let last_forget = self.log.head()?.last_forget;
        let is_done =
            known.linked_at == Some(last_forget) && lost.is_none_or(|lost| lost == known.searched_for);
        let Some(identity @ Identity { root, remote }) = known.identity.filter(|_| !is_done) else {
            return Ok(());
        };

        let catalog = self.snapshot()?.catalog;
        let (projects, lost) = (Projects::load(&catalog)?, Lost::find(&catalog)?);
        let is_searched = lost.key() == known.searched_for;
        let mut unlinked =
            if is_searched { Vec::new() } else { lost.that_were(&catalog, Path::new(project), limit)? };
        // A folder in which someone merely ran a command leaves no path in the log.
        let has_history = !unlinked.is_empty()
            || projects.held.values().flatten().any(|held| held.is_kin(identity))
            || projects.linked(project).len() > 1
            || holdings(&catalog, project)? != (0, 0);
        drop(catalog);
        if has_history && projects.identity(project) != Some(identity) {
            unlinked.push(project.to_owned());
        }
        for project in unlinked {
            self.append_fact(Fact::Project(ProjectLink::Repository { project, root, remote }))?;
            self.log.sync()?;
        }
        if has_history || !is_searched {
            save(&Known {
                linked_at: has_history.then_some(last_forget),
                searched_for: lost.key(),
                ..known
            })?;
        }
        Ok(())
    }

    /// Files a project's history under another folder. Naming the same folder twice undoes that.
    pub fn move_project(&self, old: &Path, new: &Path) -> Result<Moved> {
        let catalog = self.lookup()?.catalog;
        let projects = Projects::load(&catalog)?;
        // A folder that is gone may lie inside another repository, so it is first taken as it was typed.
        let typed = project::resolved(&std::path::absolute(project::expand_home(old))?)
            .to_string_lossy()
            .into_owned();
        let count = |project: &str| -> Result<(usize, usize)> {
            let moved_here =
                projects.moves.keys().map(String::as_str).filter(|from| projects.moved_to(from) == project);
            moved_here.chain([project]).try_fold((0, 0), |(conversations, documents), project| {
                holdings(&catalog, project).map(|more| (conversations + more.0, documents + more.1))
            })
        };
        let names = [old.to_string_lossy().into_owned(), typed.clone()];
        let from = match names.into_iter().find(|name| count(name).is_ok_and(|held| held != (0, 0))) {
            Some(name) => name,
            None if old.exists() => project::named(old),
            None => typed,
        };
        let (conversations, documents) = count(&from)?;
        ensure!(
            conversations + documents > 0,
            "the archive holds nothing of the project {from}; `summa list --all-projects` shows each conversation's"
        );
        let is_undoing = old == new && projects.moves.contains_key(&from);
        let to = if is_undoing { from.clone() } else { project::named(new) };
        ensure!(is_undoing || project::expand_home(new).is_dir(), "{} is not a folder", new.display());
        ensure!(is_undoing || to != from, "{from} and {} are one project already", new.display());
        ensure!(!self.settings.excludes(&to), "{to} is in `exclude_projects`");
        self.append_fact(Fact::Project(ProjectLink::Moved { from: from.clone(), to: to.clone() }))?;
        self.log.sync()?;
        drop(catalog);
        self.link_project(&to);
        Ok(Moved { from, to, conversations, documents })
    }
}

/// How many conversations and documents are stored under this very path.
fn holdings(catalog: &Catalog, project: &str) -> Result<(usize, usize)> {
    let conversations = catalog.conversations()?;
    let conversations =
        conversations.iter().filter(|known| known.opened && known.project == project && !known.is_subagent());
    Ok((
        conversations.count(),
        catalog.documents()?.iter().filter(|entry| entry.document.project == project).count(),
    ))
}

/// `None` for a folder that is no repository.
fn stamp(project: &Path) -> Option<(Option<Time>, bool)> {
    let marker = Some(project.join(".git")).filter(|_| project.is_absolute())?;
    let git_folder: PathBuf = match fs::read_to_string(&marker) {
        Ok(pointer) => project.join(pointer.strip_prefix("gitdir:")?.trim()),
        Err(_) if marker.is_dir() => marker,
        // A bare repository, which worktrees share.
        Err(_) => Some(project.to_owned()).filter(|_| project.join("objects").is_dir())?,
    };
    let changed = fs::metadata(git_folder.join("config")).ok()?.modified().ok().map(Time::from);
    Some((changed, git_folder.join("logs/HEAD").exists()))
}

fn identify(project: &Path, limit: Duration) -> Result<Option<Identity>> {
    let roots = git::ask(project, &["rev-list", "--max-parents=0", "--first-parent", "HEAD", "--"], limit)?;
    let Some(root) = roots.as_deref().and_then(|roots| roots.lines().next_back()) else { return Ok(None) };
    let remotes = git::ask(project, &["config", "--local", "--get-regexp", r"^remote\..*\.url$"], limit)?
        .unwrap_or_default();
    let remotes: Vec<_> = remotes.lines().filter_map(|line| line.split_once(' ')).collect();
    let remote = remotes.iter().find(|(name, _)| *name == "remote.origin.url").or(remotes.first());
    // A remote that is a local working folder is ignored, so that the clone counts as a copy of that project, not a
    // fork.
    let remote = remote
        .map(|(_, url)| *url)
        .filter(|url| !project.join(url.trim_start_matches("file://")).join(".git").exists());
    Ok(Some(Identity { root: Key::of(root), remote: remote.map(|url| Key::of(plain_remote(url))) }))
}

/// The same for a repository's addresses over HTTPS and SSH, and free of any login.
fn plain_remote(url: &str) -> String {
    let address = url.split_once("://").map_or(url, |(_, address)| address);
    let address = address.rsplit_once('@').map_or(address, |(_, address)| address);
    address.trim_end_matches('/').trim_end_matches(".git").replace(':', "/").to_lowercase()
}
