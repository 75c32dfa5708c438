//! The items of the model's context: messages, reasoning, calls and their outputs.

use super::tools;
use super::wire::Item;
use crate::hosts::json::{self, Json, owned};
use crate::hosts::notice;
use crate::model::{Action, Directive, Message, Part, QuestionAnswered, ToolResult};

pub const ENCRYPTED: &str = "[encrypted]";

/// How the text begins that Codex itself sends in the user's role, in versions that do not label it.
const NOTICES: [&str; 11] = [
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_shell_command>",
    "<user_action>",
    "<skill>",
    "<hook_prompt",
    "<goal_context>",
    "<codex_internal_context",
    "<recommended_plugins>",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec",
];
const BOILERPLATE: [&str; 3] = ["<environment_context>", "<user_instructions>", "# AGENTS.md instructions"];

/// The prompts that Codex sends for the user who approves a plan, in the same context or in a new one.
const PLAN_APPROVAL: &str = "Implement the plan.";
const PLAN_HANDOVER: &str = "A previous agent produced the plan below";

/// `None` for an unknown type. Identities are made of these parts' texts, so those must never change.
pub fn message(item: &Item) -> Option<Message> {
    let mut message = Message::default();
    let kind = item.kind?;
    let call_id = item.call_id.or(item.id).unwrap_or_default();
    let call = |name: &str, arguments: Json| Part::Call(tools::call_of(call_id, name, arguments));
    let provider_call =
        |name: &str, arguments: Json| Part::Call(json::call(call_id, name, arguments, Action::Other));
    if kind.starts_with("function_call") || kind.starts_with("custom_tool_call") {
        message.require(item.call_id.is_some(), "call_id");
    }
    let part = match kind {
        "message" => {
            message.require(item.role.is_some(), "role");
            json::check_content(&mut message, item.content, "content");
            let parts = chat_parts(item);
            return Some(Message {
                uncalled: Vec::from_iter(parts.first().and_then(typed_command)),
                parts,
                ..message
            });
        }
        "reasoning" => {
            Part::Thinking([item.summary, item.content].map(Json::text).join("\n").trim().to_owned())
        }
        "agent_message" => agent_message(item),
        "function_call" | "custom_tool_call" => {
            let name = full_name(item);
            message.require(item.name.is_some(), "a tool call's name");
            message.require(item.arguments.or(item.input).exists(), "a tool call's arguments");
            if kind == "function_call" {
                item.arguments.unpacked(|arguments| call(&name, arguments))
            } else {
                call(&name, item.input)
            }
        }
        "local_shell_call" => call("shell", item.action),
        "web_search_call" => provider_call("web_search", item.action),
        "tool_search_call" => provider_call("tool_search", item.arguments),
        "image_generation_call" => provider_call("image_generation", item.revised_prompt),
        "function_call_output" | "custom_tool_call_output" => {
            json::check_content(&mut message, item.output, "output");
            Part::Result(tools::result(call_id, item.output))
        }
        "tool_search_output" => {
            let found: Vec<_> = item.tools.items().filter_map(|tool| tool.get("name").as_str()).collect();
            Part::Result(ToolResult {
                call_id: call_id.to_owned(),
                text: found.join("\n"),
                ..ToolResult::default()
            })
        }
        "additional_tools" | "ghost_snapshot" | "compaction" | "compaction_summary"
        | "context_compaction" => {
            return Some(message);
        }
        _ => return None,
    };
    message.parts.extend((matches!(part, Part::Result(_)) || !part.text().is_empty()).then_some(part));
    Some(message)
}

fn typed_command(part: &Part) -> Option<Action> {
    let (_, rest) = part.text().strip_prefix("<user_shell_command>")?.split_once("<command>")?;
    Some(Action::Shell { command: rest.split_once("</command>")?.0.to_owned() })
}

/// Adds what the user said outside a plain prompt: after a notice, through a question, or by approving a plan.
pub fn find_users_words(item: &Item, message: &mut Message) {
    if item.output.as_str().is_some_and(|output| output.starts_with("{\"answers\":{")) {
        message.push_answers(item.output.unpacked(answers));
    }
    if item.kind != Some("message") || item.role != Some("user") {
        return;
    }
    for (block, label) in labelled_blocks(item) {
        let text = block.get("text").or(block).as_str().unwrap_or_default().trim();
        if text.starts_with("<skill>") {
            message.directive = Some(Directive::Instructions);
        } else if text == PLAN_APPROVAL || text.starts_with(PLAN_HANDOVER) {
            let plan = text.split_once("\n\n").map_or("", |(_, plan)| plan);
            message.directive = Some(Directive::ApprovedPlan(plan.to_owned()));
        }
        if let Some(typed) = typed_after_notices(text).filter(|_| label.is_none()) {
            if let Some(Part::System(notices)) = message.parts.last_mut()
                && let Some(at) = notices.rfind(typed)
            {
                notices.replace_range(at..at + typed.len(), "");
            }
            match message.parts.first_mut() {
                Some(Part::User(said)) => said.extend(["\n", typed]),
                _ => message.parts.insert(0, Part::User(typed.to_owned())),
            }
        }
    }
}

fn typed_after_notices(text: &str) -> Option<&str> {
    let is_notice = |text: &str| NOTICES.iter().chain(&BOILERPLATE).any(|opening| text.starts_with(opening));
    let mut rest = Some(text).filter(|text| is_notice(text))?;
    while is_notice(rest) {
        rest = notice::after_last_element(rest)?;
    }
    (!rest.is_empty()).then_some(rest)
}

/// The output of `request_user_input` names each question only by an id.
fn answers(output: Json) -> Vec<QuestionAnswered> {
    let given = |(_, answer): (&str, Json)| QuestionAnswered {
        question: String::new(),
        answer: answer.get("answers").text().into(),
    };
    output.get("answers").fields().into_iter().map(given).collect()
}

/// An MCP tool goes by the name that hooks give it.
fn full_name(item: &Item) -> String {
    let name = item.name.unwrap_or("tool");
    if item.namespace.starts_with("mcp__") {
        format!("{}__{name}", item.namespace.trim_end_matches('_'))
    } else {
        name.to_owned()
    }
}

/// A message from a parent agent is the subagent's prompt, so it becomes `Part::User`. The projections never show a
/// subagent's prompts as the person's words.
fn agent_message(item: &Item) -> Part {
    let texts = item.content.items().map(|block| block.get("text").as_str().filter(|text| !text.is_empty()));
    let text = texts.map(|text| text.unwrap_or(ENCRYPTED)).collect();
    let above = format!("{}/", item.author.text());
    if item.recipient.text().starts_with(&above) { Part::User(text) } else { Part::System(text) }
}

fn labelled_blocks<'a>(item: &Item<'a>) -> impl Iterator<Item = (Json<'a>, Option<&'a str>)> + use<'a> {
    let labels = item.details.labels.items().map(|label| label.as_str().filter(|label| *label != "unknown"));
    item.content.blocks().zip(labels.chain(std::iter::repeat(None)))
}

fn chat_parts(item: &Item) -> Vec<Part> {
    if item.role == Some("assistant") {
        return Vec::from_iter(owned(&item.content.text()).map(Part::Assistant));
    }
    let (mut notices, mut typed) = (None, None);
    let add_line = |lines: &mut Option<String>, text: &str| match lines {
        Some(lines) => lines.extend(["\n", text]),
        None => *lines = Some(text.to_owned()),
    };
    for (block, label) in labelled_blocks(item) {
        let text = block.text();
        match voice(item, label, &text) {
            Voice::Person => {
                let (editor_state, request) = split_editor_state(&text);
                editor_state.into_iter().for_each(|state| add_line(&mut notices, state));
                add_line(&mut typed, request);
            }
            Voice::Notice => add_line(&mut notices, &text),
            Voice::Boilerplate => {}
        }
    }
    typed.map(Part::User).into_iter().chain(notices.map(Part::System)).collect()
}

enum Voice {
    Person,
    Notice,
    /// Instructions that open every conversation. They would swamp search and summaries.
    Boilerplate,
}

fn voice(item: &Item, label: Option<&str>, text: &str) -> Voice {
    let opens_with =
        |openings: &[&str]| openings.iter().any(|opening| text.trim_start().starts_with(opening));
    let is_image_frame = text == "</image>" || (text.starts_with("<image") && text.ends_with('>'));
    match (item.role == Some("user"), label) {
        _ if text.is_empty() || is_image_frame => Voice::Boilerplate,
        (true, Some(label)) if label.starts_with("user.") => Voice::Person,
        (true, _) if opens_with(&BOILERPLATE) => Voice::Boilerplate,
        (true, None) if !opens_with(&NOTICES) => Voice::Person,
        (true, _) => Voice::Notice,
        (false, Some(label)) if label.starts_with("hooks.") => Voice::Notice,
        (false, None) if !opens_with(&["<"]) => Voice::Notice,
        (false, _) => Voice::Boilerplate,
    }
}

/// The editor extensions put the open files and the selection in front of the request.
fn split_editor_state(text: &str) -> (Option<&str>, &str) {
    let from_editor = ["# Context from my IDE", "# Files mentioned by the user"]
        .iter()
        .any(|start| text.trim_start().starts_with(start));
    match text.split_once("## My request for Codex:").filter(|_| from_editor) {
        Some((state, request)) => (Some(state.trim()), request.trim()),
        None => (None, text),
    }
}
