//! Replies in the shapes that the plugin hands to dsh.

use serde_json::{Value, json};

use super::{blocks, hook};
use crate::harness::{Home, doc_id, lines, text};

fn tool_done(home: &Home, tool: &str, arguments: Value, content: Value, value: Value) -> Value {
    let fields =
        json!({"tool": tool, "call_id": tool, "arguments": arguments, "content": content, "value": value});
    hook(home, "tool_done", fields)["content"].clone()
}

#[test]
fn a_cut_stream_is_stored_whole_with_what_follows_it() {
    let home = Home::new();
    let whole = lines("built", 2000);
    let (spill, end) = (home.write("spill.log", &whole), &whole[36_000..]);
    let shown = format!(
        "{end}\n[output truncated; full output: {}]\n[stderr]\nboom\n[exit code: 2]",
        spill.display()
    );
    let value = json!({"exitCode": 2, "stdout": {"text": end, "truncated": true, "spillPath": spill}});
    let content = tool_done(&home, "bash", json!({"command": "make"}), blocks(&shown), value);
    let stored = home.run(&["read", &doc_id(&text(&content[0]["text"])), "--all"]).ok();
    assert_eq!(stored, format!("{whole}[stderr]\nboom\n[exit code: 2]"));
    assert!(home.json(&["stats"])["saved_chars"].as_u64().unwrap() < 50_000);
}

#[test]
fn a_read_keeps_its_frame_and_true_line_numbers() {
    let home = Home::new();
    let numbered: Vec<_> = (1..=900).map(|line| format!("{line}: this is line {line}.")).collect();
    let (opening, closing) =
        ("<path>a.txt</path>\n<type>file</type>\n<content>\n", "\n\n(End of file)\n</content>");
    let shown = blocks(&format!("{opening}{}{closing}", numbered.join("\n")));
    let preview =
        text(&tool_done(&home, "read", json!({"file_path": "a.txt"}), shown, Value::Null)[0]["text"]);
    assert!(preview.starts_with(&format!("{opening}1: this")) && preview.ends_with(closing), "{preview}");
    let first_omitted =
        numbered.iter().position(|line| !preview.contains(&format!("\n{line}\n"))).unwrap() + 1;
    assert!(preview.contains(&format!("offset={first_omitted}")), "{preview}");
    assert!(hook(&home, "before_write", json!({"path": "a.txt"}))["refusal"].is_string());
}

#[test]
fn images_stay_unless_stripped() {
    let home = Home::new();
    let image = json!({"type": "image", "attachment": {"attachmentId": "sha256:0"}});
    let content = json!([{"type": "text", "text": lines("row", 400)}, image]);
    assert_eq!(tool_done(&home, "mcp__db__plot", json!({}), content.clone(), Value::Null)[1], image);
    home.set("strip_images", "true");
    assert_eq!(tool_done(&home, "mcp__db__plot", json!({}), content, Value::Null)[1]["type"], "text");
}
