use crate::harness::{Home, finish};

#[test]
fn a_setting_keeps_comments_and_yields_to_its_variable() {
    let home = Home::new();
    let file = home.write("../.summa/config.toml", "# mine\nmax_chars = 9000 # wide\n");
    home.set("max_chars", "12000");
    home.set("hosts.pi.writer", "host");
    assert_eq!(
        std::fs::read_to_string(file).unwrap(),
        "# mine\nmax_chars = 12000 # wide\n\n[hosts.pi]\nwriter = \"host\"\n"
    );
    assert_eq!(
        finish(home.command(&["config", "get", "max_chars"]).env("SUMMA_MAX_CHARS", "500"), b"").ok(),
        "500\n"
    );
    home.run(&["config", "unset", "max_chars"]).ok();
    assert_eq!(home.json(&["config", "list"])["max_chars"], 8000);
}

#[test]
fn a_wrong_value_is_refused_and_nothing_is_saved() {
    let home = Home::new();
    let wrong = [
        ("max_chars", "-1", "whole number"),
        ("archive", "maybe", "true or false"),
        ("takeover.threshold", "950001", "950000"),
        ("summary.leaf_chars", "999", "1000"),
        ("redact_patterns", "[\"(\"]", "regular expression"),
        ("keep_whole", "[Bash]", "list"),
        ("max_chars", "8.000", "whole number"),
        ("max_stored_mb", "1,5", "number"),
        ("max_age_days", "8.000", "thousands or a fraction"),
        ("max_stored_mb", "1.500 GB", "thousands or a fraction"),
        ("max_age_days", "3m", "number"),
        ("exclude_projects", "[\"relative\"]", "absolute"),
        ("summary.api.url", "example", "http"),
        ("hosts.emacs.writer", "off", "not a host"),
        ("colour", "red", "no setting"),
    ];
    for (key, value, reason) in wrong {
        assert!(home.run(&["config", "set", key, value]).error().contains(reason), "{key}");
    }
    assert!(!home.data.join("config.toml").exists());
}

#[test]
fn a_broken_file_is_named_and_can_be_mended() {
    let home = Home::new();
    home.write("../.summa/config.toml", "exclude_project = []\n");
    assert!(home.run(&["list"]).error().contains("exclude_project"));
    home.run(&["config", "unset", "exclude_project"]).ok();
    home.run(&["list"]).ok();
    home.write("../.summa/config.toml", "archive = true\nmax_chars = = 1\n");
    assert!(home.run(&["config", "set", "redact", "true"]).error().contains("line 2"));
}

#[test]
fn takeover_without_a_writer_warns() {
    let home = Home::new();
    home.set("summary.writer", "off");
    assert!(home.run(&["config", "set", "takeover.enabled", "true"]).stderr.contains("writer is off"));
}

#[test]
fn the_source_threshold_follows_a_max_chars_that_was_set() {
    let home = Home::new();
    let threshold = || home.run(&["config", "get", "max_source_chars"]).ok().trim().to_owned();
    assert_eq!(threshold(), "24000");
    home.run(&["config", "set", "max_chars", "8000"]).ok();
    assert_eq!(threshold(), "8000");
    home.run(&["config", "set", "max_source_chars", "9000"]).ok();
    assert_eq!(threshold(), "9000");
}

#[test]
fn values_are_read_as_people_write_them() {
    let home = Home::new();
    for (key, typed, saved) in [
        ("max_chars", "8,000", "8000"),
        ("max_chars", "12 500 characters", "12500"),
        ("summary.daily_tokens", "1.5M", "1500000"),
        ("takeover.threshold", "650k tokens", "650000"),
        ("max_age_days", "2 weeks", "14"),
        ("max_stored_mb", "1.5 GB", "1500"),
        ("max_file_mb", "0.125", "0.125"),
        ("max_age_days", "1.25", "1.25"),
        ("summary.writer", "Host", "host"),
        ("keep_whole", "Bash\n docs/** \n", "[\"Bash\",\"docs/**\"]"),
        ("summary.model", "Meta-Llama-3.1-70B-Instruct-Q4_K_M", "Meta-Llama-3.1-70B-Instruct-Q4_K_M"),
        ("summary.api.key_env", "MY_COMPANY_GPT4_GATEWAY_API_KEY", "MY_COMPANY_GPT4_GATEWAY_API_KEY"),
        ("summary.api.key_file", "~/.config/not-made-yet", "~/.config/not-made-yet"),
    ] {
        home.set(key, typed);
        assert_eq!(home.run(&["config", "get", key]).ok().trim(), saved, "{key} = {typed}");
    }
}

#[test]
fn a_pasted_key_is_neither_stored_nor_printed() {
    let home = Home::new();
    let random = "q7Zx4Lm9Rt2Vb8Nc5Hd3Jf6K";
    for secret in
        [["sk-", random].concat(), ["/", random, "/+a"].concat(), "3fa85f6457e7b3fc2c963f66afa6d1e0".into()]
    {
        for key in
            ["summary.api.key_env", "summary.api.key_file", "summary.api.url", "hosts.pi.model", "max_chars"]
        {
            let error = home.run(&["config", "set", key, &secret]).error();
            assert!(!error.contains(&secret[4..20]), "{error}");
        }
    }
    assert!(!home.run(&["config", "set", "exclude_projects", random]).error().contains(random));
    assert!(!home.data.join("config.toml").exists());
}

#[test]
fn a_limit_says_how_many_documents_it_erases() {
    let home = Home::new();
    for name in ["a.txt", "b.txt", "c.txt"] {
        home.write(name, name.repeat(400));
        home.run(&["save", name]).ok();
    }
    assert!(!home.run(&["config", "set", "max_stored_mb", "1"]).stderr.contains("erases"));
    assert!(home.run(&["config", "set", "max_stored_mb", "0.003"]).stderr.contains("text of 2 documents"));
}
