//! Search across everything.

use anyhow::Result;
use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};

use crate::archive::caller::Caller;
use crate::archive::search::{self, Answer, FileState, Hit, Mode};
use crate::console::html::{Link, Page, Section, parts, words};
use crate::console::request::Request;
use crate::model::Kind;
use crate::projections::catalog::Catalog;
use crate::text::analyser::excerpt::excerpt;
use crate::text::chars::{counted, grouped};

const FIELDS: [&str; 6] = ["q", "mode", "kind", "project", "host", "code"];
const HITS: usize = 20;
const MOST_HITS: usize = 320;
const EXCERPT_CHARS: usize = 360;

pub fn show(request: &Request) -> Result<Response> {
    let archive = request.archive()?;
    let limit = request.number("limit")?.unwrap_or(HITS).clamp(1, MOST_HITS);
    let caller =
        Caller { project: request.text("project").unwrap_or_default().to_owned(), ..Caller::default() };
    let answer = query(request).map(|query| {
        let query = search::Request {
            all_projects: caller.project.is_empty(),
            conversation: request.text("code").map(str::to_owned),
            host: request.text("host").map(str::to_owned),
            kinds: request.text("kind").and_then(Kind::named).into_iter().collect(),
            limit: Some(limit),
            ..query
        };
        archive.search(&caller, &query)
    });
    let catalog = archive.snapshot()?.catalog;
    let mut projects: Vec<_> = catalog.conversations()?.into_iter().map(|known| known.project).collect();
    projects.extend(catalog.documents()?.into_iter().map(|entry| entry.document.project));
    let kinds = Kind::ALL.map(|kind| (kind.name(), words::kind_name(kind)));
    let lede = html! {
        @if let Some(code) = request.text("code") {
            "Within " a href=(Link::conversation(code)) { "#" (code) } ". "
            a href=(request.link_keeping("search", &["q", "mode", "kind"])) { "Search everything" }
        } @else { "Messages, tool calls, stored outputs, summaries and saved files." }
    };
    let body = html! {
        (parts::heading("Search", lede, html! {}))
        form.toolbar action="search" role="search" {
            .whole {
                (parts::search_box("q", "Words, an error message, a file name", request.text("q"))) button.primary {
                    "Search"
                }
            }
            (mode_filter(request))
            (parts::filter(request, "kind", "Kind", [("", "All kinds")].into_iter().chain(kinds)))
            @if let Some(code) = request.text("code") { (parts::hidden("code", code)) } @else {
                (parts::project_filter(request, &projects))
                (parts::host_filter(request))
            }
        }
        @match &answer {
            None => (parts::empty("What are you looking for?", "Plain words work best. No character is an operator, so paths and code can be pasted as they are.", html! {})),
            Some(Err(error)) => .notice.bad role="alert" {
                p { (parts::message(&words::sentence(&format!("{error:#}")))) }
            },
            Some(Ok(answer)) => {
                (caveats(answer))
                @if answer.hits.is_empty() {
                    (parts::empty("Nothing matches", "Try fewer words, wider filters, or a search for exact text.", html! {}))
                } @else {
                    .card.rows { @for found in &answer.hits { (hit(request, &catalog, found)) } }
                }
                @let more = request.link_keeping("search", &FIELDS).with("limit", limit * 2);
                (parts::pager(("", None), &counted(limit, "hit"), ("More", (answer.hits.len() == limit && limit < MOST_HITS).then_some(more))))
            }
        }
    };
    let status = if matches!(answer, Some(Err(_))) { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    Ok(Page::new(Section::Search, "Search", body).with_status(status).respond(request))
}

/// The fields `q` and `mode`, if there is a query.
pub fn query(request: &Request) -> Option<search::Request> {
    let mode = match request.text("mode") {
        Some("exact") => Mode::Exact,
        Some("regex") => Mode::Regex,
        _ => Mode::Words,
    };
    Some(search::Request { query: request.text("q")?.to_owned(), mode, ..search::Request::default() })
}

pub fn mode_filter(request: &Request) -> Markup {
    parts::filter(
        request,
        "mode",
        "Match",
        [("", "By words"), ("exact", "Exact text"), ("regex", "Regular expression")],
    )
}

/// What the search changed or did not cover.
pub fn caveats(answer: &Answer) -> Markup {
    html! {
        @for correction in &answer.corrected {
            p.remark { "Nothing holds “" (correction.typed) "”, so this shows “" (correction.used) "”." }
        }
        @if answer.unindexed > 0 {
            @let cause = answer.lag_cause.as_deref().map(words::sentence).unwrap_or_default();
            (parts::warning(&format!("Not indexed yet, and so not searched: {}. {cause}", counted(answer.unindexed, "record"))))
        }
        @if let Some(scan) = answer.scan.filter(|scan| scan.timed_out) {
            (parts::warning(&format!(
                "Time ran out after the newest {} of {}. Narrow the filters to reach the rest.",
                grouped(scan.scanned),
                counted(scan.total, "record"),
            )))
        }
    }
}

/// The parts of a hit that matched best.
pub fn passage(hit: &Hit) -> Markup {
    html! {
        p.passage {
            @for stretch in excerpt(&hit.text, &hit.marks, EXCERPT_CHARS) {
                @let inside = hit.marks.iter().filter(|mark| stretch.contains(&mark.bytes.start));
                @let marks = inside.map(|mark| mark.bytes.start - stretch.start..mark.bytes.end - stretch.start);
                @if stretch.start > 0 { " … " }
                (parts::marked(&hit.text[stretch.clone()], marks))
            }
        }
    }
}

/// Opens the hit's text at its passage.
pub fn link_into(request: &Request, hit: &Hit) -> Link {
    let link = request.link_keeping("document", &["q", "mode"]);
    link.with("id", hit.doc_id).with("offset", hit.offset).at("place")
}

fn hit(request: &Request, catalog: &Catalog, hit: &Hit) -> Markup {
    let conversation = hit.conversation.as_deref().and_then(|code| {
        let candidates = catalog.conversations_starting(code.trim_start_matches('#')).ok()?;
        candidates.into_iter().find(|candidate| candidate.code == code)
    });
    let place = hit.conversation.as_deref().zip(hit.record).filter(|_| hit.label.is_none());
    let link = place.map_or_else(|| link_into(request, hit), |(code, record)| Link::record(code, record));
    let title = hit.label.as_deref().or(conversation.as_ref().map(|known| known.title()));
    html! {
        a.row.hit href=(link) {
            .row-main {
                strong {
                    span.tag data-kind=(hit.kind.name()) { (words::kind_name(hit.kind)) }
                    (title.unwrap_or_default())
                }
                (passage(hit))
                .facts {
                    @if let Some(host) = &hit.host { (parts::host(host)) }
                    span { (words::project_name(&hit.project)) }
                    @if let Some(code) = &hit.conversation { code { (code) } }
                    @if let Some(record) = hit.record { span { "record " (record) } }
                    @if let Some(page) = hit.page { span { "page " (page) } }
                    (parts::time(hit.time))
                    @if hit.by_subagent { span.tag { "subagent" } }
                    @if hit.abandoned { span.tag { "abandoned" } }
                    @match hit.file {
                        Some(FileState::Changed) => span.tag.warn { "the file has changed since" },
                        Some(FileState::Missing) => span.tag.warn { "the file is gone" },
                        None => {}
                    }
                }
            }
        }
    }
}
