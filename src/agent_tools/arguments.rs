//! A tool's parameters, and the check of what a model sent for them.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};

use crate::text::chars;

pub struct Parameter {
    pub name: &'static str,
    pub required: bool,
    shape: Shape,
    hint: &'static str,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    Number,
    Switch,
    Choice(&'static [&'static str]),
}

impl Parameter {
    pub const fn optional(name: &'static str, shape: Shape) -> Self {
        Self { name, required: false, shape, hint: "" }
    }

    pub const fn required(name: &'static str, shape: Shape) -> Self {
        Self { name, required: true, shape, hint: "" }
    }

    pub const fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    pub fn schema(&self) -> Value {
        let mut schema = match self.shape {
            Shape::Text => json!({ "type": "string" }),
            Shape::Number => json!({ "type": "integer" }),
            Shape::Switch => json!({ "type": "boolean" }),
            Shape::Choice(choices) => json!({ "type": "string", "enum": choices }),
        };
        if !self.hint.is_empty() {
            schema["description"] = self.hint.into();
        }
        schema
    }

    /// Converts a sent value to the parameter's type. Models often send a number as a string, or a conversation's
    /// code as a number, so both are accepted.
    fn read(&self, sent: &Value) -> Result<Value> {
        let text = match sent {
            Value::String(text) => text.clone(),
            Value::Number(_) | Value::Bool(_) => sent.to_string(),
            _ => bail!("`{}` cannot be a list or an object", self.name),
        };
        let name = self.name;
        Ok(match self.shape {
            Shape::Text => text.into(),
            Shape::Number => {
                let number = text.trim().trim_end_matches(".0").parse::<u64>();
                number.ok().with_context(|| format!("`{name}` must be a whole number, 0 or more"))?.into()
            }
            Shape::Switch => {
                text.parse::<bool>().ok().with_context(|| format!("`{name}` must be true or false"))?.into()
            }
            Shape::Choice(choices) => {
                ensure!(choices.contains(&text.as_str()), "`{name}` must be one of {}", choices.join(", "));
                text.into()
            }
        })
    }
}

/// Arguments of the right types, with every required one present.
pub struct Arguments(Map<String, Value>);

impl Arguments {
    pub fn check(parameters: &[Parameter], sent: &Value) -> Result<Self> {
        let sent = sent.as_object().context("the arguments must be a JSON object")?;
        let mut checked = Map::new();
        for parameter in parameters {
            // Some providers make a model fill in every field, and it then leaves the unwanted ones empty.
            let value = sent
                .get(parameter.name)
                .filter(|value| !value.is_null() && (parameter.required || *value != ""));
            ensure!(value.is_some() || !parameter.required, "`{}` is required", parameter.name);
            checked.extend(
                value
                    .map(|value| parameter.read(value))
                    .transpose()?
                    .map(|value| (parameter.name.to_owned(), value)),
            );
        }
        if let Some(unknown) =
            sent.keys().find(|name| parameters.iter().all(|parameter| parameter.name != *name))
        {
            let known: Vec<_> = parameters.iter().map(|parameter| parameter.name).collect();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            bail!("there is no argument `{}`; this tool takes {known}", chars::one_line(unknown, 40));
        }
        Ok(Self(checked))
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.0.get(name)?.as_u64()
    }

    pub fn switch(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| *value == true)
    }
}
