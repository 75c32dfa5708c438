//! Extra text for a ledger's lines, added where there is room, to save the agent likely lookups.

use crate::archive::packets::sections::block;
use crate::text::{chars, preview, quote};

const LONG_CHARS: usize = 6000;
const REPORT_CHARS: usize = 3000;
const OUTPUT_CHARS: usize = 600;
const DEFINITIONS_CHARS: usize = 400;

#[derive(Clone, Copy)]
pub enum Detail<'a> {
    /// A reply that was cut.
    Reply(&'a str),
    /// A subagent's report, a notice, or an output that [`Self::right_after_request`] promoted.
    Report(&'a str),
    /// The text of a file that was read.
    Definitions(&'a str),
    Output(&'a str),
}

impl Detail<'_> {
    /// Promotes a short output to a report, since the first call after a request often fetches its subject, such as a
    /// ticket.
    pub fn right_after_request(self) -> Self {
        match self {
            Self::Output(text) if text.len() <= REPORT_CHARS => Self::Report(text),
            other => other,
        }
    }

    /// Details with a lower rank get the spare room first.
    pub fn rank(self) -> u8 {
        match self {
            Self::Reply(_) | Self::Report(_) => 0,
            Self::Definitions(_) => 1,
            Self::Output(_) => 2,
        }
    }

    /// What takes the place of `line`, if there is more to say.
    pub fn added_to(self, line: &str) -> Option<String> {
        let more = match self {
            Self::Reply(text) => return (text.len() <= LONG_CHARS).then(|| block("you:", text)),
            Self::Report(text) => chars::clip(text, REPORT_CHARS).into_owned(),
            Self::Definitions(text) => definitions(text)?,
            Self::Output(text) => (text.len() <= OUTPUT_CHARS).then(|| text.to_owned())?,
        };
        // Indented, none of its lines can pass for a stub.
        let more = quote::for_agent(&more);
        let indented = more.lines().filter(|line| !line.trim().is_empty()).map(|line| format!("  {line}\n"));
        Some(indented.fold(line.to_owned(), |text, line| text + &line))
    }
}

fn definitions(text: &str) -> Option<String> {
    let mut names: Vec<_> = text.lines().map(without_number).filter_map(preview::defined_name).collect();
    names.dedup();
    (!names.is_empty()).then(|| format!("defines {}", chars::clip(&names.join(", "), DEFINITIONS_CHARS)))
}

/// Strips the line number that hosts put before each line of a file that they read.
pub fn without_number(line: &str) -> &str {
    let number = line.trim_start();
    let rest = number.trim_start_matches(|character: char| character.is_ascii_digit());
    let text = rest.strip_prefix(": ").or(rest.strip_prefix(['\t', '→', '|']));
    text.filter(|_| rest.len() < number.len()).unwrap_or(line)
}
