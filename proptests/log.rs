//! The log against a list of records, through appends, erasures, sealing and the files that crashes leave.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use summa::log::{Log, Prepared, Reader, Scanned, ranges};
use summa::model::{
    ConversationId, DocId, Document, DropReason, Erasure, Key, Meta, Origin, Record, Row, RowPlace, Stub,
    Time, Tombstone,
};
use tempfile::TempDir;

/// A row of this conversation, or else a document; and which of a few payloads it has.
type Item = (Option<u8>, u8);

#[derive(Clone, Debug)]
enum Step {
    Append(Vec<Item>),
    /// The writer dies with only so much of its frames written, and the head not at all.
    TornAppend(Vec<Item>, Index),
    Tombstone(Erasure, Vec<Index>),
    Maintain(Job),
    /// The process dies with only so many of its renames and removals done.
    TornMaintenance(Job, Index),
    LoseHead,
    OpenReader,
}

#[derive(Clone, Copy, Debug)]
enum Job {
    Seal,
    Compact,
    Erase,
}

fn step() -> impl Strategy<Value = Step> {
    let items = || vec((proptest::option::of(0..3u8), 0..12u8), 1..8);
    let erasure = prop_oneof![Just(Erasure::Forget), Just(Erasure::Drop(DropReason::Expired))];
    let job = || prop_oneof![Just(Job::Seal), Just(Job::Compact), Just(Job::Erase)];
    prop_oneof![
        5 => items().prop_map(Step::Append),
        2 => (items(), any::<Index>()).prop_map(|(items, cut)| Step::TornAppend(items, cut)),
        3 => (erasure, vec(any::<Index>(), 1..4)).prop_map(|(erasure, picks)| Step::Tombstone(erasure, picks)),
        3 => job().prop_map(Step::Maintain),
        3 => (job(), any::<Index>()).prop_map(|(job, cut)| Step::TornMaintenance(job, cut)),
        1 => Just(Step::LoseHead),
        1 => Just(Step::OpenReader),
    ]
}

struct World {
    folder: TempDir,
    log: Log,
    model: Vec<Record>,
    last_forget: DocId,
    unfinished: bool,
    /// An older reader, with the model of its time.
    reader: Option<(Reader, Vec<Record>)>,
}

impl World {
    fn new(segment_bytes: u64) -> Self {
        let folder = TempDir::new().unwrap();
        let log = Log::new(folder.path(), Duration::ZERO).with_segment_bytes(segment_bytes);
        Self { folder, log, model: Vec::new(), last_forget: DocId(0), unfinished: false, reader: None }
    }

    fn append(&mut self, records: Vec<(Meta, Vec<u8>)>) -> DocId {
        let (first, mut prepared) = (DocId(self.model.len() as u64 + 1), Vec::new());
        for (meta, payload) in records {
            let number = DocId(self.model.len() as u64 + 1);
            let time = Time(number.0 as i64);
            prepared.push(Prepared::new(time, &meta, &payload).unwrap());
            self.model.push(Record { number, time, meta, payload });
        }
        assert_eq!(self.log.append(&prepared).unwrap(), first);
        first
    }

    fn segments(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let paths = fs::read_dir(self.folder.path()).unwrap().map(|entry| entry.unwrap().path());
        let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == "seg"));
        paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    }

    /// Replaces the file rather than its bytes, which an open reader may still need.
    fn restore(&self, path: &PathBuf, bytes: &[u8]) {
        let _ = fs::remove_file(path);
        fs::write(path, bytes).unwrap();
    }

    fn torn_append(&mut self, items: &[Item], cut: Index) {
        let (before, acknowledged) = (self.segments(), self.model.len());
        let head = self.folder.path().join("head");
        let old_head = fs::read(&head).unwrap_or_default();
        self.append(items.iter().map(record).collect());
        let after = self.segments();
        let old_length = |path| before.get(path).map_or(0, Vec::len);
        let written: usize = after.iter().map(|(path, bytes)| bytes.len() - old_length(path)).sum();
        let mut left = Some(cut.index(written + 1));
        for (path, bytes) in &after {
            let Some(budget) = left else {
                fs::remove_file(path).unwrap();
                continue;
            };
            let length = bytes.len().min(old_length(path) + budget);
            fs::File::options().write(true).open(path).unwrap().set_len(length as u64).unwrap();
            left = budget.checked_sub(bytes.len() - old_length(path));
        }
        fs::write(head, old_head).unwrap();
        let survivors = self.log.head().unwrap().last.0 as usize;
        assert!((acknowledged..=self.model.len()).contains(&survivors));
        self.model.truncate(survivors);
    }

    fn tombstone(&mut self, erasure: Erasure, picks: &[Index]) {
        let count = self.model.len();
        let picked: Vec<usize> = picks.iter().filter(|_| count > 0).map(|pick| pick.index(count)).collect();
        for index in &picked {
            let record = &mut self.model[*index];
            let stub = match (erasure, &record.meta) {
                (Erasure::Forget, Meta::Row(row)) => Stub::ErasedRow(row.place),
                (Erasure::Forget, Meta::Document(_) | Meta::Stub(Stub::Dropped(..))) => Stub::Erased,
                (Erasure::Drop(reason), Meta::Document(document)) => Stub::Dropped(document.clone(), reason),
                _ => continue,
            };
            (record.meta, record.payload) = (Meta::Stub(stub), Vec::new());
        }
        let numbers = ranges(picked.iter().map(|index| DocId(*index as u64 + 1)));
        let tombstone = Tombstone { erasure, numbers, blocked: Vec::new() };
        let number = self.append(vec![(Meta::Tombstone(tombstone), Vec::new())]);
        self.unfinished = true;
        if erasure == Erasure::Forget {
            self.last_forget = number;
        }
    }

    fn run(&self, job: Job) -> Option<DocId> {
        let maintenance = self.log.maintenance(Duration::ZERO).unwrap().unwrap();
        match job {
            Job::Seal => maintenance.seal().map(|()| None),
            Job::Compact => maintenance.compact(&mut |_, _| true).map(|()| None),
            Job::Erase => maintenance.erase(),
        }
        .unwrap()
    }

    fn torn_maintenance(&mut self, job: Job, cut: Index) {
        let before = self.segments();
        self.run(job);
        let after = self.segments();
        for (path, bytes) in before.iter().skip(cut.index(before.len() + 1)) {
            if after.get(path) != Some(bytes) {
                self.restore(path, bytes);
            }
        }
        fs::write(self.folder.path().join("rewrite.tmp"), b"half a segment").unwrap();
    }

    fn take(&mut self, step: &Step) {
        match step {
            Step::Append(items) => drop(self.append(items.iter().map(record).collect())),
            Step::TornAppend(items, cut) => self.torn_append(items, *cut),
            Step::Tombstone(erasure, picks) => self.tombstone(*erasure, picks),
            Step::Maintain(job) => {
                if let Some(through) = self.run(*job) {
                    self.append(vec![(Meta::ErasureDone(through), Vec::new())]);
                    self.unfinished = false;
                }
                assert!(!self.folder.path().join("rewrite.tmp").exists());
            }
            Step::TornMaintenance(job, cut) => self.torn_maintenance(*job, *cut),
            Step::LoseHead => drop(fs::remove_file(self.folder.path().join("head"))),
            Step::OpenReader => self.reader = Some((self.log.reader().unwrap(), self.model.clone())),
        }
    }

    fn compare(&self) {
        let reader = self.log.reader().unwrap();
        let head = reader.head();
        assert_eq!((head.last_forget, head.erasure_unfinished), (self.last_forget, self.unfinished));
        assert_eq!(records(&reader), self.model);
    }

    /// No file holds a payload that only erased records had.
    fn assert_erased_bytes_are_gone(&self) {
        let files: Vec<u8> = self.segments().into_values().flatten().collect();
        let magic = memchr::memmem::find_iter(&files, b"\x28\xb5\x2f\xfd");
        let decode = |at| {
            let length = zstd::zstd_safe::find_frame_compressed_size(&files[at..]).ok()?;
            zstd::decode_all(&files[at..at + length]).ok()
        };
        let content: Vec<u8> = magic.filter_map(decode).flatten().collect();
        for payload in (0..12).map(payload).filter(|payload| !payload.is_empty()) {
            let stored = memchr::memmem::find(&content, &payload).is_some();
            assert_eq!(stored, self.model.iter().any(|record| record.payload == payload));
        }
    }
}

fn payload(which: u8) -> Vec<u8> {
    format!("<payload {which}>").repeat(usize::from(which) * 3).into_bytes()
}

fn record(&(conversation, which): &Item) -> (Meta, Vec<u8>) {
    let meta = match conversation {
        Some(id) => {
            let place = RowPlace {
                conversation: ConversationId(id.into()),
                record: 1,
                source_key: Key(which.into()),
            };
            Meta::Row(Row { place, host: "pi".into(), unterminated: false, keys: None })
        }
        None => Meta::Document(Document {
            project: "p".into(),
            label: "l".into(),
            chars: 0,
            origin: Origin::Text,
        }),
    };
    (meta, payload(which))
}

fn records(reader: &Reader) -> Vec<Record> {
    let sound = |scanned| match scanned {
        Scanned::Record(record) => record,
        Scanned::Damage(damage) => panic!("{damage:?}"),
    };
    reader.scan(DocId(0)).map(Result::unwrap).map(sound).collect()
}

proptest! {
    #![proptest_config(crate::seeded(48))]

    #[test]
    fn the_log_agrees_with_a_list(segment_bytes in 200..6000u64, steps in vec(step(), 1..40)) {
        let mut world = World::new(segment_bytes);
        for step in &steps {
            world.take(step);
            world.compare();
        }
        if let Some((reader, then)) = &world.reader {
            let read = records(reader);
            assert_eq!(read.len(), then.len());
            for (index, record) in read.iter().enumerate() {
                assert!(*record == then[index] || matches!(record.meta, Meta::Stub(_)), "{record:?}");
            }
        }
        for job in [Job::Erase, Job::Seal] {
            world.take(&Step::Maintain(job));
        }
        world.compare();
        world.assert_erased_bytes_are_gone();
        let checked = world.log.check(&mut |_, _| true).unwrap();
        assert!(checked.lost.is_empty() && checked.damaged_files.is_empty(), "{checked:?}");
    }
}
