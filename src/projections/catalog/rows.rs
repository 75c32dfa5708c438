//! Places a transcript row in its conversation: original or copy, after which row, and joined to which output.

use anyhow::Result;

use super::context::Context;
use super::draft::Draft;
use super::quoted::Quoted;
use super::sections::{DOCUMENT, MENTION, OUTPUT, QUOTING, SKIPPED};
use super::table::without_panics;
use super::types::{Conversation, DocumentEntry, Entry, Fork, ForkPoint, Jump, RowState};
use crate::model::{
    ConversationId, DocId, Key, Kind, Message, Note, Origin, Part, Record, RecordNo, Rewind, Row, RowKeys,
    RowPlace, Standing, Time,
};
use crate::projections::identity::add_content_keys;
use crate::projections::session_events::{Observed, offer_title};
use crate::projections::view::{demote_subagent_prompts, row_kind};
use crate::text::chars;

const TITLE_CHARS: usize = 80;

fn bare_entry(doc_id: DocId, place: &RowPlace, state: RowState) -> Entry {
    Entry {
        record: place.record,
        doc_id,
        source_key: place.source_key,
        id: None,
        state,
        chars: 0,
        may_start: false,
        answers: None,
        outputs: Vec::new(),
        own_parts: Vec::new(),
    }
}

impl Draft {
    pub(super) fn add_stub(&mut self, doc_id: DocId, place: &RowPlace, state: RowState) -> Result<()> {
        self.change(place.conversation, |draft, conversation, _| {
            conversation.has_erasures |= state == RowState::Erased;
            if state == RowState::Skipped {
                draft.put(
                    place.conversation,
                    SKIPPED.number(place.source_key.0).id(place.conversation),
                    &(),
                )?;
            }
            if draft.claim(place, conversation)? {
                draft.put_entry(place.conversation, &bare_entry(doc_id, place, state))?;
            }
            Ok(())
        })
    }

    /// Whether the row may have its record number. After a power cut, capture may have stored another row under the
    /// same number, and the first one keeps it. A stub gives way to a row.
    fn claim(&self, place: &RowPlace, conversation: &mut Conversation) -> Result<bool> {
        if place.record > conversation.records {
            conversation.records = place.record;
            return Ok(true);
        }
        let holder = self.entry(place.conversation, place.record)?;
        Ok(holder.is_none_or(|holder| matches!(holder.state, RowState::Erased | RowState::Skipped)))
    }

    /// `None` if another row already holds its record number.
    pub(super) fn add_row(
        &mut self,
        record: &Record,
        row: &Row,
        conversation: &mut Conversation,
        context: &mut Context,
    ) -> Result<Option<(Entry, Message)>> {
        let place = &row.place;
        if !self.claim(place, conversation)? {
            return Ok(None);
        }
        conversation.host.clone_from(&row.host);
        let (mut message, mut keys) = context.identifier.read_stored(row, &record.payload);
        add_content_keys(&mut keys, &row.host, &message, &record.payload, &conversation.session);
        let state = self.state_of(&message, &keys, place, conversation, context)?;
        let mut entry =
            Entry { id: message.id.as_ref().map(Key::of), ..bare_entry(record.number, place, state) };
        offer_request(&message, state, conversation);
        demote_subagent_prompts(&mut message, conversation);
        if let RowState::Shown(kind) = &mut entry.state {
            *kind = row_kind(&message.parts).unwrap_or(*kind);
        }
        conversation.not_understood += u32::from(!message.is_understood());
        if let RowState::Copy(_) = state {
            if conversation.shown_records == 0 {
                conversation.updated = message.time.unwrap_or(conversation.updated);
            }
            self.put_entry(place.conversation, &entry)?;
            return Ok(Some((entry, message)));
        }

        self.take_notes(&message, place.record, conversation)?;
        if let Some(rewind) = &message.rewind {
            let after = self.rewind(rewind, place.record, conversation)?;
            // A copied row repeats a rewind of the parent, which the parent's own history has already obeyed.
            if let Some(after) = after.filter(|_| !matches!(entry.state, RowState::Copy(_))) {
                self.shorten_inheritance(after, place.record, conversation)?;
            }
        }
        entry.may_start = entry.is_shown() && !message.unseen && context.opens_group(entry.record, &message);
        // A panic while observing one row costs only that row's observations.
        let observed =
            without_panics(|| Ok(context.calls.observe(entry.record, &message))).unwrap_or_default();
        self.take_observed(observed, &mut entry, conversation)?;
        if entry.is_shown() {
            count_shown(conversation, context, message.time, record.time);
            self.describe(&mut entry, &message, conversation.id, context)?;
            if let Some(usage) = context.agent_cost.follow(&entry, &message, conversation) {
                self.add_usage(record.number, conversation.updated, &usage)?;
            }
        }
        self.put_entry(place.conversation, &entry)?;
        Ok(Some((entry, message)))
    }

    fn state_of(
        &mut self,
        message: &Message,
        keys: &RowKeys,
        place: &RowPlace,
        conversation: &mut Conversation,
        context: &Context,
    ) -> Result<RowState> {
        let Some(kind) = row_kind(&message.parts) else {
            let understood = message.standing != Standing::NotUnderstood;
            return Ok(if understood { RowState::Bookkeeping } else { RowState::NotUnderstood });
        };
        let original = self.original_of(keys.shared())?;
        if let Some((owner, _)) = original {
            self.relate(conversation.id, owner)?;
        }
        if let Some((owner, record)) =
            original.filter(|(owner, _)| *owner != conversation.id && !context.has_own_words)
        {
            let reached = match conversation.fork {
                Some(Fork { conversation, until: ForkPoint::Record(reached) }) if conversation == owner => {
                    reached
                }
                _ => 0,
            };
            conversation.fork =
                Some(Fork { conversation: owner, until: ForkPoint::Record(record.max(reached)) });
        }
        if original.is_some() || message.standing == Standing::Copy {
            return Ok(RowState::Copy(original));
        }
        // A queued prompt has no identity, so its copies are known by their bytes.
        let likenesses = keys.aliases.iter().filter(|_| keys.identity.is_none() && kind == Kind::User);
        for key in keys.identity.iter().chain(likenesses) {
            self.put_original(*key, conversation.id, place.record)?;
        }
        Ok(RowState::Shown(kind))
    }

    fn take_observed(
        &mut self,
        observed: Observed,
        entry: &mut Entry,
        conversation: &mut Conversation,
    ) -> Result<()> {
        let (id, record) = (conversation.id, entry.record);
        if let Some(branch) = observed.branch(&conversation.folder) {
            conversation.branch = Some(branch);
        }
        (entry.answers, entry.own_parts) = (observed.answers, observed.own_parts);
        for mention in observed.mentions {
            self.put(
                id,
                MENTION.number(mention.term.0).id(id).number(mention.detail.0),
                &(id, record, mention),
            )?;
        }
        if !observed.observations.is_empty() {
            self.observations_at(id, record)?.set(record, observed.observations);
        }
        Ok(())
    }

    fn describe(
        &mut self,
        entry: &mut Entry,
        message: &Message,
        id: ConversationId,
        context: &mut Context,
    ) -> Result<()> {
        context.has_own_words |=
            matches!(entry.state, RowState::Shown(Kind::User | Kind::Assistant | Kind::ToolCall));
        for (index, part) in (0..).zip(&message.parts) {
            let chars = chars::count(part.text());
            if !message.unseen && !entry.own_parts.contains(&index) {
                entry.chars = entry.chars.saturating_add(chars as u32);
            }
            if let Part::Result(result) = part {
                let call = Key::of(&result.call_id);
                context.note_result(call, entry.record);
                entry
                    .outputs
                    .extend(self.join_output(id, call, entry.record, chars)?.map(|doc_id| (index, doc_id)));
            }
        }
        for key in Quoted::by(message, entry).iter().flat_map(Quoted::keys) {
            self.put(id, QUOTING.number(key.0).id(id), &id)?;
        }
        Ok(())
    }

    /// Ties a call's stored output to the row of its result. Returns the output's number if it holds more than the
    /// row does.
    fn join_output(
        &mut self,
        id: ConversationId,
        call: Key,
        record: RecordNo,
        row_chars: usize,
    ) -> Result<Option<DocId>> {
        let waiting = OUTPUT.id(id).number(call.0);
        let Some(doc_id) = self.table.get(&waiting)? else { return Ok(None) };
        self.table.remove(waiting.0);
        let name = DOCUMENT.number(doc_id.0);
        let Some(entry) = self.table.get(&name)? else { return Ok(None) };
        let holds_more = matches!(entry.document.origin, Origin::Output { shortened: true, .. })
            || entry.document.chars > row_chars as u64;
        self.put(id, name, &DocumentEntry { record: Some(record), ..entry })?;
        Ok(holds_more.then_some(doc_id))
    }

    fn take_notes(
        &mut self,
        message: &Message,
        record: RecordNo,
        conversation: &mut Conversation,
    ) -> Result<()> {
        for note in &message.notes {
            match note {
                Note::Title(title) => conversation.host_title = Some(chars::one_line(title, TITLE_CHARS)),
                Note::Branch(branch) => conversation.branch = Some(chars::one_line(branch, TITLE_CHARS)),
                Note::Compacted => (conversation.compacted_at, conversation.context_tokens) = (record, None),
                Note::ContextTokens(tokens) => conversation.context_tokens = Some(*tokens),
                Note::Request(_) | Note::PullRequest(_) | Note::PromptStopped => {}
                Note::ForkOf { session, until_id } => {
                    let parent = ConversationId::new(&conversation.host, session, None);
                    self.relate(conversation.id, parent)?;
                    let until = match until_id {
                        Some(id) => ForkPoint::Id(Key::of(id)),
                        None => ForkPoint::Record(self.records_of(parent)?.unwrap_or(RecordNo::MAX)),
                    };
                    if parent != conversation.id && conversation.fork.is_none() {
                        conversation.fork = Some(Fork { conversation: parent, until });
                    }
                }
            }
        }
        Ok(())
    }

    /// Returns the last record that stays, if the row abandons any.
    fn rewind(
        &self,
        rewind: &Rewind,
        at: RecordNo,
        conversation: &mut Conversation,
    ) -> Result<Option<RecordNo>> {
        let id = match rewind {
            Rewind::After(id) | Rewind::AfterIfPromptLost(id) | Rewind::BackTo(id) | Rewind::Before(id) => {
                Some(Key::of(id))
            }
            Rewind::Start => None,
        };
        let (mut target, mut loses_rows, mut has_gap) = (None, false, false);
        let (mut loses_prompt, mut loses_prompt_with_id) = (false, false);
        // A row that was erased or never stored has no id, so it may be the target.
        let (mut latest_stub, path) = (None, conversation.path_to(at));
        for record in (1..at).rev() {
            let Some(entry) = self.entry(conversation.id, record)? else {
                has_gap = true;
                continue;
            };
            let is_stub = matches!(entry.state, RowState::Erased | RowState::Skipped);
            // Some hosts' source key is the row's id, and a stub keeps that.
            if id.is_some() && entry.id.or(is_stub.then_some(entry.source_key)) == id {
                target = Some(entry);
                break;
            }
            if is_stub && latest_stub.is_none() && path.iter().any(|range| range.contains(&record)) {
                latest_stub = Some((record, loses_rows));
            }
            let is_copy = matches!(entry.state, RowState::Copy(_));
            let is_prompt = entry.state == RowState::Shown(Kind::User);
            loses_prompt |= is_prompt;
            loses_prompt_with_id |= is_prompt && entry.id.is_some();
            loses_rows |= entry.is_shown() || is_copy;
        }
        // The row that follows a stub always seems to rewind to it, past any queued prompt, which has no id.
        if target.as_ref().is_some_and(|entry| entry.id.is_none()) {
            loses_prompt = loses_prompt_with_id;
        }
        let record_of = |entry: Entry| match entry.state {
            RowState::Copy(Some((owner, original))) if owner == conversation.id => original,
            _ => entry.record,
        };
        let after = match rewind {
            Rewind::Start => loses_rows.then_some(0),
            // Unless damage took it, the target is a stub, so at least the rows after the latest one are abandoned.
            Rewind::BackTo(_) if target.is_none() && !has_gap => {
                latest_stub.and_then(|(record, loses_rows)| loses_rows.then_some(record))
            }
            Rewind::After(_) | Rewind::BackTo(_) => target.filter(|_| loses_rows).map(record_of),
            Rewind::AfterIfPromptLost(_) => target.filter(|_| loses_prompt).map(record_of),
            Rewind::Before(_) => target.map(|entry| record_of(entry) - 1),
        };
        // A row that is brought back after an erasure arrives out of order, and cannot rewind what followed it.
        let after = after.filter(|_| at == conversation.records);
        conversation.jumps.extend(after.map(|after| Jump { at, after }));
        Ok(after)
    }

    /// A fork that is rewound into the rows that it copied inherits its parent's history only up to there.
    fn shorten_inheritance(
        &self,
        after: RecordNo,
        at: RecordNo,
        conversation: &mut Conversation,
    ) -> Result<()> {
        let (id, Some(fork)) = (conversation.id, conversation.fork) else { return Ok(()) };
        let originals = |from, to| -> Result<Vec<(ConversationId, RecordNo)>> {
            let entries: Vec<_> =
                (from..=to).filter_map(|record| self.entry(id, record).transpose()).collect::<Result<_>>()?;
            let copies = entries.into_iter().filter_map(|entry| match entry.state {
                RowState::Copy(original) => original.filter(|(owner, _)| *owner != id),
                _ => None,
            });
            Ok(copies.collect())
        };
        if originals(after + 1, at)?.iter().any(|(owner, _)| *owner == fork.conversation) {
            let last = originals(1, after)?.pop();
            conversation.fork =
                last.map(|(owner, record)| Fork { conversation: owner, until: ForkPoint::Record(record) });
        }
        Ok(())
    }
}

/// Offers the row's request as a title. A fork with no words of its own yet is named after a request that it repeats.
fn offer_request(message: &Message, state: RowState, conversation: &mut Conversation) {
    let said_by = |kind| message.parts.iter().find(|part| part.kind() == kind);
    // A subagent whose brief is missing is named after its own first words.
    let own_words = || said_by(Kind::Assistant).filter(|_| conversation.is_subagent());
    let Some(request) = said_by(Kind::User).or_else(own_words) else { return };
    match state {
        RowState::Shown(_) => offer_title(&mut conversation.first_request, request.text()),
        RowState::Copy(_) if conversation.shown_records == 0 => {
            offer_title(&mut conversation.inherited_request, request.text());
        }
        _ => {}
    }
}

/// Counts the row, and updates the conversation's dates. The time of capture is used only until a row has a time of
/// its own.
fn count_shown(conversation: &mut Conversation, context: &mut Context, said: Option<Time>, stored: Time) {
    let time = said.unwrap_or(stored);
    if conversation.shown_records == 0 || (said.is_some() && !context.is_dated) {
        (conversation.created, conversation.updated) = (time, time);
    } else if said.is_some() || !context.is_dated {
        conversation.updated = conversation.updated.max(time);
    }
    context.is_dated |= said.is_some();
    conversation.shown_records += 1;
}
