//! The plugin's events.

use serde_json::{Value, json};

use super::OpenCode;
use crate::harness::{doc_id, finish, lines, text};

fn result(tool: &str, input: Value, texts: &[&str]) -> Value {
    json!({"tool": tool, "id": format!("call_{tool}"), "input": input, "texts": texts})
}

#[test]
fn a_failed_command_is_stored_whole_and_keeps_its_status() {
    let (host, whole) = (OpenCode::new(), lines("step", 3000));
    let file = host.home.write("sh_1.out", &whole);
    let end = format!(
        "{}\n\n[showing lines 1-2 of 3; full output saved to {}]",
        lines("step", 200),
        file.display()
    );
    let mut event = result("shell", json!({"command": "make"}), &[&end, "Exited with code 2"]);
    // Unless OpenCode says that it cut the output, the notice is the command's own text.
    for (truncated, stored) in [(true, &whole), (false, &end)] {
        (event["exit"], event["truncated"]) = (json!(2), json!(truncated));
        let preview = text(&host.tell("main", "tool_result", event.clone())["replacement"]);
        assert!(preview.ends_with("\nExited with code 2") && preview.len() < 4300, "{preview}");
        assert_eq!(host.home.run(&["read", &doc_id(&preview), "--all"]).ok().trim_end(), stored.trim_end());
    }
}

#[test]
fn a_file_with_a_line_that_opencode_cut_is_stored_whole() {
    let host = OpenCode::new();
    let whole = format!("{}\n{}", "x".repeat(2500), lines("step", 500));
    let cut =
        whole.replace(&"x".repeat(2500), &format!("{}... (line truncated to 2000 chars)", "x".repeat(2000)));
    let mut event = result("read", json!({"path": host.home.write("wide.txt", &whole)}), &[&cut]);
    (event["file_text"], event["truncated"]) = (json!(cut), json!(false));
    let preview = text(&host.tell("main", "tool_result", event)["replacement"]);
    assert_eq!(host.home.run(&["read", &doc_id(&preview), "--all"]).ok(), whole);
}

#[test]
fn instructions_and_unknown_tools_stay_whole() {
    let (host, long) = (OpenCode::new(), lines("rule", 400));
    for tool in ["skill", "subagent", "another_plugins_tool", "read"] {
        assert_eq!(
            host.tell("main", "tool_result", result(tool, json!({"path": "a"}), &[&long])),
            Value::Null
        );
    }
    assert!(
        host.tell("main", "tool_result", result("execute", json!({}), &[&long]))["replacement"].is_string()
    );
}

#[test]
fn a_renamed_field_is_named_and_changes_nothing() {
    let host = OpenCode::new();
    let event = json!({"event": "tool_result", "session": "main", "cwd": host.home.project, "tool": "shell", "id": "c"});
    let outcome = host.home.feed(&["hook", "opencode"], event.to_string());
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(0), ""));
    assert!(outcome.stderr.contains("has no field `texts`"), "{outcome:?}");
}

#[test]
fn the_hook_finds_the_database_as_opencode_does() {
    for (channel, variable, name) in [("pr/7", "", "opencode-pr-7.db"), ("latest", "work.db", "work.db")] {
        let host = OpenCode::new();
        host.turn("main", "A", "a");
        host.sql(&format!(
            "VACUUM INTO '{}'; DELETE FROM session_message",
            host.path.with_file_name(name).display()
        ));
        let event =
            json!({"event": "turn_end", "session": "main", "cwd": host.home.project, "channel": channel});
        let mut hook = host.home.command(&["hook", "opencode"]);
        finish(hook.env("OPENCODE_DB", variable), event.to_string().as_bytes()).ok();
        assert_eq!(host.texts("main"), ["A", "a"]);
    }
}
