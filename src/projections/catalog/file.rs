//! Opening the catalog's file, bringing it up to date, and starting it afresh when it cannot be trusted.
//!
//! redb checks no checksum when it reads. So a stamp beside the file holds the size and time that summa left
//! it with, and a file that differs from its stamp is checked in full before use.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use redb::{Builder, CompactionMode, ConcurrencyMode};

use super::Catalog;
use super::apply::Writer;
use super::table::{CONDEMNED, Damaged, Name, Reading, Section, Writing, without_panics};
use super::types::{Status, VERSION};
use crate::config::DataFolder;
use crate::log::{Head, Log};
use crate::model::DocId;
use crate::platform::{self, Lock};
use crate::projections::replay::{Progress, replay};

const WRITE_CACHE_BYTES: usize = 32 << 20;
/// A reader seldom needs a page twice, and fresh memory costs more than reading one again.
const READ_CACHE_BYTES: usize = 1 << 20;

pub struct CatalogFile<'a> {
    folder: &'a DataFolder,
    log: &'a Log,
    path: PathBuf,
}

impl<'a> CatalogFile<'a> {
    pub fn new(folder: &'a DataFolder, log: &'a Log) -> Self {
        Self { folder, log, path: folder.projections().join("catalog.redb") }
    }

    /// A catalog that covers every record written before this call, unless `progress` stops the replay.
    pub fn current(&self, patience: Duration, progress: Progress) -> Result<Catalog> {
        let head = self.log.head()?;
        if let Some(catalog) = self.as_it_is(head).filter(|catalog| catalog.checkpoint() == head.last) {
            return Ok(catalog);
        }
        let _lock = self.lock(patience)?;
        self.catch_up(progress)
    }

    /// How far the catalog has come, without replaying. `None` if it needs a check or a rebuild, or stays locked.
    pub fn checkpoint(&self, head: Head, patience: Duration) -> Option<DocId> {
        let after_its_writer = || self.lock(patience).ok().and_then(|_lock| self.as_it_is(head));
        Some(self.as_it_is(head).or_else(after_its_writer)?.checkpoint())
    }

    fn as_it_is(&self, head: Head) -> Option<Catalog> {
        self.is_as_stamped()
            .then(|| self.read().ok())
            .flatten()
            .filter(|catalog| suits(&catalog.status, head))
    }

    /// Replays the whole log into a new file.
    pub fn rebuild(&self, patience: Duration, progress: Progress) -> Result<Catalog> {
        let _lock = self.lock(patience)?;
        self.discard()?;
        self.catch_up(progress)
    }

    /// Gives the file's free pages back, unless another process is reading it.
    pub fn shrink(&self, patience: Duration) -> Result<()> {
        let _lock = self.lock(patience)?;
        drop(self.catch_up(&mut |_, _| true)?);
        let outcome = builder().open(&self.path)?.compact(CompactionMode::Maximum);
        self.stamp()?;
        match outcome {
            Ok(_) | Err(redb::CompactionError::TransactionInProgress) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Whether the catalog is what a replay of the log gives.
    pub fn matches_log(&self, patience: Duration, progress: Progress) -> Result<bool> {
        let catalog = self.current(patience, &mut |_, _| true)?;
        let _lock = self.folder.lock("catalog-check", patience)?;
        let fresh = Self { path: self.path.with_file_name("catalog-check.redb"), ..*self };
        fresh.discard()?;
        let mut compare = || {
            let reader = self.log.reader()?;
            let mut writer = fresh.writer(reader.head())?;
            replay(&mut writer, self.log, &reader, catalog.checkpoint(), progress)?;
            drop(writer);
            // An erasure in the meantime explains any difference, and has started the catalog afresh.
            let erased_meanwhile = reader.head().last_forget != catalog.last_forget();
            Ok(erased_meanwhile || fresh.read()?.table.fingerprint()? == catalog.table.fingerprint()?)
        };
        let outcome = compare();
        fresh.discard()?;
        outcome
    }

    fn lock(&self, patience: Duration) -> Result<Lock> {
        self.folder.lock("catalog", patience).context("cannot update the catalog")
    }

    fn catch_up(&self, progress: Progress) -> Result<Catalog> {
        let reader = self.log.reader()?;
        let head = reader.head();
        let checked = || {
            ensure!(fs::read_to_string(self.stamp_path()).ok().as_deref() != Some(CONDEMNED), Damaged);
            if !self.is_as_stamped() {
                // After a kill, only a writable opening repairs the file.
                drop(builder().set_check_integrity_on_open(true).open(&self.path)?);
                self.stamp()?;
            }
            self.read()
        };
        match without_panics(checked).ok().filter(|catalog| suits(&catalog.status, head)) {
            Some(catalog) if catalog.checkpoint() == head.last => return Ok(catalog),
            Some(_) => {}
            // Removed values stay in a redb file, so after a forgetting only a new file will do.
            None => {
                self.discard()?;
                Self { path: self.path.with_file_name("catalog-check.redb"), ..*self }.discard()?;
            }
        }
        let mut update =
            || without_panics(|| replay(&mut self.writer(head)?, self.log, &reader, head.last, progress));
        let mut updated = update();
        if updated.as_ref().is_err_and(|error| error.is::<Damaged>()) {
            self.discard()?;
            updated = update();
        }
        updated.with_context(|| format!("cannot update {}", self.path.display()))?;
        self.stamp()?;
        self.read()
    }

    fn read(&self) -> Result<Catalog> {
        let database = builder().set_cache_size(READ_CACHE_BYTES).open_read_only(&self.path)?;
        let table = Reading::new(database, self.stamp_path())?;
        let version: Option<u32> = table.get(&Name::of(Section::Status))?;
        ensure!(version == Some(VERSION), "the catalog is from another version");
        let status = table.get(&Name::of(Section::Status))?.context("the catalog is empty")?;
        Ok(Catalog { table, status })
    }

    fn writer(&self, head: Head) -> Result<Writer> {
        platform::create_private_dir(&self.folder.projections())?;
        platform::private_file().append(true).create(true).open(&self.path)?;
        Writer::new(Writing::new(builder().create(&self.path)?)?, head.last_forget)
    }

    fn discard(&self) -> io::Result<()> {
        [&self.stamp_path(), &self.path].into_iter().try_for_each(|path| match fs::remove_file(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        })
    }

    fn stamp_path(&self) -> PathBuf {
        self.path.with_extension("stamp")
    }

    fn stamp(&self) -> io::Result<()> {
        let mut file =
            platform::private_file().write(true).create(true).truncate(true).open(self.stamp_path())?;
        io::Write::write_all(&mut file, size_and_time(&self.path)?.as_bytes())
    }

    fn is_as_stamped(&self) -> bool {
        matches!((fs::read_to_string(self.stamp_path()), size_and_time(&self.path)), (Ok(was), Ok(is)) if was == is)
    }
}

fn suits(status: &Status, head: Head) -> bool {
    status.last_forget == head.last_forget && status.checkpoint <= head.last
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
