//! The catalog and the search index against a map of documents, through forgetting, upkeep and lost files.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use summa::archive::Archive;
use summa::archive::erase::Target;
use summa::config::DataFolder;
use summa::log::{Log, Prepared};
use summa::model::{DocId, Document, Erasure, Meta, Origin, Time, Tombstone};
use summa::projections::search::Filter;

#[derive(Clone, Debug)]
enum Step {
    /// With one of a few words, which is also its label.
    Save(u8),
    ForgetDoc(Index),
    ForgetLabel(u8),
    ForgetContaining(u8),
    /// The eraser dies right after its tombstone.
    TornForget(Index),
    Compact,
    Rebuild,
    Lose(&'static str),
}

fn step() -> impl Strategy<Value = Step> {
    let files =
        ["log/head", "projections/catalog.redb", "projections/catalog.stamp", "projections/search/meta.json"];
    prop_oneof![
        8 => (0..5u8).prop_map(Step::Save),
        1 => any::<Index>().prop_map(Step::ForgetDoc),
        1 => (0..5u8).prop_map(Step::ForgetLabel),
        1 => (0..5u8).prop_map(Step::ForgetContaining),
        1 => any::<Index>().prop_map(Step::TornForget),
        1 => Just(Step::Compact),
        1 => Just(Step::Rebuild),
        2 => proptest::sample::select(files.to_vec()).prop_map(Step::Lose),
    ]
}

fn word(which: u8) -> String {
    format!("zq{which}x")
}

struct World {
    archive: Archive,
    log: Log,
    model: BTreeMap<DocId, u8>,
}

impl World {
    fn append(&self, meta: &Meta, payload: &str) -> DocId {
        self.log.append(&[Prepared::new(Time::now(), meta, payload.as_bytes()).unwrap()]).unwrap()
    }

    fn remove(&mut self, pick: &Index) -> Option<DocId> {
        let number = *self.model.keys().nth(pick.index(self.model.len().max(1)))?;
        self.model.remove(&number).map(|_| number)
    }

    fn forget_word(&mut self, which: u8, target: &Target) {
        let before = self.model.len();
        self.model.retain(|_, held| *held != which);
        let erased = self.archive.forget(target).map_or(0, |plan| plan.documents);
        assert_eq!(erased as usize, before - self.model.len());
    }

    fn take(&mut self, step: &Step) {
        match step {
            Step::Save(which) => {
                let document =
                    Document { project: "p".into(), label: word(*which), chars: 4, origin: Origin::Text };
                let number = self.append(&Meta::Document(document), &word(*which));
                assert!(self.model.insert(number, *which).is_none());
            }
            Step::ForgetDoc(pick) => {
                if let Some(number) = self.remove(pick) {
                    self.archive.forget(&Target::Doc(number)).unwrap();
                }
            }
            Step::ForgetLabel(which) => {
                self.forget_word(*which, &Target::Label { project: "p".into(), label: word(*which) })
            }
            Step::ForgetContaining(which) => self.forget_word(*which, &Target::Containing(word(*which))),
            Step::TornForget(pick) => {
                if let Some(number) = self.remove(pick) {
                    let tombstone = Tombstone {
                        erasure: Erasure::Forget,
                        numbers: vec![(number, number)],
                        blocked: vec![],
                    };
                    self.append(&Meta::Tombstone(tombstone), "");
                }
            }
            Step::Compact => drop(self.archive.compact().unwrap()),
            Step::Rebuild => drop(self.archive.rebuild().unwrap()),
            Step::Lose(file) => drop(fs::remove_file(self.archive.folder.root().join(file))),
        }
    }

    fn compare(&self) {
        self.archive.search_index().update().unwrap();
        let snapshot = self.archive.snapshot().unwrap();
        let text = |number| snapshot.view_of(number).unwrap().unwrap().text;
        let listed: Vec<_> = snapshot
            .catalog
            .documents()
            .unwrap()
            .iter()
            .map(|entry| (entry.doc_id, text(entry.doc_id)))
            .collect();
        assert_eq!(
            listed,
            self.model.iter().map(|(number, which)| (*number, word(*which))).collect::<Vec<_>>()
        );
        let index = self.archive.search_index().index.reader().unwrap();
        assert_eq!(
            index.records(&Filter::default()).unwrap(),
            self.model.keys().rev().copied().collect::<Vec<_>>()
        );
        if !snapshot.log.head().erasure_unfinished {
            assert_eq!(
                index
                    .terms_from("zq", 100)
                    .unwrap()
                    .into_iter()
                    .filter(|term| term.len() == 4)
                    .collect::<Vec<_>>(),
                self.words()
            );
        }
    }

    fn words(&self) -> Vec<String> {
        (0..5).filter(|which| self.model.values().any(|held| held == which)).map(word).collect()
    }
}

proptest! {
    #![proptest_config(crate::seeded(10))]

    #[test]
    fn the_projections_agree_with_a_map(rounds in vec(vec(step(), 1..6), 1..6)) {
        let scratch = tempfile::tempdir().unwrap();
        let archive = Archive::open_at(DataFolder::at(scratch.path())).unwrap();
        let log = Log::new(&archive.folder.log(), Duration::ZERO).with_segment_bytes(100);
        let mut world = World { archive, log, model: BTreeMap::new() };
        for round in &rounds {
            round.iter().for_each(|step| world.take(step));
            world.compare();
        }
        let verified = world.archive.verify().unwrap();
        assert!(verified.ok && verified.repaired.is_empty(), "{verified:?}");
        world.compare();
    }
}
