//! Helpers for editing a YAML file as text: a parser to check an edit's result, and functions on lines.

use std::ops::Range;

use anyhow::{Result, anyhow, ensure};
use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// An empty file is `null`.
pub fn parse(text: &str) -> Result<Value> {
    let documents = YamlLoader::load_from_str(text.trim_start_matches(BYTE_ORDER_MARK))
        .map_err(|error| anyhow!("it is not valid YAML ({error}); correct that and try again"))?;
    ensure!(documents.len() < 2, "it holds more than one YAML document");
    Ok(documents.first().map(to_json).unwrap_or_default())
}

fn to_json(node: &Yaml) -> Value {
    match node {
        Yaml::Null | Yaml::BadValue => Value::Null,
        Yaml::String(text) => text.as_str().into(),
        Yaml::Boolean(switch) => (*switch).into(),
        Yaml::Array(items) => items.iter().map(to_json).collect(),
        Yaml::Hash(entries) => {
            let name = |key: &Yaml| key.as_str().map_or_else(|| format!("{key:?}"), str::to_owned);
            entries.iter().map(|(key, value)| (name(key), to_json(value))).collect()
        }
        number => format!("{number:?}").into(),
    }
}

/// Each line with its ending.
pub fn lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    let body = text.trim_start_matches(BYTE_ORDER_MARK);
    body.split_inclusive('\n').scan(text.len() - body.len(), |end, line| {
        *end += line.len();
        Some(*end - line.len()..*end)
    })
}

/// Whether a line holds at most a comment.
pub fn is_blank(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#')
}

/// What to put after `text` to add whole lines, with its own line endings.
pub fn continuation(text: &str, lines: &str) -> String {
    let open_line = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    format!("{open_line}{lines}\n").replace('\n', if text.contains("\r\n") { "\r\n" } else { "\n" })
}
