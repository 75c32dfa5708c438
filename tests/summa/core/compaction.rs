use serde_json::{Value, json};

use super::{errors, home_with_small_leaves, summarise_as_agent, work};
use crate::harness::{Chat, Home, text};

fn restored(chat: &Chat, source: &str) -> String {
    text(&chat.hook("SessionStart", json!({"source": source}))["hookSpecificOutput"]["additionalContext"])
}

fn change_things(home: &Home, chat: &Chat) {
    chat.user("Show me the plan before changing anything.");
    for index in 0..600 {
        let input =
            json!({"file_path": home.project.join(format!("src/file{index}.rs")), "content": "file content"});
        chat.result(&chat.call("Write", &input), "written", false);
        // A hook captures for a second at most, which a debug build on a busy machine may need for this many rows.
        if index % 100 == 99 {
            chat.stop();
        }
    }
    chat.result(&chat.call("Bash", &json!({"command": "printf 'file content' > /a"})), "denied", true);
    for failed in [true, false] {
        chat.result(&chat.call("Bash", &json!({"command": "cargo test"})), "error: flaky", failed);
    }
    let key = ["sk-ant-", "api03-", &"Qw3rTy9u".repeat(8)].concat();
    let call = chat.call("Bash", &json!({"command": "deploy <<END\nfile content\nEND"}));
    chat.result(&call, &format!("error: {key} was refused"), true);
    chat.result(
        &chat.call("TodoWrite", &json!({"todos": [{"content": "Retry the deploy", "status": "pending"}]})),
        "ok",
        false,
    );
    chat.stop();
}

#[test]
fn the_state_returns_after_a_compaction_or_a_resume() {
    let home = Home::new();
    let chat = home.chat("s");
    change_things(&home, &chat);
    let code = text(&home.json(&["list"])["conversations"][0]["code"]);
    let state = restored(&chat, "compact");
    for part in
        [&code, "lcm_read", "src/file599.rs", "[pending] Retry the deploy", "was refused", "Show me the plan"]
    {
        assert!(state.contains(part), "{part} is not in {state}");
    }
    assert!(state.chars().count() < 4000 && !state.contains("Qw3rTy9u"));
    assert_eq!(restored(&chat, "resume"), state);
    assert_eq!(chat.hook("SessionStart", json!({"source": "startup"})), Value::Null);
}

#[test]
fn a_hook_sees_the_newest_rows_without_writing_the_catalog() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Rename the parser.");
    chat.stop();
    home.json(&["list"]);
    let catalog = || std::fs::read(home.data.join("projections/catalog.redb")).unwrap();
    let before = catalog();
    chat.user("Leave the lexer alone.");
    assert!(restored(&chat, "compact").contains("Leave the lexer alone."));
    assert!(catalog() == before);
}

#[test]
fn with_archive_off_the_state_holds_no_message_and_no_content() {
    let home = Home::new();
    home.set("archive", "false");
    let chat = home.chat("s");
    change_things(&home, &chat);
    let state = restored(&chat, "compact");
    assert!(
        state.contains("src/file599.rs")
            && state.contains("Retry the deploy")
            && state.contains("was refused")
    );
    assert!(state.contains("passed later): error: flaky") && !state.contains("solved"), "{state}");
    assert!(!state.contains("Show me") && !state.contains("file content"));
    assert_eq!(home.json(&["search", "plan content"])["hits"], json!([]));
}

/// Asks for a takeover of the transcript's rows, as the mod does.
fn take_over(home: &Home, chat: &Chat, version: &str) -> Value {
    let rows = std::fs::read_to_string(&chat.path).unwrap();
    let messages = rows.lines().map(|row| {
        let row: Value = serde_json::from_str(row).unwrap();
        let (content, block) = (&row["message"]["content"], &row["message"]["content"][0]);
        let one = |kind: &str, value: Value| if block["type"] == kind { vec![value] } else { Vec::new() };
        json!({
            "role": row["type"], "handle": row["uuid"], "text": content.as_str().or(block["text"].as_str()).unwrap_or(""),
            "toolUses": one("tool_use", json!({"tool_use_id": block["id"], "input": block["input"]})),
            "toolResults": one("tool_result", json!({"tool_use_id": block["tool_use_id"], "text": block["content"]})),
        })
    });
    let event = json!({
        "event": "takeover", "session": chat.session, "cwd": home.project, "version": version, "instructions": "keep the numbers",
        "context": {"window": 1_000_000}, "messages": messages.collect::<Vec<_>>(),
    });
    home.hook("claude-code", &event)["takeover"].clone()
}

#[test]
fn a_takeover_replaces_old_turns_with_their_summaries_or_says_why_not() {
    let home = home_with_small_leaves();
    home.set("takeover.keep", "1000");
    let chat = home.chat("s");
    work(&chat, 0..24);
    chat.stop();
    let declines = |version, reason| {
        assert_eq!(take_over(&home, &chat, version), Value::Null);
        assert!(errors(&home).lines().last().unwrap().contains(reason), "{}", errors(&home));
    };
    declines("2.1.358", "is off");
    home.set("takeover.enabled", "true");
    declines("2.1.358", "summaries lag");
    summarise_as_agent(&chat);
    declines("2.1.346", "2.1.347");

    let takeover = take_over(&home, &chat, "2.1.358");
    assert_eq!(take_over(&home, &chat, "2.1.358"), takeover);
    let (packet, keep_from) = (text(&takeover["packet"]), takeover["keep_from"].as_u64().unwrap());
    assert!((80..90).contains(&keep_from) && keep_from % 4 != 2, "{keep_from}");
    assert!(packet.lines().take(3).any(|line| line == "keep the numbers"), "{packet}");
    assert!(packet.contains("Summary of 2-1-64") && !packet.contains("Summary of 1-1-16"), "{packet}");
    assert!(
        packet.contains("Request number 0.")
            && packet.contains("Request number 23.")
            && !packet.contains("step3 00001")
    );

    home.set("takeover.keep", "5000");
    home.set("takeover.threshold", "5000");
    declines("2.1.358", "would not fit");
}

#[test]
fn a_takeover_inside_one_long_turn_carries_its_request_whole() {
    let home = home_with_small_leaves();
    home.set("takeover.keep", "1000");
    home.set("takeover.enabled", "true");
    let chat = home.chat("s");
    let request = crate::harness::lines("requirement", 120);
    chat.user(&request);
    for step in 0..20 {
        chat.result(
            &chat.call("Bash", &json!({"command": format!("make {step}")})),
            &crate::harness::lines("out", 25),
            false,
        );
    }
    chat.stop();
    summarise_as_agent(&chat);
    assert!(text(&take_over(&home, &chat, "2.1.358")["packet"]).contains(&request));
}
