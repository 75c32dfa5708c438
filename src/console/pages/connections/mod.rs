//! A card for each host, with what `doctor` finds.

mod import;
mod writer;

use anyhow::Result;
use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};

use super::connect::REPAIR;
use crate::archive::failures::Failure;
use crate::config::{DataFolder, SettingsFile};
use crate::console::edits::{self, Unsaved};
use crate::console::html::{Link, Page, Section, parts, words};
use crate::console::request::Request;
use crate::hosts::{self, connection::Problem};
use crate::setup;
use crate::setup::doctor::{self, HostReport};
use crate::text::chars::{counted, size};

pub fn show(request: &Request) -> Result<Response> {
    Ok(page(request, &Unsaved::default(), None)?.respond(request))
}

pub fn choose_writer(request: &Request) -> Result<Response> {
    let host = hosts::host(request.required("host")?)?;
    Ok(
        match edits::save(
            request,
            writer::sent(request, host.name()),
            format!("Saved for {}.", host.title()),
        )? {
            Ok(saved) => request.finish(Link::to("connections").at(host.name()), saved),
            Err(unsaved) => {
                let status =
                    if unsaved.has_conflict { StatusCode::CONFLICT } else { StatusCode::BAD_REQUEST };
                page(request, &unsaved, None)?.with_status(status).respond(request)
            }
        },
    )
}

pub fn import(request: &Request) -> Result<Response> {
    match import::asked(request) {
        Ok(asked) => import::start(request, asked),
        Err(error) => {
            let page = page(request, &Unsaved::default(), Some(&words::error(&error)))?;
            Ok(page.with_status(StatusCode::BAD_REQUEST).respond(request))
        }
    }
}

fn page(request: &Request, unsaved: &Unsaved, refused_path: Option<&str>) -> Result<Page> {
    let mut report = doctor::examine(request.folder());
    report.hosts.sort_by_key(|host| (!host.connected, !host.installed));
    // The page must load even if the settings cannot be read, so that hosts can still be disconnected. The report
    // already shows that error.
    let file = SettingsFile::read(request.folder()).ok();
    let mending = file.as_ref().and_then(|file| match file.settings() {
        Ok(settings) => settings.disable.then_some("settings#disable"),
        Err(_) => Some("settings"),
    });
    let body = html! {
        (parts::heading("Connections", "The agents on this machine. They all share one archive.", html! {}))
        @for found in &report.problems { (problem(found)) }
        @if let Some(link) = mending { p.remark { a.button href=(link) { "Mend it in Settings" } } }
        @if let Some(failure) = &report.last_error { p.remark { "Last error: " (failed(failure)) } }
        .cards {
            @for host in &report.hosts {
                @let writer = file.as_ref().filter(|_| host.installed).map(|file| writer::form(host.host, file, unsaved));
                (card(request.folder(), host, &report.problems, writer.transpose()?.unwrap_or_default())?)
            }
            (import::card(request, refused_path))
        }
    };
    Ok(Page::new(Section::Connections, "Connections", body))
}

fn problem(problem: &Problem) -> Markup {
    html! {
        .notice.warn {
            strong { (parts::message(&words::sentence(&problem.what))) }
            p { (parts::message(&words::sentence(&problem.fix))) }
        }
    }
}

fn failed(failure: &Failure) -> Markup {
    html! { (parts::message(&words::masked(&failure.reason))) " (" (parts::time(failure.time)) ")" }
}

/// `general` are the problems that concern every host, such as a program of another version.
fn card(folder: &DataFolder, report: &HostReport, general: &[Problem], writer: Markup) -> Result<Markup> {
    let host = hosts::host(report.host)?;
    let was_connected = report.connected || setup::was_connected(folder, host);
    // Some problems are for the person to mend, such as hooks that the host has yet to trust.
    let can_repair = was_connected
        && !(report.connected && report.problems.is_empty() && general.is_empty())
        && setup::plan_connect(folder, host, &setup::Choices::new()).is_ok_and(|change| !change.is_empty());
    let (tone, state) = match (report.problems.is_empty() && !can_repair, report.connected, report.installed)
    {
        (false, ..) => ("warn", "Needs attention"),
        (_, true, _) => ("good", "Connected"),
        (.., true) => ("", "Not connected"),
        _ => ("", "Not installed"),
    };
    let link = Link::to("connect").with("host", report.host);
    Ok(html! {
        section.card.connection id=(report.host) {
            header { h2 { (parts::host(report.host)) } span class={ "tag " (tone) } { (state) } }
            @for found in &report.problems { (problem(found)) }
            @if report.connected || report.last_error.is_some() {
                (findings(report))
            } @else if was_connected {
                p.faint { "It was connected, and no longer calls summa." }
            } @else if report.installed {
                p.faint { "Connect it, and its large outputs are shortened and its turns archived." }
            } @else {
                p.faint { (report.title) " was not found on this machine." }
            }
            @if let Some(remark) = report.version.remark() { p.faint { (parts::message(&remark)) } }
            (writer)
            footer {
                @if can_repair { a.button.primary href=(link.clone().with(REPAIR, 1)) { "Repair" } }
                @else if report.connected { a.button href=(link) { "Review" } }
                @else { a.button.primary[report.installed] href=(link) { "Connect" } }
                (import::host_button(report.host))
                @if was_connected { a.button.danger href=(link.clone().with("remove", 1)) { "Disconnect" } }
            }
        }
    })
}

fn findings(report: &HostReport) -> Markup {
    html! {
        dl {
            @if let Some(works) = report.round_trip {
                dt { "Round trip" } dd { @if works { "Works" } @else { "Failed" } }
            }
            dt { "Last capture" }
            dd { @if let Some(time) = report.last_capture { (parts::time(time)) } @else { "None yet" } }
            @if report.backlog_bytes > 0 { dt { "Not captured yet" } dd { (size(report.backlog_bytes)) } }
            @if report.not_understood.rows > 0 {
                dt { "Not understood" }
                dd { (counted(report.not_understood.rows, "row")) ", kept; " code { "summa doctor" } " says which" }
            }
            @if let Some(failure) = &report.last_error { dt { "Last error" } dd { (failed(failure)) } }
            @if let Some(failure) = &report.last_declined_takeover {
                dt { "Takeover declined" } dd { (failed(failure)) }
            }
        }
    }
}
