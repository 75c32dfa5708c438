//! Edits a host's JSON settings in place, so that their order, layout and comments survive.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::connection::{Plan, read_settings};

const BOM: &str = "\u{feff}";

pub struct Settings {
    path: PathBuf,
    before: Option<String>,
    root: CstRootNode,
    /// What the file held when it was read.
    pub found: Value,
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        let before = read_settings(path)?;
        let content = before.as_deref().unwrap_or_default().trim_start_matches(BOM);
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let left = |why: String| {
            anyhow!("{} {why}, so it is left as it is; repair it and try again", path.display())
        };
        let root =
            CstRootNode::parse(content, &options).map_err(|error| left(format!("is not JSON ({error})")))?;
        let found = root.to_serde_value().unwrap_or_else(|| json!({}));
        ensure!(found.is_object(), left("holds no JSON object".into()));
        Ok(Self { path: path.to_owned(), before, root, found })
    }

    /// Adds the changes made so far to a plan.
    pub fn plan(self, plan: &mut Plan) {
        if self.root.to_serde_value().is_some_and(|now| now != self.found) {
            let bom =
                if self.before.as_ref().is_some_and(|before| before.starts_with(BOM)) { BOM } else { "" };
            let after = format!("{bom}{}", self.root);
            plan.edit(&self.path, self.before, Some(after));
        }
    }

    pub fn get(&self, keys: &[&str]) -> &Value {
        keys.iter().fold(&self.found, |value, key| &value[key])
    }

    /// Sets a value, or removes the key for null.
    pub fn set(&self, keys: &[&str], value: &Value) -> Result<()> {
        let Some((key, parents)) = keys.split_last().filter(|_| self.get(keys) != value) else {
            return Ok(());
        };
        let value = (!value.is_null()).then(|| to_insert(value));
        let object = self.object(parents)?;
        match (object.get(key), value) {
            (Some(property), Some(value)) => property.set_value(value),
            (None, Some(value)) => drop(object.append(key, value)),
            (_, None) => self.remove(keys)?,
        }
        Ok(())
    }

    pub fn remove_elements(&self, keys: &[&str], goes: impl Fn(&CstNode) -> bool) -> Result<()> {
        let Some((key, parents)) = keys.split_last() else { return Ok(()) };
        let Some(list) = self.object(parents)?.array_value(key) else { return Ok(()) };
        list.elements().into_iter().filter(goes).for_each(CstNode::remove);
        if list.elements().is_empty() { self.remove(keys) } else { Ok(()) }
    }

    /// Removes a key, and each object that this leaves empty.
    fn remove(&self, keys: &[&str]) -> Result<()> {
        let Some((key, parents)) = keys.split_last() else { return Ok(()) };
        let object = self.object(parents)?;
        if let Some(property) = object.get(key) {
            property.remove();
        }
        if object.properties().is_empty() { self.remove(parents) } else { Ok(()) }
    }

    pub fn object(&self, keys: &[&str]) -> Result<CstObject> {
        keys.iter().try_fold(self.root.object_value_or_set(), |object, key| {
            object.object_value_or_create(key).with_context(|| self.misshapen(key))
        })
    }

    pub fn misshapen(&self, key: &str) -> String {
        format!(
            "`{key}` in {} has the wrong type, so the file is left as it is; repair it",
            self.path.display()
        )
    }
}

fn to_insert(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(switch) => CstInputValue::Bool(*switch),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_insert).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), to_insert(value))).collect())
        }
    }
}
