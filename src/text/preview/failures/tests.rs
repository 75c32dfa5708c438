use crate::text::preview::tests::{FAILED, assert_has, lines, log_with, preview, within};
use crate::text::preview::{BUDGET, Shape, TIGHT_BUDGET};

const SUCCEEDED: Shape<'_> = Shape::Command { exit_code: Some(0) };

/// Reports of which every line must be shown.
const REPORTS: [&str; 32] = [
    "==41== Invalid read of size 4\n==41==    at 0x1091: snap (geo.c:14)",
    "[info] - rounds up *** FAILED ***\n[info]   4 did not equal 5",
    "  Failed Shop.VatTests.Rounds [12 ms]\n  Error Message:\nExpected: 5\nActual: 4",
    "TIMEOUT [ 120.003s] shop net::reconnects",
    "//geo:route_test    FAILED in 3.1s",
    "! Undefined control sequence.\nl.42 \\sectoin",
    "7/90 Test  #7: sums ......***Failed    0.02 sec\nthe total is 100",
    "check yaml......Failed\n- hook id: check-yaml",
    "test parse::empty ... FAILED",
    "tests/test_a.py::test_b FAILED [ 50%]",
    "    parse_test.go:9: have 3 items\n--- FAIL: TestParse (0.00s)",
    "not ok 301 - parses\n  expected: 5\n  actual: 1",
    "✕ parses (3 ms)",
    "FAIL src/a.test.js\n  ● list › parses\n\n    expect(received).toBe(expected)\n\n    Expected: 3\n    Received: 2",
    "error[E0308]: mismatched types\n --> src/a.rs:3:5",
    "a.c:3:5: error: 'x' undeclared\n 3 | x = 1;",
    "thread 'main' panicked at src/a.rs:3:5:\nindex out of bounds",
    "  File \"a.py\", line 3\n    rows['x']\nKeyError: 'x'",
    "TypeError: x is not a function\n at run (a.js:3:5)",
    "ERROR db: connection lost",
    "ERROR request was refused: {",
    "# shop/list\n./a.go:3:5: cannot use x as int value",
    "lib/a.py:4:1: E302 two blank lines wanted",
    "src/a.ts(3,5): error TS2304: Cannot find name 'x'.",
    "[ERROR] /src/A.java:[3,5] cannot find symbol\n  symbol: method parse()",
    "/src/list.js\n  2:10  error  'x' is never used  no-unused-vars",
    "  1 failing\n  1) parser\n       reads a list:",
    "CONFLICT (content): Merge conflict in src/list.c",
    "list-7d9f   0/1   ImagePullBackOff   25   1h",
    "bash: line 1: lister: command not found",
    "E: Unable to locate package liblist",
    "│ Error: Unsupported argument\n│   on main.tf line 3",
];

#[test]
fn a_report_is_shown_whole_behind_any_prefix() {
    let prefixes = [
        "",
        "2026-04-22T16:09:37.3317193Z ",
        "[12:00:01] ",
        "api-1  | ",
        "#12 3.456 ",
        "web:test: ",
        "[worker-2] ",
        "apps/web test: ",
        "2026-04-22T16:09:37.331719Z 01O ",
        "\x1b_bk;t=1709316857853\x07",
        "[   12.345s] ",
    ];
    for (index, report) in REPORTS.iter().enumerate() {
        for prefix in ["", prefixes[index % prefixes.len()]] {
            let text: String = log_with(report).lines().map(|line| format!("{prefix}{line}\n")).collect();
            for (budget, shape) in [(BUDGET, SUCCEEDED), (TIGHT_BUDGET, FAILED)] {
                let preview = within(budget, &text, shape).unwrap();
                report.lines().for_each(|line| assert_has(&preview, line.trim_start_matches(['│', ' '])));
                assert_has(&preview, "omitted part:\nline 301");
            }
        }
    }
}

#[test]
fn colour_codes_written_as_text_hide_nothing() {
    let preview =
        preview(&log_with("^[[96ma.ts^[[0m:^[[93m5^[[0m - ^[[91merror^[[0m TS6133: unused"), SUCCEEDED);
    assert_has(&preview, "line 301: a.ts:5 - error TS6133: unused\n");
}

#[test]
fn a_failure_in_unknown_words_is_found_by_being_rare() {
    let unknown = preview(&log_with("Prüfung 7 gescheitert\n  Soll 3, Ist 2"), FAILED);
    assert_has(
        &unknown,
        "Unusual lines in the omitted part:\nline 301: Prüfung 7 gescheitert\n  Soll 3, Ist 2\n",
    );
    let list = preview(&log_with(&lines(12, |n| format!("would reformat a{n}.py"))), FAILED);
    assert_has(&list, "line 301: would reformat a1.py\n  would reformat a2.py");
}

#[test]
fn what_leads_up_to_the_final_error_comes_before_setting_up_and_cleaning_up() {
    let setup = lines(300, |n| format!("error: mirror{} is slow", "x".repeat(n % 50)));
    let step = "##[group]Run make style\nenv: A=1\n##[endgroup]\nThese need formatting:\nsrc/list.c\n##[error]Process completed with exit code 1.\n";
    let preview =
        within(TIGHT_BUDGET, &(setup + step + &lines(90, |n| format!("removing cache {n}"))), FAILED)
            .unwrap();
    assert_has(
        &preview,
        "Run make style\nline 304: These need formatting:\n  src/list.c\n  ##[error]Process",
    );
}

#[test]
fn equal_causes_are_grouped_and_counted() {
    let report = |n: usize| {
        let cause = match n {
            ..=100 => format!("assert {n} == 0"),
            130 => "ZeroDivisionError: division by zero".into(),
            _ => "KeyError: 'tax'".into(),
        };
        format!(
            "____ test_{n} ____\n\n    def test_{n}():\n>       check({n})\nE       {cause}\n\ntests/test_a.py:{n}: Error"
        )
    };
    for budget in [BUDGET, TIGHT_BUDGET] {
        let preview = within(budget, &log_with(&lines(136, report)), FAILED).unwrap();
        for part in [
            "assert 1 == 0 (100 like this)",
            "KeyError: 'tax' (35 like this)",
            "test_101 _",
            "division by zero",
            "test_130 _",
        ] {
            assert_has(&preview, part);
        }
    }
}

#[test]
fn the_programs_own_frames_are_shown_even_in_a_flood_of_errors() {
    let panic = "thread 'main' panicked at a.rs:3:5:\nboom\nstack backtrace:\n   0: core::panicking::panic_fmt\n   1: app::load";
    let preview = preview(&log_with(&(lines(5000, |n| format!("ERROR {n}")) + panic)), FAILED);
    assert_has(&preview, "a.rs:3:5:\n  boom\nline 5305: 1: app::load\n");
}

#[test]
fn a_failure_deep_in_a_huge_log_keeps_its_line_number() {
    let passes = lines(4000, |n| format!("ok {n} {}", "x".repeat(300)));
    assert_has(
        &preview(&format!("{passes}not ok 7 - parses\n{passes}"), FAILED),
        "line 4001: not ok 7 - parses\n",
    );
}

#[test]
fn a_loggers_columns_are_no_table() {
    for mark in [" | ", "\t"] {
        let entry = |n: usize| {
            ["2026-04-22 16:09:37", if n == 300 { "ERROR" } else { "INFO" }, "db", &format!("call {n}")]
                .join(mark)
        };
        assert_has(&preview(&lines(600, entry), SUCCEEDED), "omitted part:\nline 300: ");
    }
}

#[test]
fn a_failure_between_rows_is_no_row() {
    let rows = lines(400, |n| format!("{n},job{n},FAILED"));
    let crash = preview(&format!("{rows}KeyError: 'tax'\n{rows}"), SUCCEEDED);
    assert_has(&crash, "omitted part:\nline 400: 400,job400,FAILED\n  KeyError: 'tax'\n[... middle");
    let steps = lines(400, |n| format!("[1,{n:03} / 2,048] Linking part{n}"));
    assert_has(&preview(&format!("{steps}ERROR: no target 'x'\n{steps}"), SUCCEEDED), "line 401: ERROR");
}

#[test]
fn runners_that_print_json_are_read() {
    let runs = [
        (
            r#"{"Action":"pass","Package":"shop","Test":"TestFailsOver"}"#,
            r#"{"Action":"output","Test":"TestSum","Output":"    a_test.go:9: want 3, have 2\n"}
{"Action":"fail","Package":"shop","Test":"TestSum"}"#,
            "a_test.go:9: want 3, have 2\n  FAIL TestSum",
        ),
        (
            r#"{"type":"test","event":"ok","name":"errors"}"#,
            r#"{"type":"test","name":"sum","event":"failed","stdout":"panicked at a.rs:3:\n\"3\" != 2\n"}"#,
            "FAIL sum\n  panicked at a.rs:3:\n  \"3\" != 2",
        ),
        (
            r#"{ "type": "test", "event": "ok", "name": "errors" }"#,
            r#"["fail",{"title":"sum","err":"expected 3 to equal 2"}]"#,
            "FAIL sum\n  expected 3 to equal 2",
        ),
        (
            r#"{"level":30,"msg":"no error: fine"}"#,
            r#"{"level":50,"time":1,"msg":"disk full"}"#,
            "ERROR msg=disk full",
        ),
    ];
    for (pass, failure, expected) in runs {
        let passes = lines(200, |n| format!("{{\"n\":{n},{}", &pass[1..]));
        assert_has(
            &preview(&format!("{passes}{failure}\n{passes}"), SUCCEEDED),
            &format!("line 201: {expected}"),
        );
    }
}

#[test]
fn a_passing_log_a_diff_and_a_table_have_no_failures() {
    let diff = "diff --git a/t b/t\n--- a/t\n+++ b/t\n@@ -1,9 +1,9 @@\n".to_owned()
        + &lines(300, |n| format!("+FAIL={n}\n error: bad {n}\n-not ok {n}"));
    let status = |n: usize| ["ok", "FAILED", "ERROR"][n % 3];
    for text in [
        diff,
        lines(400, |n| format!("{n},9c{n}\n< echo {n}\n---\n> FAIL: error: bad {n}")),
        lines(900, |n| format!("| * {}{n:06} Report 3 failed tests", ["1", "a"][n % 2])),
        lines(900, |n| format!(r#"{{"id":{n},"name":"order","status":"{}"}}"#, status(n))),
        log_with(
            "=== RUN   TestRetry\n    a_test.go:9: not ready yet\nERROR db: refused\n--- PASS: TestRetry",
        ) + "PASS\n",
        log_with("ERROR db: refused, as this test wants\nValueError: bad input\nretrying the failed call")
            + "600 passed, 0 failed\n",
        log_with(
            "a.c:3:5: warning: unused variable 'error'\n    a_test.go:9: took 3 ms\nErrors: 0\n1) first step",
        ),
        log_with("a.py::test_state[FAILED] PASSED [ 5%]\nPASS logs an ERROR\nTotal\t9\tFailed\t0"),
        lines(900, |n| format!("{n},job{n},{}", status(n))),
        lines(900, |n| format!("| {n} | job{n} | {} |", status(n))),
        lines(900, |n| format!("job{n}    {}    {n} ms", status(n))),
        lines(900, |n| format!("src/errors/fail_{n}.py    120    30    75%")),
        lines(900, |n| format!("src/a{n}.py:{n}:    raise ValueError: cannot parse")),
    ] {
        let preview = preview(&text, SUCCEEDED);
        assert!(
            !preview.contains("lines in the omitted part"),
            "{}",
            preview.split("summa ...]").nth(1).unwrap()
        );
    }
}

#[test]
fn only_runs_of_more_than_six_marks_are_shortened() {
    for (line, expected) in [
        ("a ====== b", "a ====== b"),
        ("a =======", "a ======"),
        ("======= 0000000", "====== 0000000"),
        ("== a == b", "== a == b"),
        ("─────── a", "────── a"),
        ("a\rb", "a b"),
    ] {
        assert_eq!(super::shown(line, 100), expected);
    }
}
