//! `max_stored_mb` and `max_age_days`.

use std::fs;
use std::time::{Duration, Instant};

use summa::archive::Archive;
use summa::config::DataFolder;
use summa::log::Prepared;
use summa::model::{Document, Meta, Origin, Time};

use super::traces::{add_summary, assert_gone, assert_sound, assert_stored, holders, log, save};
use super::{KEPT, SECRET};
use crate::harness::{Home, doc_id, lines};

#[test]
fn the_oldest_document_expires_without_a_command() {
    let home = Home::new();
    let oldest = save(&home, "one", &format!("{SECRET}\n{}", lines("one", 200)));
    let second = save(&home, "two", &lines("two", 200));
    assert_stored(&home, SECRET);
    home.set("max_stored_mb", "0.025");
    let newest = save(&home, "three", &lines("three", 200));
    let start = Instant::now();
    while home.run(&["read", &oldest]).code == Some(0) || log(&home).head().unwrap().erasure_unfinished {
        assert!(start.elapsed() < Duration::from_secs(120), "{:?}", holders(&home, SECRET));
        std::thread::sleep(Duration::from_millis(100));
    }
    assert_gone(&home, SECRET);
    assert!(home.run(&["read", &oldest]).error().contains("has expired"));
    for kept in [second, newest] {
        home.run(&["read", &kept]).ok();
    }
}

#[test]
fn a_hook_starts_upkeep_only_once_something_may_be_due() {
    let home = Home::new();
    let (chat, started) = (home.chat("main"), home.data.join("locks/maintenance"));
    home.write(home.data.join("config.toml"), "max_age_days = 30\nmax_stored_mb = 0.05\n");
    home.run(&["compact"]).ok();
    let oldest = doc_id(&chat.bash("make", &lines("one", 400)));
    chat.bash("make", &lines("two", 400));
    assert!(!started.exists());
    chat.bash("make", &lines("three", 400));
    assert!(started.exists());
    let start = Instant::now();
    while home.run(&["read", &oldest]).code == Some(0) {
        assert!(start.elapsed() < Duration::from_secs(120));
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[test]
fn the_newest_document_is_spared_and_a_large_limit_frees_more_than_it_must() {
    let home = Home::new();
    // The log is written directly, since redacting and indexing 101 MB would take minutes in a debug build.
    let add = |bytes: usize| {
        let document =
            Document { project: "p".into(), label: "l".into(), chars: bytes as u64, origin: Origin::Text };
        let record = Prepared::new(Time::now(), &Meta::Document(document), &vec![b' '; bytes]).unwrap();
        log(&home).append(&[record]).unwrap();
    };
    let due = |megabytes: u32| {
        fs::write(home.data.join("config.toml"), format!("max_stored_mb = {megabytes}\n")).unwrap();
        Archive::open_at(DataFolder::at(&home.data)).unwrap().due_to_expire().unwrap().len()
    };
    home.json(&["list"]);
    [1, 1, 1, 1, 1, 48, 48].into_iter().for_each(|megabytes| add(megabytes * 1_000_000));
    assert_eq!([101, 100, 99, 1].map(due), [0, 4, 2, 6]);
}

#[test]
fn an_expired_output_leaves_its_preview_and_its_summary() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user(KEPT);
    let preview = chat.bash("make", &format!("{}plain {SECRET} line\n{}", lines("a", 200), lines("b", 200)));
    chat.stop();
    let summary = add_summary(&home, "main", 0, (1, 3), "it was built");
    home.set("max_age_days", "1");
    assert_eq!(home.json(&["compact"])["expired"], 0);
    assert_stored(&home, SECRET);

    home.set("max_age_days", "0.000000001");
    home.run(&["compact"]).ok();
    assert_gone(&home, SECRET);
    assert!(home.run(&["read", &doc_id(&preview)]).error().contains("has expired"));
    assert_eq!(home.shown("main")[2].1, preview);
    home.run(&["read", &summary]).ok();
    assert_sound(&home);
}
