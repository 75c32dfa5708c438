//! The parts of `settings.json` that only Claude Code has: allow rules, plugins and hooks.

use anyhow::{Context, Result};
use jsonc_parser::cst::CstNode;
use serde_json::{Value, json};

use super::{items, text};
pub use crate::hosts::json_settings::Settings;

pub const DATA_FOLDER: &[&str] = &["env", "SUMMA_DIR"];

impl Settings {
    pub(super) fn allow(&self, rule: &str) -> Result<()> {
        if !self.allows(rule) {
            let rules = self.object(&["permissions"])?.array_value_or_create("allow");
            let rules = rules.with_context(|| self.misshapen("permissions.allow"))?;
            rules.ensure_multiline();
            rules.append(rule.into());
        }
        Ok(())
    }

    pub(super) fn allows(&self, rule: &str) -> bool {
        items(self.get(&["permissions", "allow"])).iter().any(|allowed| allowed == rule)
    }

    pub(super) fn disallow(&self, rule: &str) -> Result<()> {
        if self.allows(rule) {
            self.remove_elements(&["permissions", "allow"], |element| {
                element.to_serde_value() == Some(json!(rule))
            })?;
        }
        Ok(())
    }

    /// The name of an enabled plugin from a marketplace, which the host loads in place of the copy in `skills`.
    pub(super) fn marketplace_copy(&self) -> Option<&str> {
        let plugins = self.found["enabledPlugins"].as_object()?;
        let mut enabled = plugins.iter().filter(|(_, on)| **on == true).map(|(name, _)| name.as_str());
        enabled.find(|name| name.strip_prefix("summa@").is_some_and(|source| source != "skills-dir"))
    }

    /// The events for which the settings themselves call summa, which would double the plugin's hooks.
    pub(super) fn events_with_own_hooks(&self) -> Vec<&str> {
        let has_own = |group: &Value| items(&group["hooks"]).iter().any(is_own_hook);
        let events = self.found["hooks"].as_object().into_iter().flatten();
        events
            .filter(|(_, groups)| items(groups).iter().any(has_own))
            .map(|(event, _)| event.as_str())
            .collect()
    }

    pub(super) fn remove_own_hooks(&self) -> Result<()> {
        for event in self.events_with_own_hooks() {
            self.remove_elements(&["hooks", event], |group| {
                let hooks = group.as_object().and_then(|group| group.array_value("hooks"));
                let (own, others): (Vec<_>, Vec<_>) = (hooks.iter().flat_map(|hooks| hooks.elements()))
                    .partition(|hook| hook.to_serde_value().is_some_and(|hook| is_own_hook(&hook)));
                let is_emptied = !own.is_empty() && others.is_empty();
                own.into_iter().for_each(CstNode::remove);
                is_emptied
            })?;
        }
        Ok(())
    }
}

fn is_own_hook(hook: &Value) -> bool {
    let words =
        std::iter::once(&hook["command"]).chain(items(&hook["args"])).map(text).collect::<Vec<_>>().join(" ");
    let program = words.strip_suffix(" hook claude-code").unwrap_or_default().trim_end_matches(['"', '\'']);
    matches!(program.rsplit(['/', '\\']).next(), Some("summa" | "summa.exe"))
}
