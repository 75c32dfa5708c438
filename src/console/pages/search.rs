//! Search across everything.

use anyhow::Result;
use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};

use super::conversations;
use crate::archive::browse::Snapshot;
use crate::archive::browse::conversations::{Filter, find, projects, title_of};
use crate::archive::caller::Caller;
use crate::archive::conversations::ListRequest;
use crate::archive::search::{self, Answer, FileState, Hit, Mode};
use crate::console::html::{Link, Page, Section, lists, parts, text, words};
use crate::console::request::Request;
use crate::model::Kind;
use crate::text::analyser::excerpt::excerpt;
use crate::text::analyser::matches::densest;
use crate::text::chars::{self, counted, grouped};

const FIELDS: [&str; 8] = ["q", "mode", "kind", "project", "host", "code", "since", "until"];
const HITS: usize = 20;
/// Each hit costs a read of the log, so counting stops at this many, unless the page is to show more.
const COUNTED_HITS: usize = 100;
const NAMED_CONVERSATIONS: usize = 3;
const EXCERPT_CHARS: usize = 360;
/// About one line of text. A hit opens at the stretch of this many bytes whose matches score highest.
const LINE_BYTES: usize = 120;

pub fn show(request: &Request) -> Result<Response> {
    let archive = request.archive()?;
    let limit = request.number::<u32>("limit")?.map_or(HITS, |limit| limit.max(1) as usize);
    let (since, until) = request.period()?;
    let [project, host, conversation] =
        ["project", "host", "code"].map(|name| request.text(name).map(str::to_owned));
    let caller = Caller { project: project.clone().unwrap_or_default(), ..Caller::default() };
    let scope = ListRequest { project, host: host.clone(), since, until, ..ListRequest::default() };
    let answer = query(request).map(|query| {
        let kinds = request.text("kind").and_then(Kind::named).into_iter().collect();
        let (all_projects, limit) = (caller.project.is_empty(), Some(limit.max(COUNTED_HITS) + 1));
        archive.search(
            &caller,
            &search::Request { all_projects, conversation, host, kinds, since, until, limit, ..query },
        )
    });
    let snapshot = archive.snapshot()?;
    let answer = answer.map(|answer| anyhow::Ok((answer?, named_conversations(request, &snapshot, scope)?)));
    let lede = html! {
        @if let Some(code) = request.text("code") {
            "Within " a href=(Link::conversation(code)) { "#" (code) } ". "
            a href=(request.link_keeping("search", &["q", "mode", "kind"])) { "Search everything" }
        } @else { "Messages, tool calls, stored outputs, summaries and saved files." }
    };
    let body = html! {
        (parts::heading("Search", lede, html! {}))
        div role="search" { (toolbar(request, &snapshot)?) }
        @match &answer {
            None => (parts::empty("What are you looking for?", "Plain words work best. No character is an operator, so paths and code can be pasted as they are.", html! {})),
            Some(Err(error)) => (parts::failure(&words::error(error))),
            Some(Ok((answer, named))) => {
                (named)
                (caveats(answer))
                (hits(request, &snapshot, answer, limit))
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
    lists::filter(
        request,
        "mode",
        "Match",
        [("", "By words"), ("exact", "Exact text"), ("regex", "Regular expression")],
    )
}

fn toolbar(request: &Request, snapshot: &Snapshot) -> Result<Markup> {
    let kinds = Kind::ALL.map(|kind| (kind.name(), words::kind_name(kind)));
    let controls = html! {
        .whole { (lists::search_box("q", "Words, an error message, a file name", request.text("q"))) button.primary { "Search" } }
        (mode_filter(request))
        (lists::filter(request, "kind", "Kind", [("", "All kinds")].into_iter().chain(kinds)))
        @if let Some(code) = request.text("code") { (parts::hidden("code", code)) } @else {
            (lists::project_filter(request, &projects(snapshot)?))
            (lists::host_filter(request))
        }
        (lists::period_filter(request)?)
    };
    Ok(lists::filters("search", "toolbar", controls))
}

/// The conversations whose title or code is what was typed.
fn named_conversations(request: &Request, snapshot: &Snapshot, list: ListRequest) -> Result<Markup> {
    let name = request.text("q").filter(|_| request.text("code").or(request.text("kind")).is_none());
    let filter = Filter { list, name: name.map(str::to_owned), file: None };
    let named = if name.is_some() { find(snapshot, &filter)? } else { Vec::new() };
    let all = request.link_keeping("./", &["project", "host", "since", "until"]).with_some("name", name);
    Ok(html! {
        @if !named.is_empty() {
            section.group.named {
                h2 { a href=(all) { (counted(named.len(), "conversation")) " by title or code" } }
                .card.rows { @for one in named.iter().take(NAMED_CONVERSATIONS) { (conversations::row(one)) } }
            }
        }
    })
}

/// What the search changed or did not cover.
fn caveats(answer: &Answer) -> Markup {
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
                "Time ran out after the newest {} of {}. Set an earlier “To” date, or another filter, to reach the rest.",
                grouped(scan.scanned),
                counted(scan.total, "record"),
            )))
        }
    }
}

fn hits(request: &Request, snapshot: &Snapshot, answer: &Answer, limit: usize) -> Markup {
    let (found, counted_up_to) = (answer.hits.len(), limit.max(COUNTED_HITS));
    if found == 0 {
        return parts::empty(
            "Nothing matches",
            "Try fewer words, wider filters, or a search for exact text.",
            html! {},
        );
    }
    let total = match found > counted_up_to {
        true => format!("more than {}", counted(counted_up_to, "hit")),
        false => counted(found, "hit"),
    };
    let amount = if found > limit { format!("{} of {total}", grouped(limit)) } else { total };
    let more =
        request.link_keeping("search", &FIELDS).with("limit", limit * 2).at(format!("hit{}", limit + 1));
    // The page that a hit opens must mark the words that were really searched for.
    let typed = request.text("q").unwrap_or_default().to_owned();
    let sought =
        answer.corrected.iter().fold(typed, |query, one| query.to_lowercase().replace(&one.typed, &one.used));
    html! {
        section.group {
            h2 { (amount) }
            .card.rows {
                @for (place, found) in (1..).zip(&answer.hits).take(limit) {
                    @let link = opening(found).with("q", &sought).with_some("mode", request.text("mode"));
                    a.row.hit id={ "hit" (place) } href=(link) { (hit(snapshot, found)) }
                }
            }
        }
        (lists::pager(("", None), &amount, ("More", (found > limit).then_some(more))))
    }
}

/// Opens a hit's record or document at its best match.
fn opening(hit: &Hit) -> Link {
    let best = densest(&hit.marks, LINE_BYTES).and_then(|(bytes, _)| hit.text.get(..bytes.start));
    let link = match hit.conversation.as_deref().zip(hit.record).filter(|_| hit.label.is_none()) {
        Some((code, record)) => Link::record(code, record),
        None => Link::document(hit.doc_id),
    };
    link.with("offset", hit.offset + best.map_or(0, chars::count)).at(text::MATCH)
}

fn hit(snapshot: &Snapshot, hit: &Hit) -> Markup {
    let title = hit.label.clone().or_else(|| title_of(snapshot, hit.conversation.as_deref()?));
    html! {
        .row-main {
            strong { span.tag data-kind=(hit.kind.name()) { (words::kind_name(hit.kind)) } (title.unwrap_or_default()) }
            p.passage {
                @for part in excerpt(&hit.text, &hit.marks, EXCERPT_CHARS) {
                    @if part.start > 0 { " … " }
                    (text::with_marks(&hit.text, part, hit.marks.iter().map(|mark| mark.bytes.clone()), None))
                }
            }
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
