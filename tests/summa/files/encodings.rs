//! Files in other code pages: a guess is always told, and can be put right.

use encoding_rs::{Encoding, GBK, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251};
use serde_json::json;

use super::{assert_reasons, save_some};
use crate::harness::{Home, doc_id, finish};

fn write_source(home: &Home, name: &str, comment: &str, encoding: &'static Encoding) {
    let source = format!("{}// {comment}\n", "int total() { return 0; }\n".repeat(40));
    home.write(name, encoding.encode(&source).0);
}

#[track_caller]
fn assert_stored(home: &Home, answer: &str, expected: &str) {
    let stored = home.run(&["read", &doc_id(answer), "--all"]).ok();
    assert!(stored.contains(expected), "{answer}\n{stored}");
}

#[test]
fn a_guess_is_shown_and_an_unclear_file_is_refused_until_its_encoding_is_named() {
    let home = Home::new();
    write_source(&home, "sum.c", "计算总价", GBK);
    let answer = home.run(&["save", "sum.c"]).ok();
    assert!(answer.contains("guessed as GBK: `// 计算总价`") && answer.contains("--encoding"), "{answer}");
    assert!(home.run(&["search", "总价"]).ok().contains("计算总价"));

    write_source(&home, "old/short.c", "Итог", WINDOWS_1251);
    assert_reasons(&save_some(&home, &["old/short.c"]), &["--encoding"]);
    assert_reasons(&save_some(&home, &["old", "--encoding", "utf8"]), &["not valid UTF-8"]);
    assert!(home.run(&["save", "old", "--encoding", "runes"]).error().contains("no encoding `runes`"));
    let answer = home.run(&["save", "old/short.c", "--encoding", "cp1251"]).ok();
    assert!(!answer.contains("guessed"), "{answer}");
    assert_stored(&home, &answer, "Итог");
}

#[test]
fn gbk_that_passes_for_utf8_is_told_and_put_right() {
    let home = Home::new();
    write_source(&home, "tiny.c", "目录", GBK);
    let saved = &home.json(&["save", "tiny.c"])["documents"][0];
    assert_eq!(
        [&saved["guessed_encoding"], &saved["other_encoding"], &saved["sample"]],
        ["UTF-8", "GBK", "// Ŀ¼"]
    );
    let answer = home.tool("save_file", json!({"path": "tiny.c", "encoding": "gbk"})).ok();
    assert!(answer.contains("replaced 1") && !answer.contains("guessed"), "{answer}");
    assert_stored(&home, &answer, "目录");
}

#[test]
fn the_locale_settles_short_hungarian() {
    let home = Home::new();
    write_source(&home, "sor.c", "Az első sor", WINDOWS_1250);
    let answer = finish(home.command(&["save", "sor.c"]).env("LANG", "hu_HU.UTF-8"), b"").ok();
    assert!(answer.contains("guessed as windows-1250"), "{answer}");
    assert_stored(&home, &answer, "Az első sor");
}

#[test]
fn an_encoding_named_for_a_folder_spares_its_utf8_files() {
    let home = Home::new();
    write_source(&home, "mixed/new.c", "második erő", encoding_rs::UTF_8);
    write_source(&home, "mixed/old.c", "első", WINDOWS_1250);
    home.run(&["save", "mixed", "--encoding", "windows-1250"]).ok();
    for word in ["második erő", "első"] {
        assert_eq!(crate::search::hits(&home, &["--exact", word]).len(), 1, "{word}");
    }
    assert!(home.run(&["save", "mixed/new.c", "--encoding", "1250"]).ok().contains("but may be UTF-8"));
}

#[test]
fn a_guess_is_told_for_a_web_page_and_in_a_long_list_and_shows_no_secret() {
    let home = Home::new();
    home.write("page.html", SHIFT_JIS.encode("<meta charset=\"shift_jis\"><p>設定</p>").0);
    assert!(home.run(&["save", "page.html"]).ok().contains("guessed as Shift_JIS: `設定`"));
    for number in 0..20 {
        home.write(format!("many/{number}.txt"), "plain");
    }
    home.write("many/z.txt", b"caf\xe9 https://ann:hunter2pass@example.com/");
    let answer = home.tool("save_file", json!({"path": "many"})).ok();
    assert!(answer.contains("guessed as windows-1252: `café") && !answer.contains("hunter2"), "{answer}");
}

#[test]
fn a_mixed_file_is_read_whole_and_its_sample_is_from_the_guessed_part() {
    let home = Home::new();
    home.write("log.txt", ["// 设置目录\n".as_bytes(), &GBK.encode("// 计算总价\n").0].concat());
    let answer = home.run(&["save", "log.txt"]).ok();
    assert!(answer.contains("guessed as GBK mixed with UTF-8: `// 计算总价`"), "{answer}");
    assert_stored(&home, &answer, "// 设置目录\n// 计算总价");
}

#[test]
fn a_file_that_was_only_touched_has_not_changed_however_it_was_read() {
    for (name, encoding) in
        [("a.c", WINDOWS_1251), ("a.c", encoding_rs::KOI8_R), ("a.c", GBK), ("a.html", GBK)]
    {
        let home = Home::new();
        let state_after = |comment, seconds| {
            write_source(&home, name, comment, encoding);
            let file = std::fs::File::options().write(true).open(home.project.join(name)).unwrap();
            file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds)).unwrap();
            crate::search::hits(&home, &["total"])[0]["file"].clone()
        };
        write_source(&home, name, "Итог", encoding);
        home.run(&["save", name, "--encoding", encoding.name()]).ok();
        assert_eq!([state_after("Итог", 1000), state_after("Итак", 2000)], [json!(null), json!("changed")]);
    }
}
