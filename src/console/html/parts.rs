//! Small pieces that several pages use.

use std::fmt::Display;

use maud::{Markup, Render, html};

use super::{Icon, Link, words};
use crate::console::jobs::{Outcome, Tone};
use crate::console::request::Request;
use crate::console::{access, once};
use crate::model::Time;

pub fn heading(title: &str, lede: impl Render, actions: Markup) -> Markup {
    html! { header.heading { div { h1 { (title) } p.lede { (lede) } } .actions { (actions) } } }
}

pub fn back(link: impl Display, name: &str) -> Markup {
    html! { a.back href=(link.to_string()) { (Icon::LEFT) span { (name) } } }
}

/// Says why there is nothing, and what to do next.
pub fn empty(title: &str, advice: &str, actions: Markup) -> Markup {
    advised(html! { h2 { (title) } }, advice, actions)
}

/// Like [`empty`], but with a top-level heading, for use as a whole page.
pub fn dead_end(title: &str, advice: &str, actions: Markup) -> Markup {
    advised(html! { h1 { (title) } }, advice, actions)
}

fn advised(title: Markup, advice: &str, actions: Markup) -> Markup {
    html! {
        section.empty {
            img src="icon.svg" alt="" width="44" height="44";
            (title)
            p { (message(advice)) }
            .actions { (actions) }
        }
    }
}

/// One of summa's own messages, in which backticks enclose code.
pub fn message(text: &str) -> Markup {
    html! {
        @for (index, piece) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}

pub fn outcomes(outcomes: &[Outcome]) -> Markup {
    html! {
        #outcomes {
            @for outcome in outcomes {
                @let (class, role) = match outcome.tone {
                    Tone::Done => ("notice good", "status"),
                    Tone::Partial => ("notice warn", "status"),
                    Tone::Failed => ("notice bad", "alert"),
                };
                div class=(class) role=(role) {
                    strong { (message(&outcome.headline)) }
                    @for note in &outcome.notes { p { (message(&words::masked(note))) } }
                    @if let Some((name, link)) = &outcome.next_step { a.button href=(link) { (name) } }
                }
            }
        }
    }
}

pub fn running(request: &Request) -> Markup {
    html! {
        #running { @for job in request.jobs().running() { a.running href=(job.link()) { span.dot {} (job.title) "…" } } }
    }
}

/// A form that changes something. Its ticket makes it count once, however often it is sent.
pub fn change_form(action: &str, class: &str, content: Markup) -> Markup {
    html! {
        // A browser that fills in old values after Back would pass them off as the person's changes.
        form method="post" action=(action) class=(class) autocomplete="off" {
            (hidden(once::TICKET, access::random(12).unwrap_or_default()))
            (content)
        }
    }
}

/// Stands in for a part that is slow to make, until the script has fetched it.
pub fn deferred(source: &Link, name: &str) -> Markup {
    html! { .card.deferred data-loads=(source) role="status" { (name) " is on its way." noscript { " It needs JavaScript." } } }
}

/// Shows only while its form holds something that is not saved.
pub fn discard_button() -> Markup {
    html! { span.draft { "Not saved yet" button.quiet type="button" data-discard { "Discard" } } }
}

/// Why a field's value was not taken.
pub fn refusal(id: Option<String>, reason: &str) -> Markup {
    html! { p.refusal id=[id] role="alert" { (message(reason)) } }
}

pub fn warning(text: &str) -> Markup {
    html! { .notice.warn { p { (message(text)) } } }
}

/// Why a search or a filter was refused.
pub fn failure(text: &str) -> Markup {
    html! { .notice.bad role="alert" { p { (message(text)) } } }
}

pub fn host(name: &str) -> Markup {
    html! { span.host data-host=(name) { span.dot {} (words::host_name(name)) } }
}

pub fn time(time: Time) -> Markup {
    html! { time datetime=(time) title=(time.local()) { (words::when(time)) } }
}

pub fn hidden(name: &str, value: impl Display) -> Markup {
    html! { input type="hidden" name=(name) value=(value.to_string()); }
}
