//! The operations. The command line, the agent tools and the console all call these.

pub mod browse;
pub mod bundle;
pub mod caller;
pub mod capture;
pub mod conversations;
mod documents;
pub mod erase;
pub mod error;
pub mod estimate;
pub mod export;
mod exported;
pub mod failures;
pub mod fold;
pub mod hook;
mod hook_archive;
mod hook_call;
pub mod import;
pub mod outline;
pub mod packets;
pub mod projects;
pub mod read;
pub mod save;
pub mod search;
pub mod session;
pub mod shorten;
pub mod stats;
pub mod summaries;
pub mod upkeep;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use self::capture::Backlog;
use crate::config::{DataFolder, Settings, SettingsFile};
use crate::log::{Log, Prepared};
use crate::model::{DocId, Fact, Meta, Time};
use crate::projections::Snapshot;
use crate::projections::catalog::CatalogFile;
use crate::projections::search::{IndexFiles, IndexOwner};
use crate::text::redact::Redactor;

/// How long a command waits for another process's lock. A rebuild of years of history may be holding it.
const LOCK_WAIT: Duration = Duration::from_secs(600);
const APPEND_LOCK_WAIT: Duration = Duration::from_secs(30);
const HOOK_LOCK_WAIT: Duration = Duration::from_secs(3);
/// The most records that a hook replays itself, in about a second.
const HOOK_BACKLOG: u64 = 30_000;

/// Told the stage of some long work, and how much of it is done, of how much.
pub type Reporter = Arc<dyn Fn(&str, u64, u64) + Send + Sync>;

/// Who has opened the archive.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Command,
    /// A host is waiting, so waits are short and a long replay is left to the background.
    Hook,
}

/// The data folder with its settings. It holds no lock and no index handle, and is cheap to open for each request.
pub struct Archive {
    pub folder: DataFolder,
    pub settings: Settings,
    pub backlog: Backlog,
    log: Log,
    redactor: Redactor,
    role: Role,
    /// How long it waits for a lock.
    lock_wait: Duration,
    reporter: Option<Reporter>,
    stop: Arc<AtomicBool>,
    short_of_room: AtomicBool,
}

impl Archive {
    /// Opens the user's archive, creating it if need be.
    pub fn open() -> Result<Self> {
        Self::open_at(DataFolder::locate()?)
    }

    pub fn open_at(folder: DataFolder) -> Result<Self> {
        let settings = SettingsFile::read(&folder)?.settings()?;
        Self::open_with(folder, settings)
    }

    fn open_with(folder: DataFolder, settings: Settings) -> Result<Self> {
        Self::with_settings(folder, settings, Role::Command)
    }

    /// Opens the archive with the short waits that a hook can afford.
    pub fn for_hook(folder: DataFolder, settings: Settings) -> Result<Self> {
        Self::with_settings(folder, settings, Role::Hook)
    }

    fn with_settings(folder: DataFolder, settings: Settings, role: Role) -> Result<Self> {
        let lock_wait = if role == Role::Hook { HOOK_LOCK_WAIT } else { LOCK_WAIT };
        if folder.prepare()?.is_outdated {
            upkeep::migration::migrate(&folder, lock_wait)?;
        }
        let redactor = match settings.redact {
            true => Redactor::with_patterns(&settings.redact_patterns)
                .context("`redact_patterns` holds a wrong pattern")?,
            false => Redactor::off(),
        };
        let log = Log::new(&folder.log(), lock_wait.min(APPEND_LOCK_WAIT));
        Ok(Self {
            folder,
            settings,
            backlog: Backlog::default(),
            log,
            redactor,
            role,
            lock_wait,
            reporter: None,
            stop: Arc::default(),
            short_of_room: false.into(),
        })
    }

    pub fn reporting_to(self, reporter: Reporter) -> Self {
        Self { reporter: Some(reporter), ..self }
    }

    /// For a caller that words its answer after the archive is gone.
    pub fn noting_in(self, backlog: &Backlog) -> Self {
        Self { backlog: backlog.clone(), ..self }
    }

    /// Once `stop` is set, long work ends at the next point at which that is safe.
    pub fn stopping_on(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Reports one stage's progress, in the form that a replay takes.
    fn progress<'a>(&'a self, stage: &'a str) -> impl FnMut(u64, u64) -> bool + 'a {
        move |done, total| {
            if let Some(reporter) = &self.reporter {
                reporter(stage, done, total);
            }
            true
        }
    }

    fn catalog_file(&self) -> CatalogFile<'_> {
        CatalogFile::new(&self.folder, &self.log)
    }

    pub fn search_index(&self) -> IndexFiles<'_> {
        IndexFiles::new(&self.folder, &self.log, self.lock_wait, self)
    }

    /// Everything written so far. A hook fails instead of replaying a long backlog, and leaves that to the background.
    pub fn snapshot(&self) -> Result<Snapshot> {
        if self.role == Role::Hook {
            let mut log = self.log.reader()?;
            let catalog = self.catalog_file().without_waiting(&log, HOOK_BACKLOG)?;
            if catalog.as_ref().is_some_and(|catalog| catalog.checkpoint() > log.head().last) {
                log = self.log.reader()?;
            }
            let Some(catalog) = catalog.filter(|catalog| catalog.last_forget() == log.head().last_forget)
            else {
                self.start_maintenance();
                bail!(Busy);
            };
            return Ok(Snapshot { catalog, log });
        }
        if self.is_short_of_room() {
            let catalog = self.catalog_file().in_memory(&mut self.progress("Reading the log"))?;
            return Ok(Snapshot { catalog, log: self.log.reader()? });
        }
        Snapshot::take(&self.folder, &self.log, self.lock_wait, &mut self.progress("Updating the catalog"))
    }

    /// A snapshot that also holds the last rows of live conversations, which no hook may have followed.
    /// Where there is no time for all of them, [`Self::backlog`] says so.
    pub fn lookup(&self) -> Result<Snapshot> {
        self.collect_recent()?;
        let snapshot = self.snapshot()?;
        if snapshot.log.head().erasure_unfinished {
            self.start_maintenance();
        }
        Ok(snapshot)
    }

    /// Appends one record. It is durable after the log's next sync.
    fn append(&self, meta: &Meta, payload: &[u8]) -> Result<DocId> {
        if meta.conversation().is_some() {
            return Ok(self.append_unless_blocked(meta, payload, Vec::new())?.ok_or(erase::Withheld)?);
        }
        Ok(self.log.append(&[Prepared::new(Time::now(), meta, payload)?])?)
    }

    fn append_fact(&self, fact: Fact) -> Result<()> {
        match fact {
            // A host derives its title from the prompts, so the title is dropped once any row was erased.
            Fact::Renamed { conversation, by_host: true, .. } => self
                .append_unless_blocked(
                    &Meta::Fact(fact),
                    &[],
                    vec![erase::blocklist_keys::row_erased(conversation)],
                )
                .map(drop),
            // A person is told if their title is refused. Bookkeeping is left out in silence.
            Fact::Renamed { .. } => self.append(&Meta::Fact(fact), &[]).map(drop),
            _ => self.append_unless_blocked(&Meta::Fact(fact), &[], Vec::new()).map(drop),
        }
    }
}

impl IndexOwner for Archive {
    fn snapshot(&self) -> Result<Snapshot> {
        self.snapshot()
    }

    fn report(&self, stage: &str, done: u64, total: u64) {
        self.progress(stage)(done, total);
    }
}

/// The catalog is too far behind for a hook. No fault: the work is done later.
#[derive(Debug, thiserror::Error)]
#[error("the catalog is catching up in the background")]
struct Busy;
