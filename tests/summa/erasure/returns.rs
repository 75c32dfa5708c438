//! The ways by which forgotten text could come back, or more could go than was shown.

use std::fs;

use serde_json::json;
use summa::archive::Archive;
use summa::archive::erase::Target;
use summa::config::DataFolder;
use summa::model::ConversationId;

use super::traces::{assert_gone, assert_sound, assert_stored, save};
use super::{KEPT, SECRET, forget, fork, import};
use crate::harness::{Chat, Home, doc_id, lines};

fn first_record(home: &Home, session: &str) -> String {
    home.json(&["show", session])["records"][0]["doc_id"].to_string()
}

fn texts(home: &Home, session: &str) -> String {
    home.shown(session).into_iter().map(|(_, text)| text).collect()
}

fn post_tool_use(chat: &Chat, call: &str, output: &str) -> String {
    let event = json!({"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": call,
        "tool_response": {"stdout": output, "stderr": "", "interrupted": false, "isImage": false}});
    chat.hook("PostToolUse", event).to_string()
}

#[test]
fn a_reused_call_id_names_one_call() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user("go");
    let run = |word: &str| {
        let call = json!({"type": "tool_use", "id": "call_0", "name": "Bash", "input": {"command": format!("make {word}")}});
        chat.row(json!({"type": "assistant", "message": {"role": "assistant", "content": [call]}}));
        let preview = post_tool_use(&chat, "call_0", &lines(word, 400));
        chat.result("call_0", &format!("{word} done"), false);
        chat.stop();
        doc_id(&preview)
    };
    let outputs = [SECRET, KEPT, "xxkqzw", "fourth"].map(run);
    forget(&home, &["--doc", &outputs[0]]);
    forget(&home, &["--doc", &outputs[2]]);
    run("fifth");
    assert_gone(&home, SECRET);
    assert_gone(&home, "xxkqzw");
    assert_eq!(home.shown("main").len(), 7);
    assert!(
        [KEPT, "fourth", "fifth"].iter().all(|word| texts(&home, "main").contains(&format!("{word} 00400")))
    );
    assert_sound(&home);
}

#[test]
fn a_half_written_fork_and_a_repeated_event_bring_nothing_back() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user(KEPT);
    chat.user(SECRET);
    let (call, output) = (chat.call("Bash", &json!({"command": "make"})), lines("xxkqzw", 400));
    let stored = doc_id(&post_tool_use(&chat, &call, &output));
    forget(&home, &["--containing", SECRET]);
    forget(&home, &["--doc", &stored]);

    assert_eq!(post_tool_use(&chat, &call, &output), "null");
    let copy = fork(&home, &chat, "copy");
    let history = fs::read_to_string(&copy.path).unwrap();
    let (start, rest) = history.split_at(history.find('\n').unwrap() + 1);
    fs::write(&copy.path, start).unwrap();
    copy.stop();
    copy.append(rest);
    copy.stop();
    assert_gone(&home, SECRET);
    assert_gone(&home, "xxkqzw");
    assert!(!home.data.join("errors.log").exists());
}

#[test]
fn a_forks_repeated_event_brings_nothing_back_and_an_equal_output_elsewhere_is_stored() {
    let home = Home::new();
    let (chat, output) = (home.chat("main"), lines(SECRET, 400));
    let (random, counted) = ("toolu_01Xr4tW9pLq2VnZk7Lm3Yw8B", "call_0");
    chat.user(KEPT);
    for call in [random, counted] {
        forget(&home, &["--doc", &doc_id(&post_tool_use(&chat, call, &output))]);
    }
    assert_eq!(post_tool_use(&fork(&home, &chat, "copy"), random, &output), "null");
    assert_gone(&home, SECRET);

    let unrelated = home.chat("unrelated");
    unrelated.user("begin");
    for call in ["toolu_01Hy3Jc6Nb1Vt8Rw4Xm9Lk2Z", counted] {
        assert!(post_tool_use(&unrelated, call, &output).contains("doc_id="), "{call}");
    }
}

#[test]
fn a_forgetting_leaves_other_conversations_hooks_alone() {
    let home = Home::new();
    let other = home.chat("other");
    other.user(KEPT);
    other.stop();
    let note = save(&home, "note", SECRET);
    forget(&home, &["--doc", &note]);
    // Any hook that needed the catalog would make its file again.
    let catalog = home.data.join("projections/catalog.redb");
    fs::remove_file(&catalog).unwrap();
    assert!(other.bash("make", &lines("build", 400)).contains("doc_id="));
    other.stop();
    assert!(!catalog.exists());
    assert_eq!(home.shown("other").len(), 3);
}

#[test]
fn the_catalog_keeps_its_file_and_destroys_the_key_of_what_it_lost() {
    let home = Home::new();
    for session in ["main", "other"] {
        let chat = home.chat(session);
        chat.user(session);
        chat.stop();
    }
    home.json(&["list"]);
    let keys = || fs::read(home.data.join("projections/catalog.keys")).unwrap();
    let before = keys();
    forget(&home, &["--conversation", "main"]);
    // After the header's id and number, the two conversations have the first two keys.
    let survivors = before[16..48].chunks(16).filter(|key| keys().windows(16).any(|held| held == *key));
    assert_eq!((survivors.count(), &keys()[..8]), (1, &before[..8]));
    assert_eq!(texts(&home, "other"), "other");
    assert_sound(&home);
}

#[test]
fn what_arrives_while_the_question_waits_stays() {
    for kind in ["conversation", "project", "everything"] {
        let home = Home::new();
        let chat = home.chat("main");
        chat.user(SECRET);
        chat.stop();
        let archive = Archive::open_at(DataFolder::at(&home.data)).unwrap();
        let target = match kind {
            "conversation" => Target::Conversation(ConversationId::new("claude-code", "main", None)),
            "project" => Target::Project(summa::config::project::current(&home.project)),
            _ => Target::Everything,
        };
        let shown = archive.plan_forget(&target).unwrap();
        let later = if kind == "conversation" { chat } else { home.chat("later") };
        later.user(KEPT);
        later.stop();
        let erased = archive.forget_shown(&target, shown.through).unwrap();
        assert_eq!((erased.rows, erased.arrived), (shown.rows, 1));
        assert!(erased.limits().contains("1 more record arrived"));
        assert_gone(&home, SECRET);
        // Only its state file leads a lookup to a row that no hook follows.
        later.assistant("last");
        assert_eq!(
            home.shown(&later.session).into_iter().map(|(_, text)| text).collect::<Vec<_>>(),
            [KEPT, "last"]
        );
    }
}

#[test]
fn a_session_id_that_conversations_share_is_refused() {
    let home = Home::new();
    for folder in ["one", "two"] {
        let row = json!({"type": "user", "uuid": folder, "sessionId": "shared", "cwd": home.project,
            "message": {"role": "user", "content": folder}});
        home.json(&[
            "import",
            home.write(format!("{folder}/shared.jsonl"), format!("{row}\n")).to_str().unwrap(),
        ]);
    }
    assert!(home.run(&["forget", "--conversation", "shared", "--yes"]).error().contains("2 conversations"));
}

#[test]
fn a_text_goes_from_every_file_that_summa_can_spare() {
    let home = Home::new();
    home.set("keep_whole", &format!("[\"{SECRET}\"]"));
    home.write(home.data.join("connections/backups/settings.json"), json!({"token": SECRET}).to_string());
    assert!(home.run(&["forget", "--containing", SECRET]).error().contains("1 file"));
    let erased = forget(&home, &["--containing", SECRET]);
    assert_eq!(
        (&erased["files"], &erased["kept_files"]),
        (&json!(1), &json!([home.data.join("config.toml")]))
    );
    assert!(!home.run(&["forget", "--containing", SECRET]).ok().contains("holds nothing"));
    fs::remove_file(home.data.join("config.toml")).unwrap();
    assert_gone(&home, SECRET);
}

#[test]
fn a_project_leaves_no_path_in_the_hooks_state() {
    let mut home = Home::new();
    home.project = home.root.join("qqpzrt");
    let file = home.write("big.txt", lines("line", 2000));
    let chat = home.chat("main");
    assert!(chat.read(&file).contains("doc_id="));
    home.chat("silent").hook("SessionStart", json!({"source": "startup"}));
    forget(&home, &["--project", "."]);
    assert_gone(&home, "qqpzrt");
}

#[test]
fn bundles_carry_what_was_forgotten() {
    let (home, second, restored) = (Home::new(), Home::new(), Home::new());
    let (chat, other) = (home.chat("main"), home.chat("other"));
    chat.user(SECRET);
    chat.assistant(KEPT);
    other.user("xxkqzw");
    [&chat, &other].iter().for_each(|chat| drop(chat.stop()));
    let note = save(&home, "note", "vvkzpq");
    let bundle = home.root.join("all.summa").display().to_string();
    let export = || {
        let _ = fs::remove_file(&bundle);
        home.run(&["export", "--format", "bundle", "--output", &bundle]).ok()
    };
    export();
    second.json(&["import", &bundle]);
    forget(&home, &["--doc", &first_record(&home, "main")]);
    forget(&home, &["--doc", &note]);
    forget(&home, &["--conversation", "other"]);
    export();

    assert!(second.run(&["import", &bundle]).ok().contains("not erased here without `--yes`"));
    assert_stored(&second, SECRET);
    assert_eq!(second.json(&["import", &bundle, "--yes"])["erased"], 4);
    assert_eq!(second.json(&["import", &bundle])["not_erased"], 0);
    restored.json(&["import", &bundle]);
    assert_eq!(import(&restored, &other)["forgotten"], 1);
    for archive in [&second, &restored] {
        [SECRET, "xxkqzw", "vvkzpq"].iter().for_each(|word| assert_gone(archive, word));
        assert_eq!(texts(archive, "main"), KEPT);
        assert_sound(archive);
    }

    // What is brought back, and what a purge takes, is no erasure to carry.
    home.json(&["import", "--include-forgotten", other.path.to_str().unwrap()]);
    export();
    let third = Home::new();
    assert_eq!(third.json(&["import", &bundle, "--yes"])["erased"], 0);
    Archive::open_at(DataFolder::at(&home.data)).unwrap().forget(&Target::Everything).unwrap();
    export();
    assert_eq!(second.json(&["import", &bundle, "--yes"])["erased"], 0);
    assert_eq!(texts(&second, "main"), KEPT);
}

#[test]
fn a_yes_to_a_cancelled_call_erases_nothing() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;

    let home = Home::new();
    save(&home, "notes", SECRET);
    let mut server = home.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut send = |mut message: serde_json::Value| {
        message["jsonrpc"] = "2.0".into();
        writeln!(input, "{message}").unwrap();
    };
    let mut next_with =
        |word: &str| output.find(|line| line.as_ref().unwrap().contains(word)).unwrap().unwrap();
    let client = json!({"protocolVersion": "2025-06-18", "capabilities": {"elicitation": {}}, "clientInfo": {"name": "t", "version": "1"}});
    send(json!({"id": 1, "method": "initialize", "params": client}));
    next_with("serverInfo");
    send(json!({"method": "notifications/initialized"}));
    let call = json!({"name": "forget", "arguments": {"label": "notes"}});
    send(json!({"id": 2, "method": "tools/call", "params": call}));
    let question: serde_json::Value = serde_json::from_str(&next_with("elicitation/create")).unwrap();
    send(json!({"method": "notifications/cancelled", "params": {"requestId": 2}}));
    send(json!({"id": question["id"], "result": {"action": "accept", "content": {"confirm": true}}}));
    // A second call takes long enough for a wrong erasure to have begun, and asks only if the label is still there.
    send(json!({"id": 3, "method": "tools/call", "params": call}));
    assert!(next_with("notes").contains("elicitation/create"));
    assert_stored(&home, SECRET);
    server.kill().unwrap();
    server.wait().unwrap();
}
