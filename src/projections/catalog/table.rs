//! The catalog's one redb table. Changes wait in memory until a commit, and reads see them.
//!
//! A stored value ends with a checksum. One that holds text is enciphered, and starts with its key's slot and
//! its commit's nonce.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, ErrorKind};
use std::ops::Bound::Excluded;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use anyhow::Result;
use redb::{Database, ReadOnlyDatabase, ReadOnlyTable, ReadableDatabase, ReadableTable, TableDefinition};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::key_ring::KeyRing;
use super::sections::{self, KEY_SLOT, Name, Owner};
use crate::model::codec;

type Bytes = &'static [u8];
const TABLE: TableDefinition<Bytes, Bytes> = TableDefinition::new("catalog");
const TEXT_HEADER_BYTES: usize = 8;
/// Added to a prefix, this sorts after every key that starts with the prefix.
const PAST_ALL_KEYS: [u8; 40] = [0xff; 40];

/// Written to the stamp file when a read meets damage, so that the next opening rebuilds the catalog.
pub const CONDEMNED: &str = "damaged";

#[derive(Debug, thiserror::Error)]
#[error("the catalog is damaged; try again, and it is rebuilt")]
pub struct Damaged;

/// Tells damage, which a rebuild cures, from trouble with the disk, which may be temporary.
pub fn judge(error: impl Into<redb::Error>) -> anyhow::Error {
    match error.into() {
        redb::Error::Io(error)
            if matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof) =>
        {
            Damaged.into()
        }
        redb::Error::Io(error) => error.into(),
        error @ (redb::Error::PreviousIo | redb::Error::DatabaseAlreadyOpen) => {
            io::Error::other(error.to_string()).into()
        }
        _ => Damaged.into(),
    }
}

/// redb may panic on a damaged file.
pub fn without_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Damaged.into()))
}

#[derive(Default)]
enum Backing {
    #[default]
    Memory,
    /// Damage is noted in the stamp, which makes the next opening start afresh.
    ReadOnly {
        _database: ReadOnlyDatabase,
        stamp: PathBuf,
    },
    Writable {
        database: Database,
        key_file: PathBuf,
    },
}

/// Without a writable file, changes stay in memory until the table is dropped.
#[derive(Default)]
pub struct Table {
    committed: Option<ReadOnlyTable<Bytes, Bytes>>,
    /// `None` removes the key.
    changes: BTreeMap<Vec<u8>, Option<(Owner, Vec<u8>)>>,
    pub key_ring: KeyRing,
    backing: Backing,
}

impl Table {
    pub fn read_only(database: ReadOnlyDatabase, stamp: PathBuf) -> Result<Self> {
        let committed = latest_commit(&database)?;
        Ok(Self { committed, backing: Backing::ReadOnly { _database: database, stamp }, ..Self::default() })
    }

    pub fn writable(database: Database, key_file: PathBuf) -> Result<Self> {
        let committed = latest_commit(&database)?;
        Ok(Self { committed, backing: Backing::Writable { database, key_file }, ..Self::default() })
    }

    pub fn get<T: DeserializeOwned>(&self, name: &Name<T>) -> Result<Option<T>> {
        self.get_as(&name.0)
    }

    /// For reading the start of a value whose layout may be another version's.
    pub fn get_as<T: DeserializeOwned>(&self, key: &[u8]) -> Result<Option<T>> {
        self.noting_damage(|| match (self.changes.get(key), &self.committed) {
            (Some(changed), _) => changed.as_ref().map(|(_, value)| decode(value)).transpose(),
            (None, Some(table)) => table
                .get(key)
                .map_err(judge)?
                .map(|stored| decode(&self.unpack(key, stored.value())?))
                .transpose(),
            (None, None) => Ok(None),
        })
    }

    pub fn between<T: DeserializeOwned>(&self, first: &Name<T>, last: &Name<T>) -> Result<Vec<T>> {
        self.take_while(first, last, |_| true)
    }

    /// Like [`Self::between`], but holds only one value at a time.
    pub fn each<T: DeserializeOwned>(
        &self,
        first: &Name<T>,
        last: &Name<T>,
        mut take: impl FnMut(T),
    ) -> Result<()> {
        self.visit(&first.0, &last.0, |_, value| decode(value).map(&mut take).map(|()| true))
    }

    /// The values whose keys start with `prefix`.
    pub fn below<T: DeserializeOwned>(&self, prefix: &Name<T>) -> Result<Vec<T>> {
        self.take_while(prefix, prefix, |_| true)
    }

    /// The values from `first` to the last key that starts with `last`, for as long as `wanted` holds.
    pub fn take_while<T: DeserializeOwned>(
        &self,
        first: &Name<T>,
        last: &Name<T>,
        wanted: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>> {
        let mut values = Vec::new();
        self.visit(&first.0, &last.0, |_, value| {
            let value = Some(decode(value)?).filter(&wanted);
            let goes_on = value.is_some();
            values.extend(value);
            Ok(goes_on)
        })?;
        Ok(values)
    }

    /// A hash of the catalog's content, leaving out what depends on how records were split into commits. `verify`
    /// compares it with a replay's.
    pub fn fingerprint(&self) -> Result<blake3::Hash> {
        let mut hasher = blake3::Hasher::new();
        self.visit(&[], &[], |key, value| {
            if !sections::is_internal(key) {
                hasher.update(key).update(value);
            }
            Ok(true)
        })?;
        Ok(hasher.finalize())
    }

    /// Calls `each` with every key in the range and its deciphered value, in order, until it returns false.
    fn visit(
        &self,
        first: &[u8],
        last: &[u8],
        mut each: impl FnMut(&[u8], &[u8]) -> Result<bool>,
    ) -> Result<()> {
        let last = [last, &PAST_ALL_KEYS].concat();
        if first > &last[..] {
            return Ok(());
        }
        self.noting_damage(|| {
            let mut changes = self.changes.range(first.to_vec()..=last.clone()).peekable();
            let committed = self.committed.as_ref().map(|table| table.range(first..=&last[..]));
            let mut committed = committed.transpose().map_err(judge)?.into_iter().flatten();
            loop {
                let stored = committed.next().transpose().map_err(judge)?;
                let (key, mut is_changed) = (stored.as_ref().map(|(key, _)| key.value()), false);
                while let Some((changed, value)) =
                    changes.next_if(|(at, _)| key.is_none_or(|key| &at[..] <= key))
                {
                    is_changed |= Some(&changed[..]) == key;
                    if let Some((_, value)) = value
                        && !each(changed, value)?
                    {
                        return Ok(());
                    }
                }
                let Some((key, value)) = &stored else { return Ok(()) };
                if !is_changed && !each(key.value(), &self.unpack(key.value(), value.value())?)? {
                    return Ok(());
                }
            }
        })
    }

    pub fn put<T: Serialize>(&mut self, owner: Owner, name: Name<T>, value: &T) -> Result<()> {
        self.changes.insert(name.0, Some((owner, codec::encode(value)?)));
        Ok(())
    }

    pub fn is_changed(&self, key: &[u8]) -> bool {
        matches!(self.changes.get(key), Some(Some(_)))
    }

    pub fn remove(&mut self, key: Vec<u8>) {
        self.changes.insert(key, None);
    }

    pub fn remove_below(&mut self, prefix: &[u8]) -> Result<()> {
        let mut keys = Vec::new();
        self.visit(prefix, prefix, |key, _| {
            keys.push(key.to_vec());
            Ok(true)
        })?;
        keys.into_iter().for_each(|key| self.remove(key));
        Ok(())
    }

    /// The key slot of each owner whose text is about to be committed. New ones are counted in `slots_given_out`.
    pub fn assign_slots(&mut self, slots_given_out: &mut u32) -> Result<HashMap<Owner, u32>> {
        let texts = self.changes.iter().filter(|(key, _)| sections::holds_text(key));
        let mut slots: HashMap<_, _> =
            texts.filter_map(|(_, change)| Some((change.as_ref()?.0, 0))).collect();
        let first_new = *slots_given_out;
        for (owner, slot) in &mut slots {
            *slot = self.get(&KEY_SLOT.number(owner.0))?.unwrap_or(*slots_given_out);
            if slot == slots_given_out {
                self.put(*owner, KEY_SLOT.number(owner.0), slot)?;
                *slots_given_out += 1;
            }
        }
        if let Backing::Writable { key_file, .. } = &self.backing
            && *slots_given_out > first_new
        {
            self.key_ring.renew(first_new..*slots_given_out)?;
            self.key_ring.write(key_file)?;
        }
        Ok(slots)
    }

    pub fn commit(&mut self, slots: &HashMap<Owner, u32>) -> Result<()> {
        let Backing::Writable { database, .. } = &self.backing else { return Ok(()) };
        let nonce = KeyRing::new_nonce()?;
        self.committed = None;
        let mut transaction = database.begin_write().map_err(judge)?;
        // Otherwise the first opening after a kill reads the whole file.
        transaction.set_quick_repair(true);
        let mut table = transaction.open_table(TABLE).map_err(judge)?;
        let mut changes = std::mem::take(&mut self.changes).into_iter().peekable();
        let mut stored = Vec::new();
        while let Some((key, change)) = changes.next() {
            let Some((owner, value)) = change else {
                table.remove(&key[..]).map_err(judge)?;
                continue;
            };
            self.pack(&key, &value, slots.get(&owner), nonce, &mut stored)?;
            table.insert(&key[..], &stored[..]).map_err(judge)?;
            if changes.peek().is_none_or(|(next, _)| !sections::are_neighbours(&key, next)) {
                continue;
            }
            // A conversation's new rows all go into one gap of the table, which a cursor fills without a search each.
            let mut cursor = table.lower_bound_mut(Excluded(&key[..])).map_err(judge)?;
            let gap_end = cursor.peek_next().map_err(judge)?.map(|(key, _)| key.value().to_vec());
            while let Some((key, Some((owner, value)))) = changes
                .next_if(|(key, change)| change.is_some() && gap_end.as_ref().is_none_or(|end| key < end))
            {
                self.pack(&key, &value, slots.get(&owner), nonce, &mut stored)?;
                cursor.insert_before(&key[..], &stored[..]).map_err(judge)?;
            }
            cursor.close().map_err(judge)?;
        }
        drop(table);
        transaction.commit().map_err(judge)?;
        self.committed = latest_commit(database)?;
        Ok(())
    }

    /// Fills `stored` with the value as the file holds it.
    fn pack(
        &self,
        key: &[u8],
        value: &[u8],
        slot: Option<&u32>,
        nonce: u32,
        stored: &mut Vec<u8>,
    ) -> Result<()> {
        stored.clear();
        if sections::holds_text(key) {
            let slot = *slot.ok_or(Damaged)?;
            stored.extend([slot, nonce].into_iter().flat_map(u32::to_le_bytes));
            stored.extend_from_slice(value);
            let text = &mut stored[TEXT_HEADER_BYTES..];
            anyhow::ensure!(self.key_ring.apply(slot, [&nonce.to_le_bytes(), key], text), Damaged);
        } else {
            stored.extend_from_slice(value);
        }
        stored.extend(checksum(key, stored));
        Ok(())
    }

    fn unpack<'a>(&self, key: &[u8], stored: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let checked = stored.split_last_chunk().filter(|(value, sum)| checksum(key, value) == **sum);
        let (value, _) = checked.ok_or(Damaged)?;
        if !sections::holds_text(key) {
            return Ok(value.into());
        }
        let (&[a, b, c, d, ref nonce @ ..], text) =
            value.split_first_chunk::<TEXT_HEADER_BYTES>().ok_or(Damaged)?;
        let mut text = text.to_vec();
        anyhow::ensure!(
            self.key_ring.apply(u32::from_le_bytes([a, b, c, d]), [nonce, key], &mut text),
            Damaged
        );
        Ok(text.into())
    }

    fn noting_damage<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        without_panics(read).inspect_err(|error| {
            if let (Backing::ReadOnly { stamp, .. }, true) = (&self.backing, error.is::<Damaged>()) {
                let _ = std::fs::write(stamp, CONDEMNED);
            }
        })
    }
}

fn latest_commit(database: &impl ReadableDatabase) -> Result<Option<ReadOnlyTable<Bytes, Bytes>>> {
    match database.begin_read().map_err(judge)?.open_table(TABLE) {
        Err(redb::TableError::TableDoesNotExist(_)) => Ok(None),
        table => Ok(Some(table.map_err(judge)?)),
    }
}

fn checksum(key: &[u8], value: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key);
    hasher.update(value);
    hasher.finalize().to_le_bytes()
}

fn decode<T: DeserializeOwned>(value: &[u8]) -> Result<T> {
    Ok(codec::decode(value).ok_or(Damaged)?.0)
}
