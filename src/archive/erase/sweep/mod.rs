//! Widens the chosen records to all that must go with them.
//!
//! Only a chosen record takes the rest of its tool calls along. Otherwise one row with parallel calls would
//! spread a forgetting to outputs that have nothing to do with it.

mod quotes;

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::plan::Plan;
use super::selection::{Selection, stated_project};
use super::trace::{Role, Trace};
use crate::hosts::{self, store::Memory};
use crate::log::Scanned;
use crate::model::{ConversationId, DocId, Key, Message, Meta, Record, RecordNo};
use crate::projections::Snapshot;
use crate::projections::catalog::RowState;
use crate::projections::replay::Progress;

pub struct Sweep {
    selection: Selection,
    /// The selection has no say over later records.
    selection_end: DocId,
    scanned: DocId,
    traces: Vec<Trace>,
    /// The conversations that go entirely.
    whole: HashSet<ConversationId>,
    chosen: HashSet<DocId>,
    /// The chosen ones too.
    going: HashSet<DocId>,
    /// Those that a tombstone names already.
    ordered: HashSet<DocId>,
    identities: HashSet<Key>,
    calls: HashSet<Key>,
    /// For each conversation, its code and session id, and its first record that goes, summa's own traffic aside.
    touched: HashMap<ConversationId, ([String; 2], DocId)>,
    plan: Plan,
}

pub(super) fn meaning(record: &Record) -> Message {
    match &record.meta {
        Meta::Row(row) => hosts::parse(&row.host, &record.payload, &mut Memory::new()),
        _ => Message::default(),
    }
}

impl Sweep {
    pub fn new(selection: Selection) -> Self {
        let plan = Plan::new(&selection);
        let (scanned, traces, whole, chosen, going, ordered, identities, calls, touched) = Default::default();
        let selection_end = DocId(u64::MAX);
        Self {
            selection,
            selection_end,
            scanned,
            traces,
            whole,
            chosen,
            going,
            ordered,
            identities,
            calls,
            touched,
            plan,
        }
    }

    /// Records after `end` are new, and go only as copies or quotations.
    pub fn close_selection(&mut self, end: DocId) {
        self.selection_end = end;
    }

    /// Takes in the records that it has not seen yet.
    pub fn extend(&mut self, snapshot: &Snapshot, progress: Progress) -> Result<()> {
        let (seen, end) = (self.traces.len(), snapshot.catalog.checkpoint());
        for scanned in snapshot.log.scan(self.scanned) {
            match scanned? {
                Scanned::Record(record) if record.number > end => break,
                Scanned::Record(record) => {
                    self.add(&record, snapshot)?;
                    progress(record.number.0, end.0);
                }
                Scanned::Damage(damage) => {
                    for number in (damage.numbers.0.0..=damage.numbers.1.0.min(end.0)).map(DocId) {
                        self.chosen.extend(self.selection.names_number(number).then_some(number));
                        self.traces.push(Trace::damaged(number));
                    }
                }
            }
        }
        self.scanned = end;
        if self.traces.len() > seen {
            self.spread(snapshot)?;
        }
        Ok(())
    }

    fn add(&mut self, record: &Record, snapshot: &Snapshot) -> Result<()> {
        let message = meaning(record);
        let Some(trace) = Trace::of(record, &message, &snapshot.catalog)? else { return Ok(()) };
        if record.number <= self.selection_end && self.selection.names(record, &message) {
            self.chosen.insert(record.number);
            if matches!(trace.role, Role::Opening { .. })
                || matches!(self.selection, Selection::Conversation(_))
            {
                self.whole.extend(trace.conversation);
            }
            let conversation =
                trace.conversation.map(|id| snapshot.catalog.conversation(id)).transpose()?.flatten();
            let project = stated_project(&record.meta).or(conversation.as_ref().map(|known| &known.project));
            self.plan.note_chosen(project, &record.meta);
        }
        self.traces.push(trace);
        Ok(())
    }

    fn spread(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.add_whole_conversations();
        loop {
            let before = self.going.len();
            self.add_calls_and_copies();
            self.add_summaries();
            self.note_touched(snapshot)?;
            self.add_own_traffic();
            if self.going.len() == before && self.chosen.is_subset(&self.going) {
                break;
            }
        }
        let quoting = quotes::find(&snapshot.log, &self.traces, &self.going)?;
        self.going.extend(quoting);
        self.add_skipped_rows();
        self.plan.count(&self.traces, &self.going, &self.whole, &snapshot.catalog)
    }

    fn add_whole_conversations(&mut self) {
        let mut known = 0;
        while known < self.whole.len() {
            known = self.whole.len();
            for trace in &self.traces {
                if matches!(trace.role, Role::Opening { parent: Some(parent) } if self.whole.contains(&parent))
                {
                    self.whole.extend(trace.conversation);
                }
            }
        }
        for trace in self.traces.iter().filter(|trace| trace.number <= self.selection_end) {
            if trace.conversation.is_some_and(|id| self.whole.contains(&id))
                || matches!(trace.role, Role::Continuation { from } if self.whole.contains(&from))
            {
                self.chosen.insert(trace.number);
            }
        }
    }

    fn add_calls_and_copies(&mut self) {
        let is_chosen = |trace: &&Trace| self.chosen.contains(&trace.number);
        self.calls.extend(self.traces.iter().filter(is_chosen).flat_map(|trace| &trace.calls));
        for trace in &self.traces {
            if is_chosen(&trace) || trace.calls.iter().any(|call| self.calls.contains(call)) {
                self.going.insert(trace.number);
                let is_copy = matches!(trace.role, Role::Row { state: RowState::Copy(Some(_)), .. });
                self.identities
                    .extend(trace.identity.filter(|_| !(is_copy && self.selection.is_wholesale())));
            }
        }
        let is_row = |trace: &&Trace| matches!(trace.role, Role::Row { .. });
        for trace in self.traces.iter().filter(is_row) {
            if trace.identity.is_some_and(|identity| self.identities.contains(&identity)) {
                self.going.insert(trace.number);
            }
        }
    }

    /// Summaries over a row that goes or above a summary that goes, and the events of such rows.
    fn add_summaries(&mut self) {
        // With the lowest level of summary that may be built on it.
        let mut lost: BTreeSet<(ConversationId, RecordNo, u8)> = BTreeSet::new();
        for trace in self.traces.iter().filter(|trace| self.going.contains(&trace.number)) {
            lost.extend(trace.conversation.and_then(|id| match trace.role {
                Role::Row { record, summarised: true, state } if !matches!(state, RowState::Copy(_)) => {
                    Some((id, record, 0))
                }
                Role::Summary { level, from, .. } => Some((id, from, level.saturating_add(1))),
                _ => None,
            }));
        }
        for trace in &self.traces {
            let (id, level, from, to) = match (trace.conversation, trace.role) {
                (Some(id), Role::Summary { level, from, to }) if from <= to => (id, level, from, to),
                (Some(id), Role::Event { record }) => (id, 0, record, record),
                _ => continue,
            };
            if lost.range((id, from, 0)..=(id, to, u8::MAX)).any(|(.., lowest)| *lowest <= level) {
                self.going.insert(trace.number);
            }
        }
    }

    /// An import would fill in the row that an event stands for. Its call is most often the row before.
    fn add_skipped_rows(&mut self) {
        let mut places = HashSet::new();
        for trace in self.traces.iter().filter(|trace| self.going.contains(&trace.number)) {
            if let Role::Event { record } = trace.role {
                places.extend([record, record.saturating_sub(1)].map(|record| (trace.conversation, record)));
            }
        }
        for trace in &self.traces {
            if matches!(trace.role, Role::Skipped { record } if places.contains(&(trace.conversation, record)))
            {
                self.going.insert(trace.number);
            }
        }
    }

    fn note_touched(&mut self, snapshot: &Snapshot) -> Result<()> {
        for trace in self.traces.iter().filter(|trace| self.going.contains(&trace.number)) {
            // Were summa's own traffic to count, one search result would spread to every packet that names its reader.
            let counts = match trace.role {
                Role::Row { state, summarised, .. } => summarised && matches!(state, RowState::Shown(_)),
                role => matches!(role, Role::Document | Role::Summary { .. } | Role::Event { .. }),
            };
            if let Some(id) = trace.conversation.filter(|id| counts && !self.touched.contains_key(id)) {
                let known = snapshot.catalog.conversation(id)?.unwrap_or_default();
                self.touched.insert(
                    id,
                    ([known.code.trim_start_matches('#').to_owned(), known.session], trace.number),
                );
            }
        }
        Ok(())
    }

    fn add_own_traffic(&mut self) {
        let mut codes: HashMap<&String, DocId> = HashMap::new();
        for (names, first) in self.touched.values() {
            for name in names {
                codes.entry(name).and_modify(|known| *known = *first.min(known)).or_insert(*first);
            }
        }
        for trace in self.traces.iter().filter(|trace| trace.number <= self.selection_end) {
            let Some(mentions) = &trace.mentions else { continue };
            let own =
                trace.conversation.and_then(|id| self.touched.get(&id)).filter(|_| mentions.own_conversation);
            let firsts =
                mentions.codes.iter().filter_map(|code| codes.get(code)).chain(own.map(|(_, first)| first));
            let named = mentions.doc_ids.iter().filter(|doc_id| self.going.contains(doc_id));
            // An import may have put the answer before what it quotes, so the order counts only in one conversation.
            let is_elsewhere = trace.conversation.is_some_and(|id| !self.touched.contains_key(&id));
            if firsts.chain(named).any(|first| is_elsewhere || *first < trace.number) {
                self.chosen.insert(trace.number);
            }
        }
    }

    /// The numbers that no tombstone names yet, and the keys to bar with them.
    pub fn take_new(&mut self) -> (Vec<DocId>, Vec<Key>) {
        let (mut numbers, mut barred) = (Vec::new(), Vec::new());
        for trace in self.traces.iter().filter(|trace| self.going.contains(&trace.number)) {
            if self.ordered.insert(trace.number) {
                numbers.push(trace.number);
                let is_row = matches!(trace.role, Role::Row { .. });
                barred
                    .extend(trace.identity.filter(|identity| !is_row || self.identities.contains(identity)));
                barred.extend(trace.calls.iter().filter(|call| self.calls.contains(call)));
            }
        }
        barred.sort_unstable();
        barred.dedup();
        (numbers, barred)
    }

    pub fn plan(self) -> Plan {
        self.plan
    }
}
