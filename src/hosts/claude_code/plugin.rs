//! The plugin's files, as the repository's marketplace has them but calling the binary directly.

use std::path::Path;

use serde_json::json;

use crate::platform::Shell;

pub const MANIFEST: &str = ".claude-plugin/plugin.json";

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../plugins/claude-code/", $name)))),*] };
}

/// Each file's path within the plugin, and its content.
pub fn files(program: &Path) -> impl Iterator<Item = (&'static str, String)> {
    const LAUNCHER: &str = "\"${CLAUDE_PLUGIN_ROOT}/bin/summa\"";
    const LAUNCHER_IN_MOD: &str = "`${$.plugin.root}/bin/summa`";
    // On Windows too, the host runs commands and the launcher in Git Bash.
    let (literal, word) = (json!(program.to_string_lossy()).to_string(), Shell::Posix.program(program));
    let files = files![
        ".claude-plugin/plugin.json",
        ".mcp.json",
        "commands/console.md",
        "commands/private.md",
        "commands/purge.md",
        "commands/stats.md",
        "hooks/failures.js",
        "hooks/fold.js",
        "hooks/hooks.json",
        "hooks/mod.js",
        "hooks/summa.js",
        "hooks/summaries.js"
    ];
    // The host puts `bin` on the PATH of the agent's shell, so `summa run` works whatever the user's PATH is.
    let launcher = ("bin/summa", format!("#!/bin/sh\nexec {word} \"$@\"\n"));
    let files = files.into_iter().map(move |(name, content)| {
        let direct = if name.ends_with(".md") { &word } else { &literal };
        (name, content.replace(LAUNCHER, direct).replace(LAUNCHER_IN_MOD, direct))
    });
    files.chain([launcher])
}
