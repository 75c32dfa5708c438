//! Turns a session in `opencode.db` into rows that only ever grow.
//!
//! A message becomes a row once OpenCode has finished it, and each result inside a reply becomes a row of its own.
//! Every row names the one that it comes `after`. A revert deletes messages, so the next row names an earlier one.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::database::{Database, MessageHead};
use super::wire::{Move, TEXT_TYPES};
use super::{OpenCode, data_folder, database_path, output, rows};
use crate::hosts::json::{self, Json, owned};
use crate::hosts::store::{Memory, Position, RawRow, Rows, Source, Store, renamed_folder};
use crate::hosts::{Profile, sqlite};
use crate::model::{Key, Message, ToolResult};
use crate::platform;
use crate::text::bounded;

/// The types of message that are not archived, because the messages around them show the same.
const MARKS: [&str; 3] = ["idle", "agent-switched", "model-switched"];
/// A pre-release of version 2 wrote this file, and version 2 copies it into its own database.
const SUPERSEDED_DATABASE: &str = "opencode-next.db";

impl Store for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn profile(&self) -> &'static Profile {
        &super::PROFILE
    }

    fn locations(&self) -> Vec<PathBuf> {
        let files = data_folder().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
        let found = files.map(|file| file.path()).filter(|path| is_named_so(path));
        let mut paths: Vec<_> = found.filter(|path| !path.ends_with(SUPERSEDED_DATABASE)).collect();
        paths.extend(database_path("latest").filter(|chosen| !paths.contains(chosen)));
        paths
    }

    /// A database with OpenCode's file name counts even if it cannot be read, so that the user learns why.
    fn recognises(&self, path: &Path, _rows: &[Json]) -> bool {
        sqlite::is_database(path) && (is_named_so(path) || Database::open(path).is_ok())
    }

    fn sources(&self, path: &Path) -> Result<Vec<Source>> {
        let sessions = Database::open(path)?.sessions()?.into_iter();
        let sources = sessions.map(|session| Source {
            path: path.to_owned(),
            session: session.id,
            parent_session: session.parent,
            folder: session.folder.map(PathBuf::from),
            // After a revert of its first prompt, a session shares no message with what is archived of it.
            continues: true,
            ..Source::default()
        });
        Ok(sources.collect())
    }

    /// A session's own folder is its latest, and its first move names the one before. A later move that cannot be read
    /// is an error too, since it may lead into an excluded folder.
    fn first_folder(&self, source: &Source) -> Result<Option<PathBuf>> {
        let database = Database::open(&source.path)?;
        let mut first = None;
        for entry in database.entries_from(&source.session, i64::MIN)? {
            if entry.kind == "location-switched"
                && let Some(moved) = database.message(&entry)?
            {
                let (from, to) = json::view(&moved, |moved| {
                    let moved: Move = moved.read();
                    (owned(moved.previous.location.folder), owned(moved.location.folder))
                });
                first = first.or(from);
                ensure!(first.is_some() && to.is_some(), renamed_folder(self.title()));
            }
        }
        Ok(first.or(database.session(&source.session)?.and_then(|session| session.folder)).map(PathBuf::from))
    }

    fn title_of(&self, source: &Source) -> Option<String> {
        let title = Database::open(&source.path).ok()?.session(&source.session).ok()??.title?;
        let is_placeholder =
            ["New session - 2", "Child session - 2"].iter().any(|start| title.starts_with(start));
        (!is_placeholder).then_some(title)
    }

    fn rows(&self, source: &Source, from: Option<Position>) -> Result<Box<dyn Rows>> {
        let (database, id) = (Database::open(&source.path)?, &source.session);
        let session = database.session(id)?;
        let recent = from.map(|from| steps_since(&database, id, from)).transpose()?.flatten();
        Ok(Box::new(SessionRows {
            resumed: recent.is_some() || session.is_none(),
            steps: recent.map_or_else(|| all_steps(&database, id), Ok)?,
            subagent: session.and_then(|session| session.parent.map(|_| session.id)),
            database,
            ready: VecDeque::new(),
            last_row: Value::Null,
            position: Position::default(),
        }))
    }

    fn revision(&self, source: &Source) -> Option<u64> {
        sqlite::revision(&source.path)
    }

    fn whole_output(&self, source: &Source, result: &ToolResult) -> Option<PathBuf> {
        let file = platform::canonical(&output::saved_file(&result.text)?).ok()?;
        // A command could print a false notice that names any file, so only OpenCode's own folders are trusted.
        let data = platform::canonical(source.path.parent()?).ok()?;
        ["shell", "tool-output"].iter().any(|folder| file.starts_with(data.join(folder))).then_some(file)
    }

    fn parse(&self, row: &[u8], memory: &mut Memory) -> Message {
        json::translate_line(row, &["type", "after"], |row, _| rows::translate(&row.read(), memory))
    }
}

fn is_named_so(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("opencode") && name.ends_with(".db")
}

enum Step {
    Read(MessageHead),
    /// The message has been read already, and the next one comes after it.
    Follow(MessageHead),
    /// Version 2 holds no copy of the messages so far, so the next one comes after none of them.
    StartOver,
}

/// The steps from the last message that was read, or `None` if a revert has deleted it. No earlier message is read.
fn steps_since(database: &Database, session: &str, from: Position) -> Result<Option<VecDeque<Step>>> {
    let mut entries = database.entries_from(session, from.offset as i64)?.into_iter();
    let last = entries.next().filter(|last| position_of(last) == Some(from));
    Ok(last.map(|last| std::iter::once(Step::Follow(last)).chain(entries.map(Step::Read)).collect()))
}

/// Version 2 copies a session of version 1 under the same ids, but without the outputs that version 1 had pruned.
/// So the original is read, and of the copy only what came later.
fn all_steps(database: &Database, session: &str) -> Result<VecDeque<Step>> {
    let (old, new) = (database.entries_of_version_1(session)?, database.entries_from(session, i64::MIN)?);
    let copied: HashSet<_> = old.iter().map(|entry| &entry.id).collect();
    let last_copy = new.iter().rposition(|entry| copied.contains(&entry.id));
    let mut new = new.into_iter().skip(last_copy.unwrap_or(0));
    let joint = last_copy.and_then(|_| new.next()).map_or(Step::StartOver, Step::Follow);
    Ok(old.into_iter().map(Step::Read).chain([joint]).chain(new.map(Step::Read)).collect())
}

fn position_of(entry: &MessageHead) -> Option<Position> {
    Some(Position { offset: entry.seq? as u64, fingerprint: Key::of(&entry.id).0 })
}

struct SessionRows {
    database: Database,
    steps: VecDeque<Step>,
    /// The rows of the message that was read last.
    ready: VecDeque<Value>,
    /// The id of the latest row.
    last_row: Value,
    /// The session's id, if it is a subagent.
    subagent: Option<String>,
    resumed: bool,
    position: Position,
}

impl SessionRows {
    fn take(&mut self, entry: &MessageHead, is_new: bool) -> Result<()> {
        let is_mark = MARKS.contains(&entry.kind.as_str());
        let Some(message) = (if is_mark { None } else { self.database.message(entry)? }) else {
            return Ok(());
        };
        if is_new && is_unfinished(&message) && !self.has_moved_on() {
            self.steps.clear();
            return Ok(());
        }
        for mut row in split(message) {
            row["after"] = std::mem::replace(&mut self.last_row, row["id"].clone());
            if let Some(session) = &self.subagent {
                row["subagent"] = json!(session);
            }
            self.ready.extend(is_new.then_some(row));
        }
        self.position = position_of(entry).unwrap_or_default();
        Ok(())
    }

    /// Whether a later reply or turn's end exists. If so, an unfinished message was cut off by a crash and will not change.
    fn has_moved_on(&self) -> bool {
        self.steps.iter().any(|step| match step {
            Step::Read(entry) => matches!(entry.kind.as_str(), "assistant" | "idle"),
            Step::Follow(_) => true,
            Step::StartOver => false,
        })
    }
}

impl Rows for SessionRows {
    fn resumed(&self) -> bool {
        self.resumed
    }

    fn next_row(&mut self) -> Result<Option<RawRow>> {
        loop {
            if let Some(row) = self.ready.pop_front() {
                let bytes = bounded::fit(row.to_string().as_bytes()).into_owned();
                return Ok(Some(RawRow { bytes, unterminated: false }));
            }
            match self.steps.pop_front() {
                Some(Step::Read(entry)) => self.take(&entry, true)?,
                Some(Step::Follow(entry)) => self.take(&entry, false)?,
                Some(Step::StartOver) => self.last_row = Value::Null,
                None => return Ok(None),
            }
        }
    }

    fn position(&mut self) -> Result<Position> {
        Ok(self.position)
    }
}

fn is_unfinished(message: &Value) -> bool {
    match message["type"].as_str() {
        Some("assistant") => message["time"].is_object() && message["time"]["completed"].is_null(),
        // The end of a command in the background comes as a message of its own.
        _ => message["status"] == "running" && message["metadata"]["background"] != true,
    }
}

/// The message's own row, and one for each call that it makes, whether or not that has a result.
/// What version 1 added to a prompt gets a row too, as it does in version 2's copy.
fn split(mut message: Value) -> Vec<Value> {
    if message["type"] == "compaction" {
        // These repeat the messages that the compaction kept.
        message.as_object_mut().map(|fields| fields.shift_remove("native"));
        message.pointer_mut("/metadata/recent").map(Value::take);
    }
    items(&mut message, "files").for_each(decode_attachment);
    let (id, time) = (message["id"].as_str().unwrap_or_default().to_owned(), message["time"].clone());
    let calls =
        items(&mut message, "content").filter(|block| block["type"] == "tool" && block["state"].is_object());
    let results: Vec<_> = (calls.zip(1..))
        .map(|(call, number): (_, u32)| {
            let mut state = call["state"].take();
            // The input stays with the call. Only the `question` tool's result repeats it, to pair answers with questions.
            let input =
                if call["name"] == "question" { state["input"].clone() } else { state["input"].take() };
            call["state"] = json!({"input": input});
            let mut tool = call.clone();
            tool["state"] = state;
            json!({"type": "tool_result", "id": format!("{id}#{number}"), "time": time, "tool": tool})
        })
        .collect();
    let added =
        message.as_object_mut().and_then(|fields| fields.shift_remove("added")).filter(|text| text != "");
    let added = added
        .map(|text| json!({"type": "synthetic", "id": format!("{id}#added"), "time": time, "text": text}));
    std::iter::once(message).chain(added).chain(results).collect()
}

fn items<'a>(message: &'a mut Value, field: &str) -> impl Iterator<Item = &'a mut Value> {
    message.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten()
}

/// OpenCode stores an attached text as base64, in which neither redaction nor a search could see it.
fn decode_attachment(file: &mut Value) {
    let is_text = TEXT_TYPES.iter().any(|mime| file["mime"] == *mime);
    if let Some(bytes) =
        file["data"].as_str().filter(|_| is_text).and_then(|data| BASE64_STANDARD.decode(data).ok())
    {
        (file["data"], file["text"]) = (Value::Null, json!(String::from_utf8_lossy(&bytes)));
    }
}
