//! Checking every byte of the log.

use std::collections::HashSet;

use super::head::{Offsets, State};
use super::segment::{self, Segment};
use super::shared::{SharedTexts, TextId};
use super::{DAMAGE_SIGN, Damage, Log, Progress, Reader, Result, Scanned};
use crate::model::DocId;
use crate::platform::side_by_side;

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
        let state = reader.state;
        // Both passes decompress the whole log, so they run at the same time.
        let (files, records) = side_by_side(|| self.check_files(state), || check_records(&reader, progress));
        let (damaged_files, texts) = files?;
        let mut checked = Checked { damaged_files, ..records? };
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

    /// The names of the damaged segments, and the shared texts that any segment uses.
    fn check_files(&self, state: State) -> Result<(Vec<String>, HashSet<TextId>)> {
        let (mut damaged, mut texts) = (Vec::new(), HashSet::new());
        for first in segment::list(&self.folder)?.into_iter().filter(|first| *first <= state.segment) {
            let Some(mut segment) = Segment::open(&self.folder, first, Some(Offsets::default()))? else {
                continue;
            };
            let active = first == state.segment && !segment.is_sealed();
            if active {
                segment.ignore_after(state.end);
            }
            let (sound, closed) = segment.check()?;
            if !sound || !(closed || active) {
                damaged.push(segment::name(first));
            }
            texts.extend(segment.shared_texts().iter().copied());
        }
        Ok((damaged, texts))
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

fn check_records(reader: &Reader, progress: Progress) -> Result<Checked> {
    let mut checked = Checked::default();
    for scanned in reader.scan(DocId(0)) {
        match scanned? {
            Scanned::Record(record) => {
                checked.records += 1;
                progress(record.number.0, reader.state.last);
            }
            Scanned::Damage(damage) => checked.lost.push(damage),
        }
    }
    Ok(checked)
}
