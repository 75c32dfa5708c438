//! What the index keeps of a passage: its terms, a few tags, and the numbers that locate it. Never its text.

use tantivy::schema::{FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

use crate::model::{ConversationId, Key};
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
    /// This and `Record` are set on one passage of each row, by which ranking finds the row as a neighbouring turn.
    /// They are 0 for other passages.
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
}

/// A tag as the index holds it: a letter for its kind, and a key.
pub(super) type TagBytes = [u8; 9];

impl Tag<'_> {
    pub(super) fn bytes(self) -> TagBytes {
        let (letter, key) = match self {
            Self::Project(name) => (b'p', Key::of(name).0),
            Self::Host(name) => (b'h', Key::of(name).0),
            Self::Conversation(conversation) => (b'c', conversation.0),
        };
        let mut bytes = [letter; 9];
        bytes[1..].copy_from_slice(&key.to_be_bytes());
        bytes
    }
}

/// The analyser, in the form that tantivy's indexing thread calls.
#[derive(Clone, Default)]
pub(super) struct Terms {
    analyser: Analyser,
    /// Kept from one passage to the next, so that a term costs no allocation.
    tokens: Vec<Token>,
}

pub(super) struct TermStream<'a> {
    /// The first token is the current one. Until `advance` is first called, it is a placeholder.
    tokens: &'a mut [Token],
}

impl Tokenizer for Terms {
    type TokenStream<'a> = TermStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> TermStream<'a> {
        let Self { analyser, tokens } = self;
        let blank = || Token { position: 0, ..Token::default() };
        tokens.resize_with(tokens.len().max(1), blank);
        let mut used = 1;
        analyser.terms(text, &mut |term| {
            if used == tokens.len() {
                tokens.push(blank());
            }
            term.text.clone_into(&mut tokens[used].text);
            used += 1;
        });
        TermStream { tokens: &mut tokens[..used] }
    }
}

impl TokenStream for TermStream<'_> {
    fn advance(&mut self) -> bool {
        self.tokens.len() > 1 && self.tokens.split_off_first_mut().is_some()
    }

    fn token(&self) -> &Token {
        &self.tokens[0]
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.tokens[0]
    }
}
