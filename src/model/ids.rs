//! The numbers and hashes that name things.

use std::fmt;
use std::io::Write;

use serde::{Deserialize, Serialize};

/// A record's number in the log, from 1. It never changes and is never reused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct DocId(pub u64);

impl fmt::Display for DocId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A row's place in its conversation, from 1. Summaries cite it.
pub type RecordNo = u32;

/// A short hash that stands for a name or a text without holding it. Its derivation is part of the format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(pub u64);

impl Key {
    pub fn of(name: impl AsRef<[u8]>) -> Self {
        Self::of_all(&[name.as_ref()])
    }

    pub fn of_all(fields: &[&[u8]]) -> Self {
        // Short fields are hashed in one piece, which gives the same key in less time.
        let mut buffer = [0; 128];
        let mut room = &mut buffer[..];
        let fits = fields.iter().all(|field| {
            room.write_all(&(field.len() as u64).to_le_bytes()).and_then(|()| room.write_all(field)).is_ok()
        });
        let unused = room.len();
        match fits {
            true => Self::from_hash(blake3::hash(&buffer[..buffer.len() - unused])),
            false => Self::of_each(fields.iter().copied()),
        }
    }

    pub fn of_each(fields: impl Iterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut hasher = blake3::Hasher::new();
        for field in fields {
            let field = field.as_ref();
            hasher.update(&(field.len() as u64).to_le_bytes()).update(field);
        }
        Self::from_hash(hasher.finalize())
    }

    fn from_hash(hash: blake3::Hash) -> Self {
        Self(u64::from_be_bytes(std::array::from_fn(|index| hash.as_bytes()[index])))
    }

    /// The key of a message. It is the same in every conversation of the host that holds a copy of the message.
    pub fn identity(host: &str, identity: &str) -> Self {
        Self::of_all(&[b"identity", host.as_bytes(), identity.as_bytes()])
    }

    /// This key, made specific to one conversation.
    pub fn within(self, conversation: ConversationId) -> Self {
        Self::of_all(&[&conversation.0.to_le_bytes(), &self.0.to_le_bytes()])
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// Names a conversation in every archive. The code that people see is the start of its hex form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ConversationId(pub u64);

impl ConversationId {
    pub fn new(host: &str, session: &str, subagent: Option<&str>) -> Self {
        Self(Key::of_all(&[host.as_bytes(), session.as_bytes(), subagent.unwrap_or("").as_bytes()]).0)
    }

    /// The id of another conversation that claims the same session, told apart by one of its rows.
    pub fn variant(self, row: Key) -> Self {
        Self(row.within(self).0)
    }
}

impl fmt::Display for ConversationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_and_long_fields_are_hashed_alike() {
        let bytes = Vec::from_iter(0..=255);
        for (first, second) in (0..140).flat_map(|first| (0..140).map(move |second| (first, second))) {
            let fields = [&bytes[..first], &bytes[first / 2..][..second]];
            assert_eq!(Key::of_all(&fields), Key::of_each(fields.iter()), "{first} {second}");
        }
    }
}
