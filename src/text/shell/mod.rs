//! Recognises what a shell command line is for.

mod words;

use super::chars::is_among;
pub use words::{Command, Joint, pipelines};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Purpose {
    /// It prints a chosen range (`sed -n`, `head`, `tail`, also at the end of a pipe).
    pub ranged: bool,
    /// The files that it prints, whole or in part, as written.
    pub printed_files: Vec<String>,
    /// The summa subcommand that it runs, such as `search` or `run`, if nothing else prints beside it.
    pub summa_command: Option<String>,
    /// It is a search that prints matches by file (`grep`, `rg`).
    pub search: bool,
    /// It prints nothing but `printed_files` and the output of `git diff` or `git show`.
    pub only_files_and_diffs: bool,
}

const MOST_NESTED_SHELLS: usize = 4;
const SHELLS: &str = "sh bash zsh dash ksh fish pwsh powershell";
/// Words after which the real command follows.
const WRAPPERS: &str = "env sudo time timeout nice nohup command exec stdbuf xargs { ! if then else do while";
/// Commands whose output says nothing of what the line is for.
const INCIDENTAL: &str = "cd pushd popd pwd echo printf export set source . true : sleep wc for done fi }";
const PRINTERS: &str = "cat nl bat batcat less more type get-content gc";
const SEARCHERS: &str = "grep egrep fgrep zgrep rg ag ack select-string";

pub fn purpose(command: &str) -> Purpose {
    let parts = purposes(command, 0);
    let all = |holds: fn(&Purpose) -> bool| !parts.is_empty() && parts.iter().all(holds);
    Purpose {
        // A range of a file was asked for even where something else is printed beside it.
        ranged: all(|part| part.ranged)
            || parts.iter().any(|part| part.ranged && !part.printed_files.is_empty()),
        search: all(|part| part.search),
        only_files_and_diffs: all(|part| part.only_files_and_diffs),
        summa_command: (parts.iter().find_map(|part| part.summa_command.clone()))
            .filter(|_| all(|part| part.summa_command.is_some())),
        printed_files: parts.into_iter().flat_map(|part| part.printed_files).collect(),
    }
}

/// The purpose of each pipeline that prints something.
fn purposes(line: &str, depth: usize) -> Vec<Purpose> {
    let mut parts = Vec::new();
    for pipeline in pipelines(line) {
        let mut flow: Vec<Purpose> = Vec::new();
        for command in &pipeline {
            let Some((program, arguments)) = program_and_arguments(&command.words) else { continue };
            match script(&program, arguments).filter(|_| depth < MOST_NESTED_SHELLS) {
                Some(script) => flow = purposes(script, depth + 1),
                None if pipeline.len() == 1 && is_among(&program, INCIDENTAL) => {}
                None => {
                    if flow.is_empty() {
                        flow.push(Purpose::default());
                    }
                    flow.iter_mut().for_each(|part| part.pipe_through(&program, arguments, command));
                }
            }
        }
        if pipeline.last().is_none_or(|last| last.output.is_none()) {
            parts.append(&mut flow);
        }
    }
    parts
}

impl Purpose {
    fn pipe_through(&mut self, program: &str, arguments: &[String], command: &Command) {
        let has = |wanted: fn(&str) -> bool| arguments.iter().any(|argument| wanted(argument));
        let (ranged, files) = match program {
            "head" | "tail" => (true, operands(arguments, "-n -c --lines --bytes")),
            "sed" if has(|flag| has_short_flag(flag, 'n') || flag == "--quiet" || flag == "--silent") => {
                let scripts = usize::from(!has(|flag| flag == "-e"));
                (true, operands(arguments, "-e").into_iter().skip(scripts).collect())
            }
            "awk" | "gawk" if has(compares_line_number) => {
                (true, operands(arguments, "-F -v").into_iter().skip(1).collect())
            }
            _ if is_among(program, PRINTERS) => {
                const RANGES: &str = "-r --line-range -totalcount -head -tail";
                (has(|flag| is_among(&flag.to_lowercase(), RANGES)), operands(arguments, RANGES))
            }
            "select-object" => (true, Vec::new()),
            "tee" | "sort" | "uniq" | "cut" => return,
            _ => {
                let first = operands(arguments, "-C -c --project").into_iter().next();
                let is_git = |commands| {
                    program == "git" && first.as_ref().is_some_and(|first| is_among(first, commands))
                };
                let (search, only_files_and_diffs) =
                    (is_among(program, SEARCHERS) || is_git("grep"), is_git("diff show"));
                let summa_command = if program == "summa" { first } else { self.summa_command.take() };
                *self = Self { search, only_files_and_diffs, summa_command, ..Self::default() };
                return;
            }
        };
        self.ranged |= ranged;
        self.printed_files.extend(files.into_iter().chain(command.input.clone()));
        self.only_files_and_diffs |= !self.printed_files.is_empty();
    }
}

/// The program's plain name, past assignments and wrappers, and what follows it.
pub fn program_and_arguments(words: &[String]) -> Option<(String, &[String])> {
    let mut is_value = false;
    words.iter().enumerate().find_map(|(index, word)| {
        let name = file_name(word).to_lowercase();
        let precedes = is_value
            || word.contains('=')
            || word.starts_with('-')
            || word.trim_end_matches(['s', 'm', 'h']).parse::<f32>().is_ok()
            || is_among(&name, WRAPPERS);
        is_value = is_among(word, "-u -s -C -I");
        (!precedes).then(|| (name.trim_end_matches(".exe").to_owned(), &words[index + 1..]))
    })
}

pub fn is_shell(program: &str) -> bool {
    is_among(program, SHELLS)
}

/// The script that a shell is given with `-c`.
pub fn script<'a>(program: &str, arguments: &'a [String]) -> Option<&'a str> {
    let flag = arguments
        .iter()
        .position(|flag| has_short_flag(flag, 'c') || flag.eq_ignore_ascii_case("-command"))?;
    arguments.get(flag + 1).filter(|_| is_shell(program)).map(String::as_str)
}

/// The arguments that are neither flags nor the values of the flags in `valued`.
pub fn operands(arguments: &[String], valued: &str) -> Vec<String> {
    let is_value = |index: usize| {
        index > 0 && valued.split(' ').any(|flag| flag.eq_ignore_ascii_case(&arguments[index - 1]))
    };
    let plain =
        arguments.iter().enumerate().filter(|(index, word)| !word.starts_with('-') && !is_value(*index));
    plain.map(|(_, word)| word.clone()).collect()
}

fn compares_line_number(script: &str) -> bool {
    script.split("NR").skip(1).any(|after| after.trim_start().starts_with(['<', '>', '=']))
}

fn has_short_flag(word: &str, flag: char) -> bool {
    word.strip_prefix('-')
        .is_some_and(|flags| flags.len() <= 4 && !flags.starts_with('-') && flags.contains(flag))
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_seen_through_wrappers() {
        for line in [
            "sed -n '1,200p' a.rs",
            "cd x && LC_ALL=C /usr/bin/head -n 300 a.rs",
            "/bin/bash -lc \"nl -ba a.rs | sed -n '1,9p'\"",
            "git status; timeout 5s tail -50 < a.rs 2>/dev/null",
            "awk 'NR>=10 && NR<=90' a.rs",
            "(cd x; head -99 a.rs) | cat -n",
        ] {
            let Purpose { ranged, printed_files, .. } = purpose(line);
            assert!(ranged && printed_files == ["a.rs"], "{line}");
        }
        assert!(purpose("cargo test 2>&1 |\n tail -n 400").ranged);
    }

    #[test]
    fn a_mention_is_no_purpose() {
        for line in [
            "",
            "echo 'x | head -5'",
            "make # | head",
            "head -1 list | xargs make",
            "make; echo done | tail -1",
            "sed 's/a/b/' a.rs",
            "cat AGENTS.md > copy; make",
            "python3 - <<'END'\nhead a.rs\nsumma read 1\nEND\nmake",
            "make $(head -1 targets) summa",
        ] {
            assert_eq!(purpose(line), Purpose::default(), "{line}");
        }
    }

    #[test]
    fn files_searches_and_summa_are_named() {
        assert_eq!(purpose("cat -n \"my docs/AGENTS.md\" b\\ c").printed_files, ["my docs/AGENTS.md", "b c"]);
        assert!(purpose("cd src && git -C . grep -n x | sort").search);
        assert!(!purpose("rg x; make").search);
        assert!(purpose("cd x && git --no-pager diff | cat; cat a.rs").only_files_and_diffs);
        assert!(
            !purpose("make; git diff").only_files_and_diffs && !purpose("make | cat").only_files_and_diffs
        );
        let summa = purpose("SUMMA_DIR=/d ~/.summa/bin/summa read 7 --all | tr a b").summa_command;
        assert_eq!(summa.as_deref(), Some("read"));
    }
}
