//! The opened node's summary, and those one level down.

use anyhow::Result;
use maud::{Markup, html};

use super::{Focus, span_name};
use crate::archive::browse::{Node, NodeState};
use crate::console::html::{Icon, markdown};

pub fn column(focus: &Focus) -> Result<Markup> {
    let below = focus.layers.below(focus.node);
    let path = focus.path();
    Ok(html! {
        section.summaries aria-label="Summaries" {
            nav.column-head.trail aria-label="Levels above" {
                @if path.is_empty() { h2 { "Outline" } } @else { a href=(focus.link(None)) { "Outline" } }
                @for node in path.iter().take(path.len().saturating_sub(1)) {
                    (Icon::RIGHT) a href=(focus.link(Some(node))) { (span_name(node.from, node.to)) }
                }
            }
            @if let Some(node) = focus.node { (card(focus, node, true)?) }
            .below[focus.node.is_some()] { @for node in below { (card(focus, node, false)?) } }
        }
    })
}

fn card(focus: &Focus, node: &Node, is_opened: bool) -> Result<Markup> {
    let outline = focus.layers.outline(node)?;
    let written = node.summary().filter(|_| outline.doc_id.is_some()).map(|entry| &entry.summary);
    let name = format!("Records {}", span_name(node.from, node.to));
    Ok(html! {
        article.card.summary.opened[is_opened] {
            header {
                @if is_opened {
                    h3 { (name) }
                } @else {
                    h3 { a.cover href=(focus.link(Some(node))) { (name) } }
                }
                span { "Level " (node.level) }
                @if outline.abandoned { span.tag { "abandoned" } }
                @if let Some(summary) = written {
                    span.tag.accent title=[&summary.model] { "summary by " (summary.writer) }
                } @else {
                    span.tag title="Made without a model, from requests, replies, changed files and failures" {
                        "digest" @if node.state == NodeState::Open { ", still growing" }
                    }
                }
            }
            .summary-text {
                @if written.is_some() { (markdown::render(&outline.text, Some(focus.code()))) } @else {
                    .prose {
                        @for line in outline.text.lines() {
                            p { (markdown::with_citations(line, focus.code())) }
                        }
                    }
                }
            }
        }
    })
}
