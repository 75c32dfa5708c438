//! Follows conversations into the project that is being forgotten, and out of it.
//!
//! One that began there, or is listed there now, is the project's own. Any other has only visited it, perhaps for a
//! single command, and loses just what it recorded meanwhile.

use std::collections::HashMap;

use crate::archive::erase::trace::{Role, Trace};
use crate::model::ConversationId;

#[derive(Default)]
pub struct Visits(HashMap<ConversationId, Whereabouts>);

#[derive(Default)]
struct Whereabouts {
    is_inside: bool,
    /// The latest row that names a folder names the project's. A hook reports a move before it captures the last rows
    /// from the old folder, so then only another row ends the visit.
    rows_are_inside: bool,
    /// Whether its first opening names the project, and whether its latest does.
    openings: Option<(bool, bool)>,
}

impl Visits {
    /// Takes a conversation's next record, and returns whether that was written in the project.
    pub fn follow(&mut self, trace: &Trace, leads_inside: Option<bool>, was_shown: bool) -> bool {
        let Some(id) = trace.conversation else { return false };
        if let Some(is_inside) = leads_inside {
            let known = self.0.entry(id).or_default();
            if !matches!(trace.role, Role::Opening { .. }) {
                known.rows_are_inside = is_inside;
            } else if was_shown {
                known.openings = Some((known.openings.map_or(is_inside, |(first, _)| first), is_inside));
            }
            known.is_inside = is_inside || known.rows_are_inside;
        }
        matches!(trace.role, Role::Row { .. } | Role::Event { .. } | Role::Skipped { .. })
            && self.0.get(&id).is_some_and(|known| known.is_inside)
    }

    pub fn own_conversations(&self) -> impl Iterator<Item = ConversationId> {
        let own =
            self.0.iter().filter(|(_, known)| known.openings.is_some_and(|(first, latest)| first || latest));
        own.map(|(id, _)| *id)
    }
}
