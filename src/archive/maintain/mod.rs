//! Upkeep: the background child's work, `compact` and `rebuild`.

use std::time::Duration;

use anyhow::Result;

use super::Archive;

impl Archive {
    /// The background child's work. Does nothing while another child is at it.
    pub fn maintain(&self) -> Result<()> {
        let Ok(_only_child) = self.folder.lock("maintenance", Duration::ZERO) else { return Ok(()) };
        self.collect_all();
        self.index_everything()
    }
}
