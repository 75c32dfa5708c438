//! An archive and a bundle of format 2, which every later version must read. Never write them again.
//!
//! The archive holds one short conversation of each host, a long output that became a shared text, and `chat.jsonl`.
//! Of that, a queued prompt, a reply and the second use of a call id with its output were forgotten, one turn was
//! private, and one ran under `SUMMA_DISABLE`. All those rows hold [`UNWANTED`]. The conversation `closed` is still
//! private. The bundle was exported last.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::json;
use summa::log::Scanned;
use summa::model::*;
use summa::projections::identity::Identifier;
use summa::text::redact::Redactor;

use super::copy_folder;
use crate::erasure::traces::{assert_gone, assert_sound, log};
use crate::harness::Home;

const UNWANTED: &str = "zqxwvk";

fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/summa/durability/archive-2", name].iter().collect()
}

fn opened() -> Home {
    let home = Home::new();
    copy_folder(&fixture("data"), &home.data);
    home
}

fn transcript() -> String {
    std::fs::read_to_string(fixture("chat.jsonl")).unwrap()
}

fn rows_without(word: &str) -> String {
    transcript().split_inclusive('\n').filter(|row| !row.contains(word)).collect()
}

fn raw_chat(home: &Home) -> String {
    home.run(&["export", "chat", "--format", "raw"]).ok()
}

fn import_bundle(home: &Home) {
    home.run(&["import", "--yes", fixture("backup.summa").to_str().unwrap()]).ok();
}

fn records(home: &Home) -> Vec<Record> {
    let reader = log(home).reader().unwrap();
    let whole = |scanned| match scanned {
        Ok(Scanned::Record(record)) => record,
        _ => panic!("the archive is damaged"),
    };
    reader.scan(DocId(1)).map(whole).collect()
}

/// Reports a long output as Claude Code would, and says whether summa shortened it.
fn is_shortened(home: &Home, session: &str, output: &str) -> bool {
    let event = json!({
        "hook_event_name": "PostToolUse", "session_id": session, "cwd": "/projects/demo", "tool_name": "Bash",
        "tool_use_id": "call_0", "tool_input": {"command": "make"}, "tool_response": {"stdout": output.repeat(2000)},
    });
    !home.hook("claude-code", &event).is_null()
}

#[test]
fn the_archive_and_its_bundle_answer() {
    let (archive, restored) = (opened(), Home::new());
    assert!(archive.data.join("log/shared").exists());
    import_bundle(&restored);
    for home in [archive, restored] {
        assert_sound(&home);
        assert_eq!(raw_chat(&home), rows_without(UNWANTED));
        let long = home.json(&["search", "unending", "--all-projects"])["hits"][0]["doc_id"].to_string();
        assert!(home.run(&["read", &long, "--all"]).ok() == "an unending log\n".repeat(20_000));
    }
}

#[test]
fn nothing_is_stored_twice_and_nothing_unwanted_returns() {
    let home = opened();
    let end = log(&home).head().unwrap();
    import_bundle(&home);
    // A folder is imported, since naming the file would ask for the rows under `SUMMA_DISABLE`.
    home.write("transcripts/chat.jsonl", transcript());
    home.run(&["import", "transcripts"]).ok();
    assert_eq!(log(&home).head().unwrap(), end);

    home.write("transcripts/fork.jsonl", transcript().replace("\"chat\"", "\"fork\""));
    assert_ne!(home.json(&["import", "transcripts"])["records"], 0);
    assert!(!is_shortened(&home, "chat", "zqxwvk forgotten\n"));
    assert!(!is_shortened(&home, "closed", "zqxwvk private\n"));
    assert!(is_shortened(&home, "open", "any other output\n"));
    assert_gone(&home, UNWANTED);
}

#[test]
fn the_bundles_erasures_find_their_rows_in_another_archive() {
    let home = Home::new();
    home.run(&["import", fixture("chat.jsonl").to_str().unwrap()]).ok();
    import_bundle(&home);
    assert_eq!(raw_chat(&home), rows_without("forgotten"));
}

#[test]
fn every_hosts_rows_get_the_keys_that_were_stored() {
    let (mut identifiers, chat) =
        (HashMap::<_, Identifier>::new(), ConversationId::new("claude-code", "chat", None));
    for record in records(&opened()) {
        let Meta::Row(row) = record.meta else { continue };
        // The keys of its rows depend on rows that were erased.
        if row.place.conversation == chat {
            continue;
        }
        let identifier = identifiers.entry(row.host.clone()).or_default();
        let now = identifier.identify(&row.host, &Redactor::off().row_both_ways(&record.payload));
        let stored = row.keys.unwrap();
        assert_eq!(
            (now.source_key, now.keys.identity, now.keys.calls),
            (row.place.source_key, stored.identity, stored.calls),
            "{}",
            String::from_utf8_lossy(&record.payload)
        );
    }
    assert_eq!(identifiers.len(), 7, "format 2 began with seven formats");
}

#[test]
fn the_new_kinds_of_record_keep_their_bytes() {
    let conversation = ConversationId(1);
    let place = RowPlace { conversation, record: 2, source_key: Key(3) };
    let calls = vec![CallKey { id: Key(6), reuse: 7 }];
    let keys = Some(RowKeys { identity: Some(Key(4)), aliases: vec![Key(5)], calls });
    let fold = Fold { conversation, first_kept: 2, at: 3, tokens_before: 4, tokens_after: 5, by_host: true };
    let repository = ProjectLink::Repository { project: "p".into(), root: Key(2), remote: Some(Key(3)) };
    let moved = ProjectLink::Moved { from: "a".into(), to: "b".into() };
    let forgotten = Forgotten { conversation: Some(conversation), project: Key(2), keys: vec![Key(3)] };
    let withheld = |reason| Meta::Stub(Stub::WithheldRow(WithheldRow { place, reason, keys: vec![Key(4)] }));
    let bare = Row { place, host: "h".into(), unterminated: false, keys: Some(RowKeys::default()) };
    let pinned: [(Meta, &[u8]); 8] = [
        (
            Meta::Row(Row { place, host: "h".into(), unterminated: true, keys }),
            &[0, 1, 2, 3, 1, b'h', 2, 1, 1, 4, 1, 5, 1, 6, 7],
        ),
        (Meta::Fact(Fact::Folded(fold)), &[3, 5, 1, 2, 3, 4, 5, 1]),
        (Meta::Fact(Fact::Project(repository)), &[3, 6, 0, 1, b'p', 2, 1, 3]),
        (Meta::Fact(Fact::Project(moved)), &[3, 6, 1, 1, b'a', 1, b'b']),
        (Meta::Fact(Fact::Forgotten(forgotten)), &[3, 7, 1, 1, 2, 1, 3]),
        (Meta::Row(bare), &[0, 1, 2, 3, 1, b'h', 2, 0, 0, 0, 0]),
        (withheld(WithholdReason::Disabled), &[6, 4, 1, 2, 3, 0, 1, 4]),
        (withheld(WithholdReason::Private), &[6, 4, 1, 2, 3, 1, 1, 4]),
    ];
    for (meta, bytes) in pinned {
        assert_eq!(codec::decode(bytes), Some((meta, bytes.len())));
    }
}
