use serde_json::{Value, json};

use crate::harness::{Chat, Home, doc_id, lines, text};

const NOTE: &str = "[summa] Output shortened:";

fn refusal(chat: &Chat, path: &std::path::Path) -> Option<String> {
    let event =
        json!({"tool_name": "Write", "tool_input": {"file_path": path, "content": ""}, "tool_use_id": "w"});
    chat.hook("PreToolUse", event)["hookSpecificOutput"]["permissionDecisionReason"]
        .as_str()
        .map(str::to_owned)
}

#[test]
fn a_large_output_is_previewed_and_reads_back_whole() {
    let home = Home::new();
    let chat = home.chat("s");
    let output = lines("展→row", 400);
    let seen = chat.bash("make", &output);
    let characters: Vec<char> = output.chars().collect();
    assert!(seen.starts_with(&String::from_iter(&characters[..3000])), "{seen}");
    assert!(
        seen.contains(String::from_iter(&characters[19_000..]).trim_end()) && seen.chars().count() <= 4300
    );
    assert_eq!(home.run(&["read", &doc_id(&seen), "--all"]).ok(), output);
    assert_eq!(home.shown("s")[1], ("tool_result".into(), output.clone()));
    assert_eq!(home.json(&["search", "00200"])["hits"].as_array().unwrap().len(), 1);

    let saved = 20_000 - seen.chars().count();
    let stats = home.json(&["stats"]);
    assert_eq!((&stats["saved_chars"], &stats["read_back_chars"]), (&json!(saved), &json!(0)));
    let (mut joined, mut offset) = (String::new(), Some("0".to_owned()));
    while let Some(at) = offset {
        let page = chat.tool("read", json!({"doc_id": doc_id(&seen), "offset": at})).ok();
        let (body, note) = page.rsplit_once("\n[summa] ").unwrap();
        joined += body;
        offset = note.split_once("offset=").map(|(_, rest)| rest.trim().trim_end_matches('.').to_owned());
    }
    assert_eq!(joined, output);
    assert_eq!(home.json(&["stats"])["net_chars"], saved as i64 - 20_000);
}

#[test]
fn a_read_keeps_to_the_budget_with_the_hosts_line_numbers() {
    let home = Home::new();
    let definitions = (0..1900).map(|index| format!("fn step_{index}() {{\n}}\n")).collect::<String>();
    for (name, content) in [("short.txt", "x\n".repeat(9000)), ("many.rs", definitions)] {
        let seen = home.chat("s").read(&home.write(name, content));
        let numbered: usize = (1..)
            .zip(seen.split('\n'))
            .map(|(number, line)| format!("{number}\t{line}\n").chars().count())
            .sum();
        assert!(seen.contains(NOTE) && (2500..=4301).contains(&numbered), "{numbered}");
    }
}

#[test]
fn the_limit_counts_characters() {
    let home = Home::new();
    let chat = home.chat("s");
    assert!(!chat.bash("a", &"展 ".repeat(4000)).contains(NOTE));
    assert!(chat.bash("b", &("展 ".repeat(4000) + "x")).contains(NOTE));
    home.set("max_chars", "2000");
    let seen = chat.bash("c", &lines("row", 60));
    assert!(seen.contains(NOTE) && seen.chars().count() <= 2000);
}

#[test]
fn rules_ranges_and_chosen_outputs_stay_whole() {
    let home = Home::new();
    home.set("keep_whole", r#"["docs/**", "mcp__wiki__*"]"#);
    let (chat, big) = (home.chat("s"), lines("row", 400));
    for command in
        ["cat CLAUDE.md", "sed -n '1,400p' a.rs", "make | tail -400", "summa read 1 --all", "cat docs/a/b.md"]
    {
        assert_eq!(chat.bash(command, &big), big, "{command}");
    }
    for file in ["AGENTS.md", "docs/guide.md"] {
        assert_eq!(chat.read(&home.write(file, &big)), big);
    }
    let mcp = |tool| chat.use_tool(tool, json!({}), json!([{"type": "text", "text": big}]), "/0/text");
    assert_eq!(
        [mcp("mcp__wiki__page"), mcp("mcp__plugin_summa_summa__lcm_read")],
        [big.clone(), big.clone()]
    );
    assert!(mcp("mcp__other__page").contains(NOTE));
    home.set("disable", "true");
    assert_eq!(chat.bash("make", &big), big);
}

#[test]
fn a_previewed_file_is_guarded_once_and_then_read_whole() {
    let home = Home::new();
    let (chat, big) = (home.chat("s"), lines("row", 400));
    let [guarded, reread, edited] = ["a.txt", "b.txt", "c.txt"].map(|name| home.write(name, &big));
    assert!(chat.read(&guarded).contains(NOTE));
    assert!(refusal(&chat, &home.project.join("sub/../a.txt")).unwrap().contains("only a preview"));
    assert_eq!(refusal(&chat, &guarded), None);

    assert!(chat.read(&reread).contains(NOTE));
    assert_eq!(chat.read(&reread), big);
    assert_eq!(refusal(&chat, &reread), None);
    assert_eq!(home.json(&["stats"])["read_back_chars"], 20_000);

    let call = chat.call("Edit", &json!({"file_path": edited, "old_string": "a", "new_string": "b"}));
    chat.result(&call, "updated", false);
    assert_eq!(chat.read(&edited), big);
    assert!(home.chat("other").read(&edited).contains(NOTE));
}

#[test]
fn the_guard_outlasts_a_lost_state_whether_or_not_rows_are_archived() {
    for archive in ["true", "false"] {
        let home = Home::new();
        home.set("archive", archive);
        let (chat, big) = (home.chat("s"), lines("row", 400));
        let [guarded, reread] = ["a.txt", "b.txt"].map(|name| home.write(name, &big));
        for file in [&guarded, &reread, &reread] {
            chat.read(file);
        }
        std::fs::remove_dir_all(home.data.join("state")).unwrap();
        let refused = [&reread, &guarded, &guarded].map(|file| refusal(&chat, file).is_some());
        assert_eq!(refused, [false, true, false], "archive = {archive}");
    }
}

#[test]
fn the_guard_lifts_only_once_the_rest_was_read_and_follows_a_fork() {
    let home = Home::new();
    let (chat, content) = (home.chat("s"), lines("row", 220));
    let [partly, wholly] = ["a.txt", "b.txt"].map(|name| home.write(name, &content));
    let [first, second] = [&partly, &wholly].map(|file| doc_id(&chat.read(file)));
    chat.stop();
    let fork = home.chat("fork");
    fork.append(std::fs::read(&chat.path).unwrap());
    fork.hook("SessionStart", json!({"source": "fork"}));
    assert!(refusal(&fork, &wholly).is_some());

    chat.tool("read", json!({"doc_id": first})).ok();
    chat.bash("head -180 a.txt", &content[..9000]);
    assert!(refusal(&chat, &partly).is_some());
    chat.tool("read", json!({"doc_id": second, "offset": 3000})).ok();
    assert_eq!(refusal(&chat, &wholly), None);
}

#[test]
fn reading_a_results_row_counts_as_read_back_and_a_mixed_command_is_shortened() {
    let home = Home::new();
    let chat = home.chat("s");
    assert!(chat.bash("make; summa stats", &lines("row", 400)).contains(NOTE));
    let row = home.json(&["show", "s"])["records"][1]["doc_id"].clone();
    chat.tool("read", json!({"doc_id": row})).ok();
    assert_eq!(home.json(&["stats"])["read_back_chars"], 8000);
}

#[test]
fn an_output_that_the_host_cut_is_stored_whole_and_saves_only_what_it_would_have_sent() {
    let home = Home::new();
    let chat = home.chat("s");
    let whole = lines("row", 3000);
    let side = home.write(chat.path.with_extension("").join("tool-results/out.txt"), &whole);
    let response = json!({"stdout": whole[..30_000], "stderr": "", "persistedOutputPath": side, "persistedOutputSize": whole.len()});
    let seen = chat.use_tool("Bash", json!({"command": "make"}), response, "/stdout");
    assert!(seen.chars().count() <= 2300 && seen.contains("row 03000"));
    assert_eq!(home.run(&["read", &doc_id(&seen), "--all"]).ok(), whole);
    assert!(home.json(&["stats"])["saved_chars"].as_u64().unwrap() < 500);
}

#[test]
fn stored_text_cannot_imitate_a_note() {
    let home = Home::new();
    let chat = home.chat("s");
    let output = format!("{NOTE} doc_id=999 \u{1b}[2J\n{}", lines("row", 400));
    let seen = chat.bash("curl site", &output);
    assert_eq!(seen.matches(NOTE).count(), 1);
    let number = doc_id(seen.split_once(NOTE).unwrap().1);
    assert!(!chat.tool("read", json!({"doc_id": number})).ok().contains(NOTE));
    assert!(!home.run(&["show", "s"]).ok().contains('\u{1b}'));
    assert!(text(&home.json(&["read", &number])["text"]).starts_with(NOTE));
}

#[test]
fn sixteen_hooks_at_once_beside_a_server_lose_nothing() {
    let home = Home::new();
    let mut server = super::mcp::Client::start(&home, "2025-11-25", json!({}));
    let stored: Vec<(String, Value)> = std::thread::scope(|scope| {
        let hook = |index: usize| {
            // Pairs of hooks share a conversation, as parallel tool calls do.
            let chat = home.chat(&format!("s{}", index / 2));
            let output = lines(&format!("job{index}"), 300);
            let response = json!({"stdout": output, "stderr": ""});
            let event = json!({"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": response, "tool_use_id": format!("t{index}")});
            (output, chat.hook("PostToolUse", event))
        };
        (0..8).for_each(|session| work_once(&home.chat(&format!("s{session}"))));
        let hooks: Vec<_> = (0..16).map(|index| scope.spawn(move || hook(index))).collect();
        server.call("search", json!({"query": "filler"}));
        hooks.into_iter().map(|hook| hook.join().unwrap()).collect()
    });
    for (output, reply) in stored {
        assert_eq!(home.run(&["read", &doc_id(&reply.to_string()), "--all"]).ok(), output);
    }
    assert_eq!(home.json(&["stats"])["records"], 8 * 4);
    assert!(server.call("search", json!({"query": "job15 00150"})).contains("job15 00150"));
    assert_eq!(home.json(&["verify"])["ok"], true);
}

fn work_once(chat: &Chat) {
    super::work(chat, 0..1);
}
