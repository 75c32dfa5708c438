//! The hashes by which a tombstone names what must not be stored again. They are stored, so none may ever change.

use crate::hosts;
use crate::model::{
    ConversationId, Document, Fact, Key, Message, Meta, Note, Origin, Record, Row, RowKeys, RowPlace,
    Standing, Stub, WithheldRow, WithholdReason, codec,
};
use crate::projections::identity::content_keys;

/// The key that joins the blocklist once any row of the conversation is erased.
pub fn row_erased(id: ConversationId) -> Key {
    Key::of("lost a row").within(id)
}

/// The key that joins the blocklist once the record that opened the conversation is forgotten.
pub fn opening_erased(id: ConversationId) -> Key {
    Key::of("lost its opening").within(id)
}

/// The row's keys: if any of them is blocked, the row is not stored. `session` is its conversation's session id.
pub fn of_row(row: &Row, keys: &RowKeys, message: &Message, payload: &[u8], session: &str) -> Vec<Key> {
    let id = row.place.conversation;
    let calls = keys.calls.iter().map(|call| call.within(id));
    let mut all: Vec<_> = keys.shared().chain(calls).chain([row.place.key()]).collect();
    all.extend(content_keys(&row.host, message, payload, session));
    all.extend(moment_key(&row.host, message));
    all.extend(is_quoting_bookkeeping(&row.host, message, payload).then(|| row_erased(id)));
    all
}

/// The stub for a row that is not to be stored. Its keys overlap those from `of_row`, so that the row, a copy of it,
/// or bookkeeping that may quote it is recognised later.
pub fn withheld(place: RowPlace, reason: WithholdReason, shared: impl Iterator<Item = Key>) -> Stub {
    let keys = shared.chain([place.key(), row_erased(place.conversation)]).collect();
    Stub::WithheldRow(WithheldRow { place, reason, keys })
}

/// Whether the row is bookkeeping, such as a title, the last prompt or a replayed history, that may quote earlier rows
/// without saying which.
pub fn is_quoting_bookkeeping(host: &str, message: &Message, payload: &[u8]) -> bool {
    replays_history(host, message, payload)
        || (message.parts.is_empty()
            && message.standing != Standing::NotUnderstood
            && message.id.is_none()
            && (message.rewind.is_none() || message.time.is_none())
            && message.notes.iter().all(|note| matches!(note, Note::Title(_))))
}

pub fn replays_history(host: &str, message: &Message, payload: &[u8]) -> bool {
    message.notes.contains(&Note::Compacted)
        && hosts::format(host).is_some_and(|format| format.replays_history(payload))
}

/// Names a message without its words. It is blocked only for a row of format 1 that the user's patterns masked, since
/// no hash of those words fits a copy that is masked otherwise.
pub fn moment_key(host: &str, message: &Message) -> Option<Key> {
    let (time, kind) = (message.time?.0.to_le_bytes(), message.parts.first()?.kind().name());
    let id = message.id.as_deref().unwrap_or_default();
    Some(Key::of_all(&[b"moment", host.as_bytes(), &time, kind.as_bytes(), id.as_bytes()]))
}

/// Names an output by its call and its text, so that it is known even where the call's id is reused.
pub fn of_output(document: &Document, payload: &[u8]) -> Option<Key> {
    let Origin::Output { conversation: Some(id), call: Some(call), .. } = document.origin else {
        return None;
    };
    Some(Key::of_all(&[b"output", &call.0.to_le_bytes(), payload]).within(id))
}

/// Names an output in any conversation, since a fork's hook may report its parent's call again. Unrelated calls can
/// share an id such as `call_0`, so the gate asks for this key only if [`is_unique_call`].
pub fn of_output_anywhere(document: &Document, payload: &[u8]) -> Option<Key> {
    let Origin::Output { call: Some(call), .. } = document.origin else { return None };
    Some(Key::of_all(&[b"output anywhere", &call.0.to_le_bytes(), payload]))
}

/// Whether a call's id ends in so long a run of letters and digits that it was drawn at random, and not counted.
pub fn is_unique_call(id: &str) -> bool {
    const LEAST_RUN: usize = 20;
    id.bytes().rev().take_while(u8::is_ascii_alphanumeric).count() >= LEAST_RUN
}

/// A key that identifies a record other than a row in any archive, whatever project or conversation it is filed
/// under.
pub fn portable_key(record: &Record) -> Option<Key> {
    fn key(record: &Record, kind: &str, fields: impl serde::Serialize) -> Option<Key> {
        let fields = codec::encode(&(record.time, fields)).ok()?;
        Some(Key::of_all(&[kind.as_bytes(), &fields]))
    }
    match &record.meta {
        Meta::Document(document) | Meta::Stub(Stub::Dropped(document, _)) => {
            key(record, "document", (&document.label, document.chars))
        }
        Meta::Summary(summary) => key(record, "summary", (summary.level, summary.from, summary.to)),
        Meta::Fact(Fact::Renamed { title, .. }) => key(record, "title", title),
        Meta::Fact(Fact::Continued { from, .. }) => key(record, "continued", from),
        Meta::Fact(Fact::Usage(usage)) => key(record, "usage", (&usage.host, &usage.tool, &usage.kind)),
        Meta::Fact(Fact::Event { record: number, event, .. }) => key(record, "event", (number, event)),
        Meta::Fact(Fact::Folded(fold)) => key(record, "fold", (fold.at, fold.first_kept)),
        Meta::Fact(Fact::Project(link)) => Some(Key::of_all(&[b"project", &codec::encode(link).ok()?])),
        Meta::Fact(Fact::Forgotten(forgotten)) => {
            Some(Key::of_all(&[b"forgotten", &codec::encode(forgotten).ok()?]))
        }
        Meta::Row(_)
        | Meta::Fact(Fact::Opened(_))
        | Meta::Tombstone(_)
        | Meta::ErasureDone(_)
        | Meta::Stub(_) => None,
    }
}

/// The keys by which another archive's erasure may name this record.
pub fn bundle_keys(record: &Record) -> Vec<Key> {
    match &record.meta {
        Meta::Row(row) => row.keys.iter().flat_map(RowKeys::shared).chain([row.place.key()]).collect(),
        Meta::Stub(Stub::SkippedRow(place)) => vec![place.key()],
        Meta::Document(document) => {
            of_output(document, &record.payload).into_iter().chain(portable_key(record)).collect()
        }
        _ => Vec::from_iter(portable_key(record)),
    }
}
