//! Literal values of secret-named variables, keys and flags.
//!
//! Ordinary code often assigns to such names. So the weaker the evidence from the name and the syntax, the more the
//! value itself must look like a secret.

use super::bytes::{
    JUDGED_BYTES, Runs, contains, ends_with, has_letter_and_digit, is_placeholder, judged, looks_random,
    quote_at, quoted, run_end, skip_blanks,
};
use crate::text::redact::secret::{BY_NAME, Secret};

const LONGEST_NAME: usize = 64;

/// How surely a name holds a secret.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Certainty {
    /// `CACHE_KEY`: only if the value is long and random.
    Possible,
    /// `token`, which may be a lexer's.
    Likely,
    Sure,
}

struct Name<'a> {
    text: &'a [u8],
    /// The word that makes it secret, such as `password`.
    word: &'static str,
    certainty: Certainty,
}

/// The value of the name that has a secret word at `at`.
pub fn value(text: &[u8], at: usize, runs: &mut Runs) -> Option<Secret> {
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    let name_end = run_end(&text[..text.len().min(at + LONGEST_NAME)], at, in_name);
    if !matches!(text.get(name_end)?, b'=' | b':' | b' ' | b'\t' | b'"' | b'\'' | b'\\' | b'\x1b') {
        return None;
    }
    let name_start =
        at - text[..at].iter().rev().take(LONGEST_NAME).take_while(|&&byte| in_name(byte)).count();
    let name = &text[name_start..name_end];
    let closing_quote = quote_at(text, name_end).map_or(0, <[u8]>::len);
    let (sign, start) =
        separator(text, name_end + closing_quote, closing_quote > 0, name.starts_with(b"--"))?;
    // The letter of an escape such as `\n` is no part of the name.
    let name = Name::parse(&name[usize::from(text[..name_start].ends_with(b"\\") && name_start < at)..])?;
    let bytes = if quote_at(text, start).is_some() {
        // In `"password=" + input + "…"` the quote mark ends a string.
        quoted(text, start).filter(|bytes| {
            let value = &text[bytes.clone()];
            !value.starts_with(b" ") && name.holds(value, sign != Sign::Colon || closing_quote > 0)
        })?
    } else {
        let in_value = |byte: u8| {
            byte.is_ascii_graphic() && !b"\"'`\\;".contains(&byte) && (byte != b'&' || name.is_capitals())
        };
        let end = run_end(judged(text, start), start, in_value);
        if closing_quote > 0 || !name.holds_unquoted(&text[start..end], sign, &text[end..]) {
            return None;
        }
        let end = runs.values[usize::from(name.is_capitals())].end(text, end, in_value);
        if runs.closing_marks.0 != end {
            let marks = text[..end].iter().rev().take_while(|byte| b",)}".contains(byte)).count();
            runs.closing_marks = (end, end - marks);
        }
        start..runs.closing_marks.1.max(start)
    };
    Some(Secret { bytes, mask: BY_NAME })
}

pub fn is_secret_name(name: &[u8]) -> bool {
    name.len() <= LONGEST_NAME && Name::parse(name).is_some()
}

/// Whether a JSON member's string value is a secret by its key.
pub fn is_secret_member(key: &[u8], value: &[u8]) -> bool {
    let may_be = key.len() <= LONGEST_NAME && (4..=4096).contains(&value.len());
    may_be && Name::parse(key).is_some_and(|name| name.holds(value, true))
}

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    /// `NAME=value`
    Tight,
    /// `name = value`, also with `:=` or `=>`
    Spaced,
    Colon,
    /// `--name value`
    Flag,
}

/// What joins the name to its value, and where that starts.
fn separator(text: &[u8], mut name_end: usize, is_quoted: bool, is_flag: bool) -> Option<(Sign, usize)> {
    name_end += usize::from(is_quoted && text[name_end..].starts_with(b"]"));
    let at = skip_blanks(text, name_end);
    let (sign, end) = match text[at..] {
        [b'=', b'=' | b'~', ..] | [b':', b':', ..] => return None,
        [b':', b'=', ..] | [b'=', b'>', ..] => (Sign::Spaced, at + 2),
        [b'=', ..] if text[name_end] != b' ' => {
            // A space after `NAME=` means an empty value and then the command's next word, unless a quote follows.
            return (text.get(at + 1) != Some(&b' ') || quote_at(text, at + 2).is_some())
                .then(|| (Sign::Tight, skip_blanks(text, at + 1)));
        }
        [b'=', ..] => (Sign::Spaced, at + 1),
        [b':', ..] => after_type(text, at + 1).map_or((Sign::Colon, at + 1), |end| (Sign::Spaced, end)),
        _ if is_flag && at > name_end => (Sign::Flag, at),
        _ => return None,
    };
    let start = skip_blanks(text, end);
    let is_bytes_literal = text[start..].starts_with(b"b") && quote_at(text, start + 1).is_some();
    Some((sign, start + usize::from(is_bytes_literal)))
}

/// Past the `&str =` of `TOKEN: &str = "…"`.
fn after_type(text: &[u8], start: usize) -> Option<usize> {
    let near = &text[..text.len().min(start + 32)];
    let end = run_end(near, start, |byte| byte.is_ascii_alphanumeric() || b" &'[]<>?|".contains(&byte));
    text[end - 1..].starts_with(b" = ").then_some(end + 1)
}

impl<'a> Name<'a> {
    fn parse(text: &'a [u8]) -> Option<Self> {
        let mut rest = text.trim_ascii_end();
        rest = &rest[..rest.iter().rposition(u8::is_ascii_alphabetic)? + 1];
        for suffix in ["_prod", "_production", "_dev", "_staging", "_test", "_live", "_base", "_value"] {
            rest = strip_word(rest, suffix).unwrap_or(rest);
        }
        const WORDS: [&str; 11] = [
            "password",
            "passwd",
            "passphrase",
            "pass",
            "pwd",
            "secret",
            "token",
            "key",
            "credential",
            "credentials",
            "_auth",
        ];
        let (word, before) = WORDS.iter().find_map(|word| Some((*word, strip_word(rest, word)?)))?;
        let qualifier =
            &before[..before.iter().rposition(u8::is_ascii_alphanumeric).map_or(0, |last| last + 1)];
        let after = |words: &str| words.split(' ').any(|word| strip_word(qualifier, word).is_some());
        let capitals = !text.iter().any(u8::is_ascii_lowercase);
        let certainty = match word {
            "password" | "passwd" | "passphrase" | "secret" => Certainty::Sure,
            "pass" | "pwd" if after("db mysql smtp admin user redis mail root ftp ssh auth") => {
                Certainty::Sure
            }
            "pass" | "pwd" if qualifier.len() < before.len() || before.is_empty() => Certainty::Likely,
            "token" if after("page next continuation sync progress cancel cancellation") => return None,
            "token" if after("access auth api refresh bearer bot session secret github slack") => {
                Certainty::Sure
            }
            "token" | "credential" | "credentials" => Certainty::Likely,
            "key" if after("api secret access") => Certainty::Sure,
            "key" if after("private auth signing encryption master license account") => Certainty::Likely,
            "key" if after("public pub cache") => return None,
            "key" if capitals && qualifier.len() < before.len() => Certainty::Possible,
            "_auth" => Certainty::Possible,
            _ => return None,
        };
        Some(Self { text, word, certainty })
    }

    fn is_capitals(&self) -> bool {
        !self.text.iter().any(u8::is_ascii_lowercase)
    }

    /// Whether a value that is surely a literal is a secret.
    fn holds(&self, value: &[u8], may_be_phrase: bool) -> bool {
        let value = &value[..value.len().min(JUDGED_BYTES)];
        if value.len() < 4 || is_placeholder(value) || self.is_about_a_secret(value) {
            return false;
        }
        if value.iter().any(u8::is_ascii_whitespace) {
            // A value with spaces counts only as a passphrase, and not if it looks like a prompt or a description.
            let is_phrase = value.iter().all(|byte| byte.is_ascii_lowercase() || *byte == b' ')
                || has_letter_and_digit(value) && value.len() <= 24;
            let is_password = self.word.starts_with("pass") && self.certainty == Certainty::Sure;
            return may_be_phrase
                && is_password
                && is_phrase
                && !contains(value, "pass")
                && !value.contains(&b'\n');
        }
        match self.certainty {
            Certainty::Sure => value.is_ascii() || value.iter().any(u8::is_ascii_digit),
            Certainty::Likely if self.is_capitals() => {
                value.len() >= 12 || value.len() >= 8 && has_letter_and_digit(value)
            }
            Certainty::Likely => {
                value.len() >= 12 && has_letter_and_digit(value) || value.len() >= 8 && looks_random(value)
            }
            Certainty::Possible => value.len() >= 20 && looks_random(value),
        }
    }

    /// Whether the value is a setting, a type, a secret's location or a secret's name, rather than the secret itself.
    fn is_about_a_secret(&self, value: &[u8]) -> bool {
        const WORDS: &str = "true false none null nil undefined string bytes boolean number object required optional \
            unknown hidden omit include same-origin inherit read write test dummy fake example secret password pass \
            token empty unset default";
        let squeezed =
            |text: &[u8]| text.iter().copied().filter(u8::is_ascii_alphanumeric).collect::<Vec<u8>>();
        let is_words = value.iter().all(|byte| byte.is_ascii_alphabetic() || b"_-.: ".contains(byte));
        let is_constant = value.contains(&b'_')
            && value.iter().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b'_')
            && (is_words || value.iter().filter(|&&byte| byte == b'_').count() > 2);
        let is_number = value.starts_with(b"0x") && value.len() <= 22
            || value.contains(&b'.') && value.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.');
        let repeats_name = || {
            let (name, value) = (squeezed(self.text), squeezed(value));
            let holds = |long: &[u8], short: &[u8]| contains(long, &String::from_utf8_lossy(short));
            value.is_empty() || holds(&name, &value) || name.len() > self.word.len() && holds(&value, &name)
        };
        let is_place = [&b"/"[..], b"./", b"../", b"~/"].iter().any(|start| value.starts_with(start))
            && !looks_random(value)
            || contains(value, "://");
        WORDS.split(' ').any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
            || is_place
            || !value.iter().any(u8::is_ascii_alphanumeric)
            || is_constant
            || is_number
            || is_words && repeats_name()
    }

    /// Whether an unquoted value is a secret. This is stricter, since the value may be an expression or a type.
    fn holds_unquoted(&self, value: &[u8], sign: Sign, after: &[u8]) -> bool {
        let ends_argument = matches!(value.last(), Some(b',' | b')' | b'}'));
        let value =
            &value[..value.iter().rposition(|byte| !b",)}".contains(byte)).map_or(0, |last| last + 1)];
        if sign == Sign::Tight && self.is_capitals() && !ends_argument {
            return is_literal_in_shell(value) && self.holds(value, false);
        }
        let is_code = value.iter().any(|byte| b"()[{<>|".contains(byte))
            || contains(value, "::")
            || value.first().is_none_or(|first| b"$&*!-=%@?:".contains(first) && !looks_random(value));
        let is_test_result = sign == Sign::Colon && self.text == b"PASS";
        if is_code || is_test_result || value.len() < 6 || !self.holds(value, false) {
            return false;
        }
        let is_identifier = !value[0].is_ascii_digit()
            && value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.?".contains(byte));
        let is_variable = is_identifier && (value.contains(&b'.') || ends_argument);
        if looks_random(value) && (value.len() >= 20 || !is_variable) {
            return true;
        }
        let rest_of_line = &after[skip_blanks(after, 0)..];
        let ends_line = matches!(rest_of_line, [] | [b'\n' | b'\r' | b'#' | b'"' | b'\'' | b'\\', ..]);
        let has_digit = value.iter().any(u8::is_ascii_digit);
        let names_a_secret =
            is_identifier && (value.contains(&b'_') || contains(value, self.word) && !has_digit);
        let is_plain_word = self.word.starts_with("passw")
            && value.len() >= 8
            && value.iter().all(u8::is_ascii_lowercase)
            && !contains(value, "pass");
        match sign {
            _ if is_variable => false,
            Sign::Tight if is_plain_word && ends_line => true,
            Sign::Tight | Sign::Flag => has_digit && !names_a_secret || !is_identifier && sign == Sign::Tight,
            _ if !ends_line || ends_argument || names_a_secret => false,
            Sign::Spaced => {
                has_letter_and_digit(value) && !value[0].is_ascii_digit() && !contains(value, self.word)
            }
            Sign::Colon => {
                let is_word = self.is_capitals() || value.len() >= 8 && self.word.starts_with("pass");
                has_digit || is_word && value[0].is_ascii_lowercase() && !value.ends_with(b".")
            }
        }
    }
}

/// After `NAME=` nearly anything is the value itself, unless the line is code that happens to lack spaces.
fn is_literal_in_shell(value: &[u8]) -> bool {
    let is_call = value.iter().any(|byte| b"([{<".contains(byte))
        && !(has_letter_and_digit(value) && value.last().is_some_and(|last| !b"([]".contains(last)));
    let is_member = ["self.", "this.", "os.", "env.", "process.", "settings.", "config.", "args."]
        .iter()
        .any(|object| value.starts_with(object.as_bytes()));
    !is_call && !is_member && (!value.starts_with(b"$") || looks_random(value))
}

#[inline]
fn strip_word<'a>(text: &'a [u8], word: &str) -> Option<&'a [u8]> {
    ends_with(text, word).then(|| &text[..text.len() - word.len()])
}
