//! Hermes, played by a database of the test's own and the plugin's events.

mod history;
mod hooks;
mod settings;

use std::cell::Cell;
use std::path::PathBuf;

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::harness::{Home, lines};

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    CREATE TABLE sessions (id TEXT PRIMARY KEY, source TEXT, model_config TEXT, parent_session_id TEXT,
        started_at REAL, ended_at REAL, end_reason TEXT, cwd TEXT, title TEXT, model TEXT, git_branch TEXT);
    CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, role TEXT, content TEXT,
        tool_call_id TEXT, tool_calls TEXT, timestamp REAL, active INTEGER DEFAULT 1, compacted INTEGER DEFAULT 0,
        api_content TEXT, tool_name TEXT, reasoning TEXT, reasoning_content TEXT);";

/// A role, a text, and a call id for `call` and `tool`.
type Said<'a> = (&'a str, &'a str, &'a str);

struct Hermes {
    home: Home,
    path: PathBuf,
    database: Connection,
    clock: Cell<f64>,
}

impl Hermes {
    /// With the empty session `main`.
    fn new() -> Self {
        let home = Home::new();
        let path = home.write(home.root.join(".hermes/state.db"), "");
        let database = Connection::open(&path).unwrap();
        database.execute_batch(SCHEMA).unwrap();
        let hermes = Self { home, path, database, clock: Cell::new(1.8e9) };
        hermes.sql(&format!(
            "INSERT INTO sessions (id, source, started_at, cwd) VALUES ('main', 'cli', 1.8e9, '{}')",
            hermes.home.project.display()
        ));
        hermes
    }

    fn sql(&self, statements: &str) {
        self.database.execute_batch(statements).unwrap();
    }

    fn after(&self, seconds: f64) -> f64 {
        self.clock.set(self.clock.get() + seconds);
        self.clock.get()
    }

    fn child(&self, id: &str, config: Value) {
        let insert =
            "INSERT INTO sessions (id, model_config, parent_session_id, started_at) VALUES (?, ?, 'main', ?)";
        self.database.execute(insert, params![id, config.to_string(), self.after(1.0)]).unwrap();
    }

    fn end(&self, reason: &str) {
        let update = "UPDATE sessions SET end_reason = ?, ended_at = ? WHERE id = 'main'";
        self.database.execute(update, params![reason, self.after(1.0)]).unwrap();
    }

    /// Rows as a turn writes them, one by one.
    fn say(&self, session: &str, rows: &[Said]) {
        self.insert(session, rows, 1.0);
    }

    /// Rows as a compaction or a rewrite writes them, all at once.
    fn write_batch(&self, session: &str, rows: &[Said]) {
        self.after(1.0);
        self.insert(session, rows, 1e-6);
    }

    fn compact(&self, rows: &[Said]) {
        self.sql("UPDATE messages SET active = 0, compacted = 1 WHERE session_id = 'main' AND active = 1");
        self.write_batch("main", rows);
    }

    fn insert(&self, session: &str, rows: &[Said], gap: f64) {
        for &(role, text, id) in rows {
            let function = json!({"name": "terminal", "arguments": json!({"command": text}).to_string()});
            let (role, content, answers, calls) = match role {
                "call" => {
                    ("assistant", "", None, Some(json!([{"id": id, "function": function}]).to_string()))
                }
                _ => (role, text, Some(id).filter(|id| !id.is_empty()), None),
            };
            let insert =
                "INSERT INTO messages (session_id, role, content, tool_call_id, tool_calls, timestamp)
                VALUES (?, ?, ?, ?, ?, ?)";
            self.database
                .execute(insert, params![session, role, content, answers, calls, self.after(gap)])
                .unwrap();
        }
    }

    #[track_caller]
    fn hook(&self, name: &str, fields: Value) -> Value {
        let mut event =
            json!({"event": name, "session": "main", "cwd": self.home.project, "transcript": self.path});
        event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.home.hook("hermes", &event)
    }

    fn end_turn(&self) {
        self.hook("turn_end", json!({}));
    }

    /// Each shown record as `kind: text`, after an import that a second one adds nothing to.
    #[track_caller]
    fn imported(&self, session: &str) -> Vec<String> {
        assert_eq!(self.home.json(&["import"])["failed"], json!([]));
        assert_eq!(self.home.json(&["import"])["records"], 0);
        self.home.shown(session).into_iter().map(|(kind, text)| format!("{kind}: {text}")).collect()
    }
}

fn user(text: &str) -> Said<'_> {
    ("user", text, "")
}

fn reply(text: &str) -> Said<'_> {
    ("assistant", text, "")
}

#[test]
fn a_session_from_an_excluded_folder_is_not_stored_when_it_is_resumed_elsewhere() {
    let hermes = Hermes::new();
    let home = &hermes.home;
    home.set("exclude_projects", &json!([home.project]).to_string());
    hermes.say("main", &[("user", "zqxwvk", "")]);
    let event = json!({"event": "turn_end", "session": "main", "cwd": home.root.join("other"), "transcript": hermes.path});
    home.hook("hermes", &event);
    crate::erasure::traces::assert_gone(home, "zqxwvk");
    home.set("exclude_projects", "[]");
    assert_ne!(home.json(&["import"])["records"], 0);
}

#[test]
fn a_renamed_folder_column_does_not_hide_an_exclusion() {
    let added =
        "ALTER TABLE sessions ADD COLUMN working_dir TEXT; UPDATE sessions SET working_dir = cwd, cwd = NULL";
    for (change, told) in [
        ("ALTER TABLE sessions RENAME cwd TO place", "lack `cwd`"),
        (added, "`exclude_projects`: 2 conversations"),
    ] {
        let hermes = Hermes::new();
        let home = &hermes.home;
        home.set("exclude_projects", &json!([home.project]).to_string());
        hermes.child("helper", json!({"_delegate_from": "main"}));
        for session in ["main", "helper"] {
            hermes.say(session, &[user("zqxwvk")]);
        }
        hermes.sql(change);
        hermes.hook("turn_end", json!({"cwd": home.root.join("other")}));
        let outcome = home.run(&["import"]);
        assert!(format!("{}{}", outcome.stdout, outcome.stderr).contains(told), "{outcome:?}");
        crate::erasure::traces::assert_gone(home, "zqxwvk");
    }
}

#[test]
fn a_call_into_an_excluded_folder_and_its_later_output_stay_out() {
    for (folder, is_stored, by_import) in
        [("client", false, false), ("client", false, true), ("src", true, false)]
    {
        let hermes = Hermes::new();
        let (home, process) = (&hermes.home, "proc_4be1f09a77c2");
        home.set("exclude_projects", &json!([home.project.join("client")]).to_string());
        let output = |text: &str| json!({"output": text, "exit_code": 0}).to_string();
        let call = |id: &str, name: &str, arguments: Value, answer: &str| {
            let calls = json!([{"id": id, "function": {"name": name, "arguments": arguments.to_string()}}]);
            let insert = "INSERT INTO messages (session_id, role, tool_calls, timestamp) VALUES ('main', 'assistant', ?, ?)";
            hermes.database.execute(insert, params![calls.to_string(), hermes.after(1.0)]).unwrap();
            if !by_import {
                hermes.hook(
                    "tool_done",
                    json!({"tool": name, "call_id": id, "arguments": arguments, "result": answer}),
                );
            }
            hermes.say("main", &[("tool", answer, id)]);
        };
        hermes.say("main", &[user("begin")]);
        call("1", "terminal", json!({"command": format!("ls {folder}")}), &output(&lines("hushed1", 400)));
        call("2", "read_file", json!({"path": format!("{folder}/a.txt")}), r#"{"content": "hushed2"}"#);
        let started = json!({"output": "Background process started", "session_id": process, "exit_code": 0});
        call(
            "3",
            "terminal",
            json!({"command": "make", "workdir": folder, "background": true}),
            &started.to_string(),
        );
        call(
            "4",
            "process",
            json!({"action": "log", "session_id": process}),
            &output(&lines("hushed3", 400)),
        );
        call(
            "5",
            "process",
            json!({"action": "log", "session_id": "proc_000000000001"}),
            &output("unrelated"),
        );
        let ended = format!(
            "[IMPORTANT: Background process {process} completed normally (exit code 0).\nCommand: make\nOutput:\nhushed4]"
        );
        hermes.say("main", &[user(&ended), user(&format!("Was {process} the last?"))]);
        if !by_import {
            hermes.end_turn();
        }
        assert!(hermes.imported("main").last().unwrap().ends_with("the last?"));
        crate::erasure::traces::assert_hushed(home, 4, is_stored);
    }
}

#[test]
fn a_prompt_that_refers_to_an_excluded_file_stays_out() {
    for (folder, is_stored) in [("client", false), ("src", true)] {
        let hermes = Hermes::new();
        hermes.home.set("exclude_projects", &json!([hermes.home.project.join("client")]).to_string());
        let headings = [format!("📄 @file:`{folder}/a b.txt`:1-2"), format!("📁 @folder:{folder}),")];
        for (number, heading) in (1..).zip(headings) {
            let prompt = format!("See.\n\n--- Attached Context ---\n\n{heading} (3 tokens)\nhushed{number}");
            hermes.say("main", &[("user", &prompt, ""), ("assistant", "unrelated", "")]);
        }
        hermes.home.json(&["import"]);
        crate::erasure::traces::assert_hushed(&hermes.home, 2, is_stored);
    }
}
