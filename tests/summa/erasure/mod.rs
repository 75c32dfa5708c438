//! Forgetting, purging and expiry.

mod disks;
mod expiry;
mod manual;
mod model;
mod private;
mod quotes;
mod returns;
mod scope;
mod server;
#[cfg(unix)]
mod terminal;
pub mod traces;

use std::fs;

use serde_json::{Value, json};
use summa::log::Prepared;
use summa::model::{DocId, Erasure, Meta, Time, Tombstone};

use self::traces::{add_summary, assert_gone, assert_sound, assert_stored, log, save};
use crate::harness::{Chat, Home, doc_id, lines};

const SECRET: &str = "zqxwvk";
const KEPT: &str = "jjkptw";

fn forget(home: &Home, choice: &[&str]) -> Value {
    home.json(&[&["forget", "--yes"], choice].concat())
}

fn import(home: &Home, chat: &Chat) -> Value {
    home.json(&["import", chat.path.to_str().unwrap()])
}

/// A second session that starts with copies of the first one's rows.
fn fork<'a>(home: &'a Home, parent: &Chat, session: &str) -> Chat<'a> {
    let fork = home.chat(session);
    let id = |session: &str| format!("\"sessionId\":\"{session}\"");
    fork.append(fs::read_to_string(&parent.path).unwrap().replace(&id(&parent.session), &id(session)));
    fork.last.replace(parent.last.borrow().clone());
    fork
}

#[test]
fn a_label_goes_with_all_its_versions_and_no_number_moves() {
    let home = Home::new();
    let first = save(&home, "notes", &format!("old {SECRET}"));
    let kept = save(&home, "other", KEPT);
    let second = save(&home, "notes", &format!("new {SECRET}"));
    assert_stored(&home, SECRET);
    assert_eq!(forget(&home, &["--label", "notes"])["documents"], 2);
    assert_gone(&home, SECRET);
    for number in [&first, &second] {
        assert!(home.run(&["read", number]).error().contains("was forgotten"));
    }
    assert_eq!(home.run(&["read", &kept, "--all"]).ok(), KEPT);
    assert!(save(&home, "notes", "again").parse::<u64>().unwrap() > second.parse().unwrap());
    assert_sound(&home);
}

#[test]
fn an_output_takes_its_preview_copies_answers_and_summaries_along() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user("run it");
    let output = doc_id(&chat.bash("make", &format!("{SECRET} first line\n{}", lines("build", 400))));
    chat.assistant(KEPT);
    chat.user("go on");
    chat.row(json!({"type": "progress", "data": {"output": format!("{SECRET} first line")}}));
    chat.stop();
    let copy = fork(&home, &chat, "copy");
    copy.user("in the fork");
    copy.stop();
    add_summary(&home, "main", 0, (1, 3), &format!("leaf {SECRET}"));
    let other_leaf = add_summary(&home, "main", 0, (4, 5), "another leaf");
    add_summary(&home, "main", 1, (1, 5), &format!("root {SECRET}"));
    let reader = home.chat("reader");
    reader.user("what did it print?");
    let call = reader.call("mcp__summa__search", &json!({"query": "first line"}));
    reader.result(&call, &format!("doc_id={output} offset=0\n{SECRET} first line"), false);
    let call = reader.call("Bash", &json!({"command": format!("summa read {output} --all")}));
    reader.result(&call, SECRET, false);
    reader.stop();
    assert_stored(&home, SECRET);

    let erased = forget(&home, &["--doc", &output]);
    assert_eq!((&erased["documents"], &erased["summaries"]), (&json!(1), &json!(2)));
    assert_gone(&home, SECRET);
    let texts = |code| home.shown(code).into_iter().map(|(_, text)| text).collect::<Vec<_>>();
    assert_eq!(texts("main"), ["run it", KEPT, "go on"]);
    assert_eq!(texts("reader"), ["what did it print?"]);
    assert_eq!(home.run(&["read", &other_leaf, "--all"]).ok(), "another leaf");

    chat.user("later");
    chat.stop();
    assert_eq!(import(&home, &chat)["records"], 0);
    assert_eq!(home.json(&["show", "main", "--from", "7"])["records"][0]["text"], "later");
    assert_gone(&home, SECRET);
    assert_sound(&home);
}

#[test]
fn a_conversation_stays_forgotten_until_it_is_asked_back() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user(&format!("about {SECRET}"));
    chat.bash("make", &format!("{}{SECRET}\n{}", lines("a", 200), lines("b", 200)));
    chat.stop();
    let row = json!({"type": "user", "uuid": "sub-1", "sessionId": "main", "agentId": "a1", "isSidechain": true,
        "cwd": home.project, "message": {"role": "user", "content": format!("look into {SECRET}")}});
    let subagent =
        home.write(chat.path.with_extension("").join("subagents/agent-a1.jsonl"), format!("{row}\n"));
    home.json(&["import", subagent.to_str().unwrap()]);
    let other = home.chat("other");
    other.user(KEPT);
    other.stop();
    assert_stored(&home, SECRET);

    assert_eq!(forget(&home, &["--conversation", "main"])["conversations"].as_array().unwrap().len(), 2);
    assert_gone(&home, SECRET);
    assert_eq!(home.json(&["list", "--subagents"])["conversations"].as_array().unwrap().len(), 1);
    assert_eq!(home.json(&["stats"])["saved_chars"], 0);

    let resumed = fork(&home, &chat, "resumed");
    resumed.user("new words");
    resumed.stop();
    chat.stop();
    assert_eq!(home.json(&["import", chat.path.parent().unwrap().to_str().unwrap()])["records"], 0);
    assert_gone(&home, SECRET);
    assert_eq!(home.shown("resumed").len(), 1);

    home.json(&["import", "--include-forgotten", chat.path.to_str().unwrap()]);
    assert_eq!(home.shown("main")[0].1, format!("about {SECRET}"));
    assert_sound(&home);
}

#[test]
fn what_summas_commands_printed_goes_with_its_source() {
    let home = Home::new();
    let saved = save(&home, "run", SECRET);
    let source = home.chat("source-1");
    source.user("xxkqzw");
    source.stop();
    let chat = home.chat("main");
    chat.user(KEPT);
    let call = chat.call("Bash", &json!({"command": "summa run -- make"}));
    chat.result(&call, &format!("{SECRET}\n[summa] Output shortened: see doc_id={saved}."), false);
    let call = chat.call("Bash", &json!({"command": "summa export source-1 --format raw"}));
    chat.result(&call, "xxkqzw", false);
    chat.stop();
    forget(&home, &["--conversation", "source-1"]);
    assert_gone(&home, "xxkqzw");
    forget(&home, &["--doc", &saved]);
    assert_gone(&home, SECRET);
    assert_eq!(home.shown("main"), [("user".into(), KEPT.into())]);
}

#[test]
fn a_forgotten_event_keeps_its_rows_from_a_later_import() {
    let home = Home::new();
    home.set("archive", "false");
    let chat = home.chat("main");
    chat.user(KEPT);
    let call = chat.call("Bash", &json!({"command": format!("make {SECRET}")}));
    chat.result(&call, &format!("error: no {SECRET}"), true);
    chat.stop();
    forget(&home, &["--containing", SECRET]);
    home.set("archive", "true");
    assert_eq!(import(&home, &chat)["records"], 1);
    assert_gone(&home, SECRET);
}

#[test]
fn forgetting_a_fork_leaves_its_parent_whole() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user(KEPT);
    chat.stop();
    let copy = fork(&home, &chat, "copy");
    copy.user(SECRET);
    copy.stop();
    forget(&home, &["--conversation", "copy"]);
    assert_gone(&home, SECRET);
    assert_eq!(home.shown("main"), [("user".into(), KEPT.into())]);
}

#[test]
fn a_project_goes_with_its_very_name() {
    let mut home = Home::new();
    save(&home, "notes", KEPT);
    let elsewhere = std::mem::replace(&mut home.project, home.root.join("qqpzrt"));
    fs::create_dir_all(home.project.join(".git")).unwrap();
    save(&home, "notes", SECRET);
    let chat = home.chat("main");
    chat.user(SECRET);
    chat.bash("make", &lines("build", 400));
    chat.stop();
    assert_stored(&home, SECRET);
    forget(&home, &["--project", "."]);
    assert_gone(&home, SECRET);
    assert_gone(&home, "qqpzrt");
    assert_eq!(
        home.json(&["search", KEPT, "--project", elsewhere.to_str().unwrap()])["hits"][0]["text"],
        KEPT
    );
    assert_sound(&home);
}

#[test]
fn a_text_is_found_in_every_form_and_never_echoed() {
    let home = Home::new();
    let text = format!("{SECRET}\"é");
    save(&home, &format!("label {text}"), "harmless");
    save(&home, "plain", &text);
    let chat = home.chat("main");
    chat.user(&format!("the password is {text}"));
    chat.assistant(KEPT);
    chat.stop();
    chat.append(format!("{{\"type\":\"unheard-of\",\"x\":\"{SECRET}\\\"\\u00e9\"}}\nbroken {text}\n"));
    chat.call("Bash", &json!({"command": json!({"nested": text}).to_string()}));
    chat.user(&format!("no hook has seen {text}"));
    add_summary(&home, "main", 0, (2, 2), &text);

    let refused = home.feed(&["forget", "--containing", "-"], format!("{text}\n"));
    assert!(!format!("{refused:?}").contains(SECRET) && refused.error().contains("--yes"));
    assert_stored(&home, SECRET);
    let erased = home.run(&["forget", "--containing", &text, "--yes"]);
    assert!(!format!("{erased:?}").contains(SECRET) && erased.ok().contains("cannot erase the hosts' own"));
    assert_gone(&home, SECRET);
    assert_eq!(home.shown("main"), [("assistant".into(), KEPT.into())]);

    chat.bash(&format!("summa forget --yes --containing '{text}'"), "Erased.");
    chat.stop();
    assert_gone(&home, SECRET);
    assert_eq!(forget(&home, &["--containing", &text])["forgotten"], 0);
}

#[test]
fn what_names_nothing_changes_nothing() {
    let home = Home::new();
    save(&home, "notes", KEPT);
    let before = log(&home).head().unwrap();
    for (flag, value, reason) in [
        ("--label", "nope", "nothing in this project is labelled `nope`"),
        ("--doc", "99", "there is no doc_id 99"),
        ("--conversation", "fffff", "no conversation is called fffff"),
        ("--conversation", "", "is empty"),
        ("--project", "/nowhere", "nothing is stored for the project"),
        ("--containing", " ", "is empty"),
    ] {
        assert!(home.run(&["forget", "--yes", flag, value]).error().contains(reason), "{flag}");
    }
    assert!(home.run(&["forget", "--label", "notes"]).error().contains("Document: notes"));
    assert!(home.feed(&["purge", "--yes"], "purge\n").error().contains("in a terminal"));
    assert_eq!(home.run(&["forget", "--yes"]).code, Some(2));
    assert_eq!(home.run(&["forget", "--label", "notes", "--doc", "1"]).code, Some(2));
    assert_eq!(log(&home).head().unwrap(), before);
}

#[test]
fn an_interrupted_erasure_hides_at_once_and_is_finished_by_others() {
    for finisher in ["maintain", "compact", "verify", "rebuild"] {
        let home = Home::new();
        let number = save(&home, "notes", SECRET);
        assert_stored(&home, SECRET);
        let only = DocId(number.parse().unwrap());
        let tombstone = Tombstone { erasure: Erasure::Forget, numbers: vec![(only, only)], blocked: vec![] };
        log(&home).append(&[Prepared::new(Time::now(), &Meta::Tombstone(tombstone), &[]).unwrap()]).unwrap();
        if finisher == "compact" {
            assert!(home.run(&["read", &number]).error().contains("was forgotten"));
            assert_eq!(home.json(&["search", SECRET])["hits"], json!([]));
        }
        home.run(&[finisher]).ok();
        assert_gone(&home, SECRET);
        assert!(!log(&home).head().unwrap().erasure_unfinished);
    }
}
