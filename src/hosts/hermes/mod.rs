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
    super::connection::host_home("HERMES_HOME", usual)
}

/// The home that `hermes` starts in. It follows `hermes profile use`, unless `HERMES_HOME` names a profile.
fn active_home() -> Option<PathBuf> {
    let home = home()?;
    let is_profile = home.parent().is_some_and(|parent| parent.ends_with("profiles"));
    let chosen = std::fs::read_to_string(home.join("active_profile")).unwrap_or_default().to_lowercase();
    let name = Path::new(chosen.trim()).file_name().filter(|name| !is_profile && *name != "default");
    let profile = name.map(|name| home.join("profiles").join(name));
    Some(profile.filter(|profile| profile.is_dir()).unwrap_or(home))
}
