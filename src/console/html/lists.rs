//! A list's filters and pages. Their state is in the address, so that Back and reload are right.

use anyhow::Result;
use maud::{Markup, html};

use super::{Icon, Link, words};
use crate::console::request::Request;
use crate::hosts;
use crate::text::chars::grouped;

const LIST_ROWS: usize = 50;

/// A form of filters. Autocomplete is off, or after Back a browser would restore the newer choice, which does not
/// match the list shown.
pub fn filters(action: &str, class: &str, controls: Markup) -> Markup {
    html! { form class=(class) action=(action) autocomplete="off" { (controls) } }
}

pub fn search_box(name: &str, label: &str, value: Option<&str>) -> Markup {
    html! {
        label.search-box {
            (Icon::SEARCH) input type="search" name=(name) value=[value] placeholder=(label) aria-label=(label);
        }
    }
}

/// A filter, which applies as soon as it is changed. Each option is a value and its name.
pub fn filter<'a>(
    request: &Request,
    name: &str,
    label: &str,
    options: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Markup {
    let (options, chosen) = (Vec::from_iter(options), request.text(name));
    let unlisted = chosen.filter(|chosen| options.iter().all(|(value, _)| value != chosen));
    html! {
        select name=(name) aria-label=(label) data-applies {
            @for (value, shown) in options { option value=(value) selected[chosen == Some(value)] { (shown) } }
            @if let Some(value) = unlisted { option value=(value) selected { (value) } }
        }
    }
}

pub fn host_filter(request: &Request) -> Markup {
    let hosts = hosts::formats().map(|format| (format.name(), format.title()));
    filter(request, "host", "Host", [("", "All hosts")].into_iter().chain(hosts))
}

pub fn project_filter<'a>(request: &Request, projects: impl IntoIterator<Item = &'a String>) -> Markup {
    let mut projects: Vec<_> = projects.into_iter().filter(|project| !project.is_empty()).collect();
    projects.sort_by_key(|project| (words::project_name(project), *project));
    projects.dedup();
    let options = projects.iter().map(|project| {
        let name = words::project_name(project);
        let is_shared = projects.iter().filter(|other| words::project_name(other) == name).count() > 1;
        (project.as_str(), if is_shared { project.as_str() } else { name })
    });
    filter(request, "project", "Project", [("", "All projects")].into_iter().chain(options))
}

/// The date fields that [`Request::period`] reads. They do not submit on a change, since a half-typed year already
/// counts as a date.
pub fn period_filter(request: &Request) -> Result<Markup> {
    let (since, until) = request.period()?;
    Ok(html! {
        @for (name, label, time) in [("since", "From", since), ("until", "To", until)] {
            label.date { (label) input type="date" name=(name) value=[time.map(|time| time.local_day())]; }
        }
    })
}

/// The page of a list that the request asks for, and the links to its neighbours.
pub fn paged<'a, T>(request: &Request, items: &'a [T], link: &Link) -> Result<(&'a [T], Markup)> {
    paged_by(request, items, link, LIST_ROWS)
}

pub fn paged_by<'a, T>(
    request: &Request,
    items: &'a [T],
    link: &Link,
    length: usize,
) -> Result<(&'a [T], Markup)> {
    let pages = items.len().div_ceil(length).max(1);
    let page = request.number("page")?.unwrap_or(1usize).clamp(1, pages);
    let rows = (page - 1) * length..(page * length).min(items.len());
    let to = |page: usize| (1..=pages).contains(&page).then(|| link.clone().with("page", page));
    let place = format!("{}–{} of {}", grouped(rows.start + 1), grouped(rows.end), grouped(items.len()));
    Ok((&items[rows], pager(("Previous", to(page - 1)), &place, ("Next", to(page + 1)))))
}

/// Links to the previous and the next page. It renders nothing if there is neither.
pub fn pager(before: (&str, Option<Link>), place: &str, after: (&str, Option<Link>)) -> Markup {
    html! {
        @if before.1.is_some() || after.1.is_some() {
            nav.pager aria-label=(place) {
                div { @if let Some(link) = before.1 { a.button href=(link) rel="prev" { (Icon::LEFT) (before.0) } } }
                span { (place) }
                div { @if let Some(link) = after.1 { a.button href=(link) rel="next" { (after.0) (Icon::RIGHT) } } }
            }
        }
    }
}
