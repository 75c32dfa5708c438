//! What dsh's own tools do, and how they report it.

use serde_json::Value;

use super::wire::{Body, Meta};
use crate::hosts::json::{self, Json};
use crate::model::{Action, Refuser, Task, TaskStatus, ToolCall, ToolResult};

/// For a call that a hook reports.
pub fn call(id: &str, name: &str, arguments: &Value) -> ToolCall {
    json::view(arguments, |arguments| call_of(id, name, arguments))
}

pub fn call_of(id: &str, name: &str, arguments: Json) -> ToolCall {
    json::call(id, name, arguments, action(name, arguments).unwrap_or_default())
}

fn action(name: &str, arguments: Json) -> Option<Action> {
    let path = || arguments.get("file_path").string().or_else(|| arguments.get("path").string());
    let ranged = ["offset", "limit", "view_range"].into_iter().any(|field| !arguments.get(field).is_null());
    let todos = arguments.get("todos");
    Some(match (name, arguments.get("command").as_str()) {
        ("bash" | "pwsh", Some(command)) => Action::Shell { command: command.to_owned() },
        ("read", _) | ("str_replace_editor", Some("view")) => Action::Read { path: path()?, ranged },
        ("grep" | "glob", _) => Action::Search { pattern: arguments.get("pattern").string()? },
        ("write", _) => Action::Write { path: path()? },
        ("str_replace_editor", Some("create")) => Action::Change { edited: vec![], created: vec![path()?] },
        ("edit" | "str_replace_editor", _) => Action::Change { edited: vec![path()?], created: vec![] },
        ("todo_write", _) if todos.is_list() => Action::SetTasks(todos.items().map(task).collect()),
        _ => return None,
    })
}

fn task(todo: Json) -> Task {
    Task {
        id: String::new(),
        subject: todo.get("content").string().unwrap_or_default(),
        status: todo.get("status").as_str().map(TaskStatus::named),
    }
}

pub fn result(call_id: &str, holder: &Body, meta: &Meta) -> ToolResult {
    let text = holder.content.text();
    let status = text.lines().next_back().unwrap_or_default();
    let exit_code = status.strip_prefix("[exit code: ").and_then(|code| code.strip_suffix(']')?.parse().ok());
    let error = text.strip_prefix("Error: ").filter(|_| holder.is_error).unwrap_or_default();
    let is_about_approval = error.starts_with("tool \"") || error.starts_with("approval for tool \"");
    let refused_by = if error.starts_with("the user rejected ") {
        Some(Refuser::User)
    } else {
        (is_about_approval && error.contains("approval")).then_some(Refuser::Rule)
    };
    let job = background_job(&text);
    let terminal = text.strip_prefix("started terminal session ").and_then(|rest| rest.split(' ').next());
    ToolResult {
        call_id: call_id.to_owned(),
        failed: holder.is_error
            || exit_code.is_some_and(|code| code != 0)
            || status.starts_with("[killed by signal: "),
        refused_by,
        running: job.or(terminal).map(str::to_owned),
        unfinished: job.is_some() || error.starts_with("tool call aborted"),
        exit_code,
        created_file: meta.operation == "create" || text.ends_with("\nCreated file\n</content>"),
        text: text.into(),
        ..ToolResult::default()
    }
}

/// The job in which a command goes on, because the call asked for that or ran out of time.
fn background_job(text: &str) -> Option<&str> {
    let moved = || {
        let notice = text.lines().rev().take(2).find(|line| line.starts_with("[still running after "))?;
        notice.split_once("; moved to background job ")?.1.strip_suffix(']')
    };
    text.strip_prefix("started background job ")
        .and_then(|rest| rest.split_whitespace().next())
        .or_else(moved)
}
