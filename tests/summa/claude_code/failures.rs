//! A failed command as the mod reports it, to a hook that may have been started ahead of the command.

use serde_json::{Value, json};

use crate::harness::{Chat, Home, doc_id, lines, text};

/// What the host makes of a long failure: both ends of its first 30,000 characters.
fn cut_by_host(output: &str) -> String {
    let start = format!("Exit code 3\n{}", &output[..30_000]);
    let tail = &start[start.len() - 5000..];
    format!("{}\n\n... [{} characters truncated] ...\n\n{tail}", &start[..5000], start.len() - 10_000)
}

fn failure(chat: &Chat, error: &str) -> Value {
    let input = json!({"command": "make"});
    let call = chat.call("Bash", &input);
    let fields = json!({"tool_name": "Bash", "tool_input": input, "tool_use_id": call, "error": error});
    chat.event("PostToolUseFailure", fields)
}

fn from_mod(home: &Home, failure: &Value) -> Value {
    json!({"event": "command_failed", "session": "s", "cwd": home.project, "failure": failure})
}

#[test]
fn the_hosts_cut_is_previewed_once_under_its_exit_code() {
    let home = Home::new();
    let error = cut_by_host(&lines("row", 2000));
    let mut failure = failure(&home.chat("s"), &error);
    let preview = text(&home.hook("claude-code", &from_mod(&home, &failure))["replacement"]);
    assert!(preview.starts_with("Exit code 3\n") && preview.len() <= 4300, "{preview}");
    assert!(!preview.contains("All is stored"), "{preview}");
    assert_eq!(home.run(&["read", &doc_id(&preview), "--all"]).ok(), error["Exit code 3\n".len()..]);

    failure["left_to_summa_mod"] = true.into();
    assert_eq!(home.hook("claude-code", &failure), Value::Null);
}

mod waiting {
    use std::fs;
    use std::io::{Read, Write};
    use std::path::PathBuf;
    use std::process::{Child, Stdio};

    use super::*;

    struct WaitingHook {
        home: Home,
        process: Child,
    }

    impl WaitingHook {
        fn start() -> Self {
            let home = Home::new();
            let mut command = home.command(&["hook", "claude-code"]);
            command.env("SUMMA_HOLD_OUTPUTS", json!([home.root.join("temporary")]).to_string());
            let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            process.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
            Self { home, process }
        }

        fn sees(&self, number: usize, output: &str) -> PathBuf {
            let file =
                self.home.write(self.home.root.join(format!("temporary/tasks/{number}.output")), output);
            let is_held = || crate::system::holds_open(self.process.id(), &file);
            let mut attempts = (0..6000).inspect(|_| std::thread::sleep(std::time::Duration::from_millis(5)));
            assert!(attempts.any(|_| is_held()), "the file was never opened");
            file
        }

        /// What is stored once the hook is told that a command failed with this output.
        fn stores_for(self, output: &str) -> String {
            let Self { home, mut process } = self;
            let event = from_mod(&home, &failure(&home.chat("s"), &cut_by_host(output)));
            process.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();
            let reply: Value = serde_json::from_slice(&process.wait_with_output().unwrap().stdout).unwrap();
            home.run(&["read", &doc_id(&text(&reply["replacement"])), "--all"]).ok()
        }
    }

    #[test]
    fn a_deleted_output_file_is_read_only_if_it_is_surely_this_calls() {
        let (own, twin) = (lines("row", 2000), lines("row", 2001));
        for (written, is_whole) in
            [([&lines("other", 2000), &own], true), ([&own, &own], true), ([&twin, &own], false)]
        {
            let hook = WaitingHook::start();
            for (number, output) in written.into_iter().enumerate() {
                fs::remove_file(hook.sees(number, output)).unwrap();
            }
            let stored = hook.stores_for(&own);
            assert_eq!((stored == own, stored.contains("characters truncated")), (is_whole, !is_whole));
        }
    }

    #[test]
    fn a_long_command_keeps_its_output_while_many_others_run() {
        let (hook, own) = (WaitingHook::start(), lines("row", 2000));
        let file = hook.sees(0, &own);
        for number in 1..70 {
            fs::remove_file(hook.sees(number, "done")).unwrap();
        }
        fs::remove_file(file).unwrap();
        assert!(hook.stores_for(&own) == own);
    }
}

#[test]
fn a_waiting_hook_that_is_not_needed_records_no_failure() {
    let home = Home::new();
    let mut command = home.command(&["hook", "claude-code"]);
    let outcome = crate::harness::finish(command.env("SUMMA_HOLD_OUTPUTS", "[]"), b"");
    assert_eq!((outcome.code, outcome.stdout.as_str(), outcome.stderr.as_str()), (Some(0), "\n", ""));
}

#[test]
fn an_import_takes_a_huge_mcp_result_from_the_hosts_file() {
    let home = Home::new();
    let chat = home.chat("main");
    let file =
        home.write(chat.path.with_extension("").join("tool-results/mcp-db-1.txt"), lines("whole", 900));
    let notice = format!(
        "Error: result (60,000 characters) exceeds maximum allowed tokens. Output has been saved to {}.\nFormat: Plain text",
        file.display()
    );
    chat.result(&chat.call("mcp__db__query", &json!({})), &notice, false);
    home.run(&["import", chat.path.to_str().unwrap()]).ok();
    assert!(home.shown("main")[1].1.contains("whole 00900"));
}
