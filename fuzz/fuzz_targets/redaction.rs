//! Redaction of any bytes: valid JSON stays valid, and the secrets found lie in order on whole characters.
#![no_main]

use serde_json::{Value, from_slice};
use summa::text::redact::Redactor;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (redactor, text) = (Redactor::builtin(), String::from_utf8_lossy(input));
    for row in [input.to_vec(), serde_json::to_vec(&[&text]).unwrap()] {
        let masked = redactor.row(&row);
        assert!(from_slice::<Value>(&row).is_err() || from_slice::<Value>(&masked).is_ok());
    }
    let mut end = 0;
    for secret in redactor.secrets(&text) {
        assert!(end <= secret.bytes.start && text.get(secret.bytes.clone()).is_some());
        end = secret.bytes.end;
    }
    redactor.text(&text);
});
