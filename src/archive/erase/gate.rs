//! The gate that every row, output and imported record passes on its way into the log.
//!
//! A batch is appended only if no forgetting has come since it was checked, which the log tests under its lock.
//! Otherwise the batch is checked again. So nothing slips in behind a tombstone.

use anyhow::Result;

use super::blocklist_keys;
use crate::archive::Archive;
use crate::log::{Anchor, Prepared};
use crate::model::{ConversationId, DocId, Key, Meta, RowKeys, RowPlace, Stub, Time, WithholdReason};
use crate::projections::blocklist::Blocklist;

const BATCH_BYTES: usize = 4 << 20;

/// Hooks do not record this as a failure. The host goes on with its own output.
#[derive(Debug, thiserror::Error)]
#[error("it was forgotten, or its conversation is private, so it is not stored")]
pub struct Withheld;

pub struct Gate<'a> {
    archive: &'a Archive,
    pub blocklist: Blocklist<'a>,
    /// The last record that it has appended.
    pub appended: Option<Anchor>,
    batch: Vec<Prepared>,
    /// One for each record of the batch.
    checks: Vec<Check>,
    batch_bytes: usize,
}

struct Check {
    /// The keys that block the record.
    keys: Vec<Key>,
    /// `None` for a stub, which a private conversation may have.
    conversation: Option<ConversationId>,
    /// For a row, its place and the keys that it shares with its copies.
    row: Option<(RowPlace, Vec<Key>)>,
}

impl Archive {
    pub(in crate::archive) fn gate(&self) -> Result<Gate<'_>> {
        let blocklist = Blocklist::open(&self.folder, &self.log)?;
        Ok(Gate {
            archive: self,
            blocklist,
            appended: None,
            batch: Vec::new(),
            checks: Vec::new(),
            batch_bytes: 0,
        })
    }

    /// Appends one record unless any of the keys is blocked, or its conversation is private.
    /// It is durable after the log's next sync.
    pub(in crate::archive) fn append_unless_blocked(
        &self,
        meta: &Meta,
        payload: &[u8],
        keys: Vec<Key>,
    ) -> Result<Option<DocId>> {
        let mut gate = self.gate()?;
        if gate.blocklist.contains_any(&keys)? || gate.is_private(meta.conversation())? {
            return Ok(None);
        }
        gate.add(Time::now(), meta, payload, keys)?;
        gate.flush()
    }
}

impl Gate<'_> {
    /// Queues a record. The caller must have checked that none of `keys` is blocked.
    pub fn push(&mut self, time: Time, meta: &Meta, payload: &[u8], keys: Vec<Key>) -> Result<()> {
        self.add(time, meta, payload, keys)?;
        if self.batch_bytes >= BATCH_BYTES {
            self.flush()?;
        }
        Ok(())
    }

    fn add(&mut self, time: Time, meta: &Meta, payload: &[u8], keys: Vec<Key>) -> Result<()> {
        self.batch.push(Prepared::new(time, meta, payload)?);
        let conversation = meta.conversation().filter(|_| !matches!(meta, Meta::Stub(_)));
        let row = match meta {
            Meta::Row(row) => Some((row.place, row.keys.iter().flat_map(RowKeys::shared).collect())),
            _ => None,
        };
        self.checks.push(Check { keys, conversation, row });
        self.batch_bytes += payload.len() + size_of::<Meta>();
        Ok(())
    }

    /// Returns the first number of the batch, if anything was left to append. The caller syncs the log.
    pub fn flush(&mut self) -> Result<Option<DocId>> {
        let mut first = None;
        while first.is_none() && !self.batch.is_empty() {
            first = self.archive.log.append_unless_overtaken(self.blocklist.last_forget, &self.batch)?;
            if first.is_none() {
                self.check_again()?;
            }
        }
        if let (Some(first), Some(last)) = (first, self.batch.last()) {
            let number = DocId(first.0 + self.batch.len() as u64 - 1);
            self.appended = Some(Anchor { number, time: Some(last.time) });
        }
        (self.batch, self.checks, self.batch_bytes) = Default::default();
        Ok(first)
    }

    fn check_again(&mut self) -> Result<()> {
        self.blocklist = Blocklist::open(&self.archive.folder, &self.archive.log)?;
        for (record, check) in
            std::mem::take(&mut self.batch).into_iter().zip(std::mem::take(&mut self.checks))
        {
            let is_blocked = self.blocklist.contains_any(&check.keys)?;
            if !is_blocked && !self.is_private(check.conversation)? {
                self.batch.push(record);
                self.checks.push(check);
            } else if let Some((place, shared)) = check.row {
                let stub = match is_blocked {
                    true => Stub::ErasedRow(place),
                    false => blocklist_keys::withheld(place, WithholdReason::Private, shared.into_iter()),
                };
                self.add(Time::now(), &Meta::Stub(stub), &[], Vec::new())?;
            }
        }
        Ok(())
    }

    fn is_private(&self, conversation: Option<ConversationId>) -> Result<bool> {
        conversation.map_or(Ok(false), |id| self.archive.is_private_by(&self.blocklist, id, None))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::DataFolder;
    use crate::model::Row;

    #[test]
    fn a_forgetting_stops_rows_that_were_checked_before_it() {
        let scratch = tempfile::tempdir().unwrap();
        let archive = Archive::open_at(DataFolder::at(scratch.path())).unwrap();
        let place = |record| RowPlace { conversation: ConversationId(1), record, source_key: Key(0) };
        let row = |record| {
            Meta::Row(Row { place: place(record), host: "h".into(), unterminated: false, keys: None })
        };
        let mut gate = archive.gate().unwrap();
        gate.push(Time::now(), &row(1), b"secret", vec![Key(7)]).unwrap();
        gate.push(Time::now(), &row(2), b"kept", vec![Key(8)]).unwrap();
        archive.order_forgetting(Vec::new(), vec![Key(7)], Vec::new()).unwrap();
        assert_eq!(gate.flush().unwrap(), Some(DocId(2)));
        let stored = |number| archive.log.reader().unwrap().get(DocId(number)).unwrap().unwrap().meta;
        assert_eq!([stored(2), stored(3)], [Meta::Stub(Stub::ErasedRow(place(1))), row(2)]);
        assert_eq!(gate.appended, Some(archive.log.reader().unwrap().anchor(DocId(3)).unwrap()));
    }
}
