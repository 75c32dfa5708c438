//! Picks what to show of a passage when there is no room for all of it.

use std::ops::Range;

use super::matches::{Mark, densest};
use crate::text::{chars, passages};

/// Returns the byte ranges of one or two stretches of the text, in order. They total at most `room` characters.
pub fn excerpt(text: &str, marks: &[Mark], room: usize) -> Vec<Range<usize>> {
    let stretch = |marks: &[Mark], room: usize| {
        let (focus, weight) = densest(marks, room * 7 / 10).unwrap_or((0..0, 0.0));
        (passages::around(text, focus, room), weight)
    };
    let (whole, weight) = stretch(marks, room);
    if chars::count(text) <= room {
        return vec![whole];
    }
    let first_room = room * 6 / 10;
    let (first, _) = stretch(marks, first_room);
    let outside: Vec<_> = marks.iter().filter(|mark| !whole.contains(&mark.bytes.start)).cloned().collect();
    let (second, second_weight) = stretch(&outside, room - first_room);
    if second_weight <= weight / 2.0 || (second.start <= first.end && first.start <= second.end) {
        return vec![whole];
    }
    if first.start < second.start { vec![first, second] } else { vec![second, first] }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::analyser::Analyser;
    use crate::text::analyser::matches::{Sought, fit, marks};
    use crate::text::analyser::query::{Query, QueryTerm};

    fn awkward(most: usize) -> impl Strategy<Value = String> {
        let pieces =
            " |\n|.|: |-|_|\\n|\\u00e9|\\u|\x1b[|a|Bc|7|é|\u{301}|\u{345}|İ|ﬁ|展|ｶﾞ|🙂|'|’".split('|');
        let piece = proptest::sample::select(pieces.collect::<Vec<_>>());
        proptest::collection::vec(piece, 0..most).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #[test]
        fn any_text_and_query_give_an_excerpt_that_fits(
            text in awkward(120),
            query in awkward(8),
            room in 1..90_usize,
        ) {
            let analyser = &mut Analyser::default();
            let query = Query::parse(&query, analyser);
            let one = |term: &QueryTerm| Sought { terms: vec![term.text.clone()], weight: term.weight };
            let sought: Vec<_> = query.terms.iter().map(one).collect();
            let marks = marks(&text, &sought, analyser);
            let fit = fit(&text, &marks, &query, &sought);
            prop_assert!(fit.factor > 0.0 && text.get(fit.focus).is_some());
            let shown = excerpt(&text, &marks, room).into_iter().map(|bytes| chars::count(&text[bytes]));
            prop_assert!(shown.sum::<usize>() <= room);
        }
    }
}
