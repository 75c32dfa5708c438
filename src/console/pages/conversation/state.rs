//! Where the work stands, as the records show it. A handoff opens with the same state.

use anyhow::Result;
use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};

use crate::archive::Archive;
use crate::archive::browse::conversations::{Standing, standing};
use crate::archive::browse::{Conversation, FileChange, Place, Snapshot};
use crate::console::html::{Link, parts};
use crate::console::reply;
use crate::console::request::Request;
use crate::model::{RecordNo, TaskStatus};
use crate::text::chars::{grouped, one_line};

/// The state takes time by the conversation's length, so that of a longer one comes by a request of its own.
const MOST_RECORDS_INLINE: RecordNo = 2000;
const ITEMS_SHOWN: usize = 3;
const ITEM_CHARS: usize = 200;

pub fn section(archive: &Archive, snapshot: &Snapshot, conversation: &Conversation) -> Result<Markup> {
    Ok(match conversation.records > MOST_RECORDS_INLINE {
        true => parts::deferred(&Link::about("state", &conversation.code), "Where things stand"),
        false => card(&standing(archive, snapshot, conversation)?),
    })
}

pub fn fragment(request: &Request) -> Result<Response> {
    let archive = request.archive()?;
    let snapshot = archive.lookup()?;
    Ok(reply::page(StatusCode::OK, card(&standing(&archive, &snapshot, &request.conversation(&snapshot)?)?)))
}

fn card(standing: &Standing) -> Markup {
    let mut rows = rows(standing);
    rows.retain(|(_, items)| !items.is_empty());
    html! {
        @if !rows.is_empty() {
            section.card.state {
                h2 { "Where things stand" }
                dl {
                    @for (name, items) in &rows {
                        @let (first, rest) = items.split_at(items.len().min(ITEMS_SHOWN));
                        dt { (name) }
                        dd {
                            ul { @for item in first { li { (item) } } }
                            @if !rest.is_empty() {
                                details { summary { (grouped(rest.len())) " more" } ul { @for item in rest { li { (item) } } } }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn rows(Standing { state, codes }: &Standing) -> Vec<(&'static str, Vec<Markup>)> {
    let cited = |place: Place, text: &str| {
        let link = codes.get(place.part).map(|code| Link::record(code, place.record));
        html! { a.mono href=[link] { (one_line(text, ITEM_CHARS)) } }
    };
    let failing = state.failing.iter().map(|failure| {
        html! {
            (cited(failure.place, &failure.command)) " " span.faint { (one_line(&failure.reason, ITEM_CHARS)) }
            @if failure.tried_again.is_some() { " " span.tag { "ran again, with no result to see" } }
        }
    });
    let refused = state.refused.iter().map(|refusal| {
        html! { (cited(refusal.place, &refusal.call)) " " span.tag { @if refusal.by_user { "by you" } @else { "by a rule" } } }
    });
    let open = state
        .tasks
        .iter()
        .filter(|task| !matches!(task.status, Some(TaskStatus::Done | TaskStatus::Dropped)));
    let tasks = open.map(|task| {
        html! { (one_line(&task.subject, ITEM_CHARS)) @if task.status == Some(TaskStatus::InProgress) { " " span.tag { "in progress" } } }
    });
    let commits = state.commits.iter().map(|commit| {
        html! {
            (cited(commit.place, if commit.hash.is_empty() { "commit" } else { &commit.hash })) " " (commit.subject)
            @if commit.pushed { " " span.tag.good { "pushed" } }
            @if commit.rewritten { " " span.tag { "rebased or reset since" } }
        }
    });
    let files = state.files.iter().map(|file| {
        html! {
            // Its record is then one of the subagent's, whose code the state does not give.
            @if file.by_subagent { span.mono { (file.path) } " " span.tag { "by a subagent" } } @else { (cited(file.place, &file.path)) }
            @match file.change {
                FileChange::Created => { " " span.tag { "created" } }
                FileChange::Removed => { " " span.tag { "removed" } }
                FileChange::Edited => {}
            }
        }
    });
    vec![
        ("Branch", state.branch.iter().map(|branch| html! { span.mono { (branch) } }).collect()),
        ("Failing", failing.collect()),
        ("Refused", refused.collect()),
        ("Open tasks", tasks.collect()),
        ("Commits", commits.collect()),
        ("Links", state.links.iter().map(|link| cited(link.place, &link.url)).collect()),
        ("Changed files", files.collect()),
    ]
}
