//! Cases in which a packet could easily say more, or less, than the records show.

use serde_json::json;

use super::state::{each, edit, run, state};
use crate::harness::{Chat, Home};

pub fn packet(home: &Home, chat: &Chat) -> String {
    chat.stop();
    home.run(&["continue", &chat.session]).ok()
}

#[track_caller]
pub fn assert_says(packet: &str, part: &str) {
    assert!(packet.contains(part), "{part} is not in {packet}");
}

#[test]
fn a_command_that_asks_for_work_is_the_latest_request() {
    let home = Home::new();
    let chat = home.chat("s");
    let command = |name: &str| {
        chat.user(&format!("<command-message></command-message><command-name>{name}</command-name>"))
    };
    chat.user("Fix the cart.");
    chat.assistant("Fixed.");
    command("/tidy");
    chat.row(json!({"type": "user", "isMeta": true, "message": {"role": "user", "content": "Tidy the changed code."}}));
    chat.user("/exit");
    let asked = packet(&home, &chat);
    assert_says(&asked, "the latest request:\n/tidy\n");
    assert_says(&asked, "has no answer yet");

    command("/audit");
    chat.call("Grep", &json!({"pattern": "unsafe"}));
    assert_says(&packet(&home, &chat), "the latest request:\n/audit\n");
}

#[test]
fn an_inline_subagents_tasks_and_runs_are_not_the_conversations() {
    let home = Home::new();
    let chat = home.chat("s");
    let todos = |subject: &str| json!({"todos": [{"content": subject, "status": "pending"}]});
    chat.user("Build the shop.");
    chat.result(&chat.call("TodoWrite", &todos("Build the cart")), "ok", false);
    for (tool, input, failed) in [
        ("TodoWrite", todos("Make a folder"), false),
        ("Bash", json!({"command": "cargo test"}), true),
        ("Edit", json!({"file_path": home.project.join("cart.rs")}), false),
    ] {
        let call = json!({"type": "tool_use", "id": tool, "name": tool, "input": input});
        let result =
            json!({"type": "tool_result", "tool_use_id": tool, "content": "text", "is_error": failed});
        for (role, block) in [("assistant", call), ("user", result)] {
            chat.row(
                json!({"type": role, "isSidechain": true, "message": {"role": role, "content": [block]}}),
            );
        }
    }
    let state = state(&home, &chat);
    assert_eq!(each(&state["tasks"], "subject"), ["Build the cart"]);
    assert_eq!(state["failing"], json!([]));
    assert_eq!(each(&state["files"], "path"), ["cart.rs"]);
}

#[test]
fn only_calls_without_a_result_are_said_to_have_none() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Build the shop.");
    run(&chat, "mkdir cart", "", false);
    assert_says(&packet(&home, &chat), "(the conversation was cut off in mid-turn)");

    chat.call("Task", &json!({"prompt": "Build the cart."}));
    chat.result(&chat.call("Task", &json!({"prompt": "Build the till."})), "Built.", false);
    assert_says(&packet(&home, &chat), "with no result for 1 call: record 4)");
}

#[test]
fn a_quiet_commit_counts_if_the_log_shows_it() {
    let home = Home::new();
    let chat = home.chat("s");
    let commit =
        |subject: &str| format!("git add cart && git commit -q -F - <<'END'\n{subject}\n\nWhy.\nEND\n");
    chat.user("Commit the cart.");
    edit(&home, &chat, "till.rs");
    let both = format!("{}{}git log --oneline -3", commit("Add a cart"), commit("Test the cart"));
    run(&chat, &both, "2222222 Test the cart\n1111111 Add a cart\n0000000 Start", false);
    run(&chat, &(commit("Fail a hook") + "git log --oneline -1"), "2222222 Test the cart", false);
    assert_eq!(each(&state(&home, &chat)["commits"], "hash"), ["2222222", "1111111"]);
    assert_says(&packet(&home, &chat), "commit, which may not hold them all: till.rs");
}

#[test]
fn a_line_that_exits_with_an_error_has_failed_unless_it_only_looked() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Deploy.");
    run(&chat, "echo 'no licence' >&2; exit 2", "Exit code 2\nno licence", true);
    run(&chat, "./deploy.sh; code=$?; echo over; exit $code", "Exit code 1\nerror: no route\nover", true);
    run(&chat, "grep -q cart notes || exit 1", "Exit code 1", true);
    let state = state(&home, &chat);
    assert_eq!(each(&state["failing"], "command"), ["./deploy.sh", "echo \"no licence\" && exit 2"]);
    assert_eq!(state["failing"][1]["reason"], "no licence");
}

#[test]
fn a_failure_that_another_command_answered_for_is_not_said_to_have_passed() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Lint it.");
    run(&chat, "eslint src", "Exit code 1\n1 error", true);
    run(&chat, "npm run lint", "", false);
    assert_says(&packet(&home, &chat), "`eslint src` (record 3, and `npm run lint` passed later)");
}

#[test]
fn the_time_of_an_import_is_not_given_as_the_last_activity() {
    let home = Home::new();
    let file = home.write("chat.jsonl", "{\"role\":\"user\",\"content\":\"Fix the cart.\"}\n");
    home.run(&["import", file.to_str().unwrap(), "--project", "."]).ok();
    assert_says(&home.run(&["continue"]).ok(), ", stored 2");

    let chat = home.chat("s");
    chat.user("Fix the till.");
    assert_says(&packet(&home, &chat), ", last active 2026-01-0");
}

#[test]
fn what_the_host_says_of_a_hook_is_not_the_users() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Fix the cart.");
    chat.user("Operation stopped by hook: another session is active");
    let packet = packet(&home, &chat);
    assert_says(&packet, "the latest request, which a hook stopped:\nFix the cart.\n");
    assert_says(&packet, "notice from the host, record 2:\nOperation stopped");
}

#[test]
fn a_report_that_came_after_the_agents_words_is_shown() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Review the cart.");
    chat.assistant("I am waiting for the reviewer.");
    chat.user("<task-notification>\n<result>The total is rounded twice.</result>\n</task-notification>");
    let packet = packet(&home, &chat);
    assert_says(&packet, "ends with a notice that the agent has not answered");
    assert_says(&packet, "The total is rounded twice.");
}

#[test]
fn the_results_of_calls_made_together_name_their_calls() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Look around.");
    let calls = ["a", "b"].map(|pattern| chat.call("Grep", &json!({ "pattern": pattern })));
    chat.result(&calls[0], "found", false);
    assert_says(&packet(&home, &chat), "tool result, record 4, of the call at record 2:\nfound");
}

#[test]
fn a_ticket_without_an_address_is_listed_until_its_address_is_known() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Please fix SHOP-12, as in PR #56.");
    run(&chat, "gh issue view 7", "title:\tSlow cart", false);
    assert_eq!(each(&state(&home, &chat)["tickets"], "name"), ["issue #7", "pull request #56", "SHOP-12"]);
    run(&chat, "gh pr view --json url", "{\"url\":\"https://forge.example/shop/pull/56\"}", false);
    assert_eq!(each(&state(&home, &chat)["tickets"], "name"), ["issue #7", "SHOP-12"]);
    assert_says(&packet(&home, &chat), "pull/56 (named at record 5)\n  issue #7 (named at record 3)");
}

#[test]
fn import_and_stats_count_records_alike() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Fix the cart.");
    chat.row(json!({"type": "file-history-snapshot", "messageId": "m", "snapshot": {}}));
    assert_says(&home.run(&["import", chat.path.to_str().unwrap()]).ok(), "2 records");
    assert_says(&home.run(&["stats"]).ok(), "2 records (1 message)");
}

#[test]
fn the_hosts_advice_after_the_reason_for_a_refusal_is_not_the_users() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Commit.");
    let call = chat.call("Bash", &json!({"command": "git log"}));
    let content = "The user doesn't want to proceed with this tool use. To go on, the user said:\n\
                   Try again.\n\nNote: The user's next message may contain a correction.";
    let result = json!({"type": "tool_result", "tool_use_id": call, "is_error": true, "content": content});
    chat.row(json!({"type": "user", "version": "2.1.114", "message": {"role": "user", "content": [result]}}));
    assert_says(&packet(&home, &chat), "the latest request:\nTry again.\n\n[summa] STATE");
}

#[test]
fn a_reply_that_leads_up_to_a_call_is_not_taken_for_the_turns_end() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Fix the cart.");
    chat.assistant("Now I update the total:");
    assert_says(&packet(&home, &chat), "ends with the agent announcing something that is not recorded");
    chat.assistant("The total is right.");
    assert_says(&packet(&home, &chat), "ends with the agent's words");
}

#[test]
fn a_result_belongs_to_the_call_before_it_though_a_later_one_has_the_same_id() {
    let home = Home::new();
    let chat = home.chat("s");
    let call = |id: &str| {
        let call = json!({"type": "tool_use", "id": id, "name": "Grep", "input": {"pattern": "cart"}});
        chat.row(json!({"type": "assistant", "message": {"role": "assistant", "content": [call]}}));
    };
    chat.user("Look around.");
    ["a", "b"].into_iter().for_each(call);
    ["a", "b"].into_iter().for_each(|id| drop(chat.result(id, "found", false)));
    call("a");
    let packet = packet(&home, &chat);
    assert_says(&packet, "tool result, record 4, of the call at record 2:");
    assert_says(&packet, "the last call has no result");
}

#[test]
fn a_refused_edit_stays_when_another_edit_of_the_file_runs() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Fix the cart.");
    let call = chat.call("Edit", &json!({"file_path": home.project.join("cart.rs")}));
    chat.result(&call, "The user doesn't want to proceed with this tool use.", true);
    edit(&home, &chat, "cart.rs");
    assert_says(&packet(&home, &chat), "(record 3, by the user; another edit of it ran at record 5)");
}

#[test]
fn tasks_from_before_the_latest_request_are_marked_and_a_subagent_has_none() {
    let home = Home::new();
    let todos = json!({"todos": [{"content": "Build the cart", "status": "pending"}]});
    let chat = home.chat("s");
    chat.user("Build the shop.");
    chat.result(&chat.call("TodoWrite", &todos), "ok", false);
    chat.user("Review the till.");
    assert_says(&packet(&home, &chat), "Tasks, as of record 3, before the latest request: [pending] Build");

    let rows = std::fs::read_to_string(&chat.path).unwrap().replace("\"s-", "\"fork-");
    let rows = rows.replace("\"isSidechain\":false", "\"isSidechain\":true,\"agentId\":\"a1\"");
    home.run(&["import", home.write("agent-a1.jsonl", rows).to_str().unwrap()]).ok();
    let listed = home.json(&["list", "--subagents"]);
    let mut codes = each(&listed["conversations"], "code").into_iter();
    let forked = codes.find_map(|code| {
        Some(home.run(&["continue", &code]).ok()).filter(|text| text.contains("subagent's"))
    });
    assert!(!forked.unwrap().contains("[pending]"));
}

#[test]
fn a_subagent_in_the_background_has_not_finished() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Review the cart.");
    let call = chat.call("Agent", &json!({"prompt": "Review cart.rs", "run_in_background": true}));
    chat.result(&call, "Async agent launched successfully.", false);
    assert_says(&packet(&home, &chat), "tool result, not finished, record 3");
}
