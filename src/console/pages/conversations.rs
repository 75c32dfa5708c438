//! The list of conversations, by project, and the ways to narrow it.

use anyhow::Result;
use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};

use super::export;
use crate::archive::browse::conversations::{Filter, find};
use crate::archive::browse::{Conversation, Snapshot};
use crate::archive::conversations::ListRequest;
use crate::archive::upkeep::verify::damage_notice;
use crate::console::html::{Icon, Link, Page, Section, lists, parts, words};
use crate::console::request::Request;
use crate::text::chars::counted;

pub const FILTERS: [&str; 6] = ["name", "file", "project", "host", "since", "until"];

/// The conversations that pass the request's [`FILTERS`].
pub fn chosen(request: &Request, snapshot: &Snapshot) -> Result<Vec<Conversation>> {
    let [project, host, name, file] =
        ["project", "host", "name", "file"].map(|name| request.text(name).map(str::to_owned));
    let (since, until) = request.period()?;
    find(
        snapshot,
        &Filter { list: ListRequest { project, host, since, until, ..ListRequest::default() }, name, file },
    )
}

pub fn show(request: &Request) -> Result<Response> {
    let snapshot = request.archive()?.lookup()?;
    let (all, filtered) = (find(&snapshot, &Filter::default())?, chosen(request, &snapshot));
    // Filters that are refused stay on the page, where they can be corrected.
    let refusal = filtered.as_ref().err().map(words::error);
    let chosen = filtered.unwrap_or_default();
    let (shown, pager) = lists::paged(request, &chosen, &request.link_keeping("./", &FILTERS))?;
    let records: u64 = chosen.iter().map(|conversation| u64::from(conversation.shown_records)).sum();
    let lede = match all.is_empty() || refusal.is_some() {
        true => "Every turn with your agents, kept word for word.".to_owned(),
        false => format!(
            "{} and {}, kept word for word.",
            counted(chosen.len(), "conversation"),
            counted(records, "record")
        ),
    };
    let body = html! {
        (parts::heading("Conversations", lede, if chosen.is_empty() { html! {} } else { actions(request) }))
        @if let Some(notice) = damage_notice(request.folder()) { (parts::warning(notice)) }
        @if all.is_empty() {
            (parts::empty(
                "Nothing is archived yet",
                "Connect an agent, and each turn is archived from then on. Its earlier conversations can be imported too.",
                html! { a.button.primary href="connections" { "Connect an agent" } },
            ))
        } @else {
            (toolbar(request, &all)?)
            @if let Some(reason) = &refusal { (parts::failure(reason)) } @else if shown.is_empty() {
                (parts::empty("No conversation fits", "Try fewer or wider filters.", html! { a.button href="./" { "Show all" } }))
            }
            @for group in by_project(shown) { (project_group(&group)) }
            (pager)
        }
    };
    let status = if refusal.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    Ok(Page::new(Section::Conversations, "Conversations", body).with_status(status).respond(request))
}

fn actions(request: &Request) -> Markup {
    // An export filters only by `project` and `since`. With any other filter set it would hold more than the list
    // shows, so it is not offered.
    let can_export =
        FILTERS.iter().all(|name| ["project", "since"].contains(name) || request.text(name).is_none());
    html! {
        a.button href=(request.link_keeping("summarize", &FILTERS)) { "Catch up on summaries" }
        @if can_export {
            details.menu {
                summary.button { "Export" (Icon::DOWN) }
                .card { (export::links(&request.link_keeping("export", &FILTERS))) }
            }
        }
        @if let Some(project) = request.text("project") {
            a.button.danger href=(Link::to("forget").with("project", project)) { "Forget project" }
        }
    }
}

fn toolbar(request: &Request, all: &[Conversation]) -> Result<Markup> {
    let search = html! {
        (lists::search_box("q", "Search messages, outputs and files", None))
        (request.hidden_fields(&["project", "host", "since", "until"]))
    };
    let narrow = html! {
        @for (name, label) in [("name", "Title or code"), ("file", "Touched this file")] {
            input.narrowing name=(name) value=[request.text(name)] placeholder=(label) aria-label=(label) spellcheck="false";
        }
        (lists::project_filter(request, all.iter().map(|conversation| &conversation.project)))
        (lists::host_filter(request))
        (lists::period_filter(request)?)
        button { "Filter" }
    };
    Ok(
        html! { .toolbar role="search" { (lists::filters("search", "whole", search)) (lists::filters("./", "whole", narrow)) } },
    )
}

/// The groups come in the order of their first conversations.
fn by_project(conversations: &[Conversation]) -> Vec<Vec<&Conversation>> {
    let mut groups: Vec<Vec<&Conversation>> = Vec::new();
    for conversation in conversations {
        match groups.iter_mut().find(|group| group[0].project == conversation.project) {
            Some(group) => group.push(conversation),
            None => groups.push(vec![conversation]),
        }
    }
    groups
}

fn project_group(group: &[&Conversation]) -> Markup {
    let project = &group[0].project;
    html! {
        section.group {
            h2 {
                a href=(Link::to("./").with("project", project)) { (words::project_name(project)) }
                small { (project) }
            }
            .card.rows { @for conversation in group { (row(conversation)) } }
        }
    }
}

pub fn row(conversation: &Conversation) -> Markup {
    html! {
        a.row href=(Link::conversation(&conversation.code)) {
            .row-main {
                strong { (conversation.title()) }
                .facts {
                    (parts::host(&conversation.host))
                    code { (conversation.code) }
                    @if let Some(branch) = &conversation.branch { span { (branch) } }
                    @if conversation.is_subagent() { span.tag { "subagent" } }
                    @if conversation.fork.is_some() { span.tag { "fork" } }
                    @if !conversation.continued_from.is_empty() { span.tag { "took over a task" } }
                    @if !conversation.continued_by.is_empty() { span.tag { "handed on" } }
                }
            }
            .row-figures { span { (counted(conversation.shown_records, "record")) } (parts::time(conversation.updated)) }
        }
    }
}
