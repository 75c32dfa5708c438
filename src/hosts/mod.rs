//! Translation between each host and summa's own terms. Nothing here opens the archive or decides policy.

mod claude_code;
mod codex;
pub mod connection;
mod dsh;
mod event;
mod hermes;
pub mod hook;
pub mod json;
mod json_settings;
mod notice;
mod opencode;
mod patch;
mod pi;
mod plain;
mod profile;
pub mod release;
pub mod shim;
mod sqlite;
pub mod store;
pub mod writer;
mod yaml;

pub use profile::{Folds, Profile, is_rule_file, names, own_tool, profiles};

use crate::model::Message;

/// The hosts that summa connects to.
pub const HOSTS: [&dyn Host; 6] =
    [&claude_code::ClaudeCode, &codex::Codex, &hermes::Hermes, &pi::Pi, &dsh::Dsh, &opencode::OpenCode];

pub fn host(name: &str) -> anyhow::Result<&'static dyn Host> {
    HOSTS
        .into_iter()
        .find(|host| host.name() == name)
        .ok_or_else(|| anyhow::anyhow!("`{name}` is not a host; use one of {}", names()))
}

/// Every transcript format, the most general last.
pub fn formats() -> impl Iterator<Item = &'static dyn store::Store> {
    HOSTS.into_iter().map(|host| host as &dyn store::Store).chain([&plain::Plain as &dyn store::Store])
}

pub fn format(name: &str) -> Option<&'static dyn store::Store> {
    formats().find(|format| format.name() == name)
}

/// The format that a person means by a name, a title or an alias, in any letter case.
pub fn format_called(typed: &str) -> Option<&'static dyn store::Store> {
    let word = typed.trim().to_lowercase().replace([' ', '_'], "-");
    formats().find(|format| format.name() == word || format.profile().aliases.contains(&word.as_str()))
}

/// Translates a stored row of the named format.
pub fn parse(format_name: &str, row: &[u8], memory: &mut store::Memory) -> Message {
    match format(format_name) {
        _ if row.trim_ascii().is_empty() => Message::default(),
        Some(format) => format.parse(row, memory),
        None => Message::not_understood(),
    }
}

/// A host implements four independent traits: reading its history, hooks, writing summaries, and connecting.
pub trait Host: store::Store + hook::Hooks + writer::Writer + connection::Connection {}

impl<T: store::Store + hook::Hooks + writer::Writer + connection::Connection> Host for T {}

#[cfg(test)]
mod tests {
    #[test]
    fn each_shell_has_its_own_limit() {
        let (lines, wide) = ("ab\n".repeat(30_000), "語".repeat(30_000));
        for (name, output, chars) in [
            ("pi", &lines, 6_000),
            ("pi", &wide, 17_066),
            ("hermes", &lines, 50_000),
            ("hermes", &wide, 30_000),
            ("dsh", &lines, 50_000),
        ] {
            assert_eq!(super::host(name).unwrap().shell_output_chars(output, 0), chars, "{name}");
        }
    }
}
