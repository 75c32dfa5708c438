//! Hermes Agent: a Python plugin with native tools, and a SQLite store.

mod carried;
mod config_file;
mod connection;
mod copies;
mod database;
mod hooks;
mod rows;
mod schema;
mod steering;
mod store;
mod takeover;
mod tools;
mod wire;
mod writer;

use std::path::{Path, PathBuf};

use super::Profile;
use super::release::Release;

pub struct Hermes;

const ACTIVE_PROFILE_FILE: &str = "active_profile";

const PROFILE: Profile = Profile {
    file_endings: &[".db"],
    credential_files: &[".hermes/auth.json", "Local/hermes/auth.json"],
    rule_files: &["soul.md", "hermes.md", ".hermes.md"],
    settings_folder: Some(".hermes"),
    unchanged_file_words: Some("unchanged since"),
    resume_command: &["hermes", "--resume"],
    colour: Some("#d4a514"),
    release: Some(Release {
        tested: "0.19.0",
        program: "hermes",
        packages: &["hermes-agent"],
        version_in_rows: None,
    }),
    ..Profile::USUAL
};

/// Hermes' root, which holds its profiles, or the one profile that `HERMES_HOME` names.
fn home() -> Option<PathBuf> {
    let usual = crate::platform::local_app_data().map_or(".hermes".into(), |folder| folder.join("hermes"));
    let home = super::connection::host_home("HERMES_HOME", &usual)?;
    // The profile that is chosen in the usual home also overrules any other folder inside that home.
    let overrules =
        |usual: &PathBuf| home.starts_with(usual) && !is_profile(&home) && chosen_profile(usual).is_some();
    Some(crate::platform::home_dir().map(|user| user.join(usual)).filter(overrules).unwrap_or(home))
}

/// The home that `hermes` starts in. It follows `hermes profile use`, unless `HERMES_HOME` names a profile.
fn active_home() -> Option<PathBuf> {
    let home = home()?;
    Some(chosen_profile(&home).filter(|_| !is_profile(&home)).unwrap_or(home))
}

fn is_profile(home: &Path) -> bool {
    home.parent().is_some_and(|parent| parent.ends_with("profiles"))
}

fn chosen_profile(root: &Path) -> Option<PathBuf> {
    named_profile(root).filter(|profile| profile.is_dir())
}

/// The folder of the profile that `hermes profile use` chose. It may have been deleted since.
fn named_profile(root: &Path) -> Option<PathBuf> {
    let chosen = std::fs::read_to_string(root.join(ACTIVE_PROFILE_FILE)).ok()?.to_lowercase();
    let name = Path::new(chosen.trim()).file_name().filter(|name| *name != "default")?;
    Some(root.join("profiles").join(name))
}
