//! What an agent is given in place of a conversation that it does not have in its context.
//!
//! Every line of a packet's own structure starts with summa's tag, which stored text cannot show. So nothing
//! that is quoted can pass for a heading, and the user's voice belongs to the user's records alone.

mod accounts;
mod ending;
mod git_now;
mod handoff;
pub(super) mod requests;
mod restore;
pub(super) mod sections;
pub(super) mod state_text;
pub(super) mod topics;

pub use handoff::{HANDOFF_CHARS, Handoff, state};
pub(super) use restore::restored_state;
