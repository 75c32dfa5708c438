//! The manual against the binary and the source tree.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::harness::{Home, text};

fn page(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(name)).unwrap()
}

/// The cells of the first table under a heading, without their backticks.
fn table(page: &str, heading: &str) -> Vec<Vec<String>> {
    let lines = page.lines().skip_while(|line| *line != heading).skip_while(|line| !line.starts_with('|'));
    let rows = lines.take_while(|line| line.starts_with('|')).skip(2);
    rows.map(|row| row.split('|').skip(1).map(|cell| cell.trim().replace('`', "")).collect()).collect()
}

fn first_word(line: &str) -> &str {
    line.split_whitespace().next().unwrap()
}

#[test]
fn the_reference_has_every_command_and_flag() {
    let home = Home::new();
    let rows = table(&page("reference.md"), "## Commands");
    let help = home.run(&["--help"]).ok();
    let listed = help.lines().take_while(|line| *line != "Options:").filter(|line| line.starts_with("  "));
    let commands: BTreeSet<_> = listed
        .filter(|line| !line.starts_with("   "))
        .map(first_word)
        .filter(|name| *name != "help")
        .collect();
    assert_eq!(rows.iter().map(|row| first_word(&row[0])).collect::<BTreeSet<_>>(), commands);
    for row in &rows {
        let help = home.run(&["help", first_word(&row[0])]).ok();
        let declared = help.lines().filter(|line| line.starts_with("  -") || line.starts_with("      --"));
        let flags = declared.filter_map(|line| line.split_whitespace().find(|word| word.starts_with("--")));
        assert_eq!(
            flags.filter(|flag| *flag != "--help").collect::<BTreeSet<_>>(),
            row[1].split_whitespace().collect(),
            "{}",
            row[0]
        );
    }
}

#[test]
fn the_reference_has_every_tool_and_argument() {
    let home = Home::new();
    home.set("summary.writer", "agent");
    let tools: Value = serde_json::from_str(&home.run(&["tool", "--list"]).ok()).unwrap();
    let described = tools.as_array().unwrap().iter().map(|tool| {
        let schema = &tool["parameters"];
        let is_required =
            |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&name.into()));
        let names = schema["properties"].as_object().unwrap().keys();
        let names: Vec<_> =
            names.map(|name| if is_required(name) { format!("{name}*") } else { name.clone() }).collect();
        vec![text(&tool["name"]), names.join(" ")]
    });
    let documented = table(&page("reference.md"), "## Agent tools").into_iter().map(|row| row[..2].to_vec());
    assert_eq!(documented.collect::<Vec<_>>(), described.collect::<Vec<_>>());
}

#[test]
fn the_reference_has_every_setting_with_its_default_and_variable() {
    let home = Home::new();
    let rows = table(&page("reference.md"), "## Settings");
    let keys = home.json(&["config", "list"]).as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let general = keys.into_iter().filter(|key| !key.starts_with("hosts.") || key.starts_with("hosts.pi."));
    assert_eq!(
        rows.iter().map(|row| row[0].replace("<host>", "pi")).collect::<BTreeSet<_>>(),
        general.collect()
    );
    for row in &rows {
        let key = row[0].replace("<host>", "pi");
        assert_eq!(home.run(&["config", "get", &key]).ok().trim(), row[1], "{key}");
        if !row[2].is_empty() {
            let outcome =
                crate::harness::finish(home.command(&["config", "get", &key]).env(&row[2], "wrong"), b"");
            assert!(outcome.error().contains(&row[2]));
        }
    }
}

#[test]
fn imports_run_downward_and_only_hosts_names_a_host() {
    let layers: Vec<Vec<String>> = (table(&page("architecture.md"), "## Layout").iter())
        .map(|row| row[0].split(", ").map(|folder| folder.replace("src/", "")).collect())
        .collect();
    let layer =
        |module: &str| layers.iter().position(|names| names.iter().any(|name| name == module)).unwrap();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut waiting: Vec<_> =
        source.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    while let Some(path) = waiting.pop() {
        waiting.extend(path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()));
        let own = path.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap();
        let code = std::fs::read_to_string(&path).unwrap_or_default();
        for rest in code.split("crate::").skip(1) {
            let names = rest
                .strip_prefix('{')
                .map_or(rest.split(|c: char| !c.is_alphanumeric() && c != '_').next(), |list| {
                    list.split('}').next()
                });
            for used in names.unwrap().split(',').map(|name| name.trim().split("::").next().unwrap()) {
                assert!(used == own || layer(used) > layer(own), "{} imports {used}", path.display());
            }
        }
        let goes_past_operations = ["crate::projections", "crate::log", "snapshot.catalog", "snapshot.log"];
        for inner in goes_past_operations.into_iter().filter(|_| own == "console") {
            assert!(!code.contains(inner), "{} uses {inner}, and not an operation", path.display());
        }
        let is_system_specific =
            ["cfg(unix)", "cfg(windows)", ".sync_all(", "fs::canonicalize(", "fs::rename("]
                .iter()
                .any(|sign| code.contains(sign));
        assert!(own == "platform" || !is_system_specific, "{} has platform code", path.display());
        let spelled = format!("-{}-", code.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-"));
        for host in summa::hosts::HOSTS.into_iter().filter(|_| own != "hosts") {
            for name in host.profile().aliases.iter().chain([&host.name()]) {
                assert!(!spelled.contains(&format!("-{name}-")), "{} names {name}", path.display());
            }
        }
    }
}
