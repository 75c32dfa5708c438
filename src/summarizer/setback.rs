//! Why a summary was not written, and whose fault that is.

use std::time::Duration;

use crate::hosts::writer::Answer;

/// How the `api` writer begins its own reports of these failures.
pub(super) const REFUSED: &str = "the model gave a refusal";
pub(super) const CUT_PROMPT: &str = "the prompt is too long: the endpoint read only";
pub(super) const STOPPED: &str = "the model stopped with";
pub(super) const ERROR_ANSWER: &str = "the endpoint answered with an error";
pub(super) const ODD_ANSWER: &str = "the endpoint's answer is unfinished";

const LIMIT_SIGNS: [&str; 6] =
    ["rate limit", "usage limit", "limit reached", "hit your", "quota", "credit balance"];
/// How vendors, gateways and hosts say that they will not take this text, or so much of it.
const REFUSAL_SIGNS: [&str; 23] = [
    "refusal",
    "content filter",
    "content policy",
    "content management",
    "usage policy",
    "moderation",
    "flagged",
    "safety",
    "guardrail",
    "recitation",
    "prohibited content",
    "blocklist",
    "sensitive",
    "inappropriate",
    "too long",
    "too large",
    "too many tokens",
    "context length",
    "context window",
    "context size",
    "context limit",
    "maximum number of tokens",
    "token limit",
];
/// A refusal that also has one of these words may concern every request and not this span, as in "your account was
/// flagged".
const WIDER_SIGNS: [&str; 5] = ["account", "organization", "api key", "case sensitive", "supports at most"];

/// The other statuses concern the key, the address or the server's load, whatever the request holds.
const UNCLEAR_STATUSES: [&str; 9] = ["400", "403", "406", "412", "418", "422", "424", "451", "500"];

#[derive(Clone, Debug)]
pub struct Setback {
    pub reason: String,
    pub cause: Cause,
    /// How long the provider said to wait.
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The writer cannot write any summary now.
    Writer,
    UsageLimit,
    /// The request was rejected or broke the server, in words that do not say whether the span is to blame.
    /// It counts as the writer's failure until other spans show otherwise.
    Unclear,
    /// The writer will not take this span, however often it is asked.
    RefusedSpan,
    /// The answer for this span was no summary. Another try may do better.
    BadAnswer,
}

impl Setback {
    pub fn new(reason: impl std::fmt::Display) -> Self {
        Self { reason: format!("{reason:#}"), cause: Cause::Writer, retry_after: None }
    }

    /// Classifies a failure by the text of its error, for every writer, since hosts report nothing but text.
    pub fn of_answer(answer: &Answer, reason: String) -> Self {
        let Some(error) = &answer.error else { return Self { cause: Cause::BadAnswer, ..Self::new(reason) } };
        // An address may hold any word, as in `/guardrails/v1`.
        let words: Vec<_> = error.split_whitespace().filter(|word| !word.contains("://")).collect();
        let error = words.join(" ").to_lowercase().replace(['_', '-'], " ");
        let has_status = |status| error.split([' ', ':', '"', '{', '}']).any(|word| word == status);
        let has_any = |signs: &[&str]| signs.iter().any(|sign| error.contains(sign));
        // A request that exceeds a whole minute's allowance gets 413 or 429, and the words of a rate limit. Waiting
        // cannot help it.
        let cause = if has_status("413")
            || error.starts_with(REFUSED)
            || has_any(&["context limit reached", "request too large"])
        {
            Cause::RefusedSpan
        } else if error.starts_with(CUT_PROMPT) {
            // The user can enlarge the server's window without summa noticing, so the span must be tried again.
            Cause::BadAnswer
        } else if has_status("429") || has_any(&LIMIT_SIGNS) {
            Cause::UsageLimit
        } else if has_any(&REFUSAL_SIGNS) && !["401", "404", "502", "503", "504"].into_iter().any(has_status)
        {
            if has_any(&WIDER_SIGNS) { Cause::Unclear } else { Cause::RefusedSpan }
        } else if UNCLEAR_STATUSES.into_iter().any(has_status)
            || has_any(&["no answer", STOPPED, ERROR_ANSWER, ODD_ANSWER])
        {
            Cause::Unclear
        } else {
            Cause::Writer
        };
        Self { cause, ..Self::new(reason) }
    }

    pub fn is_the_spans_own(&self) -> bool {
        matches!(self.cause, Cause::RefusedSpan | Cause::BadAnswer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_word_does_not_move_the_blame() {
        for (error, cause) in [
            ("cannot reach http://safety.test/guardrails/v1: Connection refused", Cause::Writer),
            ("the endpoint answered 403: Your account has been flagged", Cause::Unclear),
            ("the endpoint answered 400: Unknown model. Names are case-sensitive", Cause::Unclear),
            (
                "the endpoint answered 400: max_tokens is too large. This model supports at most 2048",
                Cause::Unclear,
            ),
            (
                "the endpoint answered 400: input length and `max_tokens` exceed context limit",
                Cause::RefusedSpan,
            ),
            ("Context limit reached", Cause::RefusedSpan),
            ("the endpoint answered 429: Request too large for m on tokens per min", Cause::RefusedSpan),
            ("the model stopped with `tool_calls`", Cause::Unclear),
            ("5-hour limit reached", Cause::UsageLimit),
            ("the model gave a refusal: I will not help evade a rate limit", Cause::RefusedSpan),
            ("the prompt is too long: the endpoint read only 2,048 tokens of it", Cause::BadAnswer),
        ] {
            assert_eq!(Setback::of_answer(&Answer::failed(error), String::new()).cause, cause, "{error}");
        }
    }
}
