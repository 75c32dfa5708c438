//! A few Chinese, Japanese or Korean characters in a two-byte code page can happen to be valid UTF-8. For example,
//! `学习` in GBK has the bytes of `ѧϰ`.

use encoding_rs::{
    EUC_JP, Encoding, GBK, ISO_8859_3, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252, WINDOWS_1253,
    WINDOWS_1254, WINDOWS_1255, WINDOWS_1256, WINDOWS_1257,
};
use unicode_normalization::char::is_combining_mark;

/// Each further character makes the accident several times less likely.
const MOST_CHARS: usize = 12;
/// A word of a living language fits one of these.
const ALPHABETS: [&Encoding; 9] = [
    WINDOWS_1250,
    WINDOWS_1251,
    WINDOWS_1252,
    WINDOWS_1253,
    WINDOWS_1254,
    WINDOWS_1255,
    WINDOWS_1256,
    WINDOWS_1257,
    ISO_8859_3,
];

/// The code page in which `text` may really have been written. `expected` is one that the file or the user suggests.
pub(super) fn code_page(text: &str, expected: Option<&'static Encoding>) -> Option<&'static Encoding> {
    // The common characters of these code pages have two bytes, both from 0xA1 up.
    let could_be_one = |c: &char| c.len_utf8() == 2 && u32::from(*c) & 0x3f >= 0x21;
    let beyond_ascii: Vec<_> = text.chars().filter(|c| !c.is_ascii()).take(MOST_CHARS + 1).collect();
    if !(1..=MOST_CHARS).contains(&beyond_ascii.len()) || !beyond_ascii.iter().all(could_be_one) {
        return None;
    }
    let two_byte = expected.filter(|page| !page.is_single_byte());
    // Where such a code page is expected, a letter from beyond Western Europe is more likely to be an accident.
    let is_doubtful = is_nonsense(text) || (two_byte.is_some() && beyond_ascii.iter().any(|c| *c > '\u{ff}'));
    // Of the Japanese code pages, only EUC-JP has its common characters in this range.
    is_doubtful.then(|| two_byte.map_or(GBK, |page| if page == SHIFT_JIS { EUC_JP } else { page }))
}

/// Whether some run of characters outside ASCII belongs to no single alphabet, or starts with a mark that has no letter.
pub(super) fn is_nonsense(text: &str) -> bool {
    let fits_an_alphabet = |run: &str| {
        !run.starts_with(is_combining_mark) && ALPHABETS.iter().any(|alphabet| !alphabet.encode(run).2)
    };
    !text.split(|c: char| c.is_ascii()).filter(|run| !run.is_empty()).all(fits_an_alphabet)
}
