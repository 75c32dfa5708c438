//! Connecting or disconnecting a host: the change is shown first, and only that change is made.

use anyhow::Result;
use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};

use crate::console::html::{Link, Page, Section, parts};
use crate::console::jobs::Outcome;
use crate::console::request::Request;
use crate::hosts;
use crate::setup::{self, Change, Choices};

/// The field which says that the host is connected again in order to mend it.
pub const REPAIR: &str = "repair";

/// What the change is called, and what the host is afterwards.
fn wording(request: &Request, change: &Change) -> (&'static str, &'static str) {
    match (change.connects(), request.text(REPAIR)) {
        (false, _) => ("Disconnect", "disconnected"),
        (true, None) => ("Connect", "connected"),
        (true, Some(_)) => ("Repair", "connected again"),
    }
}

fn plan(request: &Request) -> Result<(Change, Choices)> {
    let (folder, host) = (request.folder(), hosts::host(request.required("host")?)?);
    if request.text("remove").is_some() {
        return Ok((setup::plan_disconnect(folder, host)?, Choices::new()));
    }
    let earlier = setup::choices(folder, host);
    let choices = host.offers().iter().map(|offer| {
        let sent = request.text(offer.name).map(|taken| taken == "true");
        (offer.name.to_owned(), sent.or(earlier.get(offer.name).copied()).unwrap_or(offer.by_default))
    });
    let choices = choices.collect();
    Ok((setup::plan_connect(folder, host, &choices)?, choices))
}

fn fingerprint(change: &Change) -> String {
    blake3::hash(change.to_string().as_bytes()).to_string()
}

pub fn preview(request: &Request) -> Result<Response> {
    let (change, choices) = plan(request)?;
    Ok(page(request, &change, &choices, html! {}).respond(request))
}

pub fn apply(request: &Request) -> Result<Response> {
    let (change, choices) = plan(request)?;
    if request.text("shown") != Some(&fingerprint(&change)) {
        let warning = parts::warning(
            "The files changed after you saw the plan, so nothing was done. This is the plan now.",
        );
        return Ok(page(request, &change, &choices, warning)
            .with_status(StatusCode::CONFLICT)
            .respond(request));
    }
    let headline = format!("{} is {}.", change.host.title(), wording(request, &change).1);
    let outcome = match change.barred_headline() {
        Some(barred) => Outcome::partial(barred, change.apply()?),
        None => Outcome::done(headline, change.apply()?),
    };
    Ok(request.finish(Link::to("connections"), outcome))
}

fn page(request: &Request, change: &Change, choices: &Choices, warning: Markup) -> Page {
    let host = change.host;
    let title = format!("{} {}", wording(request, change).0, host.title());
    let lede = match (change.is_empty(), change.connects()) {
        (true, _) => "There is nothing to change.",
        (_, true) => {
            "This is all that will change. Older or doubled entries of summa's go, and your files are backed up first."
        }
        _ => "This is all that will change. The archive stays.",
    };
    let agreement = html! {
        (parts::hidden("host", host.name())) (request.hidden_fields(&[REPAIR]))
        (parts::hidden("shown", fingerprint(change)))
        @for (name, taken) in choices { (parts::hidden(name, taken)) }
        @if change.connects() {
            button.primary { (title) }
        } @else {
            (parts::hidden("remove", 1)) button.danger.solid { (title) }
        }
        a.button href="connections" { "Cancel" }
    };
    let body = html! {
        (parts::back("connections", "Connections"))
        (parts::heading(&title, lede, html! {}))
        (warning)
        @if !choices.is_empty() {
            form.offers action="connect" autocomplete="off" {
                (parts::hidden("host", host.name())) (request.hidden_fields(&[REPAIR]))
                @for offer in host.offers() {
                    (parts::hidden(offer.name, false))
                    label {
                        input.switch type="checkbox" role="switch" name=(offer.name) value="true" checked[choices[offer.name]] data-applies;
                        span { (parts::message(offer.question)) }
                    }
                }
                noscript { button { "Update the plan" } }
            }
        }
        @if !change.is_empty() {
            pre.card.text.plan tabindex="0" {
                @for line in change.to_string().lines() { span class=(line_class(line)) { (line) "\n" } }
            }
        }
        @for note in change.notes() { p.remark { (parts::message(note)) } }
        @if !change.is_empty() {
            (parts::change_form("connect", "actions pinned", agreement))
        }
    };
    Page::new(Section::Connections, &title, body)
}

/// The CSS class for a line of the plan. Steps are not indented, and the lines of their diffs are.
fn line_class(line: &str) -> &'static str {
    match line.strip_prefix("    ").map(|diff| diff.chars().next()) {
        None => "step",
        Some(Some('+')) => "added",
        Some(Some('-')) => "removed",
        Some(_) => "faint",
    }
}
