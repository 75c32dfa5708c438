//! Storing a large output and giving the agent a preview of it, from a hook or from `summa run`.
//!
//! `output` (a hook) and `run` each describe their output to `keep`, which stores it and makes the preview.
//! `policy` says what stays whole, and `guard` follows the files that the agent has not seen whole.

mod guard;
pub(super) mod keep;
mod output;
pub(super) mod policy;
pub mod process;
pub mod run;
