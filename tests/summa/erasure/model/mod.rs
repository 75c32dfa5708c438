//! Random captures, forks, imports, bundles and forgettings over every host's rows, under changing redaction,
//! against a plain model: every message is shown once, or it is forgotten and in no file.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::PathBuf;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use summa::log::Scanned;
use summa::model::{DocId, Meta};

use super::traces::{assert_gone, assert_sound, log};
use crate::harness::{Home, text};

const FORMATS: [&str; 6] = ["claude-code", "codex", "pi", "dsh", "hermes", "plain"];
const SETTINGS: [&str; 3] = ["", "redact = false", "redact_patterns = ['tenant-[0-9]+']"];

#[derive(Clone, Debug)]
enum Step {
    /// With whether a hook stores it, rather than an import.
    Say(Index, bool),
    Fork(Index, bool),
    ImportAgain(Index),
    Redact(Index),
    ForgetMessage(Index),
    ForgetConversation(Index),
    Export,
    ImportBundle(Index),
    LoseState,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => any::<(Index, bool)>().prop_map(|(which, by_hook)| Step::Say(which, by_hook)),
        4 => any::<(Index, bool)>().prop_map(|(which, by_hook)| Step::Fork(which, by_hook)),
        1 => any::<Index>().prop_map(Step::ImportAgain),
        3 => any::<Index>().prop_map(Step::Redact),
        3 => any::<Index>().prop_map(Step::ForgetMessage),
        1 => any::<Index>().prop_map(Step::ForgetConversation),
        1 => Just(Step::Export),
        1 => any::<Index>().prop_map(Step::ImportBundle),
        1 => Just(Step::LoseState),
    ]
}

fn word(message: usize) -> String {
    format!("wq{}x", (b'a' + message as u8 % 26) as char).repeat(1 + message / 26) + "z"
}

fn words(message: usize) -> String {
    format!("{} for tenant-{message} with API_TOKEN=k8Jw2nQ7xLp4Rt9v{message}", word(message))
}

struct World {
    home: Home,
    format: &'static str,
    /// The messages in each conversation's transcript.
    transcripts: Vec<Vec<usize>>,
    /// The conversation in which each message was said.
    said_in: Vec<usize>,
    forgotten: BTreeSet<usize>,
    bundles: Vec<PathBuf>,
}

impl World {
    fn session(conversation: usize) -> String {
        format!("0199aaaa-0000-7000-8000-{conversation:012}")
    }

    fn rows(&self, conversation: usize) -> Vec<Value> {
        let (session, folder) = (Self::session(conversation), &self.home.project);
        let (start, epoch) = ("2026-01-05T09:00:00.000Z", 1_800_000_000_000);
        let mut rows = Vec::from_iter(match self.format {
            "codex" => Some(
                json!({"timestamp": start, "type": "session_meta", "payload": {"id": session, "cwd": folder}}),
            ),
            "pi" => Some(
                json!({"type": "session", "version": 3, "id": session, "timestamp": start, "cwd": folder}),
            ),
            "dsh" => Some(
                json!({"type": "session", "version": 2, "id": session, "createdAt": epoch, "cwd": folder}),
            ),
            _ => None,
        });
        let mut parent = None;
        for &message in &self.transcripts[conversation] {
            let (id, time) = (format!("{message:08x}"), format!("2026-01-05T10:00:{message:02}.000Z"));
            let blocks = json!([{"type": "text", "text": words(message)}]);
            rows.extend(match self.format {
                "claude-code" => vec![
                    json!({"type": "queue-operation", "operation": "enqueue", "timestamp": time, "sessionId": session,
                        "content": words(message)}),
                    json!({"type": "user", "uuid": id, "parentUuid": parent, "sessionId": session, "cwd": folder,
                        "timestamp": time, "message": {"role": "user", "content": words(message)}}),
                ],
                // Its items have no ids, and a fork gives them new times.
                "codex" => {
                    let time = format!("2026-01-05T10:{conversation:02}:{message:02}.000Z");
                    vec![
                        json!({"timestamp": time, "type": "event_msg", "payload": {"type": "task_started", "turn_id": id}}),
                        json!({"timestamp": time, "type": "response_item", "payload": {"type": "message", "role": "user",
                            "content": [{"type": "input_text", "text": words(message)}]}}),
                    ]
                }
                "pi" => vec![json!({"type": "message", "id": id, "parentId": parent, "timestamp": time,
                    "message": {"role": "user", "content": blocks}})],
                "dsh" => vec![json!({"type": "user/message", "time": epoch + 1 + message,
                    "data": {"id": id, "role": "user", "source": {"kind": "user"}, "content": blocks}})],
                _ => vec![json!({"role": "user", "content": words(message), "timestamp": time})],
            });
            parent = Some(id);
        }
        rows
    }

    fn write(&self, conversation: usize) -> PathBuf {
        let session = Self::session(conversation);
        let path = self.home.root.join(match self.format {
            "hermes" => "state.db".to_owned(),
            "codex" => format!("rollout-2026-01-05T10-00-00-{session}.jsonl"),
            "dsh" => format!("{session}/session.v2.jsonl"),
            _ => format!("{session}.jsonl"),
        });
        if self.format != "hermes" {
            return self.home.write(
                path,
                self.rows(conversation).iter().map(|row| format!("{row}\n")).collect::<String>(),
            );
        }
        let mut statements = format!(
            "CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, source TEXT, model_config TEXT,
                parent_session_id TEXT, started_at REAL, ended_at REAL, end_reason TEXT, cwd TEXT, title TEXT);
            CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, session_id TEXT, role TEXT, content TEXT,
                tool_call_id TEXT, tool_calls TEXT, timestamp REAL, active INTEGER DEFAULT 1, compacted INTEGER DEFAULT 0);
            INSERT OR IGNORE INTO sessions (id, source, started_at, cwd) VALUES ('{session}', 'cli', 1.8e9, '{}');",
            self.home.project.display()
        );
        for message in &self.transcripts[conversation] {
            statements += &format!(
                "INSERT OR IGNORE INTO messages (id, session_id, role, content, timestamp)
                VALUES ({message} + 1, '{session}', 'user', '{}', 1.8e9 + 10 * ({message} + 1));",
                words(*message)
            );
        }
        rusqlite::Connection::open(&path).unwrap().execute_batch(&statements).unwrap();
        path
    }

    /// Returns how many records an import added.
    fn store(&self, conversation: usize, by_hook: bool) -> Value {
        let (path, session, folder) =
            (self.write(conversation), Self::session(conversation), &self.home.project);
        let event = match self.format {
            "claude-code" | "codex" if by_hook => {
                json!({"hook_event_name": "Stop", "session_id": session, "transcript_path": path, "cwd": folder})
            }
            "pi" | "hermes" | "dsh" if by_hook => {
                json!({"event": "turn_end", "session": session, "transcript": path, "cwd": folder})
            }
            _ => return self.home.json(&["import", path.to_str().unwrap()])["records"].clone(),
        };
        self.home.hook(self.format, &event)
    }

    /// Each message that is shown, with its conversation's code and its `doc_id`.
    fn shown(&self) -> BTreeMap<usize, (String, String)> {
        let mut shown = BTreeMap::new();
        for listed in self.home.json(&["list", "--all-projects"])["conversations"].as_array().unwrap() {
            let code = text(&listed["code"]);
            for record in self.home.json(&["show", &code])["records"].as_array().unwrap() {
                let said = (0..self.said_in.len())
                    .find(|message| text(&record["text"]).starts_with(&word(*message)));
                let earlier = shown.insert(said.unwrap(), (code.clone(), record["doc_id"].to_string()));
                assert_eq!(earlier, None, "shown twice: {record}");
            }
        }
        shown
    }

    fn say(&mut self, conversation: usize, by_hook: bool) {
        self.transcripts[conversation].push(self.said_in.len());
        self.said_in.push(conversation);
        self.store(conversation, by_hook);
    }

    fn take(&mut self, step: &Step) {
        let count = self.transcripts.len();
        match step {
            Step::Say(which, by_hook) => self.say(which.index(count), *by_hook),
            Step::Fork(which, by_hook) => {
                let copies_history = !matches!(self.format, "hermes" | "plain");
                self.transcripts.push(if copies_history {
                    which.get(&self.transcripts).clone()
                } else {
                    Vec::new()
                });
                self.say(count, *by_hook);
            }
            Step::ImportAgain(which) => assert_eq!(self.store(which.index(count), false), 0),
            Step::Redact(which) => {
                drop(self.home.write(self.home.data.join("config.toml"), which.get(&SETTINGS)))
            }
            Step::ForgetMessage(which) | Step::ForgetConversation(which) => {
                let message = which.index(self.said_in.len());
                let Some((code, doc_id)) = self.shown().remove(&message) else { return };
                if let Step::ForgetMessage(_) = step {
                    super::forget(&self.home, &["--doc", &doc_id]);
                    self.forgotten.insert(message);
                } else {
                    super::forget(&self.home, &["--conversation", &code]);
                    let said_there = |other: &usize| self.said_in[*other] == self.said_in[message];
                    self.forgotten.extend((0..self.said_in.len()).filter(said_there));
                }
            }
            Step::Export => {
                let path = self.home.root.join(format!("{}.summa", self.bundles.len()));
                self.home.run(&["export", "--format", "bundle", "--output", path.to_str().unwrap()]).ok();
                self.bundles.push(path);
            }
            Step::ImportBundle(which) if !self.bundles.is_empty() => {
                assert_eq!(
                    self.home.json(&["import", which.get(&self.bundles).to_str().unwrap()])["records"],
                    0
                );
            }
            Step::ImportBundle(_) => {}
            Step::LoseState => drop(fs::remove_dir_all(self.home.data.join("state"))),
        }
    }

    fn compare(&self) {
        let kept: Vec<_> =
            (0..self.said_in.len()).filter(|message| !self.forgotten.contains(message)).collect();
        assert_eq!(self.shown().into_keys().collect::<Vec<_>>(), kept, "{}", self.format);
        self.forgotten.iter().for_each(|message| assert_gone(&self.home, &word(*message)));
        let mut rows = HashSet::new();
        for scanned in log(&self.home).reader().unwrap().scan(DocId(0)) {
            if let Scanned::Record(summa::model::Record { meta: Meta::Row(row), .. }) = scanned.unwrap() {
                assert!(rows.insert((row.place.conversation, row.place.source_key)), "stored twice: {row:?}");
            }
        }
        // This also compares the catalog, which lost records piece by piece, with a full replay.
        assert_sound(&self.home);
    }
}

fn config() -> Config {
    let (asked, is_set) = (Config::default(), |name| std::env::var_os(name).is_some());
    Config {
        cases: if is_set("PROPTEST_CASES") { asked.cases } else { 2 },
        rng_seed: if is_set("PROPTEST_RNG_SEED") { asked.rng_seed } else { RngSeed::Fixed(1) },
        failure_persistence: None,
        max_shrink_iters: 0,
        ..asked
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn nothing_is_stored_twice_and_nothing_forgotten_returns(steps in vec(step(), 14..22)) {
        for format in FORMATS {
            let (said_in, forgotten, bundles) = Default::default();
            let mut world = World { home: Home::new(), format, transcripts: vec![vec![]], said_in, forgotten, bundles };
            world.say(0, true);
            steps.iter().for_each(|step| world.take(step));
            world.compare();
        }
    }
}
