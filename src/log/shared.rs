//! Long texts, such as images, that sealing stores once for the whole log. Each is a file named after its hash.
//!
//! A segment's index lists the texts that its records use. An erasure removes those that no segment lists.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::frame::{Class, Frame, Header, SEALED_LEVEL, array};
use super::{Result, failpoint};
use crate::model::codec;
use crate::platform::{create_private_dir, private_file, remove_file, rename, sync, sync_dir};

const FOLDER: &str = "shared";
/// A shorter string is not worth a file. It is still compressed with the rest of its block.
const LEAST_STRING_BYTES: usize = 256 << 10;
const LEAST_PAYLOAD_BYTES: usize = 1 << 20;

/// The start of a text's BLAKE3 hash.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TextId([u8; 16]);

impl TextId {
    fn of(text: &[u8]) -> Self {
        Self(array(blake3::hash(text).as_bytes(), 0))
    }

    /// The path of its file within the log's folder.
    pub fn file_name(self) -> String {
        format!("{FOLDER}/{:032x}.text", u128::from_be_bytes(self.0))
    }
}

/// Where each shared text belongs among the bytes that follow this list in a record's payload.
type Gaps = Vec<(u32, TextId)>;

/// The shared texts of one log.
#[derive(Clone)]
pub struct SharedTexts {
    log_folder: PathBuf,
}

impl SharedTexts {
    pub fn new(log_folder: &Path) -> Self {
        Self { log_folder: log_folder.to_owned() }
    }

    /// Stores the payload's long texts durably, and returns what is left of it. `None` if it has no long text.
    pub fn take_out(&self, payload: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let (mut gaps, mut rest, mut done) = (Gaps::new(), Vec::new(), 0);
        for range in long_texts(payload) {
            rest.extend(&payload[done..range.start]);
            done = range.end;
            gaps.push((rest.len() as u32, self.store(&payload[range])?));
        }
        if gaps.is_empty() {
            return Ok(None);
        }
        Ok(Some([&codec::encode(&gaps)?, &rest, &payload[done..]].concat()))
    }

    /// The reverse of [`Self::take_out`]. `None` if a text is missing or damaged.
    pub fn put_back(&self, stored: &[u8]) -> Result<Option<Vec<u8>>> {
        let Some((gaps, length)) = codec::decode::<Gaps>(stored) else { return Ok(None) };
        let (rest, mut payload, mut done) = (&stored[length..], Vec::new(), 0);
        for (at, id) in gaps {
            let (Some(before), Some(text)) = (rest.get(done..at as usize), self.read(id)?) else {
                return Ok(None);
            };
            payload.extend_from_slice(before);
            payload.extend_from_slice(&text);
            done = at as usize;
        }
        payload.extend_from_slice(&rest[done..]);
        Ok(Some(payload))
    }

    /// `None` if the file is missing or damaged.
    pub fn read(&self, id: TextId) -> Result<Option<Vec<u8>>> {
        let file = match File::open(self.log_folder.join(id.file_name())) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let Some(header) = Header::read(&file, 0)? else { return Ok(None) };
        Ok(header.content(&file, 0)?.filter(|text| TextId::of(text) == id))
    }

    /// Stores a text unless a sound copy exists. Replacing a damaged file also repairs earlier records that use it.
    fn store(&self, text: &[u8]) -> io::Result<TextId> {
        let (id, folder) = (TextId::of(text), self.log_folder.join(FOLDER));
        if !matches!(self.read(id), Ok(Some(_))) {
            create_private_dir(&folder)?;
            sync_dir(&self.log_folder)?;
            let (mut bytes, temporary) = (Vec::new(), folder.join("new.tmp"));
            Frame::new(Class::SharedText, text, SEALED_LEVEL)?.write(0, 0, &mut bytes)?;
            let mut file = private_file().write(true).create(true).truncate(true).open(&temporary)?;
            file.write_all(&bytes).inspect_err(|_| drop(fs::remove_file(&temporary)))?;
            sync(&file)?;
            failpoint("seal.text-written")?;
            rename(&temporary, &self.log_folder.join(id.file_name()))?;
        }
        // Sync even if the file existed already, since its writer may have been killed before this step.
        sync_dir(&folder)?;
        Ok(id)
    }

    pub fn exist(&self) -> bool {
        self.log_folder.join(FOLDER).exists()
    }

    /// Removes every file that is not in `used`, including those that a crash left before any segment used them.
    pub fn keep_only(&self, used: &HashSet<TextId>) -> io::Result<()> {
        let used: HashSet<_> = used.iter().map(|id| self.log_folder.join(id.file_name())).collect();
        let folder = self.log_folder.join(FOLDER);
        for entry in fs::read_dir(&folder)? {
            let path = entry?.path();
            if path.is_file() && !used.contains(&path) {
                remove_file(&path)?;
            }
        }
        sync_dir(&folder)
    }
}

/// The texts that a payload from [`SharedTexts::take_out`] uses.
pub fn used_by(stored: &[u8]) -> impl Iterator<Item = TextId> + use<> {
    codec::decode::<Gaps>(stored).into_iter().flat_map(|(gaps, _)| gaps).map(|(_, id)| id)
}

/// The ranges to store as shared texts. These are the long JSON strings, because rows that repeat an image differ in
/// their other bytes. A very long payload without such a string is shared whole.
fn long_texts(payload: &[u8]) -> Vec<Range<usize>> {
    if payload.len() < LEAST_STRING_BYTES {
        return Vec::new();
    }
    let quotes = memchr::memchr_iter(b'"', payload).filter(|at| !payload[..*at].ends_with(b"\\"));
    let (mut texts, mut start) = (Vec::new(), 0);
    for end in quotes.chain([payload.len()]) {
        texts.extend((end - start >= LEAST_STRING_BYTES).then_some(start..end));
        start = end + 1;
    }
    if texts.is_empty() && payload.len() >= LEAST_PAYLOAD_BYTES {
        texts.push(0..payload.len());
    }
    texts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_payload_comes_back_whole_wherever_its_long_texts_stand() {
        let scratch = tempfile::tempdir().unwrap();
        let (texts, long) = (SharedTexts::new(scratch.path()), "x".repeat(LEAST_STRING_BYTES));
        for (payload, count) in [
            (long.clone(), 1),
            (format!("\"{long}\"{long}\""), 2),
            (format!("{{\"a\":\"{long}\\\"{long}\",\"b\":\"short\"}}"), 1),
            ("\"a\",".repeat(LEAST_PAYLOAD_BYTES / 4), 1),
        ] {
            let stored = texts.take_out(payload.as_bytes()).unwrap().unwrap();
            assert!(stored.len() < 100 && used_by(&stored).count() == count);
            assert!(texts.put_back(&stored).unwrap().unwrap() == payload.as_bytes());
        }
        assert!(texts.take_out(format!("\"{}\"", &long[1..]).as_bytes()).unwrap().is_none());
    }
}
