//! A command is said to have failed or passed only where its exit code or its output shows that.

use serde_json::json;

use super::claims::{assert_says, packet};
use super::state::{each, run, state};
use crate::harness::Home;

/// What is failing, unconfirmed and passed after each list of commands, with their outputs and whether they failed.
fn verdicts(cases: &[&[(&str, &str, bool)]]) -> Vec<String> {
    let home = Home::new();
    let after = |(index, runs): (usize, &&[(&str, &str, bool)])| {
        let chat = home.chat(&format!("case-{index}"));
        chat.user(&format!("Check case {index}."));
        runs.iter().for_each(|(command, output, failed)| run(&chat, command, output, *failed));
        let state = state(&home, &chat);
        let lists = ["failing", "unconfirmed", "passed"].into_iter().flat_map(|list| {
            each(&state[list], "command").into_iter().map(move |command| format!("{list}: {command}"))
        });
        lists.collect::<Vec<_>>().join("; ")
    };
    cases.iter().enumerate().map(after).collect()
}

const GO_FAILURE: &str = "Exit code 1\n--- FAIL: TestCart (0.1s)\nFAIL\nFAIL\tshop\t0.1s";

#[test]
fn only_the_step_that_failed_is_blamed() {
    let found = verdicts(&[
        &[("go build ./... && go test ./... | tail", "Exit code 1\ncart.go:9:2: undefined: total", true)],
        &[("go test ./... | grep -v ^ok; golangci-lint run | tail -2", "1 issues:\n* unparam: 1", false)],
        &[
            ("go test ./...", GO_FAILURE, true),
            ("go test ./... | tail; golangci-lint run | tail -2", "ok  \tshop\t0.1s\n1 issues:", false),
        ],
        &[("go build ./... && go test ./... | grep -v ^ok", "Exit code 1", true)],
        &[("./make-list.sh && grep cart list", "Exit code 1", true)],
        &[("cd gone && cargo test", "Exit code 1\nbash: cd: gone: No such file or directory", true)],
        &[("cargo test | grep panicked; echo 'FAILURES ABOVE'", "FAILURES ABOVE", false)],
        &[("go build -o shop | head; ./shop --bad | tail", "fatal: no such option", false)],
    ]);
    let expected = [
        "failing: go build ./...",
        "failing: golangci-lint run",
        "failing: golangci-lint run; passed: go test ./...",
        "",
        "",
        "",
        "",
        "",
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_pass_needs_a_test_that_ran_and_an_output_that_would_show_a_failure() {
    let found = verdicts(&[
        &[(
            "go test ./... -run Nothing",
            "testing: warning: no tests to run\nPASS\nok  \tshop\t0.1s [no tests to run]",
            false,
        )],
        &[("go test ./... | head -2", "ok  \tshop/a\t0.1s\nok  \tshop/b\t0.1s", false)],
        &[("go test ./... | grep ^ok", "ok  \tshop/a\t0.1s", false)],
        &[("cargo test cart || cargo test", "test result: ok. 0 passed; 0 failed; 9 filtered out", false)],
        &[("go test ./... | grep -E 'FAIL|^ok'", "ok  \tshop/a\t0.1s", false)],
        &[("go vet ./... 2>&1 | head && echo VETTED", "VETTED", false)],
    ]);
    assert_eq!(found, ["", "", "", "", "passed: go test ./...", "passed: go vet ./..."]);
}

#[test]
fn a_failure_that_may_have_passed_since_is_not_said_to_fail() {
    let found = verdicts(&[
        &[("go test ./...", GO_FAILURE, true), ("go test ./... | grep -v ^ok", "", false)],
        &[("mise run test:slow", GO_FAILURE, true), ("go test -tags=slow ./slow", "ok  \tshop\t1s", false)],
        &[("./deploy.sh", "Exit code 1\nerror: no route", true), ("./deploy.sh | tail -1", "over", false)],
    ]);
    let expected = [
        "unconfirmed: go test ./...",
        "unconfirmed: mise run test:slow; passed: go test -tags=slow ./slow",
        "",
    ];
    assert_eq!(found, expected);
}

#[test]
fn where_the_failed_step_is_unknown_all_must_pass() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Test both.");
    run(&chat, "go test ./cart && go test ./till", GO_FAILURE, true);
    assert_says(&packet(&home, &chat), "at least one of `go test ./cart`, `go test ./till` (record 3)");
    run(&chat, "go test ./cart", "ok  \tshop/cart\t0.1s", false);
    assert!(each(&state(&home, &chat)["solved"], "command").is_empty());
    run(&chat, "go test ./till", "ok  \tshop/till\t0.1s", false);
    assert_eq!(each(&state(&home, &chat)["solved"], "command").len(), 1);
}

#[test]
fn a_skipped_test_or_a_quoted_log_is_no_pass() {
    let found = verdicts(&[
        &[("go test -v -run TestLive", "--- SKIP: TestLive (0.00s)\nPASS\nok  \tshop\t0.1s", false)],
        &[("pytest tests/live.py", "==== 2 skipped in 0.1s ====", false)],
        &[("go test ./... | tail -1; cat old.txt", "building\nPASS", false)],
        &[("pytest", "==== 3 passed, 2 skipped in 0.1s ====", false)],
    ]);
    assert_eq!(found, ["", "", "", "passed: pytest"]);
}

#[test]
fn a_pass_that_the_user_pasted_only_casts_doubt_on_a_failure() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Test it.");
    run(&chat, "go build ./...", "Exit code 1\ncart.go:9:2: undefined: a\ntill.go:3:1: undefined: b", true);
    run(&chat, "go test ./cart", GO_FAILURE, true);
    chat.user("$ go test ./cart\nPASS\nok  \tshop/cart\t0.1s");
    let state = state(&home, &chat);
    assert_eq!(each(&state["unconfirmed"], "command"), ["go test ./cart"]);
    assert!(each(&state["passed"], "command").is_empty());
    assert_says(&each(&state["failing"], "reason")[0], "(one of 2 such lines)");
}

#[test]
fn a_run_that_has_not_ended_has_failed_if_its_output_says_so() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Test it.");
    run(&chat, "go test ./...", GO_FAILURE, true);
    let call = chat.call("Bash", &json!({"command": "go test ./..."}));
    let result =
        json!({"type": "tool_result", "tool_use_id": call, "content": "# shop\ntill.go:3:1: undefined: b"});
    chat.row(json!({"type": "user", "toolUseResult": {"interrupted": true}, "message": {"role": "user", "content": [result]}}));
    run(&chat, "go test ./...", "ok  \tshop\t0.1s", false);
    assert_says(&packet(&home, &chat), "(record 5, passed later): till.go:3:1: undefined: b");
}

#[test]
fn a_verdict_is_of_its_own_step_and_of_the_code_that_is_there() {
    let found = verdicts(&[
        &[("go test ./... | tail; golangci-lint run | tail", "--- FAIL: TestCart (0.1s)\n1 issues:", false)],
        &[("git stash && go test ./... | tail; git stash pop", "--- FAIL: TestCart (0.1s)", false)],
        &[("cd gone && git pull", "sh: 1: cd: can't cd to gone", true)],
        &[("git add gone && git commit -m One", "fatal: pathspec 'gone' did not match any files", true)],
        &[("test -f done || (cd web && cargo build)", "", false)],
    ]);
    let expected = [
        "failing: go test ./...; failing: golangci-lint run",
        "unconfirmed: go test ./...",
        "",
        "failing: git add gone && git commit -m One",
        "",
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_quoted_command_holds_no_cd_that_was_not_typed() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Check the site.");
    run(&chat, "cd web; pwd; go test ./...", GO_FAILURE, true);
    run(&chat, "cd web; ./generate.sh", "", false);
    run(&chat, "cd gone && ./migrate.sh", "Exit code 1\n(eval):cd:1: no such file or directory: gone", true);
    let packet = packet(&home, &chat);
    let (_, state) = packet.split_once("STATE OF THE WORK").unwrap();
    assert_says(state, "`go test ./...` in web (");
    assert_says(state, "`./generate.sh` in web (");
    assert!(!state.contains("`cd ") && !state.contains("`./migrate.sh`"), "{state}");
}
