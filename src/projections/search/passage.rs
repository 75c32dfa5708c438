//! A passage in the form that tantivy indexes. tantivy's own document type takes several allocations for each.

use std::iter::Empty;
use std::ops::Range;
use std::sync::Arc;

use tantivy::schema::document::{ReferenceValue, ReferenceValueLeaf};
use tantivy::schema::{Document, Field, Value};

use super::schema::{Column, TAGS, TERMS, Tag, TagBytes};
use super::{Result, Searchable};
use crate::model::Kind;
use crate::text::passages;

/// Kept small, because tantivy sets aside room for 40,000 documents whenever it starts or commits.
pub(super) struct Passage {
    burst: Arc<Burst>,
    index: usize,
}

impl Passage {
    pub(super) fn alone(text: &str, details: Details) -> Self {
        let burst = Burst { texts: text.into(), passages: vec![(0..text.len(), details)] };
        Self { burst: Arc::new(burst), index: 0 }
    }
}

/// Passages that share their memory. If tantivy's thread freed each one by itself, it and the thread that made them
/// would keep waiting for the allocator's lock.
#[derive(Default)]
pub(super) struct Burst {
    texts: String,
    /// Each passage's place in `texts`, with its details.
    passages: Vec<(Range<usize>, Details)>,
}

impl Burst {
    pub(super) fn push(&mut self, text: &str, details: Details) {
        let start = self.texts.len();
        self.texts.push_str(text);
        self.passages.push((start..self.texts.len(), details));
    }

    pub(super) fn len(&self) -> usize {
        self.passages.len()
    }

    pub(super) fn into_passages(mut self) -> impl Iterator<Item = Passage> {
        // Many bursts may wait in tantivy's queue, so none keeps spare room.
        self.texts.shrink_to_fit();
        let burst = Arc::new(self);
        (0..burst.len()).map(move |index| Passage { burst: burst.clone(), index })
    }
}

/// What a passage has besides its text.
pub(super) struct Details {
    label: Option<Box<str>>,
    tags: [Option<TagBytes>; 3],
    columns: [(Column, u64); Column::NAMES.len()],
}

/// Gives the text and the details of each of the entry's passages.
pub(super) fn each_passage(
    entry: &Searchable,
    mut take: impl FnMut(&str, Details) -> Result<()>,
) -> Result<()> {
    let project = Some(Tag::Project(entry.project).bytes());
    let host = entry.host.map(|host| Tag::Host(host).bytes());
    let conversation = entry.conversation.map(|conversation| Tag::Conversation(conversation).bytes());
    let said = entry.parts.iter().position(|part| matches!(part.kind, Kind::User | Kind::Assistant));
    for (index, part) in entry.parts.iter().enumerate() {
        let mut opens_turn = index == said.unwrap_or(0);
        for passage in passages::split(part.text).filter(|passage| !passage.text.trim().is_empty()) {
            let turn = entry.conversation.zip(entry.record).filter(|_| opens_turn);
            let details = Details {
                label: entry.label.filter(|_| opens_turn).map(Box::from),
                tags: [project, host, conversation],
                columns: [
                    (Column::DocId, entry.doc_id.0),
                    (Column::Offset, (part.offset + passage.offset) as u64),
                    (Column::Kinds, entry.kinds_of(part).0),
                    (Column::Time, entry.time.0.max(0) as u64),
                    (Column::Digest, digest(passage.text.trim())),
                    (Column::Conversation, turn.map_or(0, |(conversation, _)| conversation.0)),
                    (Column::Record, turn.map_or(0, |(_, record)| record.into())),
                    (Column::Asks, ends_in_question(passage.text).into()),
                ],
            };
            take(passage.text, details)?;
            opens_turn = false;
        }
    }
    Ok(())
}

/// Tells repeats apart among one search's hits, for which a checksum and the length are enough.
fn digest(text: &str) -> u64 {
    (text.len() as u64) << 32 | u64::from(crc32fast::hash(text.as_bytes()))
}

/// Whether a question mark stands near the end. A few more words often follow a question.
fn ends_in_question(text: &str) -> bool {
    text.chars().rev().take(80).any(|c| matches!(c, '?' | '？'))
}

impl Document for Passage {
    type Value<'a> = Leaf<'a>;
    type FieldsValuesIter<'a> = Fields<'a>;

    fn iter_fields_and_values(&self) -> Fields<'_> {
        let (place, details) = &self.burst.passages[self.index];
        let text = &self.burst.texts[place.clone()];
        Fields { text, details, places: 0..2 + details.tags.len() + details.columns.len() }
    }
}

/// Goes through the text, the label, the tags and the columns, in that order.
pub(super) struct Fields<'a> {
    text: &'a str,
    details: &'a Details,
    places: Range<usize>,
}

impl<'a> Iterator for Fields<'a> {
    type Item = (Field, Leaf<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let Details { label, tags, columns } = self.details;
        self.places.find_map(|place| match place {
            0 => Some((TERMS, Leaf::Text(self.text))),
            1 => Some((TERMS, Leaf::Text(label.as_ref()?))),
            2..5 => Some((TAGS, Leaf::Bytes(tags[place - 2].as_ref()?))),
            _ => columns.get(place - 5).map(|(column, number)| (column.field(), Leaf::Number(*number))),
        })
    }
}

#[derive(Clone, Debug)]
pub(super) enum Leaf<'a> {
    Text(&'a str),
    Bytes(&'a [u8]),
    Number(u64),
}

impl<'a> Value<'a> for Leaf<'a> {
    type ArrayIter = Empty<Self>;
    type ObjectIter = Empty<(&'a str, Self)>;

    fn as_value(&self) -> ReferenceValue<'a, Self> {
        ReferenceValue::Leaf(match *self {
            Self::Text(text) => ReferenceValueLeaf::Str(text),
            Self::Bytes(bytes) => ReferenceValueLeaf::Bytes(bytes),
            Self::Number(number) => ReferenceValueLeaf::U64(number),
        })
    }
}
