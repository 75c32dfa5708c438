//! The console over HTTP. `tools/test-console` has what needs a browser.

mod access;
mod actions;
mod bill;
mod changes;
mod exports;
mod finding;
mod forms;
mod lifetime;
mod pages;
mod repair;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::harness::{Home, text};

struct Console {
    process: Option<Child>,
    port: u16,
    /// Such as `/?token=…`.
    entrance: String,
    cookie: String,
}

#[derive(Debug)]
struct Reply {
    status: u16,
    head: String,
    body: String,
}

impl Reply {
    #[track_caller]
    fn header(&self, name: &str) -> &str {
        let found = self.head.lines().find_map(|line| line.strip_prefix(&format!("{name}: ")));
        found.unwrap_or_else(|| panic!("no {name} in {}", self.head))
    }

    #[track_caller]
    fn ok(self) -> String {
        assert_eq!(self.status, 200, "{}", self.body);
        self.body
    }
}

impl Console {
    fn start(home: &Home) -> Self {
        Self::run(&mut home.command(&["console", "--no-open"]))
    }

    fn run(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut address = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut address).unwrap();
        let mut console = Self::enter(address.trim());
        console.process = Some(process);
        console
    }

    fn enter(address: &str) -> Self {
        let (port, token) =
            address.strip_prefix("http://127.0.0.1:").unwrap().split_once("/?token=").unwrap();
        let (port, entrance) = (port.parse().unwrap(), format!("/?token={token}"));
        let mut console = Self { process: None, port, entrance, cookie: String::new() };
        let welcome = console.send("GET", &console.entrance, &[], "");
        console.cookie = welcome.header("set-cookie").split(';').next().unwrap().to_owned();
        console
    }

    fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], form: &str) -> Reply {
        let mut request = format!("{method} {path} HTTP/1.1\r\n");
        if headers.iter().all(|(name, _)| *name != "Host") {
            request += &format!("Host: 127.0.0.1:{}\r\n", self.port);
        }
        request.extend(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        request += "Connection: close\r\nContent-Type: application/x-www-form-urlencoded\r\n";
        request += &format!("Content-Length: {}\r\n\r\n{form}", form.len());
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).unwrap();
        let response = String::from_utf8_lossy(&bytes);
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        let body = match head.contains("transfer-encoding: chunked") {
            true => String::from_utf8_lossy(&unchunked(&bytes[head.len() + 4..])).into_owned(),
            false => body.to_owned(),
        };
        Reply { status: head[9..12].parse().unwrap(), head: head.to_owned(), body }
    }

    fn get(&self, page: &str) -> Reply {
        let page = page.split('#').next().unwrap().trim_start_matches("./");
        self.send("GET", &format!("/{page}"), &[("Cookie", &self.cookie)], "")
    }

    /// Sends a form, and does not follow the answer.
    fn submit(&self, page: &str, fields: &[(impl AsRef<str>, impl AsRef<str>)]) -> Reply {
        let encode = |value: &str| value.bytes().map(|byte| format!("%{byte:02x}")).collect::<String>();
        let form: Vec<_> = fields
            .iter()
            .map(|(name, value)| format!("{}={}", name.as_ref(), encode(value.as_ref())))
            .collect();
        let headers = [("Cookie", self.cookie.as_str()), ("Origin", &self.origin())];
        self.send("POST", &format!("/{page}"), &headers, &form.join("&"))
    }

    /// Sends a form, and follows it to the page that shows its outcome.
    fn post(&self, page: &str, fields: &[(impl AsRef<str>, impl AsRef<str>)]) -> Reply {
        self.follow(self.submit(page, fields))
    }

    fn follow(&self, mut reply: Reply) -> Reply {
        let mut at = String::new();
        while reply.status == 303 || reply.body.contains("id=\"work\"") {
            if reply.status == 303 {
                at = reply.header("location").to_owned();
            }
            reply = self.get(&at);
        }
        reply
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}

fn unchunked(mut chunks: &[u8]) -> Vec<u8> {
    let mut body = Vec::new();
    loop {
        let mut size = String::new();
        chunks.read_line(&mut size).unwrap();
        match usize::from_str_radix(size.trim(), 16).expect("the body broke off") {
            0 => return body,
            size => {
                body.extend(&chunks[..size]);
                chunks = &chunks[size + 2..];
            }
        }
    }
}

/// Archives a short conversation about herons, and returns its code's digits.
fn heron_chat(home: &Home) -> String {
    let chat = home.chat("herons");
    chat.user("Where do herons nest?");
    chat.assistant("In **colonies**, high in trees.");
    chat.stop();
    codes(home).remove(0)
}

fn codes(home: &Home) -> Vec<String> {
    let listed = home.json(&["list", "--all-projects"]);
    listed["conversations"].as_array().unwrap().iter().map(|one| text(&one["code"])[1..].to_owned()).collect()
}

/// What stands between the first `before` and the next quotation mark.
#[track_caller]
fn quoted_after(page: &str, before: &str) -> String {
    let (_, rest) = page.split_once(before).unwrap_or_else(|| panic!("no {before} in {page}"));
    rest.split('"').next().unwrap().replace("&amp;", "&")
}

/// What a browser would send of the form that holds `landmark`, once the person has typed `typed` into it.
#[track_caller]
fn filled(page: &str, landmark: &str, typed: &[(&str, &str)]) -> Vec<(String, String)> {
    let forms = page.split("<form").skip(1).map(|rest| rest.split("</form>").next().unwrap());
    let form = forms.into_iter().find(|form| form.contains(landmark));
    let mut fields = Vec::new();
    let mut list = String::new();
    for element in form.unwrap_or_else(|| panic!("no form with {landmark} in {page}")).split('<') {
        let (tag, content) = element.split_once('>').unwrap_or_default();
        let attribute = |name: &str| {
            let opening = format!(" {name}=\"");
            if tag.contains(&opening) { quoted_after(tag, &opening) } else { String::new() }
        };
        let is_off = ["checkbox", "radio"].contains(&attribute("type").as_str()) && !tag.contains(" checked");
        match tag.split(' ').next().unwrap() {
            "input" if !is_off => fields.push((attribute("name"), attribute("value"))),
            "textarea" => fields.push((attribute("name"), content.to_owned())),
            "select" => list = attribute("name"),
            "option" if tag.contains(" selected") => fields.push((list.clone(), attribute("value"))),
            _ => {}
        }
    }
    fields.extend(typed.iter().map(|(name, value)| (name.to_string(), value.to_string())));
    fields
}

fn setting(home: &Home, key: &str) -> String {
    home.run(&["config", "get", key]).ok().trim().to_owned()
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came true");
        std::thread::sleep(Duration::from_millis(50));
    }
}
