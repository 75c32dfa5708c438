//! Reads a file that its host may write anew at any moment. A rewrite is noticed by comparing the first and the last
//! bytes read so far with the file, so one that leaves both as they were passes for an append.

use std::fs::File;
use std::io::{self, ErrorKind, Read};

use super::Position;
use crate::model::Key;
use crate::platform;

const EDGE_BYTES: usize = 512;

#[derive(Debug, thiserror::Error)]
#[error("the transcript was rewritten while it was read; try again")]
pub struct Rewritten;

impl Rewritten {
    pub fn is_cause_of(error: &anyhow::Error) -> bool {
        error.downcast_ref().and_then(io::Error::get_ref).is_some_and(|cause| cause.is::<Self>())
    }
}

impl From<Rewritten> for io::Error {
    fn from(cause: Rewritten) -> Self {
        Self::other(cause)
    }
}

/// The first and last bytes of what lies before an offset.
#[derive(Default, PartialEq)]
struct Edges {
    offset: u64,
    first: Vec<u8>,
    last: Vec<u8>,
}

impl Edges {
    /// `None` if the file is shorter than `offset`.
    fn read(file: &File, offset: u64) -> io::Result<Option<Self>> {
        let length = offset.min(EDGE_BYTES as u64);
        let (mut first, mut last) = (vec![0; length as usize], vec![0; length as usize]);
        let is_whole = fill(file, &mut first, 0)? && fill(file, &mut last, offset - length)?;
        Ok(is_whole.then_some(Self { offset, first, last }))
    }

    fn advance(&mut self, bytes: &[u8]) {
        self.offset += bytes.len() as u64;
        self.first.extend_from_slice(&bytes[..bytes.len().min(EDGE_BYTES - self.first.len())]);
        self.last.extend_from_slice(&bytes[bytes.len().saturating_sub(EDGE_BYTES)..]);
        self.last.drain(..self.last.len().saturating_sub(EDGE_BYTES));
    }

    fn position(&self) -> Position {
        Position { offset: self.offset, fingerprint: Key::of_all(&[&self.first, &self.last]).0 }
    }
}

/// Returns false if the file ends first.
fn fill(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<bool> {
    match platform::read_at(file, buffer, offset) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(false),
        read => read.map(|()| true),
    }
}

/// Gives a file's bytes up to a fixed length, and fails with [`Rewritten`] if the host cuts or rewrites it.
pub struct SteadyFile {
    file: File,
    length: u64,
    /// The edges of the bytes as they were given out, whatever the file holds now.
    edges: Edges,
}

impl SteadyFile {
    pub fn new(file: File, length: u64) -> Self {
        Self { file, length, edges: Edges::default() }
    }

    /// Goes to where an earlier reading ended, and returns true, if the file still matches that position.
    pub fn resume(&mut self, from: Position) -> bool {
        // The file may have been half written when its length was taken, and be whole again by now.
        if from.offset > self.length {
            return false;
        }
        let found = Edges::read(&self.file, from.offset).ok().flatten();
        found.filter(|edges| edges.position() == from).map(|edges| self.edges = edges).is_some()
    }

    pub fn offset(&self) -> u64 {
        self.edges.offset
    }

    pub fn bytes_left(&self) -> u64 {
        self.length.saturating_sub(self.offset())
    }

    /// Skips the line ending of a row that an earlier reading took before its ending was written.
    pub fn skip_late_line_ending(&mut self) {
        if self.edges.last.last().is_some_and(|byte| *byte != b'\n') {
            let comes_next = |ending: &&[u8]| {
                let mut next = vec![0; ending.len()];
                platform::read_at(&self.file, &mut next, self.offset()).is_ok() && next == *ending
            };
            let ending = [&b"\n"[..], b"\r\n"].into_iter().find(comes_next);
            self.edges.advance(ending.unwrap_or_default());
        }
    }

    /// Where to resume at `offset`, which this reading has reached. After a rewrite the next one must start over.
    pub fn position_at(&self, offset: u64) -> io::Result<Position> {
        if offset == self.offset() {
            return Ok(self.edges.position());
        }
        // The check comes second, so that it covers these edges too.
        let edges = Edges::read(&self.file, offset)?;
        let is_as_read = self.is_as_read()?;
        Ok(edges.filter(|_| is_as_read).map_or(Position::NOWHERE, |edges| edges.position()))
    }

    fn is_as_read(&self) -> io::Result<bool> {
        Ok(Edges::read(&self.file, self.offset())?.is_some_and(|now| now == self.edges))
    }
}

impl Read for SteadyFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.bytes_left().min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let bytes = &mut buffer[..wanted];
        // The new bytes follow on from the earlier ones only if those are still there afterwards.
        if !(fill(&self.file, bytes, self.offset())? && self.is_as_read()?) {
            return Err(Rewritten.into());
        }
        self.edges.advance(bytes);
        Ok(wanted)
    }
}
