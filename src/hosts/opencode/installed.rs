//! Which version of OpenCode is installed.

use std::process::Command;
use std::time::Duration;

use super::database::Database;
use crate::platform;

/// Both versions are called `opencode`, and use the same folders. If neither is on PATH, the database tells.
pub fn is_version_1() -> bool {
    match super::RELEASE.installed().or_else(stated_version) {
        Some(version) => version.starts_with("1."),
        None => matches!(Database::of_user(), Some(Ok(database)) if !database.has_version_2),
    }
}

/// Runs `opencode --version`, since OpenCode's own installer leaves no file that names the version. Even that command
/// creates OpenCode's folders, so it is given temporary ones.
fn stated_version() -> Option<String> {
    let (mut command, home) = (Command::new(platform::find_program("opencode")?), tempfile::tempdir().ok()?);
    for kind in ["CONFIG", "DATA", "CACHE", "STATE"] {
        command.env(format!("XDG_{kind}_HOME"), home.path());
    }
    let printed = platform::run_with_deadline(command.arg("--version"), &[], Duration::from_secs(30)).ok()?;
    Some(
        String::from_utf8_lossy(&printed.stdout).trim_start_matches(|c: char| !c.is_ascii_digit()).to_owned(),
    )
}
