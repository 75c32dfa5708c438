//! `save_file` and `save_text`.

use anyhow::Result;

use super::{Call, Reply};
use crate::archive::save::Reach;

pub fn save_file(call: &Call) -> Result<Reply> {
    let path = call.arguments.text("path").unwrap_or_default();
    let (label, encoding) = (call.arguments.text("label"), call.arguments.text("encoding"));
    let saved = call.archive.save_paths(call.caller, &[path.into()], label, encoding, Reach::Roots)?;
    Ok(saved.for_agent(call.caller)?.into())
}

pub fn save_text(call: &Call) -> Result<Reply> {
    let text = |name| call.arguments.text(name).unwrap_or_default();
    Ok(call.archive.save_text(call.caller, text("text"), text("label"))?.for_agent(call.caller)?.into())
}
