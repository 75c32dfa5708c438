//! Passing signals on to a child.
