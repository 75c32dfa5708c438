use std::fs;

use super::*;

const CONFIG: &str = "# Mine.\nmodel = 'o9'  # best\ntool_output_token_limit = 16000 # roomy\n\n[mcp_servers.docs]\ncommand = \"docs\"\n";
const HOOKS: &str = "{\n    \"hooks\": {\n        \"Stop\": [{ \"hooks\": [{ \"type\": \"command\", \"command\": \"say done\" }] }]\n    }\n}\n";

fn settings(home: &Home, config: &str, hooks: &str) -> [PathBuf; 2] {
    [("config.toml", config), ("hooks.json", hooks)]
        .map(|(name, text)| home.write(home.root.join(".codex").join(name), text))
}

fn read(files: &[PathBuf; 2]) -> [String; 2] {
    files.each_ref().map(|file| fs::read_to_string(file).unwrap())
}

fn connect(home: &Home) -> String {
    home.run(&["connect", "codex", "--yes", "--with", "output-limit"]).ok()
}

#[test]
fn disconnecting_keeps_the_users_settings_and_later_edits() {
    let with_mark = format!("\u{feff}{}", CONFIG.replace('\n', "\r\n"));
    for config in [
        CONFIG,
        &with_mark,
        "model = 'o9'\nmcp_servers = { docs = { command = 'docs' } }\n",
        "# Only this.\nmodel = 'o9'\n",
    ] {
        let home = Home::new();
        let files = settings(&home, config, HOOKS);
        assert!(connect(&home).contains("awaiting your trust"));
        let connected = read(&files);
        assert!(
            connected[0].contains("tool_output_token_limit = 2000") && !connected[0].contains("trusted_hash")
        );
        let hooks: Value = serde_json::from_str(&connected[1]).unwrap();
        assert_eq!(hooks["hooks"]["Stop"][0]["hooks"][0]["command"], "say done");
        connect(&home);
        assert_eq!(read(&files), connected);

        let edit = |text: &str| text.replace("o9", "o10").replace("say done", "say bye");
        settings(&home, &edit(&connected[0]), &edit(&connected[1]));
        home.run(&["disconnect", "codex", "--yes"]).ok();
        let [config_left, hooks_left] = read(&files);
        assert_eq!(config_left, edit(config));
        assert_eq!(hooks_left.replace('\n', ""), edit(HOOKS).replace('\n', ""));
    }
}

#[test]
fn the_limit_is_only_offered_and_new_files_go_again() {
    let home = Home::new();
    let folder = home.root.join(".codex");
    fs::create_dir(&folder).unwrap();
    assert!(home.run(&["connect", "codex", "--yes"]).ok().contains("saves little"));
    assert!(!fs::read_to_string(folder.join("config.toml")).unwrap().contains("token_limit"));
    home.run(&["disconnect", "codex", "--yes"]).ok();
    assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
}

#[test]
fn a_file_that_cannot_be_understood_is_left_alone() {
    for (config, hooks, named) in [
        ("model = ", HOOKS, "config.toml"),
        ("mcp_servers = 3", HOOKS, "config.toml"),
        (CONFIG, "{\"hooks\": ", "hooks.json"),
        (CONFIG, "{\"hooks\": {\"Stop\": 1}}", "hooks.json"),
    ] {
        let home = Home::new();
        let files = settings(&home, config, hooks);
        assert!(home.run(&["connect", "codex", "--yes"]).error().contains(named));
        assert_eq!(read(&files), [config, hooks]);
    }
}

#[test]
fn direct_tools_join_the_users_list_and_leave_it_again() {
    for (features, kept) in [
        ("", ""),
        ("\n[features]\napps = false\n", "apps = false"),
        ("\n[features]\ncode_mode = true # mine\n", "enabled = true"),
        ("\n[features.code_mode]\ndirect_only_tool_namespaces = [\"web\", \"mcp__docs\"]\n", "[\"web\", "),
    ] {
        let (home, config) = (Home::new(), format!("{CONFIG}{features}"));
        let files = settings(&home, &config, HOOKS);
        let connect = |option: &str| home.run(&["connect", "codex", "--yes", option, "direct-tools"]).ok();
        assert!(!connect("--with").contains("saves little"));
        let [connected, _] = read(&files);
        assert!(connected.contains(kept), "{connected}");
        assert_eq!(["\"functions\"", "\"mcp__docs\""].map(|name| connected.matches(name).count()), [1, 1]);
        connect("--with");
        assert_eq!(read(&files)[0], connected);

        // An edit of the user's rules out restoring the file from its backup.
        let server = "\n[mcp_servers.late-one]\ncommand = \"late\"\n";
        home.write(&files[0], connected + server);
        connect("--with");
        assert!(read(&files)[0].contains("\"mcp__late_one\""));
        connect("--without");
        assert!(!read(&files)[0].contains("\"functions\""));
        connect("--with");
        home.run(&["disconnect", "codex", "--yes"]).ok();
        assert_eq!(read(&files)[0].replace(server, ""), config);
    }
}

#[test]
fn early_compaction_never_raises_the_users_limit() {
    for (users, connected) in [(300_000, 120_000), (90_000, 90_000)] {
        let (home, line) = (Home::new(), |tokens| format!("model_auto_compact_token_limit = {tokens}\n"));
        let files = settings(&home, &line(users), HOOKS);
        home.run(&["connect", "codex", "--yes", "--with", "early-compaction"]).ok();
        assert!(read(&files)[0].starts_with(&line(connected)));
        home.run(&["connect", "codex", "--yes", "--without", "early-compaction"]).ok();
        assert!(read(&files)[0].starts_with(&line(users)));
    }
}

#[test]
fn a_hooks_file_that_codex_rejects_is_refused_and_named_by_doctor() {
    for prefix in ["\u{feff}", "// Mine.\n"] {
        let home = Home::new();
        let files = settings(&home, CONFIG, &format!("{prefix}{HOOKS}"));
        assert!(home.run(&["connect", "codex", "--yes"]).error().contains("Codex rejects"));

        settings(&home, CONFIG, HOOKS);
        connect(&home);
        home.write(&files[1], format!("{prefix}{}", read(&files)[1]));
        assert!(home.run(&["doctor"]).stdout.contains("Codex rejects"));
        home.run(&["disconnect", "codex", "--yes"]).ok();
        assert!(!read(&files)[1].contains("hook codex"));
    }
}

#[test]
fn valid_json_in_a_shape_that_codex_rejects_is_no_success() {
    let home = Home::new();
    settings(&home, CONFIG, &HOOKS.replacen('{', "{\"$schema\": \"x\",", 1));
    for command in [&["connect", "codex", "--yes"][..], &["doctor"]] {
        let said = home.run(command);
        assert!(said.code == Some(1) && said.stdout.contains("unknown field `$schema`"), "{}", said.stdout);
    }
}

#[test]
fn a_home_with_a_tilde_that_codex_would_not_expand_is_refused() {
    let home = Home::new();
    let mut connect = home.command(&["connect", "codex", "--yes"]);
    assert!(
        crate::harness::finish(connect.env("CODEX_HOME", "~/cx"), b"").error().contains("does not expand")
    );
    assert!(!home.project.join("~").exists());
}
