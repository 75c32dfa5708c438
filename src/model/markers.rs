//! The words by which summa's own text and tools are recognised.

/// Opens everything that summa says to an agent. Stored text never shows it unquoted.
pub const TAG: &str = "[summa]";
pub const QUOTED_TAG: &str = "[summa (quoted)]";
pub const GAP: &str = "[... middle omitted by summa ...]";
pub const SHORTENED: &str = "[summa] Output shortened:";
/// Opens the packet that replaces older messages in a takeover.
pub const TAKEOVER: &str = "[summa] Compacted conversation";

/// Each agent tool's name, and its name where a host needs it to be globally unique.
pub const TOOL_NAMES: [(&str, &str); 13] = [
    ("search", "summa_search"),
    ("read", "summa_read"),
    ("save_file", "summa_index_file"),
    ("save_text", "summa_index_text"),
    ("stats", "summa_stats"),
    ("forget", "summa_forget"),
    ("purge", "summa_purge"),
    ("lcm_find", "lcm_find"),
    ("lcm_outline", "lcm_outline"),
    ("lcm_read", "lcm_read"),
    ("lcm_continue", "lcm_continue"),
    ("lcm_summary_task", "lcm_summary_task"),
    ("lcm_summary_submit", "lcm_summary_submit"),
];

/// The summa tool that a host's tool name stands for, such as `search` for `mcp__summa__search`.
pub fn own_tool(name: &str) -> Option<&'static str> {
    let over_mcp =
        ["mcp__summa__", "mcp__plugin_summa_summa__"].iter().find_map(|server| name.strip_prefix(server));
    TOOL_NAMES
        .iter()
        .find(|(short, unique)| over_mcp == Some(short) || name == *unique)
        .map(|(short, _)| *short)
}

#[cfg(test)]
mod tests {
    use super::own_tool;

    #[test]
    fn only_summas_tools_are_its_own() {
        assert_eq!(own_tool("mcp__plugin_summa_summa__read"), Some("read"));
        assert_eq!(own_tool("summa_index_file"), Some("save_file"));
        assert_eq!(own_tool("read"), None);
        assert_eq!(own_tool("mcp__summary__search"), None);
    }
}
