//! The size of the context at each request, with summa and without. It replays the whole conversation, so it comes
//! by a request of its own.

use anyhow::Result;
use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};

use crate::archive::browse::records::context_sizes;
use crate::archive::stats::RequestSize;
use crate::console::html::{Link, charts, words};
use crate::console::reply;
use crate::console::request::Request;
use crate::text::chars::{counted, grouped};

/// With more requests than this, a point stands for the largest of several.
const MOST_POINTS: usize = 1000;
const HEIGHT: u32 = 96;

pub fn fragment(request: &Request) -> Result<Response> {
    let archive = request.archive()?;
    let snapshot = archive.lookup()?;
    let conversation = request.conversation(&snapshot)?;
    let sizes = context_sizes(&archive, &snapshot, &conversation)?;
    let markup = match sizes.len() {
        0 => {
            html! { p.remark { "The host recorded no token counts, so the context's size cannot be drawn." } }
        }
        1 => html! {},
        _ => chart(&conversation.code, &sizes),
    };
    Ok(reply::page(StatusCode::OK, markup))
}

fn chart(code: &str, sizes: &[RequestSize]) -> Markup {
    let most = |tokens: fn(&RequestSize) -> u64| sizes.iter().map(tokens).max().unwrap_or(0);
    let (largest, largest_without) = (most(|size| size.tokens), most(|size| size.tokens_without_summa));
    let top = charts::ceiling(largest.max(largest_without));
    let differs = sizes.iter().any(|size| size.tokens != size.tokens_without_summa);
    // For each fold or compaction: the index of the next request, a CSS class, a label, and its record number.
    let replacements: Vec<_> = (0..sizes.len())
        .filter_map(|index| {
            let fold = sizes[index].fold.map(|record| (index, "kept", "Fold", record));
            fold.or(sizes[index].host_compaction.map(|record| (index, "spent", "Compaction", record)))
        })
        .collect();
    let across = |index: usize| format!("{:.3}%", index as f64 * 100.0 / (sizes.len() - 1) as f64);
    let described = format!(
        "{}; at most {} tokens, and {} without summa",
        counted(sizes.len(), "request"),
        grouped(largest),
        grouped(largest_without)
    );
    html! {
        section.card.chart.context {
            header {
                h2 { "Context, in tokens at each request" }
                ul.legend {
                    li { span.swatch.kept {} "As recorded" @if !differs { ", and the same without summa" } }
                    @if differs { li { span.swatch.read {} "Without summa, estimated" } }
                }
            }
            svg.plot height=(HEIGHT + 22) role="img" aria-label=(described) {
                title { (described) }
                @for (tokens, y) in [(top, 0), (top / 2, HEIGHT / 2), (0, HEIGHT)] {
                    (charts::rule(f64::from(y), &words::short(tokens)))
                }
                svg height=(HEIGHT) viewBox={ "0 0 " (sizes.len() - 1) " " (HEIGHT) } preserveAspectRatio="none" {
                    @if differs { polyline.read points=(points(sizes, top, |size| size.tokens_without_summa)) {} }
                    polyline.kept points=(points(sizes, top, |size| size.tokens)) {}
                }
                @for (index, class, ..) in &replacements {
                    line class={ "replaced " (class) } x1=(across(*index)) x2=(across(*index)) y2=(HEIGHT) {}
                }
                text y=(HEIGHT + 17) { "Request 1" }
                text x="100%" y=(HEIGHT + 17) text-anchor="end" { (grouped(sizes.len())) }
            }
            .replacements {
                @for (index, class, name, record) in &replacements {
                    a.relative href=(Link::record(code, *record)) {
                        span class={ "dot " (class) } {}
                        span {
                            (name) " at request " (grouped(index + 1)) ": "
                            @if let Some(before) = index.checked_sub(1) { (words::short(sizes[before].tokens)) " → " }
                            (words::short(sizes[*index].tokens))
                        }
                        span { "what the agent had" }
                    }
                }
            }
        }
    }
}

fn points(sizes: &[RequestSize], top: u64, tokens: fn(&RequestSize) -> u64) -> String {
    let each = sizes.len().div_ceil(MOST_POINTS);
    let point = |(index, run): (usize, &[RequestSize])| {
        let largest = run.iter().map(tokens).max().unwrap_or(0);
        format!("{},{:.1} ", index * each, f64::from(HEIGHT) * (1.0 - largest as f64 / top as f64))
    };
    sizes.chunks(each).enumerate().map(point).collect()
}
