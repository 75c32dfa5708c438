use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use super::*;
use crate::model::{ConversationId, Erasure, Key, Meta, Row, RowPlace, Stub, Time, Tombstone};

fn new_log() -> (TempDir, Log) {
    let folder = TempDir::new().unwrap();
    let log = Log::new(&folder.path().join("log"), Duration::from_secs(60));
    (folder, log)
}

fn place(conversation: u64) -> RowPlace {
    RowPlace { conversation: ConversationId(conversation), record: 1, source_key: Key(7) }
}

fn row(conversation: u64, payload: &[u8]) -> Prepared {
    let meta = Meta::Row(Row {
        place: place(conversation),
        host: "some-host".into(),
        unterminated: false,
        keys: None,
    });
    Prepared::new(Time(1), &meta, payload).unwrap()
}

fn text(number: u64) -> Vec<u8> {
    format!("row {number}").into_bytes()
}

fn append_rows(log: &Log, count: u64) {
    let first = log.head().unwrap().last.0 + 1;
    let rows: Vec<_> = (first..first + count).map(|number| row(number % 3, &text(number))).collect();
    assert_eq!(log.append(&rows).unwrap(), DocId(first));
}

fn noise(seed: u64, bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut noise);
    noise
}

fn maintenance(log: &Log) -> Maintenance<'_> {
    log.maintenance(Duration::ZERO).unwrap().unwrap()
}

fn forget(log: &Log, from: u64, to: u64) -> DocId {
    let tombstone =
        Tombstone { erasure: Erasure::Forget, numbers: vec![(DocId(from), DocId(to))], blocked: vec![] };
    log.append(&[Prepared::new(Time(2), &Meta::Tombstone(tombstone), &[]).unwrap()]).unwrap()
}

fn segments(log: &Log) -> Vec<PathBuf> {
    segment::list(&log.folder).unwrap().into_iter().map(|first| segment::path(&log.folder, first)).collect()
}

fn lost(log: &Log) -> Vec<(u64, u64)> {
    log.check(&mut |_, _| true)
        .unwrap()
        .lost
        .iter()
        .map(|damage| (damage.numbers.0.0, damage.numbers.1.0))
        .collect()
}

fn assert_rows(reader: &Reader, numbers: impl IntoIterator<Item = u64>) {
    for number in numbers {
        assert_eq!(reader.get(DocId(number)).unwrap().unwrap().payload, text(number));
    }
}

#[test]
fn reading_an_empty_log_creates_nothing() {
    let (_folder, log) = new_log();
    assert_eq!(log.head().unwrap(), Head::default());
    assert!(log.reader().unwrap().get(DocId(1)).unwrap().is_none());
    assert_eq!(log.reader().unwrap().scan(DocId(0)).count(), 0);
    log.sync().unwrap();
    assert!(!log.folder.exists());
}

#[test]
fn a_reader_outlives_sealing_and_merging() {
    let (_folder, log) = new_log();
    append_rows(&log.clone().with_segment_bytes(200), 60);
    assert!(segments(&log).len() > 5 && log.head().unwrap().seal_due);
    let (started, idle) = (log.reader().unwrap(), log.reader().unwrap());
    assert_rows(&started, [1]);
    maintenance(&log).compact(&mut |_, _| true).unwrap();
    append_rows(&log, 1);
    assert!(segments(&log).len() == 2 && !log.head().unwrap().seal_due);
    assert_rows(&started, 1..=60);
    assert_rows(&idle, (1..=60).rev());
    assert!(idle.get(DocId(61)).unwrap().is_none());
}

#[test]
fn the_head_gives_each_offset_until_the_next_segment_takes_its_place() {
    let (_folder, log) = new_log();
    append_rows(&log, 600);
    let walked = segment::Segment::open(&log.folder, 1, None).unwrap().unwrap();
    let mut offsets = head::Offsets::open(&log.folder);
    let mut hinted = || (0..).map_while(|index| offsets.get(index)).collect::<Vec<_>>();
    assert_eq!(hinted(), walked.offsets());

    let reader = log.reader().unwrap();
    assert_rows(&reader, [600]);
    let log = log.with_segment_bytes(walked.content_bytes());
    log.append(&[row(0, &noise(1, 100)), row(0, &text(602)), row(0, &text(603))]).unwrap();
    assert_ne!(hinted(), walked.offsets());
    assert_rows(&reader, 1..=600);
}

#[test]
fn a_compaction_that_is_told_to_stop_leaves_the_rest_for_the_next() {
    let (_folder, log) = new_log();
    let log = log.with_segment_bytes(200);
    append_rows(&log, 60);
    let mut rewrites = [0, 0];
    for (count, goes_on) in rewrites.iter_mut().zip([false, true]) {
        let mut progress = |_, _| {
            *count += 1;
            goes_on
        };
        maintenance(&log).compact(&mut progress).unwrap();
        assert_eq!(log.head().unwrap().seal_due, !goes_on);
        assert_rows(&log.reader().unwrap(), 1..=60);
    }
    assert!(rewrites[0] == 1 && rewrites[1] > 1, "{rewrites:?}");
}

#[test]
fn a_tail_cut_anywhere_never_frees_a_number() {
    let (_folder, log) = new_log();
    append_rows(&log, 3);
    for length in 0..fs::metadata(&segments(&log)[0]).unwrap().len() {
        let (_folder, log) = new_log();
        append_rows(&log, 3);
        fs::File::options().write(true).open(&segments(&log)[0]).unwrap().set_len(length).unwrap();
        assert_eq!(log.head().unwrap().last, DocId(3));
        fs::remove_file(head::path(&log.folder)).unwrap();
        assert_eq!(log.append(&[row(0, &text(4))]).unwrap(), DocId(4));
        let [(first_lost, 3)] = lost(&log)[..] else { panic!("{:?}", lost(&log)) };
        assert_rows(&log.reader().unwrap(), (1..first_lost).chain([4]));
    }
}

#[test]
fn a_flipped_byte_anywhere_is_reported_and_never_read() {
    let (_folder, log) = new_log();
    append_rows(&log, 3);
    maintenance(&log).compact(&mut |_, _| true).unwrap();
    append_rows(&log, 3);
    for path in segments(&log) {
        let sound = fs::read(&path).unwrap();
        for index in 0..sound.len() {
            let mut bytes = sound.clone();
            bytes[index] ^= 0x10;
            fs::write(&path, bytes).unwrap();
            let checked = log.check(&mut |_, _| true).unwrap();
            assert!(checked.damaged_files.len() == 1 && checked.records >= 3, "{index}: {checked:?}");
            let reader = log.reader().unwrap();
            assert_rows(&reader, (1..=6).filter(|number| reader.get(DocId(*number)).is_ok()));
        }
        fs::write(&path, sound).unwrap();
    }
}

#[test]
fn a_damaged_block_costs_only_its_records() {
    let (_folder, log) = new_log();
    log.append(&[1, 2, 3].map(|seed| row(seed, &noise(seed, 200_000)))).unwrap();
    maintenance(&log).compact(&mut |_, _| true).unwrap();
    let mut bytes = fs::read(&segments(&log)[0]).unwrap();
    bytes[300_000] ^= 1;
    bytes.pop();
    fs::write(&segments(&log)[0], bytes).unwrap();
    assert_eq!(lost(&log), [(2, 2)]);
    maintenance(&log).compact(&mut |_, _| true).unwrap();
    assert_eq!(lost(&log), [(2, 2)]);
    forget(&log, 2, 2);
    maintenance(&log).erase().unwrap();
    let checked = log.check(&mut |_, _| true).unwrap();
    assert!(checked.lost.is_empty() && checked.damaged_files.is_empty());
}

#[test]
fn equal_payloads_are_stored_once_and_outlive_each_other() {
    let (_folder, log) = new_log();
    let payload = noise(0, 300_000);
    log.append(&[1, 2, 3].map(|conversation| row(conversation, &payload))).unwrap();
    forget(&log, 1, 1);
    maintenance(&log).erase().unwrap();
    assert!(fs::metadata(&segments(&log)[0]).unwrap().len() < 301_000);
    assert_eq!(log.reader().unwrap().get(DocId(3)).unwrap().unwrap().payload, payload);
}

#[test]
fn a_tombstone_hides_at_once_even_without_the_head() {
    let (_folder, log) = new_log();
    append_rows(&log, 3);
    let tombstone = forget(&log, 2, 2);
    fs::remove_file(head::path(&log.folder)).unwrap();
    let reader = log.reader().unwrap();
    assert!(reader.head().erasure_unfinished && reader.head().last_forget == tombstone);
    assert_eq!(reader.get(DocId(2)).unwrap().unwrap().meta, Meta::Stub(Stub::ErasedRow(place(2))));
    assert_rows(&reader, [1, 3]);
}

#[test]
fn a_missing_segment_is_one_run_of_damage_that_can_be_forgotten() {
    let (_folder, log) = new_log();
    append_rows(&log, 5);
    maintenance(&log).compact(&mut |_, _| true).unwrap();
    append_rows(&log, 1);
    fs::remove_file(&segments(&log)[0]).unwrap();
    assert_eq!(lost(&log), [(1, 5)]);
    forget(&log, 1, 5);
    let through = maintenance(&log).erase().unwrap().unwrap();
    log.append(&[Prepared::new(Time(3), &Meta::ErasureDone(through), &[]).unwrap()]).unwrap();
    assert_eq!(lost(&log), []);
}

#[test]
fn a_segment_with_an_index_takes_no_appends() {
    let (folder, log) = new_log();
    append_rows(&log, 1);
    let mut index = Vec::new();
    seal::write(&mut index, &super::shared::SharedTexts::new(folder.path()), 1, 1, Vec::new(), Vec::new())
        .unwrap();
    index.pop();
    fs::write(&segments(&log)[0], index).unwrap();
    fs::remove_file(head::path(&log.folder)).unwrap();
    append_rows(&log, 1);
    maintenance(&log).compact(&mut |_, _| true).unwrap();
    assert_rows(&log.reader().unwrap(), [2]);
}

#[test]
fn writers_at_once_get_each_number_once() {
    let (_folder, log) = new_log();
    let log = log.with_segment_bytes(500);
    let mut numbers: Vec<u64> = std::thread::scope(|scope| {
        let write = || (0..25).map(|_| log.append(&[row(0, b"x")]).unwrap().0).collect::<Vec<_>>();
        [(); 8].map(|()| scope.spawn(write)).into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    numbers.sort_unstable();
    assert_eq!(numbers, (1..=200).collect::<Vec<_>>());
    assert_eq!(log.check(&mut |_, _| true).unwrap().records, 200);
}

#[test]
fn a_payload_over_the_limit_is_refused() {
    let refused = Prepared::new(Time(0), &Meta::Stub(Stub::Erased), &vec![0; MAX_PAYLOAD_BYTES + 1]);
    assert!(matches!(refused, Err(LogError::TooLarge(_))));
}

#[test]
fn sealing_keeps_a_record_that_it_cannot_decode() {
    let scratch = tempfile::tempdir().unwrap();
    let log = Log::new(scratch.path(), Duration::ZERO);
    let mut bytes = Vec::new();
    frame::Frame::new(frame::Class::Record, &[1, 0, 0, 200], 1).unwrap().write(1, 0, &mut bytes).unwrap();
    std::fs::write(segment::path(scratch.path(), 1), &bytes).unwrap();
    log.maintenance(Duration::ZERO).unwrap().unwrap().compact(&mut |_, _| true).unwrap();
    assert!(log.head().unwrap().active_from > DocId(1));
    assert!(std::fs::read(segment::path(scratch.path(), 1)).unwrap().starts_with(&bytes));
}
