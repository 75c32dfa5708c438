use serde_json::{Value, json};

use crate::harness::Home;

const CHAT: &str = r#"{"role":"user","content":"yes","timestamp":"2026-02-01T10:00:00+01:00"}
{"role":"assistant","content":[{"type":"text","text":"Café ready"}]}
{"role":"user","content":"yes","timestamp":"2026-02-01T10:00:00+01:00"}
"#;

fn only_conversation(home: &Home) -> Vec<(String, String)> {
    home.shown("latest")
}

#[test]
fn plain_lines_import_once_in_any_encoding() {
    let utf16: Vec<u8> = format!("\u{feff}{CHAT}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let spellings = [
        CHAT.into(),
        format!("\u{feff}{}", CHAT.replace('\n', "\r\n")).into(),
        CHAT.trim_end().into(),
        utf16,
    ];
    for spelling in spellings {
        let home = Home::new();
        home.write("chat.jsonl", spelling);
        assert_eq!(home.json(&["import", "chat.jsonl"])["records"], 3);
        let texts: Vec<_> =
            only_conversation(&home).into_iter().map(|(kind, text)| format!("{kind}: {text}")).collect();
        assert_eq!(texts, ["user: yes", "assistant: Café ready", "user: yes"]);
        assert_eq!(home.json(&["list"])["conversations"][0]["updated"], "2026-02-01T09:00:00Z");

        home.write("moved/chat.jsonl", format!("{CHAT}{{\"role\":\"assistant\",\"content\":\"more\"}}\n"));
        let again = home.json(&["import", "moved"]);
        assert_eq!((&again["records"], only_conversation(&home).len()), (&json!(1), 4));
    }
}

#[test]
fn plain_files_that_only_start_alike_are_conversations_of_their_own() {
    let home = Home::new();
    for run in ["one", "two", "three"] {
        let rows =
            ["Be brief.", run, "yes"].map(|text| format!("{}\n", json!({"role": "user", "content": text})));
        home.write(format!("runs/{run}/messages.jsonl"), rows.concat());
    }
    let imported = home.json(&["import", "runs"]);
    assert_eq!([&imported["conversations"], &imported["records"]], [3, 9]);
    assert_eq!(home.json(&["import", "runs/two", "runs"])["records"], 0);
}

#[test]
fn a_bad_file_is_named_and_a_bad_line_is_kept() {
    let home = Home::new();
    home.write("in/a.jsonl", "not a transcript\n");
    home.write("in/b.jsonl", CHAT.replacen('\n', "\n{\"role\": broken\n", 1));
    let outcome = home.run(&["import", "in", "missing.jsonl", "--json"]);
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!((&report["records"], &report["not_understood"]), (&json!(4), &json!(1)));
    assert_eq!(report["failed"].as_array().unwrap().len(), 2);
    let message = outcome.error();
    assert!(message.contains("a.jsonl") && message.contains("missing.jsonl"));
    assert!(home.run(&["export", "latest", "--format", "raw"]).ok().contains("{\"role\": broken\n"));
}

#[test]
fn files_that_share_only_a_session_id_are_both_kept() {
    let home = Home::new();
    for (folder, words) in [("a", "about apples"), ("b", "about pears")] {
        let row = json!({"type": "user", "uuid": folder, "sessionId": "same", "cwd": home.project, "message": {"role": "user", "content": words}});
        home.write(format!("in/{folder}/same.jsonl"), format!("{row}\n"));
    }
    assert_eq!(home.json(&["import", "in"])["conversations"], 2);
    assert_eq!(home.json(&["import", "in"])["records"], 0);
}

#[test]
fn what_archive_off_passed_over_waits_for_an_import() {
    let home = Home::new();
    home.set("archive", "false");
    let chat = home.chat("s");
    chat.user("said while off");
    chat.stop();
    assert!(home.run(&["import", chat.path.to_str().unwrap()]).error().contains("`archive` is off"));
    home.set("archive", "true");
    std::fs::remove_dir_all(home.data.join("state")).unwrap();
    chat.user("said while on");
    chat.stop();
    assert_eq!(home.shown("s").len(), 1);
    let fork = home.chat("fork");
    fork.append(std::fs::read(&chat.path).unwrap());
    fork.stop();
    assert_eq!(home.json(&["search", "--exact", "while off"])["hits"], json!([]));
    assert_eq!(home.json(&["import", chat.path.to_str().unwrap()])["records"], 1);
    assert_eq!(home.shown("s")[0].1, "said while off");
}

#[test]
fn plain_lines_keep_each_vendors_calls_and_results() {
    let function = json!({"name": "sh", "arguments": "{\"cmd\":\"ls\"}"});
    let arguments = json!({"cmd": "ls"});
    let vendors = [
        [
            json!({"role": "assistant", "content": null, "tool_calls": [{"id": "1", "function": function}]}),
            json!({"role": "tool", "tool_call_id": "1", "content": "a.txt"}),
        ],
        [
            json!({"type": "function_call", "call_id": "1", "name": "sh", "arguments": function["arguments"]}),
            json!({"type": "function_call_output", "call_id": "1", "output": "a.txt"}),
        ],
        [
            json!({"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "sh", "input": arguments}]}),
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "a.txt"}]}),
        ],
        [
            json!({"role": "model", "parts": [{"functionCall": {"name": "sh", "args": arguments}}]}),
            json!({"role": "user", "parts": [{"functionResponse": {"name": "sh", "response": {"text": "a.txt"}}}]}),
        ],
        [
            json!({"role": "assistant", "content": [{"toolUse": {"toolUseId": "1", "name": "sh", "input": arguments}}]}),
            json!({"role": "user", "content": [{"toolResult": {"toolUseId": "1", "content": [{"text": "a.txt"}]}}]}),
        ],
    ];
    for [call, result] in vendors {
        let home = Home::new();
        home.write(
            "chat.jsonl",
            format!("{}\n{call}\n{result}\n", json!({"role": "user", "content": "List."})),
        );
        assert_eq!(home.json(&["import", "chat.jsonl"])["not_understood"], 0);
        let shown: Vec<_> =
            only_conversation(&home).into_iter().map(|(kind, text)| format!("{kind}: {text}")).collect();
        assert_eq!(shown, ["user: List.", "tool_call: sh\ncmd: ls", "tool_result: a.txt"], "{call}");
    }
}

#[test]
fn blank_lines_are_no_records_and_stay_in_a_raw_export() {
    let home = Home::new();
    let spaced = format!("\n{}", CHAT.replace('\n', "\n\n \n"));
    home.write("chat.jsonl", &spaced);
    assert_eq!(home.json(&["import", "chat.jsonl"])["records"], 3);
    assert_eq!(home.run(&["export", "latest", "--format", "raw"]).ok(), spaced);
    home.write("chat.jsonl", CHAT);
    assert_eq!(home.json(&["import", "chat.jsonl"])["records"], 0);
}

#[test]
fn a_long_run_of_invisible_lines_costs_few_records() {
    for line in ["\0\n", "\u{a0}\u{b}\r\n", "\u{feff}\n"] {
        let home = Home::new();
        home.write("chat.jsonl", CHAT.replacen('\n', &format!("\n{}", line.repeat(5000)), 1));
        assert_eq!(home.json(&["import", "chat.jsonl"])["records"], 3 + 64, "{line:?}");
        assert_eq!(home.json(&["import", "chat.jsonl"])["records"], 0);
        assert_eq!(only_conversation(&home).len(), 3);
    }
}

#[test]
fn a_folders_json_files_are_imported_or_named() {
    let home = Home::new();
    home.write("in/lines.json", CHAT);
    home.write("in/package.json", "{\n  \"name\": \"shop\"\n}\n");
    home.write("in/list.json", format!("[\n{}\n]\n", CHAT.trim_end().replace('\n', ",\n")));
    let report = home.json(&["import", "in"]);
    assert_eq!((&report["records"], &report["failed"]), (&json!(3), &json!([])));
    assert_eq!(report["passed_over"].as_array().unwrap().len(), 2);
    assert!(home.run(&["import", "in"]).ok().contains("2 `.json` files"));
    assert!(home.run(&["import", "in/list.json"]).error().contains("one JSON document"));
}

#[cfg(unix)]
#[test]
fn a_pipe_is_refused_and_not_awaited() {
    let home = Home::new();
    let pipe = home.write("in/chat.jsonl", CHAT).with_file_name("pipe.jsonl");
    assert!(std::process::Command::new("mkfifo").arg(pipe).status().unwrap().success());
    for path in ["in/pipe.jsonl", "in"] {
        assert!(home.run(&["import", path]).error().contains("a pipe"));
    }
    assert_eq!(only_conversation(&home).len(), 3);
}
