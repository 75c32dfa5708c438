//! Codex's hook input and output. One unknown key in an answer makes Codex drop all of it.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};

use super::events::{Place, SessionStart};
use super::{Codex, output};
use crate::hosts::event;
use crate::hosts::hook::{HookEvent, HookReply, Hooks, McpCaller, Moment, Session, StartReason};
use crate::hosts::json::string;
use crate::text::chars::one_line;

impl Hooks for Codex {
    fn decode(&self, input: &Value) -> Result<Option<HookEvent>> {
        let name = input["hook_event_name"].as_str().context("the input names no event")?;
        let what = format!("the {} event", one_line(name, 40));
        let moment = match name {
            "SessionStart" => Moment::Start(match event::read::<SessionStart>(&what, input)?.source {
                "resume" | "fork" => StartReason::Resumed,
                "compact" => StartReason::Compacted,
                _ => StartReason::New,
            }),
            "UserPromptSubmit" => Moment::Prompt,
            "PostToolUse" => Moment::ToolDone(Box::new(output::decode(input)?)),
            // `Stop` exists only to trigger a capture, so it alone requires the `transcript_path` field.
            "Stop" => event::field(&what, input, "transcript_path").map(|_| Moment::TurnEnd)?,
            "SubagentStart" | "SubagentStop" | "PreCompact" | "PostCompact" | "Interrupt" => Moment::Sync,
            "SessionEnd" => Moment::End,
            "PreToolUse" | "PermissionRequest" | "PreModelRequest" | "PostModelRequest" => return Ok(None),
            other => bail!("unknown event `{}`", one_line(other, 40)),
        };
        let place: Place = event::read(&what, input)?;
        ensure!(!place.session_id.is_empty(), "the event names no session");
        ensure!(!place.cwd.as_os_str().is_empty(), "the event names no working folder");
        // A subagent without a rollout of its own must not be given its parent's.
        let is_subagents_end = input.get("agent_transcript_path").is_some();
        let transcript = if is_subagents_end { place.agent_transcript_path } else { place.transcript_path };
        let session = Session {
            id: place.session_id,
            subagent: place.agent_id.filter(|id| !id.is_empty()),
            folder: place.cwd,
            transcript: transcript.filter(|path| !path.as_os_str().is_empty()),
            model: place.model.filter(|model| !model.is_empty()),
            ..Session::default()
        };
        Ok(Some(HookEvent { session, moment }))
    }

    fn encode(&self, input: &Value, reply: &HookReply) -> Option<Value> {
        let event = input["hook_event_name"].as_str()?;
        let mut answer = Map::new();
        if let Some(preview) = &reply.replacement {
            // After a tool call, `continue: false` only stops Codex from using the original result. The turn goes on.
            answer.insert("continue".into(), json!(false));
            answer.insert("stopReason".into(), json!("summa shortened this output"));
            answer.insert("reason".into(), json!(preview));
        }
        if let (Some(context), "SessionStart" | "UserPromptSubmit" | "PostToolUse") = (&reply.context, event)
        {
            answer.insert(
                "hookSpecificOutput".into(),
                json!({"hookEventName": event, "additionalContext": context}),
            );
        }
        answer.extend(reply.user_notice.iter().map(|notice| ("systemMessage".into(), json!(notice))));
        (!answer.is_empty()).then_some(answer.into())
    }

    fn has_native_tools(&self) -> bool {
        false
    }

    fn session_variable(&self) -> &'static str {
        "CODEX_SESSION_ID"
    }

    fn shell_output_chars(&self, output: &str, _exit_code: i32) -> usize {
        output::shell_chars(output)
    }

    fn mcp_caller(&self, client: &str, meta: &Value) -> Option<McpCaller> {
        let turn = &meta["x-codex-turn-metadata"];
        let thread = string(&meta["threadId"]).or_else(|| string(&turn["thread_id"]));
        let session = string(&meta["sessionId"]).or_else(|| string(&turn["session_id"])).or(thread.clone());
        let subagent = thread.filter(|thread| Some(thread) != session.as_ref());
        // Codex starts the server in the thread's own folder.
        client.starts_with("codex").then(|| McpCaller {
            session,
            subagent,
            folder: std::env::current_dir().ok(),
        })
    }
}
