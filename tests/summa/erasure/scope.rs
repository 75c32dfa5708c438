//! How far a forgetting reaches, and what the catalog's file can show.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::traces::{assert_gone, assert_sound, assert_stored, holders, log, save};
use super::{KEPT, SECRET, forget, import};
use crate::harness::{Chat, Home, finish, lines};

#[test]
fn a_project_takes_the_conversations_that_were_resumed_elsewhere() {
    let mut home = Home::new();
    let old = home.root.join("qqpzrt");
    let new = std::mem::replace(&mut home.project, old.clone());
    fs::create_dir_all(old.join(".git")).unwrap();
    let chat = home.chat("main");
    chat.user(SECRET);
    chat.stop();
    chat.row(json!({"type": "user", "cwd": new, "message": {"role": "user", "content": "go on"}}));
    chat.hook("UserPromptSubmit", json!({"cwd": new}));
    assert_eq!(home.json(&["list", "--all-projects"])["conversations"][0]["project"], json!(new));
    home.project = new;
    save(&home, "notes", KEPT);
    assert_eq!(forget(&home, &["--project", old.to_str().unwrap()])["rows"], 2);
    assert_gone(&home, SECRET);
    assert_gone(&home, "qqpzrt");
    assert_stored(&home, KEPT);
    assert_sound(&home);
}

#[test]
fn a_project_takes_the_rows_that_only_an_import_saw_written_there() {
    let home = Home::new();
    let new = home.root.join("qqpzrt");
    fs::create_dir_all(new.join(".git")).unwrap();
    let (chat, other) = (home.chat("main"), home.chat("other"));
    chat.user("begin");
    chat.row(json!({"type": "user", "cwd": new.join("src"), "message": {"role": "user", "content": SECRET}}));
    super::fork(&home, &chat, "the-fork").user("the fork's own");
    other.user(KEPT);
    for session in ["main", "the-fork", "other"] {
        import(&home, &home.chat(session));
    }
    forget(&home, &["--project", new.to_str().unwrap()]);
    assert_gone(&home, SECRET);
    assert_gone(&home, "qqpzrt");
    assert_stored(&home, KEPT);
    assert_eq!(home.shown("main"), [("user".into(), "begin".into())]);
    assert_eq!(home.shown("the-fork").len(), 1);
    assert_sound(&home);
}

/// Makes the conversation say `text` in the folder. With `is_prompt` a hook reports the move too.
fn say_in(chat: &Chat, folder: &Path, text: &str, is_prompt: bool) {
    if is_prompt {
        chat.hook("UserPromptSubmit", json!({"cwd": folder}));
    }
    chat.row(json!({"type": "user", "cwd": folder, "message": {"role": "user", "content": text}}));
    chat.hook("Stop", json!({"cwd": folder}));
}

#[test]
fn a_conversation_that_visited_a_project_loses_only_its_visit() {
    for (is_prompt, comes_back) in [(false, false), (false, true), (true, true)] {
        let home = Home::new();
        let visited = home.root.join("qqpzrt");
        fs::create_dir_all(visited.join(".git")).unwrap();
        let chat = home.chat("main");
        say_in(&chat, &home.project, KEPT, true);
        say_in(&chat, &visited, SECRET, is_prompt);
        chat.append(format!("{}\n", json!({"type": "queue-operation", "content": "xxkqzw"})));
        if comes_back {
            say_in(&chat, &home.project, KEPT, is_prompt);
        }
        forget(&home, &["--project", visited.to_str().unwrap()]);
        [SECRET, "xxkqzw", "qqpzrt"].iter().for_each(|word| assert_gone(&home, word));
        say_in(&chat, &home.project, KEPT, true);
        assert_eq!(home.shown("main"), vec![("user".into(), KEPT.into()); 2 + usize::from(comes_back)]);
        assert_gone(&home, SECRET);
        assert_sound(&home);
    }
}

#[test]
fn every_conversation_that_loses_something_in_another_project_is_shown() {
    let home = Home::new();
    let other = home.root.join("other");
    fs::create_dir_all(other.join(".git")).unwrap();
    for number in 0..10 {
        let visitor = home.chat(&format!("visitor-{number}"));
        say_in(&visitor, &other, "hello", true);
        say_in(&visitor, &home.project, SECRET, false);
    }
    let moved_in = home.chat("moved-in");
    say_in(&moved_in, &other, "moving in", true);
    say_in(&moved_in, &home.project, SECRET, true);
    let moved_out = home.chat("moved-out");
    say_in(&moved_out, &home.project, "moving out", true);
    say_in(&moved_out, &other, SECRET, true);
    let question = home.run(&["forget", "--project", "."]).error();
    let count = |start: &str| question.lines().filter(|line| line.trim().starts_with(start)).count();
    let elsewhere = |amount| count(&format!("In {}: {amount} of #", other.display()));
    assert_eq!((count("All of #"), elsewhere("All"), elsewhere("Part")), (1, 1, 10), "{question}");
}

#[test]
fn only_the_segments_that_lose_a_record_are_rewritten() {
    let home = Home::new();
    home.json(&["list"]);
    // The first segment is full, so it is never merged with the next.
    let full = summa::log::Prepared::new(
        Default::default(),
        &summa::model::Meta::Stub(summa::model::Stub::Erased),
        &[b' '; 17 << 20],
    );
    log(&home).append(&[full.unwrap()]).unwrap();
    save(&home, "notes", SECRET);
    home.run(&["compact"]).ok();
    let written = || home.data.join("log/0000000000000001.seg").metadata().unwrap().modified().unwrap();
    let before = written();
    forget(&home, &["--label", "notes"]);
    assert_eq!(written(), before);
}

#[test]
fn the_catalogs_file_holds_no_plain_text() {
    let mut home = Home::new();
    home.project = home.root.join(SECRET);
    let file = home.write(format!("{SECRET}.txt"), lines(SECRET, 2000));
    save(&home, SECRET, SECRET);
    let chat = home.chat(SECRET);
    chat.row(json!({"type": "user", "gitBranch": SECRET, "message": {"role": "user", "content": SECRET}}));
    chat.read(&file);
    let call = chat.call("Bash", &json!({"command": format!("make {SECRET}")}));
    chat.result(&call, &format!("error: {SECRET}"), true);
    chat.bash(&format!("summa search {SECRET}"), SECRET);
    chat.append(format!("{}\n", json!({"type": "ai-title", "aiTitle": SECRET, "sessionId": SECRET})));
    chat.stop();
    assert_stored(&home, SECRET);
    assert!(holders(&home, SECRET).iter().all(|file| !file.contains("projections/catalog")));
}

#[test]
fn a_text_is_matched_with_its_case_and_stays_where_it_was_said_otherwise() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user(SECRET);
    chat.assistant(&format!("you said {SECRET}"));
    chat.stop();
    let (other, upper) = (save(&home, "other", SECRET), save(&home, "upper", &SECRET.to_uppercase()));
    save(&home, "notes", SECRET);
    forget(&home, &["--label", "notes"]);
    forget(&home, &["--doc", &home.json(&["show", "main"])["records"][0]["doc_id"].to_string()]);
    assert_eq!(home.run(&["read", &other, "--all"]).ok(), SECRET);
    assert_eq!(home.shown("main").len(), 1);
    assert_eq!(forget(&home, &["--containing", SECRET])["forgotten"], 2);
    home.run(&["read", &upper]).ok();
}

#[test]
fn a_copy_beside_the_segments_is_named() {
    let home = Home::new();
    save(&home, "notes", SECRET);
    let copies =
        ["log/copy.txt", "projections/old.redb"].map(|name| home.write(home.data.join(name), SECRET));
    let kept = forget(&home, &["--containing", SECRET])["kept_files"].as_array().unwrap().clone();
    assert!(kept.len() == 2 && copies.iter().all(|copy| kept.contains(&json!(copy))), "{kept:?}");
}

#[test]
fn excluding_and_disabling_erase_nothing() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user(KEPT);
    chat.stop();
    home.set("exclude_projects", &json!([home.project]).to_string());
    home.set("disable", "true");
    chat.user(SECRET);
    assert_eq!(chat.bash("make", &lines("build", 400)), lines("build", 400));
    import(&home, &chat);
    home.run(&["compact"]).ok();
    assert_stored(&home, KEPT);
    assert_gone(&home, SECRET);
}

#[test]
fn failures_are_noted_in_the_cache_when_the_data_folder_takes_none_and_go_from_there() {
    let home = Home::new();
    home.json(&["list"]);
    fs::create_dir(home.data.join("errors.log")).unwrap();
    let event = json!({"hook_event_name": SECRET}).to_string();
    finish(&mut home.command(&["hook", "codex"]), event.as_bytes()).ok();
    let notes = || super::traces::files(&home.root.join(".cache/summa"));
    assert!(fs::read_to_string(&notes()[0]).unwrap().contains(SECRET));
    forget(&home, &["--containing", SECRET]);
    assert!(notes().is_empty());
}
