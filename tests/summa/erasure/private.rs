//! Private conversations, and sessions that run under `SUMMA_DISABLE`.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use super::traces::{assert_gone, assert_sound, assert_stored};
use super::{KEPT, SECRET, forget, fork, import};
use crate::durability::busy::busy;
use crate::harness::{Chat, Home, Outcome, finish, lines};

fn texts(home: &Home, code: &str) -> Vec<String> {
    home.shown(code).into_iter().map(|(_, text)| text).collect()
}

fn lose_derived_files(home: &Home) {
    for folder in ["state", "projections"] {
        fs::remove_dir_all(home.data.join(folder)).unwrap();
    }
}

fn private_chat(home: &Home) -> Chat<'_> {
    let chat = home.chat("main");
    chat.user("before");
    chat.stop();
    let said = home.run(&["private", "main"]).ok();
    assert!(said.contains("folds stop too") && said.contains("summa forget --conversation"), "{said}");
    chat
}

fn add_subagent(home: &Home, chat: &Chat) -> Value {
    let row = json!({"type": "user", "uuid": "sub-1", "sessionId": "main", "agentId": "a1", "isSidechain": true,
        "cwd": home.project, "message": {"role": "user", "content": SECRET}});
    let path = home.write(chat.path.with_extension("").join("subagents/agent-a1.jsonl"), format!("{row}\n"));
    json!({"agent_id": "a1", "agent_transcript_path": path})
}

#[test]
fn no_route_stores_anything_and_off_brings_none_of_it() {
    let home = Home::new();
    let chat = private_chat(&home);
    chat.user(SECRET);
    let output = lines(SECRET, 900);
    assert_eq!(chat.bash("make", &output), output);
    chat.hook("SubagentStop", add_subagent(&home, &chat));
    assert!(chat.tool("save_text", json!({"text": SECRET, "label": "note"})).error().contains("private"));
    let mut run = home.command(&[&["run", "--"], crate::system::ECHO, &[SECRET]].concat());
    let ran = finish(run.env(summa::hosts::host("claude-code").unwrap().session_variable(), "main"), b"");
    assert!(ran.stderr.contains("private") && ran.stdout.contains(SECRET), "{ran:?}");
    chat.assistant(SECRET);
    assert_eq!(texts(&home, "main"), ["before"]);
    assert_eq!(import(&home, &chat)["records"], 0);
    chat.assistant(&format!("{SECRET}, which no hook has seen"));

    home.run(&["private", "main", "--off"]).ok();
    chat.append(format!("{}\n", json!({"type": "last-prompt", "lastPrompt": SECRET, "sessionId": "main"})));
    chat.user("after");
    chat.stop();
    assert_eq!(home.json(&["import"])["records"], 0);
    assert_eq!(home.json(&["import", "--include-forgotten", chat.path.to_str().unwrap()])["records"], 0);
    assert_eq!(texts(&home, "main"), ["before", "after"]);
    assert!(chat.bash("make", &lines(KEPT, 900)).contains("doc_id="));
    assert_gone(&home, SECRET);
    assert_sound(&home);
}

#[test]
fn it_outlasts_the_state_the_projections_and_a_forgetting() {
    let home = Home::new();
    let chat = private_chat(&home);
    lose_derived_files(&home);
    chat.user(SECRET);
    chat.stop();
    let code = home.json(&["private", "main"])["conversation"].as_str().unwrap().to_owned();
    forget(&home, &["--conversation", &code]);
    chat.assistant(SECRET);
    add_subagent(&home, &chat);
    lose_derived_files(&home);
    assert_eq!(home.json(&["private", &code, "--off"])["private"], false);
    lose_derived_files(&home);
    chat.user("after");
    chat.stop();
    assert_eq!(home.json(&["import"])["records"], 0);
    assert_eq!(texts(&home, "main"), ["after"]);

    home.run(&["private", "main"]).ok();
    chat.user(SECRET);
    chat.stop();
    assert_gone(&home, SECRET);
    assert_sound(&home);
}

#[test]
fn a_conversation_can_be_private_before_its_first_row() {
    let home = Home::new();
    let chat = home.chat("main");
    assert!(home.run(&["private", "main"]).error().contains("no conversation is called"));
    chat.hook("SessionStart", json!({"source": "startup"}));
    let code = home.json(&["private", "main"])["conversation"].as_str().unwrap().to_owned();
    chat.user(SECRET);
    chat.stop();
    assert_eq!(home.json(&["list"])["conversations"], json!([]));
    home.run(&["private", &code, "--off"]).ok();
    chat.user("after");
    chat.stop();
    assert_eq!(texts(&home, "main"), ["after"]);
    assert_gone(&home, SECRET);
}

#[test]
fn a_plugin_or_an_agents_shell_names_a_session_that_summa_has_not_seen() {
    let home = Home::new();
    assert!(home.run(&["private"]).error().contains("name the conversation"));
    home.run(&["private", "first", "--host", "claude-code"]).ok();
    let variable = summa::hosts::host("claude-code").unwrap().session_variable();
    finish(home.command(&["private"]).env(variable, "second"), b"").ok();
    for session in ["first", "second"] {
        let chat = home.chat(session);
        chat.user(SECRET);
        chat.stop();
    }
    assert_gone(&home, SECRET);
}

#[test]
fn a_private_conversation_gets_no_reminder_no_title_and_no_fold() {
    let home = Home::new();
    home.set("summary.writer", "agent");
    home.set("fold.enabled", "true");
    let chat = home.chat("main");
    for turn in 0..12 {
        chat.user(&lines(&format!("asked{turn}"), 200));
        chat.assistant(&lines(&format!("said{turn}"), 200));
    }
    chat.stop();
    let step = json!({"event": "sync", "session": "main", "cwd": home.project, "transcript": chat.path});
    assert!(home.hook("claude-code", &step).to_string().contains("\"folds\":true"));
    assert_ne!(chat.hook("UserPromptSubmit", json!({})), Value::Null);
    home.run(&["private", "main"]).ok();
    chat.append(format!("{}\n", json!({"type": "ai-title", "aiTitle": SECRET, "sessionId": "main"})));
    assert!(!home.hook("claude-code", &step).to_string().contains("\"folds\":true"));
    assert_eq!(chat.hook("UserPromptSubmit", json!({})), Value::Null);
    assert_gone(&home, SECRET);
}

#[test]
fn a_fork_is_private_as_long_as_its_origin_and_never_repeats_it() {
    let home = Home::new();
    let chat = private_chat(&home);
    chat.user(SECRET);
    chat.stop();
    let early = fork(&home, &chat, "early");
    early.user(&format!("more of {SECRET}"));
    early.stop();
    assert!(home.run(&["private", "early", "--off"]).error().contains("stays private"));
    home.run(&["private", "main", "--off"]).ok();
    let late = fork(&home, &chat, "late");
    late.user(KEPT);
    import(&home, &late);
    assert_stored(&home, KEPT);
    assert_gone(&home, SECRET);
    assert_sound(&home);
}

#[test]
fn a_fork_whose_history_is_half_written_repeats_no_private_row() {
    let home = Home::new();
    let chat = private_chat(&home);
    chat.user(SECRET);
    chat.assistant(SECRET);
    home.run(&["private", "main", "--off"]).ok();
    let copy = fork(&home, &chat, "copy");
    let history = fs::read_to_string(&copy.path).unwrap();
    fs::remove_file(&copy.path).unwrap();
    for row in history.split_inclusive('\n') {
        copy.append(row);
        copy.stop();
        copy.stop();
    }
    copy.user(KEPT);
    copy.stop();
    assert_stored(&home, KEPT);
    assert_gone(&home, SECRET);
}

#[test]
fn a_bundle_neither_brings_private_rows_nor_lets_them_in_elsewhere() {
    let (home, other, third) = (Home::new(), Home::new(), Home::new());
    let chat = private_chat(&home);
    chat.user(SECRET);
    chat.bash("make", &lines(SECRET, 900));
    let bundle_of = |from: &Home| {
        let path = from.root.join("all.summa").to_str().unwrap().to_owned();
        from.run(&["export", "--format", "bundle", "--output", &path]).ok();
        path
    };
    import(&other, &chat);
    assert_stored(&other, SECRET);
    let bundle = bundle_of(&other);
    assert_eq!(home.json(&["import", &bundle])["records"], 0);
    home.run(&["private", "main", "--off"]).ok();
    assert_eq!(home.json(&["import", &bundle])["records"], 0);
    assert_gone(&home, SECRET);

    third.json(&["import", &bundle_of(&home)]);
    assert_eq!(import(&third, &chat)["records"], 0);
    assert_gone(&third, SECRET);
    assert_sound(&third);
}

fn disabled_hook(home: &Home, chat: &Chat, name: &str) {
    let mut hook = home.command(&["hook", "claude-code"]);
    let outcome = finish(hook.env("SUMMA_DISABLE", "1"), chat.event(name, json!({})).to_string().as_bytes());
    assert_eq!((outcome.stderr.clone(), outcome.ok()), Default::default());
}

#[test]
fn rows_under_the_variable_are_stored_only_when_their_file_is_named() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user("before");
    chat.stop();
    chat.user(SECRET);
    disabled_hook(&home, &chat, "Stop");
    chat.assistant(&format!("{SECRET} after the last hook"));
    chat.hook("SessionStart", json!({"source": "resume"}));
    chat.user("after");
    chat.stop();
    lose_derived_files(&home);
    let imported = home.json(&["import"]);
    assert_eq!((&imported["records"], &imported["excluded"]), (&json!(0), &json!(2)));
    assert_eq!(texts(&home, "main"), ["before", "after"]);
    assert_gone(&home, SECRET);

    assert_eq!(import(&home, &chat)["records"], 2);
    assert_eq!(texts(&home, "main")[1], SECRET);
    assert_eq!(home.json(&["import"])["excluded"], 0);
    assert_sound(&home);
}

fn meeting_a_rewrite(home: &Home, arguments: &[&str], input: &str) -> Outcome {
    finish(home.command(arguments).env("SUMMA_FAILPOINT", "capture.rewritten:error"), input.as_bytes())
}

#[test]
fn a_rewrite_of_the_transcript_keeps_privacy_from_ending() {
    let home = Home::new();
    let chat = private_chat(&home);
    chat.user(SECRET);
    assert!(meeting_a_rewrite(&home, &["private", "main", "--off"], "").error().contains("try again"));
    chat.stop();
    home.run(&["private", "main", "--off"]).ok();
    chat.user("after");
    chat.stop();
    assert_eq!(texts(&home, "main"), ["before", "after"]);
    assert_gone(&home, SECRET);
}

/// Runs summa, and calls `meanwhile` each time that it waits for the transcript. Returns its exit code, and how often
/// it waited.
fn beside_a_writer(
    home: &Home,
    arguments: &[&str],
    input: &str,
    meanwhile: impl Fn(usize),
) -> (Option<i32>, usize) {
    let (mut command, paused) = (home.command(arguments), home.project.join("paused"));
    command.env("SUMMA_FAILPOINT", "capture.waits:pause");
    std::thread::scope(|scope| {
        let (running, mut waits) = (scope.spawn(|| finish(&mut command, input.as_bytes())), 0);
        while !running.is_finished() {
            if paused.exists() {
                waits += 1;
                meanwhile(waits);
                fs::remove_file(&paused).unwrap();
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        (running.join().unwrap().code, waits)
    })
}

#[test]
fn privacy_ends_only_once_a_half_written_transcript_is_whole() {
    let home = Home::new();
    let chat = private_chat(&home);
    chat.user(SECRET);
    let whole = fs::read(&chat.path).unwrap();
    home.write(&chat.path, "");
    let off = ["private", "main", "--off"];
    let write_slowly = |wait| drop(home.write(&chat.path, &whole[..wait]));
    assert_eq!(beside_a_writer(&home, &off, "", write_slowly), (Some(1), 4));

    let write_the_rest = |wait| {
        if wait == 1 {
            home.write(&chat.path, &whole);
        }
    };
    assert_eq!(beside_a_writer(&home, &off, "", write_the_rest), (Some(0), 2));
    chat.user("after");
    chat.stop();
    assert_eq!(texts(&home, "main"), ["before", "after"]);
    assert_gone(&home, SECRET);
}

#[test]
fn the_variables_rows_end_where_the_transcript_does_once_it_is_whole() {
    for (is_busy, was_seen_short) in [(false, false), (true, false), (false, true), (true, true)] {
        let home = Home::new();
        let chat = home.chat("main");
        chat.user("before");
        chat.stop();
        disabled_hook(&home, &chat, "Stop");
        chat.user(SECRET);
        let whole = fs::read(&chat.path).unwrap();
        home.write(&chat.path, "");
        if was_seen_short {
            disabled_hook(&home, &chat, "Stop");
        }
        let locks = is_busy.then(|| busy(&home));
        let start = chat.event("SessionStart", json!({"source": "resume"})).to_string();
        let write_the_rest = |wait| {
            if wait == 1 {
                home.write(&chat.path, &whole);
            }
        };
        assert_eq!(beside_a_writer(&home, &["hook", "claude-code"], &start, write_the_rest), (Some(0), 2));
        drop(locks);
        chat.user("after");
        chat.stop();
        assert_eq!(texts(&home, "main"), ["before", "after"], "{is_busy} {was_seen_short}");
    }
}

#[test]
fn a_rewrite_of_the_transcript_keeps_the_variables_rows_out() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user("before");
    meeting_a_rewrite(&home, &["hook", "claude-code"], &chat.event("Stop", json!({})).to_string()).ok();
    assert!(!home.data.join("errors.log").exists());
    chat.stop();
    disabled_hook(&home, &chat, "Stop");
    chat.assistant(SECRET);
    let start = chat.event("SessionStart", json!({"source": "resume"}));
    meeting_a_rewrite(&home, &["hook", "claude-code"], &start.to_string()).ok();
    chat.stop();
    chat.user("after");
    chat.stop();
    assert_eq!(texts(&home, "main"), ["before", "after"]);
    assert_gone(&home, SECRET);
}

#[test]
fn rows_that_a_half_written_transcript_hid_from_the_variables_last_hook_stay_out() {
    let home = Home::new();
    let chat = home.chat("main");
    chat.user("before");
    chat.stop();
    chat.user(SECRET);
    let whole = fs::read(&chat.path).unwrap();
    home.write(&chat.path, "");
    disabled_hook(&home, &chat, "Stop");
    home.write(&chat.path, whole);
    chat.stop();
    chat.user("after");
    chat.stop();
    assert_eq!(texts(&home, "main"), ["before", "after"]);
}

#[test]
fn privacy_can_end_after_the_transcript_was_cut_for_good() {
    let home = Home::new();
    let chat = private_chat(&home);
    let before = fs::read(&chat.path).unwrap();
    chat.user(SECRET);
    import(&home, &chat);
    home.write(&chat.path, before);
    assert_eq!(home.json(&["private", "main", "--off"])["private"], false);
}

#[test]
fn the_notice_of_a_command_that_began_in_private_stays_out() {
    let home = Home::new();
    let chat = private_chat(&home);
    let start = || {
        let call = chat.call("Bash", &json!({"command": "make"}));
        chat.result(&call, "Command running in background with ID: bash_1. Output goes to a file.", false);
    };
    let end = |words: &str| {
        chat.user(&format!("<task-notification>\n<task-id>bash_1</task-id>\n<summary>{words}</summary>"));
        chat.stop();
    };
    start();
    home.run(&["private", "main", "--off"]).ok();
    end(SECRET);
    // The next command gets the same handle, as it may after a resume.
    start();
    end(KEPT);
    import(&home, &chat);
    assert_gone(&home, SECRET);
    assert_stored(&home, KEPT);
}

#[test]
fn the_disable_setting_marks_nothing() {
    let home = Home::new();
    home.set("disable", "true");
    let chat = home.chat("main");
    chat.user(KEPT);
    chat.stop();
    home.set("disable", "false");
    assert_eq!(home.json(&["import"])["records"], 1);
}

#[test]
fn a_code_that_fits_several_conversations_ends_no_privacy() {
    let home = Home::new();
    // Seventeen ids cannot all start with different digits.
    let mut digits = std::collections::HashSet::new();
    let (digit, session) = (0..17)
        .find_map(|number| {
            let (session, chat) = (format!("s{number}"), home.chat(&format!("s{number}")));
            chat.user(&format!("Request {number}."));
            chat.stop();
            let digit =
                summa::model::ConversationId::new("claude-code", &session, None).to_string().remove(0);
            (!digits.insert(digit)).then(|| (digit.to_string(), session))
        })
        .unwrap();
    home.json(&["private", &session]);
    for code in [&digit, "#"] {
        home.run(&["private", code, "--off"]).error();
    }
    assert!(
        home.chat(&session)
            .tool("save_text", json!({"text": SECRET, "label": "x"}))
            .error()
            .contains("private")
    );
}

#[test]
fn a_session_id_that_two_hosts_share_makes_neither_private() {
    let home = Home::new();
    let chat = home.chat("same");
    chat.user("begin");
    chat.stop();
    home.hook("pi", &json!({"event": "start", "reason": "new", "session": "same", "cwd": home.project}));
    let refusal = home.run(&["private", "same"]).error();
    let code = summa::model::ConversationId::new("claude-code", "same", None).to_string();
    assert!(refusal.contains("2 conversations") && refusal.contains(&code), "{refusal}");
    assert_eq!(home.json(&["private", &code])["private"], true);
}
