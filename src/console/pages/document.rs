//! The exact text of any record. A shortened output stands beside what the agent saw of it.

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;
use axum::response::Response;
use maud::{Markup, html};

use super::{documents, search};
use crate::archive::browse::documents::seen_by_agent;
use crate::archive::caller::Caller;
use crate::archive::read::{self, Window};
use crate::archive::search::{Answer, Request as Query};
use crate::console::html::{Link, Page, Section, parts, words};
use crate::console::request::{Missing, Request};
use crate::model::{DocId, Origin, markers};
use crate::projections::View;
use crate::text::chars::{self, counted, grouped};
use crate::text::quote;

const PAGE_CHARS: usize = 60_000;
/// A hit near a page's end must still fit on it.
const HIT_CHARS: usize = 1500;
const HITS: usize = 6;

pub fn show(request: &Request) -> Result<Response> {
    let archive = request.archive()?;
    let doc_id = DocId(request.number("id")?.unwrap_or_default());
    let answer = search::query(request).map(|query| {
        let query = Query { doc_id: Some(doc_id), all_projects: true, limit: Some(HITS), ..query };
        archive.search(&Caller::default(), &query)
    });
    let snapshot = archive.lookup()?;
    let view = read::open(&snapshot, doc_id).map_err(Missing)?;
    let is_shortened = matches!(view.origin, Some(Origin::Output { shortened: true, .. }));
    let seen = if is_shortened { seen_by_agent(&snapshot, &view)? } else { None };
    let found = answer.as_ref().and_then(|answer| answer.as_ref().ok());
    let full = full_text(request, &view, found)?;
    let body = html! {
        (heading(&view))
        form.toolbar action="document" role="search" {
            (parts::hidden("id", doc_id))
            .grow { (parts::search_box("q", "Search within this text", request.text("q"))) }
            (search::mode_filter(request))
        }
        @if let Some(Err(error)) = &answer { (parts::warning(&words::sentence(&format!("{error:#}")))) }
        @if let Some(found) = found {
            (search::caveats(found))
            @if found.hits.is_empty() { p.remark { "Nothing in this text matches." } } @else {
                .card.rows.within {
                    @for hit in &found.hits {
                        a.row href=(search::link_into(request, hit)) { (search::passage(hit)) }
                    }
                }
            }
        }
        .panes.two[is_shortened] {
            @if is_shortened { (preview(seen.as_deref())) }
            (full)
        }
    };
    let section = if view.origin.is_some() { Section::Documents } else { Section::Conversations };
    Ok(Page::new(section, &format!("doc_id {doc_id}"), body).respond(request))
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

/// The page that holds the field `offset`, with the line at that offset picked out.
fn full_text(request: &Request, view: &View, found: Option<&Answer>) -> Result<Markup> {
    let place: Option<usize> = request.number("offset")?;
    let offset = place.unwrap_or_default() / PAGE_CHARS * PAGE_CHARS;
    let max_chars = PAGE_CHARS + if found.is_some() { HIT_CHARS } else { 0 };
    let page = read::page(view, Window { offset, lines: None, max_chars })?;
    let first_line = 1 + view.text[..chars::byte_at(&view.text, offset)].matches('\n').count();

    let hits = found.iter().flat_map(|found| &found.hits);
    let matched =
        hits.clone().flat_map(|hit| hit.marks.iter().filter_map(|mark| hit.text.get(mark.bytes.clone())));
    let matched =
        AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(matched.flat_map(str::lines))?;
    let chosen_hit = hits.clone().find(|hit| Some(hit.offset) == place);
    let chosen_line = chosen_hit.and_then(|hit| {
        let weightiest = hit.marks.iter().rev().max_by(|a, b| a.weight.total_cmp(&b.weight))?;
        let before =
            [&view.text[..chars::byte_at(&view.text, hit.offset)], hit.text.get(..weightiest.bytes.start)?];
        Some(1 + before.iter().map(|text| text.matches('\n').count()).sum::<usize>())
    });

    let at = |offset: usize| request.link_keeping("document", &["id", "q", "mode"]).with("offset", offset);
    let stretch =
        format!("Characters {}–{}", grouped(offset), grouped(page.next_offset.unwrap_or(page.total_chars)));
    Ok(html! {
        section.card.pane {
            header { h2 { "Full text" } span { (counted(page.total_chars, "character")) } }
            pre.text.numbered tabindex="0" {
                @for (number, line) in (first_line..).zip(quote::for_terminal(&page.text).lines()) {
                    span data-line=(number) id=[(chosen_line == Some(number)).then_some("place")] {
                        (parts::marked(line, matched.find_iter(line).map(|found| found.range()))) "\n"
                    }
                }
            }
            (parts::pager(
                ("Earlier", offset.checked_sub(PAGE_CHARS).map(at)),
                &stretch,
                ("Later", page.next_offset.map(|_| at(offset + PAGE_CHARS))),
            ))
        }
    })
}
