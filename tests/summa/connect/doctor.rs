use std::fs;

use serde_json::{Value, json};

use super::{CONNECT, home_with, plugin};
use crate::harness::Home;

/// The report of a `doctor` that must have found a fault.
#[track_caller]
fn fault(home: &Home) -> String {
    let outcome = home.run(&["doctor", "--json"]);
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!((outcome.code, &report["ok"]), (Some(1), &json!(false)), "{report}");
    report.to_string()
}

#[test]
fn it_shows_the_round_trip_capture_backlog_and_errors_and_stores_nothing() {
    let home = home_with("{}");
    home.run(CONNECT).ok();
    let chat = home.chat("live");
    chat.user("Hello.");
    chat.stop();
    chat.append("{\"type\":\"mode\"}\n");
    home.feed(&["hook", "claude-code"], "nonsense");

    let report = &home.json(&["doctor"])["hosts"][0];
    assert_eq!((&report["round_trip"], &report["backlog_bytes"]), (&json!(true), &json!(16)));
    assert!(report["last_capture"].is_string());
    assert_eq!(report["last_error"]["reason"], "the hook's input is not a JSON object");
    assert_eq!(home.json(&["list", "--all-projects"])["conversations"].as_array().unwrap().len(), 1);

    for _ in 0..3 {
        home.feed(&["hook", "claude-code"], "nonsense");
    }
    assert!(fault(&home).contains("keep failing"));
}

#[test]
fn it_names_each_fault_with_its_fix() {
    let home = home_with("{}");
    home.run(CONNECT).ok();
    home.write(plugin(&home).join("hooks/hooks.json"), "{}");
    assert!(fault(&home).contains("summa connect claude-code"));
    home.run(CONNECT).ok();

    for (config, named) in [("disable = true", "turned off"), ("max_chars = \"many\"", "max_chars")] {
        home.write(home.data.join("config.toml"), config);
        assert!(fault(&home).contains(named));
    }
    home.write(home.data.join("config.toml"), "");
    assert_eq!(home.json(&["doctor"])["ok"], true);

    fs::remove_dir_all(home.data.join("bin")).unwrap();
    assert!(fault(&home).contains("the round trip failed"));
}

#[cfg(unix)]
#[test]
fn it_notices_that_hosts_call_another_version() {
    let home = home_with("{}");
    home.run(CONNECT).ok();
    home.write(home.data.join("bin/summa"), "#!/bin/sh\necho summa 0.0.1\n");
    assert!(fault(&home).contains("another build (summa 0.0.1)"));
}

#[test]
fn it_names_a_field_that_a_plugins_event_lacks() {
    let home = Home::new();
    let text = json!([{"type": "text", "text": "ok"}]);
    let pi_result = |content: &Value| json!({"event": "tool_result", "toolName": "bash", "toolCallId": "c", "input": {}, "content": content});
    for (host, mut event, field) in [
        ("pi", json!({"event": "start", "cause": "resume"}), "reason"),
        ("pi", pi_result(&json!([{"type": "text", "body": "ok"}])), "text"),
        ("pi", json!({"event": "takeover", "entries": [{"id": "1", "speaker": "user"}]}), "role"),
        ("dsh", json!({"event": "tool_done", "tool": "bash", "args": {}, "content": text}), "arguments"),
        ("dsh", json!({"event": "takeover", "nodes": [{"type": "user/message", "size": 9}]}), "tokens"),
        ("hermes", json!({"event": "takeover", "messages": [{"speaker": "user"}]}), "role"),
        ("opencode", json!({"event": "before_write", "file": "a"}), "path"),
    ] {
        (event["session"], event["cwd"]) = (json!("s"), json!(home.project));
        home.feed(&["hook", host], event.to_string());
        let report: Value = serde_json::from_str(&home.run(&["doctor", "--json"]).stdout).unwrap();
        let own = report["hosts"].as_array().unwrap().iter().find(|own| own["host"] == host).unwrap();
        assert!(own["last_error"].to_string().contains(&format!("has no field `{field}`")), "{event}: {own}");
    }
}

#[test]
fn it_names_the_rows_that_were_not_understood_and_no_takeover_that_was_never_on() {
    let home = home_with("{}");
    home.run(CONNECT).ok();
    let chat = home.chat("live");
    chat.user("Hello.");
    chat.append("{\"type\":\"hologram\",\"text\":\"private\"}\n{\"type\":\"private words\"}\n");
    chat.stop();
    home.hook(
        "claude-code",
        &json!({"event": "takeover", "session": "live", "cwd": home.project, "messages": []}),
    );
    let said = home.run(&["doctor"]).ok();
    assert!(said.contains("not understood: 2 rows; lately hologram (1), no type (1)"), "{said}");
    assert!(!said.contains("private") && !said.contains("takeover"), "{said}");
}

#[cfg(unix)]
#[test]
fn connecting_again_mends_a_program_that_cannot_run() {
    let home = home_with("{}");
    home.run(CONNECT).ok();
    fs::set_permissions(home.data.join("bin/summa"), std::os::unix::fs::PermissionsExt::from_mode(0o600))
        .unwrap();
    assert!(fault(&home).contains("the round trip failed"));
    home.run(CONNECT).ok();
    assert_eq!(home.json(&["doctor"])["ok"], true);
}

#[test]
fn it_says_when_a_host_is_newer_than_the_tested_one() {
    let home = home_with("{}");
    home.run(CONNECT).ok();
    let chat = home.chat("live");
    for (version, is_newer) in [("2.0.999", false), ("2.10.0", true)] {
        chat.row(
            json!({"type": "user", "version": version, "message": {"role": "user", "content": "Hello."}}),
        );
        chat.stop();
        assert_eq!(home.json(&["doctor"])["hosts"][0]["version"]["found"], version);
        assert_eq!(home.run(&["doctor"]).ok().contains("newer than the tested one"), is_newer);
    }
}

#[test]
fn connect_claims_no_success_where_the_host_would_not_run_summa() {
    let dsh = "- insert:\n    - id: summa\n      name: PLUGIN\n- id: summa\n  disabled: true\n";
    for (host, file, text, named) in [
        ("claude-code", ".claude/settings.json", r#"{"disableAllHooks": true}"#, "disableAllHooks"),
        ("codex", ".codex/config.toml", "[features]\ncodex_hooks = false\n", "codex_hooks"),
        ("pi", ".pi/agent/settings.json", r#"{"extensions": ["-extensions/summa.js"]}"#, "pi config"),
        ("pi", ".pi/agent/settings.json", r#"{"extensions": ["!*.js"]}"#, "!*.js"),
        ("hermes", "managed/config.yaml", "plugins:\n  enabled: [audit]\n", "administrator"),
        ("dsh", ".dsh/cordis.patch.yml", dsh, "disabled: true"),
    ] {
        let home = Home::new();
        let plugin = json!(home.data.join("plugins").join("dsh").join("plugin.mjs")).to_string();
        home.write(home.root.join(file), text.replace("PLUGIN", &plugin));
        let run = |arguments: &[&str]| {
            let mut command = home.command(arguments);
            crate::harness::finish(command.env("HERMES_MANAGED_DIR", home.root.join("managed")), b"")
        };
        for arguments in [&["connect", host, "--yes"][..], &["setup", "--yes"], &["doctor"]] {
            let said = run(arguments);
            assert!(said.code == Some(1) && said.stdout.contains(named), "{arguments:?}: {}", said.stdout);
        }
        fs::remove_file(home.root.join(file)).unwrap();
        assert!(run(&["connect", host, "--yes"]).ok().contains("is connected"));
    }
}
