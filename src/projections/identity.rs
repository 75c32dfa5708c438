//! The one place that works out what a row is called: its source key, its identity and its calls' keys.
//!
//! These hashes are part of the format. They come from the row as format 1's rules mask it, so neither a setting
//! nor a later rule can change them. Capture stores them with the row, and everything else reads them back.

use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::hosts::{self, store::Memory};
use crate::model::{CallKey, Key, Message, Part, Row, RowKeys, Standing};
use crate::text::redact::{MaskedRow, Redactor, format_1_row, has_custom_mask};

/// How many call ids are remembered. One that is reused after this many others counts as new.
const REMEMBERED_CALLS: usize = 512;

/// Must see a conversation's rows in order from the first, since some rows are identified by their position.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Identifier {
    memory: Memory,
    /// The latest use of each recent call id, newest last, with a hash of the row that made it.
    #[serde(with = "packed")]
    calls: Vec<(CallKey, Key)>,
}

/// Stores the calls as one run of bytes. Every hook loads them, and number by number that takes several times as long.
mod packed {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::model::{CallKey, Key};

    pub fn serialize<S: Serializer>(calls: &[(CallKey, Key)], to: S) -> Result<S::Ok, S::Error> {
        let fields =
            calls.iter().map(|(call, row)| [call.id.0, call.reuse.into(), row.0].map(u64::to_le_bytes));
        to.serialize_bytes(fields.collect::<Vec<_>>().as_flattened().as_flattened())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<(CallKey, Key)>, D::Error> {
        let (fields, _) = <&[u8]>::deserialize(from)?.as_chunks();
        let calls = fields.as_chunks().0.iter().map(|call: &[_; 3]| call.map(u64::from_le_bytes));
        Ok(calls.map(|[id, reuse, row]| (CallKey { id: Key(id), reuse: reuse as u32 }, Key(row))).collect())
    }
}

pub struct Identified {
    pub source_key: Key,
    pub keys: RowKeys,
    /// What the row means under format 1's masking.
    pub message: Message,
    /// What it means as it is stored, where that differs.
    pub as_stored: Option<Message>,
}

impl Identifier {
    /// Takes the conversation's next row.
    pub fn identify(&mut self, host: &str, row: &MaskedRow) -> Identified {
        let as_stored =
            row.stored.as_ref().map(|stored| hosts::parse(host, stored, &mut self.memory.clone()));
        let message = hosts::parse(host, &row.format_1, &mut self.memory);
        let source_key =
            message.source_key.as_ref().map_or_else(|| Key::of(row.format_1.trim_ascii()), Key::of);
        let identity = identity_of(host, &message);
        // Format 1 took the identity from the row as stored. Its rows and tombstones still hold that one, so it is
        // kept as an alias, unless a pattern has masked the id in it. Unrelated messages would then share it.
        let has_whole_id = |stored: &&Message| {
            stored.identity.as_ref().is_some_and(|name| !has_custom_mask(name.as_bytes()))
        };
        let alias = as_stored.as_ref().filter(has_whole_id).and_then(|stored| identity_of(host, stored));
        let aliases = Vec::from_iter(alias.filter(|alias| Some(*alias) != identity));
        let calls = self.calls_of(&message, identity.unwrap_or(source_key));
        Identified { source_key, keys: RowKeys { identity, aliases, calls }, message, as_stored }
    }

    /// Takes the conversation's next row from the log or a bundle. Returns its meaning as stored, and its keys.
    pub fn read_stored(&mut self, row: &Row, payload: &[u8]) -> (Message, RowKeys) {
        if let Some(keys) = &row.keys {
            return (hosts::parse(&row.host, payload, &mut self.memory), keys.clone());
        }
        let identified = self.identify(&row.host, &Redactor::off().row_both_ways(payload));
        (identified.as_stored.unwrap_or(identified.message), identified.keys)
    }

    /// The key of the latest call with this id. If there was none, the key that the first such call will get.
    pub fn latest_call(&self, id: Key) -> CallKey {
        let latest = self.calls.iter().rfind(|(call, _)| call.id == id);
        latest.map_or(CallKey { id, reuse: 0 }, |(call, _)| *call)
    }

    fn calls_of(&mut self, message: &Message, row: Key) -> Vec<CallKey> {
        let mut calls = Vec::new();
        for part in &message.parts {
            calls.push(match part {
                Part::Call(call) if call.id.is_empty() => continue,
                Part::Call(call) if message.standing == Standing::Copy => self.latest_call(Key::of(&call.id)),
                Part::Call(call) => self.open_call(Key::of(&call.id), row),
                Part::Result(result) if !result.call_id.is_empty() => {
                    self.latest_call(Key::of(&result.call_id))
                }
                _ => continue,
            });
        }
        calls.dedup();
        calls
    }

    /// Returns the call's key. A repeated id counts as a reuse only in a different row, since a host may write a row
    /// twice.
    fn open_call(&mut self, id: Key, row: Key) -> CallKey {
        let earlier = self.calls.iter().rposition(|(call, _)| call.id == id).map(|at| self.calls.remove(at));
        let reuse = earlier.map_or(0, |(call, made_by)| call.reuse.saturating_add(u32::from(made_by != row)));
        if self.calls.len() == REMEMBERED_CALLS {
            self.calls.remove(0);
        }
        self.calls.push((CallKey { id, reuse }, row));
        CallKey { id, reuse }
    }
}

/// Hashes of a row's bytes, for rows that have no id. A fork repeats those unchanged or with its own session id, so
/// one hash leaves that id out. A row without a time gets none, since unrelated conversations may hold an equal one.
pub fn content_keys(host: &str, message: &Message, payload: &[u8], session: &str) -> Vec<Key> {
    if message.identity.is_some() || message.time.is_none() || hosts::host(host).is_err() {
        return Vec::new();
    }
    let mut keys = vec![Key::of_all(&[b"likeness", payload])];
    let quoted = format!("\"{session}\"");
    if let Some(at) = memmem::rfind(payload, quoted.as_bytes()) {
        keys.push(Key::of_all(&[b"likeness", &payload[..at], &payload[at + quoted.len()..]]));
    }
    keys
}

/// Gives a stored message without an identity the hashes of its bytes, which format 1 did not keep.
pub fn add_content_keys(keys: &mut RowKeys, host: &str, message: &Message, payload: &[u8], session: &str) {
    if keys.identity.is_none() && keys.aliases.is_empty() && !message.parts.is_empty() {
        keys.aliases = content_keys(host, message, &format_1_row(payload), session);
    }
}

fn identity_of(host: &str, message: &Message) -> Option<Key> {
    message.identity.as_ref().map(|identity| Key::identity(host, identity))
}

#[test]
fn a_saved_identifier_still_counts_reused_call_ids() {
    use crate::model::codec;

    let (mut identifier, id) = (Identifier::default(), Key(u64::MAX));
    for row in 0..3 {
        identifier.open_call(id, Key(row));
        identifier.open_call(Key(row), Key(u64::MAX - row));
    }
    let (mut loaded, _): (Identifier, _) = codec::decode(&codec::encode(&identifier).unwrap()).unwrap();
    assert_eq!(loaded, identifier);
    assert_eq!(loaded.open_call(id, Key(3)), CallKey { id, reuse: 3 });
}
