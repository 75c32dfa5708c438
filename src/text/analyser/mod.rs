//! Splits code, prose and CJK into search terms.
