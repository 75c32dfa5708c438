//! A throwaway home, and a scripted Claude Code conversation to fill it with.

use std::cell::{Cell, RefCell};
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

pub struct Home {
    _scratch: tempfile::TempDir,
    pub root: PathBuf,
    /// The working folder of every command.
    pub project: PathBuf,
    pub data: PathBuf,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.stdout
    }

    /// The message of a command that must exit 1.
    #[track_caller]
    pub fn error(self) -> String {
        assert_eq!(self.code, Some(1), "{self:?}");
        self.stderr
    }
}

pub fn finish(command: &mut Command, input: &[u8]) -> Outcome {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Outcome { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

impl Home {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = summa::platform::canonical(scratch.path()).unwrap();
        let (project, data) = (root.join("project"), root.join(".summa"));
        fs::create_dir_all(project.join(".git")).unwrap();
        Self { _scratch: scratch, root, project, data }
    }

    /// The binary, with nothing of the real user's environment.
    pub fn command<S: AsRef<OsStr>>(&self, arguments: &[S]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_summa"));
        command.args(arguments).current_dir(&self.project).env_clear();
        command.envs(crate::system::bare_environment(&self.root));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.feed(arguments, "")
    }

    pub fn feed(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Outcome {
        finish(&mut self.command(arguments), input.as_ref())
    }

    /// Runs a command with `--json`.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[arguments, &["--json"]].concat()).ok()).unwrap()
    }

    #[track_caller]
    pub fn set(&self, key: &str, value: &str) {
        self.run(&["config", "set", key, value]).ok();
    }

    /// The hook's reply, or null. The hook must not have failed.
    #[track_caller]
    pub fn hook(&self, host: &str, event: &Value) -> Value {
        let outcome = self.feed(&["hook", host], event.to_string());
        assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(0), ""));
        if outcome.stdout.is_empty() { Value::Null } else { serde_json::from_str(&outcome.stdout).unwrap() }
    }

    pub fn tool(&self, name: &str, arguments: Value) -> Outcome {
        self.feed(&["tool", name], arguments.to_string())
    }

    /// Writes a file, relative to the project.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        // Put together again, so that it has the system's own separators.
        let path: PathBuf = self.project.join(path).components().collect();
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Each shown record's kind and text.
    #[track_caller]
    pub fn shown(&self, conversation: &str) -> Vec<(String, String)> {
        let records = self.json(&["show", conversation])["records"].as_array().unwrap().clone();
        records.iter().map(|record| (text(&record["kind"]), text(&record["text"]))).collect()
    }

    pub fn chat(&self, session: &str) -> Chat<'_> {
        let path = self.root.join(format!(".claude/projects/project/{session}.jsonl"));
        let path: PathBuf = path.components().collect();
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        Chat { home: self, session: session.to_owned(), path, rows: Cell::new(0), last: RefCell::default() }
    }
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string")).to_owned()
}

/// The number after the first `doc_id=`.
#[track_caller]
pub fn doc_id(text: &str) -> String {
    let (_, rest) = text.split_once("doc_id=").unwrap_or_else(|| panic!("no doc_id in {text}"));
    rest.chars().take_while(char::is_ascii_digit).collect()
}

/// Distinct lines of 50 characters each.
pub fn lines(word: &str, count: usize) -> String {
    (1..=count)
        .map(|line| {
            format!("{:<49}\n", format!("{word} {line:05} w{:x} holds plain filler text", line * 7919))
        })
        .collect()
}

/// Plays Claude Code: writes its transcript, and fires its hooks.
pub struct Chat<'a> {
    home: &'a Home,
    pub session: String,
    pub path: PathBuf,
    rows: Cell<u32>,
    /// The uuid that the next row names as its parent.
    pub last: RefCell<Option<String>>,
}

impl Chat<'_> {
    /// Appends a row with the usual fields, and returns its uuid.
    pub fn row(&self, fields: Value) -> String {
        let number = self.rows.replace(self.rows.get() + 1);
        let uuid = format!("{}-{number}", self.session);
        let mut row = json!({
            "parentUuid": self.last.replace(Some(uuid.clone())), "isSidechain": false, "uuid": uuid, "sessionId": self.session,
            "cwd": self.home.project, "gitBranch": "main", "version": "2.1.358",
            "timestamp": format!("2026-01-05T{:02}:{:02}:{:02}.000Z", number / 3600, number / 60 % 60, number % 60),
        });
        row.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.append(format!("{row}\n"));
        uuid
    }

    pub fn append(&self, bytes: impl AsRef<[u8]>) {
        fs::OpenOptions::new()
            .append(true)
            .create(true)
            .open(&self.path)
            .unwrap()
            .write_all(bytes.as_ref())
            .unwrap();
    }

    pub fn user(&self, text: &str) -> String {
        self.row(json!({"type": "user", "message": {"role": "user", "content": text}}))
    }

    pub fn assistant(&self, text: &str) -> String {
        self.block(json!({"type": "text", "text": text}))
    }

    fn block(&self, block: Value) -> String {
        let id = format!("msg-{}-{}", self.session, self.rows.get());
        self.row(json!({"type": "assistant", "message": {"id": id, "role": "assistant", "content": [block]}}))
    }

    /// Writes a call's row, and returns the call's id.
    pub fn call(&self, tool: &str, input: &Value) -> String {
        let id = format!("toolu-{}-{}", self.session, self.rows.get());
        self.block(json!({"type": "tool_use", "id": id, "name": tool, "input": input}));
        id
    }

    pub fn result(&self, call: &str, content: &str, failed: bool) -> String {
        let block =
            json!({"type": "tool_result", "tool_use_id": call, "content": content, "is_error": failed});
        self.row(json!({"type": "user", "message": {"role": "user", "content": [block]}}))
    }

    pub fn event(&self, name: &str, fields: Value) -> Value {
        let mut event = json!({"session_id": self.session, "transcript_path": self.path, "cwd": self.home.project, "hook_event_name": name});
        event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        event
    }

    #[track_caller]
    pub fn hook(&self, name: &str, fields: Value) -> Value {
        self.home.hook("claude-code", &self.event(name, fields))
    }

    #[track_caller]
    pub fn stop(&self) -> Value {
        self.hook("Stop", json!({}))
    }

    /// A whole tool call through the hook. Returns what the model gets; `pointer` finds the text in the response.
    #[track_caller]
    pub fn use_tool(&self, tool: &str, input: Value, response: Value, pointer: &str) -> String {
        let id = self.call(tool, &input);
        let reply = self.hook(
            "PostToolUse",
            json!({"tool_name": tool, "tool_input": input, "tool_response": response, "tool_use_id": id}),
        );
        let seen = text(
            reply
                .pointer("/hookSpecificOutput/updatedToolOutput")
                .unwrap_or(&response)
                .pointer(pointer)
                .unwrap(),
        );
        self.result(&id, &seen, false);
        seen
    }

    #[track_caller]
    pub fn bash(&self, command: &str, output: &str) -> String {
        let response = json!({"stdout": output, "stderr": "", "interrupted": false, "isImage": false});
        self.use_tool("Bash", json!({"command": command}), response, "/stdout")
    }

    #[track_caller]
    pub fn read(&self, path: &Path) -> String {
        let content = fs::read_to_string(path).unwrap();
        let count = content.split('\n').count();
        let file = json!({"filePath": path, "content": content, "numLines": count, "startLine": 1, "totalLines": count});
        self.use_tool(
            "Read",
            json!({"file_path": path}),
            json!({"type": "text", "file": file}),
            "/file/content",
        )
    }

    /// Calls an agent tool as this conversation.
    pub fn tool(&self, name: &str, arguments: Value) -> Outcome {
        self.home
            .feed(&["tool", name, "--host", "claude-code", "--session", &self.session], arguments.to_string())
    }
}
