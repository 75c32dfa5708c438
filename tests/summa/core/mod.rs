//! The main job, end to end.

mod capture;
mod circles;
mod compaction;
mod endpoint;
mod endpoints;
mod estimate;
mod exclusion;
mod failing_open;
mod handoff;
mod import;
mod manual;
mod mcp;
mod settings;
mod shortening;
mod tools;
mod writers;

use serde_json::json;

use crate::harness::{Chat, Home, lines};

/// A home whose leaves fill with one turn of [`work`].
fn home_with_small_leaves() -> Home {
    let home = Home::new();
    home.set("summary.leaf_chars", "1000");
    home
}

/// Writes whole turns of about 1,300 characters, with no hook.
fn work(chat: &Chat, turns: std::ops::Range<usize>) {
    for turn in turns {
        chat.user(&format!("Request number {turn}."));
        let call = chat.call("Bash", &json!({"command": format!("make step{turn}")}));
        chat.result(&call, &lines(&format!("step{turn}"), 10), false);
        chat.assistant(&format!("Step {turn} is done.\n{}", lines("reply", 14)));
    }
}

fn batch_ids(text: &str) -> Vec<String> {
    text.split("batch_id=").skip(1).map(|rest| rest.split_whitespace().next().unwrap().to_owned()).collect()
}

/// Writes every summary that is due, as the agent would.
fn summarise_as_agent(chat: &Chat) {
    loop {
        let batches = batch_ids(&chat.tool("lcm_summary_task", json!({})).ok());
        if batches.is_empty() {
            return;
        }
        for batch in batches {
            chat.tool(
                "lcm_summary_submit",
                json!({"batch_id": batch, "summary": format!("Summary of {batch}.")}),
            )
            .ok();
        }
    }
}

fn writers(home: &Home, conversation: &str) -> Vec<String> {
    let outline = home.json(&["outline", conversation]);
    outline["nodes"].as_array().unwrap().iter().map(|node| crate::harness::text(&node["writer"])).collect()
}

fn errors(home: &Home) -> String {
    std::fs::read_to_string(home.data.join("errors.log")).unwrap_or_default()
}

/// Waits for what a detached child does.
#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !holds() {
        assert!(start.elapsed().as_secs() < 120, "it did not happen");
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
}
