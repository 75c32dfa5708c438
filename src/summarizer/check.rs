//! Whether an answer is a summary.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::{Captures, Regex};

use crate::hosts::writer::Answer;
use crate::model::RecordNo;
use crate::text::chars;

static CITATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^| )\[(?:r|records? )([0-9]+)(?:-r?([0-9]+))?\]").expect("the pattern is valid")
});

/// Returns the text to store, without thinking and without citations of records outside `span`. It fails unless the
/// answer is complete, not empty, and shorter than its input.
pub fn accept(
    answer: &Answer,
    input_chars: usize,
    span: std::ops::RangeInclusive<RecordNo>,
) -> Result<String> {
    if let Some(error) = &answer.error {
        bail!("{}", if error.trim().is_empty() { "the writer failed and gave no reason" } else { error });
    }
    ensure!(!answer.cut_off, "the summary was cut off before its end");
    let text = without_thinking(answer.text.trim());
    let text = CITATION.replace_all(text, |found: &Captures| {
        let mut cited = found.iter().skip(1).flatten().map(|number| number.as_str().parse());
        if cited.all(|number| number.is_ok_and(|number| span.contains(&number))) {
            found[0].to_owned()
        } else {
            String::new()
        }
    });
    let (text, length) = (text.trim(), chars::count(text.trim()));
    ensure!(length > 0, "the summary is empty");
    ensure!(
        length < input_chars,
        "the summary ({length} characters) is not shorter than what it covers ({input_chars})"
    );
    Ok(text.to_owned())
}

/// Local models print their thinking into the answer. The opening tag is missing where the server's template wrote it.
fn without_thinking(text: &str) -> &str {
    for (opening, closing) in
        [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("[THINK]", "[/THINK]")]
    {
        match text.split_once(closing) {
            Some((_, answer)) if text.starts_with(opening) => return answer,
            None if text.starts_with(opening) => return "",
            // A summary may itself speak of these tags.
            Some((before, answer)) if !before.contains(opening) && !before.ends_with(['`', '"']) => {
                return answer;
            }
            _ => {}
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checked(text: &str) -> Result<String> {
        accept(&Answer { text: text.into(), ..Answer::default() }, 60, 10..=20)
    }

    #[test]
    fn only_citations_inside_the_span_stay() {
        assert_eq!(
            checked("Fixed [r12], tested [r12-21], kept a[r99].").unwrap(),
            "Fixed [r12], tested, kept a[r99]."
        );
    }

    #[test]
    fn thinking_is_no_summary() {
        assert_eq!(checked("<think>hm</think>\nDone.").unwrap(), "Done.");
        assert!(checked("<think>hm").is_err());
        assert_eq!(checked("hm\n</think>\nDone.").unwrap(), "Done.");
        assert_eq!(checked("Dropped a lone `</think>`.").unwrap(), "Dropped a lone `</think>`.");
    }
}
