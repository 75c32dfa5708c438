//! The shapes that all hosts' messages share: content as a string or blocks, tool calls, and times.

use std::borrow::Cow;

use super::{Document, Json};
use crate::hosts::own_tool;
use crate::model::{Action, Message, Time, ToolCall};

impl<'a> Json<'a> {
    /// A string that is present and not empty.
    pub fn string(self) -> Option<String> {
        self.as_str().and_then(owned)
    }

    /// The elements of a list, or else the value itself.
    pub fn blocks(self) -> impl Iterator<Item = Self> {
        self.items().chain((!self.is_list()).then_some(self))
    }

    /// The text of a message's content. Images and files are named, never included.
    /// Source keys are made of it, so it must never change.
    pub fn text(self) -> Cow<'a, str> {
        if self.is_null() {
            return "".into();
        }
        if self.is_list() {
            let texts = self.items().map(Self::text).filter(|text| !text.is_empty());
            return texts.reduce(|all, text| all + "\n" + text).unwrap_or_default();
        }
        match (self.as_str().or_else(|| self.get("text").as_str()), self.get("type").as_str()) {
            (Some(text), _) => text.into(),
            (None, Some(kind)) if kind.contains("image") => "[image]".into(),
            (None, Some(kind @ ("document" | "file" | "input_file" | "audio" | "input_audio"))) => {
                format!("[{kind}]").into()
            }
            _ => self.to_string().into(),
        }
    }

    /// A string as it is, and anything else as JSON.
    pub fn unquoted(self) -> Cow<'a, str> {
        self.as_str().map_or_else(|| self.to_string().into(), Cow::from)
    }

    /// Reads arguments that may have come as a string of JSON.
    pub fn unpacked<T>(self, read: impl FnOnce(Json) -> T) -> T {
        match self.as_str().and_then(|text| Document::parse(text.as_bytes())) {
            Some(document) => read(document.root()),
            None => read(self),
        }
    }
}

/// The text, unless it is empty.
pub fn owned(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

/// A call whose text lists its arguments with strings unescaped, so that code in them reads and searches as code. For
/// one of summa's own tools, `action` is replaced by `Action::Summa`.
pub fn call(id: &str, name: &str, arguments: Json, action: Action) -> ToolCall {
    let mut text = name.to_owned();
    if arguments.is_object() {
        for (field, value) in arguments.fields() {
            text.extend(["\n", field, ": ", &value.unquoted()]);
        }
    } else if !arguments.is_null() {
        text.extend(["\n", &arguments.unquoted()]);
    }
    let action = own_tool(name).map_or(action, |tool| Action::Summa(tool.to_owned()));
    ToolCall { id: id.to_owned(), name: name.to_owned(), text, action }
}

/// A message with the row's time, if it has one. One that cannot be read is noted under the name `field`.
pub fn dated(time: Json, field: &'static str) -> Message {
    let read = match time.as_number() {
        Some(number) => number.as_f64().and_then(Time::from_epoch),
        None => time.as_str().and_then(Time::recorded),
    };
    let unread = (read.is_none() && !time.is_null()).then_some(field);
    Message { time: read, unread, ..Message::default() }
}

/// Notes in `message` that a field could not be read, if the content is absent or a text block lacks its text.
pub fn check_content(message: &mut Message, content: Json, field: &'static str) {
    message.require(content.exists(), field);
    for block in content.items() {
        if matches!(block.get("type").as_str(), Some("text" | "input_text" | "output_text")) {
            message.require(block.get("text").as_str().is_some(), "a text block's text");
        }
    }
}
