//! The names of encodings, as a person types them or a file declares them.

use std::sync::LazyLock;

use encoding_rs::{Encoding, X_USER_DEFINED};
use regex::bytes::Regex;

/// A declaration stands near the top of a file.
const HEAD_BYTES: usize = 2048;

/// Each form is tied to its place, since a program may also name an encoding for the files that it opens.
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        // A comment in the first two lines, as for Python, Ruby, Emacs and Vim.
        r"\A(?:[^\n]*\n)?[ \t]*[#/;%*-][^\n]*?coding[:=]",
        r"\A<\?xml[^>]*encoding=",
        r"\A@charset",
        r"<meta[^>]*charset=",
        // The header of a gettext catalog.
        r#"\n"Content-Type:[^\n]*charset="#,
        // A Windows resource script.
        r"#pragma code_page\(",
    ];
    Regex::new(&format!(r#"(?i-u)(?:{})[ \t"']*([\w-]+)"#, forms.join("|"))).expect("the pattern is valid")
});

/// Takes the names of the WHATWG Encoding Standard, Python's spellings of them, and Windows' numbers.
pub fn encoding_named(name: &str) -> Option<&'static Encoding> {
    let name = name.trim().to_ascii_lowercase();
    let number = name.trim_start_matches("windows-").trim_start_matches("cp");
    let by_number = match number {
        "932" => "shift_jis".into(),
        "936" => "gbk".into(),
        "949" => "euc-kr".into(),
        "950" => "big5".into(),
        "10000" | "mac_roman" | "macroman" => "macintosh".into(),
        "10007" | "mac_cyrillic" | "maccyrillic" => "x-mac-cyrillic".into(),
        "65001" => "utf-8".into(),
        _ => format!("windows-{number}"),
    };
    [name.clone(), name.replace('_', "-"), name.replace(['_', '-'], ""), by_number]
        .iter()
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
        .filter(|encoding| *encoding != X_USER_DEFINED)
}

/// The encodings in which `bytes` may hold `text`.
pub fn encodings_giving(text: &str, bytes: &[u8]) -> impl Iterator<Item = &'static Encoding> {
    let parts = [2, 3, 4, 5, 6, 7, 8, 10, 13, 14, 15, 16].map(|part| format!("iso-8859-{part}"));
    let pages =
        (1250..=1258).chain([866, 874, 932, 936, 949, 950, 10000, 10007]).map(|page| format!("cp{page}"));
    let others = ["gb18030", "euc-jp", "koi8-r", "koi8-u", "utf-8", "utf-16le", "utf-16be"].map(String::from);
    let all = pages.chain(parts).chain(others).filter_map(|name| encoding_named(&name));
    all.filter(move |encoding| {
        // UTF-16 has no encoder.
        encoding.output_encoding() != *encoding
            || memchr::memmem::find(bytes, &encoding.encode(text).0).is_some()
    })
}

/// The code page that the file names. Unicode is left out, since the bytes themselves show it.
pub(super) fn code_page(bytes: &[u8]) -> Option<&'static Encoding> {
    let name = DECLARATION.captures(&bytes[..bytes.len().min(HEAD_BYTES)])?.get(1)?;
    encoding_named(str::from_utf8(name.as_bytes()).ok()?)
        .filter(|encoding| !encoding.name().starts_with("UTF"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_is_found_only_in_its_place() {
        for (start, expected) in [
            ("#!/usr/bin/python\n# -*- coding: cp936 -*-\n", Some("GBK")),
            ("# coding=latin-1\r\n", Some("windows-1252")),
            ("// vim: set fileencoding=euc_kr :", Some("EUC-KR")),
            ("<?xml version='1.0' encoding='ISO-8859-2'?>", Some("ISO-8859-2")),
            ("@charset \"Shift_JIS\";", Some("Shift_JIS")),
            ("<html><META content=\"text/html; charset=koi8-r\">", Some("KOI8-R")),
            ("msgstr \"\"\n\"Content-Type: text/plain; charset=CP1250\\n\"", Some("windows-1250")),
            ("#include <x.h>\n\n#pragma code_page(1251)", Some("windows-1251")),
            ("# coding: mac_roman", Some("macintosh")),
            ("# coding: utf-8", None),
            ("open(path, encoding='gbk')", None),
            ("import os\n\n# coding: gbk", None),
        ] {
            assert_eq!(code_page(start.as_bytes()).map(Encoding::name), expected, "{start}");
        }
    }
}
