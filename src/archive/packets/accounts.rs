//! Long texts of a model's that a packet quotes in part: the plan that the user approved, and the host's own summary.

use super::requests::{Place, directive, said};
use super::sections::{cut_block, shares};
use super::topics::Topic;
use crate::model::{Directive, Kind};
use crate::projections::Snapshot;
use crate::projections::history::History;
use crate::projections::session_events::Observation;
use crate::text::chars;

const GAP: &str = " […]\n";
/// A paragraph with less room is left out.
const LEAST_PARAGRAPH_CHARS: usize = 110;

/// The latest plan that the user approved, in at most `most` characters.
pub(super) fn approved_plan(snapshot: &Snapshot, history: &History, most: usize) -> String {
    let quoted = history.latest(|observation| *observation == Observation::PlanApproved).and_then(|place| {
        let plan = match directive(snapshot, history, place) {
            Some(Directive::ApprovedPlan(plan)) if !plan.trim().is_empty() => plan,
            _ => proposal(snapshot, history, place)?,
        };
        let at = history.place(place.0, &format!("record {}", place.1));
        cut_block(
            &format!("THE AGENT'S PLAN, which the user approved at {at}"),
            plan.trim(),
            most.checked_sub(1)?,
            starts,
        )
    });
    quoted.map(|quoted| format!("\n{quoted}")).unwrap_or_default()
}

/// An approval that does not repeat the plan answers the call that holds it, or else the agent's last reply.
fn proposal(snapshot: &Snapshot, history: &History, (part, record): Place) -> Option<String> {
    let own = &history.parts[part];
    let call = own.tree.rows_in(record, record).first().map(|row| row.answers).filter(|call| *call < record);
    let reply = || {
        own.observations
            .iter()
            .rfind(|(at, observation)| *at < record && matches!(observation, Observation::Replied(_)))
    };
    Some(match call {
        Some(call) => said(snapshot, history, (part, call), Kind::ToolCall),
        None => said(snapshot, history, (part, reply()?.0), Kind::Assistant),
    })
}

/// The place of the host's latest summary, if it covers a span that summa has no summary of. Only the latest matters,
/// since each includes the one before.
pub(super) fn host_summary_place(history: &History, topics: &[Topic]) -> Option<Place> {
    let place = history.latest(|observation| *observation == Observation::HostSummary)?;
    let lacks_summary = |topic: &Topic| topic.summary.is_none() && (topic.part, topic.node.from) <= place;
    topics.iter().any(lacks_summary).then_some(place)
}

pub(super) fn host_summary(
    snapshot: &Snapshot,
    history: &History,
    place: Place,
    most: usize,
) -> Option<String> {
    let text = said(snapshot, history, place, Kind::Summary);
    // Drops the reasoning that the model wrote before the summary itself.
    let text = text.split_once("\nSummary:\n").map_or(text.as_str(), |(_, summary)| summary);
    let at = history.place(place.0, &format!("record {}", place.1));
    let heading = format!(
        "THE HOST'S OWN SUMMARY of what came before {at} (a model's words, and out of date where later records differ)"
    );
    cut_block(&heading, text.trim(), most.checked_sub(1)?, starts).map(|quoted| format!("\n{quoted}"))
}

/// The start of what stands under each heading, without code, in at most `most` characters.
fn starts(text: &str, most: usize) -> String {
    let mut paragraphs = vec![String::new()];
    let has_marked_headings = text.lines().any(|line| line.starts_with("## "));
    let mut is_code = false;
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let is_fence = line.trim_start().starts_with("```");
        is_code ^= is_fence;
        let is_numbered = line.split_once(". ").is_some_and(|(number, _)| number.parse::<u8>().is_ok());
        match paragraphs.last_mut() {
            _ if is_code || is_fence => {}
            Some(last) if !(line.starts_with('#') || is_numbered && !has_marked_headings) => {
                last.extend([line.trim(), "\n"])
            }
            _ => paragraphs.push(format!("{line}\n")),
        }
    }
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.truncate((most / LEAST_PARAGRAPH_CHARS).max(1));
    let wishes: Vec<_> = paragraphs.iter().map(|paragraph| chars::count(paragraph)).collect();
    let shown =
        paragraphs.iter().zip(&wishes).zip(shares(&wishes, most)).map(|((paragraph, wish), share)| {
            if share == *wish {
                return paragraph.clone();
            }
            let start = chars::slice(paragraph, 0, share.saturating_sub(chars::count(GAP)));
            format!("{}{GAP}", start.rsplit_once([' ', '\n']).map_or(start, |(words, _)| words))
        });
    shown.collect::<String>().trim_end().to_owned()
}
