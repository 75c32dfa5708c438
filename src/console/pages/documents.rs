//! The list of stored outputs and saved files.

use anyhow::Result;
use axum::response::Response;
use maud::html;

use crate::archive::browse::documents;
use crate::console::html::{Link, Page, Section, lists, parts, words};
use crate::console::request::Request;
use crate::model::Origin;
use crate::text::chars::{counted, size};

const ORIGINS: [(&str, &str); 4] =
    [("", "All origins"), ("output", "Tool outputs"), ("file", "Saved files"), ("text", "Saved texts")];

pub fn origin_name(origin: &Origin) -> &'static str {
    match origin {
        Origin::Output { .. } => "output",
        Origin::File { .. } => "file",
        Origin::Text => "text",
    }
}

pub fn show(request: &Request) -> Result<Response> {
    let snapshot = request.archive()?.lookup()?;
    let all = documents::list(&snapshot, None, "")?;
    let is_empty = all.is_empty();
    let projects = lists::project_filter(request, all.iter().map(|entry| &entry.document.project));
    let mut chosen =
        documents::list(&snapshot, request.text("project"), request.text("label").unwrap_or_default())?;
    chosen.retain(|entry| {
        request.text("origin").is_none_or(|origin| origin == origin_name(&entry.document.origin))
    });
    let (shown, pager) =
        lists::paged(request, &chosen, &request.link_keeping("documents", &["label", "project", "origin"]))?;
    let bytes = size(chosen.iter().map(|entry| entry.bytes).sum());
    let lede = html! {
        "Large tool outputs and saved files, in full."
        @if !is_empty { " " (counted(chosen.len(), "document")) ", " (bytes) " of text." }
    };
    let filters = html! {
        .grow { (lists::search_box("label", "Filter by label", request.text("label"))) }
        (projects)
        (lists::filter(request, "origin", "Origin", ORIGINS))
    };
    let body = html! {
        (parts::heading("Documents", lede, html! {}))
        @if is_empty {
            (parts::empty(
                "No documents yet",
                "When a tool prints a lot, the agent gets a preview and the whole text is kept here. `summa save PATH` adds files of your own.",
                html! { a.button href="connections" { "Check the connections" } },
            ))
        } @else {
            div role="search" { (lists::filters("documents", "toolbar", filters)) }
            @if shown.is_empty() {
                @let inside = Link::to("search").with_some("q", request.text("label"));
                (parts::empty("No document fits", "This filter looks only at labels.", html! { a.button href=(inside) { "Search their text" } }))
            } @else {
                .card.rows {
                    @for entry in shown {
                        @let document = &entry.document;
                        a.row href=(Link::document(entry.doc_id)) {
                            .row-main {
                                strong.mono { (document.label) }
                                .facts {
                                    @if let Origin::Output { host: Some(host), .. }
                                    = &document.origin { (parts::host(host)) }
                                    span { (words::project_name(&document.project)) }
                                    code { "doc_id " (entry.doc_id) }
                                    span.tag {
                                        @if let Origin::Output { shortened: true, .. }
                                        = document.origin { "shortened " }
                                        (origin_name(&document.origin))
                                    }
                                }
                            }
                            .row-figures {
                                span { (words::short(document.chars)) " characters" } (parts::time(entry.time))
                            }
                        }
                    }
                }
            }
            (pager)
        }
    };
    Ok(Page::new(Section::Documents, "Documents", body).respond(request))
}
