//! The frame, which is all that a segment is made of: a checksummed header and a hashed zstd body.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Write};

use zstd::bulk::{Compressor, Decompressor};

use super::{FORMAT, LogError, Result};
use crate::model::MAX_PAYLOAD_BYTES;
use crate::platform::read_at;

const MAGIC: [u8; 4] = *b"\xF5sum";
pub const HEADER_BYTES: usize = 42;
/// The limit on a frame's uncompressed content: the largest payload, plus room for the record's metadata.
pub const MAX_CONTENT_BYTES: usize = MAX_PAYLOAD_BYTES + (32 << 20);
/// The zstd level for what is sealed, where size matters more than time.
pub const SEALED_LEVEL: i32 = 9;

thread_local! {
    // The zstd contexts are reused, since setting one up takes longer than compressing a small record.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Record = 1,
    /// A tombstone or a done marker (`Meta::ErasureDone`). Their own class lets a reader find them without
    /// decompressing other records.
    Mark = 2,
    Block = 3,
    Index = 4,
    /// Closes a segment. Its number is the offset of the index, or 0 without one.
    End = 5,
    /// A block of one record whose long texts are stored in files of their own.
    Split = 6,
    /// The only frame in the file of a shared text.
    SharedText = 7,
}

#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub class: Class,
    pub number: u64,
    pub stored_bytes: u32,
    pub content_bytes: u32,
    hash: [u8; 16],
}

/// A frame that has no place in a file yet.
pub struct Frame {
    pub header: Header,
    body: Vec<u8>,
}

impl Frame {
    pub fn new(class: Class, content: &[u8], level: i32) -> io::Result<Self> {
        let mut body = COMPRESSOR.with_borrow_mut(|compressor| {
            compressor.set_compression_level(level)?;
            compressor.compress(content)
        })?;
        body.shrink_to_fit();
        Ok(Self::of(class, body, content.len()))
    }

    /// A frame whose content is `start` and then `rest`. A large `rest` is compressed where it lies, without a copy.
    pub fn of_two(class: Class, mut start: Vec<u8>, rest: &[u8], level: i32) -> io::Result<Self> {
        const LARGEST_COPY: usize = 1 << 20;
        if rest.len() <= LARGEST_COPY {
            start.extend_from_slice(rest);
            return Self::new(class, &start, level);
        }
        let content_bytes = start.len() + rest.len();
        let mut encoder = zstd::Encoder::new(Vec::new(), level)?;
        encoder.set_pledged_src_size(Some(content_bytes as u64))?;
        encoder.write_all(&start)?;
        encoder.write_all(rest)?;
        Ok(Self::of(class, encoder.finish()?, content_bytes))
    }

    pub fn end() -> Self {
        Self::of(Class::End, Vec::new(), 0)
    }

    fn of(class: Class, body: Vec<u8>, content_bytes: usize) -> Self {
        let (stored_bytes, content_bytes) = (body.len() as u32, content_bytes as u32);
        Self { header: Header { class, number: 0, stored_bytes, content_bytes, hash: hash(&body) }, body }
    }

    /// Writes the frame to `out`, in whose file it will stand at `offset`.
    pub fn write(&self, number: u64, offset: u64, out: &mut impl Write) -> io::Result<()> {
        let mut header = Vec::with_capacity(HEADER_BYTES);
        header.extend(MAGIC);
        header.extend([FORMAT, self.header.class as u8]);
        header.extend(number.to_le_bytes());
        header.extend(self.header.stored_bytes.to_le_bytes());
        header.extend(self.header.content_bytes.to_le_bytes());
        header.extend(self.header.hash);
        header.extend(checksum(&header, offset));
        out.write_all(&header)?;
        out.write_all(&self.body)
    }
}

fn hash(body: &[u8]) -> [u8; 16] {
    array(blake3::hash(body).as_bytes(), 0)
}

/// Covers the offset too, so that a frame inside a stored payload never passes for a real one.
fn checksum(fields: &[u8], offset: u64) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(fields);
    hasher.update(&offset.to_le_bytes());
    hasher.finalize().to_le_bytes()
}

pub fn array<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[at + index])
}

/// Fills `buffer` from `offset`. Returns false if the file ends first.
pub fn fill(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<bool> {
    match read_at(file, buffer, offset) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
        result => result.map(|()| true),
    }
}

impl Header {
    /// `None` where no sound header stands.
    pub fn read(file: &File, offset: u64) -> Result<Option<Self>> {
        let mut bytes = [0; HEADER_BYTES];
        if fill(file, &mut bytes, offset)? { Self::parse(&bytes, offset) } else { Ok(None) }
    }

    fn parse(bytes: &[u8], offset: u64) -> Result<Option<Self>> {
        let (fields, sum) = bytes[..HEADER_BYTES].split_at(HEADER_BYTES - 4);
        if fields[..4] != MAGIC || checksum(fields, offset) != sum {
            return Ok(None);
        }
        if fields[4] > FORMAT {
            return Err(LogError::NewerFormat(fields[4]));
        }
        let classes = [
            Class::Record,
            Class::Mark,
            Class::Block,
            Class::Index,
            Class::End,
            Class::Split,
            Class::SharedText,
        ];
        let header = classes.into_iter().find(|class| *class as u8 == fields[5]).map(|class| Self {
            class,
            number: u64::from_le_bytes(array(fields, 6)),
            stored_bytes: u32::from_le_bytes(array(fields, 14)),
            content_bytes: u32::from_le_bytes(array(fields, 18)),
            hash: array(fields, 22),
        });
        Ok(header.filter(|header| {
            header.content_bytes as usize <= MAX_CONTENT_BYTES
                && header.stored_bytes as usize <= zstd::zstd_safe::compress_bound(MAX_CONTENT_BYTES)
        }))
    }

    pub fn frame_bytes(&self) -> u64 {
        HEADER_BYTES as u64 + u64::from(self.stored_bytes)
    }

    /// The decompressed body of the frame at `offset`; `None` if it is damaged.
    pub fn content(&self, file: &File, offset: u64) -> io::Result<Option<Vec<u8>>> {
        let mut body = vec![0; self.stored_bytes as usize];
        Ok(fill(file, &mut body, offset + HEADER_BYTES as u64)?.then(|| self.unpack(&body)).flatten())
    }

    fn unpack(&self, body: &[u8]) -> Option<Vec<u8>> {
        let expected = self.content_bytes as usize;
        let decompress =
            || DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(body, expected).ok());
        (hash(body) == self.hash).then(decompress)?.filter(|content| content.len() == expected)
    }
}

/// The header and the decompressed body of the frame at `offset`; `None` if either is damaged. Most frames of the
/// active segment are small, and take one system call. `length` is the file's size when it was opened.
pub fn read(file: &File, offset: u64, length: u64) -> Result<Option<(Header, Vec<u8>)>> {
    const SMALL_BYTES: usize = 2048;
    let mut buffer = [0; SMALL_BYTES];
    let mut start =
        &mut buffer[..length.saturating_sub(offset).clamp(HEADER_BYTES as u64, SMALL_BYTES as u64) as usize];
    if !fill(file, start, offset)? {
        // A torn tail may have been cut since the length was taken.
        start = &mut start[..HEADER_BYTES];
        if !fill(file, start, offset)? {
            return Ok(None);
        }
    }
    let Some(header) = Header::parse(start, offset)? else { return Ok(None) };
    let content = match start.get(HEADER_BYTES..header.frame_bytes() as usize) {
        Some(body) => header.unpack(body),
        None => header.content(file, offset)?,
    };
    Ok(content.map(|content| (header, content)))
}

/// The offset and header of each whole frame in a file's first `length` bytes. Damage is stepped over.
pub fn walk(file: &File, length: u64) -> Result<Vec<(u64, Header)>> {
    const WINDOW_BYTES: u64 = 64 << 10;
    let (mut frames, mut window, mut window_start, mut offset) = (Vec::new(), Vec::new(), 0, 0);
    while offset + HEADER_BYTES as u64 <= length {
        if offset + HEADER_BYTES as u64 > window_start + window.len() as u64 {
            window.resize((length - offset).min(WINDOW_BYTES) as usize, 0);
            window_start = offset;
            if !fill(file, &mut window, offset)? {
                // Another process has just cut a torn tail.
                return walk(file, file.metadata()?.len().min(length - 1));
            }
        }
        let rest = &window[(offset - window_start) as usize..];
        match Header::parse(rest, offset)? {
            Some(header) if offset + header.frame_bytes() > length => break,
            Some(header) => {
                frames.push((offset, header));
                offset += header.frame_bytes();
            }
            None => offset += 1 + memchr::memchr(MAGIC[0], &rest[1..]).unwrap_or(rest.len() - 1) as u64,
        }
    }
    Ok(frames)
}
