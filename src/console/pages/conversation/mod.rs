//! One conversation: its layers, the summaries of the chosen span, and that span's records.

pub mod actions;
pub mod context;
mod layers;
mod record;
mod records;
pub mod state;
mod summaries;
pub mod summarize;

use anyhow::{Result, ensure};
use axum::response::Response;
use maud::{Markup, html};

use super::search;
use crate::archive::browse::conversations::relatives;
use crate::archive::browse::finder::Finder;
use crate::archive::browse::layers::Layers;
use crate::archive::browse::{Conversation, Node};
use crate::console::html::{Link, Page, Section, parts, words};
use crate::console::request::Request;
use crate::model::RecordNo;
use crate::text::chars::{counted, grouped, one_line};

/// With more related conversations of one kind than this, their list is collapsed.
const RELATIVES_SHOWN: usize = 3;

/// What the reader has opened.
struct Focus<'a> {
    layers: &'a Layers<'a>,
    /// `None` for the whole conversation.
    node: Option<&'a Node>,
    /// The record that was asked for by its number.
    record: Option<RecordNo>,
    /// The search that led to that record, and the character at which its hit starts.
    hit: Option<(Finder, usize)>,
}

impl Focus<'_> {
    fn code(&self) -> &str {
        &self.layers.conversation().code
    }

    fn span(&self) -> (RecordNo, RecordNo) {
        self.node.map_or((1, self.layers.conversation().records), |node| (node.from, node.to))
    }

    fn link(&self, node: Option<&Node>) -> Link {
        Link::conversation(self.code()).with_some("node", node.map(Node::id))
    }

    /// The opened node and those above it, the highest first.
    fn path(&self) -> Vec<&Node> {
        self.node.map(|node| self.layers.path_to(node)).unwrap_or_default()
    }
}

fn span_name(from: RecordNo, to: RecordNo) -> String {
    if from == to { grouped(from) } else { format!("{}–{}", grouped(from), grouped(to)) }
}

pub fn show(request: &Request) -> Result<Response> {
    let archive = request.archive()?;
    let snapshot = archive.lookup()?;
    let conversation = request.conversation(&snapshot)?;
    let layers = Layers::open(&archive, &snapshot, &conversation)?;
    let record = request.record("record")?;
    ensure!(
        record <= Some(conversation.records),
        "{} ends at record {}",
        conversation.code,
        conversation.records
    );
    let node = match record {
        Some(record) => layers.leaf_of(record),
        // Spans move when summaries or settings change; a stale link opens the whole conversation.
        None => request.text("node").and_then(|id| layers.node(id)),
    };
    let finder = search::query(request).map(|query| Finder::new(&query)).transpose()?;
    let hit = finder.zip(request.number("offset")?.or(Some(0)));
    let focus = Focus { layers: &layers, node, record, hit };
    let from = request.number("from")?;
    // The overview cards are left out once a block, a record or a later page is opened, so that it is in view.
    let is_overview = node.is_none() && record.is_none() && from.is_none();
    let body = html! {
        (parts::back("./", "Conversations"))
        header.heading {
            div {
                h1.clamped { (conversation.title()) }
                .facts {
                    (parts::host(&conversation.host))
                    code { (conversation.code) }
                    a href=(Link::to("./").with("project", &conversation.project)) title=(conversation.folder) {
                        (words::project_name(&conversation.project))
                    }
                    span { (counted(conversation.shown_records, "record")) }
                    (parts::time(conversation.updated))
                }
            }
            (actions::bar(&conversation))
        }
        (relations(&relatives(&snapshot, &conversation)?))
        @if is_overview { (state::section(&archive, &snapshot, &conversation)?) }
        @if is_overview { (parts::deferred(&Link::about("context", &conversation.code), "The context's size")) }
        (layers::chart(&focus))
        .reading {
            (summaries::column(&focus)?)
            (records::column(&focus, from))
        }
    };
    Ok(Page::new(Section::Conversations, &conversation.code, body).respond(request))
}

fn relations(known: &[(&str, Vec<Conversation>)]) -> Markup {
    let links = |others: &[Conversation]| {
        html! {
            @for other in others {
                a.relative href=(Link::conversation(&other.code)) {
                    (parts::host(&other.host)) code { (other.code) } span { (one_line(other.title(), 60)) }
                }
            }
        }
    };
    html! {
        @if !known.is_empty() {
            dl.relatives {
                @for (relation, others) in known {
                    dt { (relation) }
                    dd {
                        @if others.len() > RELATIVES_SHOWN {
                            details { summary { (counted(others.len(), "conversation")) } (links(others)) }
                        } @else { (links(others)) }
                    }
                }
            }
        }
    }
}
