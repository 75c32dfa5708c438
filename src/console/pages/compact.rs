//! Compacting, which asks first if documents would expire by it.

use anyhow::Result;
use axum::response::Response;
use maud::html;

use crate::console::edits::AGREED;
use crate::console::html::{Link, Page, Section, parts};
use crate::console::jobs::Outcome;
use crate::console::request::Request;
use crate::text::chars::{counted, size};

pub fn start(request: &Request) -> Result<Response> {
    let back = Link::to("settings").at("erase");
    let due = request.archive()?.due_to_expire()?.len();
    if due > request.number(AGREED)?.unwrap_or(0) {
        let question = html! {
            h1 { "Compact, and erase " (counted(due, "document")) "?" }
            p { "They are past the limits under Storage and retention. Their text is erased for good." }
            (parts::hidden(AGREED, due))
            .actions { a.button href=(back) { "Not now" } button.danger.solid { "Compact and erase" } }
        };
        let body = parts::change_form("compact", "card dialog", question);
        return Ok(Page::new(Section::Settings, "Compact", body).respond(request));
    }
    request.start("Compacting", back, |archive| {
        let done = archive.compact()?;
        let (before, after) = (size(done.bytes_before), size(done.bytes_after));
        let expired = (done.expired > 0).then(|| format!("{} expired.", counted(done.expired, "document")));
        Ok(match done.is_finished {
            true => Outcome::done(format!("Compacted from {before} to {after}."), Vec::from_iter(expired)),
            false => Outcome::partial(
                "Compacting was stopped. Start it again to finish it.",
                Vec::from_iter(expired),
            ),
        })
    })
}
