//! The catalog while records are applied to it. It notes which keys each [`Owner`] writes, so that an erasure can
//! remove them.

use std::collections::btree_map::Entry::{Occupied, Vacant};
use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::context::Context;
use super::entries::EntryRun;
use super::identity_filter::IdentityFilter;
use super::observations::ObservationRun;
use super::sections::{self, *};
use super::table::Table;
use super::tree_row::{RUN_ROWS, Run};
use super::types::{Conversation, Entry, Status};
use crate::log::Anchor;
use crate::model::{ConversationId, DocId, Key, RecordNo};

const CODE_DIGITS: usize = 5;

pub struct Draft {
    pub table: Table,
    pub status: Status,
    /// It must have seen every identity, so only a draft that began empty has one, or a draft that follows on from such.
    pub identity_filter: Option<IdentityFilter>,
    // These hold values that change with nearly every row, so they are encoded only once, at the commit.
    touched: HashMap<ConversationId, Box<(Conversation, Context)>>,
    entries: Runs<EntryRun>,
    tree_rows: Runs<Run>,
    observations: Runs<ObservationRun>,
    receipts: BTreeMap<Owner, Receipt>,
}

impl Draft {
    pub fn new(table: Table, status: Status) -> Self {
        let (touched, receipts) = Default::default();
        let identity_filter = (status.checkpoint.number == DocId(0)).then(IdentityFilter::new);
        let (entries, tree_rows, observations) =
            (Runs::of(ENTRY), Runs::of(TREE_ROWS), Runs::of(OBSERVATION));
        Self { table, status, identity_filter, touched, entries, tree_rows, observations, receipts }
    }

    pub fn put<T: Serialize>(&mut self, owner: impl Into<Owner>, name: Name<T>, value: &T) -> Result<()> {
        let owner = owner.into();
        if !sections::starts_with_owner(&name.0) && !self.table.is_changed(&name.0) {
            self.receipts.entry(owner).or_default().keys.push(name.0.clone());
        }
        self.table.put(owner, name, value)
    }

    /// Notes that the record with this number is the owner's.
    pub fn assign(&mut self, number: DocId, owner: Owner) {
        let numbers = &mut self.receipts.entry(owner).or_default().numbers;
        match numbers.last_mut() {
            Some((_, last)) if last.0 + 1 == number.0 => *last = number,
            _ => numbers.push((number, number)),
        }
    }

    /// Notes that one conversation's entries depend on the other's, so a forgetting in either must replay both.
    pub fn relate(&mut self, own: ConversationId, other: ConversationId) -> Result<()> {
        if own != other {
            self.put(own, RELATED.id(own).id(other), &other)?;
            self.put(own, RELATED.id(other).id(own), &own)?;
        }
        Ok(())
    }

    /// Changes a conversation, which comes into being at its first mention.
    pub fn change(
        &mut self,
        id: ConversationId,
        change: impl FnOnce(&mut Self, &mut Conversation, &mut Context) -> Result<()>,
    ) -> Result<()> {
        let mut touched = match self.touched.remove(&id) {
            Some(touched) => touched,
            None => Box::new(match self.table.get(&CONVERSATION.id(id))? {
                Some(known) => (known, self.table.get(&CONTEXT.id(id))?.unwrap_or_default()),
                None => (
                    Conversation { id, code: self.free_code(id)?, ..Conversation::default() },
                    Context::default(),
                ),
            }),
        };
        change(self, &mut touched.0, &mut touched.1)?;
        self.touched.insert(id, touched);
        Ok(())
    }

    pub fn put_entry(&mut self, id: ConversationId, entry: &Entry) -> Result<()> {
        self.tree_rows.changing(&self.table, id, entry.record / RUN_ROWS)?.set(entry);
        self.entries.changing(&self.table, id, EntryRun::number_for(entry.record))?.set(entry.clone());
        Ok(())
    }

    pub fn entry(&self, id: ConversationId, record: RecordNo) -> Result<Option<Entry>> {
        let number = EntryRun::number_for(record);
        match self.entries.changed.get(&(id, number)) {
            Some(run) => Ok(run.get(record).cloned()),
            None => {
                Ok(self.table.get(&ENTRY.id(id).record(number))?.and_then(|run| run.get(record).cloned()))
            }
        }
    }

    /// The place of the first row that had any of these identities.
    pub fn original_of(
        &self,
        identities: impl Iterator<Item = Key>,
    ) -> Result<Option<(ConversationId, RecordNo)>> {
        identities
            .filter(|key| self.identity_filter.as_ref().is_none_or(|filter| filter.may_hold(*key)))
            .find_map(|key| self.table.get(&IDENTITY.number(key.0)).transpose())
            .transpose()
    }

    pub fn put_original(&mut self, identity: Key, id: ConversationId, record: RecordNo) -> Result<()> {
        self.identity_filter.iter_mut().for_each(|filter| filter.add(identity));
        self.put(id, IDENTITY.number(identity.0), &(id, record))
    }

    /// The run that holds this record's observations, for changing.
    pub fn observations_at(&mut self, id: ConversationId, record: RecordNo) -> Result<&mut ObservationRun> {
        self.observations.changing(&self.table, id, ObservationRun::number_for(record))
    }

    pub fn conversation(&self, id: ConversationId) -> Result<Option<Conversation>> {
        match self.touched.get(&id) {
            Some(touched) => Ok(Some(touched.0.clone())),
            None => self.table.get(&CONVERSATION.id(id)),
        }
    }

    /// The conversation with only its id, project and host, which is much less to copy for each row.
    pub fn whereabouts(&self, id: ConversationId) -> Result<Option<Conversation>> {
        let Some(touched) = self.touched.get(&id) else { return self.conversation(id) };
        let (project, host) = (touched.0.project.clone(), touched.0.host.clone());
        Ok(Some(Conversation { id, project, host, ..Conversation::default() }))
    }

    /// The highest record number of another conversation so far, if it has begun.
    pub fn records_of(&self, id: ConversationId) -> Result<Option<RecordNo>> {
        Ok(self.conversation(id)?.map(|known| known.records).filter(|records| *records > 0))
    }

    fn free_code(&mut self, id: ConversationId) -> Result<String> {
        let digits = id.to_string();
        for length in CODE_DIGITS..digits.len() {
            let name = CODE.number(Key::of(&digits[..length]).0);
            if self.table.get(&name)?.is_none() {
                self.put(id, name, &())?;
                return Ok(format!("#{}", &digits[..length]));
            }
        }
        Ok(format!("#{digits}"))
    }

    /// The owners of these records and all that are related to them, with the numbers of all their records, in order.
    pub fn affected_by(&mut self, ranges: &[(DocId, DocId)]) -> Result<(BTreeSet<Owner>, Vec<DocId>)> {
        self.move_to_table()?;
        let (mut owners, mut unvisited, mut numbers) = (BTreeSet::new(), Vec::new(), Vec::new());
        for (from, to) in ranges {
            let runs =
                self.table.take_while(&OWNED_RUN.number(from.0), &OWNED_RUN.all(), |run| run.0 <= *to)?;
            unvisited.extend(runs.into_iter().map(|(.., owner)| owner));
        }
        while let Some(owner) = unvisited.pop() {
            if owners.insert(owner) {
                unvisited.extend(self.table.below(&RELATED.number(owner.0))?.into_iter().map(Owner::from));
                numbers.extend(numbers_of(&self.table, owner)?);
            }
        }
        numbers.sort_unstable();
        Ok((owners, numbers))
    }

    /// Removes all that the owner's records wrote. That frees the slot of its cipher key, and a scrub destroys the
    /// key.
    pub fn remove(&mut self, owner: Owner) -> Result<()> {
        for key in self.table.below(&RECEIPT.number(owner.0))?.into_iter().flat_map(|receipt| receipt.keys) {
            if let Some(name) = DOCUMENT.holding(&key) {
                self.status.document_bytes -= self.table.get(&name)?.map_or(0, |entry| entry.bytes);
            }
            self.table.remove(key);
        }
        let prefixes = OWNED.map(|section| [&[section][..], &owner.0.to_be_bytes()].concat());
        prefixes.iter().try_for_each(|prefix| self.table.remove_below(prefix))
    }

    pub fn commit(&mut self, checkpoint: Anchor) -> Result<()> {
        self.move_to_table()?;
        let slots = self.table.assign_slots(&mut self.status.key_slots)?;
        self.status.checkpoint = checkpoint;
        self.table.put(Owner(0), STATUS.all(), &self.status)?;
        self.table.commit(&slots)
    }

    fn move_to_table(&mut self) -> Result<()> {
        self.status.batches += 1;
        for (id, touched) in self.touched.drain() {
            let (conversation, context) = *touched;
            self.table.put(id.into(), CONVERSATION.id(id), &conversation)?;
            self.table.put(id.into(), CONTEXT.id(id), &context)?;
        }
        self.entries.move_to(&mut self.table)?;
        self.tree_rows.move_to(&mut self.table)?;
        self.observations.move_to(&mut self.table)?;
        for (owner, mut receipt) in std::mem::take(&mut self.receipts) {
            for &(first, last) in &receipt.numbers {
                receipt.keys.push(OWNED_RUN.number(last.0).0);
                self.table.put(owner, OWNED_RUN.number(last.0), &(first, last, owner))?;
            }
            self.table.put(owner, RECEIPT.number(owner.0).number(self.status.batches.into()), &receipt)?;
        }
        Ok(())
    }
}

/// The changed values of a section that holds each conversation's rows in numbered runs.
struct Runs<T> {
    section: Section<T>,
    changed: BTreeMap<(ConversationId, u32), T>,
}

impl<T: Default + Serialize + DeserializeOwned> Runs<T> {
    fn of(section: Section<T>) -> Self {
        Self { section, changed: BTreeMap::new() }
    }

    fn changing(&mut self, table: &Table, id: ConversationId, number: u32) -> Result<&mut T> {
        Ok(match self.changed.entry((id, number)) {
            Occupied(changed) => changed.into_mut(),
            Vacant(place) => {
                place.insert(table.get(&self.section.id(id).record(number))?.unwrap_or_default())
            }
        })
    }

    fn move_to(&mut self, table: &mut Table) -> Result<()> {
        let mut runs = std::mem::take(&mut self.changed).into_iter();
        runs.try_for_each(|((id, number), run)| {
            table.put(id.into(), self.section.id(id).record(number), &run)
        })
    }
}

/// The owner's records, in order.
pub fn numbers_of(table: &Table, owner: Owner) -> Result<Vec<DocId>> {
    let ranges = table.below(&RECEIPT.number(owner.0))?.into_iter().flat_map(|receipt| receipt.numbers);
    Ok(ranges.flat_map(|(first, last)| first.0..=last.0).map(DocId).collect())
}
