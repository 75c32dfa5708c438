//! Turns code, prose and CJK text into search terms. Texts and queries pass through the same code.
//!
//! A change to the terms that come out must raise the search index's version.

pub mod dates;
mod escapes;
pub mod excerpt;
pub mod matches;
pub mod query;
mod scripts;
mod stem;

use std::ops::Range;

use escapes::Unescaped;
use scripts::{is_unspaced, is_word_char};
use stem::Stems;

/// Longer terms are cut to this, in a text and in a query alike.
const MAX_TERM_BYTES: usize = 64;
/// The shortest line of wrapped base64 that is in common use.
const MIN_BLOB_BYTES: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A word that has no parts.
    Word,
    /// `user` in `getUserName`.
    Part,
    /// `getUserName`, which is the same term as `get_user_name`.
    Whole,
    /// Two words that punctuation ties together: `main.rs`, `my-proxy`, `a::b`, `38.101`.
    Pair,
    /// One character of a longer run in a script that has no spaces.
    Character,
}

pub struct Term<'a> {
    pub text: &'a str,
    /// Where it stands in the analysed text.
    pub bytes: Range<usize>,
    pub role: Role,
}

/// Keeps its buffers and the stems that it has met, so reuse one.
#[derive(Clone, Default)]
pub struct Analyser {
    stems: Stems,
    word: String,
    previous: String,
    scratch: String,
    cuts: Vec<Range<usize>>,
}

impl Analyser {
    pub fn terms(&mut self, text: &str, emit: &mut impl FnMut(Term)) {
        let Some(plain) = Unescaped::of(text) else { return self.plain_terms(text, emit) };
        self.plain_terms(&plain.text, &mut |term| {
            emit(Term {
                bytes: plain.original_byte(term.bytes.start)..plain.original_byte(term.bytes.end),
                ..term
            });
        });
    }

    fn plain_terms(&mut self, text: &str, emit: &mut impl FnMut(Term)) {
        let bytes = text.as_bytes();
        let (mut at, mut no_blob_before) = (0, 0);
        let mut previous: Option<Range<usize>> = None;
        while let Some(&byte) = bytes.get(at) {
            if byte.is_ascii() && !byte.is_ascii_alphanumeric() {
                at += if byte == 0x1b { escape_length(&bytes[at..]) } else { 1 };
                continue;
            }
            let ascii = AsciiRun::of(&bytes[at..]);
            if !byte.is_ascii() {
                let Some(first) = text[at..].chars().next() else { break };
                if is_unspaced(first) {
                    at = scripts::unspaced_run(text, at, emit);
                    continue;
                } else if !first.is_alphanumeric() {
                    at += first.len_utf8();
                    continue;
                }
            } else if at >= no_blob_before {
                let rest = at + ascii.length;
                no_blob_before = rest + bytes[rest..].iter().take_while(|&&byte| in_base64(byte)).count();
                if is_blob(&bytes[at..no_blob_before]) {
                    at = no_blob_before;
                    continue;
                }
            }
            let span = at..word_end(text, at + ascii.length);
            std::mem::swap(&mut self.word, &mut self.previous);
            if ascii.is_lowercase && span.len() == ascii.length && span.len() <= MAX_TERM_BYTES {
                // Most words are like this, and need no folding or cutting.
                text[span.clone()].clone_into(&mut self.word);
                emit(Term {
                    text: self.stems.of(&text[span.clone()]),
                    bytes: span.clone(),
                    role: Role::Word,
                });
            } else {
                self.word(text, span.clone(), emit);
            }
            if let Some(before) = previous.filter(|before| ties(&bytes[before.end..at])) {
                self.pair(before.start..span.end, emit);
            }
            // In quoted text `\nfailed` hides a word, but in a path `\new` is one.
            if at > 0 && bytes[at - 1] == b'\\' && matches!(byte, b'n' | b't') && span.len() > 2 {
                self.word(text, at + 1..span.end, emit);
            }
            at = span.end;
            previous = Some(span);
        }
    }

    /// The term for a word that is already in lower case and without accents.
    pub fn stem<'a>(&'a mut self, folded: &'a str) -> &'a str {
        self.stems.of(folded)
    }

    /// Emits the terms for one word and its parts. Leaves the word in `self.word`, in lower case and without accents
    /// or underscores, for `pair` to use.
    fn word(&mut self, text: &str, span: Range<usize>, emit: &mut impl FnMut(Term)) {
        let word = &text[span.clone()];
        fold(word, &mut self.word);
        let is_plain = word.as_bytes()[1..].iter().all(u8::is_ascii_lowercase);
        self.cuts.clear();
        if !is_plain {
            cut_into_parts(word, &mut self.cuts);
        }
        // Random letters fall into many tiny parts, none of which means anything.
        let is_random = word.len() >= 20 && self.cuts.len() * 3 > word.len();
        let has_parts = self.cuts.len() > 1 && !is_random;
        for cut in self.cuts.iter().filter(|_| has_parts) {
            fold(&word[cut.clone()], &mut self.scratch);
            let bytes = span.start + cut.start..span.start + cut.end;
            emit(Term { text: self.stems.of(&self.scratch), bytes, role: Role::Part });
        }
        let role = if has_parts { Role::Whole } else { Role::Word };
        emit(Term { text: self.stems.of(&self.word), bytes: span, role });
    }

    fn pair(&mut self, bytes: Range<usize>, emit: &mut impl FnMut(Term)) {
        let is_digit = |c: char| c.is_ascii_digit();
        let numeric = self.previous.ends_with(is_digit) && self.word.starts_with(is_digit);
        // A version's leading `v` is dropped, so that `v1.2` matches `1.2`. A dot is kept between digits, so that
        // `1.2` does not match `12`.
        let version = self.previous.strip_prefix('v').filter(|rest| numeric && rest.starts_with(is_digit));
        self.scratch.clear();
        self.scratch.extend([version.unwrap_or(&self.previous), if numeric { "." } else { "" }, &self.word]);
        if self.scratch.len() <= MAX_TERM_BYTES {
            emit(Term { text: self.stems.of(&self.scratch), bytes, role: Role::Pair });
        }
    }
}

/// The ASCII letters, digits and underscores at the start of some bytes.
struct AsciiRun {
    length: usize,
    /// It has only lower-case letters.
    is_lowercase: bool,
}

impl AsciiRun {
    fn of(bytes: &[u8]) -> Self {
        let lowercase = bytes.iter().take_while(|byte| byte.is_ascii_lowercase()).count();
        let others = bytes[lowercase..]
            .iter()
            .take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_')
            .count();
        Self { length: lowercase + others, is_lowercase: others == 0 }
    }
}

/// The end of a word whose ASCII run ends at `end`.
fn word_end(text: &str, end: usize) -> usize {
    if text.as_bytes().get(end).is_none_or(u8::is_ascii) {
        return end;
    }
    text[end..].find(|c| !is_word_char(c)).map_or(text.len(), |length| end + length)
}

fn ties(gap: &[u8]) -> bool {
    matches!(gap, b"." | b"-" | b"/" | b"\\" | b":" | b"::" | b"->" | b"@" | b"'") || gap == "’".as_bytes()
}

/// A whole text as a search compares its words: in lower case, without accents or underscores.
pub fn folded(text: &str) -> String {
    let mut folded = String::new();
    scripts::fold(text, &mut folded, usize::MAX);
    folded
}

/// The same for one word, cut to the length of a term.
fn fold(word: &str, folded: &mut String) {
    folded.clear();
    if word.is_ascii() {
        match word.as_bytes().contains(&b'_') {
            true => folded.extend(word.split('_')),
            false => folded.push_str(word),
        }
        folded.truncate(MAX_TERM_BYTES);
        folded.make_ascii_lowercase();
    } else {
        scripts::fold(word, folded, MAX_TERM_BYTES);
    }
}

/// Cuts at underscores, at changes of case (`HTTP|Server`), and before a number that ends a name (`round|2`).
fn cut_into_parts(word: &str, cuts: &mut Vec<Range<usize>>) {
    let mut start = 0;
    let mut before = '_';
    let mut chars = word.char_indices().peekable();
    while let Some((at, c)) = chars.next() {
        let opens_part = if c.is_uppercase() {
            before.is_lowercase() || chars.peek().is_some_and(|(_, next)| next.is_lowercase() && *next != 's')
        } else {
            c.is_ascii_digit()
                && at >= start + 3
                && before.is_alphabetic()
                && is_numbered_name(&word[start..])
        };
        if c == '_' || opens_part {
            cuts.extend((start < at).then_some(start..at));
            start = at + usize::from(c == '_');
        }
        before = c;
    }
    cuts.extend((start < word.len()).then_some(start..word.len()));
}

/// Letters and then a short number, unlike a hash.
fn is_numbered_name(rest: &str) -> bool {
    let rest = &rest.as_bytes()[..rest.len().min(MAX_TERM_BYTES)];
    let letters = rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let digits = rest[letters..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    (1..=3).contains(&digits)
        && rest.get(letters + digits).is_none_or(|next| !next.is_ascii_lowercase())
        && !rest[..letters].iter().all(u8::is_ascii_hexdigit)
}

/// The length of the colour code, or other terminal sequence, that starts here.
fn escape_length(bytes: &[u8]) -> usize {
    let Some(rest) = bytes.strip_prefix(b"\x1b[") else { return 1 };
    let arguments = rest.iter().take_while(|byte| (b' '..=b'?').contains(byte)).count();
    2 + arguments + usize::from(rest.get(arguments).is_some_and(u8::is_ascii_alphabetic))
}

fn in_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=' | b'-' | b'_')
}

/// Names and paths this long are mostly in one case, or full of separators. Base64 is neither.
fn is_blob(run: &[u8]) -> bool {
    let share = |test: fn(&u8) -> bool| run.iter().filter(|byte| test(byte)).count() * 100 / run.len();
    run.len() >= MIN_BLOB_BYTES
        && share(u8::is_ascii_uppercase) >= 24
        && share(|byte| matches!(byte, b'_' | b'-' | b'/')) < 9
        && share(|byte| *byte == b'_') < 5
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> String {
        let mut terms = Vec::new();
        Analyser::default().terms(text, &mut |term| {
            assert!(text.get(term.bytes).is_some());
            terms.push(term.text.to_owned());
        });
        terms.join(" ")
    }

    #[test]
    fn identifiers_count_whole_and_by_parts() {
        assert_eq!(terms("getUserId"), "get user id getuserid");
        assert_eq!(terms("__GET_USER_ID__"), terms("getUserId"));
        assert_eq!(terms("HTTPServer round2 URLs"), "http server httpserver round 2 round2 url");
        assert_eq!(terms("E0308 3d8ba82 abc1234"), "e0308 3d8ba82 abc1234");
    }

    #[test]
    fn punctuation_ties_pairs() {
        assert_eq!(terms("src/app.go:12"), "src app srcapp go appgo 12 go12");
        assert_eq!(terms("v38.101. Next"), "v38 101 38.101 next");
    }

    #[test]
    fn forms_of_a_word_meet() {
        assert_eq!(terms("Café cafe\u{301} STRASSE ﬁle"), terms("cafe cafe straße file"));
        assert_eq!(terms("running broke colours normalised"), terms("runs breaks color normalize"));
        assert_eq!(terms("\x1b[1;31merror\x1b[0m"), "error");
        assert!(terms(r"done\nfailed").ends_with(" fail"));
        assert_eq!(terms(r"é K\u00f6ln \ud83d\ude42 \u90e8\u7f72 C:\users"), terms(r"é Köln 部署 C:\users"));
    }

    #[test]
    fn unspaced_scripts_give_characters_and_their_pairs() {
        assert_eq!(terms("重跑gen后"), "重 跑 重跑 gen 后");
        assert_eq!(terms("ﾃﾞｰﾀ"), terms("データ"));
        assert_eq!(terms("\u{1107}\u{1162}포"), "배 포 배포");
    }

    #[test]
    fn base64_gives_no_terms_but_long_names_do() {
        let blob = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
        assert_eq!(terms(&format!("png, {blob} end")), "png end");
        assert!(
            terms("TestSubdivideToFactorReturnsInputWhenTheWholeChainIsExhaustedAgain").contains("chain")
        );
        assert!(
            terms("SOME_VERY_LONG_CONSTANT_NAME_THAT_GOES_ON=AND_ON_FOR_MORE_THAN_SIXTY").contains("sixti")
        );
    }
}
