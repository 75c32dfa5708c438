//! Reading a store whose rows change, vanish and are copied.

use rusqlite::params;
use serde_json::{Value, json};

use super::{OpenCode, START_MS, VERSION_1, VERSION_2, shell_call};
use crate::harness::lines;

#[test]
fn a_reply_is_archived_once_it_is_finished() {
    let host = OpenCode::new();
    host.add("main", "user", json!({"text": "Go."}));
    let open = json!({"time": {"created": START_MS + 1}, "content": [{"type": "text", "text": "Hal"}]});
    let id = host.add("main", "assistant", open.clone());
    host.add("main", "synthetic", json!({"text": "A notice."}));
    host.end_turn("main");
    assert_eq!(host.texts("main"), ["Go."]);

    let time = json!({"created": START_MS + 1, "completed": START_MS + 9});
    let finished =
        json!({"time": time, "content": [shell_call("a", "ls", "one"), shell_call("b", "pwd", "two")]});
    host.sql(&format!("UPDATE session_message SET data = '{finished}' WHERE id = '{id}'"));
    host.end_turn("main");
    let archived = host.texts("main");
    assert_eq!(archived[2..], ["one", "two", "A notice."]);
    assert!(archived[1].contains("command: ls") && archived[1].contains("command: pwd"));

    // A crash leaves a reply unfinished for good, which must not hold up the later ones.
    host.add("main", "assistant", open);
    host.turn("main", "Again.", "Whole.");
    host.sql("UPDATE session_message SET data = replace(data, 'one', 'edited')");
    host.sql("UPDATE session_v2 SET title = 'Listing'");
    host.end_turn("main");
    assert_eq!(host.import(), 0);
    assert_eq!(host.texts("main")[2..], ["one", "two", "A notice.", "Hal", "Again.", "Whole."]);
    assert_eq!(host.home.json(&["list"])["conversations"][0]["title"], "Listing");
}

#[test]
fn what_a_revert_deletes_stays_as_abandoned() {
    for is_live in [true, false] {
        let host = OpenCode::new();
        let archive = || if is_live { host.end_turn("main") } else { _ = host.import() };
        let first = host.add("main", "user", json!({"text": "A"}));
        host.add("main", "assistant", json!({"content": [shell_call("c", "ls", "a")]}));
        let second = host.turn("main", "B", "b");
        archive();
        host.revert(&second);
        archive();
        host.turn("main", "C", "c");
        archive();
        assert_eq!(host.texts("main")[2..], ["a", "[B]", "[b]", "C", "c"]);

        host.revert(&first);
        host.turn("main", "D", "d");
        archive();
        assert_eq!(host.import(), 0);
        assert_eq!(host.texts("main")[2..], ["[a]", "[B]", "[b]", "[C]", "[c]", "D", "d"]);
    }
}

#[test]
fn a_hook_reads_nothing_before_its_last_message() {
    let host = OpenCode::new();
    host.turn("main", "A", "a");
    host.turn("main", "B", "b");
    host.end_turn("main");
    // Whoever read this message again would take it for a new one.
    host.sql("UPDATE session_message SET data = replace(data, '\"A\"', '\"Z\"')");
    host.turn("main", "C", "c");
    host.end_turn("main");
    assert_eq!(host.texts("main"), ["A", "a", "B", "b", "C", "c"]);
}

#[test]
fn forks_and_subagents_are_linked() {
    let host = OpenCode::new();
    host.turn("main", "Shared.", "Yes.");
    host.session("session_v2", "fork", None);
    host.sql(
        "INSERT INTO session_message SELECT 'copy_' || id, 'fork', type, seq, data FROM session_message",
    );
    host.turn("fork", "Own.", "Mine.");
    for twin in ["left", "right"] {
        host.session("session_v2", twin, Some("main"));
        host.add(twin, "user", json!({"text": "Count.", "time": {"created": START_MS + 99}}));
    }
    host.import();
    assert_eq!(host.texts("fork"), ["Own.", "Mine."]);
    let listed = host.home.json(&["list", "--subagents"])["conversations"].as_array().unwrap().clone();
    let named = |session: &str| listed.iter().find(|it| it["session"] == session).unwrap();
    for (session, is_subagent) in [("fork", false), ("left", true), ("right", true)] {
        assert_eq!(named(session)["parent"], named("main")["code"], "{session}");
        assert_eq!(named(session)["is_subagent"], is_subagent, "{session}");
    }
    assert_eq!(host.home.shown("right"), [("system".into(), "Count.".into())]);
    assert_eq!(named("main")["title"], "Shared.");
}

/// A prompt, a command whose output was pruned later, and a compaction.
fn version_1_history() -> OpenCode {
    let host = OpenCode::with_tables(VERSION_1);
    host.session("session", "main", None);
    let text = |text: &str| json!({"type": "text", "text": text});
    let state = json!({"status": "completed", "input": {"command": "ls"}, "output": "pier.txt", "metadata": {"exit": 0}});
    let call = json!({"type": "tool", "callID": "c", "tool": "bash", "state": state});
    let messages: [(Value, Vec<Value>); 4] = [
        (
            json!({"role": "user"}),
            vec![text("List."), json!({"type": "text", "text": "A file.", "synthetic": true})],
        ),
        (json!({"role": "assistant"}), vec![json!({"type": "step-start"}), call]),
        (json!({"role": "user"}), vec![json!({"type": "compaction"})]),
        (json!({"role": "assistant", "summary": true, "parentID": "msg_2"}), vec![text("So far.")]),
    ];
    for (number, (mut data, parts)) in (0..).zip(messages) {
        let (id, time) = (format!("msg_{number}"), START_MS + number);
        data["time"] = json!({"created": time, "completed": time});
        let insert = "INSERT INTO message VALUES (?, 'main', ?, ?)";
        host.database.execute(insert, params![id, time, data.to_string()]).unwrap();
        for (index, part) in parts.iter().enumerate() {
            let values = params![format!("{id}_{index}"), id, part.to_string()];
            host.database.execute("INSERT INTO part VALUES (?, ?, ?)", values).unwrap();
        }
    }
    host
}

#[test]
fn version_1_imports_once_whenever_version_2_copies_it() {
    for imports_before in [true, false] {
        let host = version_1_history();
        if imports_before {
            assert_eq!(host.import(), 5);
        }
        host.sql(VERSION_2);
        host.session("session_v2", "main", None);
        host.add("main", "user", json!({"text": "List."}));
        host.add(
            "main",
            "assistant",
            json!({"content": [shell_call("c", "ls", "[Old tool result content cleared]")]}),
        );
        host.add("main", "compaction", json!({"status": "completed", "summary": "So far."}));
        host.count.set(10);
        host.turn("main", "More.", "Done.");
        host.end_turn("main");
        assert_eq!(host.import(), 0);
        assert_eq!(host.texts("main")[3..], ["pier.txt", "So far.", "More.", "Done."]);
        let kinds: Vec<_> = host.home.shown("main").into_iter().map(|(kind, _)| kind).collect();
        assert_eq!(kinds, ["user", "system", "tool_call", "tool_result", "summary", "user", "assistant"]);
    }
}

#[test]
fn a_fork_of_version_2s_copy_is_linked_and_repeats_nothing() {
    let host = version_1_history();
    host.sql(
        r#"UPDATE message SET data = json_set(data, '$.tokens', json('{"input": 9, "output": 2}'))
                WHERE id = 'msg_3'"#,
    );
    host.sql(VERSION_2);
    host.count.set(10);
    host.session("session_v2", "fork", None);
    let prompt = "List.\n\n[Attachment unavailable after migration: a.txt (text/plain)]";
    for (kind, time, mut data) in [
        ("user", 0, json!({"text": prompt})),
        ("synthetic", 0, json!({"text": "A file."})),
        ("assistant", 1, json!({"content": [shell_call("c", "ls", "pier.txt")]})),
        ("compaction", 2, json!({"status": "completed", "summary": "So far."})),
    ] {
        data["time"] = json!({"created": START_MS + time, "completed": START_MS + time});
        host.add("fork", kind, data);
    }
    host.turn("fork", "Own.", "Mine.");
    host.import();
    assert_eq!(host.texts("fork"), ["Own.", "Mine."]);
    let listed = host.home.json(&["list"])["conversations"].as_array().unwrap().clone();
    let named = |session: &str| listed.iter().find(|it| it["session"] == session).unwrap();
    assert_eq!(named("fork")["parent"], named("main")["code"]);
}

#[test]
fn a_command_that_version_1_never_finished_keeps_what_it_printed() {
    for (status, error) in [("error", "Tool execution aborted\n"), ("running", "")] {
        let host = version_1_history();
        let mut state = json!({"status": status, "input": {}, "metadata": {"output": "half built"}});
        state["error"] = json!(error.trim());
        host.sql(&format!(
            "UPDATE part SET data = json_set(data, '$.state', json('{state}')) WHERE id = 'msg_1_1'"
        ));
        assert_eq!(host.home.json(&["import"])["not_understood"], 0);
        assert_eq!(host.texts("main")[3], format!("{error}half built"));
    }
}

#[test]
fn a_part_of_version_1_with_a_renamed_field_is_kept_and_counted() {
    for (part, field, words) in [
        ("msg_0_0", "type", "List."),
        ("msg_0_0", "text", "List."),
        ("msg_1_1", "input", "ls"),
        ("msg_1_1", "output", "pier.txt"),
        ("msg_3_0", "text", "So far."),
    ] {
        let host = version_1_history();
        host.sql(&format!(
            r#"UPDATE part SET data = replace(data, '"{field}":', '"renamed":') WHERE id = '{part}'"#
        ));
        assert_ne!(host.home.json(&["import"])["not_understood"], 0, "{part} {field}");
        let raw = host.home.run(&["export", "main", "--format", "raw"]).stdout;
        assert!(raw.contains(&format!("\"{words}\"")), "{part} {field}: {raw}");
    }
}

#[test]
fn a_renamed_field_that_the_store_goes_by_is_counted() {
    let prompt = json!({"text": "See.", "files": [{"name": "a.txt", "mime": "text/plain", "data": "YQ=="}]});
    let reply = json!({
        "content": [], "finish": "error", "error": {"message": "Overloaded."}, "model": {"id": "m"}, "tokens": {"input": 9},
    });
    for (field, count) in [("none", 0), ("mime", 1), ("data", 1), ("completed", 1), ("message", 1), ("id", 1)]
    {
        let host = OpenCode::new();
        host.add("main", "user", prompt.clone());
        host.add("main", "assistant", reply.clone());
        host.add("main", "idle", json!({}));
        host.sql(&format!(r#"UPDATE session_message SET data = replace(data, '"{field}":', '"renamed":')"#));
        let imported = host.home.json(&["import"]);
        assert_eq!(
            (&imported["records"], &imported["not_understood"]),
            (&json!(2), &json!(count)),
            "{field}"
        );
    }
}

#[test]
fn equal_prompts_that_are_delivered_together_all_count() {
    let host = OpenCode::new();
    for text in ["Yes.", "Wait.", "Yes.", "Yes."] {
        host.add("main", "user", json!({"text": text, "time": {"created": START_MS}}));
        host.end_turn("main");
    }
    host.session("session_v2", "fork", None);
    host.sql(
        "INSERT INTO session_message SELECT 'copy_' || id, 'fork', type, seq, data FROM session_message",
    );
    host.turn("fork", "Own.", "Mine.");
    host.import();
    assert_eq!(host.texts("main"), ["Yes.", "Wait.", "Yes.", "Yes."]);
    assert_eq!(host.texts("fork"), ["Own.", "Mine."]);
}

#[test]
fn a_store_of_an_unknown_version_is_left_alone_and_named() {
    for change in [
        "CREATE TABLE session_v3 (id TEXT)",
        "ALTER TABLE session_v2 RENAME directory TO place",
        "ALTER TABLE session_message RENAME seq TO place_no",
        "ALTER TABLE session_part RENAME ordinal TO place_no",
    ] {
        let host = OpenCode::new();
        host.turn("main", "A", "a");
        host.sql(&format!("{VERSION_1} {change}; PRAGMA wal_checkpoint(TRUNCATE)"));
        let before = std::fs::read(&host.path).unwrap();
        host.home.run(&["connect", "opencode", "--yes"]).ok();
        for command in ["import", "doctor"] {
            let outcome = host.home.run(&[command]);
            let printed = format!("{}{}", outcome.stdout, outcome.stderr).replace(char::is_whitespace, "");
            assert!(printed.contains("opencode.dbarenotthoseofOpenCode1or2"), "{outcome:?}");
            assert_eq!(outcome.code, Some(1));
        }
        assert_eq!(host.home.json(&["list"])["conversations"], json!([]));
        assert_eq!(std::fs::read(&host.path).unwrap(), before);
    }
}

#[test]
fn a_damaged_or_unknown_message_costs_only_itself() {
    let host = OpenCode::new();
    host.turn("main", "A", "a");
    host.add("main", "hologram", json!({}));
    for odd in [
        "'{\"torn'",
        "'[1]'",
        "NULL",
        "x'ff00'",
        "'{\"content\": [7, {\"type\": \"tool\"}], \"files\": [1]}'",
    ] {
        let id = host.add("main", "assistant", json!({}));
        host.sql(&format!("UPDATE session_message SET data = {odd} WHERE id = '{id}'"));
    }
    host.add("main", "user", json!({"text": "B"}));
    let id = host.add("main", "assistant", json!({"content": []}));
    host.sql(&format!(r#"INSERT INTO session_part VALUES ('{id}', 0, '{{"type": "text", "text": "b"}}')"#));
    assert_eq!(host.home.json(&["import"])["not_understood"], 6);
    assert_eq!(host.import(), 0);
    let texts = host.texts("main");
    assert_eq!([&texts[..2], &texts[texts.len() - 2..]].concat(), ["A", "a", "B", "b"]);
}

#[test]
fn an_attachment_is_redacted_and_an_excluded_call_left_out() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let host = OpenCode::new();
    let vault = host.home.write(host.home.root.join("vault/plan.txt"), "");
    host.home.set("exclude_projects", &json!([vault.parent()]).to_string());
    let secret = format!("ghp_{}", "Zq8xK2mV7nB4".repeat(3));
    let data = BASE64_STANDARD.encode(format!("harbour {secret}"));
    host.add(
        "main",
        "user",
        json!({"text": "See.", "files": [{"name": "a.txt", "mime": "text/plain", "data": data}]}),
    );
    let call = shell_call("c", &format!("cat {}", vault.display()), "buried treasure");
    host.add("main", "assistant", json!({"content": [call]}));
    host.turn("main", "Next.", "Done.");
    host.end_turn("main");
    let texts = host.texts("main");
    assert!(
        texts[0].starts_with("See.") && texts[0].contains("harbour") && !texts[0].contains(&secret),
        "{texts:?}"
    );
    assert_eq!(texts[1..], ["Next.", "Done."]);
}

#[test]
fn an_import_takes_a_whole_output_only_from_opencodes_own_folders() {
    let host = OpenCode::new();
    let own = host.home.write(host.path.with_file_name("shell").join("sh_1.out"), lines("kept", 50));
    let foreign = host.home.write("diary.txt", lines("private", 50));
    let cut = |id, file: &std::path::Path| {
        shell_call(
            id,
            "make",
            &format!("end\n\n[showing lines 9-9 of 9; full output saved to {}]", file.display()),
        )
    };
    host.add("main", "assistant", json!({"content": [cut("a", &own), cut("b", &foreign)]}));
    host.import();
    let texts = host.texts("main");
    assert!(texts[1].contains("kept 00001") && !texts[2].contains("private 00001"), "{texts:?}");
}
