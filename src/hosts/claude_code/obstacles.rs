//! What keeps summa from working in Claude Code and is not summa's to change. It is reported, and never overridden.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::config_file::{DATA_FOLDER, Settings};
use super::{config_folder, items, takeover};
use crate::hosts::connection::{Problem, Setup};
use crate::hosts::json;

/// With any of these, summa does not run at all.
pub fn barriers(settings: &Settings) -> Vec<Problem> {
    let found = &settings.found;
    [
        (
            found["disableAllHooks"] == true,
            "all hooks are turned off",
            "remove `disableAllHooks` from settings.json",
        ),
        (
            found["enabledPlugins"]["summa@skills-dir"] == false && settings.marketplace_copy().is_none(),
            "the plugin is disabled",
            "run `claude plugin enable summa@skills-dir`",
        ),
    ]
    .into_iter()
    .filter(|(applies, ..)| *applies)
    .map(|(_, what, fix)| Problem { what: what.into(), fix: fix.into() })
    .chain(policies(&managed_settings(), settings.marketplace_copy()))
    .collect()
}

/// With these it runs, but not as its settings say.
pub fn obstacles(settings: &Settings, setup: &Setup) -> Vec<Problem> {
    let mut problems = users_choices(settings, setup);
    problems.extend(std::env::current_dir().ok().and_then(|folder| turned_off_in(&folder, settings)));
    problems.extend(server_rule(&managed_settings(), settings, &setup.program).map(|rule| Problem {
        what: format!("`{rule}` blocks summa's tools, so the agent cannot read back what summa shortens"),
        fix: format!(
            "have it permit the command {}; if the rule is not in your settings.json, ask your administrator",
            json!([setup.program.to_string_lossy(), "mcp"])
        ),
    }));
    if setup.fold || setup.takeover.is_some() {
        problems.extend(last_version().and_then(|version| {
            let what = format!(
                "the last conversation ran in {}: {}",
                version.as_str()?,
                takeover::obstacle(&version)?
            );
            let fix = "run `claude update`, and then start a conversation; until then it is too old to fold";
            Some(Problem { what, fix: fix.into() })
        }));
    }
    problems
}

/// A project's settings come before the user's, and its local ones before its shared ones.
fn turned_off_in(project: &Path, settings: &Settings) -> Option<Problem> {
    let folder = Some(project.join(".claude")).filter(|folder| Some(folder) != config_folder().as_ref())?;
    let plugin = format!("/enabledPlugins/{}", settings.marketplace_copy().unwrap_or("summa@skills-dir"));
    [("/disableAllHooks", true), (&plugin, false)].into_iter().find_map(|(key, is_off)| {
        let (value, path) = ["settings.local.json", "settings.json"].iter().find_map(|name| {
            let path = folder.join(name);
            Some((json::parse(&std::fs::read(&path).ok()?)?.pointer(key)?.as_bool()?, path))
        })?;
        (value == is_off).then(|| Problem {
            what: format!(
                "`{}` in {} turns summa off in this project",
                key[1..].replace('/', "."),
                path.display()
            ),
            fix: "remove it, if summa is to run here".into(),
        })
    })
}

fn users_choices(settings: &Settings, setup: &Setup) -> Vec<Problem> {
    const WINDOW_VARIABLE: &str = "CLAUDE_CODE_AUTO_COMPACT_WINDOW";
    let (found, compacts) = (&settings.found, setup.fold || setup.takeover.is_some());
    let window_is_forced =
        !found["env"][WINDOW_VARIABLE].is_null() || std::env::var_os(WINDOW_VARIABLE).is_some();
    let is_diverted = setup.custom_data_folder.is_none()
        && settings.get(DATA_FOLDER).as_str().is_some_and(|folder| !setup.program.starts_with(folder));
    [
        (
            is_diverted,
            "Claude Code uses another archive than this one",
            "remove `env.SUMMA_DIR` from settings.json",
        ),
        (
            compacts && found["autoCompactEnabled"] == false,
            "automatic compaction is off, so no fold or takeover comes in the middle of a turn",
            "turn it on in /config",
        ),
        (
            compacts && window_is_forced,
            "CLAUDE_CODE_AUTO_COMPACT_WINDOW overrides the threshold that summa sets for a fold or a takeover",
            "unset it",
        ),
    ]
    .into_iter()
    .filter(|(applies, ..)| *applies)
    .map(|(_, what, fix)| Problem { what: what.into(), fix: fix.into() })
    .collect()
}

/// An organisation's settings, which come before the user's. Those that a server delivers are in no file.
fn managed_settings() -> Vec<Value> {
    let folder = managed_folder();
    let files = entries(&folder.join("managed-settings.d")).filter(|path| has_ending(path, "json"));
    let files = files.chain([folder.join("managed-settings.json")]);
    files.filter_map(|path| json::parse(&std::fs::read(path).ok()?)).collect()
}

fn managed_folder() -> &'static Path {
    Path::new(match std::env::consts::OS {
        "macos" => "/Library/Application Support/ClaudeCode",
        "windows" => r"C:\Program Files\ClaudeCode",
        _ => "/etc/claude-code",
    })
}

/// The rule under which the plugin's hooks run, but its MCP server does not.
fn server_rule(managed: &[Value], settings: &Settings, program: &Path) -> Option<&'static str> {
    let is_own_command = |entry: &Value| match items(&entry["serverCommand"]) {
        [Value::String(command), argument] if argument == "mcp" => {
            // A marketplace's copy has a launcher of its own, and the host expands variables.
            let is_path_unknown = settings.marketplace_copy().is_some() || command.contains("${");
            Path::new(command) == program || (is_path_unknown && Path::new(command).ends_with("summa"))
        }
        _ => false,
    };
    let files = || managed.iter().chain([&settings.found]);
    let is_denied = (files().flat_map(|file| items(&file["deniedMcpServers"])))
        .any(|entry| entry["serverName"] == "plugin:summa:summa" || is_own_command(entry));
    let is_managed_only = managed.iter().any(|file| file["allowManagedMcpServersOnly"] == true);
    let allowing = managed.iter().chain((!is_managed_only).then_some(&settings.found));
    let lists: Vec<_> = allowing.filter_map(|file| file["allowedMcpServers"].as_array()).collect();
    // Only its command can allow a plugin's server, since this list takes no name with a colon.
    let is_left_out = !lists.is_empty() && !lists.into_iter().flatten().any(is_own_command);
    [
        ("managed-mcp.json", managed_folder().join("managed-mcp.json").is_file()),
        ("deniedMcpServers", is_denied),
        ("allowedMcpServers", is_left_out),
    ]
    .into_iter()
    .find_map(|(rule, applies)| applies.then_some(rule))
}

fn policies(managed: &[Value], marketplace_copy: Option<&str>) -> Vec<Problem> {
    // The organisation's own plugins may run their hooks.
    let is_approved =
        marketplace_copy.is_some_and(|name| managed.iter().any(|file| file["enabledPlugins"][name] == true));
    // Turning off a plugin of this name from any marketplace also bars the copy in `skills`.
    let bars = |name: &str| marketplace_copy.map_or(name.starts_with("summa@"), |copy| copy == name);
    let mut plugins = managed.iter().filter_map(|file| file["enabledPlugins"].as_object()).flatten();
    let is_disabled = plugins.any(|(name, is_on)| *is_on == false && bars(name));
    // Limiting any one kind of customisation to plugins makes the host pass over the plugins in `skills`.
    let is_plugins_only = managed.iter().map(|file| &file["strictPluginOnlyCustomization"]).any(|rule| {
        *rule == true
            || ["skills", "agents", "hooks", "mcp"].iter().any(|kind| items(rule).contains(&json!(kind)))
    });
    // Whether a list of sources names the `skills` folder, for each file that has the list.
    let lists = |key: &'static str| {
        let lists = managed
            .iter()
            .filter_map(move |file| file[key].as_array().filter(|_| marketplace_copy.is_none()));
        lists.map(|list| list.iter().any(|entry| entry["source"] == "skills-dir"))
    };
    [
        ("disableAllHooks", managed.iter().any(|file| file["disableAllHooks"] == true)),
        (
            "allowManagedHooksOnly",
            !is_approved && managed.iter().any(|file| file["allowManagedHooksOnly"] == true),
        ),
        ("enabledPlugins", is_disabled),
        ("strictPluginOnlyCustomization", is_plugins_only && marketplace_copy.is_none()),
        ("strictKnownMarketplaces", lists("strictKnownMarketplaces").any(|is_named| !is_named)),
        ("blockedMarketplaces", lists("blockedMarketplaces").any(|is_named| is_named)),
    ]
    .into_iter()
    .filter(|(_, applies)| *applies)
    .map(|(key, _)| Problem {
        what: format!("your organisation's managed setting `{key}` keeps summa's plugin from running"),
        fix: "ask its administrator to allow the plugin".into(),
    })
    .collect()
}

/// The version that wrote the newest transcript. That is the one in use, which need not be the one on `PATH`.
fn last_version() -> Option<Value> {
    use std::io::{Read, Seek, SeekFrom};
    const END_BYTES: u64 = 1 << 20;
    let transcripts = entries(&config_folder()?.join("projects")).flat_map(|project| entries(&project));
    let dated = transcripts.filter(|path| has_ending(path, "jsonl")).filter_map(|path| {
        let file = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
        Some((file.modified().ok()?, file.len(), path))
    });
    let (_, length, newest) = dated.max()?;
    let (mut file, mut end) = (std::fs::File::open(newest).ok()?, Vec::new());
    file.seek(SeekFrom::Start(length.saturating_sub(END_BYTES))).ok()?;
    file.read_to_end(&mut end).ok()?;
    end.rsplit(|byte| *byte == b'\n').find_map(|row| {
        json::parse(row)?.get("version").filter(|version| super::version(version).is_some()).cloned()
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|found| found == ending)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_policy_is_named_unless_it_lets_the_plugin_through() {
        let named = |managed: Value, copy| policies(&[managed], copy).pop().map(|problem| problem.what);
        let hooks_only = json!({"allowManagedHooksOnly": true, "enabledPlugins": {"summa@ours": true}});
        assert!(named(hooks_only.clone(), None).unwrap().contains("allowManagedHooksOnly"));
        assert_eq!(named(hooks_only, Some("summa@ours")), None);
        assert!(named(json!({"strictKnownMarketplaces": []}), None).unwrap().contains("strictKnown"));
        assert_eq!(named(json!({"strictKnownMarketplaces": [{"source": "skills-dir"}]}), None), None);
        let disabled = json!({"enabledPlugins": {"summa@theirs": false}});
        assert!(named(disabled.clone(), None).unwrap().contains("enabledPlugins"));
        assert_eq!(named(disabled, Some("summa@ours")), None);
        let plugins_only = json!({"strictPluginOnlyCustomization": ["agents"]});
        assert!(named(plugins_only.clone(), None).unwrap().contains("strictPluginOnly"));
        assert_eq!(named(plugins_only, Some("summa@ours")), None);
        assert_eq!(named(json!({"model": "opus"}), None), None);
    }
}
