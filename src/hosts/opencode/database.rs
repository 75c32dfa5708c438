//! Read-only access to `opencode.db`, which may hold the tables of version 1, of version 2, or of both.

use std::path::Path;

use anyhow::{Result, ensure};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params, Row};
use serde_json::{Value, json};

use super::version_1;
use crate::hosts::{json, sqlite};

type Tables = &'static [(&'static str, &'static [&'static str])];

const SESSION_COLUMNS: &[&str] = &["id", "parent_id", "directory", "title", "time_created"];
const VERSION_1: Tables = &[
    ("session", SESSION_COLUMNS),
    ("message", &["id", "session_id", "time_created", "data"]),
    ("part", &["id", "message_id", "data"]),
];
const VERSION_2: Tables =
    &[("session_v2", SESSION_COLUMNS), ("session_message", &["id", "session_id", "type", "seq", "data"])];

/// One snapshot of the store, however OpenCode writes meanwhile.
pub struct Database {
    connection: Connection,
    has_version_1: bool,
    pub has_version_2: bool,
    /// Version 2 may keep a reply's content in a table of its own.
    has_parts: bool,
}

pub struct Session {
    pub id: String,
    /// Only a subagent has one.
    pub parent: Option<String>,
    pub folder: Option<String>,
    pub title: Option<String>,
    created: i64,
}

/// A message, without its content.
pub struct MessageHead {
    pub id: String,
    pub kind: String,
    /// Its place in a session of version 2. `None` in version 1.
    pub seq: Option<i64>,
}

impl Database {
    /// The database of this user's OpenCode, on the usual release channel. `None` if it does not exist yet.
    pub fn of_user() -> Option<Result<Self>> {
        super::database_path("latest").filter(|path| path.exists()).map(|path| Self::open(&path))
    }

    pub fn open(path: &Path) -> Result<Self> {
        let connection = sqlite::snapshot(path).map_err(explained)?;
        let has = |tables: Tables| {
            tables.iter().all(|(table, needed)| {
                let present = sqlite::columns(&connection, table).unwrap_or_default();
                needed.iter().all(|name| present.iter().any(|column| column == name))
            })
        };
        let (has_version_1, has_version_2) = (has(VERSION_1), has(VERSION_2));
        let has_parts = has(&[("session_part", &["message_id", "ordinal", "data"])]);
        let has_strange_parts = !has_parts
            && sqlite::columns(&connection, "session_part").is_ok_and(|columns| !columns.is_empty());
        let database = Self { connection, has_version_1, has_version_2, has_parts };
        // A new version leaves the older tables behind, and reading only those would miss its conversations unnoticed.
        let versioned = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'session_v[0-9]*'";
        let is_known = match &database.select(versioned, [], |row| row.get::<_, String>(0))?[..] {
            [] => has_version_1,
            [_] => has_version_2 && !has_strange_parts,
            _ => false,
        };
        ensure!(
            is_known,
            "the tables in {} are not those of OpenCode 1 or 2, so it is left alone; \
             if a newer OpenCode wrote it, upgrade summa, then run `summa import`",
            path.display()
        );
        Ok(database)
    }

    /// Oldest first, and so parents before their forks and subagents.
    pub fn sessions(&self) -> Result<Vec<Session>> {
        let mut sessions = self.select_sessions("", [])?;
        let mut seen = std::collections::HashSet::new();
        sessions.retain(|session| seen.insert(session.id.clone()));
        sessions.sort_by_key(|session| session.created);
        Ok(sessions)
    }

    pub fn session(&self, id: &str) -> Result<Option<Session>> {
        Ok(self.select_sessions("WHERE id = ?", [id])?.into_iter().next())
    }

    /// A session that both versions hold is listed twice, with version 2's first.
    fn select_sessions(&self, clause: &str, values: impl Params + Copy) -> Result<Vec<Session>> {
        let mut sessions = Vec::new();
        for (table, is_present) in [("session_v2", self.has_version_2), ("session", self.has_version_1)] {
            if is_present {
                let query = format!("SELECT {} FROM {table} {clause}", SESSION_COLUMNS.join(", "));
                sessions.extend(self.select(&query, values, |row| {
                    let text = |index| row.get::<_, String>(index).ok().filter(|text| !text.is_empty());
                    let created = row.get(4).unwrap_or_default();
                    Ok(Session { id: row.get(0)?, parent: text(1), folder: text(2), title: text(3), created })
                })?);
            }
        }
        Ok(sessions)
    }

    pub fn entries_of_version_1(&self, session: &str) -> Result<Vec<MessageHead>> {
        let query = "SELECT id, CASE WHEN json_valid(data) THEN json_extract(data, '$.role') END, NULL
                     FROM message WHERE session_id = ? ORDER BY time_created, id";
        if self.has_version_1 { self.select(query, [session], entry) } else { Ok(Vec::new()) }
    }

    /// The entries of version 2 from one place on. OpenCode has an index for this query.
    pub fn entries_from(&self, session: &str, seq: i64) -> Result<Vec<MessageHead>> {
        let query =
            "SELECT id, type, seq FROM session_message WHERE session_id = ? AND seq >= ? ORDER BY seq";
        if self.has_version_2 { self.select(query, (session, seq), entry) } else { Ok(Vec::new()) }
    }

    /// The whole message in version 2's shape, with its `type` and `id`. `None` if version 2 would have no such message.
    pub fn message(&self, entry: &MessageHead) -> Result<Option<Value>> {
        let data = |query| self.select(query, [&entry.id], data);
        if entry.seq.is_none() {
            let mut message = data("SELECT data FROM message WHERE id = ?")?.pop().unwrap_or_default();
            if message["summary"] == true && message["time"].is_object() {
                // Version 2's copy of a summary has the time of the request for it.
                let (query, request) =
                    ("SELECT time_created FROM message WHERE id = ?", &message["parentID"]);
                if let Some(Ok(time)) =
                    self.select(query, [request.as_str()], |row| Ok(row.get::<_, i64>(0)))?.pop()
                {
                    message["time"]["created"] = json!(time);
                }
            }
            let parts = data("SELECT data FROM part WHERE message_id = ? ORDER BY id")?;
            return Ok(version_1::message(&entry.id, message, parts));
        }
        let Some(mut message) = data("SELECT data FROM session_message WHERE id = ?")?.pop() else {
            return Ok(None);
        };
        if self.has_parts && entry.kind == "assistant" {
            let parts = data("SELECT data FROM session_part WHERE message_id = ? ORDER BY ordinal")?;
            if !parts.is_empty() {
                message["content"] = parts.into();
            }
        }
        (message["type"], message["id"]) = (json!(entry.kind), json!(entry.id));
        Ok(Some(message))
    }

    fn select<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut query = self.connection.prepare(query).map_err(explained)?;
        query.query_map(values, read).and_then(Iterator::collect).map_err(explained)
    }
}

fn entry(row: &Row) -> rusqlite::Result<MessageHead> {
    Ok(MessageHead { id: row.get(0)?, kind: row.get(1).unwrap_or_default(), seq: row.get(2)? })
}

/// Always an object. A cell that holds none is kept as text, under `damaged`.
fn data(row: &Row) -> rusqlite::Result<Value> {
    let bytes = match row.get_ref(0)? {
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => bytes,
        _ => &[],
    };
    let damaged = || json!({"damaged": String::from_utf8_lossy(bytes)});
    Ok(json::parse(bytes).filter(Value::is_object).unwrap_or_else(damaged))
}

fn explained(error: rusqlite::Error) -> anyhow::Error {
    sqlite::explained("OpenCode's database", error)
}
