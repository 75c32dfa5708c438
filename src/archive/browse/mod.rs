//! Lookups for someone who leafs through the archive, a page at a time.

mod changes;
pub mod conversations;
pub mod documents;
pub mod finder;
pub mod layers;
pub mod limits;
pub mod records;
pub mod savings;
pub mod spellings;

// What these lookups take and return, so that a caller need not reach past `archive`.
pub use crate::projections::catalog::{Conversation, Totals, TreeRow};
pub use crate::projections::session_events::{Failure, FileChange, Place};
pub use crate::projections::summary_tree::{Node, NodeState};
pub use crate::projections::{Snapshot, View};
