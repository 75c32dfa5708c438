//! The hooks of a session that runs under `SUMMA_DISABLE`, which only mark its rows as not to be stored.

use anyhow::Result;

use crate::archive::Archive;
use crate::archive::session::Session;
use crate::hosts::hook::Moment;

impl Archive {
    /// Notes whether the host runs under the variable. The rows that such a run wrote after its last hook are
    /// marked when the next run starts, and those that its hooks could not mark at any later hook.
    pub(in crate::archive) fn note_disabled(
        &self,
        session: &mut Session,
        moment: &Moment,
        is_disabled: bool,
    ) -> Result<()> {
        let privacy = &session.state.privacy;
        let may_have_rows = privacy.has_unmarked_rows || matches!(moment, Moment::Start(_));
        if privacy.is_disabled && !is_disabled && may_have_rows {
            // With no deadline, since any row that is left would be stored.
            self.capture(session, None)?;
        }
        session.state.privacy.is_disabled = is_disabled;
        session.state.privacy.has_unmarked_rows = is_disabled;
        Ok(())
    }
}
