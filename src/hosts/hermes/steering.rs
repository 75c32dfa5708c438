//! What the user sends with `/steer`. Hermes adds it to the latest tool result, between two marks.

pub const OPENING: &str = "\n[OUT-OF-BAND USER MESSAGE";
pub const CLOSING: &str = "\n[/OUT-OF-BAND USER MESSAGE]";

/// The text between each `OPENING` and its `CLOSING`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(OPENING).skip(1).filter_map(|marked| Some(marked.split_once("]\n")?.1.rsplit_once(CLOSING)?.0))
}
