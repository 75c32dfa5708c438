//! Each step of appending, sealing, erasing and migrating fails in turn, by a crash and by an I/O error.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::json;

use super::growth::{image, paste};
use super::{answers, copy_folder, filled, released};
use crate::erasure::traces::{assert_gone, assert_sound, files, save};
use crate::harness::{Home, doc_id, finish, lines};

const APPENDING: [&str; 4] =
    ["append.begin", "append.frames-written", "append.offsets-written", "append.sync"];
const SEALING: [&str; 6] =
    ["roll.closed", "roll.begun", "seal.text-written", "seal.written", "seal.renamed", "seal.merged-removed"];
const ERASING: [&str; 9] = [
    "erase.files-removed",
    "erase.ordered",
    "erase.segments-replaced",
    "erase.log-rewritten",
    "erase.catalog-replayed",
    "keys.written",
    "erase.catalog-scrubbed",
    "erase.index-scrubbed",
    "erase.sessions-removed",
];
const MIGRATING: [&str; 3] = ["migrate.begin", "migrate.program-replaced", "migrate.format-written"];

/// Runs the command on a fresh copy of the archive for each way to fail.
fn with_each_failure(home: &Home, points: &[&str], arguments: &[&str], check: impl Fn(&str)) {
    let pristine = home.root.join("pristine");
    copy_folder(&home.data, &pristine);
    for failure in points.iter().flat_map(|point| [format!("{point}:crash"), format!("{point}:error")]) {
        fs::remove_dir_all(&home.data).unwrap();
        copy_folder(&pristine, &home.data);
        let outcome = finish(home.command(arguments).env("SUMMA_FAILPOINT", &failure), b"new text");
        assert!(outcome.code == Some(137) || outcome.stderr.contains("failpoint"), "{failure}: {outcome:?}");
        assert!(outcome.code != Some(0) && !outcome.stdout.contains("Erased"), "{failure}: {outcome:?}");
        check(&failure);
    }
}

#[test]
fn a_failed_append_or_sealing_loses_nothing() {
    for (points, command) in
        [(&APPENDING[..], &["save", "-", "--label", "new"][..]), (&SEALING, &["compact"])]
    {
        let home = filled();
        paste(&home.chat("pictures"), &image("kept"));
        let expected = answers(&home);
        with_each_failure(&home, points, command, |failure| {
            // A save that was not acknowledged may be there or not, and changes the scores of a search.
            let (now, next) = (answers(&home), save(&home, "next", "still works"));
            assert_eq!([&now[0], &now[2], &now[3]], [&expected[0], &expected[2], &expected[3]], "{failure}");
            assert_eq!(home.run(&["read", &next, "--all"]).ok(), "still works");
            assert!(home.run(&["export", "pictures", "--format", "raw"]).ok().contains(&image("kept")));
            assert_sound(&home);
        });
    }
}

#[test]
fn a_hook_gives_no_preview_of_an_output_that_it_failed_to_store() {
    let (home, output) = (filled(), lines("fresh", 400));
    let event = json!({"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "new",
        "tool_response": {"stdout": output, "stderr": ""}});
    let event = home.chat("main").event("PostToolUse", event).to_string();
    for failure in APPENDING.iter().flat_map(|point| [format!("{point}:crash"), format!("{point}:error")]) {
        let mut hook = home.command(&["hook", "claude-code"]);
        assert_eq!(finish(hook.env("SUMMA_FAILPOINT", &failure), event.as_bytes()).stdout, "", "{failure}");
    }
    let preview = home.feed(&["hook", "claude-code"], event).ok();
    assert_eq!(home.run(&["read", &doc_id(&preview), "--all"]).ok(), output);
    assert_sound(&home);
}

/// This erasure also closes the active segment, destroys a key and removes a shared text.
#[test]
fn a_conversation_is_gone_once_any_forget_has_answered() {
    let home = filled();
    let chat = home.chat("doomed");
    paste(&chat, &image("xxkqzw"));
    home.run(&["compact"]).ok();
    chat.user("more of xxkqzw");
    chat.stop();
    let shown = answers(&home).remove(0);
    let (points, command) =
        ([&SEALING[..2], &SEALING[3..], &ERASING].concat(), ["forget", "--conversation", "doomed", "--yes"]);
    with_each_failure(&home, &points, &command, |failure| {
        let again = home.run(&command);
        assert!(again.stdout.contains("Erased") || again.stderr.contains("no conversation"), "{again:?}");
        assert_gone(&home, "xxkqzw");
        assert_eq!(home.run(&["show", "main", "--json"]).ok(), shown, "{failure}");
        assert_sound(&home);
    });
}

#[test]
fn every_failpoint_in_the_source_is_tried() {
    let tried = [&APPENDING[..], &SEALING, &ERASING, &MIGRATING].concat();
    let mut found = Vec::new();
    for path in files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")) {
        let code = fs::read_to_string(path).unwrap_or_default();
        let names = code.split("failpoint(\"").skip(1).filter_map(|rest| rest.split('"').next());
        // The tests of `connect` and of private conversations try their own.
        let is_tried_elsewhere = |name: &str| name.starts_with("connect.") || name.starts_with("capture.");
        found.extend(names.filter(|name| !is_tried_elsewhere(name)).map(str::to_owned));
    }
    assert_eq!(BTreeSet::from_iter(found.iter().map(String::as_str)), BTreeSet::from_iter(tried));
}

#[test]
fn a_failed_erasure_is_never_reported_as_done() {
    let home = filled();
    let shown = answers(&home).remove(0);
    let points = [&APPENDING[..], &SEALING[3..5], &ERASING].concat();
    with_each_failure(&home, &points, &["forget", "--containing", "vvkzpq", "--yes"], |failure| {
        if !home.run(&["forget", "--containing", "vvkzpq"]).stdout.contains("holds nothing of it") {
            assert!(
                home.run(&["forget", "--containing", "vvkzpq", "--yes"]).ok().contains("Erased 1 record")
            );
        }
        assert_gone(&home, "vvkzpq");
        assert_eq!(home.run(&["show", "main", "--json"]).ok(), shown, "{failure}");
        assert_sound(&home);
    });
}

#[test]
fn a_failed_migration_never_leaves_the_old_hooks_with_the_new_format() {
    let home = released::opened();
    let program =
        home.write(home.data.join(format!("bin/summa{}", std::env::consts::EXE_SUFFIX)), "the old program");
    let state =
        || (fs::read_to_string(home.data.join("format")).unwrap(), program.metadata().unwrap().len() > 100);
    with_each_failure(&home, &MIGRATING, &["list"], |failure| {
        assert_ne!(state(), ("2\n".into(), false), "{failure}");
        assert_sound(&home);
        assert_eq!(state(), ("2\n".into(), true), "{failure}");
    });
}
