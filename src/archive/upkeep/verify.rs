//! Checking the log against its hashes, and each projection against the log.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::archive::Archive;
use crate::archive::error::ErrorKind;
use crate::config::DataFolder;
use crate::log::Log;
use crate::model::DocId;

#[derive(Debug, Default, Serialize)]
pub struct Verified {
    pub ok: bool,
    /// How many records are sound.
    pub records: u64,
    /// Each names what is damaged and what to do.
    pub problems: Vec<String>,
    /// What was wrong and has been put right.
    pub repaired: Vec<String>,
}

/// What to add to any answer while the log is known to be damaged, since an answer cannot show what it lacks.
pub fn damage_notice(folder: &DataFolder) -> Option<&'static str> {
    Log::new(&folder.log(), Duration::ZERO)
        .has_met_damage()
        .then_some("Some records in the archive are damaged, so answers may lack them; run `summa verify`.")
}

impl Archive {
    /// Rebuilds a projection that is wrong. It leaves damage to the log as it is, since a backup may undo that.
    pub fn verify(&self) -> Result<Verified> {
        // A log that was put back from a backup lacks rows which the live transcripts still have.
        self.collect_all();
        let last_at_start = self.log.head()?.last;
        let checked = self.log.check(&mut self.progress("Checking the log"))?;
        let mut verified = Verified { records: checked.records, ..Verified::default() };
        let next_step = match checked.lost.is_empty() {
            true => "no record is lost, and `summa compact` mends the file",
            false => {
                "restore it from a backup, or give up its lost records with `summa verify --accept-loss`"
            }
        };
        for name in &checked.damaged_files {
            verified
                .problems
                .push(format!("{} is damaged; {next_step}", self.folder.log().join(name).display()));
        }
        verified.problems.extend(checked.lost.iter().map(|damage| {
            format!(
                "{}; unless a backup has the segment, run `summa verify --accept-loss`",
                damage.description
            )
        }));
        // A projection that knows records which the log has lost differs from it for a good reason.
        if checked.lost.is_empty()
            && let Err(error) = self.verify_projections(&mut verified.repaired)
        {
            let next_step = match ErrorKind::of(&error) {
                ErrorKind::Busy => "try again",
                ErrorKind::Io => "check the disk's space, the folder's permissions and any limit on threads",
                _ => "run `summa rebuild`",
            };
            verified.problems.push(format!("the projections cannot be checked: {error:#}; {next_step}"));
        }
        // An erasure that another process has begun meanwhile is no fault.
        let head = self.log.head()?;
        if head.erasure_unfinished && head.unfinished_from <= last_at_start {
            verified
                .problems
                .push("an erasure is not finished, so its bytes may be on disk; run `summa compact`".into());
        }
        verified.ok = verified.problems.is_empty();
        Ok(verified)
    }

    fn verify_projections(&self, repaired: &mut Vec<String>) -> Result<()> {
        self.finish_any_erasure()?;
        let catalog = self.catalog_file();
        if !catalog.matches_log(self.lock_wait, &mut self.progress("Checking the catalog"))? {
            catalog.rebuild(self.lock_wait, &mut self.progress("Rebuilding the catalog"))?;
            repaired.push("the catalog did not match the log, and was rebuilt".into());
        }
        crate::platform::release_free_memory();
        if !self.search_index().matches_log()? {
            self.search_index().rebuild()?;
            repaired.push("the search index did not match the log, and was rebuilt".into());
        }
        Ok(())
    }

    /// Forgets the records that damage has made unreadable, mends their segments, and returns how many they were.
    pub fn accept_loss(&self) -> Result<u64> {
        let maintenance = self.maintenance()?;
        let checked = self.log.check(&mut self.progress("Checking the log"))?;
        let lost = checked.lost.iter().flat_map(|damage| damage.numbers.0.0..=damage.numbers.1.0);
        let numbers: Vec<DocId> = lost.map(DocId).collect();
        let count = numbers.len() as u64;
        self.order_forgetting(numbers, Vec::new(), Vec::new())?;
        // Live conversations then compare their rows with the log, and store the lost ones again.
        for (_, id) in self.live_sessions().into_iter().filter(|_| count > 0) {
            let mut session = self.session(id, self.lock_wait)?;
            if session.state.capture.cursor.take().is_some() {
                session.save()?;
            }
        }
        self.finish_erasure(&maintenance)?;
        if !checked.damaged_files.is_empty() {
            maintenance.compact(&mut self.progress("Sealing the log"))?;
        }
        Ok(count)
    }
}

#[test]
fn a_record_that_the_index_lacks_is_noticed_wherever_it_stands() {
    let scratch = tempfile::tempdir().unwrap();
    let archive = Archive::open_at(DataFolder::at(scratch.path())).unwrap();
    let save = |n| {
        let text = format!("note {n}");
        archive.append_document("project", &text, crate::model::Origin::Text, None, &text).unwrap()
    };
    let numbers: Vec<_> = (0..5).map(save).collect();
    for number in numbers {
        assert!(archive.verify().unwrap().repaired.is_empty());
        let mut writer = archive.search_index().index.writer(Duration::from_secs(5)).unwrap();
        writer.delete((number, number)).unwrap();
        writer.commit(archive.log.reader().unwrap().anchor(writer.checkpoint()).unwrap()).unwrap();
        drop(writer);
        let repaired = archive.verify().unwrap().repaired;
        assert_eq!(repaired, ["the search index did not match the log, and was rebuilt"], "{number:?}");
    }
}
