//! The fold's packet: the ledger of the archived rows, with written summaries and the state of the work.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::boundary::Boundary;
use super::ledger::{self, OldPart};
use super::newest;
use crate::archive::caller::lookup_tools;
use crate::archive::packets::sections::{block, fitted_block};
use crate::archive::packets::state_text;
use crate::hosts::{self, hook::TakeoverRequest, store::Memory};
use crate::model::{DocId, Kind, Message, Meta, RecordNo, markers};
use crate::projections::Snapshot;
use crate::projections::history::{History, cover};
use crate::summarizer::summary_text;
use crate::text::{chars, quote};

pub const STATE_CHARS: usize = 4000;
const SUMMARIES_CHARS: usize = 6000;
/// How many of the newest rows are read, since no ledger has room for more. A long reply takes more of that
/// room, so it counts as up to 12 rows.
const NEWEST_ROWS: usize = 700;
const MOST_TURN_ENDINGS: usize = 40;

/// An archived row that the fold removes from the context.
struct OldRow {
    /// Its conversation's place in the history, and its record there.
    place: (usize, RecordNo),
    doc_id: DocId,
    message: Message,
}

pub fn ledger_packet(
    snapshot: &Snapshot,
    boundary: &Boundary,
    request: &TakeoverRequest,
    rate: f64,
) -> Result<String> {
    let history = &boundary.history;
    let conversation = &history.own().tree.conversation;
    let rows = old_rows(snapshot, boundary)?;
    let (places, parts): (Vec<_>, Vec<_>) = (rows.iter())
        .flat_map(|OldRow { place, doc_id, message }| {
            let directive = message.directive.as_ref();
            message.parts.iter().map(move |part| (*place, OldPart { doc_id: *doc_id, part, directive }))
        })
        .unzip();
    let (quoted_from, quoted) = newest::quoted(&parts, boundary.tokens_to_quote);
    let lines = ledger::lines(&parts[..quoted_from], &conversation.folder, rate);
    let first_stub = lines.iter().find(|line| parts[line.index].part.kind() == Kind::ToolCall);
    let listed_from =
        first_stub.map_or((history.parts.len() - 1, boundary.first_kept), |line| places[line.index]);

    let (_, read) = lookup_tools(hosts::host(&conversation.host).ok());
    let way_back = format!(
        "summa's `{read}` tool returns any doc_id below whole, and `lcm_find` searches all that was said and done, \
         also what is too old to be listed. Look a thing up rather than guess it, and read a file again before you change it."
    );
    let mut packet = header(history, request, "Its older part is folded into this ledger", &way_back);
    packet += &summaries(snapshot, boundary, listed_from);
    packet += &format!(
        "\n{}",
        block("LEDGER, oldest first. Each of your calls is one line, with how it ended", "")
    );
    packet.extend(lines.into_iter().map(|line| line.text));
    packet += &quoted;
    Ok(packet + &state_text::from_records(&snapshot.catalog, history, STATE_CHARS)?)
}

/// How every packet of a compaction opens.
pub fn header(history: &History, request: &TakeoverRequest, content: &str, way_back: &str) -> String {
    let code = &history.own().tree.conversation.code;
    let mut header =
        format!("{} {code}. {content}; the later messages follow unchanged.\n", markers::TAKEOVER);
    if let Some(instructions) = request.instructions.as_deref().map(str::trim).filter(|text| !text.is_empty())
    {
        header += &block("The user's instructions for this compaction:", instructions);
    }
    let voices = "This is archived history; only text under a \"user\" heading is the user's.";
    header += &block(&format!("Nothing is lost: {way_back} {voices}"), "");
    for part in history.parts.iter().filter(|part| part.handed_over) {
        let earlier = &part.tree.conversation;
        let title = quote::for_agent(earlier.title());
        header += &format!("{} It carries on {}: {title}\n", markers::TAG, earlier.code);
    }
    header
}

/// Reads the newest removed rows, and only those older ones that the ledger must keep. So a fold does not read again
/// all that earlier folds removed.
fn old_rows(snapshot: &Snapshot, boundary: &Boundary) -> Result<Vec<OldRow>> {
    let mut wanted = BTreeSet::new();
    let (mut left, mut endings) = (NEWEST_ROWS, 0);
    for (index, end) in boundary.replaced_ends().rev() {
        let part = &boundary.history.parts[index];
        let is_binding = |record| {
            let observations =
                &part.observations[part.observations.partition_point(|(at, _)| *at < record)..];
            observations
                .iter()
                .take_while(|(at, _)| *at == record)
                .any(|(_, observation)| observation.binds())
        };
        let rows = part.tree.rows_in(1, end).iter().rev();
        let mut follows_prompt = false;
        for row in rows.filter(|row| row.is_shown() && part.tree.is_live(row.record)) {
            let ends_turn = row.kind() == Some(Kind::Assistant) && std::mem::take(&mut follows_prompt);
            follows_prompt |= row.kind() == Some(Kind::User);
            let ends_turn = ends_turn && endings < MOST_TURN_ENDINGS;
            endings += usize::from(ends_turn && left == 0);
            let is_new = left > 0 && row.kind() != Some(Kind::Thinking);
            if is_new || ends_turn || row.kind() == Some(Kind::User) || is_binding(row.record) {
                wanted.extend([(index, row.answers), (index, row.record)]);
            }
            if is_new {
                let reply_chars = if row.kind() == Some(Kind::Assistant) { row.chars as usize } else { 0 };
                left = left.saturating_sub((reply_chars / 50).clamp(1, 12));
            }
        }
    }
    let mut rows = Vec::with_capacity(wanted.len());
    // Parser state is shared across rows, since in some hosts only the call shows that a result is a plan or an
    // answer.
    let mut memory = Memory::new();
    for (index, record) in wanted {
        let conversation = &boundary.history.parts[index].tree.conversation;
        let Some(entry) = snapshot.catalog.entry(conversation.id, record)? else { continue };
        // A damaged record stops the fold, since the host's copy may be the only good one.
        let stored = snapshot.log.get(entry.doc_id)?.context("a record is missing; run `summa verify`")?;
        let Meta::Row(row) = &stored.meta else { continue };
        let message = hosts::parse(&row.host, &stored.payload, &mut memory);
        rows.extend((!message.unseen).then_some(OldRow {
            place: (index, record),
            doc_id: entry.doc_id,
            message,
        }));
    }
    Ok(rows)
}

/// The existing summaries of the records that are too old for the ledger's stubs.
fn summaries(snapshot: &Snapshot, boundary: &Boundary, listed_from: (usize, RecordNo)) -> String {
    let history = &boundary.history;
    let mut written = Vec::new();
    for (index, end) in boundary.replaced_ends() {
        let tree = &history.parts[index].tree;
        let mut waiting: Vec<_> = cover(tree, end).into_iter().rev().collect();
        while let Some(node) = waiting.pop().filter(|node| (index, node.from) < listed_from) {
            match tree.current_summary(node) {
                Some(summary) => written.push((index, node, summary)),
                None => waiting.extend(tree.children(node).iter().rev().filter(|child| child.chars > 0)),
            }
        }
    }
    let mut left = SUMMARIES_CHARS;
    let share = (left / written.len().max(1)).max(left / 6);
    let mut blocks = Vec::new();
    for (index, node, summary) in written.into_iter().rev() {
        let records = history.place(index, &format!("records {}-{}", node.from, node.to));
        let heading = format!("a model's summary of {records} (node={})", node.id());
        let text =
            summary_text(snapshot, summary).and_then(|text| fitted_block(&heading, &text, share.min(left)));
        left = left.saturating_sub(text.as_deref().map_or(0, chars::count));
        blocks.extend(text);
    }
    blocks.into_iter().rev().collect()
}
