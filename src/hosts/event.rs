//! Reads a hook's input into a wire type, so that a field which the host has renamed is an error and never empty.

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// `what` names the value for a person, as in "the Stop event".
pub fn read<'a, T: Deserialize<'a>>(what: &str, value: &'a Value) -> Result<T> {
    T::deserialize(value).map_err(|error| {
        // Serde's other messages quote the value, which may be private, and this one goes to the error log.
        let error = error.to_string();
        let fault = match error.strip_prefix("missing field ") {
            Some(field) => format!("has no field {field}"),
            None => "has a field of an unknown type".to_owned(),
        };
        changed(what, &fault)
    })
}

/// A field that must be there, and is too large to copy or has no fixed shape.
pub fn field<'a>(what: &str, value: &'a Value, name: &str) -> Result<&'a Value> {
    value.get(name).ok_or_else(|| changed(what, &format!("has no field `{name}`")))
}

/// Like [`field`], for a list.
pub fn items<'a>(what: &str, value: &'a Value, name: &str) -> Result<&'a [Value]> {
    let items = field(what, value, name)?.as_array();
    Ok(items.ok_or_else(|| changed(what, &format!("has no list in `{name}`")))?)
}

/// For `deserialize_with`, on a detail that summa can do without. An odd value must not cost the whole event: an exit
/// code may be too large on Windows, or come from another extension's tool.
pub fn if_usable<'a, D: Deserializer<'a>, T: DeserializeOwned>(field: D) -> Result<Option<T>, D::Error> {
    Ok(T::deserialize(Value::deserialize(field)?).ok())
}

/// Like [`if_usable`], for a number of tokens. A host's estimate may be a fraction, or -1 if it has none.
pub fn tokens<'a, D: Deserializer<'a>>(field: D) -> Result<Option<u64>, D::Error> {
    let number: Option<f64> = if_usable(field)?;
    Ok(number.filter(|number| *number >= 0.0).map(|number| number.round() as u64))
}

/// One block of a tool's result.
#[derive(Deserialize)]
pub struct Block<'a> {
    #[serde(rename = "type")]
    pub kind: &'a str,
    text: Option<&'a str>,
}

/// The text blocks, with a line break between them.
pub fn text_of(what: &str, blocks: &[Block]) -> Result<String> {
    let texts = blocks.iter().filter(|block| block.kind == "text").map(|block| block.text);
    let texts: Option<Vec<_>> = texts.collect();
    Ok(texts.ok_or_else(|| changed(what, "has no field `text`"))?.join("\n"))
}

fn changed(what: &str, fault: &str) -> anyhow::Error {
    anyhow!("{what} {fault}; if the host has changed its format, update summa")
}
