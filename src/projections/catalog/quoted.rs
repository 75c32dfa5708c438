//! The records and conversations that a row may quote, if it holds a call of summa's tools, their answer or a packet.
//! Forgetting any of them erases the row too.

use super::types::Entry;
use crate::model::{Action, DocId, Key, Message, Part};
use crate::text::preview;

#[derive(Default)]
pub struct Quoted {
    pub doc_ids: Vec<DocId>,
    /// What may be the codes of conversations, without the `#`, or their session ids.
    pub codes: Vec<String>,
    /// The row may quote any earlier record of its own conversation without naming it.
    pub own_conversation: bool,
}

impl Quoted {
    /// `None` for a row that holds no call, answer, packet or preview of summa's.
    pub fn by(message: &Message, entry: &Entry) -> Option<Self> {
        let mut quoted = None::<Self>;
        for part in entry.own_parts.iter().filter_map(|index| message.parts.get(*index as usize)) {
            quoted.get_or_insert_default().add(part);
        }
        // A preview that `summa run` printed is not tied to its output by a call id, so its note is read for the
        // `doc_id`.
        for part in
            message.parts.iter().filter(|part| matches!(part, Part::Result(_)) && entry.outputs.is_empty())
        {
            for doc_id in preview::notes(part.text()).filter_map(|note| note.doc_id) {
                quoted.get_or_insert_default().doc_ids.push(doc_id);
            }
        }
        quoted
    }

    pub fn key_of_record(doc_id: DocId) -> Key {
        Key::of_all(&[b"doc_id", &doc_id.0.to_le_bytes()])
    }

    /// The keys under which the `QUOTING` section lists the row's conversation.
    pub(super) fn keys(&self) -> impl Iterator<Item = Key> {
        self.doc_ids.iter().copied().map(Self::key_of_record).chain(self.codes.iter().map(Key::of))
    }

    fn add(&mut self, part: &Part) {
        self.own_conversation |= match part {
            Part::Call(call) => !matches!(&call.action, Action::Summa(tool) if !tool.starts_with("lcm_")),
            other => !matches!(other, Part::Result(_)),
        };
        let is_command = matches!(part, Part::Call(call) if matches!(call.action, Action::Shell { .. }));
        let mut previous = "";
        for word in part
            .text()
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
        {
            // On a command line no `doc_id` label comes before the number, so every number counts.
            if previous == "doc_id" || is_command {
                self.doc_ids.extend(word.parse().ok().map(DocId));
            }
            if (5..=16).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                self.codes.push(word.to_ascii_lowercase());
            }
            previous = word;
        }
        // Outside a command, only a word as long as a UUID is taken for a session id.
        let lengths = if is_command { 1..=80 } else { 32..=80 };
        let words = part.text().split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c));
        self.codes.extend(words.filter(|word| lengths.contains(&word.len())).map(str::to_owned));
        self.codes.sort_unstable();
        self.codes.dedup();
    }
}
