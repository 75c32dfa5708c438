//! Rows that stay out of the archive, and the rows around them.

use serde_json::{Value, json};

use super::{OpenCode, shell_call};
use crate::erasure::traces::{assert_gone, assert_hushed};
use crate::harness::{finish, lines};

fn tell_under_the_variable(host: &OpenCode, event: &str) {
    let input = json!({"event": event, "session": "main", "cwd": host.home.project, "channel": "latest"});
    let mut hook = host.home.command(&["hook", "opencode"]);
    finish(hook.env("SUMMA_DISABLE", "1"), input.to_string().as_bytes()).ok();
}

#[test]
fn only_naming_the_database_stores_the_variables_rows() {
    let host = OpenCode::new();
    host.turn("main", "zqxwvk", "zqxwvk too");
    tell_under_the_variable(&host, "turn_end");
    host.turn("main", "zqxwvk after the last hook", "zqxwvk too");
    host.tell("main", "sync", json!({}));
    host.turn("main", "Open.", "Stored.");
    host.tell("main", "start", json!({"reason": "resume"}));
    assert_eq!(host.import(), 0);
    assert_eq!(host.texts("main"), ["Open.", "Stored."]);
    assert_gone(&host.home, "zqxwvk");
    assert_eq!(host.home.json(&["import", host.path.to_str().unwrap()])["records"], 4);
}

#[test]
fn the_late_notice_of_a_private_command_stays_out() {
    for is_live in [true, false] {
        let host = OpenCode::new();
        let run = |id: &str, output: &str| {
            let output = json!({"output": output});
            let row =
                json!({"metadata": {"background": true}, "shellID": id, "command": "ls", "output": output});
            host.add("main", "shell", row);
        };
        let report = |id: &str, output: &str| {
            let tag = format!("<shell id=\"{id}\" state=\"completed\" command=\"ls\">\n{output}\n</shell>");
            let text = format!("The following shell command was executed by the user:\n{tag}");
            host.add("main", "synthetic", json!({"text": text}));
        };
        host.turn("main", "Open.", "Stored.");
        host.end_turn("main");
        host.home.run(&["private", "main"]).ok();
        run("sh_01a", "hushed1");
        host.home.run(&["private", "main", "--off"]).ok();
        run("sh_01b", "");
        report("sh_01a", "hushed1");
        report("sh_01b", "unrelated");
        host.session("session_v2", "fork", None);
        host.sql(
            "INSERT INTO session_message SELECT 'copy_' || id, 'fork', type, seq, data FROM session_message",
        );
        if is_live {
            host.end_turn("main");
            host.end_turn("fork");
        }
        host.import();
        assert_hushed(&host.home, 1, false);
    }
}

#[test]
fn a_prompt_with_a_file_from_an_excluded_folder_stays_out() {
    for (folder, is_stored) in [("a client", false), ("src", true)] {
        let host = OpenCode::new();
        host.sql(super::VERSION_1);
        host.home.set("exclude_projects", &json!([host.home.project.join("a client")]).to_string());
        let path = host.home.project.join(folder).join("a.txt");
        let uri = format!("{}?start=1", url::Url::from_file_path(&path).unwrap());
        let file = |source: Value, text: &str| json!({"mime": "text/plain", "source": source, "text": text});
        let files = [file(json!({"type": "inline"}), "pasted"), file(json!({"uri": uri}), "hushed1")];
        host.add("main", "user", json!({"text": "See.", "files": files}));
        host.turn("main", "unrelated", "Yes.");

        host.session("session", "old", None);
        let read = format!("Called the Read tool with the following input: {}", json!({"filePath": path}));
        let added = |text: &str| json!({"type": "text", "synthetic": true, "text": text});
        let image = json!({"type": "file", "mime": "image/png", "url": "data:image/png;base64,hushed3"});
        let parts = [added(&read), added("hushed2"), image, json!({"type": "text", "text": "See."})];
        host.sql(r#"INSERT INTO message VALUES ('m', 'old', 1, '{"role": "user", "time": {"created": 1}}')"#);
        for (id, part) in (0..).zip(parts) {
            host.sql(&format!("INSERT INTO part VALUES ({id}, 'm', '{part}')"));
        }
        host.import();
        assert_hushed(&host.home, 3, is_stored);
    }
}

#[test]
fn a_revert_to_a_row_that_is_gone_still_abandons_the_rows_after_it() {
    for forgets_first in [true, false] {
        let host = OpenCode::new();
        let forget = || host.home.run(&["forget", "--containing", "zqxwvk", "--yes"]).ok();
        let revert = |id: &str, prompt: &str| {
            host.end_turn("main");
            host.revert(id);
            host.turn("main", prompt, "Yes.");
            host.end_turn("main");
        };
        host.turn("main", "A", "zqxwvk");
        let second = host.turn("main", "B", "b");
        revert(&host.turn("main", "C", "zqxwvk too"), "D");
        forgets_first.then(forget);
        revert(&second, "E");
        (!forgets_first).then(forget);
        assert_eq!(host.texts("main"), ["A", "[B]", "[b]", "[C]", "[D]", "[Yes.]", "E", "Yes."]);
    }
}

#[test]
fn an_id_that_a_new_pattern_masks_passes_for_no_revert() {
    let host = OpenCode::new();
    host.turn("main", "A", "zqxwvk");
    host.turn("main", "B", "b");
    host.end_turn("main");
    host.home.run(&["forget", "--containing", "zqxwvk", "--yes"]).ok();
    host.home.set("redact_patterns", r#"["msg_[0-9]+"]"#);
    host.turn("main", "C", "c");
    host.end_turn("main");
    assert_eq!(host.texts("main"), ["A", "B", "b", "C", "c"]);
}

#[test]
fn turns_between_a_move_into_an_excluded_folder_and_the_next_stay_out() {
    let host = OpenCode::new();
    let client = host.home.root.join("client");
    host.home.set("exclude_projects", &json!([client]).to_string());
    host.turn("main", "zqxwvk at first", "zqxwvk too");
    let [inside, outside] = [&client, &host.home.project].map(|folder| json!({"directory": folder}));
    host.add("main", "location-switched", json!({"location": outside, "previous": {"location": inside}}));
    host.turn("main", "before", "one");
    host.add("main", "location-switched", json!({"location": {"directory": client}}));
    host.turn("main", "zqxwvk", "zqxwvk too");
    host.add("main", "location-switched", json!({"location": {"directory": host.home.project}}));
    host.turn("main", "after", "two");
    host.import();
    assert_gone(&host.home, "zqxwvk");
    assert_eq!(host.texts("main").len(), 6);
}

#[test]
fn a_session_with_a_move_that_cannot_be_read_is_refused_while_folders_are_excluded() {
    for field in ["previous", "directory"] {
        let host = OpenCode::new();
        let client = host.home.root.join("client");
        host.home.set("exclude_projects", &json!([client]).to_string());
        host.turn("main", "zqxwvk", "zqxwvk too");
        let [inside, outside] = [&client, &host.home.project].map(|folder| json!({"directory": folder}));
        host.add("main", "location-switched", json!({"location": outside, "previous": {"location": inside}}));
        host.sql(&format!(r#"UPDATE session_message SET data = replace(data, '"{field}":', '"renamed":')"#));
        host.session("session_v2", "other", None);
        host.turn("other", "Open.", "Stored.");
        let outcome = host.home.run(&["import"]);
        assert!(outcome.stderr.contains("session main is not stored"), "{outcome:?}");
        assert_gone(&host.home, "zqxwvk");
        assert_eq!(host.texts("other"), ["Open.", "Stored."]);
    }
}

#[test]
fn a_call_into_an_excluded_folder_and_its_later_output_stay_out() {
    for (folder, is_stored, by_import) in
        [("client", false, false), ("client", false, true), ("src", true, false)]
    {
        let host = OpenCode::new();
        host.home.set("exclude_projects", &json!([host.home.project.join("client")]).to_string());
        let run = |call: Value| {
            let state = &call["state"];
            if !by_import {
                let texts = [&state["content"][0]["text"]];
                host.tell(
                    "main",
                    "tool_result",
                    json!({"tool": "shell", "id": call["id"], "input": state["input"], "texts": texts}),
                );
            }
            host.add("main", "assistant", json!({"content": [call]}));
        };
        let ended = |id: &str, command: &str, output: &str| {
            format!("<shell id=\"{id}\" state=\"completed\" command=\"{command}\">\n{output}\n</shell>")
        };
        let list = format!("ls {folder}");
        host.add("main", "user", json!({"text": "begin"}));
        run(shell_call("1", &list, &lines("hushed1", 400)));
        let mut started = shell_call("2", "make", "Command moved to the background (shell ID: sh_01a).");
        started["state"]["input"]["workdir"] = json!(folder);
        started["state"]["metadata"] = json!({"status": "running", "shellID": "sh_01a"});
        run(started);
        run(shell_call("3", "cat /tmp/shell/sh_01a.out", &lines("hushed2", 400)));
        host.add("main", "synthetic", json!({"text": ended("sh_01a", "make", "hushed3")}));
        host.add(
            "main",
            "shell",
            json!({"command": list, "status": "exited", "output": {"output": "hushed4"}}),
        );
        let typed = format!(
            "The following shell command was executed by the user:\n{}",
            ended("sh_01b", &list, "hushed5")
        );
        host.add("main", "synthetic", json!({"text": typed}));
        host.add("main", "synthetic", json!({"text": ended("sh_01c", "make", "unrelated")}));
        if !by_import {
            host.end_turn("main");
        }
        host.import();
        assert_hushed(&host.home, 5, is_stored);
    }
}
