//! Finds any of a few literals, in any letter case, with tables that the compiler builds.
//!
//! Building an Aho-Corasick automaton takes several times as long as searching a large output with it, and
//! every hook is a new process.

/// How many of a literal's first bytes the tables know. No literal is shorter.
const KNOWN_BYTES: usize = 3;

pub struct Literals<const N: usize> {
    literals: [&'static str; N],
    /// For each place and byte, a bit for every literal that has that byte there.
    tables: [[u64; 256]; KNOWN_BYTES],
}

impl<const N: usize> Literals<N> {
    pub const fn new(literals: [&'static str; N]) -> Self {
        let mut tables = [[0; 256]; KNOWN_BYTES];
        let mut step = 0;
        while step < N * KNOWN_BYTES {
            let (index, place) = (step / KNOWN_BYTES, step % KNOWN_BYTES);
            let byte = literals[index].as_bytes()[place];
            tables[place][byte.to_ascii_lowercase() as usize] |= 1 << index;
            tables[place][byte.to_ascii_uppercase() as usize] |= 1 << index;
            step += 1;
        }
        Self { literals, tables }
    }

    /// The offset of the first match at or after `from`, and the literal's index. If several match, the first listed
    /// wins.
    pub fn find(&self, text: &[u8], from: usize) -> Option<(usize, usize)> {
        let [first, second, third] = &self.tables;
        let mut rest = text.get(from..)?;
        while let [a, b, c, ..] = *rest {
            let mut candidates = first[a as usize] & second[b as usize] & third[c as usize];
            while candidates != 0 {
                let index = candidates.trailing_zeros() as usize;
                let literal = self.literals[index].as_bytes();
                if rest.get(..literal.len()).is_some_and(|here| here.eq_ignore_ascii_case(literal)) {
                    return Some((text.len() - rest.len(), index));
                }
                candidates &= candidates - 1;
            }
            if let [_, next @ ..] = rest {
                rest = next;
            }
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
