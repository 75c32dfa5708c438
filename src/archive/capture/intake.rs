//! Turns a conversation's rows into records: each redacted, numbered and stored once.

use std::collections::HashMap;
use std::fs::File;

use anyhow::Result;

use super::excluded_rows::{Exclusion, note_running, reports_on_running};
use super::follow::Follower;
use super::kept_out::Span;
use super::known::Known;
use crate::archive::Archive;
use crate::archive::erase::{Gate, blocklist_keys};
use crate::archive::session::SessionState;
use crate::hosts::store::{RawRow, Store};
use crate::log::Anchor;
use crate::model::{
    ConversationId, Document, Fact, Key, Message, Meta, Origin, Part, RecordNo, Row, RowPlace, Stub, Time,
    WithholdReason,
};
use crate::projections::catalog::{Catalog, RowState};
use crate::projections::identity::{Identified, content_keys};
use crate::projections::session_events::{Calls, Observation};
use crate::text::{bounded, chars};

/// Which rows to store: only new ones, also those that were skipped earlier, or also those that were forgotten.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Wanted {
    New,
    Skipped,
    Forgotten,
}

#[derive(Default)]
pub struct Taken {
    pub records: u64,
    pub not_understood: u64,
    /// The rows that were left out because they had been forgotten.
    pub forgotten: u64,
    /// The rows that were left out because of privacy or `SUMMA_DISABLE`.
    pub withheld: u64,
    /// The last message is a copy of another conversation's, and the archive has withheld rows that may follow it.
    pub may_copy_withheld: bool,
    /// The transcript ended before the last row that is stored of it.
    pub ended_early: bool,
    pub next_record: RecordNo,
    pub has_erasures: bool,
    /// The last record that was appended for these rows.
    pub appended: Option<Anchor>,
}

pub struct Intake<'a> {
    archive: &'a Archive,
    format: &'static dyn Store,
    id: ConversationId,
    state: &'a mut SessionState,
    known: Known<'a>,
    wanted: Wanted,
    is_private: bool,
    /// The user named this very file, which asks for the rows that were written under `SUMMA_DISABLE` too.
    is_named: bool,
    /// The catalog in which to look up withheld rows. `None` when capture resumes from a cursor, or nothing was ever
    /// withheld.
    withholdings: Option<&'a Catalog>,
    gate: Gate<'a>,
    follower: Follower,
    exclusion: Exclusion,
    span: Option<Span>,
    /// While `archive` is off, this finds the events, such as edits and failed tests, that are stored in place of
    /// rows.
    calls: Calls,
    /// The tool of each call that awaits its result.
    tools: HashMap<Key, String>,
    taken: Taken,
}

impl<'a> Intake<'a> {
    pub fn new(
        archive: &'a Archive,
        format: &'static dyn Store,
        id: ConversationId,
        state: &'a mut SessionState,
        known: Known<'a>,
        wanted: Wanted,
    ) -> Result<Self> {
        let (gate, follower) = (archive.gate()?, Follower::new(state));
        state.check_opening(id, &gate.blocklist)?;
        let exclusion = Exclusion::new(format, state, &archive.settings, known.catalog.is_some())?;
        let span = Span::of(state);
        let (calls, tools, taken) = Default::default();
        let (is_private, is_named) = (archive.is_private_by(&gate.blocklist, id, Some(state))?, false);
        let withholdings = match known.catalog {
            Some(catalog) if catalog.has_withheld_rows()? => Some(catalog),
            _ => None,
        };
        Ok(Self {
            archive,
            format,
            id,
            state,
            known,
            wanted,
            is_private,
            is_named,
            withholdings,
            gate,
            follower,
            exclusion,
            span,
            calls,
            tools,
            taken,
        })
    }

    pub fn of_named_file(self, is_named: bool) -> Self {
        Self { is_named, ..self }
    }

    pub fn take(&mut self, raw: RawRow) -> Result<()> {
        let (settings, host) = (&self.archive.settings, self.format.name());
        let masked = self.archive.redactor.row_both_ways(&raw.bytes);
        let Identified { source_key, mut keys, message, as_stored } =
            self.state.capture.identifier.identify(host, &masked);
        if keys.identity.is_none() && !message.parts.is_empty() {
            // Such a row is known by its bytes. The stored ones depend on the settings, so format 1's are hashed too.
            let session = &self.state.source.session;
            keys.aliases = content_keys(host, &message, &masked.format_1, session);
        }
        let excluded = self.exclusion.covers(self.state, settings, &message, &keys.calls, &raw.bytes)
            || reports_on_running(&self.state.privacy.withheld_commands, &message, &raw.bytes);
        let (record, earlier) = self.known.place(source_key);
        if let (Some(catalog), Some(identity)) = (self.withholdings, keys.identity) {
            self.taken.may_copy_withheld =
                match earlier {
                    None => catalog.has_identity(identity)?,
                    Some(state) => matches!(state, RowState::Copy(_)),
                } || catalog.withholdings(&[identity])?.iter().any(|(_, origin)| *origin != self.id);
        }
        let place = RowPlace { conversation: self.id, record, source_key };
        let payload = bounded::fit(masked.stored.as_deref().unwrap_or(&masked.format_1));
        let row = Row { place, host: host.to_owned(), unterminated: raw.unterminated, keys: None };
        let mut gate_keys = Vec::new();
        if matches!(earlier, None | Some(RowState::Skipped | RowState::Erased)) {
            gate_keys = blocklist_keys::of_row(&row, &keys, &message, &payload, &self.state.source.session);
            let span = self.span.as_ref().filter(|_| earlier.is_none());
            // A row that shows its excluded folder is only skipped, so that it can be stored once the folder is not.
            let by_hook = (span.and_then(|span| span.reason_for(&raw)))
                .filter(|reason| !excluded || *reason == WithholdReason::Disabled);
            if let Some(reason) = self.reason_to_withhold(&gate_keys, keys.identity, by_hook)? {
                note_running(&mut self.state.privacy.withheld_commands, &message, true);
                self.taken.withheld += 1;
                self.known.has_erasures = true;
                if earlier.is_some() {
                    return Ok(());
                }
                let content_keys = content_keys(host, &message, &payload, &self.state.source.session);
                return self.push_stub(blocklist_keys::withheld(
                    place,
                    reason,
                    keys.shared().chain(content_keys),
                ));
            }
        }
        note_running(&mut self.state.privacy.withheld_commands, &message, false);
        let is_wanted = match earlier {
            None => true,
            Some(RowState::Skipped) => self.wanted >= Wanted::Skipped && !excluded,
            Some(RowState::Erased) => self.wanted >= Wanted::Forgotten && !excluded,
            Some(_) => false,
        };
        // Only live capture updates what hooks know. An import throws its session state away.
        if self.wanted == Wanted::New && !excluded && (is_wanted || self.follower.is_rebuilding) {
            self.follower.follow(self.state, settings, &message);
        }
        if !is_wanted {
            self.taken.forgotten += u64::from(earlier == Some(RowState::Erased));
            return Ok(());
        }

        if self.wanted == Wanted::Forgotten {
            gate_keys.clear();
        } else if (self.known.has_erasures
            && blocklist_keys::is_quoting_bookkeeping(host, &message, &payload))
            || self.gate.blocklist.contains_any(&gate_keys)?
        {
            self.known.has_erasures = true;
            self.taken.forgotten += 1;
            return self.push_stub(Stub::ErasedRow(place));
        }
        if excluded || (self.wanted == Wanted::New && self.repeats_skipped(&message, source_key)?) {
            return self.push_stub(Stub::SkippedRow(place));
        }
        self.open()?;
        let message = as_stored.unwrap_or(message);
        if !settings.archive {
            return self.keep_events_only(place, &message, &gate_keys);
        }
        self.take_whole_outputs(&message, &gate_keys)?;
        self.taken.records += 1;
        self.taken.not_understood += u64::from(!message.is_understood());
        drop(message);
        self.gate.push(Time::now(), &Meta::Row(Row { keys: Some(keys), ..row }), &payload, gate_keys)
    }

    /// How many rows it has stored so far.
    pub fn records(&self) -> u64 {
        self.taken.records
    }

    /// Appends what it has taken so far.
    pub fn flush(&mut self) -> Result<()> {
        self.gate.flush().map(drop)
    }

    /// The caller syncs the log.
    pub fn finish(mut self) -> Result<Taken> {
        self.gate.flush()?;
        let Known { next_record, has_erasures, .. } = self.known;
        let (ended_early, appended) = (self.known.ended_early(), self.gate.appended);
        Ok(Taken { ended_early, next_record, has_erasures, appended, ..self.taken })
    }

    /// Why the row must not be stored, if it must not. A row that repeats one of a private conversation shows that
    /// this is a fork of it, and makes the rest of this one private too.
    fn reason_to_withhold(
        &mut self,
        gate_keys: &[Key],
        identity: Option<Key>,
        by_hook: Option<WithholdReason>,
    ) -> Result<Option<WithholdReason>> {
        let mut reason = by_hook;
        if let Some(catalog) = self.withholdings {
            let mut earlier = catalog.withholdings(gate_keys)?;
            // If the message is stored somewhere, the withheld row was only a private fork's copy of it. That is no
            // reason to withhold it from other conversations.
            if !earlier.is_empty() && identity.map_or(Ok(false), |key| catalog.has_identity(key))? {
                earlier.retain(|(_, origin)| *origin == self.id);
            }
            for (why, origin) in earlier {
                reason = reason.max(Some(why));
                if !self.is_private
                    && identity.is_some()
                    && self.archive.is_private_by(&self.gate.blocklist, origin, None)?
                {
                    (self.is_private, self.state.privacy.private_origin) = (true, Some(origin));
                }
            }
        }
        Ok(match reason {
            _ if self.is_private => Some(WithholdReason::Private),
            Some(WithholdReason::Disabled) if self.is_named => None,
            reason => reason,
        })
    }

    fn open(&mut self) -> Result<()> {
        if self.state.capture.opened_since.is_none() {
            self.state.capture.opened_since = Some(self.gate.blocklist.last_forget);
            self.gate.push(
                Time::now(),
                &Meta::Fact(Fact::Opened(self.state.opening(self.id))),
                &[],
                Vec::new(),
            )?;
        }
        Ok(())
    }

    /// Where a result holds only the start of its output, the host may still have the rest in a file of its own.
    /// A live hook stores that itself.
    fn take_whole_outputs(&mut self, message: &Message, gate_keys: &[Key]) -> Result<()> {
        let Some(catalog) = self.known.catalog.filter(|_| self.wanted > Wanted::New) else { return Ok(()) };
        for part in &message.parts {
            if let Part::Call(call) = part {
                self.tools.insert(Key::of(&call.id), call.name.clone());
            }
            let Part::Result(result) = part else { continue };
            let call = Key::of(&result.call_id);
            let tool = self.tools.remove(&call).unwrap_or_default();
            let Some(path) = self.format.whole_output(&self.state.source, result) else { continue };
            let mut text = bounded::HeadAndTail::default();
            let copied = File::open(path).and_then(|mut file| std::io::copy(&mut file, &mut text));
            if copied.is_err() || catalog.has_waiting_output(self.id, call)? {
                continue;
            }
            let text = self.archive.redactor.text(&text.finish_text()).into_owned();
            let (host, conversation) = (Some(self.format.name().to_owned()), Some(self.id));
            let (project, label) = (self.state.project.clone(), format!("{tool} output"));
            let origin = Origin::Output { host, tool, conversation, call: Some(call), shortened: false };
            let document = Document { project, label, chars: chars::count(&text) as u64, origin };
            self.gate.push(
                Time::now(),
                &Meta::Document(document),
                &bounded::fit(text.as_bytes()),
                gate_keys.to_vec(),
            )?;
        }
        Ok(())
    }

    fn keep_events_only(&mut self, place: RowPlace, message: &Message, gate_keys: &[Key]) -> Result<()> {
        for observation in self.calls.observe(place.record, message).observations {
            if let Observation::Event(event) = observation {
                let fact = Fact::Event { conversation: self.id, record: place.record, event };
                self.gate.push(Time::now(), &Meta::Fact(fact), &[], gate_keys.to_vec())?;
            }
        }
        self.push_stub(Stub::SkippedRow(place))
    }

    /// Whether the row is a fork's copy of one that was skipped in its parent, and so must be skipped too.
    fn repeats_skipped(&self, message: &Message, source_key: Key) -> Result<bool> {
        let catalog =
            self.known.catalog.filter(|_| message.identity.is_some() && self.archive.settings.archive);
        catalog.map_or(Ok(false), |catalog| catalog.was_skipped(source_key))
    }

    fn push_stub(&mut self, stub: Stub) -> Result<()> {
        self.gate.push(Time::now(), &Meta::Stub(stub), &[], Vec::new())
    }
}
