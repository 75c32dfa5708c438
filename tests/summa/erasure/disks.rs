//! What `forget` says when it cannot write.

use std::fs;

use super::traces::{assert_gone, assert_sound, assert_stored, save};
use super::{SECRET, forget};
use crate::harness::Home;

const FORGET: [&str; 4] = ["forget", "--label", "notes", "--yes"];

#[test]
fn where_no_file_can_be_made_forget_says_that_the_text_stays() {
    for (lock, message) in
        [("log/maintenance.lock", "nothing was changed"), ("locks/summaries", "still stored")]
    {
        let home = Home::new();
        save(&home, "notes", SECRET);
        // Permissions do not stop root, but a folder in the file's place does.
        let lock = home.data.join(lock);
        let _ = fs::remove_file(&lock);
        fs::create_dir_all(&lock).unwrap();
        let refusal = home.run(&FORGET).error();
        assert!(refusal.contains("cannot write") && refusal.contains(message), "{refusal}");
        fs::remove_dir(&lock).unwrap();
        assert_stored(&home, SECRET);
        forget(&home, &["--label", "notes"]);
        assert_gone(&home, SECRET);
        assert_sound(&home);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn on_a_full_disk_forget_says_how_far_it_came() {
    use crate::platform::supervisor::{Call, supervised};

    for has_room_for_tombstone in [false, true] {
        let home = Home::new();
        let stored = save(&home, "notes", SECRET);
        let judge = |call: &Call| {
            let is_append =
                call.path().extension().is_some_and(|it| it == "seg") || call.path().ends_with("head");
            (call.path().starts_with(&home.data) && !(has_room_for_tombstone && is_append))
                .then_some(libc::ENOSPC)
        };
        let mut refusal = String::new();
        supervised(&[libc::SYS_write, libc::SYS_pwrite64], judge, || refusal = home.run(&FORGET).error());
        assert!(refusal.contains("No space left"), "{refusal}");
        if has_room_for_tombstone {
            assert!(refusal.contains("still on disk") && refusal.contains("summa compact"), "{refusal}");
            assert!(home.run(&["read", &stored]).error().contains("forgotten"));
            home.run(&["compact"]).ok();
        } else {
            assert!(refusal.contains("the records are still stored"), "{refusal}");
            assert_stored(&home, SECRET);
            forget(&home, &["--label", "notes"]);
        }
        assert_gone(&home, SECRET);
        assert_sound(&home);
    }
}
