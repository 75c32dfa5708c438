//! A search's answer as plain text: of each hit, the part that matched best.

use std::fmt::Write;
use std::path::Path;

use super::{Answer, DEFAULT_LIMIT, FileState, Hit};
use crate::archive::caller::Caller;
use crate::model::markers::TAG;
use crate::text::analyser::excerpt::excerpt;
use crate::text::{chars, passages, quote};

/// The length of an answer with the default number of hits, including headings and notes.
const ANSWER_CHARS: usize = 2950;
/// The extra characters that an agent's answer spends on the context of its first hits, in total.
const CONTEXT_CHARS: usize = 340;
const MOST_CONTEXTS: usize = 2;
const CHARS_PER_FURTHER_HIT: usize = 330;
/// Each hit gets this share of the room of the one before it, down to a floor.
const DECAY: f32 = 0.75;
const SMALLEST_SHARE: f32 = 0.3;
const LABEL_CHARS: usize = 70;
const GAP: &str = "…";
/// The most that the gaps in one excerpt take, with their line feeds.
const GAP_CHARS: usize = 5;

pub struct LaidOut {
    pub text: String,
    /// How much of each hit it shows.
    pub shown_chars: Vec<usize>,
}

impl Answer {
    pub(super) fn for_agent(&self, caller: &Caller) -> LaidOut {
        let (_, read) = caller.lookup_tools();
        let is_foreign = |hit: &Hit| !self.own_projects.contains(&hit.project);
        let reach = if self.hits.iter().any(is_foreign) { ", all_projects=true" } else { "" };
        let in_records = self.hits.iter().any(|hit| hit.record.is_some());
        let around = if in_records { "; lcm_read(conversation, from) gives the records around" } else { "" };
        let next_step = match self.hits.is_empty() {
            true if self.may_widen => "all_projects=true searches the other projects too.".into(),
            true => String::new(),
            false => format!("{read}(doc_id, offset{reach}) gives more{around}."),
        };
        let project = |hit: &Hit| match Path::new(&hit.project).file_name().filter(|_| is_foreign(hit)) {
            Some(name) => format!(" · in {}", chars::one_line(&name.to_string_lossy(), 30)),
            None => String::new(),
        };
        self.lay_out(&format!("{TAG} "), &next_step, MOST_CONTEXTS, project)
    }

    pub fn for_terminal(&self) -> LaidOut {
        let next_step = match self.hits.is_empty() {
            true if self.may_widen => "--all-projects searches the other projects too.",
            true => "",
            false => "`summa read DOC_ID --offset N` prints more.",
        };
        let several_projects = self.hits.iter().any(|hit| hit.project != self.hits[0].project);
        let project = |hit: &Hit| {
            if several_projects {
                format!(" · {}", chars::one_line(&hit.project, 200))
            } else {
                String::new()
            }
        };
        self.lay_out("", next_step, 0, project)
    }

    fn lay_out(
        &self,
        tag: &str,
        next_step: &str,
        contexts: usize,
        detail: impl Fn(&Hit) -> String,
    ) -> LaidOut {
        let mut text =
            format!("{tag}{}", quote::for_agent(format!("{} {next_step}", self.summary()).trim_end()));
        // The excerpt's offset is not known yet, so each heading is measured with the largest offset that it could
        // have.
        let heading = |hit: &Hit, offset| {
            format!("\n\n{tag}{}\n", quote::for_agent(&(hit.heading(offset) + &detail(hit))))
        };
        let fixed = self
            .hits
            .iter()
            .map(|hit| chars::count(&heading(hit, hit.offset + passages::MAX_CHARS)) + GAP_CHARS)
            .sum::<usize>();
        let further_hits = self.hits.len().saturating_sub(DEFAULT_LIMIT);
        let mut left =
            (ANSWER_CHARS + further_hits * CHARS_PER_FURTHER_HIT).saturating_sub(fixed + chars::count(&text));
        let share = |rank: usize| DECAY.powi(rank.min(99) as i32).max(SMALLEST_SHARE);
        let mut shown_chars = Vec::new();
        let contexts = contexts.min(self.hits.iter().filter(|hit| hit.context.text.is_some()).count());
        let mut context_rooms = (0..contexts).map(|_| CONTEXT_CHARS / contexts);
        for (rank, hit) in self.hits.iter().enumerate() {
            let shares: f32 = (rank..self.hits.len()).map(share).sum();
            // What later hits are too short to use goes to this one.
            let later: usize = self.hits[rank + 1..].iter().map(|hit| hit.text.len()).sum();
            let room = ((left as f32 * share(rank) / shares) as usize).max(left.saturating_sub(later));
            let (offset, body) = hit.excerpt(room.max(80));
            text += &heading(hit, offset);
            text += &body;
            if let (Some(said), Some(record)) = (&hit.context.text, hit.context.record)
                && let Some(room) = context_rooms.next()
            {
                let heading = format!("\n{tag}{}, record {record}:\n", hit.context.role());
                text += &heading;
                text +=
                    &chars::one_line(&quote::for_agent(said), room.saturating_sub(chars::count(&heading)));
            }
            left = left.saturating_sub(chars::count(&body).saturating_sub(GAP_CHARS));
            shown_chars.push(chars::count(&body));
        }
        LaidOut { text, shown_chars }
    }

    /// What was found, and all that limits it.
    pub fn summary(&self) -> String {
        let scope = chars::one_line(&self.scope, 160);
        let mut text = match self.hits.len() {
            0 => format!("No hits in {scope}."),
            count => format!("{} in {scope}.", chars::counted(count, "hit")),
        };
        for correction in &self.corrected {
            let _ =
                write!(text, " Nothing has \"{}\", so \"{}\" was tried.", correction.typed, correction.used);
        }
        if let Some(scan) = self.scan {
            let (scanned, total) = (chars::grouped(scan.scanned), chars::counted(scan.total, "record"));
            let _ = write!(text, " Scanned {scanned} of {total}, newest first");
            let _ = match scan.reached.filter(|_| scan.timed_out) {
                Some(time) => write!(
                    text,
                    ", and stopped at the time limit, at {}; a narrower scope reaches further.",
                    time.local()
                ),
                None => write!(text, "."),
            };
        }
        if self.unindexed > 0 {
            let cause = self.lag_cause.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default();
            let _ = write!(
                text,
                " Not indexed yet, and so not searched: {}{cause}.",
                chars::counted(self.unindexed, "record")
            );
        }
        text
    }
}

impl Hit {
    /// Such as `doc_id=40 offset=0 · user · #6e94e record 12 · HOST · 2026-03-01 14:05 +01:00`.
    fn heading(&self, offset: usize) -> String {
        let place = self.conversation.as_ref().map(|code| match self.record {
            Some(record) => format!("{code} record {record}"),
            None => code.clone(),
        });
        let fields = [
            Some(format!("doc_id={} offset={offset}", self.doc_id)),
            Some(self.label.as_deref().map_or(self.kind.name().into(), short_label)),
            self.page.map(|page| format!("page {page}")),
            place,
            self.by_subagent.then(|| "subagent".into()),
            self.abandoned.then(|| "abandoned branch".into()),
            self.host.clone().filter(|_| self.label.is_none()),
            Some(self.time.local()),
            self.file.map(|state| match state {
                FileState::Changed => "the file has changed since".into(),
                FileState::Missing => "the file is no longer there".into(),
            }),
        ];
        fields.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    /// The best-matching part in about `room` characters, quoted, and the offset at which it starts.
    fn excerpt(&self, room: usize) -> (usize, String) {
        let mut asked = room;
        loop {
            let ranges = excerpt(&self.text, &self.marks, asked);
            let (start, end) = (ranges[0].start, ranges[ranges.len() - 1].end);
            let parts: Vec<_> = ranges.into_iter().map(|bytes| self.text[bytes].trim_end()).collect();
            let cut = |is_cut: bool| if is_cut { GAP } else { "" };
            let body = parts.join(&format!("\n{GAP}\n"));
            let body = format!("{}{body}{}", cut(start > 0), cut(end < self.text.trim_end().len()));
            let quoted = quote::for_agent(&body);
            // Quoting makes a text longer.
            if chars::count(&quoted) <= room + GAP_CHARS || asked < room / 4 {
                return (self.offset + chars::count(&self.text[..start]), quoted.into_owned());
            }
            asked = asked * 9 / 10;
        }
    }
}

/// The end of a path tells more than its middle.
fn short_label(label: &str) -> String {
    let label = chars::one_line(label, 1000);
    match chars::count(&label).checked_sub(LABEL_CHARS + 1) {
        Some(_) => {
            let tail_start = chars::count(&label) - (LABEL_CHARS - 25);
            format!("{}{}", chars::clip(&label, 25), chars::slice(&label, tail_start, LABEL_CHARS))
        }
        None => label,
    }
}
