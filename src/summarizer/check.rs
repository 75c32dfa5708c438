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

/// What opens and closes the thinking of local models, and whether a server's template may write the opening itself.
const THINKING_TAGS: [(&str, &str, bool); 10] = [
    ("<think>", "</think>", true),
    ("<thinking>", "</thinking>", true),
    ("[THINK]", "[/THINK]", true),
    ("◁think▷", "◁/think▷", true),
    ("<seed:think>", "</seed:think>", true),
    ("<|channel|>analysis", "<|channel|>final<|message|>", true),
    ("<|channel>thought", "<channel|>", false),
    ("<|begin_of_thought|>", "<|end_of_thought|>", false),
    ("<thought>", "</thought>", false),
    ("<reasoning>", "</reasoning>", false),
];

/// Local models print their thinking into the answer, at times in several blocks.
fn without_thinking(text: &str) -> &str {
    let after_block = |text: &'_ str| {
        let (_, closing, _) = THINKING_TAGS.iter().find(|(opening, ..)| text.starts_with(opening))?;
        Some(text.find(closing).map_or(text.len(), |at| at + closing.len()))
    };
    let after_lone_closing =
        THINKING_TAGS.iter().filter(|(.., may_be_lone)| *may_be_lone).find_map(|(opening, closing, _)| {
            let (before, answer) = text.split_once(closing)?;
            // A summary may itself speak of these tags.
            let is_quoted = before.ends_with(['`', '"']) && !answer.starts_with('\n');
            let goes_on = |c: char| c.is_lowercase() || ".,;:)'".contains(c);
            let is_in_sentence =
                before.ends_with([' ', '(', '\'']) && answer.trim_start_matches(' ').starts_with(goes_on);
            (!before.contains(opening) && !is_quoted && !is_in_sentence).then_some(answer)
        });
    let mut rest = after_lone_closing.filter(|_| after_block(text).is_none()).unwrap_or(text).trim_start();
    while let Some(end) = after_block(rest) {
        rest = rest[end..].trim_start();
    }
    rest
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
        for thinking in [
            "<think>a</think>\n<think>b</think>",
            "<thought>hm</thought>",
            "I say \"done\"</think>\n",
            "<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>",
        ] {
            assert_eq!(checked(&format!("{thinking}Done.")).unwrap(), "Done.");
        }
        assert_eq!(checked("hm\n</think>\nDone.").unwrap(), "Done.");
        assert_eq!(checked("hm </think> Done.").unwrap(), "Done.");
        for summary in ["Dropped a lone `</think>`.", "Left a stray </think> tag.", "Cut the tag (</think>)."]
        {
            assert_eq!(checked(summary).unwrap(), summary);
        }
    }
}
