//! dsh, the DeepSeek Harness: a JavaScript plugin with native tools, and a log of events for each session.

mod config_file;
mod connection;
mod hooks;
mod output;
mod rows;
mod store;
mod tools;
mod wire;
mod writer;

use std::path::PathBuf;

use super::Profile;
use super::release::Release;
use crate::config::project::expand_home;

pub struct Dsh;

const PROFILE: Profile = Profile {
    settings_folder: Some(".dsh"),
    resume_command: &["dsh", "tui", "--resume"],
    colour: Some("#22ab7c"),
    release: Some(Release {
        tested: "0.2.1rc2",
        program: "dsh",
        packages: &["deepseek-harness-runtime-bin", "@deepseek-ai/dsh"],
        version_in_rows: None,
    }),
    ..Profile::USUAL
};

fn home() -> Option<PathBuf> {
    super::connection::host_home("DSH_HOME", ".dsh").map(|home| expand_home(&home))
}
