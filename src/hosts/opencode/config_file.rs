//! summa's MCP server in `opencode.json`, which only version 1 needs.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::hosts::connection::{Plan, Setup};
use crate::hosts::json_settings::Settings;

/// OpenCode reads both.
const NAMES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
const SERVER: &[&str] = &["mcp", "summa"];

/// The entry as it should be. Of one that is `placed` already, the user's own fields stay, such as a timeout.
pub fn server(setup: &Setup, placed: &Value) -> Value {
    let mut server = placed.as_object().cloned().unwrap_or_default();
    server.insert("type".into(), json!("local"));
    server.insert("command".into(), json!([setup.program.to_string_lossy(), "mcp"]));
    let mut variables = placed["environment"].as_object().cloned().unwrap_or_default();
    match &setup.custom_data_folder {
        Some(folder) => variables.insert("SUMMA_DIR".into(), json!(folder.to_string_lossy())),
        None => variables.shift_remove("SUMMA_DIR"),
    };
    match variables.is_empty() {
        true => server.shift_remove("environment"),
        false => server.insert("environment".into(), variables.into()),
    };
    server.retain(|name, value| name != "enabled" || *value != false);
    server.into()
}

pub fn placed_server(folder: &Path) -> Option<Value> {
    with_own_server(folder).next().map(|settings| settings.get(SERVER).clone())
}

pub fn add_server(folder: &Path, setup: &Setup, plan: &mut Plan) -> Result<()> {
    let paths = NAMES.map(|name| folder.join(name));
    let path = paths.iter().find(|path| path.exists()).unwrap_or(&paths[0]);
    let settings = with_own_server(folder).next().map_or_else(|| Settings::read(path), Ok)?;
    ensure!(
        settings.get(SERVER).is_null() || is_own(settings.get(SERVER)),
        "{} has another MCP server called `summa`, so it is left as it is; rename that and try again",
        path.display()
    );
    settings.set(SERVER, &server(setup, settings.get(SERVER)))?;
    settings.plan(plan);
    Ok(())
}

pub fn remove_server(folder: &Path, plan: &mut Plan) -> Result<()> {
    for settings in with_own_server(folder) {
        settings.set(SERVER, &Value::Null)?;
        settings.plan(plan);
    }
    Ok(())
}

fn with_own_server(folder: &Path) -> impl Iterator<Item = Settings> {
    let readable = NAMES.iter().filter_map(|name| Settings::read(&folder.join(name)).ok());
    readable.filter(|settings| is_own(settings.get(SERVER)))
}

fn is_own(server: &Value) -> bool {
    let program = server["command"][0].as_str().and_then(|program| program.rsplit(['/', '\\']).next());
    matches!(program, Some("summa" | "summa.exe")) && server["command"][1] == "mcp"
}
