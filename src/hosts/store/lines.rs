//! Follows a JSON Lines file, plain or in zstd frames, that its host may still be writing.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Position, RawRow, Rows};
use crate::hosts::json;
use crate::model::Key;
use crate::platform;
use crate::text::bounded::HeadAndTail;

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const FINGERPRINT_BYTES: u64 = 512;

pub struct Lines {
    file: File,
    input: Input,
    resumed: bool,
    /// The byte of the file that follows the last whole row, if a later reading can start there.
    end: Option<u64>,
}

enum Input {
    Plain(BufReader<File>),
    Zstd(BufReader<Frames>),
    Transcoded(Cursor<Vec<u8>>),
}

impl Lines {
    pub fn open(path: &Path, from: Option<Position>) -> Result<Self> {
        let unreadable = || format!("cannot read {}", path.display());
        // Opening a pipe would wait for ever.
        anyhow::ensure!(
            path.metadata().with_context(unreadable)?.is_file(),
            "{} is not a file",
            path.display()
        );
        let mut file = File::open(path).with_context(unreadable)?;
        let mut magic = Vec::new();
        (&file).take(4).read_to_end(&mut magic)?;
        let from =
            from.filter(|from| fingerprint(&file, from.offset).is_ok_and(|found| found == from.fingerprint));
        let mut start = from.map_or(0, |from| from.offset);
        let mut resumed = from.is_some();

        let input = if magic == ZSTD_MAGIC {
            file.seek(SeekFrom::Start(start))?;
            Input::Zstd(BufReader::new(Frames::new(file.try_clone()?, start)?))
        } else if magic.starts_with(&[0xff, 0xfe]) || magic.starts_with(&[0xfe, 0xff]) {
            resumed = false;
            Input::Transcoded(Cursor::new(
                encoding_rs::UTF_8.decode(&std::fs::read(path)?).0.into_owned().into(),
            ))
        } else {
            start += late_line_ending(&file, start);
            file.seek(SeekFrom::Start(start))?;
            Input::Plain(BufReader::with_capacity(64 << 10, file.try_clone()?))
        };
        Ok(Self { file, input, resumed, end: Some(start) })
    }
}

/// The length of the line ending at `offset`, if the row before it was taken without one.
fn late_line_ending(file: &File, offset: u64) -> u64 {
    let byte = |at: u64| {
        let mut byte = [0];
        platform::read_at(file, &mut byte, at).ok().map(|()| byte[0])
    };
    if offset == 0 || byte(offset - 1) == Some(b'\n') {
        return 0;
    }
    match (byte(offset), byte(offset + 1)) {
        (Some(b'\n'), _) => 1,
        (Some(b'\r'), Some(b'\n')) => 2,
        _ => 0,
    }
}

fn fingerprint(file: &File, offset: u64) -> io::Result<u64> {
    let length = offset.min(FINGERPRINT_BYTES);
    let (mut first, mut last) = (vec![0; length as usize], vec![0; length as usize]);
    platform::read_at(file, &mut first, 0)?;
    platform::read_at(file, &mut last, offset - length)?;
    Ok(Key::of_all(&[&first, &last]).0)
}

impl Rows for Lines {
    fn resumed(&self) -> bool {
        self.resumed
    }

    fn next_row(&mut self) -> Result<Option<RawRow>> {
        let (line, terminated) = match &mut self.input {
            Input::Plain(input) => read_line(input),
            Input::Zstd(input) => read_line(input),
            Input::Transcoded(input) => read_line(input),
        }?;
        let length = line.total_bytes() + u64::from(terminated);
        let bytes = line.finish();
        let whole = terminated || json::parse(&bytes).is_some_and(|row| row.is_object());
        self.end = match &self.input {
            Input::Plain(_) => self.end.map(|end| if whole { end + length } else { end }),
            Input::Zstd(input) if self.end.is_some() && (terminated || length == 0) => {
                input.get_ref().clean_end(terminated)
            }
            _ => None,
        };
        Ok(whole.then_some(RawRow { bytes, unterminated: !terminated }))
    }

    fn position(&mut self) -> Result<Position> {
        Ok(match self.end {
            Some(offset) => Position { offset, fingerprint: fingerprint(&self.file, offset)? },
            // No file matches this, so the next reading starts over.
            None => Position { offset: u64::MAX, fingerprint: 0 },
        })
    }
}

fn read_line(input: &mut impl BufRead) -> io::Result<(HeadAndTail, bool)> {
    let mut line = HeadAndTail::default();
    loop {
        let buffered = input.fill_buf()?;
        let (length, feed) = (buffered.len(), memchr::memchr(b'\n', buffered));
        line.push(&buffered[..feed.unwrap_or(length)]);
        input.consume(feed.map_or(length, |at| at + 1));
        if feed.is_some() || length == 0 {
            return Ok((line, feed.is_some()));
        }
    }
}

/// Decompresses consecutive zstd frames, and ends quietly at a torn last one.
struct Frames {
    input: BufReader<File>,
    decoder: zstd::stream::raw::Decoder<'static>,
    offset: u64,
    inside_frame: bool,
}

impl Frames {
    fn new(file: File, offset: u64) -> io::Result<Self> {
        let decoder = zstd::stream::raw::Decoder::new()?;
        Ok(Self { input: BufReader::new(file), decoder, offset, inside_frame: false })
    }

    /// Rows that came out of a torn frame would come out again, so there is no resuming after one.
    fn clean_end(&self, more_to_come: bool) -> Option<u64> {
        (more_to_come || !self.inside_frame).then_some(self.offset)
    }
}

impl Read for Frames {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        use zstd::stream::raw::Operation;
        loop {
            let buffered = self.input.fill_buf()?;
            let at_end = buffered.is_empty();
            if at_end && !self.inside_frame {
                return Ok(0);
            }
            let step = self.decoder.run_on_buffers(buffered, output)?;
            self.input.consume(step.bytes_read);
            self.offset += step.bytes_read as u64;
            self.inside_frame = step.remaining != 0;
            if step.bytes_written > 0 || at_end {
                return Ok(step.bytes_written);
            }
        }
    }
}

/// The JSON rows among a file's first `lines` lines.
pub fn first_rows(path: &Path, lines: usize) -> Result<Vec<Value>> {
    let mut reader = Lines::open(path, None)?;
    let mut rows = Vec::new();
    for _ in 0..lines {
        let Some(row) = reader.next_row()? else { break };
        rows.extend(json::parse(&row.bytes));
    }
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(path: &Path, from: Option<Position>) -> (bool, Vec<String>, Position) {
        let mut lines = Lines::open(path, from).unwrap();
        let rows = std::iter::from_fn(|| lines.next_row().unwrap())
            .map(|row| String::from_utf8(row.bytes).unwrap())
            .collect();
        (lines.resumed(), rows, lines.position().unwrap())
    }

    #[test]
    fn a_growing_file_gives_each_whole_row_once() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let content = "{\"a\":1}\n\n{\"b\":2}\nbroken\n{\"c\":3}";
        let (mut position, mut all) = (None, Vec::new());
        for length in 0..=content.len() {
            std::fs::write(file.path(), &content[..length]).unwrap();
            let (resumed, rows, end) = read(file.path(), position);
            assert_eq!(resumed, position.is_some());
            all.extend(rows);
            position = Some(end);
        }
        assert_eq!(all.join("\n"), content);

        std::fs::write(file.path(), content.replace('a', "z")).unwrap();
        assert!(!read(file.path(), position).0);
    }

    #[test]
    fn a_torn_zstd_frame_is_read_later() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let frames = ["{\"a\":1}\n", "{\"b\":2}\n"].map(|row| zstd::encode_all(row.as_bytes(), 1).unwrap());
        let whole = frames.concat();
        std::fs::write(file.path(), &frames[0]).unwrap();
        let (_, _, after_first) = read(file.path(), None);
        std::fs::write(file.path(), &whole[..whole.len() - 3]).unwrap();
        let (_, rows, after_torn) = read(file.path(), Some(after_first));
        assert!(rows.is_empty());

        std::fs::write(file.path(), &whole).unwrap();
        assert_eq!(read(file.path(), Some(after_first)).1, ["{\"b\":2}"]);
        let (resumed, rows, _) = read(file.path(), Some(after_torn));
        assert_eq!((resumed, rows.len()), (false, 2));
    }
}
