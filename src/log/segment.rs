//! Reading one segment: where each record's frame stands, and the record in it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use super::block::Block;
use super::frame::{self, Class, HEADER_BYTES, Header};
use super::head::{Mark, Offsets};
use super::shared::{self, SharedTexts, TextId};
use super::{Result, SEGMENT_BYTES, SEGMENT_RECORDS};
use crate::model::{DocId, Record, codec};

/// The offset of a record that is lost.
const NOWHERE: u32 = u32::MAX;

pub fn name(first: u64) -> String {
    format!("{first:016}.seg")
}

pub fn path(folder: &Path, first: u64) -> PathBuf {
    folder.join(name(first))
}

/// The first number of every segment, in order.
pub fn list(folder: &Path) -> io::Result<Vec<u64>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut firsts = Vec::new();
    for entry in entries {
        let name = entry?.file_name();
        let digits = name.to_str().and_then(|name| name.strip_suffix(".seg"));
        let digits =
            digits.filter(|digits| digits.len() == 16 && digits.bytes().all(|byte| byte.is_ascii_digit()));
        firsts.extend(digits.and_then(|digits| digits.parse::<u64>().ok()).filter(|first| *first > 0));
    }
    firsts.sort_unstable();
    Ok(firsts)
}

/// A segment's table of contents. A sealed segment stores it. For any other it is built by walking the frames.
#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    /// The byte offset of each record's frame, from the segment's first number on.
    offsets: Vec<u32>,
    /// The numbers of its tombstones and done markers.
    marks: Vec<u64>,
    /// The segment's size with nothing compressed or shared.
    pub content_bytes: u64,
    /// The shared texts that its records use. They follow the other fields, since format 1 has no such list.
    #[serde(skip)]
    pub shared_texts: Vec<TextId>,
}

impl Index {
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        Ok([codec::encode(self)?, codec::encode(&self.shared_texts)?].concat())
    }

    fn decode(content: &[u8]) -> Option<Self> {
        let (mut index, length) = codec::decode::<Self>(content)?;
        if length < content.len() {
            (index.shared_texts, _) = codec::decode(&content[length..])?;
        }
        Some(index)
    }

    /// Ignores a number that the segment starting at `first` cannot hold.
    pub fn add(&mut self, first: u64, number: u64, offset: u64, is_mark: bool) {
        let Some(step) = number.checked_sub(first).filter(|step| *step < SEGMENT_RECORDS) else { return };
        self.reach(step as usize + 1);
        self.offsets[step as usize] = offset.try_into().unwrap_or(NOWHERE);
        if is_mark {
            self.marks.insert(self.marks.partition_point(|mark| *mark < number), number);
        }
    }

    /// Extends the index to at least this many records. The added ones are marked as lost.
    pub fn reach(&mut self, numbers: usize) {
        self.offsets.resize(self.offsets.len().max(numbers), NOWHERE);
    }
}

enum Source {
    Sealed,
    Walked,
    /// The index is empty. The head file gives the offsets, which may be wrong.
    Hinted(Offsets),
}

/// A segment whose file is held open, so it stays readable when another process replaces it.
pub struct Segment {
    pub first: u64,
    file: File,
    length: u64,
    index: Index,
    source: Source,
    texts: SharedTexts,
    /// Tells this file from another of the same name in a [`Cache`].
    identity: u64,
}

impl Segment {
    /// `None` if there is no such file. With `offsets` from the head file, the active segment's frames need not be
    /// read one by one to find a record.
    pub fn open(folder: &Path, first: u64, offsets: Option<Offsets>) -> Result<Option<Self>> {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let file = match File::open(path(folder, first)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let (length, identity) = (file.metadata()?.len(), OPENED.fetch_add(1, Ordering::Relaxed));
        let mut segment = Self {
            first,
            file,
            length,
            index: Index::default(),
            source: Source::Walked,
            texts: SharedTexts::new(folder),
            identity,
        };
        match (segment.stored_index()?, offsets) {
            (Some(index), _) => (segment.index, segment.source) = (index, Source::Sealed),
            (None, Some(offsets)) => segment.source = Source::Hinted(offsets),
            (None, None) => segment.walk()?,
        }
        Ok(Some(segment))
    }

    fn stored_index(&self) -> Result<Option<Index>> {
        let end = Header::read(&self.file, self.length.saturating_sub(HEADER_BYTES as u64))?;
        let Some(end) = end.filter(|end| end.class == Class::End && end.number < self.length) else {
            return Ok(None);
        };
        let header = Header::read(&self.file, end.number)?;
        let Some(header) = header.filter(|header| {
            let is_before_end = end.number + header.frame_bytes() + HEADER_BYTES as u64 == self.length;
            header.class == Class::Index && header.number == self.first && is_before_end
        }) else {
            return Ok(None);
        };
        let index = header.content(&self.file, end.number)?.and_then(|content| Index::decode(&content));
        Ok(index.filter(|index| index.offsets.len() as u64 <= SEGMENT_RECORDS))
    }

    fn walk(&mut self) -> Result<()> {
        let mut index = Index::default();
        for (offset, header) in self.frames()? {
            index.content_bytes += u64::from(header.content_bytes);
            match header.class {
                Class::Record | Class::Mark => {
                    index.add(self.first, header.number, offset, header.class == Class::Mark)
                }
                Class::Block | Class::Split => {
                    let Some(block) = self.decode(offset)? else { continue };
                    for (number, entry) in block.entries() {
                        index.add(self.first, number, offset, Mark::of(&entry.meta).is_some());
                        let split = block.payload(entry.payload).filter(|_| block.is_split);
                        index.shared_texts.extend(split.into_iter().flat_map(shared::used_by));
                    }
                }
                Class::Index | Class::End | Class::SharedText => {}
            }
        }
        (self.index, self.source) = (index, Source::Walked);
        Ok(())
    }

    pub fn frames(&self) -> Result<Vec<(u64, Header)>> {
        frame::walk(&self.file, self.length)
    }

    /// Whether sound frames cover every byte, and whether the last of them closes the segment.
    pub fn check(&self) -> Result<(bool, bool)> {
        let frames = self.frames()?;
        let mut sound = 0;
        for (offset, header) in &frames {
            if header.class == Class::End || header.content(&self.file, *offset)?.is_some() {
                sound += header.frame_bytes();
            }
        }
        Ok((sound == self.length, frames.last().is_some_and(|(_, header)| header.class == Class::End)))
    }

    /// Leaves out what another process may be appending.
    pub fn ignore_after(&mut self, length: u64) {
        self.length = self.length.min(length);
    }

    pub fn is_sealed(&self) -> bool {
        matches!(self.source, Source::Sealed)
    }

    /// Builds the index if the segment was opened with the head file's offsets. Returns whether it had to.
    pub fn complete_index(&mut self) -> Result<bool> {
        let is_hinted = matches!(self.source, Source::Hinted(_));
        if is_hinted {
            self.walk()?;
        }
        Ok(is_hinted)
    }

    /// The highest number in its index, or the one before `first`. See [`Self::complete_index`].
    pub fn last(&self) -> u64 {
        self.first + self.index.offsets.len() as u64 - 1
    }

    pub fn offsets(&self) -> &[u32] {
        &self.index.offsets
    }

    pub fn shared_texts(&self) -> &[TextId] {
        &self.index.shared_texts
    }

    pub fn file_bytes(&self) -> u64 {
        self.length
    }

    pub fn content_bytes(&self) -> u64 {
        self.index.content_bytes
    }

    /// The numbers of its tombstones and done markers, starting at `from`.
    pub fn marks(&mut self, from: u64) -> Result<Vec<u64>> {
        self.complete_index()?;
        Ok(self.index.marks.iter().copied().filter(|number| *number >= from).collect())
    }

    /// `None` if the record is lost or damaged.
    pub fn get(&mut self, number: u64, cache: &mut Cache) -> Result<Option<Record>> {
        let found = self.look_up(number, cache)?;
        if found.is_none() && self.complete_index()? {
            return self.look_up(number, cache);
        }
        Ok(found)
    }

    /// Whether the frame that should hold the record passes its hash, yet is not in any form that is known here.
    pub fn is_undecodable(&mut self, number: u64) -> Result<bool> {
        let Some(offset) = self.offset_of(number).map(u64::from) else { return Ok(false) };
        let Some(header) = Header::read(&self.file, offset)? else { return Ok(false) };
        Ok(header
            .content(&self.file, offset)?
            .is_some_and(|content| Block::decode(&header, content).is_none()))
    }

    /// A record whose long texts are shared, without those texts, so it works even if their files are missing.
    /// `None` for any other record.
    pub fn get_split(&mut self, number: u64, cache: &mut Cache) -> Result<Option<Record>> {
        Ok(self.as_stored(number, cache)?.filter(|(_, is_split)| *is_split).map(|(record, _)| record))
    }

    fn look_up(&mut self, number: u64, cache: &mut Cache) -> Result<Option<Record>> {
        match self.as_stored(number, cache)? {
            Some((record, true)) => {
                Ok(self.texts.put_back(&record.payload)?.map(|payload| Record { payload, ..record }))
            }
            stored => Ok(stored.map(|(record, _)| record)),
        }
    }

    /// The record, and whether its payload lacks shared texts.
    fn as_stored(&mut self, number: u64, cache: &mut Cache) -> Result<Option<(Record, bool)>> {
        let Some(offset) = self.offset_of(number) else { return Ok(None) };
        let Some(block) = cache.block(self, offset)? else { return Ok(None) };
        let Some(entry) = block.entry(number) else { return Ok(None) };
        let holder = match entry.payload.frame {
            Some(other) => cache.block(self, other)?,
            None => Some(block.clone()),
        };
        let Some(stored) = holder.as_ref().and_then(|holder| holder.payload(entry.payload)) else {
            return Ok(None);
        };
        let (meta, payload) = (entry.meta.clone(), stored.to_vec());
        Ok(Some((Record { number: DocId(number), time: entry.time, meta, payload }, block.is_split)))
    }

    fn offset_of(&mut self, number: u64) -> Option<u32> {
        let step = number.checked_sub(self.first)?;
        let offset = match &mut self.source {
            Source::Hinted(offsets) => offsets.get(step),
            Source::Sealed | Source::Walked => self.index.offsets.get(step as usize).copied(),
        };
        offset.filter(|offset| *offset != NOWHERE)
    }

    fn decode(&self, offset: u64) -> Result<Option<Block>> {
        let frame = frame::read(&self.file, offset, self.length)?;
        let frame = frame.filter(|(header, _)| !matches!(header.class, Class::Index | Class::End));
        Ok(frame.and_then(|(header, content)| Block::decode(&header, content)))
    }
}

/// The most recently used blocks. Blocks are grouped by conversation, so a scan in number order jumps among them. The
/// cache therefore has room for a whole segment.
#[derive(Default)]
pub struct Cache {
    /// Keyed by the segment's identity and the frame's offset. The number is `clock` at the block's last use.
    blocks: HashMap<(u64, u32), (Arc<Block>, u64)>,
    memory: usize,
    clock: u64,
}

impl Cache {
    const MOST_MEMORY: usize = SEGMENT_BYTES as usize * 3 / 2;

    fn block(&mut self, segment: &Segment, offset: u32) -> Result<Option<Arc<Block>>> {
        let key = (segment.identity, offset);
        self.clock += 1;
        if let Some((block, used)) = self.blocks.get_mut(&key) {
            *used = self.clock;
            return Ok(Some(block.clone()));
        }
        let Some(block) = segment.decode(offset.into())?.map(Arc::new) else { return Ok(None) };
        // A frame of one record is cheap to read again, and would only push blocks out.
        if block.entries().nth(1).is_some() && block.content_bytes() < Self::MOST_MEMORY {
            self.memory += block.memory();
            self.blocks.insert(key, (block.clone(), self.clock));
            while self.memory > Self::MOST_MEMORY
                && let Some(oldest) =
                    self.blocks.iter().min_by_key(|(_, (_, used))| *used).map(|(key, _)| *key)
            {
                self.memory -= self.blocks.remove(&oldest).map_or(0, |(block, _)| block.memory());
            }
        }
        Ok(Some(block))
    }
}
