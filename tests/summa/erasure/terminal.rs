//! The questions that need a person, answered through a pseudo-terminal.

use std::fs::{self, File};
use std::io::Write;
use std::os::fd::FromRawFd;
use std::ptr::null_mut;

use super::traces::{assert_gone, assert_sound, assert_stored, save};
use super::{SECRET, import};
use crate::harness::{Home, lines};

/// Whether the command succeeded.
fn typing(home: &Home, arguments: &[&str], line: &str) -> bool {
    let (mut keyboard, mut terminal) = (0, 0);
    // SAFETY: `openpty` fills both numbers with new descriptors, which the two files then own.
    let (mut keyboard, terminal) = unsafe {
        assert_eq!(libc::openpty(&mut keyboard, &mut terminal, null_mut(), null_mut(), null_mut()), 0);
        (File::from_raw_fd(keyboard), File::from_raw_fd(terminal))
    };
    writeln!(keyboard, "{line}").unwrap();
    home.command(arguments).stdin(terminal).output().unwrap().status.success()
}

#[test]
fn forget_takes_no_for_an_answer() {
    let home = Home::new();
    save(&home, "notes", SECRET);
    assert!(!typing(&home, &["forget", "--label", "notes"], ""));
    assert_stored(&home, SECRET);
    assert!(typing(&home, &["forget", "--label", "notes"], "y"));
    assert_gone(&home, SECRET);
}

#[test]
fn private_offers_to_forget_the_earlier_turns() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user(SECRET);
    chat.stop();
    assert!(typing(&home, &["private", "main"], ""));
    assert_stored(&home, SECRET);
    assert!(typing(&home, &["private", "main"], "y"));
    assert_gone(&home, SECRET);
}

#[test]
fn purge_wants_its_word_and_leaves_only_settings_and_the_users_files() {
    let home = Home::new();
    home.set("max_chars", "7000");
    let file = home.write("notes.txt", SECRET);
    home.run(&["save", "notes.txt"]).ok();
    let chat = home.chat("main");
    chat.user(SECRET);
    chat.bash(&format!("make {SECRET}"), &lines("build", 400));
    chat.stop();
    home.write(home.data.join("connections/backups/settings.json"), SECRET);
    assert!(!typing(&home, &["purge", "--yes"], "yes"));
    assert_stored(&home, SECRET);
    assert_ne!(home.json(&["stats"])["saved_chars"], 0);

    assert!(typing(&home, &["purge"], "purge"));
    assert_gone(&home, SECRET);
    assert_gone(&home, home.project.to_str().unwrap());
    assert_eq!(home.json(&["stats", "--all-projects"])["saved_chars"], 0);
    assert_eq!(home.json(&["list", "--all-projects"])["conversations"], serde_json::json!([]));
    assert_eq!(home.run(&["config", "get", "max_chars"]).ok().trim(), "7000");
    assert_eq!(fs::read_to_string(file).unwrap(), SECRET);

    chat.user("after the purge");
    chat.stop();
    assert_eq!(import(&home, &chat)["records"], 0);
    assert_eq!(home.shown("main"), [("user".into(), "after the purge".into())]);
    assert_eq!(home.json(&["show", "main"])["records"][0]["record"], 4);
    assert_gone(&home, SECRET);
    assert_sound(&home);
}
