//! Estimates how many tokens a model sees.

/// Weighs each character by its writing system, since one token per four characters is several times too low for CJK.
pub fn estimate(text: &str) -> u64 {
    let quarters: u64 =
        if text.is_ascii() { text.len() as u64 } else { text.chars().map(quarter_tokens).sum() };
    quarters.div_ceil(4)
}

fn quarter_tokens(character: char) -> u64 {
    match character {
        ..'\u{80}' => 1,
        // Accented Latin, Greek, Cyrillic, Hebrew and Arabic.
        '\u{80}'..'\u{800}' => 2,
        // The scripts of South and East Asia, and symbols.
        '\u{800}'..'\u{10000}' => 4,
        // Emoji and rare ideographs are split into bytes.
        _ => 8,
    }
}

#[cfg(test)]
mod tests {
    use super::estimate;

    #[test]
    fn scripts_weigh_differently() {
        assert_eq!(["", "a", "abcdefgh", "привет", "部署方案", "🙂"].map(estimate), [0, 1, 2, 3, 4, 2]);
    }
}
