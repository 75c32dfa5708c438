//! Bringing an archive of an older format up to this binary's. No record is rewritten, since every old one still reads.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::config::DataFolder;
use crate::log::{failpoint, is_unwritable};
use crate::platform;

/// Replaces the hooks' copy of the program, then writes the new format number. Both steps can be repeated. The copy
/// is replaced first, because the old program refuses an archive of the new format.
pub(in crate::archive) fn migrate(folder: &DataFolder, lock_wait: Duration) -> Result<()> {
    let steps = || {
        let _lock = folder.lock("migration", lock_wait)?;
        let hooks_copy = platform::canonical(&folder.program()).ok();
        let running = platform::canonical(&std::env::current_exe()?).ok();
        failpoint("migrate.begin")?;
        if hooks_copy.is_some() && hooks_copy != running && folder.is_outdated().unwrap_or(true) {
            folder.install_program()?;
        }
        failpoint("migrate.program-replaced")?;
        folder.write_format()?;
        failpoint("migrate.format-written")
    };
    match steps() {
        // Reading needs no migration, and the log marks whatever is appended with the new format.
        Err(error) if is_unwritable(&error) => Ok(()),
        outcome => {
            outcome.with_context(|| format!("cannot upgrade the archive in {}", folder.root().display()))
        }
    }
}
