//! How a tool call ended, and what the user said through its result.

use super::identity;
use crate::hosts::claude_code::tools;
use crate::hosts::claude_code::wire::{Block, Row};
use crate::hosts::json::{self, Json};
use crate::model::{Directive, Message, Part, QuestionAnswered, Refuser, ToolResult};

const REFUSED_BY_USER: [&str; 2] =
    ["The user doesn't want to proceed with this tool use", "The user doesn't want to take this action"];
const REFUSED_BY_RULE: [&str; 8] = [
    "Permission to use ",
    "Permission for this ",
    "Claude requested permissions to ",
    "This command requires approval",
    "This Bash command contains multiple operations",
    "PreToolUse:",
    "Hook PreToolUse:",
    "Blocked by hook",
];
const ANSWER_OPENINGS: [&str; 3] =
    ["User has answered your questions: ", "Your questions have been answered: ", "The user answered: "];

pub fn read(row: &Row, block: &Block, message: &mut Message) {
    let (details, text) = (&row.details, block.content.text());
    // A result may lack `content`. That is a sign of a renamed field only if it also has a field that is not known
    // here.
    let is_known = |key: &str| matches!(key, "type" | "tool_use_id" | "is_error" | "cache_control");
    if block.content.exists() || !block.json.written_fields().all(|(key, _)| is_known(key)) {
        json::check_content(message, block.content, "a tool result's content");
    }
    let refused_by = block.is_error.then(|| refuser(row, &text)).flatten();
    let is_cut_short = matches!(row.denial, "interrupted" | "cancelled")
        || details.interrupted
        || block.is_error
            && text.lines().take(2).any(|line| line.starts_with("[Request interrupted by user"));
    let announced = text.strip_prefix("Command running in background with ID: ");
    let running =
        (details.background_task.or_else(|| announced?.split(['.', ' ', '\n']).next())).map(str::to_owned);
    let goes_on = running.is_some() || text.starts_with("Async agent launched");
    let unfinished = refused_by.is_none() && (is_cut_short || goes_on);
    let exit_code = match block.is_error {
        true => text.strip_prefix("Exit code ").and_then(|rest| rest.lines().next()?.parse().ok()),
        false => (details.stdout.is_some() && details.exit_meaning.is_none() && !unfinished).then_some(0),
    };
    let words = block.is_error.then(|| identity::refusal_words(row, &text)).flatten();
    let around = words.as_ref().and_then(|words| text.rsplit_once(&format!("\n{words}")));
    let notice =
        around.map_or_else(|| text.to_string(), |(before, after)| format!("{}{after}", before.trim_end()));
    let result = ToolResult {
        call_id: message.required(block.call_id, "tool_use_id").to_owned(),
        text: notice,
        failed: block.is_error,
        refused_by,
        unfinished,
        running,
        exit_code,
        header: exit_code
            .filter(|_| block.is_error)
            .map(|code| format!("Exit code {code}\n"))
            .unwrap_or_default(),
        created_file: details.kind == "create",
        task_id: tools::task_id(details.task.get("id")),
    };
    message.parts.push(Part::Result(result));
    message.parts.extend(words.map(Part::User));
    if !block.is_error && !row.is_in_subagent() {
        message.directive =
            approved_plan(row, &text).map(Directive::ApprovedPlan).or(message.directive.take());
        message.push_answers(answers(row, &text));
    }
}

fn refuser(row: &Row, text: &str) -> Option<Refuser> {
    let text = text.strip_prefix("<tool_use_error>").unwrap_or(text);
    let opens_with = |openings: &[&str]| openings.iter().any(|opening| text.starts_with(opening));
    let is_blocked = || text.lines().next().is_some_and(|line| line.ends_with(" operation blocked by hook:"));
    match (row.denial, row.permission.decision) {
        ("interrupted" | "cancelled", _) => None,
        (_, "reject") if row.permission.source.starts_with("user") => Some(Refuser::User),
        // The host also calls it the user's refusal when nobody was there to ask.
        _ if opens_with(&REFUSED_BY_RULE) && row.feedback.is_empty() => Some(Refuser::Rule),
        ("user-rejected", _) => Some(Refuser::User),
        (denial, decision) if !denial.is_empty() || decision == "reject" => Some(Refuser::Rule),
        _ if opens_with(&REFUSED_BY_USER) || !row.feedback.is_empty() => Some(Refuser::User),
        _ => is_blocked().then_some(Refuser::Rule),
    }
}

/// The plan that the user approved. Any tool could print the approval's wording, so it counts only if the row's
/// details hold a plan or are absent.
fn approved_plan(row: &Row, text: &str) -> Option<String> {
    let approval = text.strip_prefix("User has approved")?;
    let repeated = || Some(approval.split_once("\n## Approved Plan")?.1.split_once(":\n")?.1);
    let plan = row.details.plan.or_else(|| {
        let is_plain = !row.details.json.exists() && approval.starts_with(" your plan");
        is_plain.then(|| repeated().unwrap_or_default())
    });
    plan.map(str::to_owned)
}

fn answers(row: &Row, text: &str) -> Vec<QuestionAnswered> {
    let details = &row.details;
    if !details.json.exists() {
        return answers_in_wording(text).unwrap_or_default();
    }
    let given = |(question, answer): (&str, Json)| {
        let notes = details.annotations.get(question).get("notes").text();
        let answer = [answer.text(), notes].join("\n").trim().to_owned();
        QuestionAnswered { question: question.to_owned(), answer }
    };
    let is_question_tool =
        details.questions.is_list() || ANSWER_OPENINGS.iter().any(|known| text.starts_with(known));
    details.answers.fields().into_iter().filter(|_| is_question_tool).map(given).collect()
}

/// Reads `"Question"="Answer", "Question"="Answer".` after a known opening.
fn answers_in_wording(text: &str) -> Option<Vec<QuestionAnswered>> {
    let listed = ANSWER_OPENINGS.iter().find_map(|opening| text.strip_prefix(opening))?;
    let (pairs, _) = listed.strip_prefix('"')?.rsplit_once("\".")?;
    let given = |pair: &str| {
        let (question, answer) = pair.split_once("\"=\"")?;
        Some(QuestionAnswered { question: question.to_owned(), answer: answer.to_owned() })
    };
    pairs.split("\", \"").map(given).collect()
}
