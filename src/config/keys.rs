//! Every setting: its name, variable, default and allowed values.

use anyhow::{Result, anyhow};

use super::shape::Shape;

pub struct Definition {
    pub key: &'static str,
    pub variable: Option<&'static str>,
    pub shape: Shape,
    /// The default as a user would type it. An empty string means that there is none.
    pub default: &'static str,
    /// Another setting, whose value replaces the default once the user has set that one.
    pub follows: Option<&'static str>,
}

const WRITERS: Shape = Shape::Choice(&["agent", "host", "api", "off"]);

const fn setting(key: &'static str, shape: Shape, default: &'static str) -> Definition {
    Definition { key, variable: None, shape, default, follows: None }
}

const fn overridable(
    key: &'static str,
    variable: &'static str,
    shape: Shape,
    default: &'static str,
) -> Definition {
    Definition { key, variable: Some(variable), shape, default, follows: None }
}

const fn at_least(least: i64) -> Shape {
    Shape::Number { least, most: i64::MAX }
}

pub const DEFINITIONS: &[Definition] = &[
    overridable("disable", "SUMMA_DISABLE", Shape::Switch, "false"),
    overridable("max_chars", "SUMMA_MAX_CHARS", at_least(1), "8000"),
    Definition { follows: Some("max_chars"), ..setting("max_source_chars", at_least(1), "24000") },
    setting("keep_whole", Shape::Globs, "[]"),
    overridable("roots", "SUMMA_ROOTS", Shape::Folders, ""),
    overridable("max_file_mb", "SUMMA_MAX_FILE_MB", Shape::Amount, "20"),
    overridable("max_age_days", "SUMMA_MAX_AGE_DAYS", Shape::Amount, ""),
    overridable("max_stored_mb", "SUMMA_MAX_STORED_MB", Shape::Amount, ""),
    overridable("strip_images", "SUMMA_STRIP_IMAGES", Shape::Switch, "false"),
    setting("archive", Shape::Switch, "true"),
    setting("exclude_projects", Shape::Folders, "[]"),
    setting("redact", Shape::Switch, "true"),
    setting("redact_patterns", Shape::Patterns, "[]"),
    setting("summary.writer", WRITERS, "off"),
    setting("summary.model", Shape::Text, ""),
    setting("summary.leaf_chars", at_least(1000), "12000"),
    setting("summary.fan_out", Shape::Number { least: 2, most: 64 }, "4"),
    setting("summary.daily_tokens", at_least(0), "2000000"),
    setting("summary.api.kind", Shape::Choice(&["anthropic", "openai"]), ""),
    setting("summary.api.url", Shape::Url, ""),
    setting("summary.api.key_env", Shape::Text, ""),
    setting("summary.api.key_file", Shape::Text, ""),
    setting("fold.enabled", Shape::Switch, "false"),
    setting("fold.keep", Shape::Number { least: 1000, most: 900_000 }, "20000"),
    setting("fold.min_context", Shape::Number { least: 2000, most: 950_000 }, "67000"),
    setting("prices", Shape::Prices, "[]"),
    setting("takeover.enabled", Shape::Switch, "false"),
    setting("takeover.threshold", Shape::Number { least: 2000, most: 950_000 }, "300000"),
    setting("takeover.keep", Shape::Number { least: 1000, most: 900_000 }, "40000"),
    setting("hosts.*.writer", WRITERS, ""),
    setting("hosts.*.model", Shape::Text, ""),
];

pub fn definition(key: &str) -> Result<&'static Definition> {
    let general = match key.split('.').collect::<Vec<_>>()[..] {
        ["hosts", _, field] => format!("hosts.*.{field}"),
        _ => key.to_owned(),
    };
    let found = DEFINITIONS.iter().find(|definition| definition.key == general);
    found.ok_or_else(|| anyhow!("there is no setting `{key}`; `summa config list` shows them all"))
}
