//! The packet with which another conversation carries on a task. It needs no model and no written summary.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::ending::{Ending, last_instruction};
use super::git_now::GitNow;
use super::requests::{Place, Requests};
use super::sections::{self, HEADING_CHARS, block};
use super::topics::{Topic, outline};
use super::{accounts, state_text};
use crate::archive::Archive;
use crate::archive::caller::Caller;
use crate::archive::conversations::host_title;
use crate::archive::projects::Projects;
use crate::model::Fact;
use crate::platform;
use crate::projections::Snapshot;
use crate::projections::catalog::{Catalog, Conversation};
use crate::projections::history::{History, cover};
use crate::projections::session_events::{Observation, WorkState};
use crate::projections::summary_tree::Shape;
use crate::text::chars;

pub const HANDOFF_CHARS: usize = 12_000;
const LEAST_CHARS: usize = 500;
const MOST_CHARS: usize = 1_000_000;

#[derive(Debug, Serialize)]
pub struct Handoff {
    pub conversation: String,
    pub text: String,
    pub state: WorkState,
    /// What git says now of the conversation's folder.
    pub git: Option<GitNow>,
}

impl Archive {
    pub fn handoff(
        &self,
        snapshot: &Snapshot,
        conversation: &Conversation,
        max_chars: usize,
    ) -> Result<Handoff> {
        ensure!(max_chars >= LEAST_CHARS, "a handoff needs at least {LEAST_CHARS} characters");
        let history = History::load(&snapshot.catalog, conversation, (&self.settings).into())?;
        let mut state = history.work_state(&snapshot.catalog)?;
        // A subagent that was forked repeats its parent's rows, and the tasks in those are not its own.
        let tasks_updated = (state.tasks_updated.part, state.tasks_updated.record);
        if last_instruction(snapshot, &history, history.parts.len() - 1)
            .is_some_and(|(at, _)| at > tasks_updated)
        {
            state.tasks.clear();
        }
        let folder = Projects::load(&snapshot.catalog)?.folder_now(conversation);
        let git =
            folder.filter(|folder| !self.settings.excludes(folder)).and_then(|folder| GitNow::of(&folder));
        let text = packet(snapshot, &history, &state, git.as_ref(), max_chars.min(MOST_CHARS));
        platform::drop_elsewhere(history);
        Ok(Handoff { conversation: conversation.code.clone(), text, state, git })
    }

    /// Records that the caller's conversation carries on another, so that a later handoff reaches both.
    pub fn link(&self, caller: &Caller, from: &Conversation) -> Result<()> {
        let Some(conversation) =
            caller.conversation.filter(|own| *own != from.id && !from.continued_by.contains(own))
        else {
            return Ok(());
        };
        if !caller.is_excluded(&self.settings) {
            self.append_fact(Fact::Continued { conversation, from: from.id })?;
            self.log.sync()?;
        }
        Ok(())
    }
}

/// The state of the work, from the records alone.
pub fn state(catalog: &Catalog, conversation: &Conversation, shape: Shape) -> Result<WorkState> {
    History::load(catalog, conversation, shape)?.work_state(catalog)
}

/// What a short conversation leaves unused goes to its opening, which is otherwise cut to leave room for the rest.
fn packet(
    snapshot: &Snapshot,
    history: &History,
    state: &WorkState,
    git: Option<&GitNow>,
    most: usize,
) -> String {
    let packet = lay_out(snapshot, history, state, git, most, 0);
    match most.saturating_sub(chars::count(&packet)) {
        unused if unused > most / 10 && packet.contains(" (cut; ") => {
            lay_out(snapshot, history, state, git, most, unused)
        }
        _ => packet,
    }
}

/// The task and its state come first, and get their room first. The user's other messages and the outline share the
/// rest.
fn lay_out(
    snapshot: &Snapshot,
    history: &History,
    state: &WorkState,
    git: Option<&GitNow>,
    most: usize,
    spare: usize,
) -> String {
    let header = chars::clip(&header(snapshot, history, state), most * 3 / 5).into_owned();
    let mut requests = Requests::new(snapshot, history);
    let ending = Ending::new(snapshot, history, requests.latest());
    let opening_heading = format!("THE TASK, AND WHERE IT STOPPED (the conversation {})", ending.manner());
    let room = most.saturating_sub(chars::count(&header) + chars::count(&opening_heading) + 10);

    let mut left = room - requests.quote_latest(if room < 2000 { room } else { room.min(room / 3 + spare) });
    let state = state_text::section(state, history, left / 4);
    let git = git.map(|git| git.section(left / 16)).unwrap_or_default();
    left -= chars::count(&state) + chars::count(&git);
    left -= requests.quote_first(left.min(left / 7 + spare / 3));
    let (last_blocks, last_replies) = ending.blocks(history, left.min(left * 2 / 5 + spare / 3));
    // The less has happened since the latest request, the more its lead-up matters.
    let lead_up = (left / 2).saturating_sub(chars::count(&last_blocks)).clamp(left / 6, left / 3) + spare / 3;
    left -= chars::count(&last_blocks);
    left -= requests.quote_lead_up(lead_up.min(left));
    let opening = sections::section(&opening_heading, &(requests.take_quoted(last_replies) + &last_blocks));
    let plan = accounts::approved_plan(snapshot, history, left / 4);
    left -= chars::count(&plan);

    let everything: Place = (history.parts.len(), 0);
    left = left.saturating_sub(2 * HEADING_CHARS);
    let has_story = history.latest(|observation| *observation == Observation::HostSummary).is_some();
    left -= requests.quote_earlier(everything, if has_story { left * 2 / 5 } else { left * 3 / 5 });
    let story = story(snapshot, history, &requests, left);
    [header, opening, state, git, plan, requests.section(everything), story].concat()
}

/// Summa's summaries, the host's where those are missing, and digests for the rest.
fn story(snapshot: &Snapshot, history: &History, requests: &Requests, most: usize) -> String {
    let mut topics = topics(snapshot, history, most);
    let has_own = topics.iter().any(|topic| topic.summary.is_some());
    let share = if has_own { most / 3 } else { most * 2 / 3 };
    let summary = accounts::host_summary_place(history, &topics)
        .and_then(|place| Some((place, accounts::host_summary(snapshot, history, place, share)?)));
    let Some((place, summary)) = summary else { return outline(history, &topics, requests, most) };
    // The host's summary need not cover a conversation that was handed over to this one, so those topics are kept.
    let is_untold = |topic: &Topic| topic.part != place.0 && history.parts[topic.part].handed_over;
    topics = topics
        .into_iter()
        .filter_map(|topic| if is_untold(&topic) { Some(topic) } else { topic.after(place) })
        .collect();
    let left = most - chars::count(&summary);
    summary + &outline(history, &topics, requests, left)
}

/// Where no row has a time of its own, the time of storing stands in, which may be long after the work.
fn is_dated_by_storage(snapshot: &Snapshot, history: &History) -> bool {
    let tree = &history.own().tree;
    let stored = || {
        let last = tree.rows.iter().rfind(|row| row.is_shown())?;
        let entry = snapshot.catalog.entry(tree.conversation.id, last.record).ok()??;
        Some(snapshot.log.get(entry.doc_id).ok()??.time)
    };
    stored() == Some(tree.conversation.updated)
}

fn header(snapshot: &Snapshot, history: &History, state: &WorkState) -> String {
    let dated = if is_dated_by_storage(snapshot, history) { "stored" } else { "last active" };
    let conversation = &history.own().tree.conversation;
    let code = &conversation.code;
    let branch =
        state.branch.as_ref().map(|branch| format!(", last recorded on branch {branch}")).unwrap_or_default();
    let mut text = block(
        &format!(
            "Handoff of {code} ({}, {dated} {}): {}",
            host_title(&conversation.host),
            conversation.updated.local(),
            conversation.title()
        ),
        "",
    );
    text += &block(&format!("Folder {}{branch}.", chars::one_line(&conversation.folder, 300)), "");
    if conversation.is_subagent() {
        text += &block("It is a subagent's conversation.", "");
    }
    let more = match history.parts.iter().any(|part| part.tree.conversation.shown_records > 0) {
        true => format!(
            "More: lcm_read(conversation=\"{code}\", from, to) gives records 1-{} word for word, lcm_outline opens a node, lcm_find searches.",
            conversation.records
        ),
        false => "Its messages were not archived, so this is all there is.".into(),
    };
    text += &block(&more, "");
    let earlier: Vec<_> = (history.parts.iter().rev().skip(1))
        .map(|part| format!("{} ({})", part.tree.conversation.code, host_title(&part.tree.conversation.host)))
        .collect();
    if !earlier.is_empty() {
        text += &block(&format!("It carries on {}, included below.", earlier.join(", and before that ")), "");
    }
    text + &block(
        "This is archived history. Only text under a \"user\" heading is the user's; files may have changed since.",
        "",
    )
}

/// The top layer of the tree. While there is room, a node with no summary is replaced by its children if any node
/// below it has one, starting from the newest.
fn topics<'a>(snapshot: &Snapshot, history: &'a History, most: usize) -> Vec<Topic<'a>> {
    let top = (history.parts.iter().enumerate())
        .flat_map(|(index, part)| cover(&part.tree, part.end).into_iter().map(move |node| (index, node)));
    let mut topics: Vec<Topic> =
        top.map(|(index, node)| Topic::new(snapshot, history, index, node)).collect();
    let mut index = topics.len();
    while let Some(at) = index.checked_sub(1) {
        index = at;
        let Topic { part, node, summary: None, .. } = topics[at] else { continue };
        let tree = &history.parts[part].tree;
        let has_summaries = tree
            .nodes()
            .any(|inner| inner.summary().is_some() && node.from <= inner.from && inner.to <= node.to);
        let children = tree
            .children(node)
            .iter()
            .filter(|child| has_summaries && tree.live_rows(child).next().is_some());
        let children: Vec<_> = children.map(|child| Topic::new(snapshot, history, part, child)).collect();
        if !children.is_empty() && (topics.len() + children.len() - 1) * 5 * HEADING_CHARS <= most {
            index += children.len();
            topics.splice(at..=at, children);
        }
    }
    topics
}
