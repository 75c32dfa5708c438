//! What can be done with a conversation: hand it on, rename it, export it.

use anyhow::Result;
use axum::response::Response;
use maud::{Markup, html};

use crate::archive::browse::Conversation;
use crate::archive::packets::HANDOFF_CHARS;
use crate::console::html::{Icon, Link, Page, Section, parts};
use crate::console::jobs::Outcome;
use crate::console::pages::export;
use crate::console::request::Request;
use crate::text::chars::{self, counted};

fn handoff_line(conversation: &Conversation) -> String {
    format!("Continue summa conversation {}", conversation.code)
}

fn copy_line(conversation: &Conversation) -> Markup {
    let line = handoff_line(conversation);
    html! { button.primary type="button" data-copy=(line) title=(line) { (Icon::COPY) "Copy handoff line" } }
}

pub(super) fn bar(conversation: &Conversation) -> Markup {
    let to = |path| Link::about(path, &conversation.code);
    let renaming = html! {
        (parts::hidden("code", &conversation.code))
        div data-draft={ "title" (conversation.code) } {
            input name="title" value=[&conversation.chosen_title] maxlength="200" placeholder="A title of your own" aria-label="Title";
        }
        button { "Rename" }
    };
    html! {
        .actions {
            (copy_line(conversation))
            a.button href=(to("packet")) { "Preview packet" }
            details.menu {
                summary.button { "More" (Icon::DOWN) }
                .card {
                    (parts::change_form("rename", "", renaming))
                    a href=(to("search")) { "Search this conversation" }
                    a href=(to("summarize")) { "Catch up on summaries" }
                    (export::links(&to("export")))
                    a.danger href=(to("forget")) { "Forget…" }
                }
            }
        }
    }
}

pub fn packet(request: &Request) -> Result<Response> {
    let archive = request.archive()?;
    let snapshot = archive.lookup()?;
    let conversation = request.conversation(&snapshot)?;
    let packet = archive.handoff(&snapshot, &conversation, HANDOFF_CHARS)?.text;
    let lede =
        html! { "Tell any connected agent " code { (handoff_line(&conversation)) } ", and it gets this." };
    let actions =
        html! { (copy_line(&conversation)) button type="button" data-copy=(packet) { "Copy packet" } };
    let body = html! {
        (parts::back(Link::conversation(&conversation.code), conversation.title()))
        (parts::heading("Handoff packet", lede, actions))
        section.card.pane {
            header { h2 { "What the next agent reads" } span { (counted(chars::count(&packet), "character")) } }
            pre.text tabindex="0" { (packet) }
        }
    };
    Ok(Page::new(Section::Conversations, "Handoff packet", body).respond(request))
}

pub fn rename(request: &Request) -> Result<Response> {
    let archive = request.archive()?;
    let conversation = request.conversation(&archive.lookup()?)?;
    let title = request.text("title");
    archive.rename(conversation.id, title.unwrap_or_default())?;
    let headline = if title.is_some() { "Renamed." } else { "It has its own title again." };
    Ok(request.finish(Link::conversation(&conversation.code), Outcome::done(headline, Vec::new())))
}
