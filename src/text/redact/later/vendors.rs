//! More vendors' keys, each known by its prefix.

use std::ops::Range;

use super::scan::window;
use crate::text::redact::format_1::bytes::{is_placeholder, looks_random, run_end, starts_word};
use crate::text::redact::format_1::formats::{base64, dotted, is_inside_blob};
use crate::text::redact::literals::Literals;
use crate::text::redact::secret::Secret;

/// A prefix, and the fewest bytes that follow it.
#[rustfmt::skip]
pub(super) const KEYS: [(&str, usize); 64] = [
    // Code hosts, CI and package registries.
    ("glptt-", 20), ("glrt-", 20), ("gldt-", 20), ("glcbt-", 20), ("gloas-", 40), ("glagent-", 40), ("glsoat-", 20),
    ("glft-", 20), ("GR1348941", 20), ("ATATT3", 100), ("pypi-AgE", 50), ("rubygems_", 48), ("CLOJARS_", 60),
    ("dckr_pat_", 24), ("AKCp", 60), ("cmVmd", 55), ("sgp_", 40), ("squ_", 40), ("sqp_", 40),
    // Clouds and hosting.
    ("dop_v1_", 64), ("doo_v1_", 64), ("dor_v1_", 64), ("HRKU-", 36), ("fo1_", 40), ("fm2_", 80), ("LTAI", 20),
    ("ABSK", 100), ("bedrock-api-key-", 40), ("pul-", 40), ("pscale_", 32), ("sbp_", 40), ("sb_secret_", 24),
    ("dapi", 32), ("tskey-", 24),
    // Stores of secrets.
    ("hvs.", 24), ("hvb.", 100), ("dp.pt.", 40), ("dp.st.", 40), ("ops_eyJ", 100), ("AGE-SECRET-KEY-1", 58),
    ("sha256~", 43),
    // Models.
    ("pplx-", 40), ("gsk_", 40), ("xai-", 60), ("r8_", 36), ("api_org_", 34),
    // Monitoring and work tools.
    ("glsa_", 32), ("glc_", 32), ("sntrys_", 60), ("sntryu_", 60), ("NRAK-", 27), ("dt0c01.", 80), ("PMAK-", 50),
    ("lin_api_", 40), ("ntn_", 40), ("pnu_", 36),
    // Mail, shops and payments.
    ("SG.", 60), ("xkeysib-", 64), ("shpat_", 32), ("shpss_", 32), ("shpca_", 32), ("shppa_", 32), ("sq0atp-", 22),
    ("sq0csp-", 40),
];

pub static PREFIXES: Literals<{ KEYS.len() }> = {
    let mut prefixes = [""; KEYS.len()];
    let mut index = 0;
    while index < prefixes.len() {
        prefixes[index] = KEYS[index].0;
        index += 1;
    }
    Literals::new(prefixes)
};

/// The words that are long enough to hold a key. Finding them reads only a part of the text.
pub fn long_words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    const SHORTEST: usize = 24;
    let mut start = 0;
    std::iter::from_fn(move || {
        loop {
            match text.get(start..start + SHORTEST)?.iter().rposition(|byte| !byte.is_ascii_graphic()) {
                Some(blank) => start += blank + 1,
                None => {
                    let word = start..run_end(text, start + SHORTEST, |byte| byte.is_ascii_graphic());
                    start = word.end;
                    return Some(word);
                }
            }
        }
    })
}

pub fn key_at(text: &[u8], at: usize, index: usize) -> Option<Secret> {
    let (prefix, least) = KEYS[index];
    if !text[at..].starts_with(prefix.as_bytes()) || !starts_word(text, at) || is_inside_blob(text, at) {
        return None;
    }
    let (start, alphabet) = (at + prefix.len(), |byte| dotted(byte) || base64(byte));
    let body = &text[start..run_end(window(text, start), start, alphabet)];
    let is_key = body.len() >= least
        && body.iter().any(u8::is_ascii_digit)
        && looks_random(body)
        && !is_placeholder(body);
    is_key.then(|| {
        let end = run_end(text, start, alphabet);
        Secret { bytes: at..end - usize::from(text[end - 1] == b'.'), mask: "[REDACTED:vendor-key]" }
    })
}
