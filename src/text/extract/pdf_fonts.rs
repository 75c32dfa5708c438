//! Makes the text of a PDF's CJK fonts readable.
//!
//! Such a font often names a predefined encoding, such as `GBK-EUC-H`, and the parser knows none of those. Each is an
//! ordinary character set under another name. So the font is replaced by one that passes every byte through as a
//! private-use character, and the bytes are decoded from the parser's output.

use std::collections::HashMap;

use encoding_rs::{BIG5, EUC_JP, EUC_KR, GB18030, SHIFT_JIS, UTF_8, UTF_16BE};
use pdf_extract::{Dictionary, Document, Object, ObjectId, Stream};

/// Each character set has a block of 256 code points from here on, in Unicode's last private plane.
const FIRST_STAND_IN: u32 = 0x10_f000;
/// The width of each byte's glyph, in thousandths of an em. A CJK character is two bytes, and one em wide.
const BYTE_WIDTH: i64 = 500;
/// Some Chinese writers declare these fonts as Western ones, with their names and their text both in GBK.
const GBK_FONTS: [&str; 5] = ["宋体", "黑体", "楷体", "仿宋", "隶书"];

#[derive(Clone, Copy, PartialEq)]
enum Charset {
    Utf16,
    Utf8,
    Utf32,
    Gb,
    SevenBitGb,
    Big5,
    ShiftJis,
    EucJp,
    Jis,
    Korean,
    SevenBitKorean,
    /// The codes are numbers of glyphs, and nothing in the file says which characters those draw.
    Unknown,
}

impl Charset {
    /// In the order of the declaration.
    const ALL: [Self; 12] = [
        Self::Utf16,
        Self::Utf8,
        Self::Utf32,
        Self::Gb,
        Self::SevenBitGb,
        Self::Big5,
        Self::ShiftJis,
        Self::EucJp,
        Self::Jis,
        Self::Korean,
        Self::SevenBitKorean,
        Self::Unknown,
    ];

    /// The names are those of ISO 32000, under "Predefined CMaps".
    fn named(name: &str) -> Self {
        match name {
            _ if name.contains("-UCS2-") || name.contains("-UTF16-") => Self::Utf16,
            _ if name.contains("-UTF8-") => Self::Utf8,
            _ if name.contains("-UTF32-") => Self::Utf32,
            _ if name.contains("RKSJ") => Self::ShiftJis,
            _ if name.contains("B5") => Self::Big5,
            _ if name.starts_with("GB") && (name.contains("EUC") || name.contains("2K")) => Self::Gb,
            _ if name.starts_with("KSC") && (name.contains("EUC") || name.contains("UHC")) => Self::Korean,
            "EUC-H" | "EUC-V" => Self::EucJp,
            "H" | "V" | "Add-H" | "Add-V" | "Ext-H" | "Ext-V" => Self::Jis,
            "GB-H" | "GB-V" => Self::SevenBitGb,
            "KSC-H" | "KSC-V" => Self::SevenBitKorean,
            _ => Self::Unknown,
        }
    }

    fn decode(self, mut bytes: Vec<u8>) -> String {
        if matches!(self, Self::Jis | Self::SevenBitGb | Self::SevenBitKorean) {
            bytes.iter_mut().for_each(|byte| *byte |= 0x80);
        }
        let encoding = match self {
            Self::Utf16 => UTF_16BE,
            Self::Utf8 => UTF_8,
            Self::Utf32 => {
                let codes = bytes.as_chunks().0.iter().map(|code| char::from_u32(u32::from_be_bytes(*code)));
                return codes.map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect();
            }
            Self::Gb | Self::SevenBitGb => GB18030,
            Self::Big5 => BIG5,
            Self::ShiftJis => SHIFT_JIS,
            Self::EucJp | Self::Jis => EUC_JP,
            Self::Korean | Self::SevenBitKorean => EUC_KR,
            Self::Unknown => return "\u{fffd}".repeat(bytes.len().div_ceil(2)),
        };
        encoding.decode_without_bom_handling(&bytes).0.into_owned()
    }

    fn first_stand_in(self) -> u32 {
        FIRST_STAND_IN + 256 * self as u32
    }

    fn stand_in_font(self) -> Dictionary {
        let first = char::from_u32(self.first_stand_in()).unwrap_or_default().to_string();
        let first: String = first.encode_utf16().map(|unit| format!("{unit:04X}")).collect();
        let map = format!("1 beginbfrange\n<00> <FF> <{first}>\nendbfrange\n");
        Dictionary::from_iter([
            ("Type", "Font".into()),
            ("Subtype", "Type1".into()),
            ("BaseFont", "StandIn".into()),
            ("FirstChar", 0.into()),
            ("LastChar", 255.into()),
            ("Widths", vec![Object::Integer(BYTE_WIDTH); 256].into()),
            ("ToUnicode", Object::Stream(Stream::new(Dictionary::new(), map.into_bytes()))),
        ])
    }
}

/// Replaces the fonts that the parser cannot read. Its output must then go through [`restore_text`].
pub fn replace_unreadable(document: &mut Document) {
    let name = |object: &Object| name_of(object).or_else(|| base_of_map(object));
    let names = document.objects.iter().filter_map(|(id, object)| Some((*id, name(object)?))).collect();
    document.objects.values_mut().for_each(|object| replace_within(object, &names));
}

fn name_of(object: &Object) -> Option<String> {
    object.as_name().ok().map(|name| GB18030.decode(name).0.into_owned())
}

/// The predefined encoding that an embedded one extends.
fn base_of_map(object: &Object) -> Option<String> {
    let base = name_of(object.as_stream().ok()?.dict.get(b"UseCMap").ok()?)?;
    (Charset::named(&base) != Charset::Unknown).then_some(base)
}

/// `names` holds the objects that stand for a name, to which a font may refer.
fn replace_within(object: &mut Object, names: &HashMap<ObjectId, String>) {
    let (Object::Dictionary(dictionary) | Object::Stream(Stream { dict: dictionary, .. })) = object else {
        return;
    };
    match unreadable_charset(dictionary, names) {
        Some(charset) => *dictionary = charset.stand_in_font(),
        None => dictionary.iter_mut().for_each(|(_, inner)| replace_within(inner, names)),
    }
}

fn unreadable_charset(font: &Dictionary, names: &HashMap<ObjectId, String>) -> Option<Charset> {
    let name = |key: &str| match font.get(key.as_bytes()).ok()? {
        Object::Reference(id) => names.get(id).cloned(),
        object => name_of(object),
    };
    if name("Subtype")? != "Type0" {
        let is_gbk = name("BaseFont").is_some_and(|font| GBK_FONTS.iter().any(|gbk| font.starts_with(gbk)));
        return (is_gbk && name("Encoding")? == "WinAnsiEncoding" && !font.has(b"ToUnicode"))
            .then_some(Charset::Gb);
    }
    match name("Encoding").filter(|encoding| !encoding.starts_with("Identity")) {
        Some(encoding) => Some(Charset::named(&encoding)),
        // Some writers give `Identity-H` in place of a map, to say that the codes are Unicode already.
        None if name("ToUnicode").is_some() => Some(Charset::Utf16),
        None => (!font.has(b"ToUnicode")).then_some(Charset::Unknown),
    }
}

pub fn restore_text(parsed: &str) -> String {
    let charset = |c: &char| Charset::ALL.get((u32::from(*c).checked_sub(FIRST_STAND_IN)? / 256) as usize);
    let characters: Vec<_> = parsed.chars().collect();
    let runs = characters.chunk_by(|one, next| charset(one) == charset(next));
    runs.map(|run| match charset(&run[0]) {
        Some(charset) => charset.decode(run.iter().map(|c| u32::from(*c) as u8).collect()),
        None => run.iter().collect(),
    })
    .collect()
}
