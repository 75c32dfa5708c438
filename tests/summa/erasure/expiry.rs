//! `max_stored_mb` and `max_age_days`.

use std::time::{Duration, Instant};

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
