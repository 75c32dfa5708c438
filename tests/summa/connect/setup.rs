#[cfg(unix)]
use std::fs;

use serde_json::json;

use super::{home_with, settings_text};
#[cfg(unix)]
use super::{plugin, settings_path};
use crate::harness::{Home, finish};

#[cfg(unix)]
#[test]
fn setup_installs_imports_and_upgrades_and_uninstall_keeps_only_the_archive() {
    let home = Home::new();
    home.chat("earlier").user("An old request.");
    let (link, program) = (home.root.join(".local/bin/summa"), home.data.join("bin/summa"));
    let setup = || finish(home.command(&["setup", "--yes"]).env("PATH", link.parent().unwrap()), b"").ok();
    let said = setup();
    assert!(said.contains("Imported 1 record") && !said.contains("export PATH"), "{said}");
    assert_eq!(fs::read_link(&link).unwrap(), program);
    let hooks = fs::read_to_string(plugin(&home).join("hooks/hooks.json")).unwrap();
    assert!(hooks.contains(program.to_str().unwrap()));
    for file in ["hooks/hooks.json", "hooks/mod.js", ".mcp.json", "commands/stats.md"] {
        assert!(
            !fs::read_to_string(plugin(&home).join(file)).unwrap().to_lowercase().contains("root}"),
            "{file}"
        );
    }

    fs::remove_file(&program).unwrap();
    fs::write(&program, "an older build").unwrap();
    setup();
    assert_eq!(home.json(&["doctor"])["ok"], true);

    home.write(home.data.join("config.toml"), "not = = toml");
    assert!(home.run(&["uninstall", "--yes"]).ok().contains(home.data.to_str().unwrap()));
    assert!(
        !link.is_symlink() && !program.exists() && !plugin(&home).exists() && !settings_path(&home).exists()
    );
    home.write(home.data.join("config.toml"), "");
    assert_eq!(home.shown("earlier").len(), 1);
}

#[test]
fn with_no_host_and_no_place_for_a_link_setup_says_what_to_do() {
    let home = Home::new();
    let said = finish(home.command(&["setup", "--yes"]).env("PATH", ""), b"").ok();
    let advice = if cfg!(windows) { "SetEnvironmentVariable('Path'" } else { "export PATH=" };
    assert!(said.contains("No host was found") && said.contains(advice), "{said}");
    assert!(!home.root.join(".claude").exists());
}

#[test]
fn one_hosts_broken_settings_do_not_stop_the_others() {
    let home = home_with("{broken");
    let pi_extension =
        home.write(home.root.join(".pi/agent/settings.json"), "{}").with_file_name("extensions");
    assert!(home.run(&["setup", "--yes"]).error().contains("Claude Code"));
    assert!(pi_extension.exists());
    home.run(&["uninstall", "--yes"]).ok();
    assert!(!pi_extension.exists());
    assert_eq!(settings_text(&home), "{broken");
}

/// What the command prints while a person types these lines.
#[cfg(unix)]
fn typing(home: &Home, arguments: &[&str], lines: &str) -> String {
    use std::io::Write;
    use std::os::fd::FromRawFd;
    use std::ptr::null_mut;

    let (mut keyboard, mut terminal) = (0, 0);
    // SAFETY: `openpty` fills both numbers with new descriptors, which the two files then own.
    let (mut keyboard, terminal) = unsafe {
        assert_eq!(libc::openpty(&mut keyboard, &mut terminal, null_mut(), null_mut(), null_mut()), 0);
        (fs::File::from_raw_fd(keyboard), fs::File::from_raw_fd(terminal))
    };
    // A question too many gets the end of input instead of waiting.
    write!(keyboard, "{lines}\x04\x04\x04\x04").unwrap();
    let output = home.command(arguments).stdin(terminal).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// One conversation, whose context grows by 5,000 tokens a turn.
fn home_with_history(turns: u64) -> Home {
    let home = home_with("{}");
    let chat = home.chat("earlier");
    for turn in 0..turns {
        chat.user("Mend the tokenizer now.");
        let usage = json!({"input_tokens": 0, "cache_creation_input_tokens": 5000, "cache_read_input_tokens": 20_000 + 5000 * turn, "output_tokens": 10});
        let content = json!([{"type": "thinking", "thinking": "so on ".repeat(2800)}, {"type": "text", "text": "so far ".repeat(400)}]);
        let message =
            json!({"id": format!("m{turn}"), "model": "claude-opus-4-5", "content": content, "usage": usage});
        chat.row(json!({"type": "assistant", "message": message}));
    }
    home
}

fn setting(home: &Home, key: &str) -> String {
    home.run(&["config", "get", key]).ok().trim().to_owned()
}

#[test]
fn setup_is_brief_chooses_no_spending_and_ends_with_a_search_that_works() {
    let home = home_with_history(3);
    assert!(home.run(&["setup", "--dry-run"]).ok().contains("summa__search"));
    let said = home.run(&["setup", "--yes"]).ok();
    let before = said.split("is connected").next().unwrap();
    assert!(before.starts_with("Found Claude Code.") && before.lines().count() < 12, "{said}");
    assert!(!said.contains("summa__search") && said.contains("too little to recommend"), "{said}");
    assert_eq!([setting(&home, "fold.enabled"), setting(&home, "summary.writer")], ["false", "off"]);
    let search: Vec<_> = said.lines().last().unwrap().split_whitespace().skip(1).collect();
    assert!(home.run(&search).ok().contains("Mend the"), "{search:?}");
}

#[test]
fn the_fold_option_is_shown_first_and_outlasts_an_upgrade() {
    let home = home_with("{}");
    assert!(home.run(&["connect", "codex", "--with", "fold"]).error().contains("not an option"));
    assert!(
        home.run(&["connect", "claude-code", "--with", "fold", "--dry-run"])
            .ok()
            .contains("Turn the fold on")
    );
    assert!(!home.data.exists());
    home.run(&["connect", "claude-code", "--with", "fold", "--yes"]).ok();
    home.set("summary.writer", "agent");
    home.run(&["setup", "--yes"]).ok();
    assert_eq!([setting(&home, "fold.enabled"), setting(&home, "summary.writer")], ["true", "agent"]);
    home.run(&["setup", "--yes", "--without", "fold"]).ok();
    assert_eq!(setting(&home, "fold.enabled"), "false");
}

#[cfg(unix)]
#[test]
fn a_person_is_asked_once_about_the_fold_and_the_writer_with_their_own_costs() {
    for (answers, fold, writer) in [("d\ny\ny\n9\n2\n", "true", "host"), ("d\ny\n\n\n", "false", "")] {
        let home = home_with_history(80);
        // This answers the host's own offers.
        home.run(super::CONNECT).ok();
        let said = typing(&home, &["setup"], answers);
        assert!(
            said.contains("1 conversation of yours") && said.contains("The fold is recommended."),
            "{said}"
        );
        assert!(said.contains("% to your bill (recommended)"), "{said}");
        assert_eq!(
            [setting(&home, "fold.enabled"), setting(&home, "hosts.claude-code.writer")],
            [fold, writer]
        );
        let again = typing(&home, &["setup"], "y\n");
        assert!(!again.contains("The fold") && !again.contains("Who should write"), "{again}");
    }
}
