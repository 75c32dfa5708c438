//! Pure functions on text.

pub mod analyser;
pub mod bounded;
pub mod chars;
pub mod diff;
pub mod extract;
pub mod passages;
pub mod preview;
pub mod quote;
pub mod redact;
pub mod shell;
pub mod tokens;
