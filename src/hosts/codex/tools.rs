//! What Codex's own tools do, and how they report it.

use jsonc_parser::cst::CstRootNode;
use serde_json::{Value, json};

use super::wire::Finished;
use crate::hosts::json::{self, Json};
use crate::hosts::patch;
use crate::model::{Action, Refuser, Task, TaskStatus, ToolCall, ToolResult};
use crate::text::preview;

/// Whether the call was made by a script that the model sent to `exec`.
pub fn is_in_script(call_id: &str) -> bool {
    call_id.starts_with("exec-")
}

/// For a call that a hook reports.
pub fn call(id: &str, name: &str, arguments: &Value) -> ToolCall {
    json::view(arguments, |arguments| call_of(id, name, arguments))
}

pub fn call_of(id: &str, name: &str, arguments: Json) -> ToolCall {
    json::call(id, name, arguments, action(name, arguments).unwrap_or_default())
}

fn action(name: &str, arguments: Json) -> Option<Action> {
    match name {
        "Bash" | "exec_command" | "shell" | "shell_command" | "container.exec" => {
            let command = command_line(arguments.get("cmd").or(arguments.get("command")));
            let is_patch = command.starts_with("apply_patch");
            Some(if is_patch { patch::action(&command) } else { Action::Shell { command } })
        }
        "apply_patch" => [arguments, arguments.get("input"), arguments.get("command")]
            .into_iter()
            .find_map(Json::as_str)
            .map(patch::action),
        "write_stdin" => Some(Action::Await { handle: arguments.get("session_id").unquoted().into() }),
        "update_plan" => plan(arguments),
        "exec" => json::view(&plan_in_script(arguments.as_str()?)?, plan),
        _ => None,
    }
}

/// Codex gives a command as a string or as a list of words. A list such as `bash -lc LINE` gives just the line.
fn command_line(command: Json) -> String {
    match command.items().filter_map(Json::as_str).collect::<Vec<_>>()[..] {
        _ if !command.is_list() => command.text().into(),
        [_, .., "-lc" | "-c" | "-Command", line] => line.to_owned(),
        ref words => words.join(" "),
    }
}

fn plan(arguments: Json) -> Option<Action> {
    let steps = Some(arguments.get("plan")).filter(|steps| steps.is_list())?;
    let tasks = steps.items().zip(1..).map(|(step, number): (_, u32)| Task {
        id: number.to_string(),
        subject: step.get("step").text().into(),
        status: step.get("status").as_str().map(TaskStatus::named),
    });
    Some(Action::SetTasks(tasks.collect()))
}

/// A rollout has no record of a plan that a script sets, but the script usually spells it out as a literal.
fn plan_in_script(script: &str) -> Option<Value> {
    const MOST_TRIES: usize = 32;
    let (_, rest) = script.rsplit_once("tools.update_plan(")?;
    rest.match_indices(')')
        .take(MOST_TRIES)
        .find_map(|(end, _)| CstRootNode::parse(&rest[..end], &Default::default()).ok()?.to_serde_value())
}

pub fn result(call_id: &str, output: Json) -> ToolResult {
    let mut text = output.get("content").or(output).text().into_owned();
    let stated = |line: &str| {
        line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "))?.parse().ok()
    };
    let mut exit_code = header_lines(&text).find_map(stated).or_else(|| previewed_exit_code(&text));
    let running = header_lines(&text).find_map(|line| line.strip_prefix("Process running with session ID "));
    let running = running.map(str::to_owned);
    let header_end = header_lines(&text).next().and_then(|_| text.find("\nOutput:\n"));
    let header = header_end.map_or("", |end| &text[..end + "\nOutput:\n".len()]).to_owned();
    let is_aborted =
        text.starts_with("aborted by user") || header_lines(&text).any(|line| line == "aborted by user");
    let unfinished = running.is_some() || is_aborted || text.starts_with("Script running");
    let refused_by = refuser(&text);
    // Older versions wrap a command's output in JSON.
    let wrapped = text.starts_with("{\"output\":").then(|| json::Document::parse(text.as_bytes())).flatten();
    if let Some(wrapped) =
        wrapped.as_ref().map(json::Document::root).filter(|root| root.get("metadata").is_object())
    {
        exit_code = wrapped.get("metadata").get("exit_code").read();
        text = wrapped.get("output").text().into_owned();
    }
    let errors = ["Script failed", "apply_patch verification failed", "exec_command failed"];
    let failed = exit_code.is_some_and(|code| code != 0)
        || refused_by.is_some()
        || errors.iter().any(|start| text.starts_with(start));
    ToolResult {
        call_id: call_id.to_owned(),
        text,
        failed,
        refused_by,
        unfinished,
        running,
        header,
        exit_code,
        ..ToolResult::default()
    }
}

/// A command's own output always follows a header, so it cannot pass for a refusal.
fn refuser(text: &str) -> Option<Refuser> {
    const BY_RULE: [&str; 5] = [
        "patch rejected",
        "This action was rejected",
        "Command blocked by PreToolUse hook",
        "Tool call blocked by PreToolUse hook",
        "approval policy is",
    ];
    let line = text.lines().next()?;
    let did_not_start = line.starts_with("exec_command failed") && line.contains("Rejected(");
    let by_user = ["exec command rejected by user", "patch rejected by user", "user rejected MCP tool call"];
    if by_user.iter().any(|words| line.starts_with(words))
        || did_not_start && line.contains("\"rejected by user")
    {
        return Some(Refuser::User);
    }
    let is_forbidden = line.starts_with('`') && line.contains("` rejected: ");
    (did_not_start || is_forbidden || BY_RULE.iter().any(|words| line.starts_with(words)))
        .then_some(Refuser::Rule)
}

/// The lines that Codex puts before a command's output.
fn header_lines(text: &str) -> impl Iterator<Item = &str> {
    let openings = ["Chunk ID:", "Command:", "Exit code:", "Wall time:", "Process exited"];
    let has_header = openings.iter().any(|start| text.starts_with(start));
    text.lines().take_while(move |line| has_header && *line != "Output:")
}

/// A preview replaces Codex's header lines too, so the exit code is read from the preview's note.
fn previewed_exit_code(text: &str) -> Option<i32> {
    preview::notes(text).last()?.exit_code
}

/// A call and its result, from the event that reports its end.
pub fn finished_call(item: &Finished) -> Option<(ToolCall, ToolResult)> {
    let id = item.id.or(item.call_id)?;
    let mut failed = matches!(item.status, "failed" | "declined");
    let (call, text) = match item.kind {
        "CommandExecution" | "exec_command_end" => {
            (call(id, "exec_command", &json!({"cmd": command_line(item.command)})), item.output.text().into())
        }
        "FileChange" | "patch_apply_end" if item.changes.is_object() => {
            let headers = item.changes.fields().into_iter().map(|(path, change)| {
                let verb = match change.get("type").as_str() {
                    Some("add") => "Add",
                    Some("delete") => "Delete",
                    _ => "Update",
                };
                let moved = change.get("move_path").string().map(|to| format!("\n*** Move to: {to}"));
                format!("*** {verb} File: {path}{}", moved.unwrap_or_default())
            });
            let arguments = json!(headers.collect::<Vec<_>>().join("\n"));
            let printed =
                [item.stdout, item.stderr].map(Json::text).into_iter().filter(|text| !text.is_empty());
            (call(id, "apply_patch", &arguments), printed.collect::<Vec<_>>().join("\n"))
        }
        "McpToolCall" | "mcp_tool_call_end" => {
            let asked = item.invocation.or(item.json);
            let name = format!("mcp__{}__{}", asked.get("server").as_str()?, asked.get("tool").as_str()?);
            let answer = item.result.get("Ok").or(item.result);
            let error = item.error.get("message").string().or_else(|| answer.get("Err").string());
            failed |= error.is_some() || answer.get("isError").read::<bool>();
            let text = error.unwrap_or_else(|| answer.get("content").text().into());
            (call_of(id, &name, asked.get("arguments")), text)
        }
        _ => return None,
    };
    let refused_by = (item.status == "declined").then(|| refuser(&text).unwrap_or(Refuser::User));
    let exit_code = item.exit_code.filter(|_| refused_by.is_none());
    failed |= exit_code.is_some_and(|code| code != 0);
    Some((
        call,
        ToolResult { call_id: id.to_owned(), text, failed, refused_by, exit_code, ..ToolResult::default() },
    ))
}
