//! Finds the English words of failure and success in one line, in a single pass.

/// What a line's words say. Places count words from 0.
#[derive(Default)]
pub struct Words {
    /// `FAIL`, `FAILED` or `FAILURE`, in capitals.
    pub shouts_failure: bool,
    /// `PASSED`, `SKIPPED` and the like, in capitals.
    pub shouts_success: bool,
    /// The place of the first word that labels the line an error, as in `error:`, `[ERROR]` or `error TS2304`.
    pub error_label: Option<usize>,
    /// That label is in capitals or in brackets, as loggers write it.
    pub is_log_level: bool,
    /// The place of the first label such as `warning:`, `note:` or `INFO`.
    pub mild_label: Option<usize>,
    /// The place of a name such as `KeyError`, where a message or the line's end follows.
    pub exception: Option<usize>,
    /// A word that only a crash or a refusal brings, such as `panicked` or `CONFLICT`.
    pub crashes: bool,
    /// `failed`, `error` or the like, in a sentence.
    pub mentions_failure: bool,
    /// A word of the kind that diagnostics use, such as `cannot` or `undefined`.
    pub complains: bool,
    /// As in `3 failed` and `Errors: 2`.
    pub counts_failures: bool,
    /// As in `0 failed`, `no errors` and `12 passed`.
    pub counts_success: bool,
    /// As in `exit code 2`.
    pub exits_badly: bool,
    pub count: usize,
}

/// Words this far into a line say nothing about the line itself.
const MOST_WORDS: usize = 48;
const LONGEST_KEYWORD: usize = 16;

const IN_WORD: u8 = 1;
const CAPITAL: u8 = 2;

/// Which of the flags above each byte has. It is a table for speed, since every byte of a log is looked up.
static FLAGS: [u8; 256] = {
    let (mut table, mut byte) = ([0; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = match byte {
            b'A'..=b'Z' => IN_WORD | CAPITAL,
            b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-' | b'/' | b'.' | b'`' | b'\\' => IN_WORD,
            _ => 0,
        };
        byte += 1;
    }
    table
};

/// A path or an identifier counts as one word.
struct Word<'a> {
    text: &'a str,
    /// The rest of the line.
    after: &'a str,
    has_capital: bool,
}

fn split(line: &str) -> impl Iterator<Item = Word<'_>> {
    let flags = |byte: u8| FLAGS[usize::from(byte)];
    let (bytes, mut at) = (line.as_bytes(), 0);
    std::iter::from_fn(move || {
        while flags(*bytes.get(at)?) == 0
            || matches!(bytes[at], b'.' | b'-')
                && bytes.get(at + 1).is_none_or(|next| !next.is_ascii_alphabetic())
        {
            at += 1;
        }
        let (start, mut seen) = (at, 0);
        while at < bytes.len() && flags(bytes[at]) != 0 {
            seen |= flags(bytes[at]);
            at += 1;
        }
        let dots = bytes[start..at].iter().rev().take_while(|byte| **byte == b'.').count();
        let (text, after) = line[start..].split_at(at - dots - start);
        Some(Word { text, after, has_capital: seen & CAPITAL != 0 })
    })
}

fn lower_case<'a>(word: &str, buffer: &'a mut [u8; LONGEST_KEYWORD]) -> &'a [u8] {
    buffer.iter_mut().zip(word.bytes()).for_each(|(lower, byte)| *lower = byte.to_ascii_lowercase());
    &buffer[..word.len()]
}

fn number(word: &str) -> Option<u32> {
    word.parse().ok()
}

impl Words {
    pub fn of(line: &str) -> Self {
        let mut words = Self::default();
        let mut earlier = ["", ""];
        for Word { text: word, after, has_capital } in split(line).take(MOST_WORDS) {
            let before = &line[..line.len() - after.len() - word.len()];
            if has_capital {
                words.note_exception(word, after);
            }
            if word.len() <= LONGEST_KEYWORD && word.starts_with(|first: char| first.is_ascii_alphabetic()) {
                let mut buffer = [0; LONGEST_KEYWORD];
                let lower = if has_capital { lower_case(word, &mut buffer) } else { word.as_bytes() };
                words.note(word, lower, earlier, before, after);
            }
            earlier = [earlier[1], word];
            words.count += 1;
        }
        words
    }

    fn note_exception(&mut self, word: &str, after: &str) {
        let is_name = ["Error", "Exception", "Failure", "NotFound"]
            .iter()
            .any(|ending| word.len() > ending.len() && word.ends_with(ending));
        let has_message = after.starts_with(": ")
            || after.starts_with(" [")
            || after.starts_with(") ")
            || after.starts_with(" at ");
        if is_name && !word.contains(['_', '/']) && (has_message || after.is_empty() || after == ":") {
            self.exception.get_or_insert(self.count);
        }
    }

    fn note(&mut self, word: &str, lower: &[u8], earlier: [&str; 2], before: &str, after: &str) {
        let is_upper = || !word.bytes().any(|byte| byte.is_ascii_lowercase());
        let is_bracketed = || before.ends_with('[') && after.starts_with(']') || before.ends_with("level=");
        let is_label = || {
            let opens = before.is_empty()
                || before.ends_with(": ")
                || before.ends_with(" - ")
                || before.ends_with("  ");
            after.starts_with(':') && !after.starts_with("::")
                || is_bracketed()
                || is_upper() && !after.starts_with('=')
                || opens && (after.starts_with([' ', '[', '(', '!']) && !after.starts_with(" ="))
        };
        match lower {
            b"error" | b"errors" | b"fail" | b"failed" | b"failing" | b"failure" | b"failures"
            | b"problem" | b"problems" | b"offense" | b"offenses" | b"violations" | b"errored"
                if let Some(count) = stated_count(earlier, before, after) =>
            {
                self.counts_failures |= count > 0;
                self.counts_success |= count == 0;
            }
            b"passed" | b"passing" | b"pass" if stated_count(earlier, before, after).is_some() => {
                self.counts_success = true
            }
            b"fail" | b"failed" | b"failure" if is_upper() && !after.starts_with('=') => {
                self.shouts_failure = true
            }
            b"error" | b"err" | b"fatal" | b"critical" | b"panic" | b"severe"
                if is_label() && (word != "err" || is_bracketed()) =>
            {
                self.is_log_level |= self.error_label.is_none() && (is_upper() || is_bracketed());
                self.error_label.get_or_insert(self.count);
            }
            b"warning" | b"warn" | b"note" | b"info" | b"debug" | b"notice" | b"hint" | b"help"
            | b"trace"
                if is_label() || earlier[1] == "npm" =>
            {
                self.mild_label.get_or_insert(self.count);
            }
            b"passed" | b"pass" | b"skipped" | b"skip" | b"xfail" | b"xpass" | b"ok" | b"success"
            | b"successful" => {
                self.shouts_success |= is_upper();
            }
            b"panicked" | b"segmentation" | b"segfault" | b"sigsegv" | b"sigabrt" | b"crashloopbackoff"
            | b"oomkilled" | b"imagepullbackoff" | b"errimagepull" | b"addresssanitizer"
            | b"threadsanitizer" | b"leaksanitizer" => self.crashes = true,
            b"conflict" if is_upper() => self.crashes = true,
            b"dumped" if earlier[1] == "core" => self.crashes = true,
            b"reference" | b"symbol" if earlier[1] == "undefined" => self.crashes = true,
            b"failed" if earlier[1].eq_ignore_ascii_case("assertion") => self.crashes = true,
            b"code" | b"status" | b"with"
                if matches!(
                    earlier,
                    [_, "exit" | "Exit" | "exited"] | ["exited" | "exiting" | "failed", "with"]
                ) =>
            {
                self.exits_badly |=
                    split(after).next().and_then(|code| number(code.text)).is_some_and(|code| code != 0);
            }
            b"error" | b"errors" | b"fail" | b"failed" | b"failing" | b"failure" | b"failures" | b"fatal"
            | b"exception" | b"aborted" | b"aborting" | b"killed" | b"denied" | b"refused" | b"rejected"
            | b"unhandled" | b"uncaught" | b"unable" | b"crashed" | b"timed" | b"deadlock" => {
                self.mentions_failure = true
            }
            b"found" if earlier[1] == "not" => self.mentions_failure = true,
            b"such" if earlier[1].eq_ignore_ascii_case("no") => self.mentions_failure = true,
            b"cannot" | b"can" | b"couldn" | b"doesn" | b"isn" | b"not" | b"no" | b"never" | b"undefined"
            | b"undeclared" | b"unresolved" | b"unknown" | b"unused" | b"unexpected" | b"unreachable"
            | b"unsupported" | b"missing" | b"invalid" | b"illegal" | b"incorrect" | b"incompatible"
            | b"mismatch" | b"mismatched" | b"wrong" | b"expected" | b"expects" | b"want" | b"must"
            | b"should" | b"too" | b"duplicate" | b"redeclared" | b"but" => {
                self.complains = true;
            }
            _ => {}
        }
    }
}

/// The number that goes with a word such as `failed`: `3 failed`, `3 tests failed`, `no errors`, `Failures: 3`.
fn stated_count(earlier: [&str; 2], before: &str, after: &str) -> Option<u32> {
    let following = after
        .strip_prefix([':', '=', '\t'])
        .or(after.strip_prefix(' ').filter(|_| matches!(before, "# " | "ℹ ")));
    let following = following.and_then(|rest| {
        let rest = rest.trim_start();
        let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        number(digits).filter(|_| {
            rest.is_empty() || rest.starts_with([',', ';', ')']) || rest.starts_with("  ") || digits == "0"
        })
    });
    // Only a number that is a whole word counts, which rules out those in a time or in `a.c:3:5: error`.
    let stands_before = |words: usize| {
        let word = before.strip_suffix(' ')?.rsplit([' ', '(', '\t']).nth(words)?;
        number(word).or(["no", "without"].iter().any(|none| word.eq_ignore_ascii_case(none)).then_some(0))
    };
    let is_counted_noun = matches!(
        earlier[1],
        "test" | "tests" | "specs" | "checks" | "files" | "suites" | "syntax" | "examples"
    );
    let is_label = after.starts_with(": ") && after.len() > 2 || after.starts_with('[');
    following.or_else(|| {
        stands_before(0).or_else(|| stands_before(1).filter(|_| is_counted_noun)).filter(|_| !is_label)
    })
}
