//! Chooses the local conversation into which each conversation of a bundle is merged.
//!
//! One whose rows agree with the bundle's wherever both have a row is extended. Otherwise the two have parted ways,
//! and the bundle's becomes a fork, so that both keep their record numbers.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Result, ensure};

use crate::archive::Archive;
use crate::archive::bundle::file::Heading;
use crate::archive::session::Session;
use crate::model::{ConversationId, Key, Opened, RecordNo, RowPlace, Time};
use crate::projections::catalog::{Catalog, Entry, RowState};
use crate::projections::identity::Identifier;

pub struct Destinations {
    /// The archive's conversations, by the id that their session would have.
    by_session: HashMap<ConversationId, Vec<ConversationId>>,
    /// The local id of each of the bundle's conversations that has been merged so far.
    moved: HashMap<ConversationId, ConversationId>,
    taken: HashSet<ConversationId>,
}

pub struct Destination {
    pub id: ConversationId,
    /// To be stored before anything else, unless the conversation is open already.
    pub opening: Option<(Time, Opened)>,
    /// The rows that the bundle has and that were erased here, or were private.
    pub withheld: BTreeSet<RecordNo>,
    /// The ids of the calls in withheld private rows. Those calls' outputs are not stored either.
    pub private_calls: HashSet<Key>,
    pub has_grown: bool,
    pub session: String,
    /// For the rows of a bundle of format 1, which have no keys.
    pub identifier: Identifier,
    /// For each call id, the `reuse` count in the latest row that had it. Hosts may use an id more than once.
    pub reuses: HashMap<Key, u32>,
    states: HashMap<RecordNo, RowState>,
    /// The number and source key of each erased row, in this conversation and in the other candidates that were
    /// tried.
    erased: HashSet<(RecordNo, Key)>,
    _session: Session,
}

impl Destinations {
    pub fn new(catalog: &Catalog) -> Result<Self> {
        let mut by_session: HashMap<_, Vec<_>> = HashMap::new();
        for known in catalog.conversations()?.into_iter().filter(|known| known.opened) {
            let session = ConversationId::new(&known.host, &known.session, known.subagent.as_deref());
            by_session.entry(session).or_default().push(known.id);
        }
        Ok(Self { by_session, moved: HashMap::new(), taken: HashSet::new() })
    }

    /// Chooses the conversation, and locks it against capture.
    pub fn enter(&mut self, archive: &Archive, catalog: &Catalog, heading: Heading) -> Result<Destination> {
        let mut erased = HashSet::new();
        let id = self.choose(catalog, &heading, &mut erased)?;
        self.moved.insert(heading.opened.conversation, id);
        self.taken.insert(id);

        let mut session = archive.session(id, archive.lock_wait)?;
        let mut latest = None;
        if !session.is_new() {
            session.state.capture.cursor = None;
            session.save()?;
            latest = Some(archive.snapshot()?.catalog);
        }
        let catalog = latest.as_ref().unwrap_or(catalog);
        let entries = catalog.all_entries(id)?;
        ensure!(
            parting(&entries, &heading).is_none(),
            "a conversation in it went on during the import; import it again"
        );
        let parent = heading.opened.parent.map(|parent| self.moved.get(&parent).copied().unwrap_or(parent));
        let opening = (heading.created, Opened { conversation: id, parent, ..heading.opened });
        Ok(Destination {
            id,
            session: opening.1.session.clone(),
            identifier: Identifier::default(),
            reuses: HashMap::new(),
            opening: catalog.conversation(id)?.is_none_or(|known| !known.opened).then_some(opening),
            withheld: BTreeSet::new(),
            private_calls: HashSet::new(),
            has_grown: false,
            states: entries.iter().map(|entry| (entry.record, entry.state)).collect(),
            erased,
            _session: session,
        })
    }

    fn choose(
        &self,
        catalog: &Catalog,
        heading: &Heading,
        erased: &mut HashSet<(RecordNo, Key)>,
    ) -> Result<ConversationId> {
        let Opened { conversation: own, host, session, subagent, .. } = &heading.opened;
        let mut entries_of = |id| {
            let entries = catalog.all_entries(id)?;
            let gone = entries.iter().filter(|entry| entry.state == RowState::Erased);
            erased.extend(gone.map(|entry| (entry.record, entry.source_key)));
            anyhow::Ok(entries)
        };
        // The other archive may know one of this archive's conversations as a fork, under another id.
        let session = ConversationId::new(host, session, subagent.as_deref());
        let namesakes =
            [own, &session].into_iter().chain(self.by_session.get(&session).into_iter().flatten());
        for &id in namesakes.filter(|id| !self.taken.contains(id)) {
            let entries = entries_of(id)?;
            if !entries.is_empty() && parting(&entries, heading).is_none() {
                return Ok(id);
            }
        }
        let mut id = *own;
        loop {
            match parting(&entries_of(id)?, heading) {
                None if !self.taken.contains(&id) => return Ok(id),
                key => id = id.variant(key.unwrap_or_default()),
            }
        }
    }
}

/// The key of the bundle's first row that differs from the archive's of the same number.
fn parting(entries: &[Entry], heading: &Heading) -> Option<Key> {
    entries.iter().find_map(|entry| {
        let index = heading.places.binary_search_by_key(&entry.record, |(record, _)| *record).ok()?;
        Some(heading.places[index].1).filter(|key| *key != entry.source_key)
    })
}

impl Destination {
    pub fn was_erased(&self, place: &RowPlace) -> bool {
        self.erased.contains(&(place.record, place.source_key))
    }

    /// Reserves the row's record number, and returns true, if it is unused or its row is in one of the `yielding`
    /// states.
    pub fn claim(&mut self, place: &RowPlace, yielding: &[RowState]) -> bool {
        let is_free = self.states.get(&place.record).is_none_or(|state| yielding.contains(state));
        if is_free {
            self.states.insert(place.record, RowState::Bookkeeping);
        }
        is_free
    }
}
