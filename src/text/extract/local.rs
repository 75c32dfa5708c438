//! What the user's language says about the code page of their older files.

use encoding_rs::{
    BIG5, EUC_KR, Encoding, GBK, SHIFT_JIS, WINDOWS_874, WINDOWS_1250, WINDOWS_1251, WINDOWS_1253,
    WINDOWS_1254, WINDOWS_1255, WINDOWS_1256, WINDOWS_1257,
};

#[derive(Clone, Copy)]
pub struct Language {
    pub(super) code_page: &'static Encoding,
    /// The detector was made for web pages, and takes its hint as a country's domain.
    pub(super) domain: &'static str,
    /// The accented letters, if it is written in Latin script.
    pub(super) letters: &'static str,
}

impl Language {
    /// `locale` is like `hu_HU.UTF-8` or `zh-Hant-TW`. Western languages give `None`: they are the default.
    pub fn of(locale: &str) -> Option<Self> {
        let parts: Vec<_> = locale.split(['_', '-', '.', '@']).collect();
        let has_any = |names: &[&str]| parts.iter().any(|part| names.contains(part));
        let (code_page, domain, letters) = match *parts.first()? {
            "zh" if has_any(&["TW", "HK", "MO", "Hant"]) && !has_any(&["Hans"]) => (BIG5, "tw", ""),
            "zh" => (GBK, "cn", ""),
            "ja" => (SHIFT_JIS, "jp", ""),
            "ko" => (EUC_KR, "kr", ""),
            "th" => (WINDOWS_874, "th", ""),
            "hr" | "bs" | "sl" => (WINDOWS_1250, "hr", "čćđšž"),
            "sr" if has_any(&["latin", "Latn"]) => (WINDOWS_1250, "hr", "čćđšž"),
            "ru" | "uk" | "be" | "bg" | "mk" | "sr" => (WINDOWS_1251, "ru", ""),
            "el" => (WINDOWS_1253, "gr", ""),
            "he" => (WINDOWS_1255, "il", ""),
            "ar" | "fa" | "ur" => (WINDOWS_1256, "sa", ""),
            "cs" => (WINDOWS_1250, "cz", "áčďéěíňóřšťúůýž"),
            "sk" => (WINDOWS_1250, "sk", "áäčďéíĺľňóôŕšťúýž"),
            "hu" => (WINDOWS_1250, "hu", "áéíóöőúüű"),
            "pl" => (WINDOWS_1250, "pl", "ąćęłńóśźż"),
            "ro" => (WINDOWS_1250, "ro", "ăâîşţ"),
            // The lower case of `İ` is an `i` and a combining dot.
            "tr" => (WINDOWS_1254, "tr", "âçğıîöşûüi\u{307}"),
            "lt" => (WINDOWS_1257, "lt", "ąčęėįšųūž"),
            "lv" => (WINDOWS_1257, "lv", "āčēģīķļņšūž"),
            _ => return None,
        };
        Some(Self { code_page, domain, letters })
    }
}
