//! The summary tree, drawn as blocks stacked over the records that they cover.
//!
//! Every leaf is equally wide. A long conversation zooms in on the opened node, so the drawing's size has a bound.

use maud::{Markup, html};

use super::{Focus, span_name};
use crate::archive::browse::{Node, TreeRow};
use crate::console::html::{Link, markdown, words};
use crate::model::{Kind, RecordNo};
use crate::text::chars::{counted, grouped, one_line};

/// More blocks side by side would be too narrow to pick.
const MOST_BLOCKS: usize = 96;
const MOST_BARS: usize = 180;
/// A bar takes a speaker's colour if at least one in this many of its records is theirs.
const SPEAKER_ONE_IN: usize = 8;
const AXIS_MARKS: usize = 4;
/// In percent of the chart's width. A narrower block has no room for text, so its summary is not loaded.
const LEAST_WIDTH_FOR_WORDS: f64 = 10.0;
const OPENING_CHARS: usize = 200;
const BAR_HEIGHT: f64 = 28.0;

struct Chart<'a> {
    focus: &'a Focus<'a>,
    /// The leaves in view; never empty.
    leaves: &'a [Node],
    first: RecordNo,
    last: RecordNo,
}

fn within(layer: &[Node], from: RecordNo, to: RecordNo) -> &[Node] {
    let rest = &layer[layer.partition_point(|node| node.to < from)..];
    &rest[..rest.partition_point(|node| node.from <= to)]
}

fn percent(share: f64) -> String {
    format!("{share:.3}%")
}

pub fn chart(focus: &Focus) -> Markup {
    let levels = focus.layers.levels();
    let Some(all) = levels.first() else { return html! {} };
    let leaves = leaves_in_view(focus, all);
    let chart = Chart { focus, leaves, first: leaves[0].from, last: leaves[leaves.len() - 1].to };
    let pending = focus.layers.unwritten();
    html! {
        section.card.layers aria-label="Summary layers" {
            header {
                div {
                    h2 { "Summary layers" }
                    p { "Each block stands for everything beneath it. Open one to go down a level." }
                }
                .actions {
                    @if leaves.len() < all.len() { a.button href=(focus.link(None)) { "Zoom out" } }
                    @if pending > 0 {
                        a.button href=(Link::about("summarize", focus.code())) {
                            "Write " (counted(pending, "summary"))
                        }
                    }
                }
            }
            .levels {
                @for layer in levels.iter().rev() { (chart.level(within(layer, chart.first, chart.last))) }
                span { "Records" }
                (chart.records())
                span {}
                (chart.axis())
            }
            ul.legend {
                li { span.swatch.written {} "Written summary" }
                li { span.swatch.digest {} "Digest, made without a model" }
                @for kind in [Kind::User, Kind::Assistant] {
                    li { span.swatch.tick data-kind=(kind.name()) {} (words::kind_name(kind)) }
                }
                li { span.swatch.tick {} "Tools and the rest" }
            }
        }
    }
}

/// The leaves to draw: all of them if they fit or no node is opened. Otherwise those under the highest node on the
/// path to the opened one whose leaves fit, or failing that under the opened node.
fn leaves_in_view<'a>(focus: &Focus, all: &'a [Node]) -> &'a [Node] {
    let Some(opened) = focus.node.filter(|_| all.len() > MOST_BLOCKS) else { return all };
    let mut below = focus.path().into_iter().map(|node| within(all, node.from, node.to));
    below.find(|leaves| leaves.len() <= MOST_BLOCKS).unwrap_or_else(|| within(all, opened.from, opened.to))
}

impl Chart<'_> {
    /// The left edge and the width of a span, in percent.
    fn place(&self, from: RecordNo, to: RecordNo) -> (f64, f64) {
        let leaf = 100.0 / self.leaves.len() as f64;
        let before = self.leaves.partition_point(|leaf| leaf.to < from);
        (before as f64 * leaf, within(self.leaves, from, to).len() as f64 * leaf)
    }

    fn level(&self, nodes: &[Node]) -> Markup {
        let (Some(first), Some(last)) = (nodes.first(), nodes.last()) else { return html! {} };
        html! {
            span { "Level " (first.level) }
            @if nodes.len() <= MOST_BLOCKS {
                svg height="32" { @for node in nodes { (self.block(node)) } }
            } @else {
                @let written = nodes.iter().filter(|node| node.summary().is_some()).count();
                svg.crowded height="24" {
                    rect width=(percent(self.place(first.from, last.to).1)) height="24" rx="6" {}
                    text x="50%" y="16" {
                        (counted(nodes.len(), "block")) ", " (grouped(written)) " written · open one above"
                    }
                }
            }
        }
    }

    fn block(&self, node: &Node) -> Markup {
        let (left, width) = self.place(node.from, node.to);
        let (from, to) = self.focus.span();
        let name = span_name(node.from, node.to);
        let is_written = node.summary().is_some();
        let is_opened = self.focus.node.is_some_and(|opened| std::ptr::eq(opened, node));
        let text =
            (width >= LEAST_WIDTH_FOR_WORDS).then(|| self.focus.layers.written_summary(node)).flatten();
        let opening = text.map(|text| one_line(&markdown::plain(&text), OPENING_CHARS));
        let state = if is_written { "written summary" } else { "digest" };
        html! {
            foreignObject x=(percent(left)) width=(percent(width)) height="100%" {
                // Blocks are left out of the tab order, since the list of summaries links to every node.
                a.block.written[is_written].opened[is_opened].aside[node.to < from || node.from > to]
                    href=(self.focus.link(Some(node))) tabindex="-1" title={ "Records " (name) ": " (state) } {
                    span {
                        @if let Some(opening) = opening { span.opening { (opening) } } span.range { (name) }
                    }
                }
            }
        }
    }

    /// A bar for each record, or for each run of records. A longer text gives a taller bar.
    fn records(&self) -> Markup {
        let (from, to) = self.focus.span();
        let groups = self.leaves.chunks(self.leaves.len().div_ceil(MOST_BARS));
        let bars_each = MOST_BARS / groups.len();
        html! {
            svg.bars height=(BAR_HEIGHT) aria-hidden="true" {
                @for group in groups {
                    @let (first, last) = (group[0].from, group[group.len() - 1].to);
                    @let (left, width) = self.place(first, last);
                    @let shown: Vec<_> = self.focus.layers.shown_rows(first, last).collect();
                    @let runs = shown.chunks(shown.len().div_ceil(bars_each).max(1));
                    @let step = width / runs.len() as f64;
                    g.aside[last < from || first > to] {
                        @for (index, run) in runs.enumerate() {
                            (self.bar(run, left + step * index as f64, step))
                        }
                    }
                }
            }
        }
    }

    fn bar(&self, run: &[&TreeRow], left: f64, step: f64) -> Markup {
        let spoken = [Kind::User, Kind::Assistant].into_iter().find_map(|kind| {
            let mut said = run.iter().filter(|entry| entry.kind() == Some(kind));
            (said.clone().count() * SPEAKER_ONE_IN >= run.len()).then_some(kind).zip(said.next())
        });
        let record = spoken.map_or(run[0].record, |(_, entry)| entry.record);
        let mean_chars = run.iter().map(|entry| f64::from(entry.chars)).sum::<f64>() / run.len() as f64;
        let height = (10.0 + mean_chars.sqrt() / 3.0).min(BAR_HEIGHT).round();
        let width = (step * 0.62).min(1.1);
        html! {
            a href=(Link::record(self.focus.code(), record)) tabindex="-1" {
                title { "Record " (span_name(run[0].record, run[run.len() - 1].record)) }
                rect x=(percent(left + (step - width) / 2.0)) width=(percent(width)) height=(height) rx="1.5"
                    data-kind=[spoken.map(|(kind, _)| kind.name())] {}
            }
        }
    }

    fn axis(&self) -> Markup {
        let mut marked: Vec<_> =
            (0..AXIS_MARKS).map(|mark| &self.leaves[mark * self.leaves.len() / AXIS_MARKS]).collect();
        marked.dedup_by_key(|leaf| leaf.from);
        html! {
            svg.axis height="16" aria-hidden="true" {
                @for leaf in marked {
                    text x=(percent(self.place(leaf.from, leaf.to).0)) dx="2" y="11" { (grouped(leaf.from)) }
                }
                text x="100%" y="11" text-anchor="end" { (grouped(self.last)) }
            }
        }
    }
}
