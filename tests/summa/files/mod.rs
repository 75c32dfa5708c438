//! `summa save`, and the agent's `save_file` and `save_text`.

mod encodings;
mod guards;
mod pdf;

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::harness::{Home, doc_id, text};
use crate::search::{found, hits, save};

fn labels(saved: &Value) -> Vec<String> {
    saved["documents"].as_array().unwrap().iter().map(|document| text(&document["label"])).collect()
}

/// Saves files of which some must fail, and returns the report.
#[track_caller]
fn save_some(home: &Home, paths: &[&str]) -> Value {
    let outcome = home.run(&[&["save", "--json"], paths].concat());
    assert_eq!(outcome.code, Some(1), "{outcome:?}");
    serde_json::from_str(&outcome.stdout).unwrap()
}

#[track_caller]
fn assert_reasons(saved: &Value, expected: &[&str]) {
    let reasons: Vec<_> =
        saved["failed"].as_array().unwrap().iter().map(|failure| text(&failure["reason"])).collect();
    let all_named = reasons.iter().zip(expected).all(|(reason, cause)| reason.contains(cause));
    assert!(reasons.len() == expected.len() && all_named, "{reasons:#?}");
}

#[test]
fn encodings_and_markup_give_the_clean_text() {
    let home = Home::new();
    let windows = "Café “Señor”\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{windows}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let page = "<!doctype html><script>var x</script><p>Caf&eacute; <i>“Señor”</i>";
    for (name, bytes) in [
        ("a.txt", &utf16[..]),
        ("b.csv", b"Caf\xe9 \x93Se\xf1or\x94\r\n"),
        ("c.html", page.as_bytes()),
        ("d", page.as_bytes()),
    ] {
        home.write(name, bytes);
        let id = doc_id(&home.run(&["save", name]).ok());
        assert_eq!(home.run(&["read", &id, "--all"]).ok(), "Café “Señor”\n", "{name}");
    }
    assert_eq!(hits(&home, &["senor"]).len(), 1);
}

#[test]
fn a_bad_file_is_named_with_its_cause_and_the_others_go_on() {
    let home = Home::new();
    home.set("max_file_mb", "0.001");
    home.write("good.md", "fine");
    home.write("logo.png", b"\x89PNG\r\n\x1a\n\0\0");
    home.write("program", b"\x7fELF\x02\x01\x01\0\0\0\0");
    home.write("empty.txt", "");
    home.write("big.txt", "word ".repeat(400));
    let saved = save_some(&home, &["logo.png", "program", "empty.txt", "big.txt", "absent.txt", "good.md"]);
    assert_reasons(&saved, &["image", "binary", "empty", "max_file_mb", "does not exist"]);
    assert_eq!(labels(&saved), ["good.md"]);
    assert!(home.feed(&["save", "-"], "word ".repeat(400)).error().contains("max_file_mb"));
}

#[test]
fn a_label_saved_again_replaces_its_text_and_a_failure_replaces_nothing() {
    let home = Home::new();
    let old = save(&home, "plan", "use the ferry");
    assert_eq!(found(&home, "label", &["ferry"]), ["plan"]);
    home.feed(&["save", "-", "--label", "plan", "--project", "../other"], "use the bridge").ok();
    home.feed(&["save", "-", "--label", "plan"], "").error();
    assert_eq!(found(&home, "text", &["use"]), ["use the ferry"]);
    let answer = home.tool("save_text", json!({"text": "use the tunnel", "label": "plan"})).ok();
    assert!(answer.contains("replaced 1"), "{answer}");
    assert_eq!(found(&home, "text", &["use"]), ["use the tunnel"]);
    assert!(hits(&home, &["--exact", "ferry"]).is_empty());
    assert!(home.run(&["read", &old]).error().contains(&format!("newest is doc_id {}", doc_id(&answer))));
}

#[test]
fn default_labels_keep_different_things_apart() {
    let home = Home::new();
    for folder in ["a", "b"] {
        let path = home.write(format!("{folder}/README.md"), format!("marten {folder}"));
        crate::harness::finish(
            home.command(&["save", "./README.md"]).current_dir(path.parent().unwrap()),
            b"",
        )
        .ok();
        home.feed(&["save", "-"], format!("piped {folder}")).ok();
    }
    assert_eq!(found(&home, "label", &["marten"]), ["b/README.md", "a/README.md"]);
    assert_eq!(hits(&home, &["piped"]).len(), 2);
}

#[test]
fn a_folder_follows_its_ignore_files_and_is_replaced_and_forgotten_whole() {
    let home = Home::new();
    home.write(".gitignore", "*.log\n");
    home.write("docs/.ignore", "drafts/\n");
    for name in ["a.md", "deep/b.md", "old.md", "run.log", "drafts/c.md", ".env"] {
        home.write(format!("docs/{name}"), format!("stoat {name}"));
    }
    home.write("docs/logo.png", b"\x89PNG\r\n\x1a\n");
    let saved = home.json(&["save", "docs/", "--label", "manual"]);
    assert_eq!(labels(&saved), ["manual/.ignore", "manual/a.md", "manual/deep/b.md", "manual/old.md"]);
    assert_reasons(&saved, &["credentials", "image"]);

    home.set("max_file_mb", "0.001");
    fs::remove_file(home.project.join("docs/old.md")).unwrap();
    home.write("docs/a.md", "grown ".repeat(400));
    assert_eq!(save_some(&home, &["docs", "--label", "manual"])["replaced"], 3);
    assert_eq!(found(&home, "label", &["stoat"]), ["manual/deep/b.md", "manual/a.md"]);
    home.run(&["forget", "--label", "manual", "--yes"]).ok();
    assert!(hits(&home, &["stoat"]).is_empty());
}

#[test]
fn a_folder_that_fails_keeps_its_share_of_a_label() {
    let home = Home::new();
    home.write("kept/a.md", "weasel a");
    home.write("moved/b.md", "weasel b");
    home.run(&["save", "kept", "moved", "--label", "all"]).ok();
    fs::remove_dir_all(home.project.join("moved")).unwrap();
    assert_eq!(save_some(&home, &["kept", "moved", "--label", "all"])["replaced"], 1);
    assert_eq!(found(&home, "label", &["weasel"]), ["all/kept/a.md", "all/moved/b.md"]);
}

#[test]
fn a_hit_says_when_its_file_has_changed_and_the_newer_version_leads() {
    let home = Home::new();
    let path = home.write("notes.md", "badger badger v1");
    let touch = |seconds| {
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        fs::File::options().write(true).open(&path).unwrap().set_modified(time).unwrap();
    };
    let states = || hits(&home, &["badger"]).iter().map(|hit| hit["file"].clone()).collect::<Vec<_>>();
    home.run(&["save", "notes.md", "--label", "first"]).ok();
    touch(1000);
    assert_eq!(states(), [Value::Null]);
    home.write("notes.md", "badger beaver v2");
    touch(2000);
    assert!(home.tool("search", json!({"query": "badger"})).ok().contains("the file has changed since"));
    home.run(&["save", "notes.md", "--label", "second"]).ok();
    assert_eq!(states(), [Value::Null, json!("changed")]);
    fs::remove_file(&path).unwrap();
    assert_eq!(states(), ["missing", "missing"]);
}
