use proptest::prelude::*;

use super::*;
use crate::model::markers::{SHORTENED, TAG};
use crate::text::redact::Redactor;

const TOOLS: Lookup = Lookup::Tools(("summa_search", "summa_read"));
pub(super) const FAILED: Shape<'_> = Shape::Command { exit_code: Some(101) };

pub(super) fn file(path: &str, host_numbers_lines: bool) -> Shape<'_> {
    Shape::File { path, reader: "Read", host_numbers_lines }
}

pub(super) fn within(budget: usize, text: &str, shape: Shape<'_>) -> Option<String> {
    let secrets = Redactor::builtin().secrets(text);
    let preview = Preview::plan(&Request {
        text,
        secrets: &secrets,
        budget,
        shape,
        extent: Extent::Whole,
        lookup: TOOLS,
    })?;
    for doc_id in [1, u64::MAX] {
        let length = chars::count(&preview.render(DocId(doc_id)));
        assert!(length <= budget && length < chars::count(text), "{length} characters");
    }
    Some(preview.render(DocId(7)))
}

pub(super) fn preview(text: &str, shape: Shape<'_>) -> String {
    within(BUDGET, text, shape).unwrap()
}

pub(super) fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|number| line(number) + "\n").collect()
}

pub(super) fn log_with(middle: &str) -> String {
    let passes = lines(300, |n| format!("test errors::fails_on_{n} ... ok"));
    format!("{passes}{middle}\n{passes}")
}

#[track_caller]
pub(super) fn assert_has(preview: &str, part: &str) {
    assert!(preview.contains(part), "no {part:?} in:\n{}", preview.split(GAP).nth(1).unwrap_or(preview));
}

#[test]
fn with_nothing_to_show_it_is_the_first_3000_and_the_last_1000() {
    for text in [lines(90_000, |n| format!("row {n} 展→🙂")), "x".repeat(20_000), log_with("0 failed")] {
        for shape in [FAILED, Shape::Other, Shape::Search, file("a.txt", false)] {
            let preview = preview(&text, shape);
            let (head, tail) =
                (chars::slice(&text, 0, 3000), chars::slice(&text, chars::count(&text) - 1000, 1000));
            let (before, after) = preview.split_once(&format!("{GAP}\n")).unwrap();
            assert_eq!(before.trim_end_matches('\n'), head.trim_end_matches('\n'));
            assert_eq!(after.split_once(SHORTENED).unwrap().0.trim_end(), tail.trim_end());
        }
    }
}

#[test]
fn the_note_says_what_is_missing_and_how_to_get_it() {
    let preview = preview(&lines(2000, |n| format!("{n:09}")), FAILED);
    assert_eq!(
        preview.lines().last().unwrap(),
        "[summa] Output shortened: 16,000 of 20,000 characters omitted (lines 301-1900). Exit status 101. \
         All is stored as doc_id=7 for summa's summa_search and summa_read tools. The gap starts at offset 3000."
    );
    let noted = Noted { doc_id: Some(DocId(7)), exit_code: Some(101) };
    assert_eq!(notes(&format!("{preview}\n{preview}")).collect::<Vec<_>>(), [noted; 2]);
}

#[test]
fn noise_takes_no_room() {
    let bar = |n: usize| format!("[{:<20}] {}%", "=".repeat(n / 50 + 1), n / 10);
    let text = format!(
        "\x1b[1mstart\x1b[0m\n{}{}{}done\nend\n",
        lines(1000, bar),
        "waiting\n".repeat(900),
        "step\r".repeat(900)
    );
    let expected = format!(
        "start\n{}\nwaiting\n{GAP} (the line above, 899 more times)\ndone\nend\n{SHORTENED}",
        bar(1000)
    );
    assert_has(&preview(&text, FAILED), &expected);
    assert!(preview(&text, file("a.log", false)).starts_with(&text[..3000]));
    let chart = "north ██████ 60%\nsouth ████ 40%\n";
    assert!(preview(&(chart.to_owned() + &log_with("")), FAILED).starts_with(chart));
}

#[test]
fn rows_of_data_are_not_progress() {
    let rows: [fn(usize) -> String; 5] = [
        |n| format!("downloads/mirror_{n}.py  120  30  {}%", n / 3),
        |n| format!("upload part{n}.bin  {}%", n / 3),
        |n| format!("shard {n} [=====>     ] 50%"),
        |n| format!("██████ {}% region{n}", n / 3),
        |n| format!("Downloading 100% of {n} files"),
    ];
    for row in rows {
        let text = lines(200, row) + &log_with("");
        assert!(preview(&text, Shape::Other).starts_with(chars::slice(&text, 0, 2000)), "{}", row(1));
    }
}

#[test]
fn a_prefix_that_all_lines_share_takes_no_room() {
    for prefix in [
        "2026-04-22T16:09:37.3317193Z ",
        "test\tRun it\t2026-04-22T16:09:37.33Z ",
        "\x1b[36mapi-1  |\x1b[0m ",
        "#12 3.456 ",
        "2026-04-22T16:09:37.331719Z 01O ",
        "\x1b_bk;t=1709316857853\x07",
    ] {
        let preview = preview(&lines(900, |n| format!("{prefix}step {n} done")), Shape::Other);
        assert!(
            preview.starts_with("step 1 done\nstep 2 done\n") && preview.contains("\nstep 900 done\n"),
            "{preview}"
        );
    }
    // A prefix of an unknown form may be data, so it is removed only from a failed run's output.
    for prefix in ["apps/web test: ", "Apr 22 16:09:37 build npm[44]: ", "1709316857.853 "] {
        let text = lines(900, |n| format!("{prefix}step {n} done"));
        assert!(preview(&text, FAILED).starts_with("step 1 done\nstep 2 done\n"), "{prefix}");
        assert!(preview(&text, Shape::Other).starts_with(&text[..3000]), "{prefix}");
    }
    let one_other = lines(900, |n| format!("api-1 | step {n} done")) + "db-1 | stopped\n";
    assert_has(&preview(&one_other, FAILED), "\nstep 900 done\ndb-1 | stopped\n");
    // Dates in a listing, and names that differ, are content.
    let rows: [fn(usize) -> String; 2] =
        [|n| format!("2026-04-22 16:09:37 {n} a.txt"), |n| format!("api-{} | step {n}", n % 3)];
    for row in rows {
        let text = lines(900, row);
        assert!(preview(&text, Shape::Other).starts_with(&text[..3000]));
    }
}

#[test]
fn a_numbered_log_keeps_its_end() {
    let preview = preview(&(log_with("") + "600 passed in 3s\n"), file("tasks/b1.output", true));
    assert_has(&preview, "fails_on_300 ... ok | 600 passed in 3s\n[summa]");
}

#[test]
fn a_note_claims_no_more_than_is_stored() {
    let text = lines(2000, |n| format!("{n:09}"));
    let note = |shape, extent| {
        let request = Request { text: &text, secrets: &[], budget: BUDGET, shape, extent, lookup: TOOLS };
        Preview::plan(&request).unwrap().render(DocId(7)).lines().last().unwrap().to_owned()
    };
    let cut = note(file("a.csv", true), Extent::FirstLines { of: Some(3042) });
    assert!(cut.contains("-3042 of 3042 omitted") && cut.contains("Only lines 1-2000 are stored"), "{cut}");
    assert_has(
        &note(file("a.csv", false), Extent::FirstLines { of: Some(3042) }),
        "301-1900 and 2001-3042 of 3042",
    );
    assert_has(
        &note(file("a.csv", false), Extent::WholeFile { lines_per_read: 400 }),
        "limit=300 returns the first part",
    );
    assert_has(&note(FAILED, Extent::CutByHost), "which is lost; what it kept is stored");
}

#[test]
fn the_note_beside_a_hosts_cut_has_the_failures_that_it_cut() {
    let text = format!("error: early\n{}", log_with("test deep ... FAILED"));
    let request = Request {
        text: &text,
        secrets: &[],
        budget: 2000,
        shape: FAILED,
        extent: Extent::Whole,
        lookup: TOOLS,
    };
    let note = note_beside_cut(&request, 4000, DocId(7));
    assert!(
        note.contains("doc_id=7")
            && note.contains("line 302: test deep ... FAILED")
            && !note.contains("early"),
        "{note}"
    );
}

#[test]
fn maps_name_owners_sections_and_commits() {
    let body = lines(30, |n| format!("        total += part({n})"));
    let sections = |start: fn(usize) -> String| lines(20, |n| format!("{}\n{body}", start(n)));
    let python = sections(|n| format!("class Type{n}:\n    def convert(self):"));
    assert_has(&preview(&python, file("a.py", true)), "Type10 298, Type10.convert 299");
    let rust = sections(|n| format!("impl<T> Read for Pipe{n}<T> {{\n    fn read() {{"));
    assert_has(&preview(&rust, file("a.rs", true)), "Pipe10.read 299");
    assert_has(
        &preview(&sections(|n| format!("func (p *Pipe{n}) Read() {{")), file("a.go", true)),
        "Pipe10.Read 289",
    );
    let page = sections(|n| format!("Topic {n:02}\n^^^^^^^^\n\n    def example():"));
    assert_has(&preview(&page, Shape::Other), "headings, each with its line: Topic 05 141");
    let history =
        sections(|n| format!("commit {n:02}ab{}\nAuthor: A\n\n    Mend error: no {n}\n", "c".repeat(36)));
    let preview = preview(&history, Shape::Command { exit_code: Some(0) });
    assert!(
        preview.contains("10abccc Mend error: no 10 325") && !preview.contains("Failure lines"),
        "{preview}"
    );
}

#[test]
fn a_numbered_read_shows_no_line_out_of_place() {
    let text = lines(900, |n| {
        if n % 100 == 0 { format!("pub fn step_{n}() {{") } else { format!("    work({n}, 0, 0);") }
    });
    let preview = preview(&text, file("a.rs", true));
    let (head, rest) = preview.split_once(GAP).unwrap();
    assert!(text.starts_with(head) && head.len() >= 3000 && !rest.contains("work("));
    let first = head.lines().count() + 1;
    assert_has(rest, "step_200 200, step_300 300");
    assert_has(
        rest,
        &format!("lines {first}-900 of 900 omitted; Read with offset={first}, limit={} returns", 901 - first),
    );
}

#[test]
fn each_kind_of_text_gets_its_map() {
    let filler = lines(60, |n| format!("+some words {n}"));
    let sections = |start: fn(usize) -> String| lines(20, |n| format!("{}\n{filler}", start(n)));
    let diff =
        sections(|n| format!("diff --git a/f{n}.c b/f{n}.c\n--- a/f{n}.c\n+++ b/f{n}.c\n@@ -1 +1 @@\n-old"));
    assert_has(&preview(&diff, FAILED), "f10.c (+60 -1) 595");
    assert_has(&preview(&sections(|n| format!("## Part {n}")), Shape::Other), "Part 10 559");
    assert_has(&preview(&sections(|n| format!("static int f{n}(void) {{")), file("a.c", false)), "f10 559");
    let matches = lines(900, |n| format!("src/f{}.rs:{n}:error: here", n / 100));
    assert_has(&preview(&matches, Shape::Search), "src/f4.rs 100");
    let json =
        serde_json::json!({"total": 1, "items": vec![serde_json::json!({"id": 1, "tags": [1, 2]}); 900]});
    assert_has(&preview(&json.to_string(), Shape::Other), "{total, items: [900 × {id, tags: [2 items]}]}");
}

#[test]
fn a_secret_at_a_cut_stays_whole_and_recognisable() {
    let secret = "DB_PASSWORD=\"hunter2hunter2\"";
    for shift in 0..secret.len() + 12 {
        let dots = |count: usize| ". ".repeat(count / 2) + &" ".repeat(count % 2);
        let text = format!(
            "{}{secret} {}\nerror: {secret}\n{}{secret} {}",
            dots(3002 - shift),
            dots(4000),
            dots(4000),
            dots(965 + shift)
        );
        for text in [text.replace("error", "usual"), text] {
            let stored = Redactor::builtin().text(&preview(&text, Shape::Other)).into_owned();
            assert!(!stored.contains("\"h") && !stored.contains("2\""), "{stored}");
        }
    }
}

#[test]
fn offsets_count_in_the_stored_text() {
    let text = format!("DB_PASSWORD=hunter2\n{}", "x".repeat(9000));
    assert_has(&preview(&text, Shape::Other), &format!("offset {}.", 3000 + "[REDACTED:secret]".len() - 7));
}

#[test]
fn the_failure_line_is_the_cause() {
    let output =
        "FAILED a.py::b\nTraceback (most recent call last):\n  File \"a\"\n\x1b[31mKeyError\x1b[0m: 'x'\n";
    assert_eq!(failure_line(output).unwrap(), "KeyError: 'x'");
    assert_eq!(failure_line("ls: x: No such file or directory").unwrap(), "ls: x: No such file or directory");
    assert_eq!(failure_line("3 passed, 0 failed"), None);
}

fn tricky_text() -> impl Strategy<Value = String> {
    let pieces = "\n|\r|展🙂|\x1b[1m|\x1b|\x1b]|[summa]|[sum|ma]|error: x|  at y\n|E   z\n|fn a() {\n|## b\n|a.rs:1:\n|same\n|\
        [====>      ] 5%\n| API_KEY=abc123xyz |{|{\"level\":50,\"|\"}|\\|^[[|12:00:01 |#1 2.0 |##[error]|a.c(1|1) |\0|words and words ";
    let piece = prop::sample::select(pieces.split('|').chain([GAP]).collect::<Vec<_>>());
    let run =
        (piece, prop_oneof![4 => 1..3usize, 1 => 1..400usize]).prop_map(|(piece, times)| piece.repeat(times));
    prop::collection::vec(run, 0..40).prop_map(|runs| runs.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::with_cases(100) })]

    #[test]
    fn any_text_fits_any_budget_and_imitates_no_note(text in tricky_text(), budget in 0..5000usize) {
        failure_line(&text);
        for shape in [FAILED, Shape::Search, file("a.md", false), file("log", true)] {
            if let Some(preview) = within(budget, &text, shape) {
                prop_assert_eq!(preview.matches(TAG).count(), 1);
                prop_assert!(preview.lines().last().unwrap().starts_with(SHORTENED));
            }
        }
    }
}
