//! Follows a JSON Lines file, plain or in zstd frames, that its host may still be writing.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result};

use super::steady::SteadyFile;
use super::{Position, RawRow, Rows};
use crate::hosts::json::Document;
use crate::text::bounded::HeadAndTail;

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const BUFFER_BYTES: u64 = 64 << 10;
/// The most bytes that are kept of a run of blank lines.
const MOST_BLANK_BYTES: usize = 4096;
/// The most lines in a row that are stored though they hold only control characters or unusual spaces.
const MOST_INVISIBLE_LINES: usize = 64;
const FORM_FEED: u8 = 0x0c;

pub struct Lines {
    input: Input,
    resumed: bool,
    /// The offset after the last whole row. `None` if a later reading cannot start there, as inside a torn zstd
    /// frame.
    end: Option<u64>,
    /// An error met while reading the blank lines after a row. It is reported once that row has been returned.
    deferred_error: Option<io::Error>,
    /// How many invisible lines were read since the last visible one.
    invisible_lines: usize,
    /// A line that was read ahead, and comes next.
    held_line: Option<RawRow>,
}

enum Input {
    Plain(BufReader<SteadyFile>),
    Zstd(BufReader<Frames>),
    Transcoded(Cursor<Vec<u8>>),
}

impl Input {
    fn reader(&mut self) -> &mut dyn BufRead {
        match self {
            Self::Plain(input) => input,
            Self::Zstd(input) => input,
            Self::Transcoded(input) => input,
        }
    }
}

impl Lines {
    pub fn open(path: &Path, from: Option<Position>) -> Result<Self> {
        let unreadable = || format!("cannot read {}", path.display());
        // Opening a pipe would wait for ever.
        let metadata = path.metadata().with_context(unreadable)?;
        anyhow::ensure!(metadata.is_file(), "{} is not a file", path.display());
        let file = File::open(path).with_context(unreadable)?;
        let mut magic = Vec::new();
        (&file).take(4).read_to_end(&mut magic)?;
        let is_utf_16 = magic.starts_with(&[0xff, 0xfe]) || magic.starts_with(&[0xfe, 0xff]);
        let mut file = SteadyFile::new(file, metadata.len());
        let resumed = !is_utf_16 && from.is_some_and(|from| file.resume(from));
        let (end, input) = if magic == ZSTD_MAGIC {
            (Some(file.offset()), Input::Zstd(BufReader::new(Frames::new(file)?)))
        } else if is_utf_16 {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            (None, Input::Transcoded(Cursor::new(encoding_rs::UTF_8.decode(&bytes).0.into_owned().into())))
        } else {
            file.skip_late_line_ending();
            let capacity = file.bytes_left().min(BUFFER_BYTES) as usize;
            (Some(file.offset()), Input::Plain(BufReader::with_capacity(capacity, file)))
        };
        Ok(Self { input, resumed, end, deferred_error: None, invisible_lines: 0, held_line: None })
    }

    /// For working out which conversation a file holds. It fails until the first line is whole: a host that writes
    /// the file anew empties it first, and a name guessed then would make a second conversation of the same rows.
    pub fn open_to_name(path: &Path) -> Result<Self> {
        let mut lines = Self::open(path, None)?;
        lines.held_line = Some(lines.next_line()?.context("it has no whole row yet")?);
        Ok(lines)
    }

    /// The JSON rows among the first `lines` lines. Blank lines count as lines. That must not change, since some
    /// conversations' ids are made from these rows.
    pub fn first_rows(mut self, lines: usize) -> Result<Vec<Document<'static>>> {
        let mut rows = Vec::new();
        for _ in 0..lines {
            let Some(row) = self.next_line()? else { break };
            rows.extend(Document::parse(&row.bytes).map(Document::into_owned));
        }
        Ok(rows)
    }

    /// Skips blank lines a whole buffer at a time, since a small compressed file can hold millions of them.
    fn take_blank_lines(&mut self, kept: &mut Vec<u8>) -> io::Result<()> {
        loop {
            let buffered = self.input.reader().fill_buf()?;
            let blank = &buffered[..buffered.len() - buffered.trim_ascii_start().len()];
            let Some(last_feed) = memchr::memrchr(b'\n', blank) else { return Ok(()) };
            keep_blank(kept, &blank[..=last_feed]);
            self.input.reader().consume(last_feed + 1);
            if let (Input::Plain(_), Some(end)) = (&self.input, &mut self.end) {
                *end += last_feed as u64 + 1;
            }
        }
    }

    fn next_line(&mut self) -> Result<Option<RawRow>> {
        if let Some(line) = self.held_line.take() {
            return Ok(Some(line));
        }
        let (line, terminated) = read_line(self.input.reader())?;
        let length = line.total_bytes() + u64::from(terminated);
        let bytes = line.finish();
        let whole = terminated || Document::parse(&bytes).is_some_and(|row| row.root().is_object());
        self.end = match &self.input {
            Input::Plain(_) => self.end.map(|end| if whole { end + length } else { end }),
            Input::Zstd(input) if self.end.is_some() && (terminated || length == 0) => {
                input.get_ref().clean_end(terminated)
            }
            _ => None,
        };
        Ok(whole.then_some(RawRow { bytes, unterminated: !terminated }))
    }
}

impl Rows for Lines {
    fn resumed(&self) -> bool {
        self.resumed
    }

    /// Blank lines are not rows. They are stored with the row before them, or else the one after, so that an export
    /// has them too.
    fn next_row(&mut self) -> Result<Option<RawRow>> {
        if let Some(error) = self.deferred_error.take() {
            return Err(error.into());
        }
        let mut before = Vec::new();
        let mut row = loop {
            self.take_blank_lines(&mut before)?;
            match self.next_line()? {
                None => return Ok(None),
                Some(line) if !line.bytes.trim_ascii().is_empty() => {
                    self.invisible_lines =
                        if is_invisible(&line.bytes) { self.invisible_lines + 1 } else { 0 };
                    if self.invisible_lines <= MOST_INVISIBLE_LINES {
                        break line;
                    }
                }
                Some(blank) => keep_blank(&mut before, &[&blank.bytes[..], b"\n"].concat()),
            }
        };
        // Blank lines are not put before a row that may start with a byte order mark, which is recognised only at the
        // very start.
        if !before.is_empty() && row.bytes.first().is_some_and(u8::is_ascii) {
            row.bytes.splice(..0, before);
        }
        let mut after = Vec::new();
        if !row.unterminated {
            self.deferred_error = self.take_blank_lines(&mut after).err();
        }
        if after.pop().is_some() {
            row.bytes.push(b'\n');
            row.bytes.append(&mut after);
        }
        Ok(Some(row))
    }

    fn position(&mut self) -> Result<Position> {
        Ok(match (&self.input, self.end) {
            (Input::Plain(input), Some(end)) => input.get_ref().position_at(end)?,
            (Input::Zstd(frames), Some(end)) => frames.get_ref().input.get_ref().position_at(end)?,
            _ => Position::NOWHERE,
        })
    }

    fn may_be_half_rewritten(&self) -> bool {
        true
    }
}

fn is_invisible(line: &[u8]) -> bool {
    let is_blank = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '\u{200b}' | '\u{feff}');
    !line.starts_with(b"{") && str::from_utf8(line).is_ok_and(|line| line.chars().all(is_blank))
}

/// Keeps the lines unless there are too many, or they hold a form feed, which JSON does not take for white space.
fn keep_blank(kept: &mut Vec<u8>, lines: &[u8]) {
    if kept.len() + lines.len() <= MOST_BLANK_BYTES && !lines.contains(&FORM_FEED) {
        kept.extend_from_slice(lines);
    }
}

fn read_line(input: &mut dyn BufRead) -> io::Result<(HeadAndTail, bool)> {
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
    input: BufReader<SteadyFile>,
    decoder: zstd::stream::raw::Decoder<'static>,
    offset: u64,
    inside_frame: bool,
}

impl Frames {
    fn new(file: SteadyFile) -> io::Result<Self> {
        let (decoder, offset) = (zstd::stream::raw::Decoder::new()?, file.offset());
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hosts::store::Rewritten;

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
        assert_eq!(all.join("\n"), content.replace("\n\n", "\n"));

        std::fs::write(file.path(), content.replace('a', "z")).unwrap();
        assert!(!read(file.path(), position).0);
    }

    #[test]
    fn rows_written_after_the_opening_wait_for_the_next_reading() {
        let plain = |row: &str| row.as_bytes().to_vec();
        let packed = |row: &str| zstd::encode_all(row.as_bytes(), 1).unwrap();
        for encode in [plain, packed] {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(file.path(), encode("{}\n")).unwrap();
            let mut lines = Lines::open(file.path(), None).unwrap();
            std::fs::write(file.path(), [encode("{}\n"), encode("{\"b\":2}\n")].concat()).unwrap();
            assert_eq!(std::iter::from_fn(|| lines.next_row().unwrap()).count(), 1);
            assert_eq!(read(file.path(), Some(lines.position().unwrap())).1, ["{\"b\":2}"]);
        }
    }

    #[test]
    fn a_rewrite_at_any_point_of_a_reading_loses_no_row_and_makes_none_up() {
        let rows = |tag: &str, count| -> Vec<String> {
            let text = |n| blake3::hash(format!("{tag}{n}").as_bytes()).to_hex();
            (0..count).map(|n| format!("{{\"{tag}\":\"{}\"}}", text(n))).collect()
        };
        let plain = |rows: &[String]| rows.iter().flat_map(|row| format!("{row}\n").into_bytes()).collect();
        let packed =
            |rows: &[String]| zstd::encode_all(format!("{}\n", rows.join("\n")).as_bytes(), 1).unwrap();
        let torn = |rows: &[String]| format!("{}\n{{\"half", rows.join("\n")).into_bytes();
        let old = rows("old", 6000);
        let branch = [&old[..100], &rows("branch", 6000)].concat();
        let lacking_one = [&old[..10], &old[11..], &rows("later", 3)].concat();
        for encode in [plain, packed, torn] {
            for new in [&old[..20], &branch, &lacking_one] {
                for rows_before in [1, 3000, old.len()] {
                    let file = tempfile::NamedTempFile::new().unwrap();
                    std::fs::write(file.path(), encode(&old)).unwrap();
                    let mut lines = Lines::open(file.path(), None).unwrap();
                    let mut given = Vec::new();
                    let position = loop {
                        match lines.next_row() {
                            Ok(Some(row)) => given.push(String::from_utf8(row.bytes).unwrap()),
                            Ok(None) => break Some(lines.position().unwrap()),
                            Err(error) if Rewritten::is_cause_of(&error) => break None,
                            Err(error) => panic!("{error}"),
                        }
                        if given.len() == rows_before {
                            std::fs::write(file.path(), encode(new)).unwrap();
                        }
                    };
                    assert!(given.len() >= rows_before && old.starts_with(&given));
                    assert!(position.is_none() || given == old, "an early end passed for the real one");
                    let (resumed, again, _) = read(file.path(), position);
                    assert!(!resumed && again == new);
                }
            }
        }
    }

    #[test]
    fn a_file_that_was_shorter_a_moment_ago_is_not_resumed() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), "{}\n").unwrap();
        let end = read(file.path(), None).2;
        let resumes = |length| SteadyFile::new(file.reopen().unwrap(), length).resume(end);
        assert_eq!([0, 2, 3].map(resumes), [false, false, true]);
    }

    #[test]
    fn no_host_names_a_conversation_before_its_first_row_is_whole() {
        let scratch = tempfile::tempdir().unwrap();
        let id = "0199aaaa-bbbb-7ccc-8ddd-eeeeffff0000";
        for name in [format!("rollout-2026-01-01T10-00-00-{id}"), format!("2026-01-01T10-00-00-000Z_{id}")] {
            let path = scratch.path().join(format!("{name}.jsonl"));
            for content in ["", "{\"role\":\"us"] {
                std::fs::write(&path, content).unwrap();
                for format in crate::hosts::formats() {
                    assert_eq!(format.sources(&path).unwrap_or_default(), [], "{}", format.name());
                }
            }
        }
    }

    #[test]
    fn blank_lines_go_along_with_a_row() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), "\n{\"a\":1}\r\n\r\n \n{\"b\":2}\n\n").unwrap();
        let (_, rows, end) = read(file.path(), None);
        assert_eq!(rows, ["\n{\"a\":1}\r\n\r\n ", "{\"b\":2}\n"]);
        assert_eq!(end.offset, file.path().metadata().unwrap().len());

        let flood = format!("{{}}{}{{}}\n", "\n".repeat(1 << 20));
        std::fs::write(file.path(), zstd::encode_all(flood.as_bytes(), 1).unwrap()).unwrap();
        let (_, rows, _) = read(file.path(), None);
        assert!(rows.len() == 2 && rows.concat().len() < 3 * MOST_BLANK_BYTES);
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
