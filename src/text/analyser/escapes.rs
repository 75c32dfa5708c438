//! Reads `K\u00f6ln` as `Köln`, since many programs write all their JSON that way.

const ESCAPE_BYTES: usize = 6;

pub(super) struct Unescaped {
    pub text: String,
    /// After each escape: the byte reached in `text`, and the one reached in the original.
    reached: Vec<(usize, usize)>,
}

impl Unescaped {
    /// `None` if the text has no escape. Half of a surrogate pair, as in an emoji, becomes a space.
    pub(super) fn of(original: &str) -> Option<Self> {
        let (mut text, mut reached, mut done) = (String::new(), Vec::new(), 0);
        for at in memchr::memchr_iter(b'\\', original.as_bytes()) {
            let digits = original.get(at + 1..at + ESCAPE_BYTES).and_then(|escape| escape.strip_prefix('u'));
            let digits = digits.filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
            let Some(code) = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok()) else { continue };
            text.push_str(&original[done..at]);
            text.push(char::from_u32(code).unwrap_or(' '));
            done = at + ESCAPE_BYTES;
            reached.push((text.len(), done));
        }
        (done > 0).then(|| Self { text: text + &original[done..], reached })
    }

    pub(super) fn original_byte(&self, byte: usize) -> usize {
        let passed = &self.reached[..self.reached.partition_point(|(own, _)| *own <= byte)];
        passed.last().map_or(byte, |(own, original)| original + (byte - own))
    }
}
