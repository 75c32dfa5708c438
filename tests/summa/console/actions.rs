//! An action runs once, asks before it erases, and reports what happened.

use std::net::TcpListener;
use std::time::Duration;

use super::{Console, Reply, codes, eventually, filled, heron_chat, quoted_after, setting};
use crate::erasure::traces;
use crate::harness::Home;

/// Sends the form twice at once, and once more afterwards. Returns what the last answer leads to.
fn thrice(console: &Console, action: &str, page: &str, landmark: &str, typed: &[(&str, &str)]) -> String {
    let form = filled(page, landmark, typed);
    let send = || console.submit(action, &form);
    let [first, second] =
        std::thread::scope(|scope| [scope.spawn(send), scope.spawn(send)].map(|sent| sent.join().unwrap()));
    console.follow(second).ok();
    let last = send();
    assert_eq!(first.header("location"), last.header("location"));
    console.follow(last).ok()
}

fn documents(home: &Home) -> u64 {
    home.json(&["stats"])["documents"].as_u64().unwrap()
}

fn three_documents(home: &Home) {
    for name in ["a.txt", "b.txt", "c.txt"] {
        home.write(name, name.repeat(400));
        home.run(&["save", name]).ok();
    }
}

/// Starts a test of an endpoint that accepts the connection and never answers.
fn hanging_test(home: &Home, console: &Console) -> (TcpListener, Reply) {
    let endpoint = TcpListener::bind("127.0.0.1:0").unwrap();
    home.set("summary.api.kind", "openai");
    home.set("summary.model", "small");
    home.set("summary.api.url", &format!("http://{}", endpoint.local_addr().unwrap()));
    let started = console.submit("settings", &[("group", "endpoint"), ("test", "1")]);
    (endpoint, started)
}

#[test]
fn a_form_that_is_sent_again_reports_its_first_outcome() {
    let home = Home::new();
    let code = heron_chat(&home);
    home.write(home.root.join(".claude/settings.json"), "{}");
    let console = Console::start(&home);
    let page = console.get(&format!("forget?code={code}")).ok();
    assert!(thrice(&console, "forget", &page, "Forget for good", &[]).contains("2 transcript rows"));

    let path = home.write("new.jsonl", "{\"role\":\"user\",\"content\":\"egrets\"}\n");
    let page = console.get("connections").ok();
    let typed = [("path", path.to_str().unwrap())];
    assert!(thrice(&console, "import", &page, "from a path", &typed).contains("Imported 1 record"));

    let page = console.get("connect?host=claude-code").ok();
    assert!(thrice(&console, "connect", &page, "name=\"shown\"", &[]).contains("is connected"));
}

#[test]
fn every_form_that_changes_something_has_a_ticket() {
    let home = Home::new();
    let code = heron_chat(&home);
    let console = Console::start(&home);
    let about = ["conversation", "summarize", "forget"].map(|page| format!("{page}?code={code}"));
    for address in about.iter().map(String::as_str).chain(["settings", "connections", "connect?host=codex"]) {
        let page = console.get(address).ok();
        let forms = page.matches("method=\"post\"").count();
        assert!(forms > 0 && forms == page.matches("name=\"once\"").count(), "{address}");
    }
}

#[test]
fn a_limit_that_erases_is_saved_only_after_its_count_was_shown() {
    let home = Home::new();
    three_documents(&home);
    let console = Console::start(&home);
    let page = console.get("settings").ok();
    let asked =
        console.post("settings", &filled(&page, "value=\"storage\"", &[("max_stored_mb", "0.003")])).body;
    assert!(asked.contains("text of 2 documents") && asked.contains("name=\"erases\" value=\"2\""));
    assert_eq!((setting(&home, "max_stored_mb").as_str(), documents(&home)), ("", 3));
    console.post("settings", &filled(&asked, "value=\"storage\"", &[("erases", "2")])).ok();
    eventually(|| documents(&home) == 1);
}

#[test]
fn compacting_asks_only_if_it_erases() {
    let home = Home::new();
    three_documents(&home);
    let console = Console::start(&home);
    let compact = || console.post("compact", &filled(&console.get("settings").ok(), "Compact now", &[])).ok();
    assert!(compact().contains("Compacted from"));
    home.write(home.data.join("config.toml"), "max_stored_mb = 0.003\n");
    let asked = compact();
    assert!(asked.contains("erase 2 documents?") && documents(&home) == 3);
    assert!(
        console
            .post("compact", &filled(&asked, "Compact and erase", &[]))
            .ok()
            .contains("2 documents expired")
    );
}

#[test]
fn a_slip_in_a_text_to_forget_is_caught() {
    let home = Home::new();
    heron_chat(&home);
    let console = Console::start(&home);
    let find = |text: &str| console.post("forget-text", &[("text", text)]).ok();
    assert!(find("colonies ").contains("1 transcript row"));
    let other_case = find("High in Trees");
    assert!(other_case.contains("value=\"high in trees\"") && !other_case.contains("holds nothing"));
    let absent = find("pelican");
    assert!(absent.contains("holds nothing") && absent.contains("value=\"pelican\""));
    assert_eq!(codes(&home).len(), 1);
}

#[test]
fn work_can_be_stopped_and_its_outcome_finds_any_page_once() {
    let home = Home::new();
    let console = Console::start(&home);
    let (_endpoint, started) = hanging_test(&home, &console);
    let watching = console.get(started.header("location")).ok();
    assert!(console.get("documents").ok().contains("Testing the endpoint…"));
    console.submit("stop", &filled(&watching, "Stop", &[]));
    eventually(|| console.get("documents").ok().contains("Testing the endpoint was stopped."));
    assert!(!console.get("documents").ok().contains("Testing the endpoint"));
}

#[cfg(target_os = "linux")]
#[test]
fn under_the_rules_of_windows_an_erasure_can_read_the_files_of_running_work() {
    let denied = crate::platform::imposed::under_windows_rules(|| {
        let home = Home::new();
        three_documents(&home);
        let console = Console::start(&home);
        let _work = hanging_test(&home, &console);
        assert_eq!(home.data.join("state/console").read_dir().unwrap().count(), 1);
        home.run(&["forget", "--containing", "a.txta.txt", "--yes"]).ok();
    });
    assert!(denied.is_empty(), "{denied:?}");
}

#[test]
fn work_that_fails_after_its_page_was_left_is_reported_even_by_the_next_console() {
    let home = Home::new();
    let console = Console::start(&home);
    drop(hanging_test(&home, &console).0.accept());
    eventually(|| {
        console.get("documents").ok().contains("role=\"alert\"><strong>Saved, but the test failed.")
    });

    drop(hanging_test(&home, &console).0.accept());
    let memos = || std::fs::read_dir(home.data.join("state/console")).unwrap().flatten();
    eventually(|| memos().any(|memo| std::fs::read_to_string(memo.path()).unwrap().contains("failed")));
    drop(console);
    assert!(Console::start(&home).get("").ok().contains("Saved, but the test failed."));
}

#[test]
fn the_next_console_tells_of_work_that_was_cut_short() {
    let home = Home::new();
    let console = Console::start(&home);
    let _hanging = hanging_test(&home, &console);
    assert!(!Console::start(&home).get("").ok().contains("cut short"), "it is still running");
    drop(console);
    assert!(Console::start(&home).get("").ok().contains("Testing the endpoint was cut short"));
    assert!(!Console::start(&home).get("").ok().contains("cut short"));
}

#[test]
fn the_commands_ask_nothing_and_print_what_they_erase() {
    let home = Home::new();
    three_documents(&home);
    home.write(home.data.join("config.toml"), "max_stored_mb = 0.005\n");
    assert!(home.run(&["compact"]).ok().contains("1 document expired"));
    let set = home.run(&["config", "set", "max_stored_mb", "0.003"]);
    assert!(set.code == Some(0) && set.stderr.contains("erases the text of 1 document"), "{}", set.stderr);
}

/// Starts a compaction that would expire two of three documents, and has it wait until `meanwhile` has run.
fn compact_after(home: &Home, meanwhile: impl FnOnce(&Console, &str)) -> String {
    three_documents(home);
    let (console, log) = (Console::start(home), traces::log(home));
    let holding_it_up = log.maintenance(Duration::from_secs(60)).unwrap().unwrap();
    home.write(home.data.join("config.toml"), "max_stored_mb = 0.003\n");
    let started = console.submit("compact", &[("erases", "2")]);
    meanwhile(&console, &console.get(started.header("location")).ok());
    drop(holding_it_up);
    console.follow(started).ok()
}

#[test]
fn a_stopped_compaction_erases_and_seals_nothing_more() {
    let home = Home::new();
    let page = compact_after(&home, |console, watching| {
        drop(console.submit("stop", &filled(watching, "Stop", &[])))
    });
    assert!(page.contains("Compacting was stopped") && !page.contains("expired."), "{page}");
    assert_eq!(documents(&home), 3);
    assert_eq!(home.json(&["compact"])["expired"], 2);
}

#[test]
fn a_compaction_obeys_a_limit_that_was_raised_under_it() {
    let home = Home::new();
    let page =
        compact_after(&home, |_, _| drop(home.write(home.data.join("config.toml"), "max_stored_mb = 5\n")));
    assert!(page.contains("Compacted from") && documents(&home) == 3, "{page}");
}

#[test]
fn a_bundles_erasures_are_counted_and_carried_out_only_if_agreed() {
    let (laptop, home) = (Home::new(), Home::new());
    heron_chat(&laptop);
    let bundle = laptop.root.join("laptop.summa").display().to_string();
    let export = || {
        let bytes = laptop.command(&["export", "--format", "bundle"]).output().unwrap().stdout;
        laptop.write(&bundle, bytes);
    };
    export();
    home.run(&["import", &bundle]).ok();
    laptop.run(&["forget", "--containing", "colonies", "--yes"]).ok();
    export();

    let console = Console::start(&home);
    let is_stored = || console.get("search?q=colonies").ok().contains("<mark>colonies");
    let imported = console.post("import", &[("path", &bundle)]).ok();
    assert!(imported.contains("still here: 1 record") && !imported.contains("--yes"), "{imported}");
    let link = quoted_after(imported.split_once("still here").unwrap().1, "href=\"");
    let question = console.get(&link).ok();
    assert!(question.contains("1 transcript row") && is_stored());
    assert_eq!(Console::start(&home).get(&link).status, 404);
    assert!(thrice(&console, "forget", &question, "Forget for good", &[]).contains("Erased 1 record"));
    assert!(!is_stored() && !console.post("import", &[("path", &bundle)]).ok().contains("still here"));
}
