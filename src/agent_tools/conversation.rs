//! The tools that list, outline, continue and summarise conversations.

use anyhow::{Context, Result};

use super::{Call, Reply, search};
use crate::archive::conversations::{self, Found, ListRequest, Subject, TIME_FORMS};
use crate::archive::outline;
use crate::archive::packets::HANDOFF_CHARS;
use crate::model::{Time, markers};
use crate::projections::Snapshot;
use crate::projections::catalog::Conversation;
use crate::text::{chars, quote};

const LISTED: u64 = 10;
const MOST_LISTED: u64 = 100;
/// The cap on `max_chars`. It is below the size at which any host cuts a tool's result.
const MOST_PACKET_CHARS: u64 = 48_000;

/// The conversation that the call names, else the caller's own.
pub fn named(call: &Call, snapshot: &Snapshot) -> Result<Conversation> {
    conversations::resolve(&snapshot.catalog, call.arguments.text("conversation"), call.caller)
}

pub fn find(call: &Call) -> Result<Reply> {
    let (arguments, caller) = (&call.arguments, call.caller);
    let given = |name| arguments.text(name).map(str::trim).filter(|text| !text.is_empty());
    let time = |name, parse: fn(&str) -> Option<Time>| {
        let unread =
            |text| format!("`{name}` cannot be read from \"{}\": {TIME_FORMS}", chars::one_line(text, 60));
        given(name).map(|text| parse(text).with_context(|| unread(text))).transpose()
    };
    let all_projects = arguments.switch("all_projects");
    let request = ListRequest {
        project: (!all_projects).then(|| caller.project.clone()),
        host: given("harness").map(str::to_owned),
        since: time("since", Time::parse)?,
        until: time("until", Time::parse_end)?,
        ..ListRequest::default()
    };
    let subject = Subject::of(given("file"), given("commit"), caller)?;
    if given("query").is_some() {
        return search::find_in_conversations(call, request, subject);
    }
    let snapshot = call.archive.lookup()?;
    let found = match given("conversation") {
        Some(_) => vec![Found::from(named(call, &snapshot)?)],
        None => conversations::find(&snapshot, &request, subject.as_ref())?,
    };
    let limit = arguments.number("limit").filter(|limit| *limit > 0).unwrap_or(LISTED).min(MOST_LISTED);
    let mut text = format!(
        "{} in {}{}, newest first.",
        chars::counted(found.len(), "conversation"),
        caller.scope(all_projects),
        request.conditions(subject.as_ref())
    );
    for found @ Found { conversation, .. } in found.iter().take(limit as usize) {
        let mut details: Vec<_> = found.deed().into_iter().collect();
        details.push(chars::counted(conversation.records, "record"));
        details.extend(conversation.branch.as_ref().map(|branch| format!("branch {branch}")));
        details.extend(all_projects.then(|| conversation.project.clone()));
        details.extend((Some(conversation.id) == caller.conversation).then(|| "this one".into()));
        text += &format!("\n{} [{}]", conversations::describe(conversation), details.join(", "));
    }
    Ok(quote::for_agent(&text).into_owned().into())
}

pub fn outline(call: &Call) -> Result<Reply> {
    let snapshot = call.archive.lookup()?;
    let conversation = named(call, &snapshot)?;
    let outline = outline::outline(
        &snapshot,
        &conversation,
        call.arguments.text("node"),
        (&call.archive.settings).into(),
    )?;
    let next = match &outline.opened {
        Some(leaf) if leaf.level == 0 => {
            format!("This is a leaf: lcm_read from={} to={} gives its records.", leaf.from, leaf.to)
        }
        _ => "lcm_outline with a node opens it; lcm_read gives records word for word.".into(),
    };
    Ok(format!("{}\n{} {next}", outline.text(markers::TAG), markers::TAG).into())
}

pub fn carry_on(call: &Call) -> Result<Reply> {
    let snapshot = call.archive.lookup()?;
    let conversation = named(call, &snapshot)?;
    let most = call
        .arguments
        .number("max_chars")
        .filter(|most| *most > 0)
        .map(|most| most.min(MOST_PACKET_CHARS) as usize);
    let handoff = call.archive.handoff(&snapshot, &conversation, most.unwrap_or(HANDOFF_CHARS))?;
    call.archive.link(call.caller, &conversation)?;
    Ok(handoff.text.trim_end().to_owned().into())
}

pub fn summary_task(call: &Call) -> Result<Reply> {
    let snapshot = call.archive.lookup()?;
    Ok(call.archive.summary_task(&snapshot, &named(call, &snapshot)?, call.caller)?.into())
}

pub fn submit_summary(call: &Call) -> Result<Reply> {
    let conversation = named(call, &call.archive.snapshot()?)?;
    let text = |name| call.arguments.text(name).unwrap_or_default();
    let summary = call.archive.submit_summary(&conversation, text("batch_id"), text("summary"))?;
    Ok(format!("Saved the summary of records {}-{} of {}.", summary.from, summary.to, conversation.code)
        .into())
}
