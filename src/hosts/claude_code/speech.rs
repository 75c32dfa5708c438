//! Tells what the person typed from all else that Claude Code puts in the user's role.

use serde_json::Value;

use super::{text, version};
use crate::hosts::json::{content_text, string};
use crate::model::{Part, markers};

/// How the host's own notices begin. Older versions mark them in no other way.
const NOTICES: [&str; 18] = [
    "<local-command-",
    "<bash-stdout>",
    "<bash-stderr>",
    "<bash-notification>",
    "<system-reminder>",
    "<task-notification>",
    "<agent-notification>",
    "<teammate-message",
    "<cross-session-message",
    "<channel ",
    "<ide_",
    "<tick>",
    "<user-prompt-submit-hook>",
    "<session-start-hook>",
    "[Request interrupted by user",
    "Caveat: The messages below were generated",
    "Stop hook feedback:",
    "Unknown slash command:",
];

/// Commands whose arguments are for the host, and say nothing about the task.
const CONTROLS: [&str; 12] = [
    "/add-dir", "/color", "/config", "/effort", "/export", "/fast", "/mcp", "/model", "/plugin", "/rename",
    "/resume", "/theme",
];

/// Whether a row, or a queued prompt, is marked as coming from anyone but the person.
pub fn is_injected(marks: &Value) -> bool {
    marks["isMeta"] == true
        || marks["isSidechain"] == true
        || matches!(text(&marks["rowSource"]), "hook" | "harness")
        || !matches!(text(&marks["origin"]["kind"]), "" | "human")
        || !matches!(text(&marks["commandMode"]), "" | "prompt")
}

/// The parts of some content in the user's role, tool results aside.
pub fn parts(content: &Value, injected: bool) -> Vec<Part> {
    let mut parts = Vec::new();
    for block in content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice) {
        let words = if block["type"] == "tool_result" { continue } else { content_text(block) };
        if words.trim().is_empty() {
            continue;
        }
        match (part(words, injected), parts.last_mut()) {
            (Part::User(more), Some(Part::User(said))) => said.extend(["\n", &more]),
            (part, _) => parts.push(part),
        }
    }
    // A prompt's record reads as the person's, so it leaves out the hints that an editor sends along.
    if parts.iter().any(|part| matches!(part, Part::User(_))) {
        parts.retain(|part| matches!(part, Part::User(_)));
    }
    parts
}

fn part(words: String, injected: bool) -> Part {
    let start = words.trim_start();
    if start.starts_with(markers::TAKEOVER) && injected
        || start.starts_with("This session is being continued from a previous conversation")
    {
        Part::Summary(words)
    } else if injected || NOTICES.iter().any(|notice| start.starts_with(notice)) {
        Part::System(words)
    } else {
        command(start).unwrap_or(Part::User(words))
    }
}

/// A slash or shell command, as it was typed.
fn command(words: &str) -> Option<Part> {
    if words.starts_with("<bash-input>") {
        return Some(Part::User(format!("!{}", tagged(words, "bash-input")?)));
    }
    // A command that prompts the model opens with its message; one that the host handles, with its name.
    let prompts = words.starts_with("<command-message>");
    let name = tagged(words, "command-name").filter(|_| prompts || words.starts_with("<command-name>"))?;
    let name = format!("/{}", name.trim_start_matches('/'));
    Some(match tagged(words, "command-args").filter(|arguments| !arguments.is_empty()) {
        Some(arguments) if CONTROLS.contains(&name.as_str()) => Part::System(format!("{name} {arguments}")),
        Some(arguments) => Part::User(format!("{name} {arguments}")),
        None if prompts => Part::User(name),
        None => Part::System(name),
    })
}

fn tagged<'a>(words: &'a str, tag: &str) -> Option<&'a str> {
    Some(words.split_once(&format!("<{tag}>"))?.1.rsplit_once(&format!("</{tag}>"))?.0.trim())
}

/// What the person typed on refusing a tool call, which the host files inside the call's result.
pub fn refusal_words(row: &Value, result: &str) -> Option<String> {
    // A tool could imitate the wording, so in recent versions only the host's own field counts.
    const RECENT: [u32; 3] = [2, 1, 200];
    string(&row["userFeedback"]).or_else(|| {
        let refusal = result.strip_prefix("The user doesn't want to proceed with this tool use.")?;
        let (_, words) = refusal.split_once("the user said:\n")?;
        (version(&row["version"])? < RECENT).then(|| words.to_owned())
    })
}
