//! The result of a change, as it is shown to the person.

use crate::console::html::Link;

#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Tone {
    Done,
    /// Only part of it was done, or nothing needed doing.
    Partial,
    Failed,
}

/// An outcome outlives its request, so it must hold no stored text, which may be forgotten meanwhile. The headline
/// may be written to disk, so it must name no path.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Outcome {
    pub tone: Tone,
    pub headline: String,
    #[serde(skip)]
    pub notes: Vec<String>,
    /// A button's words and its page, if the person has something left to decide.
    #[serde(skip)]
    pub next_step: Option<(&'static str, Link)>,
}

impl Outcome {
    pub fn new(tone: Tone, headline: impl Into<String>, notes: Vec<String>) -> Self {
        Self { tone, headline: headline.into(), notes, next_step: None }
    }

    pub fn done(headline: impl Into<String>, notes: Vec<String>) -> Self {
        Self::new(Tone::Done, headline, notes)
    }

    pub fn partial(headline: impl Into<String>, notes: Vec<String>) -> Self {
        Self::new(Tone::Partial, headline, notes)
    }

    pub fn failed(headline: impl Into<String>, notes: Vec<String>) -> Self {
        Self::new(Tone::Failed, headline, notes)
    }
}
