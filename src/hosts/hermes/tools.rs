//! What Hermes' own tools do, and the JSON envelopes in which they answer.

use serde_json::{Map, Value};

use crate::hosts::json::{self, content_text, string};
use crate::model::{Action, Task, TaskStatus, ToolCall, ToolResult};

pub fn call(id: &str, name: &str, arguments: &Value) -> ToolCall {
    json::tool_call(id, name, arguments, action(name, arguments).unwrap_or_default())
}

/// The calls that an assistant message makes.
pub fn calls(message: &Value) -> Vec<ToolCall> {
    let translate = |entry: &Value| {
        // Early releases store the name and arguments directly.
        let function = entry.get("function").unwrap_or(entry);
        let arguments = &function["arguments"];
        let decoded = arguments.as_str().and_then(|text| json::parse(text.as_bytes()));
        let (id, name) = (content_text(&entry["id"]), content_text(&function["name"]));
        call(&id, &name, decoded.as_ref().unwrap_or(arguments))
    };
    message["tool_calls"].as_array().into_iter().flatten().map(translate).collect()
}

fn action(name: &str, arguments: &Value) -> Option<Action> {
    let path = || string(&arguments["path"]);
    Some(match name {
        "terminal" => Action::Shell { command: string(&arguments["command"])? },
        "read_file" => Action::Read {
            path: path()?,
            ranged: !arguments["offset"].is_null() || !arguments["limit"].is_null(),
        },
        "search_files" => Action::Search { pattern: string(&arguments["pattern"])? },
        "write_file" => Action::Write { path: path()? },
        "patch" if arguments["mode"] == "patch" => patched_files(arguments["patch"].as_str()?),
        "patch" => Action::Change { edited: vec![path()?], created: vec![] },
        "todo" => {
            let tasks: Vec<_> = arguments["todos"].as_array()?.iter().map(task).collect();
            if arguments["merge"] == true { Action::UpdateTasks(tasks) } else { Action::SetTasks(tasks) }
        }
        _ => return None,
    })
}

fn patched_files(patch: &str) -> Action {
    let named = |verbs: &[&str]| {
        let headers = patch.lines().filter_map(|line| line.strip_prefix("***")?.split_once("File:"));
        headers
            .filter(|(verb, _)| verbs.contains(&verb.trim()))
            .map(|(_, path)| path.trim().to_owned())
            .collect()
    };
    Action::Change { edited: named(&["Update", "Delete"]), created: named(&["Add"]) }
}

fn task(todo: &Value) -> Task {
    Task {
        id: content_text(&todo["id"]),
        subject: content_text(&todo["content"]),
        status: todo["status"].as_str().map(TaskStatus::named),
    }
}

/// A tool's answer: a JSON object, which hints for the model may follow.
pub struct Envelope<'a> {
    pub fields: Map<String, Value>,
    pub hints: &'a str,
}

impl<'a> Envelope<'a> {
    pub fn open(text: &'a str) -> Option<Self> {
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        let fields = values.next()?.ok()?;
        Some(Self { fields, hints: &text[values.byte_offset()..] })
    }

    /// The field that holds the output itself.
    pub fn body(&self) -> Option<(&'static str, &str)> {
        let names = ["output", "content", "matches_text", "result"];
        names.into_iter().find_map(|name| Some((name, self.fields.get(name)?.as_str()?)))
    }

    pub fn exit_code(&self) -> Option<i32> {
        self.fields.get("exit_code")?.as_i64()?.try_into().ok()
    }

    fn failed(&self) -> bool {
        // Hermes explains the exit codes that are no failure, such as grep's 1.
        self.exit_code().is_some_and(|code| code != 0 && !self.fields.contains_key("exit_code_meaning"))
            || self.fields.get("error").and_then(string).is_some()
    }

    /// The output with its own line breaks, so that it reads and searches as text, and the other fields below.
    fn readable(&self) -> Option<String> {
        let (body, text) = self.body()?;
        let mut text = text.to_owned();
        for (name, value) in &self.fields {
            if name != body && !value.is_null() && *value != false && !(name == "exit_code" && *value == 0) {
                text += &format!("\n{name}: {}", string(value).unwrap_or_else(|| value.to_string()));
            }
        }
        Some(text + self.hints)
    }
}

pub fn result(message: &Value, text: &str) -> ToolResult {
    let text = without_warning(text).unwrap_or(text);
    let envelope = Envelope::open(text);
    ToolResult {
        call_id: content_text(&message["tool_call_id"]),
        text: envelope.as_ref().and_then(Envelope::readable).unwrap_or_else(|| text.to_owned()),
        failed: envelope.is_some_and(|envelope| envelope.failed()),
        ..ToolResult::default()
    }
}

/// Hermes wraps what comes from outside in a tag, with the same paragraph of warning each time.
fn without_warning(text: &str) -> Option<&str> {
    let wrapped = text.strip_prefix("<untrusted_tool_result ")?.strip_suffix("\n</untrusted_tool_result>")?;
    Some(wrapped.split_once("\n\n")?.1)
}
