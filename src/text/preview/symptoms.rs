//! Judges whether one line of a log reports a failure.

use crate::text::redact::literals::Literals;

/// Every line with a symptom has one of these, in some letter case.
#[rustfmt::skip]
pub static LITERALS: Literals<28> = Literals::new([
    "error", "err!", "fail", "fatal", "panic", "exception", "traceback", "not ok", "assert", "segmentation fault",
    "abort", "undefined", "denied", "not found", "no such file", "timed out", "killed", "critical", "core dumped",
    "__ test", "\ne   ", "✕", "✖", "✗", "✘", "× ", "●", "❌",
]);

/// The literal at `at` is no part of a name such as `reports_error`.
pub fn is_word(text: &[u8], at: usize) -> bool {
    let after = text[at..].iter().take(16).find(|byte| !byte.is_ascii_alphabetic());
    !text[at].is_ascii_lowercase() || !text[..at].ends_with(b"_") && after != Some(&b'_')
}

/// The text starts with a literal as only a failure spells it.
pub fn is_plain(text: &[u8]) -> bool {
    let plain = ["FAIL", "FATAL", "error:", "error[", "Error:", "fatal", "panicked", "Traceback", "not ok"];
    plain.iter().any(|word| text.starts_with(word.as_bytes()))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symptom {
    /// A word such as "failed" in a sentence.
    Mention,
    /// A line logged at the level of an error, which a program may well survive.
    Logged,
    /// A tool saying that something before it failed.
    Verdict,
    /// The name of a test that failed.
    FailedTest,
    /// A diagnostic, a panic or an exception.
    Cause,
}

/// The line is without colour codes.
pub fn of(line: &str) -> Option<Symptom> {
    let line = super::noise::unnumbered(line);
    let bare = without_stamp(line.trim());
    let is_indented = line.starts_with([' ', '\t']);
    if is_harmless(bare) {
        None
    } else if is_verdict(bare) {
        Some(Symptom::Verdict)
    } else if is_failed_test(bare) {
        Some(Symptom::FailedTest)
    } else if is_cause(bare, is_indented) {
        Some(Symptom::Cause)
    } else if !is_indented
        && has_level(bare.split(['"', '\'', '(']).next().unwrap_or(bare))
        && !bare.contains(" = ")
    {
        Some(Symptom::Logged)
    } else if is_code(bare) || bare.ends_with(" ok") {
        None
    } else if is_logged(bare) {
        Some(Symptom::Logged)
    } else {
        is_mention(bare).then_some(Symptom::Mention)
    }
}

/// Past what a CI runner or a container tool puts before each line.
pub fn without_stamp(line: &str) -> &str {
    let is_time = |word: &str| word.len() >= 20 && word.ends_with('Z') && word.as_bytes()[10] == b'T';
    match line.split_once("Z ") {
        Some((before, rest)) if before.len() < 200 => {
            let start = before.rfind(['\t', ' ']).map_or(0, |blank| blank + 1);
            if is_time(&line[start..=before.len()]) { rest.trim_start() } else { line }
        }
        _ if line.starts_with('#') => match line[1..].splitn(3, ' ').collect::<Vec<_>>()[..] {
            [step, time, rest] if step.parse::<u32>().is_ok() && time.parse::<f32>().is_ok() => {
                rest.trim_start()
            }
            _ => line,
        },
        _ => line,
    }
}

pub fn starts(line: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| line.starts_with(prefix))
}

pub fn has(line: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| line.contains(part))
}

/// Words, where a path or an identifier counts as one.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split(|part: char| !part.is_alphanumeric() && !"_-/.`".contains(part));
    words.map(|word| word.trim_matches('.')).filter(|word| !word.is_empty())
}

/// A pass, a warning, or a tool's quotation of source code.
fn is_harmless(line: &str) -> bool {
    let is_quotation =
        line.trim_start_matches(|part: char| part.is_ascii_digit() || " >".contains(part)).starts_with('|');
    let is_changed_line = line.starts_with(['+', '-']) && !has(line, &["FAIL", "ERROR"]);
    is_quotation
        || is_changed_line
        || starts(
            line,
            &[
                "ok ",
                "✓",
                "✔",
                "√",
                "PASS",
                "=== RUN",
                "warning",
                "npm warn",
                "npm WARN",
                "note:",
                "= ",
                "# Subtest",
            ],
        )
        || starts(line, &["//", "/*", "* ", "Compiling ", "Checking ", "Download"])
        || line.ends_with("... ok")
        || has(
            line,
            &[" PASSED", " XFAIL", " SKIPPED", " ... ignored", ": warning: ", ": note: ", "test result: ok"],
        )
}

fn is_verdict(line: &str) -> bool {
    starts(
        line,
        &[
            "npm ERR!",
            "npm error",
            "make: ***",
            "make[",
            "ninja: build stopped",
            "test result: FAILED",
            "BUILD FAIL",
        ],
    ) && (!line.starts_with("make[") || line.contains("***"))
        || starts(
            line,
            &[
                "error: could not compile",
                "error: test failed",
                "error: aborting",
                "collect2: ",
                "FAILED (",
                "✖ failing tests",
            ],
        )
        || starts(line, &["##[error]Process completed", "FAIL\t"])
        || line == "FAIL"
}

fn is_failed_test(line: &str) -> bool {
    starts(
        line,
        &[
            "not ok ",
            "--- FAIL",
            "FAIL ",
            "FAIL: ",
            "✕ ",
            "✖ ",
            "✗ ",
            "✘ ",
            "× ",
            "(fail) ",
            "[FAIL]",
            "Failure: ",
        ],
    ) && !line.contains("# TODO")
        || line.strip_suffix(" failing").is_some_and(|count| count.parse::<u32>().is_ok())
        || line.starts_with("● ") && line != "● Console" && !line.contains(".service")
        || line.starts_with("__") && line.ends_with("__") && has(line, &["_ test", "_ Test", "_ ERROR "])
        || line.contains("::") && words(line).any(|word| word == "ERROR") && line.contains(".py")
        || has(line, &["... FAIL", "... ERROR", "<<< FAILURE", "<<< ERROR", "***Failed"])
        || !is_code(line) && words(line).any(|word| word == "FAILED")
}

fn is_cause(line: &str, is_indented: bool) -> bool {
    const OPENINGS: [&str; 11] = [
        "error:",
        "error[",
        "error TS",
        "fatal:",
        "fatal error",
        "panic:",
        "E   ",
        "Traceback (most",
        "Exception in thread",
        "Caused by:",
        "##[error]",
    ];
    const PARTS: [&str; 14] = [
        ": error:",
        ": error ",
        " - error",
        ": fatal error",
        "panicked at",
        "undefined reference to",
        "undefined symbol",
        ": undefined: ",
        "Segmentation fault",
        "(core dumped)",
        "Sanitizer: ",
        ": command not found",
        "assertion failed",
        ": Assertion ",
    ];
    // In `error: Error,` it is a field.
    let is_field = is_indented && (is_code(line) || line.starts_with("error: ") && !line[7..].contains(' '));
    let first = line.trim_start_matches("Uncaught ").split([' ', ':']).next().unwrap_or_default();
    let is_exception = (first.ends_with("Error") || first.ends_with("Exception"))
        && first.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._$".contains(&byte))
        && (first.contains(char::is_uppercase) && has(line, &["Error: ", "Exception: ", "Error ["])
            || line == first && !is_indented);
    // As a linter lists them: `12:5  error  …`.
    let is_listed = line.starts_with(|first: char| first.is_ascii_digit()) && line.contains("  error  ");
    !is_field
        && (starts(line, &OPENINGS)
            || is_exception
            || is_listed
            || has(line, &PARTS) && !line.ends_with([',', ';', '{']))
}

fn is_code(line: &str) -> bool {
    line.ends_with([',', ';', '{', '(', '['])
        || line.ends_with(')') && has(line, &["(\"", "('"]) && !has(line, &["Error: ", "ERROR ", "FAILED "])
        || line.contains("\\n") && has(line, &["\\t", "{\\n"]) && !line.contains("\"level\"")
        || starts(line, &["var ", "let ", "const "])
        || starts(
            line,
            &[
                "raise ", "except ", "return ", "throw ", "if ", "def ", "class ", "import ", "from ", "fn ",
                "pub ", "# ",
            ],
        )
}

fn has_level(line: &str) -> bool {
    words(line)
        .take(10)
        .any(|word| matches!(word, "ERROR" | "FATAL" | "CRITICAL" | "PANIC" | "FAIL" | "FAILURE"))
}

fn is_logged(line: &str) -> bool {
    has_level(line)
        || has(
            line,
            &[
                "level=error",
                "level=fatal",
                "[error]",
                "\"level\":\"error\"",
                "\"level\": \"error\"",
                "\"level\":\"fatal\"",
            ],
        )
        || has(line, &[" error: ", " Error: ", " fatal: ", "Exception: ", "❌"])
}

fn is_mention(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    let mut before = "";
    let mut words = words(&line).peekable();
    while let Some(word) = words.next() {
        let is_none = matches!(before, "0" | "no" | "without") || words.peek() == Some(&"0");
        if !is_none
            && matches!(word, "error" | "failed" | "failure" | "fatal" | "exception" | "aborted" | "killed")
        {
            return true;
        }
        before = word;
    }
    has(&line, &["permission denied", "not found", "no such file", "timed out"])
}
