//! Every setting: its name, variable, default and allowed values.

use anyhow::{Result, anyhow};

use self::Preset::{EmptyList, Number, Switch, Unset, Word};
use super::shape::Shape;

pub struct Definition {
    pub key: &'static str,
    pub variable: Option<&'static str>,
    pub shape: Shape,
    pub default: Preset,
    /// Another setting, whose value replaces the default once the user has set that one.
    pub follows: Option<&'static str>,
}

/// A setting's default. It is a value and not text to be parsed, since every hook needs all of them.
#[derive(Clone, Copy)]
pub enum Preset {
    Unset,
    Switch(bool),
    Number(i64),
    Word(&'static str),
    EmptyList,
}

impl Preset {
    pub fn value(self) -> Option<serde_json::Value> {
        match self {
            Unset => None,
            Switch(is_on) => Some(is_on.into()),
            Number(number) => Some(number.into()),
            Word(word) => Some(word.into()),
            EmptyList => Some(serde_json::json!([])),
        }
    }
}

const WRITERS: Shape = Shape::Choice(&["agent", "host", "api", "off"]);

const fn setting(key: &'static str, shape: Shape, default: Preset) -> Definition {
    Definition { key, variable: None, shape, default, follows: None }
}

const fn overridable(key: &'static str, variable: &'static str, shape: Shape, default: Preset) -> Definition {
    Definition { key, variable: Some(variable), shape, default, follows: None }
}

const fn at_least(least: i64) -> Shape {
    Shape::Number { least, most: i64::MAX }
}

pub const DEFINITIONS: &[Definition] = &[
    overridable("disable", "SUMMA_DISABLE", Shape::Switch, Switch(false)),
    overridable("max_chars", "SUMMA_MAX_CHARS", at_least(1), Number(8000)),
    Definition { follows: Some("max_chars"), ..setting("max_source_chars", at_least(1), Number(24_000)) },
    setting("keep_whole", Shape::Globs, EmptyList),
    overridable("roots", "SUMMA_ROOTS", Shape::Folders, Unset),
    overridable("max_file_mb", "SUMMA_MAX_FILE_MB", Shape::Amount, Number(20)),
    overridable("max_age_days", "SUMMA_MAX_AGE_DAYS", Shape::Amount, Unset),
    overridable("max_stored_mb", "SUMMA_MAX_STORED_MB", Shape::Amount, Unset),
    overridable("strip_images", "SUMMA_STRIP_IMAGES", Shape::Switch, Switch(false)),
    setting("archive", Shape::Switch, Switch(true)),
    setting("exclude_projects", Shape::Folders, EmptyList),
    setting("redact", Shape::Switch, Switch(true)),
    setting("redact_patterns", Shape::Patterns, EmptyList),
    setting("summary.writer", WRITERS, Word("off")),
    setting("summary.model", Shape::Text, Unset),
    setting("summary.leaf_chars", at_least(1000), Number(12_000)),
    setting("summary.fan_out", Shape::Number { least: 2, most: 64 }, Number(4)),
    setting("summary.daily_tokens", at_least(0), Number(2_000_000)),
    setting("summary.api.kind", Shape::Choice(&["anthropic", "openai"]), Unset),
    setting("summary.api.url", Shape::Url, Unset),
    setting("summary.api.key_env", Shape::Text, Unset),
    setting("summary.api.key_file", Shape::Text, Unset),
    setting("fold.enabled", Shape::Switch, Switch(false)),
    setting("fold.keep", Shape::Number { least: 1000, most: 900_000 }, Number(20_000)),
    setting("fold.min_context", Shape::Number { least: 2000, most: 950_000 }, Number(67_000)),
    setting("prices", Shape::Prices, EmptyList),
    setting("takeover.enabled", Shape::Switch, Switch(false)),
    setting("takeover.threshold", Shape::Number { least: 2000, most: 950_000 }, Number(300_000)),
    setting("takeover.keep", Shape::Number { least: 1000, most: 900_000 }, Number(40_000)),
    setting("hosts.*.writer", WRITERS, Unset),
    setting("hosts.*.model", Shape::Text, Unset),
];

pub fn definition(key: &str) -> Result<&'static Definition> {
    let general = match key.split('.').collect::<Vec<_>>()[..] {
        ["hosts", _, field] => format!("hosts.*.{field}"),
        _ => key.to_owned(),
    };
    let found = DEFINITIONS.iter().find(|definition| definition.key == general);
    found.ok_or_else(|| anyhow!("there is no setting `{key}`; `summa config list` shows them all"))
}

#[test]
fn every_default_is_a_value_that_a_user_could_set() {
    for Definition { key, shape, default, .. } in DEFINITIONS {
        if let Some(value) = default.value() {
            shape.check(&value.to_string().parse().unwrap()).unwrap_or_else(|error| panic!("{key}: {error}"));
        }
    }
}
