//! Turns the bytes of a file into readable text.
