//! Connecting Codex: hooks in `hooks.json`, and the MCP server in `config.toml`.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::config_file::Config;
use super::hooks_file::{Hook, HooksFile};
use super::{Codex, home};
use crate::hosts::connection::{Connection, Offer, Plan, Problem, Setup, Status};
use crate::platform;

const OUTPUT_LIMIT: Offer = Offer {
    name: "output-limit",
    question: "Have Codex cut every tool output to about 8,000 characters, while summa keeps the rest for \
               searching? Without this summa saves little in Codex; with it, long files are cut too.",
    by_default: false,
};
const LIMIT_TOKENS: i64 = 2000;
const APPROVE: &str = "start `codex` and approve summa's hooks when it asks, or under `/hooks`";

// The names under which a plan remembers what it replaced.
const EARLIER_LIMIT: &str = "tool_output_token_limit";
const EARLIER_SERVER: &str = "mcp_server";

impl Connection for Codex {
    fn is_installed(&self) -> bool {
        home().is_some_and(|home| home.is_dir()) || platform::find_program("codex").is_some()
    }

    fn connect(&self, setup: &Setup) -> Result<Plan> {
        let (hooks, mut config) = settings()?;
        let mut plan = Plan { remember: setup.remembered.clone(), ..Plan::default() };
        if !hooks.hooks().iter().any(Hook::is_summas) && !is_own_server(&config, setup) {
            plan.remember.extend(config.server().map(|entry| (EARLIER_SERVER.into(), json!(entry))));
            config.restore_server(None);
        }
        for slot in hooks.add_summa(setup) {
            // What was approved in this place is not this entry.
            config.drop_approval(&slot);
        }
        let is_limited =
            |config: &Config| config.output_tokens().is_some_and(|tokens| tokens <= LIMIT_TOKENS);
        if !setup.accepted.iter().any(|offer| offer == OUTPUT_LIMIT.name) {
            restore_limit(&mut config, plan.remember.remove(EARLIER_LIMIT).as_ref());
        } else if !is_limited(&config) {
            plan.remember.insert(EARLIER_LIMIT.into(), json!(config.output_tokens()));
            config.set_output_tokens(Some(LIMIT_TOKENS));
        }
        config.add_server(setup);

        plan.notes.extend(
            obstacles(&hooks, &config).iter().map(|problem| format!("{}: {}.", problem.what, problem.fix)),
        );
        if !is_limited(&config) {
            plan.notes.push(format!(
                "Nearly all of Codex's models call tools from scripts, whose outputs summa can archive but not \
                 shorten, so Codex saves little. `summa connect codex --with {}` has Codex cut them itself.",
                OUTPUT_LIMIT.name
            ));
        }
        plan.edit(&hooks.path, hooks.before.clone(), Some(hooks.text()));
        plan.edit(&config.path, config.before.clone(), Some(config.text()));
        Ok(plan)
    }

    fn disconnect(&self, setup: &Setup) -> Result<Plan> {
        let (hooks, mut config) = settings()?;
        let (own, users): (Vec<_>, Vec<_>) = hooks.hooks().into_iter().partition(Hook::is_summas);
        hooks.remove_summa();
        for hook in &own {
            config.drop_approval(&hook.slot);
        }
        for (before, after) in
            users.iter().zip(hooks.hooks()).filter(|(before, after)| before.slot != after.slot)
        {
            config.move_approval(&before.slot, &after.slot);
        }
        if is_own_server(&config, setup) {
            config.restore_server(setup.remembered.get(EARLIER_SERVER).and_then(Value::as_str));
        }
        restore_limit(&mut config, setup.remembered.get(EARLIER_LIMIT));

        let mut plan = Plan::default();
        let text = config.text();
        if config.before.as_deref().unwrap_or_default() != text {
            plan.edit(&config.path, config.before.clone(), Some(text).filter(|text| !text.trim().is_empty()));
        }
        if !own.is_empty() {
            plan.edit(&hooks.path, hooks.before.clone(), (!hooks.holds_nothing()).then(|| hooks.text()));
        }
        Ok(plan)
    }

    fn status(&self, setup: &Setup) -> Status {
        let (hooks, config) = match settings() {
            Ok(settings) => settings,
            Err(error) => {
                let problem = Problem { what: format!("{error:#}"), fix: "correct the file".into() };
                return Status { connected: false, problems: vec![problem] };
            }
        };
        let has_server = is_own_server(&config, setup);
        if !has_server && !hooks.hooks().iter().any(Hook::is_summas) {
            return Status::default();
        }
        let mut problems = obstacles(&hooks, &config);
        if !has_server || !hooks.add_summa(setup).is_empty() {
            let what = "summa's hooks or tools in Codex are incomplete or out of date".into();
            problems.insert(0, Problem { what, fix: "run `summa connect codex`".into() });
        }
        Status { connected: true, problems }
    }

    fn sample_output_event(&self, session: &str, folder: &Path, output: &str) -> Value {
        json!({
            "hook_event_name": "PostToolUse", "session_id": session, "cwd": folder.to_string_lossy(),
            "tool_name": "Bash", "tool_use_id": "call_sample", "tool_input": {"command": "make"},
            "tool_response": output,
        })
    }

    fn offers(&self) -> &'static [Offer] {
        &[OUTPUT_LIMIT]
    }
}

fn settings() -> Result<(HooksFile, Config)> {
    let home = home().context("there is no home folder; set CODEX_HOME")?;
    Ok((HooksFile::read(&home)?, Config::read(&home)?))
}

fn is_own_server(config: &Config, setup: &Setup) -> bool {
    config.server_command().is_some_and(|command| Path::new(command) == setup.program)
}

/// A limit that the user has changed since is theirs.
fn restore_limit(config: &mut Config, earlier: Option<&Value>) {
    if let Some(earlier) = earlier.filter(|_| config.output_tokens() == Some(LIMIT_TOKENS)) {
        config.set_output_tokens(earlier.as_i64());
    }
}

/// What keeps Codex from running summa's hooks, and only the user may change.
fn obstacles(hooks: &HooksFile, config: &Config) -> Vec<Problem> {
    let mut problems = Vec::new();
    if config.get(&["features", "hooks"]).and_then(|switch| switch.as_bool()) == Some(false) {
        let fix = format!("remove `hooks = false` from `[features]` in {}", config.path.display());
        problems.push(Problem { what: "Codex's hooks are turned off".into(), fix });
    }
    if hooks.hooks().iter().any(|hook| hook.is_summas() && !config.is_approved(&hook.slot)) {
        let what = "summa's hooks are awaiting your trust, and Codex silently skips them until then".into();
        problems.push(Problem { what, fix: APPROVE.into() });
    }
    problems
}
