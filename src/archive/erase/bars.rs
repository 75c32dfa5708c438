//! Which arriving rows repeat something that was forgotten.

use anyhow::Result;

use crate::model::{ConversationId, Key, Message, Note, Part, Standing};
use crate::projections::catalog::Catalog;

/// The tool calls that a row makes or answers, as tombstones name them.
pub fn call_keys(message: &Message, conversation: ConversationId) -> impl Iterator<Item = Key> {
    let ids = message.parts.iter().filter_map(|part| match part {
        Part::Call(call) => Some(&call.id),
        Part::Result(result) => Some(&result.call_id),
        _ => None,
    });
    ids.filter(|id| !id.is_empty()).map(move |id| Key::of(id).within(conversation))
}

/// `has_erasures` says that the conversation has lost a row.
pub fn repeats_erased(
    catalog: &Catalog,
    host: &str,
    id: ConversationId,
    message: &Message,
    has_erasures: bool,
) -> Result<bool> {
    if catalog.last_forget().0 == 0 {
        return Ok(false);
    }
    // Bookkeeping such as a title or the last prompt quotes earlier rows, and nothing says which.
    let may_only_quote = message.parts.is_empty()
        && message.standing != Standing::NotUnderstood
        && message.id.is_none()
        && message.rewind.is_none()
        && message.notes.iter().all(|note| matches!(note, Note::Title(_)));
    if may_only_quote {
        return Ok(has_erasures);
    }
    let identity = message.identity.iter().map(|identity| Key::identity(host, identity));
    for key in identity.chain(call_keys(message, id)) {
        if catalog.is_barred(key)? {
            return Ok(true);
        }
    }
    Ok(false)
}
