//! Checking the log, and each projection against it.
