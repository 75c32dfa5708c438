//! Places the plugin in Hermes' home and enables it. Hermes' own commands would drop the user's comments.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::config_file::{ConfigFile, Setting};
use super::database::Database;
use super::{ACTIVE_PROFILE_FILE, Hermes, active_home, home, is_profile, named_profile};
use crate::hosts::connection::{Connection, Plan, Problem, Setup, Status, host_home, read_settings};
use crate::hosts::{shim, sqlite};
use crate::platform;

const NAME: &str = "summa";
const PLUGIN: [(&str, &str); 9] = [
    ("plugin.yaml", include_str!("../../../plugins/hermes/plugin.yaml")),
    ("__init__.py", include_str!("../../../plugins/hermes/__init__.py")),
    ("agent_tools.py", include_str!("../../../plugins/hermes/agent_tools.py")),
    ("compaction.py", include_str!("../../../plugins/hermes/compaction.py")),
    ("engine.py", include_str!("../../../plugins/hermes/engine.py")),
    ("internals.py", include_str!("../../../plugins/hermes/internals.py")),
    ("model.py", include_str!("../../../plugins/hermes/model.py")),
    ("program.py", include_str!("../../../plugins/hermes/program.py")),
    ("writer.py", include_str!("../../../plugins/hermes/writer.py")),
];
const CONFIG_FILE: &str = "config.yaml";
const ENABLED: Setting = Setting("plugins", "enabled");
const DISABLED: Setting = Setting("plugins", "disabled");
const ENGINE: Setting = Setting("context", "engine");
const EARLIER_ENGINE: &str = "context.engine";

impl Connection for Hermes {
    fn is_installed(&self) -> bool {
        home().is_some_and(|home| home.is_dir()) || platform::find_program("hermes").is_some()
    }

    fn connect(&self, setup: &Setup) -> Result<Plan> {
        let mut plan = Plan::default();
        let home = known_home()?;
        let folder = plugin_folder(&home);
        for (name, content) in PLUGIN {
            plan.place(&folder.join(name), content.to_owned());
        }
        let mut settings = shim::plugin_settings(setup);
        settings["takeover_threshold"] = json!(setup.takeover);
        settings["fold"] = json!(setup.fold);
        plan.place(&folder.join("summa.json"), format!("{settings:#}\n"));
        edit_config(&mut plan, &home, |config, plan| {
            config.add(ENABLED, NAME)?;
            config.remove(DISABLED, NAME)?;
            if needs_engine(setup) {
                select_engine(config, setup, plan)
            } else {
                restore_engine(config, setup)
            }
        })?;
        if !plan.steps.is_empty() {
            plan.notes.push(
                "Hermes loads summa at its next start; a gateway needs `hermes gateway restart`.".into(),
            );
        }
        Ok(plan)
    }

    fn disconnect(&self, setup: &Setup) -> Result<Plan> {
        let mut plan = Plan::default();
        for home in connected_homes() {
            edit_config(&mut plan, &home, |config, _| {
                restore_engine(config, setup)?;
                config.remove(ENABLED, NAME)
            })?;
            plan.remove(&plugin_folder(&home));
        }
        Ok(plan)
    }

    fn status(&self, setup: &Setup) -> Status {
        let Ok(home) = known_home() else { return Status::default() };
        let folder = plugin_folder(&home);
        let (placed, config) = (folder.exists(), read_config(&home));
        let listed = config.as_ref().is_ok_and(|config| config.lists(ENABLED, NAME));
        let enabled = listed && config.is_ok_and(|config| !config.lists(DISABLED, NAME));
        let what = match self.connect(setup) {
            _ if !placed && !listed && connected_homes().is_empty() => return Status::default(),
            _ if !placed && !listed => {
                Some(format!("summa is not in Hermes' active profile, {}", home.display()))
            }
            Err(error) => Some(format!("{error:#}")),
            _ if !placed => Some("summa's plugin is missing from Hermes".into()),
            _ if !enabled => Some("summa's plugin is not enabled in Hermes".into()),
            _ if !is_current(&folder) => {
                Some("Hermes' plugin is from another version of summa, or was edited".into())
            }
            // `hermes plugins install` leaves the plugin without settings, and it needs none by default.
            _ if !needs_engine(setup) && !folder.join("summa.json").exists() => None,
            Ok(plan) => (!plan.steps.is_empty()).then(|| "Hermes' settings do not match summa's".into()),
        };
        let problem = what.map(|what| Problem { what, fix: "run `summa connect hermes`".into() });
        Status { connected: true, problems: problem.into_iter().chain(unread_store(&home)).collect() }
    }

    fn barriers(&self) -> Vec<Problem> {
        let is_safe_mode = std::env::var("HERMES_SAFE_MODE")
            .is_ok_and(|value| ["1", "true", "yes", "on"].contains(&value.trim().to_lowercase().as_str()));
        let safe_mode = is_safe_mode.then(|| Problem {
            what: "HERMES_SAFE_MODE turns off all plugins".into(),
            fix: "unset it".into(),
        });
        safe_mode.into_iter().chain(missing_profile()).chain(managed_barrier()).collect()
    }

    fn sample_output_event(&self, session: &str, folder: &Path, output: &str) -> Value {
        json!({
            "event": "tool_done", "session": session, "cwd": folder.to_string_lossy(),
            "tool": "terminal", "call_id": "call_sample", "arguments": {"command": "make"},
            "result": json!({"output": output, "exit_code": 0, "error": null}).to_string(),
        })
    }
}

fn missing_profile() -> Option<Problem> {
    let root = home().filter(|home| !is_profile(home))?;
    let profile = named_profile(&root).filter(|profile| !profile.is_dir())?;
    Some(Problem {
        what: format!("Hermes does not start, since its active profile, {}, is missing", profile.display()),
        // `hermes profile use` stops with the same error as any other command.
        fix: format!("delete {} to return to the default profile", root.join(ACTIVE_PROFILE_FILE).display()),
    })
}

/// A list of plugins in an organisation's settings replaces the user's.
fn managed_barrier() -> Option<Problem> {
    let folder = host_home("HERMES_MANAGED_DIR", "/etc/hermes")?;
    let managed = read_config(&folder).ok()?;
    let is_left_out = managed.get(ENABLED).is_array() && !managed.lists(ENABLED, NAME);
    (is_left_out || managed.lists(DISABLED, NAME)).then(|| Problem {
        what: format!("`plugins` in {} keeps summa from loading", folder.join(CONFIG_FILE).display()),
        fix: "ask your administrator to allow it".into(),
    })
}

fn needs_engine(setup: &Setup) -> bool {
    setup.fold || setup.takeover.is_some()
}

fn select_engine(config: &mut ConfigFile, setup: &Setup, plan: &mut Plan) -> Result<()> {
    let earlier = match config.get(ENGINE) {
        engine if engine == NAME => setup.remembered.get(EARLIER_ENGINE).cloned().unwrap_or_default(),
        engine => {
            if let Some(other) = engine.as_str().filter(|name| *name != "compressor") {
                plan.notes.push(format!(
                    "Hermes loads only one context engine. If `{other}` comes from a plugin, disable that while the fold or takeover is on."
                ));
            }
            engine.clone()
        }
    };
    plan.remember.insert(EARLIER_ENGINE.into(), earlier);
    config.set(ENGINE, Some(NAME))
}

/// Restores the earlier context engine, unless the user has chosen another since summa set its own.
fn restore_engine(config: &mut ConfigFile, setup: &Setup) -> Result<()> {
    if config.get(ENGINE) != NAME {
        return Ok(());
    }
    config.set(ENGINE, setup.remembered.get(EARLIER_ENGINE).and_then(Value::as_str))
}

fn edit_config(
    plan: &mut Plan,
    home: &Path,
    change: impl FnOnce(&mut ConfigFile, &mut Plan) -> Result<()>,
) -> Result<()> {
    let path = home.join(CONFIG_FILE);
    let before = read_settings(&path)?;
    let text = before.clone().unwrap_or_default();
    let after = ConfigFile::parse(text.clone())
        .and_then(|mut config| change(&mut config, plan).map(|()| config.text))
        .with_context(|| format!("{} is left as it is", path.display()))?;
    if after != text {
        plan.edit(&path, before, Some(after).filter(|text| !text.is_empty()));
    }
    Ok(())
}

fn read_config(home: &Path) -> Result<ConfigFile> {
    ConfigFile::parse(read_settings(&home.join(CONFIG_FILE))?.unwrap_or_default())
}

fn is_current(folder: &Path) -> bool {
    let holds = |name, content| std::fs::read_to_string(folder.join(name)).is_ok_and(|text| text == content);
    PLUGIN.iter().all(|(name, content)| holds(name, *content))
}

/// What keeps summa from reading the profile's conversations, or a part of them.
fn unread_store(home: &Path) -> Option<Problem> {
    let path = Some(home.join("state.db")).filter(|path| sqlite::is_database(path))?;
    match Database::open(&path) {
        Err(error) => Some(Problem {
            what: format!("Hermes' conversations in {} are not archived: {error:#}", path.display()),
            fix: "run `summa import` once summa can read the database".into(),
        }),
        Ok(database) => {
            let lacking = database.schema.lacking_details();
            (!lacking.is_empty()).then(|| Problem {
                what: format!(
                    "{} is read without `{}`, which it lacks",
                    path.display(),
                    lacking.join("`, `")
                ),
                fix: "if a newer Hermes wrote it, upgrade summa, then run `summa import`".into(),
            })
        }
    }
}

fn plugin_folder(home: &Path) -> PathBuf {
    home.join("plugins").join(NAME)
}

fn known_home() -> Result<PathBuf> {
    active_home().context("there is no home folder; set HERMES_HOME")
}

/// The root and the profiles that have summa. Any of them may have been active when it was connected.
fn connected_homes() -> Vec<PathBuf> {
    let Some(root) = home() else { return Vec::new() };
    let profiles = root.join("profiles").read_dir().into_iter().flatten().flatten();
    let has_summa = |home: &PathBuf| {
        plugin_folder(home).exists() || read_config(home).is_ok_and(|config| config.lists(ENABLED, NAME))
    };
    std::iter::once(root).chain(profiles.map(|profile| profile.path())).filter(has_summa).collect()
}
