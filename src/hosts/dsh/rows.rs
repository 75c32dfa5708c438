//! What each event in a dsh log means, in formats 0 to 4.

use super::tools;
use super::wire::{Block, Body, Data, Event, Meta, Node};
use crate::hosts::json::{self, Json, owned};
use crate::hosts::store::Memory;
use crate::model::{Directive, Message, Note, Part, QuestionAnswered, RequestUsage, Standing};

/// The results of these tools carry instructions that the agent must follow: the user's answers, an approved plan
/// or a skill's text.
const BINDING_TOOLS: [&str; 3] = ["ask_user_question", "exit_plan_mode", "skill"];

/// Events that say nothing new about the conversation. One that ends in `/` stands for its whole family.
const BOOKKEEPING: [&str; 37] = [
    "agent-preset/",
    "agent/inbox/spliced",
    "approval/",
    "assistant/attempt",
    "assistant/chunk",
    "compaction/",
    "deliverables/",
    "feedback/",
    "goal/",
    "hook/",
    "image/",
    "job/",
    "llm/",
    "model/",
    "permission/",
    "plan/",
    "reasoning-chunks",
    "request/",
    "sandbox/",
    "schedule/",
    "session-log-deepseek/",
    "session/end-seed",
    "session/title-llm-request",
    "step/",
    "subagent/",
    "team/",
    "text-chunks",
    "todo/",
    "tool-call-chunks",
    "tool-workflow/",
    "tool/call",
    "tool/code-dispatch-start",
    "tool/ptc-dispatch-start",
    "turn/",
    "web/",
    "working-directory/",
    "workspace/",
];

pub fn translate(event: &Event, memory: &mut Memory) -> Message {
    let (kind, data) = (event.kind, &event.data);
    // A migration renumbers `seq` and reshapes `data`, but keeps times and message ids.
    let time = event.time.or(event.created);
    let mut message = json::dated(time, "time");
    // dsh's own test snapshots have neither field. A real log has both.
    message.require(time.exists() || !event.number.exists(), "time");
    message.source_key = time.exists().then(|| format!("{kind} {time}"));
    // Commands, failed turns and nested tool calls have no message id by which to recognise their copies in a fork.
    // This makes an identity for them from the event's kind, its own id and its time.
    let named = |name: Json| Some(format!("{kind} {name} {}", event.time));
    match kind {
        "session" => {}
        "working-directory/change" => {
            message.folder = data.json.get("cwd").string();
            message.require(data.json.get("cwd").exists(), "data.cwd");
        }
        // A fallback title is only the first few words of the user's request, so it is ignored.
        "session/title" if data.source.kind == Some("fallback") => {}
        "session/title" => {
            let title = message.required(data.title, "data.title");
            message.notes.extend(owned(title).map(Note::Title));
        }
        "user/message" => read_chat(event, &data.json.read(), &mut message),
        "assistant/message" | "tool/result" | "system/message" | "developer/message" => {
            read_chat(event, &data.message, &mut message);
            follow_binding_calls(&mut message, memory);
        }
        "compaction/summary" => {
            json::check_content(&mut message, data.summary, "data.summary");
            message.parts.push(Part::Summary(data.summary.text().into()));
            message.identity = owned(data.compaction);
            message.notes.push(Note::Compacted);
        }
        "command/run" => (message.parts, message.identity) = (vec![command(data)], named(data.command_id)),
        "command/done" => {
            message.parts.extend(owned(data.text).map(Part::System));
            message.identity = named(data.command_id);
        }
        "turn/end" if data.reason.get("kind").as_str() == Some("error") => {
            message.parts.push(Part::System(format!("The turn failed: {}", data.reason)));
            message.identity = named(data.turn);
        }
        "tool/ptc-dispatch" | "tool/code-dispatch" => {
            let id = message.required(data.inner_call_id.as_str(), "data.subCallId");
            let name = message.required(data.name.as_str(), "a tool call's name");
            let result = tools::result(id, &data.json.read(), &data.meta);
            message.parts = vec![call(id, name, data.arguments), Part::Result(result)];
            (message.identity, message.unseen) = (named(data.inner_call_id), true);
        }
        _ if is_bookkeeping(kind) => {}
        _ => message.standing = Standing::NotUnderstood,
    }
    message
}

fn is_bookkeeping(kind: &str) -> bool {
    BOOKKEEPING.iter().any(|known| kind == *known || known.ends_with('/') && kind.starts_with(known))
}

fn read_chat(event: &Event, body: &Body, message: &mut Message) {
    json::check_content(message, body.content, "a message's content");
    if !body.content.exists() {
        message.standing = Standing::NotUnderstood;
        return;
    }
    let (kind, source, replaces) = (event.kind, &body.source, event.surface.op == "replace");
    if !body.id.is_empty() {
        message.source_key = Some(format!("{kind} {} {replaces}", body.id));
    }
    (message.id, message.identity) = (owned(body.id), owned(body.id));
    message.require(source.kind.is_some() || kind != "user/message", "source.kind");
    let text = || body.content.text().into_owned();
    match (kind, source.kind, source.compaction) {
        // After a compaction, dsh writes a user message that repeats the summary from `compaction/summary`.
        ("user/message", _, Some(compaction)) => {
            message.parts.push(Part::Summary(text()));
            (message.standing, message.identity) = (Standing::Copy, owned(compaction));
        }
        ("user/message", Some("user"), _) => message.parts.push(Part::User(text())),
        ("assistant/message", ..) => {
            read_reply(body, message);
            read_usage(event, message);
        }
        // Pruning repeats a result, shorter, under the same id.
        ("tool/result", ..) if replaces => {
            read_results(body, &Meta::default(), message);
            (message.standing, message.id) = (Standing::Copy, None);
        }
        ("tool/result", ..) => read_results(body, &event.data.meta, message),
        ("system/message", Some("system-prompt"), _) => {}
        _ => {
            message.parts.push(Part::System(text()));
            message.directive = (source.form == "instructions").then_some(Directive::Instructions);
        }
    }
}

/// For a message of a takeover request.
pub fn node_parts(node: &Node) -> Vec<Part> {
    let mut message = Message::default();
    match node.kind {
        "tool/result" => read_results(&node.message, &Meta::default(), &mut message),
        _ => read_reply(&node.message, &mut message),
    }
    message.parts
}

fn read_reply(body: &Body, message: &mut Message) {
    for block in body.content.items().map(Json::read::<Block>) {
        let part = match block.kind {
            "tool-call" => {
                let id = message.required(block.id, "a tool call's id");
                let name = message.required(block.name, "a tool call's name");
                message.require(block.arguments.exists(), "a tool call's arguments");
                call(id, name, block.arguments)
            }
            "reasoning" => Part::Thinking(block.text.text().into()),
            _ => Part::Assistant(block.json.text().into()),
        };
        if !part.text().is_empty() {
            message.push(part);
        }
    }
}

fn read_usage(event: &Event, message: &mut Message) {
    let usage = &event.data.usage;
    if usage.json.is_null() {
        return;
    }
    let request = RequestUsage {
        id: message.id.clone(),
        model: owned(event.data.message.source.model),
        uncached_input: message.required(usage.input, "usage.inputTokens"),
        cache_write: usage.cache_write,
        cache_read: usage.cache_read,
        output: usage.output,
        cache_seconds: None,
    };
    let context = request.input().saturating_add(request.output);
    message.notes.extend((context > 0).then_some(Note::ContextTokens(context)));
    message.push_request(request);
}

/// Early formats put a result into a block of a user message.
fn read_results(body: &Body, meta: &Meta, message: &mut Message) {
    let mut holders: Vec<Body> =
        body.content.items().map(Json::read::<Body>).filter(|block| block.kind == "tool-result").collect();
    if holders.is_empty() {
        holders.push(*body);
    }
    for holder in holders {
        let call_id = message.required(holder.call_id, "toolCallId");
        message.parts.push(Part::Result(tools::result(call_id, &holder, meta)));
    }
}

fn call(id: &str, name: &str, arguments: Json) -> Part {
    Part::Call(arguments.unpacked(|arguments| tools::call_of(id, name, arguments)))
}

/// Notes calls to `BINDING_TOOLS` in `memory`, and sets `message.directive` when one of them succeeds. A result does
/// not name its tool, and any command could print text that looks like the user's answer, so results are matched by
/// call id. No [`Part::User`] is added, because a row's parts must be the same whatever `memory` holds.
fn follow_binding_calls(message: &mut Message, memory: &mut Memory) {
    if matches!(message.parts.first(), Some(Part::Assistant(_) | Part::Thinking(_) | Part::Call(_))) {
        memory.clear();
    }
    for part in &message.parts {
        match part {
            Part::Call(call) if BINDING_TOOLS.contains(&call.name.as_str()) => {
                memory.insert(call.id.clone(), call.name.clone());
            }
            Part::Result(result) if !result.failed => match memory.remove(&result.call_id).as_deref() {
                Some("ask_user_question") => {
                    message.directive = answers(&result.text).map(Directive::Answers)
                }
                Some("exit_plan_mode") => message.directive = Some(Directive::ApprovedPlan(String::new())),
                Some(_) => message.directive = Some(Directive::Instructions),
                None => {}
            },
            _ => {}
        }
    }
}

fn answers(result: &str) -> Option<Vec<QuestionAnswered>> {
    let given = |answer: Json| {
        let answer =
            ["selected", "custom"].map(|field| answer.get(field).text()).join("\n").trim().to_owned();
        (!answer.is_empty()).then(|| QuestionAnswered { question: String::new(), answer })
    };
    let result = json::Document::parse(result.as_bytes())?;
    let answers: Vec<_> = result.root().get("answers").items().filter_map(given).collect();
    (!answers.is_empty()).then_some(answers)
}

/// A command with words after it, such as `/goal`, is a request. A bare one only operates the host.
fn command(data: &Data) -> Part {
    let (name, words) = (data.name.text(), data.words.text());
    match words.trim() {
        "" => Part::System(format!("/{name}")),
        words if data.source.kind == Some("user") => Part::User(format!("/{name} {words}")),
        words => Part::System(format!("/{name} {words}")),
    }
}
