use serde_json::json;

use crate::harness::{Home, doc_id, lines, text};

#[test]
fn a_later_conversation_finds_and_reads_an_earlier_one() {
    let home = Home::new();
    let first = home.chat("first");
    first.user("The staging password rotates on Thursdays.");
    first.assistant(&lines("reply", 100));
    first.stop();
    let code = text(&home.json(&["list"])["conversations"][0]["code"]);
    let later = home.chat("later");
    assert!(later.tool("lcm_find", json!({})).ok().contains(&code));
    let found = later.tool("lcm_find", json!({"query": "when does it rotate"})).ok();
    assert!(found.contains("Thursdays") && found.contains(&code), "{found}");

    let page = later
        .tool("lcm_read", json!({"conversation": code[1..].to_uppercase(), "from": 1, "max_chars": 2000}))
        .ok();
    let (_, offset) = page.trim().trim_end_matches('.').rsplit_once("from=2 char_offset=").unwrap();
    let rest = later.tool("lcm_read", json!({"conversation": code, "from": 2, "char_offset": offset})).ok();
    let body = |page: &str| {
        page.split_once("assistant")
            .unwrap()
            .1
            .split_once('\n')
            .unwrap()
            .1
            .rsplit_once("\n[summa]")
            .unwrap()
            .0
            .to_owned()
    };
    assert_eq!(body(&page) + &body(&rest), lines("reply", 100));
}

#[test]
fn lookups_keep_to_the_project() {
    let home = Home::new();
    let number = doc_id(&home.chat("s").bash("make", &lines("walrus", 400)));
    let elsewhere =
        home.write("../other/.git/HEAD", "").parent().unwrap().parent().unwrap().to_str().unwrap().to_owned();
    let call = |tool, arguments: serde_json::Value| {
        home.feed(&["tool", tool, "--cwd", &elsewhere], arguments.to_string())
    };
    assert!(!call("search", json!({"query": "walrus"})).ok().contains("filler"));
    assert!(call("read", json!({"doc_id": number})).error().contains("all_projects"));
    assert!(
        call("summa_read", json!({"doc_id": number, "lines": "7-7", "all_projects": true}))
            .ok()
            .starts_with("walrus 00007")
    );
}

#[test]
fn wrong_arguments_name_the_cause() {
    let home = Home::new();
    home.chat("s").bash("make", &lines("row", 400));
    let cases = [
        ("search", json!({}), "`query` is required"),
        ("search", json!({"query": "a", "mode": "fuzzy"}), "one of words"),
        ("search", json!({"query": "a", "project": "x"}), "no argument `project`"),
        ("read", json!({"doc_id": -1}), "whole number"),
        ("read", json!({"doc_id": 999}), "no doc_id 999"),
        ("lcm_read", json!({"from": 1}), "name one"),
        ("lcm_read", json!({"conversation": "s", "from": 99}), "ends at record"),
        ("lcm_outline", json!({"conversation": "s", "node": "x"}), "no node"),
        ("lcm_continue", json!({"conversation": "#zzzzz"}), "The newest in this project"),
        ("grep", json!({}), "no tool"),
    ];
    for (tool, arguments, cause) in cases {
        let message = home.tool(tool, arguments).error();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn an_ambiguous_code_lists_its_candidates() {
    let home = Home::new();
    (0..17).for_each(|index| drop(home.chat(&format!("s{index}")).user("hello")));
    home.json(&["import", "../.claude"]);
    let listed = home.json(&["list"])["conversations"].clone();
    let mut codes: Vec<_> = listed.as_array().unwrap().iter().map(|one| text(&one["code"])).collect();
    codes.sort();
    let pair = codes.windows(2).find(|pair| pair[0][..2] == pair[1][..2]).unwrap();
    let message = home.run(&["show", &pair[0][..2]]).error();
    assert!(message.contains(&pair[0]) && message.contains(&pair[1]), "{message}");
}

#[test]
fn an_agent_cannot_erase_through_summa_tool() {
    let home = Home::new();
    home.tool("save_text", json!({"text": "keep this", "label": "note"})).ok();
    assert!(home.tool("forget", json!({"label": "note"})).error().contains("summa forget --label note"));
    assert!(home.tool("purge", json!({})).error().contains("summa purge"));
    home.tool("purge", json!({"confirm": true})).error();
    assert_eq!(home.json(&["stats"])["documents"], 1);
}
