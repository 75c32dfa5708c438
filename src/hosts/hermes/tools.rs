//! What Hermes' own tools do, and the JSON envelopes in which they answer.

use serde_json::{Map, Value};

use super::steering;
use super::wire::{Answer, Call, Function, Row};
use crate::hosts::json::{self, Document, Json};
use crate::model::{
    Action, Directive, Message, Part, QuestionAnswered, Refuser, Shell, Task, TaskStatus, ToolCall,
    ToolResult,
};

/// For a call that a hook reports.
pub fn call(id: &str, name: &str, arguments: &Value) -> ToolCall {
    json::view(arguments, |arguments| call_of(id, name, arguments))
}

fn call_of(id: &str, name: &str, arguments: Json) -> ToolCall {
    json::call(id, name, arguments, action(name, arguments).unwrap_or_default())
}

/// For a message that a hook reports.
pub fn calls(message: &Value) -> Vec<ToolCall> {
    json::view(message, |message| calls_of(&message.read()))
}

/// The calls that an assistant message makes.
pub fn calls_of(row: &Row) -> Vec<ToolCall> {
    let translate = |call: Call| {
        let function = function_of(&call);
        function.arguments.unpacked(|arguments| call_of(&call.id.text(), &function.name.text(), arguments))
    };
    row.calls.items().map(Json::read).map(translate).collect()
}

/// Notes in `message` what the row's calls lack.
pub fn check_calls(row: &Row, message: &mut Message) {
    message.require(row.calls.is_null() || row.calls.is_list(), "tool_calls");
    for function in row.calls.items().map(|call| function_of(&call.read())) {
        message.require(!function.name.text().is_empty(), "a tool call's name");
        message.require(function.arguments.exists(), "a tool call's arguments");
    }
}

/// Early releases store the name and arguments directly in the call.
fn function_of<'a>(call: &Call<'a>) -> Function<'a> {
    call.function.or(call.json).read()
}

fn action(name: &str, arguments: Json) -> Option<Action> {
    let path = || arguments.get("path").string();
    Some(match name {
        "terminal" => Action::Shell { command: arguments.get("command").string()? },
        "read_file" => Action::Read {
            path: path()?,
            ranged: !arguments.get("offset").is_null() || !arguments.get("limit").is_null(),
        },
        "search_files" => Action::Search { pattern: arguments.get("pattern").string()? },
        "write_file" => Action::Write { path: path()? },
        "patch" if arguments.get("mode").as_str() == Some("patch") => {
            patched_files(arguments.get("patch").as_str()?)
        }
        "patch" => Action::Change { edited: vec![path()?], created: vec![] },
        "todo" if arguments.get("todos").is_list() => {
            let tasks = arguments.get("todos").items().map(task).collect();
            if arguments.get("merge").read() { Action::UpdateTasks(tasks) } else { Action::SetTasks(tasks) }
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

fn task(todo: Json) -> Task {
    Task {
        id: todo.get("id").text().into(),
        subject: todo.get("content").text().into(),
        status: todo.get("status").as_str().map(TaskStatus::named),
    }
}

/// The fields that may hold the output itself.
const BODY_FIELDS: [&str; 4] = ["output", "content", "matches_text", "result"];

/// A tool's answer as a hook reports it: a JSON object, which hints for the model may follow.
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
        BODY_FIELDS.into_iter().find_map(|name| Some((name, self.fields.get(name)?.as_str()?)))
    }

    pub fn exit_code(&self) -> Option<i32> {
        self.fields.get("exit_code")?.as_i64()?.try_into().ok()
    }
}

/// Translates the row of a tool's answer, whose content is `text`.
pub fn read_result(row: &Row, text: &str, message: &mut Message) {
    message.require(row.call_id.exists(), "tool_call_id");
    let text = without_warning(text).unwrap_or(text);
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
    let length = values.next().and_then(Result::ok).map_or(0, |_| values.byte_offset());
    let document = Document::parse(&text.as_bytes()[..length]).unwrap_or_default();
    let answer: Answer = document.root().read();
    let refused_by = (answer.status == "blocked" || answer.error.starts_with("BLOCKED")).then(|| {
        if answer.error.starts_with("BLOCKED: User denied") { Refuser::User } else { Refuser::Rule }
    });
    let is_interrupted = answer.output.trim_end().ends_with("[Command interrupted]");
    let unfinished = is_interrupted || answer.output.starts_with("Background process started");
    let exit_code = answer.exit_code.filter(|_| refused_by.is_none() && !unfinished);
    let failed = exit_code.is_some_and(|code| code != 0 && !answer.exit_meaning.exists())
        || is_interrupted
        || refused_by.is_some()
        || !answer.error.is_empty();
    message.parts.push(Part::Result(ToolResult {
        call_id: row.call_id.text().into(),
        text: readable(answer.json).map_or_else(|| text.to_owned(), |readable| readable + &text[length..]),
        failed,
        refused_by,
        unfinished,
        running: answer.json.get("session_id").string().filter(|_| unfinished),
        exit_code,
        ..ToolResult::default()
    }));
    message.shell = Shell::Kept;
    // A tool cannot write after its JSON envelope, so a `/steer` message there is really the user's.
    let steered: Vec<_> = steering::words(&text[length..])
        .map(|words| QuestionAnswered { question: String::new(), answer: words.into() })
        .collect();
    if answer.json.is_object() && !steered.is_empty() {
        message.directive = Some(Directive::Answers(steered));
    }
    match row.tool {
        "skill_view" if !failed => message.directive = Some(Directive::Instructions),
        "clarify" => {
            let asked = answer.responses.items().chain([answer.json]);
            message.push_answers(asked.filter_map(users_answer).collect());
        }
        _ => {}
    }
}

/// The user's answer to a question. `None` if none came, in which case Hermes puts a notice in its place.
fn users_answer(asked: Json) -> Option<QuestionAnswered> {
    let answer = asked.get("user_response").text();
    let notices = ["The user did not provide a response", "[user did not respond", "[clarify "];
    let is_notice = notices.iter().any(|notice| answer.starts_with(notice));
    (!is_notice)
        .then(|| QuestionAnswered { question: asked.get("question").text().into(), answer: answer.into() })
}

/// The output with its own line breaks, so that it reads and searches as text, and the other fields below.
fn readable(answer: Json) -> Option<String> {
    let (body, text) = BODY_FIELDS.into_iter().find_map(|name| Some((name, answer.get(name).as_str()?)))?;
    let mut text = text.to_owned();
    for (name, value) in answer.fields() {
        let says_nothing = value.is_null()
            || value.as_bool() == Some(false)
            || name == "exit_code" && value.read::<Option<i32>>() == Some(0);
        if name != body && !says_nothing {
            text += &format!("\n{name}: {}", value.string().unwrap_or_else(|| value.to_string()));
        }
    }
    Some(text)
}

/// Hermes wraps what comes from outside in a tag, with the same paragraph of warning each time.
fn without_warning(text: &str) -> Option<&str> {
    let wrapped = text.strip_prefix("<untrusted_tool_result ")?.strip_suffix("\n</untrusted_tool_result>")?;
    Some(wrapped.split_once("\n\n")?.1)
}
