//! Cuts what a PDF's page draws into operations.
//!
//! The crate lopdf gives up on the rest of a page, without an error, at the first thing that it does not expect, such
//! as a comment or a form feed. So it gets one operation at a time, with no comments and only plain spaces.

/// How many bytes after `EI` must be text for it to be the end of a picture, and not some of its pixels.
const BYTES_AFTER_PICTURE: usize = 10;

/// Each operator, with the whole operation that it ends. Where the content breaks off inside a string or a picture,
/// the last item is `None`.
pub(super) fn operations(mut rest: &[u8]) -> impl Iterator<Item = Option<(&[u8], Vec<u8>)>> {
    std::iter::from_fn(move || {
        let mut operation = Vec::new();
        loop {
            let first = *rest.first()?;
            let Some(token) = token_length(rest, &operation).and_then(|length| rest.split_off(..length))
            else {
                rest = &[];
                return Some(None);
            };
            if first != b'%' && !is_space(first) {
                operation.extend([token, b" "].into_iter().flatten());
            }
            if is_in_operator(first) && !matches!(token, b"true" | b"false" | b"null") {
                return Some(Some((token, operation)));
            }
        }
    })
}

/// `operands` are the tokens since the last operator, each followed by a space.
fn token_length(rest: &[u8], operands: &[u8]) -> Option<usize> {
    let run = |goes_on: fn(u8) -> bool| 1 + rest[1..].iter().take_while(|byte| goes_on(**byte)).count();
    match rest {
        [b'%', ..] => Some(run(|byte| !b"\r\n".contains(&byte))),
        [b'(', ..] => string_length(rest),
        [b'<', b'<', ..] | [b'>', b'>', ..] => Some(2),
        [b'<', ..] => Some(memchr::memchr(b'>', rest)? + 1),
        [b'/', ..] => Some(run(|byte| !ends_word(byte))),
        [b'0'..=b'9' | b'+' | b'-' | b'.', ..] => Some(run(|byte| byte.is_ascii_digit() || byte == b'.')),
        [b'I', b'D', ..] => {
            measured_picture_length(rest, operands).or_else(|| likely_picture_length(rest, operands))
        }
        [first, ..] if is_in_operator(*first) => Some(run(is_in_operator)),
        _ => Some(1),
    }
}

/// A string may hold brackets, in pairs or after a backslash.
fn string_length(rest: &[u8]) -> Option<usize> {
    let (mut depth, mut bytes) = (0_usize, rest.iter().enumerate());
    loop {
        match bytes.next()? {
            (_, b'\\') => _ = bytes.next(),
            (_, b'(') => depth += 1,
            (at, b')') if depth == 1 => return Some(at + 1),
            (_, b')') => depth -= 1,
            _ => {}
        }
    }
}

/// The pixels of a small picture stand between `ID` and `EI`. Unless they are compressed, its size gives their length.
fn measured_picture_length(rest: &[u8], operands: &[u8]) -> Option<usize> {
    let operands = str::from_utf8(operands).ok()?;
    let value = |short, long| operands.split(' ').skip_while(|word| *word != short && *word != long).nth(1);
    let number = |short, long| value(short, long)?.parse::<usize>().ok();
    let colours = match value("/CS", "/ColorSpace") {
        Some("/RGB" | "/DeviceRGB") => 3,
        Some("/CMYK" | "/DeviceCMYK") => 4,
        _ => 1,
    };
    let pixel_bits = number("/BPC", "/BitsPerComponent").unwrap_or(1).checked_mul(colours)?;
    let row_bytes = number("/W", "/Width")?.checked_mul(pixel_bits)?.div_ceil(8);
    let after = rest.get(b"ID ".len()..)?.get(row_bytes.checked_mul(number("/H", "/Height")?)?..)?;
    let after = after.trim_ascii_start().strip_prefix(b"EI")?;
    value("/F", "/Filter").is_none().then_some(rest.len() - after.len())
}

/// Takes the first `EI` that stands as a word and is followed by text. A string or a comment there may hold any byte.
fn likely_picture_length(rest: &[u8], operands: &[u8]) -> Option<usize> {
    // Pixels in ASCII85 are text themselves, but they have a closing mark.
    let is_ascii85 =
        operands.split(|byte| *byte == b' ').any(|word| matches!(word, b"/A85" | b"/ASCII85Decode"));
    let start = if is_ascii85 { memchr::memmem::find(rest, b"~>").unwrap_or(0) } else { 0 };
    memchr::memmem::find_iter(&rest[start..], b"EI").map(|at| start + at + 2).find(|&end| {
        let (before, after) = (rest[end - 3], &rest[end..]);
        let mut next = after.iter().take(BYTES_AFTER_PICTURE).take_while(|byte| !b"(%".contains(byte));
        (before == b'>' || !before.is_ascii_graphic())
            && after.first().is_none_or(|byte| is_space(*byte) || b"/%".contains(byte))
            && next.all(|byte| byte.is_ascii_graphic() || is_space(*byte))
    })
}

fn ends_word(byte: u8) -> bool {
    is_space(byte) || b"()<>[]{}/%".contains(&byte)
}

fn is_space(byte: u8) -> bool {
    byte == 0 || byte.is_ascii_whitespace()
}

fn is_in_operator(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || b"*'\"".contains(&byte)
}
