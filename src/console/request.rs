//! What a page is given: the fields of its query or form, and the way to the archive.

use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::http::Method;
use axum::response::Response;
use maud::{Markup, html};

use super::html::Link;
use super::jobs::{Jobs, Loading, Loads, Outcome};
use super::once::Answered;
use super::{Console, reply};
use crate::archive::Archive;
use crate::archive::browse::conversations::with_code;
use crate::archive::browse::{Conversation, Snapshot};
use crate::archive::capture::Backlog;
use crate::archive::error::NotFound;
use crate::config::{DataFolder, ungrouped};
use crate::model::{RecordNo, Time};

pub struct Request<'a> {
    console: &'a Console,
    pub method: Method,
    fields: Vec<(String, String)>,
    loading: Loading,
    backlog: Backlog,
}

impl<'a> Request<'a> {
    pub(super) fn new(console: &'a Console, method: Method, fields: Vec<(String, String)>) -> Self {
        Self { console, method, fields, loading: console.loads.begin(), backlog: Backlog::default() }
    }

    /// Equal for the same form, sent again to the same path.
    pub fn fingerprint(&self, path: &str) -> blake3::Hash {
        blake3::hash(format!("{path:?}{:?}", self.fields).as_bytes())
    }

    /// Of fields with one name the last counts, so a checkbox overrides the hidden field before it.
    pub fn sent(&self, name: &str) -> Option<&str> {
        self.fields.iter().rfind(|(field, _)| field == name).map(|(_, value)| value.as_str())
    }

    /// A field that is not blank.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.sent(name).filter(|value| !value.trim().is_empty())
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.text(name).with_context(|| format!("`{name}` is missing from the request"))
    }

    /// Pages print numbers as `1,234`, so that is read too.
    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        self.text(name).map(|typed| whole_number(name, typed)).transpose()
    }

    /// A record's number, also as a citation writes it: `r12` or `[r12]`.
    pub fn record(&self, name: &str) -> Result<Option<RecordNo>> {
        let bare = self.text(name).map(|typed| typed.trim().trim_matches(['[', ']', '#', 'r', 'R']));
        bare.map(|digits| whole_number(name, digits)).transpose()
    }

    /// The fields `since` and `until`. A day in `until` counts to its end.
    pub fn period(&self) -> Result<(Option<Time>, Option<Time>)> {
        let time = |name: &str, read: fn(&str) -> Option<Time>| {
            let wrong = || format!("`{name}` is not a date such as 2026-03-01");
            self.text(name).map(|typed| read(typed.trim()).with_context(wrong)).transpose()
        };
        Ok((time("since", Time::parse)?, time("until", Time::parse_end)?))
    }

    /// Carries these fields of the request on through a form.
    pub fn hidden_fields(&self, names: &[&str]) -> Markup {
        html! { @for name in names { @if let Some(value) = self.text(name) { input type="hidden" name=(name) value=(value); } } }
    }

    /// A link to `path` that keeps these fields of the request.
    pub fn link_keeping(&self, path: &'static str, names: &[&str]) -> Link {
        names.iter().fold(Link::to(path), |link, name| link.with_some(name, self.text(name)))
    }

    pub fn folder(&self) -> &DataFolder {
        &self.console.folder
    }

    pub fn jobs(&self) -> &Arc<Jobs> {
        &self.console.jobs
    }

    pub fn loads(&self) -> &Arc<Loads> {
        &self.console.loads
    }

    pub fn answered(&self) -> &Answered {
        &self.console.answered
    }

    pub fn archive(&self) -> Result<Archive> {
        Ok(Archive::open_at(self.folder().clone())?
            .noting_in(&self.backlog)
            .reporting_to(self.loading.reporter()))
    }

    /// Says so if this request's lookups went without some conversation's newest turns.
    pub fn backlog_notice(&self) -> Option<String> {
        self.backlog.take_notice()
    }

    /// The conversation that the field `code` names.
    pub fn conversation(&self, snapshot: &Snapshot) -> Result<Conversation> {
        let found = with_code(snapshot, self.required("code")?)?;
        let gone = || NotFound("no single conversation has this code; it may have been forgotten".into());
        Ok(found.ok_or_else(gone)?)
    }

    /// Starts long work, and sends the browser to watch it. Its outcome is shown at `back`.
    pub fn start(
        &self,
        title: &'static str,
        back: Link,
        work: impl FnOnce(&Archive) -> Result<Outcome> + Send + 'static,
    ) -> Result<Response> {
        let job = self.console.jobs.start(title, back, Archive::open_at(self.folder().clone())?, work);
        Ok(reply::redirect(&job.link().to_string()))
    }

    /// Sends the browser to `back`, where the outcome is shown.
    pub fn finish(&self, back: Link, outcome: Outcome) -> Response {
        reply::redirect(&self.jobs().keep(back, outcome).to_string())
    }
}

fn whole_number<T: FromStr>(name: &str, typed: &str) -> Result<T> {
    let number = ungrouped(typed.trim()).and_then(|digits| digits.parse().ok());
    number.with_context(|| format!("`{name}` must be a whole number"))
}
