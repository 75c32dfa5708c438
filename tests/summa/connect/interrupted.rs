//! `connect` and `disconnect`, stopped at each of their steps.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use crate::harness::{Home, finish};

const HOSTS: [(&str, &str, &str); 5] = [
    ("claude-code", ".claude/settings.json", "{ \"autoCompactWindow\": 200000 }\n"),
    ("codex", ".codex/config.toml", "model = \"mine\"\n"),
    ("hermes", ".hermes/config.yaml", "model: mine\n"),
    ("pi", ".pi/agent/settings.json", "{}\n"),
    ("dsh", ".dsh/cordis.patch.yml", "- {id: mine}\n"),
];

/// Every file and folder in the home, but for summa's own data and the project.
fn host_files(home: &Home) -> BTreeMap<PathBuf, Option<String>> {
    let walk = ignore::WalkBuilder::new(&home.root)
        .standard_filters(false)
        .build()
        .map(|entry| entry.unwrap().into_path());
    let outside = walk.filter(|path| !path.starts_with(&home.data) && !path.starts_with(&home.project));
    outside.map(|path| (path.clone(), fs::read_to_string(path).ok())).collect()
}

#[test]
fn after_a_stop_at_any_step_either_command_gives_the_right_files() {
    for (host, settings, content) in HOSTS {
        let home = Home::new();
        home.write(home.root.join(settings), content);
        home.set("takeover.enabled", "true");
        let files_after = |command| {
            home.run(&[command, host, "--yes"]).ok();
            host_files(&home)
        };
        let original = host_files(&home);
        let wanted = BTreeMap::from([("connect", files_after("connect")), ("disconnect", original)]);
        let mut stops = 0;
        for (stopped, opposite) in [("connect", "disconnect"), ("disconnect", "connect")] {
            let steps = (0..).map(|number| format!("step-{number}"));
            'points: for point in ["journal".to_owned(), "ledger".to_owned()].into_iter().chain(steps) {
                for (how, next) in
                    [("crash", stopped), ("crash", opposite), ("error", stopped), ("error", opposite)]
                {
                    assert_eq!(files_after(opposite), wanted[opposite]);
                    let mut command = home.command(&[stopped, host, "--yes"]);
                    if finish(command.env("SUMMA_FAILPOINT", format!("connect.{point}:{how}")), b"").code
                        == Some(0)
                    {
                        // A disconnect goes on without its journal. Any other success means that the steps have run out.
                        assert_eq!(host_files(&home), wanted[stopped], "{host}: {stopped}, {how} at {point}");
                        if point.starts_with("step") {
                            break 'points;
                        }
                        continue;
                    }
                    stops += 1;
                    assert_eq!(
                        files_after(next),
                        wanted[next],
                        "{host}: {stopped}, {how} at {point}, {next}"
                    );
                }
            }
        }
        assert!(stops >= 20, "{host} was stopped only {stops} times");
    }
}

#[test]
fn a_setup_that_was_stopped_is_completed_by_the_next() {
    let home = Home::new();
    for (_, settings, content) in &HOSTS[..2] {
        home.write(home.root.join(settings), content);
    }
    home.run(&["setup", "--yes"]).ok();
    let wanted = host_files(&home);
    for point in ["journal", "step-0", "step-1", "ledger"] {
        for (host, ..) in &HOSTS[..2] {
            home.run(&["disconnect", host, "--yes"]).ok();
        }
        let mut setup = home.command(&["setup", "--yes"]);
        assert_eq!(
            finish(setup.env("SUMMA_FAILPOINT", format!("connect.{point}:crash")), b"").code,
            Some(137)
        );
        home.run(&["setup", "--yes"]).ok();
        assert_eq!(host_files(&home), wanted, "{point}");
    }
}

#[test]
fn a_file_that_the_user_changed_after_the_stop_keeps_the_change() {
    let home = Home::new();
    let settings = home.write(home.root.join(".claude/settings.json"), "{}");
    let mut command = home.command(&["connect", "claude-code", "--yes"]);
    assert_ne!(finish(command.env("SUMMA_FAILPOINT", "connect.step-1:crash"), b"").code, Some(0));
    fs::write(&settings, "{\"theme\": \"dark\"}").unwrap();
    home.run(&["connect", "claude-code", "--yes"]).ok();
    assert!(fs::read_to_string(&settings).unwrap().contains("summa__search"));
    home.run(&["disconnect", "claude-code", "--yes"]).ok();
    let left: serde_json::Value = serde_json::from_str(&fs::read_to_string(&settings).unwrap()).unwrap();
    assert_eq!(left, serde_json::json!({"theme": "dark"}));
}

#[test]
fn a_key_in_the_settings_can_be_erased_after_a_stop() {
    for next in ["connect", "disconnect"] {
        let home = Home::new();
        let settings = home.write(home.root.join(".claude/settings.json"), r#"{"env": {"KEY": "zqxwvk"}}"#);
        let original = host_files(&home);
        let mut command = home.command(&["connect", "claude-code", "--yes"]);
        assert_ne!(finish(command.env("SUMMA_FAILPOINT", "connect.step-1:crash"), b"").code, Some(0));
        assert_eq!(home.json(&["forget", "--containing", "zqxwvk", "--yes"])["files"], 2);
        fs::remove_dir_all(home.data.join("bin")).unwrap();
        crate::erasure::traces::assert_gone(&home, "zqxwvk");
        home.run(&[next, "claude-code", "--yes"]).ok();
        assert_eq!(fs::read_to_string(&settings).unwrap().contains("summa__search"), next == "connect");
        home.run(&["disconnect", "claude-code", "--yes"]).ok();
        assert!(host_files(&home).keys().eq(original.keys()), "{next}");
    }
}

#[test]
fn a_half_written_journal_goes_with_the_next_change() {
    let home = Home::new();
    let left =
        ["connections", "connections/backups"].map(|folder| home.data.join(folder).join(".summa-x.tmp"));
    left.iter().for_each(|path| drop(home.write(path, "{")));
    home.run(&["connect", "pi", "--yes"]).ok();
    assert!(left.iter().all(|path| !path.exists()));
}
