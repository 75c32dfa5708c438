//! The share of the bill that was saved, and the estimate for what is not turned on.

use anyhow::Result;
use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};

use super::{FILTERS, MOST_DAYS, selection, tile};
use crate::archive::Archive;
use crate::archive::browse::Snapshot;
use crate::archive::browse::savings::{days_back, records_to_replay};
use crate::archive::estimate::{Estimate, Estimator, HOST_COMPACTION_TOKENS, dollars};
use crate::archive::stats::{Bill, Bills};
use crate::console::html::charts::{self, Series};
use crate::console::html::{Link, lists, parts, words};
use crate::console::reply;
use crate::console::request::Request;
use crate::model::Time;
use crate::text::chars::counted;

const SAVED: Series<Bill> = Series {
    class: "kept",
    name: "Saved",
    value: |bill| words::tenths_of_percent(bill.saved_share.unwrap_or(0.0)),
};

/// Computing the bill replays the whole period, so above this many records it is fetched separately.
const MOST_RECORDS_INLINE: u64 = 1000;

pub fn section(request: &Request, archive: &Archive, snapshot: &Snapshot) -> Result<Markup> {
    if records_to_replay(snapshot, &selection(request)?)? <= MOST_RECORDS_INLINE {
        return replayed(request, archive, snapshot);
    }
    let source = request.link_keeping("bill", &FILTERS).with_some("page", request.text("page"));
    Ok(parts::deferred(&source, "The bill"))
}

pub fn fragment(request: &Request) -> Result<Response> {
    let archive = request.archive()?;
    Ok(reply::page(StatusCode::OK, replayed(request, &archive, &archive.lookup()?)?))
}

fn replayed(request: &Request, archive: &Archive, snapshot: &Snapshot) -> Result<Markup> {
    let selection = selection(request)?;
    let bills = archive.bills(snapshot, &selection)?;
    Ok(html! {
        (tiles(&bills))
        @if bills.total.saved_share.is_some() { (by_day(&bills, selection.since)) }
        @if bills.total.requests > 0 {
            (parts::deferred(&request.link_keeping("estimate", &FILTERS), "The estimate"))
            (by_conversation(request, &bills)?)
        } @else if selection.since.is_some() {
            @let all_time = request.link_keeping("savings", &["project"]).with("days", "all");
            p.remark.footnote { "No request falls in this period. Older history is under " a href=(all_time) { "All time" } "." }
        }
    })
}

fn tiles(bills: &Bills) -> Markup {
    let Bill {
        requests, tokens, dollars: paid, dollars_with_summa, dollars_without_summa, saved_share, ..
    } = bills.total;
    let compared = match dollars_without_summa > 0.0 {
        true => {
            format!("{} with summa, {} without", dollars(dollars_with_summa), dollars(dollars_without_summa))
        }
        false => "at the usual ratios between prices".to_owned(),
    };
    let input = tokens.uncached_input + tokens.cache_write + tokens.cache_read;
    let unknown: Vec<_> = bills.unknown_models.iter().map(String::as_str).collect();
    html! {
        .tiles.leading {
            @match saved_share {
                Some(share) if share < 0.0 => (tile("Added to the bill", words::percent(share).trim_start_matches('-'), None, &compared)),
                Some(share) => (tile("Share of the bill saved", &words::percent(share), None, &compared)),
                None => (tile("Share of the bill saved", "None yet", None, "no request with token counts ran with summa")),
            }
            (tile("The bill, at API prices", &dollars(paid), None, &counted(requests, "request")))
            (tile("Input tokens", &words::short(input), Some(counted(input, "token")), &format!("and {} of output", words::short(tokens.output))))
        }
        p.remark.footnote {
            "The share is net of read-backs, cache rewrites, summaries and summa's own tools, and covers only what ran with summa."
            @if bills.conversations_without_usage > 0 {
                " Left out, for lack of token counts: " (counted(bills.conversations_without_usage, "conversation")) "."
            }
            @if !unknown.is_empty() { " Not in the dollars, for lack of a " a href="settings#prices" { "price" } ": " (unknown.join(", ")) "." }
        }
    }
}

fn by_day(bills: &Bills, since: Option<Time>) -> Markup {
    let first = since.map(Time::local_day).or(bills.by_day.keys().next().copied());
    let days = days_back().take(MOST_DAYS).take_while(|day| Some(*day) >= first);
    let mut days: Vec<_> =
        days.map(|day| (day, bills.by_day.get(&day).copied().unwrap_or_default())).collect();
    days.reverse();
    let label = |tenths| words::percent(tenths as f64 / 1000.0);
    let note = |bill: &Bill| format!("{}, of a bill of {}", saved(bill), dollars(bill.dollars));
    charts::by_day("Share of the bill saved, by day", &days, &[SAVED], 130, label, note)
}

fn saved(bill: &Bill) -> String {
    bill.saved_share.map_or_else(|| "no summa".to_owned(), words::percent)
}

fn by_conversation(request: &Request, bills: &Bills) -> Result<Markup> {
    let link = request.link_keeping("savings", &FILTERS).at("conversations");
    let (shown, pager) = lists::paged_by(request, &bills.by_conversation, &link, 10)?;
    Ok(html! {
        section.card.chart #conversations {
            header { h2 { "By conversation" } span { (counted(bills.by_conversation.len(), "conversation")) ", the dearest first" } }
            table.figures {
                thead { tr { td {} @for column in ["Requests", "Bill", "Saved"] { th { (column) } } } }
                tbody {
                    @for one in shown {
                        tr {
                            th scope="row" { a href=(Link::conversation(&one.code)) { (one.title) } }
                            td { (words::short(one.bill.requests)) }
                            td { @if one.bill.dollars > 0.0 { (dollars(one.bill.dollars)) } @else { "no price" } }
                            td { @if one.bill.saved_share.is_some() { b { (saved(&one.bill)) } } @else { span.faint title="summa did not run in it" { "–" } } }
                        }
                    }
                }
            }
            (pager)
        }
    })
}

/// The estimate replays the period under each policy, which is slow, so the page fetches it separately.
pub fn estimate(request: &Request) -> Result<Response> {
    let archive = request.archive()?;
    let estimator =
        Estimator { settings: &archive.settings, selection: selection(request)?, uniform_prices: None };
    let estimate = estimator.of_archive(&archive)?;
    let markup = match estimate.requests {
        0 => html! {},
        _ => estimate_card(&estimate, archive.settings.fold_enabled),
    };
    Ok(reply::page(StatusCode::OK, markup))
}

fn estimate_card(estimate: &Estimate, is_folding: bool) -> Markup {
    let (policies, left_out) = (&estimate.policies, &estimate.left_out);
    let rows = [
        (html! { "summa without the fold" }, &policies.defaults),
        (
            html! { "summa with the fold " @if is_folding { span.tag.good { "on" } } @else { span.tag { "off" } } },
            &policies.fold,
        ),
        (
            html! { "No summa, and the host compacting at " (words::short(HOST_COMPACTION_TOKENS)) },
            &policies.host_compaction,
        ),
    ];
    let omitted =
        left_out.without_usage + left_out.recorded_with_summa + left_out.unknown_models.values().sum::<u64>();
    html! {
        section.card.chart.estimate {
            header {
                h2 { "What this history would have cost" }
                span { "An estimate, against " (dollars(estimate.without_summa.cost)) " without summa" }
            }
            table.figures {
                thead { tr { td {} @for column in ["Bill", "Saved", "Read-backs"] { th { (column) } } } }
                tbody {
                    @for (name, outcome) in rows {
                        tr {
                            th scope="row" { (name) }
                            td { (dollars(outcome.cost)) }
                            td { b { (words::percent(outcome.saved_share)) } }
                            td { (words::short(outcome.read_backs)) }
                        }
                    }
                }
            }
            footer {
                p.faint {
                    "A replay of " (counted(estimate.conversations, "conversation")) ", subagents included"
                    @if omitted > 0 { (parts::message(&format!("; `summa estimate` says why it leaves out {omitted} more"))) }
                    ". The effect on task success and on subscription limits is unmeasured."
                }
                @if !is_folding { a.button href="settings#compaction" { "Set up the fold" } }
            }
        }
    }
}
