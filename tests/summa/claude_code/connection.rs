//! The host's threshold for the fold, and what `doctor` finds in the way of summa.

use std::fs;

use serde_json::{Value, json};

use crate::harness::Home;

#[test]
fn the_fold_lowers_the_hosts_threshold_and_gives_the_users_back() {
    for (users, with_fold) in [(None, 153_000), (Some(400_000), 153_000), (Some(110_000), 110_000)] {
        let home = Home::new();
        let settings = users.map_or(json!({}), |window| json!({"autoCompactWindow": window}));
        let file = home.write(home.root.join(".claude/settings.json"), settings.to_string());
        let window = || {
            serde_json::from_slice::<Value>(&fs::read(&file).unwrap()).unwrap()["autoCompactWindow"].as_u64()
        };
        home.run(&["connect", "claude-code", "--yes"]).ok();
        home.set("fold.enabled", "true");
        assert_eq!(window(), Some(with_fold));
        home.set("takeover.threshold", "70000");
        home.set("takeover.enabled", "true");
        assert_eq!(window(), Some(103_000));
        home.set("takeover.enabled", "false");
        assert_eq!(window(), Some(with_fold));
        home.set("fold.enabled", "false");
        assert_eq!(window(), users);
    }
}

#[test]
fn doctor_names_a_host_that_is_too_old_to_fold() {
    let home = Home::new();
    home.run(&["connect", "claude-code", "--yes"]).ok();
    let chat = home.chat("s");
    let say_in = |version: &str| chat.row(json!({"type": "user", "version": version}));
    let is_named = || home.run(&["doctor"]).stdout.contains("too old to fold");
    say_in("2.1.346");
    assert!(!is_named());
    home.set("fold.enabled", "true");
    assert!(is_named());
    say_in("2.1.347");
    assert!(!is_named());
}

#[test]
fn doctor_names_a_project_that_turns_summa_off() {
    let home = Home::new();
    home.run(&["connect", "claude-code", "--yes"]).ok();
    home.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    assert!(home.run(&["doctor"]).stdout.contains("turns summa off in this project"));
    home.write(".claude/settings.local.json", r#"{"disableAllHooks": false}"#);
    home.run(&["doctor"]).ok();
}

#[test]
fn doctor_names_a_list_that_blocks_the_tools() {
    let home = Home::new();
    home.run(&["connect", "claude-code", "--yes"]).ok();
    let read = |name: &str| -> Value {
        serde_json::from_slice(&fs::read(home.root.join(".claude").join(name)).unwrap()).unwrap()
    };
    let (settings, servers) = (read("settings.json"), read("skills/summa/.mcp.json"));
    let command = json!({"serverCommand": [servers["mcpServers"]["summa"]["command"], "mcp"]});
    for (list, entry, blocks) in [
        ("deniedMcpServers", json!({"serverName": "plugin:summa:summa"}), true),
        ("deniedMcpServers", json!({"serverName": "summa"}), false),
        ("deniedMcpServers", command.clone(), true),
        ("allowedMcpServers", json!({"serverName": "summa"}), true),
        ("allowedMcpServers", command, false),
    ] {
        let mut changed = settings.clone();
        changed[list] = json!([entry]);
        home.write(home.root.join(".claude/settings.json"), changed.to_string());
        assert_eq!(home.run(&["doctor"]).stdout.contains(&format!("`{list}` blocks")), blocks, "{changed}");
    }
}
