//! Every hit lands on its words, every list reaches all that it counts, and records read as they were written.

use serde_json::json;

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
