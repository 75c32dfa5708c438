//! Random captures, forks, imports, bundles and forgettings over every host's rows, under changing redaction,
//! against a plain model: each message is shown once under a number that never moves, or is forgotten and in no file.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` run more cases, and other ones.

mod transcripts;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use summa::archive::Archive;
use summa::config::DataFolder;
use summa::log::Scanned;
use summa::model::{ConversationId, DocId, Kind, Meta, Record, RecordNo};
use summa::projections::{Snapshot, View};

use super::traces::{assert_gone, assert_sound, log};
use crate::harness::Home;

const CASES_PER_FORMAT: u32 = 4;
const LOCK_WAIT: Duration = Duration::from_secs(60);
/// Every conversation repeats these.
const TURN: [Kind; 4] = [Kind::User, Kind::ToolCall, Kind::ToolResult, Kind::Assistant];

/// Ordered by how much is masked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Redaction {
    Off,
    BuiltIn,
    WithPattern,
}

#[derive(Clone, Copy, Debug)]
struct Speech {
    messages: usize,
    /// Its calls get the id `call_0`, as some gateways give every call.
    reuses_call_id: bool,
    /// A hook stores it, rather than an import.
    by_hook: bool,
}

#[derive(Clone, Debug)]
enum Step {
    Say(Index, Speech),
    /// Of which conversation, and after how many of its turns.
    Fork(Index, Index, Speech),
    ImportAgain(Index),
    Redact(Redaction),
    ForgetMessage(Index),
    ForgetText(Index),
    ForgetConversation(Index),
    Export,
    ImportOldBundle(Index),
    MoveToNewArchive,
    LoseState,
}

fn step() -> impl Strategy<Value = Step> {
    let speech = || {
        (1..7_usize, prop::bool::weighted(0.6), prop::bool::weighted(0.7))
            .prop_map(|(messages, reuses_call_id, by_hook)| Speech { messages, reuses_call_id, by_hook })
    };
    prop_oneof![
        7 => (any::<Index>(), speech()).prop_map(|(which, speech)| Step::Say(which, speech)),
        5 => (any::<(Index, Index)>(), speech()).prop_map(|((which, at), speech)| Step::Fork(which, at, speech)),
        2 => any::<Index>().prop_map(Step::ImportAgain),
        4 => select(vec![Redaction::Off, Redaction::BuiltIn, Redaction::WithPattern]).prop_map(Step::Redact),
        3 => any::<Index>().prop_map(Step::ForgetMessage),
        1 => any::<Index>().prop_map(Step::ForgetText),
        1 => any::<Index>().prop_map(Step::ForgetConversation),
        1 => Just(Step::Export),
        1 => any::<Index>().prop_map(Step::ImportOldBundle),
        1 => Just(Step::MoveToNewArchive),
        1 => Just(Step::LoseState),
    ]
}

struct Message {
    number: usize,
    kind: Kind,
    said_in: usize,
    call_id: String,
    /// The result of a call, or the call of a result. Forgetting either takes both.
    partner: Option<usize>,
    is_forgotten: bool,
    /// How the text that is shown was masked.
    shown_with: Redaction,
    /// The least masking that any stored copy has had.
    least_masked: Redaction,
    /// Where it was first seen to be shown.
    place: Option<(ConversationId, RecordNo)>,
}

impl Message {
    fn id(&self) -> String {
        format!("{:08x}", self.number)
    }

    /// No other message has this word, and the index keeps it whole.
    fn word(&self) -> String {
        format!("wq{:03}xz", self.number)
    }

    /// The built-in rules mask it.
    fn secret(&self) -> String {
        format!("k8Jw2nQ7xLp4Rt9v{:03}", self.number)
    }

    /// Only the user's own pattern masks it.
    fn tenant(&self) -> String {
        format!("tenant-{:03}", self.number)
    }

    fn text(&self) -> String {
        format!("{} for {} with API_TOKEN={}", self.word(), self.tenant(), self.secret())
    }
}

struct Conversation {
    number: usize,
    parent: Option<usize>,
    /// The number of its first message that is no copy.
    first_own: usize,
    messages: Vec<usize>,
}

struct World {
    home: Home,
    format: &'static str,
    redaction: Redaction,
    messages: Vec<Message>,
    conversations: Vec<Conversation>,
    bundles: Vec<PathBuf>,
}

impl World {
    fn take(&mut self, step: &Step) {
        let count = self.conversations.len();
        match step {
            Step::Say(which, speech) => self.say(which.index(count), *speech),
            Step::Fork(which, at, speech) => {
                self.fork(which.index(count), at);
                self.say(count, *speech);
            }
            Step::ImportAgain(which) => assert_eq!(self.store(which.index(count), false)["records"], 0),
            Step::Redact(redaction) => self.set_redaction(*redaction),
            Step::ForgetMessage(which) | Step::ForgetText(which) | Step::ForgetConversation(which) => {
                self.forget(step, which.index(self.messages.len()));
            }
            Step::Export => drop(self.export()),
            Step::ImportOldBundle(which) if !self.bundles.is_empty() => {
                assert_eq!(
                    self.home.json(&["import", which.get(&self.bundles).to_str().unwrap()])["records"],
                    0
                );
            }
            Step::ImportOldBundle(_) => {}
            Step::MoveToNewArchive => {
                let bundle = self.export();
                fs::rename(&self.home.data, bundle.with_extension("old")).unwrap();
                self.set_redaction(self.redaction);
                self.home.json(&["import", bundle.to_str().unwrap()]);
                for message in &mut self.messages {
                    message.shown_with = message.shown_with.max(self.redaction);
                }
            }
            Step::LoseState => drop(fs::remove_dir_all(self.home.data.join("state"))),
        }
    }

    fn say(&mut self, said_in: usize, speech: Speech) {
        let last = TURN[(self.conversations[said_in].messages.len() + speech.messages - 1) % TURN.len()];
        let needs_result = self.format == "opencode" && last == Kind::ToolCall;
        for _ in 0..speech.messages + usize::from(needs_result) {
            let (number, earlier) = (self.messages.len(), &mut self.conversations[said_in].messages);
            let mut message = Message {
                number,
                kind: TURN[earlier.len() % TURN.len()],
                said_in,
                call_id: if speech.reuses_call_id { "call_0".into() } else { format!("call_{number:024}") },
                partner: None,
                is_forgotten: false,
                shown_with: self.redaction,
                least_masked: self.redaction,
                place: None,
            };
            if message.kind == Kind::ToolResult {
                let call = &mut self.messages[earlier[earlier.len() - 1]];
                (call.partner, message.partner) = (Some(number), Some(call.number));
                (message.call_id, message.is_forgotten) = (call.call_id.clone(), call.is_forgotten);
            }
            earlier.push(number);
            self.messages.push(message);
        }
        self.store(said_in, speech.by_hook);
    }

    /// Plain JSON Lines have no forks, so there the new conversation starts empty.
    fn fork(&mut self, parent: usize, at: &Index) {
        let history = &self.conversations[parent].messages;
        let turns = if self.format == "plain" { 0 } else { history.len() / TURN.len() };
        let messages = history[..(at.index(turns.max(1)) + 1).min(turns) * TURN.len()].to_vec();
        for copied in &messages {
            self.messages[*copied].least_masked = self.messages[*copied].least_masked.min(self.redaction);
        }
        let (number, first_own) = (self.conversations.len(), self.messages.len());
        self.conversations.push(Conversation { number, parent: Some(parent), first_own, messages });
    }

    fn store(&self, conversation: usize, by_hook: bool) -> Value {
        let path =
            transcripts::write(&self.home, self.format, &self.conversations[conversation], &self.messages);
        let (session, folder) = (transcripts::session(conversation), &self.home.project);
        let event = match self.format {
            "claude-code" | "codex" if by_hook => {
                json!({"hook_event_name": "Stop", "session_id": session, "transcript_path": path, "cwd": folder})
            }
            "pi" | "hermes" | "dsh" if by_hook => {
                json!({"event": "turn_end", "session": session, "transcript": path, "cwd": folder})
            }
            "opencode" if by_hook => {
                json!({"event": "turn_end", "session": session, "cwd": folder, "channel": "latest"})
            }
            _ => return self.home.json(&["import", path.to_str().unwrap()]),
        };
        // On a busy machine a hook runs out of time and starts a child, which would race the next step. So the
        // child's lock is held, and the hook repeated until it has read everything.
        let archive = Archive::open_at(DataFolder::at(&self.home.data)).unwrap();
        let _no_child = archive.folder.lock("maintenance", LOCK_WAIT).unwrap();
        let id = ConversationId::new(self.format, &session, None);
        let is_captured = |_| {
            self.home.hook(self.format, &event);
            archive.session_state(id).is_some_and(|state| state.capture.cursor.is_some())
        };
        assert!((0..20).any(is_captured));
        Value::Null
    }

    fn import_all_again(&self) {
        let write = |conversation| transcripts::write(&self.home, self.format, conversation, &self.messages);
        let files: Vec<_> = self.conversations.iter().map(write).collect();
        let arguments = ["import"].into_iter().chain(files.iter().map(|file| file.to_str().unwrap()));
        assert_eq!(self.home.json(&Vec::from_iter(arguments))["records"], 0);
    }

    fn set_redaction(&mut self, redaction: Redaction) {
        let settings = ["redact = false", "", "redact_patterns = ['tenant-[0-9]+']"][redaction as usize];
        self.home.write(self.home.data.join("config.toml"), settings);
        self.redaction = redaction;
    }

    fn forget(&mut self, step: &Step, number: usize) {
        let Some(view) = self.compare_shown().remove(&number) else { return };
        let Message { said_in, partner, .. } = self.messages[number];
        let (option, value) = match step {
            Step::ForgetConversation(_) => ("--conversation", view.conversation.unwrap().code),
            Step::ForgetText(_) => ("--containing", self.messages[number].word()),
            _ => ("--doc", view.doc_id.to_string()),
        };
        super::forget(&self.home, &[option, &value]);
        for message in &mut self.messages {
            message.is_forgotten |= match step {
                Step::ForgetConversation(_) => message.said_in == said_in,
                _ => message.number == number || Some(message.number) == partner,
            };
        }
    }

    fn export(&mut self) -> PathBuf {
        let path = self.home.root.join(format!("{}.summa", self.bundles.len()));
        self.home.run(&["export", "--format", "bundle", "--output", path.to_str().unwrap()]).ok();
        self.bundles.push(path.clone());
        path
    }

    /// Returns the view of each message that is shown.
    fn compare_shown(&mut self) -> BTreeMap<usize, View> {
        let folder = DataFolder::at(&self.home.data);
        let snapshot = Snapshot::take(&folder, &log(&self.home), LOCK_WAIT, &mut |_, _| true).unwrap();
        let (mut shown, mut stored) = (BTreeMap::new(), HashMap::<_, usize>::new());
        let mut viewer = snapshot.viewer();
        for scanned in snapshot.log.scan(DocId(0)) {
            let Scanned::Record(record) = scanned.unwrap() else { panic!("the log is damaged") };
            let Record { meta: Meta::Row(row), payload, .. } = &record else { continue };
            let payload = String::from_utf8_lossy(payload);
            let Some(message) = self.messages.iter_mut().find(|message| payload.contains(&message.word()))
            else {
                continue;
            };
            let copies = stored.entry((row.place.conversation, message.number)).or_default();
            *copies += 1;
            let written = if (self.format, message.kind) == ("claude-code", Kind::User) { 2 } else { 1 };
            assert!(*copies <= written, "stored again: {payload}");

            let Some(view) = viewer.view(&record).unwrap() else { continue };
            let place = (row.place.conversation, row.place.record);
            assert_eq!(*message.place.get_or_insert(place), place, "moved, or shown twice: {payload}");
            let in_clear = [message.secret(), message.tenant()].map(|word| view.text.contains(&word));
            let expected =
                [Redaction::BuiltIn, Redaction::WithPattern].map(|masks| message.shown_with < masks);
            assert_eq!((view.kind, in_clear), (message.kind, expected), "{payload}");
            shown.insert(message.number, view);
        }
        let kept =
            self.messages.iter().filter(|message| !message.is_forgotten).map(|message| &message.number);
        assert_eq!(Vec::from_iter(shown.keys()), Vec::from_iter(kept));
        shown
    }

    fn compare_all(&mut self) {
        self.compare_shown();
        // This compares both projections, which were built and erased piece by piece, with a full replay.
        assert_sound(&self.home);
        for message in &self.messages {
            if message.is_forgotten {
                assert_gone(&self.home, &message.word());
            } else if message.least_masked > Redaction::Off {
                assert_gone(&self.home, &message.secret());
            }
        }
        assert_eq!(fs::read_to_string(self.home.data.join("errors.log")).ok(), None);
    }
}

/// Each format has its own seed, so that together they try more orders of steps.
fn check(format: &'static str, seed: u64) {
    let (asked, is_set) = (Config::default(), |name| std::env::var_os(name).is_some());
    let config = Config {
        cases: if is_set("PROPTEST_CASES") { asked.cases } else { CASES_PER_FORMAT },
        rng_seed: if is_set("PROPTEST_RNG_SEED") { asked.rng_seed } else { RngSeed::Fixed(seed) },
        failure_persistence: None,
        max_shrink_iters: 0,
        ..asked
    };
    let outcome = TestRunner::new(config).run(&vec(step(), 14..22), |steps| {
        let first = Conversation { number: 0, parent: None, first_own: 0, messages: Vec::new() };
        let (redaction, conversations) = (Redaction::BuiltIn, vec![first]);
        let (messages, bundles) = Default::default();
        let mut world = World { home: Home::new(), format, redaction, messages, conversations, bundles };
        world.say(0, Speech { messages: 2 * TURN.len(), reuses_call_id: true, by_hook: true });
        steps.iter().for_each(|step| world.take(step));
        world.import_all_again();
        world.compare_all();
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn claude_code_follows_the_model() {
    check("claude-code", 1);
}

#[test]
fn codex_follows_the_model() {
    check("codex", 2);
}

#[test]
fn pi_follows_the_model() {
    check("pi", 3);
}

#[test]
fn dsh_follows_the_model() {
    check("dsh", 4);
}

#[test]
fn hermes_follows_the_model() {
    check("hermes", 5);
}

#[test]
fn opencode_follows_the_model() {
    check("opencode", 7);
}

#[test]
fn plain_json_lines_follow_the_model() {
    check("plain", 6);
}
