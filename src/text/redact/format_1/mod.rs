//! The rules that archive format 1 was released with.
//!
//! A row's identity is a hash of the row as these rules mask it. So what they find must never change, and a fixture
//! pins it. New kinds, and values to spare, belong in [`super::later`].

mod assigned;
pub(super) mod bytes;
mod forget;
pub(super) mod formats;
mod neighbours;

pub use self::assigned::{is_secret_member, is_secret_name};
use self::bytes::Runs;
pub use self::neighbours::Neighbours;
use super::literals::Literals;
use super::secret::Secret;

/// Takes a text and the offset at which the rule's literal was found, and returns the secret there, if any.
type Rule = fn(&[u8], usize, &mut Runs) -> Option<Secret>;

const RULES: [(&str, Rule); 13] = [
    ("eyJ", |text, at, _| formats::jwt(text, at)),
    ("-----BEGIN", |text, at, _| formats::private_key(text, at)),
    ("bearer", |text, at, _| formats::bearer(text, at)),
    ("authoriz", |text, at, _| formats::authorization(text, at)),
    ("://", |text, at, _| formats::url_password(text, at)),
    ("--containing", forget::argument),
    ("pass", assigned::value),
    ("pwd", assigned::value),
    ("secret", assigned::value),
    ("token", assigned::value),
    ("key", assigned::value),
    ("credential", assigned::value),
    ("_auth", assigned::value),
];

static LITERALS: Literals<{ RULES.len() + formats::KEYS.len() }> = {
    let mut literals = [""; RULES.len() + formats::KEYS.len()];
    let mut index = 0;
    while index < literals.len() {
        literals[index] =
            if index < RULES.len() { RULES[index].0 } else { formats::KEYS[index - RULES.len()].prefix };
        index += 1;
    }
    Literals::new(literals)
};

pub fn secrets(text: &[u8]) -> Vec<Secret> {
    let mut secrets = Vec::new();
    let mut covered = 0..0;
    let mut runs = Runs::default();
    let mut from = 0;
    while let Some((at, index)) = LITERALS.find(text, from) {
        from = at + 1;
        if covered.start < at && at < covered.end {
            from = covered.end;
            continue;
        }
        let found = match RULES.get(index) {
            Some((_, rule)) => rule(text, at, &mut runs),
            None => formats::KEYS[index - RULES.len()].at(text, at),
        };
        if let Some(secret) = found {
            covered = secret.bytes.clone();
            secrets.push(secret);
        }
    }
    secrets
}
