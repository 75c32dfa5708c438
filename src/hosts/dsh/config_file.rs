//! Edits `cordis.patch.yml` as text, since it may hold comments and `!!js` tags. A parser checks every edit.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::hosts::yaml;

const ID: &str = "summa";
const NO_ENTRIES: &str = "[]";

/// The path of the plugin that summa's entry loads.
pub fn plugin(text: &str) -> Result<Option<String>> {
    let entries = entries(text)?;
    let mut inserted = entries.iter().filter_map(|entry| entry["insert"].as_array()).flatten();
    Ok(inserted.find(|row| row["id"] == ID).map(|row| row["name"].as_str().unwrap_or_default().to_owned()))
}

/// Whether summa's row, or the last patch of it, says `disabled: true`.
pub fn is_disabled(text: &str) -> bool {
    let entries = entries(text).unwrap_or_default();
    let mut is_disabled = None;
    for entry in &entries {
        if let Some(row) = entry["insert"].as_array().into_iter().flatten().find(|row| row["id"] == ID) {
            is_disabled = Some(row["disabled"] == true);
        } else if entry["id"] == ID && is_disabled.is_some() {
            is_disabled = entry["disabled"].as_bool().or(is_disabled);
        }
    }
    is_disabled == Some(true)
}

pub fn with_entry(text: &str, path: &str) -> Result<String> {
    if plugin(text)?.as_deref() == Some(path) {
        return Ok(text.to_owned());
    }
    let mut text = without_entry(text)?;
    let mut wanted = entries(&text)?;
    let empty_list = yaml::lines(&text).find(|line| text[line.clone()].starts_with(NO_ENTRIES));
    if let Some(line) = empty_list {
        let alone = text[line.clone()].trim_end() == NO_ENTRIES;
        text.replace_range(if alone { line } else { line.start..line.start + NO_ENTRIES.len() }, "");
    }
    let indent = " ".repeat(items(&text).first().map_or(0, |item| depth(&text[item.clone()])));
    let entry = format!("{indent}- insert:\n{indent}    - id: {ID}\n{indent}      name: {}", json!(path));
    text += &yaml::continuation(&text, &entry);
    wanted.push(json!({"insert": [{"id": ID, "name": path}]}));
    ensure!(
        entries(&text).is_ok_and(|found| found == wanted),
        "summa can only add to a list whose entries start with `- `; rewrite it so, or add {} by hand",
        json!(wanted.last())
    );
    Ok(text)
}

/// A file that this leaves without entries gets an empty list, as dsh does not start otherwise.
pub fn without_entry(text: &str) -> Result<String> {
    if plugin(text)?.is_none() {
        return Ok(text.to_owned());
    }
    let mut wanted = entries(text)?;
    wanted.retain(|entry| {
        !entry["insert"].as_array().is_some_and(|rows| rows.len() == 1 && rows[0]["id"] == ID)
    });
    let without = |item: Range<usize>| {
        let comments = text[item.clone()].split_inclusive('\n').filter(|line| yaml::is_blank(line));
        format!("{}{}{}", &text[..item.start], comments.collect::<String>(), &text[item.end..])
    };
    let mut text = items(text)
        .into_iter()
        .map(without)
        .find(|text| entries(text).is_ok_and(|found| found == wanted))
        .context("summa cannot safely take out the row with `id: summa`; delete it by hand")?;
    if wanted.is_empty() {
        text += &yaml::continuation(&text, NO_ENTRIES);
    }
    Ok(text)
}

fn entries(text: &str) -> Result<Vec<Value>> {
    match yaml::parse(text)? {
        Value::Array(entries) => Ok(entries),
        Value::Null => Ok(Vec::new()),
        _ => bail!("it is not a list of patch entries"),
    }
}

/// The lines of each entry in the outermost list.
fn items(text: &str) -> Vec<Range<usize>> {
    let dashed =
        || yaml::lines(text).filter(|line| text[line.clone()].split_whitespace().next() == Some("-"));
    let outermost = dashed().next().map(|line| depth(&text[line]));
    let starts: Vec<_> = dashed()
        .filter(|line| Some(depth(&text[line.clone()])) == outermost)
        .map(|line| line.start)
        .collect();
    starts.iter().zip(starts.iter().skip(1).chain([&text.len()])).map(|(&start, &end)| start..end).collect()
}

fn depth(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entry_comes_and_goes_alone() {
        for before in [
            "# mine\n[]\n",
            "- id: a\r\n  x: !!js process.env.X\r\n# end\r\n",
            "---\n  - insert:\n      - id: b\n",
        ] {
            let after = with_entry(before, r"C:\a b\plugin.mjs").unwrap();
            assert_eq!(plugin(&after).unwrap().as_deref(), Some(r"C:\a b\plugin.mjs"));
            let moved = with_entry(&after, "/new.mjs").unwrap();
            assert_eq!(plugin(&moved).unwrap().as_deref(), Some("/new.mjs"));
            assert_eq!(without_entry(&moved).unwrap(), before);
        }
    }

    #[test]
    fn later_entries_and_their_comments_stay() {
        let text = with_entry("", "/p.mjs").unwrap() + "\n# about b\n- id: b\n";
        assert_eq!(without_entry(&text).unwrap(), "\n# about b\n- id: b\n");
    }

    #[test]
    fn what_cannot_be_edited_alone_is_refused() {
        for text in ["[{id: a}]", "a: 1", "- [", "- insert: [{id: summa, name: x}, {id: b}]"] {
            assert!(with_entry(text, "/p.mjs").is_err(), "{text}");
        }
    }
}
