//! Rows on their way through an import, into the log and the index.

use serde_json::json;

use crate::erasure::traces::{assert_gone, assert_sound};
use crate::harness::{Home, lines};

#[test]
fn a_forgotten_prompts_queued_row_stays_out_of_a_fork_under_other_redaction() {
    const PATTERN: &str = "redact_patterns = ['tenant-[0-9]+']";
    for (before, after) in [(PATTERN, ""), ("", PATTERN), ("redact = false", PATTERN)] {
        let home = Home::new();
        let (chat, words) = (home.chat("main"), "zqxwvk for tenant-7 with API_TOKEN=k8Jw2nQ7xLp4Rt9v");
        let queued = json!({"type": "queue-operation", "operation": "enqueue", "sessionId": "main",
            "timestamp": "2026-01-05T00:00:00.000Z", "content": words});
        chat.append(format!("{queued}\n"));
        chat.user(words);
        home.write(home.data.join("config.toml"), before);
        home.json(&["import", chat.path.to_str().unwrap()]);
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
