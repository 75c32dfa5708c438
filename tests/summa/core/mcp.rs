use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::harness::{Home, text};

const STATELESS: &str = "2026-07-28";

pub struct Client {
    server: Child,
    output: BufReader<ChildStdout>,
    meta: Value,
    info: Value,
    /// What the person answers in a dialog, and the dialogs shown so far.
    answer: Value,
    dialogs: Vec<Value>,
    roots: Value,
}

impl Client {
    pub fn start(home: &Home, version: &str, capabilities: Value) -> Self {
        Self::of(home.command(&["mcp"]), "some-editor", version, capabilities)
    }

    fn of(mut command: Command, name: &str, version: &str, capabilities: Value) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self {
            server,
            output,
            meta: json!({}),
            info: Value::Null,
            answer: Value::Null,
            dialogs: Vec::new(),
            roots: Value::Null,
        };
        let about = json!({"name": name, "version": "1"});
        if version == STATELESS {
            client.meta = json!({
                "io.modelcontextprotocol/protocolVersion": version,
                "io.modelcontextprotocol/clientInfo": about,
                "io.modelcontextprotocol/clientCapabilities": capabilities,
            });
            client.info = client.request("server/discover", json!({}));
        } else {
            client.info = client.request(
                "initialize",
                json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": about}),
            );
            client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        }
        client
    }

    fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn request(&mut self, method: &str, mut params: Value) -> Value {
        params["_meta"] = self.meta.clone();
        self.send(json!({"jsonrpc": "2.0", "id": "mine", "method": method, "params": params}));
        loop {
            let mut line = String::new();
            self.output.read_line(&mut line).unwrap();
            let message: Value = serde_json::from_str(&line).unwrap();
            if message["method"].is_null() {
                assert!(message["error"].is_null(), "{message}");
                return message["result"].clone();
            }
            let result = self.reply_to(&message);
            self.send(json!({"jsonrpc": "2.0", "id": message["id"], "result": result}));
        }
    }

    fn reply_to(&mut self, request: &Value) -> Value {
        if request["method"] == "roots/list" {
            return json!({"roots": self.roots});
        }
        self.dialogs.push(request["params"].clone());
        self.answer.clone()
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        let mut params = json!({"name": tool, "arguments": arguments});
        let mut result = self.request("tools/call", params.clone());
        while let Some((key, request)) =
            result["inputRequests"].as_object().and_then(|requests| requests.iter().next())
        {
            (params["inputResponses"], params["requestState"]) =
                (json!({key: self.reply_to(request)}), result["requestState"].clone());
            result = self.request("tools/call", params.clone());
        }
        assert!(result["structuredContent"].is_null());
        text(&result["content"][0]["text"])
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        let ended = self.server.wait().unwrap();
        assert!(ended.success() || std::thread::panicking(), "the server must end with its input");
    }
}

#[test]
fn the_tool_list_is_small_and_plain() {
    let home = Home::new();
    home.set("summary.writer", "agent");
    for version in ["2024-11-05", "2025-11-25", STATELESS] {
        let mut client = Client::start(&home, version, json!({}));
        assert!((100..600).contains(&text(&client.info["instructions"]).chars().count()));
        let tools = client.request("tools/list", json!({}))["tools"].clone();
        assert!(tools.to_string().len() < 5300, "{}", tools.to_string().len());
        let signatures = tools.as_array().unwrap().iter().map(|tool| {
            let schema = &tool["inputSchema"];
            let names = schema["properties"].as_object().unwrap().iter().map(|(name, property)| {
                assert!(property["type"].is_string());
                let required =
                    schema["required"].as_array().is_some_and(|required| required.contains(&json!(name)));
                format!(" {name}{}", if required { "*" } else { "" })
            });
            let hints = &tool["annotations"];
            assert_eq!(hints["openWorldHint"], false);
            let effect = if hints["readOnlyHint"] == true {
                "reads"
            } else if hints["destructiveHint"] == false {
                "adds"
            } else {
                "erases"
            };
            format!("{} {effect}:{}", text(&tool["name"]), names.collect::<String>())
        });
        let expected = [
            "search reads: query* doc_id all_projects mode limit",
            "read reads: doc_id* offset lines all_projects",
            "save_file adds: path* label encoding",
            "save_text adds: text* label*",
            "stats reads: all_projects",
            "forget erases: label doc_id",
            "purge erases:",
            "lcm_find reads: query conversation harness file commit since until all_projects limit",
            "lcm_outline reads: conversation node",
            "lcm_read reads: conversation from* to char_offset max_chars",
            "lcm_continue adds: conversation* max_chars",
            "lcm_summary_task reads: conversation",
            "lcm_summary_submit adds: conversation batch_id* summary*",
        ];
        assert_eq!(signatures.collect::<Vec<_>>(), expected);
    }
    home.run(&["config", "unset", "summary.writer"]).ok();
    assert_eq!(
        Client::start(&home, "2025-11-25", json!({})).request("tools/list", json!({}))["tools"]
            .as_array()
            .unwrap()
            .len(),
        11
    );
}

#[test]
fn a_client_without_a_session_gets_the_tools_and_no_guessed_project() {
    let home = Home::new();
    let mut client = Client::start(&home, "2025-06-18", json!({}));
    client.call("save_text", json!({"text": "The heron nests in May.", "label": "birds"}));
    assert!(client.call("search", json!({"query": "heron"})).contains("nests in May"));
    assert!(client.call("lcm_outline", json!({})).contains("name one"));

    let mut in_home = home.command(&["mcp"]);
    in_home.current_dir(&home.root);
    let mut client = Client::of(in_home, "some-editor", "2025-06-18", json!({}));
    assert!(client.call("search", json!({"query": "heron"})).contains("outside any project"));
    assert!(client.call("search", json!({"query": "heron", "all_projects": true})).contains("nests in May"));
}

#[test]
fn the_server_follows_its_host_into_a_new_session() {
    let home = Home::new();
    let mut command = home.command(&["mcp"]);
    command.env("CLAUDE_CODE_SESSION_ID", "before");
    let mut client = Client::of(command, "claude-code", "2025-11-25", json!({}));
    for session in ["before", "after"] {
        let chat = home.chat(session);
        chat.user(&format!("said {session} the clear"));
        let event = chat.event("SessionStart", json!({"source": "clear"})).to_string();
        let mut hook = home.command(&["hook", "claude-code"]);
        crate::harness::finish(hook.env("CLAUDE_PID", std::process::id().to_string()), event.as_bytes()).ok();
        assert!(client.call("lcm_read", json!({"from": 1})).contains(&format!("said {session}")));
    }
}

#[test]
fn only_a_persons_yes_erases() {
    for version in ["2025-11-25", STATELESS] {
        let home = Home::new();
        let documents = || home.json(&["stats"])["documents"].clone();
        let mut blind = Client::start(&home, version, json!({}));
        for label in ["a", "b"] {
            blind.call("save_text", json!({"text": format!("text {label}"), "label": label}));
        }
        assert!(blind.call("purge", json!({})).contains("`summa purge`"));

        let mut client = Client::start(&home, version, json!({"elicitation": {"form": {}}}));
        let yes = json!({"action": "accept", "content": {"confirm": true}});
        for no in [
            json!({"action": "decline"}),
            json!({"action": "cancel"}),
            json!({"action": "accept", "content": {}}),
        ] {
            client.answer = no;
            assert!(client.call("purge", json!({})).starts_with("Nothing was erased"));
        }
        assert_eq!(client.dialogs.len(), 3);
        assert_eq!(client.dialogs[0]["requestedSchema"]["required"], json!(["confirm"]));
        if version == STATELESS {
            // Neither a made-up state nor the yes to another question counts.
            let other = client.request("tools/call", json!({"name": "forget", "arguments": {"label": "a"}}))
                ["requestState"]
                .clone();
            for state in [json!("made-up"), other] {
                let call =
                    json!({"name": "purge", "requestState": state, "inputResponses": {"confirm": yes}});
                assert_eq!(client.request("tools/call", call)["resultType"], "input_required");
            }
        }
        assert_eq!(documents(), 2);

        client.answer = yes;
        client.call("forget", json!({"label": "a"}));
        assert_eq!(documents(), 1);
        client.call("purge", json!({}));
        assert_eq!(documents(), 0);
    }
}

#[test]
fn the_project_is_the_clients_root_and_follows_it() {
    for version in ["2025-06-18", STATELESS] {
        let home = Home::new();
        home.write("../my café/notes.txt", "The heron nests in May.");
        let root = |folder| json!({"uri": url::Url::from_directory_path(folder).unwrap().as_str()});
        let (other, project) = (root(home.root.join("my café")), root(home.project.clone()));
        let mut command = home.command(&["mcp"]);
        command.current_dir(&home.root);
        let capabilities = json!({"roots": {"listChanged": true}, "elicitation": {"form": {}}});
        let mut client = Client::of(command, "some-editor", version, capabilities.clone());
        client.roots = json!([{"uri": "https://example.com/repository"}, other]);
        assert!(client.call("save_file", json!({"path": "notes.txt"})).contains("Saved 1"));
        assert!(home.run(&["search", "heron", "--project", "../my café"]).ok().contains("nests in May"));

        client.roots = json!([project]);
        if version != STATELESS {
            client.send(json!({"jsonrpc": "2.0", "method": "notifications/roots/list_changed"}));
        }
        client.call("save_text", json!({"text": "The stork comes in June.", "label": "birds"}));
        assert!(!client.call("search", json!({"query": "heron"})).contains("nests in May"));

        // Of several roots, the one in which the server was started is the project.
        let mut client = Client::start(&home, version, capabilities);
        (client.roots, client.answer) =
            (json!([other, project]), json!({"action": "accept", "content": {"confirm": true}}));
        assert!(client.call("search", json!({"query": "stork"})).contains("comes in June"));
        client.call("forget", json!({"label": "birds"}));
        assert!(!client.call("search", json!({"query": "stork"})).contains("comes in June"));
    }
}
