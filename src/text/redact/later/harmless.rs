//! Values that format 1's rules mask for their name alone, though they are versions or only refer to a secret.

use super::scan::{ends_with, is_among, name_around, run_start, starts_with};
use crate::text::redact::format_1::bytes::{contains, looks_random, run_end};
use crate::text::redact::secret::{BY_NAME, Secret};

/// Whether a secret that format 1's rules found in the text can stay.
pub fn spares(text: &[u8], secret: &Secret) -> bool {
    const LONGEST: usize = 200;
    let name_end = || run_start(text, secret.bytes.start, |byte| b" \t:=\"'\\".contains(&byte));
    secret.mask == BY_NAME
        && secret.bytes.len() <= LONGEST
        && is_harmless(&text[name_around(text, name_end())], &text[secret.bytes.clone()])
}

pub fn is_harmless(name: &[u8], value: &[u8]) -> bool {
    const PLACES: [&str; 10] = [
        "arn:aws:",
        "vault:",
        "ssm:",
        "projects/",
        "workspace:",
        "npm:",
        "file:",
        "link:",
        "catalog:",
        "github:",
    ];
    is_version(value) || PLACES.iter().any(|place| starts_with(value, place)) || names_a_secret(name, value)
}

/// Such as `^5.0.2`, `v1.4`, `2.x` or `>=1.0.0-rc.1,<2`.
fn is_version(value: &[u8]) -> bool {
    const STAGES: &str =
        "x a b rc alpha beta dev next canary pre post preview snapshot release final build nightly";
    let start = run_end(value, 0, |byte| b"^~<>=!v".contains(&byte));
    let major = run_end(value, start, |byte| byte.is_ascii_digit());
    let mut words = value[major..].split(|byte| !byte.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    let is_range = value.first().is_some_and(|first| b"^~<>".contains(first)) && major == value.len();
    let is_dotted = value.get(major) == Some(&b'.')
        && value.iter().all(|byte| byte.is_ascii_alphanumeric() || b".-+*,^~<>=!| ".contains(byte))
        && words.all(|word| is_among(word, STAGES));
    (1..=4).contains(&(major - start)) && (is_range || is_dotted) || is_among(value, "latest next")
}

/// Such as `existingSecret: shop-db`: the value is the name under which a cluster keeps the secret.
fn names_a_secret(name: &[u8], value: &[u8]) -> bool {
    let is_resource_name = value.first().is_some_and(u8::is_ascii_lowercase)
        && value
            .iter()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-._".contains(byte))
        && !looks_random(value);
    let letters: Vec<u8> = name.iter().copied().filter(u8::is_ascii_alphabetic).collect();
    let refers = [
        "pullsecret",
        "tlssecret",
        "certsecret",
        "certificatesecret",
        "externalsecret",
        "fromsecret",
        "passwordsecret",
        "credentialssecret",
    ];
    let last_word = value.rsplit(|byte| *byte == b'-').next().filter(|word| word.len() < value.len());
    is_resource_name
        && (contains(&letters, "existing") && contains(&letters, "secret")
            || refers.iter().any(|ending| ends_with(&letters, ending))
            || ends_with(&letters, "secret")
                && last_word.is_some_and(|word| is_among(word, "tls cert certs creds credentials auth")))
}
