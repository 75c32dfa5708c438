//! What hooks remember of a conversation's context, so that deciding not to fold needs no catalog.

use serde::{Deserialize, Serialize};

use super::policy::{Meter, Policy};
use super::rate::TokenRate;
use crate::config::{Prices, Settings};
use crate::hosts::hook::{ContextMessage, ContextReport};
use crate::model::{
    Action, DocId, Key, Message, Note, Part, RequestUsage, Standing, Time, ToolCall, ToolResult,
};
use crate::text::{shell, tokens};

const MOST_FILES: usize = 400;
const MOST_OPEN_CALLS: usize = 64;
/// Cache lifetimes for when the rows give none: five minutes if cache writes are billed, and otherwise an hour.
const PAID_CACHE_SECONDS: u32 = 300;
const HOUR_SECONDS: u32 = 3600;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FoldState {
    pub(super) meter: Meter,
    pub(super) rate: TokenRate,
    latest_request: Option<Request>,
    /// The cache's lifetime, as the latest request that wrote to it showed.
    cache_seconds: Option<u32>,
    cache_warmed: Option<Time>,
    /// The first record that the latest fold left in view.
    first_kept: DocId,
    /// The next compaction that the host records is summa's latest fold, not one of the host's own.
    awaits_compaction: bool,
    files: Vec<SeenFile>,
    open_calls: Vec<(Key, Reading)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Request {
    id: Option<Key>,
    time: Option<Time>,
    model: Option<String>,
    /// The request's input tokens plus its output tokens.
    tokens: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SeenFile {
    file: Key,
    /// The call that last showed all of it, or else the first that showed a part. `None` once that is folded away.
    call: Option<Key>,
}

/// What the result of a call will bring into view.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Reading {
    Archive,
    WholeFile(Key),
    PartOfFile(Key),
    WrittenFile(Key),
}

impl FoldState {
    /// Takes in a newly captured row. `file_key` identifies the file at a path.
    pub fn follow(&mut self, message: &Message, settings: &Settings, file_key: impl Fn(&str) -> Key) {
        if message.unseen || message.standing != Standing::Original {
            return;
        }
        for note in &message.notes {
            match note {
                Note::Request(usage) => self.follow_request(usage, message.time, settings),
                Note::Compacted if !std::mem::take(&mut self.awaits_compaction) => {
                    self.meter.note_host_compaction();
                }
                _ => {}
            }
        }
        for part in &message.parts {
            if matches!(part, Part::User(_) | Part::Result(_) | Part::System(_)) {
                self.rate.note_text(tokens::estimate(part.text()));
            }
            match part {
                _ if !settings.fold_enabled => {}
                Part::Call(call) => self.follow_call(call, &file_key),
                Part::Result(result) => self.follow_result(result),
                _ => {}
            }
        }
    }

    /// Takes in what only the host's shim knows.
    pub(super) fn follow_report(&mut self, report: &ContextReport, settings: &Settings) {
        for request in &report.requests {
            self.follow_request(&request.usage, Some(Time(request.time_ms)), settings);
        }
        self.cache_warmed = self.cache_warmed.max(report.cache_warmed_ms.map(Time));
    }

    pub(super) fn policy(&self, settings: &Settings, model: Option<&str>) -> Policy {
        let model = self.latest_request.as_ref().and_then(|request| request.model.as_deref()).or(model);
        let prices = model.and_then(|model| settings.prices.of(model)).unwrap_or(Prices::TYPICAL);
        let lasts_an_hour = self.cache_seconds.is_some_and(|seconds| seconds >= HOUR_SECONDS);
        Policy::new(settings, if lasts_an_hour { prices.with_hour_cache() } else { prices })
    }

    pub(super) fn has_cache_expired(&self, now: Time) -> bool {
        let lifetime = i64::from(self.cache_seconds.unwrap_or(HOUR_SECONDS)) * 1000;
        let latest = self.latest_request.as_ref().and_then(|request| request.time).max(self.cache_warmed);
        latest.is_some_and(|latest| now.0.saturating_sub(latest.0) > lifetime)
    }

    /// Records a fold, and returns the files whose text it removed from the context.
    pub(super) fn note_fold(&mut self, freed: u64, first_kept: DocId, tail: &[ContextMessage]) -> Vec<Key> {
        self.meter.note_fold(freed);
        (self.first_kept, self.awaits_compaction) = (first_kept, true);
        let in_view: Vec<Key> = tail.iter().flat_map(|message| &message.calls).map(Key::of).collect();
        let gone =
            self.files.iter_mut().filter(|seen| seen.call.is_some_and(|call| !in_view.contains(&call)));
        gone.map(|seen| {
            seen.call = None;
            seen.file
        })
        .collect()
    }

    fn follow_request(&mut self, usage: &RequestUsage, time: Option<Time>, settings: &Settings) {
        let id = usage.id.as_ref().map(Key::of);
        // A host repeats the usage on each row of an answer, and on the rows that it copies in a compaction.
        let is_repeated = self.latest_request.as_ref().is_some_and(|latest| {
            (id.is_some() && id == latest.id) || time.zip(latest.time).is_some_and(|(now, was)| now < was)
        });
        if is_repeated || usage.input() == 0 {
            return;
        }
        let written = (usage.cache_write > 0).then_some(PAID_CACHE_SECONDS);
        self.cache_seconds = usage.cache_seconds.or(written).or(self.cache_seconds);
        let growth = self.latest_request.as_ref().and_then(|latest| usage.input().checked_sub(latest.tokens));
        self.rate.note_request(growth);
        let tokens = usage.input().saturating_add(usage.output);
        self.latest_request = Some(Request { id, time, model: usage.model.clone(), tokens });
        // Any prices will do, since `note_request` reads only the policy's sizes.
        self.meter.note_request(&Policy::new(settings, Prices::TYPICAL), usage.input());
    }

    fn follow_call(&mut self, call: &ToolCall, file_key: impl Fn(&str) -> Key) {
        let reading = |path: &str, ranged| match ranged {
            true => Reading::PartOfFile(file_key(path)),
            false => Reading::WholeFile(file_key(path)),
        };
        let readings = match &call.action {
            Action::Read { path, ranged } => vec![reading(path, *ranged)],
            Action::Write { path } => vec![Reading::WrittenFile(file_key(path))],
            Action::Shell { command } => {
                let purpose = shell::purpose(command);
                purpose.printed_files.iter().map(|path| reading(path, purpose.ranged)).collect()
            }
            Action::Summa(tool) if self.looks_up_folded_text(tool, call) => vec![Reading::Archive],
            _ => return,
        };
        self.open_calls.extend(readings.into_iter().map(|reading| (Key::of(&call.id), reading)));
        self.open_calls.drain(..self.open_calls.len().saturating_sub(MOST_OPEN_CALLS));
    }

    /// Whether the call may fetch text that the latest fold removed. Reading a record newer than the cut does not
    /// count.
    fn looks_up_folded_text(&self, tool: &str, call: &ToolCall) -> bool {
        let doc_id = call.text.lines().find_map(|line| line.strip_prefix("doc_id: ")?.parse().ok());
        matches!(tool, "read" | "search" | "lcm_read" | "lcm_find" | "lcm_outline")
            && doc_id.is_none_or(|doc_id| DocId(doc_id) < self.first_kept)
    }

    fn follow_result(&mut self, result: &ToolResult) {
        let call = Key::of(&result.call_id);
        let readings: Vec<_> = self.open_calls.extract_if(.., |(open, _)| *open == call).collect();
        let mut is_read_back = false;
        for (_, reading) in readings.into_iter().filter(|_| !result.failed) {
            is_read_back |= match reading {
                Reading::Archive => true,
                Reading::WholeFile(file) => self.see(file, call, true),
                Reading::PartOfFile(file) => self.see(file, call, false),
                Reading::WrittenFile(file) => {
                    self.see(file, call, true);
                    false
                }
            };
        }
        if is_read_back {
            self.meter.note_read_back((tokens::estimate(&result.text) as f64 * self.rate.get()) as u64);
        }
    }

    /// Returns whether this is the first look at the file since it was folded away.
    fn see(&mut self, file: Key, call: Key, is_whole: bool) -> bool {
        let earlier = self.files.iter().position(|seen| seen.file == file).map(|at| self.files.remove(at));
        let shown_by = earlier.as_ref().and_then(|seen| seen.call).filter(|_| !is_whole).unwrap_or(call);
        self.files.drain(..(self.files.len() + 1).saturating_sub(MOST_FILES));
        self.files.push(SeenFile { file, call: Some(shown_by) });
        earlier.is_some_and(|seen| seen.call.is_none())
    }
}
