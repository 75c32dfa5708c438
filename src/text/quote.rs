//! Keeps stored text from passing for summa's own words or steering a terminal.
#![allow(unused_variables)]

use std::borrow::Cow;

/// Stored text as an agent may see it: unable to imitate any of summa's markers.
pub fn for_agent(text: &str) -> Cow<'_, str> {
    todo!()
}

/// Stored text with its control characters, other than tab and line breaks, made visible.
pub fn for_terminal(text: &str) -> Cow<'_, str> {
    todo!()
}
