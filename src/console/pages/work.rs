//! The page that shows a job's progress, with a button to stop it.

use std::time::Duration;

use anyhow::Result;
use axum::http::StatusCode;
use axum::response::Response;
use maud::html;

use crate::archive::error::NotFound;
use crate::console::html::{Page, Section, parts};
use crate::console::jobs::Job;
use crate::console::reply;
use crate::console::request::Request;

/// Work that ends sooner shows only its outcome.
const QUIET_TIME: Duration = Duration::from_millis(500);

fn job(request: &Request, limit: Duration) -> Result<Job> {
    let job = request.number("id")?.and_then(|id| request.jobs().wait(id, limit));
    Ok(job.ok_or_else(|| NotFound("this console started no such work".into()))?)
}

pub fn show(request: &Request) -> Result<Response> {
    let job = job(request, QUIET_TIME)?;
    if job.outcome.is_some() {
        return Ok(reply::redirect(&job.back.to_string()));
    }
    let body = html! {
        section.empty {
            h1 { (job.title) "…" }
            // Only this part is refreshed, so that the Stop button keeps the focus.
            #work {
                @if let Some(progress) = job.stages.last() {
                    progress value=(progress.done) max=(progress.total) aria-label=(progress.stage) {}
                    p { (progress.stage) ": " (progress.done * 100 / progress.total) "%" }
                } @else {
                    progress aria-label=(job.title) {}
                    p { "Working" }
                }
            }
            @if job.is_stopping() {
                p.faint role="status" { "Stopping, once the step that is under way has ended." }
            } @else {
                p.faint { "It goes on if you leave this page, and you are told how it ends." }
                (parts::change_form("stop", "actions", html! { (parts::hidden("id", job.id)) button { "Stop" } }))
            }
            noscript { a.button href="" { "Refresh" } }
        }
    };
    Ok(Page::new(Section::None, job.title, body).respond(request))
}

pub fn stop(request: &Request) -> Result<Response> {
    let job = job(request, Duration::ZERO)?;
    request.jobs().stop(&job);
    Ok(reply::redirect(&job.link().to_string()))
}

/// For a page that stays open while work runs: what still runs, and what has ended since.
pub fn news(request: &Request) -> Result<Response> {
    let running = parts::running(request);
    Ok(reply::page(StatusCode::OK, html! { (running) (parts::outcomes(&request.jobs().deliver(None))) }))
}

/// The progress of the newest slow request, as JSON.
pub fn load_progress(request: &Request) -> Result<Response> {
    Ok(reply::text(StatusCode::OK, &serde_json::to_string(&request.loads().progress())?))
}
