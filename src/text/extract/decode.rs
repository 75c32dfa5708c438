//! Works out a text file's encoding.

use encoding_rs::{Encoding, ISO_2022_JP, UTF_8, WINDOWS_1252};

use super::mixed::is_mostly_utf8;
use super::reading::{Decoded, Guess, Hints};
use super::{Unreadable, code_page, declared, lookalike, mixed, wide};

const IMAGE_STARTS: [&[u8]; 6] = [b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*"];
const PACKED_STARTS: [&[u8]; 5] =
    [b"PK\x03\x04", b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"\xd0\xcf\x11\xe0"];

pub fn decode(bytes: &[u8], hints: Hints) -> Result<Decoded, Unreadable> {
    if IMAGE_STARTS.iter().any(|start| bytes.starts_with(start)) || bytes.get(8..15) == Some(b"WEBPVP8") {
        return Err(Unreadable::Image);
    } else if PACKED_STARTS.iter().any(|start| bytes.starts_with(start)) {
        return Err(Unreadable::Packed);
    } else if is_shifted_iso_2022(bytes) {
        return Err(Unreadable::Iso2022);
    }
    let (text, guess) = match mixed::read(bytes, hints) {
        Some(Decoded { text, guess }) => (text.into(), Ok(guess)),
        None => {
            let chosen = choose(bytes, hints);
            let encoding = chosen.as_ref().map_or(WINDOWS_1252, |(encoding, _)| encoding);
            let (text, has_errors) = encoding.decode_without_bom_handling(bytes);
            // Bytes that became `�` show that the encoding is not the whole truth.
            let lossy = has_errors.then_some(Guess { encoding, rival: None, mixed_from_line: None });
            (text, chosen.map(|(_, guess)| guess.or(lossy)))
        }
    };
    // Some tools pad a file with NULs or end it with Ctrl-Z.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\0', '\x1a']);
    let controls = text.bytes().filter(|byte| matches!(byte, 0..=6 | 0x0e..=0x1a | 0x1c..=0x1e)).count();
    if controls * 50 > text.len() || (text.is_empty() && bytes.len() > 4) {
        return Err(Unreadable::Binary);
    } else if text.trim().is_empty() {
        return Err(Unreadable::Empty);
    }
    let guess = guess?;
    // In a file with `\n`, a lone `\r` is a progress bar redrawing its line. In one without, it ends a line.
    let text = if text.contains('\n') {
        text.replace("\r\r\n", "\n").replace("\r\n", "\n")
    } else {
        text.replace('\r', "\n")
    };
    Ok(Decoded { text, guess })
}

fn choose(bytes: &[u8], hints: Hints) -> Result<(&'static Encoding, Option<Guess>), Unreadable> {
    let guessed = |encoding, rival| Ok((encoding, Some(Guess { encoding, rival, mixed_from_line: None })));
    let is_valid = |encoding: &'static Encoding| {
        encoding.decode_without_bom_handling_and_without_replacement(bytes).is_some()
    };
    let as_named =
        |named| if is_valid(named) { Ok((named, None)) } else { Err(Unreadable::NotIn(named.name())) };
    if let Some((marked, _)) = Encoding::for_bom(bytes) {
        return Ok((marked, None));
    }
    let utf8 = str::from_utf8(bytes).ok();
    if let Some(named) = hints.named.filter(|_| !hints.spares_unicode) {
        // A list of files may well hold one that was converted to UTF-8 already.
        let is_clear_utf8 =
            utf8.is_some_and(|text| !text.is_ascii() && lookalike::code_page(text, Some(named)).is_none());
        let overrules_utf8 = is_clear_utf8 && named != UTF_8 && is_valid(named);
        return if overrules_utf8 { guessed(named, Some(UTF_8)) } else { as_named(named) };
    }
    if let Some(plain) = wide::clear(bytes).or_else(|| is_iso_2022_jp(bytes).then_some(ISO_2022_JP)) {
        return Ok((plain, None));
    } else if let Some(likely) = wide::likely(bytes) {
        return guessed(likely, None);
    } else if bytes.is_ascii() {
        return Ok((UTF_8, None));
    }
    let stated = hints.named.or_else(|| declared::code_page(bytes));
    if let Some(text) = utf8 {
        let expected = stated.or(hints.language.map(|language| language.code_page));
        return match lookalike::code_page(text, expected) {
            None => Ok((UTF_8, None)),
            // A declaration often outlives a conversion to UTF-8, so it alone is not enough.
            Some(rival) if stated == Some(rival) && lookalike::is_nonsense(text) => {
                guessed(rival, Some(UTF_8))
            }
            rival => guessed(UTF_8, rival),
        };
    }
    match (hints.named, stated.filter(|stated| is_valid(stated))) {
        (_, stated) if is_mostly_utf8(bytes) && stated.is_none_or(Encoding::is_single_byte) => {
            guessed(UTF_8, stated)
        }
        (Some(named), _) => as_named(named),
        // A declaration may have come with a template, so it counts as a guess too.
        (None, Some(declared)) => guessed(declared, None),
        (None, None) => {
            guessed(code_page::guess(bytes, hints.language).ok_or(Unreadable::OtherEncoding)?, None)
        }
    }
}

/// These forms name their character set once, and enter it with Shift Out.
fn is_shifted_iso_2022(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b"\x1b$)").is_some() && bytes.is_ascii() && bytes.contains(&0x0e)
}

/// It has only ASCII bytes, so it would pass for UTF-8. No terminal log holds its escape into Japanese.
fn is_iso_2022_jp(bytes: &[u8]) -> bool {
    [b"\x1b$B", b"\x1b$@"].iter().any(|escape| memchr::memmem::find(bytes, *escape).is_some())
        && ISO_2022_JP.decode_without_bom_handling_and_without_replacement(bytes).is_some()
}

#[cfg(test)]
mod tests {
    use encoding_rs::{EUC_KR, GBK};

    use super::*;
    use crate::text::extract::Language;

    fn decode(bytes: &[u8]) -> Result<String, Unreadable> {
        Ok(super::decode(bytes, Hints::default())?.text)
    }

    fn guess(bytes: &[u8], locale: &str) -> Option<(&'static Encoding, Option<&'static Encoding>)> {
        let hints = Hints { language: Language::of(locale), ..Hints::default() };
        super::decode(bytes, hints).unwrap().guess.map(|guess| (guess.encoding, guess.rival))
    }

    #[test]
    fn utf8_by_accident_is_doubted_and_real_utf8_is_not() {
        for word in ["学习", "目录", "系统", "状态", "模式", "值"] {
            assert_eq!(guess(&GBK.encode(word).0, "C"), Some((UTF_8, Some(GBK))), "{word}");
        }
        assert_eq!(guess(&GBK.encode("// 位").0, "zh_CN"), Some((UTF_8, Some(GBK))));
        assert_eq!(guess(&EUC_KR.encode("// 키").0, "ko_KR"), Some((UTF_8, Some(EUC_KR))));
        for text in ["© 2020 Müller", "25°C ±1 µs", "λ = 2π", "да", "żółć", "学习", "ʕ•ᴥ•ʔ", "ĥoro"]
        {
            assert_eq!(guess(text.as_bytes(), "C"), None, "{text}");
        }
        assert_eq!(guess("© 2020 Müller".as_bytes(), "zh_CN"), None);
    }

    #[test]
    fn a_lost_byte_is_never_silent() {
        assert_eq!(guess(b"caf\xc3\xa9 na\xefve", "C"), Some((UTF_8, None)));
        assert_eq!(guess(b"\xef\xbb\xbfna\xefve", "C"), Some((UTF_8, None)));
    }

    #[test]
    fn a_declaration_decides_unless_the_file_was_converted() {
        for text in ["# coding: gbk\n# 学习\n", "# coding: gbk\n# 今天\n"] {
            assert_eq!(decode(&GBK.encode(text).0).as_deref(), Ok(text));
            assert_eq!(decode(text.as_bytes()).as_deref(), Ok(text));
        }
        assert_eq!(decode("# coding: gbk\n# λ".as_bytes()).as_deref(), Ok("# coding: gbk\n# λ"));
    }

    #[test]
    fn every_encoding_gives_the_clean_text() {
        let clean = "Café – 5 €\nnaïve\n";
        let windows = clean.replace('\n', "\r\n");
        let utf16 =
            |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
        for bytes in [
            format!("\u{feff}{windows}").into_bytes(),
            clean.replace('\n', "\r").into_bytes(),
            WINDOWS_1252.encode(&windows).0.into_owned(),
            utf16(&format!("\u{feff}{windows}"), u16::to_le_bytes),
            utf16(&format!("\u{feff}{clean}"), u16::to_be_bytes),
            utf16(clean, u16::to_le_bytes),
            utf16(clean, u16::to_be_bytes),
        ] {
            assert_eq!(decode(&bytes).as_deref(), Ok(clean));
        }
        assert_eq!(decode(&ISO_2022_JP.encode("// 合計\n").0).as_deref(), Ok("// 合計\n"));
        assert_eq!(decode(b"\x1b(Bplain").as_deref(), Ok("\x1b(Bplain"));
        assert_eq!(decode(b"caf\xc3\xa9 \xe5\xb1").as_deref(), Ok("café \u{fffd}"));
    }

    #[test]
    fn utf16_without_a_mark_needs_no_ascii_but_a_line_end() {
        for text in ["需要在安装新手册页后手动进行。\n", "содержитзащищаемуюинформацию\n"]
        {
            for unit in [u16::to_le_bytes, u16::to_be_bytes] {
                assert_eq!(
                    decode(&text.encode_utf16().flat_map(unit).collect::<Vec<_>>()).as_deref(),
                    Ok(text)
                );
            }
        }
        assert_eq!(
            decode(b"a line with padding at its end\n\0").as_deref(),
            Ok("a line with padding at its end\n")
        );
    }

    #[test]
    fn other_files_are_named_for_what_they_are() {
        assert_eq!(decode(b"\x89PNG\r\n\x1a\n"), Err(Unreadable::Image));
        assert_eq!(decode(b"PK\x03\x04word/"), Err(Unreadable::Packed));
        assert_eq!(decode(b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\x03\0>\0\x01"), Err(Unreadable::Binary));
        assert_eq!(decode(&encoding_rs::GBK.encode("今天 ok").0), Err(Unreadable::OtherEncoding));
        assert_eq!(decode(b"// \x1b$)C\x0e8m7I@;\x0f"), Err(Unreadable::Iso2022));
        assert_eq!(decode(&[0; 64]), Err(Unreadable::Binary));
        assert_eq!(decode(b"\xef\xbb\xbf \r\n"), Err(Unreadable::Empty));
    }
}
