//! Every message of a log is shown once, in every format.

use serde_json::{Value, json};

use super::{blocks, event, frames, header, hook, message, user, write_log};
use crate::harness::Home;

const V4: &str = "session.v4.jsonl.zstd";

fn call() -> Value {
    let call = json!({"type": "tool-call", "id": "c1", "name": "bash", "arguments": r#"{"command":"make"}"#});
    event("assistant/message", json!({"message": {"id": "m-call", "content": [call]}}))
}

fn result(text: &str) -> Value {
    event("tool/result", json!({"message": {"id": "m-result", "toolCallId": "c1", "content": blocks(text)}}))
}

/// Each shown record as `kind: text`, after an import that a second one adds nothing to.
#[track_caller]
fn imported(home: &Home, session: &str) -> Vec<String> {
    assert_eq!(home.json(&["import"])["failed"], json!([]));
    assert_eq!(home.json(&["import"])["records"], 0);
    home.shown(session).into_iter().map(|(kind, text)| format!("{kind}: {text}")).collect()
}

#[test]
fn pruning_compaction_and_forks_repeat_nothing() {
    let home = Home::new();
    let mut pruned = result("ok, pruned");
    pruned["surfaceOp"] = json!({"op": "replace"});
    let history = [
        event(
            "command/run",
            json!({"commandId": "k", "name": "goal", "args": " Ship.", "source": {"kind": "user"}}),
        ),
        user("m1", "Build."),
        message("m2", json!({"kind": "plugin:summa"}), "[summa] State."),
        call(),
        result("ok"),
        pruned,
        event("compaction/summary", json!({"compactionId": "x", "summary": blocks("So far.")})),
        message("m3", json!({"kind": "compact-checkpoint", "compactionId": "x"}), "<wrapped>So far."),
    ];
    let log = |header, own| frames(&[&[header], &history[..], &[own]].concat());
    write_log(&home, "main", V4, &log(header(&home, "main", 4), event("hologram/shown", json!({}))));
    assert_eq!(home.json(&["import"])["not_understood"], 1);
    for (id, origin) in [("fork", Value::Null), ("helper", json!("subagent"))] {
        let mut child = header(&home, id, 4);
        (child["parentSession"], child["origin"]) = (json!("main"), origin);
        write_log(&home, id, V4, &log(child, user(id, "Build.")));
    }

    assert_eq!(
        imported(&home, "main")[..6],
        [
            "user: /goal Ship.",
            "user: Build.",
            "system: [summa] State.",
            "tool_call: bash\ncommand: make",
            "tool_result: ok",
            "summary: So far."
        ]
    );
    assert_eq!(imported(&home, "fork"), ["user: Build."]);
    assert_eq!(imported(&home, "helper").len(), 1);
    assert_eq!(home.json(&["list"])["conversations"].as_array().unwrap().len(), 2);
}

#[test]
fn a_migrated_log_continues_its_conversation() {
    let home = Home::new();
    let old_result = json!({"id": "m-result", "content": [{"type": "tool-result", "toolCallId": "c1", "content": blocks("ok")}]});
    let old = [
        header(&home, "main", 0),
        user("m1", "Build."),
        call(),
        event("tool/result", json!({"message": old_result})),
    ];
    write_log(&home, "main", "session.jsonl.zstd", &frames(&old));
    let before = imported(&home, "main");
    assert_eq!(before[2], "tool_result: ok");

    let new = [header(&home, "main", 4), user("m1", "Build."), call(), result("ok"), user("m2", "Again.")];
    write_log(&home, "main", V4, &frames(&new));
    assert_eq!(home.json(&["import"])["records"], 1);
    assert_eq!(imported(&home, "main"), [before, vec!["user: Again.".into()]].concat());
}

#[test]
fn a_torn_last_frame_is_read_later() {
    let home = Home::new();
    let log = frames(&[header(&home, "main", 4), user("m1", "One."), user("m2", "Two.")]);
    for (length, shown) in [(log.len() - 20, 1), (log.len(), 2)] {
        let path = write_log(&home, "main", V4, &log[..length]);
        hook(&home, "turn_end", json!({"transcript": path}));
        assert_eq!(home.shown("main").len(), shown);
    }
}

#[test]
fn a_newer_format_is_named_and_not_guessed_at() {
    let home = Home::new();
    let path = write_log(
        &home,
        "main",
        "session.v5.jsonl.zstd",
        &frames(&[header(&home, "main", 5), user("m1", "Hi.")]),
    );
    hook(&home, "turn_end", json!({"transcript": path}));
    let outcome = home.run(&["import"]);
    assert!(outcome.stderr.contains("format 5") && outcome.stderr.contains("upgrade summa"), "{outcome:?}");
    assert_eq!(home.json(&["list"])["conversations"], json!([]));
}
