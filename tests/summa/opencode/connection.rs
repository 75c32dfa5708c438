//! Connecting each version of OpenCode.

use std::fs;

use super::OpenCode;

#[test]
fn the_plugin_is_one_file_and_replaces_no_other() {
    let home = OpenCode::new().home;
    let plugin = home.write(home.root.join(".config/opencode/plugins/summa.js"), "export default {}");
    assert!(home.run(&["connect", "opencode", "--yes"]).error().contains("is not summa's plugin"));
    home.run(&["disconnect", "opencode", "--yes"]).ok();
    fs::remove_file(&plugin).unwrap();

    home.run(&["connect", "opencode", "--yes"]).ok();
    home.run(&["doctor"]).ok();
    let placed = fs::read_to_string(&plugin).unwrap();
    assert!(placed.contains(r#"const INSTALLATION = {"program":""#));
    fs::write(&plugin, placed + "// edited").unwrap();
    assert!(home.run(&["doctor"]).stdout.contains("summa connect opencode"));
    home.run(&["disconnect", "opencode", "--yes"]).ok();
    assert!(!plugin.exists());
}

#[cfg(unix)]
#[test]
fn version_1_gets_the_server_until_version_2_comes() {
    use std::os::unix::fs::PermissionsExt;

    use super::{VERSION_1, VERSION_2};
    use crate::harness::finish;
    const SETTINGS: &str = "{\n  // Mine.\n  \"model\": \"a/b\",\n}\n";
    let host = OpenCode::with_tables(VERSION_1);
    let home = &host.home;
    let settings = home.write(home.root.join(".config/opencode/opencode.jsonc"), SETTINGS);
    let plugin = settings.with_file_name("plugins").join("summa.js");
    let connect = |version: &str| {
        let program = home.write(home.root.join("bin/opencode"), format!("#!/bin/sh\necho {version}\n"));
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        finish(home.command(&["connect", "opencode", "--yes"]).env("PATH", program.parent().unwrap()), b"")
    };

    fs::write(&settings, "{ broken").unwrap();
    assert!(connect("1.19.5").error().contains("is not JSON"));
    fs::write(&settings, SETTINGS).unwrap();
    assert!(connect("1.19.5").ok().contains("only summa's tools"));
    let edited = fs::read_to_string(&settings).unwrap();
    assert!(edited.contains("// Mine.") && edited.contains("\"mcp\"") && !plugin.exists(), "{edited}");
    home.run(&["doctor"]).ok();
    fs::write(&settings, edited.replace("\"type\"", "\"timeout\": 9000, \"enabled\": false, \"type\""))
        .unwrap();
    connect("1.19.5").ok();
    let edited = fs::read_to_string(&settings).unwrap();
    assert!(edited.contains("9000") && !edited.contains("enabled"), "{edited}");
    home.run(&["doctor"]).ok();

    host.sql(VERSION_2);
    assert!(home.run(&["doctor"]).stdout.contains("OpenCode 2 has run here"));
    connect("opencode v2.2.5").ok();
    assert!(plugin.exists() && !fs::read_to_string(&settings).unwrap().contains("mcp"));
    home.run(&["disconnect", "opencode", "--yes"]).ok();
    assert_eq!(fs::read_to_string(&settings).unwrap(), SETTINGS);
}

#[test]
fn doctor_names_another_channels_database_that_it_cannot_read() {
    let host = OpenCode::new();
    host.home.run(&["connect", "opencode", "--yes"]).ok();
    let other = rusqlite::Connection::open(host.path.with_file_name("opencode-edge.db")).unwrap();
    other.execute_batch("CREATE TABLE session_v3 (id TEXT)").unwrap();
    assert!(host.home.run(&["doctor"]).stdout.replace(char::is_whitespace, "").contains("opencode-edge.db"));
}
