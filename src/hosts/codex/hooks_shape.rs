//! The shape that the tested Codex demands of `hooks.json`. One wrong value makes it drop every hook in the file.

use serde::Deserialize;
use serde_json::Value;

/// Codex ignores what stands under other names.
const EVENTS: [&str; 11] = [
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PermissionRequest",
    "PreCompact",
    "PostCompact",
    "SubagentStart",
    "SubagentStop",
    "Stop",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[expect(dead_code, reason = "only its type is checked")]
    description: Option<String>,
    #[serde(default)]
    hooks: serde_json::Map<String, Value>,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "only the types are checked")]
struct Group {
    matcher: Option<String>,
    #[serde(default)]
    hooks: Vec<Handler>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[expect(dead_code, reason = "only the types are checked")]
enum Handler {
    Command { command: String, timeout: Option<u64>, r#async: Option<bool>, status_message: Option<String> },
    McpTool {},
    Prompt {},
    Agent {},
}

pub fn fault(file: &Value) -> Option<String> {
    let hooks = match File::deserialize(file) {
        Ok(file) => file.hooks,
        Err(error) => return Some(error.to_string()),
    };
    EVENTS.iter().find_map(|event| {
        Some(format!("under `{event}`, {}", Vec::<Group>::deserialize(hooks.get(*event)?).err()?))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::fault;

    #[test]
    fn only_what_codex_rejects_is_a_fault() {
        let under = |event: &str, handler| fault(&json!({"hooks": {event: [{"hooks": [handler]}]}}));
        assert_eq!(under("Stop", json!({"type": "command", "command": "x", "extra": 1})), None);
        assert_eq!(under("Stop", json!({"type": "prompt", "prompt": "x"})), None);
        assert_eq!(under("Notification", json!({"type": "http"})), None);
        assert!(under("Stop", json!({"type": "http"})).unwrap().contains("`http`"));
        assert!(under("Stop", json!({"command": "x"})).unwrap().contains("`type`"));
        assert!(under("Stop", json!({"type": "command", "command": "x", "timeout": 1.5})).is_some());
    }
}
