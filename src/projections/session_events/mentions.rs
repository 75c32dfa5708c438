//! The index by which conversations are found from a file or a commit. It holds hashes, and no text.

use serde::{Deserialize, Serialize};

use crate::model::Key;

/// Git accepts a hash of at least `LEAST_DIGITS` digits, and prints at least `PRINTED_DIGITS`.
const LEAST_DIGITS: usize = 4;
const PRINTED_DIGITS: usize = 7;

/// What a conversation did to a file or a commit, the weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Touch {
    Read,
    Edited,
    Committed,
}

impl Touch {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Edited => "edited",
            Self::Committed => "made",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mention {
    /// What the index is looked up by: a file's own name, or a commit's first digits.
    pub term: Key,
    /// Tells one conversation's mentions of a term apart.
    pub detail: Key,
    pub touch: Touch,
    /// A hash of each folder in the path, innermost first, or of each commit digit after those in `term`.
    parts: Vec<u16>,
}

/// A file or a commit that someone asks for.
pub struct Sought {
    pub term: Key,
    parts: Vec<u16>,
}

fn short_hash(part: impl AsRef<[u8]>) -> u16 {
    crc32fast::hash(part.as_ref()) as u16
}

/// An absolute path ends with an empty part, so that no longer path matches it.
fn path_parts(path: &str) -> impl Iterator<Item = &str> {
    let named = path.rsplit(['/', '\\']).filter(|part| !["", "."].contains(part));
    named.chain(path.starts_with('/').then_some(""))
}

impl Sought {
    pub fn file(path: &str) -> Option<Self> {
        let mut parts = path_parts(path);
        let term = Key::of_all(&[b"file", parts.next().filter(|name| !name.is_empty())?.as_bytes()]);
        Some(Self { term, parts: parts.map(short_hash).collect() })
    }

    /// `None` unless the text could be the start of a commit's hash.
    pub fn commit(hash: &str) -> Option<Self> {
        let digits = hash.to_ascii_lowercase().into_bytes();
        let is_hash = digits.len() >= LEAST_DIGITS && digits.iter().all(u8::is_ascii_hexdigit);
        let (first, rest) = is_hash.then(|| digits.split_at(LEAST_DIGITS))?;
        Some(Self { term: Key::of_all(&[b"commit", first]), parts: rest.chunks(1).map(short_hash).collect() })
    }
}

impl Mention {
    pub(super) fn of_file(path: &str, touch: Touch) -> Option<Self> {
        Some(Self::new(Sought::file(path)?, path, touch))
    }

    pub(super) fn of_commit(hash: &str) -> Option<Self> {
        Some(Self::new(
            Sought::commit(hash).filter(|_| hash.len() >= PRINTED_DIGITS)?,
            hash,
            Touch::Committed,
        ))
    }

    fn new(Sought { term, parts }: Sought, whole: &str, touch: Touch) -> Self {
        Self { term, detail: Key::of_all(&[whole.as_bytes(), &[touch as u8]]), touch, parts }
    }

    /// A path matches by its end. One that the conversation gave as relative starts in its `folder`.
    pub fn is_of(&self, sought: &Sought, folder: &str) -> bool {
        if self.touch == Touch::Committed {
            return self.parts.iter().zip(&sought.parts).all(|(own, asked)| own == asked);
        }
        let is_absolute = self.parts.last() == Some(&short_hash(""));
        let start = path_parts(folder).filter(|_| !is_absolute).map(short_hash);
        let mut own = self.parts.iter().copied().chain(start);
        sought.parts.iter().all(|asked| own.next() == Some(*asked))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_matches_by_its_end() {
        let is_of = |stored, asked| {
            Mention::of_file(stored, Touch::Read).unwrap().is_of(&Sought::file(asked).unwrap(), "/srv/shop")
        };
        assert!(is_of("/srv/shop/src/a.rs", "./src/a.rs") && is_of("src/a.rs", "/srv/shop/src/a.rs"));
        assert!(
            !is_of("/srv/shop/src/a.rs", "lib/a.rs")
                && !is_of("a.rs", "src/a.rs")
                && !is_of("/a.rs", "shop/a.rs")
        );
    }
}
