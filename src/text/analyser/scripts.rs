//! Text beyond ASCII: accents, and scripts that are written without spaces.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

use super::{Role, Term};

/// Chinese, Japanese, Thai and their like, and Korean, which joins particles to its words.
pub(super) fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e01}'..='\u{eff}' | '\u{1000}'..='\u{11ff}' | '\u{1780}'..='\u{17d3}' | '\u{3005}'..='\u{3007}'
        | '\u{3041}'..='\u{30fa}' | '\u{30fc}'..='\u{31ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7ff}'
        | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ffdc}' | '\u{20000}'..='\u{323af}')
}

pub(super) fn is_word_char(c: char) -> bool {
    (c.is_alphanumeric() || c == '_' || is_combining_mark(c)) && !is_unspaced(c)
}

pub(super) fn fold(word: &str, folded: &mut String, most_bytes: usize) {
    for c in word.nfkd().flat_map(char::to_lowercase) {
        if folded.len() >= most_bytes {
            break;
        }
        match c {
            // Accents, the vowel points of Hebrew and Arabic, and variation selectors.
            '_'
            | '\u{300}'..='\u{36f}'
            | '\u{591}'..='\u{5c7}'
            | '\u{64b}'..='\u{65f}'
            | '\u{fe00}'..='\u{fe0f}' => {}
            'ß' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' => folded.push('d'),
            'ı' => folded.push('i'),
            'ς' => folded.push('σ'),
            _ => folded.push(c),
        }
    }
}

/// Emits each character of the run that starts here, and each pair of neighbours. Returns the run's end.
pub(super) fn unspaced_run(text: &str, start: usize, emit: &mut impl FnMut(Term)) -> usize {
    let end = text[start..].find(|c| !is_unspaced(c)).map_or(text.len(), |length| start + length);
    let run = &text[start..end];
    if is_nfkc_quick(run.chars()) == IsNormalized::Yes {
        grams(run, |within| start + within.start..start + within.end, emit);
    } else {
        grams(&run.nfkc().collect::<String>(), |_| start..end, emit);
    }
    end
}

fn grams(run: &str, place: impl Fn(Range<usize>) -> Range<usize>, emit: &mut impl FnMut(Term)) {
    let mut before = None;
    for (at, c) in run.char_indices() {
        let end = at + c.len_utf8();
        let role = if c.len_utf8() == run.len() { Role::Word } else { Role::Character };
        emit(Term { text: &run[at..end], bytes: place(at..end), role });
        if let Some(start) = before.replace(at) {
            emit(Term { text: &run[start..end], bytes: place(start..end), role: Role::Word });
        }
    }
}
