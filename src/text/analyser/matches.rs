//! Where a query's terms stand in a passage: how well they fit together there, and which part to show.

use std::ops::Range;

use super::Analyser;
use super::query::Query;

/// A few lines of code, or a long sentence.
const CLOSE_BYTES: usize = 250;
/// Room for a small word or two between terms that still read as a phrase.
const PHRASE_GAP_BYTES: usize = 8;

// Each constant is the largest fraction by which its penalty or bonus can change a passage's score.
const SCATTER_PENALTY: f32 = 0.5;
const PHRASE_BONUS: f32 = 0.35;
const NAME_BONUS: f32 = 0.2;
const LITERAL_BONUS: f32 = 0.5;
const SPEAKER_BONUS: f32 = 0.3;

/// One thing that a query asks for, in the forms that the index has.
#[derive(Clone, Debug, PartialEq)]
pub struct Sought {
    pub terms: Vec<String>,
    pub weight: f32,
}

#[derive(Clone, Debug)]
pub struct Mark {
    pub bytes: Range<usize>,
    /// This is the index of the matched entry in the list of [`Sought`] that was passed to [`marks`].
    pub sought: usize,
    pub weight: f32,
}

/// In order of their start.
pub fn marks(text: &str, sought: &[Sought], analyser: &mut Analyser) -> Vec<Mark> {
    let mut marks = Vec::new();
    analyser.terms(text, &mut |term| {
        if let Some(index) = sought.iter().position(|one| one.terms.iter().any(|text| text == term.text)) {
            marks.push(Mark { bytes: term.bytes, sought: index, weight: sought[index].weight });
        }
    });
    marks.sort_by_key(|mark| mark.bytes.start);
    marks
}

/// The weight of the marks, in which a repeated term adds little.
fn weight_of(marks: &[Mark]) -> f32 {
    let mut seen = 0_u128;
    let share = |mark: &Mark| {
        let bit = 1 << (mark.sought % 128);
        let repeated = seen & bit != 0;
        seen |= bit;
        mark.weight * if repeated { 0.05 } else { 1.0 }
    };
    marks.iter().map(share).sum()
}

/// The run of marks within `width` bytes that weighs most, and its weight. Of equals, the shortest.
pub fn densest(marks: &[Mark], width: usize) -> Option<(Range<usize>, f32)> {
    let runs = (0..marks.len()).map(|first| {
        let start = marks[first].bytes.start;
        let run = &marks
            [first..first + marks[first..].partition_point(|mark| mark.bytes.start < start + width.max(1))];
        (start..run.iter().map(|mark| mark.bytes.end).max().unwrap_or(start), weight_of(run))
    });
    runs.min_by(|a, b| b.1.total_cmp(&a.1).then(a.0.len().cmp(&b.0.len())))
}

/// What a passage's text shows that its term counts cannot.
pub struct Fit {
    /// The query is one name, path or number, and the passage has it as typed.
    pub is_exact: bool,
    /// Multiplies the passage's score.
    pub factor: f32,
    pub focus: Range<usize>,
}

pub fn fit(text: &str, marks: &[Mark], query: &Query, sought: &[Sought]) -> Fit {
    let Some((mut focus, close)) = densest(marks, CLOSE_BYTES) else {
        return Fit { is_exact: false, factor: 1.0, focus: 0..0 };
    };
    let weight = |index: usize| sought[index].weight;
    let present: f32 =
        (0..sought.len()).filter(|index| marks.iter().any(|mark| mark.sought == *index)).map(weight).sum();
    let mut factor = 1.0 - SCATTER_PENALTY * (1.0 - close / present).max(0.0);

    let follows = |index: &usize| {
        marks.windows(2).any(|two| {
            (two[0].sought + 1, two[1].sought) == (*index, *index)
                && (two[0].bytes.end..=two[0].bytes.end + PHRASE_GAP_BYTES).contains(&two[1].bytes.start)
        })
    };
    let in_phrases: f32 =
        (1..sought.len()).filter(follows).map(|index| weight(index).min(weight(index - 1))).sum();
    factor *= 1.0 + PHRASE_BONUS * in_phrases / present;

    let lower = text.to_ascii_lowercase();
    let named = query.names.iter().filter(|name| find_whole(&lower, name).is_some()).count();
    factor *= 1.0 + NAME_BONUS * named as f32 / query.names.len().max(1) as f32;
    let literal = find_whole(&lower, &query.phrase);
    if let Some(at) = literal {
        factor *= 1.0 + LITERAL_BONUS;
        focus = at..at + query.phrase.len();
    }
    // A passage that starts with a query term and a colon gets a bonus, because such a label names its speaker
    // (`Ann: …`) or its subject (`error: …`).
    if marks[0].bytes.start == 0 && text[marks[0].bytes.end..].starts_with(": ") {
        factor *= 1.0 + SPEAKER_BONUS;
    }
    Fit { is_exact: literal.is_some() && query.names == [query.phrase.as_str()], factor, focus }
}

/// Where `needle` stands, other than inside a longer word.
fn find_whole(text: &str, needle: &str) -> Option<usize> {
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.match_indices(needle).map(|(at, _)| at).find(|at| {
        let runs_in = needle.starts_with(in_word) && text[..*at].ends_with(in_word);
        let runs_on = needle.ends_with(in_word) && text[at + needle.len()..].starts_with(in_word);
        !runs_in && !runs_on
    })
}
