use std::fs;
use std::os::windows::fs::OpenOptionsExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::erasure::traces::{assert_gone, assert_sound, assert_stored, files, save};
use crate::harness::{Home, doc_id, finish, lines, text};

/// A command whose `PATH` starts with the project's folder `tools`.
fn with_tools(home: &Home, arguments: &[&str]) -> Command {
    let mut command = home.command(arguments);
    let (_, path) = command.get_envs().find(|(name, _)| *name == "PATH").unwrap();
    let path = format!("{};{}", home.project.join("tools").display(), path.unwrap().display());
    command.env("PATH", path);
    command
}

#[test]
fn run_finds_a_cmd_file_by_its_bare_name_and_keeps_its_output() {
    let home = Home::new();
    home.write("log", lines("row", 900));
    // npm puts a script for Git Bash beside each of its own.
    home.write("tools/npm", "#!/bin/sh\n");
    home.write("tools/npm.cmd", "@echo asked to %1\r\n@type log\r\n@exit /b 3\r\n");
    for lacks_endings in [false, true] {
        let mut command = with_tools(&home, &["run", "--", "npm", "test"]);
        if lacks_endings {
            command.env_remove("PATHEXT");
        }
        let outcome = finish(&mut command, b"");
        assert_eq!(outcome.code, Some(3), "{outcome:?}");
        let stored = home.run(&["read", &doc_id(&outcome.stdout), "--all"]).ok();
        assert_eq!(stored.replace('\r', ""), format!("asked to test\n{}", lines("row", 900)));
    }
    assert_eq!(home.run(&["run", "--", "no-such-program"]).code, Some(127));
}

#[test]
fn run_passes_a_percent_sign_to_a_cmd_file() {
    let home = Home::new();
    home.write("tools/say.cmd", "@echo %~1\r\n");
    assert_eq!(finish(&mut with_tools(&home, &["run", "--", "say", "%PATH%"]), b"").ok().trim(), "%PATH%");
}

#[test]
fn every_spelling_of_an_excluded_folder_is_left_out() {
    let home = Home::new();
    let private = home.root.join("Private");
    let deep =
        home.write(private.join("long name ".repeat(15).trim()).join("name ".repeat(30) + ".txt"), "diary");
    home.set("exclude_projects", &format!("[{private:?}]"));
    let native = private.to_str().unwrap();
    let forward = native.replace('\\', "/");
    let git_bash = format!("/{}{}", forward[..1].to_lowercase(), &forward[2..]);
    let chat = home.chat("main");
    for folder in [native, &forward, &git_bash, &native.to_lowercase(), "~/private", r"..\Private"] {
        let output = format!("zqxwvk\n{}", lines("row", 400));
        assert!(chat.bash(&format!("cat '{folder}/diary'"), &output) == output, "{folder}");
    }
    chat.stop();
    assert_gone(&home, "zqxwvk");
    let refusal = home.run(&["save", deep.to_str().unwrap()]);
    assert!(format!("{refusal:?}").contains("exclude_projects"), "{refusal:?}");
    assert!(chat.bash(&format!("cat {git_bash}-not/log"), &lines("row", 400)).contains("doc_id="));
}

#[test]
fn an_erasure_waits_for_a_reader_and_never_claims_what_it_could_not_do() {
    for ending in ["seg", "term"] {
        let home = Home::new();
        save(&home, "note", "holds zqxwvk");
        assert_stored(&home, "zqxwvk");
        let file = files(&home.data).into_iter().find(|path| path.extension().is_some_and(|it| it == ending));
        // As a virus scanner opens it: others may read and write, but not delete.
        let reader = fs::File::options().read(true).share_mode(3).open(file.unwrap()).unwrap();
        let refused = home.run(&["forget", "--label", "note", "--yes"]);
        assert!(refused.code == Some(1) && !refused.stdout.contains("Erased"), "{ending}: {refused:?}");
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_secs(2));
                drop(reader);
            });
            home.run(&["compact"]).ok();
        });
        assert_gone(&home, "zqxwvk");
        assert_sound(&home);
    }
}

#[test]
fn a_running_program_is_upgraded_twice_and_uninstalls_itself() {
    let home = Home::new();
    let (bin, program) = (home.data.join("bin"), home.data.join("bin").join("summa.exe"));
    let installed = |arguments: &[&str]| {
        let mut command = Command::new(&program);
        command.args(arguments).env_clear().envs(crate::system::bare_environment(&home.root));
        command.env("TMP", &home.root);
        command
    };
    let mut command = home.command(&["setup", "--yes"]);
    let said = finish(command.env("PATH", home.root.join("bin")), b"").ok();
    assert!(said.contains(&format!("'Path', '{};'", bin.display())) && !said.contains("export"), "{said}");
    assert!(!home.root.join("bin").exists(), "a copy on PATH would miss the next upgrade");

    let mut servers = Vec::new();
    for _ in 0..2 {
        // Bytes at its end make it another build, and it still runs.
        let mut older = fs::File::options().append(true).open(&program).unwrap();
        std::io::Write::write_all(&mut older, b"older").unwrap();
        drop(older);
        servers.push(installed(&["mcp"]).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        home.run(&["setup", "--yes"]).ok();
        assert!(fs::read(&program).unwrap() == fs::read(env!("CARGO_BIN_EXE_summa")).unwrap());
    }
    for mut server in servers {
        server.wait().unwrap();
    }
    finish(&mut installed(&["uninstall", "--yes"]), b"").ok();
    assert!(!bin.exists(), "{:?}", files(&bin));
}

#[test]
fn hermes_is_found_in_the_local_application_data() {
    let home = Home::new();
    let hermes = home.root.join("Local").join("hermes");
    fs::create_dir_all(&hermes).unwrap();
    let mut command = home.command(&["connect", "hermes", "--yes"]);
    finish(command.env_remove("HERMES_HOME").env("LOCALAPPDATA", home.root.join("Local")), b"").ok();
    assert!(hermes.join("plugins/summa/plugin.yaml").exists() && !home.root.join(".hermes").exists());
}

#[test]
fn a_codex_hook_runs_in_powershell_with_a_custom_data_folder() {
    let home = Home::new();
    let data = home.root.join("O'Brien $x & co");
    finish(home.command(&["connect", "codex", "--yes"]).env("SUMMA_DIR", &data), b"").ok();
    let hooks: Value =
        serde_json::from_slice(&fs::read(home.root.join(".codex/hooks.json")).unwrap()).unwrap();
    let line = text(&hooks["hooks"]["PostToolUse"][0]["hooks"][0]["command"]);
    let event = json!({
        "hook_event_name": "PostToolUse", "session_id": "s", "cwd": home.project, "tool_name": "Bash",
        "tool_use_id": "c", "tool_input": {"command": "make"}, "tool_response": lines("row", 400),
    });
    let mut shell = Command::new("powershell");
    shell.args(["-NoProfile", "-Command", &line]).envs(crate::system::bare_environment(&home.root));
    let number = doc_id(&finish(&mut shell, event.to_string().as_bytes()).ok());
    let stored = finish(home.command(&["read", &number, "--all"]).env("SUMMA_DIR", &data), b"").ok();
    assert_eq!(stored, lines("row", 400));
}
