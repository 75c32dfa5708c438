//! Records that nobody can choose, and that go because they quote or depend on a chosen one.

use serde_json::json;
use summa::log::Prepared;
use summa::model::{ConversationId, DocId, Fact, Meta, Stub, Time};

use super::traces::{assert_gone, assert_sound, assert_stored, holders, log, save};
use super::{KEPT, SECRET, forget};
use crate::harness::{Home, doc_id, lines};

#[test]
fn with_archive_off_an_output_takes_the_event_that_quotes_its_error() {
    for error in [format!("error:\tno   rule for {SECRET}"), format!("\x1b[31merror\x1b[0m: no {SECRET}")] {
        let home = Home::new();
        home.set("archive", "false");
        let chat = home.chat("main");
        chat.user("build it");
        let (input, output) = (json!({"command": "make"}), format!("{}{error}\n", lines("build", 400)));
        let call = chat.call("Bash", &input);
        let event = json!({"tool_name": "Bash", "tool_input": input, "tool_use_id": call,
            "tool_response": {"stdout": output, "stderr": ""}});
        let stored = doc_id(&chat.hook("PostToolUse", event).to_string());
        chat.result(&call, &format!("Exit code 2\n{error}"), true);
        chat.result(&chat.call("Bash", &json!({"command": "cargo test"})), &format!("error: {KEPT}"), true);
        chat.stop();
        assert!(home.run(&["continue", "main"]).ok().contains(SECRET));

        forget(&home, &["--doc", &stored]);
        assert_gone(&home, SECRET);
        assert!(home.run(&["continue", "main"]).ok().contains(KEPT));
        home.set("archive", "true");
        super::import(&home, &chat);
        assert_gone(&home, SECRET);
        assert_sound(&home);
    }
}

#[test]
fn a_short_prompt_takes_only_the_hidden_rows_that_repeat_it_whole_and_the_title() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user(SECRET);
    chat.assistant(KEPT);
    for (kind, field, text) in [
        ("last-prompt", "lastPrompt", SECRET),
        ("queue-operation", "content", &format!("{SECRET}-and-more")),
        ("ai-title", "aiTitle", "xxkqzw"),
    ] {
        chat.append(format!("{}\n", json!({"type": kind, field: text, "sessionId": "main"})));
    }
    chat.stop();
    assert_stored(&home, SECRET);
    let prompt = home.json(&["show", "main"])["records"][0]["doc_id"].to_string();
    assert_eq!(forget(&home, &["--doc", &prompt])["rows"], 3);
    assert_gone(&home, "xxkqzw");
    assert_gone(&home, "last-prompt");
    assert!(!holders(&home, "-and-more").is_empty());
}

#[test]
fn an_answer_about_the_conversation_itself_goes_with_any_earlier_row() {
    let home = Home::new();
    let chat = home.chat("main");
    let describe =
        |answer: &str| chat.result(&chat.call("mcp__summa__lcm_outline", &json!({})), answer, false);
    chat.user("begin");
    describe(KEPT);
    chat.user(SECRET);
    describe(&format!("The user said {SECRET}."));
    chat.stop();
    let prompt = home.json(&["show", "main", "--from", "4"])["records"][0]["doc_id"].to_string();
    forget(&home, &["--doc", &prompt]);
    assert_gone(&home, SECRET);
    assert!(!holders(&home, KEPT).is_empty());
}

#[test]
fn a_prompt_takes_the_hosts_title_and_leaves_the_users() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user("begin");
    chat.stop();
    for (title, by_host) in [(SECRET, true), (KEPT, false)] {
        add_fact(&home, Fact::Renamed { conversation: id("main"), title: title.into(), by_host });
    }
    forget(&home, &["--doc", &home.json(&["show", "main"])["records"][0]["doc_id"].to_string()]);
    assert_gone(&home, SECRET);
    assert!(!holders(&home, KEPT).is_empty());
}

#[test]
fn a_conversation_takes_the_note_that_another_continued_it() {
    let home = Home::new();
    for (session, words) in [("first", SECRET), ("second", KEPT)] {
        let chat = home.chat(session);
        chat.user(words);
        chat.stop();
    }
    let note = add_fact(&home, Fact::Continued { conversation: id("second"), from: id("first") });
    forget(&home, &["--conversation", "first"]);
    assert_eq!(log(&home).reader().unwrap().get(note).unwrap().unwrap().meta, Meta::Stub(Stub::Erased));
    assert_eq!(home.shown("second"), [("user".into(), KEPT.into())]);
    assert_sound(&home);
}

#[test]
fn a_damaged_record_is_counted_by_a_search_and_goes_when_it_is_named() {
    for flag in ["--doc", "--conversation"] {
        let home = Home::new();
        let chat = home.chat("main");
        chat.user(SECRET);
        chat.stop();
        let row = home.json(&["show", "main"])["records"][0]["doc_id"].to_string();
        let segment = home.data.join("log/0000000000000001.seg");
        let row_end = segment.metadata().unwrap().len() as usize;
        save(&home, "notes", KEPT);
        let mut bytes = std::fs::read(&segment).unwrap();
        bytes[row_end - 3] ^= 0x41;
        std::fs::write(&segment, &bytes).unwrap();

        let searched = home.run(&["forget", "--containing", SECRET, "--yes"]).ok();
        assert!(searched.contains("1 damaged record") && !searched.contains("holds nothing"), "{searched}");
        forget(&home, &[flag, if flag == "--doc" { &row } else { "main" }]);
        assert_gone(&home, SECRET);
        assert_stored(&home, KEPT);
        assert_sound(&home);
    }
}

fn id(session: &str) -> ConversationId {
    ConversationId::new("claude-code", session, None)
}

fn add_fact(home: &Home, fact: Fact) -> DocId {
    log(home).append(&[Prepared::new(Time::now(), &Meta::Fact(fact), &[]).unwrap()]).unwrap()
}
