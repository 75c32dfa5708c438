//! Connecting Codex: hooks in `hooks.json`, and the MCP server in `config.toml`.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::config_file::{self, Config};
use super::hooks_file::{Hook, HooksFile};
use super::{Codex, direct_tools, home, writer};
use crate::hosts::connection::{Connection, Offer, Plan, Problem, Setup, Status};
use crate::platform;

const DIRECT_TOOLS: Offer = Offer {
    name: "direct-tools",
    question: "Have Codex's models call the shell and MCP tools directly, so that summa can shorten their outputs? \
               Without this summa saves little in Codex. It is untested with a real model, which may still try \
               the shell from a script first.",
    by_default: false,
};
const OUTPUT_LIMIT: Offer = Offer {
    name: "output-limit",
    question: "Have Codex cut every tool output to about 8,000 characters, while summa keeps the rest for \
               searching? This also covers what scripts print, but long files are cut too.",
    by_default: false,
};
const EARLY_COMPACTION: Offer = Offer {
    name: "early-compaction",
    question: "Have Codex compact at 120,000 tokens, since summa cannot fold there? Long conversations cost less, \
               but Codex summarises more often, and the effect on task success is unmeasured.",
    by_default: false,
};
const OUTPUT_TOKENS: Ceiling = Ceiling { offer: OUTPUT_LIMIT, key: config_file::OUTPUT_LIMIT, tokens: 2000 };
const CEILINGS: [Ceiling; 2] = [
    OUTPUT_TOKENS,
    Ceiling { offer: EARLY_COMPACTION, key: "model_auto_compact_token_limit", tokens: 120_000 },
];
const APPROVE: &str = "start `codex` and approve summa's hooks when it asks, or under `/hooks`";

// The names under which a plan remembers what it replaced.
const DIRECT_CHANGES: &str = "direct_tools";
const EARLIER_SERVER: &str = "mcp_server";

impl Connection for Codex {
    fn is_installed(&self) -> bool {
        home().is_some_and(|home| home.is_dir()) || platform::find_program("codex").is_some()
    }

    fn connect(&self, setup: &Setup) -> Result<Plan> {
        let (hooks, mut config) = settings()?;
        if let Some(Problem { what, fix }) = hooks.rejection() {
            bail!("{what}, so it is left as it is; {fix} and try again");
        }
        let mut plan = Plan { remember: setup.remembered.clone(), ..Plan::default() };
        if !hooks.hooks().iter().any(Hook::is_summas) && !is_own_server(&config, setup) {
            plan.remember.extend(config.server().map(|entry| (EARLIER_SERVER.into(), json!(entry))));
            config.restore_server(None);
        }
        for slot in hooks.add_summa(setup) {
            // An approval stored for this slot was given to a different entry.
            config.drop_approval(&slot);
        }
        let is_taken = |offer: &Offer| setup.accepted.iter().any(|name| name == offer.name);
        for ceiling in CEILINGS {
            if !is_taken(&ceiling.offer) {
                ceiling.restore(&mut config, plan.remember.remove(ceiling.key).as_ref());
            } else if !ceiling.holds(&config) {
                plan.remember.insert(ceiling.key.into(), json!(config.number(ceiling.key)));
                config.set(&[ceiling.key], ceiling.tokens);
            }
        }
        plan.remember.remove(DIRECT_CHANGES);
        if is_taken(&DIRECT_TOOLS) {
            let changes = direct_tools::turn_on(&mut config, direct_changes(setup).unwrap_or_default())?;
            plan.remember.insert(DIRECT_CHANGES.into(), json!(changes));
        } else if let Some(changes) = direct_changes(setup) {
            direct_tools::turn_off(&mut config, &changes);
        }
        config.add_server(setup);

        plan.notes.extend(
            obstacles(&hooks, &config).iter().map(|problem| format!("{}: {}.", problem.what, problem.fix)),
        );
        if !OUTPUT_TOKENS.holds(&config) && !direct_tools::is_on(&config) {
            plan.notes.push(format!(
                "Nearly all of Codex's models call tools from scripts, whose outputs summa can archive but not \
                 shorten, so Codex saves little. `summa connect codex --with {}` has them call tools directly.",
                DIRECT_TOOLS.name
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
        for ceiling in CEILINGS {
            ceiling.restore(&mut config, setup.remembered.get(ceiling.key));
        }
        if let Some(changes) = direct_changes(setup) {
            direct_tools::turn_off(&mut config, &changes);
        }

        let mut plan = Plan::default();
        home().iter().for_each(|home| plan.remove(&writer::profile_file(home)));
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

    fn barriers(&self) -> Vec<Problem> {
        let own =
            settings().into_iter().flat_map(|(hooks, config)| [hooks_turned_off(&config), hooks.misshapen()]);
        own.flatten().chain(super::policy::obstacles()).collect()
    }

    fn sample_output_event(&self, session: &str, folder: &Path, output: &str) -> Value {
        json!({
            "hook_event_name": "PostToolUse", "session_id": session, "cwd": folder.to_string_lossy(),
            "tool_name": "Bash", "tool_use_id": "call_sample", "tool_input": {"command": "make"},
            "tool_response": output,
        })
    }

    fn offers(&self) -> &'static [Offer] {
        &[DIRECT_TOOLS, OUTPUT_LIMIT, EARLY_COMPACTION]
    }
}

fn settings() -> Result<(HooksFile, Config)> {
    let home = home().context("there is no home folder; set CODEX_HOME")?;
    Ok((HooksFile::read(&home)?, Config::read(&home)?))
}

fn is_own_server(config: &Config, setup: &Setup) -> bool {
    config.server_command().is_some_and(|command| Path::new(command) == setup.program)
}

fn direct_changes(setup: &Setup) -> Option<direct_tools::Changes> {
    serde_json::from_value(setup.remembered.get(DIRECT_CHANGES)?.clone()).ok()
}

/// A limit of Codex's that an offer lowers. The user's earlier value is remembered under `key`.
struct Ceiling {
    offer: Offer,
    key: &'static str,
    tokens: i64,
}

impl Ceiling {
    fn holds(&self, config: &Config) -> bool {
        config.number(self.key).is_some_and(|tokens| tokens <= self.tokens)
    }

    /// Restores the earlier limit, unless the user has changed it since summa set it.
    fn restore(&self, config: &mut Config, earlier: Option<&Value>) {
        match earlier.filter(|_| config.number(self.key) == Some(self.tokens)).map(Value::as_i64) {
            Some(Some(tokens)) => config.set(&[self.key], tokens),
            Some(None) => drop(config.remove(&[self.key])),
            None => {}
        }
    }
}

/// Codex still obeys the switch's older name.
fn hooks_turned_off(config: &Config) -> Option<Problem> {
    let switch = |name| Some((name, config.get(&["features", name])?.as_bool()?));
    let (name, _) = switch("hooks").or_else(|| switch("codex_hooks")).filter(|(_, is_on)| !is_on)?;
    let fix = format!("remove `{name} = false` from `[features]` in {}", config.path.display());
    Some(Problem { what: "Codex's hooks are turned off".into(), fix })
}

/// What the user has still to do before Codex runs all of summa.
fn obstacles(hooks: &HooksFile, config: &Config) -> Vec<Problem> {
    let mut problems = Vec::from_iter(hooks.rejection());
    if config.get(&["mcp_servers", "summa", "enabled"]).and_then(|switch| switch.as_bool()) == Some(false) {
        let fix = format!("remove `enabled = false` from `[mcp_servers.summa]` in {}", config.path.display());
        problems.push(Problem { what: "summa's tools are turned off".into(), fix });
    }
    if hooks.hooks().iter().any(|hook| hook.is_summas() && !config.is_approved(&hook.slot)) {
        let what = "summa's hooks are awaiting your trust, and Codex silently skips them until then".into();
        problems.push(Problem { what, fix: APPROVE.into() });
    }
    problems
}
