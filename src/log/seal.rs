//! Writing a sealed segment: large blocks grouped by conversation, with equal payloads stored once.

use std::collections::HashMap;
use std::io::{self, Write};

use super::block::{Block, Entry, Span};
use super::frame::{Class, Frame, SEALED_LEVEL};
use super::head::Mark;
use super::segment::Index;
use super::shared::{self, SharedTexts};
use crate::model::{Record, codec};

const BLOCK_BYTES: usize = 256 << 10;
/// Equal payloads of at least this size are stored once. For shorter ones that saves nothing, and would make a record
/// depend on a second block.
const SHARED_FROM_BYTES: usize = 128;

/// Writes the segment that spans `first` to `last`. Numbers without a record stay lost. The `split`
/// records lack their shared texts already.
pub fn write(
    out: impl Write,
    texts: &SharedTexts,
    first: u64,
    last: u64,
    mut records: Vec<Record>,
    split: Vec<Record>,
) -> io::Result<()> {
    records.sort_by_key(|record| (record.meta.conversation(), record.number));
    let mut sealer = Sealer {
        out,
        first,
        offset: 0,
        index: Index::default(),
        stored: HashMap::new(),
        entries: Vec::new(),
        payloads: Vec::new(),
        block_bytes: 0,
    };
    sealer.index.reach((last + 1 - first) as usize);
    for record in records {
        match texts.take_out(&record.payload)? {
            Some(rest) => sealer.add_split(record, rest)?,
            None => sealer.add(record)?,
        }
    }
    for record in split {
        let rest = record.payload.clone();
        sealer.add_split(record, rest)?;
    }
    sealer.end_block(Class::Block)?;
    let index_offset = sealer.offset;
    sealer.put(&Frame::new(Class::Index, &sealer.index.encode()?, SEALED_LEVEL)?, first)?;
    sealer.put(&Frame::end(), index_offset)
}

struct Sealer<W> {
    out: W,
    first: u64,
    /// Where the block being filled will stand.
    offset: u64,
    index: Index,
    stored: HashMap<blake3::Hash, Span>,
    entries: Vec<Entry>,
    payloads: Vec<u8>,
    block_bytes: usize,
}

impl<W: Write> Sealer<W> {
    fn add(&mut self, record: Record) -> io::Result<()> {
        let Record { number, time, meta, payload } = record;
        let key = (payload.len() >= SHARED_FROM_BYTES).then(|| blake3::hash(&payload));
        let shared = key.and_then(|key| self.stored.get(&key).copied());
        let meta_bytes = codec::encode(&(time, &meta))?.len();
        let bytes = meta_bytes + if shared.is_some() { 0 } else { payload.len() };
        if self.block_bytes + bytes > BLOCK_BYTES {
            self.end_block(Class::Block)?;
        }
        self.block_bytes += bytes;
        self.index.content_bytes += (meta_bytes + payload.len()) as u64;
        self.index.add(self.first, number.0, self.offset, Mark::of(&meta).is_some());
        let here = Some(u32::try_from(self.offset).map_err(io::Error::other)?);
        let mut span = shared.unwrap_or_else(|| {
            let span = Span { frame: here, start: self.payloads.len() as u32, bytes: payload.len() as u32 };
            self.payloads.extend(payload);
            self.stored.extend(key.map(|key| (key, span)));
            span
        });
        if span.frame == here {
            span.frame = None;
        }
        self.entries.push(Entry { step: (number.0 - self.first) as u32, time, meta, payload: span });
        Ok(())
    }

    /// Writes a frame for this record alone, with `rest` in place of its payload.
    fn add_split(&mut self, record: Record, rest: Vec<u8>) -> io::Result<()> {
        self.end_block(Class::Block)?;
        let Record { number, time, meta, payload } = record;
        self.index.content_bytes += (codec::encode(&(time, &meta))?.len() + payload.len()) as u64;
        self.index.add(self.first, number.0, self.offset, false);
        self.index.shared_texts.extend(shared::used_by(&rest));
        let payload = Span { frame: None, start: 0, bytes: rest.len() as u32 };
        self.entries.push(Entry { step: (number.0 - self.first) as u32, time, meta, payload });
        self.payloads = rest;
        self.end_block(Class::Split)
    }

    fn end_block(&mut self, class: Class) -> io::Result<()> {
        if self.entries.is_empty() {
            return Ok(());
        }
        let frame =
            Frame::of_two(class, Block::encode_entries(&self.entries)?, &self.payloads, SEALED_LEVEL)?;
        (self.entries, self.payloads, self.block_bytes) = (Vec::new(), Vec::new(), 0);
        self.put(&frame, self.first)
    }

    fn put(&mut self, frame: &Frame, number: u64) -> io::Result<()> {
        frame.write(number, self.offset, &mut self.out)?;
        self.offset += frame.header.frame_bytes();
        Ok(())
    }
}
