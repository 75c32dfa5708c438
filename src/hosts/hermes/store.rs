//! Turns a session in `state.db` into an append-only sequence of rows.
//!
//! A message is its columns as JSON, plus what [`copies`] found out under `origin`. What Hermes changes in
//! place (a title, an undo) or leaves unsaid (a compaction) becomes a row of its own, named by `event`.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::copies::{self, MessageTraits};
use super::database::{Database, Descent, Session};
use super::{Hermes, home, rows};
use crate::hosts::json::{self, Json};
use crate::hosts::store::{Memory, Position, RawRow, Rows, Source, Store};
use crate::hosts::{Profile, sqlite};
use crate::model::{Key, Message};
use crate::platform;
use crate::text::bounded::HeadAndTail;

const NEW_SESSION_SECONDS: f64 = 2.0;

impl Store for Hermes {
    fn name(&self) -> &'static str {
        "hermes"
    }

    fn title(&self) -> &'static str {
        "Hermes"
    }

    fn profile(&self) -> &'static Profile {
        &super::PROFILE
    }

    fn locations(&self) -> Vec<PathBuf> {
        let Some(home) = home() else { return Vec::new() };
        let profiles = home.join("profiles").read_dir().into_iter().flatten().flatten();
        std::iter::once(home)
            .chain(profiles.map(|profile| profile.path()))
            .map(|home| home.join("state.db"))
            .collect()
    }

    /// A `state.db` that cannot be read still counts, so that the user learns why.
    fn recognises(&self, path: &Path, _rows: &[Json]) -> bool {
        sqlite::is_database(path) && (path.ends_with("state.db") || Database::open(path).is_ok())
    }

    fn sources(&self, path: &Path) -> Result<Vec<Source>> {
        let mut sources: Vec<Source> = Vec::new();
        let mut places = HashMap::<String, usize>::new();
        let mut replaced = Vec::<(f64, usize)>::new();
        for session in Database::open(path)?.sessions()? {
            let Session { id, parent, folder, started, replaced_at, .. } = session;
            if id.is_empty() {
                continue;
            }
            // A child records no folder, and neither does the session that `/new` starts just after ending another.
            let forerunner = match &parent {
                Some((parent, _)) => places.get(parent),
                None => replaced
                    .iter()
                    .rfind(|(ended, _)| (0.0..NEW_SESSION_SECONDS).contains(&(started - ended)))
                    .map(|(_, place)| place),
            };
            let forerunner = forerunner.map(|place| &sources[*place]);
            let folder = folder.or_else(|| forerunner?.folder.clone());
            let parent_session = match parent {
                Some((parent, Descent::Subagent)) => Some(parent),
                Some((_, Descent::Compaction)) => {
                    forerunner.and_then(|earlier| earlier.parent_session.clone())
                }
                _ => None,
            };
            replaced.extend(replaced_at.map(|ended| (ended, sources.len())));
            places.insert(id.clone(), sources.len());
            sources.push(Source {
                path: path.to_owned(),
                session: id,
                parent_session,
                // A gateway chat has no folder. The home folder keeps it out of whichever project the import runs in.
                folder: folder.or_else(platform::home_dir),
                ..Source::default()
            });
        }
        Ok(sources)
    }

    fn first_folder(&self, source: &Source) -> Result<Option<PathBuf>> {
        Ok(Database::open(&source.path)?.session(&source.session)?.and_then(|session| session.folder))
    }

    fn rows(&self, source: &Source, from: Option<Position>) -> Result<Box<dyn Rows>> {
        let database = Database::open(&source.path)?;
        // The first hooks of a session fire before Hermes has stored it.
        let Some(session) = database.session(&source.session)? else {
            let (pending, end) = (VecDeque::new(), from.unwrap_or_default());
            return Ok(Box::new(SessionRows {
                database,
                session: String::new(),
                pending,
                resumed: true,
                end,
            }));
        };
        let recent = from.map(|from| recent_entries(&database, &session, from)).transpose()?.flatten();
        let (entries, known, end) = match recent {
            Some(entries) => {
                let end = settled_position(&session, &entries);
                (entries, Some(1), end)
            }
            None => {
                let entries = copies::entries(&database, &session)?;
                let known = from.and_then(|from| count_known(&session, &entries, from));
                let position = if copies::is_settled(&entries) { settled_position } else { full_position };
                let end = position(&session, &entries);
                (entries, known, end)
            }
        };
        Ok(Box::new(SessionRows {
            database,
            session: source.session.clone(),
            pending: pending(&session, &entries, known),
            resumed: known.is_some(),
            end,
        }))
    }

    fn revision(&self, source: &Source) -> Option<u64> {
        sqlite::revision(&source.path)
    }

    fn parse(&self, row: &[u8], _memory: &mut Memory) -> Message {
        json::translate_line(row, &["role", "origin"], |row, _| rows::translate(&row.read()))
    }
}

/// The last message that was read and those after it, if nothing has happened since but ordinary turns.
/// This is the usual case, and its cost does not grow with the session.
fn recent_entries(
    database: &Database,
    session: &Session,
    from: Position,
) -> Result<Option<Vec<MessageTraits>>> {
    if from.offset == 0 {
        return Ok(None);
    }
    let entries = copies::ordinary_entries_from(database, &session.id, from.offset as i64)?;
    Ok(entries.filter(|entries| entries.get(..1).is_some_and(|last| settled_position(session, last) == from)))
}

/// How many of the entries lie before the position, if the session still matches it.
fn count_known(session: &Session, entries: &[MessageTraits], from: Position) -> Option<usize> {
    let known = &entries[..entries.partition_point(|entry| entry.row as u64 <= from.offset)];
    (settled_position(session, known) == from || full_position(session, known) == from).then_some(known.len())
}

/// The position after a session that is settled (see [`copies::is_settled`]). It covers only the last message, since
/// a rewrite or an undo always changes that one too. Its bits are inverted to tell it from a [`full_position`].
fn settled_position(session: &Session, entries: &[MessageTraits]) -> Position {
    let last = full_position(session, &entries[entries.len().saturating_sub(1)..]);
    Position { fingerprint: !last.fingerprint, ..last }
}

/// The fingerprint covers all that can change in what was already read: a rewrite, an undo, a new title or branch.
fn full_position(session: &Session, entries: &[MessageTraits]) -> Position {
    let rows: Vec<_> = entries.iter().map(|entry| (entry.row, entry.likeness.0, entry.undone)).collect();
    let state = json!([session.title, session.branch, rows]);
    Position {
        offset: entries.last().map_or(0, |entry| entry.row as u64),
        fingerprint: Key::of(state.to_string()).0,
    }
}

enum Pending {
    Message(MessageTraits),
    Event(Value),
}

fn pending(session: &Session, entries: &[MessageTraits], known: Option<usize>) -> VecDeque<Pending> {
    let mut pending = VecDeque::new();
    if known.is_none() {
        pending.push_back(Pending::Event(session.opening.clone()));
    }
    for run in entries[known.unwrap_or(0)..].chunk_by(|one, next| one.undone == next.undone) {
        for entry in run {
            if entry.compaction {
                pending.push_back(Pending::Event(json!({"event": "compaction"})));
            }
            pending.push_back(Pending::Message(entry.clone()));
        }
        if let (Some(first), Some(last)) = (run.first(), run.last().filter(|last| last.undone)) {
            let undo = json!({"event": "undo", "from": first.origin.id, "to": last.origin.id});
            pending.push_back(Pending::Event(undo));
        }
    }
    for (event, text) in [("title", &session.title), ("git_branch", &session.branch)] {
        if let Some(text) = text.as_ref().filter(|_| known.is_none()) {
            pending.push_back(Pending::Event(json!({"event": event, "content": text})));
        }
    }
    pending
}

struct SessionRows {
    database: Database,
    session: String,
    pending: VecDeque<Pending>,
    resumed: bool,
    end: Position,
}

impl SessionRows {
    fn message(&mut self, entry: &MessageTraits) -> Result<Value> {
        let mut message = self.database.message(entry.row)?;
        // What plugins added to a prompt gets a row of its own, apart from the user's words.
        if let Some(added) = added_context(&message) {
            if !entry.copy {
                let context =
                    json!({"event": "context", "content": added, "timestamp": message["timestamp"]});
                self.pending.push_front(Pending::Event(context));
            }
            message.as_object_mut().map(|columns| columns.shift_remove("api_content"));
        }
        message["origin"] = json!({"session": entry.origin.session, "id": entry.origin.id});
        // A message inherited unchanged from a parent session gets no `copy` mark. Its origin identifies it as a copy
        // if the parent is archived, and otherwise it is shown.
        let repeats = entry.origin.session == self.session || entry.origin.likeness != entry.likeness;
        for (mark, set) in [("copy", entry.copy && repeats), ("summary", entry.summary)] {
            if set {
                message["origin"][mark] = true.into();
            }
        }
        Ok(message)
    }
}

fn added_context(message: &Value) -> Option<String> {
    let added = message["api_content"].as_str()?.strip_prefix(message["content"].as_str()?)?;
    Some(added.strip_prefix("\n\n")?.to_owned())
}

impl Rows for SessionRows {
    fn resumed(&self) -> bool {
        self.resumed
    }

    fn next_row(&mut self) -> Result<Option<RawRow>> {
        let row = match self.pending.pop_front() {
            Some(Pending::Message(entry)) => self.message(&entry)?,
            Some(Pending::Event(event)) => event,
            None => return Ok(None),
        };
        let mut bounded = HeadAndTail::default();
        bounded.push(row.to_string().as_bytes());
        Ok(Some(RawRow { bytes: bounded.finish(), unterminated: false }))
    }

    fn position(&mut self) -> Result<Position> {
        Ok(self.end)
    }
}
