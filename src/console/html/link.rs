//! Addresses within the console.

use std::fmt::{self, Display, Write};

use crate::model::{DocId, RecordNo};

#[derive(Clone)]
pub struct Link {
    path: &'static str,
    query: String,
    fragment: String,
}

impl Link {
    pub fn to(path: &'static str) -> Self {
        Self { path, query: String::new(), fragment: String::new() }
    }

    /// A page about the conversation with this code.
    pub fn about(path: &'static str, code: &str) -> Self {
        Self::to(path).with("code", code.trim_start_matches('#'))
    }

    pub fn conversation(code: &str) -> Self {
        Self::about("conversation", code)
    }

    pub fn record(code: &str, record: RecordNo) -> Self {
        Self::conversation(code).with("record", record).at(format!("r{record}"))
    }

    pub fn document(doc_id: DocId) -> Self {
        Self::to("document").with("id", doc_id)
    }

    pub fn with(mut self, name: &str, value: impl Display) -> Self {
        self.query += &format!("{}{name}=", if self.query.is_empty() { '?' } else { '&' });
        for byte in value.to_string().bytes() {
            match byte {
                b'-' | b'.' | b'_' | b'/' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => {
                    self.query.push(byte.into())
                }
                _ => drop(write!(self.query, "%{byte:02X}")),
            }
        }
        self
    }

    pub fn with_some(self, name: &str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    pub fn at(self, fragment: impl Display) -> Self {
        Self { fragment: format!("#{fragment}"), ..self }
    }
}

impl Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.path, self.query, self.fragment)
    }
}
