//! English stems, remembered because stemming costs more than all the rest of the analyser.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

/// Anything longer is a name rather than a word.
const MAX_WORD_BYTES: usize = 16;
const SLOT_BITS: u32 = 14;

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

/// A table of fixed size in which a new word takes the place of an old one.
#[derive(Clone, Default)]
pub(super) struct Stems {
    slots: Vec<(u128, Box<str>)>,
    /// The first few words bypass the table, so that a short query does not pay for making it.
    asked: u32,
    latest: String,
}

impl Stems {
    pub(super) fn of<'a>(&'a mut self, word: &'a str) -> &'a str {
        if !(3..=MAX_WORD_BYTES).contains(&word.len()) || !word.bytes().all(|byte| byte.is_ascii_lowercase())
        {
            return word;
        }
        if self.slots.is_empty() {
            self.asked += 1;
            if self.asked < 200 {
                self.latest = stem(word);
                return &self.latest;
            }
            self.slots.resize(1 << SLOT_BITS, Default::default());
        }
        let mut padded = [0; MAX_WORD_BYTES];
        padded[..word.len()].copy_from_slice(word.as_bytes());
        let key = u128::from_le_bytes(padded);
        let hash = (key as u64 ^ ((key >> 64) as u64).rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = &mut self.slots[(hash >> (64 - SLOT_BITS)) as usize];
        if slot.0 != key {
            *slot = (key, stem(word).into());
        }
        &slot.1
    }
}

fn stem(word: &str) -> String {
    let american = BRITISH_ENDINGS.iter().find_map(|(british, american)| {
        word.strip_suffix(british).filter(|root| root.len() >= 3).map(|root| format!("{root}{american}"))
    });
    let base = american.map_or(Cow::Borrowed(*BASE_FORMS.get(word).unwrap_or(&word)), Cow::Owned);
    Stemmer::create(Algorithm::English).stem(&base).into_owned()
}
