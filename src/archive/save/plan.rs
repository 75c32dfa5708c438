//! Turns the paths that were given into files, each with its label.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};

use super::guards::Passed;
use crate::archive::caller::Caller;
use crate::config::project;
use crate::text::chars;

const MAX_FILES: usize = 10_000;
const NEVER_WALKED: [&str; 5] = [".git", ".hg", ".svn", ".jj", ".summa"];

/// The label of a path that was given none: as typed, but from the top of the worktree, so that the `README.md`
/// of one folder does not replace that of another.
pub(super) fn default_label(caller: &Caller, typed: &Path) -> String {
    let here = project::resolved(&caller.folder);
    let worktrees = project::worktrees(&caller.project);
    let below = worktrees
        .iter()
        .filter_map(|root| here.strip_prefix(root).ok())
        .min_by_key(|rest| rest.iter().count());
    let mut label = PathBuf::new();
    for part in below.filter(|_| !typed.starts_with("~")).unwrap_or(Path::new("")).join(typed).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if label.file_name().is_some() => drop(label.pop()),
            _ => label.push(part),
        }
    }
    if label.as_os_str().is_empty() { ".".into() } else { label.to_string_lossy().into_owned() }
}

/// The label of an item inside the folder or group labelled `outer`.
pub(super) fn inner_label(outer: &str, inner: &str) -> String {
    if outer == "." {
        inner.to_owned()
    } else {
        format!("{}/{}", outer.trim_end_matches('/'), inner.trim_start_matches('/'))
    }
}

/// A file in a folder, by its path below it; or why a part of the folder could not be listed.
pub(super) type Found = Result<PathBuf, ignore::Error>;

/// The folder's files in order, less those that its ignore files name. Links to folders are not followed.
pub(super) fn walk(folder: &Path) -> Result<Vec<Found>> {
    let mut walker = ignore::WalkBuilder::new(folder);
    walker.hidden(false).require_git(false).sort_by_file_name(Ord::cmp);
    walker.filter_entry(|entry| !NEVER_WALKED.iter().any(|name| entry.file_name() == *name));
    let files = walker.build().filter(|entry| {
        !entry.as_ref().is_ok_and(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()))
    });
    let below =
        |entry: ignore::DirEntry| entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_owned();
    let found: Vec<_> = files.map(|entry| entry.map(below)).take(MAX_FILES + 1).collect();
    ensure!(
        found.len() <= MAX_FILES,
        "has over {} files, the limit for one folder; save its subfolders, or list some in .ignore",
        chars::grouped(MAX_FILES)
    );
    ensure!(!found.is_empty(), Passed("holds no file that its ignore files allow"));
    Ok(found)
}
