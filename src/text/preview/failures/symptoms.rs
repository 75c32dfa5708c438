//! Judges what one line of a log is, from its form and its words.

use super::words::Words;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symptom {
    /// Something passed or was skipped.
    Success,
    /// A warning or a note.
    Warning,
    /// A ruler, a frame of a language's runtime, or another line that explains nothing.
    Filler,
    /// A stack frame in an installed package, which may yet be the one under test.
    LibraryFrame,
    Plain,
    /// A stack frame in the program's own code, or another line that only gives a place.
    Place,
    /// `1) name` or `___ name ___`, which in a failed run opens the report on one test.
    Heading,
    /// A word such as "failed" in a sentence.
    Mention,
    /// `file:line: message`, where the message does not say that anything is wrong.
    Remark,
    /// A line logged at the level of an error, which a program may well survive.
    Logged,
    /// A tool saying that something before it failed, or how many things did.
    Verdict,
    /// The name of a test that failed.
    FailedTest,
    /// An exception, which a test that passes may print as well.
    Exception,
    /// A diagnostic or a crash.
    Cause,
}

const SUCCESS_MARKS: [&str; 14] = [
    "PASS ",
    "PASS:",
    "--- PASS",
    "=== CONT",
    "=== PAUSE",
    "ok ",
    "ok\t",
    "✓",
    "✔",
    "√",
    "✅",
    "=== RUN",
    "# Subtest",
    "(pass)",
];
const FAILURE_MARKS: [&str; 9] = ["not ok ", "✕", "✖", "✗", "✘", "×", "❌", "⨯", "(fail)"];
/// How build tools and CI runners say that a step failed.
const VERDICTS: [&str; 9] = [
    "npm ERR!",
    "npm error",
    "ninja: build stopped",
    "error: could not compile",
    "error: test failed",
    "error: aborting",
    "collect2: ",
    "FAIL\t",
    "BUILD FAIL",
];
/// How a CI runner opens a step.
pub const STEP: &str = "##[group]Run ";
/// How a CI runner marks the error that ends a step.
pub const ANNOTATION: &str = "##[error]";

/// Classifies a line whose colour codes and prefix have been removed.
pub fn of(line: &str) -> Symptom {
    let is_indented = line.starts_with([' ', '\t']);
    let bare = bare(line);
    if let Some(annotated) = bare.strip_prefix(ANNOTATION) {
        return match of(annotated.trim_start_matches(ANNOTATION)) {
            symptom @ (Symptom::Verdict | Symptom::FailedTest) => symptom,
            _ => Symptom::Cause,
        };
    }
    if starts(bare, &SUCCESS_MARKS) || bare.ends_with(" ok") || bare.ends_with("... ignored") {
        return Symptom::Success;
    }
    if let Some(symptom) = by_status(bare).or_else(|| by_form(bare)) {
        return symptom;
    }
    let words = Words::of(bare);
    match words.count {
        0 => Symptom::Filler,
        _ => by_words(bare, &words, is_indented),
    }
}

/// Without indentation, and without the frame that some tools draw around a report.
pub fn bare(line: &str) -> &str {
    line.trim_start_matches([' ', '\t', '│', '┃', '╷', '╵']).trim_end()
}

pub fn starts(line: &str, prefixes: &[&str]) -> bool {
    let first = line.as_bytes().first();
    prefixes.iter().any(|prefix| prefix.as_bytes().first() == first && line.starts_with(prefix))
}

fn has(line: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| line.contains(part))
}

/// Classifies a line that gives a check's name and its status. Only the status counts, whatever the name says.
fn by_status(line: &str) -> Option<Symptom> {
    // Searching for one byte is quick, and rules out most lines.
    let has_byte = |byte| memchr::memchr(byte, line.as_bytes()).is_some();
    if line.ends_with(" PASSED") || has_byte(b']') && line.contains("] PASSED ") {
        return Some(Symptom::Success);
    }
    // The status may come first, with the time taken in brackets: `Failed Sums [12 ms]`.
    let is_timed = || line.contains("s]") && line.contains(" [");
    match line.split_once(' ') {
        Some(("Passed" | "Skipped", _)) if is_timed() => return Some(Symptom::Success),
        Some(("Failed" | "TIMEOUT", _)) if is_timed() => return Some(Symptom::FailedTest),
        _ => {}
    }
    // Searching from the end is slow, and few lines have the dots at all.
    let (_, after_dots) = (has_byte(b'.') && line.contains("...")).then(|| line.rsplit_once("..."))??;
    // A remark in brackets may stand before the status, and a time after it.
    let status = after_dots.trim_start_matches([' ', '*', '[']);
    let status =
        status.strip_prefix('(').and_then(|rest| rest.split_once(')')).map_or(status, |(_, rest)| rest);
    let (word, rest) = status.split_once([' ', ']']).unwrap_or((status, ""));
    let symptom = match word {
        "Failed" | "failed" | "Error" | "error" | "Timeout" => Symptom::FailedTest,
        "Passed" | "passed" | "Skipped" | "skipped" => Symptom::Success,
        _ => return None,
    };
    let is_last = !rest.trim_start().starts_with(char::is_alphabetic);
    is_last.then_some(symptom)
}

/// The lines whose start or end tells what they are, whatever words they hold.
fn by_form(line: &str) -> Option<Symptom> {
    const LIBRARIES: [&str; 6] =
        ["node_modules", "/.cargo/", "site-packages", "/lib/python", "/gems/", "/go/pkg/"];
    const RUNTIMES: [&str; 10] = [
        "node:",
        "/rustc/",
        " java.",
        " jdk.",
        "org.junit",
        "core::",
        "std::",
        "rust_begin_unwind",
        "<anonymous>)",
        "(index ",
    ];
    const FILLERS: [&str; 9] = [
        "duration_ms:",
        "failureType:",
        "stack:",
        "stack backtrace:",
        "note: run with",
        "goroutine ",
        "##[endgroup]",
        "Traceback (most",
        "type: 'test'",
    ];
    let after_number = line.trim_start_matches(|part: char| part.is_ascii_digit());
    let is_numbered = after_number.len() < line.len();
    let is_frame = starts(line, &["at ", "File \"", "❯ ", "from /"]) && !line.contains("failed")
        || is_numbered && after_number.starts_with(": ") && line.contains("::") && !line.contains("rror");
    let quoted = line.trim_start_matches(|part: char| part.is_ascii_digit() || part == ' ' || part == '>');
    if is_frame {
        Some(match () {
            _ if has(line, &RUNTIMES) => Symptom::Filler,
            _ if has(line, &LIBRARIES) => Symptom::LibraryFrame,
            _ => Symptom::Place,
        })
    } else if starts(line, &["--> ", "┌─ ", "╭─["]) {
        Some(Symptom::Place)
    } else if starts(line, &FILLERS) {
        Some(Symptom::Filler)
    } else if quoted.starts_with(['|', '│']) && quoted.len() < line.len()
        || line.starts_with('|') && !line.ends_with('|')
    {
        // A compiler's quotation of the source.
        Some(if quoted.contains(char::is_alphabetic) { Symptom::Plain } else { Symptom::Filler })
    } else if starts(
        line,
        &[
            "// ",
            "///",
            "//!",
            "/*",
            "+ ",
            "$ ",
            "Compiling ",
            "Checking ",
            "Download",
            "[command]",
            "##[group]",
        ],
    ) && !line.ends_with("FAILED")
    {
        Some(Symptom::Plain)
    } else if starts(line, &["E   ", "E: ", "e: ", "Caused by:", "::error"]) {
        Some(if line[1..].contains(char::is_alphanumeric) { Symptom::Cause } else { Symptom::Filler })
    } else if line.starts_with("_ ") && line.ends_with(" _")
        || line.starts_with("__") && line.ends_with("__") && line.contains(' ')
    {
        let name = line.trim_matches(['_', ' ']);
        Some(match name {
            "" => Symptom::Filler,
            _ if starts(name, &["test", "Test", "ERROR "]) => Symptom::FailedTest,
            _ => Symptom::Heading,
        })
    } else if is_numbered && after_number.starts_with(") ") {
        Some(Symptom::Heading)
    } else if line.starts_with("not ok ") && has(line, &["# TODO", "# SKIP"]) {
        Some(Symptom::Success)
    } else {
        (line.starts_with("● ") && line != "● Console" && !line.contains(".service"))
            .then_some(Symptom::FailedTest)
    }
}

fn by_words(line: &str, words: &Words, is_indented: bool) -> Symptom {
    let message = after_place(line);
    let error_label = words.error_label.filter(|&place| words.mild_label.is_none_or(|mild| place < mild));
    let is_mild =
        words.mild_label.is_some_and(|place| place < 8) && error_label.is_none() || line.starts_with("w: ");
    let is_marked = starts(line, &FAILURE_MARKS);
    if words.shouts_success
        && !(words.shouts_failure
            || words.counts_failures
            || is_marked
            || error_label.is_some()
            || message.is_some())
    {
        Symptom::Success
    } else if starts(line, &VERDICTS) || line.starts_with("make") && line.contains(": *** ") {
        Symptom::Verdict
    } else if is_marked && !words.counts_failures {
        Symptom::FailedTest
    } else if is_code(line) && (is_indented || error_label.is_none_or(|place| place > 1)) && message.is_none()
    {
        Symptom::Plain
    } else if words.counts_failures && message.is_none() && words.exception.is_none() {
        Symptom::Verdict
    } else if words.shouts_failure && !words.counts_success {
        if words.count <= 1 || line.contains("BUILD FAIL") { Symptom::Verdict } else { Symptom::FailedTest }
    } else if is_mild {
        Symptom::Warning
    } else if words.crashes || is_unready_pod(line) || is_from_checker(line) && words.complains {
        Symptom::Cause
    } else if let Some(message) = message {
        let is_wrong =
            error_label.is_some() || words.complains || words.mentions_failure || words.exception.is_some();
        match message {
            _ if is_wrong && !message.starts_with("in ") || starts_with_rule(message) => Symptom::Cause,
            _ if message.is_empty() || message.starts_with("in ") => Symptom::Place,
            _ => Symptom::Remark,
        }
    } else if words.exits_badly {
        Symptom::Verdict
    } else if words.is_log_level && error_label.is_some_and(|place| place < 10) {
        // `ERROR tests/test_a.py::test_b` names a test that could not run.
        let names_test = line.ends_with("... ERROR")
            || line.split(' ').take(5).any(|word| word.contains(".py::") || word.ends_with(".py"));
        if names_test { Symptom::FailedTest } else { Symptom::Logged }
    } else if words
        .exception
        .is_some_and(|place| place < 4 && (line.contains(':') || !is_indented && place == 0))
        || starts(line, &["Error: ", "Exception in "])
    {
        Symptom::Exception
    } else if error_label.is_some_and(|place| place < 3)
        && words.count > 1 + usize::from(is_indented)
        && is_diagnostic(line)
        || words.mentions_failure && is_system_error(line)
    {
        Symptom::Cause
    } else if words.exception.is_some() && line.contains(": ")
        || error_label.is_some() && has(line, &["rror: ", "atal: "])
    {
        Symptom::Logged
    } else if words.mentions_failure || error_label.is_some() {
        Symptom::Mention
    } else if words.counts_success {
        Symptom::Success
    } else {
        Symptom::Plain
    }
}

/// The message of a line that starts with a place in a file, in any of the usual spellings: `a.c:3:5: …`,
/// `a.ts(3,5): …`, `A.java:[3,5] …` or, under the file's name, `3:5  …`. A level may stand before it.
pub fn after_place(line: &str) -> Option<&str> {
    // Every spelling has one of these, and most lines have neither.
    memchr::memchr2(b':', b'(', line.as_bytes())?;
    let is_position = |byte: &u8| byte.is_ascii_digit() || b":,[]()-".contains(byte);
    let mut words = line.splitn(3, ' ');
    let first = words.next()?;
    if let Some((row, column)) = first.split_once(':')
        && row.parse::<u32>().is_ok()
        && column.parse::<u32>().is_ok()
    {
        return line[first.len()..].strip_prefix("  ").map(str::trim_start);
    }
    let is_level = first.ends_with([']', ':']) && first.len() <= 10;
    let mut starts =
        [Some((0, first)), words.next().filter(|_| is_level).map(|word| (first.len() + 1, word))]
            .into_iter()
            .flatten();
    starts.find_map(|(start, word)| {
        let bytes = word.as_bytes();
        let end = (1..bytes.len().saturating_sub(1)).find(|&at| {
            matches!(bytes[at], b':' | b'(')
                && matches!(bytes[at + 1..], [b'0'..=b'9', ..] | [b'[', b'0'..=b'9', ..])
        })?;
        let (_, ending) = word[..end].rsplit_once('.').filter(|_| !word.starts_with("http"))?;
        let is_file =
            (1..=6).contains(&ending.len()) && ending.bytes().all(|byte| byte.is_ascii_alphabetic());
        let after = end + bytes[end..].iter().take_while(|byte| is_position(byte)).count();
        let is_call = bytes[end] == b'(' && bytes[after - 1] != b':';
        (is_file && !is_call).then(|| line[start + after..].trim_start())
    })
}

/// A linter's rule, such as `F401` or `SC2086`.
fn starts_with_rule(message: &str) -> bool {
    let word = message.split([' ', ':', '/']).next().unwrap_or_default();
    let digits = word.trim_start_matches(|part: char| part.is_ascii_uppercase());
    digits.len() < word.len() && (3..=5).contains(&digits.len()) && digits.parse::<u32>().is_ok()
}

/// Whether the line's error label is written as tools write it, as in `error:`, rather than opening a sentence.
fn is_diagnostic(line: &str) -> bool {
    starts(line, &["error", "fatal", "panic"])
        || has(line, &["rror:", "rror[", "atal:", ": error ", "  error  "])
}

/// As in `sh: 1: taxcalc: not found`: a program, a colon, and the system's reason.
fn is_system_error(line: &str) -> bool {
    const REASONS: [&str; 5] =
        ["not found", "No such file or directory", "Permission denied", "Connection refused", "Killed"];
    line.rsplit_once(": ").is_some_and(|(_, reason)| {
        REASONS.iter().any(|known| reason.ends_with(known) && reason.len() <= known.len() + 8)
    })
}

/// TeX puts `!` before a complaint, and memory checkers a process's number, as in `==41==`.
fn is_from_checker(line: &str) -> bool {
    let process = line.strip_prefix("==").and_then(|rest| rest.split_once("== "));
    line.starts_with("! ")
        || process.is_some_and(|(id, rest)| id.parse::<u32>().is_ok() && rest.starts_with("Invalid "))
}

/// A row such as `cart-7d9f   0/1   Error`.
fn is_unready_pod(line: &str) -> bool {
    let mut columns =
        line.split_ascii_whitespace().take(5).skip_while(|column| !column.starts_with("0/")).skip(1);
    line.contains("0/")
        && columns
            .next()
            .is_some_and(|state| state.contains("Err") || state.ends_with("BackOff") || state == "Evicted")
}

fn is_code(line: &str) -> bool {
    const OPENINGS: [&str; 16] = [
        "var ", "let ", "const ", "raise ", "except ", "return ", "throw ", "if ", "def ", "class ",
        "import ", "from ", "fn ", "pub ", "echo ", "\"",
    ];
    line.ends_with([',', ';', '{', '(', '[', '\\']) && !has(line, &["Error: ", "Exception: "])
        || line.ends_with(')')
            && line.split_once('"').is_some_and(|(call, _)| {
                call.contains('(')
                    && !call.contains(": ")
                    && !call.contains("ERROR")
                    && !call.contains("FAIL")
            })
        || starts(line, &OPENINGS)
}
