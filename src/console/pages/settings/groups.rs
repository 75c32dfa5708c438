//! The settings page's groups, labels and help texts. `config` decides which values are valid.

pub struct Group {
    pub id: &'static str,
    pub title: &'static str,
    pub lede: &'static str,
    pub fields: &'static [Field],
}

pub struct Field {
    pub key: &'static str,
    pub name: &'static str,
    pub help: &'static str,
    pub control: Control,
}

#[derive(Clone, Copy)]
pub enum Control {
    Switch,
    /// A number field, with the unit to show beside it.
    Number(&'static str),
    /// A choice among these token counts, or a custom one.
    Presets(&'static [u32]),
    /// Values and their names.
    Choice(&'static [(&'static str, &'static str)]),
    /// A text field, with an example as its placeholder.
    Text(&'static str),
    /// A list, an entry to a line. With an example.
    Lines(&'static str),
}

pub const WRITERS: [(&str, &str); 4] = [
    ("agent", "The agent itself"),
    ("host", "The host, in the background"),
    ("api", "An API endpoint"),
    ("off", "Nobody"),
];

const fn field(key: &'static str, name: &'static str, control: Control, help: &'static str) -> Field {
    Field { key, name, help, control }
}

pub const ENDPOINT: &str = "endpoint";

use Control::{Choice, Lines, Number, Presets, Switch, Text};

#[rustfmt::skip]
pub const GROUPS: [Group; 6] = [
    Group { id: "compaction", title: "Compaction", lede: "What happens when a conversation outgrows its context.", fields: &[
        field("fold.enabled", "Fold old context", Switch,
            "When that costs less, old context gives way to a ledger, and the rest stays one lookup away."),
        field("fold.keep", "A fold keeps", Presets(&[10_000, 20_000, 40_000]), "The newest tokens, which stay word for word."),
        field("fold.min_context", "Fold only above", Number("tokens"), "A smaller context is never folded."),
        field("prices", "Your own prices", Lines("my-model 3 3.75 0.3 15"),
            "A model to a line, with dollars per million tokens of input, cache write, cache read and output."),
        field("takeover.enabled", "Take over compaction", Switch,
            "Older messages give way to summa's summaries. When those lag, the host compacts as usual."),
        field("takeover.threshold", "Threshold", Presets(&[200_000, 300_000, 500_000, 800_000]),
            "The context's size, in tokens, at which it happens. At most 950K."),
        field("takeover.keep", "Keep", Presets(&[20_000, 40_000, 80_000]),
            "The newest tokens, which stay word for word."),
    ] },
    Group { id: "summaries", title: "Summaries", lede: "Who writes the layers. Each host can differ, under Connections.", fields: &[
        field("summary.writer", "Writer", Choice(&WRITERS),
            "The agent writes between its own steps. The host and an endpoint can also catch up on request."),
        field("summary.model", "Model", Text("The host's own"), "For the host or the endpoint. A small one will do."),
        field("summary.daily_tokens", "Daily budget", Number("tokens"), "Writing pauses until the next day once it is used up."),
        field("summary.leaf_chars", "Leaf size", Number("characters"), "How much of a conversation one summary of level 0 covers."),
        field("summary.fan_out", "Fan-out", Number("blocks"), "How many neighbours merge into the next level."),
    ] },
    Group { id: ENDPOINT, title: "API endpoint", lede: "Used only by the API writer. summa stores where the key is, never the key.", fields: &[
        field("summary.api.kind", "Kind", Choice(&[("", "None"), ("anthropic", "Anthropic"), ("openai", "OpenAI-compatible")]),
            "The protocol that it speaks."),
        field("summary.api.url", "Base URL", Text("The vendor's own"), "As that vendor's SDK takes it."),
        field("summary.api.key_env", "Key variable", Text("MY_API_KEY"), "The name of the variable that holds the key."),
        field("summary.api.key_file", "Key file", Text("~/.config/summary-key"), "Or the file that holds it, which comes first."),
    ] },
    Group { id: "shortening", title: "Shortening", lede: "Large tool outputs are stored, and the agent gets a preview.", fields: &[
        field("max_chars", "Shorten above", Number("characters"), "Shorter outputs pass untouched."),
        field("max_source_chars", "Shorten source above", Number("characters"), "For source files, documents and diffs that the agent reads."),
        field("keep_whole", "Never shorten", Lines("WebFetch\ndocs/**/*.md"), "Tool names or path globs, one to a line."),
        field("strip_images", "Strip images", Switch, "An MCP tool's images become a short note."),
        field("disable", "Pause summa", Switch, "Turns every hook off: nothing is shortened or archived."),
    ] },
    Group { id: "storage", title: "Storage and retention", lede: "Documents expire oldest first. Conversations never do.", fields: &[
        field("max_age_days", "Keep documents for", Number("days"), "Older ones lose their text at once. Empty keeps them for ever."),
        field("max_stored_mb", "Keep at most", Number("MB"), "Of documents' text. Empty sets no limit."),
        field("max_file_mb", "Largest saved file", Number("MB"), "Larger files are refused."),
    ] },
    Group { id: "privacy", title: "Privacy", lede: "These apply to what is stored from now on.", fields: &[
        field("archive", "Archive conversations", Switch, "Off keeps only large outputs and session events, never your messages."),
        field("redact", "Redact secrets", Switch, "Keys, tokens and passwords are masked before anything is written."),
        field("redact_patterns", "Also redact", Lines("ACME-[0-9]{8}"), "Regular expressions, one to a line."),
        field("exclude_projects", "Excluded projects", Lines("~/work/client"), "Nothing from these folders is stored. One to a line."),
        field("roots", "Folders that agents may save from", Lines("~/notes"), "One to a line. Empty means the project's worktrees."),
    ] },
];

#[cfg(test)]
mod tests {
    use super::GROUPS;
    use crate::config::{DataFolder, SettingsFile};

    #[test]
    fn every_general_setting_is_on_the_page_once() {
        let mut shown: Vec<_> = GROUPS.iter().flat_map(|group| group.fields).map(|field| field.key).collect();
        let file = SettingsFile::read(&DataFolder::at(tempfile::tempdir().unwrap().path())).unwrap();
        let mut defined: Vec<_> = file.list(&[]).unwrap().into_iter().map(|listed| listed.key).collect();
        shown.sort_unstable();
        defined.sort_unstable();
        assert_eq!(shown, defined);
    }
}
