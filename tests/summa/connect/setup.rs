use std::fs;

use super::{home_with, plugin, settings_path, settings_text};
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
    assert!(said.contains("No host was found") && said.contains("export PATH="), "{said}");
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
