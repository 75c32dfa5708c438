//! A form saves what the person changed and nothing else, and loses nothing that was typed.

use std::fs;

use super::{Console, filled, setting};
use crate::harness::Home;

#[test]
fn a_page_that_was_open_undoes_no_newer_change() {
    let home = Home::new();
    let console = Console::start(&home);
    let page = console.get("settings").ok();
    home.set("exclude_projects", "/work/client");
    home.set("archive", "false");
    console.post("settings", &filled(&page, "value=\"privacy\"", &[("redact_patterns", "ACME-[0-9]+")])).ok();
    assert_eq!(
        ["exclude_projects", "archive", "redact_patterns"].map(|key| setting(&home, key)),
        ["[\"/work/client\"]", "false", "[\"ACME-[0-9]+\"]"]
    );
}

#[test]
fn a_field_that_changed_elsewhere_is_pointed_out_before_it_is_replaced() {
    let home = Home::new();
    home.set("exclude_projects", "/a\n/b");
    let console = Console::start(&home);
    let page = console.get("settings").ok();
    home.set("exclude_projects", "/a\n/b\n/theirs");
    let typed = [("exclude_projects", "/b\r\n/mine"), ("redact", "false")];
    let conflict = console.post("settings", &filled(&page, "value=\"privacy\"", &typed));
    assert!(conflict.status == 409 && conflict.body.contains("changed elsewhere"));
    assert_eq!(setting(&home, "redact"), "true");
    console.post("settings", &filled(&conflict.body, "value=\"privacy\"", &[])).ok();
    assert_eq!(setting(&home, "exclude_projects"), "[\"/b\",\"/theirs\",\"/mine\"]");
    assert_eq!(setting(&home, "redact"), "false");
}

#[test]
fn a_hosts_writer_is_saved_in_the_same_way() {
    let home = Home::new();
    home.write(home.root.join(".codex/config.toml"), "");
    let console = Console::start(&home);
    let page = console.get("connections").ok();
    home.set("hosts.codex.writer", "host");
    console.post("writer", &filled(&page, "hosts.codex.model", &[("model", "small")])).ok();
    assert_eq!(
        ["writer", "model"].map(|key| setting(&home, &format!("hosts.codex.{key}"))),
        ["host", "small"]
    );
    let conflict = console.post("writer", &filled(&page, "hosts.codex.model", &[("model", "large")]));
    assert!(conflict.status == 409 && conflict.body.contains("value=\"large\""));
}

#[test]
fn a_value_of_the_wrong_type_is_mended_or_said_to_be_wrong() {
    let home = Home::new();
    let console = Console::start(&home);
    home.write(home.data.join("config.toml"), "max_chars = \"9000\"\nredact = \"yes\"\n");
    let page = console.get("settings").ok();
    assert_eq!(page.matches("The file holds a wrong value").count(), 2);
    let page = console.post("settings", &filled(&page, "value=\"shortening\"", &[])).ok();
    assert!(page.contains("out of action") && !page.contains("notice good"));
    let page = console.post("settings", &filled(&page, "value=\"privacy\"", &[])).ok();
    assert!(page.contains("notice good"));
    assert_eq!(
        fs::read_to_string(home.data.join("config.toml")).unwrap(),
        "max_chars = 9000\nredact = true\n"
    );
}

#[test]
fn no_field_stores_or_repeats_a_key() {
    let home = Home::new();
    let console = Console::start(&home);
    let (page, key) = (console.get("settings").ok(), "k9Qw3Er7Ty1Ui5Op8As2Df6Gh");
    assert!(!console.post("import", &[("path", key)]).body.contains(key));
    for field in [
        "summary.api.key_file",
        "summary.api.key_env",
        "summary.api.url",
        "summary.model",
        "max_chars",
        "keep_whole",
        "roots",
    ] {
        let refused = console.post("settings", &filled(&page, &format!("name=\"{field}\""), &[(field, key)]));
        assert!(refused.status == 422 && !refused.body.contains(key), "{field}");
    }
    assert!(!home.data.join("config.toml").exists());
    home.write(home.data.join("config.toml"), format!("summary.api.key_file = \"{key}\"\n"));
    assert!(!console.get("settings").ok().contains(key));
}

#[test]
fn a_mistyped_import_path_stays_in_its_form() {
    let home = Home::new();
    let console = Console::start(&home);
    let missing = home.root.join("missing");
    for (path, reason) in [(missing.to_str().unwrap(), "Cannot open"), ("relative", "whole path")] {
        let page = console.post("import", &[("path", path)]).body;
        assert!(page.contains(&format!("value=\"{path}\"")) && page.contains(reason), "{page}");
    }
}

#[test]
fn every_number_is_read_alike_in_its_field_and_by_the_command() {
    let (home, typed_at_a_terminal) = (Home::new(), Home::new());
    let console = Console::start(&home);
    for (key, typed, meant) in [
        ("max_chars", "9,000", "9000"),
        ("max_source_chars", "40 000", "40000"),
        ("summary.leaf_chars", "8,000", "8000"),
        ("summary.daily_tokens", "1.5M", "1500000"),
        ("fold.min_context", "80K tokens", "80000"),
        ("max_stored_mb", "8,000", "8000"),
        ("max_file_mb", "1 GB", "1000"),
        ("max_age_days", "2 weeks", "14"),
    ] {
        let page = console.get("settings").ok();
        console.post("settings", &filled(&page, &format!("name=\"{key}\""), &[(key, typed)])).ok();
        typed_at_a_terminal.set(key, typed);
        assert_eq!([setting(&home, key), setting(&typed_at_a_terminal, key)], [meant, meant], "{key}");
    }
}
