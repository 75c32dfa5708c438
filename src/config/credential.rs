//! Recognising an API key that was pasted where a setting belongs.

const PREFIXES: [&str; 10] =
    ["sk-", "sk_", "gsk_", "hf_", "xai-", "pplx-", "ghp_", "github_pat_", "AIza", "AKIA"];
const SHORTEST_KEY: usize = 20;
/// A word looks random if it switches between small letters, capitals and digits at least this often, and at least
/// once per `CHARS_PER_CHANGE` characters. Names switch far less.
const LEAST_CHANGES: usize = 7;
const CHARS_PER_CHANGE: usize = 5;

/// Whether the text holds a long word that starts as vendors' keys do, or that looks random.
pub fn looks_like_key(text: &str) -> bool {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_+".contains(c));
    words.filter(|word| word.len() >= SHORTEST_KEY).any(|word| {
        let changes = word.as_bytes().windows(2).filter(|pair| is_change(pair[0], pair[1])).count();
        PREFIXES.iter().any(|prefix| word.starts_with(prefix))
            || (changes >= LEAST_CHANGES && changes * CHARS_PER_CHANGE >= word.len())
    })
}

fn is_change(before: u8, after: u8) -> bool {
    (before.is_ascii_lowercase() && after.is_ascii_uppercase())
        || (before.is_ascii_alphabetic() && after.is_ascii_digit())
        || (before.is_ascii_digit() && after.is_ascii_alphabetic())
}
