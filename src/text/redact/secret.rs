//! A secret that was found, and putting a mask in its place.

use std::borrow::Cow;
use std::ops::Range;

/// Opens every mask.
pub const MASK_START: &str = "[REDACTED:";
/// The mask of a value that only its name shows to be secret.
pub const BY_NAME: &str = "[REDACTED:secret]";

/// One secret in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub bytes: Range<usize>,
    /// What is stored in its place.
    pub mask: &'static str,
}

/// The text with secrets that were already found in it masked.
pub fn mask<'a>(text: &'a str, secrets: &[Secret]) -> Cow<'a, str> {
    if secrets.is_empty() {
        return text.into();
    }
    let mut masked = String::with_capacity(text.len() + secrets.len() * 16);
    let mut copied = 0;
    for secret in secrets {
        masked.push_str(&text[copied..secret.bytes.start]);
        masked.push_str(secret.mask);
        copied = secret.bytes.end;
    }
    masked.push_str(&text[copied..]);
    masked.into()
}

pub fn mask_bytes<'a>(row: &'a [u8], secrets: &[Secret]) -> Cow<'a, [u8]> {
    if secrets.is_empty() {
        return row.into();
    }
    let mut masked = Vec::with_capacity(row.len());
    let mut copied = 0;
    for secret in secrets {
        masked.extend_from_slice(&row[copied..secret.bytes.start]);
        masked.extend_from_slice(secret.mask.as_bytes());
        copied = secret.bytes.end;
    }
    masked.extend_from_slice(&row[copied..]);
    masked.into()
}

/// Sorts secrets, and joins those that overlap into one, which keeps the first one's mask.
#[inline]
pub fn merged(mut secrets: Vec<Secret>) -> Vec<Secret> {
    if secrets.len() < 2 {
        return secrets;
    }
    secrets.sort_by_key(|secret| (secret.bytes.start, secret.mask == BY_NAME));
    secrets.dedup_by(|next, kept| {
        let overlaps = next.bytes.start < kept.bytes.end;
        if overlaps {
            kept.bytes.end = kept.bytes.end.max(next.bytes.end);
        }
        overlaps
    });
    secrets
}
