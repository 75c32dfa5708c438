//! Codex: command hooks, an MCP server, and rollout files.

mod config_file;
mod connection;
mod direct_tools;
mod events;
mod hooks;
mod hooks_file;
mod hooks_shape;
mod items;
mod output;
mod policy;
mod rows;
mod store;
mod tools;
mod wire;
mod writer;

use std::path::PathBuf;

use super::Profile;
use super::release::Release;

pub struct Codex;

const PROFILE: Profile = Profile {
    credential_files: &[".codex/auth.json"],
    settings_folder: Some(".codex"),
    folds: super::Folds::Never,
    resume_command: &["codex", "resume"],
    colour: Some("#3d8bf2"),
    release: Some(Release {
        tested: "0.177.3",
        program: "codex",
        packages: &["@openai/codex"],
        version_in_rows: Some("/payload/cli_version"),
    }),
    ..Profile::USUAL
};

fn home() -> Option<PathBuf> {
    super::connection::host_home("CODEX_HOME", ".codex")
}
