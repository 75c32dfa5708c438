//! What dsh's own tools do.

use serde_json::Value;

use crate::hosts::json::{self, string};
use crate::model::{Action, Task, TaskStatus, ToolCall};

pub fn call(id: &str, name: &str, arguments: &Value) -> ToolCall {
    json::tool_call(id, name, arguments, action(name, arguments).unwrap_or_default())
}

fn action(name: &str, arguments: &Value) -> Option<Action> {
    let path = || string(&arguments["file_path"]).or_else(|| string(&arguments["path"]));
    let ranged = ["offset", "limit", "view_range"].into_iter().any(|field| !arguments[field].is_null());
    Some(match (name, arguments["command"].as_str()) {
        ("bash" | "pwsh", Some(command)) => Action::Shell { command: command.to_owned() },
        ("read", _) | ("str_replace_editor", Some("view")) => Action::Read { path: path()?, ranged },
        ("grep" | "glob", _) => Action::Search { pattern: string(&arguments["pattern"])? },
        ("write", _) => Action::Write { path: path()? },
        ("str_replace_editor", Some("create")) => Action::Change { edited: vec![], created: vec![path()?] },
        ("edit" | "str_replace_editor", _) => Action::Change { edited: vec![path()?], created: vec![] },
        ("todo_write", _) => Action::SetTasks(arguments["todos"].as_array()?.iter().map(task).collect()),
        _ => return None,
    })
}

fn task(todo: &Value) -> Task {
    Task {
        id: String::new(),
        subject: string(&todo["content"]).unwrap_or_default(),
        status: todo["status"].as_str().map(TaskStatus::named),
    }
}
