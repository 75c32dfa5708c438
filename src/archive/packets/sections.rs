//! The parts that packets share: the user's words, the state of the work, and the outline.

use std::collections::BTreeMap;

use super::history::History;
use crate::archive::outline::{DIGEST_CHARS, wordless};
use crate::model::{Kind, RecordNo, TaskStatus, markers};
use crate::projections::Snapshot;
use crate::projections::digest::{digest, listed, relative};
use crate::projections::session_events::{Gist, WorkState};
use crate::projections::summary_tree::Node;
use crate::summarizer::summary_text;
use crate::text::{chars, quote};

/// About what a heading takes.
pub const HEADING_CHARS: usize = 70;
/// A quotation cut shorter than this is not worth its heading.
const LEAST_QUOTE_CHARS: usize = 120;
const FINISHED_TASKS_SHOWN: usize = 5;
const ERRORS_SHOWN: usize = 5;

/// A record in a history: its stretch, and its number there.
pub type Place = (usize, RecordNo);

/// A line of summa's own, and stored text below it.
pub fn block(heading: &str, stored: &str) -> String {
    let heading = format!("{} {}\n", markers::TAG, quote::for_agent(heading));
    if stored.is_empty() { heading } else { format!("{heading}{}\n", quote::for_agent(stored)) }
}

/// A block of at most `most` characters, with the middle of its text left out if need be.
pub fn fitted_block(heading: &str, stored: &str, most: usize) -> Option<String> {
    let whole = block(&format!("{heading}:"), stored);
    if chars::count(&whole) <= most {
        return Some(whole);
    }
    let heading =
        block(&format!("{heading} (cut; {} characters in all):", chars::grouped(chars::count(stored))), "");
    let room = most.checked_sub(chars::count(&heading) + 1).filter(|room| *room >= LEAST_QUOTE_CHARS / 2)?;
    Some(format!("{heading}{}\n", chars::clip_middle(&quote::for_agent(stored), room)))
}

/// What one record's parts of a kind say.
pub fn said(snapshot: &Snapshot, history: &History, (stretch, record): Place, kind: Kind) -> String {
    let tree = &history.stretches[stretch].tree;
    let message = tree
        .entries_in(record, record)
        .first()
        .and_then(|entry| snapshot.message(&tree.conversation, entry).ok());
    let parts = message.map(|message| message.parts).unwrap_or_default();
    parts.iter().filter(|part| part.kind() == kind).map(|part| part.text()).collect::<Vec<_>>().join("\n\n")
}

/// The user's messages, and which of them a packet quotes.
pub struct Requests<'a> {
    snapshot: &'a Snapshot,
    history: &'a History,
    /// Each with its start, and whether that is all of it.
    all: Vec<(Place, &'a str, bool)>,
    quoted: BTreeMap<Place, String>,
}

impl<'a> Requests<'a> {
    pub fn new(snapshot: &'a Snapshot, history: &'a History) -> Self {
        let mut all: Vec<(Place, &str, bool)> = Vec::new();
        for (index, stretch) in history.stretches.iter().enumerate() {
            for (record, gist) in &stretch.gists {
                match (gist, all.last_mut()) {
                    (Gist::Asked { .. }, Some((place, _, whole))) if *place == (index, *record) => {
                        *whole = false
                    }
                    (Gist::Asked { text, whole }, _) => all.push(((index, *record), text, *whole)),
                    _ => {}
                }
            }
        }
        Self { snapshot, history, all, quoted: BTreeMap::new() }
    }

    pub fn latest(&self) -> Option<Place> {
        self.all.last().map(|(place, ..)| *place)
    }

    pub fn is_quoted(&self, place: Place) -> bool {
        self.quoted.contains_key(&place)
    }

    /// Quotes the latest message, cut only if it is over `most`. Returns the characters used.
    pub fn quote_latest(&mut self, most: usize) -> usize {
        let Some(place) = self.latest() else { return 0 };
        let text = said(self.snapshot, self.history, place, Kind::User);
        self.add(place, fitted_block(&format!("{}, the latest request", self.heading(place)), &text, most))
    }

    /// Quotes the end of the reply that the latest message answers.
    pub fn quote_answered_reply(&mut self, most: usize) -> usize {
        let Some((stretch, latest)) = self.latest() else { return 0 };
        let mut earlier =
            self.history.stretches[stretch].gists.iter().rev().filter(|(record, _)| *record < latest);
        let Some((record, _)) = earlier.find(|(_, gist)| matches!(gist, Gist::Replied(_))) else { return 0 };
        let heading = format!(
            "agent, {}, the reply that the latest request answers",
            self.history.place(stretch, &format!("record {record}"))
        );
        let text = said(self.snapshot, self.history, (stretch, *record), Kind::Assistant);
        self.add((stretch, *record), fitted_block(&heading, &text, most))
    }

    /// Quotes messages before `before`: the first, then the newest; whole if they fit, then cut while room is left.
    pub fn quote_earlier(&mut self, before: Place, most: usize) -> usize {
        let mut wanted: Vec<_> = self
            .all
            .iter()
            .filter(|(place, ..)| *place < before && !self.is_quoted(*place))
            .copied()
            .collect();
        wanted.get_mut(1..).unwrap_or_default().reverse();
        let mut left = most;
        let mut too_long = Vec::new();
        for (index, (place, start, whole)) in wanted.into_iter().enumerate() {
            let tree = &self.history.stretches[place.0].tree;
            let length = tree.entries_in(place.1, place.1).first().map_or(0, |entry| entry.chars as usize);
            let heading = format!("{}:", self.heading(place));
            let quoted = match whole {
                true => Some(block(&heading, start)),
                false => (length < left)
                    .then(|| block(&heading, &said(self.snapshot, self.history, place, Kind::User))),
            };
            match quoted.filter(|quoted| chars::count(quoted) <= left) {
                // The first request usually states the task, so some of it is worth more than all of a later one.
                None if index == 0 => left -= self.quote_cut(place, most / 3),
                None => too_long.push(place),
                quoted => left -= self.add(place, quoted),
            }
        }
        too_long.truncate(left / (HEADING_CHARS + LEAST_QUOTE_CHARS));
        for (index, place) in too_long.iter().enumerate() {
            left -= self.quote_cut(*place, left / (too_long.len() - index));
        }
        most - left
    }

    fn quote_cut(&mut self, place: Place, most: usize) -> usize {
        self.add(
            place,
            fitted_block(&self.heading(place), &said(self.snapshot, self.history, place, Kind::User), most),
        )
    }

    fn heading(&self, (stretch, record): Place) -> String {
        format!("user, {}", self.history.place(stretch, &format!("record {record}")))
    }

    fn add(&mut self, place: Place, quoted: Option<String>) -> usize {
        let used = quoted.as_deref().map_or(0, chars::count);
        self.quoted.extend(quoted.map(|quoted| (place, quoted)));
        used
    }

    /// The quotations in order, under a heading of at most twice [`HEADING_CHARS`].
    pub fn section(&self, before: Place) -> String {
        let missing =
            self.all.iter().filter(|(place, ..)| *place < before && !self.is_quoted(*place)).count();
        let heading = match missing {
            _ if self.quoted.is_empty() => return String::new(),
            0 => "THE USER'S MESSAGES, word for word".to_owned(),
            _ => format!(
                "THE USER'S MESSAGES, word for word ({missing} more did not fit; lcm_find searches them)"
            ),
        };
        [format!("\n{}", block(&heading, ""))]
            .iter()
            .chain(self.quoted.values())
            .map(String::as_str)
            .collect()
    }
}

/// Open tasks, last errors and changed files, in at most `most` characters.
pub fn work_state(state: &WorkState, folder: &str, most: usize) -> String {
    let task_line = |task: &crate::model::Task| {
        let status = match task.status.unwrap_or(TaskStatus::Pending) {
            TaskStatus::Pending => "pending",
            TaskStatus::InProgress => "in progress",
            TaskStatus::Done => "completed",
            TaskStatus::Dropped => "dropped",
        };
        format!("[{status}] {}", if task.subject.is_empty() { &task.id } else { &task.subject })
    };
    let with_status =
        |status| state.tasks.iter().filter(move |task| task.status.unwrap_or(TaskStatus::Pending) == status);
    let finished = with_status(TaskStatus::Done).rev().take(FINISHED_TASKS_SHOWN);
    let tasks: Vec<_> = with_status(TaskStatus::InProgress)
        .chain(with_status(TaskStatus::Pending))
        .chain(finished)
        .map(task_line)
        .collect();
    let errors: Vec<_> = (state.errors.iter().take(ERRORS_SHOWN))
        .map(|error| {
            let since = if error.passed_since { " (passed later)" } else { "" };
            format!("`{}`{since}: {}", chars::clip_middle(&error.command, 100), chars::clip(&error.line, 160))
        })
        .collect();
    let files: Vec<_> = (state.files.iter())
        .map(|(path, created)| format!("{}{}", relative(path, folder), if *created { " (new)" } else { "" }))
        .collect();

    let lists = [
        ("Tasks", tasks, "\n  "),
        ("Files changed, latest first", files, ", "),
        ("Commands that failed, latest first", errors, "\n  "),
    ];
    let lists: Vec<_> = lists.iter().filter(|(_, items, _)| !items.is_empty()).collect();
    let mut left = most.saturating_sub(HEADING_CHARS);
    let mut lines = Vec::new();
    for (index, (heading, items, separator)) in lists.iter().enumerate() {
        let line = listed(heading, items, separator, left / (lists.len() - index)).unwrap_or_default();
        left = left.saturating_sub(chars::count(&line) + 1);
        lines.push(line);
    }
    let section = (!lines.is_empty())
        .then(|| fitted_block("STATE OF THE WORK", &lines.join("\n"), most.saturating_sub(1)));
    section.flatten().map(|section| format!("\n{section}")).unwrap_or_default()
}

/// One node of a packet's outline.
pub struct Topic<'a> {
    pub stretch: usize,
    pub node: &'a Node,
    pub summary: Option<String>,
}

impl<'a> Topic<'a> {
    pub fn new(snapshot: &Snapshot, history: &History, stretch: usize, node: &'a Node) -> Self {
        let summary = history.stretches[stretch]
            .tree
            .current_summary(node)
            .and_then(|entry| summary_text(snapshot, entry));
        Self { stretch, node, summary }
    }

    /// The characters that it would take uncut, at most.
    pub fn wish(&self) -> usize {
        HEADING_CHARS + self.summary.as_deref().map_or(DIGEST_CHARS, chars::count)
    }

    fn render(&self, history: &History, requests: &Requests, most: usize) -> Option<String> {
        let (stretch, node) = (&history.stretches[self.stretch], self.node);
        let place = history.place(self.stretch, &format!("records {}-{}", node.from, node.to));
        if let Some(summary) = &self.summary {
            return fitted_block(&format!("{place}, summary (node={})", node.id()), summary, most);
        }
        let heading = format!("{place}, digest (node={})", node.id());
        let gists = &stretch.gists[stretch.gists.partition_point(|(record, _)| *record < node.from)..];
        let gists = &gists[..gists.partition_point(|(record, _)| *record <= node.to)];
        let room = most.saturating_sub(chars::count(&heading) + 12);
        let text = digest(gists, &stretch.tree.conversation.folder, room, &|record| {
            requests.is_quoted((self.stretch, record))
        });
        fitted_block(&heading, &if text.is_empty() { wordless(&stretch.tree, node) } else { text }, most)
    }
}

/// The topics in at most `most` characters. Short ones leave their room to the others; the oldest go first if all cannot fit.
pub fn outline(history: &History, topics: &[Topic], requests: &Requests, most: usize) -> String {
    let heading = block("OUTLINE (a summary is a model's words, a digest is excerpts)", "");
    let mut left = most.saturating_sub(chars::count(&heading) + 1);
    let first = topics.len().saturating_sub(left / (HEADING_CHARS + LEAST_QUOTE_CHARS));
    let mut order: Vec<usize> = (first..topics.len()).collect();
    order.sort_by_key(|index| (topics[*index].wish(), topics[*index].node.level));
    let mut rendered = BTreeMap::new();
    for (done, index) in order.iter().enumerate() {
        let text = topics[*index].render(history, requests, left / (order.len() - done)).unwrap_or_default();
        left -= chars::count(&text);
        rendered.insert(index, text);
    }
    if rendered.is_empty() {
        String::new()
    } else {
        format!("\n{heading}{}", rendered.into_values().collect::<String>())
    }
}
