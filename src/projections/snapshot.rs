//! The log and the catalog as of one moment: what every lookup reads.

use std::time::Duration;

use anyhow::Result;

use super::catalog::{Catalog, CatalogFile};
use super::replay::Progress;
use crate::config::DataFolder;
use crate::log::{Log, Reader};

/// Drop it soon: it keeps files open, and so keeps erased ones on the disk.
pub struct Snapshot {
    pub catalog: Catalog,
    /// May reach past the catalog's checkpoint.
    pub log: Reader,
}

impl Snapshot {
    /// Sees every earlier write, unless `progress` stops the catalog's replay.
    pub fn take(folder: &DataFolder, log: &Log, lock_wait: Duration, progress: Progress) -> Result<Self> {
        loop {
            let catalog = CatalogFile::new(folder, log).current(lock_wait, progress)?;
            let reader = log.reader()?;
            if reader.head().last_forget == catalog.last_forget() {
                return Ok(Self { catalog, log: reader });
            }
        }
    }
}
