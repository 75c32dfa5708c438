//! Forgetting beside an MCP server that has served the text.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::traces::{assert_gone, assert_stored};
use super::{SECRET, forget};
use crate::harness::{Home, doc_id, lines};

#[test]
fn a_running_server_keeps_nothing_of_any_kind_of_forgetting() {
    for flag in ["--label", "--doc", "--conversation", "--project", "--containing"] {
        let home = Home::new();
        let chat = home.chat("main");
        chat.user("build it");
        let output = doc_id(&chat.bash("make", &format!("{SECRET} here\n{}", lines("build", 200))));
        chat.stop();
        assert_stored(&home, SECRET);
        let label = home.json(&["read", &output])["label"].as_str().unwrap().to_owned();

        let mut server = home.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut requests, mut answers) =
            (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
        let mut ask = |id: u32, method: &str, params: Value| {
            writeln!(requests, "{}", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
                .unwrap();
            let answer = answers.next().unwrap().unwrap();
            if method == "initialize" {
                writeln!(requests, "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
                    .unwrap();
            }
            answer
        };
        let client = json!({"name": "test", "version": "1"});
        ask(
            1,
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        );
        let search = json!({"name": "search", "arguments": {"query": "here", "all_projects": true}});
        assert!(ask(2, "tools/call", search.clone()).contains(SECRET));

        let value = match flag {
            "--label" => &label,
            "--doc" => &output,
            "--conversation" => "main",
            "--project" => ".",
            _ => SECRET,
        };
        forget(&home, &[flag, value]);
        assert_gone(&home, SECRET);
        assert!(!ask(3, "tools/call", search).contains(SECRET), "{flag}");
        // A file that is open or mapped outlives its name.
        assert!(!crate::system::holds_open(server.id(), &home.data), "{flag}");
        drop(requests);
        server.wait().unwrap();
    }
}
