//! A scripted model endpoint on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::harness::Home;

/// A status with any further header lines, and a body.
pub type Response = (&'static str, Value);

pub struct Endpoint {
    /// Each request's head, in lower case, and body.
    pub requests: Arc<Mutex<Vec<(String, Value)>>>,
    pub response: Arc<Mutex<Response>>,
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
        let endpoint = Self { requests: Arc::default(), response: Arc::new(Mutex::new(response)) };
        let (requests, response) = (endpoint.requests.clone(), endpoint.response.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let mut reader = BufReader::new(stream.unwrap());
                let mut head = String::new();
                while reader.read_line(&mut head).unwrap() > 2 {}
                let head = head.to_lowercase();
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
                let mut body = vec![0; length.parse().unwrap()];
                reader.read_exact(&mut body).unwrap();
                requests.lock().unwrap().push((head, serde_json::from_slice(&body).unwrap()));
                let (status, body) = response.lock().unwrap().clone();
                write!(reader.get_mut(), "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n{body}").unwrap();
            }
        });
        endpoint
    }

    pub fn answer(&self, response: Response) {
        *self.response.lock().unwrap() = response;
    }

    pub fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}
