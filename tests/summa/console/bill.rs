//! The bill, the context's size and the state of the work, which must agree with the commands.

use jiff::tz::{Offset, TimeZone};
use serde_json::json;
use summa::log::Prepared;
use summa::model::{Fact, Meta, Time, Usage, UsageKind, markers};

use super::{Console, codes, heron_chat, quoted_after};
use crate::erasure::traces;
use crate::harness::{Chat, Home, lines};

fn reply_with_context(chat: &Chat, tokens: u64) {
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": tokens, "output_tokens": 50});
    let content = json!([{"type": "text", "text": "Going on."}]);
    let message = json!({"id": format!("msg-{tokens}"), "role": "assistant", "model": "claude-sonnet-4-5", "content": content, "usage": usage});
    chat.row(json!({"type": "assistant", "message": message}));
}

fn deferred(console: &Console, page: &str) -> String {
    console.get(&quoted_after(page, "data-loads=\"")).ok()
}

#[test]
fn savings_lead_with_the_share_that_stats_gives() {
    let home = Home::new();
    let chat = home.chat("build");
    chat.user("Build it");
    reply_with_context(&chat, 20_000);
    chat.bash("make all", &lines("step", 700));
    for turn in 0..20 {
        reply_with_context(&chat, 22_000 + turn * 100);
        chat.user("More");
    }
    chat.stop();
    let console = Console::start(&home);
    let page = console.get("savings?days=all").ok();
    let tenths = |share: &serde_json::Value| (share.as_f64().unwrap() * 1000.0).floor() / 10.0;
    let share = tenths(&home.json(&["stats"])["saved_share"]);
    // A conversation this short does not pay for summa's tool list, and a loss is shown as a loss.
    let leading = format!("Added to the bill</h2><strong>{}%", -share);
    assert!(share < 0.0 && page.split_once("<h2>").unwrap().1.starts_with(&leading), "{share} {page}");
    assert!(page.split_once("By conversation").unwrap().1.contains(&format!("<b>{share}%</b>")));
    let fold = tenths(&home.json(&["estimate"])["policies"]["fold"]["saved_share"]);
    let estimate = deferred(&console, &page);
    assert!(
        estimate.contains(&format!("<b>{fold}%</b>")) && estimate.contains("Set up the fold"),
        "{estimate}"
    );
}

#[test]
fn the_context_is_drawn_by_its_own_request_and_leads_to_what_a_compaction_left() {
    let home = Home::new();
    let chat = home.chat("long");
    chat.user("Go");
    reply_with_context(&chat, 90_000);
    chat.row(json!({"type": "system", "subtype": "compact_boundary"}));
    chat.row(json!({"type": "user", "isCompactSummary": true, "message": {"role": "user", "content": "All that is left"}}));
    reply_with_context(&chat, 20_000);
    chat.stop();
    let console = Console::start(&home);
    let page = console.get(&format!("conversation?code={}", codes(&home)[0])).ok();
    let chart = deferred(&console, &page);
    assert!(!page.contains("polyline") && chart.contains("Compaction at request 2: 90K → 20K"), "{chart}");
    let after = console.get(&quoted_after(&chart, "href=\"")).ok();
    assert!(
        after
            .split_once("record chosen")
            .unwrap()
            .1
            .split_once("</article>")
            .unwrap()
            .0
            .contains("All that is left")
    );
}

#[test]
fn a_fold_is_marked_at_its_request_and_leads_to_its_ledger() {
    let home = Home::new();
    let chat = home.chat("folded");
    chat.user("Go");
    reply_with_context(&chat, 20_000);
    chat.user(&lines("pasted", 4000));
    reply_with_context(&chat, 90_000);
    let ledger = format!("{}: what the ledger holds", markers::TAKEOVER);
    chat.row(json!({"type": "system", "subtype": "compact_boundary"}));
    chat.row(
        json!({"type": "user", "isCompactSummary": true, "message": {"role": "user", "content": ledger}}),
    );
    for tokens in [30_000, 30_100, 30_200] {
        reply_with_context(&chat, tokens);
        chat.user("More");
    }
    chat.stop();
    let console = Console::start(&home);
    let chart = console.get(&format!("context?code={}", codes(&home)[0])).ok();
    assert!(chart.contains("Fold at request 3: 90K → 30K") && !chart.contains("Compaction"), "{chart}");
    assert_eq!(quoted_after(&chart, "class=\"replaced kept\" x1=\""), "50.000%");
    // Heights count down from the top. Only the recorded line falls at the fold.
    let heights = |class: &str| -> Vec<f64> {
        let points = quoted_after(&chart, &format!("<polyline class=\"{class}\" points=\""));
        points.split_whitespace().map(|point| point.split_once(',').unwrap().1.parse().unwrap()).collect()
    };
    let (with, without) = (heights("kept"), heights("read"));
    assert!(with[2] > with[1] + 40.0 && without[2] < without[1] + 10.0, "{with:?} {without:?}");
    let after = console.get(&quoted_after(&chart, "href=\"")).ok();
    let chosen = after.split_once("record chosen").unwrap().1.split_once("</article>").unwrap().0;
    assert!(chosen.contains("what the ledger holds"), "{chosen}");
}

#[test]
fn the_bill_of_a_long_history_comes_by_a_request_of_its_own() {
    let home = Home::new();
    let chat = home.chat("long");
    for turn in 0..501 {
        chat.user("More");
        reply_with_context(&chat, 20_000 + turn);
    }
    // A hook takes only as much of a backlog as it has time for.
    home.run(&["import", chat.path.to_str().unwrap()]).ok();
    let console = Console::start(&home);
    let page = console.get("savings?days=all").ok();
    assert!(!page.contains("501 requests") && page.contains("Shortened outputs"));
    let bill = deferred(&console, &page);
    assert!(bill.contains("501 requests") && bill.contains("By conversation") && !bill.contains("<main"));
}

#[test]
fn a_zone_at_half_past_the_hour_gets_its_own_days() {
    let home = Home::new();
    heron_chat(&home);
    let zone = TimeZone::fixed(Offset::from_seconds(5 * 3600 + 1800).unwrap());
    let today = jiff::Timestamp::now().to_zoned_datetime(zone).start_of_day().unwrap();
    // Both savings fall in one hour of UTC, on either side of the local midnight.
    for (minutes, host_chars) in [(-5, 1100), (5, 2200)] {
        let kind = UsageKind::Shortened { host_chars, shown_chars: 0 };
        let usage =
            Usage { project: "/p".into(), conversation: None, host: "pi".into(), tool: "bash".into(), kind };
        let time = Time(today.timestamp().as_millisecond() + minutes * 60_000);
        traces::log(&home)
            .append(&[Prepared::new(time, &Meta::Fact(Fact::Usage(usage)), &[]).unwrap()])
            .unwrap();
    }
    let console = Console::run(home.command(&["console", "--no-open"]).env("TZ", "IST-5:30"));
    let page = console.get("savings?days=7").ok();
    for (day, kept_out) in [(today.date().yesterday().unwrap(), "1,100"), (today.date(), "2,200")] {
        assert!(page.contains(&format!("{}\nKept out: {kept_out}", day.strftime("%-d %b"))), "{day}: {page}");
    }
}

#[test]
fn a_conversation_without_token_counts_says_so() {
    let home = Home::new();
    let code = heron_chat(&home);
    assert!(Console::start(&home).get(&format!("context?code={code}")).ok().contains("no token counts"));
}

#[test]
fn the_state_of_the_work_stands_above_the_records() {
    let home = Home::new();
    let chat = home.chat("work");
    chat.user("Fix it");
    chat.bash("git commit -am 'Mend the parser'", "[main 1db3bcf] Mend the parser\n 1 file changed");
    let call = chat.call("Bash", &json!({"command": "cargo test"}));
    chat.result(&call, "Exit code 101\nerror: test parses_dates failed", true);
    chat.stop();
    let page = Console::start(&home).get(&format!("conversation?code={}", codes(&home)[0])).ok();
    let state = page.split_once("Where things stand").unwrap().1.split_once("Summary layers").unwrap().0;
    assert!(state.contains("1db3bcf</a> Mend the parser") && state.contains("parses_dates"), "{state}");
}

#[test]
fn the_state_of_the_work_claims_what_a_handoff_does() {
    let home = Home::new();
    let chat = home.chat("work");
    chat.user("Fix SHOP-412");
    chat.bash("cargo build", "    Finished `dev` profile [unoptimized] target(s) in 2.31s");
    let call = chat.call("Bash", &json!({"command": "go test ./cart && go test ./till"}));
    chat.result(&call, "Exit code 1\n--- FAIL: TestTotal (0.00s)\nFAIL", true);
    chat.bash("git stash", "Saved working directory and index state WIP on main: 1db3bcf Mend");
    chat.bash("git status --short", " M go.mod\n?? notes.md");
    let call = chat.call("Edit", &json!({"file_path": "go.mod", "old_string": "a", "new_string": "b"}));
    chat.result(&call, "The file has been updated.", false);
    chat.stop();
    let page = Console::start(&home).get(&format!("conversation?code={}", codes(&home)[0])).ok();
    let state = page.split_once("Where things stand").unwrap().1.split_once("</section>").unwrap().0;
    for (row, says) in [
        ("Failing", "At least one of"),
        ("Seen to pass", "cargo build</a> <span class=\"tag\">files changed since"),
        ("Uncommitted", "go.mod, notes.md (untracked)"),
        ("Uncommitted", "no pop recorded"),
        ("Links and tickets", "SHOP-412"),
    ] {
        let mut rows = state.split("<dt>");
        assert!(rows.any(|shown| shown.starts_with(row) && shown.contains(says)), "{says}: {state}");
    }
}
