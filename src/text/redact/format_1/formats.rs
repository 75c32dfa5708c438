//! Secrets that are known by their own form.

use std::ops::Range;

use super::bytes::{
    contains, has_letter_and_digit, is_placeholder, judged, looks_random, run_end, skip_blanks, starts_word,
};
use crate::text::redact::secret::Secret;

pub const PRIVATE_KEY: &str = "[REDACTED:private-key]";
const BEARER: &str = "[REDACTED:bearer-token]";

/// A vendor's key: a prefix, then at least `least` bytes of its alphabet.
pub struct Key {
    pub prefix: &'static str,
    alphabet: fn(u8) -> bool,
    least: usize,
    mask: &'static str,
}

const fn key(prefix: &'static str, alphabet: fn(u8) -> bool, least: usize, mask: &'static str) -> Key {
    Key { prefix, alphabet, least, mask }
}

const OPENAI: &str = "[REDACTED:openai-key]";
const STRIPE: &str = "[REDACTED:stripe-key]";
const GITHUB: &str = "[REDACTED:github-token]";
const AWS: &str = "[REDACTED:aws-key]";
const GOOGLE: &str = "[REDACTED:google-key]";
const SLACK: &str = "[REDACTED:slack-token]";

pub const KEYS: [Key; 31] = [
    key("sk-ant-", url_safe, 20, "[REDACTED:anthropic-key]"),
    key("sk-proj-", url_safe, 20, OPENAI),
    key("sk-svcacct-", url_safe, 20, OPENAI),
    key("sk-admin-", url_safe, 20, OPENAI),
    key("sk-or-v1-", alphanumeric, 32, "[REDACTED:openrouter-key]"),
    key("sk-", url_safe, 20, OPENAI),
    key("sk_live_", alphanumeric, 16, STRIPE),
    key("sk_test_", alphanumeric, 16, STRIPE),
    key("rk_live_", alphanumeric, 16, STRIPE),
    key("rk_test_", alphanumeric, 16, STRIPE),
    key("whsec_", alphanumeric, 24, STRIPE),
    key("ghp_", alphanumeric, 20, GITHUB),
    key("gho_", alphanumeric, 20, GITHUB),
    key("ghu_", alphanumeric, 20, GITHUB),
    key("ghs_", alphanumeric, 20, GITHUB),
    key("ghr_", alphanumeric, 20, GITHUB),
    key("github_pat_", url_safe, 36, GITHUB),
    key("glpat-", url_safe, 20, "[REDACTED:gitlab-token]"),
    key("AKIA", capital_or_digit, 16, AWS),
    key("ASIA", capital_or_digit, 16, AWS),
    key("AIza", url_safe, 30, GOOGLE),
    key("GOCSPX-", url_safe, 20, GOOGLE),
    key("ya29.", dotted, 20, GOOGLE),
    key("xoxb-", url_safe, 16, SLACK),
    key("xoxp-", url_safe, 16, SLACK),
    key("xoxa-", url_safe, 16, SLACK),
    key("xapp-", url_safe, 24, SLACK),
    key("xox", slack_rest, 30, SLACK),
    key("hooks.slack.com/services/", base64, 36, SLACK),
    key("npm_", alphanumeric, 36, "[REDACTED:npm-token]"),
    key("hf_", alphanumeric, 34, "[REDACTED:huggingface-token]"),
];

impl Key {
    pub fn at(&self, text: &[u8], at: usize) -> Option<Secret> {
        if !text[at..].starts_with(self.prefix.as_bytes())
            || !starts_word(text, at)
            || is_inside_blob(text, at)
        {
            return None;
        }
        let start = at + self.prefix.len();
        let body = &text[start..run_end(judged(text, start), start, self.alphabet)];
        let after = text.get(start + body.len()).copied();
        let fits = match self.prefix {
            // These prefixes also occur in base64 and in capitalised words, so the length must be exact.
            "AKIA" | "ASIA" => body.len() == self.least && !after.is_some_and(alphanumeric),
            "AIza" => body.len() <= 45 && !matches!(after, Some(b'+')),
            // Names of packages and styles start like this too.
            "sk-" => run_end(body, 0, alphanumeric) >= self.least || looks_random(body),
            "xox" => body.get(1) == Some(&b'-') || body.starts_with(b"e."),
            _ => true,
        };
        (fits && body.len() >= self.least).then(|| Secret {
            bytes: at..without_full_stop(text, run_end(text, start, self.alphabet)),
            mask: self.mask,
        })
    }
}

/// Whether `at` lies deep in encoded data, such as an image or encrypted reasoning, where prefixes occur by chance.
pub fn is_inside_blob(text: &[u8], at: usize) -> bool {
    let before = &text[at.saturating_sub(128)..at];
    before.len() == 128
        && before.iter().rev().all(|&byte| url_safe(byte) || b"+/".contains(&byte))
        && looks_random(before)
}

fn alphanumeric(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
}

fn capital_or_digit(byte: u8) -> bool {
    byte.is_ascii_uppercase() || byte.is_ascii_digit()
}

pub fn url_safe(byte: u8) -> bool {
    alphanumeric(byte) || byte == b'-' || byte == b'_'
}

pub fn dotted(byte: u8) -> bool {
    url_safe(byte) || byte == b'.'
}

fn slack_rest(byte: u8) -> bool {
    dotted(byte) || byte == b'%'
}

pub fn base64(byte: u8) -> bool {
    alphanumeric(byte) || matches!(byte, b'+' | b'/' | b'=')
}

fn without_full_stop(text: &[u8], end: usize) -> usize {
    end - usize::from(text[end - 1] == b'.')
}

pub fn jwt(text: &[u8], at: usize) -> Option<Secret> {
    const LONGEST_HEADER: usize = 1024;
    if !text[at..].starts_with(b"eyJ") || !starts_word(text, at) {
        return None;
    }
    let header_end = run_end(&text[..text.len().min(at + LONGEST_HEADER)], at, url_safe);
    if header_end - at < 12 || text.get(header_end) != Some(&b'.') {
        return None;
    }
    let start = header_end + 1;
    let is_token =
        text[start..].starts_with(b"ey") || run_end(judged(text, start), start, url_safe) - start >= 16;
    is_token.then(|| Secret {
        bytes: at..without_full_stop(text, run_end(text, start, dotted)),
        mask: "[REDACTED:jwt]",
    })
}

/// The end of the `-----BEGIN … PRIVATE KEY-----` that starts here.
pub fn private_key_header(text: &[u8], at: usize) -> Option<usize> {
    let label_start = at + "-----BEGIN".len();
    let label_end =
        run_end(judged(text, label_start), label_start, |byte| capital_or_digit(byte) || byte == b' ');
    (contains(&text[label_start..label_end], "PRIVATE KEY") && text[label_end..].starts_with(b"-----"))
        .then_some(label_end + 5)
}

/// Finds a PEM private key. Its lines may carry line numbers, diff signs or quotes, and its end may be cut off. The
/// header alone, as in a parser's source, is no secret.
pub fn private_key(text: &[u8], at: usize) -> Option<Secret> {
    let body = private_key_header(text, at)?;
    let mut end = body;
    loop {
        let near = judged(text, end);
        let footer = memchr::memmem::find(&near[end..], b"-----END").map(|found| end + found);
        let line = key_line(&near[..footer.unwrap_or(near.len())], end, 32);
        match (line, footer) {
            (Some(line), _) => end = run_end(text, line.start, base64),
            (None, Some(footer)) => {
                let short = &text[body..footer];
                let is_bare = |byte: &u8| base64(*byte) || b"\r\n\\ ".contains(byte);
                if end > body || short.iter().all(is_bare) && key_line(short, 0, 8).is_some() {
                    let label = run_end(judged(text, footer), footer + 5, |byte| {
                        capital_or_digit(byte) || byte == b' '
                    });
                    end = label + if text[label..].starts_with(b"-----") { 5 } else { 0 };
                }
                break;
            }
            (None, None) => break,
        }
    }
    (end > body).then_some(Secret { bytes: at..end, mask: PRIVATE_KEY })
}

/// The first run of at least `least` base64 bytes from `start`.
pub fn key_line(text: &[u8], mut start: usize, least: usize) -> Option<Range<usize>> {
    while start < text.len() {
        let end = run_end(text, start, base64);
        let run = &text[start..end];
        if run.len() >= least && run.iter().any(|&byte| capital_or_digit(byte)) {
            return Some(start..end);
        }
        start = end + 1;
    }
    None
}

pub fn bearer(text: &[u8], at: usize) -> Option<Secret> {
    let word_end = at + "bearer".len();
    let start = skip_blanks(text, word_end);
    if start == word_end || !starts_word(text, at) {
        return None;
    }
    let in_header = contains(&text[at.saturating_sub(24)..at], "authorization");
    credential(text, start, |token| {
        let mixed = has_letter_and_digit(token);
        let is_word = contains(token, "token") || token.iter().any(|byte| b"/_-.".contains(byte));
        token.len() >= 16 && (mixed || looks_random(token))
            || token.len() >= 20 && !is_word
            || in_header && token.len() >= 8 && (mixed || token.len() >= 16 && !contains(token, "token"))
    })
}

/// The `Basic` and `Token` schemes, whose names are too common to look for outside the header.
pub fn authorization(text: &[u8], at: usize) -> Option<Secret> {
    let near = judged(text, at);
    let name_end = run_end(near, at, alphanumeric);
    let scheme = run_end(near, name_end, |byte| b"\\\"':=, ".contains(&byte));
    let name = text.get(scheme..scheme + 6)?;
    if !name.eq_ignore_ascii_case(b"basic ") && !name.eq_ignore_ascii_case(b"token ") {
        return None;
    }
    credential(text, scheme + 6, |token| {
        token.len() >= 12 && (looks_random(token) || has_letter_and_digit(token) || token.ends_with(b"="))
    })
}

fn credential(text: &[u8], start: usize, is_secret: impl Fn(&[u8]) -> bool) -> Option<Secret> {
    let alphabet = |byte| dotted(byte) || base64(byte) || byte == b'~';
    let token = &text[start..run_end(judged(text, start), start, alphabet)];
    (is_secret(token) && !is_placeholder(token)).then(|| Secret {
        bytes: start..without_full_stop(text, run_end(text, start, alphabet)),
        mask: BEARER,
    })
}

pub fn url_password(text: &[u8], at: usize) -> Option<Secret> {
    let start = at + "://".len();
    let near = judged(text, start);
    let end =
        run_end(near, start, |byte| byte.is_ascii_graphic() && !b"/\\\"'`<>[]".contains(&byte) || byte > 127);
    let authority = &text[start..end];
    let user_and_password = &authority[..memchr::memrchr(b'@', authority)?];
    let (user, password) = user_and_password.split_at(memchr::memchr(b':', user_and_password)? + 1);
    // In `host:80?to=a@b` the colon starts a port.
    let digits = run_end(password, 0, |byte| byte.is_ascii_digit());
    let is_port = digits > 0 && matches!(password.get(digits), Some(b'?' | b'#' | b',' | b';'));
    let is_example = ["password", "pass", "passwd", "pwd", "pw", "token"]
        .iter()
        .any(|word| password.eq_ignore_ascii_case(word.as_bytes()));
    let is_secret = !password.is_empty() && !is_port && !is_example && !user.contains(&b'?');
    (is_secret && !is_placeholder(password)).then(|| Secret {
        bytes: start + user.len()..start + user_and_password.len(),
        mask: "[REDACTED:password]",
    })
}
