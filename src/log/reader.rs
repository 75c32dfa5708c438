//! Reading records by number and in order, while other processes append, seal and rewrite.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::head::{Offsets, State};
use super::mask::Mask;
use super::segment::{self, Cache, Segment};
use super::{DAMAGE_SIGN, Damage, Head, LogError, Result, Scanned};
use crate::model::{DocId, Meta, Record, Tombstone};
use crate::platform::private_file;

const MOST_OPEN_SEGMENTS: usize = 48;

/// The log as of one moment. Records that a tombstone names read as stubs, whether or not they are rewritten yet.
///
/// A record that is erased after that moment may read either way. Send and Sync.
pub struct Reader {
    pub(super) state: State,
    pub(super) mask: Mask,
    unfinished: Vec<(DocId, Tombstone)>,
    segments: Mutex<Segments>,
}

impl Reader {
    pub(super) fn open(folder: &Path, state: State) -> Result<Self> {
        let mut segments = Segments {
            folder: folder.to_owned(),
            active: state.segment,
            firsts: None,
            open: Vec::new(),
            cache: Cache::default(),
        };
        let unfinished = segments.tombstones(state.unfinished_from, state.last_tombstone)?;
        Ok(Self { state, mask: Mask::new(&unfinished), unfinished, segments: Mutex::new(segments) })
    }

    pub fn head(&self) -> Head {
        self.state.head()
    }

    /// The tombstones that have no done marker, with their own numbers.
    pub fn unfinished(&self) -> &[(DocId, Tombstone)] {
        &self.unfinished
    }

    /// The tombstones after this number, up to [`super::Head::last_forget`]. No other record is decompressed.
    pub fn forgettings_after(&self, number: DocId) -> Result<Vec<(DocId, Tombstone)>> {
        self.segments().tombstones(number.0 + 1, self.state.last_forget)
    }

    /// `None` for a number that was never used; an error for a damaged record.
    pub fn get(&self, number: DocId) -> Result<Option<Record>> {
        if !(1..=self.state.last).contains(&number.0) {
            return Ok(None);
        }
        match self.find(number.0)? {
            Some(record) => Ok(Some(record)),
            None => Err(LogError::Damaged(self.damage(number.0, number.0))),
        }
    }

    /// The records numbered above `after`, in order, in bounded memory. [`Reader::get`] may be called meanwhile.
    pub fn scan(&self, after: DocId) -> impl Iterator<Item = Result<Scanned>> + '_ {
        let mut done = after.0;
        std::iter::from_fn(move || {
            (done < self.state.last).then(|| {
                let scanned = self.scan_from(done + 1);
                done = match &scanned {
                    Ok(Scanned::Record(record)) => record.number.0,
                    Ok(Scanned::Damage(damage)) => damage.numbers.1.0,
                    Err(_) => self.state.last,
                };
                scanned
            })
        })
    }

    /// The record with this number, or the whole run of damage that starts there.
    fn scan_from(&self, number: u64) -> Result<Scanned> {
        if let Some(record) = self.find(number)? {
            return Ok(Scanned::Record(record));
        }
        let mut last = number;
        loop {
            let gap_end = self.segments().gap_end(last)?.min(self.state.last);
            if self.mask.order(last, gap_end).is_none() {
                last = gap_end;
            }
            if last == self.state.last || self.find(last + 1)?.is_some() {
                return Ok(Scanned::Damage(self.damage(number, last)));
            }
            last += 1;
        }
    }

    fn find(&self, number: u64) -> Result<Option<Record>> {
        let stored = self.segments().get(number)?;
        Ok(self.mask.apply(number, stored))
    }

    fn segments(&self) -> MutexGuard<'_, Segments> {
        self.segments.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn damage(&self, first: u64, last: u64) -> Damage {
        // A projection built from this log will not show that it lacks records, so a file records the damage.
        let _ = private_file().append(true).create(true).open(self.segments().folder.join(DAMAGE_SIGN));
        let description = if first == last {
            format!("doc_id {first} is damaged or missing in the log")
        } else {
            format!("doc_ids {first} to {last} are damaged or missing in the log")
        };
        Damage { description, numbers: (DocId(first), DocId(last)) }
    }
}

struct Segments {
    folder: PathBuf,
    active: u64,
    /// The first number of each segment. The folder is not listed until the active segment fails to serve a read.
    firsts: Option<Vec<u64>>,
    /// The open segments, from least to most recently used.
    open: Vec<Segment>,
    cache: Cache,
}

impl Segments {
    fn get(&mut self, number: u64) -> Result<Option<Record>> {
        let mut is_reopened = false;
        loop {
            if let Some((segment, cache)) = self.holding(number)? {
                if let Some(record) = segment.get(number, cache)? {
                    return Ok(Some(record));
                }
                // An erasure may have replaced the open segment, and removed a shared text that it used.
                if !segment.shared_texts().is_empty() && !std::mem::replace(&mut is_reopened, true) {
                    self.open.pop();
                    continue;
                }
            }
            if !self.list_again()? {
                return Ok(None);
            }
        }
    }

    /// Whether the segments have changed, as they do when another process merges small ones.
    fn list_again(&mut self) -> Result<bool> {
        let firsts = Some(segment::list(&self.folder)?);
        let changed = firsts != self.firsts;
        if changed {
            self.firsts = firsts;
            self.open.clear();
        }
        Ok(changed)
    }

    /// The first numbers of the segment where `number` belongs, and of the next one.
    fn bounds(&mut self, number: u64) -> Result<(Option<u64>, Option<u64>)> {
        if self.firsts.is_none() && number < self.active {
            self.firsts = Some(segment::list(&self.folder)?);
        }
        let Some(firsts) = &self.firsts else { return Ok((Some(self.active), None)) };
        let (before, after) = firsts.split_at(firsts.partition_point(|first| *first <= number));
        Ok((before.last().copied(), after.first().copied()))
    }

    fn holding(&mut self, number: u64) -> Result<Option<(&mut Segment, &mut Cache)>> {
        let Some(first) = self.bounds(number)?.0 else { return Ok(None) };
        if let Some(index) = self.open.iter().rposition(|segment| segment.first == first) {
            self.open[index..].rotate_left(1);
        } else {
            let offsets = (first == self.active).then(|| Offsets::open(&self.folder));
            let Some(segment) = Segment::open(&self.folder, first, offsets)? else { return Ok(None) };
            if self.open.len() == MOST_OPEN_SEGMENTS {
                self.open.remove(0);
            }
            self.open.push(segment);
        }
        Ok(self.open.last_mut().map(|segment| (segment, &mut self.cache)))
    }

    /// Given a missing record's number, the last number of the run that is certain to be missing with it.
    fn gap_end(&mut self, number: u64) -> Result<u64> {
        if let Some((segment, _)) = self.holding(number)? {
            segment.complete_index()?;
            if number <= segment.last() {
                return Ok(number);
            }
        }
        Ok(self.bounds(number)?.1.map_or(u64::MAX, |next| next - 1))
    }

    /// The tombstones numbered `from` to `to`, where `to` is itself a tombstone. Empty if `from` is 0.
    fn tombstones(&mut self, mut from: u64, to: u64) -> Result<Vec<(DocId, Tombstone)>> {
        let mut tombstones = Vec::new();
        while (1..=to).contains(&from) {
            // Reading a record first brings the list of segments up to date.
            self.get(from)?;
            let (marks, last) = match self.holding(from)? {
                Some(_) if from == to => (vec![from], from),
                Some((segment, _)) => (segment.marks(from)?, segment.last()),
                None => (Vec::new(), 0),
            };
            for number in marks.into_iter().filter(|number| *number <= to) {
                if let Some(Record { meta: Meta::Tombstone(tombstone), number, .. }) = self.get(number)? {
                    tombstones.push((number, tombstone));
                }
            }
            from = if last >= from { last } else { self.gap_end(from)? }.saturating_add(1);
        }
        Ok(tombstones)
    }
}
