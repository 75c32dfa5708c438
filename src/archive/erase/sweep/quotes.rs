//! Finds the hidden rows that quote a doomed record: titles, queued prompts, progress reports, replayed history.
//!
//! Nothing ties these to their source but their text, and nobody could see them in order to choose them.

use std::collections::{BTreeMap, HashSet};

use aho_corasick::AhoCorasick;
use anyhow::Result;

use crate::archive::erase::needle::in_any_escaping;
use crate::archive::erase::selection::parsed_message;
use crate::archive::erase::trace::{Role, Trace};
use crate::log::Reader;
use crate::model::{DocId, Fact, Kind, Meta, Note, Part, Record, SessionEvent};
use crate::projections::catalog::RowState;
use crate::text::{chars, preview};

/// Only this many characters of one line are searched for, since a quotation may be cut short or have its lines
/// joined.
const OPENING_CHARS: usize = 60;
/// A shorter text counts only as a whole JSON string, or it would be found everywhere.
const DISTINCT_BYTES: usize = 12;

pub fn find(log: &Reader, traces: &[Trace], doomed: &HashSet<DocId>) -> Result<Vec<DocId>> {
    // For each conversation, its doomed records and its hidden records that are not yet doomed.
    let mut conversations: BTreeMap<_, (Vec<DocId>, Vec<DocId>)> = BTreeMap::new();
    for trace in traces {
        let Some(id) = trace.conversation else { continue };
        let (sources, hidden) = conversations.entry(id).or_default();
        match trace.role {
            Role::Row { .. } | Role::Document if doomed.contains(&trace.number) => sources.push(trace.number),
            Role::Row { state: RowState::Shown(_), .. } if !trace.replays_history => {}
            Role::Row { .. } | Role::Event { .. } | Role::Title if !doomed.contains(&trace.number) => {
                hidden.push(trace.number)
            }
            _ => {}
        }
    }
    let mut quoting = Vec::new();
    for (sources, hidden) in
        conversations.values().filter(|(sources, hidden)| !sources.is_empty() && !hidden.is_empty())
    {
        let (mut openings, mut loses_prompt, mut errors) = (Vec::new(), false, Vec::new());
        for record in records(log, hidden) {
            if let Record {
                number,
                meta: Meta::Fact(Fact::Event { event: SessionEvent::Error { line, .. }, .. }),
                ..
            } = record?
            {
                errors.extend(
                    (!line.is_empty()).then(|| (number, chars::slice(&line, 0, OPENING_CHARS).to_owned())),
                );
            }
        }
        for record in records(log, sources) {
            let record = record?;
            if matches!(record.meta, Meta::Document(_)) {
                // With `archive` off, an event is all that stands for the row of a failed command.
                let text = String::from_utf8_lossy(&record.payload);
                openings.extend(opening(&text));
                if !errors.is_empty() {
                    let text = chars::one_line(&preview::without_colours(&text), usize::MAX);
                    quoting.extend(
                        errors.iter().filter(|(_, line)| text.contains(line)).map(|(number, _)| *number),
                    );
                }
            }
            for part in parsed_message(&record).parts {
                loses_prompt |= part.kind() == Kind::User;
                openings.extend(
                    match &part {
                        Part::Call(call) => [opening(&call.id), None],
                        Part::Result(result) => [opening(&result.call_id), opening(&result.text)],
                        other => [opening(other.text()), None],
                    }
                    .into_iter()
                    .flatten(),
                );
            }
        }
        let openings = AhoCorasick::new(openings)?;
        for record in records(log, hidden) {
            let record = record?;
            // A host derives its title from the prompts, so erasing a prompt erases the title too.
            let is_title = || {
                matches!(record.meta, Meta::Fact(Fact::Renamed { by_host: true, .. }))
                    || parsed_message(&record).notes.iter().any(|note| matches!(note, Note::Title(_)))
            };
            if in_any_escaping(&record.payload, |bytes| openings.is_match(bytes))
                || (loses_prompt && is_title())
            {
                quoting.push(record.number);
            }
        }
    }
    Ok(quoting)
}

fn records<'a>(log: &'a Reader, numbers: &'a [DocId]) -> impl Iterator<Item = Result<Record>> + 'a {
    numbers.iter().filter_map(|number| log.get(*number).map_err(Into::into).transpose())
}

/// What a quotation of the text is sure to hold.
fn opening(text: &str) -> Option<String> {
    let text = text.trim();
    match text.lines().map(str::trim).find(|line| line.len() >= DISTINCT_BYTES) {
        Some(line) => Some(chars::slice(line, 0, OPENING_CHARS).to_owned()),
        None => (!text.is_empty()).then(|| format!(":\"{}\"", chars::slice(text, 0, OPENING_CHARS))),
    }
}
