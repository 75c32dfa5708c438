//! Translates one transcript row.

mod identity;
mod results;
mod speech;

use self::speech::Speaker;
use super::tools;
use super::wire::{Block, Row};
use crate::hosts::json::{self, Json, owned};
use crate::hosts::store::Memory;
use crate::model::{
    Action, Directive, Key, Message, Note, Part, RequestUsage, Rewind, Shell, Standing, ToolCall, ToolResult,
};
use crate::text::chars;

const TITLE_CHARS: usize = 100;

const BOOKKEEPING: &[&str] = &[
    "agent-color",
    "agent-name",
    "agent-setting",
    "api-request",
    "api-request-blob",
    "api-request-route",
    "api-request-shape",
    "atis-latch",
    "attribution-snapshot",
    "bridge-session",
    "call-started",
    "content-replacement",
    "cost-state",
    "declined-call",
    "derived-from",
    "file-history-delta",
    "file-history-snapshot",
    "marble-origami-commit",
    "marble-origami-snapshot",
    "memory-mode",
    "mode",
    "permission-mode",
    "relocated",
    "speculation-accept",
    "tag",
    "task-summary",
    "tools-used",
    "worktree-state",
];

// The keys of the parser's memory.
const LAST_ROW: &str = "last";
const BRANCH: &str = "branch";
const NAMED_BY_USER: &str = "named";
const IS_MAIN: &str = "main";
const HAS_ATTACHMENTS: &str = "attachments";
const QUEUED: &str = "queued";
const ABSORBED: &str = "absorbed";
const LAST_CUT: &str = "cut";

pub fn translate(row: &Row, memory: &mut Memory) -> Message {
    let mut message = json::dated(row.timestamp, "timestamp");
    // The identity is computed before the parts, so that a huge text is never in memory for both at once.
    message.identity = (!row.uuid.is_empty()).then(|| identity::of(row));
    message.folder = row.folder.and_then(owned);
    match row.kind {
        "user" | "assistant" if row.message.content.is_null() => {
            message.require(false, "message.content");
            message.standing = Standing::NotUnderstood
        }
        "user" => user(row, &mut message),
        "assistant" => assistant(row, &mut message),
        "system" => system(row, &mut message),
        "attachment" => attachment(row, &mut message),
        "queue-operation" => queue(row, &mut message, memory),
        // A `summary` row is a label in the resume list, and often describes another conversation than this one.
        "summary" => {
            let summary = owned(message.required(row.summary, "summary"));
            message.parts.extend(summary.clone().map(Part::Summary));
            message.unseen = true;
            if memory.get(LAST_ROW).is_some_and(|last| row.leaf.as_str() == Some(last)) {
                message.notes.extend(summary.map(Note::Title));
            }
        }
        "custom-title" => {
            memory.insert(NAMED_BY_USER.into(), String::new());
            note(&mut message, Note::Title, row.custom_title, "customTitle");
        }
        "ai-title" if memory.contains_key(NAMED_BY_USER) => {}
        "ai-title" => note(&mut message, Note::Title, row.ai_title, "aiTitle"),
        "pr-link" => note(&mut message, Note::PullRequest, row.pull_request, "prUrl"),
        "last-prompt" if row.rewound => rewind(row, &mut message, memory),
        "last-prompt" => {}
        "progress" => message.echoed_calls = subagents_calls(row),
        kind if BOOKKEEPING.contains(&kind) => {}
        _ => message.standing = Standing::NotUnderstood,
    }
    if matches!(row.kind, "user" | "assistant") {
        json::check_content(&mut message, row.message.content, "message.content");
        message.require(!row.uuid.is_empty(), "uuid");
        message.require(row.timestamp.exists(), "timestamp");
    }
    if !row.uuid.is_empty() {
        place(row, &mut message, memory);
    }
    message
}

fn note(message: &mut Message, note: fn(String) -> Note, text: Option<&str>, field: &'static str) {
    let text = message.required(text, field);
    message.notes.extend(owned(text).map(note));
}

fn user(row: &Row, message: &mut Message) {
    let content = row.message.content;
    if row.is_compact_summary {
        return message.parts.push(Part::Summary(content.text().into()));
    }
    // Approving a plan with a cleared context starts a new session, which has the plan as its request.
    if let Some(plan) = row.plan.filter(|_| !row.is_in_subagent()) {
        message.directive = Some(Directive::ApprovedPlan(plan.to_owned()));
        return message.parts.push(Part::User(content.text().into()));
    }
    for block in content.items().map(Json::read::<Block>).filter(|block| block.kind == "tool_result") {
        results::read(row, &block, message);
    }
    speech::read(content, Speaker::of(row), message);
    message.uncalled.extend(message.parts.first().and_then(typed_command));
    message.notes.extend(speech::stops_prompt(&message.parts).then_some(Note::PromptStopped));
    // A call's own row may be written after its command has run, so only this side tells where the next one starts.
    message.shell = row.folder.map_or(Shell::Untold, |folder| Shell::At(folder.to_owned()));
    if speech::is_instructions(row, &message.parts) {
        message.directive = Some(Directive::Instructions);
    }
}

fn subagents_calls(row: &Row) -> Vec<ToolCall> {
    let blocks = row.progress.get("message").get("message").get("content").items().map(Json::read::<Block>);
    let call = |block: Block| {
        let name = block.name.filter(|_| block.is_call())?;
        Some(json::call(block.id?, name, block.input, tools::action_of(name, block.input)))
    };
    blocks.filter_map(call).collect()
}

/// A command after `!` has one row, and its output the next.
fn typed_command(part: &Part) -> Option<Action> {
    match part {
        Part::User(words) => Some(Action::Shell { command: words.strip_prefix('!')?.to_owned() }),
        Part::System(text) if text.starts_with("<bash-std") => {
            Some(Action::Await { handle: Action::TYPED_COMMAND.into() })
        }
        _ => None,
    }
}

fn assistant(row: &Row, message: &mut Message) {
    let reply = &row.message;
    if identity::is_from_host(row) {
        return message.parts.push(Part::System(reply.content.text().into()));
    }
    for block in reply.content.blocks().map(Json::read::<Block>) {
        let part = if block.is_thinking() {
            message.require(block.thinking.is_some() || block.kind != "thinking", "thinking");
            Part::Thinking(block.thinking.unwrap_or_default().to_owned())
        } else if block.is_call() {
            let id = message.required(block.id, "a tool call's id");
            let name = message.required(block.name, "a tool call's name");
            message.require(block.input.exists(), "a tool call's input");
            Part::Call(json::call(id, name, block.input, tools::action_of(name, block.input)))
        } else if block.kind.ends_with("_tool_result") {
            let call_id = message.required(block.call_id, "tool_use_id").to_owned();
            Part::Result(ToolResult { call_id, text: block.content.text().into(), ..ToolResult::default() })
        } else {
            Part::Assistant(block.json.text().into())
        };
        if !part.text().trim().is_empty() {
            message.push(part);
        }
    }
    message.response = owned(reply.id);
    let usage = &reply.usage;
    if row.copy_of.is_null() && usage.json.written_fields().next().is_some() {
        let lifetimes = [(usage.written_for.one_hour, 3600), (usage.written_for.five_minutes, 300)];
        let request = RequestUsage {
            id: owned(reply.id),
            model: owned(reply.model),
            uncached_input: message.required(usage.input, "usage.input_tokens"),
            cache_write: usage.cache_write,
            cache_read: usage.cache_read,
            output: usage.output,
            cache_seconds: lifetimes.into_iter().find(|(tokens, _)| *tokens > 0).map(|(_, seconds)| seconds),
        };
        message.notes.extend((request.input() > 0).then(|| Note::ContextTokens(request.input())));
        message.push_request(request);
    }
}

fn system(row: &Row, message: &mut Message) {
    match row.subtype {
        "compact_boundary" => message.notes.push(Note::Compacted),
        "local_command" => {
            message.require(row.content.exists(), "content");
            speech::read(row.content, Speaker::of(row), message);
            message.parts.retain(|part| identity::is_typed_command(row) || !matches!(part, Part::User(_)));
        }
        "away_summary" => {
            message.parts.extend(row.content.string().map(Part::System));
            message.unseen = true;
        }
        _ => {}
    }
}

fn attachment(row: &Row, message: &mut Message) {
    let attachment = &row.attachment;
    message.attach(owned(attachment.filename).or_else(|| owned(attachment.path)));
    match message.required(attachment.kind, "attachment.type") {
        "queued_command" => {
            json::check_content(message, attachment.prompt, "attachment.prompt");
            speech::read(attachment.prompt, Speaker::of(row), message);
        }
        "hook_additional_context" => {
            message.require(attachment.content.exists(), "attachment.content");
            speech::read(attachment.content, Speaker::Host, message);
        }
        "file" => message.parts.extend(identity::attached_file(row).map(Part::System)),
        "nested_memory" | "invoked_skills" => {
            for file in attachment.skills.items().chain([attachment.content]) {
                file.get("content").string().into_iter().for_each(|text| message.push(Part::System(text)));
            }
            message.directive = (!message.parts.is_empty()).then_some(Directive::Instructions);
        }
        _ => {}
    }
}

/// The host writes this at the moment of a rewind. The next prompt would show it too, but there may be none.
fn rewind(row: &Row, message: &mut Message, memory: &mut Memory) {
    message.require(row.leaf.exists(), "leafUuid");
    let is_repeated = !row.cut.is_empty()
        && memory.insert(LAST_CUT.into(), row.cut.into()).is_some_and(|cut| cut == row.cut);
    if row.leaf.exists() && !is_repeated {
        memory.extend(row.leaf.string().map(|leaf| (LAST_ROW.into(), leaf)));
        message.rewind = Some(row.leaf.string().map_or(Rewind::Start, Rewind::After));
    }
}

/// A prompt typed while the agent works is recorded again when it is delivered. Versions that keep no
/// attachments leave that out in mid-turn, so there the queue's row is the original and the later one the copy.
fn queue(row: &Row, message: &mut Message, memory: &mut Memory) {
    const MOST_WAITING: usize = 16;
    let mut waiting = waiting(memory);
    match row.operation {
        "enqueue" => {
            speech::read(row.content, Speaker::Unmarked, message);
            let is_only_record = memory.contains_key(LAST_ROW) && !memory.contains_key(HAS_ATTACHMENTS);
            match typed(message).filter(|_| is_only_record && waiting.len() < MOST_WAITING) {
                Some(key) => waiting.push(key),
                None => message.standing = Standing::Copy,
            }
        }
        "remove" if !waiting.is_empty() => drop(memory.insert(ABSORBED.into(), waiting.remove(0))),
        "popAll" => waiting.clear(),
        _ => {}
    }
    memory.insert(QUEUED.into(), waiting.join(" "));
}

fn waiting(memory: &Memory) -> Vec<String> {
    memory.get(QUEUED).map_or("", String::as_str).split_whitespace().map(str::to_owned).collect()
}

/// A hash of what the person typed.
fn typed(message: &Message) -> Option<String> {
    message
        .parts
        .iter()
        .find(|part| matches!(part, Part::User(_)))
        .map(|part| Key::of(part.text()).to_string())
}

fn was_queued(row: &Row, key: &str, memory: &mut Memory) -> bool {
    let mut waiting = waiting(memory);
    let Some(at) = waiting.iter().position(|queued| queued == key) else {
        return row.kind == "attachment" && memory.remove(ABSORBED).is_some_and(|absorbed| absorbed == key);
    };
    waiting.remove(at);
    memory.insert(QUEUED.into(), waiting.join(" "));
    true
}

/// Gives a row of the conversation's chain its id, and notes a new branch or a rewind since the row before.
fn place(row: &Row, message: &mut Message, memory: &mut Memory) {
    let uuid = row.uuid.to_owned();
    (message.id, message.source_key) = (Some(uuid.clone()), Some(uuid.clone()));
    if !row.is_in_subagent() {
        memory.entry(IS_MAIN.into()).or_default();
    } else if row.agent.is_null() || memory.contains_key(IS_MAIN) {
        (message.unseen, message.by_subagent, message.shell) = (true, true, Shell::Shared);
        return message.notes.clear();
    } else if let (true, [Part::System(brief)]) = (row.parent.is_null(), &message.parts[..]) {
        // Nobody types a request in a subagent, so its brief names it.
        message.notes.push(Note::Title(chars::one_line(brief, TITLE_CHARS)));
    }
    // `HEAD` means that there is no branch. A `worktree-agent-` branch on a parent's row is ignored too, since the
    // host may put a subagent's branch there.
    let is_subagents = row.branch.starts_with("worktree-agent-") && row.is_sidechain != Some(true);
    if row.branch == "HEAD" {
        memory.remove(BRANCH);
    }
    let branch = Some(row.branch).filter(|branch| !matches!(*branch, "" | "HEAD") && !is_subagents);
    if let Some(branch) = branch.filter(|branch| memory.get(BRANCH).is_none_or(|known| known != branch)) {
        memory.insert(BRANCH.into(), branch.to_owned());
        message.notes.push(Note::Branch(branch.to_owned()));
    }
    let may_be_queued = !matches!(message.parts.first(), Some(Part::Result(_)));
    if may_be_queued && typed(message).is_some_and(|key| was_queued(row, &key, memory)) {
        message.standing = Standing::Copy;
    }
    // A result's parent is its call, and a copy's is an older row, so only a prompt's parent can show a rewind.
    let is_prompt = row.kind == "user"
        && row.copy_of.is_null()
        && !message.parts.iter().any(|part| matches!(part, Part::Result(_) | Part::Summary(_)));
    let starts_chain = row.parent.exists() && row.parent.is_null();
    message.rewind = match (memory.insert(LAST_ROW.into(), uuid).filter(|_| is_prompt), row.parent.as_str()) {
        (Some(last), Some(parent)) if parent != last => Some(Rewind::AfterIfPromptLost(parent.to_owned())),
        // The oldest versions also start a new chain after a compaction.
        (Some(_), None)
            if starts_chain && memory.contains_key(HAS_ATTACHMENTS) && typed(message).is_some() =>
        {
            Some(Rewind::Start)
        }
        _ => None,
    };
    if row.kind == "attachment" {
        memory.entry(HAS_ATTACHMENTS.into()).or_default();
    }
}
