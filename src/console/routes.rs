//! Which page answers which path. All paths are one level deep, so that links can be relative to any root.

use anyhow::Result;
use axum::http::{Method, StatusCode};
use axum::response::Response;
use maud::html;

use super::html::{Page, Section, parts, words};
use super::once::TICKET;
use super::pages::{
    compact, connect, connections, conversation, conversations, document, documents, export, forget, savings,
    search, settings, work,
};
use super::reply;
use super::request::Request;
use crate::archive::error::{ErrorKind, NotFound};
use crate::hosts;

type Handler = fn(&Request) -> Result<Response>;

const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/controls.css"),
    include_str!("assets/conversation.css"),
    include_str!("assets/pages.css"),
);

const SCRIPT: &str = concat!(include_str!("assets/console.js"), include_str!("assets/forms.js"));

/// The style sheets, followed by each host's colour.
fn style() -> String {
    let colours = hosts::formats().filter_map(|host| {
        Some(format!(".host[data-host=\"{}\"] {{ --hue: {}; }}\n", host.name(), host.profile().colour?))
    });
    STYLE.to_owned() + &colours.collect::<String>()
}

fn reading(path: &str) -> Option<Handler> {
    Some(match path {
        "" => conversations::show,
        "search" => search::show,
        "conversation" => conversation::show,
        "state" => conversation::state::fragment,
        "context" => conversation::context::fragment,
        "packet" => conversation::actions::packet,
        "export" => export::download,
        "summarize" => conversation::summarize::estimate,
        "documents" => documents::show,
        "document" => document::show,
        "savings" => savings::show,
        "bill" => savings::bill::fragment,
        "estimate" => savings::bill::estimate,
        "connections" => connections::show,
        "connect" => connect::preview,
        "settings" => settings::show,
        "forget" => forget::preview,
        "work" => work::show,
        "news" => work::news,
        "progress" => work::load_progress,
        "style.css" => |_| Ok(reply::asset("text/css; charset=utf-8", style())),
        "console.js" => |_| Ok(reply::asset("text/javascript; charset=utf-8", SCRIPT)),
        "icon.svg" => |_| Ok(reply::asset("image/svg+xml", include_str!("assets/icon.svg"))),
        _ => return None,
    })
}

fn changing(path: &str) -> Option<Handler> {
    Some(match path {
        "rename" => conversation::actions::rename,
        "summarize" => conversation::summarize::start,
        "import" => connections::import,
        "writer" => connections::choose_writer,
        "connect" => connect::apply,
        "settings" => settings::save,
        "compact" => compact::start,
        // This changes nothing, but is a POST: the text may be a secret, and a URL stays in the browser's history.
        "forget-text" => forget::preview_text,
        "forget" => forget::start,
        "purge" => forget::purge,
        "stop" => work::stop,
        _ => return None,
    })
}

pub fn respond(path: &str, request: &Request) -> Response {
    match request.method {
        Method::POST => {
            let (fingerprint, ticket) = (request.fingerprint(path), request.text(TICKET));
            request.answered().once(fingerprint, ticket, request.jobs(), || answer(path, request))
        }
        _ => answer(path, request),
    }
}

fn answer(path: &str, request: &Request) -> Response {
    let handler = match request.method {
        Method::GET | Method::HEAD => reading(path),
        Method::POST => changing(path),
        _ => None,
    };
    let answered = match handler {
        Some(handler) => handler(request),
        None if reading(path).or(changing(path)).is_some() => {
            return reply::text(StatusCode::METHOD_NOT_ALLOWED, "This address does not take that method.");
        }
        None => Err(NotFound("the console has no page at this address".into()).into()),
    };
    answered.unwrap_or_else(|error| {
        let (status, title) = match ErrorKind::of(&error) {
            ErrorKind::NotFound => (StatusCode::NOT_FOUND, "Not here"),
            ErrorKind::BadInput => (StatusCode::BAD_REQUEST, "That did not work"),
            ErrorKind::Busy => (StatusCode::SERVICE_UNAVAILABLE, "The archive is busy"),
            ErrorKind::Damaged => (StatusCode::INTERNAL_SERVER_ERROR, "The archive is damaged"),
            ErrorKind::Io => (StatusCode::INTERNAL_SERVER_ERROR, "A file could not be used"),
        };
        let ways_on =
            html! { a.button href="./" { "Conversations" } a.button href="settings" { "Settings" } };
        let body = parts::dead_end(title, &words::error(&error), ways_on);
        Page::new(Section::None, title, body).with_status(status).respond(request)
    })
}
