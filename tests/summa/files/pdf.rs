use serde_json::json;

use super::{assert_reasons, labels, save_some};
use crate::harness::{Home, doc_id};
use crate::search::hits;

/// A PDF with a page for each content stream. `trailer` adds to its trailer's dictionary.
fn pdf(pages: &[String], trailer: &str) -> String {
    pdf_in_font("/Subtype /Type1 /BaseFont /Helvetica", pages, trailer)
}

fn pdf_in_font(font: &str, pages: &[String], trailer: &str) -> String {
    let kids: String = (0..pages.len()).map(|index| format!("{} 0 R ", 5 + 2 * index)).collect();
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!("<< /Type /Pages /Kids [{kids}] /Count {} /MediaBox [0 0 612 792] >>", pages.len()),
        format!("<< /Type /Font {font} >>"),
        format!("<< /Filter /Standard /V 1 /R 2 /P -4 /O <{0}> /U <{0}> >>", "ab".repeat(32)),
    ];
    for content in pages {
        let resources = format!("<< /Font << /F 3 0 R >> /XObject << /Own {} 0 R >> >>", objects.len() + 2);
        objects.push(format!(
            "<< /Type /Page /Parent 2 0 R /Resources {resources} /Contents {} 0 R >>",
            objects.len() + 2
        ));
        objects.push(format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len()));
    }
    let (mut file, mut table) = ("%PDF-1.4\n".to_owned(), String::new());
    for (index, object) in objects.iter().enumerate() {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{} 0 obj\n{object}\nendobj\n", index + 1);
    }
    let (size, start) = (objects.len() + 1, file.len());
    format!(
        "{file}xref\n0 {size}\n0000000000 65535 f \n{table}trailer\n<< /Size {size} /Root 1 0 R {trailer} >>\nstartxref\n{start}\n%%EOF\n"
    )
}

fn page(text: &str) -> String {
    format!("BT /F 12 Tf 72 700 Td ({text}) Tj ET")
}

#[test]
fn a_hit_in_a_pdf_names_its_page() {
    let home = Home::new();
    home.write(
        "manual.pdf",
        pdf(&[page("Safety first"), String::new(), page("The torque limit is 42 Nm")], ""),
    );
    home.tool("save_file", json!({"path": "manual.pdf"})).ok();
    assert_eq!(
        (&hits(&home, &["torque"])[0]["page"], &hits(&home, &["--exact", "Safety"])[0]["page"]),
        (&json!(3), &json!(1))
    );
    let answer = home.tool("search", json!({"query": "torque limit"})).ok();
    assert!(answer.contains("manual.pdf · page 3") && answer.contains("42 Nm"), "{answer}");
}

#[test]
fn a_pdf_without_usable_text_is_refused_by_its_cause() {
    let home = Home::new();
    let sound = pdf(&[page("fine")], "");
    home.write("scan.pdf", pdf(&["0 0 100 100 re f".into()], ""));
    home.write("locked.pdf", pdf(&[page("hidden")], "/Encrypt 4 0 R /ID [<01> <01>]"));
    home.write("cut.pdf", &sound[..sound.len() / 3]);
    home.write("long.pdf", pdf(&vec![page("x"); 501], ""));
    // The page draws itself, without end.
    home.write("loop.pdf", pdf(&["/Own Do".into()], ""));
    home.write("sound.pdf", sound);
    let saved = save_some(&home, &["scan.pdf", "locked.pdf", "cut.pdf", "long.pdf", "loop.pdf", "sound.pdf"]);
    assert_reasons(&saved, &["scanned", "encrypted", "broken", "501 pages", "broken"]);
    assert_eq!(labels(&saved), ["sound.pdf"]);
}

#[test]
fn a_cjk_font_is_read_in_its_predefined_encoding() {
    let home = Home::new();
    let write = |encoding: &str, bytes: &[u8]| {
        let font = format!(
            "/Subtype /Type0 /BaseFont /Song /Encoding /{encoding} \
             /DescendantFonts [<< /Subtype /CIDFontType0 /BaseFont /Song /FontDescriptor << >> >>]"
        );
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        home.write("cjk.pdf", pdf_in_font(&font, &[format!("BT /F 12 Tf 72 700 Td <{hex}> Tj ET")], ""));
    };
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>();
    let legacy = |name, encoding: &'static encoding_rs::Encoding, text| {
        (name, text, encoding.encode(text).0.into_owned())
    };
    for (name, text, bytes) in [
        ("UniGB-UCS2-H", "一份 PDF 合同", utf16("一份 PDF 合同")),
        ("UniJIS-UTF16-V", "𠮷野家", utf16("𠮷野家")),
        ("UniJIS-UTF32-H", "日", vec![0, 0, 0x65, 0xe5]),
        ("GB-H", "总价", b"W\\<[".to_vec()),
        ("H", "日本", b"F|K\\".to_vec()),
        legacy("GBK-EUC-H", encoding_rs::GBK, "计算 total 总价"),
        legacy("ETen-B5-H", encoding_rs::BIG5, "計算總價"),
        legacy("90ms-RKSJ-H", encoding_rs::SHIFT_JIS, "表示ｶﾅ ok"),
        legacy("KSCms-UHC-H", encoding_rs::EUC_KR, "합계 계산"),
    ] {
        write(name, &bytes);
        let doc_id = home.json(&["save", "cjk.pdf"])["documents"][0]["doc_id"].to_string();
        let read = home.run(&["read", &doc_id, "--all"]).ok();
        assert!(read.contains(&format!("[page 1]\n{text}\n")), "{name}: {read}");
    }
    write("Identity-H", &[0, 40, 0, 41]);
    assert_reasons(&save_some(&home, &["cjk.pdf"]), &["fonts do not say"]);
}

fn stored(home: &Home, file: String) -> (String, String) {
    home.write("some.pdf", file);
    let answer = home.run(&["save", "some.pdf"]).ok();
    (home.run(&["read", &doc_id(&answer), "--all"]).ok(), answer)
}

/// Makes the second page's content an object that the first page draws. A dictionary's length must not change.
fn with_object(file: String, content: &str, entries: &str) -> String {
    let stream =
        |entries, content: &str| format!("<< {entries}/Length {} >>\nstream\n{content}", content.len());
    let padded = format!("{content}{}", " ".repeat(200));
    let (old, mut new) = (stream("", &padded), stream(entries, &padded[..padded.len() - entries.len()]));
    new += &" ".repeat(old.len() - new.len());
    file.replace(&old, &new)
        .replace("/Own 6 0 R", "/Own 8 0 R")
        .replace("[5 0 R 7 0 R ] /Count 2", "[5 0 R       ] /Count 1")
}

#[test]
fn text_is_read_beside_pictures_and_forms_and_from_every_operator() {
    let home = Home::new();
    let drawing = |content: &str, entries| {
        let pages = [format!("{} /Own Do", page("Figure")), format!("{content}{}", " ".repeat(200))];
        stored(&home, with_object(pdf(&pages, ""), content, entries)).0
    };
    // These pixels spell the command for a curve.
    assert!(drawing("c c c", "/Subtype /Image ").contains("Figure"));
    let own_font =
        "/Subtype /Form /Resources << /Font << /F << /Subtype /Type0 /Encoding /GBK-EUC-H >> >> >> ";
    assert!(drawing("BT /F 12 Tf 72 600 Td <d7dcbcdb> Tj ET", own_font).contains("总价"));

    let lines = "/Rare cs BT /F 12 Tf 30 TL 72 700 Td (one) Tj (two) ' 0 0 (three) \" ET".to_owned();
    let text = stored(&home, pdf(&[lines], "")).0;
    assert_eq!(text.split_whitespace().collect::<Vec<_>>(), ["[page", "1]", "one", "two", "three"]);
}

#[test]
fn text_goes_on_after_whatever_stands_between_two_lines() {
    let home = Home::new();
    for between in [
        "% a note (\n\n  ",
        "1 0 0 % a note\r1 0 0 cm",
        "\x0c\0",
        "BI /W 2 /H 4 /CS /G /BPC 8 ID (% EI \x01x EI Q",
        "BI /IM true /F /A85 ID 9(EI\nq~> EI",
        "/Span << /Alt (a \\) (b)) /Id <0a> /On true >> BDC",
        "--5 } 0 m",
        "BI /W 9 /H 9 /F /A85 ID 9\nEI/(q~> EI",
        "BI /W 9 /H 9 /F /Fl ID x\x01 EI%note\n",
        "BI /W 9 /H 9 /F /Fl ID x\x01 EI\0Q\0",
        "BI /W 2 /H 1 /CS /RGB /BPC 8 ID  EI (xEI",
        "BI /W 9 /H 9 /F /Fl ID x\x01 EI %é\n",
        "BI /W 9 /H 9 /F /Fl ID x\x01 EI/P BMC",
    ] {
        let content = format!("{} q {between} BT/F 12Tf 72 600 Td[(100%)-500<6f6b>]TJ ET", page("first"));
        let (text, answer) = stored(&home, pdf(&[content], ""));
        assert_eq!(
            text.split_whitespace().collect::<Vec<_>>(),
            ["[page", "1]", "first", "100%", "ok"],
            "{between}"
        );
        assert!(!answer.contains("parsed"), "{answer}");
    }
}

#[test]
fn a_page_that_is_read_in_part_is_told() {
    let home = Home::new();
    let assert_told = |file| {
        let (text, answer) = stored(&home, file);
        assert!(text.contains("first") && answer.contains("1 page partly parsed"), "{text}{answer}");
    };
    for damaged in ["BT (open Tj ET", "BT [(open) TJ ET", "BI /W 2 ID pixels"] {
        assert_told(pdf(&[format!("{} {damaged}", page("first"))], ""));
    }
    let pages = [format!("{} /Own Do", page("first")), format!("00>{}", " ".repeat(200))];
    assert_told(with_object(pdf(&pages, ""), "00>", "/Subtype /Form /Filter /ASCIIHexDecode "));
}

#[test]
fn the_words_of_a_form_do_not_join_those_of_the_page() {
    let form = page("omega");
    let pages = [
        "BT /F 12 Tf 45 700 Td (alpha) Tj ET 1 0 0 1 0 -300 cm /Own Do".into(),
        format!("{form}{}", " ".repeat(200)),
    ];
    let text = stored(&Home::new(), with_object(pdf(&pages, ""), &form, "/Subtype /Form ")).0;
    assert_eq!(text.split_whitespace().collect::<Vec<_>>(), ["[page", "1]", "alpha", "omega"]);
}

#[test]
fn a_chinese_font_that_is_declared_as_western_is_read() {
    let font = "/Subtype /TrueType /BaseFont /#CB#CE#CC#E5 /Encoding /WinAnsiEncoding";
    let file = pdf_in_font(font, &["BT /F 12 Tf 72 700 Td <d7dcbcdb> Tj ET".into()], "");
    assert!(stored(&Home::new(), file).0.contains("总价"));
}

#[test]
fn what_could_not_be_read_is_told() {
    let home = Home::new();
    let font = "/Subtype /Type0 /BaseFont /Song /Encoding /GBK-EUC-H";
    let pages = ["BT /F 12 Tf <d7dcff> Tj ET".into(), String::new(), "BT /Gone 12 Tf (x) Tj ET".into()];
    let answer = stored(&home, pdf_in_font(font, &pages, "")).1;
    assert!(answer.contains("1 character unreadable, 1 page not parsed, 1 page without text"), "{answer}");
    assert!(stored(&home, pdf(&[page("whole")], "")).1.contains(" characters)"));
}
