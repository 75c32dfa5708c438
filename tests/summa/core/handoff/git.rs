//! What git printed corrects what the calls alone would suggest.

use serde_json::json;

use super::claims::{assert_says, packet};
use super::state::{each, edit, run, state};
use crate::harness::Home;

#[test]
fn a_status_tells_what_is_uncommitted_whoever_changed_or_committed_it() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Upgrade.");
    edit(&home, &chat, "cart.rs");
    run(&chat, "git status --short", "M go.mod\n?? notes.md", false);
    edit(&home, &chat, "till.rs");
    let listed = packet(&home, &chat);
    assert_says(&listed, "Files changed since `git status` at record 5, latest first: till.rs\n");
    assert_says(&listed, "uncommitted by `git status` at record 5: go.mod, notes.md (untracked)\n");
    assert_says(&listed, "Other files known to have changed before `git status` at record 5: cart.rs\n");

    let long = "On branch main\nChanges not staged for commit:\n  (use \"git add\")\n\tdeleted:    old.rs\n\n\tnot a file";
    run(&chat, "git status", long, false);
    assert_eq!(state(&home, &chat)["git_status"]["uncommitted"], json!(["old.rs (removed)"]));
    run(&chat, "git status --short", "", false);
    assert_says(&packet(&home, &chat), "before git showed a clean tree at record 11: till.rs, cart.rs");
}

#[test]
fn a_status_before_a_quiet_commit_does_not_make_it_pushed() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Commit.");
    run(&chat, "git status -sb && git commit -qam Round", "## main...origin/main\n M cart.rs", false);
    let state = state(&home, &chat);
    assert_eq!((&state["commits"][0]["pushed"], &state["git_status"]), (&json!(false), &json!(null)));
}

#[test]
fn changes_that_were_undone_or_never_made_are_not_listed() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Try it.");
    ["cart.rs", "src/till.rs", "tax.rs"].iter().for_each(|file| edit(&home, &chat, file));
    run(&chat, "git checkout HEAD -- cart.rs && git restore src && git restore --staged tax.rs", "", false);
    run(&chat, "sed -i s/a/b/ gone.rs; echo over", "sed: gone.rs: No such file or directory\nover", false);
    assert_eq!(each(&state(&home, &chat)["files"], "path"), ["tax.rs"]);

    run(&chat, "git stash", "Saved working directory and index state WIP on main", false);
    assert_says(&packet(&home, &chat), "Changes stashed, with no pop recorded: record 13");
    run(&chat, "git stash pop -q", "", false);
    assert_eq!(state(&home, &chat)["stashes"], json!([]));
}

#[test]
fn a_merge_is_a_commit_and_a_rebase_takes_back_no_push() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Merge.");
    run(&chat, "git merge --no-ff cart -m 'Take the cart'", "Merge made by the 'ort' strategy.", false);
    run(&chat, "git push", "   1111111..2222222  main -> main", false);
    assert_says(&packet(&home, &chat), "Take the cart (record 3, then its branch was pushed at record 5)");
    run(&chat, "git rebase base", "Successfully rebased and updated refs/heads/main.", false);
    assert_says(&packet(&home, &chat), "perhaps replaced or dropped at record 7, no push recorded since)");
}

#[test]
fn a_call_that_names_another_folder_runs_there() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Commit the other one.");
    let call = json!({"command": "git commit -am Other", "workdir": "/srv/other"});
    chat.result(&chat.call("Bash", &call), "[trial 1111111] Other", false);
    let state = state(&home, &chat);
    assert_eq!((&state["branch"], &state["commits"][0]["folder"]), (&json!("main"), &json!("/srv/other")));
}

#[test]
fn the_order_of_a_lines_steps_counts_and_not_that_of_its_output() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Ship it.");
    run(&chat, "git commit -am One", "[main 1111111] One", false);
    run(&chat, "git push && git commit -qam Two", "   0000000..1111111  main -> main", false);
    assert_says(
        &packet(&home, &chat),
        "Two (record 5, no push recorded)\n  1111111 One (record 3, pushed at record 5)",
    );

    run(
        &chat,
        "git status; sed -i s/a/b/ cart.rs",
        "On branch main\nnothing to commit, working tree clean",
        false,
    );
    assert_says(&packet(&home, &chat), "since git showed a clean tree at record 7, latest first: cart.rs");

    let saved = "Saved working directory and index state WIP on main";
    run(&chat, "git stash", saved, false);
    run(&chat, "git stash pop && git stash", saved, false);
    assert_says(&packet(&home, &chat), "with no pop recorded: record 11\n");
}

#[test]
fn a_line_that_visits_two_repositories_does_not_mix_them() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Compare them.");
    run(&chat, "git -C /srv/other status; git log -1 --oneline", "On branch trial\n1111111 One", false);
    run(&chat, "git commit -am Two; git -C /srv/other status", "[main 2222222] Two\nOn branch trial", false);
    let state = state(&home, &chat);
    assert_eq!((&state["branch"], &state["commits"][0]["folder"]), (&json!("main"), &json!(null)));
    assert_eq!(each(&state["commits"], "branch"), ["main"]);
}

#[test]
fn a_rebase_that_stops_at_a_conflict_ends_the_claims_before_it() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Rebase.");
    run(
        &chat,
        "git commit -am One && git push",
        "[main 1111111] One\n   0000000..1111111  main -> main",
        false,
    );
    let conflict =
        "Rebasing (1/1)\rCONFLICT (content): Merge conflict in cart.rs\nerror: could not apply 1111111";
    run(&chat, "git rebase base 2>&1 | tail", conflict, false);
    run(&chat, "git status --short", "UU cart.rs", false);
    let stopped = packet(&home, &chat);
    assert_says(&stopped, "Last recorded branch: main, but the command at record 5 may have left it");
    assert_says(&stopped, "cart.rs (conflict)");

    let done = "Rebasing (1/1)\rSuccessfully rebased and updated refs/heads/main.";
    run(&chat, "git add cart.rs && git rebase --continue 2>&1 | tail", done, false);
    run(&chat, "git push -f", " + 1111111...2222222 main -> main (forced update)", false);
    let state = state(&home, &chat);
    assert_eq!((&state["branch"], &state["git_status"]), (&json!("main"), &json!(null)));
    assert_eq!((&state["commits"][0]["pushed"], &state["failing"]), (&json!(false), &json!([])));
    assert_says(&packet(&home, &chat), "dropped at record 9, then its branch was pushed at record 11)");
}

#[test]
fn a_push_of_another_commit_does_not_prove_the_recorded_one_pushed() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Commit.");
    run(&chat, "git commit -am One", "[main 1111111] One", false);
    chat.user("I amended it. Push.");
    run(&chat, "git push", "   0000000..2222222  main -> main", false);
    assert_eq!(state(&home, &chat)["commits"][0]["pushed"], false);
}

#[test]
fn quiet_moves_of_the_branch_are_followed_or_doubted() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Tidy the branches.");
    for (command, branch) in [
        ("git checkout -qb cart && git branch -m till", json!("till")),
        ("git checkout -q main", json!("main")),
        ("git checkout -q v1", json!(null)),
        ("git switch -q till", json!("till")),
        ("git my-alias", json!(null)),
    ] {
        run(&chat, command, "", false);
        assert_eq!(state(&home, &chat)["branch"], branch, "{command}");
    }
}

#[test]
fn changes_that_no_record_names_are_not_passed_over() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Upgrade.");
    run(&chat, "git commit -am One && touch till.go", "[main 1111111] One", false);
    run(&chat, "go test ./... && go get -u ./...", "ok  \tshop\t0.1s", false);
    run(&chat, "git stash pop", "CONFLICT (content): Merge conflict in cart.go", true);
    let packet = packet(&home, &chat);
    assert_says(&packet, "since the last recorded commit, latest first: till.go\n");
    assert_says(&packet, "by commands such as: `git stash pop` (record 7), `go get -u ./...` (record 5)\n");
    assert_says(&packet, "`go test ./...` (record 5; files may have changed since)");
    assert_says(&packet, "`git stash pop` (record 7): CONFLICT");
}
