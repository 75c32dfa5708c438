//! The rules that add dependent records to those already doomed (marked for erasure).
//!
//! Only a chosen record causes the other records of its tool calls to be erased. Otherwise one row with parallel
//! calls would spread a forgetting to unrelated outputs.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::Sweep;
use crate::archive::erase::trace::{Role, Trace};
use crate::model::{ConversationId, DocId, RecordNo};
use crate::projections::Snapshot;
use crate::projections::catalog::RowState;

impl Sweep {
    /// Applies the rules to the traces that are loaded, until they add nothing.
    pub(super) fn spread(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.add_whole_conversations();
        loop {
            let before = self.doomed.len();
            self.add_calls_and_copies();
            self.add_summaries();
            self.note_touched(snapshot)?;
            self.add_own_traffic();
            if self.doomed.len() == before && self.chosen.is_subset(&self.doomed) {
                return Ok(());
            }
        }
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
        let is_late = |trace: &Trace| trace.number > self.shown_through;
        let late_content = self.traces.iter().filter(|trace| is_late(trace) && trace.is_content());
        let gone_on: HashSet<_> = late_content.filter_map(|trace| trace.conversation).collect();
        for trace in &self.traces {
            let continues = matches!(trace.role, Role::Continuation { from } if self.whole.contains(&from));
            let Some(id) = trace.conversation.filter(|id| continues || self.whole.contains(id)) else {
                continue;
            };
            // What was said after the plan was shown stays, and needs the record that opens its conversation.
            let stays = is_late(trace) || matches!(trace.role, Role::Opening { .. });
            if !(stays && gone_on.contains(&id)) && trace.number <= self.ordered_at {
                self.chosen.insert(trace.number);
            } else if trace.is_content() {
                self.arrived.insert(trace.number);
            }
        }
    }

    fn add_calls_and_copies(&mut self) {
        let is_chosen = |trace: &&Trace| self.chosen.contains(&trace.number);
        self.calls.extend(self.traces.iter().filter(is_chosen).flat_map(|trace| &trace.calls));
        let inherited = self.inherited_rows();
        for trace in &self.traces {
            if is_chosen(&trace) || trace.calls.iter().any(|call| self.calls.contains(call)) {
                self.doomed.insert(trace.number);
                let is_copy = matches!(trace.role, Role::Row { state: RowState::Copy(Some(_)), .. })
                    || inherited.contains(&trace.number);
                self.identities.extend(
                    trace
                        .identities
                        .iter()
                        .filter(|_| !(is_copy && self.selection.takes_whole_conversations())),
                );
            }
        }
        let is_row = |trace: &&Trace| matches!(trace.role, Role::Row { .. });
        for trace in self.traces.iter().filter(is_row) {
            if trace.identities.iter().any(|identity| self.identities.contains(identity)) {
                self.doomed.insert(trace.number);
            }
        }
    }

    /// The rows of each fork before its first own message. The catalog does not mark the bookkeeping among them as
    /// copies, and forgetting the fork must not take the parent's originals along.
    fn inherited_rows(&self) -> HashSet<DocId> {
        let (mut opening_rows, mut forks, mut has_spoken) = (Vec::new(), HashSet::new(), HashSet::new());
        for trace in &self.traces {
            let (Some(id), Role::Row { state, .. }) = (trace.conversation, trace.role) else { continue };
            if matches!(state, RowState::Shown(_)) {
                has_spoken.insert(id);
            } else if !has_spoken.contains(&id) {
                forks.extend(matches!(state, RowState::Copy(Some((owner, _))) if owner != id).then_some(id));
                opening_rows.push((id, trace.number));
            }
        }
        opening_rows.into_iter().filter(|(id, _)| forks.contains(id)).map(|(_, number)| number).collect()
    }

    /// Dooms the summaries that cover a doomed row or build on a doomed summary, and the events of doomed rows.
    pub(super) fn add_summaries(&mut self) {
        // Each place that loses something, with the lowest level of summary that may be built on it.
        let mut lost: BTreeSet<(ConversationId, RecordNo, u8)> = BTreeSet::new();
        for trace in self.traces.iter().filter(|trace| self.doomed.contains(&trace.number)) {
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
                self.doomed.insert(trace.number);
            }
        }
    }

    /// With `archive` off, an event stands for a row that a later import would store. So that row's stub is erased
    /// with the event, and so is the stub before it, which is usually its call.
    pub(super) fn add_skipped_rows(&mut self) {
        let mut places = HashSet::new();
        for trace in self.traces.iter().filter(|trace| self.doomed.contains(&trace.number)) {
            if let Role::Event { record } = trace.role {
                places.extend([record, record.saturating_sub(1)].map(|record| (trace.conversation, record)));
            }
        }
        for trace in &self.traces {
            if matches!(trace.role, Role::Skipped { record } if places.contains(&(trace.conversation, record)))
            {
                self.doomed.insert(trace.number);
            }
        }
    }

    fn note_touched(&mut self, snapshot: &Snapshot) -> Result<()> {
        for trace in self.traces.iter().filter(|trace| self.doomed.contains(&trace.number)) {
            // summa's own calls and answers do not count. Otherwise erasing one search result would also erase every
            // packet that names the conversation which searched.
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
        for trace in self.traces.iter().filter(|trace| trace.number <= self.ordered_at) {
            let Some(quoted) = &trace.quoted else { continue };
            let own =
                trace.conversation.and_then(|id| self.touched.get(&id)).filter(|_| quoted.own_conversation);
            let firsts =
                quoted.codes.iter().filter_map(|code| codes.get(code)).chain(own.map(|(_, first)| first));
            let named = quoted.doc_ids.iter().filter(|doc_id| self.doomed.contains(doc_id));
            // An import may have put the answer before what it quotes, so the order counts only in one conversation.
            let is_elsewhere = trace.conversation.is_some_and(|id| !self.touched.contains_key(&id));
            if firsts.chain(named).any(|first| is_elsewhere || *first < trace.number) {
                self.chosen.insert(trace.number);
            }
        }
    }
}
