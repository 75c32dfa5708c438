//! The frame around every page: navigation, and the outcomes of changes.

use axum::http::{Method, StatusCode};
use axum::response::Response;
use maud::{DOCTYPE, Markup, html};

use super::{Icon, parts};
use crate::console::reply;
use crate::console::request::Request;

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    None,
    Conversations,
    Search,
    Documents,
    Savings,
    Connections,
    Settings,
}

const NAVIGATION: [(Section, &str, &str, Icon); 6] = [
    (Section::Conversations, "./", "Conversations", Icon::CONVERSATIONS),
    (Section::Search, "search", "Search", Icon::SEARCH),
    (Section::Documents, "documents", "Documents", Icon::DOCUMENTS),
    (Section::Savings, "savings", "Savings", Icon::SAVINGS),
    (Section::Connections, "connections", "Connections", Icon::CONNECTIONS),
    (Section::Settings, "settings", "Settings", Icon::SETTINGS),
];

pub struct Page {
    section: Section,
    title: String,
    body: Markup,
    status: StatusCode,
}

impl Page {
    /// Browsers keep titles in their history, so `title` must hold no stored text.
    pub fn new(section: Section, title: &str, body: Markup) -> Self {
        Self { section, title: title.to_owned(), body, status: StatusCode::OK }
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub fn respond(self, request: &Request) -> Response {
        let sidebar = self.sidebar(request);
        // Collect outcomes after the sidebar has listed the running jobs, so that a job that ends in between is not
        // missed.
        let outcomes = request.jobs().deliver(request.number("done").ok().flatten());
        let markup = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · summa" }
                    link rel="icon" href="icon.svg";
                    link rel="stylesheet" href="style.css";
                    script src="console.js" {}
                }
                body data-posted[request.method == Method::POST] {
                    a.skip href="#content" { "Skip to the content" }
                    (sidebar)
                    main #content {
                        (parts::outcomes(&outcomes))
                        @if let Some(notice) = request.backlog_notice() { (parts::warning(&notice)) }
                        (self.body)
                    }
                    #toast role="status" hidden {}
                }
            }
        };
        reply::page(self.status, markup)
    }

    fn sidebar(&self, request: &Request) -> Markup {
        html! {
            header.sidebar {
                a.brand href="./" { img src="icon.svg" alt="" width="26" height="26"; "summa" }
                nav aria-label="Console" {
                    @for (section, path, name, icon) in NAVIGATION {
                        a href=(path) aria-current=[(section == self.section).then_some("page")] {
                            (icon) span { (name) }
                        }
                    }
                }
                .sidebar-foot {
                    (parts::running(request))
                    button.quiet #theme type="button" title="Switch between light and dark" {
                        (Icon::THEME) span { "Theme" }
                    }
                    small { "Version " (env!("CARGO_PKG_VERSION")) }
                }
            }
        }
    }
}
