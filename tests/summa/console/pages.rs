use serde_json::json;

use super::{Console, codes, heron_chat, quoted_after};
use crate::harness::{Home, doc_id, lines};

#[test]
fn a_long_conversation_is_drawn_in_bounded_size_and_opens_down_to_any_record() {
    let home = Home::new();
    home.set("summary.leaf_chars", "1000");
    let row = |n: usize| {
        format!(
            "{}\n",
            json!({"role": (["assistant", "user"][n % 2]), "content": format!("turn {n}. {:x<300}", "")})
        )
    };
    home.write("long.jsonl", (1..=1500).map(row).collect::<String>());
    home.run(&["import", "long.jsonl"]).ok();
    let (code, console) = (codes(&home).remove(0), Console::start(&home));

    let mut page = console.get(&format!("conversation?code={code}")).ok();
    assert!(page.contains("id=\"r60\"") && !page.contains("id=\"r61\"") && page.contains("open one above"));
    let mut levels = 0;
    while page.contains("class=\"cover\"") {
        assert!(page.len() < 150_000, "{} bytes", page.len());
        page = console.get(&quoted_after(&page, "class=\"cover\" href=\"")).ok();
        levels += 1;
    }
    assert!(levels == 5 && page.contains("id=\"r1\"") && page.contains("Zoom out"), "{levels} levels");
    let last = console.get(&format!("conversation?code={code}&record=1,500")).ok();
    assert!(last.contains("turn 1500.") && !last.contains("rel=\"next\""));
    assert!(
        console.get(&format!("conversation?code={code}&record=1501")).body.contains("ends at record 1500")
    );
}

#[test]
fn a_shortened_output_shows_both_texts_and_counts_as_a_saving() {
    let home = Home::new();
    let chat = home.chat("build");
    chat.user("Build it");
    let id = doc_id(&chat.bash("make all", &lines("step", 2000)));
    chat.stop();
    let console = Console::start(&home);
    assert!(console.get("documents?label=MAKE").ok().contains(&format!("document?id={id}")));
    let page = console.get(&format!("document?id={id}")).ok();
    let (seen, full) = page.split_once("Full text").unwrap();
    assert!(seen.contains("Output shortened") && !seen.contains("step 00900"));
    assert!(full.contains("step 00900") && !full.contains("step 01500"));
    let found = console.get(&format!("document?id={id}&q=step+01500&mode=exact")).ok();
    let at_hit = console.get(&quoted_after(&found, "class=\"row\" href=\"")).ok();
    assert!(
        at_hit.contains("id=\"place\" data-line=\"1500\"")
            || at_hit.contains("data-line=\"1500\" id=\"place\"")
    );

    let stats = home.json(&["stats"]);
    assert_eq!(stats["read_back_chars"], 0, "a person's reading costs no context");
    let shown = console.get("savings").ok().replace(',', "");
    assert!(shown.contains(&format!("Kept out: {}", stats["saved_chars"])) && shown.contains(">Bash<"));
    assert!(console.get("savings?project=/elsewhere").ok().contains("No savings"));
}

#[test]
fn a_project_that_was_moved_keeps_its_documents_and_savings() {
    let home = Home::new();
    let chat = home.chat("build");
    chat.user("Build it");
    chat.bash("make all", &lines("step", 700));
    chat.stop();
    let moved = home.root.join("moved");
    std::fs::create_dir(&moved).unwrap();
    let console = Console::start(&home);
    let shown = || {
        [("documents", "make all"), ("savings", ">Bash<")].map(|(page, words)| {
            console.get(&format!("{page}?project={}", moved.display())).ok().contains(words)
        })
    };
    assert_eq!(shown(), [false, false]);
    home.run(&["move", home.project.to_str().unwrap(), moved.to_str().unwrap()]).ok();
    assert_eq!(shown(), [true, true]);
}

#[test]
fn a_handoff_shows_at_both_ends() {
    let home = Home::new();
    let first = heron_chat(&home);
    let second = home.chat("second");
    second.user("Carry on");
    second.stop();
    second.tool("lcm_continue", json!({"conversation": first})).ok();
    let console = Console::start(&home);
    let earlier = console.get(&format!("conversation?code={first}")).ok();
    assert!(earlier.contains("<strong>colonies</strong>"));
    let later = console.get(&quoted_after(earlier.split_once("Continued in").unwrap().1, "href=\"")).ok();
    assert!(later.split_once("Continued from").unwrap().1.contains(&first));
}

#[test]
fn bad_input_is_explained() {
    let home = Home::new();
    let code = heron_chat(&home);
    let console = Console::start(&home);
    for (page, status, words) in [
        ("nowhere", 404, "no page"),
        ("conversation?code=zzz", 404, "forgotten"),
        ("conversation", 400, "is missing"),
        (&format!("conversation?code={code}&record=-1"), 400, "whole number"),
        (&format!("conversation?code={code}&record=0&from=4294967295&node=9"), 200, "herons"),
        ("document?id=999", 404, "no doc_id 999"),
        ("search?q=(&mode=regex", 400, "regular expression"),
        ("search?q=%22%3E%3Cb%3E%ff", 200, "&quot;&gt;&lt;b&gt;"),
        ("?host=vim", 400, "is not a host"),
        ("?page=18446744073709551615", 200, "herons"),
        ("work?id=7", 404, "no such work"),
    ] {
        let reply = console.get(page);
        assert!(reply.status == status && reply.body.contains(words), "{page}: {reply:?}");
    }
}

#[test]
fn a_damaged_document_is_not_called_missing() {
    let home = Home::new();
    let id = crate::search::save(&home, "plan", "use the ferry");
    crate::search::save(&home, "later", "use the bridge");
    let segment = home.data.join("log/0000000000000001.seg");
    let mut bytes = std::fs::read(&segment).unwrap();
    let at = bytes.windows(5).position(|window| window == b"ferry").unwrap();
    bytes[at] ^= 1;
    std::fs::write(segment, bytes).unwrap();
    let reply = Console::start(&home).get(&format!("document?id={id}"));
    assert!(reply.status == 500 && reply.body.contains("summa verify"), "{reply:?}");
}
