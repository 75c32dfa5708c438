//! An organisation's rules for Codex, which come before the user's settings.
//!
//! Only the files are read. Rules that come from OpenAI's servers or from macOS device management are not seen.

use std::path::PathBuf;

use toml_edit::{DocumentMut, Item};

use crate::hosts::connection::Problem;

pub fn obstacles() -> Vec<Problem> {
    let folder = match std::env::var_os("ProgramData").filter(|_| std::env::consts::OS == "windows") {
        Some(shared) => PathBuf::from(shared).join("OpenAI").join("Codex"),
        None => PathBuf::from("/etc/codex"),
    };
    let problems = ["requirements.toml", "managed_config.toml"].into_iter().flat_map(|name| {
        let path = folder.join(name);
        let rules =
            std::fs::read_to_string(&path).ok().and_then(|text| text.parse().ok()).unwrap_or_default();
        blocking_keys(&rules, name == "requirements.toml").into_iter().map(move |(key, part)| Problem {
            what: format!("`{key}` in {} keeps summa's {part} from running", path.display()),
            fix: "ask your administrator to allow them".into(),
        })
    });
    problems.collect()
}

/// Each key, with what it blocks. In the requirements, `mcp_servers` lists the only servers that may run.
fn blocking_keys(rules: &DocumentMut, are_requirements: bool) -> Vec<(&'static str, &'static str)> {
    let switch = |path: &[&str]| {
        path.iter().try_fold(rules.as_item(), |item, key| item.get(key)).and_then(Item::as_bool)
    };
    let lacks_summa = rules.get("mcp_servers").is_some_and(|servers| servers.get("summa").is_none());
    [
        (switch(&["allow_managed_hooks_only"]) == Some(true), "allow_managed_hooks_only", "hooks"),
        (switch(&["features", "hooks"]) == Some(false), "features.hooks", "hooks"),
        (are_requirements && lacks_summa, "mcp_servers", "tools"),
    ]
    .into_iter()
    .filter_map(|(applies, key, part)| applies.then_some((key, part)))
    .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_rules_that_block_summa_are_named() {
        let keys =
            |text: &str, are_requirements| super::blocking_keys(&text.parse().unwrap(), are_requirements);
        assert_eq!(keys("allow_managed_hooks_only = true", true), [("allow_managed_hooks_only", "hooks")]);
        assert_eq!(keys("[features]\nhooks = false", false), [("features.hooks", "hooks")]);
        assert_eq!(keys("[mcp_servers.docs]", true), [("mcp_servers", "tools")]);
        assert_eq!(keys("[mcp_servers.docs]", false), []);
        assert_eq!(keys("features.hooks = true\n[mcp_servers.summa]", true), []);
    }
}
