//! Replies in the shapes that the plugin hands to Hermes.

use serde_json::{Value, json};

use super::{Hermes, reply, user};
use crate::harness::{doc_id, lines, text};

fn tool_done(hermes: &Hermes, tool: &str, arguments: Value, result: &str) -> Value {
    let fields = json!({"tool": tool, "call_id": tool, "arguments": arguments, "result": result, "window_tokens": 64_000});
    hermes.hook("tool_done", fields)
}

#[test]
fn only_the_output_in_an_envelope_is_shortened() {
    let hermes = Hermes::new();
    let output = lines("built", 400);
    let envelope = json!({"output": output, "exit_code": 2, "error": null});
    let answer = tool_done(&hermes, "terminal", json!({"command": "make"}), &format!("{envelope}\n\n[hint]"));
    let result = text(&answer["result"]);
    let changed: Value = serde_json::from_str(result.strip_suffix("\n\n[hint]").unwrap()).unwrap();
    assert_eq!((&changed["exit_code"], changed.as_object().unwrap().len()), (&json!(2), 3));
    assert_eq!(hermes.home.run(&["read", &doc_id(&text(&changed["output"])), "--all"]).ok(), output);

    hermes.say("main", &[("call", "make", "terminal"), ("tool", &result, "terminal")]);
    assert_eq!(hermes.imported("main")[1], format!("tool_result: {output}"));
}

#[test]
fn a_preview_is_no_larger_than_what_hermes_would_leave() {
    let hermes = Hermes::new();
    let answer =
        tool_done(&hermes, "mcp__db__dump", json!({}), &json!({"result": lines("row", 1000)}).to_string());
    assert!(text(&answer["result"]).chars().count() < 1900, "{answer}");
}

#[test]
fn ranged_reads_skills_and_unknown_shapes_stay_whole() {
    let hermes = Hermes::new();
    let content = json!({"content": lines("text", 400)}).to_string();
    for (tool, arguments, result) in [
        ("read_file", json!({"path": "a.txt", "offset": 5}), &content),
        ("skill_view", json!({"name": "x"}), &content),
        ("terminal", json!({"command": "make"}), &lines("bare", 400)),
    ] {
        assert_eq!(tool_done(&hermes, tool, arguments, result), Value::Null, "{tool}");
    }
}

#[test]
fn a_takeover_cuts_at_the_right_one_of_equal_messages() {
    let hermes = Hermes::new();
    hermes.home.set("takeover.enabled", "true");
    hermes.home.set("takeover.keep", "1000");
    let (old, new) = (lines("old", 300), lines("new", 150));
    let history = [user("Go on."), reply(&old), user("Go on."), reply(&new)];
    hermes.say("main", &history);
    let messages: Vec<_> = [("system", "Prompt.", "")]
        .iter()
        .chain(&history)
        .chain(&[user("Go on.")])
        .map(|(role, content, _)| json!({"role": role, "content": content}))
        .collect();
    // Hermes counts -1 tokens after a compaction, and the first release's plugin passes that on.
    let request = json!({"messages": messages, "context_tokens": -1, "window_tokens": 200_000});
    let answer = hermes.hook("takeover", request);
    let keep_from = answer["keep_from"].as_u64().unwrap_or_else(|| panic!("{answer}")) as usize;
    assert!(keep_from == 4 && answer.to_string().contains("records before 5"), "{answer}");
    let context: Vec<_> = answer["head"].as_array().unwrap().iter().chain(&messages[keep_from..]).collect();
    assert!(context[0] == &messages[0] && text(&context[1]["content"]).starts_with("[summa] Compacted"));
    assert!(context.windows(2).all(|pair| pair[0]["role"] != pair[1]["role"]));
}

#[cfg(unix)]
#[test]
fn a_pipe_in_the_databases_place_holds_up_no_hook() {
    let home = crate::harness::Home::new();
    let pipe = home.root.join("state.db");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let event = json!({"event": "turn_end", "session": "main", "cwd": home.project, "transcript": pipe});
    home.feed(&["hook", "hermes"], event.to_string());
    let errors = std::fs::read_to_string(home.data.join("errors.log")).unwrap();
    assert!(errors.contains("state.db") && !errors.contains("did not finish"), "{errors}");
}
