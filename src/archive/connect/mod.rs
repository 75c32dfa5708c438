//! Connecting hosts.

use anyhow::Result;

use super::Archive;

impl Archive {
    /// Brings connected hosts in line with the takeover settings. Returns what the user should know.
    pub(super) fn follow_takeover_setting(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}
