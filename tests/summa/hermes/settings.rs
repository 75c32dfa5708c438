//! What connecting does to `config.yaml`.

use std::fs;

use crate::harness::Home;

#[test]
fn disconnecting_keeps_what_the_user_changed_meanwhile() {
    let home = Home::new();
    let before = "# Mine.\nplugins:\n  enabled:\n    - lcm # keep\ncontext:\n  engine: lcm\n";
    let config = home.write(home.root.join(".hermes/config.yaml"), before);
    home.set("takeover.enabled", "true");
    home.run(&["connect", "hermes", "--yes"]).ok();
    let connected = fs::read_to_string(&config).unwrap();
    assert_eq!(
        connected,
        "# Mine.\nplugins:\n  enabled:\n    - lcm # keep\n    - summa\ncontext:\n  engine: summa\n"
    );
    home.run(&["connect", "hermes", "--yes"]).ok();

    fs::write(&config, connected + "later: true\n").unwrap();
    home.run(&["disconnect", "hermes", "--yes"]).ok();
    assert_eq!(fs::read_to_string(&config).unwrap(), format!("{before}later: true\n"));
    assert!(!home.root.join(".hermes/plugins/summa").exists());
}

#[test]
fn a_broken_file_is_left_alone() {
    let home = Home::new();
    let config = home.write(home.root.join(".hermes/config.yaml"), "model: [open\n");
    let error = home.run(&["connect", "hermes", "--yes"]).error();
    assert!(error.contains("config.yaml") && error.contains("not valid YAML"), "{error}");
    assert_eq!(fs::read_to_string(config).unwrap(), "model: [open\n");
    assert!(!home.root.join(".hermes/plugins").exists());
}

#[test]
fn connecting_follows_the_active_profile() {
    let home = Home::new();
    let (root, work) = (home.root.join(".hermes"), home.root.join(".hermes/profiles/work"));
    home.write(work.join("config.yaml"), "model: small\n");
    home.run(&["connect", "hermes", "--yes"]).ok();
    assert!(root.join("plugins/summa").exists() && !work.join("plugins").exists());

    home.write(root.join("active_profile"), "work\n");
    let report = home.command(&["doctor"]).output().unwrap();
    assert!(String::from_utf8_lossy(&report.stdout).contains("not in Hermes' active profile"));
    home.run(&["connect", "hermes", "--yes"]).ok();
    assert!(work.join("plugins/summa").exists());

    home.run(&["disconnect", "hermes", "--yes"]).ok();
    assert!(!root.join("plugins/summa").exists() && !work.join("plugins/summa").exists());
    assert_eq!(fs::read_to_string(work.join("config.yaml")).unwrap(), "model: small\n");

    let mut connect = home.command(&["connect", "hermes", "--yes"]);
    crate::harness::finish(connect.env("HERMES_HOME", root.join("other")), b"").ok();
    assert!(work.join("plugins/summa").exists() && !root.join("other").exists());
}

#[test]
fn an_active_profile_that_was_deleted_is_named() {
    let home = Home::new();
    let choice = home.write(home.root.join(".hermes/active_profile"), "gone\n");
    for arguments in [&["connect", "hermes", "--yes"][..], &["doctor"]] {
        let report = home.command(arguments).output().unwrap();
        assert!(!report.status.success());
        assert!(String::from_utf8_lossy(&report.stdout).contains("gone, is missing"), "{report:?}");
    }
    fs::remove_file(choice).unwrap();
    home.run(&["connect", "hermes", "--yes"]).ok();
}
