//! The head file: the state of the log's end, then the offset of each frame in the active segment.
//!
//! The file is never synced, so all of it is verified on use. The state is valid only if its checksum holds and the
//! active segment has the length that it gives. An offset is valid only if the right frame stands there.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::frame::{array, fill};
use super::{FORMAT, Head, LogError, Result, SEGMENT_RECORDS};
use crate::model::{DocId, Erasure, Meta};

const STATE_BYTES: usize = 62;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct State {
    pub last: u64,
    /// The active segment's first number; 0 before there is one.
    pub segment: u64,
    /// The active segment's length in bytes.
    pub end: u64,
    /// The size of the active segment's content before compression.
    pub content_bytes: u64,
    pub last_forget: u64,
    pub last_tombstone: u64,
    /// The tombstones from this number on have no done marker; 0 if all have.
    pub unfinished_from: u64,
    pub seal_due: bool,
}

/// A tombstone, or the done marker which says that the tombstones up to a number have been carried out.
#[derive(Clone, Copy, Debug)]
pub enum Mark {
    Tombstone(Erasure),
    Done(DocId),
}

impl Mark {
    pub fn of(meta: &Meta) -> Option<Self> {
        match meta {
            Meta::Tombstone(tombstone) => Some(Self::Tombstone(tombstone.erasure)),
            Meta::ErasureDone(through) => Some(Self::Done(*through)),
            _ => None,
        }
    }
}

pub fn path(folder: &Path) -> PathBuf {
    folder.join("head")
}

impl State {
    pub fn head(&self) -> Head {
        Head {
            last: DocId(self.last),
            last_forget: DocId(self.last_forget),
            erasure_unfinished: self.unfinished_from != 0,
            unfinished_from: DocId(self.unfinished_from),
            seal_due: self.seal_due,
            active_from: DocId(self.segment),
        }
    }

    pub fn note(&mut self, number: u64, mark: Mark) {
        match mark {
            Mark::Tombstone(erasure) => {
                self.last_tombstone = number;
                if erasure == Erasure::Forget {
                    self.last_forget = number;
                }
                if self.unfinished_from == 0 {
                    self.unfinished_from = number;
                }
            }
            Mark::Done(through) if through.0 >= self.last_tombstone => self.unfinished_from = 0,
            Mark::Done(through) if self.unfinished_from != 0 => {
                self.unfinished_from = self.unfinished_from.max(through.0 + 1);
            }
            Mark::Done(_) => {}
        }
    }

    /// `None` if the file is missing or damaged.
    pub fn load(folder: &Path) -> Result<Option<Self>> {
        match File::open(path(folder)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            file => Self::read(&file?),
        }
    }

    pub fn read(file: &File) -> Result<Option<Self>> {
        let mut bytes = [0; STATE_BYTES];
        if !fill(file, &mut bytes, 0)? {
            return Ok(None);
        }
        let (fields, sum) = bytes.split_at(STATE_BYTES - 4);
        if crc32fast::hash(fields).to_le_bytes() != sum {
            return Ok(None);
        }
        if fields[0] > FORMAT {
            return Err(LogError::NewerFormat(fields[0]));
        }
        let mut state = Self { seal_due: fields[1] != 0, ..Self::default() };
        for (index, number) in state.numbers().into_iter().enumerate() {
            *number = u64::from_le_bytes(array(fields, 2 + 8 * index));
        }
        Ok(Some(state))
    }

    /// The numeric fields, in the order in which the file stores them.
    fn numbers(&mut self) -> [&mut u64; 7] {
        [
            &mut self.last,
            &mut self.segment,
            &mut self.end,
            &mut self.content_bytes,
            &mut self.last_forget,
            &mut self.last_tombstone,
            &mut self.unfinished_from,
        ]
    }

    pub fn write(mut self, file: &File) -> io::Result<()> {
        let mut bytes = vec![FORMAT, self.seal_due.into()];
        bytes.extend(self.numbers().iter().flat_map(|number| number.to_le_bytes()));
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        write_at(file, &bytes, 0)
    }
}

/// Notes the offsets of the active segment's frames from its `index`th on.
pub fn write_offsets(file: &File, index: u64, offsets: &[u32]) -> io::Result<()> {
    let bytes: Vec<u8> = offsets.iter().flat_map(|offset| offset.to_le_bytes()).collect();
    write_at(file, &bytes, place_of(index))
}

/// The offsets of the active segment's frames, as far as the head file gives them. By the time they are read, they
/// may describe a later segment. `Offsets::default()` gives none.
#[derive(Default)]
pub struct Offsets {
    file: Option<File>,
    /// The index of the first offset in `window`.
    first: u64,
    window: Vec<u32>,
}

impl Offsets {
    /// How many offsets are read at a time. A hook needs only one, and should take no longer in a full segment.
    const WINDOW: u64 = 256;

    pub fn open(folder: &Path) -> Self {
        Self { file: File::open(path(folder)).ok(), ..Self::default() }
    }

    pub fn get(&mut self, index: u64) -> Option<u32> {
        let first = index - index % Self::WINDOW;
        if first != self.first || self.window.is_empty() {
            let mut file = self.file.as_ref().filter(|_| index < SEGMENT_RECORDS)?;
            let mut bytes = Vec::with_capacity(4 * Self::WINDOW as usize);
            file.seek(SeekFrom::Start(place_of(first))).ok()?;
            file.take(4 * Self::WINDOW).read_to_end(&mut bytes).ok()?;
            self.window = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
            self.first = first;
        }
        self.window.get((index - first) as usize).copied()
    }
}

fn place_of(index: u64) -> u64 {
    STATE_BYTES as u64 + 4 * index
}

fn write_at(mut file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}
