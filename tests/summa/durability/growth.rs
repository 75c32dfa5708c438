//! Inputs whose cost must not grow with their size or their repetition.

use std::fs;

use serde_json::json;

use crate::erasure::traces::{assert_gone, assert_sound, files, holders};
use crate::harness::{Chat, Home};

/// 300 KB that do not compress away, starting with the word.
pub fn image(word: &str) -> String {
    let mut noise = vec![0; 150_000];
    blake3::Hasher::new().update(word.as_bytes()).finalize_xof().fill(&mut noise);
    word.to_owned() + &noise.iter().map(|byte| format!("{byte:02x}")).collect::<String>()
}

pub fn paste(chat: &Chat, image: &str) {
    let block =
        json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": image}});
    chat.row(json!({"type": "user", "message": {"role": "user", "content": [block]}}));
    chat.stop();
}

fn log_bytes(home: &Home) -> u64 {
    files(&home.data.join("log")).iter().map(|path| path.metadata().unwrap().len()).sum()
}

fn assert_whole(home: &Home, chat: &Chat) {
    assert!(
        home.run(&["export", &chat.session, "--format", "raw"]).ok()
            == fs::read_to_string(&chat.path).unwrap()
    );
}

#[test]
fn a_repeated_image_is_stored_once_and_goes_with_its_last_row() {
    let home = Home::new();
    let chats = ["one", "two", "three"].map(|session| home.chat(session));
    let sizes = chats.each_ref().map(|chat| {
        paste(chat, &image("zqxwvk"));
        home.run(&["compact"]).ok();
        log_bytes(&home)
    });
    assert!(sizes[0] > 150_000 && sizes[2] < sizes[0] + 5000, "{sizes:?}");
    assert_eq!(files(&home.data.join("log/shared")).len(), 1);
    chats.iter().for_each(|chat| assert_whole(&home, chat));

    // The texts that a segment uses are also known without its index.
    let segment = &super::segments(&home)[0];
    let bytes = fs::read(segment).unwrap();
    fs::write(segment, &bytes[..bytes.len() - 50]).unwrap();
    home.run(&["forget", "--conversation", "one", "--yes"]).ok();
    assert_whole(&home, &chats[1]);
    assert!(holders(&home, "zqxwvk")[0].ends_with(".text"));
    assert_eq!(home.json(&["forget", "--containing", "zqxwvk", "--yes"])["rows"], 2);
    assert_gone(&home, "zqxwvk");
    assert_sound(&home);
}

#[test]
fn a_damaged_image_is_reported_and_mended_by_its_next_copy() {
    let home = Home::new();
    let chat = home.chat("main");
    paste(&chat, &image("a"));
    home.run(&["compact"]).ok();
    let file = files(&home.data.join("log/shared")).remove(0);
    let sound = fs::read(&file).unwrap();
    fs::write(&file, &sound[..1000]).unwrap();
    let verified = home.run(&["verify"]);
    assert!(verified.code == Some(1) && verified.stdout.contains(".text is damaged"), "{verified:?}");
    paste(&chat, &image("a"));
    home.run(&["compact"]).ok();
    assert_eq!(home.json(&["verify"])["ok"], true);
    assert_whole(&home, &chat);
}

#[test]
fn a_query_of_megabytes_is_refused_as_too_long() {
    let home = Home::new();
    for (mode, repeats) in [("exact", 900_000), ("regex", 900_000)] {
        let refusal = home.tool("search", json!({"query": "ab cd.".repeat(repeats), "mode": mode})).error();
        assert!(refusal.contains("too long") && refusal.len() < 200, "{mode}");
    }
}

#[test]
fn an_erasure_keeps_another_record_whose_image_is_missing() {
    let home = Home::new();
    let (chat, other) = (home.chat("main"), home.chat("other"));
    paste(&chat, &image("a"));
    other.user("zqxwvk");
    other.stop();
    home.run(&["compact"]).ok();
    let (file, aside) = (files(&home.data.join("log/shared")).remove(0), home.root.join("aside"));
    fs::rename(&file, &aside).unwrap();
    home.run(&["forget", "--conversation", "other", "--yes"]).ok();
    home.run(&["compact"]).ok();
    assert!(home.run(&["verify"]).stdout.contains(".text is damaged"));
    fs::rename(&aside, &file).unwrap();
    assert_eq!(home.json(&["verify"])["ok"], true);
    assert_whole(&home, &chat);
    assert_gone(&home, "zqxwvk");
}
