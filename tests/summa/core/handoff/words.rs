//! Whose words a packet quotes, and which conversation `latest` means.

use serde_json::json;

use crate::harness::{Home, lines, text};

#[test]
fn an_old_order_outlasts_chatter_and_pasted_logs() {
    let home = Home::new();
    let chat = home.chat("s");
    let log: String = (0..40).map(|line| format!("    cart_test.go:{line}: total=3 want=4\n")).collect();
    chat.user("Port the importer.");
    chat.user(&format!("{log}Never change the database schema.\n{log}"));
    for round in 0..60 {
        chat.user(&format!("$ make test{round}\n{log}"));
        chat.assistant("Perfect! All tests pass.\n\nThe total is now rounded once.");
        chat.user("wow");
    }
    chat.user("Rename the module.");
    chat.user("Now the exporter.");
    chat.stop();
    let packet = home.run(&["continue", "s", "--max-chars", "5000"]).ok();
    let at = |part: &str| packet.find(part).unwrap_or_else(|| panic!("{part} is not in {packet}"));
    assert!(
        at("Port the importer.") < at("Now the exporter.")
            && at("Now the exporter.") < at("Never change the database schema.")
    );
    assert!(
        !packet.contains("wow") && !packet.contains("Agent: Perfect") && at("Agent: The total is now") > 0,
        "{packet}"
    );
}

#[test]
fn the_hosts_summary_stands_in_where_there_is_no_other() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Port the importer.");
    chat.assistant("An early remark.");
    let summary = format!(
        "Analysis:\n{}\nSummary:\n1. Intent:\n{}2. Decisions:\n   Keep the old flag.",
        lines("musing", 50),
        lines("detail", 400)
    );
    chat.row(
        json!({"type": "user", "isCompactSummary": true, "message": {"role": "user", "content": summary}}),
    );
    chat.assistant("A later remark.");
    chat.user("Go on with the writer.");
    chat.stop();
    let packet = home.run(&["continue", "s"]).ok();
    assert!(
        packet.contains("THE HOST'S OWN SUMMARY of what came before record 3")
            && packet.contains("Keep the old flag."),
        "{packet}"
    );
    assert!(!packet.contains("musing") && !packet.contains("An early remark."), "{packet}");
}

#[test]
fn a_rewound_order_is_not_the_latest_request() {
    let home = Home::new();
    let chat = home.chat("s");
    chat.user("Add an index.");
    let leaf = chat.assistant("Added.");
    let cut = chat.user("Drop the users table.");
    chat.append(format!("{}\n", json!({"type": "last-prompt", "sessionId": "s", "leafUuid": leaf, "explicit": true, "rewound": true, "cutUuid": cut})));
    chat.stop();
    let restored = chat.hook("SessionStart", json!({"source": "compact"})).to_string();
    for packet in [home.run(&["continue", "s"]).ok(), restored] {
        assert!(packet.contains("Add an index.") && !packet.contains("Drop the users"), "{packet}");
    }
}

#[test]
fn an_inherited_order_that_a_fork_rewound_is_gone_from_its_handoff() {
    let home = Home::new();
    let parent = home.chat("parent");
    parent.user("Add an index.");
    let leaf = parent.assistant("Added.");
    let cut = parent.user("Drop the users table.");
    parent.assistant("Shall I?");
    parent.stop();
    let fork = home.chat("fork");
    fork.append(std::fs::read_to_string(&parent.path).unwrap());
    fork.stop();
    assert!(home.run(&["continue", "fork"]).ok().contains("Drop the users"));
    fork.append(format!("{}\n", json!({"type": "last-prompt", "sessionId": "fork", "leafUuid": leaf, "explicit": true, "rewound": true, "cutUuid": cut})));
    fork.stop();
    let packet = home.run(&["continue", "fork"]).ok();
    assert!(packet.contains("Add an index.") && !packet.contains("Drop the users"), "{packet}");
    assert!(home.run(&["continue", "parent"]).ok().contains("Drop the users"));
}

#[test]
fn latest_has_a_request_a_date_that_can_be_true_and_a_telling_title() {
    let home = Home::new();
    for (session, time, requests) in [
        ("work", "2026-01-05T10:00:00Z", &["hi", "Fix the cart."][..]),
        ("cleared", "2026-01-05T11:00:00Z", &["<command-name>/clear</command-name>"]),
        ("ahead", "2199-01-05T10:00:00Z", &["Written with a wrong clock."]),
    ] {
        let chat = home.chat(session);
        for request in requests {
            chat.row(
                json!({"type": "user", "timestamp": time, "message": {"role": "user", "content": request}}),
            );
        }
        chat.stop();
    }
    let packet = text(&home.json(&["continue"])["text"]);
    assert!(packet.lines().next().unwrap().ends_with("): Fix the cart."), "{packet}");
}
