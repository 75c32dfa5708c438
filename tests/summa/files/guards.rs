use serde_json::json;

use super::{assert_reasons, labels, save_some};
use crate::harness::{Home, doc_id, finish};
use crate::search::{found, hits};

/// What `save_file` says of a path that it must refuse.
#[track_caller]
fn refusal(home: &Home, path: &str) -> String {
    let outcome = home.tool("save_file", json!({"path": path}));
    assert_eq!(outcome.code, Some(1), "{outcome:?}");
    outcome.stdout + &outcome.stderr
}

#[test]
fn credentials_are_refused_and_secrets_in_other_files_are_masked() {
    let home = Home::new();
    let token = ["ghp_", &"a1B2c3".repeat(6)].concat();
    home.write(".env.local", "A=1");
    home.write("deploy", ["-----BEGIN OPENSSH PRIVATE", " KEY-----\nb3BlbnNzaA==\n"].concat());
    home.write("../.ssh/config", "Host a");
    home.write(".env.example", format!("use {token} here"));
    let saved =
        save_some(&home, &[".env.local", "deploy", "~/.ssh/config", "../.summa/format", ".env.example"]);
    assert_reasons(&saved, &["credentials", "private key", "credentials", "own archive"]);
    let stored = home.run(&["read", &saved["documents"][0]["doc_id"].to_string(), "--all"]).ok();
    assert!(stored.starts_with("use ") && !stored.contains(&token));
}

#[test]
fn the_tool_keeps_to_its_roots() {
    let home = Home::new();
    home.write("inside.md", "vole inside");
    let outside = home.write("../project-two/outside.md", "vole outside");
    doc_id(&home.tool("save_file", json!({"path": "inside.md"})).ok());
    for path in
        ["../project-two/outside.md", outside.to_str().unwrap(), "../project-two/absent.md", "~", "sub/../.."]
    {
        assert!(refusal(&home, path).contains("outside the allowed roots"), "{path}");
    }
    assert!(refusal(&home, "-").contains("does not exist") && refusal(&home, "").contains("path is empty"));
    let arguments = json!({"path": "inside.md"}).to_string();
    assert_eq!(home.feed(&["tool", "save_file", "--host", "hermes"], &arguments).code, Some(1));
    home.write("../inside.md", "vole at home");
    assert_eq!(
        finish(home.command(&["tool", "save_file"]).current_dir(&home.root), arguments.as_bytes()).code,
        Some(1)
    );
    assert_eq!(found(&home, "text", &["vole", "--all-projects"]), ["vole inside"]);

    home.set("roots", &json!([home.root.join("project-two")]).to_string());
    home.tool("save_file", json!({"path": "../project-two/outside.md"})).ok();
    assert!(refusal(&home, "inside.md").contains("outside the allowed roots"));
}

#[test]
fn nothing_is_saved_from_an_excluded_folder() {
    let home = Home::new();
    home.write("private/a.md", "shrew");
    home.write("public.md", "open");
    home.set("exclude_projects", &json!([home.project.join("private")]).to_string());
    assert_eq!(labels(&home.json(&["save", "."])), ["public.md"]);
    assert!(home.run(&["save", "private/a.md"]).error().contains("exclude_projects"));
    assert!(hits(&home, &["shrew", "--all-projects"]).is_empty());
}

#[cfg(unix)]
#[test]
fn links_are_judged_by_where_they_lead_and_special_files_are_not_opened() {
    use std::os::unix::fs::symlink;
    let home = Home::new();
    home.write("docs/own.md", "newt inside");
    symlink(home.write("../outside/a.md", "newt outside"), home.project.join("docs/link.md")).unwrap();
    symlink(home.root.join("outside"), home.project.join("docs/linked")).unwrap();
    symlink(home.write(".env", "newt=1"), home.project.join("docs/harmless.txt")).unwrap();
    let _socket = std::os::unix::net::UnixListener::bind(home.project.join("socket")).unwrap();
    assert!(refusal(&home, "docs/link.md").contains("outside the allowed roots"));
    assert!(refusal(&home, "docs/linked/a.md").contains("outside the allowed roots"));
    assert!(refusal(&home, "docs/harmless.txt").contains("credentials"));
    assert!(refusal(&home, "socket").contains("not a regular file"));
    home.tool("save_file", json!({"path": "docs"})).ok();
    assert_eq!(found(&home, "text", &["newt"]), ["newt inside"]);
}
