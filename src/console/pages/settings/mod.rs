//! The settings, and the ways to erase in bulk. The page needs no archive, so it can mend a wrong value.

mod field;
mod groups;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};

pub use self::groups::WRITERS;
use self::groups::{ENDPOINT, GROUPS, Group};
use super::forget;
use crate::archive::Archive;
use crate::config::SettingsFile;
use crate::console::edits::{self, AGREED, Unsaved};
use crate::console::html::{Link, Page, Section, parts, words};
use crate::console::jobs::Outcome;
use crate::console::request::Request;
use crate::text::chars::counted;

const STOP_CHECK: Duration = Duration::from_millis(50);

pub fn show(request: &Request) -> Result<Response> {
    Ok(page(request, &Unsaved::default())?.respond(request))
}

fn page(request: &Request, unsaved: &Unsaved) -> Result<Page> {
    let file = SettingsFile::read(request.folder())?;
    let lede = html! { "Kept in " code { (request.folder().settings_file().display()) } ", for every host." };
    let body = html! {
        .settings {
            (parts::heading("Settings", lede, html! {}))
            @if let Err(error) = file.settings() { (parts::warning(&words::error(&error))) }
            nav.contents aria-label="Groups of settings" {
                @for group in &GROUPS { a href={ "#" (group.id) } { (group.title) } }
                a href="#erase" { "Erase" }
            }
            @for group in &GROUPS { (card(&file, group, unsaved)?) }
            (erasing())
        }
    };
    Ok(Page::new(Section::Settings, "Settings", body))
}

fn card(file: &SettingsFile, group: &Group, unsaved: &Unsaved) -> Result<Markup> {
    let erases = unsaved.erases.filter(|_| group.fields.iter().any(|field| unsaved.is_sent(field.key)));
    let fields = html! {
        (parts::hidden("group", group.id))
        @for field in group.fields { (field.render(file, unsaved)?) }
        footer {
            button.primary { "Save" }
            @if group.id == ENDPOINT { button name="test" value="1" { "Save and test" } }
            (parts::discard_button())
        }
        @if let Some(count) = erases {
            .notice.warn.question role="alert" tabindex="-1" autofocus {
                strong { "This erases the text of " (counted(count, "document")) ", for good. Nothing is saved yet." }
                button.danger.solid name=(AGREED) value=(count) { "Save and erase" }
            }
        }
    };
    Ok(html! {
        section.card id=(group.id) {
            header { h2 { (group.title) } p { (group.lede) } }
            (parts::change_form("settings", "", fields))
        }
    })
}

fn erasing() -> Markup {
    let compact = html! {
        div {
            b { "Reclaim disk space" }
            p { "Compresses the archive. If documents are past their limits, you see how many first." }
        }
        .control { button { "Compact now" } }
    };
    let find = html! {
        div {
            label for="text" { "Forget a text" }
            p { "Every record that holds it, in every project. You see how many first." }
        }
        .control { (forget::text_field("")) }
    };
    html! {
        section.card #erase {
            header {
                h2 { "Erase" }
                p { "What is erased is gone from every file of the archive, and cannot be brought back." }
            }
            (parts::change_form("compact", "field", compact))
            (parts::change_form("forget-text", "field", find))
            .field {
                div {
                    b { "Purge everything" }
                    p { "Every conversation, document and summary. Settings stay. You see how much first." }
                }
                .control { a.button.danger href=(Link::to("forget").with(forget::EVERYTHING, 1)) { "Purge…" } }
            }
        }
    }
}

pub fn save(request: &Request) -> Result<Response> {
    let group = GROUPS.iter().find(|group| request.text("group") == Some(group.id));
    let group = group.context("the request names no group of settings")?;
    let sent = group.fields.iter().filter_map(|field| field.sent(request)).collect();
    let saved = match edits::save(request, sent, format!("{} saved.", group.title))? {
        Ok(saved) => saved,
        Err(unsaved) => {
            let is_valid = unsaved.has_conflict || unsaved.erases.is_some();
            let status = if is_valid { StatusCode::CONFLICT } else { StatusCode::UNPROCESSABLE_ENTITY };
            return Ok(page(request, &unsaved)?.with_status(status).respond(request));
        }
    };
    let back = Link::to("settings").at(group.id);
    if request.text("test").is_none() {
        return Ok(request.finish(back, saved));
    }
    request.start("Testing the endpoint", back, |archive| {
        Ok(match test_until_stopped(archive)? {
            Ok(()) => Outcome::done("The endpoint answers.", saved.notes),
            Err(error) => Outcome::failed("Saved, but the test failed.", vec![words::error(&error)]),
        })
    })
}

/// Tests the endpoint on another thread, since it may hang for minutes. The test stores nothing, so Stop can abandon
/// that thread.
fn test_until_stopped(archive: &Archive) -> Result<Result<()>> {
    let own = Archive::open_at(archive.folder.clone())?;
    let test = std::thread::spawn(move || own.test_endpoint().map(drop));
    while !test.is_finished() {
        ensure!(!archive.is_stopped(), "the settings are saved, and the endpoint had not answered yet");
        std::thread::sleep(STOP_CHECK);
    }
    test.join().ok().context("the test crashed")
}
