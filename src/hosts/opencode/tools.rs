//! What OpenCode's tool calls do, and how they ended. Version 1 has other names for some tools and arguments.

use super::wire::{Block, Failure, State};
use crate::hosts::json::{self, Json};
use crate::hosts::patch;
use crate::model::{
    Action, Directive, Message, Part, QuestionAnswered, Refuser, Task, TaskStatus, ToolCall, ToolResult,
};

const REFUSALS_BY_USER: [&str; 3] =
    ["The user declined this tool call", "The user dismissed this question", "The user rejected permission"];
const REFUSALS_BY_RULE: [&str; 3] =
    ["Permission denied: ", "The user has specified a rule which prevents", crate::model::markers::TAG];

pub fn call(id: &str, name: &str, input: Json) -> ToolCall {
    json::call(id, name, input, action(name, input).unwrap_or_default())
}

fn action(name: &str, input: Json) -> Option<Action> {
    let path = || input.get("path").or(input.get("filePath")).string();
    Some(match name {
        "shell" | "bash" => Action::Shell { command: input.get("command").string()? },
        "read" => Action::Read {
            path: path()?,
            ranged: !(input.get("offset").is_null() && input.get("limit").is_null()),
        },
        "grep" => Action::Search { pattern: input.get("pattern").string()? },
        "write" => Action::Write { path: path()? },
        "edit" | "multiedit" => Action::Change { edited: vec![path()?], created: Vec::new() },
        "patch" | "apply_patch" => patch::action(input.get("patchText").as_str()?),
        "todowrite" if input.get("todos").is_list() => {
            let tasks = input.get("todos").items().zip(1..).map(|(todo, number): (_, u32)| Task {
                id: number.to_string(),
                subject: todo.get("content").text().into(),
                status: todo.get("status").as_str().map(TaskStatus::named),
            });
            Action::SetTasks(tasks.collect())
        }
        _ => return None,
    })
}

pub fn read_result(tool: &Block, message: &mut Message) {
    let state = &tool.state;
    message.require(!tool.id.is_empty(), "a tool call's id");
    let is_open = matches!(state.status, "pending" | "streaming" | "running");
    message.require(is_open || matches!(state.status, "completed" | "error"), "a tool call's status");
    if state.status == "completed" {
        json::check_content(message, state.content, "a tool call's content");
    }
    let has_reason = state.error.json.get("message").as_str().is_some();
    message.require(state.status != "error" || has_reason, "a tool call's error");
    let (is_error, metadata, content) = (state.status == "error", &state.metadata, state.content.text());
    let is_shell = matches!(tool.name, "shell" | "bash");
    let exit_code = metadata.exit_code.filter(|_| is_shell);
    let was_stopped = is_shell && (metadata.timed_out || metadata.signal.is_some());
    let refused_by = refuser(&state.error).filter(|_| is_error);
    let was_aborted = matches!(state.error.kind, "aborted" | "tool.interrupted")
        || state.error.message == "Tool execution aborted";
    let created = metadata.existed == Some(false) || content.starts_with("Created file");
    let pieces = [state.error.message, &content].into_iter().filter(|piece| !piece.is_empty());
    message.parts.push(Part::Result(ToolResult {
        call_id: tool.id.to_owned(),
        text: pieces.collect::<Vec<_>>().join("\n"),
        failed: is_error || was_stopped || exit_code.is_some_and(|code| code != 0),
        refused_by,
        unfinished: is_open || metadata.status == "running" || (was_aborted && refused_by.is_none()),
        running: metadata.shell.filter(|_| metadata.status == "running").map(str::to_owned),
        exit_code,
        created_file: tool.name == "write" && created,
        ..ToolResult::default()
    }));
    match tool.name {
        _ if state.status != "completed" => {}
        "skill" => message.directive = Some(Directive::Instructions),
        "question" => message.push_answers(answers(state)),
        _ => {}
    }
}

fn refuser(error: &Failure) -> Option<Refuser> {
    let opens_with = |openings: &[&str]| openings.iter().any(|opening| error.message.starts_with(opening));
    match error.kind {
        // A tool's own failure may read like a refusal. Version 1's errors have no type.
        "tool.execution" if error.message.starts_with("Permission denied: ") => None,
        _ if opens_with(&REFUSALS_BY_RULE) => Some(Refuser::Rule),
        // The message is then the reason that the user gave.
        "permission.rejected" => Some(Refuser::User),
        _ => opens_with(&REFUSALS_BY_USER).then_some(Refuser::User),
    }
}

fn answers(state: &State) -> Vec<QuestionAnswered> {
    let asked = state.input.get("questions").items().zip(state.metadata.answers.items());
    let answers = asked.map(|(question, chosen)| QuestionAnswered {
        question: question.get("question").text().into(),
        answer: chosen.items().filter_map(Json::as_str).collect::<Vec<_>>().join(", "),
    });
    answers.collect()
}
