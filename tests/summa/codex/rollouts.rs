use std::fs;

use super::*;

fn texts(home: &Home, thread: &str) -> Vec<String> {
    home.shown(thread).into_iter().map(|(kind, text)| format!("{kind}: {text}")).collect()
}

#[track_caller]
fn import(home: &Home) -> u64 {
    let imported = home.json(&["import"]);
    assert_eq!(imported["not_understood"], 0);
    imported["records"].as_u64().unwrap()
}

#[test]
fn each_message_shows_once_and_only_typed_words_are_the_users() {
    let home = Home::new();
    let mut summary = said("assistant", "Where we are.");
    summary["metadata"] = json!({"compaction_output": true});
    let opening = vec![
        header(&home, THREAD, json!({})),
        said("developer", "<permissions instructions>Be careful.</permissions instructions>"),
        said("user", "<environment_context><cwd>/somewhere</cwd></environment_context>"),
    ];
    let closing = vec![
        said("user", "<turn_aborted>Interrupted.</turn_aborted>"),
        summary,
        row(
            "compacted",
            json!({"message": "Where we are.", "replacement_history": [said("user", "yes")["payload"]]}),
        ),
        said("assistant", "An older version's summary."),
        row("compacted", json!({"message": "A preamble.\nAn older version's summary."})),
        said("developer", "[summa] State."),
        said("user", "# Context from my IDE setup:\n\n## My request for Codex:\nFix it."),
    ];
    let again = vec![said("user", "yes")];
    rollout(&home, THREAD, None, &[opening, turn("yes", "One."), again, closing].concat());
    import(&home);
    let shown = texts(&home, THREAD);
    assert_eq!(
        shown[..7],
        [
            "user: yes",
            "assistant: One.",
            "user: yes",
            "system: <turn_aborted>Interrupted.</turn_aborted>",
            "summary: Where we are.",
            "assistant: An older version's summary.",
            "system: [summa] State."
        ]
    );
    assert!(shown.len() == 8 && shown[7].starts_with("user: ") && shown[7].contains("Fix it."), "{shown:?}");
}

#[test]
fn a_file_that_is_migrated_moved_and_compressed_adds_nothing() {
    let home = Home::new();
    let rows = [vec![header(&home, THREAD, json!({}))], turn("Begin.", "Begun.")].concat();
    rollout(&home, THREAD, None, &rows);
    assert_eq!(import(&home), 6);
    let path = rollout(&home, THREAD, Some(0), &rows);
    assert_eq!(import(&home), 0);

    let archived = home.root.join(".codex/archived_sessions").join(path.file_name().unwrap());
    let compressed = zstd::encode_all(&fs::read(&path).unwrap()[..], 1).unwrap();
    home.write(archived.with_extension("jsonl.zst"), compressed);
    fs::remove_file(path).unwrap();
    assert_eq!(import(&home), 0);
    fs::remove_dir_all(&home.data).unwrap();
    assert_eq!(import(&home), 6);

    let names = [(THREAD, "Draft"), (THREAD, "Final"), (OTHER_THREAD, "Other")]
        .map(|(id, name)| format!("{}\n", json!({"id": id, "thread_name": name})));
    home.write(home.root.join(".codex/session_index.jsonl"), names.concat());
    import(&home);
    assert_eq!(home.json(&["list"])["conversations"][0]["title"], "Final");
}

#[test]
fn undone_turns_stay_out_of_the_handoff() {
    let home = Home::new();
    let start = |thread| {
        [
            vec![header(&home, thread, json!({}))],
            turn("Keep.", thread),
            turn("Drop.", &format!("Gone {thread}")),
        ]
        .concat()
    };
    rollout(&home, THREAD, Some(0), &start(THREAD));
    let revert =
        header(&home, THREAD, json!({"history_base": {"thread_id": THREAD, "end_ordinal_exclusive": 6}}));
    let name = format!("{THREAD}_0199aaaa-0000-7000-8000-000000000009");
    rollout(&home, &name, Some(6), &[vec![revert], turn("Instead.", "After a revert.")].concat());
    let rollback = row("event_msg", json!({"type": "thread_rolled_back", "num_turns": 1}));
    rollout(
        &home,
        OTHER_THREAD,
        None,
        &[start(OTHER_THREAD), vec![rollback], turn("Instead.", "After a rollback.")].concat(),
    );
    import(&home);
    assert_eq!(import(&home), 0);
    for thread in [THREAD, OTHER_THREAD] {
        let packet = home.run(&["continue", thread]).ok();
        assert!(
            packet.contains("Keep.") && packet.contains("Instead.") && !packet.contains("Drop."),
            "{packet}"
        );
        assert!(home.run(&["show", thread]).ok().contains("Drop."));
    }
}

#[test]
fn a_fork_reaches_its_parents_history_whether_or_not_it_copies_it() {
    for copies in [true, false] {
        let home = Home::new();
        let shared = [vec![header(&home, THREAD, json!({}))], turn("Shared.", "One.")].concat();
        let parent =
            rollout(&home, THREAD, Some(0), &[shared.clone(), turn("Parent only.", "Two.")].concat());
        home.run(&["import", parent.to_str().unwrap()]).ok();
        let mut fields = json!({"forked_from_id": THREAD});
        let (first, copied) = if copies {
            (None, shared)
        } else {
            fields["history_base"] = json!({"thread_id": THREAD, "end_ordinal_exclusive": 6});
            (Some(6), Vec::new())
        };
        rollout(
            &home,
            OTHER_THREAD,
            first,
            &[vec![header(&home, OTHER_THREAD, fields)], copied, turn("Forked.", "Three.")].concat(),
        );
        import(&home);
        assert_eq!(texts(&home, OTHER_THREAD), ["user: Forked.", "assistant: Three."]);
        let packet = home.run(&["continue", OTHER_THREAD]).ok();
        assert!(packet.contains("Shared.") && !packet.contains("Parent only."), "{packet}");
    }
}

#[test]
fn a_subagent_read_before_its_parent_takes_none_of_its_messages() {
    let home = Home::new();
    let parent = [vec![header(&home, THREAD, json!({}))], turn("Delegate.", "Will do.")].concat();
    let fields =
        json!({"session_id": THREAD, "parent_thread_id": THREAD, "subagent_history_start_ordinal": 7});
    let rows = [vec![header(&home, OTHER_THREAD, fields)], parent.clone(), turn("Count.", "Nine.")].concat();
    rollout(&home, OTHER_THREAD, Some(0), &rows);
    import(&home);
    rollout(&home, THREAD, Some(0), &parent);
    import(&home);
    assert_eq!(texts(&home, THREAD), ["user: Delegate.", "assistant: Will do."]);
    let listed = home.json(&["list", "--subagents"]);
    let child =
        listed["conversations"].as_array().unwrap().iter().find(|it| !it["parent"].is_null()).unwrap();
    assert_eq!(texts(&home, child["code"].as_str().unwrap()), ["system: Count.", "assistant: Nine."]);
}

#[test]
fn what_a_script_did_reaches_the_handoff() {
    let home = Home::new();
    let script = "await tools.update_plan({plan: [{step: 'Grind (finely) the lens', status: 'in_progress'},]}); run();";
    let work = vec![
        row(
            "response_item",
            json!({"type": "custom_tool_call", "call_id": "c1", "name": "exec", "input": script}),
        ),
        completed(
            json!({"type": "FileChange", "id": "exec-1", "status": "completed", "changes": {"lamp.txt": {"type": "add"}}}),
        ),
        command_item("exec-2", "make lens", "error: no glass\n", 2),
        row(
            "response_item",
            json!({"type": "custom_tool_call_output", "call_id": "c1", "output": "Script completed"}),
        ),
    ];
    rollout(
        &home,
        THREAD,
        Some(0),
        &[vec![header(&home, THREAD, json!({}))], turn("Go.", "Going."), work].concat(),
    );
    import(&home);
    let event = json!({"hook_event_name": "SessionStart", "source": "compact", "session_id": THREAD, "cwd": home.project});
    let state = home.hook("codex", &event)["hookSpecificOutput"]["additionalContext"].to_string();
    for fact in ["Grind (finely) the lens", "lamp.txt", "error: no glass"] {
        assert!(state.contains(fact), "{state}");
    }
}

#[test]
fn the_format_of_2025_and_unknown_rows_are_kept() {
    let home = Home::new();
    let context =
        format!("<environment_context>\n<cwd>{}</cwd>\n</environment_context>", home.project.display());
    let output = json!({"output": "a.txt\n", "metadata": {"exit_code": 0}}).to_string();
    let rows = [
        json!({"id": THREAD, "timestamp": "2025-08-01T10:00:00.000Z", "instructions": null}),
        json!({"record_type": "state"}),
        said("user", &context)["payload"].clone(),
        said("user", "List it.")["payload"].clone(),
        json!({"type": "function_call", "name": "shell", "call_id": "c1", "arguments": "{\"command\":[\"ls\"]}"}),
        json!({"type": "function_call_output", "call_id": "c1", "output": output}),
        json!({"type": "hologram"}),
    ];
    let path = home.write(home.root.join("old.jsonl"), rows.map(|row| format!("{row}\n")).concat());
    assert_eq!(home.json(&["import", path.to_str().unwrap()])["not_understood"], 1);
    assert_eq!(
        texts(&home, THREAD),
        ["user: List it.", "tool_call: shell\ncommand: [\"ls\"]", "tool_result: a.txt\n"]
    );
    assert_eq!(home.json(&["list"])["conversations"][0]["project"], json!(home.project));
}
