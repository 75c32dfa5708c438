//! The hooks of a session that runs under `SUMMA_DISABLE`, which only mark its rows as not to be stored.

use anyhow::Result;

use crate::archive::Archive;
use crate::archive::session::Session;
use crate::hosts::hook::Moment;

impl Archive {
    /// Notes whether the host runs under the variable. The rows that such a run wrote after its last hook are
    /// marked when the next run starts.
    pub(in crate::archive) fn note_disabled(
        &self,
        session: &mut Session,
        moment: &Moment,
        is_disabled: bool,
    ) -> Result<()> {
        if session.state.privacy.is_disabled && !is_disabled && matches!(moment, Moment::Start(_)) {
            // With no deadline, since any row that is left would be stored.
            self.capture(session, None)?;
        }
        session.state.privacy.is_disabled = is_disabled;
        Ok(())
    }
}
