//! The fixed facts about a host that shared code needs, so that no code outside `hosts` names one.

use super::release::Release;
use super::{HOSTS, formats};
use crate::model::markers;

pub struct Profile {
    /// Other names that people call the host by, in lower case.
    pub aliases: &'static [&'static str],
    /// How the names of its history files end, in lower case.
    pub file_endings: &'static [&'static str],
    /// What it puts before the name of one of summa's MCP tools.
    pub tool_prefixes: &'static [&'static str],
    /// The last parts of the paths of files that hold its logins.
    pub credential_files: &'static [&'static str],
    /// The names of its own instruction files, in lower case.
    pub rule_files: &'static [&'static str],
    /// The folder in which it keeps rules, commands and skills, in a project or a home.
    pub settings_folder: Option<&'static str>,
    /// The variable in which it names the project's folder to hooks.
    pub project_variable: Option<&'static str>,
    /// The tokens that it leaves free in the model's window, for the answer and for its own compaction.
    pub window_margin: u64,
    pub folds: Folds,
    /// It puts most tools into a request only once the agent has searched for them.
    pub defers_tools: bool,
    /// Words, in lower case, that mark its answer to a second reading of a file, which leaves the text out.
    pub unchanged_file_words: Option<&'static str>,
    /// The words that reopen one of its sessions, whose id follows them.
    pub resume_command: &'static [&'static str],
    /// Its colour in the console, as CSS writes one.
    pub colour: Option<&'static str>,
    /// How to find its version, and the one that was tested.
    pub release: Option<Release>,
}

/// When a host lets summa fold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folds {
    BeforeAnyRequest,
    /// Between turns. In mid-turn a fold happens only at the host's own compaction threshold, which summa sets to
    /// `mid_turn_at` tokens.
    BetweenTurns {
        mid_turn_at: u64,
    },
    Never,
}

impl Profile {
    /// The defaults, for the fields that a host does not set.
    pub const USUAL: Self = Self {
        aliases: &[],
        file_endings: &[".jsonl", ".ndjson", ".jsonl.zst", ".jsonl.zstd"],
        tool_prefixes: &["mcp__summa__"],
        credential_files: &[],
        rule_files: &[],
        settings_folder: None,
        project_variable: None,
        window_margin: 33_000,
        folds: Folds::BeforeAnyRequest,
        defers_tools: false,
        unchanged_file_words: None,
        resume_command: &[],
        colour: None,
        release: None,
    };
}

pub fn profiles() -> impl Iterator<Item = &'static Profile> {
    formats().map(|format| format.profile())
}

/// The hosts' names, as a list for people to read.
pub fn names() -> String {
    HOSTS.map(|host| host.name()).join(", ")
}

/// The summa tool that a host's tool name stands for, such as `search` for `mcp__summa__search`.
pub fn own_tool(name: &str) -> Option<&'static str> {
    let over_mcp =
        profiles().flat_map(|host| host.tool_prefixes).find_map(|prefix| name.strip_prefix(prefix));
    let known = markers::TOOL_NAMES.iter().find(|(short, unique)| over_mcp == Some(short) || name == *unique);
    known.map(|(short, _)| *short)
}

/// Whether the file holds rules or instructions, which an agent must always see whole.
pub fn is_rule_file(path: &str) -> bool {
    // Hosts also read the files of agents that summa does not connect to.
    const SHARED_NAMES: &str = "agents.md agents.override.md agents.local.md agent.md gemini.md skill.md memory.md \
        copilot-instructions.md .cursorrules .windsurfrules .clinerules .rules";
    const SHARED_FOLDERS: &str = ".agents .cursor .windsurf .github";
    const RULE_FOLDERS: &str = "rules commands agents prompts instructions memory memories output-styles";
    let is_among = |word: &str, list: &str| list.split(' ').any(|listed| listed == word);
    let path = path.to_lowercase();
    let parts: Vec<_> = path.split(['/', '\\']).collect();
    let Some((name, folders)) = parts.split_last() else { return false };
    let under = |names| folders.iter().any(|folder| is_among(folder, names));
    let beside_host = || {
        let is_hosts = |folder: &&str| {
            is_among(folder, SHARED_FOLDERS) || profiles().any(|host| host.settings_folder == Some(folder))
        };
        // A worktree under a host's folder holds an ordinary project.
        folders.iter().rposition(is_hosts).is_some_and(|host| folders.get(host + 1) != Some(&"worktrees"))
    };
    is_among(name, SHARED_NAMES)
        || profiles().any(|host| host.rule_files.contains(name))
        || name.ends_with(".mdc")
        || name.ends_with(".instructions.md")
        || name.ends_with(".md") && (under("skills .clinerules") || under(RULE_FOLDERS) && beside_host())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_summas_tools_are_its_own() {
        assert_eq!(own_tool("mcp__plugin_summa_summa__read"), Some("read"));
        assert_eq!(own_tool("summa_index_file"), Some("save_file"));
        assert_eq!(own_tool("read"), None);
        assert_eq!(own_tool("mcp__summary__search"), None);
    }

    #[test]
    fn rule_files_are_known() {
        for path in ["CLAUDE.md", r"C:\p\AGENTS.md", "/h/.claude/rules/a/b.md", "p/skills/pdf/forms.md"] {
            assert!(is_rule_file(path), "{path}");
        }
        for path in
            ["README.md", "docs/commands/run.md", "skills/a.py", ".claude/worktrees/w/docs/rules/a.md"]
        {
            assert!(!is_rule_file(path), "{path}");
        }
    }
}
