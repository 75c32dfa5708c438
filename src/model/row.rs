//! A transcript row as the log describes it. Stored with bincode, like the types in `record`.

use serde::{Deserialize, Serialize};

use super::{ConversationId, Key, RecordNo};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowPlace {
    pub conversation: ConversationId,
    pub record: RecordNo,
    /// Recognises the row when its transcript is read again. Equal rows have equal keys.
    pub source_key: Key,
}

impl RowPlace {
    /// A key for this place that is the same in every archive that holds the conversation.
    pub fn key(&self) -> Key {
        Key::of_all(&[b"place", &self.record.to_le_bytes(), &self.source_key.0.to_le_bytes()])
            .within(self.conversation)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredRow", into = "StoredRow")]
pub struct Row {
    pub place: RowPlace,
    /// The host whose parser reads the row.
    pub host: String,
    /// No line feed followed it when it was captured.
    pub unterminated: bool,
    /// `None` in a row of format 1, whose keys are worked out from its stored bytes.
    pub keys: Option<RowKeys>,
}

/// The hashes that link a row to its copies and its tool calls. They are stored, because they cannot always be worked
/// out from the row once its secrets are masked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowKeys {
    /// Shared by a message and all its copies, in every conversation of the host.
    pub identity: Option<Key>,
    /// Other hashes by which a copy may be known.
    pub aliases: Vec<Key>,
    /// The tool calls that the row makes or answers.
    pub calls: Vec<CallKey>,
}

impl RowKeys {
    /// Every hash that the row shares with its copies.
    pub fn shared(&self) -> impl Iterator<Item = Key> + '_ {
        self.identity.iter().chain(&self.aliases).copied()
    }
}

/// Identifies a tool call within a conversation. The id alone cannot, since some gateways give every call the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallKey {
    /// [`Key::of`] the host's id.
    pub id: Key,
    /// How many earlier calls had that id.
    pub reuse: u32,
}

impl CallKey {
    /// The key by which tombstones name this call. For an id's first use it equals the key that format 1 used.
    pub fn within(self, conversation: ConversationId) -> Key {
        match self.reuse {
            0 => self.id,
            reuse => Key::of_all(&[b"reuse", &self.id.0.to_le_bytes(), &reuse.to_le_bytes()]),
        }
        .within(conversation)
    }
}

#[derive(Serialize, Deserialize)]
struct StoredRow(RowPlace, String, Details);

/// Format 1 stored `unterminated` here as a bool, whose two values have the bytes of the first two variants.
#[derive(Serialize, Deserialize)]
enum Details {
    Terminated,
    Unterminated,
    WithKeys { unterminated: bool, keys: RowKeys },
}

impl From<StoredRow> for Row {
    fn from(StoredRow(place, host, details): StoredRow) -> Self {
        let (unterminated, keys) = match details {
            Details::Terminated => (false, None),
            Details::Unterminated => (true, None),
            Details::WithKeys { unterminated, keys } => (unterminated, Some(keys)),
        };
        Self { place, host, unterminated, keys }
    }
}

impl From<Row> for StoredRow {
    fn from(Row { place, host, unterminated, keys }: Row) -> Self {
        let details = match keys {
            Some(keys) => Details::WithKeys { unterminated, keys },
            None if unterminated => Details::Unterminated,
            None => Details::Terminated,
        };
        Self(place, host, details)
    }
}
