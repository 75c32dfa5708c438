//! Connecting OpenCode 2 takes one file in its `plugins` folder. Version 1 gets the MCP server instead.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::database::Database;
use super::{OpenCode, config_file, config_folder, installed};
use crate::hosts::connection::{Connection, Plan, Problem, Setup, Status, read_settings};
use crate::hosts::shim;
use crate::hosts::store::Store;
use crate::platform;

const PLUGIN: &str = include_str!("../../../plugins/opencode/summa.js");
/// How every version of the plugin begins.
const SIGNATURE: &str = "// summa's plugin for OpenCode 2.";
const DEFAULT_INSTALLATION: &str = r#"{ program: "summa", data_folder: "" }"#;
const MISSING_IN_VERSION_1: &str = "This is OpenCode 1, which gets only summa's tools. Previews, live capture, \
    the restored state, the fold and takeover need OpenCode 2 (`npm install -g @opencode/cli`); run \
    `summa connect opencode` again after upgrading. Until then, `summa import` archives its conversations.";

impl Connection for OpenCode {
    fn is_installed(&self) -> bool {
        config_folder().is_some_and(|folder| folder.is_dir()) || platform::find_program("opencode").is_some()
    }

    fn connect(&self, setup: &Setup) -> Result<Plan> {
        let (folder, mut plan) = (folder()?, Plan::default());
        let path = plugin_path(&folder);
        let note = if installed::is_version_1() {
            // With any plugin, version 1 fetches a package at its start, and stalls if it is offline.
            remove_plugin(&folder, &mut plan);
            config_file::add_server(&folder, setup, &mut plan)?;
            MISSING_IN_VERSION_1
        } else {
            ensure!(
                read_settings(&path)?.is_none_or(|text| text.starts_with(SIGNATURE)),
                "{} is not summa's plugin, so it is left as it is; rename it and try again",
                path.display()
            );
            config_file::remove_server(&folder, &mut plan)?;
            plan.place(&path, plugin(setup));
            "A running OpenCode loads summa by itself. If it does not, run `opencode reload`."
        };
        plan.notes.extend((!plan.steps.is_empty()).then(|| note.to_owned()));
        Ok(plan)
    }

    fn disconnect(&self, _setup: &Setup) -> Result<Plan> {
        let (folder, mut plan) = (folder()?, Plan::default());
        remove_plugin(&folder, &mut plan);
        config_file::remove_server(&folder, &mut plan)?;
        Ok(plan)
    }

    fn status(&self, setup: &Setup) -> Status {
        let Some(folder) = config_folder() else { return Status::default() };
        let has_run_version_2 = matches!(Database::of_user(), Some(Ok(database)) if database.has_version_2);
        let outdated = match (placed_plugin(&folder), config_file::placed_server(&folder)) {
            (None, None) => return Status::default(),
            (Some(placed), _) => (placed != plugin(setup))
                .then_some("OpenCode's plugin is from another version of summa, or was edited"),
            _ if has_run_version_2 => {
                Some("OpenCode 2 has run here, and has only the tools that version 1 got")
            }
            (_, Some(server)) => (server != config_file::server(setup, &server))
                .then_some("summa's MCP server in OpenCode's settings is outdated, or was edited"),
        };
        let outdated =
            outdated.map(|what| Problem { what: what.into(), fix: "run `summa connect opencode`".into() });
        let stores = self.locations().into_iter().filter(|path| path.exists());
        let unread = stores.filter_map(|path| Database::open(&path).err()).map(|error| Problem {
            what: format!("OpenCode's conversations are not archived: {error:#}"),
            fix: "run `summa import` once summa can read the database".into(),
        });
        Status { connected: true, problems: outdated.into_iter().chain(unread).collect() }
    }

    fn sample_output_event(&self, session: &str, folder: &Path, output: &str) -> Value {
        json!({
            "event": "tool_result", "session": session, "cwd": folder.to_string_lossy(),
            "tool": "shell", "id": "call_sample", "input": {"command": "make"}, "texts": [output], "exit": 0,
        })
    }
}

fn folder() -> Result<PathBuf> {
    config_folder().context("there is no home folder; set OPENCODE_CONFIG_DIR")
}

fn plugin_path(folder: &Path) -> PathBuf {
    folder.join("plugins").join("summa.js")
}

fn placed_plugin(folder: &Path) -> Option<String> {
    std::fs::read_to_string(plugin_path(folder)).ok().filter(|text| text.starts_with(SIGNATURE))
}

fn remove_plugin(folder: &Path, plan: &mut Plan) {
    if placed_plugin(folder).is_some() {
        plan.remove(&plugin_path(folder));
    }
}

fn plugin(setup: &Setup) -> String {
    PLUGIN.replacen(DEFAULT_INSTALLATION, &shim::plugin_settings(setup).to_string(), 1)
}
