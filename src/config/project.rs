//! Which project a folder belongs to.

use std::path::{Component, Path, PathBuf};

use crate::platform;

/// `SUMMA_PROJECT`, else the project of the given folder.
pub fn current(folder: &Path) -> String {
    match std::env::var_os("SUMMA_PROJECT").filter(|chosen| !chosen.is_empty()) {
        Some(chosen) => named(chosen.as_ref()),
        None => of_folder(folder),
    }
}

/// The project that the user named by a folder, which may be relative.
pub fn named(folder: &Path) -> String {
    let folder = expand_home(folder);
    of_folder(&resolved(&std::path::absolute(&folder).unwrap_or(folder)))
}

/// The path of the folder's repository, which is the same for all its worktrees. Outside a repository it is the
/// folder's own path, left unresolved if the folder does not exist on this machine.
pub fn of_folder(folder: &Path) -> String {
    let real = platform::canonical(folder).unwrap_or_else(|_| platform::native_path(folder).into_owned());
    let repository = real.is_absolute().then(|| real.ancestors().find_map(repository_at)).flatten();
    repository.unwrap_or(real).to_string_lossy().into_owned()
}

fn repository_at(folder: &Path) -> Option<PathBuf> {
    let marker = folder.join(".git");
    if !marker.metadata().ok()?.is_file() {
        return platform::canonical(folder).ok();
    }
    let main_worktree = || {
        let own = folder.join(std::fs::read_to_string(&marker).ok()?.strip_prefix("gitdir:")?.trim());
        let common =
            platform::canonical(&own.join(std::fs::read_to_string(own.join("commondir")).ok()?.trim()))
                .ok()?;
        if common.ends_with(".git") { common.parent().map(Path::to_owned) } else { Some(common) }
    };
    // A submodule has no `commondir` file, and is a project of its own.
    main_worktree().or_else(|| platform::canonical(folder).ok())
}

/// The project's folder and its linked worktrees.
pub fn worktrees(project: &str) -> Vec<PathBuf> {
    let project = Path::new(project);
    let linked = [project.join(".git/worktrees"), project.join("worktrees")]
        .into_iter()
        .flat_map(|folder| std::fs::read_dir(folder).into_iter().flatten().flatten())
        .filter_map(|entry| {
            let marker = entry.path().join(std::fs::read_to_string(entry.path().join("gitdir")).ok()?.trim());
            platform::canonical(marker.parent()?).ok()
        });
    std::iter::once(project.to_owned()).chain(linked).collect()
}

/// Expands a leading `~`. On Windows it also turns Git Bash's `/c/Users` into `C:/Users`.
pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), platform::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => platform::native_path(path).into_owned(),
    }
}

/// Where a path that was typed in `folder` leads.
pub fn resolved_from(folder: &Path, typed: &str) -> PathBuf {
    resolved(&folder.join(expand_home(typed.as_ref())))
}

/// The path with links resolved, as far as it exists, and without `.` or `..`.
pub fn resolved(path: &Path) -> PathBuf {
    let path = &*platform::native_path(path);
    if let Ok(real) = platform::canonical(path) {
        return real;
    }
    let mut parts = path.components();
    match parts.next_back() {
        Some(Component::Normal(name)) if path.is_absolute() => resolved(parts.as_path()).join(name),
        Some(Component::ParentDir) if path.is_absolute() => {
            let inner = resolved(parts.as_path());
            inner.parent().map_or(inner.clone(), Path::to_owned)
        }
        _ => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn worktrees_share_a_project_and_namesakes_do_not() {
        let scratch = tempfile::tempdir().unwrap();
        let root = platform::canonical(scratch.path()).unwrap();
        for folder in ["a/app/.git/worktrees/fix", "a/app/src", "fix", "b/app/.git"] {
            fs::create_dir_all(root.join(folder)).unwrap();
        }
        let link = root.join("a/app/.git/worktrees/fix");
        fs::write(root.join("fix/.git"), format!("gitdir: {}\n", link.display())).unwrap();
        fs::write(link.join("commondir"), "../..\n").unwrap();
        fs::write(link.join("gitdir"), root.join("fix/.git").to_str().unwrap()).unwrap();

        let project = of_folder(&root.join("a/app/src"));
        assert_eq!(Path::new(&project), root.join("a/app"));
        assert_eq!(of_folder(&root.join("fix")), project);
        assert_eq!(of_folder(&root.join("a/app/deleted")), project);
        assert_ne!(of_folder(&root.join("b/app")), project);
        assert_eq!(worktrees(&project), [root.join("a/app"), root.join("fix")]);
        assert_eq!(of_folder(Path::new("/nowhere/at/all")), "/nowhere/at/all");
    }
}
