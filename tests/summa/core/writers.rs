use serde_json::{Value, json};

use super::endpoint::{Endpoint, anthropic, openai};
use super::{batch_ids, errors, eventually, home_with_small_leaves, summarise_as_agent, work, writers};
use crate::harness::{Chat, Home, lines, text};

fn reminder(chat: &Chat) -> String {
    let reply = chat.hook("UserPromptSubmit", json!({"prompt": "go"}));
    reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
}

fn home_where_the_agent_writes() -> Home {
    let home = home_with_small_leaves();
    home.set("summary.writer", "agent");
    home
}

fn imported(turns: usize) -> Home {
    let home = home_with_small_leaves();
    work(&home.chat("s"), 0..turns);
    home.json(&["import", "../.claude"]);
    home
}

#[test]
fn the_agent_writes_from_a_reminder_and_is_sent_no_text_that_it_has() {
    let home = home_where_the_agent_writes();
    let chat = home.chat("s");
    work(&chat, 0..1);
    assert_eq!(reminder(&chat), "");
    work(&chat, 1..5);
    assert_eq!(chat.stop(), Value::Null);
    assert_eq!(chat.bash("true", "quiet in mid-turn"), "quiet in mid-turn");
    let told = reminder(&chat);
    assert!(told.contains("from the user's \"Request number 1.\" through your \"Step 1 is done."), "{told}");
    assert!(!chat.tool("lcm_summary_task", json!({})).ok().contains("step1 00003"));
    assert!(home.tool("lcm_summary_task", json!({"conversation": "s"})).ok().contains("step1 00003"));

    for batch in batch_ids(&told) {
        chat.tool("lcm_summary_submit", json!({"batch_id": batch, "summary": "Built the pangolin target."}))
            .ok();
    }
    assert!(reminder(&chat).contains("merges your summaries"));
    summarise_as_agent(&chat);
    assert_eq!(writers(&home, "s"), ["agent", "agent", "digest"]);
    assert_eq!(reminder(&chat), "");
    assert!(chat.tool("lcm_find", json!({"query": "pangolin"})).ok().contains("Built the pangolin"));
    let top = text(&home.json(&["outline", "s"])["nodes"][0]["id"]);
    let spans: Vec<_> = home.json(&["outline", "s", "--node", &top])["nodes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|node| node["to"].clone())
        .collect();
    assert_eq!(spans, [4, 8, 12, 16]);
}

#[test]
fn by_default_nobody_is_asked_to_write_but_the_tools_answer() {
    let home = home_with_small_leaves();
    let chat = home.chat("s");
    work(&chat, 0..3);
    assert_eq!(reminder(&chat), "");
    assert_eq!(writers(&home, "s"), ["digest"; 3]);
    assert!(!home.run(&["tool", "--list"]).ok().contains("lcm_summary"));
    summarise_as_agent(&chat);
    assert_eq!(writers(&home, "s")[0], "agent");
}

#[test]
fn a_background_writer_gets_the_ends_of_a_result_and_all_that_was_said() {
    let home = home_with_small_leaves();
    let chat = home.chat("s");
    chat.user(&lines("asked", 60));
    let call = chat.call("Bash", &json!({"command": "make"}));
    chat.result(&call, &lines("built", 100), false);
    work(&chat, 0..2);
    home.json(&["import", "../.claude"]);
    let endpoint = Endpoint::start(&home, "openai", openai("Done.", "stop"));
    home.json(&["summarize", "--yes"]);
    let sent: String = endpoint.requests.lock().unwrap().iter().map(|(_, body)| body.to_string()).collect();
    assert!(["asked 00030", "built 00001", "built 00099"].iter().all(|line| sent.contains(line)), "{sent}");
    assert!(!sent.contains("built 00050"));
}

#[test]
fn a_span_that_lost_a_record_is_summarised_from_what_is_left() {
    let home = home_where_the_agent_writes();
    let chat = home.chat("s");
    chat.user("The code word is pelican.");
    work(&chat, 0..2);
    let before = batch_ids(&reminder(&chat)).remove(0);
    home.run(&["forget", "--containing", "pelican", "--yes"]).ok();
    assert!(
        chat.tool("lcm_summary_submit", json!({"batch_id": before, "summary": "pelican"}))
            .error()
            .contains("stale")
    );
    assert!(batch_ids(&reminder(&chat)).is_empty());
    let task = chat.tool("lcm_summary_task", json!({})).ok();
    assert!(task.contains("step0 00003") && !task.contains("pelican"), "{task}");
}

#[test]
fn an_ignored_reminder_is_not_repeated_for_ever() {
    let home = home_where_the_agent_writes();
    let chat = home.chat("s");
    work(&chat, 0..2);
    assert_eq!([(); 3].map(|()| reminder(&chat).is_empty()), [false, false, true]);
    work(&chat, 2..3);
    assert_eq!(batch_ids(&reminder(&chat)).len(), 2);
}

#[test]
fn a_bad_submission_stores_nothing() {
    let home = imported(2);
    let chat = home.chat("s");
    let batch = batch_ids(&chat.tool("lcm_summary_task", json!({})).ok()).remove(0);
    let submit = |batch: &str, summary: &str| {
        chat.tool("lcm_summary_submit", json!({"batch_id": batch, "summary": summary}))
    };
    assert!(submit(&batch, " \n").error().contains("empty"));
    assert!(submit(&batch, &lines("long", 40)).error().contains("not shorter"));
    assert!(submit("0-1-4-0000", "Fine.").error().contains("stale"));
    assert_eq!(writers(&home, "s"), ["digest", "digest"]);
    submit(&batch, "Fine.").ok();
    assert!(submit(&batch, "Again.").error().contains("already"));
}

#[test]
fn only_requests_made_for_summaries_alone_count_as_spent() {
    let home = Home::new();
    let chat = home.chat("s");
    let respond = |id: &str, tools: &[&str]| {
        let calls = tools
            .iter()
            .map(|tool| json!({"type": "tool_use", "id": format!("{id}{tool}"), "name": tool, "input": {}}));
        let usage = json!({"input_tokens": 50_000, "output_tokens": 0});
        chat.row(json!({"type": "assistant", "message": {"id": id, "content": calls.collect::<Vec<_>>(), "usage": usage}}));
        tools.iter().for_each(|tool| drop(chat.result(&format!("{id}{tool}"), "ok", false)));
    };
    respond("beside", &["mcp__summa__lcm_summary_submit", "Bash"]);
    respond("alone", &["mcp__summa__lcm_summary_submit"]);
    respond("next", &["Bash"]);
    chat.stop();
    let stats = home.json(&["stats"]);
    assert_eq!((&stats["summary_requests"], &stats["summary_tokens"]), (&json!(1), &json!(50_000)));
}

#[test]
fn the_api_writer_fills_a_tree_after_an_estimate() {
    for (kind, response, path) in [
        ("anthropic", anthropic("Done.", "end_turn"), "/v1/messages"),
        ("openai", openai("Done.", "stop"), "/v1/chat/completions"),
    ] {
        let home = imported(6);
        assert!(home.run(&["summarize", "--yes"]).error().contains("summary.writer"));
        let endpoint = Endpoint::start(&home, kind, response);
        assert_eq!(home.json(&["summarize", "--dry-run"])["pending"], 6);
        assert!(home.run(&["summarize"]).error().contains("--yes"));
        assert_eq!(endpoint.count(), 0);

        let done = home.json(&["summarize", "--yes"]);
        assert_eq!([&done["written"], &done["failed"], &done["pending"]], [6, 0, 0]);
        assert_eq!(writers(&home, "s"), ["api", "api", "digest"]);
        assert_eq!(home.json(&["stats"])["summary_tokens"], 6 * 730);
        let (head, body) = endpoint.requests.lock().unwrap()[0].clone();
        assert!(
            head.starts_with(&format!("post {path} "))
                && head.contains("authorization: bearer made-up-key\r"),
            "{head}"
        );
        assert!(body["model"] == "small" && body.to_string().contains("step0 00010"));
    }
}

#[test]
fn a_bad_answer_leaves_the_span_due_with_the_reason() {
    let home = imported(2);
    let endpoint = Endpoint::start(&home, "anthropic", anthropic("", "end_turn"));
    let error = |message: &str| json!({"error": {"message": message}});
    let cases = [
        (anthropic("", "end_turn"), "empty", 1),
        (anthropic("It began", "max_tokens"), "cut off", 1),
        (anthropic("No.", "refusal"), "refusal", 1),
        (anthropic(&lines("long", 40), "end_turn"), "not shorter", 1),
        (openai("Wrong kind.", "stop"), "summary.api.kind", 1),
        (("401 Unauthorized", error("made-up-key is wrong")), "401 (check the key): [the key] is wrong", 1),
        (("500 Oops\r\nretry-after-ms: 1", error("down")), "500", 3),
        (("429 Slow\r\nretry-after: 3600", error("limit")), "429", 1),
        (anthropic("Too soon.", "end_turn"), "paused until", 0),
    ];
    for (response, reason, requests) in cases {
        endpoint.answer(response);
        let before = endpoint.count();
        let message = home.run(&["summarize", "--yes"]).error();
        assert!(message.contains(reason) && endpoint.count() - before == requests, "{message}");
    }
    assert_eq!(home.json(&["summarize", "--dry-run"])["pending"], 1);
}

#[test]
fn the_daily_budget_outlives_the_process() {
    let home = imported(6);
    let endpoint = Endpoint::start(&home, "openai", openai("Done.", "stop"));
    home.set("summary.daily_tokens", "2000");
    assert_eq!(home.json(&["summarize", "--yes"])["written"], 2);
    assert!(home.run(&["summarize", "--yes"]).error().contains("daily budget"));
    assert_eq!(endpoint.count(), 2);
}

#[test]
fn a_live_conversation_is_summarised_in_the_background_and_imported_ones_wait() {
    let home = imported(3);
    let endpoint = Endpoint::start(&home, "openai", openai("Done.", "stop"));
    let chat = home.chat("live");
    work(&chat, 0..3);
    chat.stop();
    eventually(|| writers(&home, "live") == ["api", "api", "digest"]);
    assert_eq!((writers(&home, "s"), endpoint.count()), (vec!["digest".to_owned(); 3], 2));

    endpoint.answer(("401 Unauthorized", json!({})));
    work(&chat, 3..5);
    eventually(|| {
        chat.stop().is_null()
            && home.data.join("state/pauses").read_dir().is_ok_and(|mut pauses| pauses.next().is_some())
    });
    work(&chat, 5..7);
    chat.stop();
    assert!(errors(&home).contains("401") && endpoint.count() == 3);
}

#[test]
fn a_shim_writes_one_job_at_a_time_and_a_late_answer_changes_nothing() {
    let home = home_with_small_leaves();
    home.set("summary.writer", "host");
    let chat = home.chat("s");
    work(&chat, 0..4);
    chat.stop();
    let shim = |event: &str, job: &Value| {
        let fields = json!({"event": event, "session": "s", "cwd": home.project, "batch_id": job["batch_id"], "text": "Done."});
        home.hook("claude-code", &fields)["job"].clone()
    };
    let first = shim("summary_wanted", &Value::Null);
    assert_eq!(first["max_tokens"], 2048);
    assert_eq!(shim("summary_wanted", &Value::Null), Value::Null);
    let second = shim("summary_written", &first);
    assert!(text(&second["prompt"]).contains("Request number 1."));
    home.set("summary.writer", "off");
    assert_eq!(shim("summary_written", &second), Value::Null);
    assert_eq!(writers(&home, "s"), ["host", "digest", "digest", "digest"]);
}

#[test]
fn a_pause_stops_a_run_but_not_one_that_is_asked_for_later() {
    let home = imported(3);
    let endpoint = Endpoint::start(&home, "openai", openai("Done.", "stop"));
    std::thread::scope(|scope| {
        let held = endpoint.requests.lock().unwrap();
        let run = scope.spawn(|| home.run(&["summarize", "--yes"]));
        eventually(|| endpoint.is_answering());
        home.set("disable", "true");
        drop(held);
        let outcome = run.join().unwrap();
        assert!((outcome.stdout + &outcome.stderr).contains("paused meanwhile"));
    });
    assert_eq!(endpoint.count(), 1);
    home.run(&["summarize", "--yes"]).ok();
    assert!(endpoint.count() > 1);
}

#[test]
fn a_run_goes_on_when_the_conversation_being_summarised_is_forgotten_or_made_private() {
    for meanwhile in [&["forget", "--conversation", "new", "--yes"][..], &["private", "new"]] {
        let home = imported(2);
        // It ends later, so it is taken first.
        work(&home.chat("new"), 0..3);
        home.json(&["import", "../.claude"]);
        let endpoint = Endpoint::start(&home, "openai", openai("Done.", "stop"));
        std::thread::scope(|scope| {
            let held = endpoint.requests.lock().unwrap();
            let run = scope.spawn(|| home.run(&["summarize", "--yes"]));
            eventually(|| endpoint.is_answering());
            home.run(meanwhile).ok();
            drop(held);
            let outcome = run.join().unwrap();
            assert!((outcome.stdout + &outcome.stderr).contains("forgotten or made private meanwhile"));
        });
        assert_eq!(writers(&home, "s")[0], "api");
    }
}
