//! Source keys and identities are stored, so no change to a parser may move one.

use std::collections::HashMap;

use summa::hosts::{self, store::Memory};

/// Each line has a format, the source key and identity that release 0.1.0 gave, and the row, between tabs.
/// The rows are odd on purpose: wrong types, repeated keys, lone surrogates, and words that are now read otherwise.
const RELEASED: &str = include_str!("keys.tsv");

#[test]
fn keys_are_those_of_the_first_release() {
    let mut memories = HashMap::<_, Memory>::new();
    for line in RELEASED.lines() {
        let [host, source_key, identity, row] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let message = hosts::parse(host, row.as_bytes(), memories.entry(host).or_default());
        let keys = [message.source_key, message.identity].map(|key| key.unwrap_or("-".into()));
        assert_eq!(keys, [source_key, identity], "{row}");
    }
    assert_eq!(memories.len(), 6, "the first release read six formats");
}
