//! Bar charts as inline SVG. Widths are percentages, so they fit any window and their text keeps its size.

use jiff::civil::Date;
use maud::{Markup, html};

use crate::console::html::words;
use crate::projections::catalog::Totals;
use crate::text::chars::grouped;

/// With more days than this, a bar sums several.
const MOST_BARS: usize = 92;
const DAY_LABELS: usize = 4;

pub struct Series {
    pub class: &'static str,
    pub name: &'static str,
    pub value: fn(&Totals) -> u64,
}

fn day_name(day: Date) -> String {
    day.strftime("%-d %b").to_string()
}

/// The least round number that is no less than `most` and has a round half.
fn ceiling(most: u64) -> u64 {
    let magnitude = 10u64.pow(most.max(1).ilog10());
    [2, 3, 4, 6, 8, 10]
        .map(|step| magnitude.saturating_mul(step))
        .into_iter()
        .find(|top| *top >= most)
        .unwrap_or(most)
}

pub fn by_day(title: &str, days: &[(Date, Totals)], series: &[Series], height: u32) -> Markup {
    let sum = |run: &[(Date, Totals)]| {
        let mut totals = Totals::default();
        run.iter().for_each(|(_, day)| totals += *day);
        (run[0].0, run[run.len() - 1].0, totals)
    };
    let days_each = days.len().div_ceil(MOST_BARS).max(1);
    let bars: Vec<_> = days.chunks(days_each).map(sum).collect();
    let values = bars.iter().flat_map(|(.., totals)| series.iter().map(|series| (series.value)(totals)));
    let top = ceiling(values.max().unwrap_or(0));
    let y = |value: u64| f64::from(height) * (1.0 - value as f64 / top as f64);
    let step = 100.0 / bars.len() as f64;
    let width = (step * 0.72).min(8.0) / series.len() as f64;
    let middle = |index: usize| step * (index as f64 + 0.5);
    html! {
        section.card.chart {
            header {
                h2 { (title) @if days_each > 1 { ", " (days_each) " days to a bar" } }
                ul.legend {
                    @for series in series { li { span class={ "swatch " (series.class) } {} (series.name) } }
                }
            }
            svg.plot height=(height + 24) role="img" aria-label=(title) {
                @for value in [0, top / 2, top] {
                    line x2="100%" y1=(y(value)) y2=(y(value)) {}
                    text x="-8" y=(y(value) + 4.0) text-anchor="end" { (words::short(value)) }
                }
                @for (index, (first, last, totals)) in bars.iter().enumerate() {
                    g.day {
                        title {
                            (day_name(*first)) @if first != last { " – " (day_name(*last)) }
                            @for series in series { "\n" (series.name) ": " (grouped((series.value)(totals))) }
                            @if series.len() > 1 { "\nNet: " (grouped(totals.net_chars())) }
                        }
                        rect.column x=(format!("{:.3}%", step * index as f64)) width=(format!("{step:.3}%")) height=(height) {}
                        @for (place, one) in series.iter().enumerate() {
                            @let left = middle(index) + width * (place as f64 - series.len() as f64 / 2.0);
                            @let tip = y((one.value)(totals));
                            rect class=(one.class) x=(format!("{left:.3}%")) width=(format!("{:.3}%", width * 0.9)) rx="2"
                                y=(format!("{tip:.1}")) height=(format!("{:.1}", f64::from(height) - tip)) {}
                        }
                    }
                }
                @for (index, (day, ..)) in bars.iter().enumerate().rev().step_by(bars.len().div_ceil(DAY_LABELS).max(1)) {
                    text x=(format!("{:.3}%", middle(index))) y=(height + 19) text-anchor="middle" {
                        (day_name(*day))
                    }
                }
            }
        }
    }
}

/// One thin bar for each series, against the largest value in its table.
pub fn share(totals: &Totals, series: &[Series], most: u64) -> Markup {
    html! {
        svg.share height=(series.len() * 5) aria-hidden="true" {
            @for (place, one) in series.iter().enumerate() {
                @let width = (one.value)(totals) as f64 * 100.0 / most.max(1) as f64;
                rect class=(one.class) y=(place * 5) width=(format!("{width:.2}%")) height="4" rx="2" {}
            }
        }
    }
}
