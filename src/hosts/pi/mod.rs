//! Pi: an extension with native tools, and session files that are trees.

mod connection;
mod hooks;
mod rows;
mod store;
mod wire;
mod writer;

use std::path::PathBuf;

use super::Profile;
use super::release::Release;
use crate::config::project::expand_home;

pub struct Pi;

const PROFILE: Profile = Profile {
    credential_files: &[".pi/agent/auth.json"],
    rule_files: &["system.md", "append_system.md"],
    settings_folder: Some(".pi"),
    resume_command: &["pi", "--session"],
    colour: Some("#b263e0"),
    release: Some(Release {
        tested: "1.10.0",
        program: "pi",
        packages: &["@earendil-works/pi-coding-agent"],
        version_in_rows: None,
    }),
    ..Profile::USUAL
};

fn home() -> Option<PathBuf> {
    super::connection::host_home("PI_CODING_AGENT_DIR", ".pi/agent").map(|home| expand_home(&home))
}

/// Pi reads `~` as the home folder, in variables, in settings and in tool calls.
fn expand_path(path: &str) -> PathBuf {
    expand_home(path.as_ref())
}
