//! Read-only access to `state.db`. Its schema grows with most releases, so columns are found by name.

use std::path::Path;

use anyhow::{Result, ensure};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params};
use serde_json::{Map, Value, json};

use crate::hosts::json::string;
use crate::hosts::sqlite;

const MESSAGE_COLUMNS: [&str; 5] = ["id", "session_id", "role", "content", "timestamp"];
const SESSION_COLUMNS: [&str; 5] = ["id", "parent_session_id", "started_at", "ended_at", "end_reason"];
const OPTIONAL_SESSION_COLUMNS: [&str; 6] = ["source", "model", "model_config", "cwd", "title", "git_branch"];

/// One snapshot of the store, however Hermes writes meanwhile.
pub struct Database {
    connection: Connection,
    session_columns: String,
}

/// A row of `sessions`.
pub struct Session(pub Value);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Descent {
    Subagent,
    Branch,
    /// It carries on a session that a compaction ended.
    Compaction,
    /// It took the place of a session that was reset, and shares nothing with it.
    Successor,
}

impl Session {
    pub fn text(&self, column: &str) -> Option<String> {
        string(&self.0[column])
    }

    pub fn parent(&self) -> Option<(String, Descent)> {
        let config: Value =
            serde_json::from_str(self.0["model_config"].as_str().unwrap_or("")).unwrap_or_default();
        let parent = self.text("parent_session_id")?;
        let after_parent = self.0["parent_ended_at"].as_f64().is_some_and(|ended| self.started() >= ended);
        // Early releases leave `model_config` unmarked, and only the way in which the parent ended tells.
        let descent = match self.0["parent_end_reason"].as_str().filter(|_| after_parent) {
            _ if config["_branched_from"] == parent.as_str() => Descent::Branch,
            _ if config["_delegate_from"] == parent.as_str() => Descent::Subagent,
            Some("branched") => Descent::Branch,
            Some("compression") => Descent::Compaction,
            Some(_) if self.0["source"] != "subagent" => Descent::Successor,
            _ => Descent::Subagent,
        };
        Some((parent, descent))
    }

    pub fn started(&self) -> f64 {
        self.0["started_at"].as_f64().unwrap_or_default()
    }
}

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = sqlite::snapshot(path).map_err(explained)?;
        let columns = |table| sqlite::columns(&connection, table);
        let (sessions, messages) = (columns("sessions")?, columns("messages")?);
        let has = |columns: &[String], name: &str| columns.iter().any(|column| column == name);
        ensure!(
            MESSAGE_COLUMNS.iter().all(|name| has(&messages, name))
                && SESSION_COLUMNS.iter().all(|name| has(&sessions, name))
                // If only one of these is there, the other was renamed, and every call would read as absent.
                && has(&messages, "tool_calls") == has(&messages, "tool_call_id"),
            "its tables are not those of a Hermes store that this summa knows; \
             if a newer Hermes wrote it, upgrade summa, then run `summa import`"
        );
        let present =
            SESSION_COLUMNS.iter().chain(&OPTIONAL_SESSION_COLUMNS).filter(|name| has(&sessions, name));
        let session_columns = present.map(|name| format!("own.{name}, ")).collect();
        Ok(Self { connection, session_columns })
    }

    /// Oldest first, and so parents before their children.
    pub fn sessions(&self) -> Result<Vec<Session>> {
        self.select_sessions("ORDER BY own.started_at, own.rowid", [])
    }

    pub fn session(&self, id: &str) -> Result<Option<Session>> {
        Ok(self.select_sessions("WHERE own.id = ?", [id])?.pop())
    }

    fn select_sessions(&self, clause: &str, values: impl Params) -> Result<Vec<Session>> {
        let query = format!(
            "SELECT {} parent.end_reason AS parent_end_reason, parent.ended_at AS parent_ended_at FROM sessions AS own
             LEFT JOIN sessions AS parent ON parent.id = own.parent_session_id {clause}",
            self.session_columns
        );
        self.select(&query, values, Session)
    }

    /// What `reduce` makes of each message of a session, so that only one is in memory at a time.
    pub fn messages<T>(&self, session: &str, reduce: impl FnMut(Value) -> T) -> Result<Vec<T>> {
        self.select("SELECT * FROM messages WHERE session_id = ? ORDER BY id", [session], reduce)
    }

    /// Like [`Self::messages`], from one id on. The `+` keeps SQLite from walking the session's whole index.
    pub fn messages_from<T>(&self, session: &str, id: i64, reduce: impl FnMut(Value) -> T) -> Result<Vec<T>> {
        self.select(
            "SELECT * FROM messages WHERE id >= ? AND +session_id = ? ORDER BY id",
            (id, session),
            reduce,
        )
    }

    pub fn message(&self, id: i64) -> Result<Value> {
        Ok(self.select("SELECT * FROM messages WHERE id = ?", [id], |row| row)?.pop().unwrap_or_default())
    }

    fn select<T>(
        &self,
        query: &str,
        values: impl Params,
        mut reduce: impl FnMut(Value) -> T,
    ) -> Result<Vec<T>> {
        let mut query = self.connection.prepare(query).map_err(explained)?;
        let names: Vec<String> = query.column_names().map(str::to_owned).collect();
        let rows = query.query_map(values, |row| {
            let mut fields = Map::new();
            for (index, name) in names.iter().enumerate() {
                fields.extend(cell(name, row.get_ref(index)?).map(|value| (name.clone(), value)));
            }
            Ok(reduce(fields.into()))
        });
        rows.and_then(Iterator::collect).map_err(explained)
    }
}

/// JSON inside a cell is parsed, so that redaction sees its strings without a second layer of escapes.
fn cell(column: &str, value: ValueRef) -> Option<Value> {
    Some(match value {
        ValueRef::Null => return None,
        ValueRef::Integer(number) => json!(number),
        ValueRef::Real(number) => json!(number),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
            let packed = if column == "tool_calls" { Some(bytes) } else { bytes.strip_prefix(b"\0json:") };
            packed
                .and_then(crate::hosts::json::parse)
                .unwrap_or_else(|| String::from_utf8_lossy(bytes).into())
        }
    })
}

fn explained(error: rusqlite::Error) -> anyhow::Error {
    sqlite::explained("Hermes' database", error)
}
