//! OpenCode, played by a database of the test's own and the plugin's events.

mod connection;
mod history;
mod hooks;
mod privacy;
mod rows;

use std::cell::Cell;
use std::path::PathBuf;

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::harness::{Home, text};

const VERSION_1: &str = "
    CREATE TABLE session (id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT, title TEXT, time_created INTEGER);
    CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, data TEXT);
    CREATE TABLE part (id TEXT PRIMARY KEY, message_id TEXT, data TEXT);";
const VERSION_2: &str = "
    CREATE TABLE session_v2 (id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT, title TEXT, time_created INTEGER);
    CREATE TABLE session_message (id TEXT PRIMARY KEY, session_id TEXT, type TEXT, seq INTEGER, data TEXT);
    CREATE UNIQUE INDEX place ON session_message (session_id, seq);
    CREATE TABLE session_part (message_id TEXT, ordinal INTEGER, data TEXT);";
const START_MS: i64 = 1_770_000_000_000;

struct OpenCode {
    home: Home,
    path: PathBuf,
    database: Connection,
    /// Gives each message its place, its id and its time.
    count: Cell<i64>,
}

impl OpenCode {
    /// Version 2, with the empty session `main`.
    fn new() -> Self {
        let host = Self::with_tables(VERSION_2);
        host.session("session_v2", "main", None);
        host
    }

    fn with_tables(schema: &str) -> Self {
        let home = Home::new();
        let path = home.write(home.root.join(".local/share/opencode/opencode.db"), "");
        let database = Connection::open(&path).unwrap();
        database
            .execute_batch(&format!("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {schema}"))
            .unwrap();
        Self { home, path, database, count: Cell::new(0) }
    }

    fn sql(&self, statements: &str) {
        self.database.execute_batch(statements).unwrap();
    }

    fn session(&self, table: &str, id: &str, parent: Option<&str>) {
        let values = params![id, parent, self.home.project.to_str(), START_MS + self.count.get()];
        let insert = format!("INSERT INTO {table} VALUES (?, ?, ?, 'New session - 2026-02-02', ?)");
        self.database.execute(&insert, values).unwrap();
    }

    /// Adds a message, which is finished unless `data` has a time of its own. Returns its id.
    fn add(&self, session: &str, kind: &str, mut data: Value) -> String {
        let seq = self.count.replace(self.count.get() + 1);
        if data["time"].is_null() {
            data["time"] = json!({"created": START_MS + seq, "completed": START_MS + seq});
        }
        let values = params![format!("msg_{seq}"), session, kind, seq, data.to_string()];
        self.database.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?)", values).unwrap();
        format!("msg_{seq}")
    }

    /// A whole turn. Returns the prompt's id.
    fn turn(&self, session: &str, prompt: &str, answer: &str) -> String {
        let id = self.add(session, "user", json!({"text": prompt}));
        self.add(session, "assistant", json!({"content": [{"type": "text", "text": answer}]}));
        self.add(session, "idle", json!({"outcome": "succeeded"}));
        id
    }

    /// Deletes this message and every later one.
    fn revert(&self, id: &str) {
        let boundary = format!("SELECT seq FROM session_message WHERE id = '{id}'");
        self.sql(&format!("DELETE FROM session_message WHERE seq >= ({boundary})"));
    }

    #[track_caller]
    fn tell(&self, session: &str, event: &str, fields: Value) -> Value {
        let mut input =
            json!({"event": event, "session": session, "cwd": self.home.project, "channel": "latest"});
        input.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.home.hook("opencode", &input)
    }

    #[track_caller]
    fn end_turn(&self, session: &str) {
        self.tell(session, "turn_end", json!({}));
    }

    /// The number of new records.
    #[track_caller]
    fn import(&self) -> u64 {
        self.home.json(&["import"])["records"].as_u64().unwrap()
    }

    /// Each record's text, in brackets if it was abandoned.
    #[track_caller]
    fn texts(&self, session: &str) -> Vec<String> {
        let records = self.home.json(&["show", session])["records"].as_array().unwrap().clone();
        let shown = |record: &Value| match text(&record["text"]) {
            text if record["abandoned"] == true => format!("[{text}]"),
            text => text,
        };
        records.iter().map(shown).collect()
    }
}

fn shell_call(id: &str, command: &str, output: &str) -> Value {
    let content = json!([{"type": "text", "text": output}]);
    let state = json!({"status": "completed", "input": {"command": command}, "content": content, "metadata": {"exit": 0}});
    json!({"type": "tool", "id": id, "name": "shell", "state": state})
}
