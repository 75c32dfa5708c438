//! A log that was replaced or has lost a segment, lost state, and a disk that cannot be written.

use std::fs;

use serde_json::json;

use super::{copy_folder, segments};
use crate::erasure::traces::assert_sound;
use crate::harness::{Chat, Home, lines};

fn assert_exported_whole(home: &Home, chat: &Chat) {
    assert_eq!(
        home.run(&["export", &chat.session, "--format", "raw"]).ok(),
        fs::read_to_string(&chat.path).unwrap()
    );
}

#[test]
fn an_older_log_that_is_put_back_and_grows_is_noticed() {
    let home = Home::new();
    let (first, second, backup) = (home.chat("first"), home.chat("second"), home.root.join("backup"));
    for chat in [&first, &second] {
        chat.user("begin");
        chat.stop();
    }
    copy_folder(&home.data.join("log"), &backup);
    first.user("only zqxwvk");
    first.stop();
    home.json(&["search", "zqxwvk"]);
    fs::remove_dir_all(home.data.join("log")).unwrap();
    copy_folder(&backup, &home.data.join("log"));
    for text in ["one vvkzpq", "two", "three"] {
        second.user(text);
    }
    second.stop();

    assert_exported_whole(&home, &first);
    assert_exported_whole(&home, &second);
    assert_eq!(home.json(&["search", "vvkzpq"])["hits"][0]["text"], "one vvkzpq");
    assert_sound(&home);
}

#[test]
fn an_import_restores_the_rows_of_a_lost_segment_under_their_numbers() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user("one");
    chat.assistant("two");
    chat.stop();
    home.run(&["compact"]).ok();
    chat.user("three");
    chat.stop();
    home.json(&["list"]);
    fs::remove_file(&segments(&home)[0]).unwrap();
    assert_eq!(home.json(&["import", chat.path.to_str().unwrap()])["records"], 2);
    assert_exported_whole(&home, &chat);
}

#[test]
fn the_overwrite_guard_outlives_the_state_folder() {
    let home = Home::new();
    let (chat, file) = (home.chat("main"), home.write("big.txt", lines("line", 2000)));
    assert!(chat.read(&file).contains("doc_id="));
    chat.stop();
    fs::remove_dir_all(home.data.join("state")).unwrap();
    let write =
        json!({"tool_name": "Write", "tool_input": {"file_path": file, "content": "x"}, "tool_use_id": "w"});
    assert!(chat.hook("PreToolUse", write).to_string().contains("only a preview"));
}

#[cfg(unix)]
#[test]
fn lookups_answer_in_full_on_a_disk_that_takes_no_byte() {
    use std::os::unix::process::CommandExt;

    use super::{QUESTIONS, answers, filled};
    use crate::erasure::traces::save;

    for keeps_projections in [true, false] {
        let home = filled();
        answers(&home);
        save(&home, "newest", "the newest xxkqzw");
        let more: [&[&str]; 3] =
            [&["search", "xxkqzw", "--json"], &["continue", "main"], &["list", "--json"]];
        if !keeps_projections {
            fs::remove_dir_all(home.data.join("projections")).unwrap();
        }
        let unwritable = |question: &&[&str]| {
            let mut command = home.command(question);
            // SAFETY: both calls are safe between a fork and an exec. Every write then fails as on a full disk.
            unsafe {
                command.pre_exec(|| {
                    libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
                    libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
                    Ok(())
                });
            }
            crate::harness::finish(&mut command, b"").ok()
        };
        unwritable(&&["stats"][..]);
        let given: Vec<_> = QUESTIONS.iter().chain(&more).map(unwritable).collect();
        assert!(given[QUESTIONS.len()].contains("the newest xxkqzw"));
        assert_eq!(
            given,
            QUESTIONS.iter().chain(&more).map(|question| home.run(question).ok()).collect::<Vec<_>>()
        );
    }
}

#[cfg(unix)]
#[test]
fn an_erasure_without_room_says_how_much_it_needs() {
    use super::growth::{image, paste};
    use crate::erasure::traces::{assert_gone, save};

    let home = Home::new();
    save(&home, "notes", "zqxwvk");
    (0..6)
        .for_each(|number| paste(&home.chat(&format!("s{number}")), &image(&number.to_string())[..250_000]));
    home.run(&["compact"]).ok();
    // The limit is on each file's size, in blocks of 512 bytes or more.
    let limited = |blocks: u64, arguments: &str| {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {arguments}");
        let mut command = std::process::Command::new("sh");
        command.args(["-c", &script, env!("CARGO_BIN_EXE_summa")]).current_dir(&home.project);
        crate::harness::finish(command.env_clear().env("HOME", &home.root), b"")
    };
    let refusal = limited(200, "forget --label notes --yes").error();
    assert!(refusal.contains("still on disk") && refusal.contains("needs 2 MB free"), "{refusal}");
    limited(2_000_000 / 512, "compact").ok();
    assert_gone(&home, "zqxwvk");
    assert_sound(&home);
}

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
#[test]
fn verifying_needs_a_second_thread_only_to_update_the_index() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("first");
    chat.stop();
    // No thread can be given a stack of this size.
    let verify = || {
        let mut command = home.command(&["verify"]);
        crate::harness::finish(command.env("RUST_MIN_STACK", (1_u64 << 60).to_string()), b"")
    };
    let behind = verify().stdout;
    assert!(
        behind.matches("Failed to spawn").count() == 1 && behind.contains("limit on threads"),
        "{behind}"
    );
    home.run(&["compact"]).ok();
    assert!(verify().ok().contains("The archive is sound"));
    let segment = &segments(&home)[0];
    let mut bytes = fs::read(segment).unwrap();
    bytes[50] ^= 255;
    fs::write(segment, bytes).unwrap();
    let damaged = verify();
    assert!(damaged.code == Some(1) && damaged.stdout.contains("is damaged"), "{damaged:?}");
}
