use std::fs;

use serde_json::json;

use super::work;
use crate::harness::{Home, doc_id, lines, text};

fn texts(home: &Home, conversation: &str) -> Vec<String> {
    home.shown(conversation).into_iter().map(|(_, text)| text).collect()
}

#[test]
fn each_row_is_stored_once_whatever_happens_to_the_cursor() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("yes");
    chat.stop();
    chat.user("yes");
    chat.stop();
    chat.stop();
    fs::remove_dir_all(home.data.join("state")).unwrap();
    chat.assistant("one");
    chat.stop();

    // The host rewrites its file without the first row, and then goes on.
    let content = fs::read_to_string(&chat.path).unwrap();
    fs::write(&chat.path, content.split_once('\n').unwrap().1).unwrap();
    chat.assistant("two");
    chat.stop();
    assert_eq!(texts(&home, "s"), ["yes", "yes", "one", "two"]);
    assert_eq!(home.json(&["import", chat.path.to_str().unwrap()])["records"], 0);

    fs::remove_file(&chat.path).unwrap();
    home.run(&["rebuild"]).ok();
    assert_eq!(texts(&home, "s").len(), 4);
}

#[test]
fn a_cursor_that_a_power_cut_set_back_repeats_nothing() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("first");
    chat.stop();
    let state = fs::read_dir(home.data.join("state/sessions")).unwrap().next().unwrap().unwrap().path();
    let earlier = fs::read(&state).unwrap();
    chat.assistant("a quokka");
    chat.stop();
    fs::write(&state, earlier).unwrap();
    chat.user("third");
    chat.stop();
    assert_eq!(texts(&home, "s"), ["first", "a quokka", "third"]);
    assert_eq!(home.json(&["search", "quokka"])["hits"].as_array().unwrap().len(), 1);
}

#[test]
fn a_lookup_collects_the_rows_that_no_hook_followed() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("question");
    chat.append(r#"{"type":"assistant","uuid":"late","message":{"content":[{"type":"text","te"#);
    chat.stop();
    assert_eq!(texts(&home, "s"), ["question"]);
    chat.append(r#"xt":"the answer \ud83d"}]}}"#);
    assert_eq!(texts(&home, "s"), ["question", "the answer \u{fffd}"]);
}

#[test]
fn tool_and_turn_hooks_open_no_projection() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.hook("SessionStart", json!({"source": "startup"}));
    fs::remove_dir_all(home.data.join("projections")).unwrap();
    work(&chat, 0..20);
    chat.bash("make", &lines("build", 400));
    chat.stop();
    assert!(!home.data.join("projections").exists());
    assert_eq!(home.shown("s").len(), 82);
}

#[test]
fn a_fork_shows_its_own_rows_and_reaches_its_parents() {
    let home = Home::new();
    let parent = home.chat("parent");
    parent.user("Use the teal palette.");
    parent.assistant("Noted.");
    let fork = home.chat("fork");
    fork.append(
        fs::read_to_string(&parent.path).unwrap().replace(r#""sessionId":"parent""#, r#""sessionId":"fork""#),
    );
    parent.user("Only the parent hears this.");
    parent.stop();
    fork.user("Now the buttons.");
    fork.stop();

    assert_eq!(texts(&home, "fork"), ["Now the buttons."]);
    let listed = home.json(&["list"])["conversations"].clone();
    let find = |session: &str| {
        listed.as_array().unwrap().iter().find(|one| one["session"] == session).unwrap().clone()
    };
    assert_eq!(find("fork")["parent"], find("parent")["code"]);
    for command in ["continue", "outline"] {
        let packet = home.run(&[command, "fork"]).ok();
        assert!(packet.contains("teal palette") && !packet.contains("Only the parent"), "{packet}");
    }
}

#[test]
fn rewound_rows_stay_searchable_and_out_of_packets() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Pick a store.");
    let kept = chat.assistant("Which one?");
    chat.user("Take marzipandb.");
    chat.assistant("Done with marzipandb.");
    chat.last.replace(Some(kept));
    chat.user("Take a flat file.");
    chat.stop();

    let records = home.json(&["show", "s"])["records"].clone();
    let abandoned: Vec<_> =
        records.as_array().unwrap().iter().map(|record| record["abandoned"] == true).collect();
    assert_eq!(abandoned, [false, false, true, true, false]);
    assert_eq!(home.json(&["search", "marzipandb"])["hits"].as_array().unwrap().len(), 2);
    assert!(!home.run(&["continue", "s"]).ok().contains("marzipandb"));
}

#[test]
fn secrets_are_masked_in_the_archive_and_not_for_the_host() {
    let home = Home::new();
    home.set("redact_patterns", r#"["ticket-[0-9]{4}"]"#);
    let key = ["ghp_", "Zx81", &"aB3dE5fG".repeat(4)].concat();
    let chat = home.chat("s");
    chat.user(&format!("Use {key} for ticket-4471; token_count = len(tokens)"));
    let seen = chat.bash(&format!("curl -u {key}"), &format!("{key}\n{}", lines("body", 400)));
    chat.stop();
    assert!(seen.starts_with(&key));
    let stored =
        [home.json(&["show", "s"]), home.json(&["read", &doc_id(&seen)])].map(|all| all.to_string()).concat();
    assert!(
        !stored.contains(&key) && !stored.contains("4471") && stored.contains("token_count = len(tokens)")
    );
}

#[test]
fn answers_are_the_same_without_projections() {
    let home = super::home_with_small_leaves();
    let chat = home.chat("s");
    for turn in 0..6 {
        work(&chat, turn..turn + 1);
        chat.bash("make all", &lines(&format!("unit{turn}"), 300));
        home.json(&["search", "step"]);
    }
    super::summarise_as_agent(&chat);
    let answers = || {
        let commands: [&[&str]; 5] = [
            &["list"],
            &["show", "s"],
            &["outline", "s"],
            &["continue", "s"],
            &["search", "unit3 00150 step"],
        ];
        let mut stats = home.json(&["stats"]);
        stats["disk_bytes"].take();
        (commands.map(|command| home.json(command)), stats)
    };
    let before = answers();
    fs::remove_dir_all(home.data.join("projections")).unwrap();
    assert_eq!(answers(), before);
    assert!(text(&before.0[4]["hits"][0]["text"]).contains("unit3 00150"));
}

#[test]
fn excluded_folders_are_not_stored_by_any_route() {
    let home = Home::new();
    let private = home.write("../private/notes.txt", lines("confidential", 400));
    home.set("exclude_projects", &json!([home.root.join("private")]).to_string());
    let chat = home.chat("s");
    chat.user("Read my notes.");
    assert_eq!(chat.read(&private), lines("confidential", 400));
    for command in ["cd ../private && cat notes.txt", "git -C ~/private diff"] {
        assert_eq!(chat.bash(command, &lines("confidential", 400)), lines("confidential", 400));
    }
    let matches = json!({"mode": "content", "content": lines("confidential", 400)});
    chat.use_tool("Grep", json!({"pattern": "a", "path": home.root.join("private")}), matches, "/content");
    chat.bash(&format!("ls {}", home.root.join("private-ish").display()), "kept");
    chat.stop();
    assert_eq!((texts(&home, "s").len(), &home.json(&["stats"])["documents"]), (3, &json!(0)));

    home.set("exclude_projects", &json!([home.project]).to_string());
    let other = home.chat("other");
    other.user("Hidden.");
    assert_eq!(other.bash("make", &lines("build", 400)), lines("build", 400));
    assert_eq!(home.json(&["import", other.path.to_str().unwrap()])["excluded"], 1);
    assert_eq!(home.json(&["list", "--all-projects"])["conversations"].as_array().unwrap().len(), 1);
}

#[test]
fn an_import_takes_the_whole_output_that_the_host_kept_in_a_file() {
    let home = Home::new();
    let chat = home.chat("main");
    let file = home
        .write(chat.path.with_extension("").join("tool-results/b1.txt"), crate::harness::lines("whole", 900));
    let call = chat.call("Bash", &serde_json::json!({"command": "make"}));
    let start = format!(
        "<persisted-output>\nOutput too large (44KB). Full output saved to: {}\n\nPreview (first 2KB):\nwhole 00001\n</persisted-output>",
        file.display()
    );
    chat.result(&call, &start, false);
    for added in [2, 0] {
        assert_eq!(home.json(&["import", chat.path.to_str().unwrap()])["records"], added);
    }
    assert!(home.shown("main")[1].1.contains("whole 00900"));
}

#[test]
fn a_transcript_that_is_read_while_it_is_rewritten_is_not_stored_again() {
    for share in [0, 1, 2] {
        let home = Home::new();
        let chat = home.chat("s");
        for words in ["one", "two", "three"] {
            chat.user(words);
        }
        chat.stop();
        let whole = std::fs::read(&chat.path).unwrap();
        home.write(&chat.path, &whole[..whole.len() * share / 4]);
        chat.stop();
        home.write(&chat.path, &whole);
        chat.user("four");
        chat.stop();
        let exported = home.run(&["export", "s", "--format", "raw"]).ok();
        assert_eq!(exported, std::fs::read_to_string(&chat.path).unwrap(), "{share}");
    }
}
