//! The items of the model's context: messages, reasoning, calls and their outputs.

use serde_json::Value;

use super::tools;
use crate::hosts::json::{self, content_text, string};
use crate::model::{Action, Part, ToolResult};

/// The field in which Codex notes an item's turn, and what each block of it is.
pub const DETAILS: &str = "internal_chat_message_metadata_passthrough";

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

/// `None` for an unknown type.
pub fn parts(item: &Value) -> Option<Vec<Part>> {
    let call_id = item["call_id"].as_str().or(item["id"].as_str()).unwrap_or_default();
    let call = |name: &str, arguments: &Value| Part::Call(tools::call(call_id, name, arguments));
    let provider_call =
        |name: &str, arguments: &Value| Part::Call(json::tool_call(call_id, name, arguments, Action::Other));
    let part = match item["type"].as_str()? {
        "message" => return Some(message(item)),
        "reasoning" => {
            let texts = [&item["summary"], &item["content"]].map(content_text);
            Part::Thinking(texts.join("\n").trim().to_owned())
        }
        "agent_message" => agent_message(item),
        "function_call" => {
            let arguments = &item["arguments"];
            let parsed = arguments.as_str().and_then(|text| json::parse(text.as_bytes()));
            call(&full_name(item), parsed.as_ref().unwrap_or(arguments))
        }
        "custom_tool_call" => call(&full_name(item), &item["input"]),
        "local_shell_call" => call("shell", &item["action"]),
        "web_search_call" => provider_call("web_search", &item["action"]),
        "tool_search_call" => provider_call("tool_search", &item["arguments"]),
        "image_generation_call" => provider_call("image_generation", &item["revised_prompt"]),
        "function_call_output" | "custom_tool_call_output" => {
            Part::Result(tools::result(call_id, &item["output"]))
        }
        "tool_search_output" => {
            let found =
                item["tools"].as_array().into_iter().flatten().filter_map(|tool| tool["name"].as_str());
            let text = found.collect::<Vec<_>>().join("\n");
            Part::Result(ToolResult { call_id: call_id.to_owned(), text, ..ToolResult::default() })
        }
        "additional_tools" | "ghost_snapshot" | "compaction" | "compaction_summary"
        | "context_compaction" => {
            return Some(Vec::new());
        }
        _ => return None,
    };
    Some(Vec::from_iter((matches!(part, Part::Result(_)) || !part.text().is_empty()).then_some(part)))
}

/// An MCP tool goes by the name that hooks give it.
fn full_name(item: &Value) -> String {
    let name = item["name"].as_str().unwrap_or("tool");
    match item["namespace"].as_str().filter(|namespace| namespace.starts_with("mcp__")) {
        Some(server) => format!("{}__{name}", server.trim_end_matches('_')),
        None => name.to_owned(),
    }
}

/// What a subagent gets from the agent above it is its prompt, which the archive never takes for the person's.
fn agent_message(item: &Value) -> Part {
    let text = |block: &Value| string(&block["text"]).unwrap_or_else(|| "[encrypted]".into());
    let text = item["content"].as_array().into_iter().flatten().map(text).collect();
    let above = format!("{}/", content_text(&item["author"]));
    if content_text(&item["recipient"]).starts_with(&above) { Part::User(text) } else { Part::System(text) }
}

fn message(item: &Value) -> Vec<Part> {
    let content = &item["content"];
    if item["role"] == "assistant" {
        return Vec::from_iter(
            Some(content_text(content)).filter(|text| !text.is_empty()).map(Part::Assistant),
        );
    }
    let blocks = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
    let (mut notices, mut typed) = (Vec::new(), Vec::new());
    for (index, block) in blocks.iter().enumerate() {
        let text = content_text(block);
        match voice(item, item[DETAILS]["content_item_kinds"][index].as_str(), &text) {
            Voice::Person => {
                let (editor_state, request) = split_editor_state(&text);
                notices.extend(editor_state.map(str::to_owned));
                typed.push(request.to_owned());
            }
            Voice::Notice => notices.push(text),
            Voice::Boilerplate => {}
        }
    }
    let joined = |texts: Vec<String>| (!texts.is_empty()).then(|| texts.join("\n"));
    joined(typed).map(Part::User).into_iter().chain(joined(notices).map(Part::System)).collect()
}

enum Voice {
    Person,
    Notice,
    /// Instructions that open every conversation. They would swamp search and summaries.
    Boilerplate,
}

fn voice(item: &Value, label: Option<&str>, text: &str) -> Voice {
    let opens_with =
        |openings: &[&str]| openings.iter().any(|opening| text.trim_start().starts_with(opening));
    let is_image_frame = text == "</image>" || (text.starts_with("<image") && text.ends_with('>'));
    match (item["role"] == "user", label.filter(|label| *label != "unknown")) {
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
