//! `config.toml`, with the variables that override it.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use super::keys::{DEFINITIONS, Definition, definition};
use super::{DataFolder, Settings};
use crate::platform;

/// The file as the user wrote it. It can be edited while a value in it is wrong.
pub struct SettingsFile {
    path: PathBuf,
    document: DocumentMut,
}

/// A setting's present value.
#[derive(serde::Serialize)]
pub struct Listed {
    pub key: String,
    pub value: serde_json::Value,
    /// `default`, `file`, or the name of a variable.
    pub source: &'static str,
}

impl Listed {
    /// The value in the form that `config set` accepts, or an empty string if it is unset.
    pub fn typed(&self) -> String {
        match &self.value {
            serde_json::Value::Null => String::new(),
            serde_json::Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }
}

impl SettingsFile {
    pub fn read(folder: &DataFolder) -> Result<Self> {
        let path = folder.settings_file();
        let text = match std::fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Self { path, document: DocumentMut::new() });
            }
            result => result.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let text = encoding_rs::UTF_8.decode(&text).0;
        let document = text.parse().map_err(|error: toml_edit::TomlError| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let line = before.matches('\n').count() + 1;
            anyhow!(
                "{} is not valid TOML at line {line} ({}); mend or delete it",
                path.display(),
                error.message().trim()
            )
        })?;
        Ok(Self { path, document })
    }

    /// Checks every value.
    pub fn settings(&self) -> Result<Settings> {
        let written = self.written();
        for (key, value) in &written {
            definition(key).and_then(|definition| definition.shape.check(value)).with_context(|| {
                format!("`{key}` in {} is wrong (`summa config unset {key}` removes it)", self.path.display())
            })?;
        }
        let mut values = Vec::with_capacity(DEFINITIONS.len());
        for definition in DEFINITIONS.iter().filter(|definition| !definition.key.contains('*')) {
            let (value, _) = effective(definition, definition.key, &written)?;
            values.extend(value.map(|value| (definition.key, value)));
        }
        let of_hosts = written.iter().filter(|(key, _)| key.starts_with("hosts."));
        Settings::from_values(values.into_iter().chain(of_hosts.map(|(key, value)| (&**key, as_json(value)))))
    }

    pub fn get(&self, key: &str) -> Result<Listed> {
        let (value, source) = effective(definition(key)?, key, &self.written())?;
        Ok(Listed { key: key.to_owned(), value: value.unwrap_or_default(), source })
    }

    /// What is wrong with the value that the file holds for this key.
    pub fn fault(&self, key: &str) -> Option<anyhow::Error> {
        definition(key).ok()?.shape.check(self.written().get(key)?).err()
    }

    /// The value that `typed` would give the setting, if it can be read.
    pub fn reading(key: &str, typed: &str) -> Option<Listed> {
        let value = definition(key).ok()?.shape.read(key, typed).ok()?;
        Some(Listed { key: key.to_owned(), value: as_json(&value), source: "file" })
    }

    /// Every setting, with the per-host ones for each of `hosts`.
    pub fn list(&self, hosts: &[&str]) -> Result<Vec<Listed>> {
        let keys = DEFINITIONS.iter().flat_map(|definition| match definition.key.contains('*') {
            true => hosts.iter().map(|host| definition.key.replace('*', host)).collect(),
            false => vec![definition.key.to_owned()],
        });
        keys.map(|key| self.get(&key)).collect()
    }

    /// Changes a value in memory. An empty one unsets the key.
    pub fn set(&mut self, key: &str, typed: &str) -> Result<()> {
        if typed.trim().is_empty() {
            return self.unset(key);
        }
        let shape = definition(key)?.shape;
        let read = shape.read(key, typed).and_then(|value| shape.admit(key, &value).map(|()| value));
        let mut value = read.with_context(|| format!("`{key}` cannot be set to that"))?;
        let (table, name) = self.holder(key)?;
        match table.get_mut(name).and_then(Item::as_value_mut) {
            Some(earlier) => {
                *value.decor_mut() = earlier.decor().clone();
                *earlier = value;
            }
            None => drop(table.insert(name, Item::Value(value))),
        }
        Ok(())
    }

    /// Removes a value in memory. An unknown key is accepted if the file holds it, so that a typo can be removed.
    pub fn unset(&mut self, key: &str) -> Result<()> {
        if !self.written().contains_key(key) {
            return definition(key).map(drop);
        }
        let (table, name) = self.holder(key)?;
        table.remove(name);
        Ok(())
    }

    pub fn save(&self) -> Result<()> {
        platform::replace_file(&self.path, self.document.to_string().as_bytes())
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn holder<'a>(&mut self, key: &'a str) -> Result<(&mut dyn TableLike, &'a str)> {
        let (sections, name) = key.rsplit_once('.').unwrap_or(("", key));
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for section in sections.split('.').filter(|section| !section.is_empty()) {
            let mut new = Table::new();
            new.set_implicit(true);
            let item = table.entry(section).or_insert(Item::Table(new));
            table = item
                .as_table_like_mut()
                .with_context(|| format!("`{section}` in the settings is not a table"))?;
        }
        Ok((table, name))
    }

    fn written(&self) -> BTreeMap<String, Value> {
        fn collect(table: &dyn TableLike, prefix: &str, values: &mut BTreeMap<String, Value>) {
            for (name, item) in table.iter() {
                match item.as_table_like() {
                    Some(inner) => collect(inner, &format!("{prefix}{name}."), values),
                    None => values
                        .extend(item.clone().into_value().map(|value| (format!("{prefix}{name}"), value))),
                }
            }
        }
        let mut values = BTreeMap::new();
        collect(self.document.as_table(), "", &mut values);
        values
    }
}

/// The value in force for `key`, whose definition is `defined`, and where that value comes from.
fn effective(
    defined: &Definition,
    key: &str,
    written: &BTreeMap<String, Value>,
) -> Result<(Option<serde_json::Value>, &'static str)> {
    if let Some(variable) = defined.variable
        && let Some(typed) = std::env::var(variable).ok().filter(|typed| !typed.trim().is_empty())
    {
        let value =
            defined.shape.read(key, &typed).with_context(|| format!("the variable {variable} is wrong"))?;
        return Ok((Some(as_json(&value)), variable));
    }
    if let Some(value) = written.get(key) {
        return Ok((Some(as_json(value)), "file"));
    }
    if let Some(leader) = defined.follows
        && let (value, source) = effective(definition(leader)?, leader, written)?
        && source != "default"
    {
        return Ok((value, "default"));
    }
    Ok((defined.default.value(), "default"))
}

fn as_json(value: &Value) -> serde_json::Value {
    match value {
        Value::String(text) => text.value().as_str().into(),
        Value::Integer(number) => (*number.value()).into(),
        Value::Float(number) => (*number.value()).into(),
        Value::Boolean(switch) => (*switch.value()).into(),
        Value::Array(items) => items.iter().map(as_json).collect(),
        other => other.to_string().trim().into(),
    }
}
