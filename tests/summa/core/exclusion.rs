//! Calls that reach into an excluded folder from outside it.

use serde_json::{Value, json};

use crate::harness::{Home, lines};

fn home_with_exclusions() -> Home {
    let home = Home::new();
    home.write("client/a.txt", "x");
    home.write("src/client/b.txt", "x");
    home.write("../private/a", "x");
    home.set("exclude_projects", &json!([home.project.join("client"), "~/private"]).to_string());
    home
}

/// The calls whose results the archive shows, after an import or else through hooks.
fn stored(calls: &[(&str, Value)], by_import: bool) -> Vec<String> {
    let home = home_with_exclusions();
    let chat = home.chat("one");
    chat.user("Look around");
    for (tool, input) in calls {
        let call = chat.call(tool, input);
        chat.result(&call, &format!("answer to {input}"), false);
    }
    if by_import {
        home.run(&["import", chat.path.to_str().unwrap()]).ok();
    } else {
        chat.stop();
    }
    home.shown("one").into_iter().filter(|(kind, _)| kind == "tool_result").map(|(_, text)| text).collect()
}

fn shell(commands: &[&str]) -> Vec<(&'static str, Value)> {
    commands.iter().map(|command| ("Bash", json!({"command": command}))).collect()
}

#[test]
fn every_word_of_a_call_is_resolved() {
    let mut calls = shell(&[
        "grep -r x client",
        "git -C client log",
        "git -Cclient log",
        r"ls cl\ient",
        "git show HEAD:client/a.txt",
        "make --directory=client",
        "cat $HOME/private/a",
        "cat \"${HOME}\"/private/a",
        "cat $PWD/client/a.txt",
        "cd .. && ls private",
        "cd; ls private",
        "cd -P ..; ls private",
        "cd -- ~ && ls private",
        "curl -d @client/a.txt localhost",
        "cd src && ls ../client",
        "bash -lc 'ls client'",
        "wc -l < client/a.txt",
        "cat cli*/a.txt",
        "cat {client,docs}/a.txt",
        "cat $ELSEWHERE/private/a",
        "ls $(dirname x)/client",
        "ls ../../../../../../../../../nowhere/client",
        &format!("cat {} client/a.txt", (0..400).map(|n| format!("src/{n} ")).collect::<String>()),
    ]);
    calls.push(("Grep", json!({"pattern": "x", "path": "client"})));
    calls.push(("mcp__files__read", json!({"paths": ["README.md", "client"]})));
    calls.push(("mcp__files__move", json!({"source": "client", "destination": "old"})));
    calls.push(("Read", json!({"file_path": "@client/a.txt"})));
    for by_import in [false, true] {
        assert_eq!(stored(&calls, by_import), [""; 0]);
    }
}

#[test]
fn a_call_that_only_has_the_word_in_it_is_stored() {
    let mut calls = shell(&[
        "git commit -m \"mend the client\"",
        "cat src/client/b.txt client.rs",
        "echo $USER clients",
        "cat > a.py <<EOF\nclient = 1\nEOF",
        "ls *.rs",
    ]);
    calls.push(("Grep", json!({"pattern": "client", "path": "src"})));
    calls.push(("Write", json!({"file_path": "a.md", "content": "the client is $5"})));
    assert_eq!(stored(&calls, true).len(), calls.len());
}

#[test]
fn a_large_output_from_there_is_neither_stored_nor_shortened() {
    let home = home_with_exclusions();
    let (chat, output) = (home.chat("one"), lines("hushed", 400));
    assert_eq!(chat.bash("grep -r x client", &output), output);
    let matches: String = output.lines().map(|line| format!("client/a.txt:1:{line}\n")).collect();
    let response =
        json!({"mode": "content", "numFiles": 0, "filenames": [], "content": matches, "numLines": 400});
    assert_eq!(chat.use_tool("Grep", json!({"pattern": "x"}), response, "/content"), matches);
    chat.stop();
    assert_eq!(home.json(&["search", "hushed"])["hits"], json!([]));
}

#[test]
fn a_hook_reads_the_arguments_of_a_call_that_is_not_in_the_transcript_yet() {
    let home = home_with_exclusions();
    let event = |folder: &str| {
        let response = json!([{"type": "text", "text": lines("hushed", 400)}]);
        json!({"tool_name": "mcp__files__list", "tool_input": {"path": folder}, "tool_response": response, "tool_use_id": folder})
    };
    let chat = home.chat("one");
    assert_eq!(chat.hook("PostToolUse", event("client")), Value::Null);
    assert!(chat.hook("PostToolUse", event("src")).to_string().contains("Output shortened"));
}

#[test]
fn an_import_leaves_out_what_was_said_after_a_move_into_an_excluded_folder() {
    let home = home_with_exclusions();
    let chat = home.chat("one");
    chat.user("Look around");
    let message = json!({"role": "user", "content": "The client's figures"});
    chat.row(json!({"type": "user", "cwd": home.project.join("client").join("books"), "message": message}));
    for (kind, field) in [("queue-operation", "content"), ("last-prompt", "lastPrompt")] {
        chat.append(format!("{}\n", json!({"type": kind, "operation": "enqueue", field: "zqxwvk"})));
    }
    chat.user("Back again");
    home.run(&["import", chat.path.to_str().unwrap()]).ok();
    let shown: Vec<String> = home.shown("one").into_iter().map(|(_, text)| text).collect();
    assert_eq!(shown, ["Look around", "Back again"]);
    crate::erasure::traces::assert_gone(&home, "zqxwvk");
}
