//! Gives the agent the state of its work after the host's own compaction, or a resume.

use crate::archive::hook_call::Hook;
use crate::archive::packets::restored_state;

impl Hook<'_> {
    pub(in crate::archive) fn note_compaction(&mut self) {
        let state = &mut self.session.state;
        if !std::mem::take(&mut state.compaction.taken_over) {
            (state.compaction.restore_due, state.compaction.kept_from) = (true, None);
        }
    }

    pub(in crate::archive) fn restore_if_due(&mut self) {
        if !self.session.state.compaction.restore_due {
            return;
        }
        let (id, shape) = (self.session.state.id(), self.archive.settings.into());
        let restored = self.archive.open_catalog().and_then(|snapshot| restored_state(&snapshot, id, shape));
        if let Some(restored) = self.tolerate(restored) {
            self.session.state.compaction.restore_due = false;
            restored.into_iter().for_each(|state| self.tell_agent(state));
        }
    }
}
