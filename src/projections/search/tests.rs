use std::fs;
use std::time::Duration;

use super::rank::Ranking;
use super::*;
use crate::text::analyser::Analyser;
use crate::text::analyser::query::Query;

struct Fixture {
    index: SearchIndex,
    _folder: tempfile::TempDir,
}

impl Fixture {
    /// One conversation with a turn for each text, committed in batches.
    fn new(texts: &[impl AsRef<str>], batch: usize) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let index = SearchIndex::new(&folder.path().join("search"), &folder.path().join("search.lock"));
        let mut writer = index.writer(Duration::ZERO).unwrap();
        for (text, number) in texts.iter().zip(1..) {
            let entry = Searchable {
                doc_id: DocId(number.into()),
                conversation: Some(ConversationId(7)),
                record: Some(number),
                parts: vec![Piece { kind: Kind::User, offset: 0, text: text.as_ref() }],
                ..Searchable::default()
            };
            writer.add(&entry).unwrap();
            if (number as usize).is_multiple_of(batch) || number as usize == texts.len() {
                writer.commit(Anchor { number: entry.doc_id, time: None }).unwrap();
            }
        }
        drop(writer);
        Self { index, _folder: folder }
    }

    fn rank(&self, query: &str) -> Result<Ranking> {
        let analyser = &mut Analyser::default();
        self.index.reader()?.rank(&Query::parse(query, analyser), &Filter::default(), 50, analyser)
    }

    fn numbers(&self, query: &str) -> Vec<u64> {
        self.rank(query).unwrap().passages.iter().map(|passage| passage.doc_id.0).collect()
    }
}

#[test]
fn scores_and_order_do_not_depend_on_batching() {
    let texts: Vec<_> =
        (0..24).map(|n| format!("note {n} on {} and {}", ["tea", "rice", "salt"][n % 3], n % 2)).collect();
    let whole = Fixture::new(&texts, 100).rank("tea salt 1").unwrap().passages;
    assert_eq!(whole.len(), 20);
    assert_eq!(Fixture::new(&texts, 3).rank("tea salt 1").unwrap().passages, whole);
}

#[test]
fn the_best_passages_are_found_anywhere_among_many_that_match() {
    let best = [16_386, 16_385, 16_384, 1];
    let text = |n| {
        if best.contains(&n) { format!("tea rice n{n}") } else { format!("tea n{n} {}", "x ".repeat(n % 40)) }
    };
    let mut found = Fixture::new(&Vec::from_iter((1..=16_400).map(text)), 9_000).numbers("tea rice");
    found.truncate(best.len());
    found.sort_by(|a, b| b.cmp(a));
    assert_eq!(found, best.map(|n| n as u64));
}

#[test]
fn an_answer_is_found_by_its_question() {
    let fixture =
        Fixture::new(&["Hello", "Nice weather", "Where was the wedding?", "In Lisbon", "Lovely", "Bye"], 2);
    assert_eq!(fixture.numbers("where did they hold the wedding"), [3, 4, 2]);
    assert_eq!(fixture.numbers("wedding"), [3]);
}

#[test]
fn typos_and_short_hashes_are_resolved() {
    let fixture = Fixture::new(
        &["we received the kubernetes manifest", "at ad2d13474e6b9250b23a3323ea6997603f2e9ef5"],
        9,
    );
    for (typed, used) in [("recieved", "received"), ("manifst", "manifest"), ("kubarnetis", "kubernet")] {
        assert_eq!(
            fixture.rank(typed).unwrap().corrections,
            [Correction { typed: typed.into(), used: used.into() }]
        );
    }
    assert_eq!(fixture.numbers("ad2d134")[0], 2);
    assert_eq!(fixture.numbers("ad2d135"), [0; 0]);
}

#[test]
fn a_scrub_takes_deleted_terms_off_the_disk() {
    let fixture = Fixture::new(&["keep this", "zanzibar secret", "keep that", "zanzibar alone"], 3);
    fs::write(fixture.index.folder.join("left-by-a-crash.term"), "zanzibar").unwrap();
    let mut writer = fixture.index.writer(Duration::ZERO).unwrap();
    writer.delete((DocId(2), DocId(2))).unwrap();
    writer.delete((DocId(4), DocId(9))).unwrap();
    writer.commit(Anchor { number: DocId(10), time: None }).unwrap();
    let before = fixture.rank("keep zanzibar").unwrap().passages;
    assert_eq!(fixture.numbers("zanzibar"), [0; 0]);
    assert_eq!(fixture.index.reader().unwrap().terms_from("zanz", 9).unwrap().len(), 1);
    writer.scrub().unwrap();
    let reader = fixture.index.reader().unwrap();
    assert_eq!((reader.terms_from("zanz", 9).unwrap().len(), reader.checkpoint()), (0, DocId(10)));
    assert_eq!(fixture.rank("keep zanzibar").unwrap().passages, before);
    let files = fs::read_dir(&fixture.index.folder).unwrap().map(|file| file.unwrap().path());
    assert_eq!(files.filter(|file| file.extension().is_some_and(|ending| ending == "term")).count(), 1);
}

#[test]
fn damage_to_any_file_is_noticed_or_harmless() {
    let fixture = Fixture::new(&["alpha beta", "beta gamma", "gamma delta"], 9);
    let sound = fixture.rank("beta gamma").unwrap().passages;
    for file in fs::read_dir(&fixture.index.folder).unwrap() {
        let path = file.unwrap().path();
        let bytes = fs::read(&path).unwrap();
        let flipped = (0..bytes.len()).step_by(bytes.len() / 12).map(|at| {
            let mut bytes = bytes.clone();
            bytes[at] ^= 0x10;
            bytes
        });
        for damaged in flipped.chain([Vec::new(), bytes[..bytes.len() / 2].to_vec()]) {
            fs::write(&path, damaged).unwrap();
            match fixture.rank("beta gamma") {
                Ok(ranking) => assert_eq!(ranking.passages, sound),
                Err(error) => assert!(matches!(error, IndexError::Damaged), "{path:?}: {error}"),
            }
            assert!(matches!(fixture.index.check(), Err(IndexError::Damaged)), "{path:?}");
        }
        fs::write(&path, bytes).unwrap();
    }
}

#[test]
fn a_merge_that_a_commit_left_is_made_later_and_changes_no_result() {
    let fixture = Fixture::new(&["tea one", "tea two", "tea three", "tea four"], 1);
    assert!(!fixture.index.is_merge_due());
    let mut writer = fixture.index.writer(Duration::ZERO).unwrap();
    let parts = vec![Piece { kind: Kind::User, offset: 0, text: "tea five" }];
    writer.add(&Searchable { doc_id: DocId(5), parts, ..Searchable::default() }).unwrap();
    writer.commit_unmerged(Anchor { number: DocId(5), time: None }).unwrap();
    drop(writer);
    let before = fixture.numbers("tea");
    assert!(fixture.index.is_merge_due() && before.len() == 5);

    fixture.index.writer(Duration::ZERO).unwrap().merge().unwrap();
    assert!(!fixture.index.is_merge_due());
    assert_eq!((fixture.numbers("tea"), fixture.index.reader().unwrap().checkpoint()), (before, DocId(5)));
}
