//! dsh, played by logs of the test's own and the plugin's events.

mod fold;
mod history;
mod hooks;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::Home;

fn header(home: &Home, id: &str, format: u32) -> Value {
    json!({"type": "session", "version": format, "id": id, "createdAt": 1_800_000_000_000_u64, "cwd": home.project})
}

fn event(kind: &str, data: Value) -> Value {
    json!({"type": kind, "time": 1_800_000_001_000_u64, "data": data})
}

fn blocks(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

fn message(id: &str, source: Value, text: &str) -> Value {
    event("user/message", json!({"id": id, "role": "user", "source": source, "content": blocks(text)}))
}

fn user(id: &str, text: &str) -> Value {
    message(id, json!({"kind": "user"}), text)
}

/// One zstd frame a row, as dsh appends them.
fn frames(rows: &[Value]) -> Vec<u8> {
    rows.iter().flat_map(|row| zstd::encode_all(format!("{row}\n").as_bytes(), 1).unwrap()).collect()
}

fn write_log(home: &Home, session: &str, name: &str, bytes: &[u8]) -> PathBuf {
    home.write(home.root.join(".dsh/sessions/--project--").join(session).join(name), bytes)
}

#[track_caller]
fn hook(home: &Home, name: &str, fields: Value) -> Value {
    let mut event = json!({"event": name, "session": "main", "cwd": home.project});
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    home.hook("dsh", &event)
}

#[test]
fn disconnecting_never_leaves_a_file_that_stops_dsh() {
    let home = Home::new();
    let patch = home.root.join(".dsh/cordis.patch.yml");
    home.run(&["connect", "dsh", "--yes"]).ok();
    home.run(&["disconnect", "dsh", "--yes"]).ok();
    assert!(!patch.exists());

    home.run(&["connect", "dsh", "--yes"]).ok();
    home.write(&patch, format!("# A note.\n{}", std::fs::read_to_string(&patch).unwrap()));
    home.run(&["disconnect", "dsh", "--yes"]).ok();
    assert_eq!(std::fs::read_to_string(&patch).unwrap(), "# A note.\n[]\n");
}

#[test]
fn nothing_is_stored_after_a_move_into_an_excluded_folder() {
    let home = Home::new();
    let client = home.root.join("client");
    home.set("exclude_projects", &json!([client]).to_string());
    let moved = |folder| event("working-directory/change", json!({"cwd": folder}));
    let rows = [
        header(&home, "main", 4),
        user("a", "before"),
        moved(&client),
        user("b", "zqxwvk"),
        moved(&home.project),
        user("c", "after"),
    ];
    for written in [3, 4, 6] {
        let path = write_log(&home, "main", "session.v4.jsonl.zstd", &frames(&rows[..written]));
        hook(&home, "turn_end", json!({"transcript": path}));
    }
    home.run(&["import"]).ok();
    crate::erasure::traces::assert_gone(&home, "zqxwvk");
    assert_eq!(home.shown("main").len(), 2);
}

#[test]
fn the_later_output_of_a_job_or_a_terminal_in_an_excluded_folder_stays_out() {
    for (folder, is_stored) in [("client", false), ("src", true)] {
        let home = Home::new();
        home.set("exclude_projects", &json!([home.project.join("client")]).to_string());
        let mut rows = vec![header(&home, "main", 4), user("a", "begin")];
        let mut call = |name: &str, arguments: Value, answer: &str| {
            let id = format!("call-{}", rows.len());
            let call =
                json!({"type": "tool-call", "id": id, "name": name, "arguments": arguments.to_string()});
            rows.push(event("assistant/message", json!({"message": {"id": id, "content": [call]}})));
            let result = json!({"id": format!("after-{id}"), "toolCallId": id, "content": blocks(answer)});
            rows.push(event("tool/result", json!({"message": result})));
        };
        let (asked, moved) = ("bash-3f9a1c07be5d4e21", "bash-77c2e0d94ab14f08");
        let make = json!({"command": format!("make -C {folder}")});
        call("bash", make.clone(), &format!("started background job {asked}"));
        call("job_output", json!({"job_id": asked}), "hushed1");
        let notice = format!(
            "so far\n[still running after 100ms; moved to background job {moved}]\nThe command keeps running in the background."
        );
        call("bash", make, &notice);
        call("job_output", json!({"job_id": moved}), "hushed2");
        call(
            "terminal_open",
            json!({"type": "shell", "cwd": folder}),
            "started terminal session pty-1 [type: shell]\n$",
        );
        call("terminal_read", json!({"sessionId": "pty-1"}), "hushed3");
        call("terminal_read", json!({"sessionId": "pty-12"}), "unrelated");
        rows.push(event("job/settled", json!({"jobId": asked, "kind": "bash", "label": "hushed4"})));
        let ended = format!("background job {asked} (bash: hushed5) finished");
        let ended = message("b", json!({"kind": "tool-jobs", "form": "notice"}), &ended);
        rows.extend([event("agent/inbox/spliced", json!({"inserted": [ended["data"]]})), ended]);
        let path = write_log(&home, "main", "session.v4.jsonl.zstd", &frames(&rows));
        hook(&home, "turn_end", json!({"transcript": path}));
        home.run(&["import"]).ok();
        crate::erasure::traces::assert_hushed(&home, 5, is_stored);
    }
}
