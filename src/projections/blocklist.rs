//! The keys that tombstones block, in a sorted file that a hook can consult without opening the catalog.
//!
//! The file starts with the number of the latest forgetting that it covers. Blocks of up to 511 keys follow, each
//! with a checksum that also covers that number, the block's index and the file's length.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;

use anyhow::Result;

use crate::config::DataFolder;
use crate::log::Log;
use crate::model::{DocId, Key};
use crate::platform;

const BLOCK_KEYS: usize = 511;
const BLOCK_BYTES: u64 = 4096;
const HEADER_BYTES: u64 = 8;

pub struct Blocklist<'a> {
    log: &'a Log,
    path: PathBuf,
    /// The latest forgetting that it covers.
    pub last_forget: DocId,
    keys: RefCell<Keys>,
}

enum Keys {
    InMemory(Vec<Key>),
    OnDisk(Stored),
}

struct Stored {
    file: File,
    length: u64,
    last_forget: DocId,
    blocks: HashMap<u64, Vec<Key>>,
}

impl<'a> Blocklist<'a> {
    /// Covers every tombstone written before this call.
    pub fn open(folder: &DataFolder, log: &'a Log) -> Result<Self> {
        let (path, last_forget) = (folder.projections().join("catalog.blocklist"), log.head()?.last_forget);
        let mut blocklist = Self { log, path, last_forget, keys: RefCell::new(Keys::InMemory(Vec::new())) };
        if last_forget.0 > 0 {
            *blocklist.keys.get_mut() = match Stored::open(&blocklist.path) {
                Some(stored) if stored.last_forget == last_forget => Keys::OnDisk(stored),
                stored => {
                    Keys::InMemory(blocklist.renew(stored.filter(|old| old.last_forget < last_forget))?)
                }
            };
        }
        Ok(blocklist)
    }

    pub fn contains(&self, key: Key) -> Result<bool> {
        let mut keys = self.keys.borrow_mut();
        loop {
            match &mut *keys {
                Keys::InMemory(keys) => return Ok(keys.binary_search(&key).is_ok()),
                Keys::OnDisk(stored) => match stored.contains(key) {
                    Some(answer) => return Ok(answer),
                    None => *keys = Keys::InMemory(self.renew(None)?),
                },
            }
        }
    }

    pub fn contains_any(&self, keys: &[Key]) -> Result<bool> {
        keys.iter().try_fold(false, |found, key| Ok(found || self.contains(*key)?))
    }

    /// Adds the later tombstones to what an older file holds, and tries to save the result.
    fn renew(&self, older: Option<Stored>) -> Result<Vec<Key>> {
        let (after, mut keys) =
            older.and_then(|older| Some((older.last_forget, older.all()?))).unwrap_or_default();
        let reader = self.log.reader()?;
        keys.extend(
            reader.forgettings_after(after)?.into_iter().flat_map(|(_, tombstone)| tombstone.blocked),
        );
        keys.sort();
        keys.dedup();
        let last_forget = reader.head().last_forget;
        let blocks = keys.len() / BLOCK_KEYS + 1;
        let length = HEADER_BYTES + 8 * (keys.len() + blocks) as u64;
        let mut bytes = last_forget.0.to_le_bytes().to_vec();
        for index in 0..blocks {
            let start = bytes.len();
            bytes.extend(
                keys[index * BLOCK_KEYS..].iter().take(BLOCK_KEYS).flat_map(|key| key.0.to_le_bytes()),
            );
            bytes.extend(checksum(&bytes[start..], [index as u64, length, last_forget.0]));
        }
        // On a disk that cannot be written, the next caller reads the tombstones again.
        let _ = platform::replace_file(&self.path, &bytes);
        Ok(keys)
    }
}

/// Each method gives `None` if the file is damaged.
impl Stored {
    fn open(path: &std::path::Path) -> Option<Self> {
        let (file, mut header) = (File::open(path).ok()?, [0; HEADER_BYTES as usize]);
        platform::read_at(&file, &mut header, 0).ok()?;
        let length = file.metadata().ok().map(|file| file.len()).filter(|length| *length > HEADER_BYTES)?;
        Some(Self { file, length, last_forget: DocId(u64::from_le_bytes(header)), blocks: HashMap::new() })
    }

    fn block_count(&self) -> u64 {
        (self.length - HEADER_BYTES).div_ceil(BLOCK_BYTES)
    }

    fn read_block(&self, index: u64) -> Option<Vec<Key>> {
        let start = HEADER_BYTES + index * BLOCK_BYTES;
        let mut bytes = vec![0; (self.length - start).min(BLOCK_BYTES) as usize];
        platform::read_at(&self.file, &mut bytes, start).ok()?;
        let (keys, sum) = bytes.split_last_chunk()?;
        (checksum(keys, [index, self.length, self.last_forget.0]) == *sum)
            .then(|| keys.as_chunks().0.iter().map(|key| Key(u64::from_le_bytes(*key))).collect())
    }

    fn all(&self) -> Option<Vec<Key>> {
        Some(
            (0..self.block_count()).map(|index| self.read_block(index)).collect::<Option<Vec<_>>>()?.concat(),
        )
    }

    fn contains(&mut self, key: Key) -> Option<bool> {
        let (mut low, mut high) = (0, self.block_count());
        while low < high {
            let middle = low.midpoint(high);
            if !self.blocks.contains_key(&middle) {
                self.blocks.insert(middle, self.read_block(middle)?);
            }
            match self.blocks[&middle].binary_search(&key) {
                Err(0) => high = middle,
                Err(BLOCK_KEYS) => low = middle + 1,
                found => return Some(found.is_ok()),
            }
        }
        Some(false)
    }
}

fn checksum(keys: &[u8], context: [u64; 3]) -> [u8; 8] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(keys);
    context.iter().for_each(|number| hasher.update(&number.to_le_bytes()));
    u64::from(hasher.finalize()).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::log::Prepared;
    use crate::model::{Erasure, Meta, Time, Tombstone};

    #[test]
    fn the_file_answers_as_the_tombstones_do_even_when_it_is_damaged() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = DataFolder::at(scratch.path());
        std::fs::create_dir(folder.projections()).unwrap();
        let (log, path) =
            (Log::new(&folder.log(), Default::default()), folder.projections().join("catalog.blocklist"));
        for end in [0, 1, 511, 1022, 1500] {
            let blocked = (0..end).map(|number| Key(2 * number + 1)).collect();
            let tombstone = Meta::Tombstone(Tombstone { erasure: Erasure::Forget, numbers: vec![], blocked });
            log.append(&[Prepared::new(Time::now(), &tombstone, &[]).unwrap()]).unwrap();
            for round in ["renewed", "from the file", "damaged"] {
                if round == "damaged" {
                    let mut bytes = std::fs::read(&path).unwrap();
                    bytes[9] ^= 1;
                    std::fs::write(&path, bytes).unwrap();
                }
                let blocklist = Blocklist::open(&folder, &log).unwrap();
                for key in 0..3100 {
                    assert_eq!(
                        blocklist.contains(Key(key)).unwrap(),
                        key % 2 == 1 && key < 2 * end,
                        "{round}"
                    );
                }
            }
        }
    }
}
