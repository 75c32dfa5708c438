//! OpenCode: a plugin with native tools, and a SQLite store whose rows change in place.

mod config_file;
mod connection;
mod database;
mod hooks;
mod installed;
mod output;
mod rows;
mod store;
mod tools;
mod version_1;
mod wire;
mod writer;

use std::path::PathBuf;

use super::Profile;
use super::connection::host_home;
use super::release::Release;

pub struct OpenCode;

const RELEASE: Release = Release {
    tested: "2.2.5",
    program: "opencode",
    packages: &["@opencode/cli", "opencode-ai"],
    version_in_rows: None,
};

const PROFILE: Profile = Profile {
    aliases: &["open-code"],
    file_endings: &[".db"],
    tool_prefixes: &["summa_"],
    credential_files: &[
        "opencode/auth.json",
        "opencode/mcp-auth.json",
        "opencode/opencode.db",
        "opencode/service.json",
    ],
    settings_folder: Some(".opencode"),
    resume_command: &["opencode", "--session"],
    colour: Some("#e0567a"),
    release: Some(RELEASE),
    ..Profile::USUAL
};

// OpenCode uses the XDG folders on macOS and Windows too.
fn config_folder() -> Option<PathBuf> {
    variable("OPENCODE_CONFIG_DIR")
        .or_else(|| Some(host_home("XDG_CONFIG_HOME", ".config")?.join("opencode")))
}

fn data_folder() -> Option<PathBuf> {
    Some(host_home("XDG_DATA_HOME", ".local/share")?.join("opencode"))
}

/// The database of a build from this release channel. `None` if OpenCode keeps it in memory.
fn database_path(channel: &str) -> Option<PathBuf> {
    let is_shared = ["latest", "dev", "beta", "next", "prod"].contains(&channel)
        || std::env::var("OPENCODE_DISABLE_CHANNEL_DB").is_ok_and(|value| value == "1" || value == "true");
    let channel = channel.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "-");
    let usual = if is_shared { "opencode.db".to_owned() } else { format!("opencode-{channel}.db") };
    let name = variable("OPENCODE_DB").unwrap_or(usual.into());
    (name.as_os_str() != ":memory:").then_some(data_folder()?.join(name))
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
