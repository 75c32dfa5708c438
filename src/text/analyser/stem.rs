//! English stems, remembered because stemming costs more than all the rest of the analyser.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

/// Anything longer is a name rather than a word.
const MAX_WORD_BYTES: usize = 16;
const FEWEST_SLOTS: usize = 1 << 8;
/// 2 MB.
const MOST_SLOTS: usize = 1 << 16;

/// Each comma-separated group is a base word followed by its irregular forms, which suffix rules cannot stem.
/// Some forms that are also common nouns, such as `left` and `bit`, are left out.
const IRREGULAR: &str = "become became,begin began begun,break broke broken,bring brought,build built,\
    buy bought,catch caught,child children,choose chose chosen,come came,draw drew drawn,drink drank,\
    drive drove driven,eat ate eaten,fall fell fallen,feel felt,fight fought,find found,fly flew flown,\
    forget forgot forgotten,freeze froze frozen,get got gotten,give gave given,go went gone goes,\
    grow grew grown,hang hung,hear heard,hide hid hidden,hold held,index indices,keep kept,know knew known,\
    learn learnt,lose lost,make made,man men,mean meant,meet met,override overrode overridden,\
    overwrite overwrote overwritten,pay paid,rebuild rebuilt,rewrite rewrote rewritten,ride rode ridden,\
    run ran,say said,see saw seen,sell sold,send sent,show shown,sing sang sung,sleep slept,\
    speak spoke spoken,spend spent,stand stood,steal stole stolen,swim swam,take took taken,teach taught,\
    tell told,think thought,throw threw thrown,understand understood,wake woke,wear wore worn,win won,\
    woman women,write wrote written";

const BRITISH_ENDINGS: [(&str, &str); 9] = [
    ("our", "or"),
    ("ours", "ors"),
    ("oured", "ored"),
    ("ourite", "orite"),
    ("ise", "ize"),
    ("ises", "izes"),
    ("ised", "ized"),
    ("ising", "izing"),
    ("isation", "ization"),
];

static BASE_FORMS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let families = IRREGULAR.split(',').filter_map(|family| family.split_once(' '));
    families.flat_map(|(base, forms)| forms.split(' ').map(move |form| (form, base))).collect()
});

/// A word or a stem, filled up with zeros.
type Padded = [u8; MAX_WORD_BYTES];

/// A table in which a new word takes the place of an old one. It starts small, so that a short query does not pay
/// for making it, and grows with the number of words that it lacked.
#[derive(Clone, Default)]
pub(super) struct Stems {
    slots: Vec<(Padded, Padded)>,
    misses: usize,
}

impl Stems {
    pub(super) fn of<'a>(&'a mut self, word: &'a str) -> &'a str {
        if !(3..=MAX_WORD_BYTES).contains(&word.len()) {
            return word;
        }
        let key = padded(word);
        if !is_lowercase(key, word.len()) {
            return word;
        }
        if self.misses >= self.slots.len() / 2 && self.slots.len() < MOST_SLOTS {
            self.slots = vec![Default::default(); (self.slots.len() * 16).max(FEWEST_SLOTS)];
        }
        let hash = (key as u64 ^ ((key >> 64) as u64).rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let place = (hash >> (64 - self.slots.len().ilog2())) as usize;
        let (known, its_stem) = &mut self.slots[place];
        if u128::from_le_bytes(*known) != key {
            self.misses += 1;
            (*known, *its_stem) = (key.to_le_bytes(), padded(&stem(word)).to_le_bytes());
        }
        let stem = u128::from_le_bytes(*its_stem);
        let length = MAX_WORD_BYTES - stem.leading_zeros() as usize / 8;
        // Most stems are the start of their word, which spares checking their bytes.
        if (stem ^ key).trailing_zeros() as usize / 8 >= length {
            return &word[..length];
        }
        str::from_utf8(&its_stem[..length]).unwrap_or(word)
    }
}

/// The word's bytes as one little-endian number. No stem is longer than the longest word.
fn padded(word: &str) -> u128 {
    // Two reads that may overlap cover every length, without a loop.
    fn ends<const N: usize>(word: &[u8]) -> Option<u128> {
        let number = |bytes: &[u8; N]| {
            let mut padded = Padded::default();
            padded[..N].copy_from_slice(bytes);
            u128::from_le_bytes(padded)
        };
        Some(number(word.first_chunk()?) | number(word.last_chunk()?) << (8 * (word.len() - N)))
    }
    let word = word.as_bytes();
    ends::<8>(word)
        .or_else(|| ends::<4>(word))
        .or_else(|| ends::<2>(word))
        .or_else(|| ends::<1>(word))
        .unwrap_or(0)
}

/// Whether the first `length` bytes are all from `a` to `z`. It tests them at once, which spares a loop's branches.
fn is_lowercase(word: u128, length: usize) -> bool {
    const ONES: u128 = u128::from_le_bytes([1; MAX_WORD_BYTES]);
    // The sum sets the high bit of each ASCII byte that is at least `least`.
    let at_least = |least: u8| word.wrapping_add(ONES * u128::from(0x80 - least));
    at_least(b'a') & !at_least(b'z' + 1) & !word & (ONES << 7)
        == (ONES << 7) >> (8 * (MAX_WORD_BYTES - length))
}

fn stem(word: &str) -> String {
    let american = BRITISH_ENDINGS.iter().find_map(|(british, american)| {
        word.strip_suffix(british).filter(|root| root.len() >= 3).map(|root| format!("{root}{american}"))
    });
    let base = american.map_or(Cow::Borrowed(*BASE_FORMS.get(word).unwrap_or(&word)), Cow::Owned);
    Stemmer::create(Algorithm::English).stem(&base).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_of_small_letters_are_stemmed() {
        for length in 1..MAX_WORD_BYTES - 2 {
            for (place, other) in (0..=length).flat_map(|place| ('\0'..='\u{fff}').map(move |c| (place, c))) {
                let mut word = "z".repeat(length);
                word.insert(place, other);
                assert_eq!(is_lowercase(padded(&word), word.len()), other.is_ascii_lowercase(), "{word:?}");
            }
        }
    }

    #[test]
    fn the_table_gives_the_same_stems_while_it_grows() {
        let mut stems = Stems::default();
        let letters =
            |number: usize| [number, number / 26, number / 676].map(|at| char::from(b'a' + (at % 26) as u8));
        for number in (0..5000).chain(0..5000) {
            for ending in ["ing", "ationalisings", "qwertzuiopasd"] {
                let word = String::from_iter(letters(number)) + ending;
                assert_eq!(stems.of(&word), stem(&word));
            }
        }
        assert_eq!(stems.slots.len(), MOST_SLOTS);
    }
}
