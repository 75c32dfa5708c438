//! Saving files and texts as documents.
