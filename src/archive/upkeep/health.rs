//! What `doctor` asks of the archive.

use anyhow::Result;

use crate::archive::Archive;
use crate::model::Time;

impl Archive {
    /// Checks that a hook could append, and returns the catalog's backlog.
    pub fn probe(&self) -> Result<u64> {
        std::io::Write::write_all(&mut tempfile::tempfile_in(self.folder.log())?, b"probe")?;
        self.log.append(&[])?;
        let head = self.log.head()?;
        let covered = self.catalog_file().checkpoint(self.lock_wait).unwrap_or_default();
        Ok(head.last.0.saturating_sub(covered.0))
    }

    /// The time of the host's last capture, and the bytes that have been written since.
    pub fn capture_state(&self, host: &str) -> (Option<Time>, u64) {
        let states = self.live_sessions().into_iter().filter_map(|(_, id)| self.session_state(id));
        let mut states: Vec<_> = states.filter(|state| state.host == host).collect();
        let last_capture = states.iter().filter_map(|state| state.capture.last_capture).max();
        // Sessions may share one database, whose growth counts once.
        states.sort_by(|a, b| {
            (&a.source.path, b.capture.last_capture).cmp(&(&b.source.path, a.capture.last_capture))
        });
        states.dedup_by(|a, b| a.source.path == b.source.path);
        let growth = states.iter().filter_map(|state| {
            state.source.path.metadata().ok()?.len().checked_sub(state.capture.transcript_bytes)
        });
        (last_capture, growth.sum())
    }
}
