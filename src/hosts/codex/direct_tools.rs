//! `direct-tools`: has Codex's models call the shell and MCP tools directly, since only then can a hook replace a result.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use toml_edit::{Array, InlineTable, Item};

use super::config_file::Config;

const FEATURES: [&str; 1] = ["features"];
/// Either a switch, or a table that has the switch as `enabled`.
const CODE_MODE: [&str; 2] = ["features", "code_mode"];
const NAMESPACES: [&str; 3] = ["features", "code_mode", "direct_only_tool_namespaces"];
/// The shell, `apply_patch` and Codex's other own tools.
const BUILT_IN: &str = "functions";

/// What `turn_on` changed, so that `turn_off` can undo it.
#[derive(Default, Serialize, Deserialize)]
pub struct Changes {
    added: Vec<String>,
    /// `code_mode` was a plain switch, and had to become a table.
    was_switch: bool,
}

/// Adds what is missing to the user's list. Codex has no wildcard, so each MCP server is named.
pub fn turn_on(config: &mut Config, mut changes: Changes) -> Result<Changes> {
    let is_usable = config.get(&FEATURES).is_none_or(Item::is_table_like)
        && config.get(&CODE_MODE).is_none_or(|mode| mode.is_table_like() || mode.is_bool())
        && config.get(&NAMESPACES).is_none_or(Item::is_array);
    let path = config.path.display();
    ensure!(
        is_usable,
        "`features.code_mode` in {path} has the wrong type, so it is left as it is; correct it"
    );
    if let Some(enabled) = config.get(&CODE_MODE).and_then(Item::as_bool) {
        config.set(&CODE_MODE, InlineTable::from_iter([("enabled", enabled)]));
        changes.was_switch = true;
    }
    let mut list = namespaces(config);
    // summa's own tools are called directly already.
    let servers = config.server_names().into_iter().filter(|name| name != "summa");
    for wanted in [BUILT_IN.to_owned()].into_iter().chain(servers.map(|name| namespace(&name))) {
        if !list.iter().any(|listed| listed.as_str() == Some(&wanted)) {
            list.push(&wanted);
            changes.added.push(wanted);
        }
    }
    config.set(&NAMESPACES, list);
    Ok(changes)
}

pub fn turn_off(config: &mut Config, changes: &Changes) {
    let mut list = namespaces(config);
    list.retain(|listed| !changes.added.iter().any(|added| listed.as_str() == Some(added)));
    if !list.is_empty() {
        return config.set(&NAMESPACES, list);
    }
    config.remove(&NAMESPACES);
    let switch = config.get(&CODE_MODE).and_then(|mode| mode.get("enabled")?.as_bool());
    match (config.keys(&CODE_MODE).len(), switch) {
        (0, _) if config.get(&CODE_MODE).is_some_and(Item::is_table_like) => drop(config.remove(&CODE_MODE)),
        (1, Some(enabled)) if changes.was_switch => config.set(&CODE_MODE, enabled),
        _ => {}
    }
}

/// Whether the models call the shell directly, by summa's doing or the user's.
pub fn is_on(config: &Config) -> bool {
    namespaces(config).iter().any(|listed| listed.as_str() == Some(BUILT_IN))
}

fn namespaces(config: &Config) -> Array {
    config.get(&NAMESPACES).and_then(Item::as_array).cloned().unwrap_or_default()
}

/// The name under which Codex shows a server's tools to the model.
fn namespace(server: &str) -> String {
    format!("mcp__{}", server.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}
