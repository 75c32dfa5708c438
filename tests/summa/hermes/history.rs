//! Every message of `state.db` is shown once, whatever Hermes has copied or rewritten.

use serde_json::json;
use summa::hosts::store::Source;

use super::{Hermes, reply, user};

const SUMMARY: &str = "[CONTEXT COMPACTION] So far.";

#[test]
fn compactions_repeat_nothing_and_hide_nothing_new() {
    for live in [true, false] {
        let hermes = Hermes::new();
        let step = || live.then(|| hermes.end_turn());
        let result = r#"{"output": "a\nb", "exit_code": 0, "error": null}"#;
        hermes.say(
            "main",
            &[user("Build."), reply("Sure?"), user("yes"), ("call", "make", "c1"), ("tool", result, "c1")],
        );
        step();
        // The last row is a prompt that had not been stored yet.
        hermes.compact(&[
            user("Build."),
            reply(SUMMARY),
            ("call", "m…", "c1"),
            ("tool", "[pruned]", "c1"),
            user("yes"),
        ]);
        step();
        hermes.say("main", &[reply("Sure?"), user("yes")]);
        step();
        hermes.compact(&[user("Another engine's digest."), reply("Sure?"), user("yes")]);
        hermes.say("main", &[reply("Built.")]);
        step();
        assert_eq!(
            hermes.imported("main"),
            [
                "user: Build.",
                "assistant: Sure?",
                "user: yes",
                "tool_call: terminal\ncommand: make",
                "tool_result: a\nb",
                &format!("summary: {SUMMARY}"),
                "user: yes",
                "assistant: Sure?",
                "user: yes",
                "summary: Another engine's digest.",
                "assistant: Built.",
            ]
        );
    }
}

#[test]
fn a_provider_that_reuses_one_call_id_loses_nothing() {
    let hermes = Hermes::new();
    let step = [("call", "make", "call_0"), ("tool", "ok", "call_0")];
    hermes.say("main", &[&[user("Loop.")], &step.repeat(200)[..]].concat());
    hermes.compact(&[&[user(SUMMARY)], &step.repeat(2)[..]].concat());
    hermes.say("main", &step.repeat(10));
    assert_eq!(hermes.imported("main").len(), 1 + 400 + 1 + 20);
}

#[test]
fn copies_that_keep_their_times_are_found_and_late_mail_is_none() {
    let hermes = Hermes::new();
    hermes.say("main", &[user("yes"), reply("One."), user("yes"), reply("Two.")]);
    // A gateway dates a message by when it was sent, which may be before the last reply.
    hermes.sql("UPDATE messages SET timestamp = timestamp - 1.5 WHERE id = 3");
    for _ in 0..2 {
        hermes.compact(&[user("yes"), reply(SUMMARY), reply("Two.")]);
    }
    for (copies, original) in [("5, 8", 1), ("7, 10", 4)] {
        let time = format!("SELECT timestamp FROM messages WHERE id = {original}");
        hermes.sql(&format!("UPDATE messages SET timestamp = ({time}) WHERE id IN ({copies})"));
    }
    hermes.say("main", &[user("yes")]);
    let summary = format!("summary: {SUMMARY}");
    assert_eq!(hermes.imported("main")[2..], ["user: yes", "assistant: Two.", &summary, "user: yes"]);
}

#[test]
fn a_summary_folded_into_a_kept_message_shows_alone() {
    let hermes = Hermes::new();
    hermes.say("main", &[user("One."), reply("Two."), user("Three."), reply("Four.")]);
    let folded = format!(
        "[PRIOR CONTEXT — for reference only; not a new message]\nThree.\n\n\
         [END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]\n\n{SUMMARY}"
    );
    hermes.compact(&[user(&folded), reply("Four.")]);
    hermes.say("main", &[user("Five.")]);
    hermes.compact(&[user(&folded), reply("Four."), user("Five.")]);
    assert_eq!(
        hermes.imported("main")[3..],
        ["assistant: Four.", &format!("summary: {SUMMARY}"), "user: Five."]
    );
}

#[test]
fn a_rewritten_store_adds_only_what_is_new() {
    let hermes = Hermes::new();
    hermes.say("main", &[user("yes"), reply("One."), user("Again."), reply("Two.")]);
    hermes.end_turn();
    hermes.sql("DELETE FROM messages");
    hermes.write_batch("main", &[user("yes"), reply("One.")]);
    hermes.hook("prompt", json!({}));
    hermes.say("main", &[user("Again."), reply("Three.")]);
    hermes.end_turn();
    assert_eq!(hermes.imported("main")[3..], ["assistant: Two.", "user: Again.", "assistant: Three."]);
    hermes.sql("DELETE FROM messages; DELETE FROM sessions");
    hermes.end_turn();
    assert_eq!(hermes.imported("main").len(), 6);
}

#[test]
fn undone_turns_stay_in_the_record_and_out_of_a_handoff() {
    let hermes = Hermes::new();
    hermes.say("main", &[user("Keep this."), reply("Kept.")]);
    for wrong in ["First mistake.", "Second mistake."] {
        hermes.say("main", &[user(wrong), reply("Oh.")]);
        hermes.end_turn();
        hermes.sql("UPDATE messages SET active = 0 WHERE id > 2; UPDATE sessions SET title = 'Roads'");
        hermes.hook("prompt", json!({}));
    }
    hermes.say("main", &[user("The right road.")]);
    assert_eq!(hermes.imported("main").len(), 7);
    assert_eq!(hermes.home.json(&["list"])["conversations"][0]["title"], "Roads");
    let packet = hermes.home.run(&["continue", "main"]).ok();
    assert!(
        packet.contains("Keep this.") && packet.contains("right road") && !packet.contains("mistake"),
        "{packet}"
    );
}

#[test]
fn children_show_their_own_messages_in_the_parents_project() {
    let hermes = Hermes::new();
    let history = [user("Plan."), reply("Planned.")];
    hermes.say("main", &history);
    hermes.child("helper", json!({"_delegate_from": "main"}));
    hermes.say("helper", &[reply("Planned.")]);
    hermes.child("branch", json!({"_branched_from": "main"}));
    hermes.say("branch", &history);
    for session in ["main", "branch"] {
        hermes.say(session, &[user("Go.")]);
    }
    hermes.end("compression");
    hermes.child("rotated", json!({}));
    hermes.write_batch("rotated", &[reply(SUMMARY), user("Go.")]);
    hermes.say("rotated", &[reply("Gone.")]);

    assert_eq!(hermes.imported("branch"), ["user: Go."]);
    assert_eq!(hermes.imported("helper"), ["assistant: Planned."]);
    assert_eq!(hermes.imported("rotated"), [&format!("summary: {SUMMARY}"), "assistant: Gone."]);
    let count = |arguments| hermes.home.json(arguments)["conversations"].as_array().unwrap().len();
    assert_eq!((count(&["list"][..]), count(&["list", "--subagents"])), (3, 4));
    for child in ["branch", "rotated"] {
        assert!(hermes.home.run(&["continue", child]).ok().contains("Plan."));
    }
}

#[test]
fn prompts_that_hermes_merged_are_still_copies() {
    let hermes = Hermes::new();
    hermes
        .say("main", &[user("Plan."), reply("How?"), user("Wait."), user("Small steps."), reply("Planned.")]);
    let merged = [user("Plan."), reply("How?"), user("Wait.\n\nSmall steps."), reply("Planned.")];
    hermes.child("branch", json!({"_branched_from": "main"}));
    hermes.say("branch", &merged);
    hermes.say("branch", &[user("Go.")]);
    hermes.compact(&[reply(SUMMARY), merged[2], merged[3]]);
    assert_eq!(hermes.imported("main").len(), 6);
    assert_eq!(hermes.imported("branch"), ["user: Go."]);
}

#[test]
fn a_session_without_a_folder_joins_a_project_only_after_slash_new() {
    let hermes = Hermes::new();
    hermes.end("new_session");
    for (id, delay) in [("new", 0.02), ("chat", 60.0)] {
        hermes
            .sql(&format!("INSERT INTO sessions (id, started_at) VALUES ('{id}', {})", hermes.after(delay)));
        hermes.say(id, &[user("Hello.")]);
    }
    assert_eq!(hermes.imported("chat"), ["user: Hello."]);
    let listed = hermes.home.json(&["list"])["conversations"].clone();
    assert!(listed.as_array().unwrap().iter().any(|one| one["session"] == "new"), "{listed}");
    assert!(listed.as_array().unwrap().iter().all(|one| one["session"] != "chat"), "{listed}");
}

#[test]
fn only_typed_words_are_the_users() {
    let hermes = Hermes::new();
    let picture = format!(
        "\0json:{}",
        json!([{"type": "text", "text": "See."}, {"type": "image_url", "image_url": "data:"}])
    );
    hermes.say(
        "main",
        &[user("Hello."), user(&picture), user("[ASYNC DELEGATION COMPLETE]"), user("[summa] State.")],
    );
    hermes.say("main", &[user("[summa] Compacted conversation #1"), ("oracle", "From a later release.", "")]);
    let skill = "[IMPORTANT: The user has invoked the \"tidy\" skill.]\n\nRules.\n\n\
        The user has provided the following instruction alongside the skill invocation: Only src.";
    hermes.say("main", &[user("[System note: The turn was interrupted.]\n\nResume."), user(skill)]);
    hermes.sql("UPDATE messages SET api_content = content || char(10, 10) || 'Added.' WHERE id = 1");
    assert_eq!(hermes.home.json(&["import"])["not_understood"], 1);
    assert_eq!(
        hermes.imported("main"),
        [
            "user: Hello.",
            "system: Added.",
            "user: See.\n[image]",
            "system: [ASYNC DELEGATION COMPLETE]",
            "system: [summa] State.",
            "summary: [summa] Compacted conversation #1",
            "user: Resume.",
            "user: Only src.",
        ]
    );
}

#[test]
fn a_forgotten_message_does_not_return_as_a_copy() {
    let hermes = Hermes::new();
    hermes.say("main", &[user("Start."), reply("The word is quokka.")]);
    hermes.end_turn();
    let doc = hermes.home.json(&["show", "main"])["records"][1]["doc_id"].to_string();
    hermes.home.run(&["forget", "--doc", &doc, "--yes"]).ok();
    hermes.compact(&[user(SUMMARY), reply("The word is quokka.")]);
    hermes.end_turn();
    let raw = hermes.home.run(&["export", "main", "--format", "raw"]).ok();
    assert!(raw.contains(SUMMARY) && !raw.contains("quokka"), "{raw}");
}

#[test]
fn every_earlier_schema_imports_even_with_exclusions_set() {
    let hermes = Hermes::new();
    hermes.home.set("exclude_projects", r#"["~/private"]"#);
    let newest_first: [&[&str]; 4] = [
        &["messages DROP api_content"],
        &["messages DROP compacted", "sessions DROP git_branch"],
        &["messages DROP active", "sessions DROP cwd"],
        &["messages DROP reasoning_content", "sessions DROP title"],
    ];
    for (count, changes) in (1..).zip(newest_first) {
        changes.iter().for_each(|change| hermes.sql(&format!("ALTER TABLE {change}")));
        hermes.say("main", &[user(&format!("Old {count}."))]);
        assert_eq!(hermes.imported("main").len(), count);
    }
}

#[test]
fn a_store_that_only_lacks_columns_imports() {
    let hermes = Hermes::new();
    hermes.say("main", &[user("Hello.")]);
    for change in ["messages DROP tool_calls", "messages DROP active", "sessions DROP cwd"] {
        hermes.sql(&format!("ALTER TABLE {change}"));
    }
    assert_eq!(hermes.imported("main"), ["user: Hello."]);
}

#[test]
fn a_renamed_column_is_named_and_stops_an_import_unless_it_is_a_detail() {
    let hermes = Hermes::new();
    hermes.say("main", &[user("Hello.")]);
    hermes.home.run(&["connect", "hermes", "--yes"]).ok();
    let doctor = || hermes.home.run(&["doctor"]).stdout;
    assert!(!doctor().contains("state.db"));
    for (table, column, is_detail) in [
        ("messages", "content", false),
        ("messages", "tool_calls", false),
        ("messages", "active", false),
        ("messages", "compacted", false),
        ("sessions", "cwd", false),
        ("sessions", "title", true),
        ("sessions", "model_config", true),
        ("messages", "reasoning", true),
    ] {
        hermes.sql(&format!("ALTER TABLE {table} RENAME COLUMN {column} TO renamed"));
        let (outcome, named) = (hermes.home.run(&["import"]), format!("`{column}`"));
        let is_refused =
            ["state.db", &named, "upgrade summa"].iter().all(|words| outcome.stderr.contains(words));
        assert_eq!((outcome.code == Some(0), is_refused), (is_detail, !is_detail), "{outcome:?}");
        let listed = hermes.home.json(&["list", "--all-projects"])["conversations"].clone();
        assert_eq!(listed != json!([]), is_detail, "{column}");
        assert!(doctor().contains(&named), "{column}");
        hermes.sql(&format!("ALTER TABLE {table} RENAME COLUMN renamed TO {column}"));
    }
}

#[test]
fn a_locked_database_is_read_later() {
    let hermes = Hermes::new();
    hermes.say("main", &[user("Wait.")]);
    hermes.sql("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE");
    hermes.end_turn();
    let outcome = hermes.home.run(&["import"]);
    assert!(outcome.stderr.contains("locked"), "{outcome:?}");
    hermes.sql("COMMIT");
    hermes.end_turn();
    assert_eq!(hermes.home.shown("main"), [("user".into(), "Wait.".into())]);
}

#[test]
fn a_hook_reads_only_the_new_messages_and_still_sees_copies_and_undos() {
    let hermes = Hermes::new();
    let turn = |words: &str| {
        hermes.say("main", &[user(words), reply("Done.")]);
        hermes.end_turn();
    };
    turn("One.");
    turn("Two.");
    // A reading of the whole session would take the altered text for a new message.
    hermes.sql("UPDATE messages SET content = 'Altered.' WHERE id = 1");
    turn("Three.");
    assert_eq!(hermes.home.shown("main").len(), 6);
    hermes.sql("UPDATE messages SET content = 'One.' WHERE id = 1");

    hermes.compact(&[user(SUMMARY), user("Three."), reply("Done.")]);
    ["Four.", "Five.", "Mistake."].into_iter().for_each(turn);
    hermes.sql("UPDATE messages SET active = 0 WHERE id > 13");
    turn("Six.");
    assert_eq!(hermes.home.shown("main").len(), 15);
    assert!(!hermes.home.run(&["continue", "main"]).ok().contains("Mistake."));
    assert_eq!(hermes.home.json(&["import"])["records"], 0);
}

#[test]
fn a_write_that_only_reaches_the_write_ahead_log_changes_the_revision() {
    let hermes = Hermes::new();
    let store = summa::hosts::format("hermes").unwrap();
    let source = Source { path: hermes.path.clone(), ..Source::default() };
    let age = |file: &str, seconds: u64| {
        let file = std::fs::File::options().write(true).open(hermes.path.with_file_name(file)).unwrap();
        file.set_modified(std::time::SystemTime::now() - std::time::Duration::from_secs(seconds)).unwrap();
    };
    age("state.db", 60);
    age("state.db-wal", 60);
    let before = store.revision(&source);
    assert!(before.is_some() && before == store.revision(&source));
    hermes.say("main", &[user("After the last hook.")]);
    assert_ne!(store.revision(&source), before);
    age("state.db-wal", 30);
    assert!(store.revision(&source).is_some_and(|after| Some(after) != before));
}
