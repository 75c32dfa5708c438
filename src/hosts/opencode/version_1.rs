//! OpenCode 1's messages, in the shape of version 2's.

use serde_json::{Value, json};

/// Converts a message and its parts. It gets the id, time and text that version 2's copy has, so that a fork of that
/// copy is recognised. `message` must be an object.
pub fn message(id: &str, mut message: Value, parts: Vec<Value>) -> Option<Value> {
    let texts = |is_wanted: fn(&Value) -> bool| {
        let wanted =
            parts.iter().filter(|part| part["type"] == "text" && part["ignored"] != true && is_wanted(part));
        wanted.filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n\n")
    };
    (message["type"], message["id"]) = (message["role"].clone(), json!(id));
    // The conversion would drop a renamed field, so such a part is also kept as it is.
    let unread: Vec<_> = parts.iter().filter(|part| lacks_a_field(part)).cloned().collect();
    if !unread.is_empty() {
        message["unread_parts"] = unread.into();
    }
    match message["role"].as_str() {
        // This is only the request for a summary. The reply that holds the summary becomes the compaction.
        Some("user") if parts.iter().any(|part| part["type"] == "compaction") => return None,
        Some("user") => {
            let (typed, added) =
                (texts(|part| part["synthetic"] != true), texts(|part| part["synthetic"] == true));
            if parts.iter().any(|part| part["type"] == "file" && part["mime"] != "text/plain") {
                message["attached"] = attached_paths(&added).collect();
            }
            if typed.is_empty() && !added.is_empty() {
                (message["type"], message["text"]) = (json!("synthetic"), json!(added));
            } else {
                (message["text"], message["added"]) = (json!(typed), json!(added));
            }
            // An attached text file is in `added` already. Its URL may repeat it as base64, which redaction cannot read.
            let others =
                parts.into_iter().filter(|part| part["type"] != "text" && part["mime"] != "text/plain");
            message["other_parts"] = others.collect();
        }
        Some("assistant") if message["summary"] == true => {
            let status = match (&message["time"]["completed"], &message["error"]) {
                (Value::Null, _) => "running",
                (_, Value::Null) => "completed",
                _ => "failed",
            };
            (message["type"], message["id"]) =
                (json!("compaction"), json!(message["parentID"].as_str().unwrap_or(id)));
            (message["status"], message["summary"]) = (json!(status), json!(texts(|_| true)));
            // A row's key includes its `tokens`, which version 2's copy lacks.
            message["summary_tokens"] = message["tokens"].take();
        }
        Some("assistant") => {
            message["model"] = json!({"id": message["modelID"], "providerID": message["providerID"]});
            message["content"] = parts.into_iter().filter_map(block).collect();
            if let Some(reason) = message.pointer("/error/data/message").or(message.pointer("/error/name")) {
                message["error"] = json!({"message": reason});
            }
        }
        _ => message["other_parts"] = parts.into(),
    }
    Some(message)
}

fn lacks_a_field(part: &Value) -> bool {
    let state = &part["state"];
    match part["type"].as_str() {
        Some("text") => !part["text"].is_string(),
        Some("tool") => {
            let outcome = match state["status"].as_str() {
                Some("completed") => &state["output"],
                Some("error") => &state["error"],
                _ => &state["status"],
            };
            [&part["callID"], &part["tool"], &state["input"], outcome].into_iter().any(Value::is_null)
        }
        Some(_) => false,
        // An attached text file may be in base64, which redaction cannot read.
        None => part["mime"] != "text/plain",
    }
}

/// The files that version 1 read for a prompt, by the text that it added to it.
pub fn attached_paths(added: &str) -> impl Iterator<Item = String> {
    added.lines().filter_map(|line| {
        let input = line.strip_prefix("Called the Read tool with the following input: ")?;
        serde_json::from_str::<Value>(input).ok()?["filePath"].as_str().map(str::to_owned)
    })
}

/// A prompt's text without the paragraphs that version 2's copy has in place of attachments.
pub fn without_migration_notes(text: &str) -> String {
    let is_note = |paragraph: &&str| paragraph.starts_with("[Attachment unavailable after migration: ");
    text.split("\n\n").filter(|paragraph| !is_note(paragraph)).collect::<Vec<_>>().join("\n\n")
}

fn block(part: Value) -> Option<Value> {
    match part["type"].as_str() {
        Some("step-start" | "step-finish" | "snapshot" | "patch" | "retry") => None,
        Some("tool") => {
            let old = &part["state"];
            let mut state =
                json!({"status": old["status"], "input": old["input"], "metadata": old["metadata"]});
            // A command's metadata holds what it has printed so far. If it never finished, that is the only copy.
            let printed = state["metadata"].as_object_mut().and_then(|fields| fields.shift_remove("output"));
            let output = if old["status"] == "completed" { Some(old["output"].clone()) } else { printed };
            if let Some(text) = output {
                state["content"] = json!([{"type": "text", "text": text}]);
            }
            if old["status"] == "error" {
                state["error"] = json!({"message": old["error"]});
            }
            let time = json!({"completed": old["time"]["end"]});
            Some(
                json!({"type": "tool", "id": part["callID"], "name": part["tool"], "state": state, "time": time}),
            )
        }
        _ => Some(part),
    }
}
