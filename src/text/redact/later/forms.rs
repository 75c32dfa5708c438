//! The value of a password field in HTML.

use super::scan::{WINDOW, is_among, skip, window};
use super::values::{Word, is_password_like, password};
use crate::text::redact::format_1::bytes::run_end;
use crate::text::redact::secret::Secret;

/// `<input type="password" value="…">`, with its attributes in any order.
pub fn add_input(text: &[u8], at: usize, secrets: &mut Vec<Secret>) {
    let (mut end, mut is_password, mut value) = (at + "<input".len(), false, None);
    while end < at + WINDOW {
        let start = skip(text, end, b" \t\r\n");
        let name = start..run_end(window(text, start), start, |byte| byte > b' ' && !b"=<>".contains(&byte));
        if name.is_empty() {
            break;
        }
        end = name.end;
        if text.get(end) == Some(&b'=') {
            let Some(word) = Word::at(text, end + 1) else { break };
            end = word.end;
            if is_among(&text[name.clone()], "type") {
                is_password = is_among(&text[word.bytes], "password password/");
            } else if is_among(&text[name], "value defaultvalue") {
                value = Some(word);
            }
        }
    }
    let value = value.filter(|word| is_password && is_literal(&text[word.bytes.clone()], word.is_quoted()));
    secrets.extend(value.and_then(|word| password(text, word.bytes)));
}

/// Whether the value is neither a template's expression, nor the seam between two strings of a program, nor dots.
fn is_literal(value: &[u8], is_quoted: bool) -> bool {
    !matches!(value, [b'@' | b'$' | b'\'' | b'"' | b'\\' | b'&' | b' ', ..])
        && !value.iter().any(|byte| b"{<".contains(byte))
        && value.iter().any(u8::is_ascii_alphanumeric)
        && (is_quoted || is_password_like(value))
}
