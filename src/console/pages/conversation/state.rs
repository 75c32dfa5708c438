//! Where the work stands, as the records show it. A handoff opens with the same state.

use anyhow::Result;
use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};

use crate::archive::Archive;
use crate::archive::browse::conversations::{Standing, standing};
use crate::archive::browse::{Conversation, Failure, FileChange, Place, Snapshot};
use crate::console::html::{Link, parts};
use crate::console::reply;
use crate::console::request::Request;
use crate::model::{RecordNo, TaskStatus};
use crate::text::chars::{grouped, one_line};

/// Computing the state is slow for a long conversation, so above this many records it is fetched separately.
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
    let changed_since = |place: Place| {
        html! { @if state.has_changed_since(place) { " " span.tag { "files changed since" } } }
    };
    let failure = |failure: &Failure| {
        html! {
            @if failure.one_of.is_empty() { (cited(failure.place, &failure.command)) } @else { "At least one of " }
            @for (index, step) in failure.one_of.iter().enumerate() {
                @if index > 0 { ", " } (cited(failure.place, step))
            }
            " " span.faint { (one_line(&failure.reason, ITEM_CHARS)) }
            @if failure.tried_again.is_some() { " " span.tag { "it or a like command ran again" } }
            @else { (changed_since(failure.place)) }
        }
    };
    let passed = (state.passed.iter())
        .map(|passed| html! { (cited(passed.place, &passed.command)) (changed_since(passed.place)) });
    let status = state.git_status.iter().map(|status| {
        html! {
            (cited(status.place, "git status")) " "
            @if status.uncommitted.is_empty() { "showed a clean tree" } @else { span.mono { (status.uncommitted.join(", ")) } }
            (changed_since(status.place))
        }
    });
    let stashes = state
        .stashes
        .iter()
        .map(|place| html! { (cited(*place, "git stash")) " " span.tag { "no pop recorded" } });
    let links = state.links.iter().map(|link| cited(link.place, &link.url));
    let tickets = state.tickets.iter().map(|ticket| cited(ticket.place, &ticket.name));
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
            @if let Some(branch) = commit.branch.as_ref().filter(|_| commit.branch != state.branch) { span.faint { " on " (branch) } }
            @if let Some(folder) = &commit.folder { span.faint { " in " (folder) } }
            @if commit.pushed { " " span.tag.good { "pushed" } }
            @if commit.rewritten { " " span.tag { "perhaps replaced since" } }
        }
    });
    let files = state.files.iter().map(|file| {
        html! {
            // A subagent's change gets no link: its record is in the subagent's conversation, whose code is not known
            // here.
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
        ("Failing", state.failing.iter().map(failure).collect()),
        ("Failed, perhaps mended", state.unconfirmed.iter().map(failure).collect()),
        ("Seen to pass", passed.collect()),
        ("Refused", refused.collect()),
        ("Open tasks", tasks.collect()),
        ("Uncommitted", status.chain(stashes).collect()),
        ("Commits", commits.collect()),
        ("Links and tickets", links.chain(tickets).collect()),
        ("Changed files", files.collect()),
    ]
}
