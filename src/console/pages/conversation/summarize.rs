//! Catching up on summaries: first an estimate, then the writing.

use anyhow::Result;
use axum::response::Response;
use maud::html;

use crate::archive::browse::{Conversation, Snapshot};
use crate::console::html::{Link, Page, Section, parts, words};
use crate::console::jobs::{Outcome, Tone};
use crate::console::pages::conversations::{self, FILTERS};
use crate::console::request::Request;
use crate::text::chars::{counted, grouped};

/// The conversations that the request means, and the page that it came from.
fn chosen(request: &Request, snapshot: &Snapshot) -> Result<(Vec<Conversation>, Link)> {
    if request.text("code").is_some() {
        return Ok((vec![request.conversation(snapshot)?], request.link_keeping("conversation", &["code"])));
    }
    Ok((conversations::chosen(request, snapshot)?, request.link_keeping("./", &FILTERS)))
}

pub fn estimate(request: &Request) -> Result<Response> {
    let archive = request.archive()?;
    let snapshot = archive.lookup()?;
    let (conversations, back) = chosen(request, &snapshot)?;
    let estimate = archive.estimate(&snapshot, &conversations)?;
    let writable = estimate.pending - estimate.without_writer;
    let question = html! {
        h1 { "Catch up on summaries" }
        @if estimate.pending == 0 {
            p { "No summary is due. The newest records get theirs once there are enough of them." }
        } @else {
            p {
                (counted(estimate.pending, "summary")) " to write in " (counted(estimate.conversations, "conversation")) ", one request each."
            }
            dl {
                dt { "Input" } dd { "about " (grouped(estimate.input_tokens)) " tokens" }
                dt { "Output" } dd { "about " (grouped(estimate.output_tokens)) " tokens" }
                dt { "Left in today's budget" } dd { (grouped(estimate.budget_left_tokens)) " tokens" }
            }
            @if estimate.input_tokens + estimate.output_tokens > estimate.budget_left_tokens {
                (parts::warning("That is more than today's budget. Writing stops when it is used up."))
            }
            @if estimate.without_writer > 0 {
                (parts::warning(&format!(
                    "For {} of them the writer is `agent` or `off`, which cannot write on request. Digests stand in meanwhile.",
                    if writable == 0 { "all".to_owned() } else { grouped(estimate.without_writer) },
                )))
            }
        }
        (request.hidden_fields(&["code"])) (request.hidden_fields(&FILTERS))
        .actions {
            a.button href=(back) { "Back" }
            @if estimate.without_writer > 0 {
                a.button.primary[writable == 0] href="settings#summaries" { "Choose a writer" }
            }
            @if writable > 0 { button.primary { "Write " (counted(writable, "summary")) } }
        }
    };
    let body = parts::change_form("summarize", "card dialog", question);
    Ok(Page::new(Section::Conversations, "Catch up on summaries", body).respond(request))
}

pub fn start(request: &Request) -> Result<Response> {
    let (conversations, back) = chosen(request, &request.archive()?.lookup()?)?;
    request.start("Writing summaries", back, move |archive| {
        let done = archive.summarize(&conversations)?;
        let tone = match (done.failed, done.pending) {
            (0, 0) => Tone::Done,
            (0, _) => Tone::Partial,
            _ => Tone::Failed,
        };
        let stopped = if archive.is_stopped() && done.pending > 0 { "Stopped. " } else { "" };
        let written = counted(done.written, "summary");
        let headline = format!("{stopped}Wrote {written}; {} failed, {} pending.", done.failed, done.pending);
        Ok(Outcome::new(tone, headline, done.reasons.iter().map(|reason| words::sentence(reason)).collect()))
    })
}
