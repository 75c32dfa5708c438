//! What goes into the decoding of a text file, and what comes out.

use encoding_rs::Encoding;

use super::local::Language;

pub struct Decoded {
    /// Without a byte order mark, and with `\n` ending its lines.
    pub text: String,
    pub guess: Option<Guess>,
}

/// A reading that the bytes do not prove, and of which the user must be told.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guess {
    pub encoding: &'static Encoding,
    /// Another encoding that is likely too.
    pub rival: Option<&'static Encoding>,
    /// Set if only some lines are in `encoding` and the others are UTF-8: the first of the former, from 0.
    pub mixed_from_line: Option<usize>,
}

/// What is known of a file's encoding from outside it.
#[derive(Clone, Copy, Default)]
pub struct Hints {
    /// The encoding that the user gave. A byte order mark overrules it, and so do lines that are clearly UTF-8.
    pub named: Option<&'static Encoding>,
    /// `named` was given for a whole folder, so files that are clearly Unicode are read as that.
    pub spares_unicode: bool,
    pub language: Option<Language>,
}
