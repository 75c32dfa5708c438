//! The inside of the `summa` binary. None of it is a public API.
//!
//! Each module imports only from those listed after it; `docs/architecture.md` says what each is for.
#![doc(hidden)]

pub mod log;

pub mod hosts;

pub mod text;

pub mod model;
pub mod platform;
