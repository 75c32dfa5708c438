//! summa's entries in `hooks.json`.
//!
//! Codex runs a hook only while its entry and its place are those that the user approved. So the entries are
//! the same in every version of summa, and go after the user's own.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

use crate::hosts::connection::{Problem, Setup, read_settings};
use crate::platform::Shell;

/// Each event, and the seconds that its hook may take. Codex allows three at a session's end.
pub const EVENTS: [(&str, u32); 6] = [
    ("SessionStart", 6),
    ("UserPromptSubmit", 6),
    ("PostToolUse", 6),
    ("Stop", 6),
    ("SubagentStop", 6),
    ("SessionEnd", 3),
];
const ARGUMENTS: &str = " hook codex";

/// Where a hook stands, which is what its approval is filed under.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    pub event: String,
    pub group: usize,
    pub handler: usize,
}

pub struct Hook {
    pub slot: Slot,
    pub entry: Value,
    node: CstNode,
    group: CstObject,
}

impl Hook {
    pub fn is_summas(&self) -> bool {
        let program = self.entry["command"].as_str().and_then(|command| command.split_once(ARGUMENTS));
        program.is_some_and(|(program, _)| {
            let name = program.trim_end_matches(['\'', '"']).rsplit(['/', '\\', ' ']).next();
            matches!(name, Some("summa" | "summa.exe"))
        })
    }
}

pub struct HooksFile {
    pub path: PathBuf,
    pub before: Option<String>,
    root: CstRootNode,
}

impl HooksFile {
    pub fn read(home: &Path) -> Result<Self> {
        let path = home.join("hooks.json");
        let before = read_settings(&path)?;
        let untouched = |fault: &str| {
            format!("{} {fault}, so it is left as it is; correct it and try again", path.display())
        };
        let text = before.as_deref().unwrap_or("{}\n").trim_start_matches('\u{feff}');
        let root =
            CstRootNode::parse(text, &Default::default()).with_context(|| untouched("is not valid JSON"))?;
        let value = root.to_serde_value().unwrap_or(json!({}));
        let lists_events =
            |hooks: &Value| hooks.as_object().is_some_and(|events| events.values().all(Value::is_array));
        ensure!(
            value.is_object() && value.get("hooks").is_none_or(lists_events),
            untouched("is not a list of hooks by event")
        );
        Ok(Self { path, before, root })
    }

    /// Codex reads strict JSON. summa reads more, so that it can still take its hooks out of such a file.
    pub fn rejection(&self) -> Option<Problem> {
        let error = serde_json::from_str::<Value>(self.before.as_ref()?).err()?;
        Some(Problem {
            what: format!("Codex rejects {} and runs none of its hooks ({error})", self.path.display()),
            fix: "make it plain JSON, with no byte order mark, comments or trailing commas".into(),
        })
    }

    /// A later Codex may take more than the tested one, so this does not keep summa from adding its hooks.
    pub fn misshapen(&self) -> Option<Problem> {
        let fault = super::hooks_shape::fault(&serde_json::from_str(self.before.as_ref()?).ok()?)?;
        Some(Problem {
            what: format!("Codex rejects {} and runs none of its hooks ({fault})", self.path.display()),
            fix: "correct or remove that entry".into(),
        })
    }

    pub fn text(&self) -> String {
        let has_mark = self.before.as_ref().is_some_and(|text| text.starts_with('\u{feff}'));
        format!("{}{}", if has_mark { "\u{feff}" } else { "" }, self.root)
    }

    fn events(&self) -> Option<CstObject> {
        self.root.object_value()?.object_value("hooks")
    }

    pub fn hooks(&self) -> Vec<Hook> {
        let mut hooks = Vec::new();
        let Some(events) = self.events() else { return hooks };
        let list = |object: &CstObject, name: &str| {
            object.array_value(name).map(|list| list.elements()).unwrap_or_default()
        };
        for event in events.properties().iter().filter_map(|event| event.decoded_name()) {
            for (group_index, group) in list(&events, &event).iter().enumerate() {
                let Some(group) = group.as_object() else { continue };
                for (handler, node) in list(&group, "hooks").into_iter().enumerate() {
                    let slot = Slot { event: event.clone(), group: group_index, handler };
                    hooks.push(Hook {
                        slot,
                        entry: node.to_serde_value().unwrap_or_default(),
                        node,
                        group: group.clone(),
                    });
                }
            }
        }
        hooks
    }

    /// Returns the slots whose entries are new, and so need approval.
    pub fn add_summa(&self, setup: &Setup) -> Vec<Slot> {
        let (present, mut written) = (self.hooks(), Vec::new());
        for (event, seconds) in EVENTS {
            let entry = entry(setup, event, seconds);
            match present.iter().find(|hook| hook.slot.event == event && hook.is_summas()) {
                Some(hook) if hook.entry == entry => {}
                Some(hook) => {
                    hook.node.as_object().and_then(|old| old.replace_with(input_value(&entry)));
                    written.push(hook.slot.clone());
                }
                None => {
                    let groups = self
                        .root
                        .object_value_or_set()
                        .object_value_or_set("hooks")
                        .array_value_or_set(event);
                    written.push(Slot { event: event.into(), group: groups.elements().len(), handler: 0 });
                    groups.append(input_value(&json!({"hooks": [entry]})));
                }
            }
        }
        written
    }

    /// Also removes the groups and events that this leaves empty.
    pub fn remove_summa(&self) {
        for hook in self.hooks().into_iter().filter(Hook::is_summas) {
            hook.node.remove();
            if hook.group.array_value("hooks").is_some_and(|rest| rest.elements().is_empty()) {
                hook.group.remove();
            }
            let emptied = |events: &CstObject| {
                events.array_value(&hook.slot.event).is_some_and(|rest| rest.elements().is_empty())
            };
            if let Some(event) = self.events().filter(emptied).and_then(|events| events.get(&hook.slot.event))
            {
                event.remove();
            }
        }
    }

    pub fn holds_nothing(&self) -> bool {
        self.text().split_whitespace().collect::<String>() == r#"{"hooks":{}}"#
    }
}

fn entry(setup: &Setup, event: &str, seconds: u32) -> Value {
    let shell = Shell::USUAL;
    let mut command = shell.program(&setup.program) + ARGUMENTS;
    if let Some(folder) = &setup.custom_data_folder {
        command = shell.with_variable("SUMMA_DIR", folder, &command);
    }
    if shell == Shell::Posix {
        // To Codex, status 2 means "block this prompt or result", and a shell exits so on a damaged binary.
        command.push_str(" || true");
    }
    let mut entry = json!({"type": "command", "command": command, "timeout": seconds});
    if event == "SessionStart" {
        // summa bounds the restored state itself. Codex's own cut counts bytes, and would halve Chinese text.
        entry["additionalContextLimit"] = json!(0);
    }
    entry
}

fn input_value(value: &Value) -> CstInputValue {
    match value {
        Value::Array(items) => CstInputValue::Array(items.iter().map(input_value).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(name, value)| (name.clone(), input_value(value))).collect(),
        ),
        Value::String(text) => text.as_str().into(),
        number => CstInputValue::Number(number.to_string()),
    }
}
