//! Checking every byte of the log.

use std::collections::HashSet;

use super::segment::{self, Segment};
use super::shared::SharedTexts;
use super::{DAMAGE_SIGN, Damage, Log, Progress, Result, Scanned};
use crate::model::DocId;

#[derive(Debug, Default)]
pub struct Checked {
    /// How many records are sound, stubs included.
    pub records: u64,
    pub lost: Vec<Damage>,
    /// The names of the files with damaged bytes, whether or not those cost a record.
    pub damaged_files: Vec<String>,
}

impl Log {
    /// Checks the hash of every frame, and that every number given out has its record.
    pub fn check(&self, progress: Progress) -> Result<Checked> {
        let reader = self.reader()?;
        let (mut checked, mut texts) = (Checked::default(), HashSet::new());
        for first in segment::list(&self.folder)?.into_iter().filter(|first| *first <= reader.state.segment) {
            let Some(mut segment) = Segment::open(&self.folder, first, Some(Vec::new()))? else { continue };
            let active = first == reader.state.segment && !segment.is_sealed();
            if active {
                segment.ignore_after(reader.state.end);
            }
            let (sound, closed) = segment.check()?;
            if !sound || !(closed || active) {
                checked.damaged_files.push(segment::name(first));
            }
            texts.extend(segment.shared_texts().iter().copied());
        }
        for scanned in reader.scan(DocId(0)) {
            match scanned? {
                Scanned::Record(record) => {
                    checked.records += 1;
                    progress(record.number.0, reader.state.last);
                }
                Scanned::Damage(damage) => checked.lost.push(damage),
            }
        }
        // Shared texts are checked only if records are lost, since a concurrent erasure may rightly have removed one.
        for id in texts.into_iter().filter(|_| !checked.lost.is_empty()) {
            if SharedTexts::new(&self.folder).read(id)?.is_none() {
                checked.damaged_files.push(id.file_name());
            }
        }
        if checked.lost.is_empty() {
            let _ = std::fs::remove_file(self.folder.join(DAMAGE_SIGN));
        }
        Ok(checked)
    }

    /// Whether records are known to be lost, or a segment is missing or cut short. It reads no record.
    pub fn may_have_losses(&self) -> Result<bool> {
        let mut next = 1;
        for first in segment::list(&self.folder)? {
            if first > next {
                return Ok(true);
            }
            next =
                next.max(Segment::open(&self.folder, first, None)?.map_or(0, |segment| segment.last() + 1));
        }
        Ok(self.has_met_damage())
    }

    /// Whether any reader has met a damaged record since the last check that found none.
    pub fn has_met_damage(&self) -> bool {
        self.folder.join(DAMAGE_SIGN).exists()
    }
}
