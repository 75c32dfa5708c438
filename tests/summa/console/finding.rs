//! Every hit lands on its words, every list reaches all that it counts, and records read as they were written.

use std::time::Duration;

use serde_json::json;
use summa::model::ConversationId;
use summa::platform::Lock;

use super::{Console, codes, heron_chat, quoted_after};
use crate::harness::{Home, doc_id};

/// The page that the first hit opens.
fn first_hit(console: &Console, search: &str) -> String {
    let link = quoted_after(&console.get(search).ok(), "id=\"hit1\" href=\"");
    assert!(link.ends_with("#match"), "{link}");
    console.get(&link).ok()
}

#[test]
fn a_hit_opens_at_its_marked_words_however_far_down_they_are() {
    let home = Home::new();
    let chat = home.chat("long");
    let filler = "Nothing of note happened here. ".repeat(900);
    chat.user(&format!("{filler} the bittern boomed"));
    chat.assistant(&format!("A lone avocet. {filler} An **avocet** wading"));
    let call = chat.call("Bash", &json!({"command": "ls"}));
    chat.result(&call, &format!("{} curlew", "é ".repeat(3500)), false);
    chat.bash("cat min.js", &format!("{} godwit {}", "a=1;".repeat(40_000), "b=2;".repeat(9000)));
    chat.stop();
    let console = Console::start(&home);
    for (search, landing) in [
        ("bitern", "<mark id=\"match\">bittern</mark> boomed"),
        ("avocet+wading", "<mark id=\"match\">avocet</mark>** <mark>wading</mark>"),
        ("cur.ew&mode=regex", "<mark id=\"match\">curlew</mark>"),
        ("godwit&mode=exact", "<mark id=\"match\">godwit</mark>"),
    ] {
        assert!(first_hit(&console, &format!("search?q={search}")).contains(landing), "{search}");
    }
}

#[test]
fn a_search_within_a_text_counts_and_reaches_every_match() {
    let home = Home::new();
    let output: String =
        (1..=1200).map(|n| format!("case {n} {}\n", if n % 10 == 0 { "failed" } else { "ok" })).collect();
    let id = doc_id(&home.chat("tests").bash("make test", &output));
    let console = Console::start(&home);
    let mut page = console.get(&format!("document?id={id}&q=failed")).ok();
    assert!(page.contains("120 matches"));
    for _ in 0..2 {
        page = console
            .get(&quoted_after(
                page.split_once("rel=\"next\"").unwrap().0.rsplit_once("<a ").unwrap().1,
                "href=\"",
            ))
            .ok();
    }
    let last = quoted_after(page.rsplit_once("class=\"row\"").unwrap().1, "href=\"");
    assert!(console.get(&last).ok().contains("case 1200 <mark id=\"match\">failed"));
}

#[test]
fn search_results_say_how_many_there_are_and_have_no_last_page() {
    let home = Home::new();
    let row = |n| format!("{}\n", json!({"role": "user", "content": format!("ticket number {n}")}));
    home.write("many.jsonl", (0..350).map(row).collect::<String>());
    home.run(&["import", "many.jsonl"]).ok();
    let console = Console::start(&home);
    assert!(console.get("search?q=ticket").ok().contains("20 of more than 100 hits"));
    assert!(console.get("search?q=ticket&limit=320").ok().contains("limit=640"));
    let all = console.get("search?q=ticket&limit=640").ok();
    assert!(all.contains(">350 hits<") && all.contains("id=\"hit350\"") && !all.contains("rel=\"next\""));
}

#[test]
fn a_conversation_is_found_by_title_code_date_and_file() {
    let home = Home::new();
    let herons = heron_chat(&home);
    let chat = home.chat("egrets");
    chat.user("Count the egrets");
    let path = home.project.join("src/census.rs");
    let call = chat.call("Edit", &json!({"file_path": path, "old_string": "a", "new_string": "b"}));
    chat.result(&call, "The file has been updated.", false);
    chat.stop();
    home.write(
        "old.jsonl",
        "{\"role\":\"user\",\"content\":\"Old storks\",\"timestamp\":\"2020-05-01T12:00:00Z\"}\n",
    );
    home.run(&["import", "old.jsonl"]).ok();
    let console = Console::start(&home);
    let listed = |address: &str| {
        let page = console.get(address).ok();
        ["herons", "egrets", "storks"].into_iter().filter(|bird| page.contains(bird)).collect::<Vec<_>>()
    };
    assert_eq!(listed("?name=NEST+where"), ["herons"]);
    assert_eq!(listed(&format!("?name=%23{herons}")), ["herons"]);
    assert_eq!(listed(&format!("search?q={herons}")), ["herons"]);
    assert_eq!(listed("?since=2020-04-01&until=2020-06-01"), ["storks"]);
    assert_eq!(listed("?file=src/census.rs"), ["egrets"]);
    assert!(console.get("search?q=storks&since=2021-01-01").ok().contains("Nothing matches"));
    assert!(console.get("?since=soon").body.contains("is not a date"));
    assert!(console.get("?project=/gone").ok().contains("<option value=\"/gone\" selected>"));
}

#[test]
fn a_subagent_without_its_parent_is_listed() {
    let home = Home::new();
    let row = json!({"type": "user", "uuid": "u1", "sessionId": "gone", "agentId": "a1", "isSidechain": true,
        "cwd": home.project, "message": {"role": "user", "content": "Look for plovers"}});
    let file = home.write("gone/subagents/agent-a1.jsonl", format!("{row}\n"));
    home.run(&["import", file.to_str().unwrap()]).ok();
    let page = Console::start(&home).get("").ok();
    assert!(page.contains(">subagent<") && !page.contains("Nothing is archived"));
}

#[test]
fn the_users_words_stand_as_typed_and_edits_read_as_diffs() {
    let home = Home::new();
    let chat = home.chat("typed");
    let typed = "# Fix __init__.py\n\n    2*3*4 is `24`";
    chat.user(typed);
    chat.assistant("See [the parser](src/parse.rs:12).");
    chat.call(
        "Edit",
        &json!({"file_path": "a.yml", "old_string": "x\nnew_string: 1", "new_string": "x\nnew_string: 2"}),
    );
    chat.call(
        "MultiEdit",
        &json!({"file_path": "b.rs", "edits": [{"old_string": "p\nq", "new_string": "p\nr"}]}),
    );
    chat.call("Edit", &json!({"file_path": "c.rs", "oldString": "s", "newString": "t"}));
    chat.stop();
    let page = Console::start(&home).get(&format!("conversation?code={}", codes(&home)[0])).ok();
    assert!(page.contains("added\">+t"));
    assert!(
        page.contains(&format!("verbatim\">{typed}</div>")) && page.contains("<code>src/parse.rs:12</code>")
    );
    for line in ["removed\">-new_string: 1", "added\">+new_string: 2", "removed\">-q", "added\">+r"] {
        assert!(page.contains(line), "{line}");
    }
}

#[test]
fn names_paths_and_record_numbers_are_read_as_people_paste_them() {
    let home = Home::new();
    let chat = home.chat("street");
    chat.user("Map the Straße by the café");
    let call = chat.call("Read", &json!({"file_path": home.project.join("old maps.txt")}));
    chat.result(&call, "a map", false);
    chat.stop();
    let (code, console) = (codes(&home).remove(0), Console::start(&home));
    let is_listed = |filter: &str| console.get(&format!("?{filter}")).ok().contains("by the café");
    assert!(is_listed("name=STRASSE+cafe") && is_listed("file=%22old+maps.txt%22"));
    assert!(is_listed(&format!("name=Continue+summa+conversation+%23{code}.")));
    assert!(!is_listed(&format!("name=Continue+summa+conversation+%23{code}0")));
    for typed in ["r2", "%5Br2%5D", "%232"] {
        let page = console.get(&format!("conversation?code={code}&record={typed}")).ok();
        assert_eq!(quoted_after(page.split_once("record chosen").unwrap().1, "id=\""), "r2");
    }
}

#[test]
fn line_ends_hide_neither_a_match_nor_an_edit() {
    let home = Home::new();
    let chat = home.chat("ends");
    chat.call("Edit", &json!({"file_path": "a.bat", "old_string": "a\r\nb", "new_string": "a\nb"}));
    chat.bash("cat report", &format!("{}dotterel\n", "no bird here\n".repeat(9000)));
    chat.stop();
    let console = Console::start(&home);
    assert!(first_hit(&console, "search?mode=regex&q=%5Cndotterel").contains("<mark id=\"match\">dotterel"));
    let page = console.get(&format!("conversation?code={}", codes(&home)[0])).ok();
    assert!(page.contains("Only the line ends changed"), "{page}");
}

#[test]
fn turns_that_are_still_being_archived_are_announced_at_every_door() {
    const NOTICE: &str = "The newest turns of 1 conversation are still being archived";
    let home = Home::new();
    let chat = home.chat("busy");
    chat.user("Count the terns");
    chat.stop();
    let (code, console) = (codes(&home).remove(0), Console::start(&home));
    chat.assistant("There are forty.");
    // As the background child does while it works through a backlog.
    let name = format!("locks/conversation-{:02x}", ConversationId::new("claude-code", "busy", None).0 >> 56);
    let lock = Lock::take(&home.data.join(name), Duration::from_secs(60)).unwrap();
    let address = format!("conversation?code={code}");
    for page in ["", "savings", "search?q=forty", &address] {
        assert!(console.get(page).ok().contains(NOTICE), "{page}");
    }
    console.get(&format!("export?format=raw&code={code}")).ok();
    assert!(console.get("settings").ok().contains("The export may be incomplete"));
    assert!(home.run(&["show", &code]).stderr.contains(NOTICE));
    assert!(home.tool("lcm_continue", json!({"conversation": code})).ok().contains(NOTICE));
    drop(lock);
    let page = console.get(&address).ok();
    assert!(page.contains("There are forty.") && !page.contains(NOTICE), "{page}");
}

#[test]
fn a_filter_that_is_refused_stays_in_its_form() {
    let home = Home::new();
    heron_chat(&home);
    let console = Console::start(&home);
    for (address, reason) in [
        ("?name=nest&since=2030-01-01&until=2020-01-01", "before its start"),
        ("search?q=nest&since=2030-01-01&until=2020-01-01", "before its start"),
        ("?name=nest&file=.", "names no file"),
    ] {
        let refused = console.get(address);
        assert_eq!(refused.status, 400);
        assert!(refused.body.contains(reason) && refused.body.contains("value=\"nest\""), "{}", refused.body);
    }
}
