//! Credentials in base64, as Docker, Kubernetes and CI variables hold them.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::scan::ends_with;
use super::values::{is_secret, is_token};
use crate::text::redact::format_1::bytes::{run_end, starts_word};
use crate::text::redact::format_1::{self, formats::base64 as in_base64};
use crate::text::redact::secret::Secret;

/// At most this many bytes of base64 are decoded. A key file's secret starts within them.
const MOST_DECODED: usize = 2048;

fn decode(encoded: &[u8]) -> Option<Vec<u8>> {
    let unwrapped = encoded.iter().take(MOST_DECODED).copied().filter(|byte| *byte != b'\n');
    let digits: Vec<u8> = unwrapped.take_while(|&byte| in_base64(byte) && byte != b'=').collect();
    STANDARD_NO_PAD.decode(&digits).or_else(|_| STANDARD_NO_PAD.decode(&digits[..digits.len() / 4 * 4])).ok()
}

/// Whether the name and the value together show an encoded credential.
pub fn is_credential(name: &[u8], value: &[u8]) -> bool {
    if ends_with(name, "auth") {
        let is_login = |plain: Vec<u8>| plain.iter().all(u8::is_ascii_graphic) && plain.contains(&b':');
        return value.len() >= 12
            && value.iter().all(|&byte| in_base64(byte))
            && decode(value).is_some_and(is_login);
    }
    let ending = ["b64", "base64", "hex", "data", "pem"].into_iter().find(|ending| ends_with(name, ending));
    let value = &value[..value.len().min(MOST_DECODED)];
    ending.is_some_and(|ending| {
        let name = &name[..name.len() - ending.len()];
        value.iter().all(|&byte| in_base64(byte))
            && is_token(value)
            && (is_secret(name, value) || ends_with(name, "client-key-"))
    })
}

/// Extends a value that a rule's window cut short to the end of its run of base64.
pub fn run_on(text: &[u8], value: Range<usize>) -> usize {
    run_end(text, value.end, in_base64)
}

/// Adds a base64-encoded PEM block or JSON file if it holds a secret. Such encodings are found by their fixed starts.
pub fn add(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    const SHORTEST: usize = 40;
    let is_start = starts_word(text, at) && !matches!(text[..at], [.., b'+' | b'/']);
    if !is_start || run_end(&text[..text.len().min(at + SHORTEST)], at, in_base64) < at + SHORTEST {
        return;
    }
    let holds_secret =
        |plain: Vec<u8>| plain.starts_with(br#"{"auths""#) || !format_1::secrets(&plain).is_empty();
    if decode(&text[at..]).is_some_and(holds_secret) {
        secrets.push(Secret { bytes: at..wrapped_end(text, at), mask: "[REDACTED:encoded]" });
    }
}

/// The end of base64 that may span lines, since encoders wrap their output at 64 or 76 columns.
fn wrapped_end(text: &[u8], start: usize) -> usize {
    let mut line = start..run_end(text, start, in_base64);
    while matches!(line.len(), 64 | 76) && text.get(line.end) == Some(&b'\n') && text[line.end - 1] != b'=' {
        let next = line.end + 1..run_end(text, line.end + 1, in_base64);
        if next.is_empty() || next.len() % 4 != 0 {
            break;
        }
        line = next;
    }
    line.end
}
