//! The progress of long work.

use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::http::StatusCode;
use axum::response::Response;
use maud::html;

use crate::console::html::{Page, Section};
use crate::console::reply;
use crate::console::request::{Missing, Request};

/// Work that ends sooner shows only its outcome.
const PATIENCE: Duration = Duration::from_millis(500);

pub fn show(request: &Request) -> Result<Response> {
    let job = request.number("id")?.and_then(|id| request.jobs().wait(id, PATIENCE));
    let job = job.ok_or_else(|| Missing(anyhow!("this console started no such work")))?;
    if job.outcome.is_some() {
        return Ok(reply::redirect(&job.back.to_string()));
    }
    let body = html! {
        section.empty #work {
            h1 { (job.title) "…" }
            @if let Some(progress) = job.stages.last() {
                progress value=(progress.done) max=(progress.total) aria-label=(progress.stage) {}
                p { (progress.stage) ": " (progress.done * 100 / progress.total) "%" }
            } @else {
                progress aria-label=(job.title) {}
                p { "Working" }
            }
            p.faint { "It goes on if you leave this page." }
            noscript { a.button href="" { "Refresh" } }
        }
    };
    Ok(Page::new(Section::None, job.title, body).respond(request))
}

/// What a page that is slow to come is waiting for, as JSON.
pub fn load_progress(request: &Request) -> Result<Response> {
    Ok(reply::text(StatusCode::OK, &serde_json::to_string(&request.jobs().load_progress())?))
}
