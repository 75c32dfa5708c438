//! Cuts a text into the passages that search returns.
