//! `search`, and `lcm_find` with a query.

use anyhow::Result;

use super::{Call, Reply};
use crate::archive::conversations::{ListRequest, Subject};
use crate::archive::search::{Mode, Request};
use crate::model::{DocId, Kind};

pub fn search(call: &Call) -> Result<Reply> {
    let mode = match call.arguments.text("mode") {
        Some("exact") => Mode::Exact,
        Some("regex") => Mode::Regex,
        _ => Mode::Words,
    };
    let doc_id = call.arguments.number("doc_id").filter(|number| *number > 0).map(DocId);
    Ok(call.archive.search_for_agent(call.caller, &Request { mode, doc_id, ..request(call) })?.into())
}

/// Searches everything but documents. Only the host and the time range of `chosen` are used.
pub fn find_in_conversations(call: &Call, chosen: ListRequest, subject: Option<Subject>) -> Result<Reply> {
    let conversation = call.arguments.text("conversation").map(str::to_owned);
    let kinds = Kind::ALL.into_iter().filter(|kind| *kind != Kind::Document).collect();
    let ListRequest { host, since, until, .. } = chosen;
    let request = Request { conversation, subject, host, kinds, since, until, ..request(call) };
    Ok(call.archive.search_for_agent(call.caller, &request)?.into())
}

fn request(call: &Call) -> Request {
    Request {
        query: call.arguments.text("query").unwrap_or_default().to_owned(),
        all_projects: call.arguments.switch("all_projects"),
        limit: call.arguments.number("limit").filter(|limit| *limit > 0).map(|limit| limit as usize),
        ..Request::default()
    }
}
