//! A scripted model endpoint on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::harness::Home;

/// A status with any further header lines, and a body.
pub type Response = (&'static str, Value);

pub struct Endpoint {
    /// Each request's head, in lower case, and body.
    pub requests: Arc<Mutex<Vec<(String, Value)>>>,
    /// Each answers the requests that hold its words. The last that fits is taken.
    responses: Arc<Mutex<Vec<(&'static str, Response)>>>,
}

pub fn anthropic(text: &str, stop: &str) -> Response {
    let content = json!([{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": text}]);
    (
        "200 OK",
        json!({"content": content, "stop_reason": stop, "usage": {"input_tokens": 700, "output_tokens": 30}}),
    )
}

pub fn openai(text: &str, stop: &str) -> Response {
    let choice = json!({"message": {"role": "assistant", "content": text}, "finish_reason": stop});
    ("200 OK", json!({"choices": [choice], "usage": {"prompt_tokens": 700, "completion_tokens": 30}}))
}

/// The head, in lower case, and the body.
pub fn read_request(reader: &mut impl BufRead) -> Option<(String, Value)> {
    let mut head = String::new();
    while reader.read_line(&mut head).ok()? > 2 {}
    let head = head.to_lowercase();
    let mut body =
        vec![0; head.lines().find_map(|line| line.strip_prefix("content-length: "))?.parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    Some((head, serde_json::from_slice(&body).ok()?))
}

pub fn respond(stream: &mut impl Write, (status, body): &Response) {
    let body = body.to_string();
    write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
        .unwrap();
    stream.flush().unwrap();
}

impl Endpoint {
    /// Makes it the home's writer.
    pub fn start(home: &Home, kind: &str, response: Response) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let base = format!(
            "http://{}{}",
            listener.local_addr().unwrap(),
            if kind == "openai" { "/v1/" } else { "" }
        );
        let key_file = home.write("../key", "made-up-key\n");
        let settings = [
            ("writer", "api"),
            ("model", "small"),
            ("api.kind", kind),
            ("api.url", &base),
            ("api.key_file", key_file.to_str().unwrap()),
        ];
        settings.iter().for_each(|(key, value)| home.set(&format!("summary.{key}"), value));
        let endpoint =
            Self { requests: Arc::default(), responses: Arc::new(Mutex::new(vec![("", response)])) };
        let (requests, responses) = (endpoint.requests.clone(), endpoint.responses.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let mut reader = BufReader::new(stream.unwrap());
                let (head, body) = read_request(&mut reader).unwrap();
                let (sent, responses) = (body.to_string(), responses.lock().unwrap());
                requests.lock().unwrap().push((head, body));
                respond(
                    reader.get_mut(),
                    &responses.iter().rfind(|(words, _)| sent.contains(words)).unwrap().1,
                );
            }
        });
        endpoint
    }

    pub fn answer(&self, response: Response) {
        self.answer_to("", response);
    }

    pub fn answer_to(&self, words: &'static str, response: Response) {
        self.responses.lock().unwrap().push((words, response));
    }

    /// True once a request waits for whoever holds `requests`.
    pub fn is_answering(&self) -> bool {
        self.responses.try_lock().is_err()
    }

    pub fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}
