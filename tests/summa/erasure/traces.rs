//! Looks for a word wherever an archive could still hold it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use memchr::memmem;
use summa::log::{Log, Prepared};
use summa::model::{ConversationId, Meta, Summary, Time};
use summa::projections::search::SearchIndex;

use crate::harness::Home;

pub fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

/// The files that hold the word, raw or in any zstd frame, and the index's dictionary if that does.
pub fn holders(home: &Home, word: &str) -> Vec<String> {
    let holds = |bytes: &[u8]| memmem::find(bytes, word.as_bytes()).is_some();
    let mut holders = Vec::new();
    for path in files(&home.data) {
        let bytes = fs::read(&path).unwrap_or_default();
        let unpack = |at| {
            let length = zstd::zstd_safe::find_frame_compressed_size(&bytes[at..]).ok()?;
            zstd::decode_all(&bytes[at..at + length]).ok()
        };
        if holds(&bytes)
            || memmem::find_iter(&bytes, b"\x28\xb5\x2f\xfd").filter_map(unpack).any(|frame| holds(&frame))
        {
            holders.push(path.display().to_string());
        }
    }
    if !search_index(home).reader().unwrap().terms_from(word, 1).unwrap().is_empty() {
        holders.push("the term dictionary".into());
    }
    holders
}

fn search_index(home: &Home) -> SearchIndex {
    SearchIndex::new(&home.data.join("projections/search"), &home.data.join("locks/search"))
}

/// Also indexes the word, and so shows that the look for it can succeed.
#[track_caller]
pub fn assert_stored(home: &Home, word: &str) {
    assert_ne!(home.json(&["search", word, "--all-projects"])["hits"][0], serde_json::Value::Null, "{word}");
    // If the background child had the index, the search answered from memory. Taking the lock waits for the child.
    drop(search_index(home).writer(Duration::from_secs(60)).unwrap());
    home.run(&["search", word, "--all-projects"]).ok();
    let holders = holders(home, word);
    assert!(holders.iter().any(|holder| holder.ends_with(".seg")), "{word}: {holders:?}");
    assert!(holders.iter().any(|holder| holder.contains("dictionary")), "{word}: {holders:?}");
}

#[track_caller]
pub fn assert_gone(home: &Home, word: &str) {
    assert_eq!(holders(home, word), [""; 0], "{word}");
}

#[track_caller]
pub fn assert_sound(home: &Home) {
    let verified = home.json(&["verify"]);
    assert_eq!(
        (&verified["ok"], &verified["repaired"]),
        (&true.into(), &serde_json::json!([])),
        "{verified}"
    );
}

pub fn log(home: &Home) -> Log {
    Log::new(&home.data.join("log"), Duration::from_secs(60))
}

/// Stores a summary of any span, which no writer could be made to choose. Returns its `doc_id`.
pub fn add_summary(home: &Home, session: &str, level: u8, span: (u32, u32), text: &str) -> String {
    add_summary_of(home, ("claude-code", session), level, span, text)
}

pub fn add_summary_of(
    home: &Home,
    (host, session): (&str, &str),
    level: u8,
    (from, to): (u32, u32),
    text: &str,
) -> String {
    let conversation = ConversationId::new(host, session, None);
    let meta = Meta::Summary(Summary { conversation, level, from, to, writer: "agent".into(), model: None });
    log(home).append(&[Prepared::new(Time::now(), &meta, text.as_bytes()).unwrap()]).unwrap().to_string()
}

/// Returns the `doc_id`.
pub fn save(home: &Home, label: &str, text: &str) -> String {
    let saved = home.feed(&["save", "-", "--label", label, "--json"], text).ok();
    serde_json::from_str::<serde_json::Value>(&saved).unwrap()["documents"][0]["doc_id"].to_string()
}

/// Checks the words `hushed1`, `hushed2` and so on, and that the word `unrelated` is stored either way.
#[track_caller]
pub fn assert_hushed(home: &Home, count: u32, are_stored: bool) {
    for word in (1..=count).map(|number| format!("hushed{number}")) {
        assert_eq!(!holders(home, &word).is_empty(), are_stored, "{word}");
    }
    assert!(!holders(home, "unrelated").is_empty());
}
