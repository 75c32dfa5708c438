//! Bar charts as inline SVG. Widths are percentages, so they fit any window and their text keeps its size.

use std::ops::AddAssign;

use jiff::civil::Date;
use maud::{Markup, html};

/// With more days than this, a bar sums several.
const MOST_BARS: usize = 92;
const DAY_LABELS: usize = 4;

pub struct Series<T> {
    pub class: &'static str,
    pub name: &'static str,
    pub value: fn(&T) -> i64,
}

fn day_name(day: Date) -> String {
    day.strftime("%-d %b").to_string()
}

/// The least round number that is no less than `most` and has a round half.
pub fn ceiling(most: u64) -> u64 {
    let magnitude = 10u64.pow(most.max(1).ilog10());
    [2, 3, 4, 6, 8, 10]
        .map(|step| magnitude.saturating_mul(step))
        .into_iter()
        .find(|top| *top >= most)
        .unwrap_or(most)
}

/// A line across a chart, with its value in the margin.
pub fn rule(y: f64, label: &str) -> Markup {
    html! { line x2="100%" y1=(y) y2=(y) {} text x="-8" y=(y + 4.0) text-anchor="end" { (label) } }
}

/// A bar chart over days. `label` formats a value on the axis, and `note` gives a bar's tooltip.
pub fn by_day<T: Copy + Default + AddAssign>(
    title: &str,
    days: &[(Date, T)],
    series: &[Series<T>],
    height: u32,
    label: fn(i64) -> String,
    note: fn(&T) -> String,
) -> Markup {
    let sum = |run: &[(Date, T)]| {
        let mut totals = T::default();
        run.iter().for_each(|(_, day)| totals += *day);
        (run[0].0, run[run.len() - 1].0, totals)
    };
    let days_each = days.len().div_ceil(MOST_BARS).max(1);
    let bars: Vec<_> = days.chunks(days_each).map(sum).collect();
    let values = bars.iter().flat_map(|(.., totals)| series.iter().map(|series| (series.value)(totals)));
    let (least, most) = values.fold((0, 0), |(least, most), value| (value.min(least), value.max(most)));
    let rounded = |value: i64| ceiling(value.unsigned_abs()) as i64;
    let bottom = if least < 0 { -rounded(least) } else { 0 };
    let top = if most > 0 || bottom == 0 { rounded(most) } else { 0 };
    let y = |value: i64| f64::from(height) * (top - value) as f64 / (top - bottom) as f64;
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
                @for value in [bottom, (top + bottom) / 2, top] { (rule(y(value), &label(value))) }
                line.zero x2="100%" y1=(y(0)) y2=(y(0)) {}
                @for (index, (first, last, totals)) in bars.iter().enumerate() {
                    g.day {
                        title {
                            (day_name(*first)) @if first != last { " – " (day_name(*last)) }
                            "\n" (note(totals))
                        }
                        rect.column x=(format!("{:.3}%", step * index as f64)) width=(format!("{step:.3}%")) height=(height) {}
                        @for (place, one) in series.iter().enumerate() {
                            @let left = middle(index) + width * (place as f64 - series.len() as f64 / 2.0);
                            @let tip = y((one.value)(totals));
                            rect class=(one.class) x=(format!("{left:.3}%")) width=(format!("{:.3}%", width * 0.9)) rx="2"
                                y=(format!("{:.1}", tip.min(y(0)))) height=(format!("{:.1}", (y(0) - tip).abs())) {}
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

/// One thin bar for each series, scaled so that `most`, the table's largest value, fills the width.
pub fn share<T>(totals: &T, series: &[Series<T>], most: u64) -> Markup {
    html! {
        svg.share height=(series.len() * 5) aria-hidden="true" {
            @for (place, one) in series.iter().enumerate() {
                @let width = (one.value)(totals) as f64 * 100.0 / most.max(1) as f64;
                rect class=(one.class) y=(place * 5) width=(format!("{width:.2}%")) height="4" rx="2" {}
            }
        }
    }
}
