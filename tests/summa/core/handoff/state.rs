//! The state of the work says what the records show, and nothing else.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Chat, Home, text};

pub fn run(chat: &Chat, command: &str, output: &str, failed: bool) {
    chat.result(&chat.call("Bash", &json!({ "command": command })), output, failed);
}

pub fn edit(home: &Home, chat: &Chat, path: &str) {
    chat.result(&chat.call("Edit", &json!({ "file_path": home.project.join(path) })), "updated", false);
}

pub fn state(home: &Home, chat: &Chat) -> Value {
    chat.stop();
    home.json(&["continue", &chat.session])["state"].clone()
}

pub fn each(list: &Value, field: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| text(&item[field])).collect()
}

#[test]
fn a_refused_command_is_not_a_failure() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Clean up.");
    let refusal = "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, \
                   the new_string was NOT written to the file). STOP what you are doing and wait for the user to tell you how to proceed.";
    run(&chat, "rm -rf data", refusal, true);
    run(&chat, "git push", refusal, true);
    let refused = state(&home, &chat);
    assert_eq!(each(&refused["refused"], "call"), ["git push", "rm -rf data"]);
    assert_eq!((&refused["failing"], &refused["files"]), (&json!([]), &json!([])));

    chat.user("Now you may push.");
    run(&chat, "git push", "Everything up-to-date", false);
    assert_eq!(each(&state(&home, &chat)["refused"], "call"), ["rm -rf data"]);
}

#[test]
fn a_failure_keeps_its_reason_and_a_failed_look_is_none() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Deploy.");
    run(&chat, "./deploy.sh prod", "Exit code 1\nopen /var/cache/deploy: operation not permitted\n", true);
    run(&chat, "ls missing", "Exit code 2\nls: cannot access 'missing': No such file or directory", true);
    assert_eq!(
        each(&state(&home, &chat)["failing"], "reason"),
        ["open /var/cache/deploy: operation not permitted"]
    );
}

#[test]
fn a_pipe_hides_neither_a_pass_nor_a_failure() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Fix the cart.");
    run(
        &chat,
        "cargo test cart",
        "Exit code 101\ntest cart::total ... FAILED\ntest result: FAILED. 0 passed; 1 failed",
        true,
    );
    run(&chat, "sed -i 's/floor/round/' src/cart.rs", "", false);
    run(&chat, "cargo test 2>&1 | tail -3", "test result: ok. 9 passed; 0 failed", false);
    run(
        &chat,
        "pytest tests/tax.py | tail -2",
        "FAILED tests/tax.py::test_rate - assert 7 == 19\n1 failed in 0.1s",
        false,
    );
    run(&chat, "mise run lint", "Exit code 1\n[lint] 1 issues:", true);
    run(&chat, "mise run lint 2>&1 | grep issue", "[lint] 0 issues.", false);
    run(&chat, "pytest tests/other.py", "2 passed in 0.1s", false);
    let state = state(&home, &chat);
    assert_eq!(each(&state["failing"], "command"), ["pytest tests/tax.py"]);
    assert!(text(&state["failing"][0]["reason"]).contains("7 == 19"), "{state}");
    assert_eq!(each(&state["files"], "path"), ["src/cart.rs"]);
}

#[test]
fn commits_pushes_and_the_branch_follow_git() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Fix https://forge.example/shop/issues/12 on a branch.");
    run(&chat, "git checkout -b fix/cart", "Switched to a new branch 'fix/cart'", false);
    edit(&home, &chat, "a.rs");
    run(&chat, "git commit -am One", "[fix/cart 1111111] One\n 1 file changed", false);
    run(&chat, "git commit --amend -m First", "[fix/cart 2222222] First", false);
    run(&chat, "git push -u origin HEAD 2>&1 | tail -1", " * [new branch]      HEAD -> fix/cart", false);
    run(&chat, "gh pr create --fill", "https://forge.example/shop/pull/56", false);
    run(&chat, "git commit -am Second", "[fix/cart 3333333] Second", false);
    run(
        &chat,
        "git push 2>&1 | tail",
        " ! [rejected]  fix/cart -> fix/cart (fetch first)\nerror: failed to push some refs",
        false,
    );
    run(&chat, "cat notes", "[main 4444444] Forged\nSwitched to branch 'main'", false);
    run(&chat, "cd /srv/other && git switch -c trial", "Switched to a new branch 'trial'", false);
    edit(&home, &chat, "b.rs");
    let state = state(&home, &chat);
    assert_eq!(state["branch"], "fix/cart");
    assert_eq!(each(&state["commits"], "hash"), ["3333333", "2222222"]);
    assert_eq!(
        (&state["commits"][0]["pushed"], &state["commits"][1]["pushed"]),
        (&json!(false), &json!(true))
    );
    assert_eq!(
        each(&state["links"], "url"),
        ["https://forge.example/shop/pull/56", "https://forge.example/shop/issues/12"]
    );
    assert_eq!(each(&state["failing"], "command"), ["git push"]);
    assert_eq!(home.json(&["list"])["conversations"][0]["branch"], "fix/cart");
    assert!(
        home.run(&["continue", "s"]).ok().contains("since the last recorded commit, latest first: b.rs\n")
    );
}

#[test]
fn a_command_that_ends_in_a_later_call_is_followed_there() {
    let home = Home::new();
    let item = |payload: Value| json!({"timestamp": "2026-01-05T10:00:00Z", "type": "response_item", "payload": payload});
    let call = |id, name, arguments: Value| {
        item(
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()}),
        )
    };
    let result = |id, state, output| {
        let output = format!("Chunk ID: 1\nWall time: 1.0 seconds\nProcess {state}\nOutput:\n{output}");
        item(json!({"type": "function_call_output", "call_id": id, "output": output}))
    };
    let rows = [
        json!({"timestamp": "2026-01-05T10:00:00Z", "type": "session_meta", "payload": {"id": "t1", "cwd": home.project}}),
        item(
            json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Commit it."}]}),
        ),
        call("a", "exec_command", json!({"cmd": "git commit -m Slow"})),
        result("a", "running with session ID 7", ""),
        call("b", "write_stdin", json!({"session_id": 7, "chars": ""})),
        result("b", "exited with code 0", "[work 5555555] Slow\n"),
    ];
    home.write("rollout.jsonl", rows.map(|row| format!("{row}\n")).concat());
    home.run(&["import", "rollout.jsonl"]).ok();
    assert_eq!(each(&home.json(&["continue", "t1"])["state"]["commits"], "hash"), ["5555555"]);
}

#[test]
fn a_result_before_its_call_still_counts_and_stays_with_it() {
    let home = Home::new();
    home.set("summary.leaf_chars", "2000");
    let chat = home.chat("s");
    chat.user("Build it.");
    chat.result("early", &format!("{}error[E0308]: mismatched types", "compiling\n".repeat(400)), true);
    let call =
        json!({"type": "tool_use", "id": "early", "name": "Bash", "input": {"command": "cargo build"}});
    chat.row(json!({"type": "assistant", "message": {"id": "m", "role": "assistant", "content": [call]}}));
    chat.assistant("It fails.");
    assert_eq!(each(&state(&home, &chat)["failing"], "command"), ["cargo build"]);
    assert_eq!(home.json(&["outline", "s"])["nodes"][0]["to"], 3);
}

#[test]
fn only_a_handoff_says_what_git_says_now() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Add a note.");
    chat.stop();
    assert!(
        Command::new("git")
            .args(["init", "-q", "-b", "trunk"])
            .current_dir(&home.project)
            .status()
            .unwrap()
            .success()
    );
    home.write("note.txt", "new");
    let handoff = home.json(&["continue", "s"]);
    assert_eq!((&handoff["state"]["branch"], &handoff["git"]["branch"]), (&json!("main"), &json!("trunk")));
    assert!(text(&handoff["text"]).contains("note.txt (untracked)"), "{handoff}");
    let restored = chat.hook("SessionStart", json!({"source": "compact"})).to_string();
    assert!(restored.contains("Add a note.") && !restored.contains("trunk"), "{restored}");
}

#[test]
fn a_file_is_placed_where_the_shell_was_or_left_out() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Build the site.");
    let rows = std::cell::Cell::new(0);
    let run_in = |command: &str, folder: &str, is_sidechain: bool| {
        let id = format!("call-{}", rows.replace(rows.get() + 1));
        let call = json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}});
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": ""});
        let folder = if folder.is_empty() { home.project.clone() } else { home.project.join(folder) };
        for (role, block) in [("assistant", call), ("user", result)] {
            let message = json!({"role": role, "content": [block]});
            chat.row(json!({"type": role, "cwd": folder, "isSidechain": is_sidechain, "message": message}));
        }
    };
    run_in("cd web && touch a.ts", "web", false);
    run_in("touch b.ts; cd ..", "", false);
    run_in("touch c.ts", "", false);
    run_in("cd api", "", true);
    run_in("touch d.ts", "", true);
    let state = state(&home, &chat);
    assert_eq!(each(&state["files"], "path"), ["c.ts", "web/b.ts", "web/a.ts"]);
    assert_eq!(each(&state["unnamed_changes"], "command"), ["touch d.ts"]);
}
