//! Guesses the code page of text that is not Unicode.
//!
//! The detector is the one that browsers use. It needs a few words to go on, and source code often has less, so a
//! guess from little evidence is taken only if the text looks right in it.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, WINDOWS_1252};

use super::Language;

/// With this many characters outside ASCII, the detector is seldom wrong.
const ENOUGH_CHARS: usize = 12;
/// Two-byte encodings have stricter rules, so fewer are enough.
const ENOUGH_TWO_BYTE_CHARS: usize = 4;
/// The detector is slow, and learns nothing more from a longer sample.
const MOST_SAMPLE_BYTES: usize = 1 << 18;
/// The accented letters of French, German, Spanish, Portuguese, Italian and Catalan, Swedish and Finnish, and Danish.
const WESTERN_ALPHABETS: [&str; 7] =
    ["àâæçéèêëîïôœùûüÿ", "äöüßé", "áéíóúñü", "áâãàçéêíóôõú", "àèéìòùçíóúïü", "åäöéšž", "æøåé"];

/// `None` if the bytes do not tell.
pub fn guess(bytes: &[u8], language: Option<Language>) -> Option<&'static Encoding> {
    let lines = bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| !line.is_ascii());
    let sample: Vec<u8> = lines.flatten().copied().take(MOST_SAMPLE_BYTES).collect();
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, sample.len() < MOST_SAMPLE_BYTES);
    let detected = detector.guess(language.map(|language| language.domain.as_bytes()), Utf8Detection::Deny);

    let read = |encoding: &'static Encoding| encoding.decode_without_bom_handling(&sample).0;
    let (western, text) = (read(WINDOWS_1252), read(detected));
    // The Latin code pages differ in a few letters only, so the user's own alphabet settles it where it fits.
    if let Some(language) = language.filter(|language| !language.letters.is_empty()) {
        let fits = |encoding: &&'static Encoding| {
            let text = read(encoding);
            has_western_words(&text) && fits_alphabet(&text, language.letters)
        };
        if let Some(fitting) = [language.code_page, detected].into_iter().find(fits) {
            return Some(fitting);
        }
    }
    let fits_western = || WESTERN_ALPHABETS.iter().any(|alphabet| fits_alphabet(&western, alphabet));
    if has_western_words(&western) && (text == western || fits_western()) {
        return Some(WINDOWS_1252);
    }
    let enough = if detected.is_single_byte() { ENOUGH_CHARS } else { ENOUGH_TWO_BYTE_CHARS };
    let is_local = language.is_some_and(|language| language.code_page == detected);
    (is_local || text.chars().filter(|c| !c.is_ascii()).count() >= enough).then_some(detected)
}

fn fits_alphabet(text: &str, alphabet: &str) -> bool {
    let is_accented = |c: &char| !c.is_ascii() && c.is_alphabetic() && !"µºª".contains(*c);
    text.chars().filter(is_accented).flat_map(char::to_lowercase).all(|letter| alphabet.contains(letter))
}

/// Whether at least nine in ten non-ASCII words look Western European. Text in another code page, read as
/// Windows-1252, has runs of accented letters, and symbols inside words.
fn has_western_words(text: &str) -> bool {
    let is_gap = |c: char| (c.is_ascii() && !c.is_ascii_alphabetic()) || "\u{a0}–—…’‘“”«»´·×".contains(c);
    let is_odd = |word: &&str| {
        let bare = word.trim_start_matches(['¿', '¡', '„', '°', '±', '©']);
        let letters: Vec<_> = bare.trim_end_matches(['®', '™', '²', '³', '°']).chars().collect();
        let is_varied = letters.iter().any(|letter| *letter != letters[0]);
        let has_run = letters.windows(3).any(|run| !run.iter().any(char::is_ascii) && run[0] != run[1]);
        let has_sign = letters.iter().any(|letter| !letter.is_alphabetic() || "ƒˆ".contains(*letter));
        let lacks_ascii = !letters.iter().any(char::is_ascii);
        word.contains(char::is_control) || (is_varied && (has_run || has_sign || lacks_ascii))
    };
    let words = || text.split(is_gap).filter(|word| !word.is_ascii());
    words().filter(is_odd).count() * 10 <= words().count()
}

#[cfg(test)]
mod tests {
    use encoding_rs::{BIG5, EUC_KR, GBK, KOI8_R, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251};

    use super::*;

    fn guessed(comment: &str, encoding: &'static Encoding, locale: &str) -> Option<String> {
        let source = format!("{}// {comment}\n", "int total() { return add_up(items); }\n".repeat(50));
        let bytes = encoding.encode(&source).0;
        let text = guess(&bytes, Language::of(locale))?.decode(&bytes).0;
        Some(text.rsplit("// ").next()?.trim_end().to_owned())
    }

    #[test]
    fn one_comment_in_ascii_code_is_read() {
        for (comment, encoding) in [
            ("计算总价", GBK),
            ("計算總價", BIG5),
            ("合計を計算する", SHIFT_JIS),
            ("합계를 계산한다", EUC_KR),
            ("Считаем общую сумму", WINDOWS_1251),
            ("Считаем общую сумму", KOI8_R),
            ("Oblicz łączną wartość zamówień, również błędnych i późnych", WINDOWS_1250),
            ("naïve", WINDOWS_1252),
            ("25°C ±1 µs, £5, © Müller", WINDOWS_1252),
        ] {
            assert_eq!(guessed(comment, encoding, "C").as_deref(), Some(comment));
        }
    }

    #[test]
    fn the_users_language_settles_a_short_text_and_leaves_a_western_one() {
        for (comment, encoding, locale) in [
            ("Az első sor", WINDOWS_1250, "hu_HU.UTF-8"),
            ("błąd", WINDOWS_1250, "pl-PL"),
            ("Общая сумма", WINDOWS_1251, "ru_RU"),
            ("合計", SHIFT_JIS, "ja_JP.UTF-8"),
            ("總價", BIG5, "zh-Hant-TW"),
            ("déjà vu", WINDOWS_1252, "pl_PL"),
            ("© Müller", WINDOWS_1252, "zh_CN"),
        ] {
            assert_eq!(guessed(comment, encoding, locale).as_deref(), Some(comment));
        }
    }

    #[test]
    fn too_little_to_tell_is_not_taken_for_western_text() {
        for (comment, encoding) in [("合計", SHIFT_JIS), ("Итог", WINDOWS_1251), ("błąd", WINDOWS_1250)]
        {
            assert_eq!(guessed(comment, encoding, "C"), None, "{comment}");
        }
    }
}
