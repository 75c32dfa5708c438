//! Connecting and its undoing, with Claude Code as the example.

mod doctor;
mod interrupted;
mod setup;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::Home;

const CONNECT: &[&str] = &["connect", "claude-code", "--yes"];
const DISCONNECT: &[&str] = &["disconnect", "claude-code", "--yes"];

fn settings_path(home: &Home) -> PathBuf {
    home.root.join(".claude/settings.json")
}

fn plugin(home: &Home) -> PathBuf {
    home.root.join(".claude/skills/summa")
}

fn settings_text(home: &Home) -> String {
    fs::read_to_string(settings_path(home)).unwrap()
}

fn settings(home: &Home) -> Value {
    serde_json::from_str(&settings_text(home)).unwrap()
}

fn home_with(settings: &str) -> Home {
    let home = Home::new();
    home.write(settings_path(&home), settings);
    home
}

#[test]
fn settings_come_back_byte_for_byte() {
    let odd =
        "\u{feff}{\r\n\t// mine\r\n\t\"permissions\": {\"allow\": []},\r\n\t\"autoCompactWindow\": 2e5,\r\n}";
    for original in [odd, "{}", ""] {
        let home = home_with(original);
        assert!(home.run(CONNECT).ok().contains("+"));
        home.set("takeover.enabled", "true");
        let connected = settings_text(&home);
        assert!(connected.contains("summa__lcm_find") && connected.contains("333000"), "{connected}");
        assert_eq!(connected.contains("// mine"), original == odd);
        assert!(!connected.contains("forget") && !connected.contains("purge"));

        assert!(home.run(CONNECT).ok().contains("nothing to change"));
        assert_eq!(settings_text(&home), connected);
        home.run(DISCONNECT).ok();
        assert_eq!(settings_text(&home), original);
        assert!(!home.root.join(".claude/skills").exists());
    }
}

#[test]
fn what_the_user_changed_meanwhile_stays() {
    let own_rule = "mcp__plugin_summa_summa__read";
    let home =
        home_with(&json!({"permissions": {"allow": [own_rule]}, "autoCompactWindow": 150_000}).to_string());
    home.run(CONNECT).ok();
    home.set("takeover.enabled", "true");
    let mut edited = settings(&home);
    edited["model"] = "opus".into();
    home.write(settings_path(&home), edited.to_string());
    home.set("takeover.threshold", "500000");
    assert_eq!(settings(&home)["autoCompactWindow"], 533_000);
    home.set("takeover.enabled", "false");
    assert_eq!(settings(&home)["autoCompactWindow"], 150_000);

    home.set("takeover.enabled", "true");
    home.write(settings_path(&home), settings_text(&home).replace("533000", "700000"));
    home.run(DISCONNECT).ok();
    let expected =
        json!({"permissions": {"allow": [own_rule]}, "autoCompactWindow": 700_000, "model": "opus"});
    assert_eq!(settings(&home), expected);
}

#[test]
fn nothing_changes_without_consent() {
    let home = home_with(
        "{\n  \"env\": {},\n  \"key\": \"sk-ant-KEY\"\n}".replace("KEY", &"api03-aB3x".repeat(6)).as_str(),
    );
    let before = settings_text(&home);
    let shown = home.run(&["connect", "claude-code", "--dry-run"]).ok();
    assert!(
        shown.contains("summa__search") && shown.contains("\"key\"") && !shown.contains("aB3xapi03"),
        "{shown}"
    );
    for command in [&CONNECT[..2], &["setup"]] {
        assert!(home.run(command).error().contains("--yes"));
    }
    assert_eq!(settings_text(&home), before);
    assert!(!plugin(&home).exists() && !home.data.exists());
}

#[test]
fn a_declined_offer_stays_declined() {
    let home = home_with("{}");
    assert!(home.run(&[CONNECT, &["--with", "rules"]].concat()).error().contains("allow-rules"));
    home.run(&[CONNECT, &["--without", "allow-rules"]].concat()).ok();
    home.run(&["setup", "--yes"]).ok();
    assert_eq!(settings_text(&home), "{}");
    assert!(plugin(&home).exists());
}

#[test]
fn what_cannot_be_understood_is_left_alone() {
    for broken in ["{\"model\": ", "[]", "{\"permissions\": []}", "{\"a\": 1 \"b\": 2}"] {
        let home = home_with(broken);
        assert!(home.run(CONNECT).error().contains("settings.json"));
        assert_eq!(settings_text(&home), broken);
        assert!(!plugin(&home).exists());
    }
    let home = Home::new();
    let own_skill = home.write(plugin(&home).join("SKILL.md"), "Add up numbers.");
    assert!(home.run(CONNECT).error().contains("not summa's plugin"));
    home.run(DISCONNECT).ok();
    assert!(own_skill.exists());
}

#[test]
fn a_failed_step_undoes_the_earlier_ones() {
    let home = home_with("{}");
    home.run(&[CONNECT, &["--without", "allow-rules"]].concat()).ok();
    let mcp = home.write(plugin(&home).join(".mcp.json"), "older");
    fs::remove_dir_all(plugin(&home).join("hooks")).unwrap();
    home.write(plugin(&home).join("hooks"), "a file in the way");
    assert!(home.run(&[CONNECT, &["--with", "allow-rules"]].concat()).error().contains("cannot write"));
    assert_eq!((fs::read_to_string(mcp).unwrap().as_str(), settings_text(&home).as_str()), ("older", "{}"));
}

#[cfg(unix)]
#[test]
fn a_linked_settings_file_stays_a_link() {
    let home = home_with("");
    let real = home.write(home.root.join("dotfiles/claude.json"), "{}\n");
    fs::remove_file(settings_path(&home)).unwrap();
    std::os::unix::fs::symlink(&real, settings_path(&home)).unwrap();
    home.run(CONNECT).ok();
    assert!(fs::read_to_string(&real).unwrap().contains("summa__search"));
    home.run(DISCONNECT).ok();
    assert!(settings_path(&home).is_symlink());
    assert_eq!(settings_text(&home), "{}\n");
}

#[test]
fn other_installs_are_not_doubled() {
    let hook = |command: &str| json!({"type": "command", "command": command});
    let by_hand = hook("~/bin/summa hook claude-code");
    let hooks =
        json!({"Stop": [{"hooks": [by_hand, hook("say done")]}], "SessionEnd": [{"hooks": [by_hand]}]});
    let home = home_with(&json!({"hooks": hooks, "enabledPlugins": {"summa@summa": true}}).to_string());
    assert!(home.run(&["doctor"]).stdout.contains("run twice"));
    home.run(CONNECT).ok();
    assert_eq!(settings(&home)["hooks"], json!({"Stop": [{"hooks": [hook("say done")]}]}));
    assert!(!plugin(&home).exists());
    assert!(home.run(DISCONNECT).ok().contains("claude plugin uninstall summa@summa"));
}

#[test]
fn another_archives_settings_do_not_reach_the_host() {
    let home = home_with("{}");
    home.run(CONNECT).ok();
    let connected = settings_text(&home);
    let mut command = home.command(&["config", "set", "takeover.enabled", "true"]);
    crate::harness::finish(command.env("SUMMA_DIR", home.root.join("other")), b"").ok();
    assert_eq!(settings_text(&home), connected);
}

#[test]
fn a_deleted_data_folder_does_not_strand_the_rules() {
    let home = home_with("{\"model\": \"opus\"}");
    home.run(CONNECT).ok();
    fs::remove_dir_all(&home.data).unwrap();
    home.run(DISCONNECT).ok();
    assert_eq!(settings(&home), json!({"model": "opus"}));
    assert!(!plugin(&home).exists());
}

#[test]
fn a_reader_that_closes_the_pipe_does_not_stop_a_change() {
    let home = home_with("{}");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(home.command(CONNECT).stdout(writer).status().unwrap().success());
    assert!(settings_text(&home).contains("summa__lcm_find"));
}
