//! History follows its repository.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Home, finish, text};

fn git(folder: &Path, arguments: &[&str]) {
    let mut git = Command::new("git");
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").args(["-c", "user.name=T", "-c", "user.email=t@example.com"]);
    assert!(git.args(arguments).current_dir(folder).output().unwrap().status.success(), "{arguments:?}");
}

fn home_with_history(is_repository: bool) -> Home {
    let home = Home::new();
    if is_repository {
        git(&home.project, &["init", "-q"]);
        git(&home.project, &["commit", "--allow-empty", "-m", "First"]);
        git(&home.project, &["remote", "add", "origin", "git@forge.example:shop/app.git"]);
    }
    let chat = home.chat("s");
    chat.user("The walrus port is 8471.");
    chat.stop();
    home.run(&["list"]).ok();
    home
}

fn run_in(home: &Home, folder: &Path, arguments: &[&str]) -> String {
    finish(home.command(arguments).current_dir(folder), b"").ok()
}

/// How many conversations `list` has there, and how many hits a search.
fn seen_from(home: &Home, folder: &Path) -> [usize; 2] {
    [("conversations", &["list", "--json"][..]), ("hits", &["search", "walrus", "--json"])].map(
        |(field, arguments)| {
            serde_json::from_str::<Value>(&run_in(home, folder, arguments)).unwrap()[field]
                .as_array()
                .unwrap()
                .len()
        },
    )
}

#[test]
fn history_follows_a_rename() {
    let home = home_with_history(true);
    let renamed = home.root.join("renamed");
    fs::rename(&home.project, &renamed).unwrap();
    assert_eq!(seen_from(&home, &renamed), [1, 1]);
    assert!(run_in(&home, &renamed, &["continue"]).contains("The walrus port"));
    assert!(
        run_in(&home, &renamed, &["resume", "--print"]).starts_with(&format!("cd {} ", renamed.display()))
    );
}

#[test]
fn an_export_of_a_renamed_project_holds_the_documents_saved_before() {
    let home = home_with_history(true);
    home.chat("s").tool("save_text", json!({"text": "The walrus key is rotated.", "label": "note"})).ok();
    let renamed = home.root.join("renamed");
    fs::rename(&home.project, &renamed).unwrap();
    let bundle = home.root.join("renamed.summa");
    let (project, file) = (renamed.to_str().unwrap(), bundle.to_str().unwrap());
    assert_eq!(seen_from(&home, &renamed), [1, 2]);
    run_in(&home, &renamed, &["export", "--project", project, "--format", "bundle", "--output", file]);
    let other = Home::new();
    other.run(&["import", file]).ok();
    assert_eq!(other.json(&["search", "rotated", "--all-projects"])["hits"].as_array().unwrap().len(), 1);
}

#[test]
fn a_clone_shares_history_and_a_fork_or_a_stranger_does_not() {
    let home = home_with_history(true);
    git(&home.root, &["clone", "-q", "project", "clone"]);
    let clone = home.root.join("clone");
    assert_eq!(seen_from(&home, &clone), [1, 1]);
    git(&clone, &["remote", "set-url", "origin", "https://forge.example/shop/app"]);
    assert_eq!(seen_from(&home, &clone), [1, 1]);
    git(&clone, &["remote", "set-url", "origin", "https://forge.example/rival/app"]);
    assert_eq!(seen_from(&home, &clone), [0, 0]);

    git(&home.root, &["init", "-q", "stranger"]);
    git(&home.root.join("stranger"), &["commit", "--allow-empty", "-m", "Another"]);
    assert_eq!(seen_from(&home, &home.root.join("stranger")), [0, 0]);
}

#[test]
fn history_follows_a_bundle_to_another_machine() {
    let (laptop, desktop) = (home_with_history(true), Home::new());
    let bundle = desktop.root.join("all.summa");
    laptop.run(&["export", "--format", "bundle", "-o", bundle.to_str().unwrap()]).ok();
    git(&desktop.root, &["clone", "-q", laptop.project.to_str().unwrap(), "work"]);
    drop(laptop);
    desktop.run(&["import", bundle.to_str().unwrap()]).ok();
    assert_eq!(seen_from(&desktop, &desktop.root.join("work")), [1, 1]);
}

#[test]
fn move_mends_a_plain_folder_and_can_be_undone() {
    let home = home_with_history(false);
    let (old, new) = (home.project.to_str().unwrap(), home.root.join("new"));
    fs::rename(old, &new).unwrap();
    assert_eq!(seen_from(&home, &new), [0, 0]);
    let fails = |arguments: &[&str]| finish(home.command(arguments).current_dir(&new), b"").error();
    assert!(fails(&["move", "/srv/unknown", "."]).contains("nothing of the project /srv/unknown"));
    assert!(fails(&["move", old, "/srv/unknown"]).contains("is not a folder"));

    assert!(run_in(&home, &new, &["move", old, "."]).contains("1 conversation"));
    assert_eq!(seen_from(&home, &new), [1, 1]);
    let listed: Value = serde_json::from_str(&run_in(&home, &new, &["list", "--json"])).unwrap();
    assert_eq!(listed["conversations"][0]["project"], json!(new));
    let hits: Value = serde_json::from_str(&run_in(&home, &new, &["search", "walrus", "--json"])).unwrap();
    let arguments = json!({"doc_id": hits["hits"][0]["doc_id"]}).to_string();
    assert!(
        finish(home.command(&["tool", "read"]).current_dir(&new), arguments.as_bytes())
            .ok()
            .contains(&text(&hits["hits"][0]["text"]))
    );

    run_in(&home, &new, &["move", old, old]);
    assert_eq!(seen_from(&home, &new), [0, 0]);
}

#[test]
fn a_folder_that_was_gone_at_the_import_is_known_by_its_worktree_entry_or_its_commit() {
    let home = Home::new();
    git(&home.project, &["init", "-q"]);
    git(&home.project, &["commit", "--allow-empty", "-m", "First"]);
    git(&home.project, &["worktree", "add", "-q", "../removed"]);
    fs::remove_dir_all(home.root.join("removed")).unwrap();
    let head = Command::new("git")
        .args(["rev-parse", "--short", "HEAD"])
        .current_dir(&home.project)
        .output()
        .unwrap();
    let head = String::from_utf8(head.stdout).unwrap();
    for (folder, subject) in [("removed", "Pruned"), ("earlier", "First"), ("unrelated", "Another subject")] {
        let rows = [
            ("user", json!(format!("The walrus was in {folder}."))),
            (
                "assistant",
                json!([{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "git commit"}}]),
            ),
            (
                "user",
                json!([{"type": "tool_result", "tool_use_id": "t", "content": format!("[main {}] {subject}", head.trim())}]),
            ),
        ];
        let rows = rows.map(|(role, content)| {
            json!({"type": role, "sessionId": folder, "cwd": home.root.join(folder), "message": {"role": role, "content": content}})
        });
        home.write(format!("old/{folder}.jsonl"), rows.map(|row| format!("{row}\n")).concat());
    }
    home.run(&["import", "old"]).ok();
    let listed = home.run(&["list"]).ok();
    assert!(
        listed.contains("in removed") && listed.contains("in earlier") && !listed.contains("unrelated"),
        "{listed}"
    );
}

#[test]
fn a_conversation_that_goes_on_in_another_folder_moves_there() {
    let home = home_with_history(false);
    let other = home.root.join("other");
    fs::create_dir(&other).unwrap();
    let chat = home.chat("s");
    chat.hook("SessionStart", json!({"source": "resume", "cwd": other}));
    chat.row(json!({"type": "user", "uuid": "later", "cwd": other, "message": {"content": "The narwhal is here."}}));
    chat.hook("Stop", json!({"cwd": other}));
    assert_eq!(seen_from(&home, &other)[0], 1);
    assert!(run_in(&home, &other, &["search", "narwhal"]).contains("The narwhal is here."));
}

#[test]
fn forgetting_a_project_goes_by_its_path_and_names_the_linked_folders() {
    let home = home_with_history(true);
    git(&home.root, &["clone", "-q", "project", "clone"]);
    let clone = home.root.join("clone");
    assert_eq!(seen_from(&home, &clone), [1, 1]);
    let outcome = home.run(&["forget", "--project", clone.to_str().unwrap(), "--yes"]);
    assert!(outcome.stderr.contains(home.project.to_str().unwrap()), "{outcome:?}");
    assert_eq!(seen_from(&home, &home.project), [1, 1]);
}
