//! Works out a text file's encoding.

use encoding_rs::{Encoding, ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::{Unreadable, code_page};

const IMAGE_STARTS: [&[u8]; 6] = [b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*"];
const PACKED_STARTS: [&[u8]; 5] =
    [b"PK\x03\x04", b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"\xd0\xcf\x11\xe0"];

pub struct Decoded {
    /// Without a byte order mark, and with `\n` ending its lines.
    pub text: String,
    /// The code page's name, if it had to be guessed.
    pub guessed: Option<&'static str>,
}

pub fn decode(bytes: &[u8]) -> Result<String, Unreadable> {
    Ok(decode_declared(bytes, None)?.text)
}

/// `declared` is the encoding that the file names. It is used only if the bytes are not Unicode.
pub fn decode_declared(bytes: &[u8], declared: Option<&'static Encoding>) -> Result<Decoded, Unreadable> {
    if IMAGE_STARTS.iter().any(|start| bytes.starts_with(start)) || bytes.get(8..15) == Some(b"WEBPVP8") {
        return Err(Unreadable::Image);
    } else if PACKED_STARTS.iter().any(|start| bytes.starts_with(start)) {
        return Err(Unreadable::Packed);
    }
    let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
    let known = marked
        .or_else(|| unmarked_utf16(bytes))
        .or_else(|| is_iso_2022_jp(bytes).then_some(ISO_2022_JP))
        .or_else(|| is_mostly_utf8(bytes).then_some(UTF_8))
        .or(declared);
    let encoding = known.or_else(|| code_page::guess(bytes));
    let (text, _) = encoding.unwrap_or(WINDOWS_1252).decode_without_bom_handling(bytes);
    // Some tools pad a file with NULs or end it with Ctrl-Z.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\0', '\x1a']);
    let controls = text.bytes().filter(|byte| matches!(byte, 0..=6 | 0x0e..=0x1a | 0x1c..=0x1e)).count();
    if controls * 50 > text.len() || (text.is_empty() && bytes.len() > 4) {
        return Err(Unreadable::Binary);
    } else if text.trim().is_empty() {
        return Err(Unreadable::Empty);
    } else if encoding.is_none() {
        return Err(Unreadable::OtherEncoding);
    }
    // In a file with `\n`, a lone `\r` is a progress bar redrawing its line. In one without, it ends a line.
    let text = if text.contains('\n') {
        text.replace("\r\r\n", "\n").replace("\r\n", "\n")
    } else {
        text.replace('\r', "\n")
    };
    Ok(Decoded { text, guessed: encoding.filter(|_| known.is_none()).map(Encoding::name) })
}

/// In UTF-16 every ASCII character has a zero byte, always on the same side.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let units = || bytes.chunks_exact(2).take(4096);
    let ascii_at =
        |side: usize| units().filter(|unit| unit[1 - side] == 0 && (9..127).contains(&unit[side])).count();
    let (little, big) = (ascii_at(0), ascii_at(1));
    let clear = bytes.len().is_multiple_of(2)
        && little.max(big) * 10 > units().count()
        && little.min(big) * 10 <= little.max(big);
    clear.then_some(if little > big { UTF_16LE } else { UTF_16BE })
}

/// It has only ASCII bytes, so it would pass for UTF-8. No terminal log holds its escape into Japanese.
fn is_iso_2022_jp(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b"\x1b$B").is_some()
        && ISO_2022_JP.decode_without_bom_handling_and_without_replacement(bytes).is_some()
}

/// One stray byte, or a cut in the last character, does not make a UTF-8 file Windows-1252.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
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
    use super::*;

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
    fn other_files_are_named_for_what_they_are() {
        assert_eq!(decode(b"\x89PNG\r\n\x1a\n"), Err(Unreadable::Image));
        assert_eq!(decode(b"PK\x03\x04word/"), Err(Unreadable::Packed));
        assert_eq!(decode(b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\x03\0>\0\x01"), Err(Unreadable::Binary));
        assert_eq!(decode(&encoding_rs::GBK.encode("今天 ok").0), Err(Unreadable::OtherEncoding));
        assert_eq!(decode(&[0; 64]), Err(Unreadable::Binary));
        assert_eq!(decode(b"\xef\xbb\xbf \r\n"), Err(Unreadable::Empty));
    }
}
