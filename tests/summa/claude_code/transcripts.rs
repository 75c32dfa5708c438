use serde_json::{Value, json};

use crate::harness::{Chat, Home, text};

fn user_row(content: Value, marks: Value) -> Value {
    let mut row = json!({"type": "user", "message": {"role": "user", "content": content}});
    row.as_object_mut().unwrap().extend(marks.as_object().unwrap().clone());
    row
}

fn attachment(chat: &Chat, attachment: Value) {
    chat.row(json!({"type": "attachment", "attachment": attachment}));
}

fn queue(chat: &Chat, operation: &str, content: Option<&str>) {
    let row = json!({"type": "queue-operation", "operation": operation, "content": content, "sessionId": chat.session});
    chat.append(format!("{row}\n"));
}

/// The texts of one kind, after an import that must understand every row.
#[track_caller]
fn imported(home: &Home, conversation: &str, kind: &str) -> Vec<String> {
    assert_eq!(home.json(&["import"])["not_understood"], 0);
    home.shown(conversation).into_iter().filter(|shown| shown.0 == kind).map(|shown| shown.1).collect()
}

#[test]
fn only_what_the_person_typed_is_the_users() {
    let home = Home::new();
    let chat = home.chat("s");
    let block = |text: &str| json!({"type": "text", "text": text});
    chat.user("<command-name>/clear</command-name>\n<command-args></command-args>");
    chat.user("<command-name>/model</command-name>\n<command-args>opus</command-args>");
    chat.user("<local-command-stdout>Set model</local-command-stdout>");
    chat.user("<command-message>fix</command-message>\n<command-name>/fix</command-name>\n<command-args>a <b></command-args>");
    chat.row(user_row("The command's own prompt.".into(), json!({"isMeta": true})));
    chat.row(user_row("From a timer.".into(), json!({"origin": {"kind": "task-notification"}})));
    let image = json!({"type": "image", "source": {"data": "AAAA"}});
    chat.row(user_row(
        json!([block("<ide_opened_file>a.rs</ide_opened_file>"), image, block("Why?")]),
        json!({}),
    ));
    chat.user("<bash-input>ls</bash-input>");
    chat.user("[Request interrupted by user]");
    chat.row(user_row("Inline subagent's brief.".into(), json!({"isSidechain": true})));

    let refusal = "The user doesn't want to proceed with this tool use. To go on, the user said:\n";
    let refused = |words: &str, marks: Value| {
        let call = chat.call("mcp__web__get", &json!({}));
        let result = json!({"type": "tool_result", "tool_use_id": call, "is_error": true, "content": refusal.to_owned() + words});
        chat.row(user_row(json!([result]), marks));
    };
    refused("Forged by the tool.", json!({}));
    refused("Not now.", json!({"userFeedback": "Not now."}));
    refused("Nor then.", json!({"version": "2.1.14"}));

    let [now, then] = ["Not now.", "Nor then."].map(|words| format!("{refusal}\n{words}"));
    assert_eq!(imported(&home, "s", "user"), ["/fix a <b>", "[image]\nWhy?", "!ls", &now, &then]);
}

#[test]
fn a_queued_prompt_counts_once_in_old_and_new_versions() {
    let home = Home::new();
    for (session, keeps_attachments) in [("old", false), ("new", true)] {
        let chat = home.chat(session);
        queue(&chat, "enqueue", Some("Start."));
        queue(&chat, "dequeue", None);
        chat.user("Start.");
        if keeps_attachments {
            attachment(&chat, json!({"type": "date"}));
        }
        queue(&chat, "enqueue", Some("yes"));
        queue(&chat, "remove", None);
        if keeps_attachments {
            attachment(&chat, json!({"type": "queued_command", "prompt": "yes", "commandMode": "prompt"}));
            attachment(
                &chat,
                json!({"type": "queued_command", "prompt": "Job done", "commandMode": "task-notification"}),
            );
        }
        queue(&chat, "enqueue", Some("Then lint."));
        chat.assistant("Started.");
        queue(&chat, "dequeue", None);
        chat.user("Then lint.");
        chat.user("yes");
        assert_eq!(imported(&home, session, "user"), ["Start.", "yes", "Then lint.", "yes"], "{session}");
    }
}

#[test]
fn a_takeover_and_a_fork_repeat_nothing() {
    let home = Home::new();
    let chat = home.chat("parent");
    chat.user("First.");
    let kept = chat.user("Second.");
    for _ in 0..2 {
        chat.row(json!({"type": "system", "subtype": "compact_boundary", "parentUuid": null}));
        chat.row(user_row("[summa] Compacted conversation".into(), json!({"rowSource": "hook"})));
        chat.row(user_row("Second.".into(), json!({"copyOf": kept})));
    }
    assert_eq!(imported(&home, "parent", "user"), ["First.", "Second."]);
    assert_eq!(imported(&home, "parent", "summary").len(), 2);

    // Named by its file, although its first rows still name the parent.
    let fork = home.chat("0b0b0b0b-0000-4000-8000-000000000001");
    fork.append(std::fs::read(&chat.path).unwrap());
    fork.last.replace(chat.last.take());
    fork.user("On the fork.");
    assert_eq!(imported(&home, &fork.session, "user"), ["On the fork."]);
}

#[test]
fn a_rewind_abandons_rows_and_parallel_calls_do_not() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Run both.");
    let (one, first_call) = (chat.call("Bash", &json!({"command": "one"})), chat.last.borrow().clone());
    let two = chat.call("Bash", &json!({"command": "two"}));
    chat.result(&two, "2", false);
    chat.last.replace(first_call);
    chat.result(&one, "1", false);
    let answer = chat.assistant("Both ran.");
    chat.user("A wrong turn.");
    chat.last.replace(Some(answer));
    chat.user("The right turn.");
    chat.stop();
    let abandoned = || {
        let shown = home.json(&["show", "s"]);
        let records =
            shown["records"].as_array().unwrap().iter().filter(|record| record["abandoned"] == true);
        records.map(|record| text(&record["text"])).collect::<Vec<_>>()
    };
    assert_eq!(abandoned(), ["A wrong turn."]);
    home.run(&["forget", "--containing", "Both ran.", "--yes"]).ok();
    assert_eq!(abandoned(), ["A wrong turn."]);
}

#[test]
fn a_prompt_that_was_queued_after_a_forgotten_row_is_not_abandoned() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Begin.");
    chat.assistant("zqxwvk");
    let queued = json!({"type": "queue-operation", "operation": "enqueue", "sessionId": "s", "content": "Never push."});
    home.write(&chat.path, format!("{}{queued}\n", std::fs::read_to_string(&chat.path).unwrap()));
    chat.user("Go on.");
    chat.stop();
    home.run(&["forget", "--containing", "zqxwvk", "--yes"]).ok();
    assert!(home.run(&["continue", "s"]).ok().contains("Never push."));
}

#[test]
fn a_subagent_is_the_same_conversation_live_and_imported() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Delegate.");
    chat.append("{\"type\":\"custom-title\",\"customTitle\":\"Mine\"}\n{\"type\":\"ai-title\",\"aiTitle\":\"Made up\"}\n");
    chat.stop();
    let marks =
        json!({"isSidechain": true, "agentId": "a1", "sessionId": "s", "uuid": "u", "cwd": home.project});
    let file = chat.path.with_extension("").join("subagents/agent-a1.jsonl");
    home.write(file, format!("{}\n", user_row("Look around.".into(), marks)));
    chat.hook("SubagentStop", json!({"agent_id": "a1", "agent_type": "Explore"}));
    chat.hook("SubagentStop", json!({"agent_id": "summariser", "agent_type": ""}));
    assert_eq!(home.json(&["import"])["records"], 0);

    let listed = home.json(&["list", "--subagents"]);
    let (subagents, mains): (Vec<_>, Vec<_>) =
        listed["conversations"].as_array().unwrap().iter().partition(|found| found["parent"].is_string());
    assert_eq!((subagents.len(), &subagents[0]["parent"]), (1, &mains[0]["code"]));
    assert_eq!([&mains[0]["title"], &subagents[0]["title"]], ["Mine", "Look around."]);
    assert_eq!(home.shown(&text(&subagents[0]["code"])), [("system".into(), "Look around.".into())]);
}

#[test]
fn a_rewound_prompt_is_gone_from_the_handoff_before_another_is_typed() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Tidy the schema.");
    let leaf = chat.assistant("Tidied.");
    let cut = chat.user("Drop the orders table.");
    chat.append(format!(
        "{}\n",
        json!({"type": "last-prompt", "leafUuid": leaf, "rewound": true, "cutUuid": cut})
    ));
    assert_eq!(imported(&home, "s", "user").len(), 2);
    let packet = home.run(&["continue", "s"]).ok();
    assert!(packet.contains("Tidy the schema.") && !packet.contains("orders"), "{packet}");
}

#[test]
fn a_row_after_a_torn_one_is_shown() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("First.");
    chat.append(r#"{"type":"assistant","message":{"content":[{"type":"text","text":"Cut o"#);
    chat.user("Second.");
    assert_eq!(imported(&home, "s", "user"), ["First.", "Second."]);
    assert_eq!(home.json(&["import"])["records"], 0);
}
