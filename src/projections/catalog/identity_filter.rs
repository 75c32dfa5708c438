//! Spares a replay of the whole log most of its lookups of identities.
//!
//! Nearly every row's identity is new. Learning that from the file costs a read at a random place, which gets
//! slower as the catalog outgrows its cache.

use crate::model::Key;

/// 4 MB. With a million rows, 3 lookups in 100 still reach the file.
const BITS: u64 = 1 << 25;

/// A Bloom filter with one bit for each identity. Identities are hashes already.
pub struct IdentityFilter(Vec<u64>);

impl IdentityFilter {
    pub fn new() -> Self {
        Self(vec![0; (BITS / 64) as usize])
    }

    pub fn add(&mut self, identity: Key) {
        let (word, bit) = place(identity);
        self.0[word] |= bit;
    }

    pub fn may_hold(&self, identity: Key) -> bool {
        let (word, bit) = place(identity);
        self.0[word] & bit != 0
    }
}

fn place(identity: Key) -> (usize, u64) {
    ((identity.0 % BITS / 64) as usize, 1 << (identity.0 % 64))
}
