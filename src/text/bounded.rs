//! Collects any amount of input into what one record can hold.

use std::collections::VecDeque;
use std::io;

use crate::model::MAX_PAYLOAD_BYTES;

/// The bytes kept at each end. It is under half the limit, to leave room for the notice and for masks that are longer
/// than their secrets.
const HALF: usize = MAX_PAYLOAD_BYTES / 2 - (256 << 10);

/// Keeps everything, or past the limit the start, a notice and the end.
#[derive(Default)]
pub struct HeadAndTail {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

impl HeadAndTail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (head, tail) = bytes.split_at(bytes.len().min(HALF - self.head.len()));
        self.head.extend_from_slice(head);
        let tail = &tail[tail.len().saturating_sub(HALF)..];
        self.tail.drain(..(self.tail.len() + tail.len()).saturating_sub(HALF));
        self.tail.extend(tail);
    }

    pub fn total_bytes(&self) -> u64 {
        self.total
    }

    pub fn finish(self) -> Vec<u8> {
        let Self { mut head, tail, total } = self;
        let dropped = total - (head.len() + tail.len()) as u64;
        if dropped > 0 {
            let dropped = super::chars::grouped(dropped);
            head.extend(
                format!(" [... {dropped} bytes not stored: a record holds at most 64 MB ...] ").bytes(),
            );
        }
        head.reserve_exact(tail.len());
        head.extend_from_slice(tail.as_slices().0);
        head.extend_from_slice(tail.as_slices().1);
        head
    }

    pub fn finish_text(self) -> String {
        String::from_utf8(self.finish())
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }
}

impl io::Write for HeadAndTail {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Returns the bytes unchanged if one record can hold them, and otherwise their start, a notice and their end.
pub fn fit(bytes: &[u8]) -> std::borrow::Cow<'_, [u8]> {
    if bytes.len() <= MAX_PAYLOAD_BYTES {
        return bytes.into();
    }
    let mut kept = HeadAndTail::default();
    kept.push(bytes);
    kept.finish().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_limit_both_ends_stay() {
        let mut kept = HeadAndTail::default();
        kept.push(b"first");
        (0..70).for_each(|_| kept.push(&vec![b'x'; 1 << 20]));
        kept.push(b"last");
        let text = kept.finish_text();
        assert!(text.len() <= MAX_PAYLOAD_BYTES && text.starts_with("first") && text.ends_with("last"));
        assert!(text.contains("6,815,753 bytes not stored"));
    }
}
