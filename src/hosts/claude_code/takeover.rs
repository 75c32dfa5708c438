//! Reads the mod's report of a compaction that is about to happen.

use serde_json::Value;

use super::{items, text, version};
use crate::hosts::hook::{ContextMessage, TakeoverRequest};
use crate::hosts::json::string;
use crate::text::tokens;

/// Earlier versions bring the replaced messages back on `--resume`.
const FIRST_VERSION: [u32; 3] = [2, 1, 347];

pub fn request(input: &Value) -> TakeoverRequest {
    let mut after_user = true;
    let messages = items(&input["messages"]).iter().map(|message| {
        let (calls, results) = (items(&message["toolUses"]), items(&message["toolResults"]));
        let ids = |list: &[Value]| list.iter().filter_map(|item| string(&item["tool_use_id"])).collect();
        let from_user = message["role"] == "user";
        // One response takes a row for each of its blocks, and must stay in one piece.
        let may_start = if from_user { results.is_empty() } else { after_user };
        after_user = from_user;
        let tokens = tokens::estimate(text(&message["text"]))
            + calls.iter().map(|call| tokens::estimate(&call["input"].to_string())).sum::<u64>()
            + results.iter().map(|result| tokens::estimate(text(&result["text"]))).sum::<u64>();
        ContextMessage {
            id: string(&message["handle"]),
            tokens,
            may_start,
            calls: ids(calls),
            results: ids(results),
        }
    });
    TakeoverRequest {
        messages: messages.collect(),
        host_is_compacting: true,
        instructions: string(&input["instructions"]),
        context_tokens: input["context"]["tokens"].as_u64(),
        window_tokens: input["context"]["window"].as_u64(),
        obstacle: (version(&input["version"]) < Some(FIRST_VERSION)).then(|| {
            let [major, minor, patch] = FIRST_VERSION;
            format!("Claude Code before {major}.{minor}.{patch} undoes a takeover on resuming; run `claude update`")
        }),
    }
}
