//! What an agent sees in place of a large output.
#![allow(unused_variables)]

use super::redact::Secret;
use crate::model::DocId;

/// The most that a preview takes, note included.
pub const BUDGET: usize = 4300;
/// The same where the host would itself have cut the output.
pub const TIGHT_BUDGET: usize = 2300;

pub struct Request<'a> {
    /// The original, unmasked.
    pub text: &'a str,
    /// No cut falls inside one, and offsets in the note count in the masked text, which is what is stored.
    pub secrets: &'a [Secret],
    /// The most characters for the whole preview. May be any size from a few hundred up.
    pub budget: usize,
    pub shape: Shape<'a>,
    /// The host's names for summa's `search` and `read` tools.
    pub tools: (&'a str, &'a str),
}

#[derive(Clone, Copy)]
pub enum Shape<'a> {
    Command {
        exit_code: Option<i32>,
    },
    /// A file from its first line, read by the host's tool `reader`, which takes `offset` and `limit` in lines.
    /// With `host_numbers_lines` the host numbers the preview's lines, so no line of the file may be shown out of place.
    File {
        path: &'a str,
        reader: &'a str,
        host_numbers_lines: bool,
    },
    Search,
    Other,
}

/// A preview that waits only for its document's number.
pub struct Preview;

impl Preview {
    /// `None` if no useful preview fits the budget or is shorter than the text.
    pub fn plan(request: &Request<'_>) -> Option<Self> {
        todo!()
    }

    pub fn render(&self, doc_id: DocId) -> String {
        todo!()
    }
}

/// The line of a failed command's output that best says what went wrong, without colour codes.
pub fn failure_line(output: &str) -> Option<String> {
    todo!()
}
