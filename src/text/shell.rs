//! Recognises what a shell command line is for.
#![allow(unused_variables)]

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Purpose {
    /// It prints a chosen range (`sed -n`, `head`, `tail`, also at the end of a pipe).
    pub ranged: bool,
    /// The files that it prints, whole or in part, as written.
    pub printed_files: Vec<String>,
    /// The summa subcommand that it runs, such as `search` or `run`.
    pub summa_command: Option<String>,
    /// It is a search that prints matches by file (`grep`, `rg`).
    pub search: bool,
}

pub fn purpose(command: &str) -> Purpose {
    todo!()
}

/// A rule or instruction file, which an agent must always see whole.
pub fn is_rule_file(path: &str) -> bool {
    todo!()
}
