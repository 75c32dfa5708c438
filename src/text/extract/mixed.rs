//! Reads a file in which some lines are UTF-8 and others are not, because two programs wrote to it.

use encoding_rs::{Encoding, UTF_8, UTF_16LE, WINDOWS_1252};

use super::reading::{Decoded, Guess, Hints};
use super::{code_page, declared, lookalike, wide};

const UTF_16_MARK: &[u8] = b"\xff\xfe";
/// Fewer characters than this can be UTF-8 by accident, except in Western text.
const LEAST_UTF8_CHARS: usize = 3;
/// Chinese in UTF-16 can pass for a few bytes of ASCII, as `上` has the bytes of `\nN`. So lines count as UTF-8 only
/// from this many bytes on. Fewer do at the start or the end of a file, where that accident has few chances.
const LEAST_BYTES_INSIDE: usize = 24;
const LEAST_BYTES_AT_AN_END: usize = 8;

/// `None` if the file has one encoding, or if the second cannot be told.
pub(super) fn read(bytes: &[u8], hints: Hints) -> Option<Decoded> {
    let (parts, encoding) = with_utf16(bytes).or_else(|| with_code_page(bytes, hints))?;
    let first_other = parts.iter().position(|(_, is_utf8)| !is_utf8)?;
    let texts: Vec<_> = (parts.iter())
        .map(|(part, is_utf8)| if *is_utf8 { UTF_8 } else { encoding }.decode_with_bom_removal(part).0)
        .collect();
    let mixed_from_line = Some(texts[..first_other].iter().map(|text| text.matches('\n').count()).sum());
    Some(Decoded { text: texts.concat(), guess: Some(Guess { encoding, rival: None, mixed_from_line }) })
}

/// Each part with whether it is UTF-8, and the encoding of the other parts.
type Parts<'a> = (Vec<(&'a [u8], bool)>, &'static Encoding);

/// Windows PowerShell's `>>` appends UTF-16 to any file, and other programs append UTF-8 to its files.
fn with_utf16(bytes: &[u8]) -> Option<Parts<'_>> {
    let ends_wide_line = |at: usize| matches!(bytes[..at], [.., b'\r', 0] | [.., 1..=126, 0, 1..=126, 0]);
    if !bytes.starts_with(UTF_16_MARK) && !memchr::memmem::find_iter(bytes, b"\n\0").any(ends_wide_line) {
        return None;
    }
    let (mut parts, mut rest) = (Vec::new(), bytes);
    while !rest.is_empty() {
        let narrow = narrow_lines(rest);
        let is_at_an_end = parts.is_empty() || (narrow == rest.len() && rest.ends_with(b"\n"));
        // A cut in the middle of a UTF-16 character leaves the next line end at an odd offset.
        let cuts_a_character =
            || memchr::memmem::find(&rest[narrow..], b"\n\0").is_some_and(|at| at % 2 == 1);
        let is_long = narrow >= if is_at_an_end { LEAST_BYTES_AT_AN_END } else { LEAST_BYTES_INSIDE };
        // The bytes of `\r\n` make no character in UTF-16, so lines that end with them count however short.
        let is_utf8 = (is_long || rest[..narrow].ends_with(b"\r\n")) && !cuts_a_character();
        let wide_line =
            || rest.chunks(2).position(|unit| unit == b"\n\0").map_or(rest.len(), |units| 2 * units + 2);
        let part = rest.split_off(..if is_utf8 { narrow } else { wide_line() })?;
        if !is_utf8 {
            UTF_16LE.decode_without_bom_handling_and_without_replacement(part)?;
        }
        parts.push((part, is_utf8));
    }
    parts.iter().any(|(_, is_utf8)| *is_utf8).then_some((parts, UTF_16LE))
}

/// How many bytes at the start are whole lines of UTF-8.
fn narrow_lines(bytes: &[u8]) -> usize {
    let before_nul = &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())];
    let valid = before_nul.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let text = valid.split(|c| !wide::is_in_text(c)).next().unwrap_or_default();
    let mut ends = text.rmatch_indices('\n').map(|(at, _)| at + 1);
    let last_end = ends.find(|end| bytes.get(*end) != Some(&0));
    last_end.map_or(0, |end| if text.len() == bytes.len() { text.len() } else { end })
}

fn with_code_page(bytes: &[u8], hints: Hints) -> Option<Parts<'_>> {
    // A file that is only cut in its last character has no second encoding.
    str::from_utf8(bytes).err()?.error_len()?;
    if memchr::memchr(0, bytes).is_some() {
        return None;
    }
    let lines = || bytes.split_inclusive(|byte| *byte == b'\n');
    let utf8 = || lines().filter_map(|line| str::from_utf8(line).ok());
    let clear_chars = |expected| {
        let clear = utf8().filter(move |line| lookalike::code_page(line, expected).is_none());
        clear.flat_map(str::chars).filter(|c| !c.is_ascii()).take(LEAST_UTF8_CHARS).count()
    };
    let others: Vec<u8> = lines().filter(|line| str::from_utf8(line).is_err()).flatten().copied().collect();
    if clear_chars(None) == 0 || is_mostly_utf8(&others) {
        return None;
    }
    let fits = |page: &&'static Encoding| {
        page.is_ascii_compatible()
            && page.decode_without_bom_handling_and_without_replacement(&others).is_some()
    };
    let unnamed =
        || declared::code_page(bytes).filter(fits).or_else(|| code_page::guess(&others, hints.language));
    let page = hints.named.or_else(unnamed).filter(fits)?;
    // Chinese words that are UTF-8 by accident have only two-byte sequences, and make no word.
    let is_utf8 = |line| {
        str::from_utf8(line)
            .is_ok_and(|line| page.is_single_byte() || lookalike::code_page(line, Some(page)).is_none())
    };
    (page == WINDOWS_1252 || clear_chars(Some(page)) == LEAST_UTF8_CHARS)
        .then(|| (lines().map(|line| (line, is_utf8(line))).collect(), page))
}

/// One stray byte, or a cut in the last character, does not make a UTF-8 file Windows-1252.
pub(super) fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let (mut sound, mut broken) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        sound += chunk.valid().bytes().filter(|byte| *byte >= 0xc0).count();
        broken += usize::from(!chunk.invalid().is_empty());
    }
    // Text in a two-byte code page has about as many invalid sequences as valid ones, so valid ones must prevail.
    sound >= broken && (broken <= 1 || sound > 2 * broken)
}

#[cfg(test)]
mod tests {
    use encoding_rs::{GBK, WINDOWS_1251};

    use super::*;

    fn utf16(text: &str) -> Vec<u8> {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    }

    fn text(bytes: &[u8]) -> Option<String> {
        read(bytes, Hints::default()).map(|read| read.text)
    }

    #[test]
    fn utf16_and_utf8_are_read_in_either_order() {
        let (narrow, wide) = ("target/\n# größer\n", "以上 done\r\n完了\r\n");
        assert_eq!(text(&[narrow.into(), utf16(wide)].concat()), Some(format!("{narrow}{wide}")));
        let marked = [UTF_16_MARK, &utf16(wide), narrow.as_bytes()].concat();
        assert_eq!(text(&marked), Some(format!("{wide}{narrow}")));
    }

    #[test]
    fn a_short_line_from_a_windows_program_is_read_anywhere_in_utf16() {
        let wide = "Größe: 12\r\n";
        for short in ["ok\r\n", "yes\r\n", "\r\n", "Build succeeded.\r\n"] {
            let bytes = [short.into(), utf16(wide), short.into(), utf16(wide), short.into()].concat();
            assert_eq!(text(&bytes), Some([short, wide, short, wide, short].concat()));
        }
    }

    #[test]
    fn lines_in_a_code_page_are_read_beside_utf8() {
        for (old, page) in
            [("计算总价\n", GBK), ("Считаем общую сумму\n", WINDOWS_1251), ("café\n", WINDOWS_1252)]
        {
            let new = "// résumé → 合計\n";
            let bytes = [new.as_bytes(), &page.encode(old).0, new.as_bytes()].concat();
            assert_eq!(text(&bytes), Some(format!("{new}{old}{new}")));
        }
        assert_eq!(text(b"caf\xc3\xa9\nna\xefve\n").as_deref(), Some("café\nnaïve\n"));
    }

    #[test]
    fn a_file_in_one_encoding_is_not_taken_for_mixed() {
        for bytes in [
            utf16("\u{feff}first\r\n天天向上\r\n以上\r\nlast"),
            utf16("\u{feff}今天的计划\r\n上午下单"),
            utf16("\u{feff}title\r\nമലയാളം上\r\nമലയാളംഊ"),
            utf16("下午下单上午\r\n十\r\n"),
            b"commit one\n\n    subject\n\0commit two\n\n    fix\n\0".to_vec(),
            GBK.encode("// 学习\n// 目录\n// 位\n// 系统\n// 计算总价\n").0.into_owned(),
            b"r\xc3\xa9sum\xc3\xa9 \xc3\xa0\ncaf\xc3".to_vec(),
        ] {
            assert_eq!(text(&bytes), None);
        }
    }
}
