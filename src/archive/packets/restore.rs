//! The state that an agent gets back after a compaction or a resume.

use anyhow::Result;

use super::requests::Requests;
use super::sections::{HEADING_CHARS, block};
use super::state_text;
use crate::model::ConversationId;
use crate::projections::Snapshot;
use crate::projections::history::History;
use crate::projections::summary_tree::Shape;
use crate::text::chars;

const MOST_CHARS: usize = 3900;

/// `None` if nothing is known of the conversation.
pub fn restored_state(snapshot: &Snapshot, id: ConversationId, shape: Shape) -> Result<Option<String>> {
    let Some(conversation) = snapshot.catalog.conversation(id)?.filter(|conversation| conversation.opened)
    else {
        return Ok(None);
    };
    let history = History::load(&snapshot.catalog, &conversation, shape)?;
    let code = &conversation.code;
    let way_back = match history.parts.iter().any(|part| part.tree.conversation.shown_records > 0) {
        true => {
            "Its full record is archived: lcm_find searches it, lcm_outline shows its contents, and lcm_read returns records word for word."
        }
        false => "Its messages are not archived; summa's search finds its stored outputs.",
    };
    let header = block(&format!("This is conversation {code}. {way_back}"), "");
    let room = MOST_CHARS - chars::count(&header) - 2 * HEADING_CHARS;
    let state = state_text::from_records(&snapshot.catalog, &history, room * 2 / 3)?;

    let everything = (history.parts.len(), 0);
    let mut requests = Requests::new(snapshot, &history);
    let mut left = room - chars::count(&state);
    left -= requests.quote_latest(left * 2 / 3);
    requests.quote_earlier(everything, left);
    Ok(Some([header, state, requests.section(everything)].concat()))
}
