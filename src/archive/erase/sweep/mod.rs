//! Extends the chosen records to all that must be erased with them.
//!
//! It reads only the conversations that the catalog links to those records, so its cost depends on the size of the
//! erasure, not of the archive.

mod quotes;
mod rules;
mod visits;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet, btree_map};

use anyhow::Result;

use self::visits::Visits;
use super::blocklist_keys;
use super::plan::Plan;
use super::selection::{Selection, stated_project};
use super::trace::{Role, Trace, Tracer};
use crate::archive::Archive;
use crate::log::LogError;
use crate::model::{ConversationId, DocId, Fact, Forgotten, Key, Meta};
use crate::projections::Snapshot;
use crate::projections::catalog::{Catalog, Quoted, RowState};

pub struct Sweep {
    selection: Selection,
    /// The last record covered by the plan that the user saw. A later one is erased only as a copy or a quotation.
    shown_through: DocId,
    /// The tombstone's number, once it is written. A later record is erased only as a copy.
    ordered_at: DocId,
    /// The end of the log at the latest call of `extend`.
    end: Option<DocId>,
    /// Sorted by record number.
    traces: Vec<Trace>,
    read: HashSet<DocId>,
    tracers: HashMap<Option<ConversationId>, Tracer>,
    /// The conversations of which every record has been read.
    loaded: HashSet<ConversationId>,
    /// The conversations that are erased entirely.
    whole: HashSet<ConversationId>,
    chosen: HashSet<DocId>,
    /// Every record to be erased, including the chosen ones.
    doomed: HashSet<DocId>,
    /// The doomed records whose links have been followed.
    followed: HashSet<DocId>,
    /// The hidden rows that are erased because they quote a doomed record.
    quoting: HashSet<DocId>,
    /// The records that the selection names, but that were stored after the plan was shown.
    arrived: HashSet<DocId>,
    visits: Visits,
    /// The doomed records that a tombstone already names.
    ordered: HashSet<DocId>,
    identities: HashSet<Key>,
    calls: HashSet<Key>,
    /// For each conversation that loses content: its code and session id, and its first doomed record. summa's own
    /// calls and answers do not count.
    touched: HashMap<ConversationId, ([String; 2], DocId)>,
    plan: Plan,
}

/// What one tombstone orders.
#[derive(Default)]
pub struct Order {
    pub numbers: Vec<DocId>,
    pub blocked: Vec<Key>,
    /// The same erasure as keys that bundles can carry to other archives.
    pub carried: Vec<Forgotten>,
}

impl Sweep {
    pub fn new(selection: Selection, shown_through: DocId) -> Self {
        let (end, traces, read, tracers, loaded, whole, chosen, doomed) = Default::default();
        let (followed, quoting, arrived, ordered, identities, calls, touched) = Default::default();
        let (plan, ordered_at) = (Plan::new(&selection), DocId(u64::MAX));
        Self {
            selection,
            shown_through,
            ordered_at,
            end,
            traces,
            read,
            tracers,
            loaded,
            whole,
            chosen,
            doomed,
            followed,
            quoting,
            arrived,
            visits: Visits::default(),
            ordered,
            identities,
            calls,
            touched,
            plan,
        }
    }

    pub fn note_tombstone(&mut self, number: DocId) {
        (self.ordered_at, self.shown_through) = (number, self.shown_through.min(number));
    }

    /// Takes in what the log has gained since the last call.
    pub fn extend(&mut self, archive: &Archive, snapshot: &Snapshot) -> Result<()> {
        let (catalog, end) = (&snapshot.catalog, snapshot.catalog.checkpoint());
        let numbers = match self.end.replace(end) {
            Some(earlier) if earlier == end => return Ok(()),
            Some(earlier) => (earlier.0 + 1..=end.0).map(|number| (DocId(number), None)).collect(),
            None => self.with_their_conversations(self.selection.find(archive, snapshot)?, snapshot)?,
        };
        self.load(numbers, snapshot)?;
        loop {
            self.spread(snapshot)?;
            let mut numbers = BTreeMap::new();
            for id in self.linked_conversations(catalog)? {
                self.add_conversation(id, catalog, &mut numbers)?;
            }
            if numbers.is_empty() {
                break;
            }
            self.load(numbers, snapshot)?;
        }
        self.quoting.extend(quotes::find(&snapshot.log, &self.traces, &self.doomed)?);
        self.doomed.extend(&self.quoting);
        self.add_summaries();
        self.add_skipped_rows();
        self.add_emptied_conversations();
        self.plan.through = end.min(self.shown_through);
        self.plan.arrived = self.arrived.difference(&self.doomed).count() as u64;
        self.plan.count(&self.traces, &self.doomed, &self.whole, catalog)
    }

    /// A conversation is read from its start, since the keys of an old row depend on the rows before it.
    fn with_their_conversations(&mut self, found: Vec<DocId>, snapshot: &Snapshot) -> Result<ToRead> {
        let mut numbers = BTreeMap::new();
        for number in found {
            if let btree_map::Entry::Vacant(place) = numbers.entry(number) {
                place.insert(None);
                if let Some(id) =
                    snapshot.log.get(number).ok().flatten().and_then(|record| record.meta.conversation())
                {
                    self.add_conversation(id, &snapshot.catalog, &mut numbers)?;
                }
            }
        }
        if let Selection::Conversation(id) = self.selection {
            self.whole.insert(id);
            self.add_conversation(id, &snapshot.catalog, &mut numbers)?;
        }
        Ok(numbers)
    }

    fn add_conversation(
        &mut self,
        id: ConversationId,
        catalog: &Catalog,
        numbers: &mut ToRead,
    ) -> Result<()> {
        if self.loaded.insert(id) {
            numbers.extend(catalog.numbers(id)?.into_iter().map(|number| (number, Some(id))));
        }
        Ok(())
    }

    fn load(&mut self, numbers: ToRead, snapshot: &Snapshot) -> Result<()> {
        let mut openings = Vec::new();
        for (number, owner) in numbers.into_iter().filter(|(number, _)| self.read.insert(*number)) {
            let record = match snapshot.log.get(number) {
                Err(LogError::Damaged(_)) => {
                    self.chosen.extend(self.selection.names_number(number).then_some(number));
                    self.traces.push(Trace::damaged(number, owner));
                    continue;
                }
                record => record?,
            };
            let Some(record) = record else { continue };
            let tracer = match self.tracers.entry(record.meta.conversation()) {
                Entry::Occupied(tracer) => tracer.into_mut(),
                Entry::Vacant(place) => {
                    place.insert(Tracer::new(record.meta.conversation(), &snapshot.catalog)?)
                }
            };
            let Some(trace) = tracer.trace(&record, &snapshot.catalog)? else { continue };
            let was_shown = number <= self.shown_through;
            let is_in_project =
                self.visits.follow(&trace, self.selection.leads_into_project(&record), was_shown);
            if is_in_project || self.selection.names(&record) {
                if !was_shown {
                    self.arrived.extend((trace.is_content() && number < self.ordered_at).then_some(number));
                } else if let Selection::Project(project, _) = &self.selection {
                    // `add_whole_conversations` decides on the opening of a conversation that is the project's own.
                    match trace.role {
                        Role::Opening { .. } => openings.push((trace.conversation, number)),
                        _ => drop(self.chosen.insert(number)),
                    }
                    self.plan.note_chosen(Some(project), &record.meta);
                } else if let Meta::Fact(Fact::Opened(opened)) = &record.meta {
                    self.whole.insert(opened.conversation);
                    self.plan.note_chosen(Some(&opened.project), &record.meta);
                } else {
                    self.chosen.insert(number);
                    let project =
                        stated_project(&record.meta).or(trace.conversation.map(|_| &tracer.project));
                    self.plan.note_chosen(project, &record.meta);
                }
            }
            self.traces.push(trace);
        }
        self.whole.extend(self.visits.own_conversations());
        openings.retain(|(id, _)| id.is_some_and(|id| !self.whole.contains(&id)));
        self.chosen.extend(openings.into_iter().map(|(_, number)| number));
        self.traces.sort_by_key(|trace| trace.number);
        Ok(())
    }

    /// The conversations that may copy or quote a doomed record, and the subagents of those that are erased entirely.
    fn linked_conversations(&mut self, catalog: &Catalog) -> Result<Vec<ConversationId>> {
        if matches!(self.selection, Selection::Everything) {
            return Ok(Vec::new());
        }
        let (mut linked, mut losing) = (Vec::new(), self.whole.clone());
        for trace in self.traces.iter().filter(|trace| self.doomed.contains(&trace.number)) {
            if self.followed.insert(trace.number) {
                linked.extend(catalog.quoting(Quoted::key_of_record(trace.number))?);
                losing.extend(trace.conversation);
            }
        }
        for id in losing {
            linked.push(id);
            linked.extend(catalog.related(id)?);
        }
        for id in &self.whole {
            linked.extend(catalog.subagents(*id)?);
        }
        for name in self.touched.values().flat_map(|(names, _)| names) {
            linked.extend(catalog.quoting(Key::of(name))?);
        }
        Ok(linked)
    }

    /// A conversation that another archive forgot is erased entirely only if none of its content would remain here.
    fn add_emptied_conversations(&mut self) {
        let Selection::Carried(keys) = &self.selection else { return };
        let staying =
            self.traces.iter().filter(|trace| trace.is_content() && !self.doomed.contains(&trace.number));
        let staying: HashSet<_> = staying.map(|trace| trace.conversation).collect();
        for trace in self.traces.iter().filter(|trace| !staying.contains(&trace.conversation)) {
            if let Some(id) =
                trace.conversation.filter(|id| keys.contains(&blocklist_keys::opening_erased(*id)))
            {
                self.whole.insert(id);
                self.doomed.insert(trace.number);
            }
        }
    }

    /// Builds the order for the doomed records that no tombstone names yet, and marks them as ordered.
    pub fn take_order(&mut self, catalog: &Catalog) -> Result<Order> {
        let (mut order, mut carried) = (Order::default(), BTreeMap::<_, Vec<Key>>::new());
        // Erasing a whole fork must not block the rows that it shares with its parent.
        let mut forks = HashSet::new();
        for id in self.whole.iter().filter(|_| self.selection.takes_whole_conversations()) {
            forks.extend(catalog.conversation(*id)?.and_then(|known| known.fork).map(|_| Some(*id)));
        }
        for trace in self.traces.iter().filter(|trace| self.doomed.contains(&trace.number)) {
            if !self.ordered.insert(trace.number) {
                continue;
            }
            order.numbers.push(trace.number);
            let mut keys: Vec<_> =
                trace.calls.iter().filter(|call| self.calls.contains(call)).copied().collect();
            match (trace.role, trace.conversation) {
                (Role::Row { state, .. }, _) => {
                    keys.extend(
                        trace.identities.iter().filter(|identity| self.identities.contains(identity)),
                    );
                    let has_words = state != RowState::Bookkeeping || self.quoting.contains(&trace.number);
                    keys.extend(
                        trace
                            .content_keys
                            .iter()
                            .filter(|_| has_words && !forks.contains(&trace.conversation)),
                    );
                }
                (Role::Opening { .. }, Some(id)) => keys.push(blocklist_keys::opening_erased(id)),
                _ => keys.extend(&trace.identities),
            }
            order.blocked.extend(&keys);
            order.blocked.extend(trace.place.and(trace.conversation).map(blocklist_keys::row_erased));
            // In this archive a stub keeps the row from coming back. Another has no stub, so it needs the place's key.
            carried
                .entry((trace.conversation, trace.project))
                .or_default()
                .extend(keys.iter().chain(&trace.place));
        }
        order.blocked.sort_unstable();
        order.blocked.dedup();
        if !matches!(self.selection, Selection::Everything | Selection::Carried(_)) {
            let each = |((conversation, project), keys)| Forgotten { conversation, project, keys };
            order.carried =
                carried.into_iter().map(each).filter(|erasure| !erasure.keys.is_empty()).collect();
        }
        Ok(order)
    }

    /// The conversations that began or went on after the plan was shown.
    pub fn conversations_that_stay(&self) -> HashSet<ConversationId> {
        let late = self.traces.iter().filter(|trace| self.arrived.contains(&trace.number));
        late.filter(|trace| !self.doomed.contains(&trace.number))
            .filter_map(|trace| trace.conversation)
            .collect()
    }

    pub fn has_found_any(&self) -> bool {
        !self.doomed.is_empty() || !self.arrived.is_empty()
    }

    pub fn plan(self) -> Plan {
        self.plan
    }
}

/// Record numbers, each with its conversation where the catalog knows that.
type ToRead = BTreeMap<DocId, Option<ConversationId>>;
