//! `summa run`.
#![cfg(unix)]

use std::fs;
use std::io::Read;
use std::process::{Command, Stdio};

use crate::harness::{Home, Outcome, doc_id, finish, lines};

fn script(home: &Home, script: &str) -> Outcome {
    home.run(&["run", "--", "sh", "-c", script])
}

#[test]
fn a_failing_commands_whole_output_is_kept() {
    let home = Home::new();
    let (before, after) = (lines("before", 900), lines("after", 900));
    home.write("before", &before);
    home.write("after", &after);
    let outcome = script(&home, "cat before; echo 'error: no space' >&2; cat after; exit 3");
    assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(3), ""));
    assert!(outcome.stdout.chars().count() <= 4300);
    assert!(
        outcome.stdout.contains("line 901: error: no space\n") && outcome.stdout.contains("Exit status 3.")
    );
    let stored = home.run(&["read", &doc_id(&outcome.stdout), "--all"]).ok();
    assert_eq!(stored, format!("{before}error: no space\n{after}"));
}

#[test]
fn a_short_output_is_printed_exactly_and_stored_masked() {
    let home = Home::new();
    let command = ["run", "--", "env", "DB_PASSWORD=swordfish", "cat"];
    assert_eq!(home.feed(&command, "\x1b[1m API_KEY=abc123xyz").ok(), "\x1b[1m API_KEY=abc123xyz");
    assert_eq!(home.run(&["read", "1", "--all"]).ok(), "\x1b[1m API_KEY=[REDACTED:secret]");
    let described = home.json(&["read", "1"]).to_string();
    assert!(described.contains("DB_PASSWORD=[REDACTED") && !described.contains("swordfish"), "{described}");
    assert_eq!(home.command(&["run", "--", "printf", r"\377"]).output().unwrap().stdout, [0xff]);
}

#[test]
fn a_saving_is_counted_against_what_the_host_would_have_sent() {
    for (in_host, count, code, would_send) in [
        (false, 400, 0, None),
        (true, 400, 0, Some(20_000)),
        (true, 4000, 1, Some(10_000)),
        (true, 4000, 0, Some(2250)),
    ] {
        let home = Home::new();
        home.write("log", lines("row", count));
        let mut command = home.command(&["run", "--", "sh", "-c", &format!("cat log; exit {code}")]);
        command.envs(in_host.then_some(("CLAUDE_CODE_SESSION_ID", "s1")));
        let shown = finish(&mut command, b"").stdout.chars().count();
        assert_eq!(home.json(&["stats"])["saved_chars"], would_send.map_or(0, |chars: usize| chars - shown));
    }
}

#[test]
fn what_cannot_be_stored_is_printed_whole() {
    let breakages: [fn(&Home); 3] = [
        |home| fs::write(&home.data, "not a folder").unwrap(),
        |home| home.set("exclude_projects", &format!("[{:?}]", home.project)),
        |home| {
            home.set("redact", "true");
            let _ = fs::remove_dir_all(home.data.join("log"));
            fs::write(home.data.join("log"), "not a folder").unwrap();
        },
    ];
    for breakage in breakages {
        let home = Home::new();
        home.write("log", lines("row", 400));
        breakage(&home);
        let outcome = script(&home, "cat log; exit 7");
        assert_eq!((outcome.code, outcome.stdout), (Some(7), lines("row", 400)));
        assert!(outcome.stderr.contains("not stored"), "{}", outcome.stderr);
    }
}

#[test]
fn a_signal_reaches_the_command_and_its_output_survives() {
    let home = Home::new();
    let ready = home.project.join("ready");
    assert!(Command::new("mkfifo").arg(&ready).status().unwrap().success());
    let waiting =
        "trap 'echo stopping; exit 9' TERM; echo started; : > ready; for i in $(seq 300); do sleep 0.1; done";
    let child = home.command(&["run", "--", "sh", "-c", waiting]).stdout(Stdio::piped()).spawn().unwrap();
    fs::File::open(ready).unwrap().read_to_end(&mut Vec::new()).unwrap();
    assert!(Command::new("sh").args(["-c", &format!("kill {}", child.id())]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stdout.as_slice()), (Some(9), &b"started\nstopping\n"[..]));
    assert_eq!(script(&home, "kill -9 $$").code, Some(137));
}

#[test]
fn a_program_left_in_the_background_is_not_waited_for() {
    let home = Home::new();
    let process = script(&home, "sleep 60 & echo $!").ok();
    let was_running = Command::new("sh").args(["-c", &format!("kill {process}")]).status().unwrap().success();
    assert!(was_running);
}

#[test]
fn a_command_that_cannot_start_is_named() {
    let home = Home::new();
    let outcome = home.run(&["run", "--", "make && make check"]);
    assert_eq!(outcome.code, Some(127));
    assert!(outcome.stderr.contains("cannot run make && make check") && outcome.stderr.contains("sh -c"));
    home.write("notes", "");
    assert_eq!(home.run(&["run", "--", "./notes"]).code, Some(126));
    assert_eq!(home.run(&["run"]).code, Some(2));
}

#[test]
fn a_command_that_leads_into_an_excluded_folder_is_not_stored() {
    let home = Home::new();
    let private = home.project.with_file_name("private");
    fs::create_dir(&private).unwrap();
    fs::write(private.join("diary"), lines("row", 900)).unwrap();
    home.set("exclude_projects", &format!("[{private:?}]"));
    for line in [format!("cat {}/diary", private.display()), "cd ../private && cat diary".to_owned()] {
        let outcome = script(&home, &line);
        assert_eq!((outcome.code, outcome.stdout), (Some(0), lines("row", 900)));
        assert!(outcome.stderr.contains("exclude_projects"), "{}", outcome.stderr);
    }
    assert_eq!(script(&home, "echo ../elsewhere").ok(), "../elsewhere\n");
    assert_eq!(home.run(&["read", "1", "--all"]).ok(), "../elsewhere\n");
}
