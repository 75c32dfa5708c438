//! The share of the bill that was saved, and below it what was kept out of context.

pub mod bill;

use anyhow::Result;
use axum::response::Response;
use maud::{Markup, html};

use crate::archive::browse::Totals;
use crate::archive::browse::conversations::projects;
use crate::archive::browse::savings::{days_back, savings};
use crate::archive::estimate::Selection;
use crate::console::html::charts::{self, Series};
use crate::console::html::{Page, Section, lists, parts, words};
use crate::console::request::Request;
use crate::model::Time;
use crate::text::chars::{counted, grouped, size};

const PERIODS: [(&str, &str); 4] =
    [("", "Last 30 days"), ("7", "Last 7 days"), ("90", "Last 90 days"), ("all", "All time")];
const DEFAULT_DAYS: usize = 30;
const MOST_DAYS: usize = 3660;

const FILTERS: [&str; 2] = ["project", "days"];

const KEPT_OUT: Series<Totals> =
    Series { class: "kept", name: "Kept out", value: |totals| totals.saved_chars() as i64 };
const READ_BACK: Series<Totals> =
    Series { class: "read", name: "Read back", value: |totals| totals.read_back_chars as i64 };
const SPENT: Series<Totals> =
    Series { class: "spent", name: "Tokens", value: |totals| totals.writer_tokens() as i64 };

/// The project and the period, which starts at a local midnight.
fn selection(request: &Request) -> Result<Selection> {
    let days = match request.text("days") {
        Some("all") => None,
        _ => Some(request.number("days")?.unwrap_or(DEFAULT_DAYS).clamp(1, MOST_DAYS)),
    };
    let first = days.and_then(|days| days_back().take(days).last());
    let since = first.and_then(|day| Time::parse(&day.to_string()));
    Ok(Selection { project: request.text("project").map(str::to_owned), since, ..Selection::default() })
}

pub fn show(request: &Request) -> Result<Response> {
    let (archive, selection) = (request.archive()?, selection(request)?);
    let snapshot = archive.lookup()?;
    let savings = savings(&snapshot, selection.since.map(Time::local_day), request.text("project"))?;
    let total = savings.total;
    let filters = html! {
        (lists::project_filter(request, &projects(&snapshot)?))
        (lists::filter(request, "days", "Period", PERIODS))
        noscript { button { "Apply" } }
    };
    let filters = lists::filters("savings", "actions", filters);
    let characters = |totals: &Totals| {
        let (kept, read) = (grouped(totals.saved_chars()), grouped(totals.read_back_chars));
        format!("Kept out: {kept}\nRead back: {read}\nNet: {}", grouped(totals.net_chars()))
    };
    let body = html! {
        (parts::heading("Savings", "From the token counts that the hosts recorded, with the prompt cache priced in.", filters))
        (bill::section(request, &archive, &snapshot)?)
        header.subheading {
            h2 { "Shortened outputs" }
            p.faint { "Counted against what each host would really have sent. Net is kept out less read back." }
        }
        (tiles(total, archive.disk_bytes()))
        @if total == Totals::default() {
            (parts::empty(
                "No savings in this period",
                "They begin when a connected agent runs a tool that prints a lot. Importing and archiving save nothing, and are not counted.",
                html! { a.button href="connections" { "Check the connections" } },
            ))
        } @else {
            (charts::by_day("Characters by day", &savings.days, &[KEPT_OUT, READ_BACK], 150, words::short, characters))
            .panes.two {
                (table("By tool", &savings.tools, |tool| html! { span.mono title=(tool) { (tool) } }, false))
                (table("By host", &savings.hosts, parts::host, true))
            }
            @if total.writer_tokens() > 0 {
                (charts::by_day("Spent on summaries by day", &savings.days, &[SPENT], 100, words::short, |totals| counted(totals.writer_tokens(), "token")))
            }
        }
    };
    Ok(Page::new(Section::Savings, "Savings", body).respond(request))
}

fn tile(name: &str, figure: &str, exactly: Option<String>, caption: &str) -> Markup {
    html! { .card.tile { h2 { (name) } strong title=[exactly] { (figure) } span { (caption) } } }
}

fn tiles(total: Totals, disk: u64) -> Markup {
    let count = |name, count: i128, unit, rest: String| {
        tile(name, &words::short(count), Some(counted(count, unit)), &format!("{unit}s{rest}"))
    };
    let (net, outputs) = (total.net_chars(), counted(total.shortened, "output"));
    let requests = counted(total.writer_requests, "request");
    html! {
        .tiles {
            (count("Net saving", net.into(), "character", format!(" ≈ {} tokens", words::short(net / 4))))
            (count("Kept out", total.saved_chars().into(), "character", format!(", from {outputs}")))
            (count("Read back", total.read_back_chars.into(), "character", ", by agents".into()))
            (count("Spent on summaries", total.writer_tokens().into(), "token", format!(", in {requests}")))
            (tile("Disk used", &size(disk), Some(counted(disk, "byte")), "by all projects"))
        }
    }
}

fn table(title: &str, rows: &[(String, Totals)], name: fn(&str) -> Markup, with_tokens: bool) -> Markup {
    let most =
        rows.iter().map(|(_, totals)| totals.saved_chars().max(totals.read_back_chars)).max().unwrap_or(0);
    html! {
        section.card.chart {
            header { h2 { (title) } span.faint { "characters" } }
            table.figures {
                thead {
                    tr {
                        td {}
                        @for column in ["Kept out", "Read back", "Net"] { th { (column) } }
                        @if with_tokens { th { "Summary tokens" } }
                    }
                }
                tbody {
                    @for (group, totals) in rows {
                        tr {
                            th scope="row" {
                                (name(group)) (charts::share(totals, &[KEPT_OUT, READ_BACK], most))
                            }
                            td { (words::short(totals.saved_chars())) }
                            td { (words::short(totals.read_back_chars)) }
                            td { b { (words::short(totals.net_chars())) } }
                            @if with_tokens { td { (words::short(totals.writer_tokens())) } }
                        }
                    }
                }
            }
        }
    }
}
