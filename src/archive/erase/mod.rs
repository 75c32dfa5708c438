//! Forgetting, purging and expiry.
