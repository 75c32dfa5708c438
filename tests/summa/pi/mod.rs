//! Pi's session files, and the events of its extension, played from fixtures.

mod fold;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{Home, doc_id, lines, text};

/// An entry's number is its id and its second. Number 0 as a parent is none.
fn entry(number: u32, parent: u32, mut fields: Value) -> Value {
    fields["id"] = json!(format!("{number:08x}"));
    fields["parentId"] = json!((parent > 0).then(|| format!("{parent:08x}")));
    fields["timestamp"] = json!(format!("2026-01-05T10:00:{number:02}.000Z"));
    fields
}

fn said(number: u32, parent: u32, role: &str, text: &str) -> Value {
    entry(
        number,
        parent,
        json!({"type": "message", "message": {"role": role, "content": [{"type": "text", "text": text}]}}),
    )
}

fn session(home: &Home, id: &str, version: Option<u32>, entries: &[Value]) -> PathBuf {
    let header = json!({"type": "session", "version": version, "id": id, "timestamp": "2026-01-05T10:00:00.000Z", "cwd": home.project});
    let rows: String = [&header].into_iter().chain(entries).map(|row| format!("{row}\n")).collect();
    home.write(
        home.root.join(format!(".pi/agent/sessions/--project--/2026-01-05T10-00-00-000Z_{id}.jsonl")),
        rows,
    )
}

fn kinds(home: &Home, id: &str) -> Vec<String> {
    home.shown(id).into_iter().map(|(kind, _)| kind).collect()
}

fn after_tool(home: &Home, tool: &str, input: Value, output: &str, mut fields: Value) -> Value {
    let event = json!({
        "event": "tool_result", "session": "s1", "cwd": home.project, "toolName": tool, "toolCallId": tool,
        "input": input, "content": [{"type": "text", "text": output}],
    });
    fields.as_object_mut().unwrap().extend(event.as_object().unwrap().clone());
    home.hook("pi", &fields)
}

#[test]
fn an_odd_detail_does_not_cost_the_shortening() {
    const WINDOWS_ACCESS_VIOLATION: u32 = 0xc000_0005;
    for fields in [
        json!({"exitCode": WINDOWS_ACCESS_VIOLATION}),
        json!({"exitCode": "0", "truncated": "no"}),
        json!({"context_tokens": 1234.5, "window_tokens": -1}),
    ] {
        let reply =
            after_tool(&Home::new(), "bash", json!({"command": "make"}), &lines("built", 400), fields);
        assert!(text(&reply["replacement"]).contains("doc_id="));
    }
}

#[test]
fn a_handoff_follows_the_current_branch_and_a_clone_repeats_nothing() {
    let home = Home::new();
    let trunk = [said(1, 0, "user", "Trunk."), said(2, 1, "assistant", "One.")];
    let branches =
        [said(3, 2, "user", "Left."), said(4, 2, "user", "Right."), said(5, 3, "user", "Back again.")];
    session(&home, "parent", Some(3), &[&trunk[..], &branches].concat());
    home.run(&["import"]).ok();
    session(&home, "clone", Some(3), &[&trunk[..], &[said(6, 2, "user", "Cloned.")]].concat());
    home.run(&["import"]).ok();

    let on_path = |id| {
        let packet = home.run(&["continue", id]).ok();
        ["Trunk.", "Left.", "Right.", "Back again.", "Cloned."].map(|words| packet.contains(words))
    };
    assert_eq!(on_path("parent"), [true, true, false, true, false]);
    assert_eq!(on_path("clone"), [true, false, false, false, true]);
    assert_eq!((home.shown("parent").len(), home.shown("clone").len()), (5, 1));
}

#[test]
fn a_return_to_a_forgotten_row_of_another_branch_keeps_the_trunk() {
    let home = Home::new();
    let entries = [
        said(1, 0, "user", "zqxwvk"),
        said(2, 1, "assistant", "Trunk."),
        said(3, 2, "user", "zqxwvk, on the left"),
        said(4, 2, "user", "Right."),
        said(5, 3, "user", "Back again."),
    ];
    session(&home, "s", Some(3), &entries);
    home.run(&["import"]).ok();
    home.run(&["forget", "--containing", "zqxwvk", "--yes"]).ok();
    assert!(home.run(&["continue", "s"]).ok().contains("Trunk."));
}

#[test]
fn an_old_file_that_pi_rewrites_adds_only_what_is_new() {
    let home = Home::new();
    let entries = [said(1, 0, "user", "yes"), said(2, 1, "assistant", "Done."), said(3, 2, "user", "yes")];
    let mut old = entries.clone();
    for entry in &mut old {
        entry.as_object_mut().unwrap().retain(|field, _| field != "id" && field != "parentId");
    }
    session(&home, "s1", None, &old[..2]);
    assert_eq!(home.json(&["import"])["records"], 3);
    session(&home, "s1", Some(3), &entries);
    assert_eq!(home.json(&["import"])["records"], 1);
    assert_eq!(kinds(&home, "s1"), ["user", "assistant", "user"]);

    session(&home, "s2", Some(4), &entries);
    let outcome = home.run(&["import"]);
    assert!(outcome.code == Some(1) && format!("{outcome:?}").contains("upgrade summa"), "{outcome:?}");
}

#[test]
fn only_typed_words_are_the_users() {
    let home = Home::new();
    let command = |command, hidden| json!({"type": "message", "message": {"role": "bashExecution", "command": command, "output": "", "excludeFromContext": hidden}});
    let entries = [
        said(1, 0, "user", "<skill name=\"tidy\" location=\"/s\">\nSweep.\n</skill>"),
        entry(2, 1, json!({"type": "custom_message", "customType": "summa", "content": "[summa] State."})),
        entry(
            3,
            2,
            json!({"type": "compaction", "summary": "[summa] Compacted conversation", "fromHook": true}),
        ),
        entry(4, 3, command("ls", false)),
        entry(5, 4, command("cat diary", true)),
        entry(6, 5, json!({"type": "hologram"})),
        entry(7, 6, json!({"type": "session_info", "name": "Spring cleaning"})),
    ];
    session(&home, "s1", Some(3), &entries);
    assert_eq!(home.json(&["import"])["not_understood"], 1);
    assert_eq!(kinds(&home, "s1"), ["system", "system", "summary", "system"]);
    assert_eq!(home.json(&["list"])["conversations"][0]["title"], "Spring cleaning");
}

#[test]
fn a_cut_output_is_stored_whole_and_keeps_how_it_failed() {
    let (home, whole) = (Home::new(), lines("build", 3000));
    let file = home.write("whole.log", &whole);
    let tail = format!("{}\nCommand timed out after 5 seconds", &whole[100_000..]);
    let timed_out = after_tool(
        &home,
        "bash",
        json!({"command": "make"}),
        &tail,
        json!({"fullOutputPath": file, "isError": true}),
    );
    assert!(text(&timed_out["replacement"]).contains("timed out after 5 seconds"));
    let read = after_tool(
        &home,
        "read",
        json!({"path": "@whole.log"}),
        &whole[..50_000],
        json!({"truncated": true}),
    );
    for reply in [timed_out, read] {
        let preview = text(&reply["replacement"]);
        assert!(preview.chars().count() <= 4300);
        assert_eq!(home.run(&["read", &doc_id(&preview), "--all"]).ok(), whole);
    }
    assert_eq!(after_tool(&home, "another_extensions_tool", json!({}), &whole, json!({})), Value::Null);
}

#[test]
fn connect_names_the_binary_and_spares_a_file_that_is_not_summas() {
    let home = Home::new();
    let path = home.write(home.root.join(".pi/agent/extensions/summa.js"), "// mine\n");
    assert!(home.run(&["connect", "pi", "--yes"]).error().contains("not summa's"));
    home.run(&["disconnect", "pi", "--yes"]).ok();
    std::fs::remove_file(&path).unwrap();
    home.run(&["connect", "pi", "--yes"]).ok();
    assert!(std::fs::read_to_string(&path).unwrap().contains(r#"const INSTALLATION = {"program":"#));
}

#[test]
fn a_tilde_in_a_hosts_variable_is_the_home_folder() {
    let home = Home::new();
    for (host, variable, file) in
        [("pi", "PI_CODING_AGENT_DIR", "extensions/summa.js"), ("dsh", "DSH_HOME", "cordis.patch.yml")]
    {
        crate::harness::finish(home.command(&["connect", host, "--yes"]).env(variable, "~/agent"), b"").ok();
        assert!(home.root.join("agent").join(file).exists() && !home.project.join("~").exists(), "{host}");
    }
}

#[test]
fn turns_that_hooks_report_from_an_excluded_folder_stay_out_for_good() {
    let home = Home::new();
    let client = home.root.join("client");
    home.set("exclude_projects", &json!([client]).to_string());
    let entries = [said(1, 0, "user", "before"), said(2, 1, "user", "zqxwvk"), said(3, 2, "user", "after")];
    let tell = |event: &str, folder: &PathBuf, written: usize| {
        let path = session(&home, "s1", Some(3), &entries[..written]);
        home.hook("pi", &json!({"event": event, "session": "s1", "cwd": folder, "transcript": path}));
        path
    };
    tell("turn_end", &home.project, 1);
    tell("turn_end", &client, 2);
    assert_eq!(kinds(&home, "s1").len(), 1);
    let path = tell("turn_end", &home.project, 3);
    home.run(&["import", path.to_str().unwrap()]).ok();
    crate::erasure::traces::assert_gone(&home, "zqxwvk");
    assert_eq!(kinds(&home, "s1").len(), 2);
}
