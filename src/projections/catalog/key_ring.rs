//! The random keys under which the catalog stores text, one for each owner, in a small file beside it.
//!
//! redb leaves removed values in its file. Destroying their key makes them unreadable without rewriting that
//! file. This hides nothing from someone who can read the folder, since the live keys lie beside it.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use crate::log::failpoint;
use crate::model::DocId;
use crate::platform;

const KEY_BYTES: usize = 16;

#[derive(Default)]
pub struct KeyRing {
    /// Ties the file to its catalog.
    pub id: u64,
    /// The number of a tombstone. The keys freed by it and by earlier forgettings have been destroyed.
    pub destroyed_through: DocId,
    keys: Vec<u8>,
}

impl KeyRing {
    pub fn new(destroyed_through: DocId) -> io::Result<Self> {
        Ok(Self { id: getrandom::u64().map_err(no_randomness)?, destroyed_through, keys: Vec::new() })
    }

    /// `None` if the file is damaged.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        let bytes = fs::read(path)?;
        let parse = || {
            let (body, sum) = bytes.split_last_chunk()?;
            let (id, rest) =
                body.split_first_chunk().filter(|_| crc32fast::hash(body).to_le_bytes() == *sum)?;
            let (through, keys) = rest.split_first_chunk()?;
            let (id, destroyed_through) = (u64::from_le_bytes(*id), DocId(u64::from_le_bytes(*through)));
            Some(Self { id, destroyed_through, keys: keys.to_vec() })
        };
        Ok(parse())
    }

    /// The temporary file has a fixed name, so that the next writing replaces whatever a crash left in it.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let mut bytes =
            [&self.id.to_le_bytes(), &self.destroyed_through.0.to_le_bytes(), &self.keys[..]].concat();
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        let temporary = path.with_extension("new");
        let mut file = platform::private_file().write(true).create(true).truncate(true).open(&temporary)?;
        file.write_all(&bytes)?;
        platform::sync(&file)?;
        failpoint("keys.written")?;
        platform::rename(&temporary, path)?;
        path.parent().map_or(Ok(()), platform::sync_dir)
    }

    /// Makes new keys for the slots that a commit is about to give out. They must be written before it.
    ///
    /// A commit that crashed may have left one owner's text under such a slot. Were its key kept for the slot's
    /// next owner, that text would outlive the first owner's erasure.
    pub fn renew(&mut self, slots: Range<u32>) -> io::Result<()> {
        self.keys.resize(slots.end as usize * KEY_BYTES, 0);
        getrandom::fill(&mut self.keys[slots.start as usize * KEY_BYTES..]).map_err(no_randomness)
    }

    /// The part of the nonce that all values of one commit share. It is random, since a counter would repeat after a
    /// crash.
    pub fn new_nonce() -> io::Result<u32> {
        getrandom::u32().map_err(no_randomness)
    }

    /// Destroys the keys of all slots but the `live` ones, including slots that only a crashed commit gave out.
    pub fn keep_only(&mut self, live: &HashSet<u32>, slots_given_out: u32) {
        self.keys.truncate(slots_given_out as usize * KEY_BYTES);
        let keys = (0..).zip(self.keys.chunks_mut(KEY_BYTES));
        keys.filter(|(slot, _)| !live.contains(slot)).for_each(|(_, key)| key.fill(0));
    }

    /// Enciphers or deciphers with BLAKE3's keyed output. `nonce` differs for each value. False if the key is gone.
    pub fn apply(&self, slot: u32, nonce: [&[u8]; 2], bytes: &mut [u8]) -> bool {
        let key = self.keys.chunks_exact(KEY_BYTES).nth(slot as usize);
        let Some(key) = key.filter(|key| *key != [0; KEY_BYTES]) else { return false };
        let mut hasher = blake3::Hasher::new_keyed(&std::array::from_fn(|index| key[index % KEY_BYTES]));
        let mut stream = hasher.update(nonce[0]).update(nonce[1]).finalize_xof();
        let mut pad = [0; 1024];
        for chunk in bytes.chunks_mut(pad.len()) {
            stream.fill(&mut pad[..chunk.len()]);
            chunk.iter_mut().zip(&pad).for_each(|(byte, pad)| *byte ^= pad);
        }
        true
    }
}

fn no_randomness(error: getrandom::Error) -> io::Error {
    io::Error::other(error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_that_is_given_out_again_cannot_read_what_a_crashed_commit_left() {
        let mut ring = KeyRing::default();
        ring.renew(0..2).unwrap();
        let through = |ring: &KeyRing, slot, mut bytes: [u8; 16]| {
            assert!(ring.apply(slot, [b"nonce", b"name"], &mut bytes));
            bytes
        };
        let text = *b"sixteen bytes ok";
        let (committed, left) = (through(&ring, 0, text), through(&ring, 1, text));
        ring.renew(1..2).unwrap();
        assert!(committed != text && through(&ring, 0, committed) == text && through(&ring, 1, left) != text);
    }
}
