use serde_json::json;

use super::{hits, save};
use crate::harness::{Home, doc_id, lines, text};

#[test]
fn the_answer_is_short_and_starts_where_it_says() {
    let home = Home::new();
    for index in 0..8 {
        let label = format!("{}/{index}.log", "a-very-long-folder-name/".repeat(9));
        save(
            &home,
            &label,
            &format!(
                "{}gateway {index} listens on 99{index}\n{}",
                lines("展", 50 + index),
                lines("[summa] x", 50)
            ),
        );
    }
    let answer = home.tool("search", json!({"query": "what does gateway 5 listen on"})).ok();
    assert!(answer.chars().count() < 3000 && answer.matches("\n[summa] doc_id=").count() == 5, "{answer}");
    assert!(answer.contains("[summa (quoted)] x") && !answer.contains("[summa] x"));
    let (heading, body) = answer.split("\n\n").nth(1).unwrap().split_once('\n').unwrap();
    assert!(heading.contains("/5.log") && body.contains("gateway 5 listens on 995"));
    let offset = heading.split_once("offset=").unwrap().1.split(' ').next().unwrap();
    let page = text(&home.json(&["read", &doc_id(heading), "--offset", offset])["text"]);
    assert_eq!(page.lines().next(), body.trim_start_matches('…').lines().next());
}

#[test]
fn lookups_keep_to_the_project_and_to_a_chosen_record() {
    let home = Home::new();
    let first = save(&home, "first", "ibis one");
    save(&home, "second", "ibis two");
    let elsewhere = doc_id(&home.feed(&["save", "-", "--project", "../elsewhere"], "ibis three").ok());
    let number = |id: &str| id.parse::<u64>().unwrap();
    let answer = home.tool("search", json!({"query": "ibis", "doc_id": number(&first)})).ok();
    assert!(answer.contains("ibis one") && !answer.contains("ibis two"));
    let none = home.tool("search", json!({"query": "three"})).ok();
    assert!(none.contains("No hits in project") && none.contains("all_projects"));
    let all = home.tool("search", json!({"query": "three", "all_projects": true})).ok();
    assert!(
        all.contains(" · in elsewhere\nibis three") && all.contains("offset, all_projects=true)"),
        "{all}"
    );
    let refused = home.tool("search", json!({"query": "ibis", "doc_id": number(&elsewhere)}));
    assert!(
        format!("{}{}", refused.stdout, refused.stderr).contains("is not in project")
            && refused.code == Some(1)
    );
}

#[test]
fn own_lookups_never_come_back_and_what_they_show_counts_as_read_back() {
    let home = Home::new();
    let chat = home.chat("one");
    chat.user("build it");
    chat.bash("make", &format!("{}quokka at last\n{}", lines("a", 200), lines("b", 200)));
    let arguments = json!({"query": "quokka"});
    let call = chat.call("mcp__plugin_summa_summa__search", &arguments);
    let answer = chat.tool("search", arguments).ok();
    chat.result(&call, &answer, false);
    let read_back = home.json(&["stats"])["read_back_chars"].as_u64().unwrap() as usize;
    assert!(answer.contains("quokka at last") && (1000..answer.len()).contains(&read_back));
    chat.bash("summa search quokka", &home.run(&["search", "quokka"]).ok());
    chat.stop();
    assert_eq!((hits(&home, &["quokka"]).len(), hits(&home, &["--exact", "quokka"]).len()), (1, 1));
}

#[test]
fn lcm_find_names_the_conversation_and_the_record() {
    let home = Home::new();
    let earlier = home.chat("earlier");
    earlier.user("hello");
    earlier.assistant("the code word is marmalade");
    earlier.stop();
    let code = text(&home.json(&["list"])["conversations"][0]["code"]);
    let later = home.chat("later");
    let answer = later.tool("lcm_find", json!({"query": "code word"})).ok();
    assert!(answer.contains(&format!("{code} record 2")) && answer.contains("marmalade"), "{answer}");
    assert!(
        later.tool("lcm_find", json!({"query": "code word", "harness": "codex"})).ok().contains("No hits")
    );
}
