//! Recognises UTF-16 that has no byte order mark.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

/// In UTF-16 every ASCII character has a zero byte, always on the same side.
pub(super) fn clear(bytes: &[u8]) -> Option<&'static Encoding> {
    let units = || bytes.chunks_exact(2).take(4096);
    let ascii_at =
        |side: usize| units().filter(|unit| unit[1 - side] == 0 && (9..127).contains(&unit[side])).count();
    let (little, big) = (ascii_at(0), ascii_at(1));
    let clear = bytes.len().is_multiple_of(2)
        && little.max(big) * 10 > units().count()
        && little.min(big) * 10 <= little.max(big);
    clear.then_some(if little > big { UTF_16LE } else { UTF_16BE })
}

/// Text in another script may have no ASCII but its line ends. Other bytes seldom make sound UTF-16 with those.
pub(super) fn likely(bytes: &[u8]) -> Option<&'static Encoding> {
    const ASCII_RUN_BYTES: usize = 24;
    memchr::memchr(0, bytes)?;
    // Any two ASCII bytes make a character too, so narrow text with a stray NUL must be ruled out.
    let is_ascii_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    if bytes.split(|byte| !is_ascii_text(byte)).any(|run| run.len() >= ASCII_RUN_BYTES)
        || str::from_utf8(bytes).is_ok_and(|text| text.chars().all(|c| c == '\0' || is_in_text(c)))
    {
        return None;
    }
    [UTF_16LE, UTF_16BE].into_iter().find(|encoding| {
        let text = encoding.decode_without_bom_handling_and_without_replacement(bytes);
        text.is_some_and(|text| text.contains('\n') && text.chars().all(is_in_text))
    })
}

/// False for private use, and for the controls that neither text nor a terminal's log has.
pub(super) fn is_in_text(c: char) -> bool {
    !matches!(c, '\0'..='\x06' | '\x0e'..='\x1a' | '\x1c'..='\x1f' | '\u{e000}'..='\u{f8ff}' | '\u{ffff}')
}
