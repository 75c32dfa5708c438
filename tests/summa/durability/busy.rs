//! Hooks beside upkeep. A hook that waited for a lock held here would run out of time and record a failure.

use std::fs::File;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use summa::model::ConversationId;

use crate::erasure::traces::{assert_gone, assert_sound};
use crate::harness::{Chat, Home, doc_id, finish, lines};

/// Takes every lock that upkeep, an erasure or an import of the conversation `main` can hold for long.
pub fn busy(home: &Home) -> Vec<File> {
    let shard = ConversationId::new("claude-code", "main", None).0 >> 56;
    let own = ["conversation", "background"].map(|kind| format!("{kind}-{shard:02x}"));
    let shared = ["maintenance", "import", "summaries", "search", "catalog", "../log/maintenance.lock"];
    let names = own.iter().map(String::as_str).chain(shared);
    let files = names.map(|name| File::create(home.data.join("locks").join(name)).unwrap());
    files.inspect(|file| file.lock().unwrap()).collect()
}

fn lock_file(home: &Home, kind: &str) -> File {
    let shard = ConversationId::new("claude-code", "main", None).0 >> 56;
    File::create(home.data.join(format!("locks/{kind}-{shard:02x}"))).unwrap()
}

fn disabled_hook(home: &Home, chat: &Chat, name: &str) {
    let event = chat.event(name, json!({"source": "resume"})).to_string();
    finish(home.command(&["hook", "claude-code"]).env("SUMMA_DISABLE", "1"), event.as_bytes()).ok();
}

fn texts(home: &Home) -> Vec<String> {
    home.shown("main").into_iter().map(|(_, text)| text).collect()
}

fn write(chat: &Chat, file: &std::path::Path) -> Value {
    let input = json!({"file_path": file, "content": "x"});
    chat.hook("PreToolUse", json!({"tool_name": "Write", "tool_input": input, "tool_use_id": "w"}))
}

#[test]
fn a_hook_shortens_and_guards_while_upkeep_holds_its_conversation() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user("begin");
    chat.stop();
    let files = ["one.txt", "two.txt"].map(|name| home.write(name, lines(name, 2000)));
    let locks = busy(&home);
    let output = doc_id(&chat.bash("make", &lines("build", 400)));
    files.iter().for_each(|file| assert!(chat.read(file).contains("doc_id=")));
    assert!(write(&chat, &files[0]).to_string().contains("only a preview"));
    assert_eq!(write(&chat, &files[0]), Value::Null);
    chat.stop();
    drop(locks);

    assert!(write(&chat, &files[1]).to_string().contains("only a preview"));
    assert_eq!([write(&chat, &files[0]), write(&chat, &files[1])], [Value::Null, Value::Null]);
    assert_eq!(home.shown("main").len(), 7);
    assert_eq!(home.run(&["read", &output, "--all"]).ok(), lines("build", 400));
    assert!(!home.data.join("errors.log").exists());
    assert_sound(&home);
}

#[test]
fn a_conversation_that_begins_and_ends_beside_upkeep_is_stored() {
    let home = Home::new();
    home.feed(&["save", "-", "--label", "note"], "a note").ok();
    let (chat, locks) = (home.chat("main"), busy(&home));
    chat.hook("SessionStart", json!({"source": "startup"}));
    chat.user("begin");
    chat.stop();
    drop(locks);
    assert_eq!(home.shown("main").len(), 1);
}

#[test]
fn rows_written_under_the_variable_beside_upkeep_stay_out() {
    for starts_beside_upkeep in [false, true] {
        let home = Home::new();
        let chat = home.chat("main");
        let disabled_stop = || {
            disabled_hook(&home, &chat, "Stop");
        };
        chat.user("begin");
        chat.stop();
        if !starts_beside_upkeep {
            disabled_stop();
        }
        let locks = busy(&home);
        chat.user("zqxwvk");
        disabled_stop();
        drop(locks);
        chat.hook("UserPromptSubmit", json!({"prompt": "later"}));
        chat.user("later");
        chat.stop();
        assert_eq!(texts(&home), ["begin", "later"]);
        assert_gone(&home, "zqxwvk");
    }
}

#[test]
fn a_hook_that_needs_the_catalog_answers_while_upkeep_writes_it() {
    let home = Home::new();
    let chat = home.chat("other");
    chat.user("begin");
    chat.stop();
    home.json(&["list"]);
    let _locks = busy(&home);
    std::fs::write(home.data.join("projections/catalog.stamp"), "out of date").unwrap();
    let call = chat.call("Write", &json!({"file_path": home.project.join("parser.rs"), "content": "x"}));
    chat.result(&call, "File created", false);
    assert!(chat.hook("SessionStart", json!({"source": "compact"})).to_string().contains("parser.rs"));
    home.chat("new").hook("SessionStart", json!({"source": "startup"}));
    assert!(!home.data.join("errors.log").exists());
}

#[test]
fn an_import_that_is_under_way_hears_of_the_variable() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user("begin");
    chat.stop();
    let catalog = File::create(home.data.join("locks/catalog")).unwrap();
    catalog.lock().unwrap();
    std::thread::scope(|scope| {
        // It takes the conversation, and then waits for the catalog.
        scope.spawn(|| home.run(&["import"]).ok());
        let start = Instant::now();
        while lock_file(&home, "background").try_lock().is_ok() && start.elapsed().as_secs() < 60 {
            std::thread::sleep(Duration::from_millis(20));
        }
        disabled_hook(&home, &chat, "SessionStart");
        chat.user("zqxwvk");
        drop(catalog);
    });
    assert_eq!(texts(&home), ["begin"]);
    assert_gone(&home, "zqxwvk");
}

#[test]
fn a_start_without_the_lock_ends_the_variables_span_at_the_right_row() {
    for (is_upkeep, looks_up_first) in [(true, true), (true, false), (false, false)] {
        let home = Home::new();
        let chat = home.chat("main");
        chat.user("begin");
        chat.stop();
        disabled_hook(&home, &chat, "Stop");
        chat.assistant("zqxwvk, after the last hook");
        let stuck_hook =
            || [lock_file(&home, "conversation")].into_iter().inspect(|file| file.lock().unwrap());
        let locks = if is_upkeep { busy(&home) } else { stuck_hook().collect() };
        home.feed(
            &["hook", "claude-code"],
            chat.event("SessionStart", json!({"source": "resume"})).to_string(),
        );
        assert_eq!(home.data.join("errors.log").exists(), !is_upkeep);
        chat.user("later");
        drop(locks);
        if looks_up_first {
            assert_eq!(texts(&home), ["begin", "later"]);
        }
        chat.assistant("last");
        chat.stop();
        assert_eq!(texts(&home), ["begin", "later", "last"]);
        assert_gone(&home, "zqxwvk");
    }
}

#[test]
fn a_shim_gets_its_answers_while_upkeep_holds_its_conversation() {
    let home = Home::new();
    home.set("summary.leaf_chars", "1000");
    home.set("summary.writer", "host");
    let chat = home.chat("main");
    for turn in 0..4 {
        chat.user(&format!("Request {turn}."));
        chat.assistant(&lines("reply", 30));
    }
    chat.stop();
    let locks = ["conversation", "background"].map(|kind| lock_file(&home, kind));
    locks.iter().for_each(|file| file.lock().unwrap());
    let shim = |event: &str, job: &Value| {
        let fields = json!({"event": event, "session": "main", "cwd": home.project, "batch_id": job["batch_id"],
            "text": "Done.", "messages": [], "started_by_summa": true});
        home.hook("claude-code", &fields)
    };
    let first = shim("summary_wanted", &Value::Null)["job"].clone();
    assert_eq!(shim("summary_wanted", &Value::Null)["job"], Value::Null);
    let second = shim("summary_written", &first)["job"].clone();
    assert_eq!(shim("takeover", &Value::Null)["takeover"], Value::Null);
    drop(locks);
    shim("summary_written", &second);
    let outline = home.json(&["outline", "main"]);
    assert_eq!([0, 1].map(|node| &outline["nodes"][node]["writer"]), ["host", "host"]);
    assert!(!home.data.join("errors.log").exists());
}

#[test]
fn a_row_on_which_a_hook_ran_out_of_time_does_not_delay_the_next() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user("begin");
    chat.stop();
    let quick_rows = std::fs::read(&chat.path).unwrap();
    // No child starts while this is held, so the next hook is sure to come before one.
    let child = File::create(home.data.join("locks/maintenance")).unwrap();
    child.lock().unwrap();
    chat.user(&"password=".repeat(600_000));
    let slow = home.feed(&["hook", "claude-code"], chat.event("Stop", json!({})).to_string());
    assert!(slow.stderr.contains("did not finish"), "{slow:?}");
    assert!(chat.bash("make", &lines("build", 400)).contains("doc_id="));

    std::fs::write(&chat.path, quick_rows).unwrap();
    chat.user("go on");
    assert_eq!(texts(&home), ["begin", "go on"]);
    let stored = || crate::erasure::traces::log(&home).head().unwrap().last;
    let before = stored();
    chat.user("hooks capture again");
    chat.stop();
    assert!(stored() > before);
}
