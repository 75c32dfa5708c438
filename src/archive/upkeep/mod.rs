//! Upkeep: the background child's work, `compact` and `rebuild`.

mod background;
mod expiry;
mod health;
pub(super) mod migration;
mod overrun;
mod room;
pub mod verify;

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::Archive;
use super::failures::{self, FailureKind};
use crate::config::{Settings, SettingsFile};

/// The background child exits after this many rounds, even while hooks give it more work. They then start another.
const MOST_ROUNDS: usize = 8;

#[derive(Debug, Serialize)]
pub struct Compacted {
    pub bytes_before: u64,
    pub bytes_after: u64,
    /// Documents that lost their text under `max_age_days` or `max_stored_mb`.
    pub expired: u64,
    /// False if it was stopped before its end.
    #[serde(skip)]
    pub is_finished: bool,
}

impl Archive {
    /// The background child's work. Does nothing while another child is at it.
    pub fn maintain(&self) -> Result<()> {
        self.maintain_until_idle().inspect_err(|error| {
            // The archive may have been deleted meanwhile, and must not come back.
            if self.folder.exists().is_ok_and(|exists| exists) {
                failures::record(&self.folder, "", FailureKind::Hook, &format!("upkeep failed: {error:#}"));
            }
        })
    }

    fn maintain_until_idle(&self) -> Result<()> {
        for _ in 0..MOST_ROUNDS {
            // A hook that asks whether a child is running holds the lock for a moment.
            let Ok(only_child) = self.folder.lock("maintenance", Duration::from_millis(20)) else { break };
            self.collect_all();
            let maintenance = self.maintenance()?;
            let seen = self.log.head()?.last;
            self.expire(&maintenance)?;
            self.finish_erasure(&maintenance)?;
            if self.log.head()?.seal_due {
                maintenance.seal()?;
            }
            drop(maintenance);
            self.link_projects();
            self.search_index().update_and_merge()?;
            // A process that made work while this lock was held started no child, so this one checks for more.
            drop(only_child);
            if self.limits_have_changed()? {
                self.start_maintenance();
                break;
            }
            let head = self.log.head()?;
            if !(head.erasure_unfinished || head.seal_due || (self.has_retention() && head.last > seen)) {
                break;
            }
        }
        Ok(())
    }

    fn limits_have_changed(&self) -> Result<bool> {
        let limits = |settings: &Settings| (settings.max_age_days, settings.max_stored_mb);
        Ok(limits(&SettingsFile::read(&self.folder)?.settings()?) != limits(&self.settings))
    }

    /// Expires and erases what is due, seals the whole log, and shrinks the projections.
    /// A stop takes effect between those steps and between segments, but never within an erasure.
    pub fn compact(&self) -> Result<Compacted> {
        self.collect_all();
        let maintenance = self.maintenance()?;
        let update_index =
            || if self.is_short_of_room() { Ok(()) } else { self.search_index().update_and_merge() };
        // An index that is merely behind would make compaction seem to cost space.
        let bytes_at_first = self.disk_bytes();
        self.making_room(update_index)?;
        let bytes_before = if self.is_short_of_room() { bytes_at_first } else { self.disk_bytes() };
        // The limits may have been raised while this waited.
        let may_expire = !self.is_stopped() && !self.limits_have_changed()?;
        let expired = if may_expire { self.making_room(|| self.expire(&maintenance))? } else { 0 };
        self.finish_erasure(&maintenance)?;
        let is_finished = !self.is_stopped()
            && self.making_room(|| {
                let mut report = self.progress("Sealing the log");
                maintenance.compact(&mut |done, total| report(done, total) && !self.is_stopped())?;
                if self.is_stopped() {
                    return Ok(false);
                }
                update_index()?;
                if !self.is_short_of_room() {
                    self.catalog_file().shrink(self.lock_wait)?;
                }
                Ok(true)
            })?;
        Ok(Compacted { bytes_before, bytes_after: self.disk_bytes(), expired, is_finished })
    }

    /// Replays the whole log into new projections, and returns its last number.
    pub fn rebuild(&self) -> Result<u64> {
        let catalog =
            self.catalog_file().rebuild(self.lock_wait, &mut self.progress("Rebuilding the catalog"))?;
        let records = catalog.checkpoint().0;
        drop(catalog);
        crate::platform::release_free_memory();
        self.search_index().rebuild()?;
        self.finish_any_erasure()?;
        Ok(records)
    }

    /// Finishes an erasure that was interrupted, or waits for the process that is at it.
    pub fn finish_any_erasure(&self) -> Result<()> {
        if self.log.head()?.erasure_unfinished {
            self.finish_erasure(&self.maintenance()?)?;
        }
        Ok(())
    }
}
