//! Takeover's packet: the summaries that cover the older messages.

use anyhow::{Result, ensure};

use super::boundary::Boundary;
use super::packet::{STATE_CHARS, header};
use crate::archive::packets::requests::Requests;
use crate::archive::packets::state_text;
use crate::archive::packets::topics::{Topic, outline};
use crate::hosts::hook::TakeoverRequest;
use crate::model::RecordNo;
use crate::projections::Snapshot;
use crate::projections::history::{History, cover};
use crate::projections::summary_tree::NodeState;
use crate::text::tokens;

const MOST_PACKET_TOKENS: u64 = 20_000;
const MOST_DIGESTS: usize = 2;
/// A packet may be this much larger than the messages that it replaces, so that its headings fit even if those are few.
const FRAME_TOKENS: u64 = 1000;
const REQUESTS_CHARS: usize = 16_000;
/// A latest request that stays in the tail is quoted again only if it is this short.
const REPEATED_REQUEST_CHARS: usize = 2000;

/// The packet and the messages that stay take at most `limit` tokens together. An error says why the host should
/// compact by itself.
pub fn summary_packet(
    snapshot: &Snapshot,
    boundary: &Boundary,
    request: &TakeoverRequest,
    limit: u64,
) -> Result<String> {
    let Boundary { history, first_kept, tail_tokens: tail, .. } = boundary;
    let room =
        limit.saturating_sub(*tail).min(MOST_PACKET_TOKENS).min(boundary.replaced_tokens + FRAME_TOKENS);
    let topics = topics(snapshot, boundary)?;
    // The sections are budgeted in characters, but the limit is in tokens, and the ratio depends on the script. So
    // the budget shrinks until the packet fits.
    let mut room_chars = room as usize * 4;
    for _ in 0..8 {
        let packet = packet(snapshot, history, &topics, request, *first_kept, room_chars)?;
        if tokens::estimate(&packet) <= room
            && topics
                .iter()
                .filter(|topic| topic.summary.is_some())
                .all(|topic| packet.contains(&format!("(node={})", topic.node.id())))
        {
            return Ok(packet);
        }
        room_chars = room_chars * 3 / 4;
    }
    anyhow::bail!(
        "the result would not fit: {tail} tokens must stay, which leaves {room} of {limit} for the summaries and the current request"
    )
}

/// The fewest written summaries that cover the removed messages, with digests for the leaves that have none.
fn topics<'a>(snapshot: &Snapshot, boundary: &'a Boundary) -> Result<Vec<Topic<'a>>> {
    let history = &boundary.history;
    let mut topics = Vec::new();
    for (index, end) in boundary.replaced_ends() {
        let part = &history.parts[index];
        let mut waiting: Vec<_> = cover(&part.tree, end).into_iter().rev().collect();
        while let Some(node) = waiting.pop() {
            let topic = Topic::new(snapshot, history, index, node);
            match topic.summary {
                None if node.level > 0 => {
                    waiting.extend(part.tree.children(node).iter().rev().filter(|child| child.chars > 0))
                }
                _ => topics.push(topic),
            }
        }
    }
    let is_lagging = |topic: &&Topic| {
        topic.summary.is_none() && matches!(topic.node.state, NodeState::Due | NodeState::Open)
    };
    let lagging = topics.iter().filter(is_lagging).count();
    ensure!(
        lagging <= MOST_DIGESTS,
        "summaries lag: {lagging} leaves have none, and digests may stand in for {MOST_DIGESTS}"
    );
    Ok(topics)
}

fn packet(
    snapshot: &Snapshot,
    history: &History,
    topics: &[Topic],
    request: &TakeoverRequest,
    first_kept: RecordNo,
    most: usize,
) -> Result<String> {
    let header = header(
        history,
        request,
        &format!("Its records before {first_kept} are outlined here"),
        "lcm_read(from, to) gives any record word for word, lcm_outline opens a node, lcm_find searches.",
    );
    let own = history.parts.len() - 1;
    let mut requests = Requests::new(snapshot, history);
    let mut left = most.saturating_sub(header.len());
    let is_short = |record| {
        history
            .own()
            .tree
            .rows_in(record, record)
            .iter()
            .all(|entry| entry.chars as usize <= REPEATED_REQUEST_CHARS)
    };
    if requests.latest().is_some_and(|latest| latest < (own, first_kept) || is_short(latest.1)) {
        left = left.saturating_sub(requests.quote_latest(usize::MAX));
    }
    let state = state_text::from_records(&snapshot.catalog, history, STATE_CHARS.min(left / 5))?;
    left = left.saturating_sub(state.len());
    let outline_wish: usize = topics.iter().map(Topic::wish).sum();
    left -= requests.quote_earlier(
        (own, first_kept),
        (left.saturating_sub(outline_wish) / 2).max(left / 5).min(REQUESTS_CHARS),
    );
    let outline = outline(history, topics, &requests, left.min(2 * outline_wish + 100));
    Ok([header, outline, state, requests.section((own, first_kept))].concat())
}
