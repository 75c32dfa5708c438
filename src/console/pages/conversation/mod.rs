//! One conversation: its layers, the summaries of the chosen span, and that span's records.

pub mod actions;
mod layers;
mod records;
mod summaries;
pub mod summarize;

use anyhow::{Result, ensure};
use axum::response::Response;
use maud::{Markup, html};

use crate::console::html::{Link, Page, Section, parts, words};
use crate::console::request::Request;
use crate::model::{ConversationId, RecordNo};
use crate::projections::catalog::{Catalog, Conversation};
use crate::projections::summary_tree::{Node, Tree};
use crate::text::chars::{counted, grouped, one_line};

/// More relatives of one kind are folded away.
const RELATIVES_SHOWN: usize = 3;

/// What the reader has opened.
struct Focus<'a> {
    tree: &'a Tree,
    /// `None` for the whole conversation.
    node: Option<&'a Node>,
    /// The record that was asked for by its number.
    record: Option<RecordNo>,
}

impl Focus<'_> {
    fn code(&self) -> &str {
        &self.tree.conversation.code
    }

    fn span(&self) -> (RecordNo, RecordNo) {
        self.node.map_or((1, self.tree.conversation.records), |node| (node.from, node.to))
    }

    fn link(&self, node: Option<&Node>) -> Link {
        Link::conversation(self.code()).with_some("node", node.map(Node::id))
    }

    /// The opened node and those above it, the highest first.
    fn path(&self) -> Vec<&Node> {
        let Some(node) = self.node else { return Vec::new() };
        let layers = self.tree.layers[node.level.into()..].iter().rev();
        layers.filter_map(|layer| covering(layer, node.from)).collect()
    }
}

fn covering(layer: &[Node], record: RecordNo) -> Option<&Node> {
    layer.get(layer.partition_point(|node| node.to < record))
}

fn span_name(from: RecordNo, to: RecordNo) -> String {
    if from == to { grouped(from) } else { format!("{}–{}", grouped(from), grouped(to)) }
}

pub fn show(request: &Request) -> Result<Response> {
    let archive = request.archive()?;
    let snapshot = archive.lookup()?;
    let conversation = request.conversation(&snapshot)?;
    let shape = (&archive.settings).into();
    let tree = Tree::load(&snapshot.catalog, &conversation, shape)?;
    let record: Option<RecordNo> = request.number("record")?;
    ensure!(
        record <= Some(conversation.records),
        "{} ends at record {}",
        conversation.code,
        conversation.records
    );
    let node = match record {
        Some(record) => tree.layers.first().and_then(|leaves| covering(leaves, record)),
        // Spans move when summaries or settings change; a stale link opens the whole conversation.
        None => request.text("node").and_then(|id| tree.node(id)),
    };
    let focus = Focus { tree: &tree, node, record };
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
                    @if let Some(branch) = &conversation.branch { span { (branch) } }
                    span { (counted(conversation.shown_records, "record")) }
                    (parts::time(conversation.updated))
                }
            }
            (actions::bar(&conversation))
        }
        (relatives(&snapshot.catalog, &conversation)?)
        (layers::chart(&snapshot, &focus))
        .reading {
            (summaries::column(&snapshot, &focus)?)
            (records::column(&snapshot, &focus, request.number("from")?))
        }
    };
    Ok(Page::new(Section::Conversations, &conversation.code, body).respond(request))
}

/// Where it came from, and where it went on.
fn relatives(catalog: &Catalog, conversation: &Conversation) -> Result<Markup> {
    let relations: [(&str, Vec<ConversationId>); 5] = [
        ("Subagent of", conversation.parent.into_iter().collect()),
        ("Forked from", conversation.fork.iter().map(|fork| fork.conversation).collect()),
        ("Continued from", conversation.continued_from.clone()),
        ("Continued in", conversation.continued_by.clone()),
        ("Subagents", catalog.subagents(conversation.id)?),
    ];
    let mut known = Vec::new();
    for (relation, ids) in relations {
        let mut others = ids
            .into_iter()
            .filter_map(|id| catalog.conversation(id).transpose())
            .collect::<Result<Vec<_>>>()?;
        others.retain(|other| other.opened);
        others.sort_by_key(|other| other.created);
        known.extend((!others.is_empty()).then_some((relation, others)));
    }
    let links = |others: &[Conversation]| {
        html! {
            @for other in others {
                a.relative href=(Link::conversation(&other.code)) {
                    (parts::host(&other.host)) code { (other.code) } span { (one_line(other.title(), 60)) }
                }
            }
        }
    };
    Ok(html! {
        @if !known.is_empty() {
            dl.relatives {
                @for (relation, others) in &known {
                    dt { (relation) }
                    dd {
                        @if others.len() > RELATIVES_SHOWN {
                            details { summary { (counted(others.len(), "conversation")) } (links(others)) }
                        } @else { (links(others)) }
                    }
                }
            }
        }
    })
}
