//! Where things are, and the ways in which one path is spelled.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use super::home_dir;

/// The path with its links resolved, in the spelling that hosts use.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    let resolved = std::fs::canonicalize(native_path(path))?;
    Ok(resolved.to_str().and_then(without_verbatim_prefix).map_or(resolved, PathBuf::from))
}

/// Removes the `\\?\` that Windows puts before a resolved path. Unlike the `dunce` crate, it does so for long paths
/// too. Otherwise a deep file would not count as lying within an excluded folder.
fn without_verbatim_prefix(path: &str) -> Option<String> {
    let rest = path.strip_prefix(r"\\?\")?;
    match rest.strip_prefix(r"UNC\") {
        Some(share) => Some(format!(r"\\{share}")),
        None => (rest.get(1..2) == Some(":")).then(|| rest.to_owned()),
    }
}

/// On Windows, turns Git Bash's `/c/Users` into `C:/Users`. Any other path stays as it is.
pub fn native_path(path: &Path) -> Cow<'_, Path> {
    let translated = path.to_str().filter(|_| cfg!(windows)).and_then(with_drive_letter);
    translated.map_or(path.into(), |path| PathBuf::from(path).into())
}

fn with_drive_letter(path: &str) -> Option<String> {
    let rest = ["/cygdrive/", "/mnt/", "/"].iter().find_map(|start| path.strip_prefix(start))?;
    let (drive, below) = rest.split_once('/').unwrap_or((rest, ""));
    matches!(drive.as_bytes(), [letter] if letter.is_ascii_alphabetic())
        .then(|| format!("{}:/{below}", drive.to_ascii_uppercase()))
}

/// Each way in which a program or a shell may print this full path.
pub fn spellings(path: &Path) -> Vec<String> {
    let path = path.to_string_lossy().into_owned();
    let Some((drive, below)) = path.split_once(":\\").filter(|_| cfg!(windows)) else { return vec![path] };
    let (small, forward) = (drive.to_ascii_lowercase(), below.replace('\\', "/"));
    vec![
        format!("{small}:\\{below}"),
        format!("{drive}:/{forward}"),
        format!("{small}:/{forward}"),
        format!("/{small}/{forward}"),
        path,
    ]
}

/// Where programs keep their data on Windows. `None` on other systems.
pub fn local_app_data() -> Option<PathBuf> {
    let chosen = || std::env::var_os("LOCALAPPDATA").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    cfg!(windows).then(|| chosen().or_else(|| Some(home_dir()?.join("AppData").join("Local")))).flatten()
}

/// Where a shell would find the program, which on Windows may be a `.cmd` file.
pub fn find_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    // A host may have stripped `PATHEXT`, which lists these endings.
    let endings: &[&str] = if cfg!(windows) { &["", ".exe", ".cmd"] } else { &[""] };
    endings.iter().find_map(|ending| which::which([name.as_ref(), ending.as_ref()].join(OsStr::new(""))).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_paths_get_one_spelling() {
        let long = format!(r"C:\{}", "deep\\".repeat(80));
        assert_eq!(without_verbatim_prefix(&format!(r"\\?\{long}")), Some(long));
        assert_eq!(without_verbatim_prefix(r"\\?\UNC\server\share\a").unwrap(), r"\\server\share\a");
        assert_eq!(without_verbatim_prefix(r"\\?\Volume{1}\a"), None);
        for typed in ["/c/Users/me", "/C/Users/me", "/cygdrive/c/Users/me", "/mnt/c/Users/me"] {
            assert_eq!(with_drive_letter(typed).unwrap(), "C:/Users/me");
        }
        assert_eq!(with_drive_letter("/d").unwrap(), "D:/");
        for other in ["/usr/bin", "c/Users", "/1/a", "//c/a", "/"] {
            assert_eq!(with_drive_letter(other), None);
        }
    }
}
