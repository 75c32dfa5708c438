//! Damage, compaction, and archives that earlier versions wrote.

pub mod busy;
mod failpoints;
mod format_2;
mod growth;
mod recovery;
mod released;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::erasure::traces::{assert_sound, files, save};
use crate::harness::{Home, Outcome, lines};

const QUESTIONS: [&[&str]; 5] = [
    &["show", "main", "--json"],
    &["search", "zqxwvk", "--json"],
    &["read", "1", "--all"],
    &["export", "main", "--format", "raw"],
    &["search", "vvkzpq", "--json"],
];

/// An archive with a sealed segment, an active one, and both projections.
fn filled() -> Home {
    let home = Home::new();
    save(&home, "sealed", "document vvkzpq");
    let chat = home.chat("main");
    chat.user("build it");
    chat.bash("make", &format!("{}plain zqxwvk line\n{}", lines("a", 100), lines("b", 100)));
    chat.stop();
    home.run(&["compact"]).ok();
    chat.assistant("done");
    chat.stop();
    home
}

fn answers(home: &Home) -> Vec<String> {
    QUESTIONS.iter().map(|question| home.run(question).ok()).collect()
}

fn copy_folder(from: &Path, to: &Path) {
    for path in files(from) {
        let copy = to.join(path.strip_prefix(from).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(path, copy).unwrap();
    }
}

fn segments(home: &Home) -> Vec<PathBuf> {
    files(&home.data)
        .into_iter()
        .filter(|path| path.extension().is_some_and(|ending| ending == "seg"))
        .collect()
}

/// Each file that the filter takes is cut in half, and then has bytes flipped, each time in a fresh copy.
fn with_each_damage(filter: impl Fn(&Path) -> bool, check: impl Fn(&Home, &[String], &Path)) {
    let home = filled();
    let (expected, pristine) = (answers(&home), home.root.join("pristine"));
    copy_folder(&home.data, &pristine);
    let victims: Vec<_> = files(&home.data).into_iter().filter(|path| filter(path)).collect();
    assert!(!victims.is_empty());
    for path in victims {
        let sound = fs::read(pristine.join(path.strip_prefix(&home.data).unwrap())).unwrap();
        let mut flipped = sound.clone();
        flipped.iter_mut().skip(sound.len() / 3).step_by(997).for_each(|byte| *byte ^= 0x41);
        for bytes in [&sound[..sound.len() / 2], &flipped].into_iter().filter(|_| !sound.is_empty()) {
            fs::remove_dir_all(&home.data).unwrap();
            copy_folder(&pristine, &home.data);
            fs::write(&path, bytes).unwrap();
            check(&home, &expected, &path);
        }
    }
}

#[test]
fn damage_to_anything_derived_changes_no_answer() {
    with_each_damage(
        |path| !path.ends_with("format") && path.extension().is_none_or(|ending| ending != "seg"),
        |home, expected, path| {
            assert_eq!(answers(home), expected, "{path:?}");
            assert_eq!(home.json(&["verify"])["ok"], true, "{path:?}");
        },
    );
}

#[test]
fn damage_to_a_segment_is_reported_and_can_be_given_up() {
    with_each_damage(
        |path| path.extension().is_some_and(|ending| ending == "seg"),
        |home, expected, path| {
            for (question, expected) in QUESTIONS.iter().zip(expected) {
                let Outcome { code, stdout, stderr } = home.run(question);
                let says_so = format!("{stdout}{stderr}").contains("summa verify");
                assert!(
                    matches!(code, Some(0 | 1)) && (stdout == *expected || says_so),
                    "{question:?}: {stdout}{stderr}"
                );
            }
            let verified = home.run(&["verify", "--json"]);
            let report: Value = serde_json::from_str(&verified.stdout).unwrap();
            assert!(
                verified.code == Some(1) && report["problems"].to_string().contains("--accept-loss"),
                "{path:?}"
            );
            let next = save(home, "new", "still works");
            home.run(&["verify", "--accept-loss"]).ok();
            assert_eq!(home.run(&["read", &next, "--all"]).ok(), "still works");
        },
    );
}

#[test]
fn compacting_and_rebuilding_change_no_answer() {
    let home = filled();
    let expected = answers(&home);
    for command in ["compact", "rebuild"] {
        home.run(&[command]).ok();
        assert_eq!(answers(&home), expected);
        assert_sound(&home);
    }
}

#[test]
fn compact_reports_the_space_that_it_won() {
    let home = Home::new();
    for copy in 0..8 {
        save(&home, &format!("copy {copy}"), &lines("same", 2000));
    }
    let log_bytes = || segments(&home).iter().map(|path| path.metadata().unwrap().len()).sum::<u64>();
    let before = log_bytes();
    let report = home.json(&["compact"]);
    assert!(log_bytes() < before / 6);
    assert!(report["bytes_after"].as_u64() < report["bytes_before"].as_u64());
    assert_eq!(report["bytes_after"], home.json(&["stats"])["disk_bytes"]);
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_the_old_segment_in_use() {
    use std::os::unix::process::CommandExt;

    let home = filled();
    let expected = answers(&home);
    let mut compact = home.command(&["compact"]);
    // SAFETY: both calls are safe between a fork and an exec. A write past the limit then fails as on a full disk.
    unsafe {
        compact.pre_exec(|| {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 1500, rlim_max: 1500 });
            Ok(())
        });
    }
    let before = segments(&home);
    assert!(crate::harness::finish(&mut compact, b"").error().contains("the old segment stays in use"));
    assert!(before.iter().all(|path| path.exists()) && !home.data.join("log/rewrite.tmp").exists());
    assert_eq!(answers(&home), expected);
    assert_sound(&home);
}
