//! Replacing closed segments: to seal them, to merge small ones, and to carry out tombstones.
//!
//! A new segment is written beside the old, synced, and renamed over it. Appends go on meanwhile.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::time::Duration;

use super::mask::Mask;
use super::segment::{self, Cache, Segment};
use super::shared::SharedTexts;
use super::{Log, LogError, Progress, Reader, Result, SEGMENT_RECORDS, failpoint, seal};
use crate::model::{DocId, Meta};
use crate::platform::{Lock, private_file, remove_file, rename, sync, sync_dir};

const TEMPORARY: &str = "rewrite.tmp";
/// Room for a new segment's index, the blocklist and the done marker.
const SPARE_BYTES: u64 = 500_000;

/// The right to replace segments, which one process has at a time.
pub struct Maintenance<'a> {
    log: &'a Log,
    _lock: Lock,
}

/// Neighbouring closed segments that become one.
struct Run {
    firsts: Vec<u64>,
    last: u64,
    content_bytes: u64,
    needs_rewrite: bool,
    file_bytes: u64,
}

impl Log {
    /// Takes the maintenance lock. `None` if another process still holds it after `lock_wait`.
    pub fn maintenance(&self, lock_wait: Duration) -> Result<Option<Maintenance<'_>>> {
        let lock = match self.lock("maintenance.lock", lock_wait) {
            Err(error) if error.kind() == ErrorKind::TimedOut => return Ok(None),
            lock => lock?,
        };
        let maintenance = Maintenance { log: self, _lock: lock };
        maintenance.remove_temporary()?;
        Ok(Some(maintenance))
    }
}

impl Maintenance<'_> {
    /// Seals the segments that are full.
    pub fn seal(&self) -> Result<()> {
        self.rewrite_closed(&Mask::default(), false, &mut |_, _| true)
    }

    /// Seals everything, the active segment too, and rewrites damaged segments from what is left of them.
    pub fn compact(&self, progress: Progress) -> Result<()> {
        self.log.tail()?.roll()?;
        self.rewrite_closed(&Mask::default(), true, progress)
    }

    /// Leaves only stubs of the records that unfinished tombstones name.
    ///
    /// Returns the number for the done marker, which the caller appends once the projections are clean too.
    pub fn erase(&self) -> Result<Option<DocId>> {
        // The reader's files are closed at once, since Windows may refuse to replace an open one.
        let Reader { mask, state, .. } = self.log.reader()?;
        if !state.head().erasure_unfinished {
            return Ok(None);
        }
        // The tombstone must be durable first. Otherwise a power cut could keep the stubs and lose the tombstone, and
        // the projections would never learn of the erasure.
        self.log.sync()?;
        let mut tail = self.log.tail()?;
        if mask.order(tail.state.segment, tail.state.last).is_some() {
            tail.roll()?;
        }
        drop(tail);
        self.rewrite_closed(&mask, false, &mut |_, _| true)?;
        failpoint("erase.segments-replaced")?;
        self.remove_unused_texts()?;
        Ok(Some(DocId(state.last_tombstone)))
    }

    fn remove_unused_texts(&self) -> Result<()> {
        let (folder, mut used) = (&self.log.folder, HashSet::new());
        let texts = SharedTexts::new(folder);
        if !texts.exist() {
            return Ok(());
        }
        for first in segment::list(folder)? {
            used.extend(Segment::open(folder, first, None)?.iter().flat_map(Segment::shared_texts));
        }
        Ok(texts.keep_only(&used)?)
    }

    fn rewrite_closed(&self, mask: &Mask, mend: bool, progress: Progress) -> Result<()> {
        let active = self.log.tail()?.state.segment;
        let mut runs = self.runs(active, mask, mend)?;
        runs.retain(|run| run.needs_rewrite);
        // Each new segment replaces its run before the next is written, so the largest decides how much room is needed.
        let most_bytes = runs.iter().map(|run| run.file_bytes).max().unwrap_or_default();
        let megabytes = (most_bytes + SPARE_BYTES).div_ceil(1_000_000);
        for run in &runs {
            match self.rewrite(run, mask, megabytes).inspect_err(|_| drop(self.remove_temporary())) {
                // Such a segment stays readable as it is. Only an erasure cannot do without rewriting it.
                Err(LogError::Undecodable(_)) if mask.order(run.firsts[0], run.last).is_none() => {}
                outcome => outcome?,
            }
            if !progress(run.last, active - 1) {
                return Ok(());
            }
        }
        let mut tail = self.log.tail()?;
        if tail.state.segment == active {
            tail.set_seal_due(false)?;
        }
        Ok(())
    }

    fn runs(&self, active: u64, mask: &Mask, mend: bool) -> Result<Vec<Run>> {
        let folder = &self.log.folder;
        let mut firsts = segment::list(folder)?;
        firsts.retain(|first| *first < active);
        let (mut runs, mut held_through) = (Vec::<Run>::new(), 0);
        // Where a lost segment's records are forgotten, a new segment is written to hold their stubs.
        let mut first = 1;
        while first < active {
            let next =
                firsts.get(firsts.partition_point(|other| *other <= first)).map_or(active, |next| *next);
            let last = (next - 1).min(first + SEGMENT_RECORDS - 1);
            let segment = Segment::open(folder, first, None)?;
            let erasing = mask.order(first, last).is_some();
            if segment.is_none() && mask.order(first, next - 1).is_none() {
                first = next;
                continue;
            }
            let content_bytes = segment.as_ref().map_or(0, Segment::content_bytes);
            let needs_rewrite = match &segment {
                Some(segment) if segment.is_sealed() => erasing || (mend && !segment.check()?.0),
                _ => true,
            };
            let file_bytes = segment.as_ref().map_or(0, Segment::file_bytes);
            match runs.last_mut() {
                // The segment joins the previous run if an interrupted merge has already copied it there, or if both
                // fit in one segment.
                Some(run)
                    if run.last + 1 == first
                        && last - run.firsts[0] < SEGMENT_RECORDS
                        && (first <= held_through
                            || ((mend || needs_rewrite)
                                && run.content_bytes + content_bytes <= self.log.segment_bytes)) =>
                {
                    run.firsts.push(first);
                    run.last = last;
                    run.content_bytes += content_bytes;
                    run.needs_rewrite = true;
                    run.file_bytes += file_bytes;
                }
                _ => runs.push(Run { firsts: vec![first], last, content_bytes, needs_rewrite, file_bytes }),
            }
            held_through = held_through.max(segment.map_or(0, |segment| segment.last()));
            first = last + 1;
        }
        Ok(runs)
    }

    fn rewrite(&self, run: &Run, mask: &Mask, megabytes: u64) -> Result<()> {
        let (folder, first) = (&self.log.folder, run.firsts[0]);
        let mut segments = Vec::new();
        for first in &run.firsts {
            segments.extend(Segment::open(folder, *first, None)?);
        }
        let (mut records, mut split, mut cache) = (Vec::new(), Vec::new(), Cache::default());
        for number in first..=run.last {
            // After an interrupted merge two segments hold a record, and the earlier has the newer form of it.
            let mut copies =
                segments.iter_mut().filter_map(|segment| segment.get(number, &mut cache).transpose());
            let record = mask.apply(number, copies.next().transpose()?);
            for segment in segments.iter_mut().filter(|_| record.is_none()) {
                if segment.is_undecodable(number)? {
                    return Err(LogError::Undecodable(number));
                }
                // Its shared text is missing or damaged, and may yet be put back.
                if let Some(kept) = mask.apply(number, segment.get_split(number, &mut cache)?) {
                    if matches!(kept.meta, Meta::Stub(_)) { &mut records } else { &mut split }.push(kept);
                    break;
                }
            }
            records.extend(record);
        }
        let merged: Vec<u64> = segments.into_iter().map(|segment| segment.first).collect();
        drop(cache);

        let temporary = folder.join(TEMPORARY);
        let file = private_file().write(true).create_new(true).open(&temporary);
        let texts = SharedTexts::new(folder);
        let write =
            |file| seal::write(&file, &texts, first, run.last, records, split).and_then(|()| sync(&file));
        file.and_then(write).map_err(|cause| LogError::Rewrite { cause, megabytes })?;
        failpoint("seal.written")?;
        rename(&temporary, &segment::path(folder, first))?;
        failpoint("seal.renamed")?;
        sync_dir(folder)?;
        for other in merged.into_iter().filter(|other| *other != first) {
            remove_file(&segment::path(folder, other))?;
            failpoint("seal.merged-removed")?;
        }
        Ok(sync_dir(folder)?)
    }

    fn remove_temporary(&self) -> io::Result<()> {
        match fs::remove_file(self.log.folder.join(TEMPORARY)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }
}
