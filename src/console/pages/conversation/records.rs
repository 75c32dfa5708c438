//! A page of records.

use maud::{Markup, html};

use super::{Focus, record, span_name};
use crate::console::html::{Link, lists, parts};
use crate::model::RecordNo;
use crate::text::chars::grouped;

pub fn column(focus: &Focus, from: Option<RecordNo>) -> Markup {
    let (first, last) = focus.span();
    let page = focus.layers.page(first..=last, focus.record.or(from).unwrap_or(first));
    let to = |record: RecordNo| match (first..=last).contains(&record) {
        true => focus.link(focus.node).with("from", record).at("records"),
        false => Link::record(focus.code(), record),
    };
    let shown = page.records.first().zip(page.records.last());
    let place = shown.map(|(first, last)| span_name(first.number, last.number)).unwrap_or_default();
    let reach = format!("{place}, numbered up to {}", grouped(focus.layers.conversation().records));
    html! {
        section #records aria-label="Records" {
            .column-head {
                h2 { "Records " (place) }
                form.jump action="conversation" autocomplete="off" {
                    (parts::hidden("code", focus.code().trim_start_matches('#')))
                    input name="record" inputmode="numeric" required placeholder="Go to record" aria-label="Go to record";
                }
            }
            @if let Some(record) = focus.record.filter(|record| page.records.iter().all(|shown| shown.number != *record)) {
                p.remark id={ "r" (record) } {
                    "Record " (record) " has no text to show: it is bookkeeping, a copy, or forgotten."
                }
            }
            .card.transcript {
                @if page.records.is_empty() {
                    p.remark {
                        "These records are the host's bookkeeping, copies of earlier ones, or forgotten."
                    }
                }
                @for shown in &page.records { (record::article(focus, shown)) }
            }
            (lists::pager(("Earlier", page.earlier.map(to)), &reach, ("Later", page.later.map(to))))
        }
    }
}
