//! What is derived from the log, and may be deleted at any time.

pub mod blocklist;
pub mod catalog;
pub mod digest;
pub mod history;
pub mod identity;
pub mod replay;
pub mod search;
pub mod session_events;
mod snapshot;
pub mod summary_tree;
pub mod tree_cache;
mod view;

pub use snapshot::Snapshot;
pub use view::{Span, View, Viewer};
