//! Estimates how many tokens a model sees.
#![allow(unused_variables)]

/// By script, since characters ÷ 4 is several times off for CJK.
pub fn estimate(text: &str) -> u64 {
    todo!()
}
