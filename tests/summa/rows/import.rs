//! Rows on their way through an import, into the log and the index.

use serde_json::json;
use summa::log::Prepared;
use summa::model::{DocId, Meta};

use crate::erasure::traces::{assert_gone, assert_sound, log};
use crate::harness::{Home, lines};

/// Writes the log again as format 1 would have, whose rows hold no keys.
fn drop_stored_keys(home: &Home) {
    let reader = log(home).reader().unwrap();
    let records = (1..=reader.head().last.0).map(|number| {
        let mut record = reader.get(DocId(number)).unwrap().unwrap();
        if let Meta::Row(row) = &mut record.meta {
            row.keys = None;
        }
        Prepared::new(record.time, &record.meta, &record.payload).unwrap()
    });
    let records: Vec<_> = records.collect();
    drop(reader);
    for folder in ["log", "projections"] {
        std::fs::remove_dir_all(home.data.join(folder)).unwrap();
    }
    log(home).append(&records).unwrap();
}

#[test]
fn a_fork_without_attachments_shows_a_queued_prompt_once_and_loses_it_with_its_parent() {
    for is_format_1 in [false, true] {
        let home = Home::new();
        let (chat, fork) = (home.chat("main"), home.chat("fork"));
        chat.user("begin");
        let queued = json!({"type": "queue-operation", "operation": "enqueue", "sessionId": "main",
            "timestamp": "2026-01-05T00:00:00.500Z", "content": "then zqxwvk"});
        chat.append(format!("{queued}\n"));
        chat.assistant("begun");
        chat.user("then zqxwvk");
        fork.append(std::fs::read_to_string(&chat.path).unwrap().replace("\"main\"", "\"fork\""));
        fork.last.replace(chat.last.borrow().clone());
        fork.user("its own");
        for path in [&chat.path, &fork.path] {
            home.json(&["import", path.to_str().unwrap()]);
        }
        if is_format_1 {
            drop_stored_keys(&home);
        }
        assert_eq!(home.shown("fork"), [("user".into(), "its own".into())]);
        let hits = home.json(&["search", "zqxwvk"])["hits"].clone();
        assert_eq!(hits.as_array().unwrap().len(), 1);
        home.json(&["forget", "--yes", "--doc", &hits[0]["doc_id"].to_string()]);
        assert_gone(&home, "zqxwvk");
        assert_sound(&home);
    }
}

#[test]
fn a_forgotten_prompts_queued_row_stays_out_of_a_fork_under_other_redaction() {
    const PATTERN: &str = "redact_patterns = ['tenant-[0-9]+']";
    let settings = [(PATTERN, ""), ("", PATTERN), ("redact = false", PATTERN)];
    for ((before, after), is_format_1) in settings.into_iter().flat_map(|pair| [(pair, false), (pair, true)])
    {
        let home = Home::new();
        let (chat, words) = (home.chat("main"), "zqxwvk for tenant-7 with API_TOKEN=k8Jw2nQ7xLp4Rt9v");
        let queued = json!({"type": "queue-operation", "operation": "enqueue", "sessionId": "main",
            "timestamp": "2026-01-05T00:00:00.000Z", "content": words});
        chat.append(format!("{queued}\n"));
        chat.user(words);
        home.write(home.data.join("config.toml"), before);
        home.json(&["import", chat.path.to_str().unwrap()]);
        if is_format_1 {
            drop_stored_keys(&home);
        }
        let prompt = home.json(&["show", "main"])["records"][0]["doc_id"].to_string();
        home.json(&["forget", "--yes", "--doc", &prompt]);

        let fork = home.chat("fork");
        fork.append(std::fs::read_to_string(&chat.path).unwrap().replace("\"main\"", "\"fork\""));
        home.write(home.data.join("config.toml"), after);
        home.json(&["import", fork.path.to_str().unwrap()]);
        assert_gone(&home, "zqxwvk");
    }
}

#[test]
fn an_import_of_many_batches_is_indexed_as_a_rebuild_would() {
    let home = Home::new();
    let chats = ["one", "two", "three", "four"].map(|session| home.chat(session));
    for chat in &chats {
        chat.user(&format!("about {}wombat", chat.session));
        let call = chat.call("Bash", &json!({"command": "make"}));
        chat.result(&call, &lines(&chat.session, 3000), false);
    }
    // Its hook leaves records that the catalog has and the index lacks.
    chats[0].stop();
    home.json(&["list"]);
    home.json(&["import", chats[0].path.parent().unwrap().to_str().unwrap()]);
    assert_sound(&home);
    let hits = || home.json(&["search", "onewombat fourwombat three 00777"])["hits"].clone();
    let imported = hits();
    assert!(imported.as_array().unwrap().len() >= 3, "{imported}");
    home.run(&["rebuild"]).ok();
    assert_eq!(hits(), imported);
}

#[test]
fn forgetting_a_fork_leaves_its_parents_bookkeeping() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.row(json!({"type": "attachment", "attachment": {"type": "skill_listing"}}));
    chat.user("shared");
    chat.row(json!({"type": "system", "subtype": "turn_duration"}));
    let (fork, written) = (home.chat("fork"), std::fs::read_to_string(&chat.path).unwrap());
    fork.append(written.replace("\"main\"", "\"fork\""));
    fork.last.replace(chat.last.borrow().clone());
    fork.user("its own");
    for path in [&chat.path, &fork.path] {
        home.json(&["import", path.to_str().unwrap()]);
    }
    home.json(&["forget", "--yes", "--conversation", "fork"]);
    assert_eq!(home.run(&["export", "main", "--format", "raw"]).ok(), written);
}

#[test]
fn a_pattern_that_masks_ids_makes_no_forgetting_take_other_messages() {
    let home = Home::new();
    home.set("redact_patterns", r#"["(main|other)-[0-9]+"]"#);
    let (chat, other) = (home.chat("main"), home.chat("other"));
    chat.user("yes");
    chat.stop();
    let prompt = home.json(&["show", "main"])["records"][0]["doc_id"].to_string();
    home.json(&["forget", "--yes", "--doc", &prompt]);
    chat.user("yes");
    other.user("yes");
    for chat in [chat, other] {
        chat.stop();
        assert_eq!(home.shown(&chat.session), [("user".into(), "yes".into())]);
    }
}
