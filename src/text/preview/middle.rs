//! What the omitted part has to show: its failures, and a map of the rest.

use std::borrow::Cow;
use std::ops::Range;

use super::failures::{self, Failures, Outcome, Table};
use super::map::Map;
use super::prefix::{self, Shared};
use super::{FileKind, Request, Shape, noise};
use crate::text::redact::{self, Secret};
use crate::text::{chars, quote};

const MOST_FOR_MAP: usize = 900;
const MOST_FOR_ENDING: usize = 800;

/// The text with its secrets masked. A file keeps its line numbers even where a secret spans lines.
pub struct Masked<'a> {
    pub text: Cow<'a, str>,
    pub chars: usize,
    pub lines: usize,
    request: &'a Request<'a>,
}

impl<'a> Masked<'a> {
    pub fn new(request: &'a Request<'a>) -> Self {
        let mut text = redact::mask(request.text, request.secrets);
        if request.secrets.iter().any(|secret| kept_newlines(request, secret) > 0) {
            let mut padded = String::with_capacity(request.text.len());
            let mut copied = 0;
            for secret in request.secrets {
                let newlines = "\n".repeat(kept_newlines(request, secret));
                padded.extend([&request.text[copied..secret.bytes.start], secret.mask, &newlines]);
                copied = secret.bytes.end;
            }
            text = (padded + &request.text[copied..]).into();
        }
        let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count() + usize::from(!text.ends_with('\n'));
        Self { chars: chars::count(&text), lines, text, request }
    }

    /// Where bytes of the original stand in this text. Neither end may be inside a secret.
    pub fn range(&self, original: Range<usize>) -> Range<usize> {
        let moved = |at: usize| {
            let before = self.request.secrets.iter().take_while(|secret| secret.bytes.end <= at);
            before.fold(at, |at, secret| {
                at + secret.mask.len() + kept_newlines(self.request, secret) - secret.bytes.len()
            })
        };
        moved(original.start)..moved(original.end)
    }
}

fn kept_newlines(request: &Request<'_>, secret: &Secret) -> usize {
    if request.shape.is_file() { request.text[secret.bytes.clone()].matches('\n').count() } else { 0 }
}

/// How much of their room head and tail give up for the middle.
#[derive(Clone, Copy)]
pub enum Urgency {
    Usual,
    Failed,
    /// The run failed and the log ends with clean-up, so the tail is as uninformative as the head.
    FailedBeforeCleanUp,
}

pub struct Middle<'a> {
    failures: Failures,
    map: Option<Map>,
    /// What head and tail leave out of each line.
    pub prefix: Option<Shared>,
    /// The text, if it is a log whose end cannot be shown as a tail.
    tailless_log: Option<&'a str>,
    /// The host numbers the preview's lines, so excerpts are joined on one line rather than given false numbers.
    on_one_line: bool,
}

impl<'a> Middle<'a> {
    pub fn survey(shape: Shape<'_>, text: &'a str) -> Self {
        let map = Map::of(shape, text);
        let outcome = match shape {
            Shape::Command { exit_code: Some(code) } if code != 0 => Some(Outcome::Failed),
            Shape::Search | Shape::Source => None,
            Shape::File { path, .. } if !FileKind::of(path).may_be_log() => None,
            _ if map.as_ref().is_some_and(Map::is_of_quoted_text) => Some(Outcome::Quoted),
            Shape::Command { .. } => Some(Outcome::Succeeded),
            Shape::File { .. } | Shape::Other => Some(Outcome::Unknown),
        };
        let sample = outcome.map(|_| prefix::sample(text)).unwrap_or_default();
        let failures = outcome.map(|outcome| Failures::find(text, &sample, outcome)).unwrap_or_default();
        let is_log = outcome == Some(Outcome::Failed) || !failures.is_empty();
        let may_strip = !shape.is_file() && (is_log || Table::of(&sample).is_none());
        let is_log_file =
            matches!(shape, Shape::File { path, .. } if is_log || FileKind::of(path) == FileKind::Log);
        Self {
            map: map.filter(|map| map.is_certain || !failures.are_certain()),
            prefix: Shared::of(&sample, is_log, failures::is_only_a_name).filter(|_| may_strip),
            tailless_log: (is_log_file && shape.is_numbered()).then_some(text),
            on_one_line: shape.is_numbered(),
            failures,
        }
    }

    pub fn urgency(&self) -> Urgency {
        match self.failures.are_certain() {
            true if self.failures.ends_with_clean_up() => Urgency::FailedBeforeCleanUp,
            true => Urgency::Failed,
            false => Urgency::Usual,
        }
    }

    pub fn failures_only(self) -> Self {
        Self { map: None, ..self }
    }

    /// At most `room` characters about what lies in `hidden`, or none.
    pub fn excerpts(&self, mut hidden: Range<usize>, room: usize) -> String {
        let separator = if self.on_one_line { " | " } else { "\n" };
        let ending =
            self.tailless_log.and_then(|text| last_lines(text, &mut hidden, MOST_FOR_ENDING.min(room / 2)));
        let room_before = room.saturating_sub(ending.as_ref().map_or(0, |ending| chars::count(ending) + 1));
        let failures = self.failures.render(&hidden, room_before, separator);
        let left = room_before.saturating_sub(chars::count(&failures) + 1).min(MOST_FOR_MAP);
        let map = self.map.as_ref().and_then(|map| map.render(&hidden, left));
        let parts = [Some(failures).filter(|failures| !failures.is_empty()), map, ending];
        chars::clip(&quote::for_agent(&parts.into_iter().flatten().collect::<Vec<_>>().join("\n")), room)
            .into_owned()
    }
}

/// The end of the text on one line of at most `room` characters. `hidden` then stops before those lines.
fn last_lines(text: &str, hidden: &mut Range<usize>, room: usize) -> Option<String> {
    const FOR_THE_TITLE: usize = 48;
    const MOST_LINES: usize = 200;
    let mut left = room.checked_sub(FOR_THE_TITLE)?;
    let mut lines = Vec::new();
    for raw in text[hidden.clone()].split_inclusive('\n').rev().take(MOST_LINES) {
        let plain = noise::without_colours(noise::last_written(raw));
        let line = failures::shown(prefix::split(&plain).body.trim(), room / 3);
        let Some(rest) = left.checked_sub(chars::count(&line) + 3) else { break };
        (left, hidden.end) = (rest, hidden.end - raw.len());
        lines.extend((!line.is_empty()).then_some(line));
    }
    lines.reverse();
    let first = memchr::memchr_iter(b'\n', &text.as_bytes()[..hidden.end]).count() + 1;
    (!lines.is_empty()).then(|| format!("The last lines, from line {first}: {}", lines.join(" | ")))
}
