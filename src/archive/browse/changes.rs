//! What a tool call changed in a file, as the lines of a diff.

use serde_json::Value;

use crate::model::{Action, DocId, ToolCall};
use crate::projections::Snapshot;
use crate::text::diff;

/// The argument names under which editing tools pass the old text and the new text.
const REPLACEMENTS: [(&str, &str); 4] = [
    ("old_string", "new_string"),
    ("oldString", "newString"),
    ("oldText", "newText"),
    ("old_str", "new_str"),
];

pub fn diff(snapshot: &Snapshot, row: DocId, call: &ToolCall) -> Option<String> {
    let arguments = call.text.strip_prefix(&call.name)?.trim_start();
    if !matches!(call.action, Action::Change { .. }) {
        return None;
    } else if ["*** Begin Patch", "\n@@ "].iter().any(|sign| arguments.contains(sign))
        && !names_replacement(arguments)
    {
        return Some(arguments.to_owned());
    }
    // The call's text does not tell where one argument ends, so they are taken from the row.
    let payload = snapshot.log.get(row).ok()??.payload;
    let mut pairs = Vec::new();
    collect(&serde_json::from_slice(&payload).ok()?, &mut pairs);
    // A row may hold several calls.
    let is_own = |text: &str| call.text.contains(text) || call.text.contains(&Value::from(text).to_string());
    let diffs =
        pairs.iter().filter(|(old, new)| is_own(old) && is_own(new)).map(|(old, new)| lines(old, new));
    Some(diffs.collect::<Vec<_>>().join("@@\n")).filter(|diff| !diff.is_empty())
}

fn names_replacement(text: &str) -> bool {
    REPLACEMENTS.iter().any(|(old, _)| text.contains(old))
}

fn collect(value: &Value, pairs: &mut Vec<(String, String)>) {
    let text = |name: &str| value.get(name)?.as_str().map(str::to_owned);
    if let Some(pair) = REPLACEMENTS.iter().find_map(|(old, new)| text(old).zip(text(new))) {
        return pairs.extend((!pairs.contains(&pair)).then_some(pair));
    }
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect(item, pairs)),
        Value::Object(fields) => fields.values().for_each(|field| collect(field, pairs)),
        // Some hosts keep a call's arguments as JSON inside a string.
        Value::String(inner) if names_replacement(inner) => {
            collect(&serde_json::from_str(inner).unwrap_or_default(), pairs)
        }
        _ => {}
    }
}

fn lines(old: &str, new: &str) -> String {
    let is_unseen = old != new && old.lines().eq(new.lines());
    let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
    let changes = diff::lines(&old, &new).into_iter().flat_map(|step| step.iter_changes(&old, &new));
    let lines = changes.map(|change| format!("{}{}\n", change.tag(), change.value()));
    lines.chain(is_unseen.then(|| "\\ Only the line ends changed\n".to_owned())).collect()
}
