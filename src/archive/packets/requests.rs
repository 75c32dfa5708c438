//! The user's own words in a packet. They come from the records, never from a summary's writer.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::sections::{self, HEADING_CHARS, LEAST_QUOTE_CHARS, block, cut_block, fitted_block};
use crate::model::{Directive, Kind, Message, RecordNo};
use crate::projections::Snapshot;
use crate::projections::history::History;
use crate::projections::session_events::{Importance, Observation, wording};
use crate::text::chars;

/// Of an earlier message that is mostly pasted output, this much is quoted.
const PASTED_CHARS: usize = 380;
/// Only this many of the newest pasted logs are quoted. Older ones are probably about errors that are fixed.
const MOST_PASTED: usize = 2;
/// A long message gets this much before shorter and older ones get any.
const FIRST_SHARE_CHARS: usize = 600;
const QUESTION_CHARS: usize = 160;

/// A record in a history: which of its conversations, and its number there.
pub type Place = (usize, RecordNo);

/// What one record's parts of a kind say.
pub(super) fn said(snapshot: &Snapshot, history: &History, (part, record): Place, kind: Kind) -> String {
    let parts = snapshot.parts(&history.parts[part].tree.conversation, record);
    parts.iter().filter(|part| part.kind() == kind).map(|part| part.text()).collect::<Vec<_>>().join("\n\n")
}

pub(super) fn directive(snapshot: &Snapshot, history: &History, place: Place) -> Option<Directive> {
    message(snapshot, history, place)?.directive
}

pub(super) fn message(snapshot: &Snapshot, history: &History, (part, record): Place) -> Option<Message> {
    let conversation = &history.parts[part].tree.conversation;
    let entry = snapshot.catalog.entry(conversation.id, record).ok()??;
    snapshot.message(conversation, &entry).ok()
}

#[derive(Clone, Copy)]
struct Request<'a> {
    place: Place,
    /// The message's full text, if it is short.
    whole: Option<&'a str>,
    importance: Importance,
    /// It came with a tool's result, as the answer to a question or the reason for a refusal.
    is_reaction: bool,
    is_stopped: bool,
}

/// The user's messages, and which of them a packet quotes.
pub struct Requests<'a> {
    snapshot: &'a Snapshot,
    history: &'a History,
    all: Vec<Request<'a>>,
    quoted: BTreeMap<Place, String>,
    /// The places that an earlier section of the packet has already quoted.
    taken: BTreeSet<Place>,
}

impl<'a> Requests<'a> {
    pub fn new(snapshot: &'a Snapshot, history: &'a History) -> Self {
        let mut all: Vec<Request> = Vec::new();
        for (index, part) in history.parts.iter().enumerate() {
            for (at, (record, observation)) in part.observations.iter().enumerate() {
                let Observation::Asked { text, whole, importance } = observation else { continue };
                // A command for which the host loads instructions, such as `/review`, asks for work.
                let next = part.observations[at..].iter().take_while(|(later, _)| *later <= record + 1);
                let is_skill = next.clone().any(|(_, observation)| *observation == Observation::Binding)
                    && wording::is_bare_command(text);
                let is_stopped =
                    next.into_iter().any(|(_, observation)| *observation == Observation::PromptStopped);
                let (place, importance) =
                    ((index, *record), if is_skill { Importance::Request } else { *importance });
                match all.last_mut().filter(|last| last.place == place) {
                    Some(last) => (last.whole, last.importance) = (None, last.importance.max(importance)),
                    None => {
                        let is_reaction =
                            part.tree.rows_in(*record, *record).iter().any(|row| row.answers < *record);
                        all.push(Request {
                            place,
                            whole: whole.then_some(text),
                            importance,
                            is_reaction,
                            is_stopped,
                        })
                    }
                }
            }
        }
        // `/exit` or `/model` at the end asks nothing of the agent.
        let last_deed = history.parts.iter().enumerate().rev().find_map(|(index, part)| {
            let mut deeds = part
                .tree
                .rows
                .iter()
                .filter(|row| matches!(row.kind(), Some(Kind::Assistant | Kind::ToolCall)));
            deeds.rfind(|row| part.tree.is_live(row.record)).map(|row| (index, row.record))
        });
        while all.len() > 1
            && all.last().is_some_and(|last| {
                Some(last.place) > last_deed
                    && last.importance == Importance::Chatter
                    && last.whole.is_some_and(wording::is_bare_command)
            })
        {
            all.pop();
        }
        Self { snapshot, history, all, quoted: BTreeMap::new(), taken: BTreeSet::new() }
    }

    pub fn latest(&self) -> Option<Place> {
        self.all.last().map(|request| request.place)
    }

    pub fn is_quoted(&self, place: Place) -> bool {
        self.quoted.contains_key(&place) || self.taken.contains(&place)
    }

    /// The first message that is more than chatter.
    fn first(&self) -> Option<Request<'a>> {
        self.all.iter().find(|request| request.importance > Importance::Chatter).copied()
    }

    /// Quotes the latest message, cut only if it is over `most`. Returns the characters used.
    pub fn quote_latest(&mut self, most: usize) -> usize {
        let Some(latest) = self.all.last().copied() else { return 0 };
        let is_only = self.first().is_some_and(|first| first.place == latest.place);
        let role = if is_only { ", the task and the latest request" } else { ", the latest request" };
        self.add(latest.place, self.quotation(latest, role, most))
    }

    /// Quotes the first request, which usually states the task.
    pub(super) fn quote_first(&mut self, most: usize) -> usize {
        let Some(first) = self.first().filter(|first| !self.is_quoted(first.place)) else { return 0 };
        self.add(first.place, self.quotation(first, ", the first request", most))
    }

    /// Quotes what the latest message follows on: the request before it, and the reply to that.
    pub(super) fn quote_lead_up(&mut self, most: usize) -> usize {
        let Some((latest, earlier)) = self.all.split_last() else { return 0 };
        let (part, latest_record) = latest.place;
        let before = earlier.iter().rfind(|request| request.importance > Importance::Pasted).copied();
        let mut used = 0;
        if let Some(before) = before.filter(|before| !self.is_quoted(before.place)) {
            used += self.add(before.place, self.quotation(before, "", most / 3));
        }
        let observations = self.history.parts[part].observations.iter();
        let reply = observations.rev().find(|(record, observation)| {
            *record < latest_record && matches!(observation, Observation::Replied(_))
        });
        let Some((record, _)) = reply else { return used };
        let place = self.history.place(part, &format!("record {record}"));
        let text = said(self.snapshot, self.history, (part, *record), Kind::Assistant);
        let heading = format!("agent, {place}, its last words before the latest request");
        used + self.add((part, *record), fitted_block(&heading, text.trim(), most - used))
    }

    /// Quotes messages before `before`: the first request, then orders and decisions, other requests, and pasted output,
    /// each kind from the newest. Long ones are cut until all have had a turn. Chatter is left out.
    pub fn quote_earlier(&mut self, before: Place, most: usize) -> usize {
        let first = self.first().map(|first| first.place);
        let mut wanted = self.unquoted(before);
        wanted.sort_by_key(|request| {
            Reverse((Some(request.place) == first, request.importance, request.place))
        });
        let first_pasted = wanted.iter().skip(1).position(|request| request.importance == Importance::Pasted);
        wanted.truncate(first_pasted.map_or(usize::MAX, |at| at + 1 + MOST_PASTED));
        let (mut left, mut cut) = (most, Vec::new());
        for request in wanted {
            let is_first = Some(request.place) == first;
            if request.whole.map_or(LEAST_QUOTE_CHARS + HEADING_CHARS, chars::count) > left {
                continue;
            }
            let is_pasted = || request.whole.is_none() && wording::is_mostly_pasted(&self.text(request));
            let share = match request.importance {
                _ if is_first => FIRST_SHARE_CHARS.max(most / 3),
                Importance::Pasted => PASTED_CHARS * 2 / 3,
                _ if is_pasted() => PASTED_CHARS,
                _ => FIRST_SHARE_CHARS,
            };
            let used = self.add(request.place, self.quotation(request, "", share.min(left)));
            left -= used;
            cut.extend(
                (used > 0 && share >= FIRST_SHARE_CHARS && request.whole.is_none())
                    .then_some((request, used)),
            );
        }
        for (index, (request, used)) in cut.iter().enumerate().filter(|_| most > 0) {
            if let Some(longer) = self.quotation(*request, "", used + left / (cut.len() - index).min(2)) {
                left = left + used - self.add(request.place, Some(longer));
            }
        }
        most - left
    }

    fn unquoted(&self, before: Place) -> Vec<Request<'a>> {
        let matters = |request: &&Request| request.importance > Importance::Chatter && request.place < before;
        self.all.iter().filter(matters).filter(|request| !self.is_quoted(request.place)).copied().collect()
    }

    fn text(&self, request: Request) -> String {
        request
            .whole
            .map_or_else(|| said(self.snapshot, self.history, request.place, Kind::User), str::to_owned)
    }

    fn quotation(&self, request: Request, role: &str, most: usize) -> Option<String> {
        let (part, record) = request.place;
        let place = self.history.place(part, &format!("record {record}"));
        // An answer means nothing without its question, which is the agent's and so has a heading of its own.
        let asked = match request.is_reaction.then(|| directive(self.snapshot, self.history, request.place)) {
            Some(Some(Directive::Answers(answers))) => {
                let questions =
                    answers.iter().map(|answered| chars::one_line(&answered.question, QUESTION_CHARS));
                questions.filter(|question| !question.is_empty()).collect::<Vec<_>>().join("\n")
            }
            _ => String::new(),
        };
        let asked = Some(block(&format!("agent, {place}, asked:"), &asked)).filter(|_| !asked.is_empty());
        let asked = asked.filter(|asked| chars::count(asked) + LEAST_QUOTE_CHARS < most).unwrap_or_default();
        let stopped = if request.is_stopped { ", which a hook stopped" } else { "" };
        let heading = format!("user, {place}{role}{stopped}");
        cut_block(&heading, &self.text(request), most - chars::count(&asked), wording::essence)
            .map(|quoted| asked + &quoted)
    }

    fn add(&mut self, place: Place, quoted: Option<String>) -> usize {
        let used = quoted.as_deref().map_or(0, chars::count);
        self.quoted.extend(quoted.map(|quoted| (place, quoted)));
        used
    }

    /// The quotations so far, in order, for a section of the caller's own, which also quotes the records in `beside`.
    pub(super) fn take_quoted(&mut self, beside: Vec<Place>) -> String {
        self.taken.extend(beside);
        self.taken.extend(self.quoted.keys());
        std::mem::take(&mut self.quoted).into_values().collect()
    }

    /// The quotations in order, under a heading of at most twice [`HEADING_CHARS`].
    pub fn section(&self, before: Place) -> String {
        let whose =
            if self.taken.is_empty() { "THE USER'S MESSAGES" } else { "THE USER'S MESSAGES IN BETWEEN" };
        let heading = match self.unquoted(before).len() {
            0 => format!("{whose}, word for word, less chatter"),
            missing => format!(
                "{whose}, word for word, less chatter ({missing} more are left out; lcm_find searches them)"
            ),
        };
        sections::section(&heading, &self.quoted.values().map(String::as_str).collect::<String>())
    }
}
