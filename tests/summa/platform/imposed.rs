//! Rules of Windows that Wine does not keep, and of macOS, imposed on Linux.

use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use libc::{SYS_fdatasync, SYS_fsync, SYS_ftruncate, SYS_pread64, SYS_pwrite64, SYS_read, SYS_write};

use super::supervisor::{Call, supervised};
use crate::erasure::traces::{assert_gone, assert_sound, files, save};
use crate::harness::{Home, finish, lines};

/// Returns what Windows would have denied: cutting a file through a handle for appending, and reading or
/// writing one that another handle has locked.
pub fn under_windows_rules(scenario: impl FnOnce() + Send) -> Vec<std::path::PathBuf> {
    let is_for_appending = |call: &Call| {
        call.fact("flags").is_some_and(|flags| i32::from_str_radix(&flags, 8).unwrap() & libc::O_APPEND != 0)
    };
    let is_locked_by_another = |call: &Call| {
        let Some(file) = call.link().metadata().ok().filter(|file| file.is_file()) else { return false };
        let name =
            format!(" {:02x}:{:02x}:{} ", libc::major(file.dev()), libc::minor(file.dev()), file.ino());
        let locks = fs::read_to_string("/proc/locks").unwrap();
        locks.lines().any(|lock| lock.contains("FLOCK") && lock.contains(&name))
            && call.fact("lock").is_none()
    };
    let mut denied = Vec::new();
    let judge = |call: &Call| {
        let breaks_rule =
            call.number == SYS_ftruncate && is_for_appending(call) || is_locked_by_another(call);
        denied.extend(breaks_rule.then(|| call.path()));
        breaks_rule.then_some(libc::EACCES)
    };
    supervised(&[SYS_ftruncate, SYS_read, SYS_pread64, SYS_write, SYS_pwrite64], judge, scenario);
    denied
}

#[test]
fn the_imposed_rules_of_windows_deny_what_breaks_them() {
    let home = Home::new();
    let (appended, locked) = (home.write("appended", "text"), home.write("locked", "text"));
    let lock = fs::File::open(&locked).unwrap();
    lock.lock().unwrap();
    let denied = under_windows_rules(|| {
        let script = "dd if=/dev/null of=appended oflag=append bs=1 seek=1; dd if=locked; dd if=appended";
        let outcome = finish(Command::new("sh").args(["-c", script]).current_dir(&home.project), b"");
        assert_eq!(outcome.ok(), "text");
    });
    assert_eq!(denied, [appended, locked]);
}

#[test]
fn under_the_rules_of_windows_a_torn_or_failed_append_is_cut_off() {
    let denied = under_windows_rules(|| {
        let home = Home::new();
        save(&home, "first", "before the tear");
        let segment =
            files(&home.data).into_iter().find(|path| path.extension().is_some_and(|it| it == "seg"));
        let mut segment = fs::File::options().append(true).open(segment.unwrap()).unwrap();
        segment.write_all(b"half a frame").unwrap();
        assert_eq!(save(&home, "second", "after the tear zqxwvk"), "2");

        let length = segment.metadata().unwrap().len();
        let mut failing = home.command(&["save", "-", "--label", "third"]);
        finish(failing.env("SUMMA_FAILPOINT", "append.frames-written:error"), b"never stored").error();
        assert_eq!(segment.metadata().unwrap().len(), length);

        home.run(&["forget", "--containing", "zqxwvk", "--yes"]).ok();
        assert_gone(&home, "zqxwvk");
        assert_sound(&home);
    });
    assert!(denied.is_empty(), "{denied:?}");
}

/// A share on macOS refuses the full sync, for which Linux's `fdatasync` stands here.
#[test]
fn where_a_full_sync_is_refused_a_plain_one_is_made() {
    let mut plainly_synced = Vec::new();
    let judge = |call: &Call| {
        let is_refused = call.number == SYS_fdatasync || call.link().is_dir();
        plainly_synced.extend((!is_refused).then(|| call.path()));
        is_refused.then_some(libc::ENOTSUP)
    };
    supervised(&[SYS_fdatasync, SYS_fsync], judge, || {
        let home = Home::new();
        let chat = home.chat("main");
        assert!(chat.bash("make", &format!("zqxwvk\n{}", lines("row", 400))).contains("doc_id="));
        chat.stop();
        assert!(home.run(&["search", "zqxwvk"]).ok().contains("zqxwvk"));
        for command in [
            &["compact"][..],
            &["connect", "claude-code", "--yes"],
            &["forget", "--containing", "zqxwvk", "--yes"],
        ] {
            home.run(command).ok();
        }
        assert_gone(&home, "zqxwvk");
        assert_sound(&home);
    });
    for ending in ["seg", "redb", "tmp"] {
        assert!(
            plainly_synced.iter().any(|path| path.extension().is_some_and(|it| it == ending)),
            "{ending}"
        );
    }
}

#[test]
fn a_sync_that_fails_is_not_taken_for_a_refusal() {
    let home = Home::new();
    save(&home, "first", "so that the archive is there");
    supervised(
        &[SYS_fdatasync],
        |_| Some(libc::EIO),
        || {
            let output = lines("row", 400);
            let event = serde_json::json!({"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "t", "tool_response": {"stdout": output, "stderr": ""}});
            let event = home.chat("main").event("PostToolUse", event).to_string();
            let outcome = home.feed(&["hook", "claude-code"], event);
            assert!(
                outcome.stderr.contains("Input/output error") && outcome.stdout.is_empty(),
                "{outcome:?}"
            );
        },
    );
}

#[test]
fn a_search_syncs_only_the_log_and_the_catalog() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user("the first question");
    chat.stop();
    home.run(&["search", "first"]).ok();
    chat.user("the second question");
    chat.stop();
    let mut synced = Vec::new();
    let judge = |call: &Call| {
        synced.push(call.path().extension().unwrap_or_default().to_string_lossy().into_owned());
        None
    };
    supervised(&[SYS_fdatasync, SYS_fsync], judge, || {
        assert!(home.run(&["search", "second"]).ok().contains("second question"));
    });
    // The stamp must be void on the disk before the catalog changes, and the log ahead of the catalog.
    assert_eq!(synced, ["stamp", "seg", "redb", "seg"]);
}
