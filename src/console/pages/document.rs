//! The exact text of any record. A shortened output stands beside what the agent saw of it.

use std::ops::Range;

use anyhow::Result;
use axum::response::Response;
use maud::{Markup, html};

use super::{documents, search};
use crate::archive::browse::View;
use crate::archive::browse::documents::seen_by_agent;
use crate::archive::browse::finder::{Finder, Found, places};
use crate::archive::read::{self, Window};
use crate::console::html::{Link, Page, Section, lists, parts, text, words};
use crate::console::request::Request;
use crate::model::{DocId, Origin, markers};
use crate::text::chars::{self, counted, grouped};
use crate::text::{passages, quote};

const PAGE_CHARS: usize = 60_000;
/// A page of a text with matches runs on for this many characters, so that a match at its end is not cut.
const OVERLAP_CHARS: usize = 1500;
const PLACE_CHARS: usize = 240;
const FIELDS: [&str; 3] = ["id", "q", "mode"];

pub fn show(request: &Request) -> Result<Response> {
    let doc_id = DocId(request.number("id")?.unwrap_or_default());
    let snapshot = request.archive()?.lookup()?;
    let view = read::open(&snapshot, doc_id)?;
    let is_shortened = matches!(view.origin, Some(Origin::Output { shortened: true, .. }));
    let seen = if is_shortened { seen_by_agent(&snapshot, &view)? } else { None };
    let finder = search::query(request).map(|query| Finder::new(&query));
    let found = finder.iter().flatten().flat_map(|finder| finder.find(&view.text)).collect::<Vec<_>>();
    let controls = html! {
        (parts::hidden("id", doc_id))
        .grow { (lists::search_box("q", "Search within this text", request.text("q"))) }
        (search::mode_filter(request))
    };
    let body = html! {
        (heading(&view))
        div role="search" { (lists::filters("document", "toolbar", controls)) }
        @match &finder {
            Some(Err(error)) => (parts::warning(&words::error(error))),
            Some(Ok(_)) if found.is_empty() => p.remark { "Nothing in this text matches." },
            Some(Ok(_)) => (matches(request, &view.text, &found)?),
            None => {}
        }
        .panes.two[is_shortened] {
            @if is_shortened { (preview(seen.as_deref())) }
            (full_text(request, &view, &found)?)
        }
    };
    let section = if view.origin.is_some() { Section::Documents } else { Section::Conversations };
    Ok(Page::new(section, &format!("doc_id {doc_id}"), body).respond(request))
}

fn matches(request: &Request, whole: &str, found: &[Found]) -> Result<Markup> {
    let places = places(whole, found);
    let (shown, pager) = lists::paged(request, &places, &request.link_keeping("document", &FIELDS))?;
    let link = request.link_keeping("document", &FIELDS).with_some("page", request.text("page"));
    Ok(html! {
        section.group.matches {
            h2 {
                (grouped(found.len())) @if found.len() == 1 { " match" } @else { " matches" }
                @if places.len() < found.len() { " in " (counted(places.len(), "place")) }
            }
            .card.rows.within {
                @for first in shown.iter().map(|place| &place[0].bytes) {
                    a.row href=(link.clone().with("offset", chars::count(&whole[..first.start])).at(text::MATCH)) {
                        span.faint { (line_at(whole, first.start)) }
                        p.passage { (text::marked(whole, within_its_line(whole, first), found, None)) }
                    }
                }
            }
            (pager)
        }
    })
}

fn line_at(whole: &str, byte: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &whole.as_bytes()[..byte]).count()
}

fn within_its_line(whole: &str, found: &Range<usize>) -> Range<usize> {
    let start = whole[..found.start].rfind('\n').map_or(0, |feed| feed + 1);
    let end = whole[found.end..].find(['\r', '\n']).map_or(whole.len(), |feed| found.end + feed);
    let near = passages::around(&whole[start..end], found.start - start..found.end - start, PLACE_CHARS);
    start + near.start..start + near.end
}

fn heading(view: &View) -> Markup {
    let place = view.conversation.as_ref().map(|conversation| {
        let code = &conversation.code;
        (
            view.record.map_or_else(|| Link::conversation(code), |record| Link::record(code, record)),
            conversation,
        )
    });
    let title = view.label.clone().unwrap_or_else(|| format!("Record {}", view.record.unwrap_or_default()));
    html! {
        @match place.as_ref().filter(|_| view.origin.is_none()) {
            Some((link, conversation)) => (parts::back(link, conversation.title())),
            None => (parts::back("documents", "Documents")),
        }
        header.heading {
            div {
                h1.clamped.mono[view.origin.is_some()] { (title) }
                .facts {
                    @if let Some(host) = &view.host { (parts::host(host)) }
                    span title=(view.project) { (words::project_name(&view.project)) }
                    code { "doc_id " (view.doc_id) }
                    span.tag {
                        (view.origin.as_ref().map_or(words::kind_name(view.kind), documents::origin_name))
                    }
                    (parts::time(view.time))
                }
            }
            .actions {
                @if let Some((link, _)) = &place { a.button href=(link) { "Show in conversation" } }
                a.button.danger href=(Link::to("forget").with("id", view.doc_id)) { "Forget" }
            }
        }
    }
}

fn preview(seen: Option<&str>) -> Markup {
    html! {
        section.card.pane {
            header {
                h2 { "What the agent saw" }
                @if let Some(seen) = seen { span { (counted(chars::count(seen), "character")) } }
            }
            @if let Some(seen) = seen {
                pre.text tabindex="0" {
                    @for line in quote::for_terminal(&chars::clip_middle(seen, PAGE_CHARS)).lines() {
                        span.own[line.contains(markers::GAP) || line.contains(markers::SHORTENED)] {
                            (line) "\n"
                        }
                    }
                }
            } @else {
                p.remark {
                    "The agent got a preview. It shows here only while the transcript row that holds it is archived."
                }
            }
        }
    }
}

/// The page of text that holds the character at the request's `offset`. It opens at the first match from there on.
fn full_text(request: &Request, view: &View, found: &[Found]) -> Result<Markup> {
    let (whole, place) = (&view.text, request.number::<usize>("offset")?);
    let offset = place.unwrap_or_default() / PAGE_CHARS * PAGE_CHARS;
    let max_chars = PAGE_CHARS + if found.is_empty() { 0 } else { OVERLAP_CHARS };
    let page = read::page(view, Window { offset, lines: None, max_chars })?;
    let from = place.map(|place| chars::byte_at(whole, place));
    let chosen =
        from.and_then(|from| found.iter().find(|one| one.bytes.end > from)).map(|one| one.bytes.start);
    let start = chars::byte_at(whole, offset);
    let lines = page.text.split_inclusive('\n').scan(start, |next, line| {
        let start = std::mem::replace(next, *next + line.len());
        Some(start..start + line.lines().next().map_or(0, str::len))
    });

    let at = |offset: usize| request.link_keeping("document", &FIELDS).with("offset", offset);
    let end = page.next_offset.unwrap_or(page.total_chars);
    let span = format!("Characters {}–{} of {}", grouped(offset), grouped(end), grouped(page.total_chars));
    Ok(html! {
        section.card.pane {
            header { h2 { "Full text" } span { (counted(page.total_chars, "character")) } }
            pre.text.numbered tabindex="0" {
                @for (number, line) in (line_at(whole, start)..).zip(lines) {
                    span data-line=(number) id=[chosen.filter(|chosen| line.contains(chosen)).map(|_| "place")] {
                        (text::marked(whole, line, found, chosen)) "\n"
                    }
                }
            }
            (lists::pager(
                ("Earlier", offset.checked_sub(PAGE_CHARS).map(at)),
                &span,
                ("Later", page.next_offset.map(|_| at(offset + PAGE_CHARS))),
            ))
        }
    })
}
