//! Opening the catalog's file, bringing it up to date, and starting it afresh when it cannot be trusted.
//!
//! redb checks no checksum when it reads. So a stamp beside the file holds the size and time that summa left
//! it with, and a file that differs from its stamp is checked in full before use.

use std::cell::Cell;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use redb::{Builder, CompactionMode, ConcurrencyMode, Database};

use super::Catalog;
use super::apply::{CatalogWriter, Listener, StartAfresh};
use super::draft::Draft;
use super::identity_filter::IdentityFilter;
use super::key_ring::KeyRing;
use super::sections::{KEY_SLOT, STATUS};
use super::table::{CONDEMNED, Damaged, Table, judge, without_panics};
use super::types::{Status, VERSION};
use super::unsynced_file::UnsyncedFile;
use crate::config::DataFolder;
use crate::log::{Anchor, Log, Reader, failpoint, io_cause, is_unwritable};
use crate::model::DocId;
use crate::platform::{self, Lock};
use crate::projections::replay::{Progress, replay};

const WRITE_CACHE_BYTES: usize = 16 << 20;
/// A reader seldom needs a page twice, and fresh memory costs more than reading one again.
const READ_CACHE_BYTES: usize = 1 << 20;
/// A hook replays up to this many records into memory, which is quicker than committing them.
const SHORT_BACKLOG: u64 = 100;

pub struct CatalogFile<'a> {
    folder: &'a DataFolder,
    log: &'a Log,
    path: PathBuf,
    listener: Option<Listener<'a>>,
    /// What the last replay through this handle left for the next one, and the checkpoint that it reached.
    kept_filter: Cell<Option<(Anchor, IdentityFilter)>>,
}

impl<'a> CatalogFile<'a> {
    pub fn new(folder: &'a DataFolder, log: &'a Log) -> Self {
        let path = folder.projections().join("catalog.redb");
        Self { folder, log, path, listener: None, kept_filter: Cell::default() }
    }

    /// A handle on the same file that also gives each replayed record to `listener`.
    pub fn passing_on(&self, listener: Listener<'a>) -> Self {
        Self { listener: Some(listener), ..Self::new(self.folder, self.log) }
    }

    /// A catalog that covers every record written before this call, unless `progress` stops the replay.
    pub fn current(&self, lock_wait: Duration, progress: Progress) -> Result<Catalog> {
        let reader = self.log.reader()?;
        if let Some(catalog) =
            self.as_it_is(&reader).filter(|catalog| catalog.checkpoint() == reader.head().last)
        {
            return Ok(catalog);
        }
        match self.lock(lock_wait).and_then(|_lock| self.catch_up(progress)) {
            Err(error) if io_cause(&error).is_some_and(is_unwritable) => self.in_memory(progress),
            outcome => outcome,
        }
    }

    /// Like [`Self::current`], but writes nothing: the records that the file lacks are replayed into memory.
    pub fn in_memory(&self, progress: Progress) -> Result<Catalog> {
        let reader = self.log.reader()?;
        let stored = self.as_it_is(&reader).or_else(|| {
            let checked = without_panics(|| self.read(builder().set_check_integrity_on_open(true)));
            checked.ok().filter(|catalog| suits(catalog, &reader).unwrap_or(false))
        });
        self.completed_in_memory(stored, &reader, progress)
    }

    /// The same as [`Self::current`] for a hook, which waits for no other process.
    ///
    /// `None` if that would take replaying more than `most_records`, or carrying out a forgetting.
    pub fn without_waiting(&self, reader: &Reader, most_records: u64) -> Result<Option<Catalog>> {
        let head = reader.head();
        let stamped = self.as_it_is(reader);
        if stamped.as_ref().is_some_and(|catalog| catalog.checkpoint() == head.last) {
            return Ok(stamped);
        }
        let lock = self.lock(Duration::ZERO).ok();
        let stored = stamped.or_else(|| lock.is_none().then(|| self.last_commit(reader)).flatten());
        let covered = stored.as_ref().map_or(0, |catalog| catalog.checkpoint().0);
        let backlog = head.last.0.saturating_sub(covered);
        if backlog > most_records
            || stored.as_ref().is_some_and(|catalog| catalog.last_forget() != head.last_forget)
        {
            return Ok(None);
        }
        let progress = &mut |_, _| true;
        if lock.is_none() || (stored.is_some() && backlog <= SHORT_BACKLOG) {
            drop(lock);
            return self.completed_in_memory(stored, reader, progress).map(Some);
        }
        drop(stored);
        match self.catch_up(progress) {
            Err(error) if io_cause(&error).is_some_and(is_unwritable) => self.in_memory(progress),
            outcome => outcome,
        }
        .map(Some)
    }

    /// The catalog as far as its writer has come. While it writes, the stamp is out of date but the last commit is
    /// sound.
    pub fn last_commit(&self, reader: &Reader) -> Option<Catalog> {
        let catalog = without_panics(|| self.read(&mut builder())).ok();
        catalog.filter(|catalog| suits(catalog, reader).unwrap_or(false))
    }

    fn completed_in_memory(
        &self,
        stored: Option<Catalog>,
        reader: &Reader,
        progress: Progress,
    ) -> Result<Catalog> {
        let empty = || Draft::new(Table::default(), new_status(reader, 0));
        let draft = stored.map_or_else(empty, |Catalog { table, status }| Draft::new(table, status));
        let Draft { table, status, .. } = match self.replay_onto(draft, reader, reader.head().last, progress)
        {
            Err(error) if needs_new_file(&error) => {
                self.replay_onto(empty(), reader, reader.head().last, progress)
            }
            outcome => outcome,
        }?;
        Ok(Catalog { table, status })
    }

    /// How far the catalog has come, without replaying. `None` if it needs a check or a rebuild, or stays locked.
    pub fn checkpoint(&self, lock_wait: Duration) -> Option<DocId> {
        let look = || self.as_it_is(&self.log.reader().ok()?);
        Some(look().or_else(|| self.lock(lock_wait).ok().and_then(|_lock| look()))?.checkpoint())
    }

    fn as_it_is(&self, reader: &Reader) -> Option<Catalog> {
        self.is_as_stamped().then(|| self.last_commit(reader)).flatten()
    }

    /// Replays the whole log into a new file.
    pub fn rebuild(&self, lock_wait: Duration, progress: Progress) -> Result<Catalog> {
        let _lock = self.lock(lock_wait)?;
        self.remove_files()?;
        self.catch_up(progress)
    }

    pub fn discard(&self, lock_wait: Duration) -> Result<()> {
        let _lock = self.lock(lock_wait)?;
        self.for_checking().remove_files()?;
        Ok(self.remove_files()?)
    }

    /// Brings the catalog up to date, and destroys the keys of all that forgetting has taken out of it.
    pub fn scrub(&self, lock_wait: Duration) -> Result<()> {
        let _lock = self.lock(lock_wait)?;
        self.for_checking().remove_files()?;
        let Catalog { mut table, status } = self.catch_up(&mut |_, _| true)?;
        failpoint("erase.catalog-replayed")?;
        if table.key_ring.destroyed_through < status.last_forget {
            let live = table.below(&KEY_SLOT.all())?.into_iter().collect();
            table.key_ring.keep_only(&live, status.key_slots);
            table.key_ring.destroyed_through = status.last_forget;
            table.key_ring.write(&self.key_path())?;
        }
        Ok(())
    }

    /// Gives the file's free pages back, unless another process is reading it.
    pub fn shrink(&self, lock_wait: Duration) -> Result<()> {
        let _lock = self.lock(lock_wait)?;
        drop(self.catch_up(&mut |_, _| true)?);
        let outcome = self.open_to_write(&builder())?.compact(CompactionMode::Maximum);
        self.stamp()?;
        match outcome {
            Ok(_) | Err(redb::CompactionError::TransactionInProgress) => Ok(()),
            Err(error) => Err(judge(error)),
        }
    }

    /// Whether the catalog equals a fresh replay of the log. Damage gives `false`; a disk failure gives an error.
    pub fn matches_log(&self, lock_wait: Duration, progress: Progress) -> Result<bool> {
        let catalog = self.current(lock_wait, &mut |_, _| true)?;
        let _lock = self.folder.lock("catalog-check", lock_wait)?;
        let fresh = self.for_checking();
        fresh.remove_files()?;
        let mut compare = || -> Result<bool> {
            let reader = self.log.reader()?;
            let replayed =
                self.replay_onto(fresh.draft(&reader)?, &reader, catalog.checkpoint(), progress)?;
            let is_same = replayed.table.fingerprint()? == catalog.table.fingerprint()?
                && replayed.status.document_bytes == catalog.status.document_bytes;
            // An erasure in the meantime explains any difference.
            Ok(is_same || self.log.head()?.last_forget != catalog.last_forget())
        };
        let mut outcome = compare();
        // An erasure deletes the replayed copy, and may do so just as that is being opened.
        if outcome.as_ref().is_err_and(is_missing) {
            fresh.remove_files()?;
            outcome = compare();
        }
        fresh.remove_files()?;
        outcome.or_else(|error| if error.is::<Damaged>() { Ok(false) } else { Err(error) })
    }

    fn for_checking(&self) -> Self {
        Self { path: self.path.with_file_name("catalog-check.redb"), ..Self::new(self.folder, self.log) }
    }

    fn lock(&self, lock_wait: Duration) -> Result<Lock> {
        self.folder.lock("catalog", lock_wait).context("cannot update the catalog")
    }

    fn catch_up(&self, progress: Progress) -> Result<Catalog> {
        let reader = self.log.reader()?;
        let checked = || {
            ensure!(fs::read_to_string(self.stamp_path()).ok().as_deref() != Some(CONDEMNED), Damaged);
            if !self.is_as_stamped() {
                // After a kill, only a writable opening repairs the file.
                drop(self.open_to_write(builder().set_check_integrity_on_open(true))?);
                self.stamp()?;
            }
            let catalog = self.read(&mut builder())?;
            ensure!(suits(&catalog, &reader)?, StartAfresh);
            Ok(catalog)
        };
        match without_panics(checked) {
            Ok(catalog) if catalog.checkpoint() == reader.head().last => return Ok(catalog),
            Ok(_) => {}
            Err(error) if needs_new_file(&error) => self.remove_files()?,
            Err(error) => return Err(error.context(format!("cannot open {}", self.path.display()))),
        }
        let mut update = || {
            without_panics(|| {
                let mut draft = self.draft(&reader)?;
                if let Some((reached, filter)) = self.kept_filter.take()
                    && reached == draft.status.checkpoint
                {
                    draft.identity_filter = Some(filter);
                }
                let draft = self.replay_onto(draft, &reader, reader.head().last, progress)?;
                self.kept_filter.set(draft.identity_filter.map(|filter| (draft.status.checkpoint, filter)));
                Ok(())
            })
        };
        let mut updated = update();
        if updated.as_ref().is_err_and(needs_new_file) {
            self.remove_files()?;
            updated = update();
        }
        updated.with_context(|| format!("cannot update {}", self.path.display()))?;
        self.stamp()?;
        self.read(&mut builder())
    }

    fn replay_onto(&self, draft: Draft, reader: &Reader, end: DocId, progress: Progress) -> Result<Draft> {
        let mut writer = CatalogWriter { draft, log: reader, listener: self.listener };
        replay(&mut writer, self.log, reader, end, progress)?;
        let (status, head) = (&writer.draft.status, reader.head());
        // If the replay missed the latest forgetting, its tombstone is damaged, and only a rebuild is sure to drop
        // what it erased.
        ensure!(status.checkpoint.number < head.last || status.last_forget == head.last_forget, StartAfresh);
        Ok(writer.draft)
    }

    fn read(&self, builder: &mut Builder) -> Result<Catalog> {
        let database = builder.set_cache_size(READ_CACHE_BYTES).open_read_only(&self.path).map_err(judge)?;
        let mut table = Table::read_only(database, self.stamp_path())?;
        let status = self.unlock(&mut table)?;
        Ok(Catalog { table, status })
    }

    fn open_to_write(&self, builder: &Builder) -> Result<Database> {
        let file = UnsyncedFile::open(&self.path)?;
        platform::sync_in_order(&self.void_stamp()?)?;
        builder.create_with_backend(file).map_err(judge)
    }

    /// Reads the table's status and loads its cipher keys. The keys are read after the table was opened, so none is
    /// missing.
    fn unlock(&self, table: &mut Table) -> Result<Status> {
        ensure!(table.get_as::<u32>(&STATUS.all().0)? == Some(VERSION), StartAfresh);
        let status = table.get(&STATUS.all())?.ok_or(Damaged)?;
        table.key_ring = KeyRing::read(&self.key_path())?.ok_or(Damaged)?;
        let KeyRing { id, destroyed_through, .. } = table.key_ring;
        ensure!(id == status.key_ring && destroyed_through <= status.last_forget, StartAfresh);
        Ok(status)
    }

    fn draft(&self, reader: &Reader) -> Result<Draft> {
        let is_new = !self.path.exists();
        platform::create_private_dir(&self.folder.projections())?;
        platform::private_file().append(true).create(true).open(&self.path)?;
        let mut table = Table::writable(self.open_to_write(&builder())?, self.key_path())?;
        if !is_new {
            let status = self.unlock(&mut table)?;
            return Ok(Draft::new(table, status));
        }
        table.key_ring = KeyRing::new(reader.head().last_forget)?;
        table.key_ring.write(&self.key_path())?;
        let status = new_status(reader, table.key_ring.id);
        let mut draft = Draft::new(table, status);
        draft.commit(Anchor::default())?;
        Ok(draft)
    }

    fn remove_files(&self) -> io::Result<()> {
        // The blocklist is removed too, since it cannot tell by itself that the log was replaced.
        let files =
            ["stamp", "redb", "keys", "new", "blocklist"].map(|ending| self.path.with_extension(ending));
        files.iter().try_for_each(|path| match platform::remove_file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => result,
        })
    }

    fn key_path(&self) -> PathBuf {
        self.path.with_extension("keys")
    }

    fn stamp_path(&self) -> PathBuf {
        self.path.with_extension("stamp")
    }

    fn void_stamp(&self) -> io::Result<fs::File> {
        platform::private_file().write(true).create(true).truncate(true).open(self.stamp_path())
    }

    fn stamp(&self) -> io::Result<()> {
        platform::sync_in_order(&fs::File::options().write(true).open(&self.path)?)?;
        io::Write::write_all(&mut self.void_stamp()?, size_and_time(&self.path)?.as_bytes())
    }

    fn is_as_stamped(&self) -> bool {
        matches!((fs::read_to_string(self.stamp_path()), size_and_time(&self.path)), (Ok(was), Ok(is)) if was == is)
    }
}

fn new_status(reader: &Reader, key_ring: u64) -> Status {
    Status { version: VERSION, last_forget: reader.head().last_forget, key_ring, ..Status::default() }
}

/// Whether the catalog was built from this very log, and has applied its latest forgetting or has yet to reach it.
fn suits(Catalog { status, .. }: &Catalog, reader: &Reader) -> Result<bool> {
    let head = reader.head();
    let has_obeyed = status.last_forget == head.last_forget;
    let can_obey = status.last_forget < head.last_forget && status.checkpoint.number < head.last_forget;
    Ok((has_obeyed || can_obey) && reader.has_anchor(status.checkpoint)?)
}

/// Whether only a rebuild can cure the error. Any other, such as a full disk, may be temporary, so the catalog is
/// kept.
fn needs_new_file(error: &anyhow::Error) -> bool {
    error.is::<Damaged>() || error.is::<StartAfresh>() || is_missing(error)
}

fn is_missing(error: &anyhow::Error) -> bool {
    io_cause(error).is_some_and(|cause| cause.kind() == ErrorKind::NotFound)
}

fn size_and_time(path: &Path) -> io::Result<String> {
    let metadata = fs::metadata(path)?;
    Ok(format!("{} {:?}", metadata.len(), metadata.modified()?))
}

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_concurrency_mode(ConcurrencyMode::SingleWriter).set_cache_size(WRITE_CACHE_BYTES);
    builder
}
