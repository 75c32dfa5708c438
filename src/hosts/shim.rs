//! The wire format that summa's own plugins share.
//!
//! A shim sends `{"event", "session", "cwd", "transcript"?, "model"?, ...}`, with the fields of a [`ContextReport`]
//! that it knows. Tool results and takeover requests carry the host's own shapes, so each host decodes those two
//! itself and leaves the rest to [`Event::moment`].

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::connection::Setup;
use super::event;
use super::hook::{ContextReport, HookReply, Moment, Session, StartReason};
use super::json::{self, owned};
use super::writer::Answer;

/// What every event has.
#[derive(Deserialize)]
struct Place<'a> {
    event: &'a str,
    session: &'a str,
    cwd: &'a str,
    transcript: Option<&'a str>,
    model: Option<&'a str>,
}

#[derive(Deserialize)]
struct Start<'a> {
    reason: &'a str,
}

#[derive(Deserialize)]
struct BeforeWrite {
    path: String,
}

#[derive(Deserialize)]
struct SummaryWritten {
    batch_id: String,
}

/// A model's answer. It has a `text` or an `error`.
#[derive(Deserialize)]
struct Written<'a> {
    text: Option<&'a str>,
    error: Option<&'a str>,
    cut_off: Option<bool>,
    #[serde(default, deserialize_with = "event::tokens")]
    input_tokens: Option<u64>,
    #[serde(default, deserialize_with = "event::tokens")]
    output_tokens: Option<u64>,
}

/// A shim's event, with its common fields read.
pub struct Event<'a> {
    pub name: &'a str,
    pub session: Session,
    input: &'a Value,
}

impl<'a> Event<'a> {
    pub fn read(input: &'a Value) -> Result<Self> {
        let place: Place = event::read("the plugin's event", input)?;
        ensure!(!place.session.is_empty(), "the event names no session");
        ensure!(!place.cwd.is_empty(), "the event names no working folder");
        let session = Session {
            id: place.session.to_owned(),
            folder: place.cwd.into(),
            transcript: place.transcript.and_then(owned).map(PathBuf::from),
            model: place.model.and_then(owned),
            context: event::read::<ContextReport>("the plugin's account of the context", input)?,
            ..Session::default()
        };
        Ok(Self { name: place.event, session, input })
    }

    pub fn moment(&self) -> Result<Moment> {
        Ok(match self.name {
            "start" => Moment::Start(match event::read::<Start>("the start event", self.input)?.reason {
                "resume" | "fork" => StartReason::Resumed,
                "compact" => StartReason::Compacted,
                _ => StartReason::New,
            }),
            "prompt" => Moment::Prompt,
            "step" => Moment::Step,
            "before_write" => {
                let BeforeWrite { path } = event::read("the event before a write", self.input)?;
                Moment::BeforeWrite { path }
            }
            "turn_end" => Moment::TurnEnd,
            "compacted" => Moment::Compacted,
            "sync" => Moment::Sync,
            "end" => Moment::End,
            "summary_wanted" => Moment::SummaryWanted,
            "summary_written" => {
                let SummaryWritten { batch_id } = event::read("a summary's event", self.input)?;
                Moment::SummaryWritten { batch_id, answer: answer(self.input) }
            }
            other => bail!("unknown event `{}`", crate::text::chars::one_line(other, 40)),
        })
    }
}

/// An answer of an unknown shape is a failed one, so that its job is settled and `doctor` shows the reason.
pub fn answer(input: &Value) -> Answer {
    const WHAT: &str = "the model's answer";
    let written: Written = match event::read(WHAT, input) {
        Ok(written) => written,
        Err(error) => return Answer::failed(error.to_string()),
    };
    let lacks_text = || event::field(WHAT, input, "text").err().map(|error| error.to_string());
    Answer {
        text: written.text.unwrap_or_default().to_owned(),
        error: written.error.and_then(owned).or_else(lacks_text),
        cut_off: written.cut_off == Some(true),
        input_tokens: written.input_tokens,
        output_tokens: written.output_tokens,
    }
}

/// The answer that a worker printed last, among whatever else its host prints.
pub fn printed_answer(stdout: &str) -> Option<Answer> {
    let printed = stdout.lines().rev().find_map(|line| json::parse(line.as_bytes()).filter(Value::is_object));
    printed.as_ref().map(answer)
}

/// The `summa.json` from which a plugin learns where summa is.
pub fn plugin_settings(setup: &Setup) -> Value {
    json!({
        "program": setup.program.to_string_lossy(),
        "data_folder": setup.custom_data_folder.as_deref().map(Path::to_string_lossy),
    })
}

/// The fields of the reply that are set, under their own names; `None` if there are none.
pub fn reply(reply: &HookReply) -> Option<Value> {
    let fields: Map<String, Value> = [
        ("replacement", json!(reply.replacement)),
        ("strip_images", json!(reply.strip_images)),
        ("context", json!(reply.context)),
        ("user_notice", json!(reply.user_notice)),
        ("refusal", json!(reply.refusal)),
        ("takeover", json!(reply.takeover)),
        ("compaction_due", json!(reply.compaction_due)),
        ("folds", json!(reply.folds)),
        ("takeover_threshold", json!(reply.takeover_threshold)),
        ("summaries_due", json!(reply.summaries_due)),
        ("job", json!(reply.job)),
    ]
    .into_iter()
    .filter(|(_, value)| !matches!(value, Value::Null | Value::Bool(false)))
    .map(|(name, value)| (name.to_owned(), value))
    .collect();
    (!fields.is_empty()).then_some(fields.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_without_a_text_is_a_failure_that_says_why() {
        let error = |input| answer(&input).error.unwrap_or_default();
        assert!(error(json!({"content": "Done."})).contains("has no field `text`"));
        assert!(error(json!({"text": ["Done."]})).contains("unknown type"));
        assert_eq!(error(json!({"error": "offline"})), "offline");
        assert_eq!(error(json!({"text": "Done.", "error": null})), "");
    }
}
