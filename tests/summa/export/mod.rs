//! Exports, and merging bundles.

use std::fs;

use serde_json::{Value, json};

use crate::erasure::traces::{add_summary, assert_gone, assert_sound, log, save};
use crate::harness::{Chat, Home, doc_id, lines};

fn bundle(home: &Home, code: &[&str]) -> String {
    let path = home.root.join("export.summa").display().to_string();
    home.run(&[&["export", "--format", "bundle", "-o", &path], code].concat()).ok();
    path
}

/// How many records were new.
fn merge(into: &Home, from: &Home) -> Value {
    into.json(&["import", &bundle(from, &[])])["records"].clone()
}

fn texts(home: &Home, code: &str) -> Vec<String> {
    home.shown(code).into_iter().map(|(_, text)| text).collect()
}

/// A conversation with a shortened output, a summary over it, and a saved document. Returns the output's `doc_id`.
fn filled(home: &Home) -> (Chat<'_>, String) {
    let chat = home.chat("main");
    chat.user("build it");
    let preview = chat.bash("make", &format!("{}plain zqxwvk line\n{}", lines("a", 200), lines("b", 200)));
    chat.assistant("done");
    chat.stop();
    add_summary(home, "main", 0, (1, 4), "summary wwkzpq");
    save(home, "notes", "document vvkzpq");
    (chat, doc_id(&preview))
}

#[test]
fn raw_is_the_transcript_byte_for_byte() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user("one \u{1b}[31m 展");
    chat.append(b"\n{ \"type\" : \"odd\" }\r\nbroken \xff\n");
    chat.stop();
    chat.assistant("two");
    chat.append("{\"type\":\"last\"}");
    let raw = || home.command(&["export", "main", "--format", "raw"]).output().unwrap().stdout;
    assert_eq!(raw(), fs::read(&chat.path).unwrap());
    chat.append("\n");
    chat.user("three");
    home.run(&["compact"]).ok();
    assert_eq!(raw(), fs::read(&chat.path).unwrap());
}

#[test]
fn markdown_shows_whole_outputs_and_fences_markup() {
    let home = Home::new();
    let (chat, _) = filled(&home);
    chat.assistant("<script>alert(1)</script>");
    let page = home.run(&["export", "--format", "markdown"]).ok();
    for expected in [
        "# build it\n",
        "\n\ndone\n\n",
        "plain zqxwvk line",
        "```\n<script>alert(1)</script>\n```",
        "document vvkzpq",
    ] {
        assert_eq!(page.matches(expected).count(), 1, "{expected}");
    }
    assert!(!home.run(&["export", "main", "--format", "markdown"]).ok().contains("vvkzpq"));
}

#[test]
fn a_failed_export_leaves_the_file_alone() {
    let home = Home::new();
    let file = home.write("out.md", "mine");
    assert!(
        home.run(&["export", "fffff", "--format", "raw", "-o", "out.md"]).error().contains("no conversation")
    );
    assert!(
        home.run(&["export", "--format", "raw", "-o", "no/folder"])
            .error()
            .contains("cannot export to no/folder")
    );
    assert_eq!(fs::read_to_string(file).unwrap(), "mine");
}

#[test]
fn a_bundle_merges_once_with_its_citations() {
    let (first, second) = (Home::new(), Home::new());
    let (chat, _) = filled(&first);
    save(&second, "own", "so that the doc_ids differ");
    assert_eq!(merge(&second, &first), 7);
    assert_eq!(texts(&second, "main"), texts(&first, "main"));
    let hit = &second.json(&["search", "wwkzpq", "--all-projects"])["hits"][0];
    assert_eq!(hit["label"], "summary of records 1-4");
    let saved = |home: &Home| home.json(&["stats", "--all-projects"])["saved_chars"].clone();
    let end = log(&second).head().unwrap();
    assert_eq!(merge(&second, &first), 0);
    assert_eq!((log(&second).head().unwrap(), saved(&second)), (end, saved(&first)));
    assert_eq!(merge(&first, &second), 1);

    chat.user("more");
    assert_eq!(merge(&second, &first), 1);
    assert_eq!(second.json(&["import", chat.path.to_str().unwrap()])["records"], 0);
    assert_eq!(second.json(&["show", "main", "--from", "5"])["records"][0]["text"], "more");
    assert_sound(&second);
}

#[test]
fn one_conversations_bundle_holds_nothing_else() {
    let (first, second) = (Home::new(), Home::new());
    filled(&first);
    second.json(&["import", &bundle(&first, &["main"]), "--project", "."]);
    assert_eq!(second.json(&["search", "zqxwvk"])["hits"][0]["record"], 3);
    assert_gone(&second, "vvkzpq");
}

#[test]
fn conversations_that_parted_are_both_kept_on_both_sides() {
    let (first, second) = (Home::new(), Home::new());
    for (home, ending) in [(&first, "left"), (&second, "right")] {
        let chat = home.chat("main");
        chat.user("shared");
        chat.row(json!({"type": "user", "uuid": ending, "message": {"role": "user", "content": ending}}));
        chat.stop();
    }
    assert_eq!([merge(&second, &first), merge(&first, &second)], [2, 2]);
    assert_eq!([merge(&second, &first), merge(&first, &second)], [0, 0]);
    assert_eq!(texts(&second, "main"), ["shared", "right"]);
    let listed = second.json(&["list", "--all-projects"]);
    let [one, other] = &listed["conversations"].as_array().unwrap()[..] else { panic!("{listed}") };
    let fork = if one["parent"].is_null() { other } else { one };
    let record = &second.json(&["show", fork["code"].as_str().unwrap()])["records"][0];
    assert_eq!((&record["record"], &record["text"]), (&json!(2), &json!("left")));
}

#[test]
fn local_erasures_hold_against_a_backup() {
    let home = Home::new();
    let (_, output) = filled(&home);
    let backup = bundle(&home, &[]);
    home.run(&["forget", "--yes", "--doc", &output]).ok();
    home.run(&["forget", "--yes", "--label", "notes"]).ok();
    assert_eq!(home.json(&["import", &backup])["records"], 0);
    home.run(&["forget", "--yes", "--project", "."]).ok();
    let end = log(&home).head().unwrap();
    home.json(&["import", &backup]);
    assert_eq!(log(&home).head().unwrap(), end);

    assert_eq!(home.json(&["import", &backup, "--include-forgotten"])["records"], 7);
    assert!(texts(&home, "main")[2].contains("zqxwvk"));
    assert_sound(&home);
}

#[test]
fn a_bundle_obeys_the_importers_settings() {
    let (first, second, third) = (Home::new(), Home::new(), Home::new());
    filled(&first);
    second.set("redact_patterns", r#"["zqxwv.", "vvkzp.", "wwkzp."]"#);
    assert_eq!([merge(&second, &first), merge(&second, &first)], [7, 0]);
    for word in ["zqxwvk", "vvkzpq", "wwkzpq"] {
        assert_gone(&second, word);
    }
    third.set("exclude_projects", &json!([first.project]).to_string());
    merge(&third, &first);
    assert_eq!(log(&third).head().unwrap().last.0, 0);
}

#[test]
fn a_cut_or_altered_bundle_writes_nothing() {
    let (first, second) = (Home::new(), Home::new());
    filled(&first);
    let sound = fs::read(bundle(&first, &[])).unwrap();
    let flipped = |at: usize| [&sound[..at], &[sound[at] ^ 1], &sound[at + 1..]].concat();
    let cut = &sound[..sound.len() - 40];
    let rehashed = [cut, blake3::hash(cut).as_bytes()].concat();
    for bytes in
        [sound[..20].to_vec(), cut.to_vec(), rehashed, flipped(13), flipped(200), flipped(sound.len() - 1)]
    {
        second.write("bad.summa", bytes);
        assert!(second.run(&["import", "bad.summa"]).error().contains("altered"));
        assert_eq!(log(&second).head().unwrap().last.0, 0);
    }
}
