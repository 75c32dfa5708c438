//! Read-only access to `state.db`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params};
use serde_json::{Map, Value, json};

use super::schema::Schema;
use super::wire::{ModelConfig, Seconds, SessionRow};
use crate::hosts::json::{self, owned};
use crate::hosts::sqlite;

/// One snapshot of the store, however Hermes writes meanwhile.
pub struct Database {
    connection: Connection,
    pub schema: Schema,
}

/// A row of `sessions`.
pub struct Session {
    pub id: String,
    pub parent: Option<(String, Descent)>,
    pub folder: Option<PathBuf>,
    pub title: Option<String>,
    pub branch: Option<String>,
    pub started: f64,
    /// When `/new` ended it.
    pub replaced_at: Option<f64>,
    /// The row with which its archive begins.
    pub opening: Value,
}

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
    fn read(row: SessionRow) -> Self {
        let parent = owned(row.parent).map(|parent| (parent, descent(&row)));
        let continues = parent.as_ref().filter(|(_, descent)| *descent == Descent::Compaction);
        let other_folder = || row.other_folder.filter(|folder| Path::new(folder).has_root()).and_then(owned);
        Self {
            id: row.id.to_owned(),
            folder: owned(row.folder).or_else(other_folder).map(PathBuf::from),
            title: owned(row.title),
            branch: owned(row.branch),
            started: row.started.read::<Seconds>().0.unwrap_or_default(),
            replaced_at: row.ended.0.filter(|_| row.end_reason == "new_session"),
            opening: json!({
                "event": "session",
                "id": row.id,
                "source": row.source,
                "model": row.model,
                "timestamp": row.started,
                "continues": continues.map(|(parent, _)| parent),
            }),
            parent,
        }
    }
}

/// How a session that has a parent came from it.
fn descent(row: &SessionRow) -> Descent {
    let started = row.started.read::<Seconds>().0.unwrap_or_default();
    let after_parent = row.parent_ended.0.is_some_and(|ended| started >= ended);
    row.config.unpacked(|config| {
        let config: ModelConfig = config.read();
        // Early releases leave `model_config` unmarked, and only the way in which the parent ended tells.
        match row.parent_end_reason.filter(|_| after_parent) {
            _ if config.branched_from == row.parent => Descent::Branch,
            _ if config.delegated_from == row.parent => Descent::Subagent,
            Some("branched") => Descent::Branch,
            Some("compression") => Descent::Compaction,
            Some(_) if row.source.as_str() != Some("subagent") => Descent::Successor,
            _ => Descent::Subagent,
        }
    })
}

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = sqlite::snapshot(path).map_err(explained)?;
        let columns = |table| sqlite::columns(&connection, table);
        let schema = Schema::known(columns("sessions")?, columns("messages")?)?;
        Ok(Self { connection, schema })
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
            self.schema.session_columns()
        );
        self.select(&query, values, |row| json::view(&row, |row| Session::read(row.read())))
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
            packed.and_then(json::parse).unwrap_or_else(|| String::from_utf8_lossy(bytes).into())
        }
    })
}

fn explained(error: rusqlite::Error) -> anyhow::Error {
    sqlite::explained("Hermes' database", error)
}
