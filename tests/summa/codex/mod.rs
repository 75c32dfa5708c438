//! Codex's rollouts, hooks and settings, played from fixtures.

mod connection;
mod hooks;
mod rollouts;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::Home;

const THREAD: &str = "0199aaaa-0000-7000-8000-000000000001";
const OTHER_THREAD: &str = "0199aaaa-0000-7000-8000-000000000002";

fn row(kind: &str, payload: Value) -> Value {
    json!({"type": kind, "payload": payload})
}

fn header(home: &Home, thread: &str, mut fields: Value) -> Value {
    (fields["id"], fields["cwd"]) = (json!(thread), json!(home.project));
    row("session_meta", fields)
}

fn said(role: &str, text: &str) -> Value {
    row(
        "response_item",
        json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}),
    )
}

/// A prompt and its reply, each with the event that repeats it.
fn turn(prompt: &str, reply: &str) -> Vec<Value> {
    vec![
        row("event_msg", json!({"type": "task_started", "turn_id": format!("turn for {reply}")})),
        said("user", prompt),
        row("event_msg", json!({"type": "user_message", "message": prompt})),
        row("event_msg", json!({"type": "agent_message", "message": reply})),
        said("assistant", reply),
    ]
}

fn completed(item: Value) -> Value {
    row("event_msg", json!({"type": "item_completed", "item": item}))
}

fn command_item(id: &str, command: &str, output: &str, exit_code: i32) -> Value {
    completed(json!({
        "type": "CommandExecution", "id": id, "command": ["/bin/bash", "-lc", command], "aggregated_output": output,
        "exit_code": exit_code, "status": if exit_code == 0 { "completed" } else { "failed" },
    }))
}

/// Writes a rollout, with ordinals from `first` if given. `name` is the thread's id, and any file id.
fn rollout(home: &Home, name: &str, first: Option<usize>, rows: &[Value]) -> PathBuf {
    let minute = name.chars().last().unwrap();
    let stamped = rows.iter().enumerate().map(|(index, row)| {
        let mut row = row.clone();
        row["timestamp"] = json!(format!("2026-01-05T10:0{minute}:{index:02}.000Z"));
        if let Some(first) = first {
            row["ordinal"] = json!(first + index);
        }
        format!("{row}\n")
    });
    let path = home.root.join(format!(".codex/sessions/2026/01/05/rollout-2026-01-05T10-00-00-{name}.jsonl"));
    home.write(path, stamped.collect::<String>())
}

#[cfg(unix)]
#[test]
fn a_run_is_counted_against_the_configured_output_limit() {
    use crate::harness::{Home, finish, lines};

    for (settings, would_send) in [("", 40_000), ("tool_output_token_limit = 2000", 8_000)] {
        let home = Home::new();
        home.write("log", lines("row", 4000));
        let config = home.write("codex/config.toml", settings);
        let mut command = home.command(&["run", "--", "cat", "log"]);
        command.env("CODEX_SESSION_ID", "s1").env("CODEX_HOME", config.parent().unwrap());
        let shown = finish(&mut command, b"").stdout.chars().count();
        assert_eq!(home.json(&["stats"])["saved_chars"], would_send - shown);
    }
}

#[test]
fn a_compaction_replays_no_forgotten_or_private_prompt() {
    use crate::erasure::traces::{add_summary_of, assert_gone, assert_sound};

    for summary in ["", "What has happened so far."] {
        for order in ["compact, then forget", "forget, then compact", "private, then compact"] {
            let home = Home::new();
            let prompt = "the password is zqxwvk";
            let mut rows = [vec![header(&home, THREAD, json!({}))], turn("begin", "begun")].concat();
            let mut go_on = |more: Vec<Value>| {
                rows.extend(more);
                let path = rollout(&home, THREAD, None, &rows);
                let event = json!({"hook_event_name": "Stop", "session_id": THREAD, "transcript_path": path, "cwd": home.project});
                home.hook("codex", &event);
            };
            let history = [said("user", prompt)["payload"].clone()];
            let compacted = row("compacted", json!({"message": summary, "replacement_history": history}));
            go_on(Vec::new());
            if order.starts_with("private") {
                home.run(&["private", THREAD]).ok();
                go_on(turn(prompt, "noted"));
                home.run(&["private", THREAD, "--off"]).ok();
            } else {
                go_on(turn(prompt, "noted"));
                if order.starts_with("compact") {
                    go_on(vec![compacted.clone()]);
                    if !summary.is_empty() {
                        add_summary_of(&home, ("codex", THREAD), 0, (12, 12), "built on zqxwvk");
                    }
                }
                let stored = home.json(&["show", THREAD])["records"][2]["doc_id"].to_string();
                home.run(&["forget", "--doc", &stored, "--yes"]).ok();
                assert_gone(&home, "zqxwvk");
            }
            go_on([vec![compacted], turn("go on", "gone on")].concat());
            home.run(&["import"]).ok();
            assert_gone(&home, "zqxwvk");
            assert_eq!(home.shown(THREAD).last().unwrap().1, "gone on", "{order}");
            assert_sound(&home);
        }
    }
}

#[test]
fn the_end_of_a_command_that_began_in_private_stays_out() {
    let home = Home::new();
    let mut rows = [vec![header(&home, THREAD, json!({}))], turn("begin", "begun")].concat();
    let mut go_on = |more: Vec<Value>| {
        rows.extend(more);
        rollout(&home, THREAD, None, &rows);
        home.run(&["import"]).ok();
    };
    let call = json!({"type": "function_call", "call_id": "c", "name": "exec_command", "arguments": "{}"});
    let running = "Chunk ID: 1\nWall time: 1 seconds\nProcess running with session ID 77\nOutput:\n";
    let result = json!({"type": "function_call_output", "call_id": "c", "output": running});
    go_on(Vec::new());
    home.run(&["private", THREAD]).ok();
    go_on(vec![row("response_item", call.clone()), row("response_item", result)]);
    home.run(&["private", THREAD, "--off"]).ok();
    go_on(vec![command_item("c", "make", "hushed1", 0)]);
    // A gateway may give the next call the same id.
    go_on(vec![row("response_item", call), command_item("c", "make", "unrelated", 0)]);
    crate::erasure::traces::assert_hushed(&home, 1, false);
}

#[test]
fn turns_in_an_excluded_folder_stay_out_of_an_import() {
    let home = Home::new();
    let client = home.root.join("client");
    home.set("exclude_projects", &json!([client]).to_string());
    let told =
        format!("<environment_context>\n  <cwd>{}</cwd> zqxwvk</environment_context>", client.display());
    let moves = [
        said("user", &told),
        row("turn_context", json!({"cwd": client})),
        row("event_msg", json!({"type": "thread_settings_applied", "thread_settings": {"cwd": client}})),
    ];
    let mut rows = vec![header(&home, THREAD, json!({}))];
    for (number, moved) in moves.into_iter().enumerate() {
        rows.push(moved);
        rows.extend(turn("zqxwvk", "zqxwvk too"));
        rows.push(row("turn_context", json!({"cwd": home.project})));
        rows.push(said("user", &format!("back {number}")));
    }
    rollout(&home, THREAD, None, &rows);
    home.run(&["import"]).ok();
    crate::erasure::traces::assert_gone(&home, "zqxwvk");
    assert_eq!(home.shown(THREAD).len(), 3);
}
