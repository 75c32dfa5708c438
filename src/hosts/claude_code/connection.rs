//! Claude Code loads a plugin that lies in its `skills` folder, so connecting needs no `claude` program.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::config_file::{DATA_FOLDER, Settings};
use super::obstacles::{barriers, obstacles};
use super::{ClaudeCode, PROFILE, WHOLE_FAILURES_VARIABLE, config_folder, items, plugin, writer};
use crate::hosts::connection::{Connection, Offer, Plan, Problem, Setup, Status};
use crate::hosts::{Folds, json};

const ALLOW_RULES: Offer = Offer {
    name: "allow-rules",
    question: "Let the agent search and read the archive, and submit summaries, without asking each time?",
    by_default: true,
};
const WHOLE_FAILURES: Offer = Offer {
    name: "whole-failures",
    question: "Keep the whole output of a failed command? Claude Code keeps 10,000 characters, often without the end.",
    by_default: true,
};
const ALLOWED_TOOLS: [&str; 9] = [
    "search",
    "read",
    "stats",
    "lcm_find",
    "lcm_outline",
    "lcm_read",
    "lcm_continue",
    "lcm_summary_task",
    "lcm_summary_submit",
];
const ADDED_RULES: &str = "rules";
const RECONNECT: &str = "run `summa connect claude-code`";

const WINDOW: &[&str] = &["autoCompactWindow"];
const WHOLE_FAILURES_SWITCH: &[&str] = &["env", WHOLE_FAILURES_VARIABLE];
/// The host compacts this many tokens below its window setting.
const WINDOW_MARGIN: u64 = PROFILE.window_margin;
const SMALLEST_WINDOW: u64 = 100_000;

impl Connection for ClaudeCode {
    fn is_installed(&self) -> bool {
        config_folder().is_some_and(|folder| folder.is_dir()) || writer::program().is_some()
    }

    fn connect(&self, setup: &Setup) -> Result<Plan> {
        let (Install { folder, settings }, mut plan) = (Install::read()?, Plan::default());
        let is_own = is_own_plugin(&folder);
        if let Some(name) = settings.marketplace_copy() {
            plan.notes
                .push(format!("The plugin is installed already, as {name}, so no second copy is added."));
            if is_own {
                plan.remove(&folder);
            }
        } else {
            let is_free = folder.read_dir().map_or(!folder.exists(), |mut entries| entries.next().is_none());
            ensure!(
                is_own || is_free,
                "{} is not summa's plugin; move it away and try again",
                folder.display()
            );
            plugin::files(&setup.program).for_each(|(name, content)| plan.place(&folder.join(name), content));
        }
        settings.remove_own_hooks()?;
        let is_taken = |offer: Offer| setup.accepted.iter().any(|name| name == offer.name);
        keep_rules(&settings, is_taken(ALLOW_RULES), setup, &mut plan)?;
        let switch = (!is_taken(WHOLE_FAILURES)).then_some("0");
        keep_value(&settings, WHOLE_FAILURES_SWITCH, json!(switch), setup, &mut plan)?;
        keep_value(&settings, WINDOW, json!(window(&settings, setup)), setup, &mut plan)?;
        keep_value(
            &settings,
            DATA_FOLDER,
            serde_json::to_value(&setup.custom_data_folder)?,
            setup,
            &mut plan,
        )?;

        if setup.takeover.is_some_and(|threshold| threshold + WINDOW_MARGIN < SMALLEST_WINDOW) {
            plan.notes.push("Claude Code compacts at 67,000 tokens at the earliest.".into());
        }
        let obstacles = obstacles(&settings, setup).into_iter();
        plan.notes.extend(obstacles.map(|Problem { what, fix }| format!("Note that {what}: {fix}.")));
        settings.plan(&mut plan);
        if !plan.steps.is_empty() {
            plan.notes.push("Restart Claude Code for this to take effect.".into());
        }
        Ok(plan)
    }

    fn disconnect(&self, setup: &Setup) -> Result<Plan> {
        let (Install { folder, settings }, mut plan) = (Install::read()?, Plan::default());
        if is_own_plugin(&folder) {
            plan.remove(&folder);
        }
        if let Some(name) = settings.marketplace_copy() {
            plan.notes.push(format!(
                "The plugin that you installed stays; `claude plugin uninstall {name}` removes it."
            ));
        }
        settings.remove_own_hooks()?;
        keep_rules(&settings, false, setup, &mut plan)?;
        for keys in [WINDOW, WHOLE_FAILURES_SWITCH, DATA_FOLDER] {
            keep_value(&settings, keys, Value::Null, setup, &mut plan)?;
        }
        settings.plan(&mut plan);
        Ok(plan)
    }

    fn status(&self, setup: &Setup) -> Status {
        let placed = plugin_folder().is_ok_and(|folder| is_own_plugin(&folder));
        let problem = |what: String, fix: &str| Problem { what, fix: fix.to_owned() };
        let settings = match Install::read() {
            Ok(install) => install.settings,
            Err(error) => {
                let problems = vec![problem(format!("{error:#}"), "repair the file")];
                return Status { connected: placed, problems };
            }
        };
        let has_plugin = placed || settings.marketplace_copy().is_some();
        let by_hand = !settings.events_with_own_hooks().is_empty();
        let mut problems = if has_plugin { obstacles(&settings, setup) } else { Vec::new() };
        if has_plugin && by_hand {
            let what = "settings.json has hooks for summa beside the plugin's, so they run twice";
            problems.push(problem(what.into(), RECONNECT));
        }
        if placed && settings.marketplace_copy().is_some() {
            let what = "the plugin is installed twice, and the host loads only the marketplace's copy";
            problems.push(problem(what.into(), RECONNECT));
        }
        Status { connected: has_plugin || by_hand, problems }
    }

    fn barriers(&self) -> Vec<Problem> {
        Install::read().map(|install| barriers(&install.settings)).unwrap_or_default()
    }

    fn sample_output_event(&self, session: &str, folder: &Path, output: &str) -> Value {
        json!({
            "hook_event_name": "PostToolUse",
            "session_id": session,
            "cwd": folder.to_string_lossy(),
            "tool_name": "Bash",
            "tool_use_id": session,
            "tool_input": {"command": "make"},
            "tool_response": {"stdout": output, "stderr": "", "interrupted": false, "isImage": false},
        })
    }

    fn offers(&self) -> &'static [Offer] {
        &[ALLOW_RULES, WHOLE_FAILURES]
    }

    fn offers_held_unasked(&self) -> &'static [&'static str] {
        &[WHOLE_FAILURES.name]
    }
}

struct Install {
    folder: PathBuf,
    settings: Settings,
}

impl Install {
    fn read() -> Result<Self> {
        Ok(Self { folder: plugin_folder()?, settings: Settings::read(&config()?.join("settings.json"))? })
    }
}

fn config() -> Result<PathBuf> {
    config_folder().context("there is no home folder; set HOME or CLAUDE_CONFIG_DIR")
}

fn plugin_folder() -> Result<PathBuf> {
    Ok(config()?.join("skills").join("summa"))
}

fn is_own_plugin(folder: &Path) -> bool {
    let manifest = std::fs::read(folder.join(plugin::MANIFEST)).ok();
    if let Some(manifest) = manifest.and_then(|bytes| json::parse(&bytes)) {
        return manifest["name"] == "summa";
    }
    // A plugin that has lost its manifest is known by those of its files that do not name the program.
    let holds = |name, content| std::fs::read_to_string(folder.join(name)).is_ok_and(|text| text == content);
    plugin::files(Path::new("summa")).any(|(name, content)| holds(name, content))
}

/// Adds the allow rules, or takes back those that summa added.
fn keep_rules(settings: &Settings, wanted: bool, setup: &Setup, plan: &mut Plan) -> Result<()> {
    // If the plugin is there but summa has no record of its rules, as after the data folder was deleted, all of them
    // count as added by summa.
    let is_placed = is_own_plugin(&plugin_folder()?);
    let earlier = setup.remembered.get(ADDED_RULES).map(items);
    let mut added = Vec::new();
    for rule in ALLOWED_TOOLS.map(|tool| format!("mcp__plugin_summa_summa__{tool}")) {
        let was_added = earlier.map_or(is_placed, |earlier| earlier.iter().any(|known| *known == rule));
        if wanted && (was_added || !settings.allows(&rule)) {
            settings.allow(&rule)?;
            added.push(rule);
        } else if was_added {
            settings.disallow(&rule)?;
        }
    }
    plan.remember.insert(ADDED_RULES.into(), added.into());
    Ok(())
}

/// The window that makes the host compact at the lower of takeover's threshold and the fold's.
fn window(settings: &Settings, setup: &Setup) -> Option<u64> {
    let for_fold = match PROFILE.folds {
        Folds::BetweenTurns { mid_turn_at } if setup.fold => Some(mid_turn_at + WINDOW_MARGIN),
        _ => None,
    };
    // The fold never makes the host compact later than the user chose.
    let users = users_value(settings, WINDOW, setup).as_u64();
    let for_fold = for_fold.map(|window| window.min(users.unwrap_or(window)));
    let for_takeover = setup.takeover.map(|threshold| (threshold + WINDOW_MARGIN).max(SMALLEST_WINDOW));
    for_fold.into_iter().chain(for_takeover).min()
}

/// The value from before summa set its own, unless the user has changed it since.
fn users_value<'a>(settings: &'a Settings, keys: &[&str], setup: &'a Setup) -> &'a Value {
    let (kept, now) = (setup.remembered.get(&keys.join(".")), settings.get(keys));
    kept.filter(|kept| kept["summa"] == *now).map_or(now, |kept| &kept["user"])
}

/// Sets a value and remembers the user's earlier one. If `wanted` is null, restores the user's.
fn keep_value(
    settings: &Settings,
    keys: &[&str],
    wanted: Value,
    setup: &Setup,
    plan: &mut Plan,
) -> Result<()> {
    let users = users_value(settings, keys, setup);
    if wanted.is_null() {
        return settings.set(keys, users);
    }
    plan.remember.insert(keys.join("."), json!({"user": users, "summa": wanted}));
    settings.set(keys, &wanted)
}
