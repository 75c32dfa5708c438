//! Searching the archive.

use anyhow::Result;

use super::Archive;

impl Archive {
    /// Brings the catalog and the search index up to date.
    pub fn index_everything(&self) -> Result<()> {
        self.snapshot().map(drop)
    }
}
