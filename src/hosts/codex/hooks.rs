//! Codex's hook input and output. One unknown key in an answer makes Codex drop all of it.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};

use super::{Codex, output};
use crate::hosts::hook::{HookEvent, HookReply, Hooks, McpCaller, Moment, Session, StartReason};
use crate::hosts::json::string;
use crate::text::chars::one_line;

impl Hooks for Codex {
    fn decode(&self, input: &Value) -> Result<Option<HookEvent>> {
        let subagent = string(&input["agent_id"]);
        let moment = match input["hook_event_name"].as_str().context("the input names no event")? {
            "SessionStart" => Moment::Start(match input["source"].as_str() {
                Some("resume" | "fork") => StartReason::Resumed,
                Some("compact") => StartReason::Compacted,
                _ => StartReason::New,
            }),
            "UserPromptSubmit" => Moment::Prompt,
            "PostToolUse" => Moment::ToolDone(Box::new(output::decode(input)?)),
            "Stop" => Moment::TurnEnd,
            "SubagentStart" | "SubagentStop" | "PreCompact" | "PostCompact" | "Interrupt" => Moment::Sync,
            "SessionEnd" => Moment::End,
            "PreToolUse" | "PermissionRequest" | "PreModelRequest" | "PostModelRequest" => return Ok(None),
            other => bail!("unknown event `{}`", one_line(other, 40)),
        };
        let transcript = input.get("agent_transcript_path").unwrap_or(&input["transcript_path"]);
        let session = Session {
            id: string(&input["session_id"]).context("the event names no session")?,
            subagent,
            folder: string(&input["cwd"]).context("the event names no working folder")?.into(),
            transcript: string(transcript).map(PathBuf::from),
            model: string(&input["model"]),
            ..Session::default()
        };
        Ok(Some(HookEvent { session, moment }))
    }

    fn encode(&self, input: &Value, reply: &HookReply) -> Option<Value> {
        let event = input["hook_event_name"].as_str()?;
        let mut answer = Map::new();
        if let Some(preview) = &reply.replacement {
            // After a tool this ends only the handling of its result, and the turn goes on.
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
