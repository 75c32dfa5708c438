//! Events from the command hooks, in the host's own format, and from the mod, in the shims' format.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};

use super::events::{BeforeTool, Place, SessionStart, Subagent, WriteInput};
use super::{ClaudeCode, WHOLE_FAILURES_VARIABLE, failure, held_outputs, output, store, takeover, text};
use crate::hosts::hook::{HookEvent, HookReply, Hooks, McpCaller, Moment, Session, StartReason};
use crate::hosts::{event, shim};
use crate::platform;
use crate::text::chars;

impl Hooks for ClaudeCode {
    fn decode(&self, input: &Value) -> Result<Option<HookEvent>> {
        if is_from_mod(input) {
            return mod_event(input).map(Some);
        }
        let name = input["hook_event_name"].as_str().context("the input names no event")?;
        let what = format!("the {} event", chars::one_line(name, 40));
        let moment = match name {
            "SessionStart" => Moment::Start(match event::read::<SessionStart>(&what, input)?.source {
                "resume" | "fork" => StartReason::Resumed,
                "compact" => StartReason::Compacted,
                _ => StartReason::New,
            }),
            "UserPromptSubmit" => Moment::Prompt,
            "PreToolUse" if event::read::<BeforeTool>(&what, input)?.tool_name == "Write" => {
                let write: WriteInput =
                    event::read("a Write's input", event::field(&what, input, "tool_input")?)?;
                Moment::BeforeWrite { path: write.file_path }
            }
            "PostToolUse" => Moment::ToolDone(output::succeeded(input)?.into()),
            "PostToolUseFailure" => match failure::seen_by_hook(input)? {
                Some(output) => Moment::ToolDone(output.into()),
                None => return Ok(None),
            },
            // `Stop` exists only to trigger a capture, so it alone requires the `transcript_path` field.
            "Stop" => event::field(&what, input, "transcript_path").map(|_| Moment::TurnEnd)?,
            // The host's own summariser also sends `SubagentStop`, with an empty type, and leaves no transcript.
            "SubagentStop" if input["agent_type"] == "" => return Ok(None),
            "SubagentStop" | "StopFailure" | "PreCompact" | "PostCompact" => Moment::Sync,
            "SessionEnd" => Moment::End,
            "PreToolUse" | "PostToolBatch" | "SubagentStart" | "Notification" => return Ok(None),
            other => bail!("unknown event `{}`", chars::one_line(other, 40)),
        };
        Ok(Some(HookEvent { session: session(&what, input)?, moment }))
    }

    fn encode(&self, input: &Value, reply: &HookReply) -> Option<Value> {
        if is_from_mod(input) {
            return mod_reply(input, reply);
        }
        let event = text(&input["hook_event_name"]);
        let mut specific = Map::new();
        if let ("PreToolUse", Some(reason)) = (event, &reply.refusal) {
            specific.insert("permissionDecision".into(), "deny".into());
            specific.insert("permissionDecisionReason".into(), reason.as_str().into());
        }
        if event == "PostToolUse" {
            specific.extend(output::changed(input, reply).map(|output| ("updatedToolOutput".into(), output)));
        }
        if matches!(event, "SessionStart" | "UserPromptSubmit" | "PostToolUse" | "PostToolUseFailure") {
            specific
                .extend(reply.context.as_ref().map(|context| ("additionalContext".into(), json!(context))));
        }
        let mut output = Map::new();
        output.extend(reply.user_notice.as_ref().map(|notice| ("systemMessage".into(), json!(notice))));
        if !specific.is_empty() {
            specific.insert("hookEventName".into(), event.into());
            output.insert("hookSpecificOutput".into(), specific.into());
        }
        (!output.is_empty()).then_some(output.into())
    }

    fn await_event(&self) {
        held_outputs::hold_until_input();
    }

    fn has_native_tools(&self) -> bool {
        false
    }

    fn session_variable(&self) -> &'static str {
        "CLAUDE_CODE_SESSION_ID"
    }

    fn shell_output_chars(&self, output: &str, exit_code: i32) -> usize {
        output::shell_chars(output, exit_code)
    }

    fn mcp_caller(&self, client: &str, meta: &Value) -> Option<McpCaller> {
        (client == "claude-code" || meta.get("claudecode/toolUseId").is_some()).then(|| McpCaller {
            session: variable(self.session_variable()),
            subagent: None,
            folder: variable("CLAUDE_PROJECT_DIR").map(PathBuf::from),
        })
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_from_mod(input: &Value) -> bool {
    input.get("hook_event_name").is_none() && input.get("event").is_some()
}

fn session(what: &str, input: &Value) -> Result<Session> {
    let place: Place = event::read(what, input)?;
    ensure!(!place.session_id.is_empty(), "the event names no session");
    ensure!(!place.cwd.as_os_str().is_empty(), "the event names no working folder");
    let session = Session {
        id: place.session_id,
        folder: variable("CLAUDE_PROJECT_DIR").map_or_else(|| place.cwd.clone(), PathBuf::from),
        working_folder: Some(place.cwd),
        transcript: place.transcript_path.filter(|path| !path.as_os_str().is_empty()),
        model: place.model.filter(|model| !model.is_empty()),
        process: variable("CLAUDE_PID").and_then(|pid| pid.parse().ok()).or_else(platform::parent_process),
        ..Session::default()
    };
    narrowed(session, input)
}

fn mod_event(input: &Value) -> Result<HookEvent> {
    let mut event = shim::Event::read(input)?;
    let told = &mut event.session;
    if event.name == "command_failed" {
        let failure = event::field("the failed command's event", input, "failure")?;
        let moment = Moment::ToolDone(failure::seen_by_mod(failure)?.into());
        let session = session("the failed command's event", failure)?;
        return Ok(HookEvent { session: Session { folder: event.session.folder, ..session }, moment });
    }
    told.transcript = told.transcript.take().or_else(|| store::find_transcript(&told.id));
    let moment = match event.name {
        "takeover" => Moment::Takeover(takeover::request(input, &told.context)?),
        _ => event.moment()?,
    };
    Ok(HookEvent { session: narrowed(event.session, input)?, moment })
}

fn mod_reply(input: &Value, reply: &HookReply) -> Option<Value> {
    let mut reply = reply.clone();
    let error = text(&input["failure"]["error"]);
    reply.replacement = reply.replacement.map(|preview| failure::with_preview(error, &preview));
    reply.compaction_due &= takeover::obstacle(&input["version"]).is_none();
    let fields = shim::reply(&reply);
    if input["event"] != "sync" {
        return fields;
    }
    // A marketplace's plugin may be newer than the program, so the mod uses only what is announced here.
    let mut fields = fields.unwrap_or_else(|| json!({}));
    fields["takes_failures"] = true.into();
    fields["holds_outputs"] = variable(WHOLE_FAILURES_VARIABLE).is_none_or(|switch| switch != "0").into();
    Some(fields)
}

fn narrowed(main: Session, input: &Value) -> Result<Session> {
    let subagent: Subagent = event::read("the subagent's event", input)?;
    let Some(agent) = subagent.agent_id.filter(|id| !id.is_empty()) else { return Ok(main) };
    let transcript = (subagent.agent_transcript_path.filter(|path| !path.as_os_str().is_empty()))
        .or_else(|| Some(store::subagent_transcript(main.transcript.as_ref()?, &agent)));
    Ok(Session { subagent: Some(agent), transcript, process: None, ..main })
}
