//! What OpenCode's rows mean, straight from the parser.

use serde_json::{Value, json};
use summa::hosts::{self, store::Memory};
use summa::model::{Action, Directive, Kind, Message, Note, Part, Refuser, RequestUsage, ToolResult};

fn parse(kind: &str, mut row: Value) -> Message {
    (row["type"], row["id"], row["time"]) =
        (json!(kind), json!("msg_1"), json!({"created": super::START_MS}));
    let message = hosts::parse("opencode", row.to_string().as_bytes(), &mut Memory::new());
    assert!(message.is_understood(), "{row}");
    message
}

fn answer(tool: &str, state: Value) -> Message {
    parse("tool_result", json!({"tool": {"id": "c", "name": tool, "state": state}}))
}

fn result(tool: &str, state: Value) -> ToolResult {
    let Part::Result(result) = answer(tool, state).parts.remove(0) else { panic!("{tool} has no result") };
    result
}

#[test]
fn only_what_the_person_typed_or_chose_is_theirs() {
    let kinds = |message: Message| message.parts.iter().map(Part::kind).collect::<Vec<_>>();
    let with_skill = parse("user", json!({"text": "Go.", "skills": [{"text": "Be brief."}]}));
    assert_eq!(with_skill.directive, Some(Directive::Instructions));
    assert_eq!(kinds(with_skill), [Kind::User, Kind::System]);
    assert_eq!(
        kinds(parse("user", json!({"text": "Go.", "metadata": {"schedule": {"id": "s"}}}))),
        [Kind::System]
    );
    for kind in ["synthetic", "system", "skill"] {
        assert_eq!(kinds(parse(kind, json!({"text": "Go."}))), [Kind::System]);
    }
    let input = json!({"questions": [{"question": "Which?"}]});
    let chosen = json!({"status": "completed", "input": input, "content": [], "metadata": {"answers": [["Red", "Blue"]]}});
    assert_eq!(answer("question", chosen.clone()).parts[1], Part::User("Red, Blue".into()));
    assert_eq!(kinds(answer("files_fetch", chosen)), [Kind::ToolResult]);
}

#[test]
fn a_refusal_is_no_failure_of_the_tool() {
    for (kind, message, refuser, unfinished) in [
        ("aborted", "The user declined this tool call", Some(Refuser::User), false),
        ("permission.rejected", "Use the other folder.", Some(Refuser::User), false),
        ("permission.rejected", "Permission denied: shell", Some(Refuser::Rule), false),
        ("", "The user rejected permission to use this specific tool call.", Some(Refuser::User), false),
        ("tool.execution", "Permission denied: /etc/shadow", None, false),
        ("aborted", "Tool execution interrupted", None, true),
    ] {
        let result = result("shell", json!({"status": "error", "error": {"type": kind, "message": message}}));
        assert_eq!(
            (result.failed, result.refused_by, result.unfinished),
            (true, refuser, unfinished),
            "{message}"
        );
    }
    let ran = |metadata| {
        let content = json!([{"type": "text", "text": "The user declined this tool call"}]);
        let result =
            result("shell", json!({"status": "completed", "content": content, "metadata": metadata}));
        (result.failed, result.refused_by, result.unfinished, result.exit_code)
    };
    assert_eq!(ran(json!({"exit": 3})), (true, None, false, Some(3)));
    assert_eq!(ran(json!({"timeout": true})), (true, None, false, None));
    assert_eq!(ran(json!({"status": "running"})), (false, None, true, None));
}

#[test]
fn a_reply_has_its_usage_and_its_actions() {
    let tokens = json!({"input": 1, "output": 3, "reasoning": 1, "cache": {"read": 300, "write": 20}});
    let call = |name, input| json!({"type": "tool", "id": name, "name": name, "state": {"input": input}});
    let content = [
        call("patch", json!({"patchText": "*** Begin Patch\n*** Add File: b.rs\n+x\n*** End Patch"})),
        call("write", json!({"filePath": "a.rs"})),
        call("summa_lcm_find", json!({})),
    ];
    let mut message = parse("assistant", json!({"model": {"id": "m"}, "tokens": tokens, "content": content}));
    let (uncached_input, cache_write, cache_read, output) = (1, 20, 300, 4);
    let usage = RequestUsage { uncached_input, cache_write, cache_read, output, ..RequestUsage::default() };
    assert_eq!(message.notes.pop(), Some(Note::Request(RequestUsage { model: Some("m".into()), ..usage })));
    let action = |part| if let Part::Call(call) = part { call.action } else { Action::Other };
    let expected = [
        Action::Change { edited: vec![], created: vec!["b.rs".into()] },
        Action::Write { path: "a.rs".into() },
        Action::Summa("lcm_find".into()),
    ];
    assert_eq!(message.parts.into_iter().map(action).collect::<Vec<_>>(), expected);
}

/// They are stored, so no change to the parser may move them.
#[test]
fn keys_stay_as_they_are() {
    let prompt = parse("user", json!({"text": "Go.", "subagent": "ses_1"}));
    let reply = parse(
        "assistant",
        json!({"content": [{"type": "text", "text": "Gone."}, super::shell_call("c", "ls", "")]}),
    );
    let result = answer("shell", json!({"status": "running"}));
    let keys =
        [prompt, reply, result].map(|row| format!("{} | {}", row.source_key.unwrap(), row.identity.unwrap()));
    let expected = [
        ("user 1770000000000 ses_1  0 0476135d2917d05f", "71e0a99173564931"),
        ("assistant 1770000000000   0 71e0a99173564931", "1dd968f70ca51422"),
        ("tool_result 1770000000000  c 0 71e0a99173564931", "71e0a99173564931"),
    ];
    assert_eq!(keys, expected.map(|(key, wording)| format!("{key} | {key} {wording}")));
}
