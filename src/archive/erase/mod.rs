//! Forgetting and purging.
//!
//! A synced tombstone hides its records at once. Everything after that can be repeated, so whoever finds a
//! tombstone without a done marker finishes the job.

pub(super) mod blocklist_keys;
mod gate;
mod leftovers;
mod needle;
mod plan;
mod private;
mod selection;
mod sweep;
mod trace;

use anyhow::{Context, Result, ensure};

pub(super) use gate::{Gate, Withheld};
pub use plan::{NOT_ERASED, Plan};
pub use selection::Target;

use self::selection::Selection;
use self::sweep::{Order, Sweep};
use super::Archive;
use crate::log::{self, Maintenance, Prepared, failpoint};
use crate::model::{DocId, Erasure, Fact, Forgotten, Key, Meta, Time, Tombstone};
use crate::platform;
use crate::projections::blocklist::Blocklist;

/// Keeps a record far below the size limit.
const KEYS_PER_RECORD: usize = 1 << 20;
const STILL_ON_DISK: &str =
    "the records are hidden, but their bytes are still on disk; `summa compact` finishes the job";
const NOT_ORDERED: &str = "cannot write the erasure down, so the records are still stored";

impl Archive {
    /// What [`Archive::forget`] would erase now. Fails on a target that names nothing.
    pub fn plan_forget(&self, target: &Target) -> Result<Plan> {
        self.finish_any_erasure().context(STILL_ON_DISK)?;
        let mut plan = self.sweep(target, DocId(u64::MAX))?.plan();
        let leftovers = self.leftovers(target)?;
        plan.files = leftovers.disposable.len() as u64;
        plan.kept_files = leftovers.kept.iter().map(|path| path.display().to_string()).collect();
        Ok(plan)
    }

    /// Returns what was erased, once its bytes are gone from every file.
    pub fn forget(&self, target: &Target) -> Result<Plan> {
        self.forget_shown(target, DocId(u64::MAX))
    }

    /// Erases what the plan with this [`Plan::through`] showed, with any later copies of it, and nothing newer.
    pub fn forget_shown(&self, target: &Target, through: DocId) -> Result<Plan> {
        let maintenance = self.maintenance()?;
        let finish = || self.finish_erasure(&maintenance).context(STILL_ON_DISK);
        finish()?;
        let mut sweep = self.sweep(target, through)?;
        // Leftover files are deleted before the tombstone is written, since a process that finishes the erasure after
        // a crash does not know the text to look for.
        let files = self.remove_leftovers(target, &sweep.conversations_that_stay())?;
        failpoint("erase.files-removed")?;
        // A summary is stored under this lock, so the sweep either finds it or it is refused after the tombstone.
        let summaries = self.folder.lock("summaries", self.lock_wait).context(NOT_ORDERED)?;
        let mut order = self.next_order(&mut sweep)?;
        if let Target::Carried(erasures) = target {
            order.blocked.extend(erasures.iter().flat_map(|erasure| &erasure.keys));
            order.carried.clone_from(erasures);
        }
        self.order_forgetting(order.numbers, order.blocked, order.carried).context(NOT_ORDERED)?;
        drop(summaries);
        failpoint("erase.ordered").context(STILL_ON_DISK)?;
        // A copy may have been stored between the last look and the tombstone. After that, the gate keeps copies out.
        sweep.note_tombstone(self.log.head()?.last);
        let late = self.next_order(&mut sweep).context(STILL_ON_DISK)?;
        self.order_forgetting(late.numbers, late.blocked, late.carried).context(STILL_ON_DISK)?;
        finish()?;
        let mut plan = sweep.plan();
        plan.files = files;
        plan.kept_files =
            self.leftovers(target)?.kept.iter().map(|path| path.display().to_string()).collect();
        Ok(plan)
    }

    fn sweep(&self, target: &Target, through: DocId) -> Result<Sweep> {
        self.collect_all();
        let snapshot = self.snapshot()?;
        let mut sweep = Sweep::new(Selection::resolve(self, &snapshot, target)?, through);
        sweep.extend(self, &snapshot)?;
        if let Target::Project(project) = target {
            ensure!(
                sweep.has_found_any(),
                "nothing is stored for the project {project}, and nothing was changed; `summa list --all-projects` shows the projects"
            );
        }
        Ok(sweep)
    }

    fn next_order(&self, sweep: &mut Sweep) -> Result<Order> {
        let snapshot = self.snapshot()?;
        sweep.extend(self, &snapshot)?;
        sweep.take_order(&snapshot.catalog)
    }

    /// Appends and syncs the tombstone.
    pub(super) fn order_forgetting(
        &self,
        numbers: Vec<DocId>,
        blocked: Vec<Key>,
        carried: Vec<Forgotten>,
    ) -> Result<()> {
        if numbers.is_empty() && blocked.is_empty() {
            return Ok(());
        }
        // The numbers go in the last tombstone, so that a crash never leaves a record hidden but not blocked.
        let (most, rest) = blocked.split_at(blocked.len().saturating_sub(KEYS_PER_RECORD));
        let parts =
            most.chunks(KEYS_PER_RECORD).map(|keys| (Vec::new(), keys)).chain([(log::ranges(numbers), rest)]);
        let tombstones = parts.map(|(numbers, keys)| {
            Meta::Tombstone(Tombstone { erasure: Erasure::Forget, numbers, blocked: keys.to_vec() })
        });
        let facts = carried.iter().flat_map(|erasure| {
            let part =
                |keys: &[Key]| Meta::Fact(Fact::Forgotten(Forgotten { keys: keys.to_vec(), ..*erasure }));
            erasure.keys.chunks(KEYS_PER_RECORD).map(part)
        });
        let records = tombstones.chain(facts).map(|meta| Prepared::new(Time::now(), &meta, &[]));
        let records = records.collect::<Result<Vec<_>, _>>()?;
        self.making_room(|| {
            self.log.append(&records)?;
            Ok(self.log.sync()?)
        })
    }

    /// Waits for the log's maintenance lock, which sealing, erasing and expiring need.
    pub(super) fn maintenance(&self) -> Result<Maintenance<'_>> {
        let maintenance = (self.log.maintenance(self.lock_wait)).with_context(|| {
            format!("cannot write to {}, so nothing was changed", self.folder.root().display())
        })?;
        maintenance.context("another summa process is still compacting or erasing; try again when it is done")
    }

    /// Carries out every tombstone that has no done marker, in the log and in all that is derived from it.
    pub(super) fn finish_erasure(&self, maintenance: &Maintenance) -> Result<()> {
        if !self.log.head()?.erasure_unfinished {
            return Ok(());
        }
        self.making_room(|| {
            // This brings the blocklist's file up to date, so that no hook has to.
            Blocklist::open(&self.folder, &self.log)?;
            let Some(through) = maintenance.erase()? else { return Ok(()) };
            failpoint("erase.log-rewritten")?;
            if self.is_short_of_room() {
                self.discard_projections()?;
            } else {
                self.catalog_file().scrub(self.lock_wait)?;
                failpoint("erase.catalog-scrubbed")?;
                self.search_index().scrub()?;
            }
            failpoint("erase.index-scrubbed")?;
            self.remove_forgotten_sessions()?;
            failpoint("erase.sessions-removed")?;
            // A projection that was deleted whole must not come back after a power cut.
            if self.folder.projections().is_dir() {
                platform::sync_dir(&self.folder.projections())?;
            }
            self.append(&Meta::ErasureDone(through), &[])?;
            Ok(self.log.sync()?)
        })
    }
}
