//! Finds any of a few literals, in any letter case, with tables that the compiler builds.
//!
//! Building an Aho-Corasick automaton takes several times as long as searching a large output with it, and
//! every hook is a new process.

/// How many of a literal's first bytes the tables know. With fewer, many common words would have to be compared.
const KNOWN_BYTES: usize = 4;

pub struct Literals<const N: usize> {
    literals: [&'static str; N],
    /// For each place and byte, a bit for every literal that has that byte there, or has ended before it.
    tables: [[u64; 256]; KNOWN_BYTES],
}

impl<const N: usize> Literals<N> {
    /// Each literal must have at least three bytes.
    pub const fn new(literals: [&'static str; N]) -> Self {
        let mut tables = [[0; 256]; KNOWN_BYTES];
        let mut step = 0;
        while step < N * KNOWN_BYTES {
            let (index, place) = (step / KNOWN_BYTES, step % KNOWN_BYTES);
            let literal = literals[index].as_bytes();
            if place == KNOWN_BYTES - 1 && literal.len() == place {
                let mut byte = 0;
                while byte < 256 {
                    tables[place][byte] |= 1 << index;
                    byte += 1;
                }
            } else {
                tables[place][literal[place].to_ascii_lowercase() as usize] |= 1 << index;
                tables[place][literal[place].to_ascii_uppercase() as usize] |= 1 << index;
            }
            step += 1;
        }
        Self { literals, tables }
    }

    /// The offset of the first match at or after `from`, and the literal's index. If several match, the first listed
    /// wins.
    #[inline]
    pub fn find(&self, text: &[u8], from: usize) -> Option<(usize, usize)> {
        let [first, second, third, fourth] = &self.tables;
        let [a, b, c, rest @ ..] = text.get(from..)? else { return None };
        let (a, b, c) = (*a as usize, *b as usize, *c as usize);
        // `one`, `two` and `three` have a bit for each literal that starts with the last so many bytes read.
        let (mut one, mut two, mut three) = (first[c], first[b] & second[c], first[a] & second[b] & third[c]);
        for (at, &byte) in (from..).zip(rest) {
            let byte = byte as usize;
            let four = three & fourth[byte];
            if four != 0
                && let Some(index) = self.first_of(four, &text[at..])
            {
                return Some((at, index));
            }
            (one, two, three) = (first[byte], one & second[byte], two & third[byte]);
        }
        let at = from + rest.len();
        (three != 0).then(|| Some((at, self.first_of(three, &text[at..])?)))?
    }

    /// The first of these literals that the text starts with.
    #[cold]
    fn first_of(&self, mut candidates: u64, text: &[u8]) -> Option<usize> {
        while candidates != 0 {
            let index = candidates.trailing_zeros() as usize;
            let literal = self.literals[index].as_bytes();
            if text.get(..literal.len()).is_some_and(|here| here.eq_ignore_ascii_case(literal)) {
                return Some(index);
            }
            candidates &= candidates - 1;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::Literals;

    #[test]
    fn finds_are_whole_and_in_order() {
        let literals = Literals::new(["keyed", "key", "pass"]);
        let found = [0, 6, 12, 99].map(|from| literals.find(b"past KEYED key", from));
        assert_eq!(found, [Some((5, 0)), Some((11, 1)), None, None]);
    }
}
