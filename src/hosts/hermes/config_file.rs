//! Edits `config.yaml` as text, so that comments and layout stay.
//!
//! Each change tries a few small edits within one section, and takes the first after which a YAML parser reads
//! exactly the wanted settings. So an unusual layout can make it refuse, but never damage the file.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::hosts::yaml;

/// A key one level down, such as `plugins.enabled`.
#[derive(Clone, Copy)]
pub struct Setting(pub &'static str, pub &'static str);

pub struct ConfigFile {
    pub text: String,
    settings: Value,
}

/// Replaces a range of the text.
type Edit = (Range<usize>, String);

impl ConfigFile {
    pub fn parse(text: String) -> Result<Self> {
        let settings = yaml::parse(&text)?;
        ensure!(settings.is_object() || settings.is_null(), "it is not a mapping of settings");
        Ok(Self { text, settings })
    }

    pub fn get(&self, Setting(section, key): Setting) -> &Value {
        &self.settings[section][key]
    }

    pub fn lists(&self, setting: Setting, word: &str) -> bool {
        self.get(setting).as_array().is_some_and(|list| list.iter().any(|item| item == word))
    }

    pub fn add(&mut self, setting: Setting, word: &str) -> Result<()> {
        if self.lists(setting, word) {
            return Ok(());
        }
        let mut list = self.get(setting).as_array().cloned().unwrap_or_default();
        list.push(word.into());
        let mut edits = Vec::new();
        for line in self.section(setting) {
            let text = &self.text[line.clone()];
            for at in text.match_indices(']').map(|(at, _)| line.start + at) {
                edits.extend([(at..at, word.to_owned()), (at..at, format!(", {word}"))]);
            }
            if text.trim_start().starts_with("- ") {
                edits.push(self.lines_after(&line, &format!("{}- {word}", indent(text))));
            }
        }
        if self.get(setting).is_null() {
            edits.extend(self.creations(setting, &format!("[{word}]")));
        }
        self.apply(setting, list.into(), edits)
    }

    pub fn remove(&mut self, setting: Setting, word: &str) -> Result<()> {
        if !self.lists(setting, word) {
            return Ok(());
        }
        let list = self.get(setting).as_array().into_iter().flatten().filter(|item| *item != word);
        self.apply(setting, list.cloned().collect(), self.removals(setting, word))
    }

    /// `word` must need no quotes; `None` removes the key.
    pub fn set(&mut self, setting: Setting, word: Option<&str>) -> Result<()> {
        let edits = match (self.get(setting).as_str(), word) {
            (old, new) if old == new => return Ok(()),
            (Some(old), Some(new)) => {
                self.places(setting, old).map(|place| (place, new.to_owned())).collect()
            }
            (Some(old), None) => self.removals(setting, old),
            (None, new) => self.creations(setting, new.unwrap_or_default()),
        };
        self.apply(setting, json!(word), edits)
    }

    /// Candidate edits that set a key, for when its value, the key itself or its whole section is missing.
    fn creations(&self, setting: Setting, value: &str) -> Vec<Edit> {
        let Setting(section, key) = setting;
        let lines = self.section(setting);
        let Some(header) = lines.first() else {
            return vec![self.lines_after(&(0..self.text.len()), &format!("{section}:\n  {key}: {value}"))];
        };
        let mut edits = Vec::new();
        for place in self.places(setting, &format!("{key}:")) {
            edits.push((place.end..place.end, format!(" {value}")));
        }
        for nothing in ["null", "~"] {
            for place in self.places(setting, nothing) {
                edits.extend([(place.clone(), value.to_owned()), (place, format!("{{{key}: {value}}}"))]);
            }
        }
        for Range { end, .. } in self.places(setting, "{") {
            edits.extend([(end..end, format!("{key}: {value}")), (end..end, format!("{key}: {value}, "))]);
        }
        let children =
            lines[1..].iter().map(|line| &self.text[line.clone()]).filter(|line| !yaml::is_blank(line));
        let depth = children.map(indent).next().unwrap_or("  ");
        edits.push(self.lines_after(header, &format!("{depth}{key}: {value}")));
        edits
    }

    /// Candidate edits that remove a word. Those that also remove a key and a section left empty come first.
    fn removals(&self, setting: Setting, word: &str) -> Vec<Edit> {
        let lines = self.section(setting);
        let mut ranges = Vec::new();
        for (index, line) in
            lines.iter().enumerate().filter(|(_, line)| self.text[(*line).clone()].contains(word))
        {
            ranges.extend(lines[index.saturating_sub(2)..=index].iter().map(|first| first.start..line.end));
        }
        ranges.retain(|range| !self.text[range.clone()].contains('#'));
        for item in [word.to_owned(), format!("\"{word}\""), format!("'{word}'")] {
            for entry in [format!("{}: {item}", setting.1), format!("- {item}"), item] {
                for spelling in [format!(", {entry}"), format!("{entry}, "), format!("{entry},"), entry] {
                    ranges.extend(self.places(setting, &spelling));
                }
            }
        }
        ranges.into_iter().map(|range| (range, String::new())).collect()
    }

    fn apply(&mut self, Setting(section, key): Setting, value: Value, edits: Vec<Edit>) -> Result<()> {
        let refusal = || {
            format!("summa cannot safely edit `{section}.{key}` as it is written; set it to {value} by hand")
        };
        let mut wanted = self.settings.clone();
        ensure!(wanted[section].is_object() || wanted[section].is_null(), refusal());
        wanted[section][key] = value.clone();
        let wanted = without_empties(wanted, section, key);
        let mut edited = edits.into_iter().filter_map(|(range, new)| {
            let mut text = self.text.clone();
            text.replace_range(range, &new);
            Self::parse(text).ok()
        });
        *self = edited
            .find(|file| without_empties(file.settings.clone(), section, key) == wanted)
            .with_context(refusal)?;
        Ok(())
    }

    /// The lines from a section's header up to the next one.
    fn section(&self, Setting(section, _): Setting) -> Vec<Range<usize>> {
        let is_header = |line: &Range<usize>| {
            let text = &self.text[line.clone()];
            !yaml::is_blank(text) && !text.starts_with([' ', '\t', '}', ']'])
        };
        let names_it = |line: &Range<usize>| {
            let name = self.text[line.clone()].split_once(':').unwrap_or_default().0;
            name.trim_end().trim_matches(['"', '\'']) == section
        };
        let mut lines = yaml::lines(&self.text).skip_while(|line| !names_it(line));
        lines.next().into_iter().chain(lines.take_while(|line| !is_header(line))).collect()
    }

    fn places(&self, setting: Setting, needle: &str) -> impl Iterator<Item = Range<usize>> {
        self.section(setting).into_iter().flat_map(move |line| {
            let starts = self.text[line.clone()].match_indices(needle).map(move |(at, _)| line.start + at);
            starts.map(|start| start..start + needle.len())
        })
    }

    fn lines_after(&self, line: &Range<usize>, new: &str) -> Edit {
        (line.end..line.end, yaml::continuation(&self.text[..line.end], new))
    }
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// To Hermes an empty list or section is the same as none.
fn without_empties(settings: Value, section: &str, key: &str) -> Value {
    let is_empty = |value: &Value| [json!(null), json!([]), json!({})].contains(value);
    let mut settings = settings.as_object().cloned().unwrap_or_default();
    if let Some(Value::Object(keys)) = settings.get_mut(section) {
        keys.retain(|name, value| name != key || !is_empty(value));
    }
    settings.retain(|name, value| name != section || !is_empty(value));
    settings.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENABLED: Setting = Setting("plugins", "enabled");
    const ENGINE: Setting = Setting("context", "engine");

    #[test]
    fn a_list_grows_and_shrinks_in_its_own_style() {
        for (before, after) in [
            ("", "plugins:\n  enabled: [summa]\n"),
            ("a: 1 # [x]\r\n", "a: 1 # [x]\r\nplugins:\r\n  enabled: [summa]\r\n"),
            (
                "plugins:\n  enabled:\n  - x # why\nb: 2\n",
                "plugins:\n  enabled:\n  - x # why\n  - summa\nb: 2\n",
            ),
            ("\u{feff}plugins: {enabled: [summary]}\n", "\u{feff}plugins: {enabled: [summary, summa]}\n"),
            (
                "plugins: # mine\n    disabled: [x]\n",
                "plugins: # mine\n    enabled: [summa]\n    disabled: [x]\n",
            ),
            ("plugins:\n  enabled: [] # none\n", "plugins:\n  enabled: [summa] # none\n"),
        ] {
            let mut file = ConfigFile::parse(before.into()).unwrap();
            file.add(ENABLED, "summa").unwrap();
            assert_eq!(file.text, after);
            file.remove(ENABLED, "summa").unwrap();
            assert_eq!(file.text, before);
        }
    }

    #[test]
    fn empty_values_are_filled_in() {
        for before in
            ["plugins:", "plugins: {}", "plugins: ~", "plugins:\n  enabled:\n", "plugins:\n  enabled: null"]
        {
            let mut file = ConfigFile::parse(before.into()).unwrap();
            file.add(ENABLED, "summa").unwrap();
            assert_eq!(file.settings, json!({"plugins": {"enabled": ["summa"]}}), "{before}");
        }
    }

    #[test]
    fn a_word_is_replaced_and_put_back() {
        for before in ["context:\n  # lcm is mine\n  engine: 'lcm' # lcm\n", "context: {x: 1}\n", "a: 1\n"] {
            let mut file = ConfigFile::parse(before.into()).unwrap();
            let earlier = file.get(ENGINE).clone();
            file.set(ENGINE, Some("summa")).unwrap();
            assert_eq!(file.get(ENGINE), "summa");
            file.set(ENGINE, earlier.as_str()).unwrap();
            assert_eq!(file.text, before);
        }
    }

    #[test]
    fn what_cannot_be_edited_alone_is_refused() {
        for text in
            ["plugins:\n  enabled: &list [x]\nother: *list\n", "plugins: all\n", "plugins:\n  enabled: x\n"]
        {
            let error = ConfigFile::parse(text.into()).unwrap().add(ENABLED, "summa").unwrap_err();
            assert!(error.to_string().contains("by hand"), "{error}");
        }
    }
}
