//! An archive and a bundle of format 1, which every later version must read. Never write them again.
//!
//! The archive holds `session.jsonl`, a saved note, and [`every_kind`]. The bundle was exported then. After that
//! one reply and the note were forgotten, the log was sealed, and one more note went into the active segment.

use std::path::PathBuf;

use summa::log::Scanned;
use summa::model::*;

use super::copy_folder;
use crate::erasure::traces::{assert_gone, assert_sound, log};
use crate::harness::Home;

fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/summa/durability/archive-1", name].iter().collect()
}

pub fn opened() -> Home {
    let home = Home::new();
    copy_folder(&fixture("data"), &home.data);
    home
}

/// Every variant of format 1, with a different value in each field.
fn every_kind() -> Vec<Meta> {
    let (conversation, other) = (ConversationId(11), ConversationId(12));
    let place = |record| RowPlace { conversation, record, source_key: Key(13) };
    let document = |origin| Document { project: "project".into(), label: "label".into(), chars: 2, origin };
    let task = |status| Task { id: "id".into(), subject: "subject".into(), status };
    let statuses = [TaskStatus::Pending, TaskStatus::InProgress, TaskStatus::Done, TaskStatus::Dropped];
    let (project, host, tool) = (|| "project".to_owned(), || "pi".to_owned(), || "tool".to_owned());
    let opened = Opened {
        conversation,
        host: host(),
        session: "session".into(),
        subagent: Some("subagent".into()),
        parent: Some(other),
        project: project(),
        folder: "folder".into(),
    };
    let usages = [
        UsageKind::Shortened { host_chars: 21, shown_chars: 20 },
        UsageKind::ReadBack { chars: 22 },
        UsageKind::Writer { requests: 23, input_tokens: 24, output_tokens: 25 },
    ];
    let events = [
        SessionEvent::FileEdited("edited".into()),
        SessionEvent::FileCreated("created".into()),
        SessionEvent::Tasks(statuses.map(Some).map(task).into()),
        SessionEvent::Task(task(None)),
        SessionEvent::Error { command: "command".into(), line: "line".into() },
    ];
    let origins = [
        Origin::Output {
            host: Some(host()),
            tool: tool(),
            conversation: Some(conversation),
            call: Some(Key(14)),
            shortened: true,
        },
        Origin::File {
            path: "path".into(),
            bytes: 15,
            modified: Time(16),
            folder_label: Some("folder".into()),
        },
    ];
    let mut kinds = vec![
        Meta::Fact(Fact::Opened(opened)),
        Meta::Row(Row { place: place(1), host: host(), unterminated: true, keys: None }),
        Meta::Stub(Stub::ErasedRow(place(2))),
        Meta::Stub(Stub::SkippedRow(place(3))),
        Meta::Stub(Stub::Erased),
        Meta::Stub(Stub::Dropped(document(Origin::Text), DropReason::Expired)),
        Meta::Summary(Summary {
            conversation,
            level: 0,
            from: 1,
            to: 3,
            writer: "api".into(),
            model: Some("model".into()),
        }),
        Meta::Fact(Fact::Renamed { conversation, title: "title".into(), by_host: true }),
        Meta::Fact(Fact::Continued { conversation, from: other }),
        Meta::Tombstone(Tombstone {
            erasure: Erasure::Drop(DropReason::Replaced),
            numbers: vec![(DocId(1), DocId(2))],
            blocked: vec![Key(17)],
        }),
        Meta::ErasureDone(DocId(3)),
    ];
    kinds.extend(origins.map(document).map(Meta::Document));
    kinds.extend(events.map(|event| Meta::Fact(Fact::Event { conversation, record: 3, event })));
    kinds.extend(usages.map(|kind| {
        Meta::Fact(Fact::Usage(Usage {
            project: project(),
            conversation: Some(conversation),
            host: host(),
            tool: tool(),
            kind,
        }))
    }));
    kinds
}

#[test]
fn every_kind_of_record_reads_as_it_was_written() {
    let home = opened();
    let reader = log(&home).reader().unwrap();
    let stored = reader.scan(DocId(6)).map(|scanned| match scanned.unwrap() {
        Scanned::Record(record) => record.meta,
        Scanned::Damage(damage) => panic!("{damage:?}"),
    });
    assert_eq!(stored.take(every_kind().len()).collect::<Vec<_>>(), every_kind());
}

#[test]
fn the_archive_answers_and_its_erasures_hold() {
    let home = opened();
    assert_sound(&home);
    let hit = |query| home.json(&["search", query, "--all-projects"])["hits"][0].clone();
    assert_eq!((&hit("linker")["doc_id"], &hit("linker")["record"]), (&5.into(), &4.into()));
    assert_eq!(hit("active")["text"], "A note in the active segment.");
    let end = log(&home).head().unwrap();
    for source in ["session.jsonl", "backup.summa"] {
        home.run(&["import", fixture(source).to_str().unwrap()]).ok();
    }
    assert_eq!(log(&home).head().unwrap(), end);
    assert_gone(&home, "forgotten");
}

/// `archive-1-secrets` holds its `session.jsonl` as the first release masked it, which missed most of these kinds.
#[test]
fn rows_that_are_masked_differently_now_are_not_stored_again() {
    const SECRET: &str = "Rk4pW8zNq2Yv6HcJ";
    let (old, new, session) = (Home::new(), Home::new(), fixture("../archive-1-secrets/session.jsonl"));
    copy_folder(&fixture("../archive-1-secrets/data"), &old.data);
    let import = |home: &Home| home.json(&["import", session.to_str().unwrap()])["records"].clone();
    let stored = |home: &Home| home.run(&["export", "old", "--format", "raw"]).ok();
    let before = stored(&old);
    assert_eq!((import(&old), import(&new)), (0.into(), 24.into()));
    assert_eq!((stored(&old), log(&old).head().unwrap().last), (before.clone(), DocId(25)));
    assert_eq!(before.lines().filter(|row| row.contains(SECRET)).count(), 12);
    assert!(!stored(&new).contains(SECRET) && stored(&new).contains("^5.0.2") && !before.contains("^5.0.2"));
}

#[test]
fn the_bundle_imports() {
    let home = Home::new();
    assert_eq!(home.json(&["import", fixture("backup.summa").to_str().unwrap()])["records"], 9);
    let transcript = std::fs::read_to_string(fixture("session.jsonl")).unwrap();
    assert_eq!(home.run(&["export", "old", "--format", "raw"]).ok(), transcript);
}

/// A catalog of the current version is trusted, so a new layout under an old number would give wrong answers.
/// One of an older version must be rebuilt. `tools/pin-catalog` writes the files for the current version.
#[test]
fn the_catalogs_layout_changes_only_with_its_version() {
    for version in 1..=summa::projections::catalog::VERSION {
        let home = opened();
        let packed = std::fs::read(fixture(&format!("../catalog-{version}.redb.zst"))).unwrap();
        home.write(home.data.join("projections/catalog.redb"), zstd::decode_all(&packed[..]).unwrap());
        if version > 1 {
            let keys = std::fs::read(fixture(&format!("../catalog-{version}.keys"))).unwrap();
            home.write(home.data.join("projections/catalog.keys"), keys);
        }
        assert_sound(&home);
    }
}
