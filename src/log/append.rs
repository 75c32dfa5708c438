//! Appending. Records are compressed and hashed before the lock is taken, and synced after it is released.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};

use super::block::{Block, Entry, Span};
use super::frame::{Class, Frame, MAX_CONTENT_BYTES};
use super::head::{self, Mark, State};
use super::{Log, LogError, Result, SEGMENT_RECORDS, failpoint, segment};
use crate::model::{DocId, MAX_PAYLOAD_BYTES, Meta, Time};
use crate::platform::{self, Lock, create_private_dir, private_file, sync_dir};

/// The zstd level. Sealing compresses everything again, so here speed counts most.
const LEVEL: i32 = -10;
/// The bytes by which an encoded entry may grow when sealing moves it into a block.
const ENTRY_SLACK: usize = 64;

/// Frames are gathered into writes of up to this many bytes. A larger frame is written without a copy.
const MOST_BUFFERED: u64 = 1 << 20;

/// A record that is hashed and compressed, and waits for its number.
pub struct Prepared {
    pub time: Time,
    frame: Frame,
    mark: Option<Mark>,
}

impl Prepared {
    /// Fails on a payload over [`MAX_PAYLOAD_BYTES`].
    pub fn new(time: Time, meta: &Meta, payload: &[u8]) -> Result<Self> {
        if payload.len() > MAX_PAYLOAD_BYTES {
            return Err(LogError::TooLarge(payload.len()));
        }
        let span = Span { frame: None, start: 0, bytes: payload.len() as u32 };
        let entries = Block::encode_entries(&[Entry { step: 0, time, meta: meta.clone(), payload: span }])?;
        let content_bytes = entries.len() + payload.len();
        if content_bytes + ENTRY_SLACK > MAX_CONTENT_BYTES {
            return Err(LogError::TooLarge(content_bytes));
        }
        let mark = Mark::of(meta);
        let class = if mark.is_some() { Class::Mark } else { Class::Record };
        Ok(Self { time, frame: Frame::of_two(class, entries, payload, LEVEL)?, mark })
    }
}

impl Log {
    /// Gives the records consecutive numbers and returns the first. Not durable before [`Log::sync`].
    ///
    /// A crash or an error may leave some of the first records stored without the rest.
    pub fn append(&self, records: &[Prepared]) -> Result<DocId> {
        Self::append_at(self.tail()?, records)
    }

    /// Like [`Log::append`], but appends nothing and returns `None` if the latest forget tombstone is no longer
    /// `last_forget`. The caller checked the records against the blocklist as of that tombstone.
    pub fn append_unless_overtaken(&self, last_forget: DocId, records: &[Prepared]) -> Result<Option<DocId>> {
        let tail = self.tail()?;
        (tail.state.last_forget == last_forget.0).then(|| Self::append_at(tail, records)).transpose()
    }

    fn append_at(mut tail: Tail, mut records: &[Prepared]) -> Result<DocId> {
        let first = DocId(tail.state.last + 1);
        while !records.is_empty() {
            if tail.is_full(&tail.state) {
                tail.roll()?;
            }
            records = &records[tail.write(records)?..];
        }
        Ok(first)
    }

    /// Makes durable all that any process had appended before this call.
    pub fn sync(&self) -> Result<()> {
        self.sync_with(platform::sync)
    }

    /// Like [`Log::sync`], but only promises that no later write survives a power cut without the appended records.
    /// That is enough for records that can be captured again.
    pub fn sync_in_order(&self) -> Result<()> {
        self.sync_with(platform::sync_in_order)
    }

    fn sync_with(&self, sync: fn(&File) -> io::Result<()>) -> Result<()> {
        failpoint("append.sync")?;
        // Every earlier segment was synced before its successor began.
        let state = State::load(&self.folder)?.map_or_else(|| self.state(), Ok)?;
        match private_file().append(true).open(segment::path(&self.folder, state.segment)) {
            Err(error) if error.kind() == ErrorKind::NotFound || is_read_only(&error) => Ok(()),
            file => Ok(sync(&file?)?),
        }
    }

    /// Takes one of the log's locks, and creates the folder if this is its first use.
    pub(super) fn lock(&self, name: &str, lock_wait: std::time::Duration) -> io::Result<Lock> {
        let path = self.folder.join(name);
        match Lock::take(&path, lock_wait) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                create_private_dir(&self.folder)?;
                self.folder.parent().filter(|parent| parent.is_dir()).map_or(Ok(()), sync_dir)?;
                Lock::take(&path, lock_wait)
            }
            result => result,
        }
    }

    pub(super) fn tail(&self) -> Result<Tail<'_>> {
        let lock = self.lock("append.lock", self.lock_wait)?;
        let head = private_file().read(true).write(true).create(true).open(head::path(&self.folder))?;
        let hint = State::read(&head)?;
        if let Some(state) = hint
            && let Ok(file) = private_file().append(true).open(segment::path(&self.folder, state.segment))
            && file.metadata()?.len() == state.end
        {
            return Ok(Tail { log: self, state, file, head, _lock: lock });
        }
        let (state, file) = self.recover(hint, &head)?;
        Ok(Tail { log: self, state, file, head, _lock: lock })
    }

    /// Starts the segment that follows `state.last`.
    pub(super) fn begin_segment(&self, state: &mut State) -> io::Result<File> {
        *state = State { segment: state.last + 1, end: 0, content_bytes: 0, ..*state };
        let file =
            private_file().append(true).create(true).open(segment::path(&self.folder, state.segment))?;
        sync_dir(&self.folder)?;
        Ok(file)
    }
}

pub fn is_read_only(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
}

/// Whether the disk, the user's quota or the limit on a file's size has no room.
pub fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge)
}

/// Whether the disk is full or read-only, as it is inside some hosts' sandboxes.
pub fn is_unwritable(error: &io::Error) -> bool {
    is_read_only(error) || is_full(error)
}

/// Appends the end frame to a segment of `length` bytes, and syncs it. The file is then longer than any earlier head
/// file says, so a stale head is noticed.
pub fn close_segment(mut file: &File, length: u64) -> io::Result<()> {
    Frame::end().write(0, length, &mut file)?;
    platform::sync(file)
}

/// The log's end, under the append lock.
pub struct Tail<'a> {
    log: &'a Log,
    pub state: State,
    file: File,
    head: File,
    _lock: Lock,
}

impl Tail<'_> {
    fn is_full(&self, state: &State) -> bool {
        state.content_bytes >= self.log.segment_bytes || state.last + 1 - state.segment >= SEGMENT_RECORDS
    }

    /// Closes the active segment, unless it is empty, and starts the next.
    pub fn roll(&mut self) -> io::Result<()> {
        if self.state.last < self.state.segment {
            return Ok(());
        }
        close_segment(&self.file, self.state.end)?;
        failpoint("roll.closed")?;
        self.file = self.log.begin_segment(&mut self.state)?;
        failpoint("roll.begun")?;
        self.set_seal_due(true)
    }

    pub fn set_seal_due(&mut self, due: bool) -> io::Result<()> {
        self.state.seal_due = due;
        self.state.write(&self.head)
    }

    /// Writes records until the segment is full, and returns how many.
    fn write(&mut self, records: &[Prepared]) -> io::Result<usize> {
        let (mut next, mut offsets) = (self.state, Vec::new());
        for record in records {
            offsets.push(next.end as u32);
            next.last += 1;
            next.end += record.frame.header.frame_bytes();
            next.content_bytes += u64::from(record.frame.header.content_bytes);
            if let Some(mark) = record.mark {
                next.note(next.last, mark);
            }
            if self.is_full(&next) {
                break;
            }
        }
        let write = || {
            failpoint("append.begin")?;
            let mut out =
                BufWriter::with_capacity(MOST_BUFFERED.min(next.end - self.state.end) as usize, &self.file);
            for ((record, number), offset) in records.iter().zip(self.state.last + 1..).zip(&offsets) {
                record.frame.write(number, (*offset).into(), &mut out)?;
            }
            out.flush()?;
            failpoint("append.frames-written")?;
            head::write_offsets(&self.head, self.state.last + 1 - self.state.segment, &offsets)?;
            failpoint("append.offsets-written")?;
            next.write(&self.head)
        };
        if let Err(error) = write() {
            // If this fails too, the next holder of the lock finds the mismatch and recovers.
            let _ = platform::truncate(&segment::path(&self.log.folder, self.state.segment), self.state.end);
            return Err(error);
        }
        self.state = next;
        Ok(offsets.len())
    }
}
