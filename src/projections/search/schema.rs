//! What the index keeps of a passage: its terms, a few tags, and the numbers that locate it. Never its text.

use std::ops::Range;

use tantivy::schema::{FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

use crate::model::{ConversationId, Key, RecordNo};
use crate::text::analyser::Analyser;

pub(super) const ANALYSER: &str = "summa";

pub(super) const TERMS: Field = Field::from_field_id(0);
pub(super) const TAGS: Field = Field::from_field_id(1);

/// The numbers kept for each passage.
#[derive(Clone, Copy)]
pub(super) enum Column {
    DocId,
    Offset,
    Kinds,
    Time,
    /// Equal for identical passages.
    Digest,
    /// With `Record`, the place of a passage that has a [`Tag::Turn`]. Else 0.
    Conversation,
    Record,
    /// 1 if it ends in a question.
    Asks,
}

impl Column {
    pub(super) const NAMES: [&str; 8] =
        ["doc_id", "offset", "kinds", "time", "digest", "conversation", "record", "asks"];

    pub(super) fn field(self) -> Field {
        Field::from_field_id(2 + self as u32)
    }
}

pub(super) fn schema() -> Schema {
    let mut schema = Schema::builder();
    let counted =
        TextFieldIndexing::default().set_tokenizer(ANALYSER).set_index_option(IndexRecordOption::WithFreqs);
    schema.add_text_field("terms", TextOptions::default().set_indexing_options(counted));
    schema.add_bytes_field("tags", INDEXED);
    for name in Column::NAMES {
        schema.add_u64_field(name, FAST);
    }
    schema.build()
}

#[derive(Clone, Copy)]
pub(super) enum Tag<'a> {
    Project(&'a str),
    Host(&'a str),
    Conversation(ConversationId),
    /// Borne by the one passage that stands for a record among its neighbours.
    Turn(ConversationId, RecordNo),
}

impl Tag<'_> {
    pub(super) fn bytes(self) -> Vec<u8> {
        let (letter, key, record) = match self {
            Self::Project(name) => (b'p', Key::of(name).0, None),
            Self::Host(name) => (b'h', Key::of(name).0, None),
            Self::Conversation(conversation) => (b'c', conversation.0, None),
            Self::Turn(conversation, record) => (b't', conversation.0, Some(record.to_be_bytes())),
        };
        [letter].into_iter().chain(key.to_be_bytes()).chain(record.into_iter().flatten()).collect()
    }
}

/// The analyser, in the form that tantivy's indexing thread calls.
#[derive(Clone, Default)]
pub(super) struct Terms {
    analyser: Analyser,
    joined: String,
    ranges: Vec<Range<usize>>,
    token: Token,
}

pub(super) struct TermStream<'a> {
    joined: &'a str,
    ranges: std::vec::Drain<'a, Range<usize>>,
    token: &'a mut Token,
}

impl Tokenizer for Terms {
    type TokenStream<'a> = TermStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> TermStream<'a> {
        let Self { analyser, joined, ranges, token } = self;
        joined.clear();
        analyser.terms(text, &mut |term| {
            ranges.push(joined.len()..joined.len() + term.text.len());
            joined.push_str(term.text);
        });
        token.position = 0;
        TermStream { joined, ranges: ranges.drain(..), token }
    }
}

impl TokenStream for TermStream<'_> {
    fn advance(&mut self) -> bool {
        self.token.text.clear();
        self.ranges.next().map(|range| self.token.text.push_str(&self.joined[range])).is_some()
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}
