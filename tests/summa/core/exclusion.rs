//! Calls that reach into an excluded folder from outside it.

use serde_json::{Value, json};

use crate::erasure::traces::{assert_gone, holders};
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
fn a_transcript_whose_folder_was_renamed_is_refused_while_folders_are_excluded() {
    let time = "2026-01-05T00:00:00.000Z";
    let blocks = json!([{"type": "text", "text": "zqxwvk"}]);
    let prompt = json!({"role": "user", "content": blocks});
    for host in ["claude-code", "codex", "pi", "dsh"] {
        let home = home_with_exclusions();
        let place = home.project.join("client");
        let rows = match host {
            "claude-code" => json!([{
                "type": "user", "uuid": "u", "sessionId": "s", "version": "2.1.358", "timestamp": time, "place": place,
                "message": prompt,
            }]),
            "codex" => json!([
                {"type": "session_meta", "timestamp": time, "payload": {"id": "s", "place": place}},
                {"type": "event_msg", "timestamp": time, "payload": {"type": "user_message", "message": "zqxwvk"}},
            ]),
            "pi" => json!([
                {"type": "session", "version": 3, "id": "s", "timestamp": time, "place": place},
                {"type": "message", "id": "a", "parentId": null, "timestamp": time, "message": prompt},
            ]),
            _ => json!([
                {"type": "session", "version": 4, "id": "s", "createdAt": 1_770_000_000_000_u64, "place": place},
                {"type": "user/message", "seq": 0, "time": 1_770_000_000_000_u64, "data": prompt},
            ]),
        };
        let text: String = rows.as_array().unwrap().iter().map(|row| format!("{row}\n")).collect();
        let file = home.write("s.jsonl", text);
        let import = ["import", "--host", host, file.to_str().unwrap()];
        let outcome = home.run(&import);
        assert!(
            outcome.code == Some(1) && outcome.stderr.contains("`exclude_projects` may cover"),
            "{outcome:?}"
        );
        assert_gone(&home, "zqxwvk");
        home.set("exclude_projects", "[]");
        assert_eq!(home.json(&import)["conversations"], 1, "{host}");
    }
}

#[test]
fn a_hook_stores_nothing_from_a_folder_that_it_cannot_read_and_doctor_says_so() {
    let home = home_with_exclusions();
    let chat = home.chat("one");
    let message = json!({"role": "user", "content": "zqxwvk"});
    chat.row(json!({"type": "user", "cwd": null, "place": home.project.join("client"), "message": message}));
    chat.stop();
    assert_gone(&home, "zqxwvk");
    let report = home.run(&["doctor", "--json"]).stdout;
    assert!(report.contains("`exclude_projects` may cover"), "{report}");
}

#[cfg(unix)]
#[test]
fn a_file_url_may_name_this_machine() {
    let home = home_with_exclusions();
    let chat = home.chat("one");
    let url = format!("file://localhost{}/cl%69ent/a.txt", home.project.display());
    chat.result(&chat.call("WebFetch", &json!({"url": url})), "zqxwvk", false);
    chat.user("Go on.");
    chat.stop();
    assert_eq!(home.shown("one"), [("user".into(), "Go on.".into())]);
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
        "env --chdir=.. ls private",
        "make -C.. -f private",
        "bash <<EOF\nls client\nEOF",
        "watch -n 5 'ls client'",
        "pwsh -Command 'ls client'",
        "ls ~+/client",
        "git log -- :/client",
        "ls --dir='client/my notes'",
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
    calls.push(("Glob", json!({"pattern": "cli*/*.txt"})));
    calls.push(("Monitor", json!({"command": "ls client"})));
    calls.push(("mcp__files__list", json!({"requests": [{"path": "client"}]})));
    calls.push(("WebFetch", json!({"url": "file://cl%69ent/a.txt"})));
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

#[test]
fn what_the_user_runs_or_attaches_from_there_stays_out() {
    for (folder, is_stored) in [("client", false), ("src", true)] {
        let home = home_with_exclusions();
        let (chat, command) = (home.chat("one"), format!("ls {folder}"));
        chat.user("<bash-input>ls client</bash-input>");
        chat.user(&format!("<bash-input>{command}</bash-input>"));
        chat.user("<bash-stdout>hushed1</bash-stdout><bash-stderr></bash-stderr>");
        let file = home.project.join(folder).join("a.txt");
        for attachment in [
            json!({"type": "file", "filename": file, "content": {"file": {"content": "hushed2"}}}),
            json!({"type": "edited_text_file", "filename": file, "snippet": "hushed3"}),
        ] {
            chat.row(json!({"type": "attachment", "attachment": attachment}));
        }
        chat.stop();
        let pi = [
            json!({"type": "session", "version": 3, "id": "pi", "timestamp": "2026-01-05T10:00:00Z", "cwd": home.project}),
            json!({"type": "message", "id": "1", "message": {"role": "bashExecution", "command": command, "output": "hushed4"}}),
            json!({"type": "message", "id": "2", "message": {"role": "user", "content": format!("piped<file name=\"{}\">\nhushed7\n</file>\nSee.", file.display())}}),
        ];
        import_rows(&home, &pi);
        let typed =
            format!("<user_shell_command>\n<command>\n{command}\n</command>\n<result>hushed5</result>");
        import_codex(
            &home,
            [
                json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": typed}]}),
                json!({"type": "exec_command_end", "call_id": "typed", "command": ["sh", "-c", command], "aggregated_output": "hushed6", "exit_code": 0}),
            ],
        );
        for number in 1..=7 {
            assert_eq!(
                !holders(&home, &format!("hushed{number}")).is_empty(),
                is_stored,
                "{folder} {number}"
            );
        }
    }
}

#[test]
fn the_later_output_of_a_command_that_runs_on_there_stays_out() {
    for (folder, is_stored) in [("client", false), ("src", true)] {
        let home = home_with_exclusions();
        let chat = home.chat("one");
        chat.user("begin");
        // The second command gets the handle of the first, as it may after a resume.
        for folder in ["client", folder] {
            let call = chat.call("Bash", &json!({"command": format!("make -C {folder}")}));
            chat.result(
                &call,
                "Command running in background with ID: bash_1. Output goes to a file.",
                false,
            );
        }
        chat.result(&chat.call("BashOutput", &json!({"bash_id": "bash_1"})), "hushed1", false);
        chat.bash("cat /tmp/tasks/bash_1.output", &lines("hushed2", 400));
        chat.user("<task-notification>\n<task-id>bash_1</task-id>\n<summary>hushed4</summary>\n</task-notification>");
        chat.stop();
        let call = |id, name, arguments: Value| json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()});
        let answer = |id, output| json!({"type": "function_call_output", "call_id": id, "output": output});
        import_codex(
            &home,
            [
                call("1", "exec_command", json!({"cmd": format!("make -C {folder}")})),
                answer(
                    "1",
                    "Chunk ID: 1\nWall time: 1 seconds\nProcess running with session ID 77\nOutput:\n",
                ),
                call("2", "exec_command", json!({"cmd": "head -n 77 notes"})),
                answer("2", "unrelated"),
                call("3", "write_stdin", json!({"session_id": 77, "chars": ""})),
                answer("3", "hushed3"),
            ],
        );
        assert_hushed_words(&home, 4, is_stored);
    }
}

/// The words `hushed1` to `hushedN` are all on disk or none is, and `unrelated` is there either way.
#[track_caller]
fn assert_hushed_words(home: &Home, count: usize, is_stored: bool) {
    for word in (1..=count).map(|number| format!("hushed{number}")) {
        assert_eq!(!holders(home, &word).is_empty(), is_stored, "{word}");
    }
    assert!(!holders(home, "unrelated").is_empty());
}

#[test]
fn reports_of_a_calls_progress_stay_out_with_it() {
    for (folder, is_stored) in [("client", false), ("src", true)] {
        let home = home_with_exclusions();
        let (chat, input) = (home.chat("one"), json!({"command": format!("make -C {folder} hushed1")}));
        let report =
            |call: &str, data| chat.row(json!({"type": "progress", "parentToolUseID": call, "data": data}));
        let call = chat.call("Bash", &input);
        report(&call, json!({"type": "bash_progress", "fullOutput": "hushed2"}));
        chat.result(&call, "done", false);
        let task = chat.call("Task", &json!({"prompt": "build"}));
        for block in [
            json!({"type": "tool_use", "id": "inner", "name": "Bash", "input": input}),
            json!({"type": "tool_result", "tool_use_id": "inner", "content": "hushed3"}),
            json!({"type": "text", "text": "unrelated"}),
        ] {
            report(&task, json!({"type": "agent_progress", "message": {"message": {"content": [block]}}}));
            chat.stop();
        }
        assert_hushed_words(&home, 3, is_stored);
    }
}

#[test]
fn a_notebooks_code_is_not_taken_for_a_path() {
    let edit = json!({"notebook_path": "a.ipynb", "new_source": "print(orders[\"client\"])"});
    assert_eq!(stored(&[("NotebookEdit", edit)], false).len(), 1);
}

fn import_rows(home: &Home, rows: &[Value]) {
    let path = home.write("../rows.jsonl", rows.iter().map(|row| format!("{row}\n")).collect::<String>());
    home.run(&["import", path.to_str().unwrap()]).ok();
}

fn import_codex<const N: usize>(home: &Home, payloads: [Value; N]) {
    let row = |kind, payload| json!({"timestamp": "2026-01-05T10:00:00Z", "type": kind, "payload": payload});
    let mut rows = vec![row("session_meta", json!({"id": "codex", "cwd": home.project}))];
    rows.extend(payloads.map(|payload| {
        row(if payload["type"] == "exec_command_end" { "event_msg" } else { "response_item" }, payload)
    }));
    import_rows(home, &rows);
}
