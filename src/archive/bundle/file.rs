//! The bundle file: a line that names the format, one zstd stream of items, and a BLAKE3 hash of both.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::model::{DocId, Fact, Key, MAX_PAYLOAD_BYTES, Meta, Opened, Record, RecordNo, Stub, Time, codec};

const NAME: &[u8] = b"summa-bundle ";
const FIRST_LINE: &[u8] = b"summa-bundle 2\n";
/// Format 2 only adds kinds of record.
const FIRST_LINE_OF_FORMAT_1: &[u8] = b"summa-bundle 1\n";
const LEVEL: i32 = 9;
/// The most record numbers that a conversation may skip. Projections visit every missing number, so a huge gap would
/// stall them.
const MOST_MISSING_ROWS: usize = 1 << 20;
const REFUSED: &str =
    "the bundle is cut short or altered, so nothing was imported from it; export or copy it again";

/// Stored with bincode: never change a released field or variant.
#[derive(Serialize, Deserialize)]
enum Item {
    Section(Option<Heading>),
    /// The payload follows it, with this length.
    Record(Time, Meta, u32),
}

/// Opens the records of one conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Heading {
    pub opened: Opened,
    pub created: Time,
    /// The number and source key of each row, in order.
    pub places: Vec<(RecordNo, Key)>,
}

pub enum Piece {
    /// The records up to the next section belong to this conversation, or to none.
    Section(Option<Heading>),
    /// Without a number, since a `doc_id` means nothing in another archive.
    Record(Record),
}

pub fn is_bundle(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(NAME.len() as u64).read_to_end(&mut start));
    read.is_ok() && start == NAME
}

pub struct Writer<W: Write>(zstd::Encoder<'static, Hashing<W>>);

struct Hashing<W>(W, blake3::Hasher);

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0.write(bytes)?;
        self.1.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> io::Result<Self> {
        let mut out = Hashing(out, blake3::Hasher::new());
        out.write_all(FIRST_LINE)?;
        Ok(Self(zstd::Encoder::new(out, LEVEL)?))
    }

    pub fn add(&mut self, piece: Piece) -> Result<()> {
        let (item, payload) = match piece {
            Piece::Section(heading) => (Item::Section(heading), Vec::new()),
            Piece::Record(Record { time, meta, payload, .. }) => {
                (Item::Record(time, meta, payload.len() as u32), payload)
            }
        };
        self.0.write_all(&codec::encode(&item)?)?;
        Ok(self.0.write_all(&payload)?)
    }

    pub fn finish(self) -> io::Result<()> {
        let Hashing(mut out, hasher) = self.0.finish()?;
        out.write_all(hasher.finalize().as_bytes())
    }
}

/// A bundle whose hash matches and whose items have all passed `check`.
pub struct Checked<R> {
    source: R,
    stream_bytes: u64,
}

impl<R: Read + Seek> Checked<R> {
    pub fn open(mut source: R) -> Result<Self> {
        let hashed_bytes =
            source.seek(SeekFrom::End(0))?.checked_sub(blake3::OUT_LEN as u64).context(REFUSED)?;
        source.rewind()?;
        let (mut first_line, mut hash) = (Vec::new(), [0; blake3::OUT_LEN]);
        (&mut source).take(FIRST_LINE.len() as u64).read_to_end(&mut first_line)?;
        ensure!(
            first_line == FIRST_LINE || first_line == FIRST_LINE_OF_FORMAT_1,
            "the bundle is altered, or of a newer format than this summa reads; upgrade summa"
        );
        source.rewind()?;
        let actual = blake3::Hasher::new().update_reader((&mut source).take(hashed_bytes))?.finalize();
        source.read_exact(&mut hash)?;
        ensure!(actual == hash, REFUSED);
        let stream_bytes = hashed_bytes.checked_sub(FIRST_LINE.len() as u64).context(REFUSED)?;
        let mut bundle = Self { source, stream_bytes };
        check(bundle.pieces()?).context(REFUSED)?;
        Ok(bundle)
    }

    pub fn pieces(&mut self) -> Result<impl Iterator<Item = Result<Piece>>> {
        self.source.seek(SeekFrom::Start(FIRST_LINE.len() as u64))?;
        let mut stream = BufReader::new(zstd::Decoder::new((&mut self.source).take(self.stream_bytes))?);
        Ok(std::iter::from_fn(move || read_piece(&mut stream).transpose()))
    }
}

fn read_piece(stream: &mut impl BufRead) -> Result<Option<Piece>> {
    if stream.fill_buf()?.is_empty() {
        return Ok(None);
    }
    Ok(Some(match codec::read(stream)? {
        Item::Section(heading) => Piece::Section(heading),
        Item::Record(time, meta, bytes) => {
            ensure!(bytes as usize <= MAX_PAYLOAD_BYTES, "a record is too long");
            let mut payload = vec![0; bytes as usize];
            stream.read_exact(&mut payload)?;
            Piece::Record(Record { number: DocId(0), time, meta, payload })
        }
    }))
}

/// Checks that the bundle obeys every rule that an export does. The hash only detects accidental changes, since
/// anyone can recompute it.
fn check(pieces: impl Iterator<Item = Result<Piece>>) -> Result<()> {
    let mut section = None;
    for piece in pieces {
        match piece? {
            Piece::Section(heading) => {
                let places = heading.as_ref().map_or(&[][..], |heading| &heading.places);
                ensure!(places.is_sorted_by(|a, b| a.0 < b.0), "its rows are out of order");
                let numbers = 1..=places.len() + MOST_MISSING_ROWS;
                ensure!(
                    places.iter().all(|(record, _)| numbers.contains(&(*record as usize))),
                    "a row's number is wrong"
                );
                section = heading;
            }
            Piece::Record(record) => check_record(&record.meta, section.as_ref())?,
        }
    }
    Ok(())
}

fn check_record(meta: &Meta, heading: Option<&Heading>) -> Result<()> {
    let places = heading.map_or(&[][..], |heading| &heading.places);
    let is_in_place = match meta {
        Meta::Document(_) | Meta::Fact(Fact::Usage(_) | Fact::Project(_) | Fact::Forgotten(_))
            if heading.is_none() =>
        {
            return Ok(());
        }
        Meta::Row(crate::model::Row { place, .. })
        | Meta::Stub(
            Stub::ErasedRow(place)
            | Stub::SkippedRow(place)
            | Stub::WithheldRow(crate::model::WithheldRow { place, .. }),
        ) => places.binary_search(&(place.record, place.source_key)).is_ok(),
        Meta::Summary(summary) => {
            1 <= summary.from
                && summary.from <= summary.to
                && places.last().is_some_and(|(last, _)| summary.to <= *last)
        }
        Meta::Tombstone(_) | Meta::ErasureDone(_) | Meta::Stub(_) | Meta::Fact(Fact::Opened(_)) => {
            bail!("it holds a kind of record that no export writes")
        }
        Meta::Document(_) | Meta::Fact(_) => true,
    };
    ensure!(
        is_in_place && meta.conversation() == heading.map(|heading| heading.opened.conversation),
        "a record is out of place"
    );
    Ok(())
}
