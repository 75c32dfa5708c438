//! What the sweep keeps in memory of each record: its role, and the keys that link it to other records.

use std::collections::HashMap;

use anyhow::Result;

use super::blocklist_keys;
use super::selection::stated_project;
use crate::model::{CallKey, ConversationId, DocId, Fact, Key, Meta, Origin, Record, RecordNo, Row, Stub};
use crate::projections::catalog::{Catalog, Quoted, RowState};
use crate::projections::identity::{Identifier, add_content_keys, content_keys};
use crate::text::redact::has_custom_mask;

pub struct Trace {
    pub number: DocId,
    pub conversation: Option<ConversationId>,
    pub role: Role,
    /// [`Key::of`] its project.
    pub project: Key,
    /// For a row, the keys that it shares with its copies. For any other record, the keys that identify it in any
    /// archive.
    pub identities: Box<[Key]>,
    /// See [`content_keys`].
    pub content_keys: Box<[Key]>,
    /// For a row, the key of its place, which is the same in every archive.
    pub place: Option<Key>,
    /// The tool calls that it makes or answers.
    pub calls: Box<[Key]>,
    /// Set for summa's own calls, answers and packets.
    pub quoted: Option<Box<Quoted>>,
    /// A row that repeats earlier messages beside what it shows.
    pub replays_history: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// `summarised` is false for a row that holds nothing but summa's own traffic.
    Row {
        record: RecordNo,
        state: RowState,
        summarised: bool,
    },
    Document,
    Summary {
        level: u8,
        from: RecordNo,
        to: RecordNo,
    },
    Opening {
        parent: Option<ConversationId>,
    },
    Continuation {
        from: ConversationId,
    },
    Event {
        record: RecordNo,
    },
    Title,
    Skipped {
        record: RecordNo,
    },
    Bookkeeping,
    Damaged,
}

impl Trace {
    pub fn damaged(number: DocId, conversation: Option<ConversationId>) -> Self {
        let (project, identities, content_keys, place, calls, quoted) = Default::default();
        Self {
            number,
            conversation,
            role: Role::Damaged,
            project,
            identities,
            content_keys,
            place,
            calls,
            quoted,
            replays_history: false,
        }
    }

    /// Whether it is text that a lookup can show.
    pub fn is_content(&self) -> bool {
        matches!(
            self.role,
            Role::Row { state: RowState::Shown(_), .. } | Role::Document | Role::Summary { .. }
        )
    }
}

/// Makes the traces of one conversation's records, taken in order.
#[derive(Default)]
pub struct Tracer {
    pub project: String,
    pub session: String,
    identifier: Identifier,
    /// For each call id, its latest use, and the row that answered that.
    calls: HashMap<Key, (CallKey, Option<RecordNo>)>,
}

impl Tracer {
    pub fn new(id: Option<ConversationId>, catalog: &Catalog) -> Result<Self> {
        let known = id.map(|id| catalog.conversation(id)).transpose()?.flatten().unwrap_or_default();
        Ok(Self { project: known.project, session: known.session, ..Self::default() })
    }

    /// `None` for a record with nothing to forget.
    pub fn trace(&mut self, record: &Record, catalog: &Catalog) -> Result<Option<Trace>> {
        let mut trace = Trace::damaged(record.number, record.meta.conversation());
        trace.project = Key::of(stated_project(&record.meta).unwrap_or(&self.project));
        trace.identities = blocklist_keys::bundle_keys(record).into();
        trace.role = match &record.meta {
            Meta::Row(row) => self.follow_row(&mut trace, row, &record.payload, catalog)?,
            Meta::Document(document) | Meta::Stub(Stub::Dropped(document, _)) => {
                if let Origin::Output { conversation: Some(id), call: Some(call), .. } = document.origin {
                    let answered_by = catalog.document(record.number)?.and_then(|entry| entry.record);
                    trace.calls = [self.call_of_output(call, answered_by).within(id)].into();
                }
                let anywhere = blocklist_keys::of_output_anywhere(document, &record.payload);
                trace.identities = trace.identities.iter().copied().chain(anywhere).collect();
                Role::Document
            }
            Meta::Summary(summary) => {
                Role::Summary { level: summary.level, from: summary.from, to: summary.to }
            }
            Meta::Fact(Fact::Opened(opened)) => Role::Opening { parent: opened.parent },
            Meta::Fact(Fact::Continued { from, .. }) => Role::Continuation { from: *from },
            Meta::Fact(Fact::Event { record, .. }) => Role::Event { record: *record },
            Meta::Fact(Fact::Renamed { .. }) => Role::Title,
            Meta::Fact(Fact::Usage(_) | Fact::Folded(_) | Fact::Project(_)) => Role::Bookkeeping,
            Meta::Stub(Stub::SkippedRow(place)) => {
                (trace.identities, trace.place) = ([].into(), Some(place.key()));
                Role::Skipped { record: place.record }
            }
            Meta::Fact(Fact::Forgotten(_))
            | Meta::Tombstone(_)
            | Meta::ErasureDone(_)
            | Meta::Stub(Stub::Erased | Stub::ErasedRow(_) | Stub::WithheldRow(_)) => return Ok(None),
        };
        Ok(Some(trace))
    }

    /// Which use of a call id an output belongs to. It can be stored before the row of its call, so if the id's latest
    /// use was answered by another row, it belongs to the use after that.
    fn call_of_output(&self, id: Key, answered_by: Option<RecordNo>) -> CallKey {
        match self.calls.get(&id) {
            Some(&(call, Some(answer))) if Some(answer) != answered_by => {
                CallKey { id, reuse: call.reuse + 1 }
            }
            Some(&(call, _)) => call,
            None => CallKey { id, reuse: 0 },
        }
    }

    fn follow_row(
        &mut self,
        trace: &mut Trace,
        row: &Row,
        payload: &[u8],
        catalog: &Catalog,
    ) -> Result<Role> {
        let (id, record) = (row.place.conversation, row.place.record);
        let (message, mut keys) = self.identifier.read_stored(row, payload);
        let is_known_only_as_masked = row.keys.is_none() && has_custom_mask(payload);
        let moment =
            is_known_only_as_masked.then(|| blocklist_keys::moment_key(&row.host, &message)).flatten();
        if keys.identity.is_some() {
            trace.identities = keys.shared().chain(moment).collect();
        } else {
            add_content_keys(&mut keys, &row.host, &message, payload, &self.session);
            trace.identities = keys.shared().chain([row.place.key()]).collect();
            let as_stored = content_keys(&row.host, &message, payload, &self.session);
            trace.content_keys = as_stored.into_iter().chain(keys.shared()).chain(moment).collect();
        }
        trace.place = Some(row.place.key());
        trace.replays_history = blocklist_keys::replays_history(&row.host, &message, payload);
        trace.calls = keys.calls.iter().map(|call| call.within(id)).collect();
        let Some(entry) = catalog.entry(id, record)? else {
            return Ok(Role::Row { record, state: RowState::Bookkeeping, summarised: false });
        };
        if entry.is_shown() {
            let answers = message.parts.iter().any(|part| matches!(part, crate::model::Part::Result(_)));
            self.calls.extend(keys.calls.iter().map(|call| (call.id, (*call, answers.then_some(record)))));
        }
        trace.quoted = Quoted::by(&message, &entry).map(Box::new);
        Ok(Role::Row { record, state: entry.state, summarised: entry.own_parts.len() < message.parts.len() })
    }
}
