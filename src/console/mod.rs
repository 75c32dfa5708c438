//! The local web console.
